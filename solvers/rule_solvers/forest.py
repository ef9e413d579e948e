"""Walk a forest of integer tests over rows of cells."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rule_solvers.jit import kernel

_BLOCK = 256


@dataclass(frozen=True, eq=False)
class PackedForest:
    """All trees in flat arrays.

    A row of `nodes` is (test or -1 for a leaf, yes child, no child). A row of `tests` is (axis,
    last passing cell, the missing cell, whether that passes, offset into `members` or -1). With an
    offset, `members[offset + cell]` alone decides.
    """

    roots: NDArray[np.int32]
    nodes: NDArray[np.int32]
    scores: NDArray[np.float64]
    tests: NDArray[np.int32]
    members: NDArray[np.bool_]

    def totals(
        self, cells: NDArray[np.int32], base: NDArray[np.float64], single_precision: bool
    ) -> NDArray[np.float64]:
        """Each row's sum of leaf scores, added in tree order, as rows × classes."""
        totals = np.tile(base.astype(np.float64), (len(cells), 1))
        cells = np.require(cells, np.int32, "CW")
        forest = (self.roots, self.nodes, self.scores, self.tests, self.members)
        _add_leaves(
            *(np.require(a, requirements="CW") for a in forest), cells, single_precision, totals
        )
        return totals


@kernel
def _add_leaves(
    roots: NDArray[np.int32],
    nodes: NDArray[np.int32],
    scores: NDArray[np.float64],
    tests: NDArray[np.int32],
    members: NDArray[np.bool_],
    cells: NDArray[np.int32],
    single_precision: bool,
    totals: NDArray[np.float64],
) -> None:
    # A block of rows at a time keeps both the tree and the rows in the cache.
    for start in range(0, len(cells), _BLOCK):
        for root in roots:
            for row in range(start, min(start + _BLOCK, len(cells))):
                node = root
                while nodes[node, 0] >= 0:
                    test = nodes[node, 0]
                    cell = cells[row, tests[test, 0]]
                    if tests[test, 4] >= 0:
                        passes = members[tests[test, 4] + cell]
                    elif cell == tests[test, 2]:
                        passes = tests[test, 3] != 0
                    else:
                        passes = cell <= tests[test, 1]
                    node = nodes[node, 1] if passes else nodes[node, 2]
                for label in range(scores.shape[1]):
                    total = totals[row, label] + scores[node, label]
                    totals[row, label] = np.float32(total) if single_precision else total

"""The totals of `PackedForest`, to the last bit, a split at a time for a whole block of points.

A point's place in a tree is one byte, so a vector instruction moves dozens of them. A test on
which the block agrees costs almost nothing, and the branch that it shuts is skipped.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rule_solvers.kernels.forest import PackedForest
from rule_solvers.kernels.jit import helper, kernel

_BLOCK = 512
_MOST_NODES = 256
_FAILS, _PASSES, _MIXED = range(3)

_Bytes = NDArray[np.uint8]
_Ints = NDArray[np.int32]
_Floats = NDArray[np.float64]


class Sweeper:
    """For one thread. A forest with larger trees is walked point by point."""

    def __init__(self, forest: PackedForest) -> None:
        self._forest = forest
        starts = np.append(forest.roots, len(forest.nodes)).astype(np.int32)
        self._fits = bool(np.diff(starts).max() <= _MOST_NODES)
        if self._fits:
            scores = np.where(forest.nodes[:, :1] < 0, forest.scores, 0.0)
            counts = np.logical_or.reduceat(scores != 0, forest.roots)
            arrays = starts, forest.nodes, scores.T, counts, forest.tests, forest.members
            self._arrays: list[Any] = [np.array(array, order="C") for array in arrays]
            self._passing = np.empty((len(forest.tests), _BLOCK), np.uint8)
            self._kinds = np.empty(len(forest.tests), np.uint8)
            self._last = np.zeros((forest.tests[:, 0].max(initial=0) + 1, _BLOCK + 1), np.int32)
            self._scratch = np.empty((2, _BLOCK), np.uint8)

    def totals(self, cells: _Ints, base: _Floats, *, single_precision: bool) -> _Floats:
        """`cells` is axes × points. The result is points × classes."""
        if not self._fits:
            return self._forest.totals(cells.T, base, single_precision=single_precision)
        totals = np.repeat(base[:, None], cells.shape[1], axis=1)
        starts, nodes, scores, counts, tests, members = self._arrays
        cells, passing, kinds = np.require(cells, np.int32, ["C", "W"]), self._passing, self._kinds
        for first in range(0, cells.shape[1], _BLOCK):
            size = min(_BLOCK, cells.shape[1] - first)
            _test_all(tests, members, cells, first, size, self._last, passing, kinds)
            _add_all(
                (starts, nodes, passing, kinds),
                scores,
                counts,
                single_precision,
                self._scratch,
                totals,
                first,
                size,
            )
        return totals.T


@kernel
def _test_all(
    tests: _Ints,
    members: NDArray[np.bool_],
    cells: _Ints,
    first: int,
    size: int,
    earlier: _Ints,
    passing: _Bytes,
    kinds: _Bytes,
) -> None:
    """Each axis of `earlier` has the cells of the last block, and then their number."""
    for axis in range(len(earlier)):
        column, before, differs = cells[axis, first : first + size], earlier[axis], np.int32(0)
        for k in range(size):
            differs |= before[k] ^ column[k]
            before[k] = column[k]
        before[_BLOCK] = size if differs or abs(before[_BLOCK]) != size else -size
    for test in range(len(tests)):
        if earlier[tests[test, 0], _BLOCK] < 0:
            continue
        column, passes = cells[tests[test, 0], first : first + size], passing[test]
        last, missing, offset = tests[test, 1], tests[test, 2], tests[test, 4]
        if offset >= 0 and missing < 32:
            # Shifts are vectorised, and looking up is not.
            bits = np.uint32(0)
            for cell in range(missing + 1):
                bits = np.uint32(bits | members[offset + cell] << cell)
            for k in range(size):
                passes[k] = np.uint32(bits >> np.uint32(column[k] & 31)) & np.uint32(1)
        elif offset >= 0:
            for k in range(size):
                passes[k] = members[np.uint32(offset + column[k])]
        else:
            extra = np.int32(missing if tests[test, 3] else -1)
            for k in range(size):
                passes[k] = (column[k] <= last) | (column[k] == extra)
        some, every = np.uint8(0), np.uint8(1)
        for k in range(size):
            some, every = some | passes[k], every & passes[k]
        kinds[test] = _PASSES if every else _MIXED if some else _FAILS


@kernel
def _add_all(
    forest: tuple[_Ints, _Ints, _Bytes, _Bytes],
    scores: _Floats,
    counts: NDArray[np.bool_],
    single_precision: bool,
    scratch: _Bytes,
    totals: _Floats,
    first: int,
    size: int,
) -> None:
    starts, nodes, passing, kinds = forest
    places = scratch[0]
    for tree in range(len(starts) - 1):
        root = starts[tree]
        _descend(nodes, root, passing, kinds, scratch, size)
        for label in range(len(scores)):
            if not counts[tree, label]:
                continue
            leaves, sums = scores[label, root:], totals[label, first : first + size]
            if single_precision:
                for k in range(size):
                    sums[k] = np.float32(sums[k] + leaves[places[k]])
            else:
                for k in range(size):
                    sums[k] += leaves[places[k]]


@helper
def _descend(
    nodes: _Ints, root: int, passing: _Bytes, kinds: _Bytes, scratch: _Bytes, size: int
) -> None:
    """Leaves each point's leaf, counted from the root, in `scratch[0]`."""
    places, pending = scratch[0], scratch[1]
    pending[0] = _decided(nodes, kinds, root) - root
    for k in range(size):
        places[k] = pending[0]
    taken, count = 0, 1
    while taken < count:
        here, taken = pending[taken], taken + 1
        test = nodes[root + here, 0]
        if test < 0:
            continue
        yes = np.uint8(_decided(nodes, kinds, nodes[root + here, 1]) - root)
        no = np.uint8(_decided(nodes, kinds, nodes[root + here, 2]) - root)
        pending[count], pending[count + 1], count = yes, no, count + 2
        passes = passing[test]
        # Whole vectors are quicker than a remainder, and places past `size` are never read.
        for k in range((size + 127) // 128 * 128):
            child = yes if passes[k] else no
            places[k] = child if places[k] == here else places[k]


@helper
def _decided(nodes: _Ints, kinds: _Bytes, node: int) -> int:
    """The first node from here on at which the block may part."""
    while nodes[node, 0] >= 0 and kinds[nodes[node, 0]] != _MIXED:
        node = nodes[node, 2 - kinds[nodes[node, 0]]]
    return node

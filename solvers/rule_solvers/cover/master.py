"""The master problem: cover the wanted rows with known boxes, as an LP."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from rule_solvers.clock import Clock
from rule_solvers.cover.box_kernels import membership
from rule_solvers.cover.layout import Layout, Longs, Ranks, costs
from rule_solvers.cover.linear_program import LinearProgram
from rule_solvers.kernels.lanes import WIDTH

_TOLERANCE = 1e-6


class Relaxation:
    """The covering LP over a pool of boxes and a changing subset of the wanted rows."""

    def __init__(self, layout: Layout, count_terms: bool, random: np.random.Generator) -> None:
        self._layout, self._count_terms, self._random = layout, count_terms, random
        self._program = LinearProgram(np.empty(0, np.int64), work_divisor=1)
        self._known: set[bytes] = set()
        self.boxes: Ranks = np.empty((0, layout.by_row.shape[1]), dtype=np.int16)
        self.rows: Longs = np.empty(0, dtype=np.int64)
        self.amounts = self.reduced_costs = np.empty(0)
        self.duals = np.zeros(layout.wanted)
        self.value = math.inf
        self._slack_rows = np.empty(0, dtype=bool)
        self._is_excused = np.zeros(layout.wanted, dtype=bool)

    @property
    def work(self) -> int:
        return self._program.work

    def add_boxes(self, boxes: Ranks) -> int:
        """Add those that are new, and count them."""
        fresh = []
        for index, box in enumerate(boxes):
            if box.tobytes() not in self._known:
                self._known.add(box.tobytes())
                fresh.append(index)
        boxes = boxes[fresh]
        held = self._held(boxes, self.rows)
        self._program.add_columns(csr_array(held), costs(boxes, self._count_terms))
        self.boxes = np.concatenate([self.boxes, boxes])
        return len(fresh)

    def add_uncovered_rows(self, most: int) -> int:
        """Bring in some of the rows that the last solution covers least, and count them."""
        used = np.flatnonzero(self.amounts > _TOLERANCE)
        covered = np.zeros(self._layout.wanted)
        for some in np.array_split(used, len(used) // 64 + 1):
            held = membership(self._layout.by_direction, self.boxes[some], len(covered))
            covered += np.einsum("b,br->r", self.amounts[some], held)
        covered[self.rows] = covered[self._is_excused] = 1
        short = np.flatnonzero(covered < 1 - 1e-4)
        rows = short[np.argsort(covered[short] + 0.2 * self._random.random(len(short)))[:most]]
        if len(rows):
            lines = csr_array(self._held(self.boxes, rows).T)
            self._program.add_rows(lines, np.ones(len(rows), np.int64))
            self.rows = np.concatenate([self.rows, rows])
        return len(rows)

    def solve(self, clock: Clock, *, rows_added: bool) -> bool:
        """Re-optimise from the last basis. Returns False if that did not finish."""
        optimum = self._program.reoptimise(clock, rows_added=rows_added)
        if optimum is None:
            return False
        self.amounts, self.reduced_costs = optimum.amounts, optimum.reduced_costs
        self.duals = np.zeros(self._layout.wanted)
        self.duals[self.rows] = np.maximum(optimum.duals, 0)
        self._slack_rows = optimum.row_sums > 1 + 0.3
        self.value = float(self.duals.sum())
        return True

    def shed(self, keep: int) -> None:
        """Just after a solve, drop all but the `keep` most promising boxes, and slack rows."""
        order = np.argsort(self.reduced_costs, kind="stable")[keep:]
        spare = np.sort(order[self.reduced_costs[order] > _TOLERANCE]).astype(np.int32)
        self._program.keep(
            np.ones(len(self.rows), bool), ~np.isin(np.arange(len(self.boxes)), spare)
        )
        self._known -= {box.tobytes() for box in self.boxes[spare]}
        self.boxes = np.delete(self.boxes, spare, axis=0)
        self.amounts = np.delete(self.amounts, spare)
        self.reduced_costs = np.delete(self.reduced_costs, spare)
        self._delete_rows(self._slack_rows)

    def keep_to(self, rows: Longs) -> None:
        """From now on, only these rows need covering."""
        self._is_excused[:], self._is_excused[rows] = True, False
        self._delete_rows(self._is_excused[self.rows])

    def _delete_rows(self, marked: NDArray[np.bool_]) -> None:
        self._program.keep(~marked, np.ones(len(self.boxes), bool))
        self.rows = self.rows[~marked]

    def _held(self, boxes: Ranks, rows: Longs) -> NDArray[np.bool_]:
        ranks = np.zeros((boxes.shape[1], len(rows) + WIDTH), dtype=np.int16)
        ranks[:, : len(rows)] = self._layout.by_row[rows].T
        return membership(ranks, boxes, len(rows))

"""The master problem: cover the wanted rows with known boxes, as an LP or a MIP, with HiGHS."""

import math

import highspy
import numpy as np
from numpy.typing import NDArray

from rule_solvers.clock import Clock
from rule_solvers.cover.box_kernels import membership
from rule_solvers.cover.layout import Layout, Longs, Ranks, costs
from rule_solvers.cover.linear_program import quiet_highs, simplex_work, sliced_highs
from rule_solvers.kernels.lanes import WIDTH

_TOLERANCE = 1e-6
_INFINITY = highspy.kHighsInf


class Relaxation:
    """The covering LP over a pool of boxes and a changing subset of the wanted rows."""

    def __init__(self, layout: Layout, count_terms: bool, random: np.random.Generator) -> None:
        self._layout, self._count_terms, self._random = layout, count_terms, random
        self._highs = sliced_highs()
        self._known: set[bytes] = set()
        self.boxes: Ranks = np.empty((0, layout.by_row.shape[1]), dtype=np.int16)
        self.rows: Longs = np.empty(0, dtype=np.int64)
        self.amounts = self.reduced_costs = np.empty(0)
        self.duals = np.zeros(layout.wanted)
        self.value = math.inf
        self._slack_rows = np.empty(0, dtype=bool)
        self._is_excused = np.zeros(layout.wanted, dtype=bool)
        self.work = 0

    def add_boxes(self, boxes: Ranks) -> int:
        """Add those that are new, and count them."""
        fresh = []
        for index, box in enumerate(boxes):
            if box.tobytes() not in self._known:
                self._known.add(box.tobytes())
                fresh.append(index)
        boxes = boxes[fresh]
        held = self._held(boxes, self.rows)
        _add_columns(self._highs, held, costs(boxes, self._count_terms), _INFINITY)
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
            starts, columns = _sparse(self._held(self.boxes, rows).T)
            lower, upper = np.ones(len(rows)), np.full(len(rows), _INFINITY)
            self._highs.addRows(
                len(rows), lower, upper, len(columns), starts, columns, np.ones(len(columns))
            )
            self.rows = np.concatenate([self.rows, rows])
        return len(rows)

    def solve(self, clock: Clock, *, rows_added: bool) -> bool:
        """Re-optimise from the last basis. Returns False if that did not finish."""
        self._highs.setOptionValue("simplex_strategy", 1 if rows_added else 4)
        status = highspy.HighsModelStatus.kIterationLimit
        while status == highspy.HighsModelStatus.kIterationLimit and not clock.expired:
            self._highs.run()
            status = self._highs.getModelStatus()
            self.work += simplex_work(self._highs)
        if status != highspy.HighsModelStatus.kOptimal:
            return False
        solution = self._highs.getSolution()
        self.amounts, self.reduced_costs = np.array(solution.col_value), np.array(solution.col_dual)
        self.duals = np.zeros(self._layout.wanted)
        self.duals[self.rows] = np.maximum(solution.row_dual, 0)
        self._slack_rows = np.array(solution.row_value) > 1 + 0.3
        self.value = float(self.duals.sum())
        return True

    def shed(self, keep: int) -> None:
        """Just after a solve, drop all but the `keep` most promising boxes, and slack rows."""
        order = np.argsort(self.reduced_costs, kind="stable")[keep:]
        spare = np.sort(order[self.reduced_costs[order] > _TOLERANCE]).astype(np.int32)
        self._highs.deleteCols(len(spare), spare)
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
        self._highs.deleteRows(int(marked.sum()), np.flatnonzero(marked).astype(np.int32))
        self.rows = self.rows[~marked]

    def _held(self, boxes: Ranks, rows: Longs) -> NDArray[np.bool_]:
        ranks = np.zeros((boxes.shape[1], len(rows) + WIDTH), dtype=np.int16)
        ranks[:, : len(rows)] = self._layout.by_row[rows].T
        return membership(ranks, boxes, len(rows))


def integer_selection(
    held: NDArray[np.bool_], prices: Longs, limit: int, clock: Clock, nodes: int
) -> tuple[Longs | None, int]:
    """Columns (rows of `held`) that cover everything for at most `limit`, if found; and the work.

    It proves nothing: bounds come from whole-number arithmetic alone.
    """
    highs = quiet_highs()
    rows, columns = held.shape[1], len(held)
    nothing = np.empty(0, dtype=np.int32)
    highs.addRows(rows, np.ones(rows), np.full(rows, _INFINITY), 0, nothing, nothing, np.empty(0))
    _add_columns(highs, held, prices, 1.0)
    highs.changeColsIntegrality(
        columns, np.arange(columns, dtype=np.int32), np.ones(columns, np.uint8)
    )
    highs.setOptionValue("mip_rel_gap", 0.0)
    highs.setOptionValue("objective_bound", limit + 0.5)
    highs.setOptionValue("time_limit", clock.remaining)
    highs.setOptionValue("mip_max_nodes", nodes)
    highs.cbMipInterrupt.subscribe(lambda event: event.interrupt() if clock.expired else None)
    highs.run()
    chosen = np.flatnonzero(np.array(highs.getSolution().col_value) > 0.5)
    valid = held[chosen].any(axis=0).all() and prices[chosen].sum() <= limit
    work = 2 * simplex_work(highs)
    return chosen if valid else None, work


def _add_columns(
    highs: highspy.Highs, held: NDArray[np.bool_], prices: Longs, upper: float
) -> None:
    starts, rows = _sparse(held)
    bounds = np.zeros(len(held)), np.full(len(held), upper)
    highs.addCols(
        len(held), prices.astype(float), *bounds, len(rows), starts, rows, np.ones(len(rows))
    )


def _sparse(matrix: NDArray[np.bool_]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Where each row's entries start, and their columns."""
    counts = matrix.sum(axis=1)
    return (np.cumsum(counts) - counts).astype(np.int32), np.nonzero(matrix)[1].astype(np.int32)

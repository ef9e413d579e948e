"""Covering LPs in HiGHS, each solved again from its last basis after a change."""

import math
from typing import NamedTuple

import highspy
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from rule_solvers.clock import Clock, UndecidedError, check_time
from rule_solvers.cover.layout import Floats, Longs

_ITERATIONS_PER_SLICE, _ITERATIONS_PER_PROBE = 300, 40
_DUAL, _PRIMAL = 1, 4
_STATUS = highspy.HighsModelStatus


class Solution(NamedTuple):
    value: float
    amounts: Floats
    duals: Floats


class Optimum(NamedTuple):
    amounts: Floats
    reduced_costs: Floats
    row_sums: Floats
    duals: Floats


class LinearProgram:
    """The least `prices @ x`, where `lines @ x >= levels` for the rows added."""

    def __init__(self, prices: Longs, work_divisor: int = 3) -> None:
        self._highs, self.work, count = _sliced_highs(), 0, len(prices)
        self._work_divisor = work_divisor
        none = np.empty(0, dtype=np.int32)
        bounds = np.zeros(count), np.full(count, np.inf)
        self._highs.addCols(count, prices.astype(float), *bounds, 0, none, none, np.empty(0))

    def add_rows(self, lines: csr_array, levels: Longs) -> None:
        bounds = levels.astype(float), np.full(len(levels), np.inf)
        entries = lines.indptr[:-1].astype(np.int32), lines.indices.astype(np.int32)
        self._highs.addRows(len(levels), *bounds, lines.nnz, *entries, lines.data.astype(float))

    def add_columns(self, held: csr_array, prices: Longs) -> None:
        """A line of `held` for each."""
        _add_columns(self._highs, held, prices, np.inf)

    def reoptimise(self, clock: Clock, *, rows_added: bool) -> Optimum | None:
        """With no limits on the amounts. None if that did not finish."""
        self._highs.setOptionValue("simplex_strategy", _DUAL if rows_added else _PRIMAL)
        status = _STATUS.kIterationLimit
        while status == _STATUS.kIterationLimit and not clock.expired:
            status = self._run(_ITERATIONS_PER_SLICE)
        if status != _STATUS.kOptimal:
            return None
        found = self._highs.getSolution()
        parts = found.col_value, found.col_dual, found.row_value, found.row_dual
        return Optimum(*map(np.array, parts))

    def keep(self, rows: NDArray[np.bool_], columns: NDArray[np.bool_]) -> None:
        for delete, kept in ((self._highs.deleteRows, rows), (self._highs.deleteCols, columns)):
            delete(int((~kept).sum()), np.flatnonzero(~kept).astype(np.int32))

    def solve(self, lower: Floats, upper: Floats, clock: Clock, cutoff: float) -> Solution:
        """Once the value passes `cutoff`, only the duals are of use."""
        self._pose(lower, upper, cutoff)
        while (status := self._run(_ITERATIONS_PER_SLICE)) == _STATUS.kIterationLimit:
            check_time(clock)
        if status not in (_STATUS.kOptimal, _STATUS.kObjectiveBound):
            raise UndecidedError
        solution = self._highs.getSolution()
        value = self._highs.getObjectiveValue() if status == _STATUS.kOptimal else math.inf
        return Solution(value, np.array(solution.col_value), np.array(solution.row_dual))

    def probe(self, lower: Floats, upper: Floats, cutoff: float) -> float:
        """The value after a few steps, at most `cutoff`. The basis stays as it was."""
        basis = self._highs.getBasis()
        self._pose(lower, upper, cutoff)
        self._run(_ITERATIONS_PER_PROBE)
        value = self._highs.getObjectiveValue()
        self._highs.setBasis(basis)
        return min(float(value), cutoff)

    def _pose(self, lower: Floats, upper: Floats, cutoff: float) -> None:
        everyone = np.arange(len(lower), dtype=np.int32)
        self._highs.changeColsBounds(len(lower), everyone, lower, upper)
        self._highs.setOptionValue("objective_bound", cutoff)

    def _run(self, iterations: int) -> highspy.HighsModelStatus:
        self._highs.setOptionValue("simplex_iteration_limit", iterations)
        self._highs.run()
        self.work += _simplex_work(self._highs) // self._work_divisor
        return self._highs.getModelStatus()


def _quiet_highs() -> highspy.Highs:
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)  # noqa: FBT003
    return highs


def _sliced_highs() -> highspy.Highs:
    """It returns after a few hundred steps, so that the caller can look at the clock."""
    highs = _quiet_highs()
    highs.setOptionValue("presolve", "off")
    highs.setOptionValue("simplex_iteration_limit", _ITERATIONS_PER_SLICE)
    highs.setOptionValue("simplex_scale_strategy", 0)
    return highs


def _simplex_work(highs: highspy.Highs) -> int:
    """That of the last run."""
    iterations = max(0, highs.getInfo().simplex_iteration_count)
    return int((iterations + 20) * (highs.getNumNz() + 80 * highs.getNumRow()))


def integer_selection(
    held: NDArray[np.bool_], prices: Longs, limit: int, clock: Clock, nodes: int
) -> tuple[Longs | None, int]:
    """Columns (rows of `held`) that cover everything for at most `limit`, if found; and the work.

    It proves nothing: bounds come from whole-number arithmetic alone.
    """
    highs = _quiet_highs()
    rows, columns = held.shape[1], len(held)
    nothing = np.empty(0, dtype=np.int32)
    highs.addRows(rows, np.ones(rows), np.full(rows, np.inf), 0, nothing, nothing, np.empty(0))
    _add_columns(highs, csr_array(held), prices, 1.0)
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
    work = 2 * _simplex_work(highs)
    return chosen if valid else None, work


def _add_columns(highs: highspy.Highs, held: csr_array, prices: Longs, upper: float) -> None:
    bounds = np.zeros(len(prices)), np.full(len(prices), upper)
    entries = held.indptr[:-1].astype(np.int32), held.indices.astype(np.int32)
    highs.addCols(len(prices), prices.astype(float), *bounds, held.nnz, *entries, np.ones(held.nnz))

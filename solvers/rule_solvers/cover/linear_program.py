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
_STATUS = highspy.HighsModelStatus


class Solution(NamedTuple):
    value: float
    amounts: Floats
    duals: Floats


class LinearProgram:
    """The least `prices @ x`, where `lines @ x >= levels` for the rows added."""

    def __init__(self, prices: Longs) -> None:
        self._highs, self.work, count = sliced_highs(), 0, len(prices)
        none = np.empty(0, dtype=np.int32)
        bounds = np.zeros(count), np.full(count, np.inf)
        self._highs.addCols(count, prices.astype(float), *bounds, 0, none, none, np.empty(0))

    def add_rows(self, lines: csr_array, levels: Longs) -> None:
        bounds = levels.astype(float), np.full(len(levels), np.inf)
        entries = lines.indptr[:-1].astype(np.int32), lines.indices.astype(np.int32)
        self._highs.addRows(len(levels), *bounds, lines.nnz, *entries, lines.data.astype(float))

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
        self.work += simplex_work(self._highs) // 3
        return self._highs.getModelStatus()


def quiet_highs() -> highspy.Highs:
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)  # noqa: FBT003
    return highs


def sliced_highs() -> highspy.Highs:
    """It returns after a few hundred steps, so that the caller can look at the clock."""
    highs = quiet_highs()
    highs.setOptionValue("presolve", "off")
    highs.setOptionValue("simplex_iteration_limit", _ITERATIONS_PER_SLICE)
    highs.setOptionValue("simplex_scale_strategy", 0)
    return highs


def simplex_work(highs: highspy.Highs) -> int:
    """That of the last run."""
    iterations = max(0, highs.getInfo().simplex_iteration_count)
    return int((iterations + 20) * (highs.getNumNz() + 80 * highs.getNumRow()))

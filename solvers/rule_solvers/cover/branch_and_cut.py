"""The cheapest cover from a fixed list of columns, by branch and cut on the LP.

It suits long covers, in which many small gaps add up. A *line* is a row's inequality or a cut.
HiGHS only suggests their weights: every bound is summed again in whole numbers, and is kept as a
step of the proof that docs/proofs.md describes.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from rule_solvers.clock import Clock, UndecidedError, check_time
from rule_solvers.cover.box_lists import row_stand_ins
from rule_solvers.cover.cuts import violated_cuts
from rule_solvers.cover.layout import Floats, Longs
from rule_solvers.cover.linear_program import LinearProgram

_WHOLE = 1e-6
_LEAST_GAIN, _ROUNDS_FOR_A_GAIN = 0.03, 5
"""Cutting ends once that many rounds close less than this share of the gap."""
_MOST_PROBED = 12
_PAST_THE_LIMIT = 0.02
"""The LP may stop this far past the limit, which leaves room for rounding its duals."""
_WORK_PER_PAIR = 25


@dataclass(frozen=True)
class Cut:
    """A new line, from the sum of these."""

    lines: Longs


@dataclass(frozen=True)
class Weights:
    """They end a branch, or else ban the columns that waste more than the branch can spare."""

    lines: Longs
    weights: Longs


Step: TypeAlias = int | Cut | Weights
"""A column is followed by the steps for the covers with it, and then for those without."""


class _CutNode(NamedTuple):
    taken: tuple[int, ...] = ()
    banned: tuple[int, ...] = ()

    def children(self, column: int) -> tuple[_CutNode, _CutNode]:
        return _CutNode((*self.taken, column), self.banned), _CutNode(
            self.taken, (*self.banned, column)
        )


class BranchAndCut:
    """A search that can be continued. `held` is columns × rows, and `unit` weighs a price of 1."""

    def __init__(self, held: NDArray[np.bool_], prices: Longs, limit: int, unit: int) -> None:
        self.limit, self._unit = limit, unit
        """The cost sought. It falls below that of each cover found, and a caller may lower it."""
        self.bound = 0
        """No cover costs less."""
        self.steps: list[Step] = []
        self._column_numbers = np.arange(len(held) + 1)
        self._line_numbers, self._lines_made = np.unique(row_stand_ins(held)), held.shape[1]
        self._rows = len(self._line_numbers)
        # A last column holds everything at too high a price, so that there are always duals.
        padded = np.vstack([held[:, self._line_numbers], np.ones(self._rows, bool)])
        self._lines, self._levels = (
            csr_array(padded.T).astype(np.int64),
            np.ones(self._rows, np.int64),
        )
        self._prices = np.append(prices, 4 * max(limit, 0) + 4)
        self._program = LinearProgram(self._prices)
        self._program.add_rows(self._lines, self._levels)
        self._random = np.random.default_rng(0)
        self._pending, self._root_values, self._is_cutting = [_CutNode()], list[float](), True

    @property
    def finished(self) -> bool:
        """Whether it is proved that no cover costs `limit` or less."""
        return not self._pending

    def advance(self, clock: Clock) -> tuple[Longs | None, int]:
        """Take one step. Returns any new cover, and the work done.

        Raises TimeoutError when the clock expires, and UndecidedError if the LP solver fails.
        """
        before, found = self._program.work, self._visit(self._pending[-1], clock)
        return found, self._program.work - before

    def _visit(self, node: _CutNode, clock: Clock) -> Longs | None:
        for cutoff in (self.limit + _PAST_THE_LIMIT, math.inf):
            value, amounts, duals = self._program.solve(*self._bounds(node), clock, cutoff)
            weights = np.floor(np.maximum(duals, 0) * self._unit).astype(np.int64)
            waste = self._prices * self._unit - weights @ self._lines
            least = np.minimum(waste, 0)
            least[list(node.taken)], least[[*node.banned, -1]] = waste[list(node.taken)], 0
            total = int(weights @ self._levels + least.sum())
            if (spare := self.limit * self._unit - total) < 0 or value < math.inf:
                break
        if self._is_cutting:
            self.bound = max(self.bound, min(self.limit + 1, -(-total // self._unit)))
        if spare < 0 or self._is_cutting:
            self.steps.append(Weights(self._line_numbers[weights > 0], weights[weights > 0]))
        if spare < 0:
            self._pending.pop()
            return None
        doubts = np.abs(amounts - np.round(amounts))[:-1]
        doubts[doubts < _WHOLE] = 0
        if not doubts.any():
            return self._cover(np.flatnonzero(amounts[:-1] > 0.5))
        if self._is_cutting:
            self._cut(value, amounts, np.append(waste[:-1] <= spare, True))
            return None
        column = self._best_branch(node, value, doubts, clock)
        self.steps.append(int(self._column_numbers[column]))
        self._pending[-1:] = reversed(node.children(column))
        return None

    def _bounds(self, node: _CutNode) -> tuple[Floats, Floats]:
        lower, upper = np.zeros(len(self._prices)), np.full(len(self._prices), np.inf)
        lower[list(node.taken)], upper[list(node.banned)] = 1, 0
        return lower, upper

    def _cover(self, columns: Longs) -> Longs:
        cost = int(self._prices[columns].sum())
        if cost > self.limit or self._lines[: self._rows, columns].sum(axis=1).min() < 1:
            raise UndecidedError
        self.limit = cost - 1
        return self._column_numbers[columns]

    def _cut(self, value: float, amounts: Floats, is_affordable: NDArray[np.bool_]) -> None:
        """Drop the banned columns and the slack cuts, and add new cuts."""
        is_tight = self._lines @ amounts - self._levels < 1e-3
        is_tight[: self._rows] = True
        self._program.keep(is_tight, is_affordable)
        self._lines, amounts = self._lines[is_tight][:, is_affordable], amounts[is_affordable]
        self._levels, self._line_numbers = self._levels[is_tight], self._line_numbers[is_tight]
        self._prices = self._prices[is_affordable]
        self._column_numbers = self._column_numbers[is_affordable]
        parts, cuts, levels = violated_cuts(self._lines, self._levels, amounts, self._random)
        self._program.work += _WORK_PER_PAIR * len(self._levels) ** 2
        self.steps += [Cut(self._line_numbers[part > 0]) for part in parts.toarray()]
        self._program.add_rows(cuts, levels)
        self._lines, self._levels = vstack([self._lines, cuts]), np.append(self._levels, levels)
        self._line_numbers = np.append(
            self._line_numbers, self._lines_made + np.arange(len(levels))
        )
        self._lines_made += len(levels)
        self._root_values.append(value)
        recent = self._root_values[-1 - _ROUNDS_FOR_A_GAIN :]
        has_stalled = value - recent[0] < _LEAST_GAIN * (self.limit - value)
        self._is_cutting = len(levels) > 0 and not (
            len(recent) > _ROUNDS_FOR_A_GAIN and has_stalled
        )

    def _best_branch(self, node: _CutNode, value: float, doubts: Floats, clock: Clock) -> int:
        """Of the most doubtful columns, the one whose two branches raise the LP most in a trial."""
        columns = np.argsort(-doubts * self._prices[:-1], kind="stable")[:_MOST_PROBED]
        cutoff, scores = self.limit + _PAST_THE_LIMIT, {}
        for column in columns[doubts[columns] > 0].tolist():
            check_time(clock)
            values = [self._program.probe(*self._bounds(x), cutoff) for x in node.children(column)]
            rises = np.maximum(np.subtract(values, value), 0) + (cutoff - value) / 100
            scores[column] = rises.prod()
        return int(max(scores, key=scores.__getitem__))

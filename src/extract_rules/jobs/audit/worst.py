"""How far a probability or a prediction can move the wrong way when a column is raised.

From given rows every value is tried. From any input, the pair search is asked for a fall of more
than some size, and each answer raises the best size or lowers the bound.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from extract_rules.check.claims import UnconfirmedError
from extract_rules.jobs.audit.changed_rows import ChangedRows
from extract_rules.jobs.audit.outcomes import NumberOutcome
from extract_rules.jobs.audit.pair_check import as_inputs
from extract_rules.jobs.audit.pair_search import PairSearch
from extract_rules.jobs.audit.paired_trees import PairedTrees
from extract_rules.jobs.audit.record import Worst
from extract_rules.search.space.cell_space import Space
from extract_rules.trees.ensemble import LEAF
from extract_rules.trees.rounding import Inequality, Rounding, passes_level
from extract_rules.trees.target import Inequalities, TreeTarget
from rule_solvers.clock import Clock, UndecidedError

_MADE_UP_ROWS = 2000
_LEVELS, _BANDS = 2**16, 4
_NOISE = 1e-6
"""Of the numbers' whole range: what the last bits of a curve may be out by."""
_NEAR = 1e-4


def worst_move(
    outcome: NumberOutcome, column: str, trend: int, measure: str, clock: Clock
) -> Worst:
    """`trend` is as in `ChangedRows`."""
    setting = outcome.setting.under(outcome.setting.assumptions.opened)
    outcome, space = outcome.under(setting), Space(setting.ensemble, setting.assumptions)
    changed = ChangedRows(outcome, space, (column,), trend)
    rows = (
        changed.made_up(_MADE_UP_ROWS)
        if setting.rows is None
        else setting.rows.take(setting.in_space)
    )
    size, pair, is_all = changed.worst(rows, clock)
    row = None if pair is None or setting.rows is None else pair.place(0)
    bound = size if is_all and setting.rows is not None else outcome.span
    if setting.rows is None and outcome.ensemble.link.joint is None:
        with suppress(TimeoutError, UndecidedError, UnconfirmedError):
            search = PairSearch(outcome, space, (column,), trend, clock)
            bound = min(bound, FallsBy(outcome, size, search.trees).most)
            while bound - size > _NEAR * outcome.span:
                # Far above the best, a proof is quick. It ends by asking about the best itself.
                is_near = bound - size < 0.02 * outcome.span
                asked = size + (_NEAR * outcome.span / 2 if is_near else (bound - size) / 2)
                if (found := search.find(clock, partial(FallsBy, outcome, asked))) is None:
                    bound = asked
                    continue
                found = found.take(np.arange(2)[::trend])
                further, wider, _ = changed.worst(found.take(np.arange(1)), Clock(math.inf))
                size = float(np.ptp(outcome.numbers(found)))
                size, pair = (further, wider) if further > size else (size, found)
    worst = Worst(size=size, bound=max(bound, size), measure=measure, row=row)
    if pair is None:
        return worst
    outcome.replay(pair)
    along = changed.along(pair)
    curve = zip(along.columns[column].tolist(), outcome.numbers(along).tolist(), strict=True)
    return replace(worst, pair=as_inputs(pair, setting), curve=tuple(curve))


class FallsBy(TreeTarget):
    """On the doubled input: the number is more than `size` lower at the second than at the first.

    Totals are signed so that the number rises with them.
    """

    name = None

    def __init__(self, outcome: NumberOutcome, size: float, both: PairedTrees) -> None:
        super().__init__(both.setting.predictor)
        self._outcome, self._size, curve = outcome, size, outcome.curve
        self._rounding, forest = Rounding.of(outcome.ensemble), self.predictor.forest
        self._sign = 1 - 2 * (sum(step.falls for step in curve.steps) % 2)
        first, second = (x[:, curve.total] for x in np.hsplit(forest.scores, 2))
        self._drops = self._sign * (first - second) * (forest.nodes[:, 0] == LEAF)
        self._totals = np.sort(self._sign * np.linspace(*outcome.totals_reached, _LEVELS))
        self._numbers = np.maximum.accumulate(outcome.at(self._sign * self._totals))

    @property
    def most(self) -> float:
        """A bound on any fall, from the most that each tree can lose."""
        forest, totals = self.predictor.forest, self._totals
        drops = np.where(forest.nodes[:, 0] == LEAF, self._drops, -np.inf)
        if (drops <= 0).all():
            return 0.0
        drop = np.maximum.reduceat(drops, forest.roots).sum() + 2 * self._rounding.tolerance
        highest = np.searchsorted(totals, totals[1:] + drop).clip(max=_LEVELS - 1)
        rise = (self._numbers[highest] - self._numbers[:-1]).max()
        return float(rise + _NOISE * self._outcome.span)

    def decide(self, totals: NDArray[np.float64]) -> NDArray[np.bool_]:
        first, second = (self._outcome.of(x).astype(float) for x in np.hsplit(totals, 2))
        return np.asarray(first - second > self._size)

    def inequalities(self, *, inside: bool) -> Inequalities:
        """For each band of the second total: how high the first must be, and how far above it."""
        if not inside:
            return [()]
        totals, numbers, unit = self._totals, self._numbers, self._rounding.unit
        needed = numbers[:-1] + self._size - _NOISE * self._outcome.span
        lowest = totals[(np.searchsorted(numbers, needed) - 1).clip(0)]
        steps = np.flatnonzero(needed <= numbers[-1])
        bands = np.digitize(
            numbers[steps], np.linspace(numbers[0], numbers[len(steps)], _BANDS + 1)[1:-1]
        )
        gains, groups = np.ceil(self._drops / unit).astype(np.int64), []
        for band in (steps[bands == x] for x in np.unique(bands)):
            drop = (lowest[band] - totals[band + 1]).min() - 2 * self._rounding.tolerance
            difference = Inequality(gains, math.floor(drop / unit) - 1, self._rounding.tolerance)
            ends = (
                self._past(0, lowest[band[0]], up=True),
                self._past(1, totals[band[-1] + 1], up=False),
            )
            groups.append((difference, *ends))
        return list(groups)

    def _past(self, side: int, level: float, *, up: bool) -> Inequality:
        total = self._outcome.curve.total + side * len(self._outcome.ensemble.vote.base)
        forest, vote = self.predictor.forest, self.ensemble.vote
        return passes_level(forest, vote, total, self._sign * level, upper=up == (self._sign > 0))

"""Local search for a shorter sound term: add the bound that helps most, drop the least needed."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from rule_solvers.clock import Clock
from rule_solvers.reach.cells import Ints
from rule_solvers.terms.estimates import Estimate, Estimator
from rule_solvers.terms.language import with_level

_MOST_REST_ONCE_ADDED = 3
_MOST_REST_ONCE_DROPPED = 10


class TermLocalSearch:
    """A direction is bounded at its level in `levels`, or not at all."""

    def __init__(self, estimator: Estimator, levels: Ints) -> None:
        self._estimator, self._language, self._levels = estimator, estimator.language, levels
        entries = self._language.chains.entries
        self._when_bound, self._when_free = entries[:-1] + levels, entries[1:] - 1
        self._random = estimator.unwanted.random
        self._rested_until = np.zeros(len(levels), dtype=np.int64)
        self._steps = 0
        self.term = self._language.free.copy()

    def built(self, clock: Clock, work: float, longest: int) -> Ints | None:
        """A sound term of at most `longest` bounds, added one at a time, if that works."""
        estimator, self.term = self._estimator, self._language.free.copy()
        for _ in range(longest + 1):
            estimate = estimator(self.term, clock)
            if estimate.margin < 0:
                verdict = estimator.is_sound(self.term, clock, work)
                if verdict:
                    return self.term
                estimate = estimate if verdict is None else estimator(self.term, clock)
            if not self._add(estimate, rest=0):
                break
        return None

    def step(self, length: int, clock: Clock, work: float) -> Ints | None:
        """Change a bound or two. Returns the term once it is sound with `length` or fewer."""
        estimator, self._steps = self._estimator, self._steps + 1
        estimate = estimator(self.term, clock)
        while self._language.length(self.term) > length:
            self._drop(estimate)
            estimate = estimator(self.term, clock)
        if estimate.margin < 0:
            verdict = estimator.is_sound(self.term, clock, work)
            if verdict:
                return self.term
            estimate = estimate if verdict is None else estimator(self.term, clock)
        if not self._add(estimate, rest=int(self._random.integers(1, _MOST_REST_ONCE_ADDED + 1))):
            self._drop(estimate)
        return None

    def _add(self, estimate: Estimate, rest: int) -> bool:
        scores = estimate.score[self._when_bound]
        is_open = (self.term > self._levels) & ~np.isnan(scores)
        # Where no bound seems to help, one that shuts out the counterexample at least moves on.
        worst = self._language.tightest(self._estimator.unwanted.highest)
        direction = self._least(scores - (worst > self._levels), is_open)
        if direction is not None:
            self.term = with_level(self.term, direction, self._levels[direction])
            self._rested_until[direction] = self._steps + rest + 1
        return direction is not None

    def _drop(self, estimate: Estimate) -> None:
        direction = self._least(estimate.score[self._when_free], self.term < self._language.free)
        if direction is not None:
            self.term = self._language.without(self.term, direction)
            self._rested_until[direction] = self._steps + self._random.integers(
                2, _MOST_REST_ONCE_DROPPED
            )

    def _least(self, scores: NDArray[np.float64], is_open: NDArray[np.bool_]) -> int | None:
        """The open direction of least score, among those not changed lately if there are any."""
        rested = is_open & (self._rested_until <= self._steps)
        choices = np.flatnonzero(rested if rested.any() else is_open)
        noisy = scores[choices] + self._random.random(len(choices)) / 2
        return int(choices[noisy.argmin()]) if len(choices) else None

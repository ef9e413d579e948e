"""Several sound terms that together cover many rows with few literals.

Each round chooses greedily among the terms found so far, sets one of the chosen aside, and looks
for new terms on the rows that the others leave.
"""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from rule_solvers.clock import Clock, check_time
from rule_solvers.reach.cells import Ints
from rule_solvers.terms.estimates import Estimator
from rule_solvers.terms.language import Ranks
from rule_solvers.terms.wide_terms import WideTerms

_WORK_PER_ROUND = 200_000_000
_PATIENCE = 8
_MOST_ROWS = 2000
_FIRST_CHOICES = 12


class Covering:
    """Covers most rows within `budget` literals or, once `needed` are covered, uses the fewest."""

    def __init__(self, estimator: Estimator, rows: Ranks, budget: float, needed: int) -> None:
        self._estimator, self._language = estimator, estimator.language
        self._rows, self._budget, self._needed = rows, budget, needed
        self._random = estimator.unwanted.random
        self._terms: dict[bytes, Ints] = {}
        """By the rows that they cover, as packed bits."""
        self.chosen: list[Ints] = []
        self.covered = 0

    @property
    def size(self) -> int:
        return sum(map(self._language.length, self.chosen))

    def offer(self, term: Ints) -> None:
        key = np.packbits(self._language.inside(self._rows, term)).tobytes()
        if self._language.length(term) <= self._language.length(self._terms.get(key, term)):
            self._terms[key] = term

    def search(self, clock: Clock, least_size: int) -> None:
        """`chosen` is valid whenever the clock stops this. No rule is below `least_size`."""
        fruitless = 0
        self._choose(clock)
        while fruitless < _PATIENCE and (self.covered < self._needed or self.size > least_size):
            kept = list(self.chosen)
            if kept and (fruitless or self.covered >= self._needed):
                del kept[self._random.integers(len(kept))]
            self._explore(kept, clock.share(0.8))
            fruitless = 0 if self._choose(clock) else fruitless + 1

    def _explore(self, kept: list[Ints], clock: Clock) -> None:
        estimator, language = self._estimator, self._language
        is_left = np.ones(self._rows.shape[1], dtype=bool)
        for term in kept:
            is_left &= ~self._language.inside(self._rows, term)
        rows = self._rows[:, self._random.permutation(np.flatnonzero(is_left))[:_MOST_ROWS]]
        room = self._budget - sum(map(language.length, kept))
        if not rows.shape[1] or room < 1:
            return
        wide = WideTerms(estimator, rows, np.zeros_like(language.free), room)
        with suppress(TimeoutError):
            wide.search(clock, _WORK_PER_ROUND)
        for term in wide.found.values():
            self.offer(term)

    def _choose(self, clock: Clock) -> bool:
        """Choose afresh from each of some first terms. Returns whether that gained anything."""
        terms, before = list(self._terms.values()), self._merit(self.covered, self.size)
        if not terms:
            check_time(clock)
            return False
        masks = np.array([np.frombuffer(key, np.uint8) for key in self._terms])
        lengths = np.array([self._language.length(term) for term in terms])
        counts = _count(masks) * (lengths <= self._budget)
        leaders = [
            np.argsort(-merit)[:_FIRST_CHOICES] for merit in (counts, counts / (lengths + 1))
        ]
        for first in dict.fromkeys(np.column_stack(leaders).ravel().tolist()):
            if counts[first]:
                chosen = self._greedy(masks, lengths, first)
                covered = int(_count(np.bitwise_or.reduce(masks[chosen])))
                merit = self._merit(covered, int(lengths[chosen].sum()))
                if merit > self._merit(self.covered, self.size):
                    self.chosen, self.covered = [terms[index] for index in chosen], covered
            check_time(clock)
        return self._merit(self.covered, self.size) > before

    def _merit(self, covered: int, size: int) -> tuple[int, int, int]:
        return min(covered, self._needed), -size, covered

    def _greedy(
        self, masks: NDArray[np.uint8], lengths: NDArray[np.int64], first: int
    ) -> list[int]:
        chosen, held = [first], masks[first]
        while (lacking := self._needed - int(_count(held))) > 0:
            room = self._budget - lengths[chosen].sum()
            gains = np.minimum(_count(masks & ~held), lacking) * (lengths <= room)
            if not gains.any():
                break
            # The last term that fits may as well use all the room.
            is_last = room < 2 * lengths[gains > 0].min() < math.inf
            chosen.append(int((gains if is_last else gains / np.maximum(lengths, 1)).argmax()))
            held = held | masks[chosen[-1]]
        enough = min(int(_count(held)), self._needed)
        for index in sorted(chosen, key=lambda index: -lengths[index]):
            rest = [other for other in chosen if other != index]
            if rest and _count(np.bitwise_or.reduce(masks[rest])) >= enough:
                chosen = rest
        return chosen


def _count(masks: NDArray[np.uint8]) -> NDArray[np.int64]:
    return np.asarray(np.bitwise_count(masks).sum(axis=-1, dtype=np.int64))

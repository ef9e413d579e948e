"""A short term that keeps the row's decision on most reference rows.

A greedy search on a sample adds literals, drops and swaps some, and loosens the rest. It ranks the
candidates by what each did to the margins when last tried, and asks the model only about the best.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from extract_rules.jobs.explain.reasons.conditions import Condition
from extract_rules.jobs.explain.reasons.moves import Kept, Move, MovedRows
from extract_rules.jobs.explain.record import Reason
from rule_solvers.clock import Clock, check_time

_Chosen: TypeAlias = tuple[int, ...]
"""A term, by the numbers of its conditions."""

_TRIED = 4
_SOFTNESS = 0.25
_WORTH_SWAPPING = 0.06
_MOST_SWAPS = 3
_COST_OF_LOOSENING = 0.01


class ReasonSearch:
    """For one row of the pool. `sample` is all of `reference`, or a random part of it."""

    def __init__(
        self,
        sample: MovedRows,
        reference: MovedRows,
        moves: Callable[[Iterable[Condition]], frozenset[Move]],
        decision: int,
        conditions: Sequence[Condition],
        looser: Callable[[Condition], list[Condition]],
        clock: Clock,
    ) -> None:
        self._sample, self._reference, self._decision = sample, reference, decision
        self._conditions, self._looser, self._clock = list(conditions), looser, clock
        self._moves = moves
        self._outcomes: dict[_Chosen, Kept] = {}
        base = self._outcome(()).margins
        self._softness = _SOFTNESS * float(base.std()) or 1.0
        self._effects = np.zeros((len(conditions), len(base)), np.float32)
        for index in range(len(conditions)):
            self._effects[index] = self._outcome((index,)).margins - base
        numbers: dict[object, int] = {}
        self._chains = np.array([numbers.setdefault(x.chain, len(numbers)) for x in conditions])
        self._slacks = np.array([condition.slack for condition in conditions])

    def shortest(self, goal: float, max_size: float) -> Reason:
        """The shortest found that keeps `goal`, or else the best within the size."""
        chosen: _Chosen = ()
        tried = [chosen]
        while not self._reaches(chosen, goal):
            if not (options := self._additions(chosen, may_grow=len(chosen) < max_size)):
                chosen = self._swapped(max(tried, key=self._share), goal)
                break
            tried.append(chosen := self._best(chosen, options, goal))
        if self._keeps(chosen) < goal:
            goal = self._keeps(chosen)
        while (shorter := self._shorter(chosen, goal)) is not None:
            chosen = shorter
        return self._reason(self._loosened(chosen, goal))

    def whole(self) -> Reason:
        """The term of all the conditions."""
        return self._reason(tuple(range(len(self._conditions))))

    def _reason(self, chosen: _Chosen) -> Reason:
        """A literal's points are the mean of what it adds first and last, scaled to add up."""
        none, every = self._share(()), self._share(chosen)
        rests = (tuple(x for x in chosen if x != index) for index in chosen)
        ends = zip(chosen, rests, strict=True)
        adds = np.array([self._share((x,)) - none + every - self._share(rest) for x, rest in ends])
        adds = adds.clip(0) + (not (adds > 0).any())
        adds *= (every - none) / (adds.sum() or 1)
        order = np.argsort(-adds, kind="stable")
        term = tuple(self._conditions[chosen[place]].literal for place in order.tolist())
        return Reason(term=term, keeps=self._keeps(chosen), adds=tuple(adds[order].tolist()))

    def _additions(self, chosen: _Chosen, *, may_grow: bool) -> list[int]:
        """The conditions that are tighter than the term's own, and those of other chains."""
        loosest = np.full(len(self._chains), np.inf if may_grow else -np.inf)
        for index in chosen:
            loosest[self._chains == self._chains[index]] = self._slacks[index]
        return list(np.flatnonzero(self._slacks < loosest).tolist())

    def _with(self, chosen: _Chosen, index: int) -> _Chosen:
        return (*(x for x in chosen if self._chains[x] != self._chains[index]), index)

    def _expected(self, chosen: _Chosen, options: Sequence[int]) -> NDArray[np.float32]:
        """The margins with each of the options, if effects add up."""
        margins = self._effects[options] + self._outcome(chosen).margins
        for index in chosen:
            margins[self._chains[options] == self._chains[index]] -= self._effects[index]
        return np.asarray(margins)

    def _best(self, chosen: _Chosen, options: Sequence[int], goal: float) -> _Chosen:
        """The term with one of the options. Short of the goal, nearing the boundary counts too."""
        expected, before = self._expected(chosen, options), self._outcome(chosen).margins
        promise, shares = self._soft(expected), (expected > 0).sum(axis=1) / len(self._sample)
        promise = np.where(shares >= goal, 2 + shares, promise)
        firsts: dict[int, int] = {}
        for place in np.argsort(-promise, kind="stable").tolist():
            firsts.setdefault(self._chains[options[place]], options[place])
        terms = [self._with(chosen, index) for index in list(firsts.values())[:_TRIED]]
        for term in terms:
            if len(term) > len(chosen):
                self._effects[term[-1]] = self._outcome(term).margins - before
        return max(terms, key=lambda term: self._merit(term, goal))

    def _merit(self, chosen: _Chosen, goal: float) -> tuple[float, float]:
        share = self._share(chosen)
        return share if share >= goal else 0.0, float(self._soft(self._outcome(chosen).margins))

    def _soft(self, margins: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(
            (margins / (np.abs(margins) + self._softness)).sum(-1) / len(self._sample)
        )

    def _shorter(self, chosen: _Chosen, goal: float) -> _Chosen | None:
        if not chosen:
            return None
        best = max(self._parts(chosen), key=self._share)
        if goal - _WORTH_SWAPPING <= self._share(best) < goal:
            best = self._swapped(best, goal)
        return best if self._reaches(best, goal) else None

    def _parts(self, chosen: _Chosen) -> list[_Chosen]:
        """The term without one literal, for those that it seems to need least."""
        expected = self._outcome(chosen).margins - self._effects[list(chosen)]
        places = np.argsort(-self._soft(expected), kind="stable")[:_TRIED].tolist()
        return [chosen[:place] + chosen[place + 1 :] for place in places]

    def _swapped(self, chosen: _Chosen, goal: float) -> _Chosen:
        """A term no longer than this one that keeps more, if a few swaps find one."""
        for _ in range(_MOST_SWAPS if chosen else 0):
            starts = [(chosen, False), *((part, True) for part in self._parts(chosen)[:2])]
            found = [
                self._best(start, options, goal=0.0)
                for start, may_grow in starts
                if (options := self._additions(start, may_grow=may_grow))
            ]
            before, chosen = chosen, max([chosen, *found], key=self._share)
            if chosen is before or self._share(chosen) >= goal:
                break
        return chosen

    def _loosened(self, chosen: _Chosen, goal: float) -> _Chosen:
        """A bound that hugs the row's value says less than a wider one that keeps as much."""
        loose, least = chosen, max(goal, self._share(chosen) - _COST_OF_LOOSENING)
        for index in chosen:
            options = self._looser(self._conditions[index])

            def with_bound(bound: Condition, rest: _Chosen = loose, old: int = index) -> _Chosen:
                self._conditions.append(bound)
                return tuple(len(self._conditions) - 1 if x == old else x for x in rest)

            kept = bisect_left(options, True, key=lambda x: self._share(with_bound(x)) < least)
            loose = with_bound(options[kept - 1]) if kept else loose
        if not self._reaches(loose, goal):
            return chosen
        for old, new in zip(chosen, loose, strict=True):
            self._conditions[old] = self._conditions[new]
        self._outcomes.clear()
        return chosen

    def _reaches(self, chosen: _Chosen, goal: float) -> bool:
        return self._share(chosen) >= goal and self._keeps(chosen) >= goal

    def _keeps(self, chosen: _Chosen) -> float:
        moves = self._moves(self._conditions[index] for index in sorted(chosen))
        return self._reference.outcome(moves, self._decision).kept / len(self._reference)

    def _share(self, chosen: _Chosen) -> float:
        return self._outcome(chosen).kept / len(self._sample)

    def _outcome(self, chosen: _Chosen) -> Kept:
        key = tuple(sorted(chosen))
        if key not in self._outcomes:
            check_time(self._clock)
            moves = self._moves([self._conditions[index] for index in key])
            self._outcomes[key] = self._sample.outcome(moves, self._decision)
        return self._outcomes[key]

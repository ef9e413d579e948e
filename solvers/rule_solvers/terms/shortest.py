"""The shortest satisfiable term that holds only on one side of the model's decision.

Local search shortens a sound term. In turns with it, lengths are ruled out from below: by pinning
where that applies, and else by implicit hitting sets, which propose a term that hits every core so
far, and refute it with a new core.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from rule_solvers.clock import Clock, UndecidedError, check_time
from rule_solvers.problem import Box
from rule_solvers.reach.cells import Ints
from rule_solvers.reach.point_finder import PointFinder, columns_read
from rule_solvers.terms.counterexamples import opposite_region, pulled
from rule_solvers.terms.estimates import Estimator
from rule_solvers.terms.hitting_sets import HittingSets
from rule_solvers.terms.language import TermLanguage
from rule_solvers.terms.length_bound import PinSearch, can_pin
from rule_solvers.terms.local_search import TermLocalSearch

WORK_PER_PROOF = 60_000_000
"""For a question that the search can do without an answer to. The proof must also be replayed."""
_FIRST_ROUND = 5_000_000
_PROVING_RATIO = 3
"""Work on the bound, for each unit of work on the term."""
_WITHIN_REACH = 6
_LAST_EARLY_ROUND = 80_000_000
_CORES_PER_PROPOSAL = 4
_WORK_FOR_SHAPES = 100_000_000


class Proposer(Protocol):
    """Proposes satisfiable terms, of any of the literals, that hit every core."""

    @property
    def work(self) -> int: ...

    def avoid(self, ranks: Ints) -> None: ...

    def forbid(self, directions: Collection[int]) -> None:
        """Rule out the terms that use all of these directions."""

    def propose(self, length: int, clock: Clock, work: float = math.inf) -> Box | None: ...

    def shapes(self, length: int, clock: Clock) -> Iterator[tuple[int, ...]]:
        """The directions of some of the terms that could be proposed."""


@dataclass(frozen=True, eq=False)
class Sides:
    """A term must hold at a wanted point, and at no unwanted one. Each part is made when needed."""

    language: TermLanguage
    wanted: Callable[[], PointFinder]
    unwanted: Callable[[], PointFinder]
    proposer: Callable[[Clock], Proposer]
    through: Ints | None = None
    """A wanted point at which the term must hold."""
    has_every_test: bool = True
    """Whether the language tells apart all points that the model does."""


class ShortestTerm:
    """The search's state, which is valid whenever the clock stops it."""

    def __init__(self, sides: Sides, seed: int) -> None:
        self.sides, self.language, self._seed = sides, sides.language, seed
        self.best: Ints | None = None
        self.bound = 0
        """No term that counts is shorter. Past the number of directions, there is none at all."""
        self.counterexamples: list[Ints] = []
        self._home = sides.through
        self._cores: list[Ints] = []
        self._swapper: TermLocalSearch | None = None
        self._hitting: HittingSets | None = None
        self._proposer: Proposer | None = None

    @property
    def length(self) -> float:
        return math.inf if self.best is None else self.language.length(self.best)

    @property
    def exhausted(self) -> bool:
        return self.bound > len(self.language.free)

    def proposer(self, clock: Clock) -> Proposer:
        if self._proposer is None:
            self._proposer = self.sides.proposer(clock)
        while self._cores:
            check_time(clock)
            self._proposer.avoid(self._cores.pop())
        return self._proposer

    def start(self, clock: Clock, known: Ints | None = None) -> None:
        """Take a first term from one wanted point, which may be `known`, or find there is none."""
        sides, language = self.sides, self.language
        self._home = self._home if self._home is not None else known
        if self._home is None:
            self._home = sides.wanted().find(language.possible, clock)
        if self._home is None:
            self.bound = len(language.free) + 1
        elif sides.has_every_test:
            is_read = columns_read(sides.unwanted().inputs, self._home)[language.columns]
            term = np.where(is_read, language.tightest(self._home), language.free)
            self.offer(language.essential(term), clock)

    def search(self, clock: Clock, up_to: float = math.inf) -> None:
        """Go on until the bound meets the best term's length, or passes `up_to`."""
        work, before = _FIRST_ROUND, math.inf
        while not self._is_settled(up_to):
            is_stuck = before == self.length <= up_to and self.best is not None
            if clock.stops_early and work > _LAST_EARLY_ROUND and is_stuck:
                return
            before = self.length
            self.shorten(clock, work)
            # Each length takes several times as long to rule out, unless a point fixes the levels.
            is_far = self.sides.through is None and self.length - self.bound > _WITHIN_REACH
            self.prove(clock, up_to, work / 2 if is_far else _PROVING_RATIO * work)
            work *= 2

    def shorten(self, clock: Clock, work: float) -> None:
        if self._home is None:
            return
        language, finder = self.language, self.sides.unwanted()
        estimator, until = Estimator(language, finder), finder.effort.spent + work
        if self._swapper is None:
            levels = language.tightest(self._home)
            if self.sides.through is None:
                # A tighter term is sound whenever a looser one is.
                levels[language.is_alone[language.columns]] = 0
            self._swapper = TermLocalSearch(estimator, levels)
            longest = int(min(self.length, len(levels)))
            self._try(self._swapper.built(clock, WORK_PER_PROOF, longest), clock)
            if self.best is not None:
                self.offer(estimator.trimmed(self.best, clock, WORK_PER_PROOF), clock)
        while finder.effort.spent < until and self.bound < self.length < math.inf:
            self._try(self._swapper.step(int(self.length) - 1, clock, WORK_PER_PROOF), clock)

    def prove(self, clock: Clock, up_to: float = math.inf, work: float = math.inf) -> None:
        finder, language = self.sides.unwanted(), self.language
        effort = finder.effort
        until = effort.spent + work
        with suppress(UndecidedError):
            while not self._is_settled(up_to) and effort.spent < until:
                if self._pins is None:
                    term = self._proposal(clock, until - effort.spent)
                else:
                    term = self._pins.sound_term(self.bound, clock, until)
                if term is None:
                    self.bound += 1
                    if self.best is None and self._pins is None and self._is_used_up(clock):
                        self.bound = len(language.free) + 1
                elif (point := finder.find(language.region(term), clock, work)) is None:
                    self.best = term if language.length(term) < self.length else self.best
                else:
                    self._refute(term, point, clock)
                if term is not None and self.bound < self.length:
                    # Sound pins that make no such term: pinning can prove no more.
                    self._pins = None
                clock.report(None if self.best is None else int(self.length), self.bound)

    def forbid(self, term: Ints, clock: Clock) -> None:
        """Start again, among the terms that lack some direction of this one."""
        self.best, self._home, self._hitting, self._pins = None, None, None, None
        self.proposer(clock).forbid(self.language.bounded(term).tolist())

    def shapes(self, length: int, clock: Clock) -> Iterator[tuple[int, ...]]:
        """The directions of some unrefuted terms, of the length that the bound has reached."""
        if self._pins is None:
            yield from self.proposer(clock).shapes(length, clock)
            return
        until = self.sides.unwanted().effort.spent + _WORK_FOR_SHAPES
        with suppress(UndecidedError):
            yield from self._pins.shapes(length, clock, until)

    @cached_property
    def _pins(self) -> PinSearch | None:
        if self.sides.through is not None or not self.language.is_alone.all():
            return None
        wanted, unwanted = self.sides.wanted(), self.sides.unwanted()
        return PinSearch(self.language, wanted, unwanted) if can_pin(wanted, unwanted) else None

    def _is_settled(self, up_to: float) -> bool:
        return self.exhausted or self.bound >= self.length or self.bound > up_to

    def _is_used_up(self, clock: Clock) -> bool:
        return self.proposer(clock).propose(len(self.language.free), clock) is None

    def offer(self, term: Ints, clock: Clock) -> None:
        """Take a sound and satisfiable term, if it is shorter."""
        if self.language.length(term) < self.length:
            self.best = term
            clock.report(self.language.length(term), self.bound)

    def _try(self, term: Ints | None, clock: Clock) -> None:
        """Offer a sound term, unless the constraints leave it no point."""
        if term is None or self._home is None:
            return
        with suppress(UndecidedError):
            region, changed = self.language.region(term), term < self.language.tightest(self._home)
            is_sure = self.language.is_alone[self.language.columns[changed]].all()
            is_sure &= self.sides.unwanted().is_inhabited(region)
            if is_sure or self.sides.wanted().find(region, clock, WORK_PER_PROOF) is not None:
                self.offer(term, clock)

    def _proposal(self, clock: Clock, work: float) -> Ints | None:
        language, effort = self.language, self.sides.unwanted().effort
        if self.sides.through is not None and self._home is not None:
            if self._hitting is None:
                levels = language.tightest(self._home)
                self._hitting = HittingSets(levels, language.free, effort, self._seed)
            return self._hitting.propose(self.bound, clock, effort.spent + work)
        proposer = self.proposer(clock)
        before = proposer.work
        try:
            box = proposer.propose(self.bound, clock, work)
        finally:
            effort.spent += proposer.work - before
        if box is None:
            return None
        term = language.dense(box)
        if self.sides.through is None:
            bounded = language.bounded(term)
            columns = language.columns[bounded]
            term[bounded[language.is_ordered[columns] & (np.bincount(columns)[columns] == 1)]] = 0
        return term

    def _refute(self, term: Ints, point: Ints, clock: Clock) -> None:
        sides, language = self.sides, self.language
        finder = sides.unwanted()
        self.counterexamples.append(point)
        if sides.through is None:
            wanted = sides.wanted()
            is_one_space = wanted.inputs is finder.inputs
            region = opposite_region(language, wanted, term, point, clock) if is_one_space else None
            self._avoid(
                language.tightest(point) if region is None else language.least_ranks(region)
            )
            return
        levels, term = language.tightest(sides.through), term.copy()
        # Local search alone often refutes the term again once the last core is hit.
        with suppress(UndecidedError):
            for _ in range(_CORES_PER_PROPOSAL):
                ranks = language.tightest(pulled(language, finder, point, sides.through, clock))
                self._avoid(ranks)
                if not len(core := np.flatnonzero(ranks > levels)):
                    return
                direction = finder.random.choice(core)
                term[direction] = levels[direction]
                if (another := finder.find(language.region(term), clock, 0)) is None:
                    return
                point = another

    def _avoid(self, ranks: Ints) -> None:
        self._cores.append(ranks)
        if self._hitting is not None:
            self._hitting.avoid(ranks)

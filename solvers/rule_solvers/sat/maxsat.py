"""Anytime MaxSAT: satisfy some clauses while making as few costly literals true as possible.

A descent asks for ever cheaper models, which gives answers early. RC2 (Ignatiev, Morgado and
Marques-Silva, 2019) relaxes unsatisfiable cores, which gives a lower bound at any moment. Clauses
may be supplied lazily: a bound proved with some of them holds with all of them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pysat.card import ITotalizer
from pysat.examples.rc2 import RC2
from pysat.formula import WCNF

from rule_solvers.clock import Clock, UndecidedError, check_time
from rule_solvers.sat.clauses import Cnf, TooLargeError
from rule_solvers.sat.solver import Assignment, Solver

# Counting conflicts, not seconds, keeps the answer of a finished search the same from run to run.
_FIRST_DESCENT_CONFLICTS = 3_000
_FIRST_DESCENT_SHARE = 0.5
_CORE_SHARE = 0.75
_MAX_COUNTER_SIZE = 500_000
_MAX_ADAPTED_LITERALS = 2_000

_COLUMNS_PER_ROUND = 50


@dataclass(frozen=True)
class Minimum:
    """The cheapest model found, if any, and a proved bound on the cost of every model."""

    assignment: Assignment | None
    cost: int | None
    bound: int
    finished: bool
    """Whether nothing cheaper exists: without an assignment, nothing under the ceiling."""


def minimise(
    cnf: Cnf,
    costly: Sequence[int],
    clock: Clock,
    *,
    below: int | None = None,
    enough: int = 0,
    accept: Callable[[Assignment], bool] = lambda _: True,
) -> Minimum:
    """Minimise the number of `costly` literals that hold; one listed twice costs two.

    Only models that cost less than `below` count, and one that costs at most `enough` ends the
    search. `accept` sees each model; to refuse one, it adds clauses to `cnf` that rule it out. It
    may raise TimeoutError. Progress goes to the clock.
    """
    ceiling = len(costly) + 1 if below is None else min(below, len(costly) + 1)
    search = _CoreSearch(cnf, costly, accept, ceiling, enough)
    with suppress(TooLargeError):
        with suppress(TimeoutError, UndecidedError):
            search.descend(clock.share(_FIRST_DESCENT_SHARE), _FIRST_DESCENT_CONFLICTS)
        with suppress(TimeoutError):
            search.relax_cores(clock.share(_CORE_SHARE if search.can_count else 1.0))
        with suppress(TimeoutError):
            search.descend(clock, None)
    cost = None if search.best is None else search.ceiling
    return Minimum(search.best, cost, search.bound, search.bound == search.ceiling)


def minimum_cover(
    covers: NDArray[np.bool_], clock: Clock, start: Sequence[int] | None = None
) -> tuple[list[int], int]:
    """The fewest rows of a matrix that have a true entry in every column between them.

    Also returns a proved bound. `start` is a cover to beat, in place of a greedy one.
    """
    best, left = list(start or ()), covers
    while start is None and left.shape[1]:
        best.append(int(left.sum(axis=1).argmax()))
        left = left[:, ~left[best[-1]]]
    cnf = Cnf(len(covers))
    hardest_first = np.argsort(covers.sum(axis=0), kind="stable")

    def chosen(model: Assignment) -> list[int]:
        return [row for row in range(len(covers)) if row + 1 in model]

    def accept(model: Assignment) -> bool:
        covered = np.asarray(covers[chosen(model)].any(axis=0))
        missed = hardest_first[~covered[hardest_first]]
        clauses = {
            tuple((np.flatnonzero(covers[:, c]) + 1).tolist()) for c in missed[:_COLUMNS_PER_ROUND]
        }
        cnf.extend(sorted(clauses))
        return not clauses

    found = minimise(cnf, range(1, len(covers) + 1), clock, below=len(best), accept=accept)
    return best if found.assignment is None else chosen(found.assignment), found.bound


class _SettledError(Exception):
    """The cores have raised the bound to the cost of the best model."""


@dataclass
class _CoreSearch:
    cnf: Cnf
    costly: Sequence[int]
    accept: Callable[[Assignment], bool]
    ceiling: int
    """What a model must cost less than, to be of interest."""
    enough: int
    bound: int = 0
    best: Assignment | None = None

    @property
    def done(self) -> bool:
        return self.bound >= self.ceiling or (self.best is not None and self.ceiling <= self.enough)

    @property
    def can_count(self) -> bool:
        return len(self.costly) * self.ceiling <= _MAX_COUNTER_SIZE

    def descend(self, clock: Clock, conflicts: int | None) -> None:
        if self.done:
            return
        solver = Solver(self.cnf, conflicts)
        solver.glucose.set_phases([-literal for literal in self.costly])
        more_than: list[int] = []
        stride = 1
        while not self.done:
            limited = self.ceiling <= len(self.costly)
            if limited and not more_than:
                if not self.can_count:
                    return
                more_than = self._count(solver)
            # Strides double while they succeed, but keep away from the hard end of the range.
            stride = max(1, min(stride, (self.ceiling - self.bound) // 4)) if limited else 1
            most = self.ceiling - stride
            model = solver.solve([-more_than[most]] if limited else [], clock)
            if model is None:
                self.bound, stride = most + 1, 1
            elif self._offer(model, clock):
                stride *= 2

    def relax_cores(self, clock: Clock) -> None:
        if self.done:
            return
        soft = WCNF()
        for literal, weight in Counter(self.costly).items():
            soft.append([-literal], weight)
        soft.nv = self.cnf.top
        adapt = len(soft.soft) <= _MAX_ADAPTED_LITERALS
        with RC2(soft, solver="glucose4", adapt=adapt, exhaust=True, minz=True) as rc2:
            for clause in self.cnf.since(0, clock):
                rc2.oracle.add_clause(clause)
            self._supervise(rc2, clock)
            with suppress(_SettledError), clock.interrupting(rc2.oracle.interrupt):
                while not self.done:
                    given = len(self.cnf)
                    model = rc2.compute()
                    rc2.adapt = False
                    self.bound = self.ceiling if model is None else self._raised_to(rc2.cost)
                    if model is not None and not self.done:
                        self._offer(Assignment.of(model), clock)
                    for clause in self.cnf.since(given, clock):
                        rc2.add_clause(clause)

    def _supervise(self, rc2: RC2, clock: Clock) -> None:
        """Leave RC2 by an exception: in places it takes an interrupted call for a refutation."""
        solve = rc2.oracle.solve_limited

        def supervised(assumptions: Sequence[int] = (), **_: object) -> bool | None:
            if rc2.cost > self.bound:
                self.bound = self._raised_to(rc2.cost)
                clock.report(self.ceiling, self.bound)
            if self.done:
                raise _SettledError
            check_time(clock)
            answer: bool | None = solve(assumptions=assumptions, expect_interrupt=True)
            if answer is None:
                check_time(clock)
            return answer

        rc2.oracle.solve_limited = supervised

    def _raised_to(self, cost: int) -> int:
        return min(self.ceiling, max(self.bound, cost))

    def _count(self, solver: Solver) -> list[int]:
        """Variables of which the i-th holds whenever more than i costly literals do."""
        with ITotalizer(list(self.costly), ubound=self.ceiling - 1, top_id=self.cnf.top) as counter:
            solver.glucose.append_formula(counter.cnf.clauses)
            self.cnf.top = max(self.cnf.top, counter.top_id)
            return list(counter.rhs)

    def _offer(self, model: Assignment, clock: Clock) -> bool:
        if not self.accept(model):
            return False
        self.best, self.ceiling = model, sum(literal in model for literal in self.costly)
        clock.report(self.ceiling, self.bound)
        return True

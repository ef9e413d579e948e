"""Clauses under construction, in DIMACS numbering, and a SAT solver that follows their growth."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pysat.solvers import Solver

from rule_solvers.clock import Clock

MAX_LITERALS = 12_000_000
"""With the solver's own copy, this many take about a gigabyte."""

_CHUNK = 5_000


class TooLargeError(Exception):
    """An encoding outgrew the memory set aside for it."""


class Cnf:
    """A growing list of clauses. `top` is the highest variable so far."""

    def __init__(self, top: int = 0, clauses: Iterable[Sequence[int]] = ()) -> None:
        self.top = top
        self.clauses: list[Sequence[int]] = []
        self._literals = 0
        self.extend(clauses)

    def new(self) -> int:
        self.top += 1
        return self.top

    def block(self, count: int) -> range:
        """Several new variables, numbered in a row."""
        self.top += count
        return range(self.top - count + 1, self.top + 1)

    def add(self, *clause: int) -> None:
        self.extend((clause,))

    def extend(self, clauses: Iterable[Sequence[int]]) -> None:
        for clause in clauses:
            self._literals += len(clause)
            if self._literals > MAX_LITERALS:
                raise TooLargeError
            self.clauses.append(clause)

    def at_most(self, most: int, literals: Sequence[int]) -> None:
        """Sinz's counter: `counts[i]` holds once more than i of the literals so far do."""
        earlier: Sequence[int] = ()
        for literal in literals if most < len(literals) else ():
            counts = self.block(min(most, len(earlier) + 1))
            self.add(-literal, *counts[:1])
            for index, count in enumerate(earlier):
                self.add(-count, counts[index])
                self.add(-count, -literal, *counts[index + 1 : index + 2])
            earlier = counts

    def at_most_one(self, literals: Sequence[int]) -> None:
        self.at_most(1, literals)

    def since(self, start: int, clock: Clock) -> Iterator[Sequence[int]]:
        """The clauses from `start` on. Raises TimeoutError if the clock expires on the way."""
        for first in range(start, len(self.clauses), _CHUNK):
            check_time(clock)
            yield from self.clauses[first : first + _CHUNK]


@dataclass(frozen=True)
class Assignment:
    """`literal in assignment` says whether the literal holds."""

    true_variables: frozenset[int]

    @classmethod
    def of(cls, model: Iterable[int]) -> Assignment:
        return cls(frozenset(literal for literal in model if literal > 0))

    def __contains__(self, literal: int) -> bool:
        return (abs(literal) in self.true_variables) == (literal > 0)


class FollowingSolver:
    """Glucose, given whatever was added to a `Cnf` since the last call. A context manager.

    `conflicts` limits all of its calls together.
    """

    def __init__(self, cnf: Cnf, clock: Clock, conflicts: int | None = None) -> None:
        self._cnf, self._clock, self._conflicts = cnf, clock, conflicts
        self._given = 0
        self.glucose = Solver(name="glucose4")

    def __enter__(self) -> FollowingSolver:
        return self

    def __exit__(self, *_: object) -> None:
        self.glucose.delete()

    def solve(self, assumed: Sequence[int] = ()) -> Assignment | None:
        """A model, or None if there is none. Raises TimeoutError when time or conflicts run out."""
        check_time(self._clock)
        for clause in self._cnf.since(self._given, self._clock):
            self.glucose.add_clause(clause)
        self._given = len(self._cnf.clauses)
        if self._conflicts is not None:
            left = self._conflicts - self.glucose.accum_stats()["conflicts"]
            self.glucose.conf_budget(max(left, 1))
        with self._clock.interrupting(self.glucose.interrupt):
            satisfiable = self.glucose.solve_limited(list(assumed), expect_interrupt=True)
        if satisfiable is None:
            raise TimeoutError
        return Assignment.of(self.glucose.get_model()) if satisfiable else None


def check_time(clock: Clock) -> None:
    if clock.expired:
        raise TimeoutError

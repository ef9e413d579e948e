"""Circuits as clauses, and an incremental SAT solver that keeps to a clock and a budget."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from pysat.solvers import Glucose4

from rule_solvers.clauses import TooLargeError, check_time
from rule_solvers.clock import Clock

TRUE = 1
"""Every set of clauses starts with this variable fixed, so that constants need no special case."""
FALSE = -TRUE

MAX_LITERALS = 30_000_000
"""A solver with this many takes under a gigabyte."""
_OVERHEAD = 6
"""What a clause costs beyond its literals, counted in literals."""


class Circuit:
    """Clauses as lists of DIMACS literals, with gates that fold constants."""

    def __init__(self) -> None:
        self.variables = TRUE
        self.clauses: list[list[int]] = []
        self._added = 0
        self._store([TRUE])

    def new(self) -> int:
        self.variables += 1
        return self.variables

    def add(self, clause: list[int]) -> None:
        if TRUE not in clause:
            self._added += len(clause) + _OVERHEAD
            if self._added > MAX_LITERALS:
                raise TooLargeError
            self._store(clause)

    def all_of(self, parts: Iterable[int]) -> int:
        """A literal that is true exactly when all the parts are."""
        needed = [part for part in dict.fromkeys(parts) if part != TRUE]
        if FALSE in needed:
            return FALSE
        if len(needed) <= 1:
            return needed[0] if needed else TRUE
        whole = self.new()
        for part in needed:
            self.add([-whole, part])
        self.add([whole, *(-part for part in needed)])
        return whole

    def any_of(self, parts: Iterable[int]) -> int:
        """A literal that is true exactly when one of the parts is."""
        return -self.all_of(-part for part in parts)

    def _store(self, clause: list[int]) -> None:
        self.clauses.append(clause)


class Solver(Circuit):
    """Clauses that go straight into Glucose, which can be interrupted and releases the GIL."""

    def __init__(self) -> None:
        self._glucose = Glucose4()
        super().__init__()

    @property
    def effort(self) -> int:
        """Propagations so far: a measure of work that is the same on every machine."""
        return int(self._glucose.accum_stats()["propagations"])

    def solve(
        self, assumptions: Sequence[int], clock: Clock, effort: int | None = None
    ) -> bool | None:
        """Whether the clauses and the assumptions can all hold; None if the effort ran out.

        Raises TimeoutError if the clock expires. The solver can be used again afterwards.
        """
        check_time(clock)
        self._glucose.clear_interrupt()
        self._glucose.prop_budget(-1 if effort is None else max(effort, 1))
        with clock.interrupting(self._glucose.interrupt):
            answer: bool | None = self._glucose.solve_limited(assumptions, expect_interrupt=True)
        if answer is None:
            check_time(clock)
        return answer

    def model(self, variables: int | None = None) -> NDArray[np.bool_]:
        """The last solution, indexed by variable, up to the given one."""
        values = np.zeros((variables or self.variables) + 1, dtype=bool)
        found = self._glucose.get_model()[: len(values) - 1]
        values[1 : len(found) + 1] = np.array(found) > 0
        return values

    def core(self) -> set[int]:
        """Assumptions that were enough to make the last call fail."""
        return set(self._glucose.get_core() or ())

    def _store(self, clause: list[int]) -> None:
        self._glucose.add_clause(clause or [FALSE])

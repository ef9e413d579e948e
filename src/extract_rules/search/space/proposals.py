"""Propose terms of a given length that avoid every counterexample so far.

This is the hitting-set half of the search for a shortest term. It ranges over all the model's
literals, intervals included, so when it has nothing to propose no sound term is that short.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from extract_rules.search.space.cell_space import Points, Space
from extract_rules.search.space.input_solver import InputSolver
from rule_solvers.clock import Clock, UndecidedError, check_time
from rule_solvers.problem import Box
from rule_solvers.sat.clauses import FALSE
from rule_solvers.sat.sums import at_most

_WORK_OF_A_PROPAGATION = 30
_WORK_PER_DIRECTION = 2_000
_WORK_PER_SHAPE = 6_000_000
_MOST_SHAPES = 150


class SatProposer:
    """Chooses a point of the space, and the directions in which the term closes in around it.

    A tighter term is sound whenever a looser one is, so only the tightest need be tried.
    """

    def __init__(self, space: Space, through: Points | None, clock: Clock) -> None:
        self.space, self.through = space, through
        self.solver = InputSolver(space)
        cnf, inputs = self.solver.cnf, self.solver.inputs
        self.implied: list[list[int]] = []
        """For each direction and level: the term's bound there is at least that tight."""
        for index, levels in enumerate(space.levels):
            self.implied.append([cnf.new() for _ in range(levels)])
            for tighter, looser in pairwise(self.implied[-1]):
                cnf.add(-tighter, looser)
            for level, implied in enumerate(self.implied[-1]):
                check_time(clock)
                cnf.add(-implied, inputs.bound((index, level)))
        self.used = [levels[-1] for levels in self.implied]
        self._within: dict[int, int] = {}
        self._calls = 0
        if through is not None:
            for edge in inputs.at(np.arange(len(through)), through):
                cnf.add(edge)

    @property
    def work(self) -> int:
        """So far, in the units of the compiled search."""
        calls = self._calls * _WORK_PER_DIRECTION * (len(self.used) + 20)
        return self.solver.sat.effort * _WORK_OF_A_PROPAGATION + calls

    def avoid(self, ranks: NDArray[np.int32]) -> None:
        """Require a bound below one of these ranks, which are given for every direction."""
        self.solver.cnf.add(*(self.implied[d][ranks[d] - 1] for d in np.flatnonzero(ranks)))

    def forbid(self, directions: Collection[int], unless: int = FALSE) -> None:
        """Rule out the terms that use all of these directions."""
        self.solver.cnf.add(*(unless, *(-self.used[direction] for direction in directions)))

    def propose(
        self, length: int, clock: Clock, work: float = math.inf, assumed: Collection[int] = ()
    ) -> Box | None:
        """A satisfiable term of at most that many literals, or None if no such term is left."""
        cnf, self._calls = self.solver.cnf, self._calls + 1
        if length not in self._within:
            self._within[length] = at_most(cnf, [{1: x} for x in self.used], length, clock)[0]
        effort = None if work == math.inf else int(work) // _WORK_OF_A_PROPAGATION + 1
        model = self.solver.solve([self._within[length], *assumed], clock, effort)
        if model is None:
            return None
        tightest = self.space.tightest(self.solver.inputs.point(model))
        return tuple((d, level) for d, level in tightest if self.used[d] in model)

    def shapes(self, length: int, clock: Clock) -> Iterator[tuple[int, ...]]:
        """The directions of some of the terms that could be proposed."""
        switch = self.solver.cnf.new()
        with suppress(UndecidedError):
            for _ in range(_MOST_SHAPES):
                if (box := self.propose(length, clock, _WORK_PER_SHAPE, [switch])) is None:
                    return
                shape = tuple(direction for direction, _ in box)
                self.forbid(shape, unless=-switch)
                yield shape

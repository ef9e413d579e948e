"""Runs the kernels on one set of inequalities, keeping to a clock and a limit on work."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rule_solvers.clock import Clock, UndecidedError, check_time
from rule_solvers.reach import branch_and_bound
from rule_solvers.reach.cells import Branch, Cells, Constraint, Ints, Longs, Region
from rule_solvers.reach.hill_climbing import climb_all, new_scratch
from rule_solvers.reach.sums import AtLeast, Forest, sums_of
from rule_solvers.reach.workspace import DEPTH, IS_LOGGING, LOGGED, WORK, new_workspace

_SLICE = 10_000_000
_MOST_STACKED = 8_000_000
_WORK_OF_A_CALL = 20_000


@dataclass(frozen=True, eq=False)
class Inputs:
    """The possible points, and the trees that read them."""

    cells: Cells
    possible: Region
    constraints: tuple[Constraint, ...]
    forest: Forest


@dataclass(frozen=True, eq=False)
class TollStep:
    """With these tolls at these nodes, the weighted sum of the inequalities cannot hold."""

    weights: Longs
    nodes: NDArray[np.intp]
    amounts: Longs
    """Nodes × (yes, no)."""


Step: TypeAlias = Branch | TollStep | None
"""A proof lists its nodes in order. A `Branch` is followed by the proof where it holds, and then by
the proof where it does not. None stands for a box that the constraints rule out."""


@dataclass
class Effort:
    """Work done, in units that do not depend on the machine, of two or three nanoseconds."""

    spent: int = 0


class SumSearch:
    def __init__(self, inputs: Inputs, inequalities: Sequence[AtLeast], effort: Effort) -> None:
        self.cells, self._effort = inputs.cells, effort
        self.sums, self._nodes = sums_of(inputs.forest, inequalities)
        self.scratch = new_scratch(self.cells)
        self._space = new_workspace(self.cells, self.sums, 1, 4 * len(self._nodes) + 16)

    def climb(self, region: Region, points: Ints) -> tuple[Longs, Longs]:
        """Move the points uphill in the region. Returns their margins and their scans."""
        margins = np.empty(len(points), np.int64)
        changes = np.empty((len(points), len(region) + 1), np.int64)
        climb_all(self.cells, self.sums, region, points, self.scratch, margins, changes)
        self.count_climbing()
        return margins, changes

    def count_climbing(self) -> None:
        self._effort.spent += int(self.scratch.counters[1]) + _WORK_OF_A_CALL
        self.scratch.counters[1] = 0

    def find(
        self,
        region: Region,
        constraints: Ints,
        clock: Clock,
        until: float,
        *,
        beyond: int = 0,
        proof: list[Step] | None = None,
    ) -> Ints | None:
        """A point that keeps the constraints and passes each level by `beyond`, if there is one.

        Raises UndecidedError once the effort reaches `until`.
        """
        space = self._space
        if len(space.truth) < len(constraints):
            space = space._replace(truth=np.zeros((2 * len(constraints), 3), np.uint8))
        sums = self.sums._replace(levels=self.sums.levels + beyond) if beyond else self.sums
        space.state[DEPTH], space.state[IS_LOGGING] = branch_and_bound.NEW_SEARCH, proof is not None
        while True:
            check_time(clock)
            if self._effort.spent >= until:
                raise UndecidedError
            space.state[WORK], space.state[LOGGED], self._space = _WORK_OF_A_CALL, 0, space
            work = int(min(_SLICE, until - self._effort.spent))
            outcome = branch_and_bound.search(self.cells, sums, constraints, region, space, work)
            self._effort.spent += int(space.state[WORK])
            if proof is not None:
                proof += self._steps(space.log[: space.state[LOGGED]])
            if outcome in (branch_and_bound.FOUND, branch_and_bound.PROVED):
                return space.point.copy() if outcome == branch_and_bound.FOUND else None
            if outcome == branch_and_bound.NO_ROOM:
                if len(space.stack) > _MOST_STACKED // 2:
                    raise UndecidedError
                stack, tolls = np.tile(space.stack, (2, 1)), np.tile(space.tolls, (2, 1))
                space = space._replace(stack=stack, tolls=tolls)

    def _steps(self, log: Longs) -> Iterator[Step]:
        place = 0
        while place < len(log):
            if log[place] == branch_and_bound.BRANCH:
                yield Branch(int(log[place + 1]), bool(log[place + 2]))
                place += 3
            elif log[place] == branch_and_bound.EMPTY:
                yield None
                place += 1
            else:
                counter = place + 1 + len(self.sums.levels)
                end = counter + 1 + 3 * int(log[counter])
                entries = log[counter + 1 : end].reshape(-1, 3)
                weights = log[place + 1 : counter].copy()
                yield TollStep(weights, self._nodes[entries[:, 0]], entries[:, 1:].copy())
                place = end

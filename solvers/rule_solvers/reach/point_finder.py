"""Find a point on one side of a model's decision, or prove that a region has none."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rule_solvers.clock import Clock, check_time
from rule_solvers.reach.cells import (
    COLUMN,
    EXTRA,
    LAST,
    NO_TABLE,
    TABLE,
    Constraint,
    Ints,
    Longs,
    Region,
    flattened,
)
from rule_solvers.reach.sum_search import Effort, Inputs, Step, SumSearch, TollStep
from rule_solvers.reach.sums import AtLeast

_POOL = 8
_LEAST_POOL = 2
_MUTATED_SHARE = 0.3
_TRIED_FIRST = 2
_LEADING_GROUPS = 6
_FEW_INEQUALITIES = 3
_LONGEST_KEPT_LEMMA = 16


class Judge(Protocol):
    """The inequalities are rounded outward, so a point that meets them may still not count."""

    def accepts(self, point: Ints) -> bool:
        """Whether the point is possible, and on the side."""

    def lemma(self, point: Ints) -> Constraint:
        """What every accepted point satisfies, and this rejected one does not."""


class InequalityGroup:
    """Inequalities that must all hold. Each joins the search once some point has broken it."""

    def __init__(
        self, inputs: Inputs, inequalities: Sequence[AtLeast], effort: Effort, pool: Ints
    ) -> None:
        self._inputs, self.inequalities, self._effort = inputs, inequalities, effort
        few = len(inequalities) <= _FEW_INEQUALITIES
        self.in_use = list(range(len(inequalities) if few else 1))
        self.search = SumSearch(inputs, [inequalities[i] for i in self.in_use], effort)
        self.pool = pool
        """Points that were high in recent regions. They often are in the next one too."""
        self.last_margin: float = 2**62
        """The best that local search last reached. It starts high, and a point met is highest."""

    def margins_at(self, leaves: NDArray[np.intp]) -> Longs:
        return np.array([x.gains[leaves].sum() - x.level for x in self.inequalities], np.int64)

    def takes_up_broken(self, point: Ints) -> bool:
        if len(self.in_use) == len(self.inequalities):
            return False
        margins = self.margins_at(leaves_at(self._inputs, point))
        if margins.min() >= 0:
            return False
        self.in_use.append(int(margins.argmin()))
        self.search = SumSearch(
            self._inputs, [self.inequalities[i] for i in self.in_use], self._effort
        )
        return True

    def remember(self, point: Ints) -> None:
        self.pool[1:], self.pool[0] = self.pool[:-1], point
        self.last_margin = math.inf


class PointFinder:
    """The side is where all the inequalities of some group hold, and the judge agrees.

    None means proved: there is no such point. Its methods raise TimeoutError when the clock
    expires, and UndecidedError when the work allowed runs out.
    """

    def __init__(
        self,
        inputs: Inputs,
        groups: Sequence[Sequence[AtLeast]],
        judge: Judge | None,
        seed: int,
        clock: Clock,
        effort: Effort | None = None,
    ) -> None:
        self.inputs, self._judge, self.effort = inputs, judge, effort or Effort()
        self.random = np.random.default_rng(seed)
        self._relaxed: dict[tuple[int, ...], PointFinder] = {}
        self._lemmas: list[Constraint] = []
        self._constraints = flattened(inputs.constraints)
        self.highest = self.random_points(1)[0]
        """The point of greatest margin in the last profile."""
        self.groups = []
        for group in groups:
            check_time(clock)
            pool = self.random_points(max(_LEAST_POOL, _POOL // len(groups)))
            self.groups.append(InequalityGroup(inputs, group, self.effort, pool))

    def random_points(self, count: int) -> Ints:
        """They need not be possible."""
        starts = self.inputs.cells.starts
        return self.random.integers(starts[:-1], starts[1:], (count, len(starts) - 1), np.int32)

    def find(
        self,
        region: Region,
        clock: Clock,
        work: float = math.inf,
        also: Sequence[Constraint] = (),
        proofs: list[list[Step]] | None = None,
    ) -> Ints | None:
        """A point of the side in the region that keeps `also`. `proofs` gets one for each group."""
        until = self.effort.spent + work
        if not also and self.is_inhabited(region):
            for group in self._ranked()[:_LEADING_GROUPS]:
                check_time(clock)
                if (point := self._uphill(group, region, group.pool[:_TRIED_FIRST])) is not None:
                    return point
        for group in self._ranked() if proofs is None else self.groups:
            proof: list[Step] | None = None if proofs is None else []
            if (point := self._search(group, region, also, clock, until, proof)) is not None:
                return point
            if proofs is not None and proof is not None:
                proofs.append([_for_all(group, step) for step in proof])
        return None

    def profile(self, region: Region, most: int = _POOL) -> tuple[Longs, Longs]:
        """Move the leading groups' best points uphill. Returns their margins and scans."""
        found = []
        for group in self._ranked()[:_LEADING_GROUPS]:
            pool = group.pool[:most]
            # The lowest point gives way to a mix of a pooled point and a random one.
            parent = group.pool[self.random.integers(len(group.pool) - 1)]
            is_new = self.random.random(len(parent)) < _MUTATED_SHARE
            pool[-1] = np.where(is_new, self.random_points(1)[0], parent)
            margins, changes = group.search.climb(region, pool)
            order, group.last_margin = np.argsort(-margins, kind="stable"), int(margins.max())
            repeats = np.append([False], np.diff(margins[order]) == 0)
            order = order[np.argsort(repeats, kind="stable")]
            found.append((margins, changes, pool.copy()))
            pool[:] = pool[order]
        if not found:
            return np.array([-1]), np.zeros((1, len(region) + 1), np.int64)
        joined = map(np.concatenate, zip(*found, strict=True))
        margins, changes, points = found[0] if len(found) == 1 else joined
        self.highest = points[margins.argmax()]
        return margins, changes

    def search_at(self, point: Ints) -> SumSearch:
        """The search of the group that the point is furthest inside."""
        if len(self.groups) == 1:
            return self.groups[0].search
        leaves = leaves_at(self.inputs, point)
        return max(self.groups, key=lambda group: group.margins_at(leaves).min()).search

    def relaxed_at(self, point: Ints) -> PointFinder:
        """A finder for a wider side: each group's inequality that the point is worst on."""
        if all(len(group.inequalities) < 2 for group in self.groups):
            return self
        leaves = leaves_at(self.inputs, point)
        worst = tuple(int(group.margins_at(leaves).argmin()) for group in self.groups)
        if worst not in self._relaxed:
            groups = [[g.inequalities[i]] for g, i in zip(self.groups, worst, strict=True)]
            clock = Clock(math.inf)
            self._relaxed[worst] = PointFinder(self.inputs, groups, None, 0, clock, self.effort)
        return self._relaxed[worst]

    def accepts(self, point: Ints) -> bool:
        return self._judge is None or self._judge.accepts(point)

    def is_inhabited(self, region: Region) -> bool:
        """Whether every column has a cell in the region."""
        return bool(np.logical_or.reduceat(region, self.inputs.cells.starts[:-1]).all())

    def _ranked(self) -> list[InequalityGroup]:
        """Where there are many, as with many classes, those likeliest to have a point are first."""
        if len(self.groups) <= _LEADING_GROUPS:
            return self.groups
        return sorted(self.groups, key=lambda group: -group.last_margin)

    def _uphill(self, group: InequalityGroup, region: Region, points: Ints) -> Ints | None:
        margins = group.search.climb(region, points)[0]
        best = int(margins.argmax())
        is_found = margins[best] >= 0 and self.accepts(points[best])
        return points[best].copy() if is_found else None

    def _search(
        self,
        group: InequalityGroup,
        region: Region,
        also: Sequence[Constraint],
        clock: Clock,
        until: float,
        proof: list[Step] | None,
    ) -> Ints | None:
        added, beyond, may_aim_higher = list(also), 0, True
        while True:
            constraints = self._constraints
            if added:
                constraints = flattened([*self.inputs.constraints, *self._lemmas, *added])
            if proof is not None:
                proof.clear()
            point = group.search.find(region, constraints, clock, until, beyond=beyond, proof=proof)
            if point is None and not beyond:
                return None
            if point is None:
                beyond, may_aim_higher = 0, False
                continue
            if group.takes_up_broken(point):
                continue
            group.remember(point)
            higher = None if also else self._uphill(group, region, group.pool[:1])
            if higher is not None or self._judge is None or self._judge.accepts(point):
                return point if higher is None else higher
            lemma = self._judge.lemma(point)
            if len(flattened([lemma])) <= _LONGEST_KEPT_LEMMA:
                self._lemmas.append(lemma)
                self._constraints = flattened([*self.inputs.constraints, *self._lemmas])
            else:
                added.append(lemma)
            # Near ties can be countless, where a point that is clear of them is soon found.
            if may_aim_higher and group.inequalities:
                beyond = 2 * int(group.margins_at(leaves_at(self.inputs, point)).min()) + 1


def leaves_at(inputs: Inputs, point: Ints) -> NDArray[np.intp]:
    """The leaf that the point reaches in each tree."""
    forest, nodes = inputs.forest, inputs.forest.roots.astype(np.intp)
    passing = passed_tests(inputs, point)
    while len(moving := np.flatnonzero(forest.tests[nodes] >= 0)):
        splits = nodes[moving]
        nodes[moving] = np.where(
            passing[forest.tests[splits]], forest.yes[splits], forest.no[splits]
        )
    return nodes


def columns_read(inputs: Inputs, point: Ints) -> NDArray[np.bool_]:
    """The columns that the point's paths test. Any point that shares them has the same leaves."""
    forest = inputs.forest.pruned(leaves_at(inputs, point))[0]
    read = inputs.cells.tests[forest.tests[forest.tests >= 0], COLUMN]
    return np.isin(np.arange(len(point)), read)


def passed_tests(inputs: Inputs, point: Ints) -> NDArray[np.bool_]:
    tests = inputs.cells.tests
    cell, listed = point[tests[:, COLUMN]], tests[:, TABLE] != NO_TABLE
    passing: NDArray[np.bool_] = (cell <= tests[:, LAST]) | (cell == tests[:, EXTRA])
    passing[listed] = inputs.cells.tables[tests[listed, TABLE] + cell[listed]]
    return passing


def _for_all(group: InequalityGroup, step: Step) -> Step:
    """The step with a weight for each of the group's inequalities, used or not."""
    if not isinstance(step, TollStep):
        return step
    weights = np.zeros(len(group.inequalities), np.int64)
    weights[group.in_use] = step.weights
    return replace(step, weights=weights)

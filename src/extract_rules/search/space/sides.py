"""One side of the model's decision, and what can be said of it without a solver."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from extract_rules.search.space.cell_space import Points, Space
from extract_rules.trees.predictor import Predictor
from extract_rules.trees.target import Inequalities, TreeTarget
from rule_solvers.clock import check_time
from rule_solvers.reach.sums import AtLeast


class Limit(NamedTuple):
    """An inequality as a limit on what the leaves reached may lose."""

    losses: NDArray[np.int64]
    allowance: int


class Side:
    """The inputs on which a target holds or, if not `inside`, those on which it does not."""

    def __init__(
        self, space: Space, predictor: Predictor, target: TreeTarget, inside: bool
    ) -> None:
        self.space, self.predictor, self.target, self.inside = space, predictor, target, inside
        self.forest = predictor.forest

    @cached_property
    def inequalities(self) -> Inequalities:
        return self.target.inequalities(inside=self.inside)

    @cached_property
    def limits(self) -> list[list[Limit]]:
        """On this side, all of the limits in one of these lists are kept."""
        ensemble = self.target.ensemble
        return [[Limit(*x.as_losses(ensemble)) for x in group] for group in self.inequalities]

    @cached_property
    def sums(self) -> list[list[AtLeast]]:
        """The inequalities, for the compiled search."""
        groups: list[list[AtLeast]] = [[] for _ in self.inequalities]
        for group, inequalities in zip(groups, self.inequalities, strict=True):
            for inequality in inequalities:
                check_time(self.space.clock)
                group.append(AtLeast(inequality.gains, inequality.tightened(self.forest)))
        return groups

    def holds(self, points: Points) -> NDArray[np.bool_]:
        """Whether each point is on this side, by the model's own arithmetic."""
        batch, found = self.predictor.batch, []
        for start in range(0, max(len(points), 1), batch):
            if start:
                check_time(self.space.clock)
            found.append(self.target.decide(self.predictor.totals(points[start : start + batch])))
        return np.asarray(np.concatenate(found) == self.inside)

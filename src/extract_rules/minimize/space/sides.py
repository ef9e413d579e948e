"""One side of the model's decision, and what can be said of it without a solver."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from extract_rules.minimize.space.contests import Contest, contest
from extract_rules.minimize.space.domain import Points, Region, Space
from extract_rules.trees.ensemble import LEAF
from extract_rules.trees.predictor import Predictor

_MOST_WALKERS = 2_000_000


class Side:
    """The inputs that the model puts in a class or, if not `inside`, in any other."""

    def __init__(self, space: Space, predictor: Predictor, label: int, inside: bool) -> None:
        self.space, self.predictor, self.label, self.inside = space, predictor, label, inside
        self.forest = predictor.forest

    @cached_property
    def contests(self) -> list[Contest]:
        """Inside the class all of these are won, and outside it at least one."""
        rivals = [k for k in range(len(self.space.ensemble.classes)) if k != self.label]
        pairs = [(self.label, k) if self.inside else (k, self.label) for k in rivals]
        return [contest(self.forest, self.predictor.vote, *pair) for pair in pairs]

    def holds(self, points: Points) -> NDArray[np.bool_]:
        """Whether each point is on this side, by the model's own arithmetic."""
        return self.judge(points)[0]

    def judge(self, points: Points) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """Whether each point is on this side, and by what margin."""
        vote = self.predictor.vote
        totals = self.forest.totals(points, np.array(vote.base), vote.precision == "float32")
        in_class = vote.winners(totals) == self.label
        own = totals[:, self.label].copy()
        totals[:, self.label] = -np.inf
        lead = own - totals.max(axis=1)
        return (in_class, lead) if self.inside else (~in_class, -lead)

    def shortfall(self, regions: Region) -> NDArray[np.float64]:
        """How far each region stays from this side if every tree gives its best reachable leaf.

        A positive figure proves that the region holds no point of this side.
        """
        step = max(1, _MOST_WALKERS // len(self.forest.nodes))
        if len(regions) > step:
            parts = range(0, len(regions), step)
            return np.concatenate([self.shortfall(regions[at : at + step]) for at in parts])
        slots, leaves = self._reachable(regions)
        gaps = np.empty((len(self.contests), len(regions)))
        for index, match in enumerate(self.contests):
            least = np.full(len(regions) * len(self.forest.roots), match.losses.max())
            np.minimum.at(least, slots, match.losses[leaves])
            lost = least.reshape(len(regions), -1).sum(axis=1)
            gaps[index] = (lost - match.allowance) / (abs(match.allowance) + 1)
        if self.inside:
            return np.asarray(gaps.max(axis=0, initial=-1.0))
        return np.asarray(gaps.min(axis=0, initial=1.0))

    def avoids(self, region: Region) -> bool:
        """Whether the best reachable leaves alone prove that the region misses this side."""
        return bool(self.shortfall(region[None])[0] > 0)

    def _reachable(self, regions: Region) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The leaves that each region may reach, each with its slot: region × trees + tree."""
        trees, letters = len(self.forest.roots), len(self.forest.tests)
        can_pass, can_fail = self._outcomes(regions)
        tests, yes, no = self._links
        slots = np.arange(len(regions) * trees)
        nodes = np.tile(self.forest.roots, len(regions)).astype(np.intp)
        offsets = slots // trees * letters
        found_slots, found_leaves = [], []
        while len(nodes):
            test = tests[nodes]
            is_leaf = test == LEAF
            found_slots.append(slots[is_leaf])
            found_leaves.append(nodes[is_leaf])
            if is_leaf.all():
                break
            key = offsets[slots] + test
            left, right = can_pass[key] & ~is_leaf, can_fail[key] & ~is_leaf
            nodes = np.concatenate([yes[nodes[left]], no[nodes[right]]])
            slots = np.concatenate([slots[left], slots[right]])
        return np.concatenate(found_slots), np.concatenate(found_leaves)

    @cached_property
    def _links(self) -> NDArray[np.intp]:
        return np.ascontiguousarray(self.forest.nodes.T, dtype=np.intp)

    def _outcomes(self, regions: Region) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Whether each letter can pass, and can fail, in each region: flat regions × letters."""
        axis, last, missing, missing_passes, stored = self.forest.tests.T
        first, end = self.space.starts[axis], self.space.starts[axis + 1]
        below = np.zeros((len(regions), regions.shape[1] + 1), dtype=np.int32)
        np.cumsum(regions, axis=1, out=below[:, 1:])
        passing = below[:, first + last + 1] - below[:, first]
        passing += regions[:, first + missing] * missing_passes
        listed = np.flatnonzero(stored >= 0)
        if len(listed):
            widths = (end - first)[listed]
            cells = np.repeat(first[listed] - stored[listed], widths) + np.arange(widths.sum())
            inside = (regions[:, cells] & self.forest.members).astype(np.int32)
            passing[:, listed] = np.add.reduceat(inside, stored[listed], axis=1)
        return (passing > 0).ravel(), (passing < below[:, end] - below[:, first]).ravel()

"""Points that resemble the training rows, drawn from the sample counts that the trees keep.

A point starts as the whole space and goes down one tree after another. Where its cells so far do
not decide a test it takes a branch at random, in proportion to the training rows of that branch
that would fit those cells. So each tree settles only what the earlier ones left open.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from extract_rules.minimize.space.domain import Points
from extract_rules.minimize.space.sampling import Sampler
from extract_rules.trees.ensemble import LEAF
from rule_solvers.clauses import check_time
from rule_solvers.clock import Clock
from rule_solvers.forest import PackedForest

_POINTS = 3000
_BATCHES = 3
_TREES_PER_BATCH = 16
_TRIES_FOR_A_MEMBER = 12


def typical_points(sampler: Sampler, forest: PackedForest, clock: Clock) -> Points:
    """Points of the space. Each batch spreads over the cells as the one before suggests."""
    space = sampler.space
    if space.derived:
        points = sampler.draw(space.everywhere, _POINTS)
        return points[space.contains(space.everywhere, points)]
    even = space.everywhere.astype(float)
    even[space.starts[1:] - 1] *= 1e-9  # The counts do not say how often a value is missing.
    even /= np.repeat(np.add.reduceat(even, space.starts[:-1]), np.diff(space.starts))
    mass, batches = even, []
    for _ in range(_BATCHES + 1):
        walk = _Walk(sampler, forest, mass, _POINTS // _BATCHES)
        for _ in range(min(_TREES_PER_BATCH, len(forest.roots))):
            check_time(clock)
            walk.descend(sampler.random.choice(forest.roots, len(walk.low)))
        batches.append(walk.points())
        seen = np.bincount((batches[-1] + space.starts[:-1]).ravel(), minlength=len(even))
        mass = (even + 3 * seen / len(batches[-1])) * space.everywhere
    points = np.concatenate(batches[1:])
    return points[space.contains(space.everywhere, points)]


class _Walk:
    """For each point and axis, the cells [low, high) still open, numbered as in a region."""

    def __init__(
        self, sampler: Sampler, forest: PackedForest, mass: NDArray[np.float64], count: int
    ) -> None:
        self.sampler, self.forest, self.starts = sampler, forest, sampler.space.starts
        self.samples = np.concatenate([tree.samples for tree in sampler.space.ensemble.trees])
        self.below = np.concatenate([[0.0], np.cumsum(mass)])
        self.low, self.high = self._open(count)

    def descend(self, nodes: NDArray[np.int32]) -> None:
        rows = np.arange(len(nodes))
        own_low, own_high = self._open(len(nodes))
        while (inner := self.forest.nodes[nodes, 0] != LEAF).any():
            rows, (test, yes, no) = rows[inner], self.forest.nodes[nodes[inner]].T
            axis, last, _, _, stored = self.forest.tests[test].T
            at, edge = (rows, axis), self.starts[axis] + last + 1
            low, high = self.low[at], self.high[at]
            cut = np.clip(edge, low, high)
            is_bound = stored < 0
            fits_yes = self._mass(low, cut) / (self._mass(own_low[at], edge) + 1e-12)
            fits_no = self._mass(cut, high) / (self._mass(edge, own_high[at]) + 1e-12)
            for_yes = (self.samples[yes] + 1e-9) * np.where(is_bound, fits_yes, 1.0)
            for_no = (self.samples[no] + 1e-9) * np.where(is_bound, fits_no, 1.0)
            passes = self.sampler.random.random(len(rows)) * (for_yes + for_no) < for_yes
            self.low[at], self.high[at] = np.where(passes, low, cut), np.where(passes, cut, high)
            own_low[at] = np.where(passes | ~is_bound, own_low[at], edge)
            own_high[at] = np.where(passes & is_bound, edge, own_high[at])
            if not is_bound.all():
                # A test on a set of cells is settled by choosing the cell itself.
                other = ~is_bound
                offset = stored[other] - self.starts[axis[other]]
                cells = self._member(low[other], high[other], offset, passes[other])
                passes[other] = self.forest.members[cells + offset]
                self.low[rows[other], axis[other]] = cells
                self.high[rows[other], axis[other]] = cells + 1
            nodes = np.where(passes, yes, no)

    def points(self) -> Points:
        points = (self._between(self.low, self.high) - self.starts[:-1]).astype(np.int32)
        for group in self.sampler.space.groups:
            one = self.starts[group.axes] + group.ones
            is_open = (self.low[:, group.axes] <= one) & (one < self.high[:, group.axes])
            is_one = points[:, group.axes] == group.ones
            keeps = is_one.any(axis=1, keepdims=True) | (not group.exhaustive)
            self.sampler.fill_group(group, points, np.where(keeps, is_one, is_open))
        return points

    def _open(self, count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        return np.tile(self.starts[:-1], (count, 1)), np.tile(self.starts[1:], (count, 1))

    def _mass(self, low: NDArray[np.intp], high: NDArray[np.intp]) -> NDArray[np.float64]:
        return np.asarray(np.maximum(self.below[high] - self.below[low], 0.0))

    def _between(self, low: NDArray[np.intp], high: NDArray[np.intp]) -> NDArray[np.intp]:
        place = self.below[low] + self.sampler.random.random(low.shape) * self._mass(low, high)
        cells = np.clip(np.searchsorted(self.below, place, side="right") - 1, low, high - 1)
        return np.asarray(np.maximum(cells, 0))

    def _member(
        self,
        low: NDArray[np.intp],
        high: NDArray[np.intp],
        offset: NDArray[np.intp],
        passes: NDArray[np.bool_],
    ) -> NDArray[np.intp]:
        cells = self._between(low, high)
        for _ in range(_TRIES_FOR_A_MEMBER):
            suits = self.forest.members[cells + offset] == passes
            cells = np.where(suits, cells, self._between(low, high))
        return cells

"""Points that resemble the training rows, fitted to the sample counts that the trees keep.

Each leaf tells what share of the rows lay in its box. The distribution of greatest entropy with
those shares gives each leaf a weight, and a point the product of its leaves' weights. A population
of points follows it as the weights are fitted: rake (iterative proportional fitting), resample,
and move by Metropolis steps.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from extract_rules.search.space.domain import Points
from extract_rules.search.space.sampling import Sampler
from extract_rules.trees.ensemble import LEAF
from rule_solvers.clock import Clock, check_time
from rule_solvers.kernels.forest import PackedForest

_POINTS = 1200
_LEAST_POINTS = 100
_MOST_CELLS = 500_000
_ROUNDS = 12
_KEPT_ROUNDS = 3
_MOVES_PER_ROUND = 4
_MOST_TREES = 40
_EXTRA_MOVE = 0.05
_STEP = 0.35
_SMOOTHING = 3.0
"""Points added to both sides of each comparison, so that small leaves do not add noise."""


def typical_points(sampler: Sampler, forest: PackedForest, clock: Clock) -> Points:
    """Points of the space. They are spread evenly over the cells if the trees keep no counts."""
    space, random = sampler.space, sampler.random
    size = min(_POINTS, max(_LEAST_POINTS, _MOST_CELLS // len(space.axes)))
    points = sampler.draw(space.everywhere, size * _KEPT_ROUNDS, 0.1)
    points = points[space.contains(space.everywhere, points)]
    trees = zip(forest.roots, space.ensemble.trees, strict=True)
    counted = [(root, tree.samples * (tree.letter == LEAF)) for root, tree in trees]
    counted = [(root, counts / counts.sum()) for root, counts in counted if counts.sum() > 0]
    if not counted or not len(points):
        return points
    counted = counted[:_MOST_TREES]
    log_weights = np.zeros((len(forest.nodes), 1))
    weighted = replace(
        forest, roots=np.array([root for root, _ in counted], np.int32), scores=log_weights
    )
    numbered = replace(forest, scores=np.arange(len(forest.nodes), dtype=float)[:, None])
    rounds = []
    for _ in range(_ROUNDS):
        check_time(clock)
        mass = np.full(len(points), size / len(points))
        for root, shares in counted:
            leaves = _sums(replace(numbered, roots=np.array([root])), points).astype(int) - root
            seen = np.bincount(leaves, mass, len(shares))
            change = _STEP * np.log((shares * size + _SMOOTHING) / (seen + _SMOOTHING))
            log_weights[root : root + len(shares), 0] += change
            mass *= np.exp(change)[leaves]
            mass *= size / mass.sum()
        marks = np.arange(size) + random.random()
        points = points[np.minimum(np.searchsorted(np.cumsum(mass), marks), len(points) - 1)]
        points = _moved(points, sampler, weighted)
        rounds.append(points)
    return np.concatenate(rounds[-_KEPT_ROUNDS:])


def _moved(points: Points, sampler: Sampler, weighted: PackedForest) -> Points:
    space, random = sampler.space, sampler.random
    score = _sums(weighted, points)
    for _ in range(_MOVES_PER_ROUND):
        donors = sampler.draw(space.everywhere, len(points), 0.1)
        count = space.blocks.max() + 1
        taken = random.integers(count, size=(len(points), 1)) == space.blocks
        taken |= (random.random((len(points), count)) < _EXTRA_MOVE)[:, space.blocks]
        tried = np.where(taken, donors, points)
        new_score = _sums(weighted, tried)
        accepted = new_score - score > -random.exponential(size=len(points))
        accepted &= space.contains(space.everywhere, tried)
        points, score = (
            np.where(accepted[:, None], tried, points),
            np.where(accepted, new_score, score),
        )
    return points


def _sums(forest: PackedForest, points: Points) -> NDArray[np.float64]:
    return forest.totals(points, np.zeros(1))[:, 0]

"""Rows like the training rows, drawn from the counts that the trees keep.

Each leaf tells what share of the rows lay in its box. The distribution of greatest entropy with
those shares gives each leaf a weight, and a point the product of its leaves' weights. A population
of points follows it as the weights are fitted: rake (iterative proportional fitting), resample,
and move by Metropolis steps. Counts can give training rows away, so these rows are never shown.
"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from extract_rules.logic.table import Table
from extract_rules.problem.setting import Setting
from extract_rules.search.space.cell_space import Points, Space
from extract_rules.search.space.sampling import Sampler
from extract_rules.trees.decimals import decimal_places, nearest_to_edges
from extract_rules.trees.ensemble import LEAF, Ensemble
from extract_rules.trees.predictor import pack
from rule_solvers.clock import Clock
from rule_solvers.kernels.block_totals import Sweeper

Floats = NDArray[np.float64]

_POINTS, _LEAST_POINTS, _MOST_CELLS = 3000, 200, 600_000
_ROUNDS, _LEAST_MOVES, _MOST_MOVES = 24, 4, 10
_KEPT_ROUNDS = (-5, -3, -1)
_MOST_TREES = 100
_EFFORT_FOR_A_GUIDE = 0.4
_STEP = 0.35
_SMOOTHING = 3.0
"""Points added to both sides of each comparison, so that small leaves do not add noise."""
_COLUMNS_MOVED = 0.08
_FRESH = 0.03
"""The chance that a move takes any cell, so that one which has died out can come back."""


def has_counts(ensemble: Ensemble) -> bool:
    return any(tree.samples[tree.letter == LEAF].sum() > 0 for tree in ensemble.trees)


def why_no_rows(setting: Setting) -> str | None:
    """What keeps rows from being drawn, if anything."""
    if setting.versus is not None:
        return "two models may have been fitted to different rows"
    if not has_counts(setting.ensemble):
        return "the model's file keeps no counts of its training rows"
    if any(not isinstance(letter.feature, str) for letter in setting.letters):
        return "the model tests sums or functions of its columns"
    return None


def _drawn_points(space: Space, seed: int, clock: Clock, effort: float = 1.0) -> Points:
    """Points of the space. They are spread evenly over the cells if the trees keep no counts."""
    sampler = Sampler(space, seed)
    size = min(int(effort * _POINTS), max(_LEAST_POINTS, _MOST_CELLS // len(space.axes)))
    points = sampler.draw(space.everywhere, size * len(_KEPT_ROUNDS), 0.1)
    points = points[space.contains(space.everywhere, points)]
    if not has_counts(space.ensemble) or not len(points):
        return points
    population, rounds = _Population(sampler, points, size), [points]
    # Many columns take longer to mix.
    moves = min(
        max(_LEAST_MOVES, len(space.axes) // 4), max(_LEAST_MOVES, int(effort * _MOST_MOVES))
    )
    while len(rounds) <= _ROUNDS and not clock.expired:
        population.resample(population.raked())
        for _ in range(moves):
            population.move()
        rounds.append(population.points)
    return np.concatenate([rounds[max(back, -len(rounds))] for back in _KEPT_ROUNDS])


def two_draws(setting: Setting, seed: int, clock: Clock) -> tuple[Table, Table]:
    """Rows to fit to, and rows to measure on, each from a fit of its own."""
    space = Space(setting.ensemble, setting.assumptions)

    def draw(own_seed: int) -> Table:
        return _as_rows(space, _drawn_points(space, own_seed, clock), own_seed)

    if seed not in setting.drawn:
        with ThreadPoolExecutor(2) as pool:
            first, second = pool.map(draw, (2 * seed, 2 * seed + 1))
        setting.drawn[seed] = first, second
    return setting.drawn[seed]


def guiding_points(setting: Setting, space: Space, seed: int, clock: Clock) -> Points:
    """For a search that prefers terms on which many real inputs would lie."""
    if seed not in setting.drawn:
        return _drawn_points(space, seed, clock, _EFFORT_FOR_A_GUIDE)
    points = space.grid.cells(setting.drawn[seed][0])
    return points[space.contains(space.everywhere, points)]


class _Population:
    def __init__(self, sampler: Sampler, points: Points, size: int) -> None:
        self._space, self._random, self._size = sampler.space, sampler.random, size
        self.points = self._anywhere = points
        ensemble = self._ensemble = sampler.space.ensemble
        self._trees = ensemble.trees[: _MOST_TREES * min(ensemble.counting.trees_per_round, 2)]
        forest = pack(replace(ensemble, trees=self._trees), sampler.space.grid)
        self._log_weights = np.zeros((len(forest.nodes), 1))
        self._weighted = replace(forest, scores=self._log_weights)
        self._sweeper = Sweeper(self._weighted)
        numbers = np.arange(len(forest.nodes), dtype=float)[:, None]
        self._finders = [replace(forest, roots=root[None], scores=numbers) for root in forest.roots]
        self._scores = np.zeros(size)

    def raked(self) -> Floats:
        """Move each tree's weights toward its counts. Returns the points' new masses."""
        counting, count = self._ensemble.counting, len(self.points)
        found = [x.totals(self.points, np.zeros(1))[:, 0].astype(np.intp) for x in self._finders]
        leaves = [its - x.roots[0] for its, x in zip(found, self._finders, strict=True)]
        mass, weights = np.ones(count), self._row_weights(leaves)
        margins = np.tile(self._ensemble.vote.base, (count, 1))
        for index, (tree, own) in enumerate(zip(self._trees, leaves, strict=True)):
            if index % counting.trees_per_round == 0:
                curvature = self._curvature(margins) * weights
            wanted = tree.samples * (tree.letter == LEAF)
            if wanted.sum() > 0:
                label = tree.scores.any(axis=0).argmax() if curvature.shape[1] > 1 else 0
                seen = np.bincount(own, mass * curvature[:, label], len(wanted))
                wanted, seen = (x * (self._size / x.sum()) + _SMOOTHING for x in (wanted, seen))
                change, root = _STEP * np.log(wanted / seen), self._finders[index].roots[0]
                self._log_weights[root : root + len(change), 0] += change
                mass *= np.exp(change)[own]
                mass /= mass.mean()
            if counting.curvature != "constant":
                margins += tree.scores[own]
        return mass

    def _curvature(self, margins: Floats) -> Floats:
        """A column for each class, or one for all."""
        counting = self._ensemble.counting
        if counting.curvature == "constant":
            return np.ones((len(margins), 1))
        if counting.curvature == "exponential":
            return np.asarray(np.exp(counting.rate * np.clip(margins[:, -1:], -50, 50)))
        chances = softmax(margins, 1) if counting.curvature == "softmax" else expit(margins[:, -1:])
        return np.asarray(chances * (1 - chances) + 1e-12)

    def _row_weights(self, leaves: list[NDArray[np.intp]]) -> Floats | float:
        """What a row at each point is expected to have weighed, given its class's weight."""
        weight = self._ensemble.counting.positive_weight
        if weight == 1:
            return 1.0
        scores = (tree.scores[own, -1] for tree, own in zip(self._trees, leaves, strict=True))
        chance = expit(self._ensemble.vote.base[-1] + sum(scores))[:, None]
        return np.asarray(weight / (chance + weight * (1 - chance)))

    def resample(self, mass: Floats) -> None:
        marks = (np.arange(self._size) + self._random.random()) * (mass.sum() / self._size)
        picked = np.minimum(np.searchsorted(np.cumsum(mass), marks), len(mass) - 1)
        self.points = self.points[picked]
        self._sweeper = Sweeper(self._weighted)
        self._scores = self._log_density(self.points)

    def _log_density(self, points: Points) -> Floats:
        return self._sweeper.totals(points.T, np.zeros(1), single_precision=False)[:, 0]

    def move(self) -> None:
        """Redraw a few columns of each point from the population, so that rare cells stay rare."""
        space, random, size = self._space, self._random, self._size
        count = space.blocks.max() + 1
        taken = random.integers(count, size=(size, 1)) == np.arange(count)
        taken |= random.random((size, count), np.float32) < _COLUMNS_MOVED
        donors = self.points[random.integers(size, size=size)]
        fresh = np.flatnonzero(random.random(size) < _FRESH)
        donors[fresh] = self._anywhere[random.integers(len(self._anywhere), size=len(fresh))]
        tried = np.where(taken[:, space.blocks], donors, self.points)
        scores = self._log_density(tried)
        accepted = scores - self._scores > -random.exponential(size=size)
        if space.constraints or space.witnessed is not None:
            accepted &= space.contains(space.everywhere, tried)
        self.points = np.where(accepted[:, None], tried, self.points)
        self._scores = np.where(accepted, scores, self._scores)


def _as_rows(space: Space, points: Points, seed: int) -> Table:
    """Plain values in the points' cells, so that thresholds between them can be short."""
    random, columns = np.random.default_rng(seed), {}
    for index, feature in enumerate(space.ensemble.features):
        axis, cells = space.axes[index], points[:, index]
        if axis.categories is not None or not len(axis.cuts):
            columns[feature.name] = axis.points[cells]
            continue
        cuts, places = axis.cuts, decimal_places(axis.cuts)
        lowest = nearest_to_edges(cuts, np.append(cuts[1:], np.inf), places, upward=True)
        highest = nearest_to_edges(np.append(-np.inf, cuts[:-1]), cuts, places, upward=False)
        ends = np.array([[highest[0], *lowest, np.nan], [*highest, lowest[-1], np.nan]])
        columns[feature.name] = ends[random.integers(2, size=len(cells)), cells]
    return Table(columns, len(points))

"""Random points of a region, and concrete inputs inside points."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.table import Table
from extract_rules.search.space.cell_space import Group, Points, Region, Space
from extract_rules.trees.grid import Axis

_REALISED_POINTS = 4000


class Sampler:
    """Draws points that keep the one-hot groups, and whose derived values come from real inputs.

    They may still break other statements or leave the region: filter with `Space.contains`.
    """

    def __init__(self, space: Space, seed: int) -> None:
        self.space = space
        self.random = np.random.default_rng(seed)

    def draw(self, region: Region, count: int, extremes: float = 0.0) -> Points:
        """`extremes` is the chance that an axis takes its first or last cell in the region."""
        points = self._draw_columns(region, count, extremes)
        if self.space.derived:
            tied = np.isin(self.space.blocks, self.space.blocks[self.space.derived])
            real = self._realised[self.random.integers(len(self._realised), size=count)]
            points[:, tied] = real[:, tied]
        return points

    def inputs(self, points: Points) -> Table:
        """A random input inside each point's cells on the features' own axes."""
        space = self.space
        whole = space.assumptions.theory.integers
        columns = {
            feature.name: self._values(space.axes[index], points[:, index], feature.name in whole)
            for index, feature in enumerate(space.ensemble.features)
        }
        return Table(columns, len(points))

    def random_inputs(self, count: int) -> Table:
        return self.inputs(self._draw_columns(self.space.everywhere, count, 0.0))

    def fill_group(self, group: Group, points: Points, can_be_one: NDArray[np.bool_]) -> None:
        """Set one of the group's columns to 1 in each point, among those that can be."""
        none = np.full((len(points), 1), not group.exhaustive) | ~can_be_one.any(1, keepdims=True)
        options = np.hstack([can_be_one, none])
        chosen = (self.random.random(options.shape) * options).argmax(axis=1)
        is_one = chosen[:, None] == np.arange(len(group.axes))
        points[:, group.axes] = np.where(is_one, group.ones, group.zeros)

    @cached_property
    def _realised(self) -> Points:
        return self.space.grid.cells(self.random_inputs(_REALISED_POINTS))

    def _draw_columns(self, region: Region, count: int, extremes: float) -> Points:
        starts = self.space.starts
        cells = np.flatnonzero(region)
        bounds = np.searchsorted(cells, starts)
        sizes = np.diff(bounds)
        stretch = 1 / (1 - extremes)
        share = (self.random.random((count, len(sizes))) - 0.5) * stretch + 0.5
        places = np.clip((share * sizes).astype(np.intp), 0, np.maximum(sizes - 1, 0))
        points = (np.append(cells, 0)[bounds[:-1] + places] - starts[:-1]) * (sizes > 0)
        drawn: Points = points.astype(np.int32)
        for group in self.space.groups:
            forced = ~region[starts[group.axes] + group.zeros]
            possible = forced if forced.any() else region[starts[group.axes] + group.ones]
            self.fill_group(group, drawn, np.tile(possible, (count, 1)))
        return drawn

    def _values(self, axis: Axis, cells: NDArray[np.int32], whole: bool) -> NDArray[Any]:
        if axis.categories is not None:
            return axis.points[cells]
        lower = np.concatenate([[-np.inf], axis.cuts, [np.nan]])[cells]
        upper = np.concatenate([axis.cuts, [np.inf, np.nan]])[cells]
        share = self.random.random(len(cells))
        # Nothing tells how far an open end reaches, so try many orders of magnitude.
        reach = 10.0 ** self.random.uniform(-2, 4, len(cells))
        with np.errstate(invalid="ignore", over="ignore"):
            values = np.select(
                [np.isinf(lower) & np.isinf(upper), np.isinf(lower), np.isinf(upper)],
                [reach * np.sign(share - 0.5), upper - reach, lower + reach],
                lower * share + upper * (1 - share),
            )
        fallback = axis.points[cells]
        if whole:
            values, fallback = np.round(values), np.floor(fallback)
        return np.where((values > lower) & (values <= upper), values, fallback)

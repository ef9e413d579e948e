"""The values that a change may give each column, and how far each is from the row's own."""

from __future__ import annotations

import enum
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.jobs.explain.reference_rows import ReferenceRows
from extract_rules.logic.formulas import TRUE
from extract_rules.logic.literals import Literal
from extract_rules.logic.table import Table
from extract_rules.logic.theory import Statement, Theory
from extract_rules.search.space.columns import Columns
from extract_rules.search.space.domain import Space
from extract_rules.trees.decimals import nearest_to_edges
from extract_rules.trees.predictor import Predictor
from rule_solvers.reach.cells import Ints, Longs

BARRED = 2**50
"""The distance of a cell that a change may not use."""
_PER_RANK = 2**16
"""Values that no reference row lies between are told apart by the cells between them."""
_DIGITS_OF_SPREAD = 3


class Latitude(enum.Enum):
    """How far from the ordinary a change may go."""

    USUAL = enum.auto()
    """Values like the rows': whole numbers stay whole, and a group has one of its categories."""
    OPEN = enum.auto()
    """Any value that nothing declared rules out."""
    BLANKS = enum.auto()
    """Those, or no value at all."""


class CandidateValues:
    """The space in which rows change. Its cells also tell apart the `extra` tests."""

    def __init__(
        self,
        pool: ReferenceRows,
        latitude: Latitude,
        fixed: Collection[str],
        extra: Sequence[Literal],
    ) -> None:
        setting, self.pool, self._latitude = pool.setting, pool, latitude
        assumed = setting.assumptions
        if latitude is Latitude.USUAL:
            whole = Theory((Statement("", TRUE, integers=pool.whole_numbers),))
            assumed = assumed.usual(setting.features, pool.table)
            assumed = replace(assumed, theory=assumed.theory | whole)
        self.space = Space(setting.ensemble, assumed, extra=extra)
        grid = self.space.grid
        is_same = grid is setting.grid
        self.predictor = setting.predictor if is_same else Predictor(setting.ensemble, grid)
        self.columns = Columns(self.space, self.predictor.forest)
        self.starts = self.columns.starts
        self.column_at = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        self.attributes = {int(self.columns.column_of[x.axes[0]]): x for x in pool.attributes}
        self.free = [c for c, x in self.attributes.items() if set(x.columns).isdisjoint(fixed)]
        self.sources = {
            int(self.columns.column_of[axis]): self.columns.column_of[self.space.sources(axis)]
            for axis in self.space.derived
        }
        """For the column of each sum or function, those that it is computed from."""
        self._edges, self._offered = cache(self._edges_of), cache(self._offered_for)
        self._settings = np.array(list(self._axis_cells()), dtype=np.intp).reshape(-1, 3).T

    @cached_property
    def offered(self) -> NDArray[np.bool_]:
        """The cells that a change may move a column to."""
        cells = self.columns.inputs.possible.copy()
        for column, attribute in self.attributes.items():
            first, end = self.starts[column : column + 2]
            if attribute.group is None:
                assumed = self.space.assumptions
                cells[end - 1] &= self._latitude is Latitude.BLANKS or assumed.allow_missing
            if attribute.group is None and not attribute.is_number:
                known = self.pool.setting.features[attribute.axes[0]]
                # Where the model lists its categories, another is a row's own affair.
                is_offered = self._latitude is not Latitude.USUAL and not known.is_complete
                cells[first + len(known.categories or ()) : end - 1] &= (
                    is_offered or self._latitude is Latitude.BLANKS
                )
        return cells

    def home(self, row: int) -> Ints:
        return np.asarray(self.columns.points(self.space.grid.cells(self.pool.row(row)))[0])

    def distances(self, row: int, home: Ints) -> Longs:
        """For every cell. A number's is its move in rank, and a category's is that of all ranks."""
        distances = np.full(self.starts[-1], BARRED)
        for column in self.free:
            lender = int(self.attributes[column].alike[row])
            own = self._offered(column, lender, int(home[column]))[1]
            distances[self.starts[column] : self.starts[column + 1]] = own
        distances[~self.offered] = BARRED
        distances[home] = 0
        return np.where(self.columns.inputs.possible, distances, BARRED)

    def changed(self, row: int, home: Ints, point: Ints) -> Table:
        """The row with the offered values of the point's cells."""
        columns = dict(self.pool.row(row).columns)
        for column, attribute in self.attributes.items():
            if point[column] != home[column]:
                values = self._offered(column, int(attribute.alike[row]), int(home[column]))[0]
                chosen = values[point[column] - self.starts[column]]
                columns |= dict(zip(attribute.columns, chosen.reshape(-1, 1), strict=True))
        return Table(columns, 1)

    def neighbours(self, point: Ints, cells: NDArray[np.intp]) -> Ints:
        """The point with each of the cells in turn, as axes × points."""
        points = np.repeat(self.columns.on_axes(point)[:, None], len(cells), axis=1)
        places = np.full(self.starts[-1], -1)
        places[cells] = np.arange(len(cells))
        cell, axis, value = self._settings[:, places[self._settings[0]] >= 0]
        points[axis, places[cell]] = value
        return points

    def _axis_cells(self) -> Iterator[tuple[int, int, int]]:
        """Each cell of a column, with the cell that it gives each of the column's axes."""
        for axis, column in enumerate(self.columns.column_of.tolist()):
            own = self.columns.on_column(axis, np.arange(self.space.axes[axis].missing_cell + 1))
            yield from ((self.starts[column] + i, axis, x) for i, x in enumerate(own.tolist()))

    def _offered_for(self, column: int, row: int, home: int) -> tuple[NDArray[Any], Longs]:
        """The values of each cell of a column, as cells × dummies, and its distance."""
        attribute, pool = self.attributes[column], self.pool
        size, index = self.starts[column + 1] - self.starts[column], attribute.axes[0]
        far = 2 * len(pool.reference) * _PER_RANK
        if attribute.group is not None:
            dummies = np.eye(size, len(attribute.columns))
            ones = [pool.table.columns[x][pool.reference].sum() for x in attribute.columns]
            return dummies, far + _rarity(np.append(ones, 0)[:size])
        if attribute.is_number:
            values, distances = self._numbers(column, row, home - self.starts[column], far)
        else:
            values = self.space.axes[index].points
            known = len(pool.setting.features[index].categories or ())
            counts = np.bincount(pool.cells[index, pool.reference], minlength=known)[:known]
            distances = np.append(far + _rarity(counts), np.full(size - known, far + size))
        distances[-1] = far + size + 1
        return values[:, None], distances

    def _numbers(self, column: int, row: int, home: int, far: int) -> tuple[NDArray[Any], Longs]:
        attribute = self.attributes[column]
        own, seen = self.pool.table.columns[attribute.name][row], attribute.ascending
        (lowest, highest), start = self._edges(column), 0
        if np.isnan(own):
            # A gap is best filled with a usual value.
            middle = np.searchsorted(attribute.ranks[1:], attribute.ranks[-1] / 2)
            own, start = seen[middle] if len(seen) else 0.0, far
            home = int(self.space.axes[attribute.axes[0]].cells(np.array([own]))[0])
        steps = np.arange(len(lowest)) - home
        values = np.where(steps < 0, highest, np.where(steps > 0, lowest, own))
        ranks = attribute.doubled_ranks(values)
        distances = start + np.abs(ranks - ranks[home]) * _PER_RANK + np.abs(steps)
        return np.append(values, np.nan), np.append(distances, BARRED)

    def _edges_of(self, column: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The lowest and the highest number to offer in each cell, in the column's own digits."""
        attribute = self.attributes[column]
        cuts = self.space.axes[attribute.axes[0]].cuts
        is_whole = attribute.name in self.space.assumptions.theory.integers
        digits = 0 if is_whole else _decimals(attribute.ascending)
        lowest = nearest_to_edges(cuts, np.append(cuts[1:], np.inf), digits, upward=True)
        highest = nearest_to_edges(np.append(-np.inf, cuts[:-1]), cuts, digits, upward=False)
        return np.append(np.nan, lowest), np.append(highest, np.nan)


def _rarity(counts: NDArray[Any]) -> Longs:
    """Of two categories that both serve, the commoner is offered."""
    return np.argsort(np.argsort(-counts, kind="stable")).astype(np.int64)


def _decimals(values: NDArray[np.float64]) -> int:
    """As many places as the values have, unless those are finer than anyone would need."""
    values = values[np.isfinite(values)]
    spread = float(np.subtract(*np.quantile(values, [0.9, 0.1]))) if len(values) else 0.0
    most = max(_DIGITS_OF_SPREAD - math.floor(math.log10(spread)), 0) if 0 < spread < 1e300 else 6
    fitting = (d for d in range(most) if np.allclose(values.round(d), values, rtol=2e-7, atol=0))
    return next(fitting, most)

"""The values that a change may give each column, and how far each is from the row's own."""

from __future__ import annotations

import enum
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from extract_rules.jobs.explain.actions import Action, Actions
from extract_rules.jobs.explain.reference_rows import ReferenceRows
from extract_rules.logic.formulas import TRUE
from extract_rules.logic.literals import Literal, Value
from extract_rules.logic.table import Table
from extract_rules.logic.theory import Statement, Theory
from extract_rules.search.space.cell_space import Space
from extract_rules.search.space.columns import Columns
from extract_rules.trees.decimals import nearest_to_edges
from extract_rules.trees.predictor import Predictor
from rule_solvers.reach.cells import Ints, Longs

BARRED = 2**56
"""The distance of a cell that a change may not use."""
_PER_RANK = 2**20
"""Values that no reference row lies between are told apart by the cells between them."""
_DIGITS_OF_SPREAD = 3
_REMEMBERED = 4096

_Cells: TypeAlias = tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]
"""For each cell: its values, the share of rows passed or NaN if it is barred, a small number that
settles ties, its progress, and whether it is in range."""


class Latitude(enum.Enum):
    """How far from the ordinary a change may go."""

    USUAL = enum.auto()
    """Values like the rows': whole numbers stay whole, and a group has one of its categories."""
    OPEN = enum.auto()
    """Any value that nothing declared rules out."""
    BLANKS = enum.auto()
    """Those, or no value at all."""


@dataclass(frozen=True, eq=False)
class Leeway:
    """Where one row may go under some actions. The arrays are over all cells, unless said."""

    home: Ints
    distances: Longs
    """A number's is its move in rank, and a category's that of all ranks, each times its cost."""
    progress: Longs
    """How many cells up or down its column's scale a cell is. 0 if it is on no scale."""
    in_range: NDArray[np.bool_]
    """Whether a cell comes before the column's limit, or else the end of the reference rows."""
    ways: Longs
    """For each column, the way in which a change must last, or 0."""
    values: dict[int, NDArray[Any]]
    """For each column, the values to offer, as cells × dummies."""


class CandidateValues:
    """The space in which rows change. Its cells also tell apart the `extra` tests."""

    def __init__(self, pool: ReferenceRows, latitude: Latitude, extra: Sequence[Literal]) -> None:
        setting, self.pool, self._latitude = pool.setting, pool, latitude
        assumed, self._whole = setting.assumptions, setting.assumptions.theory.integers
        if latitude is Latitude.USUAL:
            assumed = assumed.usual(setting.features, pool.table)
            self._whole = self._whole.union(pool.whole_numbers)
            # Z3 picks the values for sums. Elsewhere fractions stay, so that a range covers them.
            if extra:
                whole = Theory((Statement("", TRUE, integers=pool.whole_numbers),))
                assumed = replace(assumed, theory=assumed.theory | whole)
        self.space = Space(setting.ensemble, assumed, extra=extra)
        grid = self.space.grid
        is_same = grid is setting.grid
        self.predictor = setting.predictor if is_same else Predictor(setting.ensemble, grid)
        self.columns = Columns(self.space, self.predictor.forest)
        self.starts = self.columns.starts
        self.column_at = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        self.attributes = {int(self.columns.column_of[x.axes[0]]): x for x in pool.attributes}
        self.sources = {
            int(self.columns.column_of[axis]): self.columns.column_of[self.space.sources(axis)]
            for axis in self.space.derived
        }
        """For the column of each sum or function, those that it is computed from."""
        self.edges, self._offered = cache(self._edges_of), lru_cache(_REMEMBERED)(self._offered_for)
        self._spans = list(pairwise(self.starts.tolist()))
        self.unit = 2 * len(pool.reference) * _PER_RANK
        """The distance that costs 1."""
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

    @cached_property
    def _cells(self) -> Ints:
        return self.space.grid.cells(self.pool.table)

    def leeway(self, row: int, actions: Actions) -> Leeway:
        grid, pool = self.space.grid, self.pool
        cells = grid.cells(pool.row(row)) if self.space.derived else self._cells[row, None]
        home = self.columns.points(cells)[0]
        table, ways, values = np.zeros((3, self.starts[-1]), np.int64), 0 * home, {}
        table[0] = BARRED
        for column, attribute in self.attributes.items():
            action, (first, end) = attribute.action(actions), self._spans[column]
            alike, own = attribute.alike.item(row), home.item(column) - first
            values[column], table[:, first:end] = self._offered(column, alike, own, action)
            ways[column] = action.way * action.lasts
        distances, progress, in_range = table
        distances[~self.offered] = BARRED
        distances[home] = 0
        distances[~self.columns.inputs.possible] = BARRED
        return Leeway(home, distances, progress, in_range > 0, ways.astype(np.int64), values)

    def changed(self, row: int, leeway: Leeway, point: Ints) -> Table:
        """The row with the offered values of the point's cells."""
        columns = dict(self.pool.row(row).columns)
        for column, attribute in self.attributes.items():
            if point[column] != leeway.home[column]:
                chosen = leeway.values[column][point[column] - self.starts[column]]
                columns |= dict(zip(attribute.columns, chosen.reshape(-1, 1), strict=True))
        return Table(columns, 1)

    def categories(self, column: int) -> Sequence[Value | None]:
        """What each cell of a column of categories, or of a group, is called."""
        attribute, size = self.attributes[column], self.starts[column + 1] - self.starts[column]
        if attribute.group is None:
            return list(self.space.axes[attribute.axes[0]].points)
        return [*attribute.group.categories, attribute.group.other][:size]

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

    def _offered_for(
        self, column: int, row: int, home: int, action: Action
    ) -> tuple[NDArray[Any], Longs]:
        """The values of a column's cells; and their distances, progress and being in range."""
        attribute = self.attributes[column]
        found = (self._numbers if attribute.is_number else self._others)(column, row, home, action)
        values, shares, ties, progress, in_range = found
        weighed = np.round(np.nan_to_num(shares) * action.cost * self.unit).astype(np.int64)
        distances = np.where(np.isnan(shares), BARRED, weighed + ties)
        return values, np.array([distances, progress, in_range], np.int64)

    def _others(self, column: int, row: int, home: int, action: Action) -> _Cells:
        attribute, pool, names = self.attributes[column], self.pool, self.categories(column)
        size, rows = len(names), pool.reference
        if attribute.group is None:
            values = np.array(names, dtype=object)[:, None]
            known = len(pool.setting.features[attribute.axes[0]].categories or ())
            counts = np.bincount(pool.cells[attribute.axes[0], rows], minlength=known)[:known]
        else:
            values = np.eye(size, len(attribute.columns))
            counts = np.array([pool.table.columns[x][rows].sum() for x in attribute.columns])
            counts = np.append(counts, len(rows) - counts.sum())[:size]
        # Of two categories that both serve, the commoner is offered.
        counts = np.pad(counts, (0, size - len(counts)))
        ties = 1 + np.argsort(np.argsort(-counts, kind="stable"))
        places = np.array([action.place(x) if action.order else np.nan for x in names], float)
        is_allowed = np.array([action.allows(names[home], x) for x in names])
        shares, progress = np.ones(size), np.nan_to_num(places - places[home])
        if not np.isnan(places[home]):
            ranks = (np.sign(np.nan_to_num(places[:, None] - places)) @ counts) / (2 * len(rows))
            shares = np.abs(ranks - ranks[home])
            ties = ties + size * np.abs(progress).astype(np.int64)
        return values, np.where(is_allowed, shares, np.nan), ties, progress, is_allowed

    def _numbers(self, column: int, row: int, home: int, action: Action) -> _Cells:
        attribute, (lowest, highest) = self.attributes[column], self.edges(column)
        own, seen = self.pool.table.columns[attribute.name][row], attribute.ascending
        axis, (low, high) = self.space.axes[attribute.axes[0]], action.span(own)
        if is_gap := np.isnan(own):
            # A gap is best filled with a usual value.
            middle = np.searchsorted(attribute.ranks[1:], attribute.ranks[-1] / 2)
            own = seen[middle] if len(seen) else 0.0
            home = int(axis.cells(np.array([own]))[0])
        cells, cuts = np.arange(len(lowest)), axis.cuts
        steps = cells - home
        if step := action.step or float(attribute.name in self._whole):
            lowest = np.nextafter(np.append(-np.inf, cuts), np.inf)
            highest = np.append(cuts, np.inf)
        starts = np.where(steps < 0, highest, np.where(steps > 0, lowest, own))
        values = np.minimum(np.maximum(starts, low), high)
        if step:
            values = _multiples(values, step, upward=(steps >= 0) & (values < high))
        is_allowed = (axis.cells(values) == cells) & (low <= values) & (values <= high)
        ranks = attribute.doubled_ranks(np.append(values, own)) / (2 * len(self.pool.reference))
        shares = np.where(is_allowed, is_gap + np.abs(ranks[:-1] - ranks[-1]), np.nan)
        ends = np.array(attribute.limits(action)).clip(min(low, own), max(high, own))
        first, last = axis.cells(ends)
        return (
            np.append(values, np.nan)[:, None],
            np.append(shares, 1.0 if action.is_free else np.nan),
            np.append(1 + 2 * np.abs(steps) + (steps < 0), 2 * len(cells) + 2),
            np.append(steps * (not is_gap), 0),
            np.append(np.where(steps < 0, first <= cells, cells <= last), False),
        )

    def _edges_of(self, column: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The lowest and the highest number to offer in each cell, in the column's own digits."""
        attribute = self.attributes[column]
        cuts = self.space.axes[attribute.axes[0]].cuts
        digits = 0 if attribute.name in self._whole else _decimals(attribute.ascending)
        lowest = nearest_to_edges(cuts, np.append(cuts[1:], np.inf), digits, upward=True)
        highest = nearest_to_edges(np.append(-np.inf, cuts[:-1]), cuts, digits, upward=False)
        return np.append(np.nan, lowest), np.append(highest, np.nan)


def _multiples(values: NDArray[Any], step: float, *, upward: NDArray[np.bool_]) -> NDArray[Any]:
    """The nearest multiple of the step, at or beyond each value."""
    places = max(0, -int(Decimal(repr(step)).normalize().as_tuple().exponent))
    with np.errstate(all="ignore"):
        nearest = np.round(np.round(values / step) * step, places)
        is_short = np.where(upward, nearest < values, nearest > values)
        return np.asarray(np.round(nearest + is_short * np.where(upward, step, -step), places) + 0)


def _decimals(values: NDArray[np.float64]) -> int:
    """As many places as the values have, unless those are finer than anyone would need."""
    values = values[np.isfinite(values)]
    spread = float(np.subtract(*np.quantile(values, [0.9, 0.1]))) if len(values) else 0.0
    most = max(_DIGITS_OF_SPREAD - math.floor(math.log10(spread)), 0) if 0 < spread < 1e300 else 6
    fitting = (d for d in range(most) if np.allclose(values.round(d), values, rtol=2e-7, atol=0))
    return next(fitting, most)

"""Try other values of the audited columns on given rows. A *partner* is a row so changed."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.jobs.audit.outcomes import Outcome
from extract_rules.logic.table import Table
from extract_rules.search.space.cell_space import Points, Space
from extract_rules.search.space.sampling import Sampler
from extract_rules.trees.decimals import in_order, plain_number_in
from extract_rules.trees.predictor import Predictor, Totals
from rule_solvers.clock import Clock

_MOST_FILLINGS = 100_000
_BATCH = 10_000
_MOST_CELLS = 4_000_000

Indices = NDArray[np.intp]


class ChangedRows:
    """With a `trend` of 1, the one audited column is raised and the outcome must not fall; with
    -1, it must not rise. With 0, the columns change in any way and the outcome must stay."""

    def __init__(self, outcome: Outcome, space: Space, columns: tuple[str, ...], trend: int):
        self._outcome, self._space, self._columns, self._trend = outcome, space, columns, trend
        self._predictor = Predictor(outcome.ensemble, space.grid)
        self._totals = Totals(self._predictor)
        self._axes = [space.grid.position[name] for name in columns]
        self._random = np.random.default_rng(0)
        self._values = {axis: self._plain_values(axis) for axis in self._axes}
        self._fillings, are_all = self._ways_to_fill()
        # A sum or a function can tell two values of one cell apart.
        is_derived = any(set(space.sources(axis)) & set(self._axes) for axis in space.derived)
        self._is_exhaustive = are_all and not is_derived

    def made_up(self, count: int) -> Table:
        """Up to this many random possible inputs."""
        space, features = self._space, self._space.ensemble.features
        points = Sampler(space, 0).draw(space.everywhere, count, 0.3)
        columns = {x.name: self._plain_values(i)[points[:, i]] for i, x in enumerate(features)}
        rows = Table(columns, len(points))
        return rows.take(space.contains(space.everywhere, self._cells(rows)))

    def some_pairs(self, rows: Table) -> tuple[Table, Table]:
        """Some of the rows, and a random partner of each, whatever its outcome."""
        which = np.arange(len(rows) if len(self._fillings) else 0)
        fillings = self._random.integers(max(1, len(self._fillings)), size=len(which))
        cells = self._cells(rows)
        kept = self._moved(rows, cells, which, fillings)[1]
        return rows.take(which[kept]), self._partners(rows, cells, which[kept], fillings[kept])

    def affected(
        self, rows: Table, clock: Clock, most: float = math.inf
    ) -> tuple[NDArray[np.bool_], bool]:
        """The rows that have a refuting partner, and whether `most` tries were enough to tell."""
        cells, found = self._cells(rows), np.zeros(len(rows), dtype=bool)
        own = self._outcome.of(self._predictor.totals(cells))
        for which, fillings in self._batches(found):
            if clock.expired or most <= 0:
                return found, False
            most -= len(which)
            found[which[self._refutes(rows, cells, own, which, fillings)]] = True
        return found, self._is_exhaustive or bool(found.all())

    def nearest(self, row: Table) -> Table | None:
        """The row, and its refuting partner with the fewest changes, and then the smallest."""
        cells = self._cells(row)
        own = self._outcome.of(self._predictor.totals(cells))
        steps = np.abs(self._fillings - cells[0, self._axes])
        order = np.lexsort((steps.sum(axis=1), np.count_nonzero(steps, axis=1)))
        for fillings in np.array_split(order, len(order) // self._batch + 1):
            which = np.zeros(len(fillings), dtype=np.intp)
            if len(best := fillings[self._refutes(row, cells, own, which, fillings)][:1]):
                partner = self._partners(row, cells, which[:1], best)
                names = [feature.name for feature in self._space.ensemble.features]
                return Table({x: np.append(row.columns[x], partner.columns[x]) for x in names}, 2)
        return None

    def worst(self, rows: Table, clock: Clock) -> tuple[float, Table | None, bool]:
        """The largest move in the wrong way, its pair, and whether every partner was tried."""
        cells, size, best = self._cells(rows), 0.0, None
        own, is_all = self._outcome.of(self._totals(cells.T)).astype(float), self._is_exhaustive
        for which, fillings in self._batches(np.zeros(len(rows), dtype=bool)):
            moved, kept = self._moved(rows, cells, which, fillings)
            falls = self._trend * (own[which[kept]] - self._outcome.of(self._totals(moved[kept].T)))
            if falls.max(initial=0) > size:
                place = np.flatnonzero(kept)[falls.argmax(), None]
                size, best = float(falls.max()), (which[place], fillings[place])
            if clock.expired:
                is_all = False
                break
        if best is None:
            return size, None, is_all
        pair = rows.take(np.repeat(best[0], 2))
        pair.columns[self._columns[0]][1:] = self._values[self._axes[0]][self._fillings[best[1], 0]]
        return size, pair, is_all

    def along(self, pair: Table) -> Table:
        """The pair's first input, with rising values of the one audited column."""
        name, values = self._columns[0], self._values[self._axes[0]][self._fillings[:, 0]]
        values = np.union1d(values[np.isfinite(values)], pair.columns[name])
        rows = pair.take(np.zeros(len(values), dtype=np.intp))
        rows.columns[name][:] = values
        return rows.take(self._space.contains(self._space.everywhere, self._cells(rows)))

    @property
    def _batch(self) -> int:
        return max(1, min(_BATCH, _MOST_CELLS // len(self._space.axes)))

    def _batches(self, found: NDArray[np.bool_]) -> Iterator[tuple[Indices, Indices]]:
        """Every row with every filling, but for the rows that are `found` meanwhile."""
        order = self._random.permutation(len(self._fillings))
        while len(order) and len(left := np.flatnonzero(~found)):
            fillings, order = np.split(order, [max(1, self._batch // len(left))])
            for which in np.array_split(left, len(left) // self._batch + 1):
                yield np.tile(which, len(fillings)), np.repeat(fillings, len(which))

    def _refutes(
        self, rows: Table, cells: Points, own: NDArray[Any], which: Indices, fillings: Indices
    ) -> NDArray[np.bool_]:
        moved, kept = self._moved(rows, cells, which, fillings)
        before, after = own[which[kept]], self._outcome.of(self._totals(moved[kept].T))
        compare = {1: np.greater, -1: np.less, 0: np.not_equal}[self._trend]
        kept[kept] = compare(before, after)
        return kept

    def _moved(
        self, rows: Table, cells: Points, which: Indices, fillings: Indices
    ) -> tuple[Points, NDArray[np.bool_]]:
        """The cells of some partners, and which of those count."""
        space, moved = self._space, cells[which]
        moved[:, self._axes] = self._fillings[fillings]
        if space.derived:
            moved = self._cells(self._partners(rows, cells, which, fillings))
        old, new = cells[:, self._axes][which], moved[:, self._axes]
        kept = np.asarray((old != new).any(axis=1))
        if self._trend:
            kept &= (old[:, 0] < new[:, 0]) & (new[:, 0] < space.axes[self._axes[0]].missing_cell)
        kept[kept] = space.contains(space.everywhere, moved[kept])
        return moved, kept

    def _partners(self, rows: Table, cells: Points, which: Indices, fillings: Indices) -> Table:
        columns = dict(rows.take(which).columns)
        for name, axis, new in zip(self._columns, self._axes, self._fillings.T, strict=True):
            stays = new[fillings] == cells[which, axis]
            columns[name] = np.where(stays, columns[name], self._values[axis][new[fillings]])
        return Table(columns, len(which))

    def _cells(self, rows: Table) -> Points:
        # Most rows are ours, so a function that divides by zero on one is no news to the user.
        with np.errstate(all="ignore"):
            return self._space.grid.cells(rows)

    def _ways_to_fill(self) -> tuple[Points, bool]:
        """Cells for the audited columns, and whether no possible combination is left out."""
        free, factors = set(self._axes), []
        for group in self._space.groups:
            if free.issuperset(axes := group.axes.tolist()):
                free -= set(axes)
                factors.append((axes, group.choices()))
        factors += [([x], self._space.cells_of(x)[:, None].astype(np.int32)) for x in sorted(free)]
        sizes = [len(cells) for _, cells in factors]
        if are_all := math.prod(sizes) <= _MOST_FILLINGS:
            rest, picks = np.arange(math.prod(sizes)), []
            for size in sizes:
                rest, pick = np.divmod(rest, max(1, size))
                picks.append(pick)
        else:
            picks = [self._random.integers(size, size=_MOST_FILLINGS) for size in sizes]
        fillings = np.empty((len(picks[0]), len(self._axes)), dtype=np.int32)
        for (axes, cells), pick in zip(factors, picks, strict=True):
            fillings[:, [self._axes.index(axis) for axis in axes]] = cells[pick]
        return fillings, are_all

    def _plain_values(self, index: int) -> NDArray[Any]:
        """A value in each cell: one from the rows, else a whole number, else a short decimal."""
        axis, rows = self._space.axes[index], self._outcome.setting.rows
        if axis.categories is not None:
            return axis.points
        edges = pairwise([-math.inf, *axis.cuts.tolist(), math.inf])
        values = np.array([*(plain_number_in(low, high) for low, high in edges), math.nan])
        if rows is not None:
            seen = in_order(rows.values(axis.subject))
            seen = seen[np.isfinite(seen)]
            if axis.subject in self._space.assumptions.theory.integers:
                seen = seen[seen % 1 == 0]
            cells, lowest = np.unique(axis.cells(seen), return_index=True)
            values[cells] = seen[lowest]
        return values

"""The reference rows and those to explain, in one table, so that any row can lend its values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from extract_rules.jobs.explain.actions import FREE, Action, Actions
from extract_rules.logic.literals import Value
from extract_rules.logic.table import Table, plain_value
from extract_rules.logic.theory import OneHot
from extract_rules.problem.setting import Setting

Rows = NDArray[np.intp]

_SHOWS_WHOLE_NUMBERS = 30
_ROUNDING = 1e-3


@dataclass(frozen=True, eq=False)
class Attribute:
    """A column, or a group of dummies, which change together."""

    name: str
    columns: tuple[str, ...]
    axes: NDArray[np.intp]
    group: OneHot | None
    is_number: bool
    alike: Rows
    """For each row of the pool, the first that has the same value."""
    ascending: NDArray[np.float64]
    """The distinct numbers in the reference rows."""
    holders: Rows
    """A row that has each of those."""
    ranks: NDArray[np.intp]
    """How many reference rows lie below each of those, and then how many have a number."""
    has_gaps: bool

    def doubled_ranks(self, values: NDArray[np.float64]) -> NDArray[np.intp]:
        """Twice the reference rows below each number, plus those that equal it."""
        below = self.ranks[np.searchsorted(self.ascending, values)]
        return np.asarray(below + self.ranks[np.searchsorted(self.ascending, values, "right")])

    def action(self, actions: Actions) -> Action:
        """One fixed dummy fixes its whole group."""
        own = [actions[name] for name in self.columns if name in actions]
        return next((x for x in own if x.move == "fixed"), own[0] if own else FREE)

    def limits(self, action: Action) -> tuple[float, float]:
        """How far a change in a number must last: by default, to the ends of the reference rows."""
        low, high = self.ascending[[0, -1]] if len(self.ascending) else (-np.inf, np.inf)
        return low if action.min is None else action.min, high if action.max is None else action.max

    def value_in(self, rows: Table, row: int) -> Value | None:
        """As a person would say it. None is missing, or no category of a group."""
        if self.group is None:
            return plain(rows.columns[self.name][row])
        named = zip(self.columns, self.group.categories, strict=True)
        return next(
            (category for name, category in named if rows.columns[name][row] == 1), self.group.other
        )


def plain(value: object) -> Value | None:
    if isinstance(value, float) and not np.isnan(value):
        return int(value) if value.is_integer() and abs(value) < 2**53 else float(value)
    return plain_value(value)


class ReferenceRows:
    """The setting's rows come first, then those to explain, then any holdout."""

    def __init__(self, setting: Setting, rows: Table, holdout: Table | None) -> None:
        assert setting.rows is not None
        self.setting = setting
        parts = [setting.rows, rows] + ([] if holdout is None else [holdout])
        ends = np.cumsum([len(part) for part in parts])
        self.reference, self.explained, self.held_out = np.split(np.arange(ends[-1]), ends[:2])
        names = [feature.name for feature in setting.features]
        columns = {name: np.concatenate([part.columns[name] for part in parts]) for name in names}
        self.table = Table(columns, int(ends[-1]))
        self.cells = np.ascontiguousarray(setting.grid.cells(self.table).T)
        """Axes × rows."""
        self.attributes = list(map(self._attribute, self._groups()))
        self.attribute_of = {name: x for x in self.attributes for name in x.columns}

    def row(self, row: int) -> Table:
        return Table({name: x[row : row + 1] for name, x in self.table.columns.items()}, 1)

    def may_lend(
        self, attribute: Attribute, actions: Actions, rows: Rows, lenders: Rows
    ) -> NDArray[np.bool_]:
        """Whether each of the rows may take its lender's value."""
        if (action := attribute.action(actions)).is_free:
            return np.ones(len(rows), dtype=bool)
        pairs = np.stack([attribute.alike[rows], attribute.alike[lenders]], axis=1)
        distinct, which = np.unique(pairs, axis=0, return_inverse=True)
        values = ([attribute.value_in(self.table, x) for x in pair] for pair in distinct.tolist())
        return np.array([action.allows(*pair) for pair in values], dtype=bool)[which.ravel()]

    @cached_property
    def whole_numbers(self) -> tuple[str, ...]:
        """The columns that hold only whole numbers, where that can hardly be chance."""
        found, known = [], len(self.reference) + len(self.explained)
        for attribute in (x for x in self.attributes if x.is_number):
            values = self.table.columns[attribute.name][:known]
            halves = 2 * self.setting.grid.axes[attribute.axes[0]].cuts
            model_agrees = (np.abs(halves - np.round(halves)) < _ROUNDING).all()
            is_shown = model_agrees or attribute.ranks[-1] >= _SHOWS_WHOLE_NUMBERS
            if is_shown and ((values == np.floor(values)) | np.isnan(values)).all():
                found.append(attribute.name)
        return tuple(found)

    def _groups(self) -> Sequence[OneHot | str]:
        groups = self.setting.assumptions.theory.one_hot
        uses = Counter(name for group in groups for name in group.columns)
        apart = [group for group in groups if all(uses[name] == 1 for name in group.columns)]
        group_of = {name: group for group in apart for name in group.columns}
        return list(dict.fromkeys(group_of.get(name, name) for name in self.table.columns))

    def _attribute(self, source: OneHot | str) -> Attribute:
        group = source if isinstance(source, OneHot) else None
        names = (source,) if isinstance(source, str) else source.columns
        values = self.table.columns[names[0]]
        is_number = group is None and values.dtype != object
        if is_number:
            _, firsts, codes = np.unique(values, return_index=True, return_inverse=True)
            alike = firsts[codes]
        else:
            seen: dict[object, int] = {}
            keys = values.tolist()
            if group is not None:
                keys = list(map(bytes, np.column_stack([self.table.columns[x] for x in names])))
            alike = np.array([seen.setdefault(key, row) for row, key in enumerate(keys)])
        numbers = values[self.reference] if is_number else np.zeros(0)
        present = np.flatnonzero(~np.isnan(numbers))
        ascending, first, counts = np.unique(
            numbers[present], return_index=True, return_counts=True
        )
        return Attribute(
            name=source if isinstance(source, str) else source.name,
            columns=names,
            axes=np.array([self.setting.grid.position[name] for name in names]),
            group=group,
            is_number=is_number,
            alike=alike,
            ascending=ascending,
            holders=present[first],
            ranks=np.cumsum([0, *counts]),
            has_gaps=not is_number or bool(np.isnan(values).any()),
        )

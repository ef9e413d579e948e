"""The cells into which a set of letters divides the inputs.

Every letter is constant on a cell, so a row can be replaced by its cell on each axis, and the
whole input space by the finite product of the axes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.features import Feature, unlike
from extract_rules.logic.literals import Literal, Subject, Value
from extract_rules.logic.table import Table, literal_holds


class _Unseen:
    """Occurs only in pickles of earlier releases, among the points that `Axis` drops."""


@dataclass(frozen=True, eq=False)
class Axis:
    """The cells of one subject. The last cell always holds the missing value.

    Numeric cell i is the interval (cuts[i - 1], cuts[i]]. Categorical cell i is categories[i],
    and one more cell holds every unknown category.
    """

    subject: Subject
    cuts: NDArray[np.float64]
    categories: tuple[Value, ...] | None = None

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update({name: state[name] for name in ("subject", "cuts", "categories")})

    @property
    def missing_cell(self) -> int:
        return len(self.cuts if self.categories is None else self.categories) + 1

    def cells(self, column: NDArray[Any]) -> NDArray[np.int32]:
        if self.categories is None:
            found = np.searchsorted(self.cuts, column)
            return np.where(np.isnan(column), self.missing_cell, found).astype(np.int32)
        codes, unknown = self._codes, len(self.categories)
        return np.fromiter((codes.get(value, unknown) for value in column), np.int32, len(column))

    @cached_property
    def _codes(self) -> dict[Value | None, int]:
        return {None: self.missing_cell} | {x: i for i, x in enumerate(self.categories or ())}

    def last_cell_below(self, threshold: float) -> int:
        """The highest cell where `x <= threshold`, for a threshold among the axis's letters."""
        if threshold == -np.inf:
            return -1
        return int(np.searchsorted(self.cuts, threshold))

    @cached_property
    def points(self) -> NDArray[Any]:
        """One value from each cell."""
        if self.categories is not None:
            return np.array([*self.categories, unlike(self.categories), None], dtype=object)
        beyond = self.cuts[-1] + max(1.0, abs(self.cuts[-1]) / 1024) if len(self.cuts) else 0.0
        return np.concatenate([self.cuts, [beyond, np.nan]])

    def passing(self, literal: Literal) -> NDArray[np.bool_]:
        """The cells where a literal holds, if it is one of the letters or a negation of one."""
        if self.categories is None or not literal.members:
            return literal_holds(literal, self.points)
        # Thousands of categories are looked up, not compared one by one.
        member, other, missing = literal_holds(
            literal, np.array([literal.members[0], object(), None], dtype=object)
        )
        passing = np.full(self.missing_cell + 1, other)
        passing[[self._codes[x] for x in literal.members if x in self._codes]] = member
        passing[-1] = missing
        return passing


class Grid:
    """An axis for each feature, in order, and then one for each derived subject in the letters."""

    def __init__(self, features: Sequence[Feature], letters: Iterable[Literal]) -> None:
        tests: dict[Subject, list[Literal]] = defaultdict(list, {f.name: [] for f in features})
        for letter in letters:
            tests[letter.feature].append(letter)
        categories: dict[Subject, tuple[Value, ...] | None]
        categories = {feature.name: feature.categories for feature in features}
        self.axes = tuple(
            _axis(subject, categories.get(subject), found) for subject, found in tests.items()
        )
        self.position = {axis.subject: index for index, axis in enumerate(self.axes)}

    def axis(self, literal: Literal) -> Axis:
        return self.axes[self.position[literal.feature]]

    def cells(self, table: Table) -> NDArray[np.int32]:
        """The cell of every row on every axis, as rows × axes."""
        cells = np.empty((len(table), len(self.axes)), dtype=np.int32)
        for index, axis in enumerate(self.axes):
            cells[:, index] = axis.cells(table.values(axis.subject))
        return cells

    def points(self, cells: NDArray[np.int32]) -> Table:
        """A row in each of the given cells, as far as the features' own axes decide it."""
        columns = {
            axis.subject: axis.points[cells[:, index]]
            for index, axis in enumerate(self.axes)
            if isinstance(axis.subject, str)
        }
        return Table(columns, len(cells))


def _axis(subject: Subject, categories: tuple[Value, ...] | None, tests: list[Literal]) -> Axis:
    listed = [member for test in tests if not test.is_threshold for member in test.members]
    if categories is not None:
        return Axis(subject, np.empty(0), tuple(dict.fromkeys([*categories, *listed])))
    points = np.array(listed, dtype=np.float64)
    thresholds = [test.threshold for test in tests if test.is_threshold]
    cuts = np.unique(np.concatenate([thresholds, points, np.nextafter(points, -np.inf)]))
    return Axis(subject, cuts[np.isfinite(cuts)])

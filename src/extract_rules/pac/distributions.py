"""Where examples come from: a declared domain, the rows of a table, or the user's sampler."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import Formula
from extract_rules.logic.literals import Literal
from extract_rules.logic.space import Assumptions, allowed
from extract_rules.logic.table import Table, is_missing
from extract_rules.logic.theory import Statement, Theory
from extract_rules.pac.domain import MOST_LISTED, Choices, Domain, declaration, probabilities
from extract_rules.pac.holdout import row_identities
from extract_rules.pac.splits import default_splits
from extract_rules.tables.frames import is_sparse
from extract_rules.tables.headers import as_spelled_in
from extract_rules.tables.one_hot import guessed_groups
from extract_rules.tables.reading import read_table
from extract_rules.tables.sheet import default_names
from extract_rules.wording import quoted

Listing: TypeAlias = tuple[Table, NDArray[np.float64]]
"""Every input that can be drawn, once, with a weight in proportion to its probability."""

_PILOT_ROWS = 5000
_QUANTILES = 1024
_MOST_STATED_VALUES = 32
_MOST_SUPPORT = 200_000
_WITH_NONE = object()
"""The type of a column of objects whose gaps are None, which an imputer does not take for NaN."""


class Distribution(ABC):
    """A source of independent examples. All but `draw` is fixed before any example is drawn."""

    features: tuple[Feature, ...]
    theory = Theory()
    description: str
    """Completes "it disagrees on at most 5% of ..."."""
    _dtypes: dict[str, Any]

    @abstractmethod
    def draw(self, count: int, random: np.random.Generator) -> Table: ...

    @abstractmethod
    def splits(self) -> tuple[Formula, ...]: ...

    @property
    def size(self) -> int | None:
        """The number of distinct inputs, if they can be listed."""
        return None

    @property
    def support(self) -> Table | None:
        """Rows that include every input that can be drawn, if there are few enough."""
        return None

    def listing(self) -> Listing:
        raise InputError(
            f"this needs a finite domain of at most {MOST_LISTED:,} inputs, or rows: "
            "declare one, or let the tree be grown from a sample"
        )

    def frame(self, rows: Table) -> pd.DataFrame:
        """Rows with the column types that the user gave, which are what the black box expects."""
        return as_frame(rows, self._dtypes)

    def contains(self, rows: Table) -> NDArray[np.bool_]:
        """The rows inside the domain that a tree file declares, and that its rules speak of."""
        inside = allowed(self.theory, rows)
        for feature in self.features:
            column = rows.columns[feature.name]
            if feature.categories is not None:
                known = {*feature.categories, *[None] * feature.accepts_missing}
                inside &= np.fromiter(map(known.__contains__, column), bool, len(column))
            elif not feature.accepts_missing:
                inside &= ~np.isnan(column)
        return inside

    def read(self, source: Any) -> Table:
        """More rows with the same columns, which may stray outside the domain."""
        return read_table(source, [Feature(f.name, f.categories) for f in self.features])


class Declared(Distribution):
    """Draws from a `Domain`."""

    def __init__(self, domain: Domain, noun: str = "inputs") -> None:
        self._variables, self._joint = declaration(domain)
        self._size = domain.size
        finite = {name: x for name, x in self._variables.items() if isinstance(x, Choices)}
        self.features = tuple(
            Feature(
                name,
                x.values if name in finite and not x.is_numeric else None,
                accepts_missing=False,
            )
            for name, x in self._variables.items()
        )
        self._dtypes = {name: pd.Series(x.values).dtype for name, x in finite.items()}
        self.theory = Theory(
            tuple(
                _one_of(name, x)
                for name, x in finite.items()
                if x.is_numeric and len(x.values) <= _MOST_STATED_VALUES
            )
        )
        uniform = self._joint is None and all(np.ptp(x.chances) == 0 for x in finite.values())
        self.description = f"{noun} drawn from the declared domain"
        if self._size is not None:
            weighting = "equally likely" if uniform else "with their declared weights"
            self.description = f"the {self._size:,} {noun} ({weighting})"

    @property
    def size(self) -> int | None:
        return self._size if self._size is not None and self._size <= MOST_LISTED else None

    @property
    def support(self) -> Table | None:
        return self._listing[0] if self.size is not None and self.size <= _MOST_SUPPORT else None

    def draw(self, count: int, random: np.random.Generator) -> Table:
        if self._joint is not None:
            rows, weights = self._listing
            return rows.take(random.choice(len(rows), count, p=weights / weights.sum()))
        columns = {
            name: x.array[random.choice(len(x.values), count, p=x.chances)]
            if isinstance(x, Choices)
            else np.asarray(x.rvs(size=count, random_state=random), dtype=np.float64)
            for name, x in self._variables.items()
        }
        return Table(columns, count)

    def splits(self) -> tuple[Formula, ...]:
        levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        landmarks = {
            name: x.array if isinstance(x, Choices) else np.asarray(x.ppf(levels), np.float64)
            for name, x in self._variables.items()
        }
        return default_splits(self.features, landmarks)

    def listing(self) -> Listing:
        return super().listing() if self.size is None else self._listing

    @cached_property
    def _listing(self) -> Listing:
        columns, repeat = {}, self.size or 0
        weights = np.ones(repeat)
        for name, x in self._variables.items():
            repeat //= len(x.values)
            picks = np.arange(len(weights)) // repeat % len(x.values)
            columns[name] = x.array[picks]
            weights *= x.chances[picks] / x.chances.max()
        rows = Table(columns, len(weights))
        if self._joint is not None:
            weights *= probabilities(self._joint(self.frame(rows)), len(rows), "the joint weights")
        return rows.take(weights > 0), weights[weights > 0]


class Observed(Distribution):
    """A distribution whose domain and splits are read off some rows."""

    def __init__(self, rows: Table, source: Any) -> None:
        if not len(rows):
            raise InputError("there are no rows to draw examples from: add some")
        self.rows = rows
        self.features = tuple(_feature(name, column) for name, column in rows.columns.items())
        # A surrogate is defined on inputs like these rows, so their groups are its domain.
        found = (replace(x, source="declared") for x in guessed_groups(self.features, rows))
        domain = Assumptions(theory=Theory(one_hot=tuple(found))).usual(self.features, rows)
        self.theory = domain.theory
        self._dtypes = dtypes_of(source)

    def splits(self) -> tuple[Formula, ...]:
        return default_splits(self.features, self.rows.columns)


class Resampled(Observed):
    """Draws a table's rows with replacement. That speaks of those rows, not of their population."""

    def __init__(self, rows: Table, source: Any, given: Any = None) -> None:
        """`source` is what `rows_for` made of the rows that were `given`."""
        super().__init__(rows, source)
        if is_sparse(given) and not is_sparse(source):
            self.features = tuple(replace(f, absent_is_missing=True) for f in self.features)
        is_file = isinstance(given, str | os.PathLike) and given != "-"
        where = f"of {quoted(Path(given).name)}" if is_file else "given"
        self.description = f"the {len(rows):,} rows {where} (not new rows)"

    @property
    def support(self) -> Table:
        return self.rows

    @property
    def size(self) -> int:
        return len(self._listing[0])

    def draw(self, count: int, random: np.random.Generator) -> Table:
        return self.rows.take(random.integers(len(self.rows), size=count))

    def listing(self) -> Listing:
        return self._listing

    @cached_property
    def _listing(self) -> Listing:
        return distinct(self.rows)


class Sampled(Observed):
    """Draws from `sampler(count, rng)`. A pilot draw, never labelled, fixes domain and splits."""

    description = "inputs drawn by the sampler"

    def __init__(self, sampler: Callable[..., Any], random: np.random.Generator) -> None:
        self._sampler = sampler
        pilot = sampler(_PILOT_ROWS, random)
        super().__init__(_counted(read_table(pilot), _PILOT_ROWS), pilot)

    def draw(self, count: int, random: np.random.Generator) -> Table:
        rows = _counted(self.read(self._sampler(count, random)), count)
        if count > 1 and self._replays(rows):
            raise InputError(
                "the sampler gave the same rows twice, so its draws are not independent: "
                "have it draw from the generator that it is passed"
            )
        return rows

    def _replays(self, rows: Table) -> bool:
        """Whether the rows start as the pilot's did, which chance does not explain."""
        start = np.arange(min(len(rows), len(self.rows)))
        pilot = self.rows.take(start)
        if rows.take(start).fingerprint() != pilot.fingerprint():
            return False
        identities = row_identities(self.rows)
        chances = np.bincount(identities)[identities[start]] / len(identities)
        return bool(np.log(chances).sum() < np.log(1e-12))


def distinct(rows: Table) -> Listing:
    """Each different row once, in order of first appearance, and how often it occurs."""
    _, first, counts = np.unique(row_identities(rows), return_index=True, return_counts=True)
    return rows.take(first), counts.astype(np.float64)


def read_columns(source: Any, names: Sequence[str] | None) -> Table:
    """The columns that a black box reads, by name, or all of them if it names none."""
    rows = read_table(source)
    if names is None:
        return rows
    names = as_spelled_in(rows.columns, names)
    if not rows.columns.keys() >= set(names):
        # Told the names, the reader can take columns by position, and work out dummy columns.
        found = {name: _feature(name, x).categories for name, x in rows.columns.items()}
        return read_table(source, [Feature(name, found.get(name)) for name in names])
    return Table({name: rows.columns[name] for name in names}, len(rows))


def dtypes_of(source: Any) -> dict[str, Any]:
    if not isinstance(source, pd.DataFrame):
        return {}
    if source.columns.equals(pd.RangeIndex(source.shape[1])):
        source = source.set_axis(list(default_names(source.shape[1])), axis=1)
    return {
        str(name): _WITH_NONE if x.dtype == object and is_missing(x.to_numpy()).any() else x.dtype
        for name, x in source.items()
    }


def as_frame(rows: Table, dtypes: dict[str, Any]) -> pd.DataFrame:
    """A frame with the given column types, wherever they hold the values without loss."""
    columns = {}
    for name, column in rows.columns.items():
        gaps = is_missing(column)
        series = columns[name] = pd.Series(np.where(gaps, np.nan, column))
        dtype = dtypes.get(name)
        if dtype is _WITH_NONE:
            columns[name] = pd.Series(np.where(gaps, np.array(None), column), dtype=object)
            continue
        if (
            isinstance(dtype, pd.CategoricalDtype)
            and not series[~gaps].isin(dtype.categories).all()
        ):
            continue
        try:
            typed = series if dtype is None else series.astype(dtype)
        except (TypeError, ValueError):
            continue
        if (typed.isna() == gaps).all() and (typed[~gaps].to_numpy(object) == column[~gaps]).all():
            columns[name] = typed
    return pd.DataFrame(columns)


def _feature(name: str, column: NDArray[Any]) -> Feature:
    gaps = is_missing(column)
    if column.dtype != object and np.isinf(column).any():
        raise InputError(f"the column {quoted(name)} holds an infinity: remove or replace it")
    categories = None
    if column.dtype == object and not gaps.all():
        categories = tuple(sorted(set(column[~gaps].tolist()), key=str))
    return Feature(name, categories, accepts_missing=bool(gaps.any()))


def _one_of(name: str, variable: Choices) -> Statement:
    text = f"{name} in {{{', '.join(map(str, variable.values))}}}"
    return Statement(text, Literal(name, "in", variable.values))


def _counted(rows: Table, count: int) -> Table:
    if len(rows) != count:
        raise InputError(
            f"the sampler gave {len(rows):,} rows when asked for {count:,}: "
            "`sampler(count, rng)` must return exactly `count`"
        )
    return rows

"""The input space: the inputs that a proof speaks of, and where each restriction came from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import And, Formula
from extract_rules.logic.kinds import VoteName
from extract_rules.logic.literals import Function, Linear, Literal, columns_of
from extract_rules.logic.table import Table, holds, is_missing
from extract_rules.logic.theory import OneHot, Statement, Theory

FRACTION = "fractional part"
"""The name of the function by which a condition says that a column holds whole numbers."""


@dataclass(frozen=True, kw_only=True)
class Assumptions:
    """The reading of the model under which a claim holds, and the inputs that it speaks of."""

    vote: VoteName = "model"
    theory: Theory = field(default_factory=Theory)
    allow_missing: bool = False
    """Whether every column may be missing, and not only those in `gaps`."""
    where: Statement | None = None
    """Only the inputs that meet this are spoken of. It is among the theory's statements too."""
    gaps: tuple[str, ...] = ()
    """The columns that may be missing, if the model accepts that."""
    others: tuple[str, ...] = ()
    """The columns that may hold any other category than those listed for them."""
    unnamed: tuple[str, ...] = ()
    """The columns in which the model knows further categories, whose names nobody has given.
    Inputs with those lie outside the space, though nothing was declared."""

    def has_gaps(self, column: str) -> bool:
        return self.allow_missing or column in self.gaps

    def as_printed(self, literal: Literal) -> Literal:
        """Where nothing can be missing, the way that the model would send a gap is noise."""
        has_gaps = any(map(self.has_gaps, columns_of(literal.feature)))
        return literal if has_gaps else replace(literal, missing=False)

    @property
    def guesses(self) -> tuple[OneHot, ...]:
        return tuple(group for group in self.theory.one_hot if group.source == "guess")

    def without(self, groups: Sequence[OneHot]) -> Assumptions:
        return self.with_groups([group for group in self.theory.one_hot if group not in groups])

    def with_groups(self, groups: Sequence[OneHot]) -> Assumptions:
        return replace(self, theory=replace(self.theory, one_hot=tuple(groups)))

    @property
    def opened(self) -> Assumptions:
        """The space without any guess, in which alone "holds" and "none" may be proved."""
        return self.without(self.guesses)

    def widened(self, features: Sequence[Feature], rows: Table) -> Assumptions:
        """The space with these rows in it, but for those that break what the user declared."""
        groups = []
        for group in self.theory.one_hot:
            open_group = replace(group, exhaustive=False)
            fits = obeys(open_group, rows)
            if fits.all() or group.source != "guess":
                groups.append(group if obeys(group, rows)[fits].all() else open_group)
        return replace(
            self.with_groups(groups),
            gaps=_in_order(features, {*self.gaps, *_with_gaps(features, rows)}),
            others=_in_order(features, {*self.others, *_with_others(features, rows)}),
        )

    def usual(self, features: Sequence[Feature], rows: Table | None) -> Assumptions:
        """The part of the space that is like the rows. Pairs and changes are sought here first."""
        if rows is None:
            return replace(self, others=())
        groups = (replace(group, exhaustive=True) for group in self.theory.one_hot)
        narrowest = replace(self.with_groups(list(groups)), gaps=(), others=())
        return narrowest.widened(features, rows)

    def contains(self, features: Sequence[Feature], rows: Table) -> NDArray[np.bool_]:
        kept = allowed(self.theory, rows)
        for feature in features:
            if not self.has_gaps(feature.name):
                kept &= ~is_missing(rows.columns[feature.name])
            if feature.categories is not None and feature.name not in self.others:
                kept &= holds(_is_known(feature), rows)
        return kept

    def conditions(self, features: Sequence[Feature]) -> Iterator[Formula]:
        """What an input of the space meets, `where` apart."""
        grouped = {name for group in self.theory.one_hot for name in group.columns}
        for feature in features:
            has_gaps = self.has_gaps(feature.name)
            if feature.categories is not None and feature.name not in self.others:
                yield replace(_is_known(feature), missing=has_gaps)
            elif not (has_gaps or feature.name in grouped or feature.counts):
                yield Literal(feature.name, "present")
        for group in self.theory.one_hot:
            ones = Linear(tuple((name, 1.0) for name in group.columns))
            yield Literal(ones, "==" if group.exhaustive else "<=", 1.0)
        for line in self.theory.statements:
            if line != self.where and line.source != "marker" and line.formula != And(()):
                yield line.formula
            for name in line.integers:
                yield Literal(Function(FRACTION, (name,), _fraction), "==", 0.0, missing=True)


def obeys(constraint: Statement | OneHot, rows: Table) -> NDArray[np.bool_]:
    """The rows that keep one statement, or one group."""
    if isinstance(constraint, OneHot):
        values = np.array([rows.columns[name] for name in constraint.columns])
        ones = (values == 1).sum(axis=0)
        binary = ((values == 0) | (values == 1)).all(axis=0)
        return np.asarray(binary & (ones == 1 if constraint.exhaustive else ones <= 1))
    kept = holds(constraint.formula, rows)
    for name in constraint.integers:
        column = rows.columns[name]
        kept &= np.isnan(column) | (column == np.floor(column))
    return kept


def allowed(theory: Theory, rows: Table) -> NDArray[np.bool_]:
    """The rows that keep the whole theory."""
    kept = np.ones(len(rows), dtype=bool)
    for statement in theory.statements:
        kept &= obeys(statement, rows)
    for group in theory.one_hot:
        kept &= obeys(group, rows)
    return kept


def closed_categories(
    features: Sequence[Feature], groups: Sequence[OneHot], tables: Sequence[Table]
) -> tuple[str, ...]:
    """The columns and dummy groups in which every row has a category with a name, or a gap."""
    others = {name for rows in tables for name in _with_others(features, rows)}
    columns = (x.name for x in features if x.categories is not None and x.name not in others)
    named = (replace(group, exhaustive=group.other is None) for group in groups)
    return (*columns, *(x.name for x in named if all(obeys(x, rows).all() for rows in tables)))


def _is_known(feature: Feature) -> Literal:
    return Literal(feature.name, "in", feature.categories, missing=True)


def _with_gaps(features: Sequence[Feature], rows: Table) -> Iterator[str]:
    return (x.name for x in features if is_missing(rows.columns[x.name]).any())


def _with_others(features: Sequence[Feature], rows: Table) -> Iterator[str]:
    for feature in features:
        known = feature.categories
        if known is not None and not {*known, None}.issuperset(rows.columns[feature.name].tolist()):
            yield feature.name


def _in_order(features: Sequence[Feature], names: set[str]) -> tuple[str, ...]:
    return tuple(feature.name for feature in features if feature.name in names)


def _fraction(values: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(values - np.floor(values))

"""Rows as saved rules read them, without the model."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.logic import formulas
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import Formula
from extract_rules.logic.literals import Literal, columns_of
from extract_rules.logic.precedence import (
    NO_CLASS,
    inside_the_space,
    space_conditions,
)
from extract_rules.logic.rule_record import RuleSetRecord
from extract_rules.logic.table import Table, holds
from extract_rules.models.unknown_categories import warn_of_unknown_categories
from extract_rules.tables.headers import locate, locate_dummies
from extract_rules.tables.reading import column_names, open_sheet, read_features, read_table
from extract_rules.tables.sheet import Sheet
from extract_rules.writing.phrases import Phraser


def read_rows(rules: RuleSetRecord, data: Any) -> Table:
    """The rows as the rules read them. A table with names needs only the columns that they use."""
    wheres = [rule.where.formula for rule in rules if rule.where is not None]
    used = [x for formula in formulas_of(rules) + wheres for x in formulas.literals(formula)]
    features = rules.features or tuple(_inferred_features(used))
    if _has_names(data) and not all(f.name == f"x{i}" for i, f in enumerate(features)):
        needed = {name for literal in used for name in columns_of(literal.feature)}
        data = open_sheet(data, column_names(features))
        needed |= _held_by(data, formulas.columns(formulas.And(space_conditions(rules))))
        features = tuple(f for f in features if f.name in needed) or features[:1]
    # A rule has an answer for any value, even one that its model would refuse.
    lenient = [replace(f, accepts_missing=True, accepts_unknown=True) for f in features]
    if not lenient:
        return read_table(data)
    sheet = open_sheet(data, column_names(lenient))
    rows = read_features(sheet, lenient).table
    groups = (group for rule in rules for group in rule.assumptions.theory.one_hot)
    warn_of_unknown_categories(sheet, rules.features, groups)
    return rows


def _held_by(sheet: Sheet, names: Sequence[str]) -> set[str]:
    if sheet.names is None:
        return set()
    places = locate(sheet, names)
    return {*places, *locate_dummies(sheet, [x for x in names if x not in places], places.values())}


def _has_names(data: Any) -> bool:
    if isinstance(data, str | os.PathLike):
        return not os.fspath(data).lower().endswith(".npy")
    return any(isinstance(name, str) for name in getattr(data, "columns", ()))


def _inferred_features(literals: Sequence[Literal]) -> Iterator[Feature]:
    """For a file that does not list the model's columns: what its literals imply."""
    tests: dict[str, list[Literal]] = {}
    for literal in literals:
        for name in columns_of(literal.feature):
            tests.setdefault(name, []).append(literal)
    for name, its in tests.items():
        members = tuple(dict.fromkeys(value for literal in its for value in literal.members))
        numeric = any(x.is_threshold or x.feature != name for x in its)
        numeric |= bool(members) and not any(isinstance(value, str) for value in members)
        yield Feature(name, None if numeric else members)


def formulas_of(rules: RuleSetRecord) -> list[Formula]:
    return [rule.formula for rule in rules if rule.formula is not None]


def decide(rules: RuleSetRecord, rows: Table) -> tuple[NDArray[np.intp], NDArray[np.str_]]:
    """The index of each row's class, or NO_CLASS, and how that came about."""
    decision, is_inside = inside_the_space(rules), in_space(rules, rows)
    winners = np.full(len(rows), NO_CLASS, dtype=np.intp)
    contested = np.zeros(len(rows), dtype=bool)
    for case in decision.cases:
        label, selected = rules.classes.index(case.label), is_inside & holds(case.condition, rows)
        winners[selected & (winners == NO_CLASS)] = label
        contested |= selected & (winners != label)
    left_over = winners == NO_CLASS
    if decision.otherwise is not None:
        winners[left_over & is_inside] = rules.classes.index(decision.otherwise)
    unclaimed = np.where(winners == NO_CLASS, "gap", "otherwise")
    return winners, np.where(left_over, unclaimed, np.where(contested, "overlap", "rule"))


def in_space(rules: RuleSetRecord, rows: Table) -> NDArray[np.bool_]:
    """The rows that the rules' proofs speak of, as far as their columns can tell."""
    kept = np.ones(len(rows), dtype=bool)
    for condition in space_conditions(rules):
        try:
            kept &= holds(condition, rows)
        except (KeyError, InputError):
            warnings.warn(
                f"the rules are proved only where {Phraser().formula(condition)}, and that could "
                "not be checked: give those columns, and any `functions`",
                ExtractRulesWarning,
                stacklevel=2,
            )
    return kept

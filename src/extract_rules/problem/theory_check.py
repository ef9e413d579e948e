"""Refuse a theory that no input satisfies, and report the rows that break one."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Sequence

import numpy as np

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.logic import formulas
from extract_rules.logic.features import Feature
from extract_rules.logic.literals import columns_of
from extract_rules.logic.space import obeys
from extract_rules.logic.table import Table, is_missing
from extract_rules.logic.theory import OneHot, Statement, Theory
from extract_rules.problem.setting import Setting
from extract_rules.wording import listed, quoted
from rule_solvers.clock import Clock

_SECONDS = 20.0
_MOST_WARNINGS = 10

_Constraint = Statement | OneHot


def check_theory(setting: Setting) -> None:
    """Raise InputError for a contradictory theory, and warn of each part that rows break."""
    theory = setting.assumptions.theory
    if any(line.source == "declared" for line in theory.statements) and not _has_example(setting):
        try:
            _refuse_contradiction(setting, Clock(_SECONDS))
        except TimeoutError:
            _warn(
                f"could not tell in {_SECONDS:g} s whether any input satisfies the theory; "
                "if none does, a rule on the whole space says nothing"
            )
    if setting.rows is not None:
        _report_rows(theory, setting.rows)


def _has_example(setting: Setting) -> bool:
    """Whether a row with no gaps keeps the theory, which spares loading Z3."""
    if setting.rows is None:
        return False
    gaps = [is_missing(setting.rows.columns[f.name]) for f in setting.features]
    return bool((setting.in_space & ~np.any(gaps, axis=0)).any())


def _refuse_contradiction(setting: Setting, clock: Clock) -> None:
    theory, features = setting.assumptions.theory, setting.features
    # A gap keeps every comparison, so `x > 5` would never clash with `x < 3` if gaps counted.
    spoken_of = {
        name
        for statement in theory.statements
        for literal in formulas.literals(statement.formula)
        if literal.op == "missing"
        for name in columns_of(literal.feature)
    }
    missing, others = spoken_of & setting.may_be_missing, setting.assumptions.others
    core = _clashing([*theory.statements, *theory.one_hot], features, missing, others, clock)
    if core is None:
        return
    for constraint in tuple(core):
        rest = [other for other in core if other is not constraint]
        if len(rest) < len(core) and (smaller := _clashing(rest, features, missing, others, clock)):
            core = smaller
    if (where := setting.assumptions.where) is not None and where in core:
        rivals = " and ".join(_described(other) for other in core if other != where)
        with_theory = f", together with {rivals} of the theory" * bool(rivals)
        raise InputError(f"no input meets `where`, {quoted(where.text)}{with_theory}: change it")
    cause = " and ".join(map(_described, core))
    if len(core) > 1:
        raise InputError(f"the theory is contradictory: {cause} clash; change or remove one")
    hint = ", or add `allow_missing=True`" if spoken_of and not missing else ""
    raise InputError(f"the theory is contradictory: {cause} never holds; change or remove it{hint}")


def _clashing(
    constraints: Sequence[_Constraint],
    features: Sequence[Feature],
    missing: Collection[str],
    others: Collection[str],
    clock: Clock,
) -> list[_Constraint] | None:
    """Constraints that cannot hold together, or None if all can."""
    from extract_rules.trees.input_encoding import InputEncoding
    from rule_solvers.sat.smt import Smt

    # Declarations shape the encoding, so Z3 cannot name them in a core: all of them stay.
    declarations = tuple(c for c in constraints if isinstance(c, Statement) and c.integers)
    groups = tuple(c for c in constraints if isinstance(c, OneHot))
    encoding = InputEncoding(Smt(), features, Theory(declarations, groups), missing, others)
    assumed = {
        index: encoding.formula(constraint.formula)
        for index, constraint in enumerate(constraints)
        if isinstance(constraint, Statement) and not constraint.integers
    }
    if encoding.smt.solve(list(assumed.values()), clock):
        return None
    core = set(encoding.smt.core())
    return [c for i, c in enumerate(constraints) if i not in assumed or assumed[i] in core]


def _report_rows(theory: Theory, rows: Table) -> None:
    constraints: list[_Constraint] = [*theory.statements, *theory.one_hot]
    broken = [(c, np.flatnonzero(~obeys(c, rows))) for c in constraints]
    broken = [(constraint, places) for constraint, places in broken if len(places)]
    for constraint, places in broken[:_MOST_WARNINGS]:
        plural = len(places) > 1
        numbers = listed(map(rows.place, places.tolist()))
        _warn(
            f"{len(places):,} of {len(rows):,} rows {'break' if plural else 'breaks'} "
            f"{_described(constraint)}: {'rows' if plural else 'row'} {numbers}, "
            "counting from 0. A rule on the whole space says nothing of such rows"
        )
    if len(broken) > _MOST_WARNINGS:
        _warn(f"rows break {len(broken) - _MOST_WARNINGS} more parts of the theory")


def _described(constraint: _Constraint) -> str:
    if isinstance(constraint, OneHot):
        return f"the one-hot group {quoted(constraint.name)}"
    if not constraint.line:
        return f"the model's own constraint {quoted(constraint.text)}"
    return f"line {constraint.line} ({quoted(constraint.text)})"


def _warn(message: str) -> None:
    warnings.warn(message, ExtractRulesWarning, stacklevel=2)

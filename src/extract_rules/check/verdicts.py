"""Check one rule, on rows or on the whole space, and say what was found."""

from __future__ import annotations

import typing
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from extract_rules.check.claims import Claim, UnconfirmedError
from extract_rules.check.refutation import is_satisfiable
from extract_rules.errors import InputError, SelfCheckError
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import TRUE, Formula, map_literals
from extract_rules.logic.kinds import Kind, Scope
from extract_rules.logic.literals import Literal, Value
from extract_rules.logic.rule_record import TargetName
from extract_rules.logic.space import Assumptions
from extract_rules.logic.table import Table, holds, is_missing
from extract_rules.options import as_flags
from extract_rules.problem.setting import Setting
from extract_rules.trees.target import Target
from rule_solvers.clock import Clock

CheckStatus: typing.TypeAlias = typing.Literal["holds", "refuted", "unknown"]

_EMPTY = "No input that was checked satisfies it, so it holds without saying anything."
_OUT_OF_TIME = as_flags(
    "Allow more time with `time_limit`, or check it on rows with `data` and `scope='data'`."
)
_UNREAD = as_flags("Time ran out while the rule was read: raise `time_limit`.")
_UNDECIDED = (
    "It could fail only for some values of a named function, or within a rounding error of a "
    "linear test, and no such input was found."
)
_ROUNDED = (
    "It fails only within the model's own rounding of a threshold: with the model's exact "
    "thresholds, as a saved rule has them, it holds."
)


@dataclass(frozen=True, kw_only=True)
class Counterexample:
    """An input, with None for a missing value, on which the rule and the model disagree."""

    values: Mapping[str, Value | None]
    predicted: Value
    rule_holds: bool
    row: int | None
    """Its place among the rows given, from 0, if it is one of them."""
    replayed: bool
    """Whether the original estimator's own `predict` confirmed the class."""


@dataclass(frozen=True, kw_only=True)
class Check:
    """What came of checking one rule."""

    label: Value
    target: TargetName | None = None
    kind: Kind
    scope: Scope
    formula: Formula | None
    """None if time ran out while its text was read."""
    assumptions: Assumptions
    status: CheckStatus = "holds"
    counterexample: Counterexample | None = None
    rows: int | None = None
    errors: int | None = None
    """In the data scope: how many of the `rows` contradict the rule."""
    min_fidelity: float | None = None
    """The share of the rows that it had to agree on, if the user set one."""
    notes: tuple[str, ...] = ()
    drift: Any = field(default=None, repr=False)
    """On other rows than its own: a `Drift`, with its rates then and now."""
    is_list: bool = False
    """Whether it is of a decision list. `formula` then only holds its terms."""
    features: tuple[Feature, ...] = field(default=(), compare=False, repr=False)
    """The columns of the model, whose categories limit a proof."""


def check_on_rows(setting: Setting, rows: Table, claim: Claim, fidelity: float = 1.0) -> Check:
    """`fidelity` is the share of the rows that the rule claims to get right."""
    broken = np.flatnonzero(claim.broken_on(rows))
    check = replace(_passed(setting, claim, "data"), rows=len(rows), errors=len(broken))
    if len(broken) and 1 - len(broken) / len(rows) < fidelity:
        example = _replayed(setting, claim, rows.take(broken[:1]), rows.place(int(broken[0])))
        return replace(check, status="refuted", counterexample=example)
    is_empty = claim.kind == "right" and not holds(claim.formula, rows).any()
    return replace(check, notes=(_EMPTY,)) if is_empty else check


def check_fidelity(setting: Setting, rows: Table, claim: Claim, least: float) -> Check:
    """Whether the rule agrees on a share of the rows that the user chose."""
    check = replace(check_on_rows(setting, rows, claim), min_fidelity=least)
    # As typed, so that 9 of 10 rows reach 0.9.
    if Fraction(len(rows) - (check.errors or 0), len(rows)) >= Fraction(str(least)):
        return replace(check, status="holds", counterexample=None)
    return check


def check_on_space(
    setting: Setting,
    claim: Claim,
    clock: Clock,
    refute: Callable[[Setting, Claim, Clock], Table | None],
) -> Check:
    """`refute` gives an input that breaks a claim, or None once it has proved there is none."""
    check = _passed(setting, claim, "space")
    if setting.rows is not None:
        broken = np.flatnonzero(setting.in_space & claim.broken_on(setting.rows))
        if len(broken):
            first = setting.rows.take(broken[:1])
            example = _replayed(setting, claim, first, first.place(0))
            return replace(check, status="refuted", counterexample=example)
    try:
        found = refute(setting, claim, clock)
    except TimeoutError:
        return replace(check, status="unknown", notes=(_OUT_OF_TIME,))
    except UnconfirmedError:
        return replace(check, status="unknown", notes=(_UNDECIDED,))
    with suppress(TimeoutError, UnconfirmedError):
        if found is None:
            if claim.kind == "right" and not is_satisfiable(setting, claim.formula, clock):
                check = replace(check, notes=(_EMPTY,))
        elif not (exact := _with_exact_thresholds(setting, claim)).broken_on(found)[0]:
            plainer = refute(setting, exact, clock)
            if plainer is None:
                check = replace(check, notes=(_ROUNDED,))
            elif claim.broken_on(plainer)[0]:
                found = plainer
    if found is None:
        return check
    return replace(check, status="refuted", counterexample=_replayed(setting, claim, found, None))


def unread(setting: Setting, kind: Kind, target: Target, scope: Scope) -> Check:
    check = _passed(setting, Claim(TRUE, kind, target), scope)
    return replace(check, formula=None, status="unknown", notes=(_UNREAD,))


def _passed(setting: Setting, claim: Claim, scope: Scope) -> Check:
    return Check(
        label=claim.target.label,
        target=claim.target.name,
        kind=claim.kind,
        scope=scope,
        formula=claim.formula,
        assumptions=setting.assumptions,
        features=tuple(replace(f, as_seen=None) for f in setting.features),
    )


def _with_exact_thresholds(setting: Setting, claim: Claim) -> Claim:
    """The claim with each threshold moved to one of the model's that it cannot tell from it."""
    features = {feature.name: feature for feature in setting.features}

    def exact(literal: Literal) -> Literal:
        as_seen = features[literal.feature].as_seen if isinstance(literal.feature, str) else None
        if as_seen is None or not literal.is_threshold:
            return literal
        cuts = setting.grid.axis(literal).cuts
        alike = cuts[as_seen(cuts) == as_seen(np.array([literal.threshold]))[0]]
        return replace(literal, value=float(alike[-1])) if len(alike) else literal

    return replace(claim, formula=map_literals(claim.formula, exact))


def _replayed(setting: Setting, claim: Claim, example: Table, row: int | None) -> Counterexample:
    predicted, original = claim.target.outcomes(example), None
    # A rule can name numbers that the estimator refuses, such as 1e300 for one in float32.
    with suppress(InputError, ValueError):
        original = claim.target.original_outcomes(example)
    if original not in (None, predicted):
        raise SelfCheckError("the imported model and its own predict differ on an input")
    values = {
        feature.name: None
        if is_missing(column := example.columns[feature.name])[0]
        else column.tolist()[0]
        for feature in setting.features
    }
    return Counterexample(
        values=values,
        predicted=predicted[0],
        rule_holds=bool(holds(claim.formula, example)[0]),
        row=row,
        replayed=original is not None,
    )


def worst_status(statuses: Iterable[CheckStatus]) -> CheckStatus:
    found = set(statuses)
    return "refuted" if "refuted" in found else "unknown" if "unknown" in found else "holds"

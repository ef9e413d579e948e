"""Certify rules that were extracted earlier."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.jobs.rules.result import Rule, RuleSet
from extract_rules.logic import formulas
from extract_rules.logic.features import Feature
from extract_rules.logic.rule_record import RuleRecord, RuleSetRecord, as_rule_set
from extract_rules.logic.table import Table
from extract_rules.logic.theory import OneHot
from extract_rules.models.black_boxes.oracles import Oracle, rows_for
from extract_rules.models.importing import load_model
from extract_rules.models.unknown_categories import warn_of_unknown_categories
from extract_rules.pac.cached_oracle import CachedOracle
from extract_rules.pac.distributions import as_frame, dtypes_of, read_columns
from extract_rules.pac.holdout import Holdout, given_holdout
from extract_rules.pac.options import Certifying
from extract_rules.pac.plan import DEFAULT_DELTA
from extract_rules.pac.rule_certificates import HoldoutTest
from extract_rules.problem.black_boxes import load_black_box
from extract_rules.problem.input_space import rows_where
from extract_rules.problem.preparation import prepare, recorded_options
from extract_rules.problem.setting import Setting
from extract_rules.tables.reading import column_names, open_sheet, read_features, read_table
from extract_rules.trees.model import Model
from extract_rules.wording import listed, quoted

_Result = TypeVar("_Result", bound=Rule | RuleSet)


def _read_holdout(source: object, features: Sequence[Feature], one_hot: Sequence[OneHot]) -> Table:
    sheet = open_sheet(source, column_names(features))
    rows = read_features(sheet, features).table
    warn_of_unknown_categories(sheet, features, one_hot)
    return rows


def certify(
    rules: _Result,
    model: Any,
    holdout: Any,
    *,
    epsilon: float | None = None,
    delta: float = DEFAULT_DELTA,
    data: Any = None,
    trust: bool = False,
    versus: Any = None,
    predictions: str | None = None,
) -> _Result:
    """A rule, or several, with a certificate from rows that neither they nor the model have seen.

    `model` is any black box. Without `epsilon`, the bound that the rows support is certified.
    `delta` is shared among the rules. `data`, the rows that built them, is checked for overlap.
    A rule about two models needs the other as `versus`. With `predictions`, `model` is None.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from extract_rules import strong_rule
    >>> rows, new_rows = np.random.default_rng(0).random((2, 100, 3))
    >>> tree = DecisionTreeClassifier().fit(rows, rows[:, 0] > 0.5)
    >>> rule = strong_rule(tree, rows, label=True)
    >>> certify(rule, tree, new_rows, epsilon=0.1).certificate.certified
    True
    """
    Certifying(epsilon=epsilon, delta=delta)
    if not isinstance(rules, RuleRecord | RuleSetRecord):
        raise InputError(f"cannot certify a {type(rules).__name__}: pass a Rule or a RuleSet")
    given = as_rule_set(rules)
    options = recorded_options(given, model, {"versus": versus, "predictions": predictions})
    if all(value is None for value in options.values()):
        held, masks, is_surrogate = _asked_for_classes(given, model, holdout, data, trust=trust)
    else:
        reading = {"trust": trust, "vote": given[0].assumptions.vote, "one_hot": "none"}
        targets = prepare(model, holdout, options | reading)
        setting, is_surrogate = targets.setting, targets.setting.model.surrogacy is not None
        assert setting.rows is not None
        held = _unused(given, setting.rows, None if data is None else targets.read(data))
        masks = [targets.of_rule(rule).mask(held.rows) for rule in given]
    certified: list[RuleRecord] = []
    for rule, in_class in zip(given, masks, strict=True):
        test = HoldoutTest(
            holdout=held,
            in_class=in_class,
            against="surrogate" if is_surrogate else "model",
            epsilon=epsilon,
            delta=delta,
            shared_among=len(given),
        )
        certified += test.certify_each([rule])
    result = RuleSet._of(replace(given, rules=tuple(certified)))
    return cast(_Result, result[0] if isinstance(rules, RuleRecord) else result)


def _asked_for_classes(
    given: RuleSetRecord, model: Any, holdout: Any, data: Any, *, trust: bool
) -> tuple[Holdout, list[NDArray[np.bool_]], bool]:
    """The holdout, where the model gives each rule's class, and whether it is a surrogate."""
    black_box = _as_voted(load_black_box(model, trust=trust), given)
    oracle = black_box if isinstance(black_box, Oracle) else Oracle(black_box)
    if not isinstance(black_box, Model):
        holdout = rows_for(oracle, holdout)
        data = None if data is None else rows_for(oracle, data)
    held = _holdout_for(given, black_box, oracle, holdout, data)
    cached = CachedOracle(oracle, partial(as_frame, dtypes=dtypes_of(holdout)))
    answers = cached.ask(held.rows)
    is_surrogate = isinstance(black_box, Model) and black_box.surrogacy is not None
    masks = []
    for rule in given:
        if oracle.classes is not None and rule.label not in oracle.classes:
            raise InputError(
                f"the rule is about the class {quoted(rule.label)}, and the model's classes are "
                f"{listed(oracle.classes)}: pass the model that it came from"
            )
        masks.append(np.array([label == rule.label for label in cached.classes])[answers])
    return held, masks, is_surrogate


def _as_voted(black_box: Any, rules: RuleSetRecord) -> Any:
    """The model as the rules read it: a hard vote is not its own `predict`."""
    if not any(rule.assumptions.vote == "hard" for rule in rules):
        return black_box
    model = load_model(black_box)
    return replace(model, ensemble=Setting(model, rules[0].assumptions).ensemble, original=None)


def _holdout_for(
    rules: RuleSetRecord, black_box: Any, oracle: Oracle, holdout: Any, data: Any
) -> Holdout:
    def read(source: Any) -> Table:
        if isinstance(black_box, Model):
            return read_table(source, black_box.ensemble.features)
        return read_columns(source, oracle.columns)

    groups = [group for rule in rules for group in rule.assumptions.theory.one_hot]
    if isinstance(black_box, Model):
        rows = _read_holdout(holdout, black_box.ensemble.features, groups)
    else:
        rows = read(holdout)
        warn_of_unknown_categories(open_sheet(rows, ()), rules.features, groups)
    return _unused(rules, rows, None if data is None else read(data))


def _unused(rules: RuleSetRecord, rows: Table, used: Table | None) -> Holdout:
    """The rows as a holdout, checked against the rules and the rows that built them."""
    for rule in rules:
        tests = (rule.formula, rule.where.formula if rule.where else None)
        needed = formulas.columns(formulas.And(tuple(filter(None, tests))))
        if absent := [name for name in needed if name not in rows.columns]:
            raise InputError(f"the holdout lacks the rule's columns {listed(absent)}: add them")
    wheres = {rule.where for rule in rules}
    if len(wheres) > 1:
        raise InputError("these rules speak of different inputs: certify them one at a time")
    rows = rows_where(wheres.pop(), rows, "held-out row")
    if rows.fingerprint() in {rule.provenance.rows_hash for rule in rules}:
        return given_holdout(rows, rows)
    return given_holdout(rows, used)

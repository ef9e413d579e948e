"""Classify rows with rules alone."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from extract_rules.errors import InputError
from extract_rules.jobs.lists.result import DecisionList
from extract_rules.jobs.output import load_rules
from extract_rules.jobs.rules.result import rules_from
from extract_rules.logic import formulas
from extract_rules.logic.functions import Functions, bind, bind_theory
from extract_rules.logic.literals import Value
from extract_rules.logic.precedence import (
    terms_of,
    usable_rules,
)
from extract_rules.logic.rule_record import RuleRecord, RuleSetRecord
from extract_rules.logic.table import Table, holds
from extract_rules.problem.labels import find_label
from extract_rules.problem.rule_rows import (
    decide,
    formulas_of,
    in_space,
    read_rows,
)
from extract_rules.wording import value_text
from extract_rules.writing.phrases import RulePhraser

if TYPE_CHECKING:
    import pandas as pd


def apply_rules(
    rules: RuleRecord | RuleSetRecord | DecisionList | str | os.PathLike[str],
    data: Any,
    *,
    default: Value | None = None,
    functions: Functions | None = None,
) -> pd.DataFrame:
    """Each row's `class`, the `outcome` and the `terms` that fired, without the model.

    The outcome is "rule"; "overlap" where rules of several classes hold and the widest term wins;
    "otherwise" where no rule holds and only one class is left; or "gap", where the class is
    `default`. A rule for every input leaves a gap outside the space that it was proved for.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from extract_rules import extract
    >>> rows = [[1], [2], [3], [4]]
    >>> tree = DecisionTreeClassifier().fit(rows, ["low", "low", "high", "high"])
    >>> apply_rules(extract(tree, rows), [[0], [9]])["terms"].tolist()
    [('low: x0 <= 2',), ('high: x0 > 2',)]
    """
    import pandas as pd

    if isinstance(rules, str | os.PathLike):
        rules = load_rules(rules, functions=functions)
    if isinstance(rules, DecisionList):
        columns = _by_list(rules, data, default)
    else:
        columns = _by_rules(_bound(rules_from(rules), functions), data, default)
    table = pd.DataFrame(
        {
            name: pd.Series(x, dtype=None if name == "outcome" else object)
            for name, x in columns.items()
        }
    )
    return table.set_axis(data.index) if isinstance(data, pd.DataFrame) else table


def _by_list(found: DecisionList, data: Any, default: Value | None) -> dict[str, Any]:
    if default is not None and found.classes:
        default = found.classes[find_label(found.classes, default)]
    taken, lines = found._taken(data), found._records()
    answers = np.array([*(line["answer"] for line in lines), default], dtype=object)
    outcomes = np.array([*["rule"] * len(found.cases), "otherwise", "gap"])
    terms = [*((f"{value_text(x['answer'])}: {x['term']}",) for x in lines[:-1]), (), ()]
    return {"class": answers[taken], "outcome": outcomes[taken], "terms": [terms[x] for x in taken]}


def _by_rules(found: RuleSetRecord, data: Any, default: Value | None) -> dict[str, Any]:
    fallback = None if default is None else found.classes[find_label(found.classes, default)]
    rows = read_rows(found, data)
    winners, outcomes = decide(found, rows)
    # NO_CLASS indexes the last entry.
    labels = np.array([*found.classes, fallback], dtype=object)[winners]
    return {"class": labels, "outcome": outcomes, "terms": _fired(found, rows)}


def _bound(rules: RuleSetRecord, functions: Functions | None) -> RuleSetRecord:
    if not formulas_of(rules):
        raise InputError("there is no rule to apply, since none was found: extract again")
    if not functions:
        return rules
    bound = []
    for rule in rules:
        where = rule.where and replace(rule.where, formula=bind(rule.where.formula, functions))
        formula = rule.formula and bind(rule.formula, functions)
        space = replace(rule.space, where=where, theory=bind_theory(rule.space.theory, functions))
        bound.append(replace(rule, formula=formula, assumptions=space, proved_for=None))
    return replace(rules, rules=tuple(bound))


def _fired(rules: RuleSetRecord, rows: Table) -> list[tuple[str, ...]]:
    fired: list[list[str]] = [[] for _ in range(len(rows))]
    is_inside = in_space(rules, rows)
    for rule in usable_rules(rules):
        spoken_of = is_inside & holds(rule.where.formula if rule.where else formulas.TRUE, rows)
        for term, _ in terms_of(rule):
            words = RulePhraser(rule, any_rows=True).formula(term)
            named = f"{value_text(rule.label)}: {words}"
            for row in np.flatnonzero(spoken_of & holds(term, rows)).tolist():
                fired[row].append(named)
    return list(map(tuple, fired))

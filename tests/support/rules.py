"""Rules written by hand, and random ones over a table with awkward names, for testing output."""

import numpy as np
import pandas as pd

from extract_rules.jobs.rules.result import Rule, rules_from
from extract_rules.logic import formulas
from extract_rules.logic import rule_record as logic
from extract_rules.logic.formulas import And, Or
from extract_rules.logic.literals import Linear, Literal
from extract_rules.logic.rule_record import Objective, Provenance
from extract_rules.logic.space import Assumptions
from extract_rules.logic.table import Table

QUOTES = 'it\'s "x"; --'
MARKUP = "<b>"
NUMERIC = (QUOTES, "größe (cm)", "a\\b")
CATEGORIES = (QUOTES, MARKUP, "NA", "日本", "")
NUMBERS = (-2.5, 0.0, 0.1, 0.30000000000000004, 1.5000000596046448, 14.7, 4975.0, 1e-7, 1e22)


def make_rule(formula, label="yes", **fields):
    size = None if formula is None else formulas.size(formula)
    defaults = {
        "kind": "strong",
        "scope": "data",
        "form": "dnf",
        "status": "unknown" if formula is None else "optimal",
        "objective": Objective("literals", "min", size, size),
        "lower_bound": size,
        "assumptions": Assumptions(),
        "provenance": Provenance(version="0"),
    }
    return Rule(label=label, formula=formula, **defaults | fields)


def rule_set(*rules, classes=()):
    labels = tuple(dict.fromkeys([*classes, *(rule.label for rule in rules)]))
    return rules_from(logic.rule_set(rules, logic.Origin(labels)))


def awkward_rows(random, count=200):
    """The same rows as a frame and as a table, with values at and beside each threshold."""
    values = np.array([*NUMBERS, *np.nextafter(NUMBERS, np.inf), np.nan, np.nan, np.nan])
    columns = {name: random.choice(values, count) for name in NUMERIC}
    columns[MARKUP] = random.choice(np.array([*CATEGORIES, "other", None], dtype=object), count)
    return pd.DataFrame(columns), Table(columns, count)


def random_literal(random):
    def pick(choices):
        return choices[random.integers(len(choices))]

    missing = bool(random.integers(2))
    op = pick(("<=", ">", "<=", ">", "==", "!=", "in", "not in", "missing", "present"))
    if op in ("<=", ">"):
        linear = Linear(((NUMERIC[0], 0.1), (NUMERIC[1], -3.0)))
        return Literal(pick((*NUMERIC, linear)), op, pick(NUMBERS), missing)
    if op in ("missing", "present"):
        return Literal(pick((*NUMERIC, MARKUP)), op)
    name, values = pick(((MARKUP, CATEGORIES), (MARKUP, CATEGORIES), (NUMERIC[0], NUMBERS)))
    value = pick(values) if op in ("==", "!=") else (pick(values), pick(values))
    return Literal(name, op, value, missing)


def random_formula(random, depth=3):
    if depth == 0:
        return random_literal(random)
    parts = (random_formula(random, random.integers(depth)) for _ in range(random.integers(4)))
    return (And, Or)[random.integers(2)](tuple(parts))


def random_rule(random, label="yes", **fields):
    form = ("dnf", "cnf", "any")[random.integers(3)]
    groups = [
        [random_literal(random) for _ in range(random.integers(1, 4))]
        for _ in range(random.integers(4))
    ]
    formula = {"dnf": formulas.dnf(groups), "cnf": formulas.cnf(groups)}.get(form)
    return make_rule(formula or random_formula(random), label, form=form, **fields)

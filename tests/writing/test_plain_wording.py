"""The plainest wording is still true of the model, and reads back."""

import re
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier as Tree

import extract_rules as er
from extract_rules.logic import rule_record as logic
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import cnf, dnf
from extract_rules.logic.literals import Literal
from extract_rules.logic.rule_record import Coverage, Objective
from extract_rules.logic.syntax.reading import parse_formula
from extract_rules.logic.table import Table, holds
from support.rules import make_rule

STUMPS = {
    "tree": lambda: Tree(max_depth=1),
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=1, max_depth=1, n_jobs=1),
    "lightgbm": lambda: lightgbm.LGBMClassifier(n_estimators=1, n_jobs=1, verbose=-1),
}


def formula_of(rule):
    return re.match(r".*(\n    .*)*", er.render(rule))[0].split("  ", 2)[2]


@pytest.mark.parametrize("family", STUMPS)
@pytest.mark.parametrize(
    "values", [(0, 1), (274, 275), (23, 24), (-1, 0), (48.2, 48.4), (0.4, 0.5)]
)
def test_weak_rules_have_plain_numbers_that_are_true_at_the_edge(family, values):
    model = STUMPS[family]().fit(pd.DataFrame({"x": np.repeat(values, 40)}), np.repeat([0, 1], 40))
    for label, weak in [(0, "right"), (1, "right"), (0, "left"), (1, "left")]:
        (rule,) = er.extract(model, label=label, weak=weak)
        text = formula_of(rule)
        assert re.fullmatch(r"x [<>]=? -?\d+(\.\d\d?)?", text)
        edges = np.array([float(text.split()[-1]), rule.terms[0][0].threshold, *values])
        x = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
        says, printed = model.predict(pd.DataFrame({"x": x})) == label, eval(text, {"x": x})
        assert not (printed & ~says if weak == "right" else says & ~printed).any(), text
        assert printed[2 + label], text


@pytest.mark.parametrize(("family", "text"), [("tree", "x > 274"), ("xgboost", "x >= 275")])
def test_whole_columns_get_whole_numbers(family, text):
    rows = pd.DataFrame({"x": np.repeat([274, 275], 40), "flag": np.tile([0, 1], 40)})
    model = STUMPS[family]().fit(rows, rows.x > 274)
    assert formula_of(er.strong_rule(model, label=1, theory="integer x")) == text
    by_flag = STUMPS[family]().fit(rows, rows.flag)
    assert formula_of(er.strong_rule(by_flag, rows, label=1)) == "flag > 0"


def test_the_float_below_zero_is_not_printed():
    assert formula_of(make_rule(dnf([[Literal("x", "<=", -5e-324)]]))) == "x < 0"


def test_the_other_category_is_named_unless_a_row_has_a_third():
    rows = pd.DataFrame({"records": ["no", "yes"] * 10})
    encoder = OneHotEncoder(handle_unknown="ignore", drop=["yes"])
    model = make_pipeline(encoder, Tree()).fit(rows, rows.records == "yes")
    assert formula_of(er.strong_rule(model, rows, label=True)) == "records = yes"
    third = pd.DataFrame({"records": ["no", "yes", "lost"]})
    with pytest.warns((er.ExtractRulesWarning, UserWarning)):
        shown = [
            er.strong_rule(model, third, label=True),
            er.strong_rule(model, rows, label=True, holdout=third),
        ]
    assert [formula_of(rule) for rule in shown] == ["records != no"] * 2


@pytest.mark.parametrize("seed", range(40))
def test_marks_short_sets_and_wrapped_lines_read_back(seed):
    random = np.random.default_rng(seed)
    known = ("a", "a†", "a rather long name of a category", "and another, quite as long", "e")
    features = (Feature("c", known), Feature("d", known), Feature("x"))
    columns = {name: random.choice(np.array([*known, None]), 400) for name in "cd"}
    rows = Table(columns | {"x": random.choice([0, 1, 2, 3, np.nan], 400)}, 400)

    def literal():
        name, missing = "cdx"[random.integers(3)], bool(random.integers(2))
        some = tuple(known[i] for i in random.permutation(5)[: random.integers(1, 5)])
        test = ("<=", float(random.integers(3))) if name == "x" else ("in", some)
        found = Literal(name, *test, missing)
        return found.negated() if random.integers(2) else found

    form, build = [("dnf", dnf), ("cnf", cnf)][seed % 2]
    formula = build([[literal() for _ in range(4)] for _ in range(3)])
    origin = logic.Origin(("yes",), features, closed=("c", "d"))
    (rule,) = logic.rule_set([make_rule(formula, form=form)], origin)
    text = formula_of(rule)
    assert "missing" not in text
    assert er.render(rule).count("Or the value is missing") == 1
    assert holds(parse_formula(text, features), rows).tolist() == holds(formula, rows).tolist()


def test_a_bound_that_says_nothing_is_left_out():
    seen = Coverage(rows=4000, class_rows=900, covered=600, wrongly_covered=98)
    rule = make_rule(dnf([[Literal("x", ">", 1.0)]]), kind="approximate", coverage=seen)
    for bound, is_shown in [(1, False), (300, True)]:
        objective = Objective("errors", "min", 398, bound)
        text = er.render(replace(rule, status="feasible", objective=objective))
        assert ("at least" in text) == is_shown

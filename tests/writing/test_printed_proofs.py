"""What is printed as proved is true of its very digits, and names all that it assumes."""

import json
import re
import warnings
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import sparse
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier as Tree

import extract_rules as er
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import dnf
from extract_rules.logic.literals import Literal
from extract_rules.logic.space import Assumptions
from extract_rules.logic.syntax.reading import parse_formula
from extract_rules.logic.table import Table, holds
from extract_rules.logic.theory import OneHot, Theory
from extract_rules.writing.phrases import RulePhraser
from support.rules import make_rule

ODD = [
    *("a", "b", "a, b", "a > 1", "a and b", "a - b", "0", "1e3", "-1", "+", "1.5", "#1", "a#"),
    *("'q'", "`q", "“q”", "(a)", "a (b)", "a)", "[a]", "{a}", "not", "Not b", "never married"),
    *(
        "true",
        "always_on",
        "at most one of us",
        "integer",
        "~a",
        "a\nb",
        "\x1b",
        " a",
        "日本",
        "≥ 5",
    ),
    *("a|b", "a & b", "a\\b", "a is missing", "x" * 250, "a_b", "a=b", "50%", "a/b", "a*2", "→"),
]
SMALL = {"n_estimators": 3, "max_depth": 2, "random_state": 0}
FAMILIES = {
    "tree": lambda: Tree(max_depth=3, random_state=0),
    "forest": lambda: ensemble.RandomForestClassifier(**SMALL),
    "extra trees": lambda: ensemble.ExtraTreesClassifier(**SMALL),
    "boosting": lambda: ensemble.GradientBoostingClassifier(**SMALL, learning_rate=1),
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(
        max_iter=3, max_depth=2, learning_rate=1
    ),
    "xgboost": lambda: xgboost.XGBClassifier(**SMALL, learning_rate=1, n_jobs=1),
    "lightgbm": lambda: lightgbm.LGBMClassifier(**SMALL, learning_rate=1, n_jobs=1, verbose=-1),
}
QUESTIONS = [
    {},
    {"form": "cnf"},
    {"weak": "right"},
    {"weak": "left"},
    {"weak": "left", "longest": True, "max_terms": 2},
]


def printed(rule):
    """The headline and the indented lines under it."""
    return re.match(r".*(\n    .*)*", er.render(rule))[0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", FAMILIES)
def test_a_printed_rule_survives_verify(family, seed):
    random, gaps = np.random.default_rng([seed, len(family)]), seed == 1 and family != "boosting"
    x, y, kind, *categories = random.choice(ODD, 6, replace=False).tolist()
    rows = pd.DataFrame({x: random.integers(-3, 4, 200) / 10, y: random.integers(0, 5, 200) * 25.0})
    rows[kind] = random.choice(categories, 200)
    labels = (rows[x] > 0) & (rows[y] > 30) | (rows[kind] == categories[0]) & (rows[x] <= -0.2)
    rows[x] = rows[x].mask(gaps & (random.random(200) < 0.15))
    encoding = make_column_transformer(
        (OneHotEncoder(sparse_output=False), [kind]),
        (StandardScaler() if seed == 2 else "passthrough", [x, y]),
    )
    pipeline = make_pipeline(encoding, FAMILIES[family]()).fit(rows, labels.astype(int))
    model, data = er.load_model(pipeline), rows if seed else None
    for options in QUESTIONS:
        reading = {"scope": "space", "allow_missing": gaps}
        (rule,) = er.extract(model, data, label=1, time_limit=1, **reading, **options)
        if rule.formula is None:
            assert "longest" in options
            continue
        (check,) = er.verify(model, printed(rule), **reading).checks
        assert (check.status, check.kind, check.notes) == ("holds", rule.kind, ()), printed(rule)
        if data is not None:
            same = er.apply_rules(replace(rule, formula=check.formula, form="any"), rows)
            assert same["class"].equals(er.apply_rules(rule, rows)["class"])
        for other in rule.alternatives:
            text = RulePhraser(rule).formula(er.And(other.term))
            assert text in str(rule)
            assert er.verify(model, text, label=1, weak="right", **reading)


@pytest.mark.parametrize("name", ODD)
def test_odd_names_read_back_even_beside_each_other(name):
    random = np.random.default_rng(0)
    numbers = {other: random.choice([-2.0, 0.0, 1.0, 2.0, np.nan], 300) for other in ODD}
    rows = Table(numbers | {"c": random.choice(np.array([*ODD, None]), 300)}, 300)
    features = [*map(Feature, ODD), Feature("c", tuple(ODD))]
    for term in (
        [Literal(name, ">", 1.0)],
        [Literal(name, ">", -1.0, True), Literal(name, "<=", 1.0, True), Literal("b", ">", 0.0)],
        [Literal("c", "in", (name, "a", "b"))],
        [Literal("c", "==", name), Literal("b", "<=", 1.0)],
    ):
        text = RulePhraser(make_rule(None)).formula(er.And(tuple(term)))
        read = parse_formula(text, features)
        assert holds(read, rows).tolist() == holds(dnf([term]), rows).tolist(), text


@pytest.mark.parametrize("name", ["age", "never", "0"])
def test_dummies_read_back_beside_a_column_of_their_name(name):
    group = OneHot(name, (f"{name}_old", f"{name}_young"), ("old", "young"))
    rule = make_rule(None, assumptions=Assumptions(theory=Theory(one_hot=(group,))))
    term = er.And((Literal(group.columns[0], "<=", 0.5, True), Literal(name, ">", 3.0)))
    features = [Feature(column) for column in (name, *group.columns)]
    read = parse_formula(RulePhraser(rule).formula(term), features, one_hot=[group])
    assert read.parts[0] == Literal(group.columns[0], "==", 0.0)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"label": 1, "weak": "right"}, "1  ⇐  x >= 3"),
        ({"label": 0, "weak": "right"}, "0  ⇐  x <= 2.5"),
        ({"label": 1, "weak": "left"}, "1  ⇒  x > 2.5"),
        ({"label": 0, "weak": "left"}, "0  ⇒  x < 3"),
        ({"label": 1}, "1  ⇔  x > 2.5000001192092896"),
        ({"label": 1, "theory": "integer x"}, "1  ⇔  x > 2"),
    ],
)
def test_thresholds_are_as_short_as_the_claim_allows(options, text):
    tree = Tree().fit(pd.DataFrame({"x": [1, 2, 3, 4]}), [0, 0, 1, 1])
    rules = er.extract(tree, **options)
    assert printed(rules) == text
    assert str(er.verify(tree, rules)).startswith(text + "\n")


def test_a_saved_decimal_on_the_wrong_side_is_not_printed():
    term = [Literal("x", ">", 2.5000001192092896, shown=2.5)]
    assert printed(make_rule(dnf([term]), kind="right")).endswith("x > 2.5000001192092896")


@pytest.fixture
def jobs():
    rows = pd.DataFrame({"job": ["fixed", "temp"] * 20, "town": ["a", "a", "b", "c"] * 10})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), Tree(random_state=0))
    return model.fit(rows, rows.job == "temp"), rows


def test_a_proof_names_the_known_categories(jobs, tmp_path):
    rule = er.strong_rule(jobs[0], label=True)
    er.save(rule, tmp_path / "rule.json")
    for shown in (rule, er.load_rules(tmp_path / "rule.json"), er.verify(jobs[0], rule)):
        assert re.search(r"Assumed: .*job in {fixed, temp}[.;]", str(shown))
    assert all("fixed, temp" in er.render(rule, format) for format in ("html", "latex"))


def test_every_statement_of_a_theory_is_named():
    lines = [f"x0 > -{n}" for n in range(9)]
    text = str(er.extract(Tree().fit([[1], [2]], [0, 1]), theory=lines))
    assert all(line in text for line in lines)


@pytest.mark.parametrize("column", ["job", "town"])
def test_apply_and_a_holdout_warn_of_an_unknown_category(jobs, column, tmp_path):
    model, rows = jobs
    rule, new = er.strong_rule(model, label=True), rows.copy()
    new.loc[3, column] = "gig"
    er.save(rule, tmp_path / "rule.json")
    new.to_csv(tmp_path / "new.csv", index=False)
    for use in (
        lambda: er.apply_rules(rule, new),
        lambda: er.apply_rules(tmp_path / "rule.json", tmp_path / "new.csv"),
        lambda: er.strong_rule(model, label=True, holdout=new),
        lambda: er.certify(rule, model, new),
    ):
        with pytest.warns(er.ExtractRulesWarning, match=f"{column}.*gig"):
            use()
    with warnings.catch_warnings(action="error"):
        er.apply_rules(rule, rows)
        er.apply_rules(rule, rows[["job"]])


def test_apply_warns_of_a_category_that_has_no_dummy(jobs):
    rows = pd.get_dummies(jobs[1])
    rules = er.extract(Tree().fit(rows, rows.job_temp), rows, one_hot="job,town")
    new = pd.DataFrame({"job": ["gig", "temp", "fixed"]})
    with pytest.warns(er.ExtractRulesWarning) as caught:
        er.apply_rules(rules, new)
    assert any("does not know ('gig')" in str(warning.message) for warning in caught)
    with pytest.warns(er.ExtractRulesWarning, match="on 1 of the rows, 'job' has none"):
        er.apply_rules(rules, pd.get_dummies(new))


@pytest.mark.parametrize("weak", [None, "right", "left"])
def test_a_class_that_only_gaps_get_is_not_said_never_to_occur(weak):
    tree = Tree().fit([[0], [1], [np.nan], [np.nan]], [0, 0, 1, 1])
    assert "x0 is missing" in str(er.extract(tree, label=1, weak=weak))
    constant = Tree().fit([[0], [0], [0]], [0, 0, 1])
    assert "--allow-missing" not in str(er.extract(constant, weak=weak))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [({"feature": "jobb"}, "'jobb'.*did you mean 'job'"), ({"op": ">", "value": 1}, "numbers")],
)
def test_a_rule_file_must_fit_its_own_features(jobs, change, complaint, tmp_path):
    document = json.loads(er.render(er.strong_rule(jobs[0], label=True), "json"))
    document["rules"][0]["terms"][0][0].update(change)
    (tmp_path / "rule.json").write_text(json.dumps(document))
    with pytest.raises(er.InputError, match=complaint):
        er.apply_rules(tmp_path / "rule.json", jobs[1])


def test_a_saved_rule_reads_a_sparse_matrix_as_its_model_does(tmp_path):
    rows = sparse.csr_matrix(np.tile([[0.0], [1.0], [2.0]], (40, 1)))
    model = FAMILIES["xgboost"]().fit(rows, [1, 0, 1] * 40)
    er.save(er.extract(model, rows), tmp_path / "rules.json")
    assert er.apply_rules(tmp_path / "rules.json", rows)["class"].tolist() == [1, 0, 1] * 40


def test_a_theory_can_lengthen_a_weak_rule():
    rows = pd.DataFrame(
        [(a, b, c) for a in (0, 1) for b in (0, 1) for c in (0, 1)], columns=[*"abc"]
    )
    tree = Tree().fit(rows, rows.a | rows.b & rows.c)
    assert er.right_weak_rule(tree, label=1).size == 1
    assert er.right_weak_rule(tree, label=1, theory="a <= 0").size == 2

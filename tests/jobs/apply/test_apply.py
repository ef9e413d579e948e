"""Rules at work without their model: `apply`, and the scikit-learn estimator."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from extract_rules import InputError, RuleExtractor, apply_rules, extract, save
from extract_rules.logic.formulas import dnf
from extract_rules.logic.literals import Function, Literal
from extract_rules.logic.rule_record import Coverage
from support.rules import make_rule, rule_set

ROWS = pd.DataFrame({"x": [1, 5, 9, np.nan]}, index=list("abcd"))
SMALL, LARGE = dnf([[Literal("x", "<=", 6.0)]]), dnf([[Literal("x", ">", 4.0)]])


def covering(rows, wrongly=0):
    return Coverage(
        rows=100,
        class_rows=rows,
        covered=rows,
        wrongly_covered=wrongly,
        term_rows=(rows + wrongly,),
    )


def test_the_widest_term_settles_an_overlap_and_a_gap_has_no_class():
    rules = rule_set(
        make_rule(SMALL, "small", coverage=covering(10)),
        make_rule(LARGE, "large", coverage=covering(90)),
    )
    applied = apply_rules(rules, ROWS)
    assert applied["class"].to_dict() == {"a": "small", "b": "large", "c": "large", "d": None}
    assert applied["outcome"].tolist() == ["rule", "overlap", "rule", "gap"]
    assert applied["terms"]["b"] == ("small: x <= 6", "large: x > 4")
    assert apply_rules(rules, ROWS, default="small")["class"]["d"] == "small"


def test_the_more_precise_of_two_approximate_rules_wins():
    rules = rule_set(
        make_rule(LARGE, "large", kind="approximate", coverage=covering(80, wrongly=10)),
        make_rule(SMALL, "small", kind="approximate", coverage=covering(10)),
    )
    assert apply_rules(rules, ROWS)["class"]["b"] == "small"


@pytest.mark.parametrize(
    ("kind", "classes", "expected"),
    [
        ("strong", ("yes", "no"), ["yes", "yes", "no", "no"]),
        ("strong", ("yes", "no", "maybe"), ["yes", "yes", None, None]),
        ("right", ("yes", "no"), ["yes", "yes", None, None]),
        ("left", ("yes", "no"), [None, None, "no", "no"]),
    ],
)
def test_one_rule_gives_only_the_classes_that_follow_from_it(kind, classes, expected):
    rules = rule_set(make_rule(SMALL, kind=kind), classes=classes)
    assert apply_rules(rules, ROWS)["class"].tolist() == expected


def test_a_named_function_must_be_registered(tmp_path):
    rule = make_rule(dnf([[Literal(Function("root", ("x",)), ">", 2.0)]]))
    save(rule, tmp_path / "rule.json")
    with pytest.raises(InputError, match="'root' is not registered"):
        apply_rules(tmp_path / "rule.json", ROWS)
    applied = apply_rules(tmp_path / "rule.json", ROWS, functions={"root": np.sqrt})
    assert applied["class"].tolist() == [None, "yes", "yes", None]


def test_saved_rules_repeat_the_model_on_frames_and_arrays(staff, tmp_path):
    forest, rows = staff
    save(extract(forest, rows), tmp_path / "rules.json")
    for data in (rows[rows.columns[::-1]].assign(extra="x"), rows.to_numpy(float)):
        applied = apply_rules(tmp_path / "rules.json", data)
        assert applied["class"].tolist() == forest.predict(rows).tolist()


def test_only_the_columns_that_the_rules_use_are_needed(staff):
    forest, rows = staff
    rules = extract(forest, rows, label="high", weak="right")
    applied = apply_rules(rules, rows[["job_pilot"]])
    assert applied["class"].notna().tolist() == rows.job_pilot.tolist()
    with pytest.raises(InputError, match="job_pilot"):
        apply_rules(rules, rows[["age"]])


def test_the_command_reports_overlaps_and_gaps(command):
    save(rule_set(make_rule(SMALL, "small"), make_rule(LARGE, -1)), "rules.json")
    table = "x,y\n1,a\n5,a\n9,a\n,a\n"
    result = command("apply rules.json -", input=table)
    assert result.stdout.splitlines() == [
        "row,class,outcome,terms",
        "0,small,rule,small: x <= 6",
        "1,small,overlap,small: x <= 6;' -1: x > 4",
        "2,-1,rule,'-1: x > 4",
        "3,,gap,",
    ]
    assert result.stderr.count("on 1 (25.0%)") == 2
    document = json.loads(command("apply rules.json - --format json", input=table).stdout)
    assert document["outcomes"] == {"rule": 2, "otherwise": 0, "overlap": 1, "gap": 1}
    assert document["rows"][3] == {"class": None, "outcome": "gap", "terms": []}


@parametrize_with_checks([RuleExtractor(DecisionTreeClassifier(max_depth=3, random_state=0))])
def test_the_estimator_follows_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_a_fitted_model_is_used_as_it_is(staff):
    forest, rows = staff
    extractor = RuleExtractor(forest).fit(rows)
    assert extractor.estimator_ is forest
    assert extractor.predict(rows).tolist() == forest.predict(rows).tolist()


def test_a_grid_search_over_budgets_keeps_a_frozen_model(staff):
    forest, rows = staff
    search = GridSearchCV(RuleExtractor(FrozenEstimator(forest)), {"budget": [1, 4]}, cv=2)
    search.fit(rows, forest.predict(rows))
    assert search.best_params_ == {"budget": 4}
    assert search.best_estimator_.estimator_ is forest


def test_in_a_pipeline_and_around_one():
    rows = pd.DataFrame({"job": ["a", "b", "c"] * 10, "age": np.arange(30.0)})
    labels = (rows.job == "b") & (rows.age > 10)
    encoder = make_column_transformer((OneHotEncoder(), ["job"]), (StandardScaler(), ["age"]))
    forest = RandomForestClassifier(5, bootstrap=False, random_state=0)
    inside = make_pipeline(encoder, RuleExtractor(forest)).fit(rows, labels)
    around = RuleExtractor(make_pipeline(encoder, forest)).fit(rows, labels)
    assert inside.score(rows, labels) == around.score(rows, labels) == 1
    assert "job = b" in str(around.rules_)

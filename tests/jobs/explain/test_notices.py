"""What an applicant reads: ids, scores, wording, sensible advice, and who has no way out."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import extract_rules as er
from extract_rules.cli.main import run


@cache
def lender():
    """Incomes of 40 to 44 are approved by a quirk. Nobody under 21 is."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"income": random.integers(30, 100, 1500), "age": random.integers(18, 40, 1500)}
    )
    good = ((rows.income > 60) | rows.income.between(40, 44)) & (rows.age > 20)
    return DecisionTreeClassifier().fit(rows, np.where(good, "approve", "decline")), rows


def applicant(income, age=30, **options):
    model, rows = lender()
    return er.explain(model, pd.DataFrame({"income": [income], "age": [age]}), rows, **options)


@pytest.mark.parametrize("income", [45, 35])
@pytest.mark.parametrize("options", [{}, {"only_up": "income"}])
def test_the_advice_is_to_earn_enough_for_good(income, options):
    change = applicant(income, **options)[0].change
    assert (change.values, change.lasts, change.is_quirk) == ({"income": 61}, True, False)


def test_a_narrow_window_is_offered_last_with_both_ends():
    found = applicant(35, actions={"income": {"move": "up", "max": 55}})
    assert found[0].change.is_window and found[0].change.lasts is False
    assert "income from 40 to 44 (now 35)" in str(found) and "only in this range" in str(found)


def test_advice_against_the_grain_is_called_a_quirk():
    found = applicant(45, actions={"income": {"max": 55}})
    assert found[0].change.values == {"income": 44} and "a quirk of the model" in str(found)


def test_actions_leave_the_reason_alone():
    actions = {"income": {"move": "up", "by": 3, "reason": "Income is too low"}}
    limited = applicant(50, actions=actions)
    assert limited[0].reason == applicant(50)[0].reason and limited[0].change.status == "none"
    assert "Income is too low (income <= 60)" in str(limited)
    assert "too low (income > " not in str(limited)


@pytest.mark.parametrize("sure", [False, True])
def test_an_excluded_column_is_not_named_and_that_is_said(sure):
    found = applicant(80, 19, exclude="age", sure=sure)
    assert all(x.feature != "age" for x in found[0].reason.term)
    assert found[0].reason.left_out == ("age",) and "would have been named: age" in str(found)


def test_who_has_no_way_out_is_proved():
    model, rows = lender()
    found = er.explain(model, rows[:200], label="decline", fixed="age", only_up="income")
    stored = json.loads(found.to_json())["no_change"]
    assert (stored["rows"], stored["proved"]) == ((rows.age[:200] <= 20).sum(), True)
    assert [[x["feature"] for x in term] for term in stored["rule"]["terms"]] == [["age"]]


def test_a_rule_that_only_fits_the_rows_is_not_called_proved():
    model, rows = lender()
    rows = pd.DataFrame({"income": [50] * 8 + [59] * 8, "age": [33] * 8 + [25] * 8})
    actions = {"income": {"move": "up", "by": 5}, "age": {"move": "fixed"}}
    found = er.explain(model, rows, lender()[1], actions=actions)
    assert found.no_change.rows == 8 and found.no_change.rule and not found.no_change.proved
    assert "not proved of others" in str(found)


def test_ids_and_scores_reach_every_output(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.to_pickle(lender()[0], "model.pkl")
    lender()[1][:40].assign(case=[f"{x:03}" for x in range(40)]).to_csv("rows.csv", index=False)
    (tmp_path / "actions.toml").write_text('\ufeff[income]\r\nmove = "up"\r\nstep = 10\r\n')
    printed = {}
    for name in ("text", "json", "csv", "html"):
        flags = ["--id", "case", "--actions", "actions.toml", "--row", "7", "--format", name]
        assert run(["explain", "model.pkl", "rows.csv", *flags]) == 0
        printed[name] = capsys.readouterr().out
        assert "007" in printed[name]
    stored = json.loads(printed["json"])
    assert stored["rows"][0]["score"] == lender()[0].predict_proba(lender()[1][7:8])[0, 1]
    assert (stored["cut_off"], stored["actions"]) == (0.5, {"income": {"move": "up", "step": 10}})


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({"income": {"mov": "up"}}, "under 'income'.*unknown field `mov`"),
        ({"income": {"move": "upward"}}, "under 'income'.*'upward'.*move"),
        ({"income": {"step": 0}}, "under 'income'.*step"),
        ({"income": {"min": 5, "max": 1}}, "'income' has a min above its max"),
        ({"income": {"order": ["a"]}}, "'income' has an order, but the model reads numbers"),
        ({"incom": {}}, "did you mean 'income'"),
    ],
)
def test_a_bad_action_names_its_key_and_its_fault(actions, message):
    with pytest.raises(er.InputError, match=message):
        applicant(50, actions=actions)

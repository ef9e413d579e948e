"""Errors, swaps and drift against pandas, and the report that holds them."""

import hashlib
import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import binomtest, fisher_exact
from sklearn.tree import DecisionTreeClassifier

import extract_rules as er
from extract_rules.cli.main import run
from extract_rules.logic.rates import Rate, significant


def book(seed=0, count=4000, lift=0.4):
    """Outcomes are noisier for the young of one town, who are a twentieth of the rows."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {"income": random.normal(50, 15, count).round(), "age": random.integers(20, 70, count)}
    )
    rows["town"] = pd.Categorical(random.choice(["a", "b", "c", "<d>"], count))
    planted = (rows.town == "<d>") & (rows.age < 30)
    flips = random.random(count) < 0.05 + lift * planted
    return rows, ((rows.income > 60) != flips).astype(int), planted


@cache
def models():
    rows = book(1)[0]
    fit = LGBMClassifier(n_estimators=15, verbose=-1, n_jobs=1).fit
    old = LGBMClassifier(n_estimators=15, verbose=-1, n_jobs=1).fit(rows, (rows.income > 60) * 1)
    return old, fit(rows, (rows.income > np.where(rows.age > 50, 52, 63)) * 1)


def test_the_tests_match_scipy_and_allow_for_their_number():
    exact = fisher_exact([[9, 11], [10, 70]], alternative="greater").pvalue
    assert Rate(9, 20).chance_of_exceeding(Rate(10, 80)) == pytest.approx(exact)
    assert significant([0.04, 0.001, 0.03]) == [False, True, False]
    assert significant([0.04, 0.001, 0.02]) == [True, True, True]


def test_a_planted_segment_is_found_with_its_held_out_interval():
    (rows, paid, _), (new, later, planted) = book(), book(2)
    found = er.describe(
        models()[0], rows.assign(paid=paid), errors="paid", holdout=new.assign(paid=later)
    ).answer
    inside = new.eval(found.to_frame().term[0].replace('= "<d>"', '== "<d>"'))
    assert (inside & planted).sum() > 0.8 * max(inside.sum(), planted.sum())
    wrong = (models()[0].predict(new) != later)[inside]
    exact, ours = binomtest(int(wrong.sum()), len(wrong)).proportion_ci(), found.segments[0].inside
    assert (ours.value, ours.low, ours.high) == pytest.approx((wrong.mean(), *exact))


def test_a_regressor_has_segments_too():
    rows, _, planted = book()
    truth = rows.income + np.random.default_rng(0).normal(size=len(rows)) * (1 + 4 * planted)
    model = LGBMRegressor(verbose=-1, n_jobs=1).fit(rows, rows.income)
    found = er.report(model, rows.assign(truth=truth), outcome="truth", time_limit=3)
    assert {x.feature for x in found.sections["errors"].segments[0].term} == {"age", "town"}
    assert list(found.sections) == ["model", "rule", "errors"] and not found.failures


def test_noise_gives_hardly_any_finding():
    findings = 0
    for seed in range(20):
        rows, paid, _ = book(seed, 1000, lift=0)
        findings += bool(
            er.describe(models()[0], rows.assign(paid=paid), errors="paid").answer.segments
        )
    assert findings <= 1


@pytest.mark.parametrize("threshold", [None, 0.3])
def test_the_table_has_both_directions_and_their_rows(threshold):
    (old, new), (rows, paid, _) = models(), book()
    found = er.describe(
        old, rows.assign(paid=paid), versus=new, outcome="paid", threshold=threshold
    )
    first, second = (x.predict_proba(rows)[:, 1] >= (threshold or 0.5) for x in (old, new))
    table = json.loads(found.answer.to_json())["table"]
    for cell, own in zip(
        table, (~first & ~second, ~first & second, first & ~second, first & second), strict=True
    ):
        assert (cell["rows"], cell["observed"]["value"]) == (
            own.sum(),
            pytest.approx(paid[own].mean()),
        )
        if cell["first"] != cell["second"]:
            assert cell["places"] == np.flatnonzero(own).tolist()
            assert "age" in json.dumps(cell["rule"]["terms"])
    rule = er.extract(old, rows, versus=new, budget=2, threshold=threshold)
    assert json.loads(rule.to_json())["swaps"]["counts"][0][1] == (~first & second).sum()


def test_a_rule_that_stopped_finding_its_class_does_not_hold():
    rows = book()[0][["income", "age"]]
    model = DecisionTreeClassifier().fit(rows, (rows.income > 60) | (rows.age > 66))
    rule = er.approximate_rule(model, rows, label=True, budget=1)
    later = book(3)[0][["income", "age"]]
    assert er.verify(model, rule, later, min_fidelity=0.9)
    found = er.verify(model, rule, later.assign(income=later.income - 20), min_fidelity=0.9)
    assert found.status == "refuted" and "Refuted: its recall fell" in str(found)
    assert "Holds" not in str(found)
    shifts = json.loads(found.to_json())["checks"][0]["drift"]["shifts"]
    assert [x["significant"] for x in shifts[:3]] == [True, False, True]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (rows, paid, _), later = book(count=1500), book(5, 500)[0]
    rows.assign(paid=paid, sex=np.where(rows.income > 45, "m", "f")).to_csv("rows.csv", index=False)
    later.assign(income=later.income + 10).to_csv("new.csv", index=False)
    for name, model in zip(("old", "next"), models(), strict=True):
        pd.to_pickle(model, f"{name}.pkl")
    return tmp_path


def test_the_report_holds_each_jobs_own_json(files):
    flags = (
        "--data rows.csv --outcome paid --versus old.pkl --ignores age --groups sex --new new.csv"
    )
    assert run(["report", "next.pkl", *flags.split(), "-o", "report.json"]) == 1
    stored = json.loads((files / "report.json").read_text())
    assert list(stored["sections"]) == [
        "model",
        "rule",
        "errors",
        "versus",
        "audit",
        "examples",
        "drift",
    ]
    alone = er.audit("next.pkl", "rows.csv", ignores="age", groups="sex")
    assert (
        stored["sections"]["audit"]["checks"][0]["moves"]
        == json.loads(alone.to_json())["checks"][0]["moves"]
    )
    assert (
        stored["hashes"]["rows.csv"][7:]
        == hashlib.sha256((files / "rows.csv").read_bytes()).hexdigest()
    )
    assert sorted(stored["command"].split()[3:]) == sorted(flags.split())
    assert any("class's share rose" in line for line in stored["findings"])


def test_a_section_that_fails_loses_no_other(files, capsys):
    flags = ["--data", "rows.csv", "--ignores", "agee", "--outcome", "paid", "-o", "report.html"]
    assert run(["report", "old.pkl", *flags]) == 2
    page = (files / "report.html").read_text()
    assert "did you mean 'age'" in capsys.readouterr().err and "Where it errs" in page
    assert "is missing" in page and "<d>" not in page


def test_with_no_time_every_section_is_still_there(files):
    found = er.report("old.pkl", "rows.csv", ignores="age", new="new.csv", time_limit=0)
    assert not found.failures and "<article>" in found.to_html()


def test_the_models_file_is_enough(files):
    found = er.report("old.pkl", increasing="income")
    assert list(found.sections) == ["model", "rule", "audit"] and "estimated" in found.findings[0]

"""`audit` on fitted models, judged by their own `predict`."""

import json
import pickle
from importlib.resources import files

import jsonschema
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from extract_rules import InputError, audit


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "income": random.integers(10, 40, 300),
            "debt": random.integers(0, 10, 300),
            "sex": random.choice(["f", "m"], 300),
        }
    )
    merit = rows.income - 2 * rows.debt + 4 * (rows.sex == "m") + random.normal(0, 5, 300)
    return rows, merit


def schema(name):
    return json.loads((files("extract_rules") / "schemas" / f"{name}.schema.json").read_text())


@pytest.mark.parametrize("threshold", [None, 0.3, 0.5])
@pytest.mark.parametrize("kind", [XGBClassifier, LGBMClassifier])
def test_monotone_constraints_are_proved_and_their_absence_is_refuted(loans, kind, threshold):
    rows, labels = loans[0][["income", "debt"]], (loans[1] > 18).astype(int)
    quiet = {"verbose": -1, "min_child_samples": 3, "n_jobs": 1} if kind is LGBMClassifier else {}
    bound = kind(n_estimators=20, monotone_constraints=(1, -1), **quiet).fit(rows, labels)
    assert audit(bound, increasing="income", decreasing="debt", threshold=threshold)
    assert audit(bound, decreasing="income", label=0, threshold=threshold)
    free = kind(n_estimators=20, **quiet).fit(rows, labels)
    (check,) = audit(free, increasing="income", threshold=threshold).checks
    pair = pd.DataFrame(check.pair)
    assert (check.label, check.replayed) == (1, True)
    assert pair.income[0] < pair.income[1]
    assert pair.debt[0] == pair.debt[1]
    assert (free.predict_proba(pair)[:, 1] >= (threshold or 0.5)).tolist() == [True, False]


def test_a_regressor_with_and_without_a_range(loans):
    rows = loans[0][["income", "debt"]]
    model = HistGradientBoostingRegressor(max_iter=10, monotonic_cst=[1, -1]).fit(rows, loans[1])
    found = audit(model, increasing=["income", "debt"], ignores="debt")
    assert [check.status for check in found.checks] == ["refuted", "holds", "refuted"]
    check = found.checks[2]
    assert list(check.outcomes) == model.predict(pd.DataFrame(check.pair)).tolist()
    assert check.outcomes[0] > check.outcomes[1]
    assert audit(model, increasing="income", above=18)
    assert audit(model, increasing="income", below=18, label=False)
    assert not audit(model, increasing="income", above=15, below=20)
    assert audit(model, ignores="debt", above=1000)


def test_rows_are_counted_as_predict_counts_them(loans):
    rows, merit = loans
    encoder = make_column_transformer((OneHotEncoder(), ["sex"]), remainder="passthrough")
    booster = GradientBoostingClassifier(n_estimators=15, random_state=0)
    model = make_pipeline(encoder, booster).fit(rows, np.where(merit > 18, "yes", "no"))
    flips = model.predict(rows.assign(sex="f")) != model.predict(rows.assign(sex="m"))
    found = audit(model, rows, ignores="sex")
    (check,) = found.checks
    assert (check.rows, check.row) == (flips.sum(), flips.argmax())
    assert check.pair[0] == rows.iloc[check.row].to_dict()
    assert check.rule.coverage.class_rows == flips.sum()
    assert 0 < check.rule.size <= 6
    assert "proxies" in str(found)
    assert pickle.loads(pickle.dumps(found)).to_json() == found.to_json()
    document = json.loads(found.to_json())
    jsonschema.validate(document, schema("audit"))
    rules = {"format": "extract-rules/2", "classes": [False, True]}
    jsonschema.validate({**rules, "rules": [document["checks"][0]["rule"]]}, schema("rules"))


def test_a_column_with_splits_that_never_tips_a_decision():
    rows = pd.DataFrame({"defaulted": [0, 0, 1, 1] * 20, "sex": [0, 1] * 40})
    repaid = np.arange(80) // 4 < np.tile([15, 18, 1, 6], 20)
    model = GradientBoostingClassifier(n_estimators=30).fit(rows, repaid)
    found = audit(model, ignores="sex")
    assert found
    assert "Each tree" not in str(found)
    assert not audit(model, ignores="sex", threshold=0.8)
    assert audit(model, ignores="sex", threshold=0.8, theory=["defaulted = 1"])


def test_gaps_count_where_the_rows_have_them():
    rows = pd.DataFrame({"age": [20, 30, 40, np.nan] * 5, "town": 0})
    model = XGBClassifier(n_estimators=5, min_child_weight=0).fit(rows, rows.age.isna())
    (check,) = audit(model, rows, ignores="age", theory=["age < 45"]).checks
    assert (check.rows, check.pair[1]["age"]) == (20, None)
    found = audit(model, rows, ignores="age", theory=["age < 45 and age is present"])
    assert found
    assert "Left out: 5 rows" in str(found)


def test_a_theory_that_allows_no_pair_is_pointed_out():
    rows = pd.DataFrame({"a": [0, 1], "b": [0, 1]})
    theory = ["a in {0, 1}", "a = 1 <-> b > 0.5"]
    tree = DecisionTreeClassifier().fit(rows.assign(b=0), [0, 1])
    assert "says little" in str(audit(tree, ignores="a", theory=theory))
    assert "says little" in str(audit(tree, ignores="a", where="a = 1"))
    narrow = audit(tree, ignores="a", where="a > 3")
    assert narrow
    assert "says little" not in str(narrow)


def test_the_command(command):
    refuted = command("audit forest.pkl --ignores job --ignores age,hours --data rows.csv")
    assert refuted.exit_code == 1
    assert "job: from " in refuted.output
    assert refuted.output.count("Such a change exists for") == 2
    named = command("audit forest.pkl --ignores job --one-hot job --format json")
    pair = json.loads(named.stdout)["checks"][0]["pair"]
    assert [x["job_cook"] + x["job_nurse"] + x["job_pilot"] for x in pair] == [1, 1]
    line = "audit forest.pkl --increasing age --class high --one-hot auto"
    assert command(line).exit_code == 0
    assert command(line + " --time-limit 0").exit_code == 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "nothing to audit: add --ignores"),
        ("--ignores agee", "did you mean 'age'?"),
        ("--ignores ,", "must be names of columns"),
        ("--increasing age", "add --class"),
        ("--increasing job --class high", "have no order"),
        ("--ignores job_cook --one-hot job", "cannot change alone"),
        ("--ignores age --above 3", "predicts classes"),
    ],
)
def test_bad_requests(command, flags, message):
    result = command(f"audit forest.pkl {flags}")
    assert result.exit_code == 2
    assert message in result.output


def test_what_cannot_be_proved_is_refused(loans):
    rows, labels = loans[0][["income", "debt"]], pd.qcut(loans[1], 3, labels=False)
    with pytest.raises(InputError, match="given as `data`"):
        audit(LogisticRegression().fit(rows / 10, labels), ignores="debt")
    with pytest.raises(InputError, match="leave out `threshold`"):
        audit(
            XGBClassifier(n_estimators=2).fit(rows, labels), ignores="debt", threshold=0.5, label=1
        )

"""Moves, worst cases, conditions and groups, against every input put to the model's own predict."""

import itertools
import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.stats import binomtest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import extract_rules as er
from extract_rules.logic.table import Table, holds

EVERY = pd.DataFrame(itertools.product(range(6), repeat=3), columns=list("abc")).astype(float)


@cache
def fitted(kind, seed):
    random = np.random.default_rng(seed)
    rows = EVERY.sample(300, replace=True, random_state=seed).reset_index(drop=True)
    score = rows.a + rows.b - 2 * (rows.a == 3) * (rows.c > 2) + random.normal(size=300)
    if kind == "number":
        return GradientBoostingRegressor(n_estimators=8, random_state=0).fit(rows, score), rows
    model = XGBClassifier(n_estimators=6, max_depth=3, n_jobs=1)
    if kind == "forest":
        model = RandomForestClassifier(4, max_depth=4, random_state=0)
    return model.fit(rows, (score > 5).astype(int)), rows


def numbers(model, rows, label):
    return model.predict(rows) if label is None else model.predict_proba(rows)[:, label]


@pytest.mark.parametrize("has_rows", [True, False])
@pytest.mark.parametrize(
    ("kind", "label", "way"),
    [
        ("boosted", 1, 1),
        ("boosted", 0, -1),
        ("boosted", 0, 1),
        ("forest", 1, 1),
        ("number", None, 1),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_the_worst_move_and_its_bound(seed, kind, label, way, has_rows):
    model, rows = fitted(kind, seed)
    start, asked = rows[:25] if has_rows else EVERY, {("decreasing", "increasing")[way > 0]: "a"}
    falls = [
        way * (numbers(model, start, label) - numbers(model, start.assign(a=x), label))[start.a < x]
        for x in range(6)
    ]
    largest = np.concatenate(falls).max(initial=0)
    worst = er.audit(model, start if has_rows else None, label=label, **asked).checks[0].worst
    assert worst.size == pytest.approx(largest, abs=1e-6)
    assert largest - 1e-6 <= worst.bound <= largest + 2e-3
    if largest:
        before, after = numbers(model, pd.DataFrame(worst.pair).astype(float), label)
        assert way * (before - after) == pytest.approx(worst.size, abs=1e-6)


def test_the_search_finds_a_worst_move_that_no_made_up_row_shows(monkeypatch):
    monkeypatch.setattr("extract_rules.jobs.audit.worst._MADE_UP_ROWS", 1)
    test_the_worst_move_and_its_bound(0, "boosted", 1, 1, has_rows=False)


@pytest.mark.parametrize("kind", ["boosted", "number"])
def test_moves_count_who_gains_and_who_loses(kind):
    model, rows = fitted(kind, 0)
    found = json.loads(er.audit(model, rows, ignores="a").to_json())["checks"][0]["moves"]
    assert len(found) == 30
    for move in found:
        own = rows[rows.a == move["from"]]
        rises = model.predict(own.assign(a=move["to"])) - model.predict(own)
        assert (move["rows"], move["gain"], move["lose"]) == (
            len(own),
            sum(rises > 0),
            sum(rises < 0),
        )


@pytest.mark.parametrize("seed", [0, 1])
def test_a_condition_holds_on_every_input_that_meets_it(seed):
    model, rows = fitted("boosted", seed)
    found = er.audit(model, rows[:60], ignores="c")
    every = Table({name: EVERY[name].to_numpy() for name in EVERY}, len(EVERY))
    inside = EVERY[holds(found.checks[0].condition.formula, every)]
    assert found.status == "refuted" and len(inside) and "proved for every input" in str(found)
    assert all((model.predict(inside.assign(c=x)) == model.predict(inside)).all() for x in range(6))


def test_with_no_rows_the_share_is_an_estimate():
    model, rows = fitted("boosted", 0)
    found, real = er.audit(model, ignores="a"), er.audit(model, rows, ignores="a").checks[0]
    assert found.checks[0].estimate == pytest.approx(real.rows / len(rows), abs=0.08)
    assert found.checks[0].rows is None and "an estimate" in str(found)


@cache
def staff():
    random = np.random.default_rng(0)
    sex = random.choice(["f", "m"], 3000)
    rows = pd.DataFrame({"skill": random.normal(size=3000), "noise": random.normal(size=3000)})
    rows["hours"] = random.normal(size=3000) + 2 * (sex == "m")
    model = LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1)
    return model.fit(rows, 2 * rows.skill + rows.hours > 2), rows.assign(sex=sex)


def test_groups_have_exact_intervals_and_the_planted_proxy_first(tmp_path):
    model, rows = staff()
    rows.to_csv(tmp_path / "rows.csv", index=False)
    found = er.audit(model, tmp_path / "rows.csv", groups="sex")
    check = json.loads(found.to_json())["checks"][0]
    gets = pd.Series(model.predict(rows.drop(columns="sex"))).groupby(rows.sex)
    for line in check["rates"]:
        own = gets.get_group(line["group"])
        assert (line["rows"], line["rate"]) == (len(own), own.mean())
        exact = binomtest(int(own.sum()), len(own)).proportion_ci()
        assert (line["low"], line["high"]) == pytest.approx(tuple(exact))
    assert check["ratio"] == pytest.approx(gets.mean().min() / gets.mean().max())
    assert check["proxies"][0]["column"] == "hours" and check["proxies"][0]["closes"] > 0.8
    assert {x["feature"] for term in check["rule"]["terms"] for x in term} == {"hours"}
    assert (check["status"], found.status, bool(found)) == ("measured", "measured", True)


def test_groups_may_be_dummies_or_numbers_that_the_model_reads():
    rows = pd.get_dummies(staff()[1]).astype(float)
    model = DecisionTreeClassifier(max_depth=2).fit(rows, rows.sex_m + (rows.skill > 1) > 0)
    by_sex, by_skill = er.audit(model, rows, groups=["sex", "skill"]).checks
    assert [(name, x.share == 1) for name, x in by_sex.rates] == [("f", False), ("m", True)]
    assert [x.rows for _, x in by_skill.rates] == [750] * 4
    with pytest.raises(er.InputError, match="no column 'age'"):
        er.audit(model, rows, groups="age")

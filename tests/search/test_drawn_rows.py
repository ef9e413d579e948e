"""Rows drawn from a model's counts resemble those that it was fitted to."""

import json
import math
import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from xgboost import XGBClassifier, XGBRegressor

import extract_rules as er
from extract_rules.cli.main import run
from extract_rules.problem.preparation import prepare
from extract_rules.search.space.drawn_rows import two_draws
from rule_solvers.clock import Clock


@cache
def people():
    """Skewed and correlated, so that an even spread over the cells would be far off."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"debt": random.poisson(2, 4000) ** 2.0, "noise": random.random(4000)})
    rows["income"] = (rows.debt + random.exponential(10, 4000)).round()
    rows["job"] = pd.Categorical(random.choice(list("abc"), 4000, p=[0.8, 0.15, 0.05]))
    merit = (rows.income - 2 * rows.debt) / 4 + 3 * (rows.job != "a") + random.logistic(size=4000)
    rows.loc[random.random(4000) < 0.1, "income"] = np.nan
    return rows, merit


def booster(kind, **options):
    return kind(n_estimators=20, max_depth=3, enable_categorical=True, n_jobs=1, **options)


@cache
def fitted(name):
    rows, merit = people()
    if name == "dummies":
        rows = pd.get_dummies(rows)
    model, answers = {
        "xgboost": (booster(XGBClassifier), merit > 4),
        "weighted": (booster(XGBClassifier, scale_pos_weight=6), merit > 4),
        "three classes": (booster(XGBClassifier), np.digitize(merit, [0, 4])),
        "poisson": (
            booster(XGBRegressor, objective="count:poisson"),
            np.exp(merit.clip(-6, 9) / 3).round(),
        ),
        "lightgbm": (LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1), merit > 4),
        "histogram": (HistGradientBoostingClassifier(max_iter=20), merit > 4),
        "dummies": (RandomForestClassifier(15, max_depth=5, random_state=0), merit > 4),
    }[name]
    return model.fit(rows, answers), rows


@pytest.mark.parametrize(
    "name", ["xgboost", "weighted", "three classes", "poisson", "lightgbm", "histogram", "dummies"]
)
def test_drawn_rows_are_spread_as_the_training_rows_are(name):
    model, rows = fitted(name)
    setting = prepare(
        model, None, {"one_hot": "job" if name == "dummies" else None}, needs_range=False
    ).setting
    drawn = pd.DataFrame(two_draws(setting, 0, Clock(math.inf))[0].columns).astype(rows.dtypes)
    real, made = model.predict(rows).astype(float), model.predict(drawn).astype(float)
    assert abs(made.mean() - real.mean()) < 0.12 * real.std()
    usual = drawn.job_a if name == "dummies" else drawn.job == "a"
    assert usual.mean() == pytest.approx(0.8, abs=0.06)
    if name == "dummies":
        assert (drawn.filter(like="job").sum(axis=1) == 1).all()


def test_a_rule_from_the_file_alone_is_an_estimate(tmp_path):
    model, rows = fitted("xgboost")
    rule = er.approximate_rule(model, label=1, budget=2, time_limit=1)
    assert (rule.scope, rule.status, rule.objective.bound) == ("typical", "feasible", None)
    assert rule.certificate is None and rule.provenance.rows_hash is None
    assert "Estimated" in str(rule) and "Proved" not in str(rule) and "9,000" not in str(rule)
    real = (er.apply_rules(rule, rows)["class"] == model.predict(rows)).mean()
    assert rule.coverage.fidelity == pytest.approx(real, abs=0.03)
    er.save(rule, tmp_path / "rule.json")
    assert er.load_rules(tmp_path / "rule.json")[0] == rule
    assert er.verify(model, rule, rows, min_fidelity=0.8)


def test_a_file_without_counts_asks_for_rows():
    model = er.load_model(fitted("xgboost")[0])
    trees = tuple(replace(tree, samples=0 * tree.samples) for tree in model.ensemble.trees)
    model = replace(model, ensemble=replace(model.ensemble, trees=trees))
    with pytest.raises(er.InputError, match=r"keeps no counts.*add `data`"):
        er.extract(model, budget=3)


def test_the_bare_command_fits_on_one_screen(tmp_path, capsys):
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(fitted("lightgbm")[0]))
    assert run([str(tmp_path / "model.pkl")]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 30 and lines[0].startswith("model.pkl: 20 trees over 4 columns")
    assert "noise" not in lines[1].split(",")[0] and any("Estimated" in line for line in lines)


def test_a_narrow_proof_has_a_typical_rule_beside_it():
    model, rows = fitted("lightgbm")
    rule = er.right_weak_rule(model, label=False)
    stored = json.loads(rule.to_json())["rules"][0]
    assert (stored["scope"], stored["typical"]["scope"]) == ("space", "typical")
    covered = (er.apply_rules(rule.typical, rows)["outcome"] == "rule").to_numpy()
    assert covered.mean() > 0.3 and model.predict(rows[covered]).mean() < 0.05

"""Decision lists, against enumeration, and through every way of applying them."""

import json
import sqlite3
from functools import cache
from importlib.resources import files
from itertools import combinations

import duckdb
import numpy as np
import pandas as pd
import pytest
from jsonschema import Draft202012Validator
from lightgbm import LGBMClassifier, LGBMRegressor
from referencing import Registry, Resource
from scipy.stats import beta
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import extract_rules as er
from extract_rules.cli.main import run


def tiny(seed, kind, count=14):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.integers(3, size=(count, 3)), columns=list("abc"))
    said = random.integers(3, size=count) if kind == "class" else random.normal(size=count).round(1)
    tree = (DecisionTreeClassifier if kind == "class" else DecisionTreeRegressor)(random_state=0)
    return tree.fit(rows, said), rows


def least_losses(model, rows, longest=9, support=1, weights=None):
    """By trying every list of tests between two values."""
    said, weights = model.predict(rows), np.ones(len(rows)) if weights is None else weights
    tests = [frozenset(np.flatnonzero(rows[x] <= cut)) for x in rows for cut in (0, 1)]
    tests += [frozenset(range(len(rows))) - test for test in tests]

    def loss(part):
        own, its = said[sorted(part)], weights[sorted(part)]
        if not len(own):
            return 0
        if hasattr(model, "classes_"):
            return min(its[own != label].sum() for label in set(own)) / weights.sum()
        return its @ (own - np.average(own, weights=its)) ** 2

    @cache
    def best(left, size):
        options = [loss(left)]
        for length in range(1, min(size, longest) + 1):
            for taken in {left.intersection(*term) for term in combinations(tests, length)}:
                if len(taken) >= support:
                    options.append(loss(taken) + best(left - taken, size - length))
        return min(options)

    everyone = frozenset(range(len(rows)))
    scale = 1 if hasattr(model, "classes_") else loss(everyone)
    return lambda size: best(everyone, size) / scale


@pytest.mark.parametrize("kind", ["class", "number"])
@pytest.mark.parametrize("seed", range(6))
def test_a_small_budget_is_proved_best(seed, kind):
    model, rows = tiny(seed, kind)
    longest, support = [(None, None), (1, None), (None, 3)][seed % 3]
    weights = np.random.default_rng(seed).integers(1, 4, len(rows)) * 1.0 if seed > 2 else None
    least = least_losses(model, rows, longest or 9, support or 1, weights)
    for budget in range(5):
        found = er.decision_list(
            model,
            rows,
            budget=budget,
            cuts="data",
            max_term_size=longest,
            min_support=support,
            weights=weights,
        )
        assert found.status == "optimal" and found.size <= budget
        assert found.loss == pytest.approx(least(budget), abs=1e-5)


@pytest.mark.parametrize("kind", ["class", "number"])
@pytest.mark.parametrize("seed", range(3))
def test_annealing_alone_finds_the_best_list(seed, kind, monkeypatch):
    monkeypatch.setattr("extract_rules.search.rows.lists._WORK_FOR_PROOFS", 0)
    model, rows = tiny(seed, kind, 20)
    found = er.decision_list(model, rows, budget=5, cuts="data", time_limit=20)
    assert found.loss == pytest.approx(least_losses(model, rows)(5), abs=1e-5)
    assert found.status == "feasible" or found.loss == 0


@pytest.mark.parametrize("fidelity", [1, 0.8])
@pytest.mark.parametrize("seed", range(8))
def test_the_bound_on_size_is_true(seed, fidelity, monkeypatch):
    if seed % 2:
        monkeypatch.setattr("extract_rules.search.rows.lists._WORK_FOR_PROOFS", 0)
    model, rows = tiny(seed, "class", 10)
    least = least_losses(model, rows, 3)
    shortest = next(size for size in range(20) if least(size) <= 1 - fidelity + 1e-9)
    found = er.decision_list(model, rows, min_fidelity=fidelity, cuts="data", max_term_size=3)
    assert (found.predict(rows) == model.predict(rows)).mean() >= fidelity
    assert found.lower_bound <= shortest <= found.size
    assert (found.status == "optimal") == (found.lower_bound == found.size)


def test_no_exact_list_is_proved_where_rows_clash():
    model, rows = tiny(0, "class")
    assert er.decision_list(model, rows, min_fidelity=1, exclude="a,b").status == "none"
    assert er.decision_list(model, rows, min_fidelity=1, budget=1).status == "none"


def test_an_exact_list_is_no_longer_than_all_strong_rules_but_the_longest():
    model, rows = tiny(1, "class", 60)
    sizes = sorted(rule.size for rule in er.extract(model, rows))
    assert er.decision_list(model, rows, min_fidelity=1).size <= sum(sizes[:-1])


@cache
def homes(count=600, seed=0):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {"area": random.normal(90, 30, count).round(1), "age": random.integers(60, size=count)}
    )
    rows["town's"] = pd.Categorical(random.choice(["east", "o'er", "west"], count))
    price = rows.area - rows.age + 30 * (rows["town's"] == "west")
    rows.loc[random.random(count) < 0.2, "area"] = np.nan
    rows.loc[random.random(count) < 0.1, "town's"] = np.nan
    return rows, price + 40 * rows.area.isna()


@cache
def fitted(kind):
    rows, price = homes()
    if kind == "number":
        return LGBMRegressor(n_estimators=20, verbose=-1, n_jobs=1).fit(rows, price)
    grades = pd.qcut(price, 3, ["low", "mid", "high"]).astype(str)
    return LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1).fit(rows, grades)


@pytest.mark.filterwarnings("ignore::extract_rules.ExtractRulesWarning")
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("class", {}),
        ("number", {}),
        ("number", {"bands": "50,90"}),
        ("class", {"where": "age < 40"}),
    ],
)
def test_sql_pandas_apply_and_the_saved_file_agree(kind, options, tmp_path):
    found = er.decision_list(fitted(kind), homes()[0], budget=7, time_limit=0.4, **options)
    er.save(found, tmp_path / "list.json")
    assert er.load_rules(tmp_path / "list.json") == found
    new = homes(200, 1)[0].astype({"town's": object})
    new.loc[:20, "town's"] = "north"
    expected = er.apply_rules(tmp_path / "list.json", new)["class"].tolist()
    assert found.predict(new).tolist() == expected
    assert (None in expected) == ("where" in options)
    query = f"SELECT {er.render(found, 'sql')} FROM new"
    assert "ELSE NULL" not in query
    with sqlite3.connect(":memory:") as database:
        new.to_sql("new", database)
        assert [x for (x,) in database.execute(query)] == expected
    assert [x for (x,) in duckdb.sql(query).fetchall()] == expected
    assert eval(er.render(found, "pandas"), {"pd": pd, "df": new}).tolist() == expected
    assert er.verify(fitted(kind), tmp_path / "list.json", homes()[0])
    assert not er.verify(fitted(kind), found, homes()[0], min_fidelity=0.999)
    schemas = {
        x: json.loads((files("extract_rules") / "schemas" / f"{x}.schema.json").read_text())
        for x in ("rules", "list")
    }
    registry = Registry().with_resource(
        "rules.schema.json", Resource.from_contents(schemas["rules"])
    )
    Draft202012Validator(schemas["list"], registry=registry).validate(json.loads(found.to_json()))


def test_one_certificate_covers_the_whole_list():
    model, new = fitted("class"), homes(300, 2)[0]
    found = er.decision_list(model, homes()[0], budget=4, holdout=new, time_limit=0.4)
    errors = int((found.predict(new) != model.predict(new)).sum())
    assert found.certificate.errors == errors
    assert found.certificate.epsilon == pytest.approx(beta.ppf(0.95, errors + 1, 300 - errors))
    with pytest.warns(er.ExtractRulesWarning, match="also in the data"):
        repeated = er.decision_list(model, new, budget=1, holdout=new, time_limit=0.1)
    assert not repeated.certificate.certified


def test_a_regressor_gets_held_out_figures_and_no_certificate():
    model, new = fitted("number"), homes(300, 2)[0]
    found = er.decision_list(model, homes()[0], budget=4, holdout=new, time_limit=0.4)
    said, given = model.predict(new), found.predict(new)
    assert found.certificate is None
    assert found.holdout.loss == pytest.approx(np.mean((said - given) ** 2) / said.var())
    first = found.holdout.cases[0]
    assert (first.low, first.high) == (
        said[given == first.answer].min(),
        said[given == first.answer].max(),
    )


def test_a_frontier_gains_at_each_size():
    found = er.decision_list(fitted("class"), homes()[0], budget=5, frontier=True, time_limit=1)
    losses = [one.loss for one in found.frontier]
    assert losses == sorted(set(losses), reverse=True) and len(losses) > 3
    assert "<svg" in found.to_html()


def test_black_boxes_and_columns_of_predictions():
    rows = homes()[0][["age"]].assign(size=np.arange(600) % 7)
    model = LinearRegression().fit(rows, rows.age)
    by_model = er.decision_list(model, rows, budget=2)
    for other in (
        er.decision_list(lambda x: model.predict(x) + 0.5, rows, budget=2),
        er.decision_list(
            None, rows.assign(said=model.predict(rows) + 0.5), predictions="said", budget=2
        ),
    ):
        assert other.loss == pytest.approx(by_model.loss, abs=1e-4) and not other.classes


def test_the_seed_decides_the_list_on_one_core_or_two():
    lists = [er.decision_list(fitted("class"), homes()[0], budget=6, n_jobs=n) for n in (1, 2)]
    assert lists[0].cases == lists[1].cases


@pytest.mark.parametrize("kind", ["class", "number"])
def test_a_list_is_the_first_answer(kind, tmp_path, capsys):
    pd.to_pickle(fitted(kind), tmp_path / "model.pkl")
    assert run([str(tmp_path / "model.pkl"), "--time-limit", "0.5"]) == 0
    printed = capsys.readouterr().out
    assert (
        "else if" in printed
        and "estimate" in printed
        and "proved best within" not in printed.replace("not proved best", "")
    )


def test_rules_of_several_classes_say_how_they_do_together():
    model, rows = fitted("class"), homes()[0]
    rules = er.extract(model, rows, budget=1)
    applied = er.apply_rules(rules, rows)["class"]
    figures = (
        f"{(applied == model.predict(rows)).mean():.1%} of 600 rows, and give "
        f"{applied.isna().sum()} no"
    )
    assert figures in str(rules) and figures in er.render(rules, "sql")


def test_a_surrogate_is_written_as_sql():
    model, rows = tiny(0, "class", 40)
    tree = er.trepac(model, rows)
    query = f"SELECT {er.render(tree, 'sql')} FROM rows"
    assert [x for (x,) in duckdb.sql(query).fetchall()] == tree.predict(rows).tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bands": "3,1"}, "rising numbers"),
        ({"label": "low"}, "every class"),
        ({"bands": "0.5"}, "name the class"),
        ({"weak": "right"}, "no option 'weak'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(er.InputError, match=message):
        er.decision_list(fitted("class"), homes()[0], **options)


@parametrize_with_checks(
    [
        er.RuleExtractor(
            DecisionTreeClassifier(max_depth=2, random_state=0), as_list=True, budget=3
        ),
        er.RuleRegressor(DecisionTreeRegressor(max_depth=2, random_state=0), budget=3),
    ]
)
def test_the_estimators_follow_scikit_learns_conventions(estimator, check):
    check(estimator)

"""The user's limits from flag to saved rule: with every target, in `verify`, and when applied."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import extract_rules as er
from extract_rules.logic import formulas
from extract_rules.logic.language import Language
from extract_rules.search.binning import bin_rows
from extract_rules.search.rows import budget, neighbours
from support.settings import setting_of


def people(count, seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "age": random.integers(18, 80, count).astype(float),
            "pay": random.lognormal(8, 0.5, count).round(2),
            "job": random.choice(["clerk", "cook", "none"], count),
        }
    )
    score = rows.age / 20 + rows.pay / 2000 + (rows.job == "cook")
    return pd.get_dummies(rows).astype(float), score


ROWS, SCORE = people(80, 0)
NEW, _ = people(3000, 1)
LABELS = (SCORE > 4.8).astype(int)
FOREST = RandomForestClassifier(15, random_state=0).fit(ROWS, LABELS)
TREE = DecisionTreeClassifier(max_depth=2, random_state=0).fit(ROWS, LABELS)
LIMITS = {"exclude": "job", "max_term_size": 2, "min_support": 3, "cuts": "round"}


@pytest.fixture(autouse=True)
def _brief_annealing(monkeypatch):
    monkeypatch.setattr(budget, "_STEPS_WITH_NEIGHBOURS", 150)
    monkeypatch.setattr(neighbours, "_MOST_MADE", 2000)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (FOREST, {"label": 1}),
        (FOREST, {"label": 1, "threshold": 0.3}),
        (FOREST, {"versus": TREE}),
        (RandomForestRegressor(5, random_state=0).fit(ROWS, SCORE), {"above": 4.5}),
        (KNeighborsClassifier().fit(ROWS, LABELS), {"label": 1}),
        (TREE, {"errors": "truth"}),
        (None, {"predictions": "truth", "label": 1}),
    ],
)
def test_limits_combine_with_every_target_and_are_saved(model, target, tmp_path):
    is_recorded = "truth" in target.values()
    rows = ROWS.assign(cost=np.arange(80) % 3 + 0.5, **({"truth": LABELS} if is_recorded else {}))
    options = {**LIMITS, "where": "age >= 25", "weights": "cost", "balanced": True, "budget": 2}
    if is_recorded:
        with pytest.raises(er.InputError, match="`neighbours` needs a model"):
            er.extract(model, rows, neighbours=True, **options, **target)
    (rule,) = er.extract(model, rows, neighbours=not is_recorded, **options, **target)
    assert rule.coverage.rows == (ROWS.age >= 25).sum()
    assert set(formulas.columns(rule.formula)) <= {"age", "pay"}
    assert "no test of job;" in " ".join(rule.notes)
    er.save(rule, tmp_path / "rule.json")
    document = json.loads((tmp_path / "rule.json").read_text())
    assert document["format"] == "extract-rules/2"
    assert document["rules"][0]["where"]["text"] == "age >= 25"
    assert document["rules"][0]["language"]["exclude"] == ["job_clerk", "job_cook", "job_none"]
    assert er.load_rules(tmp_path / "rule.json")[0] == rule
    sources = {name: target.get(name) for name in ("versus", "predictions")}
    verdict = er.verify(model, tmp_path / "rule.json", rows, weights="cost", **sources)
    assert verdict
    assert verdict.checks[0].rows == rule.coverage.rows


def test_two_rows_that_clash_keep_their_numbers(run, tmp_path):
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(FOREST))
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    flags = ["--class", "1", "--exclude", "age,pay", "--where", "age > 50", "--format", "json"]
    done = run(tmp_path / "model.pkl", "--data", tmp_path / "rows.csv", *flags)
    (rule,) = json.loads(done.stdout)["rules"]
    pair = ROWS.iloc[rule["clash"]]
    assert (done.exit_code, rule["status"]) == (1, "none")
    assert FOREST.predict(pair).tolist() == [1, 0]
    assert pair.age.min() > 50
    assert len(pair.drop(columns=["age", "pay"]).drop_duplicates()) == 1


def test_a_rule_says_nothing_outside_its_where():
    rule = er.strong_rule(FOREST, ROWS, label=1, where="age > 50", holdout=NEW)
    inside, predicted = ROWS.age > 50, FOREST.predict(ROWS)
    assert rule.holdout.rows == er.certify(rule, FOREST, NEW).holdout.rows == (NEW.age > 50).sum()
    assert f"all {inside.sum()} rows where age > 50" in str(rule)
    applied = er.apply_rules(rule, ROWS)
    assert (applied["class"][inside] == predicted[inside]).all()
    assert set(applied["outcome"][~inside]) == {"gap"}
    chosen = ROWS[eval(er.render(rule, "pandas"), {"df": ROWS})]
    assert chosen.index.equals(ROWS.index[inside & (predicted == 1)])


def test_where_on_every_input():
    tree = DecisionTreeClassifier().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1])
    rule = er.strong_rule(tree, label=1, where="x0 > 0.7")
    assert (rule.size, rule.status) == (1, "optimal")
    assert er.verify(tree, rule)
    assert not er.verify(tree, rule.formula, label=1)
    assert er.right_weak_rule(tree, label=1, max_term_size=1).status == "none"
    assert er.right_weak_rule(tree, label=1, max_term_size=1, where="x0 > 0.7").size == 1


@pytest.mark.parametrize(
    ("language", "breach"),
    [
        (Language(exclude=("age", "pay")), "excluded column"),
        (Language(max_term_size=1), "more than 1 literal"),
        (Language(min_support=60), "fewer than 60 rows"),
        (Language(min_precision=1.0), "precision below 100%"),
    ],
)
def test_verify_holds_a_rule_to_its_limits(language, breach):
    rule = er.approximate_rule(FOREST, ROWS, label=1, min_fidelity=0.9)
    assert er.verify(FOREST, rule, ROWS)
    verdict = er.verify(FOREST, replace(rule, language=language), ROWS)
    assert verdict.status == "refuted"
    assert breach in str(verdict)


def test_round_cuts_have_two_digits():
    rule = er.strong_rule(FOREST, ROWS, label=1, cuts="round")
    assert all(x.value == float(f"{x.value:.2g}") for x in formulas.literals(rule.formula))


def test_long_decimals_as_weights_are_rounded_and_say_so():
    weights = np.random.default_rng(0).random(80)
    rule = er.approximate_rule(FOREST, ROWS, label=1, budget=1, weights=weights)
    wrong = er.apply_rules(rule, ROWS)["class"] != FOREST.predict(ROWS)
    assert rule.objective.value == pytest.approx(weights[wrong].sum(), abs=1e-6)
    assert "rounded" in str(rule)


def test_rows_of_no_weight_cost_no_precision_but_break_a_right_rule():
    rows, labels = np.arange(5.0)[:, None], [0, 1, 0, 1, 1]
    tree, asked = DecisionTreeClassifier().fit(rows, labels), {"label": 1, "budget": 1}
    asked["weights"] = [1, 1, 0, 1, 1]
    assert er.approximate_rule(tree, rows, min_precision=1, **asked).objective.value == 3
    assert er.right_weak_rule(tree, rows, **asked).objective.value == 2


def test_sample_weights_are_repeated_rows():
    times = np.arange(80) % 4
    weighted = er.RuleExtractor(FOREST, budget=1).fit(ROWS, sample_weight=times)
    repeated = er.RuleExtractor(FOREST, budget=1).fit(ROWS.loc[ROWS.index.repeat(times)])
    assert weighted.rules_[1].objective == repeated.rules_[1].objective


def test_neighbours_do_better_on_new_rows_and_count_only_real_ones():
    plain, fitted = (
        er.approximate_rule(FOREST, ROWS, label=1, budget=14, neighbours=on, holdout=NEW)
        for on in (False, True)
    )
    assert fitted.holdout.errors < plain.holdout.errors
    assert fitted.coverage.rows == 80
    assert fitted.objective.bound <= plain.coverage.errors <= fitted.objective.value


@pytest.mark.parametrize(
    "asked",
    [
        {},
        {"weak": "right"},
        {"weak": "right", "min_coverage": 0.5},
        {"weak": "left", "budget": 3},
        {"min_fidelity": 0.9},
        {"min_precision": 0.95, "budget": 3},
        {"exclude": "job", "min_support": 2, "cuts": "round", "weak": "right"},
    ],
)
def test_neighbours_claim_nothing_that_the_real_rows_do_not_prove(asked):
    (plain,), (fitted,) = (
        er.extract(TREE, ROWS, label=1, neighbours=on, **asked) for on in (False, True)
    )
    sign = 1 if plain.objective.sense == "min" else -1
    assert sign * fitted.objective.bound <= sign * plain.objective.value
    assert er.verify(TREE, fitted, ROWS)
    assert fitted.coverage.fidelity >= asked.get("min_fidelity", 0)
    assert fitted.coverage.recall >= asked.get("min_coverage", 0)


def test_neighbours_keep_the_theory_and_the_groups():
    rows = ROWS[(ROWS.age > 40) | (ROWS.pay > 3000)]
    setting = setting_of(FOREST, rows, theory="age <= 40 -> pay > 3000")
    wanted = setting.mask(setting.class_target(1))
    problem = bin_rows(setting.grid, setting.letters, setting.cells, wanted)
    made = pd.DataFrame(neighbours.made_up_rows(setting, problem, neighbours.WIDE, 0).columns)
    assert len(made.drop_duplicates()) > 10 * len(rows)
    assert ((made.age > 40) | (made.pay > 3000)).all()
    assert (made.filter(like="job").sum(axis=1) == 1).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": "agee"}, "did you mean 'age'"),
        ({"min_precision": 0.9}, "add `budget`"),
        ({"min_support": 81}, "more than the 80 rows"),
        ({"max_term_size": 2, "form": "any"}, "needs terms"),
        ({"cuts": "round", "scope": "space"}, "works on rows"),
        ({"where": "age > 200"}, "no row meets"),
        ({"where": "age > 50", "weak": "right", "row": int(ROWS.age.argmin())}, "not among"),
        ({"weights": "cost"}, "no column 'cost'"),
        ({"weights": [1, 2]}, "each of the 80 rows"),
        ({"weights": -ROWS.age}, "row 0"),
    ],
)
def test_what_cannot_be_done_is_refused(options, message):
    with pytest.raises(er.InputError, match=message):
        er.extract(FOREST, ROWS, label=1, **options)

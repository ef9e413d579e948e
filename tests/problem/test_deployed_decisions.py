"""Cut-offs, ranges, differences, errors and black boxes, against the libraries' own answers."""

import json
import operator
import pickle
from functools import cache
from importlib.resources import files
from itertools import product

import jsonschema
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

import extract_rules as er
from extract_rules.problem.preparation import prepare

SCHEMA = json.loads((files("extract_rules") / "schemas/rules.schema.json").read_text())
SPACE = pd.DataFrame(product(range(5), range(4), "abc"), columns=["age", "debt", "job"])
SMALL = {"n_estimators": 4, "max_depth": 2, "random_state": 0}
LIGHT = SMALL | {"min_child_samples": 2, "verbose": -1, "n_jobs": 1, "learning_rate": 0.5}
CLASSIFIERS = {
    "forest": lambda: RandomForestClassifier(**SMALL),
    "boosting": lambda: GradientBoostingClassifier(**SMALL, learning_rate=0.5),
    "xgboost": lambda: XGBClassifier(**SMALL, n_jobs=1),
    "lightgbm": lambda: LGBMClassifier(**LIGHT),
    "logistic": LogisticRegression,
    "neighbours": KNeighborsClassifier,
}
REGRESSORS = {
    "forest regressor": lambda: RandomForestRegressor(**SMALL),
    "poisson": lambda: HistGradientBoostingRegressor(loss="poisson", max_iter=3, max_depth=2),
    "xgboost regressor": lambda: XGBRegressor(**SMALL, n_jobs=1),
    "lightgbm regressor": lambda: LGBMRegressor(**LIGHT, objective="gamma"),
    "ridge": Ridge,
}
BLACK_BOXES = ("logistic", "neighbours", "ridge")
TESTS = {
    "<=": operator.le,
    ">": operator.gt,
    "==": operator.eq,
    "!=": operator.ne,
    "in": lambda column, values: column.isin(values),
    "not in": lambda column, values: ~column.isin(values),
}

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def amounts(rows, seed):
    noise = np.random.default_rng(seed).normal(0, 0.8, len(rows))
    return np.exp((rows.age - rows.debt + 2 * (rows.job == "b") + noise) / 3)


def fit(estimator, rows, answers):
    encoder = OneHotEncoder(sparse_output=False), ["job"]
    encoding = make_column_transformer(encoder, remainder="passthrough")
    return make_pipeline(encoding, estimator).fit(rows, answers)


@cache
def fitted(family, seed=0, classes=2):
    answers = amounts(SPACE, seed)
    if family in CLASSIFIERS:
        answers = pd.qcut(answers, classes, labels=False)
    return fit((CLASSIFIERS | REGRESSORS)[family](), SPACE, answers)


def selected(rule, rows):
    """Where the rule holds, by its JSON alone."""
    document = json.loads(er.render(rule, "json"))
    jsonschema.validate(document, SCHEMA)
    found = np.zeros(len(rows), dtype=bool)
    for term in document["rules"][0]["terms"]:
        tests = [TESTS[x["op"]](rows[x["feature"]], x["value"]) for x in term]
        found |= np.all(tests, axis=0)
    return found


def exact(model, wanted, *, everywhere, rows=SPACE, **options):
    rule = er.strong_rule(model, rows, **options)
    assert np.array_equal(selected(rule, rows), wanted)
    assert er.verify(model, rule, rows, versus=options.get("versus"))
    if everywhere:
        rule = er.strong_rule(model, **options)
        assert rule.scope == "space" and np.array_equal(selected(rule, rows), wanted)


def middling(numbers):
    return float(np.sort(numbers)[len(numbers) // 2])


@pytest.mark.parametrize("family", CLASSIFIERS)
def test_a_cut_off_that_the_model_outputs_is_reached(family):
    model, label = fitted(family), len(family) % 2
    chances = model.predict_proba(SPACE)[:, label]
    cut = middling(chances)
    exact(model, chances >= cut, everywhere=family not in BLACK_BOXES, label=label, threshold=cut)


@pytest.mark.parametrize("family", REGRESSORS)
def test_a_range_leaves_out_its_ends(family):
    model = fitted(family)
    numbers = model.predict(SPACE)
    low, high = float(numbers.min()), float(numbers.max())
    everywhere = family not in BLACK_BOXES
    exact(model, (numbers > low) & (numbers < high), everywhere=everywhere, above=low, below=high)
    exact(model, numbers < middling(numbers), everywhere=False, below=middling(numbers))


def test_a_softmax_is_cut_on_rows_only():
    model = fitted("xgboost", classes=3)
    chances = model.predict_proba(SPACE)[:, 1]
    cut = middling(chances)
    exact(model, chances >= cut, everywhere=False, label=1, threshold=cut)
    with pytest.raises(er.InputError, match=r"only rows can show .* trees of every class"):
        er.extract(model, label=1, threshold=cut)


@pytest.mark.parametrize(
    ("first", "second", "classes", "label"),
    [
        ("xgboost", "lightgbm", 2, None),
        ("forest", "xgboost", 3, None),
        ("lightgbm", "boosting", 3, 1),
        ("logistic", "forest", 2, 1),
    ],
)
def test_two_models_differ(first, second, classes, label):
    old, new = fitted(first, 0, classes), fitted(second, 1, classes)
    said = old.predict(SPACE)
    wanted = (said != new.predict(SPACE)) & (label is None or said == label)
    assert wanted.any()
    exact(old, wanted, everywhere=first not in BLACK_BOXES, versus=new, label=label)


def test_a_cut_off_or_a_range_applies_to_both_models():
    old, new = fitted("xgboost"), fitted("forest", 1)
    one, other = (model.predict_proba(SPACE)[:, 1] >= 0.4 for model in (old, new))
    exact(old, one != other, everywhere=True, versus=new, threshold=0.4)
    old, new = fitted("xgboost regressor"), fitted("lightgbm regressor", 1)
    one, other = (model.predict(SPACE) > 1.5 for model in (old, new))
    exact(old, one != other, everywhere=True, versus=new, above=1.5)


def test_models_may_read_other_columns_and_read_them_otherwise():
    answers = amounts(SPACE, 2) > 1.5
    dummies = pd.get_dummies(SPACE[["age", "job"]], dtype=int)
    plain = DecisionTreeClassifier(max_depth=3, random_state=0).fit(dummies, answers)
    encoding = make_column_transformer((OneHotEncoder(), ["age", "job"]), remainder="passthrough")
    coded = make_pipeline(encoding, RandomForestClassifier(**SMALL)).fit(SPACE, answers)
    wanted = plain.predict(dummies) != coded.predict(SPACE)
    both = SPACE.join(dummies.drop(columns="age"))
    assert np.array_equal(selected(er.strong_rule(plain, SPACE, versus=coded), both), wanted)
    assert np.array_equal(
        selected(er.strong_rule(plain, versus=coded, one_hot="none"), both), wanted
    )


def test_a_copy_never_differs_and_a_shorter_booster_does(tmp_path):
    rows, answers = SPACE[["age", "debt"]], amounts(SPACE, 3) > 1.5
    longer, shorter = (XGBClassifier(n_estimators=n, n_jobs=1).fit(rows, answers) for n in (4, 3))
    longer.save_model(tmp_path / "copy.json")
    assert er.right_weak_rule(longer, versus=tmp_path / "copy.json").status == "none"
    cut = float(longer.predict_proba(rows)[:, 1].max())
    verdict = er.verify(longer, er.Or(()), versus=shorter, threshold=cut)
    example = pd.DataFrame([verdict.counterexample.values])
    one, other = (x.predict_proba(example)[0, 1] >= cut for x in (longer, shorter))
    assert one != other and verdict.counterexample.replayed


@pytest.mark.parametrize("family", ["xgboost", "logistic"])
def test_errors_are_where_the_truth_differs(family):
    model = fitted(family)
    said = model.predict(SPACE)
    truth = np.where(SPACE.job == "a", 0, said)
    rows = SPACE.assign(truth=truth)
    exact(model, said != truth, everywhere=False, rows=rows, errors="truth")
    wanted = (model.predict_proba(SPACE)[:, 1] >= 0.3) & (truth != 1)
    rule = er.approximate_rule(model, rows, errors="truth", label=1, threshold=0.3, budget=2)
    assert rule.coverage.errors == (selected(rule, rows) != wanted).sum()


def test_each_term_of_errors_has_its_held_out_rate():
    random, model = np.random.default_rng(0), fitted("forest")
    rows, held = (SPACE.sample(400, replace=True, random_state=seed) for seed in (0, 1))
    for table in (rows, held):
        chance = np.where((table.age == 0) | (table.debt == 3), 0.8, 0.05)
        table["truth"] = model.predict(table) ^ (random.random(len(table)) < chance)
    rule = er.approximate_rule(model, rows, errors="truth", budget=2, holdout=held)
    wrong = model.predict(held) != held.truth
    for format, pattern in {"text": "({} of {})", "html": ">{} of {}<"}.items():
        text = er.render(rule, format)
        assert f"({wrong.sum()} of 400) overall" in text
        for inside in (held.age == 0, held.debt == 3):
            assert pattern.format(wrong[inside].sum(), inside.sum()) in text
    assert rule.certificate.errors == (selected(rule, held) != wrong).sum()
    again = er.certify(er.approximate_rule(model, rows, errors="truth", budget=2), model, held)
    assert again.certificate == rule.certificate and "chance" not in str(rule)
    noise = held.assign(truth=model.predict(held) ^ (random.random(len(held)) < 0.3))
    assert "chance explains" in str(er.certify(rule, model, noise))


def test_recorded_answers_and_functions_need_no_trees():
    numbers = fitted("ridge").predict(SPACE)
    rows = SPACE.assign(said=np.where(numbers > 1.5, "yes", "no"))
    rule = er.strong_rule(data=rows, predictions="said", label="yes")
    assert np.array_equal(selected(rule, rows), numbers > 1.5)
    assert er.verify(None, rule, rows, predictions="said")
    assert er.certify(rule, None, rows[::2], predictions="said").holdout.errors == 0
    exact(
        None, numbers > 2, everywhere=False, rows=SPACE.assign(n=numbers), predictions="n", above=2
    )
    exact(lambda rows: rows.age > rows.debt, SPACE.age > SPACE.debt, everywhere=False, label=True)


def test_a_booster_that_is_not_trees_is_asked():
    rows, answers = SPACE[["age", "debt"]], amounts(SPACE, 3) > 1.5
    booster = LGBMClassifier(**LIGHT, linear_tree=True).fit(rows, answers).booster_
    exact(booster, booster.predict(rows) > 0.5, everywhere=False, label=1)
    assert er.topdown(booster, rows).certificate.errors == 0


def test_targets_travel_to_other_processes():
    for other in (fitted("logistic"), fitted("xgboost")):
        prepared = prepare(fitted("forest"), SPACE, {"versus": other, "threshold": 0.4})
        (target,) = prepared.asked()
        setting, copy = pickle.loads(pickle.dumps((prepared.setting, target)))
        assert np.array_equal(setting.mask(copy), prepared.setting.mask(target))


def test_the_estimator_takes_a_cut_off_and_any_model():
    model = fitted("logistic")
    extractor = er.RuleExtractor(model, threshold=0.3).fit(SPACE)
    assert np.array_equal(extractor.predict(SPACE), model.predict_proba(SPACE)[:, 1] >= 0.3)


@pytest.fixture
def saved(command, tmp_path):
    models = {
        "old": fitted("forest"),
        "new": fitted("boosting", 1),
        "three": fitted("forest", classes=3),
        "price": fitted("forest regressor"),
        "logistic": fitted("logistic"),
        "svm": fit(LinearSVC(), SPACE, SPACE.age > 2),
    }
    for name, model in models.items():
        (tmp_path / f"{name}.pkl").write_bytes(pickle.dumps(model))
    truth = (SPACE.age > 1).astype(int)
    SPACE.assign(truth=truth, words=truth.map({0: "good", 1: "bad"})).to_csv("all.csv", index=False)
    SPACE.assign(said=truth).to_csv("said.csv", index=False)
    return command


@pytest.mark.parametrize(
    ("asked", "words", "format"),
    [
        ("old.pkl --class 1 --threshold 0.3", "class 1 a probability of at least 0.3", 2),
        ("price.pkl --above 1.5", "the model predicts more than 1.5", 2),
        ("old.pkl --versus new.pkl --class 1", "old says 1, but new does not", 2),
        ("old.pkl --errors said", "the model is wrong about said", 2),
        ("logistic.pkl --class 1", "model was asked about the rows", 1),
        ("--predictions said --class 1", "answers are those in the column", 1),
    ],
)
def test_every_output_and_command_takes_every_target(saved, tmp_path, asked, words, format):
    assert saved(f"{asked} --data said.csv --budget 4 -o rules.json").exit_code == 0
    document = json.loads((tmp_path / "rules.json").read_text())
    assert document["format"] == f"extract-rules/{format}"
    (rule,) = er.load_rules("rules.json")
    assert all(words in er.render(rule, kind) for kind in ("text", "html", "latex"))
    inside = selected(rule, SPACE)
    assert np.array_equal(eval(er.render(rule, "pandas"), {"df": SPACE, "pd": pd}), inside)
    applied = json.loads(saved("apply rules.json said.csv --format json").stdout)["rows"]
    assert [row["class"] == rule.label for row in applied] == inside.tolist()
    assert all(row["class"] is not None for row in applied)
    first, second, third, *_ = [*asked.split(), ""]
    needs = f"{second} {third}" if second == "--versus" else ""
    needs = f"{first} {second}" if first == "--predictions" else f"{first} {needs}"
    assert saved(f"verify {needs} rules.json --data said.csv").exit_code == 0
    refuted = saved(f'verify {asked} "debt > 2" --data said.csv')
    assert refuted.exit_code == 1 and "the formula is" in refuted.output


def test_the_other_of_two_classes_is_the_rest(tmp_path):
    model = fitted("xgboost")
    er.save(er.extract(model, SPACE, threshold=0.3), tmp_path / "rules.json")
    applied = er.apply_rules(tmp_path / "rules.json", SPACE)
    assert np.array_equal(applied["class"], model.predict_proba(SPACE)[:, 1] >= 0.3)
    assert er.verify(model, tmp_path / "rules.json", SPACE)
    assert not er.verify(model, tmp_path / "rules.json", SPACE, threshold=0.7)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("old.pkl --threshold 30", "--threshold must be a probability from 0 to 1"),
        ("three.pkl --threshold 0.3", "add --class"),
        ("svm.pkl --threshold 0.3 --data all.csv", "no `predict_proba`"),
        ("price.pkl --budget 3", "add --above, --below or both"),
        ("price.pkl --above 2 --below 1", "make --above the smaller"),
        ("price.pkl --above 2 --class 1", "leave out --class"),
        ("old.pkl --above 2", "use --threshold"),
        ("old.pkl --versus three.pkl", "do not share their classes"),
        ("old.pkl --errors truth", "add --data"),
        ("old.pkl --errors outcome --data all.csv", "has no column 'outcome'"),
        ("old.pkl --errors age --data all.csv", "the model reads the column 'age'"),
        ("old.pkl --errors words --data all.csv", "line 2, column 'words': 'good' is not a class"),
        ("old.pkl --errors truth --data all.csv --scope space", "known only for its rows"),
        ("old.pkl --predictions truth --data all.csv", "give only one"),
        ("--data all.csv", "there is no model"),
        ("logistic.pkl", "on rows, given as --data"),
    ],
)
def test_bad_input_gets_one_line(saved, line, message):
    result = saved(line)
    assert result.exit_code == 2 and message in result.output and result.output.count("\n") == 1

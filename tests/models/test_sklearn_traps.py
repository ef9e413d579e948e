"""The small inputs on which a careless reading of a scikit-learn model goes wrong."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from extract_rules.errors import InputError, SelfCheckError
from extract_rules.logic.literals import Literal
from extract_rules.models.cross_check import cross_check
from extract_rules.models.importing import load_model
from extract_rules.models.loading import load_inputs
from extract_rules.models.splits import float32_edge
from support.forests import random_forest
from support.models import assert_equals_predict, birds, labels_of

NAN = np.nan


def histogram():
    return HistGradientBoostingClassifier(min_samples_leaf=1, max_iter=3)


def column(values):
    return np.array(values, dtype=float).reshape(-1, 1)


@pytest.mark.parametrize(
    ("estimator", "values", "labels", "point", "expected"),
    [
        (DecisionTreeClassifier(), [0.2, 0.4], [0, 1], 0.3, 1),
        (DecisionTreeClassifier(), [1, 2], [0, 1], 1.50000001, 0),
        (histogram(), [1, 2], [0, 1], 1.50000001, 1),
        (DecisionTreeClassifier(), [0, 1, 2, 3], [0, 0, 0, 1], NAN, 0),
        (DecisionTreeClassifier(), [0, 1, 2, 3], [0, 0, 1, 1], NAN, 1),
        (histogram(), [0, 1, 2, 3], [0, 1, 1, 1], NAN, 1),
        (DecisionTreeClassifier(), [0, 0], ["a", "b"], 0, "a"),
        (histogram(), [0, 0], ["a", "b"], 0, "a"),
        (GradientBoostingClassifier(n_estimators=2), [0, 0], ["a", "b"], 0, "b"),
        (DecisionTreeClassifier(class_weight={0: 1, 1: 9}), [0] * 4, [0, 0, 0, 1], 0, 1),
        (AdaBoostClassifier(n_estimators=5), [0, 1], ["x", "y"], 1, "y"),
        (histogram(), [0, 1, NAN, NAN], [0, 0, 1, 1], np.inf, 0),
    ],
)
def test_casts_gaps_and_ties(estimator, values, labels, point, expected):
    estimator.fit(column(values), labels)
    assert estimator.predict([[point]]).tolist() == [expected]
    assert labels_of(load_model(estimator), column([point])) == [expected]


def test_a_letter_holds_the_exact_edge_as_a_plain_float():
    (letter,) = load_model(DecisionTreeClassifier().fit([[1], [2]], [0, 1])).ensemble.letters
    assert (letter.feature, letter.op, letter.value) == ("x0", "<=", 1.5000000596046448)
    assert type(letter.value) is float


def test_the_edge_is_the_last_float64_that_rounds_down():
    bits = np.random.default_rng(0).integers(2**32, size=20_000, dtype=np.uint32)
    singles = bits.view(np.float32)
    singles = singles[np.isfinite(singles) & (np.abs(singles) < 3e38)]
    edges = float32_edge(singles)
    assert (edges.astype(np.float32) == singles).all()
    assert (np.nextafter(edges, np.inf).astype(np.float32) > singles).all()


@pytest.mark.parametrize("estimator", [DecisionTreeClassifier(), histogram()])
def test_an_infinite_threshold_is_a_test_for_presence(estimator):
    estimator.fit(column([0, 1, NAN, NAN]), [0, 0, 1, 1])
    assert load_model(estimator).ensemble.letters == (Literal("x0", "present"),)


def test_rounding_in_the_sum_decides_a_tie_as_it_does_in_the_forest():
    forest = RandomForestClassifier(6, bootstrap=False, n_jobs=2).fit([[0], [0]], [0, 1])
    for tree, share in zip(forest.estimators_, [1 / 2, 1, 0, 1 / 2, 3 / 7, 4 / 7], strict=True):
        tree.tree_.value[0, 0] = 1 - share, share
    forest.estimators_[4].tree_.value[0, 0, 0] = 4 / 7
    forest.estimators_[5].tree_.value[0, 0, 0] = 3 / 7
    assert labels_of(load_model(forest), column([0])) == [1]
    assert forest.n_jobs == 2


@pytest.mark.parametrize("options", [{"loss": "exponential"}, {"init": "zero"}])
def test_the_initial_score_of_gradient_boosting(options):
    frame, labels = birds(0, classes=3)
    booster = GradientBoostingClassifier(n_estimators=9, random_state=0, **options)
    assert not assert_equals_predict(booster.fit(frame, labels > 0), frame).has_majority


def test_histogram_boosting_reorders_its_columns_and_routes_an_unseen_category_as_missing():
    frame, labels = birds(1, categories=True, missing=0.1)
    frame = frame[["mass", "island"]].astype(
        {"island": pd.CategoricalDtype(["None", "Dream", "Biscoe", "Torgersen", "unused"])}
    )
    booster = histogram().fit(frame, labels)
    model = assert_equals_predict(booster, frame)
    assert model.ensemble.features[1].categories == ("Biscoe", "Dream", "None", "Torgersen")
    frame.loc[::2, "island"] = "unused"
    assert labels_of(model, frame) == booster.predict(frame).tolist()


@pytest.mark.parametrize("labels", [[True, False], [2.0, 1.0], ["é", "a b"], [7, -1]])
def test_classes_are_plain_values(labels):
    classes = load_model(DecisionTreeClassifier().fit([[0], [1]], labels)).ensemble.classes
    assert [(type(label), label) for label in classes] == [(type(x), x) for x in sorted(labels)]


def test_a_tree_far_deeper_than_the_recursion_limit(tmp_path):
    values = np.arange(1500.0).reshape(-1, 1)
    tree = DecisionTreeClassifier().fit(values, np.arange(1500) % 2)
    assert tree.get_depth() == 1499
    (tmp_path / "deep.pkl").write_bytes(pickle.dumps(tree))
    assert labels_of(load_model(tmp_path / "deep.pkl"), values) == [0, 1] * 750


def test_a_loaded_model_can_be_pickled():
    sample = random_forest(0, missing=0.1)
    copy = pickle.loads(pickle.dumps(sample.model))
    assert copy.original(sample.rows).tolist() == sample.predicted.tolist()


def test_the_cross_check_catches_a_threshold_that_is_one_step_out():
    model = load_model(DecisionTreeClassifier().fit([[1], [2]], [0, 1]))
    (letter,) = model.ensemble.letters
    moved = replace(letter, value=float(np.nextafter(letter.value, 2)))
    with pytest.raises(SelfCheckError, match="disagrees with its own predict"):
        cross_check(replace(model, ensemble=replace(model.ensemble, letters=(moved,))))


class Shifted(DecisionTreeClassifier):
    def predict(self, rows):
        return 1 - super().predict(rows)


X, Y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (RandomForestClassifier, "not fitted"),
        (lambda: RandomForestRegressor(2).fit(X, np.column_stack([Y, Y])), "several outputs"),
        (lambda: LogisticRegression().fit(X, Y), "LogisticRegression.*surrogate"),
        (lambda: Shifted().fit(X, Y), "Shifted.*surrogate"),
        (lambda: {"model": None}, "is a dict"),
        (lambda: DecisionTreeClassifier().fit(X, np.column_stack([Y, Y])), "several outputs"),
        (lambda: BaggingClassifier(DummyClassifier(), 2).fit(X, Y), "DummyClassifier.*surrogate"),
        (
            lambda: GradientBoostingClassifier(init=LogisticRegression(), n_estimators=1).fit(X, Y),
            "initial score.*surrogate",
        ),
        (lambda: GridSearchCV(DecisionTreeClassifier(), {}, cv=2, refit=False).fit(X, Y), "refit"),
    ],
)
def test_what_cannot_be_read_exactly_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        load_model(make())


def test_a_model_that_takes_no_gaps_names_the_first_one():
    booster = GradientBoostingClassifier(n_estimators=1).fit(pd.DataFrame(X, columns=["a"]), Y)
    with pytest.raises(InputError, match="row 2, column 'a': a value is missing"):
        load_inputs(booster, pd.DataFrame({"a": [1, NAN]}))


@pytest.mark.parametrize("value", [np.inf, -1e39])
def test_a_number_beyond_float32_is_refused_where_the_model_refuses_it(value):
    with pytest.raises(InputError, match=r"row 2, column 'x0'.*too large"):
        load_inputs(DecisionTreeClassifier().fit(X, Y), column([1, value]))
    assert len(load_inputs(histogram().fit(X, Y), column([1, value]))[1]) == 2

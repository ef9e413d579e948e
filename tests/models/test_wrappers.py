"""Wrapped models load without trust, and equal their own predict on rows and on every input."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import sklearn
import xgboost as xgb
from sklearn import ensemble, preprocessing
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV as Calibrated
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier as Fixed
from sklearn.model_selection import TunedThresholdClassifierCV as Tuned
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from extract_rules.errors import InputError
from extract_rules.models.safe_load.versions import bring_up_to_date
from extract_rules.models.scikit_learn.trees import release
from extract_rules.models.splits import NotTreesError
from extract_rules.trees.cut_offs import probability_target, range_target
from extract_rules.trees.link import Curve, CutOff, Interpolation, Step
from support.models import assert_equals_predict, birds
from support.outputs import (
    EVERY_INPUT,
    assert_rule_is_exact_and_smallest,
    assert_same_numbers,
    reloaded,
    small_sample,
    whole_space,
)

SMALL = {"n_estimators": 3, "max_depth": 2, "random_state": 0}
FOREST = ensemble.RandomForestClassifier(**SMALL)
PURE = ensemble.RandomForestClassifier(4, random_state=0)
BOOSTING = ensemble.GradientBoostingClassifier(learning_rate=0.6, **SMALL)
XGBOOST = xgb.XGBClassifier(n_jobs=1, **SMALL)
LIGHTGBM = lgb.LGBMClassifier(n_jobs=1, verbose=-1, learning_rate=0.6, min_child_samples=3, **SMALL)
SCALED = make_pipeline(preprocessing.StandardScaler(), XGBOOST)
ONE = {"ensemble": False, "cv": 2}
MEMBERS = [("a", FOREST), ("b", PURE), ("c", DecisionTreeClassifier(max_depth=2))]

CLASSIFIERS = {
    "fixed forest": (Fixed(FOREST, threshold=0.3), 2),
    "fixed for the first class": (Fixed(SCALED, threshold=0.6, pos_label=0), 2),
    "fixed score": (Fixed(BOOSTING, threshold=-0.2, response_method="decision_function"), 2),
    "fixed ada boost": (Fixed(ensemble.AdaBoostClassifier(n_estimators=4), threshold=0.45), 2),
    "tuned": (Tuned(SCALED, cv=2, thresholds=9), 2),
    "tuned for the metric's class": (Tuned(PURE, scoring="f1", cv=2, thresholds=5), 2),
    "sigmoid forest": (Calibrated(FOREST, **ONE), 2),
    "sigmoid xgboost": (Calibrated(SCALED, **ONE), 2),
    "isotonic xgboost": (Calibrated(XGBOOST, method="isotonic", **ONE), 2),
    "isotonic lightgbm": (Calibrated(LIGHTGBM, method="isotonic", **ONE), 2),
    "fixed and calibrated": (Fixed(Calibrated(BOOSTING, **ONE), threshold=0.35), 2),
    "voting": (ensemble.VotingClassifier(MEMBERS, voting="soft"), 2),
    "weighted voting": (ensemble.VotingClassifier(MEMBERS, voting="soft", weights=[0.3, 2, 0]), 3),
    "one against the other": (OneVsRestClassifier(XGBOOST), 2),
    "forests against the rest": (OneVsRestClassifier(PURE), 3),
    "boosting against the rest": (OneVsRestClassifier(BOOSTING), 3),
    "xgboost against the rest": (OneVsRestClassifier(XGBOOST), 3),
}


def check_classifier(estimator, classes):
    # With the classes 1 and 2, a metric's default positive class is the first.
    first = int("f1" in repr(estimator))
    frame, ranks = birds(1, classes=20, rows=100)
    estimator = clone(estimator).fit(frame, first + ((ranks / 20) ** 1.3 * classes).astype(int))
    model = assert_equals_predict(estimator, frame, source=reloaded(estimator))
    if model.ensemble.link.curves:
        assert_same_numbers(model, estimator.predict_proba, frame)
    rows, shares = small_sample(classes)
    estimator.fit(rows, first + (shares**1.3 * classes).astype(int))
    setting, predicted = whole_space(reloaded(estimator)), estimator.predict(EVERY_INPUT)
    assert len(set(predicted)) > 1
    for index, label in enumerate(estimator.classes_[:2]):
        assert_rule_is_exact_and_smallest(setting, setting.class_target(index), predicted == label)


@pytest.mark.parametrize("family", CLASSIFIERS)
def test_a_wrapped_classifier(family):
    check_classifier(*CLASSIFIERS[family])


@pytest.mark.parametrize(
    "name", ["Pipeline", "BalancedRandomForest", "BalancedBagging", "RUSBoost"]
)
def test_imbalanced_learn(name):
    imblearn = pytest.importorskip("imblearn")
    if name == "Pipeline":
        sampler = imblearn.over_sampling.RandomOverSampler(random_state=0)
        estimator = imblearn.pipeline.make_pipeline(sampler, preprocessing.MinMaxScaler(), FOREST)
    else:
        estimator = getattr(imblearn.ensemble, f"{name}Classifier")(n_estimators=3, random_state=0)
    check_classifier(estimator, 2)


@pytest.mark.parametrize("inner", [FOREST, XGBOOST], ids=["forest", "xgboost"])
def test_a_threshold_that_equals_an_output_or_is_never_crossed(inner):
    rows, shares = small_sample(0)
    inner = clone(inner).fit(rows, shares > 0.6)
    output = np.sort(inner.predict_proba(EVERY_INPUT)[:, 1])[9]
    for threshold in (float(output), np.nextafter(np.float64(output), 1), 0.0, 1.5):
        fixed = Fixed(FrozenEstimator(inner), threshold=threshold).fit(rows, shares > 0.6)
        setting = whole_space(reloaded(fixed))
        expected = fixed.predict(EVERY_INPUT) == 1
        assert_rule_is_exact_and_smallest(setting, setting.class_target(1), expected)


@pytest.mark.parametrize("family", ["isotonic xgboost", "isotonic lightgbm", "voting"])
def test_a_cut_off_on_a_wrapper_s_probability(family):
    rows, shares = small_sample(3)
    estimator = clone(CLASSIFIERS[family][0]).fit(rows, shares > 0.6)
    setting, numbers = whole_space(reloaded(estimator)), estimator.predict_proba(EVERY_INPUT)[:, 1]
    for threshold in np.unique(numbers)[1:4].tolist():
        target = probability_target(setting.predictor, 1, threshold)
        assert_rule_is_exact_and_smallest(setting, target, numbers >= threshold)


def test_a_crossing_allows_for_lines_that_overshoot_where_they_meet():
    random, overshoots = np.random.default_rng(0), 0
    for _ in range(30):
        knots, heights = np.sort(random.random((2, 3), dtype=np.float32)).tolist()
        curve = Curve(0, (Step("float32"), Interpolation(tuple(knots), (*heights[:2], heights[1]))))
        near = np.float32(knots[1]) + np.spacing(np.float32(knots[1])) * np.arange(-9.0, 9)
        if (np.diff(curve(near[:, None])) < 0).any():
            overshoots += 1
            cut_off = CutOff(">", heights[1])
            low, high, _ = curve.crossing(cut_off.is_high)
            assert low <= near[cut_off.is_high(curve(near[:, None]))].min(initial=np.inf)
            assert high > knots[2]
    assert overshoots


REGRESSION = xgb.XGBRegressor(n_jobs=1, **SMALL)
MEANS = [
    ("a", ensemble.RandomForestRegressor(**SMALL)),
    ("b", ensemble.GradientBoostingRegressor(**SMALL)),
]


@pytest.mark.parametrize(
    "estimator",
    [
        TransformedTargetRegressor(REGRESSION, func=np.log1p, inverse_func=np.expm1),
        TransformedTargetRegressor(REGRESSION, transformer=preprocessing.StandardScaler()),
        TransformedTargetRegressor(REGRESSION, transformer=preprocessing.MinMaxScaler()),
        TransformedTargetRegressor(
            make_pipeline(preprocessing.RobustScaler(), MEANS[0][1]),
            func=np.log,
            inverse_func=np.exp,
        ),
        ensemble.VotingRegressor(MEANS, weights=[1, 3]),
    ],
    ids=range(5),
)
def test_a_wrapped_regressor(estimator):
    rows, shares = small_sample(0)
    model = reloaded(estimator.fit(rows, 100 * shares))
    assert_same_numbers(model, estimator.predict, rows)
    setting, numbers = whole_space(model), estimator.predict(EVERY_INPUT)
    low, high = np.unique(numbers)[[1, -1]].tolist()
    expected = (numbers > low) & (numbers < high)
    assert_rule_is_exact_and_smallest(setting, range_target(setting.predictor, low, high), expected)


def test_a_wrapped_booster_keeps_its_gaps_and_categories():
    frame, labels = birds(0, missing=0.15, categories=True)
    frame = frame.astype(dict.fromkeys(["island", "size"], "category"))
    for inner in (LIGHTGBM, ensemble.HistGradientBoostingClassifier(max_iter=3)):
        estimator = Fixed(inner, threshold=0.45).fit(frame, pd.Series(labels).map("ny".__getitem__))
        assert assert_equals_predict(estimator, frame).ensemble.classes == ("n", "y")


@pytest.mark.parametrize(
    ("estimator", "classes", "cause"),
    [
        (Calibrated(SCALED, cv=2), 2, "averages 2 calibrated models"),
        (Calibrated(FOREST, **ONE), 3, "only around two-class"),
        (Fixed(LogisticRegression()), 2, "sklearn.LogisticRegression is not one of"),
        (ensemble.VotingClassifier(MEMBERS), 2, "counts its members' classes"),
        (ensemble.VotingClassifier([("a", BOOSTING)], voting="soft"), 2, "not a sum"),
        (OneVsRestClassifier(SCALED), 3, "steps of its own"),
        (Fixed(CLASSIFIERS["voting"][0]), 2, "inside another wrapper"),
        (TransformedTargetRegressor(REGRESSION, func=np.sqrt, inverse_func=np.square), 3, "order"),
    ],
    ids=range(8),
)
def test_what_is_not_exact_is_left_to_be_asked(estimator, classes, cause):
    rows, shares = small_sample(0)
    with pytest.raises(NotTreesError, match=cause):
        reloaded(estimator.fit(rows, (shares * classes).astype(int)))


def test_a_calibrator_from_across_the_change_in_scikit_learn_is_refused():
    rows, shares = small_sample(0)
    calibrated = Calibrated(FOREST, **ONE).fit(rows, shares > 0.5)
    is_new = release(sklearn.__version__) >= (1, 10)
    calibrated._sklearn_version = "1.9.0" if is_new else "1.10.0"
    with pytest.raises(InputError, match="gives its calibrators other inputs"):
        bring_up_to_date(calibrated)

"""Rules for cut-offs agree with the library on every input, with a cut-off at an output too."""

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from sklearn import ensemble

from extract_rules.errors import InputError
from extract_rules.models.importing import load_model
from extract_rules.search.answer import find_rules
from extract_rules.search.question import Question
from extract_rules.tables.reading import read_table
from extract_rules.trees.cut_offs import CutOff, probability_target, range_target
from extract_rules.trees.link import LOGISTIC, ONE_MINUS, Curve, Step
from extract_rules.trees.target import TreeTarget
from support.clocks import counting_clock
from support.outputs import (
    EVERY_INPUT,
    assert_rule_is_exact_and_smallest,
    small_sample,
    whole_space,
)

SMALL = {"n_estimators": 3, "max_depth": 2, "random_state": 0}
XGBOOST = {**SMALL, "n_jobs": 1}
LIGHTGBM = {**XGBOOST, "verbose": -1, "min_child_samples": 3}


def some_outputs(numbers, seed):
    """Cut-offs that equal an output."""
    return np.random.default_rng(seed).choice(np.unique(numbers), 2, replace=False).tolist()


@pytest.mark.parametrize(
    ("estimator", "classes"),
    [
        (ensemble.RandomForestClassifier(**SMALL), 3),
        (ensemble.AdaBoostClassifier(n_estimators=4), 2),
        (ensemble.GradientBoostingClassifier(**SMALL), 2),
        (xgb.XGBClassifier(**XGBOOST), 2),
        (lgb.LGBMClassifier(objective="multiclassova", **LIGHTGBM), 3),
    ],
    ids=range(5),
)
def test_a_probability_on_every_input(estimator, classes):
    rows, shares = small_sample(classes)
    setting = whole_space(load_model(estimator.fit(rows, (shares**1.5 * classes).astype(int))))
    for index in (0, 1):
        numbers = estimator.predict_proba(EVERY_INPUT)[:, index]
        for threshold, reached in zip(some_outputs(numbers, index), (True, False), strict=True):
            target = probability_target(setting.predictor, index, threshold, reached=reached)
            assert_rule_is_exact_and_smallest(setting, target, (numbers >= threshold) == reached)


@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.RandomForestRegressor(**SMALL),
        ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=3, min_samples_leaf=9),
        xgb.XGBRegressor(objective="reg:tweedie", **XGBOOST),
        lgb.LGBMRegressor(reg_sqrt=True, **LIGHTGBM),
    ],
    ids=range(4),
)
def test_a_range_on_every_input(estimator):
    setting = whole_space(load_model(estimator.fit(*small_sample(1))))
    numbers = estimator.predict(EVERY_INPUT)
    low, high = sorted(some_outputs(numbers, 0))
    for above, below in ((low, None), (None, high), (low, high), (-1e300, None), (None, -1.0)):
        with np.errstate(over="ignore"):
            expected = (above is None or numbers > above) & (below is None or numbers < below)
        target = range_target(setting.predictor, above, below)
        assert_rule_is_exact_and_smallest(setting, target, expected)


def test_pure_leaves_meet_a_cut_off_with_no_doubt():
    rows, _ = small_sample(0)
    forest = ensemble.ExtraTreesClassifier(10, random_state=0).fit(rows, rows.a > rows.b)
    target = probability_target(whole_space(load_model(forest)).predictor, 1, 0.3)
    assert target.name.words == "the probability of True is at least 0.3"
    for inside, least in ((True, 3), (False, -2)):
        ((side,),) = target.inequalities(inside=inside)
        assert side.doubt == 0 and -(-side.level // np.abs(side.gains).max()) == least


def test_a_softmax_is_for_rows():
    rows, shares = small_sample(0)
    estimator = xgb.XGBClassifier(**XGBOOST).fit(rows, (shares * 3).astype(int))
    setting = whole_space(load_model(estimator))
    numbers = estimator.predict_proba(rows)[:, 2]
    # The shortest decimal of a float32 is not its value, but NumPy takes the two for equal.
    for threshold in (float(str(number)) for number in np.unique(numbers)):
        target = probability_target(setting.predictor, 2, threshold)
        assert (target.mask(read_table(rows, setting.features)) == (numbers >= threshold)).all()
    assert not isinstance(target, TreeTarget)
    with pytest.raises(InputError, match="only rows"):
        find_rules(setting, Question(scope="space"), target, counting_clock())


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(
    "steps",
    [LOGISTIC, LOGISTIC + ONE_MINUS, (Step("exp"),), (Step("softmax_of_two"),)],
    ids=range(4),
)
def test_a_crossing_is_narrow_and_right_on_both_sides(steps, precision):
    curve = Curve(0, (Step(precision), *steps))
    for total in np.random.default_rng(0).normal(0, 1, 3).astype(precision):
        cut_off = CutOff(">=", float(curve(np.array([[total]], dtype=float))[0]))
        low, high, above = curve.crossing(cut_off.is_high)
        near = (total + np.spacing(total) * np.arange(-5000, 5000)).astype(float)
        passes = cut_off.is_high(curve(near[:, None]))
        assert (passes[near > high] == above).all() and (passes[near < low] != above).all()
        assert abs(high - low) < 300 * np.finfo(precision).eps and abs(low - total) < 1e-4

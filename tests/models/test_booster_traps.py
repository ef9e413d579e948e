"""The small inputs on which a careless reading of XGBoost or LightGBM goes wrong."""

import json

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from scipy.sparse import csr_matrix

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.models.importing import load_model
from extract_rules.models.loading import load_inputs
from extract_rules.models.xgboost.importer import LOGISTIC_CUTOFF
from support.models import CATEGORIES, assert_equals_predict, birds, labels_of

NAN = np.nan
pytestmark = pytest.mark.filterwarnings("ignore:.*feature names")
stores_categories = pytest.mark.skipif(xgb.__version__ < "3.1", reason="it stores only codes")


def xgboost(**options):
    return xgb.XGBClassifier(**{"n_estimators": 3, "min_child_weight": 0, "n_jobs": 1, **options})


def lightgbm(**options):
    tiny = {"min_child_samples": 1, "min_data_in_bin": 1, "min_data_per_group": 1, "cat_smooth": 0}
    return lgb.LGBMClassifier(**{"n_estimators": 3, "verbose": -1, "n_jobs": 1, **tiny, **options})


def column(values):
    return np.array(values, dtype=float).reshape(-1, 1)


@pytest.mark.parametrize(
    ("estimator", "values", "point", "expected"),
    [
        (xgboost(), [0.1, 0.3], 0.299999999, 1),
        (xgboost(), [0.1, 0.3], 0.29999998, 0),
        (xgboost(), [0, 1], NAN, 1),
        (xgboost(), [0, 1, NAN, NAN], 5, 1),
        (xgboost(), [0, 0], 0, 0),
        (xgboost(missing=-999), [0, 1, -999, -999], -999, 1),
        (xgboost(missing=-999), [0, 1, -999, -999], -998, 0),
        (lightgbm(), [1, 2], 1.5000000000000002, 0),
        (lightgbm(), [-1, 0], -1.0000000180025095e-35, 1),
        (lightgbm(), [-2, -1], NAN, 1),
        (lightgbm(), [0, 0], 0, 0),
        (lightgbm(), [0, 1, NAN, NAN], 1e301, 0),
        (lightgbm(zero_as_missing=True), [-1, 1, 2, 0, 0, 0], 1e-36, 1),
        (lightgbm(zero_as_missing=True), [-1, 1, 2, 0, 0, 0], 1e-30, 0),
    ],
)
def test_casts_gaps_and_ties(estimator, values, point, expected):
    estimator.fit(column(values), np.arange(len(values)) >= len(values) / 2)
    assert estimator.predict(column([point])).tolist() == [expected]
    assert labels_of(load_model(estimator), column([point])) == [expected]


def with_leaves(classifier, leaves):
    """The classifier with every leaf of tree i set to leaves[i]."""
    document = json.loads(classifier.get_booster().save_raw("json"))
    trees = document["learner"]["gradient_booster"]["model"]["trees"]
    for tree, leaf in zip(trees, leaves, strict=True):
        tree["split_conditions"] = [float(leaf)]
    classifier.load_model(bytearray(json.dumps(document).encode()))
    return classifier


@pytest.mark.parametrize(("steps", "expected"), [(0, 0), (1, 1)])
def test_a_tiny_positive_margin_is_still_the_first_class(steps, expected):
    margin = np.float32(LOGISTIC_CUTOFF) + steps * np.spacing(np.float32(LOGISTIC_CUTOFF))
    classifier = with_leaves(xgboost(n_estimators=1).fit(column([0, 0]), [0, 1]), [margin])
    assert classifier.predict(column([0])).tolist() == [expected]
    assert labels_of(load_model(classifier), column([0])) == [expected]


def test_a_lead_that_softmax_rounds_away_is_a_tie():
    classifier = xgboost(n_estimators=1, base_score=0).fit(column([0, 0, 0]), [0, 1, 2])
    classifier = with_leaves(classifier, [0, 1e-9, 0])
    assert classifier.predict(column([0]), output_margin=True).argmax() == 1
    assert labels_of(load_model(classifier), column([0])) == [0]


@pytest.mark.parametrize(
    ("estimator", "classes"),
    [
        (xgboost(objective="binary:logitraw"), 2),
        (xgboost(objective="binary:hinge"), 2),
        (xgboost(objective="multi:softmax"), 3),
        (xgboost(base_score=0.3), 2),
        (lightgbm(objective="multiclassova"), 3),
        (lightgbm(objective="cross_entropy"), 2),
        (lightgbm(sigmoid=0.5), 2),
        (lightgbm(min_split_gain=1e9), 2),
    ],
)
def test_other_objectives(estimator, classes):
    frame, labels = birds(0, classes=classes)
    assert_equals_predict(estimator.fit(frame, labels), frame)


@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_xgboost_stops_early_as_a_wrapper_and_not_as_a_booster(suffix, tmp_path):
    frame, labels = birds(1, missing=0.1)
    classifier = xgboost(n_estimators=40, max_depth=3, learning_rate=1, early_stopping_rounds=4)
    classifier.fit(frame, labels, eval_set=[birds(2)], verbose=False)
    booster, path = classifier.get_booster(), tmp_path / f"model.{suffix}"
    classifier.save_model(path)
    for source in (classifier, path):
        model = assert_equals_predict(classifier, frame, source=source)
        assert len(model.ensemble.trees) == classifier.best_iteration + 1
    booster.save_model(path)
    with pytest.warns(ExtractRulesWarning, match="all of its trees"):
        model = assert_equals_predict(
            booster,
            frame,
            source=path,
            predict=lambda rows: booster.predict(xgb.DMatrix(rows)) > 0.5,
        )
    assert len(model.ensemble.trees) == classifier.best_iteration + 5


def test_lightgbm_stops_early_in_memory_and_in_its_file(tmp_path):
    frame, labels = birds(1, missing=0.1, categories=True, classes=3)
    frame = frame.astype(dict.fromkeys(CATEGORIES, "category"))
    data = lgb.Dataset(frame[:100], labels[:100])
    options = {"objective": "multiclass", "num_class": 3, "learning_rate": 1, "verbose": -1}
    booster = lgb.train(
        options | {"min_data": 3, "early_stopping_round": 3, "min_data_per_group": 3, "n_jobs": 1},
        data,
        valid_sets=[data.create_valid(frame[100:], labels[100:])],
        keep_training_booster=True,
    )
    assert booster.best_iteration < booster.current_iteration()
    booster.save_model(tmp_path / "model.txt")
    for source in (booster, tmp_path / "model.txt"):
        model = assert_equals_predict(
            booster, frame, source=source, predict=lambda rows: booster.predict(rows).argmax(axis=1)
        )
        assert len(model.ensemble.trees) == 3 * booster.best_iteration


def test_what_a_sparse_matrix_leaves_out_is_missing_to_xgboost():
    classifier = xgboost().fit(column([0, 1]), [0, 1])
    for rows, expected in ((column([0, 1]), [0, 1]), (csr_matrix(column([0, 1])), [1, 1])):
        assert classifier.predict(rows).tolist() == expected
        for source in (classifier, load_model(classifier)):
            assert labels_of(*load_inputs(source, rows)) == expected


def letters(*names):
    return pd.DataFrame({"c": pd.Categorical(names * 3, categories=names)})


@stores_categories
def test_xgboost_would_take_an_unknown_category_for_another_so_it_is_refused():
    classifier = xgboost(enable_categorical=True).fit(letters("z", "m", "a"), [0, 1, 0] * 3)
    assert labels_of(load_model(classifier), letters("a", "m"))[:2] == [0, 1]
    with pytest.raises(InputError, match=r"row 2, column 'c'.*does not know the category 'b'"):
        load_inputs(classifier, letters("a", "b"))


@stores_categories
def test_xgboost_damages_names_that_are_not_ascii_and_lightgbm_does_not():
    rows, labels = letters("abc", "é", "日本"), [0, 0, 1] * 3
    with pytest.raises(InputError, match="not ASCII"):
        load_model(xgboost(enable_categorical=True).fit(rows, labels))
    assert_equals_predict(lightgbm(learning_rate=1).fit(rows, labels), rows)


def test_categories_given_as_codes():
    frame, labels = birds(3, missing=0.1)
    frame["count"] += 1
    for estimator in (
        xgboost(enable_categorical=True, feature_types=["q", "q", "c"]).fit(frame, labels),
        lightgbm().fit(frame, labels, categorical_feature=["count"]),
    ):
        model = assert_equals_predict(estimator, frame)
        assert model.ensemble.features[2].categories is not None
        unseen = frame.assign(count=[-1, 40] * 80)
        assert labels_of(model, unseen) == estimator.predict(unseen).tolist()


def test_lightgbm_splits_an_ordered_categorical_by_its_codes():
    frame, labels = birds(4, categories=True, missing=0.1)
    sizes = pd.CategoricalDtype(["s", "m", "l", "xl"], ordered=True)
    frame = frame.astype({"island": "category", "size": sizes})
    model = assert_equals_predict(lightgbm().fit(frame, labels), frame)
    assert {x.op for x in model.ensemble.letters if x.feature == "size"} <= {"==", "in"}
    with pytest.raises(InputError, match="ordered pandas categoricals"):
        load_model(lightgbm().fit(frame.assign(flag=labels % 2), labels))


def test_lightgbm_gets_the_spaces_in_its_names_back_from_the_table():
    frame, labels = birds(5)
    frame = frame.rename(columns={"mass": "body mass"})
    classifier = lightgbm().fit(frame, labels)
    model, rows = load_inputs(classifier, frame[["count", "body mass", "depth"]])
    assert [feature.name for feature in model.ensemble.features] == list(frame.columns)
    assert labels_of(model, rows) == classifier.predict(frame).tolist()


def test_whole_numbers_that_lightgbm_would_round_are_refused():
    values = [[16777216], [16777217]]
    classifier = lightgbm().fit(column(values), [0, 1])
    assert labels_of(*load_inputs(classifier, column(values))) == [0, 1]
    with pytest.raises(InputError, match=r"astype\(float\)"):
        load_inputs(classifier, np.array(values))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda x, y: lightgbm(linear_tree=True).fit(x, y), "linear leaves.*surrogate"),
        (lambda x, y: xgb.XGBClassifier(booster="gblinear").fit(x, y), "linear.*surrogate"),
        (lambda x, y: xgb.XGBRegressor(n_estimators=1).fit(x, np.c_[y, y]), "several outputs"),
        (lambda x, y: xgb.XGBRegressor(objective="binary:hinge").fit(x, y), "'binary:hinge'"),
        (lambda x, y: lightgbm(objective="regression").fit(x, y), "'regression'.*booster_"),
        (lambda x, y: xgboost().fit(x, np.column_stack([y, y])), "several outputs"),
        (lambda x, y: xgboost(), "not fitted"),
        (lambda x, y: lightgbm(), "not fitted"),
    ],
)
def test_what_cannot_be_read_exactly_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        load_model(make(*birds(0)))


@stores_categories
@pytest.mark.parametrize("kind", ["int8", "uint8", "int16", "int32", "int64"])
def test_xgboost_categories_of_any_integer_type(kind):
    rows = pd.DataFrame({"visits": pd.Categorical(np.array([7, 3, 100] * 4, dtype=kind))})
    classifier = xgboost(enable_categorical=True).fit(rows, rows["visits"] == 7)
    assert labels_of(*load_inputs(classifier, rows)) == [1, 0, 0] * 4


def test_lightgbm_may_skip_trees_only_if_they_cannot_change_the_class():
    frame, labels = birds(6)
    assert_equals_predict(lightgbm(n_estimators=25, pred_early_stop=True).fit(frame, labels), frame)
    hasty = {"pred_early_stop": True, "pred_early_stop_freq": 1, "pred_early_stop_margin": 0.1}
    classifier = lightgbm(n_estimators=25, **hasty).fit(frame, labels)
    assert (classifier.predict(frame) != classifier.predict(frame, pred_early_stop=False)).any()
    with pytest.raises(InputError, match=r"set_params\(pred_early_stop=False\)"):
        load_model(classifier)
    assert_equals_predict(classifier.set_params(pred_early_stop=False), frame)

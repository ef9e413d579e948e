"""Rules speak of the raw columns, whatever a pipeline does to them on the way to the trees."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing as steps
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.feature_selection import SelectFromModel, SelectKBest, VarianceThreshold
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.logic.literals import Literal
from extract_rules.models.importing import load_model
from extract_rules.models.loading import load_inputs
from support.models import CATEGORIES, NUMBERS, assert_equals_predict, birds, labels_of

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories")


def forest():
    return ExtraTreesClassifier(3, max_depth=6, random_state=0)


def split(categories, numbers="passthrough", **options):
    return ColumnTransformer([("c", categories, CATEGORIES), ("n", numbers, NUMBERS)], **options)


def one_hot(**options):
    return steps.OneHotEncoder(sparse_output=False, **options)


PREPARATIONS = {
    "scalers": lambda: split("drop", make_pipeline(steps.RobustScaler(), steps.MaxAbsScaler())),
    "clipping": lambda: split("drop", steps.MinMaxScaler((-1, 3), clip=True)),
    "binarizer": lambda: split("drop", make_pipeline(SimpleImputer(), steps.Binarizer())),
    "imputing after scaling": lambda: split(
        "drop", make_pipeline(steps.StandardScaler(), SimpleImputer(strategy="median"))
    ),
    "zero for missing": lambda: split(
        "drop", make_pipeline(SimpleImputer(), SimpleImputer(missing_values=0, add_indicator=True))
    ),
    "indicator": lambda: split("drop", make_union(SimpleImputer(), MissingIndicator())),
    "weights": lambda: split(one_hot(), transformer_weights={"n": 0.1, "c": 3}),
    "unknown ignored": lambda: split(one_hot(handle_unknown="ignore", drop="first")),
    "infrequent": lambda: split(one_hot(handle_unknown="infrequent_if_exist", max_categories=3)),
    "ordinal": lambda: split(
        steps.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    ),
    "ordinal then scaled": lambda: make_pipeline(
        split(steps.OrdinalEncoder()), steps.StandardScaler()
    ),
    "target": lambda: split(steps.TargetEncoder()),
    "most frequent": lambda: split(
        make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot())
    ),
    "constant and flag": lambda: split(
        make_pipeline(SimpleImputer(strategy="constant", add_indicator=True), one_hot())
    ),
    "a number that is also a category": lambda: make_column_transformer(
        (one_hot(handle_unknown="ignore"), ["count"]), (steps.StandardScaler(), NUMBERS)
    ),
    "sparse scaling": lambda: make_pipeline(
        split(steps.OneHotEncoder(), SimpleImputer(), sparse_threshold=1),
        steps.StandardScaler(with_mean=False),
    ),
    "selectors": lambda: make_pipeline(
        split(one_hot(), SimpleImputer()),
        VarianceThreshold(0.06),
        SelectKBest(k=7),
        SelectFromModel(forest(), threshold=0.01),
    ),
    "frames between steps": lambda: make_pipeline(
        split(one_hot(), verbose_feature_names_out=False),
        make_column_transformer(
            (steps.StandardScaler(), ["depth", "mass"]), remainder="passthrough"
        ),
    ).set_output(transform="pandas"),
    "columns by type and by index": lambda: make_column_transformer(
        (one_hot(), make_column_selector(dtype_exclude="number")),
        (steps.StandardScaler(), pd.Index(NUMBERS)),
        (SimpleImputer(), pd.Index([])),
    ),
}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", PREPARATIONS)
def test_a_saved_pipeline_equals_predict(name, classes, tmp_path):
    frame, labels = birds(classes, classes=classes, missing=0.1, categories=True)
    pipeline = make_pipeline(PREPARATIONS[name](), "passthrough", forest()).fit(frame, labels)
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(pipeline))
    model = assert_equals_predict(pipeline, frame, source=tmp_path / "model.pkl")
    if (
        all(f.accepts_unknown for f in model.ensemble.features)
        and "island" in model.ensemble.grid.position
    ):
        strangers = frame.assign(island="Anvers")
        assert labels_of(model, strangers) == pipeline.predict(strangers).tolist()


def test_letters_are_in_raw_units_and_raw_categories():
    frame = pd.DataFrame({"island": ["Biscoe", "Dream"] * 2, "mass": [4950, 4950, 5000, 5000]})
    columns = make_column_transformer((one_hot(), ["island"]), (steps.StandardScaler(), ["mass"]))
    pipeline = make_pipeline(columns, DecisionTreeClassifier()).fit(frame, [0, 0, 1, 0])
    ensemble = load_model(pipeline).ensemble
    category, threshold = ensemble.letters
    assert category == Literal("island", "==", "Biscoe")
    assert (threshold.feature, threshold.value) == ("mass", pytest.approx(4975))
    as_seen = pickle.loads(pickle.dumps(ensemble.features[1])).as_seen
    assert as_seen(np.array([4950.0, 5000.0])).tolist() == [-1, 1]


def test_a_split_that_no_raw_input_can_take_is_pruned():
    frame = pd.DataFrame({"a": [0.0, 1, 2, 3]})
    tree = DecisionTreeClassifier().fit(frame.to_numpy(), [0, 1, 1, 0])
    pipeline = make_pipeline(steps.MinMaxScaler(clip=True).fit(frame), tree)
    model = assert_equals_predict(pipeline, frame)
    assert (tree.tree_.node_count, len(model.ensemble.trees[0].letter)) == (5, 3)
    assert len(model.ensemble.letters) == 1


def test_columns_that_the_pipeline_drops_are_not_needed():
    frame, labels = birds(0, categories=True)
    pipeline = make_pipeline(make_column_transformer((one_hot(), ["island"])), forest())
    model, rows = load_inputs(pipeline.fit(frame, labels), frame[["island"]])
    assert labels_of(model, rows) == pipeline.predict(frame).tolist()


def test_a_pipeline_fitted_on_an_array_of_objects_takes_the_names_of_the_table():
    frame, labels = birds(0, categories=True)
    columns = make_column_transformer((one_hot(), [3]), ("passthrough", slice(0, 2)))
    pipeline = make_pipeline(columns, forest()).fit(frame.to_numpy(), labels)
    model, rows = load_inputs(pipeline, frame)
    assert list(rows.columns) == ["mass", "depth", "island"]
    assert labels_of(model, rows) == pipeline.predict(frame.to_numpy()).tolist()


@pytest.mark.parametrize("marker", ["?", None])
def test_an_imputer_with_its_own_spelling_of_missing(marker):
    frame = pd.DataFrame({"job": pd.Series(["a", "a", marker, "b"], dtype=object)})
    imputer = SimpleImputer(missing_values=marker, strategy="most_frequent")
    pipeline = make_pipeline(imputer, one_hot(), DecisionTreeClassifier()).fit(frame, [1, 1, 1, 0])
    assert labels_of(*load_inputs(pipeline, frame)) == [1, 1, 1, 0]


def test_an_unknown_category_is_refused_or_remarked_on_as_the_encoder_decides():
    frame, labels = birds(0, categories=True)
    strangers = frame.assign(island="Anvers")
    strict = make_pipeline(split(one_hot()), forest()).fit(frame, labels)
    with pytest.raises(InputError, match=r"row 1, column 'island'.*'Anvers'.*'Biscoe'"):
        load_inputs(strict, strangers)
    lenient = make_pipeline(split(one_hot(handle_unknown="ignore")), forest()).fit(frame, labels)
    with pytest.warns(ExtractRulesWarning, match="does not know: 'Anvers'"):
        load_inputs(lenient, strangers)


@pytest.mark.parametrize(
    "ending",
    [
        lambda: [HistGradientBoostingClassifier(max_iter=3, categorical_features=[0, 1])],
        lambda: [make_column_transformer((one_hot(), [0]), remainder="passthrough"), forest()],
    ],
)
def test_booleans_that_turn_the_codes_beside_them_into_objects(ending):
    frame, labels = birds(0, categories=True)
    frame["ringed"] = frame["count"] > 0
    codes = make_column_transformer((steps.OrdinalEncoder(), CATEGORIES), remainder="passthrough")
    pipeline = make_pipeline(codes, *ending()).fit(frame, labels)
    assert labels_of(*load_inputs(pipeline, frame)) == pipeline.predict(frame).tolist()


@pytest.mark.parametrize(
    ("later", "missing"),
    [
        ([steps.StandardScaler(with_mean=False)], 0),
        ([steps.Binarizer(threshold=0.5)], 0),
        ([steps.MaxAbsScaler(), SelectKBest(k=8)], 0),
        ([steps.MaxAbsScaler(), SimpleImputer()], 0.1),
        ([SimpleImputer(strategy="constant"), steps.MaxAbsScaler()], 0.1),
    ],
)
def test_zeros_are_missing_to_xgboost_from_where_the_matrix_became_sparse(later, missing):
    frame, labels = birds(0, missing=missing, categories=True)
    frame["count"] *= 10
    columns = split(steps.OneHotEncoder(), sparse_threshold=1)
    booster = XGBClassifier(n_estimators=10, max_depth=3, n_jobs=1)
    assert_equals_predict(make_pipeline(columns, *later, booster).fit(frame, labels), frame)


@pytest.mark.parametrize(
    "first",
    [
        FeatureUnion([("a", "drop"), ("b", steps.StandardScaler())]),
        FeatureUnion([("a", "drop"), ("b", "passthrough"), ("c", steps.MinMaxScaler())]),
        make_union(FeatureUnion([("a", "drop"), ("b", SimpleImputer())])),
        Pipeline([("a", "passthrough"), ("b", steps.StandardScaler())]),
        Pipeline([("a", None)]),
    ],
)
def test_a_first_step_that_starts_with_a_word(first):
    frame, labels = birds(0)
    model = assert_equals_predict(make_pipeline(first, forest()).fit(frame, labels), frame)
    assert [feature.name for feature in model.ensemble.features] == NUMBERS


def test_float32_rows_are_scaled_in_float32_as_the_pipeline_does():
    frame = pd.DataFrame({"a": np.random.default_rng(0).normal(5, 3, size=60).astype(np.float32)})
    booster = XGBClassifier(n_estimators=30, min_child_weight=0, reg_lambda=0, n_jobs=1)
    pipeline = make_pipeline(steps.StandardScaler(), booster).fit(frame, np.arange(60) % 2)
    assert (pipeline.predict(frame) != pipeline.predict(frame.astype(float))).any()
    assert labels_of(load_inputs(pipeline, frame)[0], frame) == pipeline.predict(frame).tolist()


@pytest.mark.parametrize(
    ("step", "named"),
    [
        (PCA(2), "'pca'"),
        (steps.FunctionTransformer(np.square), "'functiontransformer'"),
        (make_column_transformer((steps.PolynomialFeatures(), NUMBERS)), "'polynomialfeatures'"),
        (make_pipeline(steps.StandardScaler(), steps.OrdinalEncoder()), "'mass'"),
    ],
)
def test_a_step_that_cannot_be_undone_is_named(step, named, tmp_path):
    pipeline = make_pipeline(step, forest()).fit(*birds(0))
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(pipeline))
    with pytest.raises(InputError, match=f"{named}.*surrogate"):
        load_model(tmp_path / "model.pkl")

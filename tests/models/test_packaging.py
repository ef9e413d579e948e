"""A model is found in a dict or an MLflow folder, and models that are not trees load safely."""

import datetime
import pickle

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from scipy.sparse import csr_matrix
from sklearn import linear_model, neighbors, svm
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.models.files.model_files import estimator_in
from extract_rules.models.importing import load_model
from support.models import assert_equals_predict, birds
from support.outputs import assert_same_numbers

FRAME, LABELS = birds(0, classes=3, rows=90)
TREE = DecisionTreeClassifier(max_depth=3).fit(FRAME, LABELS)
SCALER = StandardScaler().fit(FRAME)


def test_a_model_beside_its_metadata(tmp_path):
    about = {"when": datetime.datetime.now(datetime.UTC), "labels": LabelEncoder().fit(LABELS)}
    saved = {"about": about, "columns": FRAME.columns, "fitted": {"tree": TREE}, "best": TREE}
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(saved))
    for source in (tmp_path / "model.pkl", saved, (TREE, list(FRAME))):
        assert_equals_predict(TREE, FRAME, source=source)


def test_what_else_a_dict_holds_is_not_passed_over():
    pipeline = make_pipeline(SCALER, DecisionTreeClassifier(max_depth=2)).fit(FRAME, LABELS)
    assert_equals_predict(pipeline, FRAME, source={"model": pipeline, "scaler": SCALER})
    with pytest.raises(InputError, match=r"sklearn\.StandardScaler under 'scaler'.*as a Pipeline"):
        load_model({"model": TREE, "scaler": SCALER})
    with pytest.raises(InputError, match=r"several models, under 'old'.*'new'"):
        load_model({"old": TREE, "new": pipeline})
    with pytest.warns(ExtractRulesWarning, match="'best_threshold', 0.3, is not applied"):
        load_model({"model": TREE, "best_threshold": 0.3})


def mlflow_folder(folder, flavor, key, name):
    (folder / "MLmodel").write_text(
        f"artifact_path: model\nflavors:\n  python_function:\n    env:\n      conda: conda.yaml\n"
        f"    loader_module: mlflow.{flavor}\n  {flavor}:\n    code: null\n    {key}: {name}\n"
    )
    return folder / name


def test_an_mlflow_folder(tmp_path):
    mlflow_folder(tmp_path, "sklearn", "pickled_model", "model.pkl").write_bytes(pickle.dumps(TREE))
    for source in (tmp_path, str(tmp_path / "MLmodel")):
        assert_equals_predict(TREE, FRAME, source=source)
    booster = lgb.train({"verbose": -1}, lgb.Dataset(FRAME, LABELS), 3)
    booster.save_model(mlflow_folder(tmp_path, "lightgbm", "data", "model.lgb"))
    assert_same_numbers(load_model(tmp_path), booster.predict, FRAME)


@pytest.mark.parametrize(("key", "name"), [("python_model", "code.pkl"), ("data", "../model.pkl")])
def test_an_mlflow_folder_without_a_model_file(key, name, tmp_path):
    mlflow_folder(tmp_path, "pyfunc", key, name)
    with pytest.raises(InputError, match="names no model file beside it"):
        load_model(tmp_path)


def test_a_saved_xgboost_regressor_stops_at_its_best_iteration(tmp_path):
    regressor = xgb.XGBRegressor(early_stopping_rounds=2, learning_rate=0.9, n_jobs=1)
    regressor.fit(FRAME[:60], LABELS[:60], eval_set=[(FRAME[60:], LABELS[60:])], verbose=False)
    assert regressor.best_iteration + 1 < regressor.get_booster().num_boosted_rounds()
    regressor.save_model(tmp_path / "model.json")
    assert_same_numbers(load_model(tmp_path / "model.json"), regressor.predict, FRAME)


def safely_loaded(estimator):
    return estimator_in(pickle.dumps(estimator), "model.pkl", trust=False)


GRID = np.random.default_rng(0).integers(0, 4, (90, 3)).astype(float)
"""So that many neighbours are equally far."""


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", [np.asarray, csr_matrix])
@pytest.mark.parametrize(
    "estimator",
    [
        svm.SVC(),
        svm.NuSVR(),
        svm.LinearSVR(),
        neighbors.KNeighborsClassifier(leaf_size=4),
        neighbors.KNeighborsRegressor(algorithm="ball_tree", leaf_size=4, p=1),
        neighbors.RadiusNeighborsClassifier(3),
        linear_model.PoissonRegressor(),
        linear_model.ElasticNetCV(cv=2),
        linear_model.SGDRegressor(loss="huber"),
        linear_model.Perceptron(),
        MLPRegressor(hidden_layer_sizes=(3,), max_iter=3),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_other_models_load_without_trust(estimator, form):
    estimator.fit(form(GRID), LABELS)
    rows = form(GRID[::-1] + np.array([0, 0.5, 0]))
    assert (safely_loaded(estimator).predict(rows) == estimator.predict(rows)).all()


def test_samplers_load_without_trust():
    imblearn = pytest.importorskip("imblearn")
    steps = imblearn.combine.SMOTEENN(random_state=0), DecisionTreeClassifier()
    pipeline = imblearn.pipeline.make_pipeline(*steps).fit(FRAME, LABELS > 0)
    assert (safely_loaded(pipeline).predict(FRAME) == pipeline.predict(FRAME)).all()


@pytest.mark.parametrize(
    ("make", "name", "damage"),
    [
        (svm.SVC, "_n_support", lambda sizes: sizes + 1),
        (svm.SVC, "_dual_coef_", lambda array: array[:1]),
        (svm.SVC, "_intercept_", lambda array: array[:1]),
        (svm.SVR, "support_vectors_", lambda array: array[:, :1]),
        (neighbors.KNeighborsClassifier, "_y", lambda labels: labels + 1),
        (neighbors.KNeighborsRegressor, "_y", lambda numbers: numbers[:5]),
    ],
)
def test_arrays_that_do_not_match_are_refused(make, name, damage):
    estimator = make().fit(GRID, LABELS)
    setattr(estimator, name, damage(getattr(estimator, name)))
    with pytest.raises(InputError, match="the model is damaged"):
        safely_loaded(estimator)


def test_a_sparse_matrix_with_an_index_out_of_range_is_refused():
    estimator = neighbors.KNeighborsClassifier().fit(csr_matrix(GRID), LABELS)
    estimator._fit_X.indices[0] = 3
    with pytest.raises(InputError, match="damaged"):
        safely_loaded(estimator)

"""Saved models load without running anything, and damaged ones get a one-line error."""

import gzip
import json
import pickle
import re
import zipfile
from fractions import Fraction
from functools import cache

import joblib
import numpy as np
import pytest
import skops.io
from click.testing import CliRunner
from lightgbm import LGBMClassifier
from scipy.stats import randint
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import RandomizedSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from extract_rules import limits
from extract_rules.cli.main import main
from extract_rules.errors import InputError
from extract_rules.models.files.model_files import load_pickle
from extract_rules.models.importing import load_model
from support.models import CATEGORIES, NUMBERS, assert_equals_predict, birds

MAKERS = {
    "forest": lambda: ensemble.RandomForestClassifier(2, max_depth=2, random_state=0),
    "bagging": lambda: ensemble.BaggingClassifier(n_estimators=2),
    "ada boost": lambda: ensemble.AdaBoostClassifier(n_estimators=2),
    "boosting": lambda: ensemble.GradientBoostingClassifier(n_estimators=2),
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(max_iter=1, max_depth=2),
    "xgboost": lambda: XGBClassifier(
        n_estimators=1, max_depth=2, enable_categorical=True, n_jobs=1
    ),
    "lightgbm": lambda: LGBMClassifier(n_estimators=1, min_data_per_group=5, verbose=-1, n_jobs=1),
    "pipeline": lambda: make_pipeline(
        make_column_transformer((OneHotEncoder(), CATEGORIES), remainder="passthrough"),
        DecisionTreeClassifier(max_depth=3),
    ),
    "search": lambda: RandomizedSearchCV(
        DecisionTreeClassifier(), {"max_depth": randint(1, 4)}, n_iter=2, cv=2, scoring="f1_macro"
    ),
}


@cache
def fitted(name):
    frame, labels = birds(0, classes=3, categories=True)
    frame = frame.astype(dict.fromkeys(CATEGORIES, "category"))
    takes_categories = name in ("histogram", "xgboost", "lightgbm", "pipeline")
    labels = labels if name == "xgboost" else np.array(["a", "b", "c"], dtype=object)[labels]
    return MAKERS[name]().fit(frame if takes_categories else frame[NUMBERS], labels)


def zipped(model, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.pkl", pickle.dumps(model))


WRITERS = {
    **{
        f"protocol {n}": lambda m, path, n=n: path.write_bytes(pickle.dumps(m, n)) for n in range(6)
    },
    **{
        f"joblib {kind}": lambda m, path, kind=kind: joblib.dump(m, path, compress=kind)
        for kind in (0, 1, 3, 9, "gzip", "bz2", "xz", "lzma")
    },
    "gzipped pickle": lambda m, path: path.write_bytes(gzip.compress(pickle.dumps(m))),
    "zipped pickle": zipped,
    "skops": skops.io.dump,
}
USUAL_WRITERS = ("protocol 2", "protocol 5", "joblib 0", "skops")


@pytest.mark.parametrize(
    ("name", "writer"),
    [
        (n, w)
        for n in MAKERS
        for w in (WRITERS if n == "forest" else USUAL_WRITERS)
        if (n, w) != ("search", "skops")
    ],
)
def test_a_saved_model_is_the_model_in_memory(name, writer, tmp_path):
    WRITERS[writer](fitted(name), tmp_path / "model")
    saved, live = load_model(tmp_path / "model"), load_model(fitted(name))
    assert saved.ensemble.fingerprint() == live.ensemble.fingerprint()


def test_frozen_steps_and_a_cache_need_no_trust(tmp_path):
    frame, labels = birds(0)
    scaler = FrozenEstimator(StandardScaler().fit(frame))
    memory = joblib.Memory(str(tmp_path / "cache"), verbose=0)
    pipeline = make_pipeline(scaler, MAKERS["forest"](), memory=memory).fit(frame, labels)
    joblib.dump(FrozenEstimator(pipeline), tmp_path / "model")
    assert_equals_predict(pipeline, frame, source=tmp_path / "model")


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize(
    "classifier",
    [LogisticRegression(), SGDClassifier(loss="modified_huber"), MLPClassifier((3,), max_iter=5)],
)
def test_common_black_boxes_need_no_trust(classifier, tmp_path):
    frame, labels = birds(0)
    pipeline = make_pipeline(StandardScaler(), classifier).fit(frame, labels)
    joblib.dump(pipeline, tmp_path / "model")
    loaded = load_pickle(tmp_path / "model")
    assert (loaded.predict_proba(frame) == pipeline.predict_proba(frame)).all()


class Touch:
    """Creates a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def tree_with(**attributes):
    tree = DecisionTreeClassifier().fit([[0], [1], [2]], [0, 1, 0])
    vars(tree).update(attributes)
    return tree


def error_from_the_command(path, *flags):
    result = CliRunner().invoke(main, [str(path), "--weak", "right", *flags])
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    return result.stderr


@pytest.mark.parametrize("writer", ["protocol 0", "protocol 4", "joblib 0", "joblib xz"])
@pytest.mark.parametrize("inside_an_array", [False, True])
def test_a_callable_outside_the_allow_list_is_refused_and_not_run(
    writer, inside_an_array, tmp_path
):
    touch = Touch(tmp_path / "ran")
    WRITERS[writer](tree_with(note=np.array([touch]) if inside_an_array else touch), tmp_path / "m")
    assert re.search(
        r"names 'pathlib\.[\w.]*Path'.*--trust", error_from_the_command(tmp_path / "m")
    )
    assert not touch.path.exists()
    assert load_model(tmp_path / "m", trust=True).ensemble.classes == (0, 1)
    assert touch.path.exists()


def test_a_skops_file_is_held_to_the_same_list(tmp_path):
    skops.io.dump(tree_with(note=Fraction(1, 3)), tmp_path / "model.skops")
    with pytest.raises(InputError, match=r"'fractions\.Fraction'"):
        load_model(tmp_path / "model.skops")
    assert load_pickle(tmp_path / "model.skops", trust=True).note == Fraction(1, 3)


def with_node(field, value):
    tree = tree_with()
    state = tree.tree_.__getstate__()
    nodes = state["nodes"].copy()
    nodes[field][2] = value
    tree.tree_.__setstate__(state | {"nodes": nodes})
    return tree


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("left_child", 0, "cycle"),
        ("right_child", 3, "two parents"),
        ("right_child", 99, "child does not exist"),
        ("left_child", -7, "child does not exist"),
        ("feature", 1, "column that does not exist"),
        ("threshold", np.nan, "not a number"),
    ],
)
def test_a_damaged_tree_is_refused_before_it_is_walked(field, value, message, tmp_path):
    tree = with_node(field, value)
    joblib.dump(tree, tmp_path / "tree")
    assert message in error_from_the_command(tmp_path / "tree")
    with pytest.raises(InputError, match=message):
        load_model(tree)


def native(name):
    if name == "lightgbm":
        return fitted(name).booster_.model_to_string().encode()
    return bytes(fitted("xgboost").get_booster().save_raw(name))


def test_a_cycle_in_a_native_file(tmp_path):
    document = json.loads(native("json"))
    document["learner"]["gradient_booster"]["model"]["trees"][0]["left_children"][1] = 0
    (tmp_path / "model.json").write_text(json.dumps(document))
    (tmp_path / "model.txt").write_bytes(
        re.sub(rb"left_child=\S+", b"left_child=0", native("lightgbm"))
    )
    assert "cycle" in error_from_the_command(tmp_path / "model.json")
    assert "cycle" in error_from_the_command(tmp_path / "model.txt")


def test_an_unknown_node_layout_is_refused(tmp_path):
    content = pickle.dumps(tree_with()).replace(b"impurity", b"left_set")
    (tmp_path / "tree").write_bytes(content)
    assert "node layout" in error_from_the_command(tmp_path / "tree")


def content_of(form, folder):
    if form in ("json", "ubj", "lightgbm"):
        return native(form)
    WRITERS[form](fitted("forest"), folder / "whole")
    return (folder / "whole").read_bytes()


FORMS = ("protocol 4", "joblib 0", "joblib 3", "joblib xz", "skops", "json", "ubj", "lightgbm")


@pytest.mark.parametrize("form", FORMS)
def test_a_truncated_file_gets_a_one_line_error(form, tmp_path):
    content = content_of(form, tmp_path)
    for length in (0, 1, 9, *np.linspace(20, len(content) - 3, 12, dtype=int)):
        (tmp_path / "cut").write_bytes(content[:length])
        assert "'" + str(tmp_path / "cut") in error_from_the_command(tmp_path / "cut")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", FORMS)
def test_a_corrupted_file_is_refused_or_is_still_a_consistent_model(form, tmp_path, capfd):
    content, random = content_of(form, tmp_path), np.random.default_rng(0)
    refused = 0
    for position in random.integers(len(content), size=25):
        changed = bytearray(content)
        changed[position] ^= 1 << random.integers(8)
        (tmp_path / "changed").write_bytes(changed)
        try:
            load_model(tmp_path / "changed")
        except InputError as error:
            refused += 1
            assert str(error).isprintable()
    assert refused
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"col,b\n1,2\n", "not a model file"),
        (b'{"a": 1}', "not a model file"),
        (b'{"a": ' + b"[" * 5000, "nests more than"),
        (pickle.dumps([1, 2]), "is a list"),
        (b"\x04\x22\x4d\x18....", "lz4"),
    ],
)
def test_a_foreign_file(content, message, tmp_path):
    (tmp_path / "file").write_bytes(content)
    assert message in error_from_the_command(tmp_path / "file")


@pytest.mark.parametrize(
    ("limit", "value", "writer"),
    [
        ("NODES", 8, "protocol 4"),
        ("TREE_DEPTH", 1, "protocol 4"),
        ("COLUMNS", 2, "protocol 4"),
        *(("FILE_BYTES", 2000, w) for w in ("joblib 0", "joblib 9", "joblib xz", "zipped pickle")),
    ],
)
def test_limits(limit, value, writer, tmp_path, monkeypatch):
    WRITERS[writer](fitted("forest"), tmp_path / "model")
    monkeypatch.setattr(limits, limit, value)
    assert "limit" in error_from_the_command(tmp_path / "model")

"""CatBoost models from .cbm and JSON, which are checked before the library sees them."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from extract_rules.errors import InputError
from extract_rules.extras import optional_library
from extract_rules.models.catboost.binary_format import (
    MOST_LEVELS,
    has_text_columns,
    parse_model,
    require,
    settings_in,
)
from extract_rules.models.catboost.categories import remember_names

_CLASSIFYING = {"Logloss", "CrossEntropy", "Focal", "MultiClass", "MultiClassOneVsAll"}
_STRIDES = {
    "Counter": 2,
    "FeatureFreq": 2,
    "BinarizedTargetMeanValue": 3,
    "FloatTargetMeanValue": 3,
}


def serialized(estimator: Any) -> bytes:
    return bytes(estimator.__getstate__()["__model"])


def loss_of(settings: Mapping[str, Any]) -> str:
    loss = (settings.get("params") or {}).get("loss_function") or {}
    return str(loss.get("type") if isinstance(loss, dict) else loss)


def classifies(settings: Mapping[str, Any]) -> bool:
    return _labels(settings) is not None or loss_of(settings) in _CLASSIFYING


def model_from_binary(content: bytes, kind: str | None = None) -> Any:
    if has_text_columns(content):
        raise _unchecked_text()
    settings = settings_in(content)
    _check_labels(settings, parse_model(content).leaves.shape[1])
    kind = kind or ("CatBoostClassifier" if classifies(settings) else "CatBoostRegressor")
    estimator = _loaded(kind, content, "cbm")
    # The library parses these only when they are asked for.
    _, classes = estimator.feature_names_, list(estimator.classes_)
    require(len(set(classes)) == len(classes), "two of its classes have one label")
    return estimator


def model_from_pickle(kind: str, content: bytes | None) -> Any:
    """One that was never fitted has no content."""
    if content is None:
        return getattr(optional_library("catboost"), kind)()
    return model_from_binary(content, kind)


def model_from_json(document: Mapping[str, Any]) -> Any:
    _check_json(document)
    # Early releases wrote the bias as a lone number, which later ones would pass over.
    scale, bias = document.get("scale_and_bias", (1, []))
    biases = list(map(float, bias if isinstance(bias, list) else [bias]))
    document = {**document, "scale_and_bias": [float(scale), biases]}
    loaded = _loaded("CatBoost", json.dumps(document, allow_nan=False).encode(), "json")
    estimator = model_from_binary(serialized(loaded))
    if named := document["features_info"].get("cat_features_hash"):
        remember_names(estimator, [str(entry["value"]) for entry in named])
    return estimator


def _loaded(kind: str, content: bytes, form: str) -> Any:
    estimator = getattr(optional_library("catboost"), kind)()
    # Only a model loaded from a file takes its settings, and so its way to predict, from there.
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model")).write_bytes(content)
        estimator.load_model(str(path), format=form)
    return estimator


def _unchecked_text() -> InputError:
    return InputError(
        "the CatBoost model has text or embedding columns, which cannot be checked in a file: "
        "load it yourself, and pass it to the Python functions"
    )


def _labels(settings: Mapping[str, Any]) -> Any:
    return settings.get("class_params") or settings.get("multiclass_params")


def _check_labels(settings: Mapping[str, Any], outputs: int) -> None:
    if (labels := _labels(settings)) is None or loss_of(settings).startswith(
        ("MultiLogloss", "MultiCrossEntropy")
    ):
        return
    names, places = labels["class_names"], labels["class_to_label"]
    count = len(names) or labels["classes_count"] or max(outputs, 2)
    are_sound = not names or all(0 <= place < count for place in places)
    fit = len(places) == outputs if outputs > 1 else len(names) in (0, 2) and len(places) <= 2
    require(are_sound and fit, "its classes do not match its leaves")


def _check_json(document: Mapping[str, Any]) -> None:
    """Just what the library needs to convert it. The result is checked as any binary model is."""
    features = document["features_info"]
    if features.keys() & {"text_features", "embedding_features", "estimated_features"}:
        raise _unchecked_text()
    tests = 0
    lists = {"float_features": "borders", "categorical_features": "values", "ctrs": "borders"}
    for kind, key in lists.items():
        for feature in features.get(kind, ()):
            values = feature.get(key) or []
            require(isinstance(values, list), "a column's thresholds are no list")
            tests += len(values)
    splits: list[Any] = []
    outputs = set()
    for tree in document.get("oblivious_trees", ()):
        levels = tree["splits"] or []
        require(len(levels) <= MOST_LEVELS, "a tree is too deep")
        splits += levels
        outputs.add(len(list.copy(tree["leaf_values"])) / 2 ** len(levels))
    for node in (node for tree in document.get("trees", ()) for node in _nodes(tree)):
        if "value" in node:
            outputs.add(len(node["value"]) if isinstance(node["value"], list) else 1)
        else:
            splits.append(node["split"])
    require(("trees" in document) != ("oblivious_trees" in document), "it has no trees")
    require(len(outputs) == 1 and min(outputs) >= 1 and min(outputs) % 1 == 0, "it lacks leaves")
    numbers = [split["split_index"] for split in splits]
    require(all(type(x) is int and 0 <= x < tests for x in numbers), "a test does not exist")
    for key, table in (document.get("ctr_data") or {}).items():
        _check_counts(json.loads(key)["type"], table["hash_stride"], list.copy(table["hash_map"]))


def _check_counts(kind: str, stride: Any, entries: list[Any]) -> None:
    """Each key is followed by its counts."""
    is_whole = type(stride) is int and stride >= 2 and entries and not len(entries) % stride
    require(is_whole and stride == _STRIDES.get(kind, stride), "its target statistics are damaged")
    if any(isinstance(entry, float) and entry % 1 for entry in entries):
        raise InputError(
            "CatBoost drops the fractions in this model's target statistics when it reads JSON: "
            "give the .cbm file"
        )


def _nodes(node: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    yield node
    if "value" not in node:
        yield from _nodes(node["left"])
        yield from _nodes(node["right"])

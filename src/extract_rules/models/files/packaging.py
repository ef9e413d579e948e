"""Find the model in what it was shipped in, and use or name all that was shipped beside it."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from extract_rules import files
from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.logic.literals import Value
from extract_rules.logic.table import plain_value
from extract_rules.models.estimators import inputs_of
from extract_rules.models.files.bundles import Bundle
from extract_rules.models.libraries import importer_of
from extract_rules.models.splits import plain_values, public_name
from extract_rules.wording import listed, number_text, quoted, reason

_MANIFEST = "MLmodel"
_MOST_LEVELS, _MOST_ENTRIES = 3, 100
"""Anything deeper or longer is data."""
_KEY_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_IDLE_WORDS = {"best", "final", "opt", "optimal", "tuned", "model", "input", "the", "meta"}
_IDLE_WORDS |= {"metadata", "config", "decision", "classification", "prob", "probability"}
_CUT_OFF_KEYS = {"threshold", "thresh", "thr", "cutoff", "cut off"}
_LABEL_KEYS = re.compile(r"((label|target|class|y) ?)*(le|enc|encoder)( (label|target|y))?")
_COLUMN_KEYS = re.compile(r"feat|col|predictor|variable|input")


def model_file(path: files.PathLike) -> tuple[files.PathLike, list[str]]:
    """The file that an MLflow manifest names, and its signature's columns. Other paths stay."""
    given = Path(path)
    manifest = given if given.name == _MANIFEST else given / _MANIFEST
    if not manifest.is_file():
        return path, []
    import yaml

    name = files.name_of(manifest)
    try:
        stated = yaml.safe_load(files.read_text(manifest))
        flavors = stated["flavors"].values()
        found = [str(x[key]) for x in flavors for key in ("pickled_model", "data") if key in x]
        inputs = files.parse_json((stated.get("signature") or {}).get("inputs") or "[]", name)
        columns = [x["name"] for x in inputs if "name" in x and x.get("type") != "tensor"]
    except (yaml.YAMLError, RecursionError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{name} is no MLflow manifest ({reason(error)}): save it again") from None
    if not found or Path(found[0]).name != found[0] or (manifest.parent / found[0]).is_dir():
        raise InputError(
            f"{name} names no model file beside it, as with a model that is Python code: load it "
            "with MLflow and pass it to the Python functions, or give its answers as `predictions`"
        )
    return manifest.parent / found[0], list(map(str, columns))


def model_among(saved: Any, signature: Sequence[str] = ()) -> Any:
    """The one model in a dict, list or tuple. Anything else stays as it is."""
    entries = dict(_entries(saved, "", _MOST_LEVELS))
    # One model may be stored under two keys.
    models = {id(x): key for key, x in entries.items() if callable(getattr(x, "predict", None))}
    if not models:
        return _bundled(saved, {"signature inputs": signature}, "folder") if signature else saved
    kind = type(saved).__name__
    if len(models) > 1:
        raise InputError(
            f"the {kind} holds several models, under {listed(list(models.values()))}: give just one"
        )
    (place,) = models.values()
    model = entries[place]
    own = {id(step) for _, step in getattr(model, "steps", ())} | {id(model)}
    beside = {key: value for key, value in entries.items() if id(value) not in own}
    for key, value in beside.items():
        if hasattr(value, "fit") and hasattr(value, "transform") and not _is_for_labels(value):
            raise InputError(
                f"the {kind} holds a {public_name(value)} under {quoted(key)} beside the model, "
                "which may need it: give the two as a Pipeline, or the model alone"
            )
    return _bundled(model, beside | {"signature inputs": signature}, kind)


def _bundled(model: Any, beside: Mapping[str, Any], kind: str) -> Any:
    names, labels = _columns(model, beside, kind), _labels(model, beside, kind)
    for key in filter(re.compile(r"offset|base.?margin|init.?score|baseline", re.I).search, beside):
        _warn(
            f"the {kind}'s {quoted(key)} is not added to the model's scores: for a constant, move "
            "`threshold`, `above` or `below` by it, or else give the final answers as `predictions`"
        )
    model = _with_cut_off(model, beside, kind)
    return Bundle(model, names, labels) if names or labels else model


def _columns(model: Any, beside: Mapping[str, Any], kind: str) -> tuple[str, ...] | None:
    """The names of the columns, for a model that has none of its own."""
    try:
        model = importer_of(model).as_estimator(model)
        width, own = inputs_of(model)
    except (InputError, AttributeError):
        return None
    lists = {key: texts for key, x in beside.items() if len(texts := _texts(x)) == width}
    named = {key: x for key, x in lists.items() if _COLUMN_KEYS.search(key.lower())}
    unnamed = {key: x for key, x in lists.items() if not _words(key)}
    if own is not None or not (named or unnamed):
        return None
    classes = tuple(getattr(model, "classes_", ()))
    if len(set(named.values())) == 1 or (len(unnamed) == 1 and not named and len(classes) != width):
        return next(iter((named or unnamed).values()))
    _warn(
        f"the {kind} may name the model's columns under {listed(named or unnamed)}, which is not "
        "used: give their order as `names`"
    )
    return None


def _labels(model: Any, beside: Mapping[str, Any], kind: str) -> tuple[Value, ...] | None:
    """What the classes stand for, where one encoder is plainly that of the labels."""
    classes = np.asarray(getattr(model, "classes_", ())).tolist()
    encoders = {key: x for key, x in beside.items() if _is_for_labels(x)}
    fitting = [
        encoder.classes_
        for key, encoder in encoders.items()
        if _LABEL_KEYS.fullmatch(_words(key))
        and classes == list(range(len(getattr(encoder, "classes_", [None]))))
    ]
    if labels := plain_values(fitting[0], "class") if len(fitting) == 1 else None:
        encoders = {key: x for key, x in encoders.items() if x.classes_ is not fitting[0]}
    if encoders:
        _warn(
            f"the {kind}'s encoder {listed(encoders)} is not applied: name the classes with "
            "`class_names`, or a column's codes with `names`"
        )
    for key in filter(re.compile(r"(class|label|target).*(es|ls|map)$", re.I).search, beside):
        if not labels and _texts(beside[key]) not in ((), tuple(classes)):
            _warn(f"the {kind}'s {quoted(key)} is not used: name the classes with `class_names`")
    return labels


def _with_cut_off(model: Any, beside: Mapping[str, Any], kind: str) -> Any:
    """By custom, a lone cut-off is for the second of two classes."""
    numbers = {key: plain_value(value) for key, value in beside.items()}
    shares = {key: x for key, x in numbers.items() if isinstance(x, float) and 0 < x < 1}
    plain = [key for key in shares if _words(key) in _CUT_OFF_KEYS]
    if len(plain) == 1 and len(getattr(model, "classes_", ())) == 2 and hasattr(model, "fit"):
        from sklearn.model_selection import FixedThresholdClassifier

        _warn(
            f"the model is read with the {kind}'s {quoted(plain[0])}, {shares[plain[0]]}, as the "
            "cut-off for its second class: for another, pass `threshold`"
        )
        cut = FixedThresholdClassifier(model, threshold=shares[plain[0]])
        cut.estimator_, cut.response_method = model, "predict_proba"
        for name in ("feature_names_in_", "n_features_in_"):
            if hasattr(model, name):
                setattr(cut, name, getattr(model, name))
        return cut
    for key in beside:
        if re.search("thresh|cut.?off", key, re.I) or (key in shares and key.isdecimal()):
            value = f", {number_text(shares[key])}," if key in shares else ""
            _warn(
                f"the {kind}'s {quoted(key)}{value} is not applied: if it is a cut-off, pass it as "
                "`threshold`"
            )
    return model


def _entries(saved: Any, prefix: str, levels: int) -> Iterator[tuple[str, Any]]:
    if levels and isinstance(saved, dict | list | tuple) and len(saved) <= _MOST_ENTRIES:
        for key, value in saved.items() if isinstance(saved, dict) else enumerate(saved):
            yield f"{prefix}{key}", value
            yield from _entries(value, f"{prefix}{key}/", levels - 1)


def _words(key: str) -> str:
    words = (word.lower() for word in _KEY_WORD.findall(key))
    return " ".join(word for word in words if word not in _IDLE_WORDS)


def _texts(value: Any) -> tuple[str, ...]:
    """A list, array or index of distinct names; or else nothing."""
    items = value.tolist() if hasattr(value, "tolist") and np.ndim(value) == 1 else value
    if isinstance(items, list | tuple) and all(isinstance(item, str) for item in items):
        return tuple(items) if len(set(items)) == len(items) else ()
    return ()


def _is_for_labels(value: Any) -> bool:
    return public_name(value) in ("sklearn.LabelEncoder", "sklearn.LabelBinarizer")


def _warn(message: str) -> None:
    warnings.warn(message, ExtractRulesWarning, stacklevel=2)

"""Load a model from a file or from memory."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from extract_rules import files
from extract_rules.errors import ExtractRulesWarning, InputError, SelfCheckError
from extract_rules.logic.features import Feature
from extract_rules.models.assembly import assemble
from extract_rules.models.column_types import storage_of
from extract_rules.models.cross_check import cross_check
from extract_rules.models.estimators import Parts, take_apart, trace
from extract_rules.models.files.model_files import estimator_in, json_in
from extract_rules.models.files.packaging import model_among, model_file
from extract_rules.models.original import Original
from extract_rules.models.pipelines.precision import misplaced_values
from extract_rules.models.splits import public_name
from extract_rules.trees.model import Model
from extract_rules.wording import quoted, reason

_SPARSE_SCALERS = {"sklearn.MaxAbsScaler", "sklearn.StandardScaler"}


def load_model(source: Any, *, trust: bool = False) -> Model:
    """The model in a file or an estimator, checked against its own `predict`."""
    opened = open_model(source, trust=trust)
    if isinstance(opened, Model):
        return opened
    model = as_fitted(import_model(opened))
    cross_check(model)
    return model


def as_fitted(model: Model) -> Model:
    """The model in single precision, if its cuts show that its scalers were fitted in that."""
    original = model.original
    if not isinstance(original, Original) or not original.parts.importer.cuts_at_values:
        return model
    if not original.parts.steps or not misplaced_values(model.ensemble):
        return model
    single = in_single_precision(original)
    if single is None or misplaced_values(single.ensemble):
        return model
    warnings.warn(
        "the model's cuts show that it was fitted on float32 columns, so rules follow its scalers "
        "in float32: for its answers on float64 columns, pass a frame of those as `data`",
        ExtractRulesWarning,
        stacklevel=2,
    )
    return single


def in_single_precision(original: Original) -> Model | None:
    """None if that is not what the steps do to float32 columns."""
    model = import_model(replace(original.parts, in_float32=True), original.names, original.sparse)
    try:
        cross_check(model)
    except SelfCheckError:
        return None
    return model


def open_model(source: Any, *, trust: bool) -> Model | Parts:
    """A model that needs no importing, or else the parts of an estimator."""
    source = read_source(source, trust=trust)
    if isinstance(source, Model | Parts):
        return source
    with _reported_as_unreadable():
        return take_apart(source)


def read_source(source: Any, *, trust: bool) -> Any:
    """What a file holds, which is an estimator or a tree file's model; anything else as it is."""
    if not isinstance(source, str | os.PathLike):
        return model_among(source)
    source, signature = model_file(source)
    content, name = files.read_bytes(source), files.name_of(source)
    document = json_in(content, name)
    if document is not None and str(document.get("format")).startswith("extract-rules"):
        if not str(document["format"]).startswith("extract-rules-tree"):
            holds = "a proof" if "proofs" in document else "a result of extract-rules"
            use = "check-proof" if "proofs" in document else "apply or verify, if it is rules"
            raise InputError(f"{name} holds {holds}, not a model: give it to {use}")
        from extract_rules.models.files.tree_file import read_tree_file

        return read_tree_file(document)
    return model_among(estimator_in(content, name, trust=trust, document=document), signature)


def import_model(parts: Parts, names: Sequence[str] | None = None, sparse: bool = False) -> Model:
    """The model, not yet checked, with its raw columns under the given names or else its own."""
    names = tuple(names or parts.column_names)
    with _reported_as_unreadable():
        traced = trace(parts, sparse=sparse)
        features = traced.features(names)
        for feature in features.values():
            _check_categories_apart(feature)
        if not sparse and tells_absent_from_zero(parts):
            features = {p: replace(f, absent_is_missing=True) for p, f in features.items()}
        ensemble = assemble(traced.forest, features)
        storage = storage_of(traced.computed, names)
    for source, marker in traced.markers.items():
        storage[source] = replace(storage[source], gap=marker)
    dtypes = dict.fromkeys(names, np.dtype(np.float32)) if parts.in_float32 else {}
    original = Original(parts, names, storage, ensemble.classes, sparse, dtypes)
    if parts.given_labels is not None:
        ensemble = replace(ensemble, classes=parts.given_labels)
    return Model(ensemble, original, has_majority=traced.forest.has_majority)


def _check_categories_apart(feature: Feature) -> None:
    numbers = [value for value in feature.categories or () if not isinstance(value, str)]
    if len(set(map(float, numbers))) < len(numbers):
        raise InputError(
            f"the categories of {quoted(feature.name)} are whole numbers too large to tell apart "
            "in float64: fit the model on this column as text"
        )


def tells_absent_from_zero(parts: Parts) -> bool:
    """Whether a sparse matrix reaches XGBoost with the entries that it came with."""
    steps = {public_name(step) for _, step in parts.steps}
    return parts.importer.absent_is_missing and steps <= _SPARSE_SCALERS


@contextmanager
def _reported_as_unreadable() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"the model is not laid out as expected ({reason(error)}): check that every step is "
            "fitted, by the installed version of its library, and that its file is intact"
        ) from error

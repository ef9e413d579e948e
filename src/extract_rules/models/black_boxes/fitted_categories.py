"""What a black box records of the values that it was fitted on."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from extract_rules.errors import InputError
from extract_rules.logic.literals import Value
from extract_rules.logic.table import plain_value
from extract_rules.models.estimators import take_apart, trace
from extract_rules.models.files.bundles import Bundle
from extract_rules.models.libraries import importer_of, library_of
from extract_rules.models.pipelines.steps import thawed
from extract_rules.trees.model import Model

Fitted: TypeAlias = dict[str, tuple[Value, ...]]
"""Each column's categories, or none for a column of numbers. A column in doubt is left out."""

_TAKE_ANYTHING = ("FunctionTransformer", "SimpleImputer")


def fitted_categories(black_box: Any, names: Sequence[str]) -> Fitted:
    """`names` are the columns that it reads, in its order."""
    black_box = black_box.model if isinstance(black_box, Bundle) else black_box
    step = thawed(getattr(black_box, "best_estimator_", black_box))
    if isinstance(step, Model):
        return {feature.name: feature.categories or () for feature in step.ensemble.features}
    if hasattr(step, "recorded_categories"):
        return dict(step.recorded_categories)
    if getattr(step, "n_features_in_", None) != len(names):
        return {}
    if importer_of(step).takes_categories:
        return _of_booster(step, names)
    if hasattr(step, "steps"):
        return _of_steps([part for _, part in step.steps], names)
    if hasattr(step, "categories_"):
        lists = (map(plain_value, categories) for categories in step.categories_)
        return {n: tuple(c for c in x if c is not None) for n, x in zip(names, lists, strict=True)}
    if branches := _branches(step, names):
        found: Fitted = {}
        for branch, its_names in branches:
            for name, categories in fitted_categories(branch, its_names).items():
                found[name] = tuple(dict.fromkeys((*found.get(name, ()), *categories)))
        return found
    takes_numbers = library_of(step) == "sklearn" and type(step).__name__ not in _TAKE_ANYTHING
    return dict.fromkeys(names, ()) if takes_numbers else {}


def _of_booster(booster: Any, names: Sequence[str]) -> Fitted:
    with suppress(InputError):
        computed = trace(take_apart(booster)).computed
        encoders = {names[place]: columns[0].encoder for place, columns in computed.items()}
        return {
            name: tuple(encoder.categories) if encoder and encoder.storage == "categorical" else ()
            for name, encoder in encoders.items()
        }
    with suppress(InputError):
        return {names[i]: own for i, own in importer_of(booster).category_lists(booster).items()}
    return {}


def _of_steps(steps: Sequence[Any], names: Sequence[str]) -> Fitted:
    """A column that the first step hands on as it is may reach an encoder later."""
    first, *rest = [step for step in steps if step not in (None, "passthrough")] or [None]
    later: Fitted = {}
    with suppress(AttributeError, ValueError):
        own = dict(zip(getattr(first, "feature_names_in_", names), names, strict=True))
        outputs = first.get_feature_names_out(list(own))
        later = _of_steps(rest, [own.get(x, own.get(x.partition("__")[2], "")) for x in outputs])
    if isinstance(marker := getattr(first, "missing_values", None), str):
        later = {name: (*categories, marker) for name, categories in later.items()}
    return {name: later[name] for name in names if name in later} | fitted_categories(first, names)


def _branches(step: Any, names: Sequence[str]) -> list[tuple[Any, Sequence[str]]]:
    """The fitted parts that get the step's own columns, or some of them."""
    if hasattr(step, "_transformer_to_input_indices"):
        places = step._transformer_to_input_indices
        return [(part, [names[i] for i in places[key]]) for key, part, _ in step.transformers_]
    parts = [
        *(part for _, part in getattr(step, "transformer_list", ())),
        *(part.estimator for part in getattr(step, "calibrated_classifiers_", ())),
        *(getattr(step, key, None) for key in ("estimator_", "_preprocessor")),
    ]
    if not isinstance(members := getattr(step, "estimators_", ()), np.ndarray):
        parts += members if not hasattr(step, "estimators_features_") else ()
    return [(part, names) for part in parts if hasattr(part, "n_features_in_")]

"""What the category codes in XGBoost's trees stand for. Before 3.1 it did not store that."""

from __future__ import annotations

import copy
import json
import warnings
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.logic.literals import Value
from extract_rules.models.pipelines.columns import Column, Lookup
from extract_rules.models.pipelines.encoders import plain_categories
from extract_rules.models.splits import plain_values, public_name
from extract_rules.models.xgboost.ubjson import parse_ubjson
from extract_rules.models.xgboost.versions import (
    STORES_CATEGORIES,
    installed_release,
    tree_model,
)
from extract_rules.tables import headers
from extract_rules.tables.sheet import Coded, Sheet
from extract_rules.tables.spellings import SURELY_MISSING, tidy
from extract_rules.wording import listed, quoted

CODES_ONLY = "extract_rules_codes_only"
"""An attribute that marks a booster from a file before 3.1."""
_FROM_TABLE = "extract_rules_categories"
_SHOWN = 12
_STORED = b"L\0\0\0\0\0\0\0\x04cats{"
_INTEGER_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"), start=9))


def category_sets(tree: Any) -> dict[int, frozenset[int]]:
    parts = (tree[f"categories_{part}"].tolist() for part in ("nodes", "segments", "sizes"))
    return {
        node: frozenset(tree["categories"][start : start + size].tolist())
        for node, start, size in zip(*parts, strict=True)
    }


def with_categories(learner: Any, columns: list[Column]) -> list[Column]:
    model = tree_model(learner)
    stored = model.get("cats", {}).get("enc") or [None] * len(columns)
    from_table = json.loads(learner["attributes"].get(_FROM_TABLE, "{}"))
    highest = dict.fromkeys(range(len(columns)), 0)
    for tree in model["trees"]:
        for node, codes in category_sets(tree).items():
            position = int(tree["split_indices"][node])
            highest[position] = max(highest[position], *codes)
    recoded = list(columns)
    for position, kind in enumerate(learner.get("feature_types") or ()):
        if kind != "c":
            continue
        names = _category_names(stored[position])
        if not names and columns[position].encoder is None and learner.get("feature_names"):
            column = learner["feature_names"][position]
            names = _presumed_names(column, from_table.get(str(position)), highest[position])
        if names:
            # XGBoost would take an unknown name for its neighbour in sort order.
            recoded[position] = columns[position].then(Lookup.of_codes(names, unknown=None))
        else:
            recoded[position] = columns[position].with_codes(range(highest[position] + 2))
    return recoded


def with_table_categories(estimator: Any, sheet: Sheet, named: Collection[int]) -> Any:
    """A copy that knows the table's categories, if the model has only their codes.

    The user has `named` those of some columns already.
    """
    if not public_name(estimator).startswith("xgboost."):
        return estimator
    is_wrapper = hasattr(estimator, "get_booster")
    booster = estimator.get_booster() if is_wrapper else estimator
    kinds = zip(booster.feature_names or (), booster.feature_types or (), strict=False)
    # A ColumnTransformer puts the name of its step before the column's.
    wanted = {i: name.rpartition("__")[2] for i, (name, kind) in enumerate(kinds) if kind == "c"}
    # Later tables must not change what the codes mean.
    is_settled = booster.attr(_FROM_TABLE) is not None
    if not wanted or sheet.names is None or is_settled or _stored_categories(booster):
        return estimator
    is_old = booster.attr(CODES_ONLY) is not None or installed_release() < STORES_CATEGORIES
    found = headers.locate(sheet, [*booster.feature_names, *wanted.values()])
    categories = {
        i: _categories_in(sheet, position, numbers=is_old and sheet.is_file)
        for i, name in wanted.items()
        if i not in named
        and (position := found.get(booster.feature_names[i], found.get(name))) is not None
    }
    booster = booster.copy()
    booster.set_attr(**{_FROM_TABLE: json.dumps(categories)})
    if not is_wrapper:
        return booster
    wrapper = copy.copy(estimator)
    wrapper._Booster = booster
    return wrapper


def with_stored_types(booster: Any, inputs: Any) -> Any:
    """XGBoost wants whole-number categories in the very type that it was fitted on."""
    if not hasattr(inputs, "iloc") or not any(t.name == "category" for t in inputs.dtypes):
        return inputs
    inputs = inputs.copy(deep=False)
    for label, stored in zip(inputs.columns, _stored_categories(booster), strict=False):
        if "type" in stored and inputs[label].dtype.name == "category":
            given = inputs[label].cat.categories
            cast = given.astype(_INTEGER_TYPES[stored["type"]])
            if cast.tolist() == given.tolist():
                inputs[label] = inputs[label].cat.rename_categories(cast)
    return inputs


def _stored_categories(booster: Any) -> Sequence[Mapping[str, Any]]:
    content = bytes(booster.save_raw("ubj"))
    start = content.find(_STORED)
    return [] if start < 0 else parse_ubjson(content[start + len(_STORED) - 1 :])["enc"]


def _categories_in(sheet: Sheet, position: int, *, numbers: bool) -> tuple[Value, ...]:
    """Those that a frame declares, or none for codes. Plain numbers are codes, unless `numbers`."""
    import pandas as pd

    if isinstance(sheet.source, pd.DataFrame):
        column = sheet.source.iloc[:, position]
        if isinstance(column.dtype, pd.CategoricalDtype):
            return plain_categories(column.cat.categories)
    cells = sheet.read([position], ())[position]
    values = pd.Series(cells.values if isinstance(cells, Coded) else pd.unique(cells)).dropna()
    if sheet.is_text:
        values = values[[tidy(str(value)) not in SURELY_MISSING for value in values]]
    if (numeric := pd.to_numeric(values, errors="coerce")).notna().all():
        if not numbers:
            return ()
        values = numeric.astype(np.int64) if (numeric % 1 == 0).all() else numeric
    seen = plain_values(pd.Categorical(values).categories, "category")
    if seen == tuple(range(len(seen))):
        return ()
    name = (sheet.names or ())[position].strip()
    raise InputError(
        f"the XGBoost model stores only codes for the categories of {quoted(name)}, and if "
        f"{sheet.origin} lacks one, every later code moves: list them all, in the order of "
        "training, in a file for `names` such as "
        f"{json.dumps({name: seen[:_SHOWN]}, ensure_ascii=False)}; or give a frame with the "
        "categorical column of training"
    )


def _presumed_names(column: str, names: list[Value] | None, highest: int) -> tuple[Value, ...]:
    cause = f"the XGBoost model stores only codes for the categories of {quoted(column)}"
    remedy = "give a frame in which that column has the categories that it had in training"
    if names and len(names) <= highest:
        raise InputError(
            f"{cause}, up to {highest}, and the table has only {listed(names)}: {remedy}"
        )
    meaning = (
        f"so the codes 0, 1, ... are taken to be the table's {listed(names)}: if that is wrong,"
        if names
        else "so the numbers in its rules and rows are codes, counted from 0: to see the values,"
    )
    warnings.warn(f"{cause}, {meaning} {remedy}", ExtractRulesWarning, stacklevel=2)
    return tuple(names or ())


def _category_names(stored: Any) -> tuple[Value, ...]:
    if stored is None:
        return ()
    if "offsets" not in stored:
        # Unsigned numbers are stored as signed ones.
        return plain_values(stored["values"].astype(_INTEGER_TYPES[stored["type"]]), "category")
    text = stored["values"].tobytes()
    if not text.isascii():
        raise InputError(
            "XGBoost stores category names that are not ASCII cut short, so they cannot be "
            "matched with the data: encode them with an OrdinalEncoder in a Pipeline"
        )
    return tuple(text[start:end].decode() for start, end in pairwise(stored["offsets"].tolist()))

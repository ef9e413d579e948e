"""Load a model together with its rows, and check the one on the other."""

from __future__ import annotations

import typing
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.logic.literals import Literal
from extract_rules.logic.table import Table
from extract_rules.models.cross_check import cross_check, sampled
from extract_rules.models.estimators import Parts
from extract_rules.models.importing import (
    as_fitted,
    import_model,
    in_single_precision,
    load_model,
    open_model,
)
from extract_rules.models.original import Original
from extract_rules.models.pipelines.gaps import spelling_of
from extract_rules.models.xgboost.categories import with_table_categories
from extract_rules.tables.frames import is_sparse
from extract_rules.tables.headers import as_spelled_in
from extract_rules.tables.one_hot import measured_columns
from extract_rules.tables.reading import ReadTable, column_names, open_sheet, read_features
from extract_rules.tables.sheet import Sheet, default_names
from extract_rules.trees.model import Model
from extract_rules.wording import listed

_FLOAT32_END = 3.4e38


def load_inputs(model: Any, data: Any | None, *, trust: bool = False) -> tuple[Model, Table | None]:
    """The model, and the rows as its features. A model fitted without names takes the table's."""
    if data is None:
        return load_model(model, trust=trust), None
    opened = open_model(model, trust=trust)
    original = opened.original if isinstance(opened, Model) else None
    if isinstance(opened, Parts):
        sheet = open_sheet(data, opened.column_names)
        names = _names(opened, sheet)
        opened = _with_categories(opened, sheet, names)
        parts = _with_gaps(opened, names, sheet, data)
        loaded = import_model(parts, names, _is_sparse_for(opened, data))
    else:
        sheet = open_sheet(data, column_names(opened.ensemble.features))
        loaded = (
            _adapted(opened, original, sheet, data) if isinstance(original, Original) else opened
        )
    if isinstance(loaded.original, Original) and sheet.names is None:
        sheet = _with_names(sheet, loaded.original.names)
    reading = read_features(
        sheet, loaded.ensemble.features, measured_columns(loaded.ensemble.letters)
    )
    for remark in reading.remarks:
        warnings.warn(remark, ExtractRulesWarning, stacklevel=2)
    check_values(loaded, sheet, reading)
    if isinstance(loaded.original, Original):
        if not sheet.is_text:
            loaded = _in_type_given(loaded, loaded.original, reading)
        elif isinstance(opened, Parts):
            loaded = as_fitted(loaded)
    cross_check(loaded, reading.table)
    features = tuple(reading.as_held(feature) for feature in loaded.ensemble.features)
    if any(new is not old for new, old in zip(features, loaded.ensemble.features, strict=True)):
        loaded = replace(loaded, ensemble=replace(loaded.ensemble, features=features))
    return loaded, reading.table


def check_values(model: Model, sheet: Sheet, reading: ReadTable) -> None:
    """Refuse, by its place, a number that the model would refuse or misread."""
    if isinstance(model.original, Original):
        _check_range(model.original, sheet, reading)
        _check_extremes(model.original, model.ensemble.letters, sheet, reading)


def _adapted(model: Model, original: Original, sheet: Sheet, data: Any) -> Model:
    """A loaded model, imported again if the table changes how it must be read."""
    parts = original.parts
    is_settled = original.names != (parts.names or default_names(parts.width))
    names = original.names if is_settled else _names(parts, sheet)
    parts = _with_categories(parts, sheet, names)
    sparse = original.sparse or _is_sparse_for(parts, data)
    parts = _with_gaps(parts, names, sheet, data)
    own = {s: spelling_of(kept.gap) for s, kept in original.storage.items() if kept.encoder}
    is_respelled = any(own.get(source, spelling) != spelling for source, spelling in parts.gaps)
    unchanged = (names, sparse) == (original.names, original.sparse) and not is_respelled
    unchanged = unchanged and parts.final is original.parts.final
    return model if unchanged else import_model(parts, names, sparse)


def _with_categories(parts: Parts, sheet: Sheet, names: tuple[str, ...]) -> Parts:
    """The parts, told the table's categories if the model stores only their codes or hashes."""
    if not parts.steps:
        parts = replace(parts, final=parts.importer.with_table(parts.final, sheet, names))
    return replace(parts, final=with_table_categories(parts.final, sheet, parts.given_categories))


def _with_gaps(parts: Parts, names: tuple[str, ...], sheet: Sheet, data: Any) -> Parts:
    """The parts, told how a frame or an array spells its gaps. A file does not say."""
    is_frame = hasattr(data, "iat") or hasattr(data, "get_columns")  # pandas or polars
    if not (is_frame or isinstance(data, np.ndarray)) or len(data.shape) != 2:
        return parts
    import pandas as pd

    places = {name: place for place, name in enumerate(sheet.names or names[: sheet.width])}
    found = set()
    for source, name in enumerate(names):
        if name in places:
            column = getattr(data, "iloc", data)[:, places[name]]
            cells = np.asarray(column)
            gaps = cells[pd.isna(cells)]
            # scikit-learn turns the gaps of a nullable number or Boolean into NaN.
            is_objects = getattr(column.dtype, "kind", "O") == "O"
            spellings = map(spelling_of, gaps) if is_objects else ["NaN"][: len(gaps)]
            found |= {(source, spelling) for spelling in spellings}
    return replace(parts, gaps=frozenset(found))


def _names(parts: Parts, sheet: Sheet) -> tuple[str, ...]:
    """What the rules should call the model's raw columns."""
    own = parts.column_names
    if parts.given_names or sheet.names is None or set(own) <= set(sheet.names):
        return own
    if parts.names is not None:
        renames = parts.importer.joins_names and not parts.steps
        return tuple(as_spelled_in(sheet.names, own)) if renames else own
    names = [sheet.names[position] for position in sheet.data_columns()]
    if len(names) != parts.width or len(set(names)) != len(names):
        raise InputError(
            f"the model was fitted on {parts.width} columns without names, and {sheet.origin} has "
            f"{listed(names)}: give just those columns, in the same order and with distinct names"
        )
    return tuple(name.strip() for name in names) if sheet.is_text else tuple(names)


def _with_names(sheet: Sheet, names: tuple[str, ...]) -> Sheet:
    if sheet.width != len(names):
        raise InputError(
            f"{sheet.origin} has {sheet.width} columns without names, and the model was fitted on "
            f"{len(names)}: give exactly {listed(names)}, or name the columns"
        )
    if sheet.is_file and names != default_names(len(names)):
        message = f"{sheet.origin} has no column names, so they are taken to be {listed(names)}"
        warnings.warn(message, ExtractRulesWarning, stacklevel=2)
    return replace(sheet, names=names)


def _is_sparse_for(parts: Parts, data: Any) -> bool:
    """Whether it can matter to the model that the rows come as a sparse matrix."""
    return is_sparse(data) and (not parts.importer.reads_sparse_alike or bool(parts.steps))


def _check_range(original: Original, sheet: Sheet, reading: ReadTable) -> None:
    """Most models refuse a number beyond float32. Ask the model about the rows that have one."""
    rows = reading.table
    for name, position in reading.positions.items():
        column = rows.columns[name]
        if column.dtype == object:
            continue
        for row in np.flatnonzero(np.abs(column) > np.finfo(np.float32).max)[:1].tolist():
            try:
                original(rows.take(np.array([row])))
            except InputError:
                problem = f"{column[row]} is too large for the model: correct it, or remove the row"
                raise sheet.error(row, position, problem) from None


def _check_extremes(
    original: Original, letters: Sequence[Literal], sheet: Sheet, reading: ReadTable
) -> None:
    """Some models test for a missing value with a threshold at the very end of float32."""
    if not original.parts.importer.extremes_are_missing:
        return
    tested = {str(letter.feature) for letter in letters if letter.op == "present"}
    for name in sorted(tested & reading.positions.keys()):
        column = reading.table.columns[name]
        extreme = column.dtype != object and np.abs(column) >= _FLOAT32_END
        for row in np.flatnonzero(extreme)[:1].tolist():
            problem = f"the model may take {column[row]} for a missing value: leave the cell empty"
            raise sheet.error(row, reading.positions[name], problem)


def _in_type_given(model: Model, original: Original, reading: ReadTable) -> Model:
    """A scaler, or LightGBM, may round other types than float64 on the way in."""
    parts, types = original.parts, set(reading.dtypes.values())
    if parts.in_float32 and types != {np.dtype(np.float32)}:
        model = import_model(replace(parts, in_float32=False), original.names, original.sparse)
        original = typing.cast(Original, model.original)
    if not (parts.importer.rounds_by_type or parts.steps) or types <= {np.dtype(np.float64)}:
        return model
    rows = reading.table.take(sampled(len(reading.table), len(original.names)))
    as_given = replace(original, dtypes=reading.dtypes)(rows)
    if differing := int((as_given != original(rows)).sum()):
        single = in_single_precision(original) if parts.steps else None
        if single and single.original and np.array_equal(as_given, single.original(rows)):
            return single
        kinds = sorted({str(dtype) for dtype in reading.dtypes.values()} - {"float64"})
        raise InputError(
            f"the model predicts another class for {differing:,} rows when their {listed(kinds)} "
            "columns are float64, which is how rules compare them: convert them with astype(float)"
        )
    return model

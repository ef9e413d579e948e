"""Rows for a black box, which must get each value as it was fitted on it."""

from __future__ import annotations

import re
import warnings
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.logic.features import Feature
from extract_rules.logic.table import is_missing
from extract_rules.models.black_boxes.fitted_categories import fitted_categories
from extract_rules.models.estimators import take_apart
from extract_rules.models.importing import tells_absent_from_zero
from extract_rules.models.libraries import importer_of, library_of
from extract_rules.tables.categories import as_categories
from extract_rules.tables.frames import frame_of, is_sparse, sparse_sheet
from extract_rules.tables.reading import open_sheet, read_column, read_table
from extract_rules.tables.sheet import Cells, Coded, Sheet
from extract_rules.tables.spellings import EXACT_INTEGERS, SURELY_MISSING, name_key, tidy
from extract_rules.trees.model import Model
from extract_rules.wording import quoted

_CODE = re.compile(r"\s*0[0-9]+\s*")


def given_rows(
    source: Any, black_box: Any, names: Sequence[str] | None, texts: Collection[str] = ()
) -> Any:
    """The rows as a frame of those values. `texts` name columns of text."""
    if is_sparse(source) and _takes_absent_for_missing(black_box):
        table = read_table(sparse_sheet(source, absent=np.nan))
        return pd.DataFrame(dict(enumerate(table.columns.values())))
    sheet = open_sheet(source, names or ())
    is_file = sheet.is_file
    if not is_file and (sheet.source is None or is_sparse(source)):
        return source
    source = source if is_file else frame_of(sheet.source)
    table = read_table(sheet)
    fitted = fitted_categories(black_box, names or list(table.columns))
    # Without names in the table, its columns are the model's, in order.
    is_in_order = sheet.names is None and names is not None and len(names) == len(table.columns)
    spelled = {name_key(name): name for name in names or ()} | {name: name for name in names or ()}
    columns = {}
    cells = _cells(sheet, list(table.columns.values()))
    for position, (label, values) in zip(cells, table.columns.items(), strict=True):
        name = spelled.get(label, spelled.get(name_key(label), label))
        name = names[position] if names and is_in_order else name
        categories = fitted.get(name)
        column = pd.Series(values)
        if names is None or name in spelled:
            if not is_file:
                _check_gaps(name, source.iloc[:, position], bool(categories), black_box)
            elif any(isinstance(category, str) for category in categories or ()):
                coded = sheet.read({position}, {position})[position]
                coded = coded if isinstance(coded, Coded) else Coded.of(coded)
                column = _objects(as_categories(sheet, position, coded, Feature(name, categories)))
            elif sheet.is_text and categories is None:
                column = _as_written(sheet, label, cells[position], values, label in texts)
            else:
                column = typed(cells[position], values)
            if categories != () and column.dtype.kind in "iuf":
                _check_exact(sheet, position, cells[position], values)
            if categories and importer_of(black_box).takes_categories:
                column = column.astype("category")
        columns[label] = column
    if not is_file:
        return source
    frame = pd.DataFrame(columns)
    return frame.set_axis(range(len(columns)), axis=1) if sheet.names is None else frame


def recorded_labels(sheet: Sheet, position: int) -> list[Any]:
    """A column of classes, as Booleans or integers if they are those, with None for a gap."""
    answers = typed(sheet.read({position}, {position})[position], read_column(sheet, position))
    return [
        None if x != x else int(x) if isinstance(x, float) and x.is_integer() else x
        for x in answers.tolist()
    ]


def typed(cells: Cells, values: NDArray[Any]) -> pd.Series:
    """The values, as Booleans or integers again if the cells were those."""
    if values.dtype == object:
        return _objects(values)
    if not isinstance(cells, Coded):
        return pd.Series(cells)
    words = {tidy(str(cell)) for cell in cells.values}
    if words <= {"true", "false"}:
        return pd.Series(values.astype(bool))
    if all(re.fullmatch(r"[-+]?[0-9]{1,18}", word) for word in words):
        return pd.Series(values.astype(np.int64))
    return pd.Series(values)


def _takes_absent_for_missing(black_box: Any) -> bool:
    if isinstance(black_box, Model):
        return any(feature.absent_is_missing for feature in black_box.ensemble.features)
    try:
        return tells_absent_from_zero(take_apart(black_box))
    except InputError:
        return False


def _cells(sheet: Sheet, columns: Sequence[NDArray[Any]]) -> dict[int, Cells]:
    """The data columns, with whole numbers as they are written."""
    positions = sheet.data_columns()
    whole = [
        position
        for position, column in zip(positions, columns, strict=True)
        if column.dtype == object or not (np.trunc(column) != column)[~np.isnan(column)].any()
    ]
    return sheet.read(positions, whole)


def _objects(values: NDArray[Any]) -> pd.Series:
    return pd.Series(np.where(is_missing(values), np.nan, values), dtype=object)


def _as_written(
    sheet: Sheet, name: str, cells: Cells, values: NDArray[Any], is_text: bool
) -> pd.Series:
    """Text stays as it is, with its padding and its leading zeros."""
    if not isinstance(cells, Coded):
        return pd.Series(values)
    written = [
        None if isinstance(v, str) and tidy(v) in SURELY_MISSING else v for v in cells.values
    ]
    texts = [value for value in written if isinstance(value, str)]
    if values.dtype == object:
        doubtful = [text for text in texts if text != text.strip()]
    elif not (doubtful := list(filter(_CODE.fullmatch, texts))) and not is_text:
        return typed(cells, values)
    if doubtful:
        warnings.warn(
            f"{sheet.origin}: the black box gets the column {quoted(name)} as text, as it is "
            f"written, such as {quoted(doubtful[0])}: if it expects another form, change the file "
            "or pass a DataFrame",
            ExtractRulesWarning,
            stacklevel=2,
        )
    return _objects(cells.spread(written))


def _check_exact(sheet: Sheet, position: int, cells: Cells, values: NDArray[Any]) -> None:
    for row in np.flatnonzero(np.abs(values) >= EXACT_INTEGERS).tolist():
        cell = cells.values[cells.codes[row]] if isinstance(cells, Coded) else cells[row].item()
        if re.fullmatch(r"[-+]?[0-9]+", str(cell).strip()) and int(cell) != float(values[row]):
            raise sheet.error(
                row,
                position,
                f"{cell} would reach the black box rounded to float64: give the column as text or "
                "as floats, or leave it out",
            )


def _check_gaps(name: str, column: pd.Series, is_encoded: bool, black_box: Any) -> None:
    if is_encoded and library_of(black_box) == "sklearn" and column.dtype == object:
        is_none = is_missing(column[column.isna()].to_numpy())
        if is_none.any() and not is_none.all():
            raise InputError(
                f"the column {quoted(name)} holds both None and NaN, which an encoder tells apart "
                "and a rule cannot: use one of them, or replace one with a word"
            )

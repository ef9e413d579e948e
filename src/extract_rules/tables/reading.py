"""Read a table from a file or from memory."""

from __future__ import annotations

import os
import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules import files
from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.logic.features import Dummy, Feature
from extract_rules.logic.table import Table, is_missing
from extract_rules.tables import frames, headers
from extract_rules.tables.categories import as_categories, plain
from extract_rules.tables.delimited import delimited_sheet
from extract_rules.tables.dummies import dummy_columns
from extract_rules.tables.numbers import as_numbers, column_readings
from extract_rules.tables.sheet import Cells, Coded, Sheet, default_names
from extract_rules.tables.spellings import SURELY_MISSING, is_number, tidy
from extract_rules.tables.words import count_words
from extract_rules.tables.workbooks import workbook_sheet
from extract_rules.wording import listed, quoted

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True, eq=False)
class ReadTable:
    """A table, and what was noticed while reading it."""

    table: Table
    positions: Mapping[str, int]
    """Where in the sheet each column came from, other than a dummy that was worked out."""
    dtypes: Mapping[str, np.dtype[Any]]
    """The type that each numeric column had at its source."""
    remarks: tuple[str, ...]
    dummies: Mapping[str, Dummy]
    """How each dummy was worked out."""
    named: Collection[str]
    """The columns that have codes, and hold their names."""

    def as_held(self, feature: Feature) -> Feature:
        """The feature with what exports must know of how this table holds it."""
        dummy, holds_names = self.dummies.get(feature.name), feature.name in self.named
        if (dummy, holds_names) == (feature.dummy_of, feature.holds_names):
            return feature
        if dummy is not None and feature.categories is not None:
            # A booster may have been told that its dummies are categories. Here they are 0 or 1.
            feature = replace(feature, categories=None, is_complete=True)
        return replace(feature, dummy_of=dummy, holds_names=holds_names)


def read_table(source: Any, features: Sequence[Feature] | None = None) -> Table:
    """The features' columns of a path, "-", a frame, an array or a Table.

    Without features, every column is read, as numbers if all of it is and otherwise as categories.
    """
    if features is None:
        return source if isinstance(source, Table) else _inferred(open_sheet(source, ()))
    return read_features(open_sheet(source, column_names(features)), features).table


def column_names(features: Sequence[Feature]) -> list[str]:
    """The columns in which a table may hold the features."""
    return [*(f.name for f in features), *{f.counts.column for f in features if f.counts}]


def read_column(sheet: Sheet, position: int) -> NDArray[Any]:
    """One column, as numbers if all of it is and otherwise as categories."""
    cells = sheet.read({position}, ())
    if _is_numeric(sheet, cells[position]):
        return as_numbers(sheet, cells)[position]
    return _own_categories(sheet, cells[position])


def open_sheet(source: Any, names: Collection[str]) -> Sheet:
    """The raw cells. The names that are expected, if any, help to find a file's header."""
    if isinstance(source, Sheet):
        sheet = source
    elif isinstance(source, str | os.PathLike):
        sheet = _sheet_in_file(source, headers.expected_keys(names))
    else:
        sheet = frames.sheet_in_memory(source)
    if not sheet.length:
        raise InputError(f"{sheet.origin} has no rows: give at least one")
    return sheet


def read_features(
    sheet: Sheet, features: Sequence[Feature], measured: Collection[str] = ()
) -> ReadTable:
    """`measured` names the features that are known not to be dummies."""
    if counted := [f for f in features if f.counts and f.name not in (sheet.names or ())]:
        return _with_word_counts(sheet, features, counted, measured)
    is_sparse = frames.is_sparse(sheet.source)
    if is_sparse and any(feature.absent_is_missing for feature in features):
        sheet = replace(sheet, read=frames.sparse_sheet(sheet.source, absent=np.nan).read)
    positions = headers.locate(sheet, [feature.name for feature in features])
    absent = [f.name for f in features if f.name not in positions and _may_be_dummy(f)]
    candidates = [name for name in absent if name not in measured]
    dummies = headers.locate_dummies(sheet, candidates, set(positions.values()))
    headers.check_present(
        sheet, [f.name for f in features if f.name not in positions.keys() | dummies]
    )
    numeric = {positions[f.name] for f in features if f.name in positions and f.categories is None}
    needed = {*positions.values(), *(dummy.position for dummy in dummies.values())}
    cells = sheet.read(needed, needed - numeric)
    numbers = as_numbers(sheet, {position: cells[position] for position in sorted(numeric)})
    established = {feature.name for feature in features if feature.dummy_of}
    columns, worked_out, remarks = dummy_columns(sheet, cells, dummies, established)
    named = []
    for feature in features:
        if (position := positions.get(feature.name)) is None:
            continue
        if feature.categories is None:
            columns[feature.name] = feature.without_marker(numbers[position])
        else:
            coded = _coded(cells[position])
            columns[feature.name] = as_categories(sheet, position, coded, feature)
            remarks += _unknown_categories(feature, columns[feature.name])
            if feature.codes and not set(coded.values).isdisjoint(feature.categories):
                named.append(feature.name)
            if feature.missing_is is not None and sheet.source is not None:
                _check_gap_spelling(sheet, position, feature)
        gaps = is_missing(columns[feature.name])
        if len(gaps) > 1 and gaps.all() and not is_sparse:
            remarks.append(f"the column {quoted(feature.name)} has no values at all")
        if not feature.accepts_missing and gaps.any():
            problem = "a value is missing, and the model takes none: fill it in, or remove the row"
            raise sheet.error(int(gaps.argmax()), position, problem)
    sources = {name: cells[position] for name, position in positions.items() if position in numeric}
    dtypes = {name: c.dtype for name, c in sources.items() if not isinstance(c, Coded)}
    table = Table({f.name: columns[f.name] for f in features}, sheet.length, sheet.source)
    _warn_of_units(sheet, table)
    return ReadTable(table, positions, dtypes, tuple(remarks), worked_out, named)


def _with_word_counts(
    sheet: Sheet, features: Sequence[Feature], counted: Sequence[Feature], measured: Collection[str]
) -> ReadTable:
    wanted = {feature.name: feature.counts for feature in counted if feature.counts}
    others = [feature for feature in features if feature.name not in wanted]
    texts = list(dict.fromkeys(count.column for count in wanted.values()))
    if sheet.names is None and sheet.width > 1:
        sheet = replace(sheet, names=default_names(sheet.width))
    positions = headers.locate(sheet, texts)
    headers.check_present(sheet, [name for name in texts if name not in positions])
    reading = read_features(replace(sheet, names=sheet.names or tuple(texts)), others, measured)
    columns = {**reading.table.columns, **count_words(sheet, positions, wanted)}
    table = replace(reading.table, columns={f.name: columns[f.name] for f in features})
    return replace(reading, table=table)


def _sheet_in_file(path: files.PathLike, expected: Collection[str]) -> Sheet:
    content, name = files.read_bytes(path), files.name_of(path)
    if content.startswith(b"PAR1"):
        return frames.parquet_sheet(content, name)
    if content.startswith(b"\x93NUMPY"):
        return frames.npy_sheet(content, name)
    if content.startswith(files.ZIP_MAGIC):
        return workbook_sheet(content, name, expected)
    if content.startswith(
        (_OLD_EXCEL, b"ARROW1", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
    ):
        raise InputError(
            f"{name} is in a format that cannot be read: give CSV, TSV, Parquet, xlsx or .npy"
        )
    return delimited_sheet(files.decode(content, name), name, expected)


def _may_be_dummy(feature: Feature) -> bool:
    """A booster may have been told that its dummies are categories."""
    return feature.categories is None or set(feature.categories) in ({0, 1}, {0, 1, 2})


def _coded(cells: Cells) -> Coded:
    return cells if isinstance(cells, Coded) else Coded.of(cells)


def _check_gap_spelling(sheet: Sheet, position: int, feature: Feature) -> None:
    cells = frames.frame_of(sheet.source).iloc[:, position]
    for row, cell in enumerate(cells.tolist() if cells.dtype == object else ()):
        spelling = "None" if cell is None else "NaN" if isinstance(cell, float) else None
        if spelling not in (None, feature.missing_is) and (cell is None or cell != cell):
            raise sheet.error(
                row,
                position,
                f"the model treats None and NaN differently, and here missing means "
                f"{feature.missing_is}, not {spelling}: write gaps as {feature.missing_is}, or "
                "give rows like these as `data`",
            )


def _unknown_categories(feature: Feature, column: NDArray[Any]) -> list[str]:
    known = {*(feature.categories or ()), None}
    unknown = [value for value in dict.fromkeys(column.tolist()) if value not in known]
    message = f"the column {quoted(feature.name)} has categories that the model does not know"
    return [f"{message}: {listed(unknown)}"] if unknown else []


def _inferred(sheet: Sheet) -> Table:
    all_names = sheet.names or default_names(sheet.width)
    names = {
        p: all_names[p].strip() if sheet.is_text else all_names[p] for p in sheet.data_columns()
    }
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise InputError(f"{sheet.origin} has several columns named {listed(repeated)}: keep one")
    cells = sheet.read(names.keys(), ())
    numbers = as_numbers(sheet, {p: c for p, c in cells.items() if _is_numeric(sheet, c)})
    columns = {
        name: numbers[position] if position in numbers else _own_categories(sheet, cells[position])
        for position, name in names.items()
    }
    table = Table(columns, sheet.length)
    _warn_of_units(sheet, table)
    return table


def _warn_of_units(sheet: Sheet, table: Table) -> None:
    """A row of units, such as "n/a,none", can read as gaps in columns that have no others."""
    columns = table.columns.values()
    if (
        sheet.lines is not None
        and len(table) > 1
        and len(columns) > 1
        and all(is_missing(column[:1])[0] for column in columns)
        and not all(is_missing(column[1:]).any() for column in columns)
    ):
        warnings.warn(
            f"{sheet.origin}: read {sheet.line_word} {sheet.lines[0]}, with every value missing: "
            "remove it if it holds units",
            ExtractRulesWarning,
            stacklevel=2,
        )


def _is_numeric(sheet: Sheet, cells: Cells) -> bool:
    if not isinstance(cells, Coded):
        return True
    texts = [value for value in cells.values if isinstance(value, str)]
    if texts and not sheet.is_text:
        return False
    # Words such as "yes" and "none" are numbers only among numbers.
    words = {tidy(text) for text in texts} - SURELY_MISSING - {"true", "false"}
    has_numbers = any(map(is_number, words)) or any(
        isinstance(v, int | float) for v in cells.values
    )
    return (has_numbers or not words) and (None, None) not in column_readings(cells)


def _own_categories(sheet: Sheet, cells: Cells) -> NDArray[Any]:
    coded = _coded(cells)
    values = [plain(value) for value in coded.values]
    if sheet.is_text:
        values = [
            (None if tidy(v) in SURELY_MISSING else v.strip()) if isinstance(v, str) else v
            for v in values
        ]
    return coded.spread(values)

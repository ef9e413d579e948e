"""CSV, TSV and their relatives, as people and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from extract_rules import limits
from extract_rules.errors import InputError
from extract_rules.tables.body import Body
from extract_rules.tables.headers import (
    SEARCHED_ROWS,
    Header,
    find_header,
    warn_of_lost_rows,
)
from extract_rules.tables.records import BLANKS, Splitter
from extract_rules.tables.sheet import Cells, Coded, Sheet
from extract_rules.tables.spellings import PLAIN_NUMBER, is_number

_DELIMITERS = ",\t;|"
_SPARE_CHARACTERS = "\x1f\x1e\x1d\x1c\x01\x02\x03\x04\x05\x06"
_USUAL_GAPS = ["", "NA", "NaN", "nan", "N/A", "null", "NULL", "?"]
_SAMPLED_CHARACTERS = 2**22
_SPACES = " \t\xa0"


@dataclass(frozen=True)
class _Layout:
    splitter: Splitter
    header: Header
    rows: list[list[str]]
    """The first rows that are not blank."""
    numbers: list[int]
    rating: tuple[int, bool, float]

    @property
    def first_row(self) -> list[str]:
        return self.rows[self.header.row]


def delimited_sheet(text: str, origin: str, expected: Collection[str]) -> Sheet:
    """`expected` holds the keys of the names that the header should have, if they are known."""
    spare = [character for character in _SPARE_CHARACTERS if character not in text]
    if len(spare) < 2:
        raise InputError(f"{origin} is not a table: give CSV, TSV, Parquet, xlsx or .npy")
    separator, terminator = spare[:2]
    text = text.rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") >= limits.ROWS or len(text) > limits.CELLS:
        _check_size(text, origin, separator, expected)
    lines = text.split("\n")
    layout = _best_layout(lines, origin, separator, expected)
    warn_of_lost_rows(layout.header, layout.rows, layout.numbers, origin, "line")
    numbers, records = _body(lines, layout)
    names = _names(layout, records, lines[numbers[0] - 1] if numbers else "")
    limits.check_table_size(len(records), len(names))
    records = _of_one_width(records, numbers, names, layout)
    has_semicolons = layout.splitter.delimiter == ";"
    return Sheet(
        origin=origin,
        names=tuple(names) if layout.header.has_names else None,
        width=len(names),
        length=len(records),
        read=_DelimitedReader(records, separator, terminator, has_semicolons),
        lines=numbers,
        is_text=True,
        has_semicolons=has_semicolons,
    )


def _check_size(text: str, origin: str, separator: str, expected: Collection[str]) -> None:
    """Count the rows without splitting them all, which takes many times their memory."""
    lines = text[: text.find("\n", _SAMPLED_CHARACTERS) + 1 or None].split("\n")
    layout = _best_layout(lines, origin, separator, expected)
    above = lines[: layout.numbers[layout.header.row] + layout.header.has_names - 1]
    start, width = sum(map(len, above)) + len(above), len(layout.first_row)
    rows = text.count("\n", start) + (not text.endswith("\n"))
    if width > 1 and layout.splitter.delimiter != BLANKS:
        # Blank lines, and line breaks within cells, add lines but no delimiters.
        named = max(2, max(i for i, name in enumerate(layout.first_row, 1) if name.strip()))
        rows = min(rows, text.count(layout.splitter.delimiter, start) // (named - 1))
    else:
        rows -= len(text) - len(text.replace("\n\n", "\n"))
    limits.check_table_size(rows, width)


def _best_layout(
    lines: list[str], origin: str, separator: str, expected: Collection[str]
) -> _Layout:
    last = next((line for line in reversed(lines) if line.strip()), "").split()
    delimiters = _DELIMITERS + BLANKS * (len(last) > 1 and all(map(is_number, last)))
    layouts, errors = [], []
    for delimiter in delimiters:
        try:
            layouts.append(_layout(lines, Splitter(origin, delimiter, separator), expected))
        except InputError as error:
            errors.append(error)
    best = max(layouts, key=lambda layout: layout.rating, default=None)
    if best is None or (errors and len(best.first_row) == 1 and not best.header.matches):
        raise errors[0]
    return best


def _layout(lines: list[str], splitter: Splitter, expected: Collection[str]) -> _Layout:
    """How the start of the file reads with one delimiter, and how convincing that is."""
    numbers, rows, cells = [], [], 0
    for number, record in splitter.records(lines):
        if record.strip(_SPACES + splitter.separator):
            limits.check_table_size(0, record.count(splitter.separator))
            numbers.append(number)
            rows.append(record.split(splitter.separator))
            cells += len(rows[-1])
        if len(rows) == SEARCHED_ROWS or cells > limits.COLUMNS:
            break
    if not rows:
        raise InputError(f"{splitter.origin} is empty: give a table with a header and rows")
    header = find_header(rows, expected)
    first, *rest = rows[header.row :]
    agreement = sum(len(row) == len(first) for row in rest) / len(rest) if rest else 1.0
    rating = (header.matches, len(first) > 1 and agreement > 0.5, agreement)
    if not header.matches and len(first) > 1:
        # Splitting at the wrong mark can pass off the header, and some rows, as a title.
        rating = (0, True, agreement - header.row / len(rows))
    return _Layout(splitter, header, rows, numbers, rating)


def _body(lines: list[str], layout: _Layout) -> tuple[list[int], list[str]]:
    """The records that hold data, and their line numbers."""
    splitter, width = layout.splitter, len(layout.first_row)
    separator = splitter.separator
    heading = separator.join(layout.first_row) if layout.header.has_names and width > 1 else None
    start = layout.numbers[layout.header.row] + layout.header.has_names
    records = {number: record for number, record in splitter.records(lines) if number >= start}
    body = Body(splitter.origin, "line", lambda number: records[number].split(separator))
    for number, record in records.items():
        if record.strip(_SPACES + separator):
            is_header = record.lstrip("\ufeff") == heading
            (body.repeated_headers if is_header else body.filled).append(number)
        elif separator in record or (width == 1 and number < len(lines)):
            body.empty.append(number)
    numbers = body.data()
    return numbers, [records[number] for number in numbers]


def _names(layout: _Layout, records: Sequence[str], first_line: str) -> list[str]:
    """The header, with a place for the quoted row names that R writes without heading them."""
    names, separator = layout.first_row, layout.splitter.separator
    if (
        first_line.startswith('"')
        and all(record.count(separator) == len(names) for record in records)
        and not all(record.endswith(separator) for record in records)
        and len({record.partition(separator)[0] for record in records}) == len(records)
    ):
        return ["", *names]
    return names


def _of_one_width(
    records: list[str], numbers: Sequence[int], names: Sequence[str], layout: _Layout
) -> list[str]:
    """Empty cells past the last named column may come and go. Any other cell may not."""
    separator = layout.splitter.separator
    named = len(names)
    while layout.header.has_names and named > 1 and not names[named - 1].strip():
        named -= 1
    for position, record in enumerate(records):
        if record.count(separator) + 1 == len(names):
            continue
        cells = record.split(separator)
        if len(cells) < named or "".join(cells[len(names) :]).strip():
            remedy = (
                "fill it, with empty cells for missing values"
                if len(cells) < named
                else "put quotes around cells that hold the separator"
            )
            raise InputError(
                f"{layout.splitter.origin}, line {numbers[position]} has {len(cells)} "
                f"cell{'s' * (len(cells) > 1)}, where the table has {named} columns: {remedy}"
            )
        records[position] = separator.join([*cells, *[""] * len(names)][: len(names)])
    return records


@dataclass(frozen=True)
class _DelimitedReader:
    """Hands the records to pandas, which converts plain numbers far faster than we could."""

    records: Sequence[str]
    separator: str
    terminator: str
    has_semicolons: bool

    def __call__(self, positions: Collection[int], as_text: Collection[int]) -> dict[int, Cells]:
        body = self.terminator.join(self.records)
        numeric = []
        # Where a decimal comma is possible, "1.250" must stay text until the mark is known.
        if not (self.has_semicolons or ("," in body and re.search(r",\d(?<=\d,\d)", body))):
            sample = [record.split(self.separator) for record in self.records[:20]]
            numeric = [
                position
                for position in positions
                if position not in as_text and all(_is_plain(row[position]) for row in sample)
            ]
        content = body.encode("utf-8", "replace")
        del body
        with suppress(ValueError):
            return self._parse(content, positions, numeric)
        return self._parse(content, positions, [])

    def _parse(
        self, content: bytes, positions: Collection[int], numeric: list[int]
    ) -> dict[int, Cells]:
        import pandas as pd

        options: dict[str, Any] = {
            "dtype": dict.fromkeys(positions, "object") | dict.fromkeys(numeric, "float64"),
            "na_values": dict.fromkeys(numeric, _USUAL_GAPS),
        }
        # Only since 3.1 does the fast converter give back the float that was written.
        if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
            options["float_precision"] = "round_trip"
        frame = pd.read_csv(
            io.BytesIO(content),
            sep=self.separator,
            lineterminator=self.terminator,
            quoting=csv.QUOTE_NONE,
            header=None,
            usecols=sorted(positions),
            keep_default_na=False,
            skip_blank_lines=False,
            **options,
        )
        return {
            position: column.to_numpy() if column.dtype.kind == "f" else Coded.of(column)
            for position, column in ((position, frame[position]) for position in positions)
        }


def _is_plain(cell: str) -> bool:
    return cell in _USUAL_GAPS or PLAIN_NUMBER.fullmatch(cell) is not None

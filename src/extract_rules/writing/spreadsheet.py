"""CSV in which no text runs as a formula."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence

from extract_rules.wording import printable

_RUNS_IN_A_SPREADSHEET = re.compile(r'(^|;)(?=[\s"]*[=+\-@])')
"""In many locales a spreadsheet starts a new cell at each semicolon."""
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def csv_cell(value: object) -> object:
    """A spreadsheet takes a leading apostrophe to mean that what follows is text."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return text if _NUMBER.fullmatch(text) else _RUNS_IN_A_SPREADSHEET.sub(r"\1'", text)


def as_csv(header: Sequence[str], lines: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(csv_cell, x) for x in (header, *lines))
    return text.getvalue()

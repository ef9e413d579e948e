"""What `apply` prints: a line for each row, and a count of the overlaps and gaps."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from typing import TYPE_CHECKING

from extract_rules.formats.documents import dumps
from extract_rules.wording import counted, percent, printable

if TYPE_CHECKING:
    import pandas as pd

FORMAT = "extract-rules-applied/1"
_OUTCOMES = ("rule", "otherwise", "overlap", "gap")
_RUNS_IN_A_SPREADSHEET = re.compile(r'(^|;)(?=[\s"]*[=+\-@])')
"""In many locales a spreadsheet starts a new cell at each semicolon."""
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def as_csv(applied: pd.DataFrame) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["row", *applied.columns])
    for row, (label, outcome, terms) in enumerate(applied.itertuples(index=False, name=None)):
        writer.writerow([row, csv_cell(label), outcome, csv_cell("; ".join(terms))])
    return text.getvalue()


def as_json(applied: pd.DataFrame) -> str:
    counts = Counter(applied["outcome"])
    outcomes = {name: counts[name] for name in _OUTCOMES}
    return dumps({"format": FORMAT, "outcomes": outcomes, "rows": applied.to_dict("records")})


def summary(applied: pd.DataFrame) -> str:
    counts, rows = Counter(applied["outcome"]), len(applied)
    overlap, gap = (
        f"{counts[name]:,} ({percent(counts[name] / rows if rows else 0)})"
        for name in ("overlap", "gap")
    )
    return (
        f"{counted(rows, 'row')}: on {overlap} rules of several classes overlapped, "
        f"and on {gap} the rules left a gap."
    )


def csv_cell(value: object) -> object:
    """A spreadsheet takes a leading apostrophe to mean that what follows is text."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return text if _NUMBER.fullmatch(text) else _RUNS_IN_A_SPREADSHEET.sub(r"\1'", text)

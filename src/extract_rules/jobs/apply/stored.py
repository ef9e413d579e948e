"""What `apply` prints: a line for each row, and a count of the overlaps and gaps."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from extract_rules.documents import dumps
from extract_rules.wording import counted, percent
from extract_rules.writing import spreadsheet

if TYPE_CHECKING:
    import pandas as pd

FORMAT = "extract-rules-applied/1"
_OUTCOMES = ("rule", "otherwise", "overlap", "gap")


def as_csv(applied: pd.DataFrame) -> str:
    lines = enumerate(applied.itertuples(index=False, name=None))
    cells = ([row, label, outcome, "; ".join(terms)] for row, (label, outcome, terms) in lines)
    return spreadsheet.as_csv(["row", *applied.columns], cells)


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

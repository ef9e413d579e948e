"""The rows under a header that are not data: blank ones, repeated headers, totals and notes."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.inputs.sheets.spellings import is_number, tidy
from extract_rules.inputs.wording import listed, quoted

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|average:?|mean:?|summe:?|gesamt:?")
_SENTENCE = re.compile(r"#.*|\S+: .*|\S+( \S+){3,}|\(?\d+ rows?.*", re.DOTALL)


def warn_of_skipped(origin: str, word: str, lines: Sequence[int], what: str) -> None:
    if lines:
        message = f"{origin}: skipped {word}{'s' * (len(lines) > 1)} {listed(lines)}, {what}"
        warnings.warn(message, ExtractRulesWarning, stacklevel=2)


def is_note(row: Sequence[str]) -> bool:
    """Whether a row is a line of prose, such as a source under the table."""
    filled = [cell for cell in row if cell.strip()]
    return len(filled) == 1 and filled[0] == row[0] and bool(_SENTENCE.fullmatch(tidy(row[0])))


def check_last_row(last: Sequence[str], earlier: Sequence[Sequence[str]], where: str) -> None:
    """Refuse a row of totals, which would be read as an input if its label is in a spare column."""
    position, label = next(((i, c) for i, c in enumerate(last) if c.strip()), (0, ""))
    is_usual = any(position < len(row) and row[position] == label for row in earlier)
    rest = [cell for cell in last[position + 1 :] if cell.strip()]
    if _TOTAL.fullmatch(tidy(label)) and not is_usual and rest and all(map(is_number, rest)):
        raise InputError(f"{where} starts with {quoted(label)} and looks like a summary: remove it")

"""The ways in which people write numbers, Booleans, gaps and names."""

from __future__ import annotations

import math
import re
import unicodedata
from typing import NamedTuple

SURELY_MISSING = frozenset(
    ("", "nan", "-nan", "null", "#n/a", "#na", "<na>", "nat", "\\n", "#null!")
)
MISSING = SURELY_MISSING | {
    "na",
    "n/a",
    "n.a.",
    "none",
    "nil",
    "missing",
    "?",
    ".",
    "-",
    "--",
    "#nv",
}
"""Spellings of a gap, in lower case. All but the sure ones are also names of real categories."""

TRUTH = {
    **dict.fromkeys(("true", "yes", "wahr", "vrai", "verdadero", "vero", "verdadeiro"), 1.0),
    **dict.fromkeys(("false", "no", "falsch", "faux", "falso"), 0.0),
}
TRUTH_LETTERS = ({"t": 1.0, "f": 0.0}, {"y": 1.0, "n": 0.0})

EXACT_INTEGERS = 2**53
"""From here on, several whole numbers share one float64."""

PLAIN_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_GROUPED_BY_DOTS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u202a\u202c\u2060\ufeff\xad"))
_LOOK_ALIKES = str.maketrans("−–—‐‘’“”", "----''\"\"") | _INVISIBLE
_WRAPPED = re.compile(r"""=?"(.*)"|'(.*)'|'([-+]?\d.*)""", re.DOTALL)
_INTERVAL = re.compile(r"[(\[][^,]+, [^,]+[)\]]")
_CURRENCY = re.compile(r"^([-+(]?) ?[$€£¥₹] ?| ?[$€£¥₹]$")


def _number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return re.compile(rf"([-+]?)({grouped}|\d*)(?:[{decimal}](\d*))?(e[-+]?\d+)?")


_WITH_DOT, _WITH_COMMA = _number_pattern(".", ","), _number_pattern(",", ".")


class Readings(NamedTuple):
    """A text's number if the decimal mark is a dot, and if it is a comma. None if it has none."""

    dot: float | None
    comma: float | None


def tidy(text: str) -> str:
    """Lower case, without padding, stray quotes or typographic look-alikes."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_LOOK_ALIKES)
    text = text.strip()
    if wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[wrapped.lastindex or 0]
    return " ".join(text.casefold().split())


def name_key(text: str) -> str:
    """What two spellings of one column or category have in common."""
    return re.sub(r"(?<=.)[ -]", "_", tidy(text).removeprefix("# ").removesuffix("."))


def interval_text(value: object) -> str | None:
    """A pandas Interval's text, whether its ends are integers or, as beside a gap, floats."""
    return without_point_zero(str(value)) if type(value).__name__ == "Interval" else None


def without_point_zero(text: str) -> str:
    """The text, with "(0.0, 2.5]" as "(0, 2.5]"."""
    return re.sub(r"\.0(?=[],)])", "", text) if _INTERVAL.fullmatch(text) else text


def with_point_zero(text: str) -> str:
    """The text, with "(0, 2.5]" as "(0.0, 2.5]"."""
    return re.sub(r"(?<=[(\[ ])(-?\d+)(?=[],)])", r"\1.0", text) if is_interval(text) else text


def is_interval(value: object) -> bool:
    return isinstance(value, str) and _INTERVAL.fullmatch(value) is not None


def readings(text: str) -> Readings:
    if PLAIN_NUMBER.fullmatch(text):
        number = float(text)
        if "." not in text:
            return Readings(number, number)
        if not _GROUPED_BY_DOTS.fullmatch(text):
            return Readings(number, None)
    # Tidying would turn the power in "10²" into a digit.
    if not text.isascii() and any(unicodedata.category(character) == "No" for character in text):
        return Readings(None, None)
    text = _CURRENCY.sub(r"\1", tidy(text))
    if text.lstrip("+-") in ("inf", "infinity"):
        return Readings(*[-math.inf if text[0] == "-" else math.inf] * 2)
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        # As SAP and other accounting systems write it.
        text = "-" + text[:-1]
    return Readings(_number(_WITH_DOT, text), _number(_WITH_COMMA, text))


def is_number(text: str) -> bool:
    return readings(text) != (None, None)


def _number(pattern: re.Pattern[str], text: str) -> float | None:
    found = pattern.fullmatch(text)
    if found is None or not (found[2] or found[3]):
        return None
    whole = re.sub(r"\D", "", found[2])
    return float(f"{found[1]}{whole}.{found[3] or ''}{found[4] or ''}")

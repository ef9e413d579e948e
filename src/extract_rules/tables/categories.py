"""Cells become the categories that a model knows, however they are padded, cased or typed."""

from __future__ import annotations

import math
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from numpy.typing import NDArray

from extract_rules.errors import ExtractRulesWarning
from extract_rules.logic.features import Feature
from extract_rules.logic.literals import Value
from extract_rules.tables.sheet import Coded, Sheet
from extract_rules.tables.spellings import (
    EXACT_INTEGERS,
    MISSING,
    TRUTH,
    interval_text,
    is_number,
    name_key,
    readings,
    tidy,
    without_point_zero,
)
from extract_rules.wording import listed, quoted


def as_categories(sheet: Sheet, position: int, cells: Coded, feature: Feature) -> NDArray[Any]:
    """The column as objects, with None for a gap."""
    categories = feature.categories or ()
    # In memory the model would take " Male" for an unknown category, and so must its rules.
    literally = feature.accepts_unknown and not sheet.is_file
    values = matched(sheet, position, cells, categories, literally=literally)
    if feature.codes is not None:
        values = _decoded(sheet, position, cells, feature, values)
    are_numbers = bool(categories) and not any(isinstance(c, str) for c in categories)
    known = {*categories, None}
    refused = [
        index
        for index, value in enumerate(values)
        if value not in known
        and (not feature.accepts_unknown or (are_numbers and isinstance(value, str)))
    ]
    if refused:
        row = min(cells.first_row(index) for index in refused[:100])
        raise sheet.error(
            row,
            position,
            f"the model does not know the category {quoted(cells.values[cells.codes[row]])}: use "
            f"one of {listed(categories)}",
        )
    _check_apart(sheet, position, cells, values, categories)
    if feature.accepts_unknown and feature.codes is None:
        _warn_of_respelling(sheet, feature.name, cells.values, values)
    return cells.spread(values)


def _warn_of_respelling(
    sheet: Sheet, name: str, cells: Sequence[Any], values: Sequence[Any]
) -> None:
    """The model itself would take such a cell for a category that it does not know."""
    respelt = {
        cell: value
        for cell, value in zip(cells, values, strict=True)
        if isinstance(cell, str) and isinstance(value, str) and not is_number(cell)
        if without_point_zero(unicodedata.normalize("NFC", cell.strip())) != value.strip()
    }
    if respelt:
        warnings.warn(
            f"{sheet.origin}: in the column {quoted(name)}, {listed(respelt)} was read as "
            f"{listed(respelt.values())}. The model itself knows only its own spelling",
            ExtractRulesWarning,
            stacklevel=2,
        )


def _decoded(
    sheet: Sheet, position: int, cells: Coded, feature: Feature, values: list[Value | None]
) -> list[Value | None]:
    """A column may hold the codes that the model was fitted on, in place of their names."""
    names: dict[Any, Value] = dict(zip(feature.codes or (), feature.categories or (), strict=False))
    codes = matched(sheet, position, cells, list(names), literally=False)
    if not set(codes) <= {*names, None}:
        return values
    decoded = [names.get(code) for code in codes]
    if decoded != values and set(values) <= {*names.values(), None}:
        problem = "the values may be codes or their names: in `names`, use names that are not codes"
        raise sheet.error(0, position, problem)
    return decoded


def _check_apart(
    sheet: Sheet, position: int, cells: Coded, values: Sequence[Any], categories: Sequence[Value]
) -> None:
    """Some steps keep large whole numbers apart, and others round them to the same float64."""
    large = {c for c in categories if not isinstance(c, str) and abs(c) >= EXACT_INTEGERS}
    rounded = set(map(float, large))
    for index, value in enumerate(values if large else ()):
        if isinstance(value, int | float) and value not in large and float(value) in rounded:
            raise sheet.error(
                cells.first_row(index),
                position,
                f"{value} is too large to tell from a category that the model knows: fit the model "
                "on this column as text",
            )


def matched(
    sheet: Sheet, position: int, cells: Coded, categories: Sequence[Value], *, literally: bool
) -> list[Value | None]:
    """For each distinct cell: its category, None for a gap, or else the cell as a plain value."""
    exact = {category: category for category in categories}
    similar = defaultdict(list)
    for category in categories:
        similar[_key(category)].append(category)
    has_text = any(isinstance(category, str) for category in categories)
    values: list[Value | None] = []
    for index, cell in enumerate(map(plain, cells.values)):
        if cell is None or cell in exact or (literally and has_text and isinstance(cell, str)):
            values.append(cell if cell is None else exact.get(cell, cell))
            continue
        found = similar.get(_key(cell), [])
        if len(found) > 1:
            found = [c for c in found if str(c).strip() == str(cell).strip()] or found
        if len(found) > 1:
            problem = f"{quoted(cell)} may be any of {listed(found)}: spell it as the model does"
            raise sheet.error(cells.first_row(index), position, problem)
        values.append(found[0] if found else _unknown(cell, has_text or not categories))
    return values


def plain(cell: Any) -> Value | None:
    if isinstance(cell, float | Decimal):
        return None if math.isnan(cell) else float(cell)
    return cell if cell is None or isinstance(cell, str | int) else interval_text(cell) or str(cell)


def _key(value: Value) -> str | float:
    if not isinstance(value, str):
        return value
    dot, comma = readings(value)
    number = comma if dot is None else dot
    # Long codes would collide as floats.
    if number is not None and abs(number) < EXACT_INTEGERS:
        return number
    if re.fullmatch(r"-?[1-9][0-9]{,19}", tidy(value)):
        return int(tidy(value))
    # A lone "." is a gap to SAS and Stata, and must not match an empty category.
    return TRUTH.get(tidy(value), name_key(without_point_zero(value)) or tidy(value))


def _unknown(cell: Value, is_text: bool) -> Value | None:
    if not isinstance(cell, str):
        return cell
    if tidy(cell) in MISSING:
        return None
    key = _key(cell)
    return unicodedata.normalize("NFC", cell.strip()) if is_text or isinstance(key, str) else key

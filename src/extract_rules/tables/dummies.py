"""Work out dummy columns from the table's raw ones, as `get_dummies` does."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import ExtractRulesWarning
from extract_rules.logic.features import Dummy
from extract_rules.logic.literals import Value
from extract_rules.tables.categories import matched, plain
from extract_rules.tables.headers import DummyPlace, check_present
from extract_rules.tables.sheet import Cells, Coded, Sheet
from extract_rules.tables.spellings import PLAIN_NUMBER, is_number
from extract_rules.wording import listed, quoted


def dummy_columns(
    sheet: Sheet,
    cells: Mapping[int, Cells],
    places: Mapping[str, DummyPlace],
    established: Collection[str],
) -> tuple[dict[str, NDArray[Any]], dict[str, Dummy], list[str]]:
    """The columns, how each came about, and remarks. An earlier table showed the `established`."""
    groups: dict[int, dict[str, str]] = defaultdict(dict)
    for name, place in places.items():
        groups[place.position][place.category] = name
    columns, dummies, remarks = {}, {}, []
    for position, group in groups.items():
        coded, header = cells[position], (sheet.names or ())[position]
        coded = coded if isinstance(coded, Coded) else Coded.of(coded)
        found = matched(sheet, position, coded, list(group), literally=False)
        values = ["nan" if value is None and "nan" in group else value for value in found]
        if set(group.values()).isdisjoint(established):
            _check_unmatched(sheet, header, group, set(values))
        others = [value for value in dict.fromkeys(values) if value not in (*group, None)]
        # With drop_first, one category has no column.
        other = others[0] if len(others) == 1 and None not in values else None
        raw = [plain(cell) for cell in coded.values]
        for category, name in group.items():
            is_it = np.array([value == category for value in values])
            columns[name] = is_it.astype(float)[coded.codes]
            own = [cell for cell, matches in zip(raw, is_it, strict=True) if matches]
            spellings = _spellings(category, own, raw, is_text=sheet.is_text)
            dummies[name] = Dummy(header.strip() if sheet.is_text else header, spellings, other)
        if len(others) > 1:
            remarks.append(
                f"the model has no dummy column for {listed(others)} in the column "
                f"{quoted(header)}, so it treats them all alike"
            )
    return columns, dummies, remarks


def _spellings(
    category: str, own: Sequence[Value | None], column: Sequence[Value | None], *, is_text: bool
) -> tuple[Value | None, ...]:
    """What the table holds for a category. For a text file: what a clean copy would hold."""
    if own and not is_text:
        return tuple(own)
    if category == "nan":
        return (None,)
    texts = [str(cell).strip() for cell in column if cell is not None]
    if category in ("True", "False") and {x.lower() for x in texts} <= {"true", "false"}:
        return (category == "True",)
    is_typed = is_text or not any(isinstance(cell, str) for cell in column)
    if is_typed and all(map(PLAIN_NUMBER.fullmatch, [category, *texts])):
        return (int(category) if category.lstrip("-").isdecimal() else float(category),)
    # LightGBM writes an underscore for each space in a name.
    spaced = [x for x in texts if x.replace(" ", "_") == category]
    absent = [] if own else [category.replace("_", " ")]
    return tuple(dict.fromkeys(spaced or [category, *absent]))


def _check_unmatched(sheet: Sheet, header: str, group: Mapping[str, str], values: set[Any]) -> None:
    """A feature that no row's category explains may be no dummy at all, but a missing column."""
    first, *rest = values - {None} or {None}
    # Every row may have the one category that drop_first leaves without a column.
    is_lone_word = not rest and isinstance(first, str) and not is_number(first)
    if not (is_lone_word or group.keys() & values):
        check_present(sheet, list(group.values()))
    if unmatched := [x for x in group if x not in values and x != "nan"]:
        warnings.warn(
            f"no row of {sheet.origin} has {listed(unmatched)} in the column {quoted(header)}, so "
            f"0 was used throughout for {listed(group[category] for category in unmatched)}",
            ExtractRulesWarning,
            stacklevel=2,
        )

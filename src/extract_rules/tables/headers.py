"""Find the header among the first rows of a file, and the model's columns among its names."""

from __future__ import annotations

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.tables.one_hot import SEPARATORS
from extract_rules.tables.sheet import Sheet, default_names
from extract_rules.tables.spellings import MISSING, is_number, name_key, tidy
from extract_rules.wording import listed, quoted

SEARCHED_ROWS = 100


@dataclass(frozen=True)
class Header:
    """Where the table starts among some rows, and how many of the expected names are there."""

    row: int
    has_names: bool
    matches: int


@dataclass(frozen=True)
class DummyPlace:
    """A feature that is 1 where the column at `position` holds `category`."""

    position: int
    category: str


def expected_keys(names: Collection[str]) -> frozenset[str]:
    """What a header may hold: the names, and the attributes of those that look like dummies."""
    return frozenset(map(name_key, {*names, *(a for name in names for a, _ in _splits(name))}))


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> Header:
    """The header of some rows, none of them blank. Whatever is above it is a title."""
    matches = (
        [len({name_key(cell) for cell in row} & set(expected)) for row in rows] if expected else [0]
    )
    if max(matches) > 0:
        best = [number for number, count in enumerate(matches) if count == max(matches)]
        # A title may be the name of a column, but it is shorter than the header.
        fullest = max(best[:2], key=lambda number: len(_filled(rows[number])))
        return Header(fullest, has_names=True, matches=max(matches))
    width = Counter(len(row) for row in rows).most_common(1)[0][0]
    most = max(len(_filled(row)) for row in rows if len(row) == width)
    for number, row in enumerate(rows):
        if len(row) == width and all(_like_data(row, rows[number + 1 :])):
            return Header(number, _is_numbering(row, most), 0)
        lone = len(_filled(row)) == 1 < most and bool(row[0].strip())
        if abs(len(row) - width) <= 1 and 2 * len(_filled(row)) >= most and not lone:
            return Header(number, has_names=True, matches=0)
    return Header(0, has_names=True, matches=0)


def warn_of_lost_rows(
    header: Header, rows: Sequence[Sequence[str]], numbers: Sequence[int], origin: str, word: str
) -> None:
    """Name the rows that were taken for a title or for the header, but look like data."""
    heading, below = rows[header.row], rows[header.row + 1 :]
    is_guess = header.has_names and not (header.matches or _is_numbering(heading, len(heading)))
    lost = []
    for number, row in zip(numbers, rows[: header.row + is_guess], strict=False):
        alike = _like_data(row, below)
        filled = [like for like, cell in zip(alike, row, strict=True) if cell.strip()]
        if len(row) == len(heading) and 2 * sum(filled) > len(filled):
            lost.append(number)
    if lost:
        warnings.warn(
            f"{origin}: the table was taken to start at {word} {numbers[header.row]}, so {word}"
            f"{'s' * (len(lost) > 1)} {listed(lost)} did not count as data: if that is wrong, put "
            "the names of the columns first",
            ExtractRulesWarning,
            stacklevel=2,
        )


def locate(sheet: Sheet, names: Sequence[str]) -> dict[str, int]:
    """The position of each name that the sheet has, spelled exactly or else nearly."""
    if sheet.names is None:
        return _by_position(sheet, names)
    exact, similar = defaultdict(list), defaultdict(list)
    wanted = set(names)
    for position, name in enumerate(sheet.names):
        exact[name].append(position)
        if name not in wanted:
            similar[name_key(name)].append(position)
    found: dict[str, int] = {}
    for name in names:
        positions = exact.get(name) or similar.get(name_key(name), [])
        if len(positions) > 1:
            raise InputError(
                f"{sheet.origin} has {len(positions)} columns that could be {quoted(name)}, at "
                f"positions {listed(position + 1 for position in positions)}: keep one"
            )
        if positions:
            found[name] = positions[0]
    uses = Counter(found.values())
    return {name: position for name, position in found.items() if uses[position] == 1}


def locate_dummies(
    sheet: Sheet, names: Sequence[str], taken: Collection[int]
) -> dict[str, DummyPlace]:
    """The names that `get_dummies` could have made from one of the sheet's other columns."""
    if sheet.names is None:
        return {}
    attributes = list({attribute for name in names for attribute, _ in _splits(name)})
    spelled = {name_key(attribute): attribute for attribute in sorted(attributes)}
    columns = {name_key(a): p for a, p in locate(sheet, list(spelled.values())).items()}
    found = {}
    for name in names:
        # The longest attribute comes last, and wins.
        for attribute, category in _splits(name):
            position = columns.get(name_key(attribute))
            if position is not None and position not in taken:
                found[name] = DummyPlace(position, category)
    return found


def _splits(name: str) -> Iterator[tuple[str, str]]:
    for cut in range(1, len(name)):
        if name[cut] in SEPARATORS and name[cut - 1] not in SEPARATORS:
            category = name[cut + 1 :]
            yield name[:cut], category[1:] if category[:1] == name[cut] else category


def _by_position(sheet: Sheet, names: Sequence[str]) -> dict[str, int]:
    positions = {name: position for position, name in enumerate(default_names(sheet.width))}
    if len(names) != sheet.width and set(names) < positions.keys():
        return {name: positions[name] for name in names}
    if len(names) != sheet.width:
        raise InputError(
            f"{sheet.origin} has {sheet.width} columns without names, and the model reads "
            f"{len(names)}: give exactly {listed(names)}, or name the columns"
        )
    return {name: position for position, name in enumerate(names)}


def _filled(row: Sequence[str]) -> list[str]:
    return [cell for cell in row if cell.strip()]


def _like_data(row: Sequence[str], below: Sequence[Sequence[str]]) -> list[bool]:
    """For each cell: whether it is a number, a gap, or a value that its column holds again."""
    # A header may be repeated whole.
    others = [other for other in below if len(other) == len(row) and (other != row or not row[1:])]
    return [
        is_number(cell) or tidy(cell) in MISSING or any(other[i] == cell for other in others)
        for i, cell in enumerate(row)
    ]


def _is_numbering(row: Sequence[str], width: int) -> bool:
    """pandas writes 0, 1, 2, ... above columns that have no names."""
    labels = [cell.strip() for cell in _filled(row)]
    return labels == [str(i) for i in range(width - (not row[0]))] != ["0"]


def as_spelled_in(available: Collection[str], names: Sequence[str]) -> list[str]:
    """A model's column names as a table has them.

    LightGBM turns spaces into underscores, and ONNX's converter all that no identifier may hold.
    """
    stripped = [name.strip() for name in available]
    spellings = {re.sub(r"[^\w+]|^(?=\d)", "_", name): name for name in stripped}
    spellings |= {name.replace(" ", "_"): name for name in stripped}
    return [name if name in available else spellings.get(name, name) for name in names]


def check_present(sheet: Sheet, absent: Sequence[str]) -> None:
    if absent:
        raise InputError(
            f"{sheet.origin} lacks the column{'s' * (len(absent) > 1)} {listed(absent)}: add or "
            f"rename {'them' if len(absent) > 1 else 'it'} (it has {listed(sheet.names or ())})"
        )

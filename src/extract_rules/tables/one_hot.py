"""Groups of dummy columns, found from their names and confirmed by the rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.logic.features import Dummy, Feature
from extract_rules.logic.literals import Literal, Value
from extract_rules.logic.table import Table, literal_holds
from extract_rules.logic.theory import OneHot
from extract_rules.wording import listed, quoted, value_text

SEPARATORS = "_=.:"
"""What may stand between an attribute and its value in the name of a dummy column."""

_ZERO_OR_ONE = Literal("", "in", (0, 1), missing=True)


def guessed_groups(
    features: Sequence[Feature], rows: Table | None, letters: Iterable[Literal] = ()
) -> tuple[OneHot, ...]:
    """The groups that the names suggest and any rows fit. All the dummies of each may be 0."""
    return tuple(_discover(_dummies(features, rows, letters), 1, rows))


def table_groups(features: Sequence[Feature]) -> tuple[OneHot, ...]:
    """The groups that were worked out from the table's own columns."""
    members: dict[str, dict[str, Dummy]] = defaultdict(dict)
    for feature in features:
        if (dummy := feature.dummy_of) is not None:
            members[dummy.column][feature.name] = dummy
    groups = []
    for column, dummies in members.items():
        words = tuple("nan" if x.cells[0] is None else _word(x.cells[0]) for x in dummies.values())
        other = next(iter(dummies.values())).other
        named = None if other is None else _word(other)
        groups.append(
            OneHot(column, tuple(dummies), words, exhaustive=False, source="table", other=named)
        )
    return tuple(groups)


def dummies_named(name: str, features: Sequence[Feature], rows: Table | None) -> list[str]:
    """Every column that may be a dummy of this attribute, whatever groups were found."""
    worked_out = [x.name for x in features if x.dummy_of and x.dummy_of.column == name]
    starts = (*_with_separators(name), *_with_separators(name.replace(" ", "_")))
    named = [x.name for x in features if x.name.startswith(starts) and x.dummy_of is None]
    if rows is not None:
        named = [x for x in named if literal_holds(_ZERO_OR_ONE, rows.columns[x]).all()]
    return worked_out + named


def _word(cell: Value) -> str:
    return cell if isinstance(cell, str) else value_text(cell)


def _dummies(
    features: Sequence[Feature], rows: Table | None, letters: Iterable[Literal]
) -> list[str]:
    """Without rows, a column that is split anywhere but between 0 and 1 is none."""
    names = [f.name for f in features if f.categories is None and f.counts is None]
    if rows is not None:
        return [name for name in names if _is_binary(rows.columns[name])]
    measured = measured_columns(letters)
    return [name for name in names if name not in measured]


def measured_columns(letters: Iterable[Literal]) -> set[str]:
    """The columns that are split somewhere other than between 0 and 1, and so are not dummies."""
    return {str(x.feature) for x in letters if x.is_threshold and not 0 <= x.threshold < 1}


def _is_binary(column: NDArray[np.float64]) -> bool:
    return bool(((column == 0) | (column == 1)).all())


def _by_prefix(names: Iterable[str], start: int) -> dict[str, list[str]]:
    """The names, grouped by what they hold up to the first separator from `start` on."""
    groups = defaultdict(list)
    for name in names:
        end = next((i for i in range(start, len(name)) if name[i] in SEPARATORS), None)
        if end is not None:
            groups[name[: end + 1]].append(name)
    return groups


def _discover(names: Sequence[str], start: int, rows: Table | None) -> Iterator[OneHot]:
    for prefix, members in _by_prefix(names, start).items():
        if len(members) < 2:
            continue
        parts = _by_prefix(members, len(prefix))
        grouped = sum(len(part) for part in parts.values() if len(part) > 1)
        if rows is None:
            # Values such as "0.5" and "0.7" share a prefix without being an attribute.
            divides = grouped == len(members) and not any(p.endswith(".") for p in parts)
        else:
            shared = grouped == len(members) and len(parts) == 1
            divides = (shared and not next(iter(parts)).endswith(".")) or (
                _ones(members, rows).max(initial=0) > 1
            )
        if divides:
            yield from _discover(members, len(prefix), rows)
        else:
            yield _group(prefix, members)


def declared_groups(
    prefixes: Sequence[str],
    features: Sequence[Feature],
    rows: Table | None,
    letters: Iterable[Literal] = (),
) -> tuple[OneHot, ...]:
    """The user says that exactly one dummy of each is 1. A lone dummy may be 0 too."""
    names, dummies = [feature.name for feature in features], _dummies(features, rows, letters)
    groups: list[OneHot] = []
    # The longest prefix goes first, so that "job" leaves "job_level_1" to "job_level".
    for prefix in sorted(set(prefixes), key=lambda prefix: (-len(prefix), prefix)):
        taken = {column for group in groups for column in group.columns}
        starts = (prefix,) if prefix.endswith(tuple(SEPARATORS)) else _with_separators(prefix)
        members = [name for name in dummies if name.startswith(starts) and name not in taken]
        if not members:
            found = any(name.startswith(starts) for name in names)
            raise InputError(
                f"`one_hot` {quoted(prefix)} matches no "
                f"{'column of zeros and ones' if found else 'column'}: give the start of the "
                f"dummy columns' names, from {listed(names)}"
            )
        if rows is not None and len(clashes := np.flatnonzero(_ones(members, rows) > 1)):
            raise InputError(
                f"`one_hot` {quoted(prefix)} does not fit the data, since row {clashes[0] + 1} has "
                "more than one of those columns set: leave the prefix out"
            )
        group = _group(starts[0], members)
        groups.append(replace(group, exhaustive=len(members) > 1, source="declared"))
    return tuple(groups)


def _with_separators(prefix: str) -> tuple[str, ...]:
    return tuple(prefix + separator for separator in SEPARATORS)


def _ones(members: Sequence[str], rows: Table) -> NDArray[np.float64]:
    return sum((rows.columns[name] for name in members), np.zeros(len(rows)))


def _group(prefix: str, members: Sequence[str]) -> OneHot:
    categories = tuple(name[len(prefix) :] for name in members)
    name = prefix.rstrip(SEPARATORS) or prefix
    return OneHot(name, tuple(members), categories, exhaustive=False, source="guess")

"""The columns of a table that hold answers or weights, beside those that the models read."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from extract_rules.errors import InputError
from extract_rules.logic.table import Table
from extract_rules.problem.options import Targeting
from extract_rules.problem.sources import Recorded, Source
from extract_rules.tables.answers import AnswerColumn, without
from extract_rules.tables.headers import locate
from extract_rules.tables.reading import open_sheet
from extract_rules.wording import quoted


def split_answers(
    data: Any, expected: Sequence[str], targeting: Targeting
) -> tuple[Any, dict[str, AnswerColumn]]:
    """The models' part of a table, and its columns of answers. A file is read only here."""
    names = [name for name in (targeting.predictions, targeting.errors) if name is not None]
    if not names and not isinstance(data, str | os.PathLike):
        return data, {}
    sheet = open_sheet(data, [*expected, *names])
    columns = {name: AnswerColumn.named(sheet, name) for name in names}
    return without(sheet, columns.values()), columns


def with_columns_beside(
    data: Any,
    expected: Sequence[str],
    targeting: Targeting,
    names: Sequence[str | None],
    optional: Sequence[str] = (),
) -> tuple[Any, dict[str, AnswerColumn]]:
    """Columns such as weights or ids, and the table, in which they stay only if they are read."""
    wanted = [name for name in names if name is not None]
    if not (wanted or optional) or data is None:
        return data, {}
    needed = [*expected, *filter(None, [targeting.predictions, targeting.errors])]
    sheet = open_sheet(data, list(dict.fromkeys([*needed, *wanted])))
    wanted += locate(sheet, optional) if sheet.names else ()
    columns = {name: AnswerColumn.named(sheet, name) for name in wanted}
    read = set(locate(sheet, needed).values())
    # The model may read such a column as dummies.
    read |= {x.position for name, x in columns.items() if any(y.startswith(name) for y in expected)}
    return without(sheet, [x for x in columns.values() if x.position not in read]), columns


def joined_rows(
    tables: Sequence[Table], sources: Sequence[Source], answers: Mapping[str, AnswerColumn]
) -> Table:
    """The rows as each model read them, and the answers, in one table."""
    if len(tables) == 1 and not answers:
        return tables[0]
    columns = dict(tables[0].columns)
    for name, column in (pair for table in tables[1:] for pair in table.columns.items()):
        columns[name] = _agreed(name, columns.get(name, column), column)
    for source in sources:
        if isinstance(source, Recorded):
            columns[source.name] = source.values(answers[source.name])
    return Table(columns, len(tables[0]))


def _agreed(name: str, one: Any, other: Any) -> Any:
    """A column that both models read: as numbers, if either takes it for those."""
    plain = [[None if x != x else x for x in column.tolist()] for column in (one, other)]
    if differing := [(a, b) for a, b in zip(*plain, strict=True) if a != b]:
        raise InputError(
            f"one model reads {quoted(differing[0][0])} in the column {quoted(name)} where the "
            f"other reads {quoted(differing[0][1])}: fit both on the same form of it, or give one "
            "a copy under another name"
        )
    return other if one.dtype == np.dtype(object) else one

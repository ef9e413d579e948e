"""A column of answers, true or predicted, and the table without it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.logic.literals import Value
from extract_rules.logic.table import is_missing, plain_value
from extract_rules.tables.categories import matched
from extract_rules.tables.frames import frame_of
from extract_rules.tables.headers import locate
from extract_rules.tables.numbers import as_numbers
from extract_rules.tables.sheet import Cells, Coded, Sheet
from extract_rules.wording import listed, quoted


@dataclass(frozen=True, eq=False)
class AnswerColumn:
    sheet: Sheet
    position: int

    @classmethod
    def named(cls, sheet: Sheet, name: str) -> AnswerColumn:
        if sheet.names is None:
            raise InputError(
                f"{sheet.origin} has no column names, so {quoted(name)} cannot be found: give a "
                "DataFrame, or a file with a header"
            )
        if (position := locate(sheet, [name]).get(name)) is None:
            raise InputError(
                f"{sheet.origin} has no column {quoted(name)}: add it, or name one of "
                f"{listed(sheet.names)}"
            )
        return cls(sheet, position)

    def cells(self) -> Cells:
        return self.sheet.read({self.position}, {self.position})[self.position]

    def labels(self) -> NDArray[Any]:
        """The cells as they were written, so that 007 stays so. A gap is None."""
        cells = self.cells()
        coded = cells if isinstance(cells, Coded) else Coded.of(cells)
        plain = (x if x is None or plain_value(x) is not None else str(x) for x in coded.values)
        return coded.spread([None if x == "" else x for x in plain])

    def numbers(self, noun: str = "answer") -> NDArray[Any]:
        cells = self.sheet.read({self.position}, ())
        return self.complete(as_numbers(self.sheet, cells)[self.position], noun)

    def among(self, classes: Sequence[Value], *, are_all: bool) -> NDArray[Any]:
        """Each answer as its class is spelt. Unless the classes `are_all`, others may occur."""
        cells = self.cells()
        coded = cells if isinstance(cells, Coded) else Coded.of(cells)
        found = matched(self.sheet, self.position, coded, classes, literally=False)
        answers = self.complete(coded.spread(found))
        strange = [index for index, value in enumerate(found) if value not in classes]
        if strange and (are_all or len(strange) == len(found)):
            problem = (
                f"{quoted(coded.values[strange[0]])} is not a class of the model: write the "
                f"column with its classes, which are {listed(classes)}"
            )
            raise self.sheet.error(coded.first_row(strange[0]), self.position, problem)
        return answers

    def complete(self, answers: NDArray[Any], noun: str = "answer") -> NDArray[Any]:
        if (gaps := is_missing(answers)).any():
            problem = f"the {noun} is missing: fill it in, or remove the row"
            raise self.sheet.error(int(np.argmax(gaps)), self.position, problem)
        return answers


def without(sheet: Sheet, columns: Collection[AnswerColumn]) -> Any:
    """The other columns: a frame if the table was one, since its types matter, or else a sheet."""
    if not columns:
        return sheet if sheet.source is None else sheet.source
    kept = sorted(set(range(sheet.width)) - {column.position for column in columns})
    if not set(kept) & set(sheet.data_columns()):
        raise InputError(f"{sheet.origin} holds only answers: add the columns that they depend on")
    if sheet.source is not None:
        return frame_of(sheet.source).iloc[:, kept]

    def read(positions: Collection[int], texts: Collection[int]) -> dict[int, Cells]:
        cells = sheet.read([kept[p] for p in positions], [kept[p] for p in texts])
        return {position: cells[kept[position]] for position in positions}

    names = tuple((sheet.names or ())[position] for position in kept)
    return replace(sheet, names=names, width=len(kept), read=read)

"""What must hold between letters, beyond the order of thresholds."""

from __future__ import annotations

import typing
from dataclasses import dataclass

from extract_rules.logic.formulas import Formula

Source: typing.TypeAlias = typing.Literal["declared", "table", "marker", "guess"]
"""Where a restriction comes from: the user or a tree file; the table's column from which dummies
were worked out; a number that the model takes for missing; or only names and patterns."""


@dataclass(frozen=True)
class OneHot:
    """Dummy columns of one attribute: each is 0 or 1, and at most one is 1.

    With `exhaustive`, exactly one is 1. `categories[i]` is the value that `columns[i]` stands for.
    """

    name: str
    columns: tuple[str, ...]
    categories: tuple[str, ...]
    exhaustive: bool = True
    source: Source = "declared"
    other: str | None = None
    """The one category of the table that has no dummy, as after `drop_first`. It is only a word."""


@dataclass(frozen=True)
class Statement:
    """One line of a theory, as written and as a formula that every input satisfies.

    `integers` names the columns that the line declares to be whole numbers.
    """

    text: str
    formula: Formula
    line: int = 0
    integers: tuple[str, ...] = ()
    source: Source = "declared"


@dataclass(frozen=True)
class Theory:
    """The inputs that count as possible.

    Threshold order, and one value for each categorical feature, always hold and are not listed.
    """

    statements: tuple[Statement, ...] = ()
    one_hot: tuple[OneHot, ...] = ()

    @property
    def integers(self) -> frozenset[str]:
        return frozenset(name for statement in self.statements for name in statement.integers)

    def __or__(self, other: Theory) -> Theory:
        return Theory(
            tuple(dict.fromkeys(self.statements + other.statements)),
            tuple(dict.fromkeys(self.one_hot + other.one_hot)),
        )

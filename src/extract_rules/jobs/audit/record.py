"""What an audit found of one property."""

import typing
from collections.abc import Mapping
from dataclasses import dataclass

from extract_rules.jobs.rules.result import Rule
from extract_rules.logic.literals import Value

PropertyName: typing.TypeAlias = typing.Literal["ignores", "increasing", "decreasing"]
Input: typing.TypeAlias = Mapping[str, Value | None]


@dataclass(frozen=True, kw_only=True)
class AuditCheck:
    """One property, over every pair of possible inputs that differ only in `columns`."""

    property: PropertyName
    columns: tuple[str, ...]
    """As the user named them: a one-hot group's name stands for its dummies."""
    label: Value | None = None
    """The class that must not be lost or gained, or else the one that has the threshold."""
    claim: str
    """The property in words."""
    status: typing.Literal["holds", "refuted", "unknown"] = "unknown"
    pair: tuple[Input, Input] | None = None
    """Two inputs that refute it. Where the property is about order, the lower comes first."""
    outcomes: tuple[Value, Value] | None = None
    """The class of each, or the number that the decision is made from."""
    replayed: bool = False
    """Whether the outcomes come from the library's own code."""
    is_unusual: bool = False
    """Whether the pair breaks a guess, or has a gap or a category where the rows have none."""
    row: int | None = None
    """The row that the first input is, counted from 0."""
    rows: int | None = None
    """How many rows are the first input of such a pair. None if they could not all be counted."""
    rows_at_least: int | None = None
    rows_examined: int | None = None
    """The rows that are possible inputs."""
    rule: Rule | None = None
    """A short approximate rule for those that are counted in `rows`."""
    notes: tuple[str, ...] = ()

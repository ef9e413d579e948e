"""What an audit found of one property."""

import builtins
import typing
from collections.abc import Mapping
from dataclasses import dataclass

from extract_rules.jobs.rules.result import Rule
from extract_rules.logic.formulas import Formula
from extract_rules.logic.literals import Value
from extract_rules.logic.rates import Rate

PropertyName: typing.TypeAlias = typing.Literal["ignores", "increasing", "decreasing", "groups"]
Input: typing.TypeAlias = Mapping[str, Value | None]


AuditStatus: typing.TypeAlias = typing.Literal["holds", "refuted", "unknown", "measured"]


@dataclass(frozen=True)
class Move:
    """Of the rows with one value, how many gain and lose the class when given another.

    For a regressor, the prediction rises or falls.
    """

    before: Value | None
    after: Value | None
    rows: int
    gain: int
    lose: int


@dataclass(frozen=True, kw_only=True)
class Worst:
    """The largest move that was found of a probability or a prediction in the wrong way."""

    size: float
    bound: float
    """Proved: none is larger, from a given row or, with no rows, from any input."""
    measure: str
    pair: tuple[Input, Input] | None = None
    row: int | None = None
    curve: tuple[tuple[float, float], ...] = ()
    """The number at each value of the column, with the rest as in the pair."""


@dataclass(frozen=True)
class Condition:
    """The claim is proved for the inputs that meet the formula."""

    formula: Formula
    share: float
    """Of the rows or, with none, as estimated."""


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
    status: AuditStatus = "unknown"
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
    """A short approximate rule for those that are counted in `rows`, or for the lowest group."""
    estimate: float | None = None
    """With no rows: the share that is affected among rows drawn from the model's counts."""
    moves: tuple[Move, ...] = ()
    worst: Worst | None = None
    condition: Condition | None = None
    rates: tuple[tuple[Value | None, Rate], ...] = ()
    """How many of each group get the class, lowest share first."""
    proxies: tuple[tuple[str, float], ...] = ()
    """The share of the widest gap between groups that goes when each column is shuffled."""
    notes: tuple[str, ...] = ()

    @builtins.property
    def ratio(self) -> float | None:
        """The lowest group's share over the highest's."""
        shares = [rate.share or 0 for _, rate in self.rates]
        return shares[0] / shares[-1] if any(shares) else None

"""Why each row got its decision, and what would alter it."""

from __future__ import annotations

import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from extract_rules.jobs.explain.actions import Action
from extract_rules.jobs.rules.result import Rule
from extract_rules.logic.formulas import Term
from extract_rules.logic.kinds import Status
from extract_rules.logic.literals import Value
from extract_rules.logic.rule_record import Provenance, TargetName
from extract_rules.logic.space import Assumptions
from extract_rules.old_pickles import with_class_defaults

Reach: typing.TypeAlias = typing.Literal["at most", "at least"]


@dataclass(frozen=True, kw_only=True)
class Reason:
    """A term that the row meets. Of the reference rows, moved to meet it, the share `keeps` gets
    the row's decision."""

    term: Term
    keeps: float
    adds: tuple[float, ...] = ()
    """Each literal's part of what the term adds to the share kept, on a sample of the rows."""
    sure: bool = False
    """Whether it is proved that every input which meets the term gets the decision."""
    lower_bound: int | None = None
    """No sure reason for the row has fewer literals."""
    keeps_at_least: float | None = None
    """With a holdout, on which `keeps` is then measured: its exact binomial lower bound."""
    left_out: tuple[str, ...] = ()
    """The excluded columns that it would have named."""


@dataclass(frozen=True, kw_only=True)
class Edit:
    """A new value for a column, or a new category for a group of dummies. None is missing."""

    name: str
    before: Value | None
    after: Value | None
    reach: Reach | None = None
    """Set if every value beyond `after` is proved to do as well."""
    until: Value | None = None
    """Otherwise, the last value up to which that is proved, if it is not `after` itself."""


@dataclass(frozen=True, kw_only=True)
class Change:
    """New `values` for the model's columns, with which the row gets the decision `label`."""

    status: Status
    values: Mapping[str, Value | None] | None = None
    edits: tuple[Edit, ...] = ()
    label: Value | None = None
    lower_bound: int | None = None
    """No change alters fewer columns."""
    nearest: bool = False
    """Whether it is proved that no change of this size is nearer to the row."""
    is_unusual: bool = False
    """Whether it leaves a value out, or breaks a pattern of the rows. No other change exists."""
    lasts: bool | None = None
    """Whether it is proved to work up to the limit of each column with a direction, or else of
    each number. None if it alters no such column."""
    is_window: bool = False
    """Whether it is offered because no change lasts."""
    is_quirk: bool = False
    cost: float | None = None
    cost_bound: float | None = None
    """If the cheapest change was asked for: none costs less."""
    score: float | None = None

    @property
    def size(self) -> int | None:
        return None if self.values is None else len(self.edits)


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """`row` counts from 0. A row that the time limit did not reach has no reason."""

    row: int
    id: Any = None
    """What the user's own table calls the row."""
    label: Value
    reason: Reason | None = None
    change: Change = Change(status="unknown", lower_bound=1)
    alternatives: tuple[Change, ...] = ()
    score: float | None = None
    """A regressor's prediction, or the probability of `scored`, or else of the row's own class."""


@dataclass(frozen=True)
class NoChange:
    """The rows that are proved to have no change, and roughly who they are."""

    rows: int
    rule: Rule | None = None
    proved: bool = False
    """Whether no input at all that meets the rule has a change."""


@with_class_defaults
@dataclass(frozen=True, kw_only=True)
class ExplanationsRecord:
    """The explanations of a table, and what they all rest on."""

    rows: tuple[Explanation, ...]
    reference_rows: int
    goal: float
    """The share that a reason should keep."""
    asks_sure: bool = False
    provenance: Provenance
    assumptions: Assumptions = field(default_factory=Assumptions)
    target: TargetName | None = None
    """The cut-off or range that makes the decision, if it is not the likeliest class."""
    holdout_rows: int | None = None
    delta: float | None = None
    to: Value | None = None
    fixed: tuple[str, ...] = ()
    actions: Mapping[str, Action] = field(default_factory=dict)
    """Those under which `optimal` and `none` are proved, by column or group of dummies."""
    no_change: NoChange | None = None
    scored: Value | None = None
    cut_off: float | None = None
    """The probability of `scored` at which the decision turns."""
    whole_numbers: tuple[str, ...] = ()
    """The columns that a change may give only whole numbers."""
    notes: tuple[str, ...] = ()
    title: str | None = None
    class_names: Mapping[Value, str] = field(default_factory=dict)
    _lacks_proof: bool = field(default=False, compare=False)

"""A decision list: cases in order, each with its answer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.certificates import Certificate
from extract_rules.logic.formulas import And, Term, dnf, negate
from extract_rules.logic.kinds import Scope, Status
from extract_rules.logic.language import Language
from extract_rules.logic.literals import Value
from extract_rules.logic.precedence import Precedence, Ruling
from extract_rules.logic.rule_record import Origin, Provenance, RuleSetRecord, bare_rule, rule_set
from extract_rules.logic.space import Assumptions
from extract_rules.logic.table import Table, holds


@dataclass(frozen=True, kw_only=True)
class Case:
    """It answers for the rows that meet its term and no earlier one."""

    term: Term
    answer: Value
    rows: int
    agreeing: int | None = None
    """Of its rows, those to which the model gives the same class."""
    low: float | None = None
    high: float | None = None
    """The range of a regressor's predictions for its rows."""


@dataclass(frozen=True)
class Trial:
    """How the list does on other rows. `cases` ends with that for the rest."""

    rows: int
    loss: float
    cases: tuple[Case, ...]


@dataclass(frozen=True, kw_only=True)
class ListRecord:
    cases: tuple[Case, ...]
    otherwise: Case
    loss: float
    """The share of the rows that differ from the model, or of a regressor's variance that is left.
    It is by weight, if there are weights."""
    status: Status
    """With "none" and "unknown", the list is only the nearest that was found."""
    scope: Scope
    words: str
    """What the answers are."""
    classes: tuple[Value, ...] = ()
    budget: int | None = None
    min_fidelity: float | None = None
    lower_bound: int | None = None
    """No smaller list reaches `min_fidelity`."""
    asked: Mapping[str, Any] = field(default_factory=dict)
    """The options that say what it stands in for, such as `bands` or `threshold`."""
    holdout: Trial | None = None
    certificate: Certificate | None = None
    frontier: tuple[ListRecord, ...] = ()
    assumptions: Assumptions = field(default_factory=Assumptions)
    language: Language = field(default_factory=Language)
    provenance: Provenance
    notes: tuple[str, ...] = ()
    maybe_boolean: tuple[str, ...] = field(default=(), compare=False)
    _origin: Origin = field(default=Origin(), compare=False)

    @property
    def size(self) -> int:
        """The number of literals."""
        return sum(len(case.term) for case in self.cases)

    @property
    def rows(self) -> int:
        return sum(case.rows for case in (*self.cases, self.otherwise))


def as_rules(found: ListRecord) -> RuleSetRecord:
    """Its terms as one rule, for what reads its rows and writes its tests."""
    formula = dnf(case.term for case in found.cases)
    rule = bare_rule(formula, assumptions=found.assumptions, maybe_boolean=found.maybe_boolean)
    return rule_set([rule], found._origin)


def precedence_of(found: ListRecord) -> Precedence:
    """An input outside `where` gets no answer."""
    where = found.assumptions.where
    outside = [] if where is None else [Ruling(negate(where.formula), None)]
    cases = (Ruling(And(case.term), case.answer) for case in found.cases)
    return Precedence((*outside, *cases), found.otherwise.answer)


def owners(terms: list[Term], rows: Table) -> NDArray[np.intp]:
    """The first term that each row meets, or one past the last."""
    meets = [*(holds(And(term), rows) for term in terms), np.ones(len(rows), dtype=bool)]
    return np.asarray(np.argmax(meets, axis=0))

"""Rules: a formula, what it claims about a class, and how far that claim is proved."""

from __future__ import annotations

import typing
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from extract_rules.logic import formulas
from extract_rules.logic.certificates import Certificate
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import Formula, Term
from extract_rules.logic.kinds import Form, Kind, Scope, Status
from extract_rules.logic.language import Language
from extract_rules.logic.literals import Literal, Value
from extract_rules.logic.rates import Swaps
from extract_rules.logic.space import Assumptions
from extract_rules.logic.theory import Statement
from extract_rules.logic.tree_sketch import TreeSketch


def rounds_upward(literal: Literal, kind: Kind) -> bool | None:
    """Which way a threshold can move and leave a rule true: a right rule may shrink, and a left
    rule grow. None if it cannot move."""
    return (literal.op == ">") == (kind == "right") if kind in ("right", "left") else None


@dataclass(frozen=True)
class Objective:
    """What was optimised. `bound` is proved; the rule is optimal when it equals `value`."""

    name: typing.Literal["literals", "terms", "errors", "covered"]
    sense: typing.Literal["min", "max"]
    value: int | float | None
    bound: int | float | None
    """Both are whole numbers, unless rows are weighted."""


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """How a formula compares with the model's predictions on some rows."""

    rows: int
    class_rows: int
    covered: int
    """Rows of the class where the formula holds."""
    wrongly_covered: int
    """Other rows where the formula holds."""
    term_rows: tuple[int, ...] = ()
    """The rows where each term of a DNF, or each clause of a CNF, holds."""
    running_errors: tuple[int, ...] = ()
    """The errors that the first term or clause makes alone, then the first two, and so on."""
    term_class_rows: tuple[int, ...] = field(default=(), compare=False)
    """How many of each of `term_rows` are rows of the class."""

    @property
    def errors(self) -> int:
        return self.class_rows - self.covered + self.wrongly_covered

    @property
    def fidelity(self) -> float | None:
        return 1 - self.errors / self.rows if self.rows else None

    @property
    def precision(self) -> float | None:
        selected = self.covered + self.wrongly_covered
        return self.covered / selected if selected else None

    @property
    def recall(self) -> float | None:
        return self.covered / self.class_rows if self.class_rows else None


@dataclass(frozen=True)
class Alternative:
    """A longer right weak term that reaches more of the class than the shortest does."""

    term: Term
    covered: int | None = None
    support: float | None = None


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """Where a rule came from. `explains` is "surrogate" if the model was a learned stand-in."""

    version: str
    model_hash: str | None = None
    rows_hash: str | None = None
    seed: int = 0
    explains: typing.Literal["model", "surrogate"] = "model"


@dataclass(frozen=True)
class TargetName:
    """What a rule describes, where that is not a plain class: the options that made the target."""

    words: str
    """A clause that is true of some inputs, such as "the model predicts more than 6.5"."""
    label: Value | None = None
    """The class that has the threshold, or the decision that only the first model makes."""
    threshold: float | None = None
    above: float | None = None
    below: float | None = None
    versus: str | None = None
    """What the words call the other model."""
    errors: str | None = None
    predictions: str | None = None

    @property
    def is_comparison(self) -> bool:
        return self.versus is not None or self.errors is not None


@dataclass(frozen=True)
class Together:
    """How the rules of several classes do as one classifier."""

    rows: int
    agreeing: int
    undecided: int
    are_held_out: bool


@dataclass(frozen=True)
class Origin:
    """What a result keeps of its model, so that it can be saved, applied and drawn without it."""

    classes: tuple[Value, ...] = ()
    features: tuple[Feature, ...] = ()
    tree: TreeSketch | None = None
    model_name: str | None = None
    title: str | None = None
    class_names: tuple[tuple[Value, str], ...] = ()
    together: Together | None = None
    swaps: Swaps | None = None
    closed: tuple[str, ...] = ()
    """The columns and dummy groups that hold only known categories, in all the rows given."""


@dataclass(frozen=True, kw_only=True, repr=False)
class RuleRecord:
    """The answer to one question about one class. Users get it as a `Rule`, which prints."""

    label: Value
    target: TargetName | None = None
    kind: Kind
    scope: Scope
    form: Form
    formula: Formula | None
    status: Status
    objective: Objective
    lower_bound: int | None
    """A proved bound on the size, where size is what is minimised."""
    assumptions: Assumptions
    """Those of the search, to which `status` and the bounds refer."""
    proved_for: Assumptions | None = None
    """A wider space on which the formula's claim was proved too, if there is one."""
    provenance: Provenance
    language: Language = Language()
    clash: tuple[int, int] | None = None
    """Where there is no rule: two rows, the first in the class, that no allowed test parts."""
    budget: int | None = None
    """The limit on literals within which the objective was optimised."""
    coverage: Coverage | None = None
    support: float | None = None
    """Without rows: the share of the class's training rows that the rule covers, estimated."""
    alternatives: tuple[Alternative, ...] = ()
    typical: RuleRecord | None = None
    """Beside a proved rule that covers little: a short one that nearly always holds."""
    probabilities: tuple[tuple[float | None, bool], ...] = ()
    """For a language model: each term's mean probability of the class, and if it is near a tie."""
    holdout: Coverage | None = None
    certificate: Certificate | None = None
    unminimised_log10: float | None = None
    """An upper bound on the literals in the model's own class formula, as a power of ten."""
    notes: tuple[str, ...] = ()
    """Whole sentences for the reader: what a proof is restricted to, caveats and advice."""
    contradictions: tuple[str, ...] = ()
    """For a surrogate's rule: a sentence for each of a few inputs where the black box differs."""
    maybe_boolean: tuple[str, ...] = field(default=(), compare=False)
    """The formula's numeric columns that a database may hold as Booleans."""
    seconds: float = field(default=0.0, compare=False)
    _never_holds: bool = field(default=False, compare=False)
    """Whether there is no rule because no input at all is of the class."""
    replayed: bool = True
    """False if the search's proof about every input could not be checked in the time."""
    _lacks_proof: bool = field(default=False, compare=False)
    """Whether a proof file was asked for, and leaves this answer out."""
    _origin: Origin = field(default=Origin(), compare=False)
    _stand_ins: tuple[RuleRecord, ...] = field(default=(), compare=False)
    """What text and pages show first: a short rule for a long one, or weak rules for none."""

    def __repr__(self) -> str:
        return f"<Rule for {self.label!r}: {self.kind}, size {self.size}, {self.status}>"

    @property
    def where(self) -> Statement | None:
        """The inputs that the rule speaks of, if not all."""
        return self.assumptions.where

    @property
    def space(self) -> Assumptions:
        """The widest space on which the claim is known to hold."""
        return self.proved_for or self.assumptions

    @property
    def size(self) -> int | None:
        """The number of literals."""
        return None if self.formula is None else formulas.size(self.formula)

    @property
    def terms(self) -> tuple[Term, ...] | None:
        """The terms of a DNF: `()` is false and `((),)` is true."""
        return self._groups("dnf")

    @property
    def clauses(self) -> tuple[Term, ...] | None:
        """The clauses of a CNF."""
        return self._groups("cnf")

    def _groups(self, form: Form) -> tuple[Term, ...] | None:
        if self.formula is None or self.form != form:
            return None
        return formulas.groups(self.formula)


@dataclass(frozen=True, repr=False)
class RuleSetRecord:
    """The rules from one run, as a sequence. Users get them as a `RuleSet`."""

    rules: tuple[RuleRecord, ...]
    classes: tuple[Value, ...]
    features: tuple[Feature, ...] = field(default=(), compare=False)
    """The model's columns, in order, so that new rows can be read without the model."""

    def __iter__(self) -> Iterator[RuleRecord]:
        return iter(self.rules)

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, index: int) -> RuleRecord:
        return self.rules[index]

    def __repr__(self) -> str:
        return f"RuleSet({', '.join(map(repr, self.rules))})"


def rule_set(rules: Iterable[RuleRecord], origin: Origin) -> RuleSetRecord:
    """The rules together, each able to stand alone."""
    kept = tuple(
        replace(x, _origin=origin, typical=x.typical and replace(x.typical, _origin=origin))
        for x in rules
    )
    return RuleSetRecord(kept, origin.classes, origin.features)


def bare_rule(formula: Formula | None, **fields: typing.Any) -> RuleRecord:
    """A formula that no search for a rule gave, for what writes or applies rules."""
    usual: dict[str, typing.Any] = {
        "label": True,
        "kind": "approximate",
        "scope": "data",
        "form": "any",
        "status": "feasible",
        "objective": Objective("literals", "min", None, None),
        "lower_bound": None,
        "provenance": Provenance(version=""),
    }
    return RuleRecord(formula=formula, **usual | fields)


def as_rule_set(result: RuleRecord | RuleSetRecord) -> RuleSetRecord:
    if isinstance(result, RuleSetRecord):
        return result
    return RuleSetRecord(
        (result,), result._origin.classes or (result.label,), result._origin.features
    )


def by_class(rules: Iterable[RuleRecord]) -> list[list[RuleRecord]]:
    """The runs of rules that speak of one class."""
    return [list(run) for _, run in groupby(rules, key=lambda rule: rule.label)]


def is_frontier(rules: Sequence[RuleRecord]) -> bool:
    """Whether these rules of one class are the best at each of several sizes."""
    measured = all(None not in (rule.formula, rule.coverage, rule.budget) for rule in rules)
    return measured and len({rule.budget for rule in rules}) > 1

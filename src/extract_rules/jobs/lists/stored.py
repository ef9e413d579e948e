"""The list file: a decision list as JSON, which is also its saved form."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from msgspec import Struct, field, structs

from extract_rules.documents import check_version, converted, dumps
from extract_rules.errors import InputError
from extract_rules.jobs.lists.record import Case, ListRecord, Trial
from extract_rules.logic.certificates import Certificate
from extract_rules.logic.formulas import dnf
from extract_rules.logic.functions import Functions
from extract_rules.logic.kinds import Scope, Status
from extract_rules.logic.language import Language
from extract_rules.logic.literals import Value
from extract_rules.logic.rule_record import Origin, Provenance
from extract_rules.logic.stored import (
    StoredAssumptions,
    StoredFormula,
    StoredStatement,
    read_term,
    stored_term,
    stored_theory,
)
from extract_rules.logic.syntax.names import check_against
from extract_rules.logic.theory import Theory
from extract_rules.writing.rule_json import RuleFeature, space_with

FORMAT = "extract-rules-list/1"
_COPIED = (
    "loss", "status", "scope", "words", "classes", "budget", "min_fidelity", "lower_bound",
    "certificate", "language", "provenance", "notes", "maybe_boolean",
)  # fmt: skip


class StoredCase(Struct, omit_defaults=True, kw_only=True):
    term: list[StoredFormula] = field(default_factory=list)
    answer: Value
    rows: int
    agreeing: int | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, case: Case) -> StoredCase:
        values: dict[str, Any] = {**vars(case), "term": stored_term(case.term)}
        return cls(**values)

    def read(self, functions: Functions) -> Case:
        values: dict[str, Any] = {**structs.asdict(self), "term": read_term(self.term, functions)}
        return Case(**values)


class StoredTrial(Struct):
    rows: int
    loss: float
    cases: list[StoredCase]


class StoredList(Struct, kw_only=True):
    format: str = FORMAT
    size: int = 0
    loss: float
    status: Status = "feasible"
    cases: list[StoredCase]
    otherwise: StoredCase
    scope: Scope = "data"
    words: str = "the model's answer"
    classes: tuple[Value, ...] = ()
    budget: int | None = None
    min_fidelity: float | None = None
    lower_bound: int | None = None
    asked: dict[str, Any] = field(default_factory=dict)
    holdout: StoredTrial | None = None
    certificate: Certificate | None = None
    frontier: list[StoredList] = field(default_factory=list)
    notes: tuple[str, ...] = ()
    where: StoredStatement | None = None
    language: Language = field(default_factory=Language)
    assumptions: StoredAssumptions = field(default_factory=StoredAssumptions)
    provenance: Provenance = field(default_factory=lambda: Provenance(version="unknown"))
    maybe_boolean: tuple[str, ...] = ()
    features: list[RuleFeature] = field(default_factory=list)

    @classmethod
    def of(cls, found: ListRecord) -> StoredList:
        held, where = found.holdout, found.assumptions.where
        return cls(
            **{name: getattr(found, name) for name in _COPIED},
            size=found.size,
            cases=list(map(StoredCase.of, found.cases)),
            otherwise=StoredCase.of(found.otherwise),
            asked=dict(found.asked),
            holdout=None
            if held is None
            else StoredTrial(held.rows, held.loss, list(map(StoredCase.of, held.cases))),
            frontier=[cls.of(replace(x, _origin=Origin())) for x in found.frontier],
            where=None if where is None else stored_theory(Theory((where,)))[0][0],
            assumptions=StoredAssumptions.of(found.assumptions),
            features=list(map(RuleFeature.of, found._origin.features)),
        )

    def read(self, functions: Functions) -> ListRecord:
        cases, held = tuple(x.read(functions) for x in self.cases), self.holdout
        features = tuple(feature.read() for feature in self.features)
        if features:
            check_against(dnf(case.term for case in cases), features, "the list")
        answers = [case.answer for case in (*self.cases, self.otherwise)]
        if self.classes and not set(answers) <= set(self.classes):
            raise InputError("an answer is not among its classes")
        has_names = any(isinstance(answer, str | bool) for answer in answers)
        classes = self.classes or tuple(dict.fromkeys(answers if has_names else ()))
        copied: dict[str, Any] = {name: getattr(self, name) for name in _COPIED}
        copied["classes"] = classes
        return ListRecord(
            **copied,
            cases=cases,
            otherwise=self.otherwise.read(functions),
            asked=self.asked,
            holdout=None
            if held is None
            else Trial(held.rows, held.loss, tuple(x.read(functions) for x in held.cases)),
            frontier=tuple(x.read(functions) for x in self.frontier),
            assumptions=space_with(self.assumptions, self.where, functions),
            _origin=Origin(classes, features),
        )


def render(found: ListRecord) -> str:
    return dumps(StoredList.of(found))


def is_list(document: object) -> bool:
    family = FORMAT.rpartition("/")[0]
    return isinstance(document, dict) and str(document.get("format")).startswith(f"{family}/")


def list_from_json(document: Any, name: str, functions: Functions | None) -> ListRecord:
    check_version(document["format"], FORMAT, name)
    try:
        return converted(document, StoredList).read(functions or {})
    except InputError as error:
        raise InputError(
            f"{name} is not a valid list file: {error}; correct it, or make it again"
        ) from None

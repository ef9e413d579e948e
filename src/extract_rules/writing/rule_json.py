"""The rule file: rules as JSON, which is also their saved form."""

from __future__ import annotations

import dataclasses
import math
import typing
from typing import Any

from msgspec import UNSET, Struct, UnsetType, field, structs

from extract_rules.documents import as_document, check_version, converted, dumps
from extract_rules.errors import InputError
from extract_rules.logic import formulas, rule_record
from extract_rules.logic.certificates import Certificate
from extract_rules.logic.features import Dummy, Feature, WordCount
from extract_rules.logic.formulas import Formula
from extract_rules.logic.functions import Functions
from extract_rules.logic.kinds import Form, Kind, Scope, Status
from extract_rules.logic.language import Language
from extract_rules.logic.literals import Value
from extract_rules.logic.rule_record import (
    Alternative,
    Coverage,
    Objective,
    Provenance,
    RuleRecord,
    RuleSetRecord,
)
from extract_rules.logic.space import Assumptions
from extract_rules.logic.stored import (
    StoredAssumptions,
    StoredFeature,
    StoredFormula,
    StoredStatement,
    read_stored_theory,
    read_term,
    stored_term,
    stored_theory,
)
from extract_rules.logic.syntax.names import check_against
from extract_rules.logic.theory import Theory

FORMAT: typing.Final = "extract-rules/1"
LATER_FORMAT: typing.Final = "extract-rules/2"
"""For rules with one of `_LATER_FIELDS`, which a reader of the first format would pass over."""
LATEST_FORMAT: typing.Final = "extract-rules/3"
"""For columns with a `marker`, which an earlier reader would take for a number, and for
rules whose scope is "typical"."""
_LATER_FIELDS = ("target", "where", "language")
_BODIES = {"dnf": "terms", "cnf": "clauses", "any": "formula"}
_DERIVED = ("errors", "fidelity", "precision", "recall")


class StoredAlternative(Struct):
    term: list[StoredFormula]
    covered: int | None = None
    support: float | None = None


class StoredTarget(Struct, omit_defaults=True):
    words: str
    label: Value | None = field(default=None, name="class")
    threshold: float | None = None
    above: float | None = None
    below: float | None = None
    versus: str | None = None
    errors: str | None = None
    predictions: str | None = None

    @classmethod
    def of(cls, target: rule_record.TargetName) -> StoredTarget:
        return cls(**dataclasses.asdict(target))

    def read(self) -> rule_record.TargetName:
        return rule_record.TargetName(**structs.asdict(self))


class StoredRule(Struct, kw_only=True):
    """A field that `RuleRecord` has too is copied as it is, unless `of` and `read` convert it."""

    label: Value = field(name="class")
    target: StoredTarget | UnsetType = UNSET
    where: StoredStatement | UnsetType = UNSET
    language: Language | UnsetType = UNSET
    kind: Kind
    scope: Scope
    form: Form = "dnf"
    terms: list[list[StoredFormula]] | UnsetType | None = UNSET
    clauses: list[list[StoredFormula]] | UnsetType | None = UNSET
    formula: StoredFormula | UnsetType | None = UNSET
    size: int | None = None
    lower_bound: int | None = None
    status: Status = "feasible"
    objective: Objective | None = None
    clash: tuple[int, int] | UnsetType = UNSET
    budget: int | None = None
    coverage: Coverage | None = None
    support: float | None = None
    alternatives: list[StoredAlternative] = field(default_factory=list)
    typical: StoredRule | UnsetType = UNSET
    probabilities: tuple[tuple[float | None, bool], ...] | UnsetType = UNSET
    replayed: bool | UnsetType = UNSET
    holdout: Coverage | None = None
    certificate: Certificate | None = None
    unminimised_log10: float | None = None
    notes: tuple[str, ...] = ()
    contradictions: tuple[str, ...] | UnsetType = UNSET
    maybe_boolean: tuple[str, ...] = ()
    assumptions: StoredAssumptions = field(default_factory=StoredAssumptions)
    proved_for: StoredAssumptions | UnsetType = UNSET
    provenance: Provenance | None = None
    seconds: float = 0.0

    def __post_init__(self) -> None:
        name = _BODIES[self.form]
        is_absent = getattr(self, name) in (None, UNSET)
        if is_absent != (self.status in ("none", "unknown")):
            has = "no" if is_absent else "also"
            raise InputError(f"has the status {self.status!r} but {has} {name!r}")

    @classmethod
    def of(cls, rule: RuleRecord) -> StoredRule:
        values: dict[str, Any] = _shared(rule)
        values |= {"formula": UNSET}
        if rule.formula is None:
            values |= {"terms": None, _BODIES[rule.form]: None}
        elif rule.form == "any":
            values["formula"] = StoredFormula.of(rule.formula)
        else:
            values[_BODIES[rule.form]] = list(map(stored_term, formulas.groups(rule.formula)))
        if not math.isfinite(rule.unminimised_log10 or 0):
            values["unminimised_log10"] = None
        values |= {
            "target": UNSET if rule.target is None else StoredTarget.of(rule.target),
            "where": UNSET if rule.where is None else stored_theory(Theory((rule.where,)))[0][0],
            "language": UNSET if rule.language == Language() else rule.language,
            "clash": rule.clash or UNSET,
            "replayed": UNSET if rule.replayed else False,
            "probabilities": rule.probabilities or UNSET,
            "typical": cls.of(rule.typical) if rule.typical else UNSET,
            "contradictions": rule.contradictions or UNSET,
            "size": rule.size,
            "assumptions": StoredAssumptions.of(rule.assumptions),
            "proved_for": StoredAssumptions.of(rule.proved_for) if rule.proved_for else UNSET,
            "alternatives": [
                StoredAlternative(stored_term(x.term), x.covered, x.support)
                for x in rule.alternatives
            ],
        }
        return cls(**values)

    def read(self, functions: Functions) -> RuleRecord:
        formula = self._formula(functions)
        size = None if formula is None else formulas.size(formula)
        values = _shared(self)
        values |= {
            "target": self.target.read() if self.target else None,
            "formula": formula,
            "objective": self.objective or Objective("literals", "min", size, self.lower_bound),
            "provenance": self.provenance or Provenance(version="unknown"),
            "assumptions": space_with(self.assumptions, self.where or None, functions),
            "proved_for": space_with(self.proved_for, self.where or None, functions)
            if self.proved_for
            else None,
            "language": self.language or Language(),
            "clash": self.clash or None,
            "replayed": self.replayed is not False,
            "probabilities": self.probabilities or (),
            "typical": self.typical.read(functions) if self.typical else None,
            "contradictions": self.contradictions or (),
            "alternatives": tuple(
                Alternative(read_term(x.term, functions), x.covered, x.support)
                for x in self.alternatives
            ),
        }
        return RuleRecord(**values)

    def _formula(self, functions: Functions) -> Formula | None:
        body = getattr(self, _BODIES[self.form])
        if not isinstance(body, list):
            return body.read(functions) if body else None
        build = formulas.dnf if self.form == "dnf" else formulas.cnf
        return build(read_term(group, functions) for group in body)


def space_with(
    stored: StoredAssumptions, where: StoredStatement | None, functions: Functions
) -> Assumptions:
    assumed = stored.read(functions)
    if where is None:
        return assumed
    added = read_stored_theory([where], (), functions)
    return dataclasses.replace(assumed, theory=assumed.theory | added, where=added.statements[0])


def _shared(rule: RuleRecord | StoredRule) -> dict[str, Any]:
    names = {x.name for x in dataclasses.fields(RuleRecord)}.intersection(
        StoredRule.__struct_fields__
    )
    return {name: getattr(rule, name) for name in names}


class RuleFeature(StoredFeature):
    counts: WordCount | None = None
    codes: tuple[int, ...] | None = None
    holds_names: bool = False
    marker: float | None = None
    missing_is: str | None = None
    dummy_of: Dummy | None = None

    @classmethod
    def of(cls, feature: Feature) -> RuleFeature:
        return cls(**{name: getattr(feature, name) for name in _OF_A_FEATURE})

    def read(self) -> Feature:
        return Feature(**{name: getattr(self, name) for name in _OF_A_FEATURE})


_OF_A_FEATURE = [name for name in RuleFeature.__struct_fields__ if name != "missing"]


class RuleFile(Struct, kw_only=True):
    format: typing.Literal["extract-rules/1", "extract-rules/2", "extract-rules/3"] = FORMAT
    classes: tuple[Value, ...] = ()
    rules: list[StoredRule]
    features: list[RuleFeature] | UnsetType = UNSET


def render(rules: RuleSetRecord) -> str:
    stored = RuleFile(
        classes=rules.classes,
        rules=[StoredRule.of(rule) for rule in rules],
        features=list(map(RuleFeature.of, rules.features)) or UNSET,
    )
    if any(getattr(rule, name) is not UNSET for rule in stored.rules for name in _LATER_FIELDS):
        stored.format = LATER_FORMAT
    if any(feature.marker is not None for feature in rules.features) or any(
        x.scope == "typical" for x in rules
    ):
        stored.format = LATEST_FORMAT
    document = as_document(stored)
    for rule, written in zip(rules, document["rules"], strict=True):
        _add_shares(rule, written)
    if rules and (swaps := rules[0]._origin.swaps) is not None:
        document["swaps"] = swaps
    return dumps(document)


def _add_shares(rule: RuleRecord, written: dict[str, Any]) -> None:
    for key, seen in (("coverage", rule.coverage), ("holdout", rule.holdout)):
        if seen is not None:
            written[key] |= {name: getattr(seen, name) for name in _DERIVED}
    if rule.typical is not None:
        _add_shares(rule.typical, written["typical"])


def read_rules(document: Any, name: str, functions: Functions | None = None) -> RuleSetRecord:
    """The rules in a JSON file. `functions` supplies the named functions that they use."""
    document = document if isinstance(document, dict) else {}
    check_version(document.get("format"), LATEST_FORMAT, name)
    if (
        document.get("format") not in (FORMAT, LATER_FORMAT, LATEST_FORMAT)
        or "rules" not in document
    ):
        raise InputError(
            f"{name} holds no rules: save some with `extract-rules MODEL -o rules.json`"
        )
    try:
        return rules_from_json(document, functions)
    except InputError as error:
        raise InputError(
            f"{name} is not a valid rule file: {error}; correct it, or extract again"
        ) from None


def rules_from_json(document: object, functions: Functions | None = None) -> RuleSetRecord:
    stored = converted(document, RuleFile)
    rules = [rule.read(functions or {}) for rule in stored.rules]
    if not rules:
        raise InputError("its list of rules is empty")
    classes = tuple(dict.fromkeys([*stored.classes, *(rule.label for rule in rules)]))
    features = tuple(feature.read() for feature in stored.features or ())
    for index, rule in enumerate(rules):
        if features and rule.formula is not None:
            check_against(rule.formula, features, f"rules[{index}]")
        if features and rule.where is not None:
            check_against(rule.where.formula, features, f"rules[{index}].where")
    return rule_record.rule_set(rules, rule_record.Origin(classes, features))


def embedded(rule: RuleRecord | None) -> Any:
    """One rule, as a part of another job's JSON."""
    if rule is None:
        return None
    written = as_document(StoredRule.of(rule))
    _add_shares(rule, written)
    return written

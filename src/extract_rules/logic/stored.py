"""Formulas, theories and features as the JSON formats store them. Nothing is evaluated."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import UNSET, Struct, UnsetType, field

from extract_rules.errors import InputError
from extract_rules.logic.formulas import And, Formula, Or, Term
from extract_rules.logic.functions import Functions
from extract_rules.logic.kinds import VoteName
from extract_rules.logic.literals import Function, Linear, Literal, Operator, Subject, Value
from extract_rules.logic.space import Assumptions
from extract_rules.logic.theory import OneHot, Source, Statement, Theory

_EXACT_INTEGERS = 2**53


class StoredFormula(Struct):
    """A literal, or `{"and": [...]}` or `{"or": [...]}`."""

    feature: str | UnsetType = UNSET
    weights: dict[str, float] | UnsetType = UNSET
    function: str | UnsetType = UNSET
    arguments: tuple[str, ...] | UnsetType = UNSET
    op: Operator | UnsetType = UNSET
    value: Value | tuple[Value, ...] | UnsetType | None = UNSET
    missing: bool | UnsetType = UNSET
    shown: float | UnsetType | None = UNSET
    all_of: list[StoredFormula] | UnsetType = field(default=UNSET, name="and")
    any_of: list[StoredFormula] | UnsetType = field(default=UNSET, name="or")

    def __post_init__(self) -> None:
        if self.all_of is not UNSET or self.any_of is not UNSET:
            return
        if self.op is UNSET:
            raise InputError("has no 'op'")
        if self.feature is UNSET and not self.weights and UNSET in (self.function, self.arguments):
            raise InputError("has no 'feature', no 'weights' and no 'function' with 'arguments'")
        is_list, is_text = isinstance(self.value, tuple), isinstance(self.value, str | bool)
        is_one = self.value is not UNSET and self.value is not None and not is_list
        if self.op in ("<=", ">") and (is_text or not is_one):
            raise InputError("is a threshold, so its value must be a number")
        if self.op in ("==", "!=") and not is_one:
            raise InputError("is an equality, so its value must be one category or number")
        if self.op in ("in", "not in") and not is_list:
            raise InputError("is a membership, so its value must be a list")

    @classmethod
    def of(cls, formula: Formula) -> StoredFormula:
        if not isinstance(formula, Literal):
            parts = [cls.of(part) for part in formula.parts]
            return cls(all_of=parts) if isinstance(formula, And) else cls(any_of=parts)
        subject, value = formula.feature, formula.value
        if formula.is_threshold and formula.threshold % 1 == 0:
            value = int(formula.threshold) if abs(formula.threshold) < _EXACT_INTEGERS else value
        return cls(
            feature=subject if isinstance(subject, str) else UNSET,
            weights=dict(subject.weights) if isinstance(subject, Linear) else UNSET,
            function=subject.name if isinstance(subject, Function) else UNSET,
            arguments=subject.arguments if isinstance(subject, Function) else UNSET,
            op=formula.op,
            value=value,
            missing=bool(formula.missing),
            shown=UNSET if formula.shown is None else formula.shown,
        )

    def read(self, functions: Functions) -> Formula:
        for parts, connective in ((self.all_of, And), (self.any_of, Or)):
            if parts is not UNSET:
                return connective(tuple(part.read(functions) for part in parts))
        return self.literal(functions)

    def literal(self, functions: Functions) -> Literal:
        if self.op is UNSET:
            raise InputError("a list of literals holds an 'and' or an 'or'")
        subject: Subject = str(self.feature)
        if self.weights:
            subject = Linear(tuple(self.weights.items()))
        elif self.function is not UNSET and self.arguments is not UNSET:
            subject = Function(self.function, self.arguments, functions.get(self.function))
        value = None if self.value is UNSET or self.op in ("missing", "present") else self.value
        if self.op in ("<=", ">") and isinstance(value, int):
            value = float(value)
        shown = None if self.shown is UNSET else self.shown
        return Literal(subject, self.op, value, bool(self.missing), shown)


def stored_term(term: Iterable[Literal]) -> list[StoredFormula]:
    return [StoredFormula.of(literal) for literal in term]


def read_term(stored: Iterable[StoredFormula], functions: Functions) -> Term:
    return tuple(literal.literal(functions) for literal in stored)


class StoredStatement(Struct, kw_only=True):
    text: str
    line: int = 0
    integers: tuple[str, ...] = ()
    source: Source | UnsetType = UNSET
    formula: StoredFormula


def stored_theory(theory: Theory) -> tuple[tuple[StoredStatement, ...], tuple[OneHot, ...]]:
    statements = (
        StoredStatement(
            text=s.text,
            line=s.line,
            integers=s.integers,
            source=UNSET if s.source == "declared" else s.source,
            formula=StoredFormula.of(s.formula),
        )
        for s in theory.statements
    )
    return tuple(statements), theory.one_hot


def read_stored_theory(
    stored: Iterable[StoredStatement], one_hot: tuple[OneHot, ...], functions: Functions
) -> Theory:
    if any(len(group.columns) != len(group.categories) for group in one_hot):
        raise InputError("one_hot needs one category for each column")
    statements = (
        Statement(s.text, s.formula.read(functions), s.line, s.integers, s.source or "declared")
        for s in stored
    )
    return Theory(tuple(statements), one_hot)


class StoredAssumptions(Struct):
    vote: VoteName = "model"
    allow_missing: bool = False
    theory: tuple[StoredStatement, ...] = ()
    one_hot: tuple[OneHot, ...] = ()
    gaps: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    unnamed: tuple[str, ...] = ()

    @classmethod
    def of(cls, assumed: Assumptions) -> StoredAssumptions:
        columns = assumed.gaps, assumed.others, assumed.unnamed
        return cls(assumed.vote, assumed.allow_missing, *stored_theory(assumed.theory), *columns)

    def read(self, functions: Functions) -> Assumptions:
        theory = read_stored_theory(self.theory, self.one_hot, functions)
        return Assumptions(
            vote=self.vote,
            theory=theory,
            allow_missing=self.allow_missing,
            gaps=self.gaps,
            others=self.others,
            unnamed=self.unnamed,
        )


class StoredFeature(Struct, omit_defaults=True):
    name: str
    categories: tuple[Value, ...] | None = None
    missing: bool | None = None
    """In a tree file: whether the value may be missing."""
    absent_is_missing: bool = False

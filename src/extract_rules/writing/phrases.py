"""Formulas as people read them: ranges merged, and dummy columns named by their category."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from extract_rules.logic.formulas import And, Formula, Or
from extract_rules.logic.kinds import Kind
from extract_rules.logic.literals import Function, Linear, Literal, Subject, Value
from extract_rules.logic.rule_record import RuleRecord, rounds_upward
from extract_rules.logic.theory import OneHot, Theory
from extract_rules.wording import OR_MISSING, name_text, number_text, value_text

_OPERATORS = {"==": "="}
_FROM_ABOVE = {"<=": "<", ">": ">="}
_DIGITS_SAVED = 4
_WHOLE_FLOATS = 2.0**52
_NEARLY_ONE = 0.75


@dataclass(frozen=True)
class Notation:
    """How one output format writes names, numbers and the words between them."""

    text: Callable[[str], str] = str
    """Wraps each name and category."""
    number: Callable[[float], str] = number_text
    words: Mapping[str, str] = field(default_factory=dict)
    """Replacements for `and`, `<=`, `is missing`, `{` and so on."""
    or_missing: str | None = None
    """A mark to stand for "or x is missing", where a footnote explains it."""

    def word(self, word: str) -> str:
        return self.words.get(word, word)

    def value(self, value: Value) -> str:
        return self.text(value_text(value)) if isinstance(value, str | bool) else self.number(value)

    def name(self, name: str) -> str:
        return self.text(name_text(name))


PLAIN = Notation()
MARKED = Notation(or_missing=OR_MISSING)


@dataclass(frozen=True)
class _Range:
    above: Literal
    at_most: Literal


class Phraser:
    """Writes formulas in a notation, knowing which columns are dummies."""

    def __init__(self, one_hot: Iterable[OneHot] = (), notation: Notation = PLAIN) -> None:
        self._notation = notation
        self._categories: dict[Subject, tuple[Value, ...]] = {}
        """All the categories of each column that can hold no other."""
        self._dummies: dict[Subject, tuple[str, str]] = {
            column: (group.name, category)
            for group in one_hot
            for column, category in zip(group.columns, group.categories, strict=True)
        }

    def formula(self, formula: Formula, nested: bool = False) -> str:
        """The formula on one line; `nested` asks for brackets where it has several parts."""
        formula = unwrapped(formula)
        if isinstance(formula, Literal):
            return self._test(self._plain(formula), nested)
        pieces = self.pieces(formula, nested=nested)
        return f"({' '.join(pieces)})" if nested and len(pieces) > 1 else " ".join(pieces)

    def pieces(self, formula: Formula, *, nested: bool = False) -> list[str]:
        """The formula, cut before each outermost `and` or `or`."""
        formula = unwrapped(formula)
        if isinstance(formula, Literal):
            return [self.formula(formula, nested)]
        conjunction = isinstance(formula, And)
        if not formula.parts:
            return [self._notation.word("always" if conjunction else "never")]
        parts = self._merged(formula.parts, conjunction)
        inner = nested or len(parts) > 1
        first, *rest = (
            self.formula(part, inner) if isinstance(part, And | Or) else self._test(part, inner)
            for part in parts
        )
        joint = self._notation.word("and" if conjunction else "or")
        return [first, *(f"{joint} {text}" for text in rest)]

    def _merged(self, parts: Sequence[Formula], conjunction: bool) -> list[Formula | _Range]:
        merged: list[Formula | _Range] = []
        for part in map(unwrapped, parts):
            if isinstance(part, Literal):
                # Where a group is only guessed, one of its dummies says nothing of another.
                _merge_into(
                    merged, self._plain(part), conjunction, part.feature not in self._dummies
                )
            else:
                merged.append(part)
        return merged

    def _plain(self, literal: Literal) -> Literal:
        if literal.feature not in self._dummies:
            return literal
        if literal.is_threshold and 0 <= literal.threshold < 1:
            is_set = literal.op == ">"
        elif literal.op in ("==", "!=") and literal.value in (0, 1):
            is_set = (literal.op == "==") == (literal.value == 1)
        else:
            return literal
        name, category = self._dummies[literal.feature]
        return Literal(name, "==" if is_set else "!=", category, literal.missing)

    def _test(self, test: Literal | _Range, nested: bool) -> str:
        word = self._notation.word
        literal = test.at_most if isinstance(test, _Range) else self._fewest_named(test)
        subject = self._subject(literal.feature)
        if literal.op in ("missing", "present"):
            return f"{subject} {word('is ' + literal.op)}"
        operator = (_FROM_ABOVE if _is_shown_above(literal) else _OPERATORS).get(literal.op)
        text = f"{subject} {word(operator or literal.op)} {self._operand(literal)}"
        takes_missing = literal.missing
        if isinstance(test, _Range):
            relation = "<=" if _is_shown_above(test.above) else "<"
            text = f"{self._operand(test.above)} {word(relation)} {text}"
            takes_missing &= test.above.missing
        if not takes_missing:
            return text
        if self._notation.or_missing and isinstance(literal.feature, str):
            return f"{text}{self._notation.or_missing}"
        text = f"{text} {word('or')} {subject} {word('is missing')}"
        return f"({text})" if nested else text

    def _fewest_named(self, literal: Literal) -> Literal:
        """`records = yes` for `records != no`, and the shorter side of a set of categories."""
        if literal.op not in ("==", "!=", "in", "not in"):
            return literal
        named, is_positive = literal.members, literal.op in ("==", "in")
        rest = tuple(x for x in self._categories.get(literal.feature, ()) if x not in named)
        if not rest or len(rest) + is_positive > len(named):
            return literal
        if len(rest) == 1:
            return replace(literal, op="!=" if is_positive else "==", value=rest[0])
        return replace(literal, op="not in" if is_positive else "in", value=rest)

    def _operand(self, literal: Literal) -> str:
        notation = self._notation
        if literal.is_threshold:
            return notation.number(literal.threshold if literal.shown is None else literal.shown)
        members = ", ".join(notation.value(member) for member in literal.members)
        if literal.op in ("in", "not in"):
            return f"{notation.word('{')}{members}{notation.word('}')}"
        return members

    def _subject(self, subject: Subject) -> str:
        notation = self._notation
        if isinstance(subject, Function):
            arguments = ", ".join(map(notation.name, subject.arguments))
            return f"{notation.name(subject.name)}({arguments})"
        if not isinstance(subject, Linear):
            return notation.name(subject)
        text = ""
        for name, weight in subject.weights:
            sign = (" - " if weight < 0 else " + ") if text else "-" * (weight < 0)
            factor = f"{notation.number(abs(weight))} {notation.word('*')} " * (abs(weight) != 1)
            text += f"{sign}{factor}{notation.name(name)}"
        return text


class ClaimPhraser(Phraser):
    """Writes formulas so that a kind of claim is true of the very digits that are shown."""

    def __init__(self, theory: Theory, kind: Kind, notation: Notation = PLAIN) -> None:
        super().__init__(theory.one_hot, notation)
        self._kind = kind
        self._integers = theory.integers

    def _plain(self, literal: Literal) -> Literal:
        if literal.feature in self._dummies:
            # A dummy is named by its category only where it is 0 or 1.
            literal = replace(literal, missing=False)
        if not literal.is_threshold:
            return super()._plain(literal)
        exact, shown = literal.threshold, literal.shown
        if literal.feature in self._integers and abs(exact) < _WHOLE_FLOATS:
            # A split that rounding put just below a whole number is the model's `x < 3`.
            whole = math.floor(exact)
            shown = float(whole + (exact - whole > _NEARLY_ONE))
        elif shown is None or rounds_upward(literal, self._kind) != (shown > exact):
            # `x >= 3` says exactly what `x > 2.9999999999999996` does. Adding 0 turns -0 into 0.
            following = math.nextafter(exact, math.inf) + 0.0
            shown = following if len(repr(following)) + _DIGITS_SAVED <= len(repr(exact)) else None
        return super()._plain(replace(literal, shown=shown))


class RulePhraser(ClaimPhraser):
    def __init__(
        self, rule: RuleRecord, notation: Notation = PLAIN, *, any_rows: bool = False
    ) -> None:
        """With `any_rows`, the text holds of new rows too, which may have unknown categories."""
        theory = rule.assumptions.theory
        super().__init__(theory, rule.kind, notation)
        groups = theory.one_hot
        known: dict[str, Any] = {
            x.name: (*x.categories, *[x.other] * (x.other is not None)) for x in groups
        }
        for feature in rule._origin.features:
            # A name that is both a column and a group could mean either.
            if known.pop(feature.name, None) is None and feature.categories is not None:
                self._categories[feature.name] = feature.categories
        self._categories.update(known.items())
        closed = set(() if any_rows else rule._origin.closed)
        if rule.scope == "space":
            proved = {x.name for x in rule.space.theory.one_hot if x.exhaustive}
            closed -= {*rule.space.others, *(x.name for x in groups if x.name not in proved)}
        self._categories = {x: self._categories[x] for x in closed if x in self._categories}


def _is_shown_above(literal: Literal) -> bool:
    return literal.is_threshold and literal.shown is not None and literal.shown > literal.threshold


def unwrapped(formula: Formula) -> Formula:
    """The formula without the outer connectives that have a single part."""
    while not isinstance(formula, Literal) and len(formula.parts) == 1:
        formula = formula.parts[0]
    return formula


def _merge_into(
    parts: list[Formula | _Range], literal: Literal, conjunction: bool, is_column: bool
) -> None:
    for index, earlier in enumerate(parts):
        if isinstance(earlier, _Range) and earlier.above.feature == literal.feature:
            end = "above" if literal.op == ">" else "at_most"
            if (tighter := _tighter(getattr(earlier, end), literal)) is not None:
                parts[index] = replace(earlier, **{end: tighter})
                return
        if isinstance(earlier, Literal) and earlier.feature == literal.feature:
            both = _combined(earlier, literal, conjunction)
            if both is None and conjunction and is_column:
                both = _tighter(earlier, literal)
            if both is not None:
                parts[index] = both
                return
    parts.append(literal)


def _combined(first: Literal, second: Literal, conjunction: bool) -> Literal | _Range | None:
    """One test that says what two on the same subject do, if there is one."""
    operators = {first.op, second.op}
    if conjunction and operators == {"<=", ">"}:
        return _Range(first, second) if first.op == ">" else _Range(second, first)
    members = tuple(dict.fromkeys(first.members + second.members))
    if conjunction and operators <= {"!=", "not in"}:
        return replace(first, op="not in", value=members, missing=first.missing and second.missing)
    if not conjunction and operators <= {"==", "in"}:
        return replace(first, op="in", value=members, missing=first.missing or second.missing)
    return None


def _tighter(first: Literal, second: Literal) -> Literal | None:
    """One test for both of two that overlap, if some value passes it."""
    missing = first.missing and second.missing
    for one, other in ((first, second), (second, first)):
        if other.op == "present" and one.op != "missing":
            return replace(one, missing=False)
        if one.op == other.op and one.is_threshold:
            if (one.threshold <= other.threshold) == (one.op == "<="):
                return replace(one, missing=missing)
        elif one.op in ("==", "in") and other.members and not other.is_threshold:
            is_listed = other.op in ("==", "in")
            kept = tuple(x for x in one.members if (x in other.members) == is_listed)
            if len(kept) > 1:
                return replace(one, op="in", value=kept, missing=missing)
            return replace(one, op="==", value=kept[0], missing=missing) if kept else None
    return None

"""The atoms of the theory syntax: comparisons, categories, ranges and missing values."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from extract_rules.logic.literals import Function, Linear, Literal, Subject
from extract_rules.logic.syntax.names import TRUTH_WORDS, Names, nearest, spellings
from extract_rules.logic.syntax.scanner import Scanner
from extract_rules.logic.syntax.truth import Truth, all_of, any_of, atom, compared
from extract_rules.wording import quoted

_Item = TypeVar("_Item")

IMPLIES = ("->", "=>", "→", "⇒")
EQUIVALENT = ("<->", "<=>", "↔", "⇔")
_RELATIONS = {"<=": "<=", "≤": "<=", ">=": ">=", "≥": ">=", "!=": "!=", "≠": "!=", "<>": "!="}
_RELATIONS |= {"==": "=", "=": "=", "<": "<", ">": ">"}
_MIRRORED = {"<=": ">=", ">=": "<=", "<": ">", ">": "<", "=": "=", "!=": "!="}
_UNTIL_SYNTAX = re.compile(r"(?:(?!\s(?:and|or|in|is|not)\b|->|\s[-+])[^<>=!≤≥≠,(){}*#→†])*")


@dataclass(frozen=True)
class _Sum:
    terms: tuple[tuple[str | Function, float], ...]
    constant: float


class AtomReader:
    """Reads one test at a time. `flags` collects the columns that were used as yes or no."""

    def __init__(self, scanner: Scanner, names: Names) -> None:
        self._scanner, self._names = scanner, names
        self.flags: dict[str, None] = {}

    def read(self) -> Truth:
        start = self._scanner.start()
        name = self._name()
        if name is not None and (test := self._test_of_name(name, start)) is not None:
            return test
        self._scanner.position = start
        return self._comparison()

    def numeric_column(self) -> str:
        start = self._scanner.start()
        name = self._name()
        if name is None:
            self._scanner.expected("a feature")
        return self._checked_numeric(name, start)

    def listing(self, item: Callable[[], _Item]) -> list[_Item]:
        items = [item()]
        while self._scanner.take(","):
            items.append(item())
        return items

    def _name(self) -> str | None:
        """A quoted name, the longest known one, or failing those the words that were written."""
        scanner = self._scanner
        if (name := scanner.string()) is not None:
            return name
        name = scanner.known(self._names.all)
        if len(scanner.digits()) >= max(1, len(name)) or not (name or scanner.word()):
            return None
        name = name or self._unknown_words()
        scanner.position += len(name)
        return name

    def _unknown_words(self) -> str:
        found = _UNTIL_SYNTAX.match(self._scanner.text, self._scanner.start())
        return found.group().rstrip() if found else ""

    def _test_of_name(self, name: str, start: int) -> Truth | None:
        """Any test but a numeric one."""
        scanner, feature = self._scanner, self._names.features.get(name)
        if scanner.sees("(") and (feature is None or name in self._names.functions):
            return None
        if feature is None or self._is_attribute(name):
            if name not in self._names.dummies or not scanner.sees("=", "!=", "≠", "in", "not"):
                scanner.fail(self._names.unknown_feature(name), start)
            columns, positive = self._choice(name, self._names.dummies[name])
            if positive:
                return any_of([self._flag(column, is_set=True) for column in columns])
            return all_of([self._flag(column, is_set=False) for column in columns])
        if feature.categories is None:
            return self._yes_or_no(name)
        if scanner.sees("is"):
            return self._missingness(name)
        if self._at_connective() and set(feature.categories) <= {True, False}:
            return atom(Literal(name, "==", value=True))
        values, positive = self._choice(name, spellings(feature.categories))
        test = Literal(name, "in", tuple(values)) if values[1:] else Literal(name, "==", values[0])
        return atom(test) if positive else ~atom(test)

    def _is_attribute(self, name: str) -> bool:
        """Whether `age = old` follows, where `age` is a numeric column and has dummies too."""
        scanner, saved = self._scanner, self._scanner.position
        if name not in self._names.attributes or self._names.features[name].categories is not None:
            return False
        is_choice = self._membership() is not None or self._relation() in ("=", "!=")
        scanner.take("{")
        known = self._names.dummies[name]
        is_choice = is_choice and (scanner.string() or scanner.known(known)) in known
        scanner.position = saved
        return is_choice

    def _yes_or_no(self, name: str) -> Truth | None:
        if self._at_connective():
            return self._flag(name, is_set=True)
        relation = self._relation()
        word = self._scanner.word().lower()
        if relation not in ("=", "!=") or word not in TRUTH_WORDS:
            return None
        if self._scanner.known(self._names.features):
            return None
        self._scanner.position += len(word)
        return self._flag(name, TRUTH_WORDS[word] == (relation == "="))

    def _at_connective(self) -> bool:
        ends = (*IMPLIES, *EQUIVALENT, "and", "or", "&", "|", "∧", "∨", ")", ",", "}")
        return self._scanner.at_end or self._scanner.sees(*ends)

    def _flag(self, column: str, is_set: bool) -> Truth:
        self.flags[column] = None
        return atom(Literal(column, "==", float(is_set)))

    def _choice(self, name: str, known: Mapping[str, _Item]) -> tuple[list[_Item], bool]:
        """The categories after `=`, `!=`, `in` or `not in`, and whether the test is positive."""
        scanner, start = self._scanner, self._scanner.start()
        if (positive := self._membership()) is not None:
            scanner.expect("{")
            chosen = self.listing(lambda: self._category(name, known))
            scanner.expect("}")
            return chosen, positive
        relation = self._relation()
        if relation not in ("=", "!="):
            scanner.fail(f"{quoted(name)} holds categories: test it with =, != or in", start)
        return [self._category(name, known)], relation == "="

    def _category(self, name: str, known: Mapping[str, _Item]) -> _Item:
        scanner, start = self._scanner, self._scanner.start()
        written = scanner.string()
        if written is None:
            written = scanner.known(known) or self._unknown_words()
            scanner.position += len(written or scanner.expected(f"a category of {quoted(name)}"))
        alike = [other for other in known if other.casefold() == written.casefold()]
        if written not in known and len(alike) != 1:
            remedy = nearest(written, known)
            scanner.fail(f"{quoted(name)} has no category {quoted(written)}: {remedy}", start)
        return known[written if written in known else alike[0]]

    def _membership(self) -> bool | None:
        if self._scanner.take("in", "∈"):
            return True
        return False if self._scanner.take_words("not in") else None

    def _missingness(self, subject: Subject) -> Truth:
        self._scanner.expect("is")
        negated = self._scanner.take("not") is not None
        state = self._scanner.take("missing", "present") or self._scanner.expected(
            "'missing' or 'present'"
        )
        return atom(Literal(subject, "missing" if (state == "missing") != negated else "present"))

    def _relation(self) -> str | None:
        if self._scanner.sees(*IMPLIES, *EQUIVALENT):
            return None
        return _RELATIONS.get(self._scanner.take(*_RELATIONS) or "")

    def _comparison(self) -> Truth:
        """Sums joined by relations, as in `30 < age <= 45`; or a sum and what is said of it."""
        scanner, start = self._scanner, self._scanner.start()
        left = self._sum()
        if scanner.sees("is"):
            return self._missingness(self._subject(left, start))
        if (positive := self._membership()) is not None:
            inside = self._numbers(left, start)
            return inside if positive else ~inside
        links = []
        while (relation := self._relation()) is not None:
            right = self._sum()
            links.append(self._related(left, relation, right, start))
            left = right
        return all_of(links) if links else scanner.expected("a comparison such as <=, > or =")

    def _numbers(self, total: _Sum, start: int) -> Truth:
        scanner = self._scanner
        if scanner.take("{"):
            values = tuple(self.listing(lambda: scanner.number() - total.constant))
            scanner.expect("}")
            return atom(Literal(self._subject(total, start), "in", values))
        if scanner.take("[") is None:
            scanner.expected("a set such as {1, 2} or a range such as [0, 120]")
        ends = []
        for relation, closing in ((">=", ","), ("<=", "]")):
            ends.append(self._related(total, relation, _Sum((), scanner.number()), start))
            scanner.expect(closing)
        return all_of(ends)

    def _related(self, left: _Sum, relation: str, right: _Sum, start: int) -> Truth:
        if not left.terms:
            left, relation, right = right, _MIRRORED[relation], left
        terms = left.terms + tuple((name, -weight) for name, weight in right.terms)
        subject = self._subject(_Sum(terms, 0.0), start)
        bound = right.constant - left.constant
        if not all(map(math.isfinite, (bound, *(weight for _, weight in terms)))):
            self._scanner.fail("the numbers here are too large: use smaller ones", start)
        return compared(subject, relation, bound)

    def _subject(self, total: _Sum, start: int) -> Subject:
        if not total.terms:
            self._scanner.fail(
                "this test names no feature: put a name that looks like a number in quotes", start
            )
        if len(total.terms) == 1 and total.terms[0][1] == 1:
            return total.terms[0][0]
        weights = tuple((name, weight) for name, weight in total.terms if isinstance(name, str))
        if len(weights) < len(total.terms):
            self._scanner.fail("a function cannot be part of a sum: compare it to a number", start)
        return Linear(weights)

    def _sum(self) -> _Sum:
        terms, constant = [], 0.0
        sign = self._sign() or 1.0
        while True:
            variable, factor = self._product()
            if variable is None:
                constant += sign * factor
            else:
                terms.append((variable, sign * factor))
            if not (sign := self._sign()):
                return _Sum(tuple(terms), constant)

    def _sign(self) -> float:
        symbol = None if self._scanner.sees("->") else self._scanner.take("+", "-", "−")
        return 0.0 if symbol is None else 1.0 if symbol == "+" else -1.0

    def _product(self) -> tuple[str | Function | None, float]:
        scanner, factor = self._scanner, 1.0
        variable: str | Function | None = None
        while True:
            start = scanner.start()
            if (name := self._name()) is not None:
                if variable is not None:
                    scanner.fail("features cannot be multiplied: only sums are allowed", start)
                variable = self._variable(name, start)
            elif scanner.digits() or scanner.sees("-", "−"):
                factor *= scanner.number()
            else:
                scanner.expected("a feature or a number")
            while scanner.take("/"):
                start = scanner.start()
                factor /= scanner.number() or scanner.fail("cannot divide by zero", start)
            if scanner.take("*", "×", "·") is None:
                return variable, factor

    def _variable(self, name: str, start: int) -> str | Function:
        is_column = name in self._names.features and name not in self._names.functions
        if is_column or self._scanner.take("(") is None:
            return self._checked_numeric(name, start)
        if name not in self._names.functions:
            written = self._scanner.text[start : self._scanner.text.find(")", start) + 1]
            self._scanner.fail(
                f"{quoted(name)} is not a registered function (Python's `functions` takes those), "
                f"and {self._names.unknown_feature(written or name)}",
                start,
            )
        arguments = tuple(self.listing(self._argument))
        self._scanner.expect(")")
        return Function(name, arguments, self._names.functions[name])

    def _argument(self) -> str:
        start = self._scanner.start()
        name = self._name()
        if name is None:
            self._scanner.expected("a feature")
        if name not in self._names.features:
            self._scanner.fail(self._names.unknown_feature(name), start)
        return name

    def _checked_numeric(self, name: str, start: int) -> str:
        feature = self._names.features.get(name)
        if feature is None:
            self._scanner.fail(self._names.unknown_feature(name), start)
        if feature.categories is not None:
            self._scanner.fail(f"{quoted(name)} holds categories: test it with =, != or in", start)
        return name

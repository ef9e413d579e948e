"""An unknown input, as propositions and numbers for Z3.

It is built from the literals themselves and not from a `Grid`, so it is independent of the SAT
encoding that the searches use. A column gets a number only once a linear test reads it; until then
the order of its thresholds says everything. Linear tests are read over the real numbers, and a
named function may take any value.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Sequence
from fractions import Fraction

from extract_rules.logic.features import Feature, unlike
from extract_rules.logic.formulas import And, Formula
from extract_rules.logic.literals import Function, Linear, Literal, Subject, Value, columns_of
from extract_rules.logic.theory import OneHot, Theory
from rule_solvers.sat.smt import Smt


class InputEncoding:
    """Turns formulas into propositions. Only the columns in `missing` can lack a value."""

    def __init__(
        self,
        smt: Smt,
        features: Sequence[Feature],
        theory: Theory,
        missing: Collection[str],
        others: Collection[str] = (),
    ) -> None:
        """Only the columns in `others` can hold a category that is not listed."""
        self.smt = smt
        self._categories = {f.name: f.categories for f in features if f.categories is not None}
        self._whole, self._missing, self._others = theory.integers, missing, others
        self._true = smt.all_of([])
        self._literals: dict[Literal, int] = {}
        self._gaps: dict[Subject, int] = {}
        self._choices: dict[str, dict[Value, int]] = {}
        self._edges: dict[Subject, list[tuple[float, int]]] = defaultdict(list)
        self.numbers: dict[str, int] = {}
        for statement in theory.statements:
            smt.add(self.formula(statement.formula))
        for group in theory.one_hot:
            self._add_group(group)

    def formula(self, formula: Formula) -> int:
        """A proposition that holds exactly where the formula does."""
        if not isinstance(formula, Literal):
            parts = [self.formula(part) for part in formula.parts]
            return self.smt.all_of(parts) if isinstance(formula, And) else self.smt.any_of(parts)
        if formula not in self._literals:
            self._literals[formula] = self._literal(formula)
        return self._literals[formula]

    def is_whole(self, name: str) -> bool:
        return name in self._whole

    def decided(self) -> list[int]:
        """The proposition of every literal so far, signed as it is in the solver's model."""
        return [p if self.smt.holds(p) else -p for p in self._literals.values()]

    def is_missing(self, name: str) -> bool:
        """In the solver's model, as are `category`, `interval` and `linear_tests`."""
        return name in self._gaps and self.smt.holds(self._gaps[name])

    def category(self, name: str) -> Value:
        chosen = (value for value, p in self._choices.get(name, {}).items() if self.smt.holds(p))
        known = self._categories[name]
        is_other = name in self._choices and name in self._others
        return next(chosen, unlike([*self._choices[name]]) if is_other else known[0])

    def interval(self, name: str) -> tuple[float, float]:
        """The column is above the first number, and at most the second."""
        edges = self._edges[name]
        first = bisect_left(edges, True, key=lambda edge: self.smt.holds(edge[1]))
        above = edges[first - 1][0] if first else -math.inf
        return above, edges[first][0] if first < len(edges) else math.inf

    def linear_tests(self) -> list[tuple[Linear, float, bool]]:
        """Each sum with each of its thresholds, and whether it is at most that."""
        return [
            (subject, threshold, self.smt.holds(proposition))
            for subject, edges in self._edges.items()
            if isinstance(subject, Linear)
            for threshold, proposition in edges
        ]

    def weights(self, total: Linear, sign: int = 1) -> list[tuple[int, float]]:
        return [(self._number(name), sign * weight) for name, weight in total.weights]

    def _literal(self, literal: Literal) -> int:
        gap = self._gap(literal.feature)
        if literal.op in ("missing", "present"):
            return gap if literal.missing else -gap
        if literal.is_threshold:
            test = self._at_most(literal.feature, literal.threshold)
        else:
            test = self.smt.any_of([self._equals(literal.feature, v) for v in literal.members])
        if literal.op in (">", "!=", "not in"):
            test = -test
        if gap == -self._true:
            return test
        return self.smt.any_of([gap, test]) if literal.missing else self.smt.all_of([-gap, test])

    def _gap(self, subject: Subject) -> int:
        if not any(name in self._missing for name in columns_of(subject)):
            return -self._true
        if subject not in self._gaps:
            self._gaps[subject] = (
                self.smt.any_of([self._gap(name) for name in columns_of(subject)])
                if isinstance(subject, Linear)
                else self.smt.proposition()
            )
        return self._gaps[subject]

    def _equals(self, subject: Subject, value: Value) -> int:
        if isinstance(subject, str) and subject in self._categories:
            choices = self._choice(subject)
            if value not in choices and subject in self._others:
                named = self.smt.proposition()
                for earlier in choices.values():
                    self.smt.add(-named, -earlier)
                choices[value] = named
            return choices.get(value, -self._true)
        if isinstance(value, str):
            return -self._true
        if isinstance(subject, Linear):
            from_below = self.smt.at_most(self.weights(subject, -1), -value)
            return self.smt.all_of([self.smt.at_most(self.weights(subject), value), from_below])
        just_below = self._at_most(subject, math.nextafter(value, -math.inf))
        return self.smt.all_of([self._at_most(subject, float(value)), -just_below])

    def _choice(self, name: str) -> dict[Value, int]:
        if name not in self._choices:
            self._choices[name] = {v: self.smt.proposition() for v in self._categories[name]}
            if name not in self._others:
                self.smt.add(*self._choices[name].values())
            self.smt.at_most_one(list(self._choices[name].values()))
        return self._choices[name]

    def _at_most(self, subject: Subject, threshold: float) -> int:
        if math.isinf(threshold):
            return self._true if threshold > 0 else -self._true
        if subject in self._whole:
            threshold = float(math.floor(threshold))
        edges = self._edges[subject]
        place = bisect_left(edges, threshold, key=lambda edge: edge[0])
        if place < len(edges) and edges[place][0] == threshold:
            return edges[place][1]
        if isinstance(subject, Linear):
            proposition = self.smt.at_most(self.weights(subject), threshold)
        else:
            proposition = self.smt.proposition()
            if not isinstance(subject, Function) and subject in self.numbers:
                self._tie(self.numbers[subject], threshold, proposition)
        if place > 0:
            self.smt.add(-edges[place - 1][1], proposition)
        if place < len(edges):
            self.smt.add(-proposition, edges[place][1])
        edges.insert(place, (threshold, proposition))
        return proposition

    def _number(self, name: str) -> int:
        if name not in self.numbers:
            self.numbers[name] = self.smt.number(whole=name in self._whole)
            for threshold, proposition in self._edges[name]:
                self._tie(self.numbers[name], threshold, proposition)
        return self.numbers[name]

    def _tie(self, number: int, threshold: float, proposition: int) -> None:
        """Above a threshold, a column is at least the next float."""
        following = Fraction(threshold) + Fraction(math.ulp(threshold))
        if threshold < 0:
            following = Fraction(math.nextafter(threshold, math.inf))
        self.smt.add(-proposition, self.smt.at_most([(number, 1)], threshold))
        self.smt.add(proposition, self.smt.at_most([(number, -1)], -following))

    def _add_group(self, group: OneHot) -> None:
        ones = [self.formula(Literal(name, "==", 1.0)) for name in group.columns]
        for name, one in zip(group.columns, ones, strict=True):
            self.smt.add(one, self.formula(Literal(name, "==", 0.0)))
        self.smt.at_most_one(ones)
        if group.exhaustive:
            self.smt.add(*ones)

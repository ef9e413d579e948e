"""Whether some input satisfies a conjunction of literals, modulo the theory."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from extract_rules.logic import formulas
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import Term
from extract_rules.logic.literals import Linear, Literal, Subject, columns_of
from extract_rules.logic.table import literal_holds
from extract_rules.logic.theory import OneHot, Theory
from extract_rules.trees.grid import Grid
from rule_solvers.clock import Clock, check_time

if TYPE_CHECKING:
    from extract_rules.trees.input_encoding import InputEncoding

_REMEMBERED = 50_000


class Possible:
    """Judges tests on one column, or one group of dummies, by their cells, and the rest with Z3.

    Only the columns in `missing` can lack a value, and those in `others` hold an unlisted category.
    The theory must not be contradictory. Methods raise TimeoutError once the clock has expired.
    """

    def __init__(
        self,
        features: Sequence[Feature],
        theory: Theory,
        missing: Collection[str],
        clock: Clock,
        others: Collection[str] = (),
    ) -> None:
        self._others = others
        self._features = {feature.name: feature for feature in features}
        self.theory, self._missing, self._clock = theory, missing, clock
        stated = {x.feature for line in theory.statements for x in formulas.literals(line.formula)}
        self._tied: set[Subject] = {*stated, *theory.integers}
        self._tied.update(name for subject in stated for name in columns_of(subject))
        groups = Counter(name for group in theory.one_hot for name in group.columns)
        self._tied.update(name for name, count in groups.items() if count > 1)
        self._group: dict[Subject, int] = {}
        for index, group in enumerate(theory.one_hot):
            if self._tied.isdisjoint(group.columns):
                self._group |= dict.fromkeys(group.columns, index)
        self._tied.update(groups.keys() - self._group.keys())
        self._fit = lru_cache(_REMEMBERED)(self._fit_a_cell)
        self._agree = lru_cache(_REMEMBERED)(self._ask_z3)
        self._at_zero_and_one = cache(lambda x: literal_holds(x, np.array([0.0, 1.0])).tolist())

    def allows(self, literals: Iterable[Literal]) -> bool:
        """Whether some input satisfies them all."""
        parts, tied = self._sorted(literals)
        return all(map(self._fit, parts)) and (not tied or self._agree(tied))

    def allows_adding(self, term: Term, literal: Literal) -> bool:
        """As `allows`, for a term that is known to be allowed and one more literal."""
        tests = (*term, literal)
        if literal.feature in self._tied or any(isinstance(x.feature, Linear) for x in tests):
            return self.allows(tests)
        part = self._part(literal)
        return self.allows(x for x in tests if self._part(x) == part)

    def clash(self, literals: Iterable[Literal]) -> Term | None:
        """Some that no input satisfies together, with none to spare; or None if all can hold."""
        parts, tied = self._sorted(literals)
        core = next((tests for tests in parts if not self._fit(tests)), None)
        if core is None:
            if not tied or self._ask_z3(tied):
                return None
            literal_of = {self._encoding.formula(literal): literal for literal in tied}
            core = tuple(literal_of[p] for p in dict.fromkeys(self._encoding.smt.core()))
        for literal in core:
            rest = tuple(other for other in core if other is not literal)
            core = core if self.allows(rest) else rest
        return core

    def can_be_missing(self, subject: Subject) -> bool:
        return any(name in self._missing for name in columns_of(subject))

    def _part(self, literal: Literal) -> Subject | int:
        return self._group.get(literal.feature, literal.feature)

    def _sorted(self, literals: Iterable[Literal]) -> tuple[list[Term], Term]:
        """The literals on each subject or group, and those that other parts can affect."""
        check_time(self._clock)
        parts: dict[Subject | int, dict[Literal, None]] = defaultdict(dict)
        for literal in literals:
            parts[self._part(literal)][literal] = None
        sums = [part for part in parts if isinstance(part, Linear)]
        summed = {*sums, *(self._group.get(x, x) for total in sums for x in columns_of(total))}
        tied = [tests for part, tests in parts.items() if part in self._tied or part in summed]
        return [*map(tuple, parts.values())], tuple(x for tests in tied for x in tests)

    def _fit_a_cell(self, tests: Term) -> bool:
        subject = tests[0].feature
        if subject in self._group:
            return self._fit_a_category(tests, self.theory.one_hot[self._group[subject]])
        features = [self._features[subject]] if isinstance(subject, str) else []
        axis = Grid(features, tests).axes[0]
        cells = np.logical_and.reduce([axis.passing(test) for test in tests])
        cells[axis.missing_cell] &= self.can_be_missing(subject)
        if axis.categories is not None and subject not in self._others:
            cells[len(features[0].categories or ()) : axis.missing_cell] = False
        return bool(cells.any())

    def _fit_a_category(self, tests: Term, group: OneHot) -> bool:
        ones = {test.feature for test in tests if not self._at_zero_and_one(test)[0]}
        zeros = {test.feature for test in tests if not self._at_zero_and_one(test)[1]}
        has_room = len(zeros) < len(group.columns) or not group.exhaustive
        return len(ones) <= 1 and ones.isdisjoint(zeros) and has_room

    def _ask_z3(self, literals: Term) -> bool:
        encoding = self._encoding
        return encoding.smt.solve([encoding.formula(literal) for literal in literals], self._clock)

    @cached_property
    def _encoding(self) -> InputEncoding:
        from extract_rules.trees.input_encoding import InputEncoding
        from rule_solvers.sat.smt import Smt

        features = tuple(self._features.values())
        return InputEncoding(Smt(), features, self.theory, self._missing, self._others)

"""Whether some input satisfies a conjunction of literals, modulo the theory."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from extract_rules.logic import formulas
from extract_rules.logic.formulas import Term
from extract_rules.logic.literals import Linear, Literal, Subject, columns_of
from extract_rules.logic.theory import Theory
from extract_rules.trees.features import Feature
from extract_rules.trees.grid import Grid
from rule_solvers.clock import Clock

if TYPE_CHECKING:
    from extract_rules.trees.input_encoding import InputEncoding

_REMEMBERED = 50_000


def may_be_missing(features: Sequence[Feature], allow_missing: bool) -> frozenset[str]:
    """The columns in which the whole space has missing values."""
    return frozenset(f.name for f in features if allow_missing and f.accepts_missing)


class Possible:
    """Judges tests on one column by their cells, and asks Z3 about whatever ties columns together.

    Only the columns in `missing` can lack a value. The theory must not be contradictory. Methods
    raise TimeoutError if Z3 is needed after the clock has expired.
    """

    def __init__(
        self, features: Sequence[Feature], theory: Theory, missing: Collection[str], clock: Clock
    ) -> None:
        self._features = {feature.name: feature for feature in features}
        self.theory, self._missing, self._clock = theory, missing, clock
        stated = {x.feature for line in theory.statements for x in formulas.literals(line.formula)}
        self._tied: set[Subject] = {*stated, *theory.integers}
        self._tied.update(name for subject in stated for name in columns_of(subject))
        self._tied.update(name for group in theory.one_hot for name in group.columns)
        self._share_a_cell = lru_cache(_REMEMBERED)(self._find_a_shared_cell)
        self._agree = lru_cache(_REMEMBERED)(self._ask_z3)

    def allows(self, literals: Iterable[Literal]) -> bool:
        """Whether some input satisfies them all."""
        by_subject, tied = self._sorted(literals)
        return all(map(self._share_a_cell, by_subject)) and (not tied or self._agree(tied))

    def allows_adding(self, term: Term, literal: Literal) -> bool:
        """As `allows`, for a term that is known to be allowed and one more literal."""
        subject = literal.feature
        if subject in self._tied or any(isinstance(x.feature, Linear) for x in (*term, literal)):
            return self.allows((*term, literal))
        return self._share_a_cell((*(x for x in term if x.feature == subject), literal))

    def clash(self, literals: Iterable[Literal]) -> Term | None:
        """Some that no input satisfies together, with none to spare; or None if all can hold."""
        by_subject, tied = self._sorted(literals)
        core = next((tests for tests in by_subject if not self._share_a_cell(tests)), None)
        if core is None:
            if not tied or self._ask_z3(tied):
                return None
            literal_of = {self._encoding.formula(literal): literal for literal in tied}
            core = tuple(literal_of[p] for p in dict.fromkeys(self._encoding.smt.core()))
        for literal in core:
            rest = tuple(other for other in core if other != literal)
            core = core if self.allows(rest) else rest
        return core

    def can_be_missing(self, subject: Subject) -> bool:
        return any(name in self._missing for name in columns_of(subject))

    def _sorted(self, literals: Iterable[Literal]) -> tuple[list[Term], Term]:
        """The literals on each subject, and those that literals on other subjects can affect."""
        by_subject: dict[Subject, dict[Literal, None]] = defaultdict(dict)
        for literal in literals:
            by_subject[literal.feature][literal] = None
        sums = [subject for subject in by_subject if isinstance(subject, Linear)]
        summed = {*sums, *(name for subject in sums for name in columns_of(subject))}
        tied = [tests for key, tests in by_subject.items() if key in self._tied or key in summed]
        return [*map(tuple, by_subject.values())], tuple(x for tests in tied for x in tests)

    def _find_a_shared_cell(self, tests: Term) -> bool:
        subject = tests[0].feature
        features = [self._features[subject]] if isinstance(subject, str) else []
        axis = Grid(features, tests).axes[0]
        cells = np.logical_and.reduce([axis.passing(test) for test in tests])
        cells[axis.missing_cell] &= self.can_be_missing(subject)
        if axis.categories is not None:
            cells[len(features[0].categories or ()) : axis.missing_cell] = False
        return bool(cells.any())

    def _ask_z3(self, literals: Term) -> bool:
        encoding = self._encoding
        return encoding.smt.solve([encoding.formula(literal) for literal in literals], self._clock)

    @cached_property
    def _encoding(self) -> InputEncoding:
        from extract_rules.trees.input_encoding import InputEncoding
        from rule_solvers.smt import Smt

        return InputEncoding(Smt(), tuple(self._features.values()), self.theory, self._missing)

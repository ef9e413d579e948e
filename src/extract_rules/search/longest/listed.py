"""The largest non-trivial cover over a small vocabulary, by MaxSAT over a list of every term.

Its cost does not grow with the number of terms allowed, so it can prove that no cap would help.
"""

from __future__ import annotations

from contextlib import suppress
from itertools import combinations

from extract_rules.logic.formulas import Term, dnf
from extract_rules.search.longest.conditions import entails, is_tidy
from extract_rules.search.longest.vocabulary import Escape, Largest, Vocabulary, Witness
from rule_solvers.clock import Clock, check_time
from rule_solvers.sat.clauses import Cnf, TooLargeError
from rule_solvers.sat.maxsat import minimise
from rule_solvers.sat.solver import Assignment

_MOST_TERMS = 1_000


def tidy_terms(vocabulary: Vocabulary, clock: Clock) -> list[Term] | None:
    """Every non-empty tidy term, unless there are too many. Any part of one is tidy as well."""
    found: list[tuple[int, ...]] = [()]
    with suppress(TimeoutError):
        for direction in vocabulary.directions:
            for longer in [(*term, literal) for term in found for literal in direction]:
                check_time(clock)
                found += [longer] if is_tidy(vocabulary.possible, vocabulary.term(longer)) else []
                if len(found) > _MOST_TERMS:
                    return None
        return [vocabulary.term(term) for term in found[1:]]
    return None


def largest_in_list(
    vocabulary: Vocabulary,
    candidates: list[Term],
    escape: Escape,
    terms: int,
    least: int,
    maximise: bool,
    clock: Clock,
) -> Largest:
    """Search among DNFs of at least `least` literals; without `maximise`, any of them will do."""
    capacity = sum(map(len, candidates))
    if least > capacity:
        return Largest(None, capacity)
    with suppress(TimeoutError, TooLargeError):
        choice = _Choice(vocabulary, candidates, escape, clock)
        choice.cnf.at_most(terms, list(choice.terms))
        found = minimise(
            choice.cnf,
            [-chosen for chosen, term in choice.terms.items() for _ in term],
            clock.share(quiet=True),
            below=capacity - least + 1,
            enough=0 if maximise else capacity,
            accept=choice.accept,
        )
        best = None if found.assignment is None else choice.chosen(found.assignment)
        return Largest(best, capacity - found.bound)
    return Largest(None, capacity)


class _Choice:
    def __init__(
        self, vocabulary: Vocabulary, candidates: list[Term], escape: Escape, clock: Clock
    ) -> None:
        self._escape = escape
        self.cnf = Cnf()
        self.terms = dict(zip(self.cnf.block(len(candidates)), candidates, strict=True))
        self._outsider = Witness(vocabulary, self.cnf)
        closures = {}
        for chosen, term in self.terms.items():
            check_time(clock)
            self.cnf.add(-chosen, *(-self._outsider.holds(vocabulary.number[x]) for x in term))
            closures[chosen] = {
                number
                for number, literal in vocabulary.literal.items()
                if entails(vocabulary.possible, term, literal)
            }
        self.cnf.extend(
            (-first, -second)
            for first, second in combinations(self.terms, 2)
            if closures[first] <= closures[second] or closures[second] <= closures[first]
        )

    def chosen(self, model: Assignment) -> tuple[Term, ...]:
        return tuple(term for chosen, term in self.terms.items() if chosen in model)

    def accept(self, model: Assignment) -> bool:
        if (clash := self._outsider.clash(model)) is not None:
            self._outsider.forbid(clash)
            return False
        escaped = self._escape(dnf(self.chosen(model)))
        for holds in escaped:
            self.cnf.add(*(chosen for chosen, term in self.terms.items() if all(map(holds, term))))
        return not escaped

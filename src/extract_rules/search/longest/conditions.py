"""What makes a DNF non-trivial, modulo the theory.

No term is unsatisfiable, no literal follows from the rest of its term, no term implies another, and
some input satisfies no term.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations

from extract_rules.logic.formulas import Term
from extract_rules.logic.literals import Literal
from extract_rules.trees.possible import Possible


def entails(possible: Possible, term: Term, literal: Literal) -> bool:
    """Whether a satisfiable term implies the literal."""
    return not possible.allows_adding(term, literal.negated())


def implies(possible: Possible, term: Term, other: Term) -> bool:
    return all(entails(possible, term, literal) for literal in other)


def without(term: Term, index: int) -> Term:
    return term[:index] + term[index + 1 :]


def is_tidy(possible: Possible, term: Term) -> bool:
    """Whether the term is satisfiable, and needs every one of its literals."""
    return possible.allows(term) and not any(
        entails(possible, without(term, index), literal) for index, literal in enumerate(term)
    )


def is_valid(possible: Possible, terms: Sequence[Term]) -> bool:
    """Whether every input satisfies some term: a search for a literal of each that can all fail."""
    pending: list[Term] = [()]
    while pending:
        failing = pending.pop()
        if possible.allows(failing):
            if len(failing) == len(terms):
                return False
            pending += [(*failing, literal.negated()) for literal in terms[len(failing)]]
    return True


def is_nontrivial(possible: Possible, terms: Sequence[Term]) -> bool:
    return (
        all(is_tidy(possible, term) for term in terms)
        and not any(implies(possible, *pair) for pair in permutations(terms, 2))
        and not is_valid(possible, terms)
    )

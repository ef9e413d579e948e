"""A model's letters in chains, and unknown inputs over them as propositional variables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import TypeAlias

from extract_rules.logic.formulas import Or, Term
from extract_rules.logic.literals import Literal, Subject
from extract_rules.trees.possible import Possible
from rule_solvers.sat.clauses import Cnf
from rule_solvers.sat.solver import Assignment

_MOST_RIVALS = 200

Input: TypeAlias = Callable[[Literal], bool]
"""An input, as the truth of each letter and each negated letter on it."""

Escape: TypeAlias = Callable[[Or], Sequence[Input]]
"""Gives some inputs of the class that a DNF does not cover, or none if it covers them all."""


@dataclass(frozen=True)
class Largest:
    """The largest non-trivial cover found, and a proved bound on the size of any: -1 for none."""

    terms: tuple[Term, ...] | None
    bound: int


class Vocabulary:
    """Letters are numbered from 1, and a sign negates them.

    A direction is a chain of literals, tightest first. A tidy term has at most one from each.
    """

    def __init__(self, possible: Possible, letters: Iterable[Literal]) -> None:
        self.possible = possible
        self.letters: list[Literal] = []
        self.rising: list[range] = []
        for chain in _chains(possible, letters):
            self.rising.append(range(len(self.letters) + 1, len(self.letters) + len(chain) + 1))
            self.letters += chain
        falling = [range(-chain[-1], -chain[0] + 1) for chain in self.rising]
        self.directions = [*self.rising, *falling]
        self.literal = dict(enumerate(self.letters, start=1))
        self.literal |= {-n: letter.negated() for n, letter in enumerate(self.letters, start=1)}
        self.number = {literal: n for n, literal in self.literal.items()}
        self.direction = {n: direction for direction in self.directions for n in direction}

    def term(self, numbers: Iterable[int]) -> Term:
        """The literals in the order of the letters, a lower bound before its upper bound."""
        return tuple(self.literal[n] for n in sorted(numbers, key=abs))

    def rivals(self) -> Iterator[tuple[int, int]]:
        """Pairs of literals that name different categories of one attribute, and so clash."""
        groups = {name: group for group in self.possible.theory.one_hot for name in group.columns}
        naming: dict[object, list[int]] = defaultdict(list)
        for number, literal in self.literal.items():
            if isinstance(literal.feature, str) and literal.feature in groups:
                naming[groups[literal.feature]] += [number] * (literal.op == ">")
            elif literal.op == "==":
                naming[literal.feature].append(number)
        for numbers in naming.values():
            for pair in combinations(numbers if len(numbers) <= _MOST_RIVALS else (), 2):
                if not self.possible.allows(self.term(pair)):
                    yield pair

    def clash(self, numbers: Iterable[int]) -> tuple[int, ...] | None:
        """Some of the literals that cannot hold together, with none to spare."""
        core = self.possible.clash(self.term(numbers))
        return None if core is None else tuple(self.number[literal] for literal in core)


class Witness:
    """An unknown input: a variable for each letter, kept in order along each chain."""

    def __init__(self, vocabulary: Vocabulary, cnf: Cnf) -> None:
        self._vocabulary, self._cnf = vocabulary, cnf
        self._offset = cnf.block(len(vocabulary.letters)).start - 1
        for chain in vocabulary.rising:
            cnf.extend((-self.holds(tight), self.holds(loose)) for tight, loose in pairwise(chain))

    def holds(self, literal: int) -> int:
        return literal + self._offset if literal > 0 else literal - self._offset

    def forbid(self, clash: Iterable[int]) -> None:
        self._cnf.add(*(-self.holds(literal) for literal in clash))

    def clash(self, model: Assignment) -> tuple[int, ...] | None:
        """Why the input in the model is not a possible one, if it is not."""
        tightest = (
            next((literal for literal in direction if self.holds(literal) in model), 0)
            for direction in self._vocabulary.directions
        )
        return self._vocabulary.clash(filter(None, tightest))


def _chains(possible: Possible, letters: Iterable[Literal]) -> list[list[Literal]]:
    """Thresholds on a subject form a chain for each side that a missing value can take."""
    thresholds: dict[tuple[Subject, bool], dict[float, Literal]] = defaultdict(dict)
    others: dict[Literal, None] = {}
    for letter in letters:
        if letter.is_threshold:
            upper = letter if letter.op == "<=" else letter.negated()
            side = upper.missing and possible.can_be_missing(upper.feature)
            thresholds[upper.feature, side].setdefault(upper.threshold, upper)
        elif letter.negated() not in others:
            others[letter] = None
    chains = [[chain[value] for value in sorted(chain)] for chain in thresholds.values()]
    return chains + [[letter] for letter in others]

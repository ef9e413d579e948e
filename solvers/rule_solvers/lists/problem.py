"""Rows with a class or a number each, and the lists that answer for them.

A *chain* is a direction of a box problem, and stands for its negations too. A test passes the rows
whose rank in a chain is at most a level or, if it is negated, the others.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]


class ChainTest(NamedTuple):
    chain: int
    level: int
    is_negated: bool


Terms: TypeAlias = tuple[tuple[ChainTest, ...], ...]
"""The cases in order. Their answers follow from the rows that they take."""


@dataclass(frozen=True, eq=False)
class ListProblem:
    """The loss is the weight of the rows that get another class, or the weighted squared error."""

    ranks: NDArray[np.int16]
    """Chains × rows."""
    levels: NDArray[np.int32]
    targets: Floats
    weights: Floats
    support: Floats
    """The user's rows that each row stands for."""
    classes: int
    """0 if the targets are numbers."""
    max_length: int | None = None
    min_support: int = 0
    """The fewest of the user's rows that a case may take."""
    is_rule: bool = False
    """Whether every case must answer 1, and the rest 0. The list is then a DNF."""

    def passes(self, test: ChainTest) -> Mask:
        return np.asarray((self.ranks[test.chain] <= test.level) != test.is_negated)

    def owners(self, terms: Terms) -> NDArray[np.intp]:
        """The case that takes each row. One past the last takes the rest."""
        owners = np.full(len(self.targets), len(terms))
        for index in reversed(range(len(terms))):
            owners[np.all([self.passes(test) for test in terms[index]], axis=0)] = index
        return owners

    def answers(self, terms: Terms) -> Floats:
        """The best for each case, and then for the rest."""
        owners, count = self.owners(terms), len(terms) + 1
        if self.is_rule:
            return np.append(np.ones(len(terms)), 0.0)
        if self.classes:
            keys = owners * self.classes + self.targets.astype(np.intp)
            totals = np.bincount(keys, self.weights, count * self.classes)
            return np.asarray(totals.reshape(count, -1).argmax(axis=1), dtype=float)
        weights = np.bincount(owners, self.weights, count)
        sums = np.bincount(owners, self.weights * self.targets, count)
        return np.asarray(sums / np.where(weights > 0, weights, 1))

    def loss(self, terms: Terms) -> float:
        errors = self.targets - self.answers(terms)[self.owners(terms)]
        return float(self.weights @ (errors != 0 if self.classes else errors**2))

    def allows(self, terms: Terms) -> bool:
        taken = np.bincount(self.owners(terms), self.support, len(terms) + 1)[:-1]
        is_short = self.max_length is None or all(len(x) <= self.max_length for x in terms)
        return is_short and bool((taken >= self.min_support).all())

    @cached_property
    def tolerance(self) -> float:
        """Losses that differ by less than this differ only by rounding."""
        return 1e-11 * self.loss(())

    def restricted(self, rows: NDArray[Any]) -> ListProblem:
        return replace(
            self,
            ranks=np.ascontiguousarray(self.ranks[:, rows]),
            targets=self.targets[rows],
            weights=self.weights[rows],
            support=self.support[rows],
        )


def size_of(terms: Terms) -> int:
    return sum(map(len, terms))


def trimmed(problem: ListProblem, terms: Terms) -> Terms:
    """The list without the cases and the tests that gain nothing."""
    most = problem.loss(terms) + problem.tolerance
    for index in reversed(range(len(terms))):
        before, term, after = terms[:index], terms[index], terms[index + 1 :]
        for spare in (term, *((test,) for test in term)):
            kept = tuple(test for test in term if test not in spare)
            shorter = (*before, *[kept] * bool(kept), *after)
            if problem.loss(shorter) <= most and problem.allows(shorter):
                terms, term = shorter, kept
    return terms

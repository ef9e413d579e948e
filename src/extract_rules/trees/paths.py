"""Path formulas of trees and forests, enumerated lazily, without those that cannot hold.

A path formula is the conjunction of the decisions from a root to a leaf, and a class formula is the
disjunction of a class's path formulas. Both kinds of forest formula are walks down one tree after
another, which turn back as soon as the theory rules out the decisions so far.
"""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.formulas import Term
from extract_rules.trees.ensemble import LEAF, Ensemble, Tree
from extract_rules.trees.possible import Possible
from extract_rules.trees.rounding import Rounding
from rule_solvers.clock import Clock, check_time

_END = -1
_PROBE_STEPS = 1_500


class _Step(NamedTuple):
    term: Term
    leaves: tuple[int, ...]
    """Those reached in the earlier trees."""
    tree: int
    node: int = 0


class SizeEstimate(NamedTuple):
    terms: int
    steps: int


class Walk(ABC):
    """Iterating gives the terms. That raises TimeoutError once the clock has expired."""

    def __init__(
        self, ensemble: Ensemble, trees: Sequence[Tree], possible: Possible, clock: Clock
    ) -> None:
        self._trees, self._possible, self._clock = trees, possible, clock
        self._decisions = [(letter, letter.negated()) for letter in ensemble.letters]

    def __iter__(self) -> Iterator[Term]:
        pending = self._entering((), (), 0)[::-1]
        while pending:
            step = pending.pop()
            if step.tree == _END:
                yield step.term
            else:
                pending += self._following(step)[::-1]

    def estimate(self) -> SizeEstimate:
        """Knuth's estimate: a random descent stands for the product of its numbers of choices."""
        choose = random.Random(0).choice
        probes = taken = terms = steps = 0
        while taken < _PROBE_STEPS:
            probes, taken, weight = probes + 1, taken + 1, 1
            options = self._entering((), (), 0)
            while options:
                step, weight = choose(options), weight * len(options)
                taken, steps = taken + 1, steps + weight
                terms += weight if step.tree == _END else 0
                options = [] if step.tree == _END else self._following(step)
        return SizeEstimate(terms // probes, steps // probes)

    @abstractmethod
    def _entering(self, term: Term, leaves: tuple[int, ...], tree: int) -> list[_Step]:
        """Where the walk can go once it is done with the trees before this one."""

    def _is_of_use(self, tree: int, node: int) -> bool:
        return True

    def _following(self, step: _Step) -> list[_Step]:
        check_time(self._clock)
        tree, term = self._trees[step.tree], step.term
        if tree.letter[step.node] == LEAF:
            return self._entering(term, (*step.leaves, step.node), step.tree + 1)
        decisions = self._decisions[tree.letter[step.node]]
        branches = list(zip(decisions, (tree.yes[step.node], tree.no[step.node]), strict=True))
        made = set(map(id, term))
        settled = [branch for branch in branches if id(branch[0]) in made]
        return [
            step._replace(term=term if settled else (*term, decision), node=int(child))
            for decision, child in settled or branches
            if self._is_of_use(step.tree, child)
            and (settled or self._possible.allows_adding(term, decision))
        ]


class AgreeingPaths(Walk):
    """One path to the class from each of `needed` of the trees.

    With one tree these are its path formulas; with all of several trees, partial path forest
    formulas; and with more than half of a forest, its path forest formulas.
    """

    def __init__(
        self,
        ensemble: Ensemble,
        label: int,
        trees: Sequence[int],
        needed: int,
        possible: Possible,
        clock: Clock,
    ) -> None:
        super().__init__(ensemble, [ensemble.trees[i] for i in trees], possible, clock)
        self._needed = needed
        self._leads_to_class = [_leading_to(tree, label) for tree in self._trees]

    def _entering(self, term: Term, leaves: tuple[int, ...], tree: int) -> list[_Step]:
        lacking = self._needed - len(leaves)
        if not lacking:
            return [_Step(term, leaves, _END)]
        candidates = range(tree, len(self._trees) - lacking + 1)
        return [_Step(term, leaves, index) for index in candidates if self._is_of_use(index, 0)]

    def _is_of_use(self, tree: int, node: int) -> bool:
        return self._leads_to_class[tree][node]


class WinningPaths(Walk):
    """A path from each tree in turn, until the model's own vote is sure to go to the class."""

    def __init__(self, ensemble: Ensemble, label: int, possible: Possible, clock: Clock) -> None:
        super().__init__(ensemble, ensemble.trees, possible, clock)
        self._ensemble, self._label = ensemble, label
        self._tolerance = 2 * Rounding.of(ensemble).tolerance
        self._starts = ensemble.roots
        self._leads = self._lead(np.concatenate([tree.scores for tree in self._trees]))
        self._start = self._lead(np.array([ensemble.vote.base]))[0]
        at_leaves = [self._lead(tree.scores[tree.letter == LEAF]) for tree in self._trees]
        self._worst = _still_to_come([leads.min(axis=0) for leads in at_leaves])
        self._best = _still_to_come([leads.max(axis=0) for leads in at_leaves])

    def _lead(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        """The class's lead over each rival."""
        return np.delete(scores[:, [self._label]] - scores, self._label, axis=1)

    def _entering(self, term: Term, leaves: tuple[int, ...], tree: int) -> list[_Step]:
        if tree == len(self._trees):
            wins = self._ensemble.vote.winners(self._ensemble.totals_at(leaves))[0] == self._label
            return [_Step(term, leaves, _END)] if wins else []
        reached = self._starts[:tree] + np.array(leaves, dtype=np.intp)
        lead = self._start + self._leads[reached].sum(axis=0)
        if (lead + self._best[tree] < -self._tolerance).any():
            return []
        is_sure = (lead + self._worst[tree] > self._tolerance).all()
        return [_Step(term, leaves, _END if is_sure else tree)]


def _still_to_come(per_tree: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    return np.cumsum(per_tree[::-1], axis=0)[::-1]


def _leading_to(tree: Tree, label: int) -> list[bool]:
    """Whether each node has a leaf below it at which the tree names the class."""
    leads: list[bool] = (tree.scores.argmax(axis=1) == label).tolist()
    for node in np.flatnonzero(tree.letter != LEAF)[::-1]:
        leads[node] = leads[tree.yes[node]] or leads[tree.no[node]]
    return leads

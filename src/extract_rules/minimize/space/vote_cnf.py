"""The model as clauses: a variable for each node that an input reaches, and the vote on top."""

from __future__ import annotations

from collections import defaultdict
from itertools import pairwise

import numpy as np

from extract_rules.minimize.space.contests import Contest
from extract_rules.minimize.space.input_cnf import InputCnf
from extract_rules.minimize.space.sides import Side
from extract_rules.trees.ensemble import LEAF
from rule_solvers.clauses import check_time
from rule_solvers.clock import Clock
from rule_solvers.sat import FALSE, TRUE
from rule_solvers.sums import Ladder, at_most, at_most_in_binary

_RUNGS = 24
"""Enough for a simple majority of several hundred trees to need no rounding."""


class VoteCnf:
    """Clauses that every input on one side of the decision satisfies.

    They let in some other inputs too: at first, those that a coarse sum of the votes misjudges,
    and after `sharpen` only those within the contests' own rounding of a tie.
    """

    def __init__(self, side: Side, inputs: InputCnf, clock: Clock) -> None:
        self.side, self.cnf = side, inputs.cnf
        self.letters = []
        for letter in side.space.ensemble.letters:
            check_time(clock)
            self.letters.append(inputs.formula(letter))
        self._spans = list(pairwise([*side.forest.roots.tolist(), len(side.forest.nodes)]))
        self.reached = [TRUE] * len(side.forest.nodes)
        for first, end in self._spans:
            check_time(clock)
            self._add_tree(first, end)
        self._coarse: list[tuple[int, list[Ladder], int]] = []
        won = [self._add_contest(match, clock) for match in side.contests]
        self.cnf.add([self.cnf.all_of(won) if side.inside else self.cnf.any_of(won)])

    def sharpen(self, clock: Clock) -> None:
        """Add the full sum beside each coarse one."""
        while self._coarse:
            won, ladders, allowance = self._coarse[-1]
            self.cnf.add([-won, at_most_in_binary(self.cnf, ladders, allowance, clock)])
            self._coarse.pop()

    def _add_tree(self, first: int, end: int) -> None:
        cnf, reached = self.cnf, self.reached
        for node, (test, yes, no) in enumerate(self.side.forest.nodes[first:end].tolist(), first):
            if test != LEAF:
                here, passes = reached[node], self.letters[test]
                reached[yes], reached[no] = cnf.all_of([here, passes]), cnf.all_of([here, -passes])
                cnf.add([-here, reached[yes], reached[no]])

    def _add_contest(self, match: Contest, clock: Clock) -> int:
        ladders = []
        for first, end in self._spans:
            check_time(clock)
            ladders.append(self._ladder(match, first, end))
        within, exact = at_most(self.cnf, ladders, match.allowance, clock, _RUNGS)
        if exact:
            return within
        won = self.cnf.new()
        self.cnf.add([-won, within])
        self._coarse.append((won, ladders, match.allowance))
        return won

    def _ladder(self, match: Contest, first: int, end: int) -> Ladder:
        """For each loss of one tree, a literal that is true where it loses at least that much."""
        leaves = first + np.flatnonzero(self.side.forest.nodes[first:end, 0] == LEAF)
        by_loss: dict[int, list[int]] = defaultdict(list)
        for leaf, loss in zip(leaves.tolist(), match.losses[leaves].tolist(), strict=True):
            by_loss[loss].append(self.reached[leaf])
        losses = sorted(by_loss)
        rungs = [TRUE, *(self.cnf.new() for _ in losses[1:]), FALSE]
        for loss, (this, higher) in zip(losses, pairwise(rungs), strict=True):
            self.cnf.add([-higher, this])
            self.cnf.add([-this, higher, *by_loss[loss]])
            for reached in by_loss[loss]:
                self.cnf.add([-reached, this])
                self.cnf.add([-reached, -higher])
        return dict(zip(losses[1:], rungs[1:-1], strict=True))

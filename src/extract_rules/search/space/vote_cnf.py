"""The model as clauses: each path says how much its tree loses, and the vote limits the total.

Paths are written out in full. With no variable for each node, the solver runs several times faster.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise

from extract_rules.search.space.cell_space import Points
from extract_rules.search.space.input_cnf import InputCnf
from extract_rules.search.space.sides import Limit, Side
from extract_rules.trees.ensemble import LEAF, Tree
from rule_solvers.clock import Clock, check_time
from rule_solvers.problem import Bound
from rule_solvers.sat.sums import Ladder, at_most, at_most_in_binary

_RUNGS = 24
"""Enough for a simple majority of several hundred trees to need no rounding."""


class VoteCnf:
    """Clauses that every input on one side of the decision satisfies.

    They let in some other inputs too: at first, those that a coarse sum of the votes misjudges,
    and after `sharpen` only those within the inequalities' own rounding of a tie.
    """

    def __init__(self, side: Side, inputs: InputCnf, clock: Clock) -> None:
        self.side, self.cnf, self._inputs = side, inputs.cnf, inputs
        self.letters = []
        for letter in side.space.ensemble.letters:
            check_time(clock)
            self.letters.append(inputs.formula(letter))
        self._chained: dict[int, Bound] = {}
        for index, direction in enumerate(side.space.directions):
            for level, literal in enumerate(direction.literals):
                check_time(clock)
                self._chained[inputs.formula(literal)] = index, level
        self._coarse: list[tuple[int, list[Ladder], int]] = []
        kept = [[self._add_limit(limit, clock) for limit in group] for group in side.limits]
        self.cnf.add(self.cnf.any_of([self.cnf.all_of(group) for group in kept]))

    def sharpen(self, clock: Clock) -> None:
        """Add the full sum beside each coarse one."""
        while self._coarse:
            won, ladders, allowance = self._coarse[-1]
            self.cnf.add(-won, at_most_in_binary(self.cnf, ladders, allowance, clock))
            self._coarse.pop()

    def bar(self, point: Points) -> None:
        """Rule out every input that reaches the same leaves as a point of the other side."""
        self.cnf.add(*(-self._inputs.formula(turn) for turn in self.side.space.turns(point)))

    def _add_limit(self, limit: Limit, clock: Clock) -> int:
        ladders = []
        for root, tree in zip(self.side.forest.roots, self.side.space.ensemble.trees, strict=True):
            losses = limit.losses[root : root + len(tree.letter)].tolist()
            ladders.append(self._ladder(tree, losses, clock))
        within, exact = at_most(self.cnf, ladders, limit.allowance, clock, _RUNGS)
        if exact:
            return within
        won = self.cnf.new()
        self.cnf.add(-won, within)
        self._coarse.append((won, ladders, limit.allowance))
        return won

    def _ladder(self, tree: Tree, least: list[int], clock: Clock) -> Ladder:
        """For each loss of one tree, a literal that is true where it loses at least that much."""
        tests, yes, no = tree.letter.tolist(), tree.yes.tolist(), tree.no.tolist()
        for node in reversed(range(len(tests))):
            if tests[node] != LEAF:
                least[node] = min(least[yes[node]], least[no[node]])
        ladder = {loss: self.cnf.new() for loss in sorted(set(least) - {0})}
        for lower, higher in pairwise(ladder.values()):
            self.cnf.add(-higher, lower)
        # A path lists the turns not taken, each with the least loss that it would have led to.
        pending: list[tuple[int, int, tuple[tuple[int, int], ...]]] = [(0, 0, ())]
        while pending:
            node, certain, path = pending.pop()
            if (loss := least[node]) > certain:
                check_time(clock)
                turns = self._weakest(turn for turn, there in path if there < loss)
                self.cnf.add(ladder[loss], *turns)
            if tests[node] != LEAF:
                passes = self.letters[tests[node]]
                pending.append((yes[node], loss, (*path, (-passes, least[no[node]]))))
                pending.append((no[node], loss, (*path, (passes, least[yes[node]]))))
        return ladder

    def _weakest(self, turns: Iterable[int]) -> list[int]:
        """The same disjunction, with only the loosest bound in each direction."""
        others = []
        loosest: dict[int, tuple[int, int]] = {}
        for turn in turns:
            if turn not in self._chained:
                others.append(turn)
            else:
                direction, level = self._chained[turn]
                loosest[direction] = max(loosest.get(direction, (level, turn)), (level, turn))
        return [*others, *(turn for _, turn in loosest.values())]

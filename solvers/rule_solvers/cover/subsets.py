"""A bound for a large table, from a few of its rows: those that rules for fewer rows get wrong.

A cover of all the rows covers any subset of them, so a bound for the subset holds for the whole.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rule_solvers.cover.box_kernels import membership
from rule_solvers.cover.incumbent import Finished, Incumbent
from rule_solvers.cover.layout import Longs, lengths
from rule_solvers.problem import BoxProblem, Cover, NoCoverError

_FIRST_ROWS = 60
_MOST_CELLS = 50_000_000
_SKETCH_WORK = 5_000_000
_WANTED_ADDED, _UNWANTED_FOR_A_BOX = 5, 30
"""Unwanted rows raise the bound and shorten its proof, where wanted ones make that much longer."""
_WORK_OF_A_START = 20_000_000
_SHARE_FOR_SKETCHES = 0.3


class HardRows:
    """`order` has the problem's row at each place of the layout. `solve` searches for some work."""

    def __init__(
        self,
        problem: BoxProblem,
        order: Longs,
        incumbent: Incumbent,
        solve: Callable[[BoxProblem, int], Cover],
        seed: int,
    ) -> None:
        # A box has less support in a subset, so to ask for any would rule out true covers.
        self._problem = replace(problem, min_support=0)
        self._order, self._incumbent, self._solve = order, incumbent, solve
        self._random = np.random.default_rng(seed)
        sides = np.flatnonzero(problem.wanted), np.flatnonzero(~problem.wanted)
        self._rows = np.concatenate([self._some(side, _FIRST_ROWS // 2) for side in sides])
        self.bound = 0

    def advance(self, work: int) -> None:
        """Add the rows that quick covers get wrong, then prove, for about `work` in all."""
        until = self._incumbent.work + _SHARE_FOR_SKETCHES * work
        hardest = self._hardest()
        while self._add_mistakes(self._solved(_SKETCH_WORK), hardest):
            if self._incumbent.work >= until:
                break
        self._solved(max(_SKETCH_WORK, int((1 - _SHARE_FOR_SKETCHES) * work)))

    def _solved(self, work: int) -> Cover:
        try:
            cover = self._solve(self._problem.restricted(self._rows), work)
        except NoCoverError:
            # The whole table has a cover, so it is the time that ran out.
            raise Finished from None
        self.bound = max(self.bound, cover.bound)
        self._incumbent.prove(self.bound)
        self._incumbent.check(cover.work + _WORK_OF_A_START)
        return cover

    def _hardest(self) -> Longs:
        """Wanted rows: first those whose boxes in the best cover are long, and hold few others."""
        layout, cover = self._incumbent.layout, self._incumbent.cover
        count = min(layout.wanted, _MOST_CELLS // len(cover) + 1)
        held, shares = membership(layout.by_direction, cover, count), np.full(count, np.inf)
        for rows, length in zip(held, lengths(cover), strict=True):
            np.minimum(shares, length / max(np.count_nonzero(rows), 1), out=shares, where=rows)
        return self._order[np.argsort(-shares, kind="stable")]

    def _add_mistakes(self, cover: Cover, hardest: Longs) -> bool:
        problem, added = self._problem, []
        covered = np.zeros(len(problem.wanted), dtype=bool)
        for box in cover.boxes:
            covered |= (inside := problem.inside(box))
            added.append(self._some(np.flatnonzero(inside & ~problem.wanted), _UNWANTED_FOR_A_BOX))
        added.append(hardest[~covered[hardest]][:_WANTED_ADDED])
        before, self._rows = len(self._rows), np.unique(np.concatenate([self._rows, *added]))
        self._incumbent.check(cover.cost * len(covered) // 16)
        return len(self._rows) > before

    def _some(self, rows: Longs, most: int) -> Longs:
        return self._random.choice(rows, min(most, len(rows)), replace=False)

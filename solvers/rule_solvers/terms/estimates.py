"""How near a term is to being sound, and how each change of one bound would alter that.

The estimates come from the best counterexamples, or near misses, that local search knows in the
term. They only steer: a term is sound once `PointFinder.find` has proved it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rule_solvers.clock import Clock, UndecidedError, check_time
from rule_solvers.kernels.jit import kernel
from rule_solvers.reach.cells import Ints, Longs
from rule_solvers.reach.point_finder import PointFinder
from rule_solvers.terms.language import Chains, TermLanguage

Floats = NDArray[np.float64]

_MOST_CELLS = 400_000
_POINTS_USED = 8
_WORK_OF_A_STEP = 60_000
_NOTHING = -(2**62)


@dataclass(frozen=True, eq=False)
class Estimate:
    """The tables have an entry for each direction and level, the rest of the term kept.

    An entry is NaN where the term would hold nowhere, or its direction was not looked at.
    """

    margin: int
    """That of the best counterexample known. Below zero there is none."""
    now: float
    worst: Floats
    """The margin after the change."""
    score: Floats
    """The same, averaged with those of the other points known. `now` is this for no change."""


class Estimator:
    def __init__(self, language: TermLanguage, unwanted: PointFinder) -> None:
        self.language, self.unwanted = language, unwanted
        self._sizes = language.chains.end_cell - language.chains.first_cell
        self._scratch = np.empty(int(language.free.max(initial=0)) + 1, np.int64)

    def __call__(self, term: Ints, clock: Clock) -> Estimate:
        check_time(clock)
        language, finder = self.language, self.unwanted
        blockers = language.blockers(term)
        margins, changes = finder.profile(blockers == 0)
        share = _MOST_CELLS / max(int(self._sizes.sum()), 1)
        looked_at = np.ones(len(term), dtype=bool)
        if share < 1:
            looked_at = (finder.random.random(len(term)) < share) | (term < language.free)
        best = np.argsort(-margins, kind="stable")[:_POINTS_USED]
        tables = np.empty((2, language.chains.entries[-1]))
        _tabulate(
            language.chains,
            term,
            blockers,
            looked_at,
            margins,
            changes,
            best,
            self._scratch,
            tables,
        )
        finder.effort.spent += _WORK_OF_A_STEP + len(best) * int(self._sizes[looked_at].sum())
        now = (margins[best[0]] + margins[best].mean()) / 2
        return Estimate(int(margins[best[0]]), now, tables[0], (tables[0] + tables[1]) / 2)

    def is_sound(self, term: Ints, clock: Clock, work: float) -> bool | None:
        """None if the work does not settle it."""
        try:
            return self.unwanted.find(self.language.region(term), clock, work) is None
        except UndecidedError:
            return None

    def trimmed(self, term: Ints, clock: Clock, work: float) -> Ints:
        """The sound term without each bound that it can be proved not to need, likeliest first."""
        language, needed = self.language, np.zeros(len(term), dtype=bool)
        when_free = language.chains.entries[1:] - 1
        while True:
            estimate = self(term, clock)
            spare = (term < language.free) & ~needed & (estimate.worst[when_free] < 0)
            if not spare.any():
                return term
            direction = int(np.where(spare, estimate.score[when_free], np.inf).argmin())
            if self.is_sound(language.without(term, direction), clock, work):
                term = language.without(term, direction)
            else:
                needed[direction] = True


@kernel
def _tabulate(
    chains: Chains,
    term: Ints,
    blockers: Ints,
    looked_at: NDArray[np.bool_],
    margins: Longs,
    changes: Longs,
    points: NDArray[np.intp],
    best: Longs,
    tables: Floats,
) -> None:
    """Fill in the greatest margin of the points, and their mean, for each direction and level."""
    for direction in range(len(term)):
        first, levels = chains.entries[direction], chains.free[direction] + 1
        for level in range(levels):
            tables[0, first + level] = -np.inf if looked_at[direction] else np.nan
            tables[1, first + level] = 0.0 if looked_at[direction] else np.nan
        for point in points:
            if not looked_at[direction]:
                break
            for level in range(levels):
                best[level] = _NOTHING
            for cell in range(
                np.uint64(chains.first_cell[direction]), np.uint64(chains.end_cell[direction])
            ):
                rank = np.uint64(
                    chains.ranks[np.uint64(chains.offsets[direction] + np.int64(cell))]
                )
                if blockers[cell] == (rank > term[direction]):
                    best[rank] = max(best[rank], changes[point, cell])
            change = _NOTHING
            for level in range(np.uint64(levels)):
                change, entry = max(change, best[level]), np.uint64(first) + level
                margin = np.nan if change == _NOTHING else float(margins[point] + change)
                tables[0, entry] = tables[0, entry] if tables[0, entry] > margin else margin
                tables[1, entry] += margin / len(points)

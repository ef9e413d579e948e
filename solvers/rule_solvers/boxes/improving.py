"""Cheaper covers for the proof's own thread: a second walk, and new mixes of the boxes met."""

import numpy as np

from rule_solvers.boxes.columns import MOST_CELLS, Columns, as_columns
from rule_solvers.boxes.generation import Generator
from rule_solvers.boxes.layout import Ranks
from rule_solvers.boxes.master import integer_selection
from rule_solvers.boxes.swapping import Swapper
from rule_solvers.boxes.walk import Walker

_SLICE = 20_000_000
_LONGEST_TURN = 2 * 10**9
_NEAR_THE_BOUND = 1.03
"""Within this factor of the bound, a MIP solver finds covers that local search misses."""
_MIP_NODES = 300


class Improver:
    def __init__(self, generator: Generator) -> None:
        self._generator, self._contest = generator, generator.contest
        self._walker: Walker | None = None
        self._mip_work = 0

    def advance(self, work: int) -> None:
        """Walk and recombine in turn."""
        contest = self._contest
        if contest.cost <= _NEAR_THE_BOUND * contest.bound and self._mip_work < contest.work / 3:
            self._round_the_lp()
        turns = -(-work // _LONGEST_TURN)
        for _ in range(turns):
            self._walk(work // turns * 2 // 3)
            self.recombine(work // turns // 3)

    def recombine(self, work: int) -> None:
        """Look for a cheaper cover among the walks' boxes and those that the LP likes."""
        contest, master = self._contest, self._generator.master
        room = MOST_CELLS // contest.layout.wanted - len(contest.cover)
        liked = master.boxes[np.flatnonzero(master.reduced_costs < 1e-6)][: max(0, room // 2)]
        columns = self._columns(np.concatenate([liked, contest.pool.latest(max(0, room // 2))]))
        if columns is None:
            return
        seed = int(self._generator.random.integers(2**31))
        swapper = Swapper(columns.held, columns.prices, columns.duals, seed)
        for done in range(0, work, _SLICE):
            chosen = swapper.advance(min(_SLICE, work - done))
            if len(chosen):
                contest.offer(columns.boxes[chosen])
            contest.check(min(_SLICE, work - done))

    def _walk(self, work: int) -> None:
        """This walk knows the hard rows from the LP, and goes on from any better cover."""
        contest = self._contest
        if self._walker is None:
            duals = self._generator.master.duals
            self._walker = Walker(contest.searcher, contest.capacity, contest.count_terms, duals)
        walker, until = self._walker, contest.work + work
        adopt = contest.cover if contest.cost < walker.best_cost else None
        while contest.work < until:
            cover, adopt = walker.advance(_SLICE // 2, adopt), None
            contest.offer(cover)
            contest.pool.add(walker.boxes if cover is None else cover)
            contest.check()

    def _round_the_lp(self) -> None:
        """Keep most of the boxes that the LP takes whole, and choose the others as a MIP."""
        contest, master = self._contest, self._generator.master
        columns = self._columns(np.concatenate([master.boxes, contest.pool.latest(1000)]))
        if columns is None:
            return
        whole = np.flatnonzero(master.amounts > 0.99)
        kept = master.boxes[whole[self._generator.random.random(len(whole)) < 0.97]]
        keys = {box.tobytes() for box in kept}
        forced = np.array([box.tobytes() in keys for box in columns.boxes])
        held = columns.held[:, ~columns.held[forced].any(axis=0)]
        limit = contest.cost - 1 - int(columns.prices[forced].sum())
        chosen, work = integer_selection(held, columns.prices, limit, contest.clock, _MIP_NODES)
        if chosen is not None:
            contest.offer(np.concatenate([columns.boxes[forced], columns.boxes[chosen]]))
        self._mip_work += work
        contest.check(work)

    def _columns(self, boxes: Ranks) -> Columns | None:
        """The boxes and the best cover as one problem, unless that is too large."""
        contest, duals = self._contest, self._generator.master.duals
        boxes = np.concatenate([contest.cover, boxes])
        cells = len(boxes) * contest.layout.wanted
        if cells > MOST_CELLS:
            return None
        contest.check(5 * cells)
        return as_columns(contest.layout, boxes, contest.count_terms, duals)

"""Cheaper covers for the proof's own thread: a second walk, and new mixes of the boxes met."""

import numpy as np

from rule_solvers.cover.box_lists import MOST_CELLS, CoverColumns, as_columns
from rule_solvers.cover.column_generation import ColumnGenerator
from rule_solvers.cover.column_local_search import ColumnLocalSearch
from rule_solvers.cover.layout import Ranks
from rule_solvers.cover.linear_program import integer_selection
from rule_solvers.cover.local_search import LocalSearch

_SLICE = 20_000_000
_LONGEST_TURN = 2 * 10**9
_NEAR_THE_BOUND = 1.03
"""Within this factor of the bound, a MIP solver finds covers that local search misses."""
_MIP_NODES = 300


class Improver:
    def __init__(self, generator: ColumnGenerator) -> None:
        self._generator, self._incumbent = generator, generator.incumbent
        self._walker: LocalSearch | None = None
        self._mip_work = 0

    def advance(self, work: int) -> None:
        """Walk and recombine in turn."""
        incumbent = self._incumbent
        if (
            incumbent.cost <= _NEAR_THE_BOUND * incumbent.bound
            and self._mip_work < incumbent.work / 3
        ):
            self._round_the_lp()
        turns = -(-work // _LONGEST_TURN)
        for _ in range(turns):
            self._walk(work // turns * 2 // 3)
            self.recombine(work // turns // 3)

    def recombine(self, work: int) -> None:
        """Look for a cheaper cover among the walks' boxes and those that the LP likes."""
        incumbent, master = self._incumbent, self._generator.master
        room = MOST_CELLS // incumbent.layout.wanted - len(incumbent.cover)
        liked = master.boxes[np.flatnonzero(master.reduced_costs < 1e-6)][: max(0, room // 2)]
        columns = self._columns(np.concatenate([liked, incumbent.pool.latest(max(0, room // 2))]))
        if columns is None:
            return
        seed = int(self._generator.random.integers(2**31))
        swapper = ColumnLocalSearch(columns.held, columns.prices, columns.duals, seed)
        for done in range(0, work, _SLICE):
            chosen = swapper.advance(min(_SLICE, work - done))
            if len(chosen):
                incumbent.offer(columns.boxes[chosen])
            incumbent.check(min(_SLICE, work - done))

    def _walk(self, work: int) -> None:
        """This walk knows the hard rows from the LP, and goes on from any better cover."""
        incumbent = self._incumbent
        if self._walker is None:
            duals = self._generator.master.duals
            self._walker = LocalSearch(
                incumbent.searcher,
                incumbent.capacity,
                incumbent.count_terms,
                duals,
                incumbent.cover,
            )
        walker, until = self._walker, incumbent.work + work
        adopt = incumbent.cover if incumbent.cost < walker.best_cost else None
        while incumbent.work < until:
            cover, adopt = walker.advance(_SLICE // 2, adopt), None
            incumbent.offer(cover)
            incumbent.pool.add(walker.boxes if cover is None else cover)
            incumbent.check()

    def _round_the_lp(self) -> None:
        """Keep most of the boxes that the LP takes whole, and choose the others as a MIP."""
        incumbent, master = self._incumbent, self._generator.master
        columns = self._columns(np.concatenate([master.boxes, incumbent.pool.latest(1000)]))
        if columns is None:
            return
        whole = np.flatnonzero(master.amounts > 0.99)
        kept = master.boxes[whole[self._generator.random.random(len(whole)) < 0.97]]
        keys = {box.tobytes() for box in kept}
        forced = np.array([box.tobytes() in keys for box in columns.boxes])
        held = columns.held[:, ~columns.held[forced].any(axis=0)]
        limit = incumbent.cost - 1 - int(columns.prices[forced].sum())
        chosen, work = integer_selection(held, columns.prices, limit, incumbent.clock, _MIP_NODES)
        if chosen is not None:
            incumbent.offer(np.concatenate([columns.boxes[forced], columns.boxes[chosen]]))
        self._mip_work += work
        incumbent.check(work)

    def _columns(self, boxes: Ranks) -> CoverColumns | None:
        """The boxes and the best cover as one problem, unless that is too large."""
        incumbent, duals = self._incumbent, self._generator.master.duals
        boxes = np.concatenate([incumbent.cover, boxes])
        cells = len(boxes) * incumbent.layout.wanted
        if cells > MOST_CELLS:
            return None
        incumbent.check(5 * cells)
        return as_columns(incumbent.layout, boxes, incumbent.count_terms, duals)

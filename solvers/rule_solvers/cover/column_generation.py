"""Column generation: grow the master's pool with boxes that are worth more than they cost."""

from __future__ import annotations

from copy import copy

import numpy as np
from numpy.typing import NDArray

from rule_solvers.cover.box_kernels import loosened
from rule_solvers.cover.incumbent import Finished, Incumbent
from rule_solvers.cover.layout import FREE, Ints, Longs, Ranks, lengths
from rule_solvers.cover.master import Relaxation
from rule_solvers.cover.workspace import IGNORED, MAX_TOTAL_WEIGHT

_CALL_WORK = 30_000
_KEPT_EACH_STEP = 0.88


class ColumnGenerator:
    def __init__(self, incumbent: Incumbent, seed: int) -> None:
        self.incumbent = incumbent
        self.random = np.random.default_rng(seed)
        self.master = Relaxation(incumbent.layout, incumbent.count_terms, self.random)
        self.unit = MAX_TOTAL_WEIGHT // max(incumbent.cost + 1, 1024)
        """The weight of one unit of cost. No dual solution outweighs a cover."""
        self.price = 0 if incumbent.count_terms else self.unit
        self.fixed_price = self.unit - self.price
        self.smoothed = np.zeros(incumbent.layout.wanted)

    def add(self, boxes: list[Ranks]) -> int:
        if not boxes:
            return 0
        return self.master.add_boxes(loosened(self.incumbent.layout, np.vstack(boxes)))

    def resolve(self) -> int:
        """Solve the master, bring in rows that it leaves short, and count those."""
        incumbent, master = self.incumbent, self.master
        work = master.work
        master.add_boxes(incumbent.pool.take_new(200))
        if len(master.rows):
            self._solve(rows_added=False)
            if len(master.boxes) > 2 * len(master.rows) + 200:
                master.shed(len(master.rows) * 6 // 5)
        added = master.add_uncovered_rows(30 + len(master.rows) // 20 if len(master.rows) else 100)
        if added:
            master.add_boxes(incumbent.cover)
            self._solve(rows_added=True)
        incumbent.check(master.work - work + 500_000)
        return added

    def converge(self, work: int) -> bool:
        """Price greedily until that finds nothing (True), or for about `work` (False)."""
        limit = self.incumbent.work + work
        while self.incumbent.work < limit:
            added = self.resolve()
            self.smoothed = (self.smoothed + self.master.duals) / 2
            found = self.add(self._price_greedily(self.smoothed))
            if found < 3:
                found += self.add(self._price_greedily(self.master.duals))
            if not found and not added:
                return True
        self.resolve()
        return False

    def price_harder(self, work: int) -> float:
        """Search at length around each weighted row. Returns the excess of the boxes found."""
        weights, found, excess = self.weights(self.master.duals), [], 0
        rows = self.weighted_rows()
        for row in rows:
            result = self.incumbent.searcher.search(
                weights,
                price=self.price,
                threshold=self.fixed_price + self.unit // 1000,
                work=work // len(rows),
                around=row,
            )
            if len(result.boxes):
                found += list(result.boxes[-3:])
                cut = min(result.best_value - self.fixed_price, int(weights[row]))
                weights[row], excess = weights[row] - cut, excess + cut
            self.incumbent.check(_CALL_WORK)
        self.add(found)
        return excess / self.unit

    def narrowed(self, most: int, boxes: Ranks, work: int) -> ColumnGenerator:
        """A generator for `most` rows that weigh much together, which also knows these boxes.

        The lightest go a few at a time, so that their weight can pass to the rows that are left.
        """
        other, rows = copy(self), self.weighted_rows()
        other.master = Relaxation(self.incumbent.layout, self.incumbent.count_terms, self.random)
        other.master.add_boxes(np.concatenate([self.master.boxes, boxes]))
        other.master.keep_to(rows)
        other.master.add_uncovered_rows(len(rows))
        while len(rows) > most:
            rows = rows[: max(most, int(_KEPT_EACH_STEP * len(rows)))]
            other.master.keep_to(rows)
            other.converge(work)
            other.price_harder(work)
            other.converge(1)
            rows = other.weighted_rows()
        other.smoothed = other.master.duals
        return other

    def weighted_rows(self) -> Longs:
        """Heaviest first."""
        weights = self.weights(self.master.duals)
        return np.argsort(-weights, kind="stable")[: (weights > 0).sum()]

    def weights(self, duals: NDArray[np.float64]) -> Ints:
        return np.where(duals > 1e-4, duals * self.unit, IGNORED).astype(np.int32)

    def _solve(self, *, rows_added: bool) -> None:
        if not self.master.solve(self.incumbent.clock, rows_added=rows_added):
            raise Finished

    def _price_greedily(self, duals: NDArray[np.float64]) -> list[Ranks]:
        """Short searches around heavy rows, most of them from a box that the master uses."""
        by_row, random = self.incumbent.layout.by_row, self.random
        weights = self.weights(duals)
        heavy = np.flatnonzero(weights > 0)
        basis = self.master.boxes[np.flatnonzero(self.master.reduced_costs < 1e-6)]
        tries = min(60, 8 + 2 * len(heavy))
        found = []
        for attempt, row in enumerate(
            random.choice(heavy, tries, p=duals[heavy] / duals[heavy].sum())
        ):
            within = None
            if attempt % 4:
                nearby = basis[random.integers(len(basis), size=20)]
                within = nearby[np.argmin((nearby < by_row[row]).sum(axis=1))]
                chance = random.random(len(within)) * lengths(within)
                within[(within < by_row[row]) | (chance < 1.5)] = FREE
            result = self.incumbent.searcher.search(
                weights,
                price=self.price,
                threshold=self.fixed_price + self.unit // 1000,
                work=_CALL_WORK * (3 if within is None else 1),
                around=row,
                within=within,
                greedy=True,
            )
            if len(result.boxes):
                found.append(result.boxes[-1])
                # Fading the rows just covered steers the next searches elsewhere.
                held = heavy[(by_row[heavy] <= found[-1]).all(axis=1)]
                weights[held] -= weights[held] // 20
        self.incumbent.check(tries * _CALL_WORK)
        return found

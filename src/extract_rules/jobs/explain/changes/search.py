"""The fewest columns to alter so that a row's decision changes, and then the nearest values.

Every change of one column is tried. A greedy search gives a first change of several, and the box
search then rules out smaller sets of columns. It frees many weak columns at once, so that one proof
rules out many sets. The same loop, kept within the best distance, finds the nearest values.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from extract_rules.jobs.explain.actions import Actions
from extract_rules.jobs.explain.changes.candidate_values import BARRED
from extract_rules.jobs.explain.changes.edits import change_to, values_in_cells, with_ranges
from extract_rules.jobs.explain.changes.queries import RowQueries
from extract_rules.jobs.explain.record import Change
from extract_rules.logic.space import allowed
from extract_rules.logic.table import Table
from extract_rules.search.space.side_search import until_stopped
from rule_solvers.clock import Clock, UndecidedError, check_time
from rule_solvers.reach.cells import Ints, Longs, Region

_WORK_FOR_NEAREST = 400_000_000
_DIGITS_OF_A_COST = 6


class ChangeSearch:
    """For one row of the pool. Use one of `run`, `of_size` and `lower_bound`, once."""

    def __init__(self, queries: RowQueries, row: int, actions: Actions) -> None:
        self._ask, self._row, self._actions = queries, row, actions
        self._candidates, self._home = queries.candidates, queries.home
        self._distances, self._column_at = queries.distances, queries.candidates.column_at
        self._best: Ints | None = None
        self._values: Table | None = None
        self._bound = 1
        self._within = BARRED
        """Only changes nearer than this are sought."""
        self._cheapest: int | None = None
        """Where cost alone counts: no change is nearer than this."""
        self._is_none = self._is_nearest = self._has_doubts = False
        self._least: list[int] = self._least_from(np.ones(len(self._home), np.int64)).tolist()
        self._order = [x for x in self._candidates.attributes if self._least[x] < BARRED]
        """The columns that can change, the most telling first."""

    def run(self, deadline: Clock, share: Clock, *, by_cost: bool = False) -> Change:
        """A first answer may take until the `deadline`. Improving on it keeps to the `share`."""
        with until_stopped():
            self._start(deadline, share)
            while not self._is_none and self._bound < self._size(self._best):
                self._rule_out_smallest(share)
            if not (self._is_none or self._is_nearest):
                self._seek_nearest(share)
        if by_cost and self._best is not None:
            self._seek_cheapest(share)
        return Change(status="none") if self._is_none else self._result(deadline)

    def of_size(self, size: int, clock: Clock) -> Change:
        """The nearest change of this size, where none is smaller."""
        with until_stopped():
            if self._ask.is_plain:
                self._climb(clock, size)
            self._bound = size
            if not self._is_nearest and (size > 1 or not self._ask.is_plain):
                self._seek_nearest(clock)
        return self._result(clock)

    def lower_bound(self, most: int, deadline: Clock, share: Clock) -> int:
        """How many columns a change is proved to need, up to `most`."""
        with until_stopped():
            if self._ask.is_plain:
                self._climb(deadline, 1)
            while self._bound < min(most, self._size(self._best)):
                self._rule_out_smallest(share)
        return self._bound

    def _result(self, clock: Clock) -> Change:
        if (best := self._best) is None:
            return Change(status="unknown", lower_bound=self._bound)
        ask, candidates, distance = self._ask, self._candidates, self._distance(best)
        values = self._values or candidates.changed(self._row, ask.leeway, best)
        label = ask.labels[ask.decision_at(best)]
        change = change_to(candidates.pool, self._row, values, label)
        is_best = change.size == self._bound
        is_nearest = is_best and self._is_nearest and ask.is_plain and not ask.has_doubts
        if self._cheapest is not None:
            is_best = is_nearest = self._cheapest >= distance
        cost, bound = (
            None if x is None else round(min(x, distance) / candidates.unit, _DIGITS_OF_A_COST)
            for x in (distance, self._cheapest)
        )
        return replace(
            with_ranges(change, ask, best, clock),
            status="optimal" if is_best else "feasible",
            lower_bound=self._bound,
            nearest=is_nearest,
            cost=cost,
            cost_bound=bound,
        )

    def _start(self, deadline: Clock, share: Clock) -> None:
        check_time(deadline)
        if self._ask.is_plain:
            self._climb(deadline, len(self._order))
        if self._best is None:
            point = self._ask.find(self._region(self._order), share)
            self._is_none = point is None and not self._ask.has_doubts
            if point is not None:
                self._offer(point, deadline)

    def _climb(self, clock: Clock, most: int) -> None:
        """Alter one column after another, each to its most telling value, until that is enough."""
        ask, column_at = self._ask, self._column_at
        point, cells, ends = self._home, ask.moves(), ask.far_ends(self._distances < BARRED)
        while len(cells) and self._size(point) < most:
            check_time(clock)
            succeeds, margins = ask.tried(point, cells)
            ranked = cells[np.argsort(np.where(ends[cells], -margins, np.inf), kind="stable")]
            if point is self._home:
                self._order = list(dict.fromkeys(column_at[ranked].tolist()))
            for cell in cells[succeeds][np.argsort(self._distances[cells[succeeds]])].tolist():
                if ask.failure(found := ask.moved(point, cell), clock, is_tried=True) is None:
                    self._is_nearest = point is self._home
                    self._offer(found, clock)
                    return
                if point is not self._home:
                    break
            self._bound, point = 2, ask.moved(point, ranked[0])
            cells = cells[column_at[cells] != column_at[ranked[0]]]

    def _rule_out_smallest(self, clock: Clock) -> None:
        """Raise the bound by one, or find a change that meets it."""
        doubted = self._bound > len(self._order)
        for columns in self._hopeful_sets([], self._order, clock):
            if (point := self._ask.find(self._region(columns), clock)) is not None:
                self._offer(point, clock)
                if self._size(self._best) == self._bound:
                    return
                doubted = True
        if doubted or self._ask.has_doubts:
            raise UndecidedError
        self._bound += 1

    def _seek_nearest(self, clock: Clock) -> None:
        self._within = BARRED if self._best is None else self._distance(self._best)
        self._ask.allowance = self._ask.spent + _WORK_FOR_NEAREST
        # A category uses up much of the distance, which leaves the later columns little.
        order = sorted(self._order, key=lambda x: self._candidates.attributes[x].is_number)
        for columns in self._hopeful_sets([], order, clock):
            # No fewer columns will do, so each must change.
            low = np.bincount(columns, minlength=len(self._home)) * self._least
            self._nearest_in(low, np.where(low, BARRED - 1, 0), clock)
        self._is_nearest = not self._has_doubts

    def _seek_cheapest(self, clock: Clock) -> None:
        assert self._best is not None
        self._within, self._ask.allowance = self._distance(self._best), math.inf
        self._cheapest, self._is_nearest, self._has_doubts = 0, False, not self._ask.is_plain
        high = np.where(np.array(self._least) < BARRED, BARRED - 1, 0)
        with until_stopped():
            self._nearest_in(0 * high, high, clock)

    def _hopeful_sets(
        self, chosen: list[int], rest: list[int], clock: Clock
    ) -> Iterator[list[int]]:
        """The sets of `_bound` columns, these and some of the rest, that are not ruled out."""
        check_time(clock)
        if not (needed := self._bound - len(chosen)):
            yield chosen
            return
        rest = [column for column in rest if self._least[column] < self._spare(chosen)]
        # A change must use some column before the longest tail that is useless as a whole.
        refuted, proved = -1, len(rest) - needed + 1
        while proved - refuted > 1:
            middle = (refuted + proved) // 2
            if self._ask.is_soon_empty(self._region(chosen, rest[middle:]), clock):
                proved = middle
            else:
                refuted = middle
        for place, column in enumerate(rest[: max(proved, 0)]):
            if self._least[column] < self._spare(chosen):
                yield from self._hopeful_sets([*chosen, column], rest[place + 1 :], clock)

    def _nearest_in(self, low: Longs, high: Longs, clock: Clock) -> None:
        """Branch and bound on boxes of distances, the one with the nearest corner first."""
        turns, own = count(1), list(self._candidates.attributes)
        boxes = [(int(low.sum()), 0, low, high)]
        while boxes and boxes[0][0] < self._within:
            floor, _, low, high = heapq.heappop(boxes)
            self._raise_cheapest(floor)
            high = np.minimum(high, low + (self._within - floor - 1))
            if (point := self._ask.find(self._between(low, high), clock)) is None:
                continue
            before, beyond = self._within, 0 * low
            self._offer(point, clock)
            beyond[own] = self._distances[point[own]] - low[own]
            if self._within < before:
                heapq.heappush(boxes, (floor, next(turns), low, high))
            elif beyond.any():
                # Halve the side on which the point is furthest out, so that it soon is in no box.
                side, below, above = int(beyond.argmax()), high.copy(), low.copy()
                above[side] += (beyond[side] + 1) // 2
                below[side], above[side] = above[side] - 1, self._least_from(above)[side]
                heapq.heappush(boxes, (floor, next(turns), low, below))
                heapq.heappush(boxes, (int(above.sum()), next(turns), above, high))
            else:
                self._has_doubts = True
        self._raise_cheapest(self._within)

    def _raise_cheapest(self, floor: int) -> None:
        if self._cheapest is not None and not (self._has_doubts or self._ask.has_doubts):
            self._cheapest = floor

    def _offer(self, point: Ints, clock: Clock) -> None:
        """Take a change, moved back towards the row as far as it can go, if it is the best yet."""
        ask, values = self._ask, None
        if ask.is_plain and not self._is_nearest:
            point = self._moved_back(point, clock)
        if self._best is not None and self._cost(point) >= self._cost(self._best):
            return
        if not ask.is_plain:
            tables = values_in_cells(ask, self._row, point, self._actions, clock)
            if (values := next(filter(self._is_wanted, tables), None)) is None:
                return
        self._best, self._values = point, values
        if self._within < BARRED or self._ask.allowance < math.inf:
            self._within = self._distance(point)

    def _moved_back(self, point: Ints, clock: Clock) -> Ints:
        ask, column_at, distances = self._ask, self._column_at, self._distances
        is_open = distances < BARRED
        with until_stopped():
            while not clock.expired:
                saved = distances[point][column_at] - distances
                cells = np.flatnonzero((saved > 0) & is_open)
                if not len(cells) or not len(cells := cells[ask.tried(point, cells)[0]]):
                    break
                going_home = BARRED * (distances[cells] == 0) * (self._cheapest is None)
                cell = cells[np.argmax(saved[cells] + going_home)]
                nearer = ask.moved(point, cell)
                if (failure := ask.failure(nearer, clock)) is None:
                    point = nearer
                else:
                    is_open &= ~ask.reaching(nearer, failure) | (column_at != column_at[cell])
        return point

    def _is_wanted(self, values: Table) -> bool:
        pool, ask = self._candidates.pool, self._ask
        keeps_actions = all(
            x.action(self._actions).allows(x.value_in(pool.table, self._row), x.value_in(values, 0))
            for x in pool.attributes
        )
        is_allowed = keeps_actions and allowed(self._candidates.space.assumptions.theory, values)[0]
        return bool(is_allowed and ask.target.mask(values)[0] == ask.inside)

    def _region(self, changed: list[int], optional: Sequence[int] = ()) -> Region:
        """Where only these columns differ from the row, each by what the `changed` leave it."""
        limits, spare = np.ones(len(self._home), np.int64), self._spare(changed)
        limits[list(optional)] = max(spare, 1)
        limits[changed] = [max(spare + self._least[column], 1) for column in changed]
        return self._between(0 * limits, limits.clip(max=BARRED) - 1)

    def _between(self, low: Longs, high: Longs) -> Region:
        distances, column_at = self._distances, self._column_at
        return self._ask.with_sums((low[column_at] <= distances) & (distances <= high[column_at]))

    def _least_from(self, low: Longs) -> Longs:
        """In each column, the least distance of a cell that is at least so far."""
        kept = np.where(self._distances >= low[self._column_at], self._distances, BARRED)
        return np.asarray(np.minimum.reduceat(kept, self._candidates.starts[:-1]))

    def _spare(self, changed: list[int]) -> int:
        """The distance that is left once each of these columns has made its least move."""
        if self._within == BARRED:
            return BARRED
        return self._within - sum(self._least[column] for column in changed)

    def _size(self, point: Ints | None) -> float:
        return math.inf if point is None else int((point != self._home)[self._order].sum())

    def _distance(self, point: Ints) -> int:
        return int(self._distances[point[self._order]].sum())

    def _cost(self, point: Ints) -> tuple[float, int]:
        return self._size(point) if self._cheapest is None else 0, self._distance(point)

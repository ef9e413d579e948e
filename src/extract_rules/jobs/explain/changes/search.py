"""The fewest columns to alter so that a row's decision changes, and then the nearest values.

Every change of one column is tried. A greedy search gives a first change of several, and the box
search then rules out smaller sets of columns. It frees many weak columns at once, so that one proof
rules out many sets. The same loop, kept within the best distance, finds the nearest values.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from extract_rules.jobs.explain.changes.candidate_values import BARRED, CandidateValues
from extract_rules.jobs.explain.changes.edits import change_to, values_in_cells
from extract_rules.jobs.explain.reasons.moves import Totals
from extract_rules.jobs.explain.record import Change, Reach
from extract_rules.logic.space import allowed
from extract_rules.logic.table import Table
from extract_rules.search.space.side_search import SideSearch, until_stopped
from extract_rules.search.space.sides import Side
from extract_rules.trees.target import TreeTarget
from rule_solvers.clock import Clock, UndecidedError, check_time
from rule_solvers.reach.cells import Ints, Junction, Region, flattened

_WORK_PER_EXTRA = 5_000_000
"""For a question that the search can do without an answer to."""
_WORK_FOR_NEAREST = 400_000_000
_WORK_OF_A_QUESTION = 300_000
# With any constraint the finder starts afresh, so no row's answer depends on the rows before it.
_AFRESH = (Junction(conjunction=True, parts=()),)


class Changer:
    """What the searches for all rows share. For one thread."""

    def __init__(self, candidates: CandidateValues, decisions: Sequence[TreeTarget]) -> None:
        self.candidates, self.decisions = candidates, decisions
        self.totals = Totals(candidates.space.ensemble, candidates.predictor)
        self.constraints = flattened(candidates.columns.inputs.constraints)
        self.side_search = cache(self._side_search)

    def _side_search(self, decision: int, *, inside: bool) -> SideSearch:
        side = Side(
            self.candidates.space, self.candidates.predictor, self.decisions[decision], inside
        )
        return SideSearch(side, lambda: self.candidates.columns, seed=0)


class ChangeSearch:
    """For one row of the pool, which is to get a decision or, if not `inside`, to lose it."""

    def __init__(self, changer: Changer, row: int, decision: int, *, inside: bool) -> None:
        self._changer, self._candidates, self._row = changer, changer.candidates, row
        self._side_search = changer.side_search(decision, inside=inside)
        self._target, self._inside = changer.decisions[decision], inside
        self._home = self._candidates.home(row)
        self._distances = self._candidates.distances(row, self._home)
        self._is_plain = not self._candidates.sources
        """Without sums and functions, the cells of the columns decide everything."""
        self._best: Ints | None = None
        self._values: Table | None = None
        self._bound = 1
        self._within = BARRED
        """Only changes nearer than this are sought."""
        self._is_none = self._is_nearest = self._has_doubts = False
        self._spent, self._allowance = 0, math.inf
        moves = np.where(self._distances > 0, self._distances, BARRED)
        self._least: list[int] = np.minimum.reduceat(moves, self._candidates.starts[:-1]).tolist()
        self._order = [column for column in self._candidates.free if self._least[column] < BARRED]
        """The columns that can change, the most telling first."""

    def run(self, deadline: Clock, share: Clock) -> Change:
        """A first answer may take until the `deadline`. Improving on it keeps to the `share`."""
        with until_stopped():
            self._start(deadline, share)
            while not self._is_none and self._bound < self._size(self._best):
                self._rule_out_smallest(share)
            if not (self._is_none or self._is_nearest):
                self._seek_nearest(share)
        if self._is_none:
            return Change(status="none")
        if self._best is None:
            return Change(status="unknown", lower_bound=self._bound)
        candidates = self._candidates
        values = self._values or candidates.changed(self._row, self._home, self._best)
        totals = self._changer.totals(candidates.space.grid.cells(values).T)
        decided = [bool(target.decide(totals)[0]) for target in self._changer.decisions].index(True)
        change = change_to(
            candidates.pool, self._row, values, self._changer.decisions[decided].label
        )
        reaches = self._reaches(self._best, decided, deadline) if self._is_plain else {}
        is_optimal = change.size == self._bound
        return replace(
            change,
            edits=tuple(replace(edit, reach=reaches.get(edit.name)) for edit in change.edits),
            status="optimal" if is_optimal else "feasible",
            lower_bound=self._bound,
            nearest=is_optimal and self._is_nearest and self._is_plain,
        )

    def lower_bound(self, most: int, deadline: Clock, share: Clock) -> int:
        """How many columns a change is proved to need, up to `most`."""
        with until_stopped():
            if self._is_plain and len(cells := self._moves()):
                check_time(deadline)
                succeeds, margins = self._tried(self._home, cells)
                if succeeds.any():
                    return 1
                self._rank_columns(cells, margins)
                self._bound = 2
            while self._bound < min(most, self._size(self._best)):
                self._rule_out_smallest(share)
        return self._bound

    def _rank_columns(self, cells: NDArray[np.intp], margins: NDArray[np.float64]) -> None:
        ranked = self._candidates.column_at[cells[np.argsort(-margins, kind="stable")]]
        self._order = list(dict.fromkeys(ranked.tolist()))

    def _start(self, deadline: Clock, share: Clock) -> None:
        check_time(deadline)
        if self._is_plain:
            self._climb(deadline)
        if self._best is None:
            point = self._find(self._region(self._order), share)
            self._is_none = point is None
            if point is not None:
                self._offer(point, deadline)

    def _climb(self, clock: Clock) -> None:
        """Alter one column after another, each to its most telling value, until that is enough."""
        point, cells, column_at = self._home, self._moves(), self._candidates.column_at
        while len(cells):
            check_time(clock)
            succeeds, margins = self._tried(point, cells)
            if point is self._home:
                self._bound, self._is_nearest = (1, True) if succeeds.any() else (2, False)
                self._rank_columns(cells, margins)
            if succeeds.any():
                nearest = cells[succeeds][self._distances[cells[succeeds]].argmin()]
                self._offer(self._moved(point, nearest), clock)
                return
            point = self._moved(point, cells[margins.argmax()])
            cells = cells[column_at[cells] != column_at[cells[margins.argmax()]]]

    def _rule_out_smallest(self, clock: Clock) -> None:
        """Raise the bound by one, or find a change that meets it."""
        doubted = self._bound > len(self._order)
        for columns in self._hopeful_sets([], self._order, clock):
            if (point := self._find(self._region(columns), clock)) is not None:
                self._offer(point, clock)
                if self._size(self._best) == self._bound:
                    return
                doubted = True
        if doubted:
            raise UndecidedError
        self._bound += 1

    def _seek_nearest(self, clock: Clock) -> None:
        assert self._best is not None
        self._within, self._allowance = self._distance(self._best), self._spent + _WORK_FOR_NEAREST
        # A category uses up much of the distance, which leaves the later columns little.
        order = sorted(self._order, key=lambda x: self._candidates.attributes[x].is_number)
        for columns in self._hopeful_sets([], order, clock):
            self._nearest_in(columns, clock)
        self._is_nearest = not self._has_doubts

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
            if self._is_soon_empty(self._region(chosen, rest[middle:]), clock):
                proved = middle
            else:
                refuted = middle
        for place, column in enumerate(rest[: max(proved, 0)]):
            if self._least[column] < self._spare(chosen):
                yield from self._hopeful_sets([*chosen, column], rest[place + 1 :], clock)

    def _nearest_in(self, columns: list[int], clock: Clock) -> None:
        """Branch and bound on boxes of distances. No fewer columns will do, so each must change."""
        starts = self._candidates.starts
        spans = [slice(starts[column], starts[column + 1]) for column in columns]
        steps = [np.unique(self._distances[span]) for span in spans]
        boxes = [[x[(x > 0) & (x < BARRED)] for x in steps]]
        while boxes:
            box = boxes.pop()
            spare = self._within - sum(x[0] for x in box)
            if spare <= 0:
                continue
            box, region = [x[x - x[0] < spare] for x in box], self._region(columns)
            for span, kept in zip(spans, box, strict=True):
                region[span] = (kept[0] <= self._distances[span]) & (
                    self._distances[span] <= kept[-1]
                )
            if (point := self._find(region, clock)) is None:
                continue
            before = self._within
            self._offer(point, clock)
            if self._within < before:
                boxes.append(box)
                continue
            # Halve the side on which the point is furthest out, so that it soon falls in no box.
            reached = self._distances[point[columns]]
            side = int(np.argmax(reached - [x[0] for x in box]))
            if middle := int(np.searchsorted(box[side], (box[side][0] + reached[side] + 1) // 2)):
                for part in (box[side][middle:], box[side][:middle]):
                    boxes.append([*box[:side], part, *box[side + 1 :]])
            else:
                self._has_doubts = True

    def _offer(self, point: Ints, clock: Clock) -> None:
        """Take a change, moved back towards the row as far as it can go, if it is the best yet."""
        values, candidates = None, self._candidates
        while self._is_plain and not self._is_nearest and not clock.expired:
            saved = self._distances[point][candidates.column_at] - self._distances
            cells = np.flatnonzero((saved > 0) & (point != self._home)[candidates.column_at])
            if not len(cells := cells[self._tried(point, cells)[0]]):
                break
            going_home = BARRED * (self._distances[cells] == 0)
            point = self._moved(point, cells[np.argmax(saved[cells] + going_home)])
        if self._best is not None and self._cost(point) >= self._cost(self._best):
            return
        if not self._is_plain:
            tables = values_in_cells(candidates, self._row, self._home, point, clock)
            if (values := next(filter(self._is_wanted, tables), None)) is None:
                return
        self._best, self._values = point, values
        if self._within < BARRED:
            self._within = self._distance(point)

    def _is_wanted(self, values: Table) -> bool:
        is_allowed = allowed(self._candidates.space.assumptions.theory, values)[0]
        return bool(is_allowed and self._target.mask(values)[0] == self._inside)

    def _reaches(self, point: Ints, decided: int, clock: Clock) -> dict[str, Reach]:
        """The numbers that may go on in the same direction, all at once, with the same result."""
        candidates, region = self._candidates, np.zeros(len(self._distances), dtype=bool)
        finder, found = self._changer.side_search(decided, inside=False).finder, {}
        region[point] = True
        for column in np.flatnonzero(point != self._home).tolist():
            attribute, gap = candidates.attributes[column], candidates.starts[column + 1] - 1
            if not attribute.is_number or gap in (point[column], self._home[column]):
                continue
            wider, rises = region.copy(), point[column] > self._home[column]
            beyond = (point[column], gap) if rises else (candidates.starts[column], point[column])
            wider[slice(*beyond)] = candidates.columns.inputs.possible[slice(*beyond)]
            with until_stopped():
                if finder.find(wider, clock, _WORK_PER_EXTRA, _AFRESH) is None:
                    reach: Reach = "at least" if rises else "at most"
                    region, found[attribute.name] = wider, reach
        return found

    def _tried(
        self, point: Ints, cells: NDArray[np.intp]
    ) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """For the point with each of the cells: whether that is a change, and by what margin."""
        points, space = self._candidates.neighbours(point, cells), self._candidates.space
        totals = self._changer.totals(points)
        succeeds = self._target.decide(totals) == self._inside
        succeeds[succeeds] = space.contains(space.everywhere, points.T[succeeds])
        return succeeds, self._target.margins(totals) * (1 if self._inside else -1)

    def _find(self, region: Region, clock: Clock) -> Ints | None:
        with self._asking(math.inf) as work:
            finder = self._side_search.finder
            return (
                finder.find(region, clock, work, _AFRESH) if finder.is_inhabited(region) else None
            )

    def _is_soon_empty(self, region: Region, clock: Clock) -> bool:
        """As a point would be of no use, none is put to the model."""
        finder, constraints = self._side_search.finder, self._changer.constraints
        if not finder.is_inhabited(region):
            return True
        with self._asking(_WORK_PER_EXTRA) as work, suppress(UndecidedError):
            until = finder.effort.spent + work
            searches = (group.search for group in finder.groups)
            return all(x.find(region, constraints, clock, until) is None for x in searches)
        return False

    @contextmanager
    def _asking(self, most: float) -> Iterator[float]:
        """The work that one question may take, which is then counted."""
        effort = self._side_search.finder.effort
        if self._spent >= self._allowance:
            raise UndecidedError
        before = effort.spent
        yield min(most, self._allowance - self._spent)
        self._spent += effort.spent - before + _WORK_OF_A_QUESTION

    def _region(self, changed: list[int], optional: Sequence[int] = ()) -> Region:
        """Where only these columns differ from the row, each by what the `changed` leave it."""
        candidates, limits = self._candidates, np.ones(len(self._home), np.int64)
        spare = self._spare(changed)
        limits[list(optional)] = max(spare, 1)
        limits[changed] = [max(spare + self._least[column], 1) for column in changed]
        region = self._distances < limits.clip(max=BARRED)[candidates.column_at]
        for column, sources in candidates.sources.items():
            if (limits[sources] > 1).any():
                region |= candidates.columns.inputs.possible & (candidates.column_at == column)
        return np.asarray(region)

    def _spare(self, changed: list[int]) -> int:
        """The distance that is left once each of these columns has made its least move."""
        if self._within == BARRED:
            return BARRED
        return self._within - sum(self._least[column] for column in changed)

    def _moves(self) -> NDArray[np.intp]:
        return np.flatnonzero((self._distances > 0) & (self._distances < BARRED))

    def _moved(self, point: Ints, cell: int) -> Ints:
        moved = point.copy()
        moved[self._candidates.column_at[cell]] = cell
        return moved

    def _size(self, point: Ints | None) -> float:
        return math.inf if point is None else int((point != self._home)[self._order].sum())

    def _distance(self, point: Ints) -> int:
        return int(self._distances[point[self._order]].sum())

    def _cost(self, point: Ints) -> tuple[float, int]:
        return self._size(point), self._distance(point)

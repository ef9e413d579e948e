"""What the search for one row's change may ask of the model."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache

import numpy as np
from numpy.typing import NDArray

from extract_rules.jobs.explain.changes.candidate_values import BARRED, CandidateValues, Leeway
from extract_rules.search.space.side_search import SideSearch, until_stopped
from extract_rules.search.space.sides import Side
from extract_rules.trees.predictor import Totals
from extract_rules.trees.target import TreeTarget
from rule_solvers.clock import Clock, UndecidedError
from rule_solvers.reach.cells import Ints, Junction, Region, flattened

Cells = NDArray[np.intp]
_WORK_PER_EXTRA = 5_000_000
"""For a question that the search can do without an answer to."""
_WORK_OF_A_QUESTION = 300_000
# With any constraint the finder starts afresh, so no row's answer depends on the rows before it.
_AFRESH = (Junction(conjunction=True, parts=()),)


class Changer:
    """What the searches for all rows share. For one thread."""

    def __init__(self, candidates: CandidateValues, decisions: Sequence[TreeTarget]) -> None:
        self.candidates, self.decisions = candidates, decisions
        self.totals = Totals(candidates.predictor)
        self.constraints = flattened(candidates.columns.inputs.constraints)
        self.side_search = cache(self._side_search)

    def _side_search(self, decision: int, *, inside: bool) -> SideSearch:
        side = Side(
            self.candidates.space, self.candidates.predictor, self.decisions[decision], inside
        )
        return SideSearch(side, lambda: self.candidates.columns, seed=0)


class RowQueries:
    """The row is to get a decision or, if not `inside`, to lose it.

    If `lasting`, a point counts only if its decision holds from there to the limit of each column
    with a way that it alters. Those inputs are the point's *onward box*.
    """

    def __init__(
        self, changer: Changer, leeway: Leeway, decision: int, *, inside: bool, lasting: bool
    ) -> None:
        self._changer, self.candidates, self.leeway = changer, changer.candidates, leeway
        self._finder = changer.side_search(decision, inside=inside).finder
        self.target, self.inside = changer.decisions[decision], inside
        self.labels = [target.label for target in changer.decisions]
        self.home, self._column_at = leeway.home, changer.candidates.column_at
        self.is_plain = not changer.candidates.sources
        """Without sums and functions, the cells of the columns decide everything."""
        self.has_doubts = False
        """Whether a lasting point may have been passed over."""
        self.spent, self.allowance = 0, math.inf
        self._possible = changer.candidates.columns.inputs.possible
        self._ways = leeway.ways * lasting
        ways = self._ways[self._column_at]
        self._ahead = (leeway.progress * ways).clip(0) * (leeway.in_range & self._possible)
        """For the cells on the way to a limit, how far along they are."""
        is_open = (ways == 0) | (self._ahead > 0) | (leeway.distances == 0)
        self.distances = np.where(is_open, leeway.distances, BARRED)
        self._is_tied = bool(changer.candidates.columns.inputs.constraints) or not self.is_plain

    def moves(self) -> Cells:
        return np.flatnonzero((self.distances > 0) & (self.distances < BARRED))

    def moved(self, point: Ints, cell: int) -> Ints:
        moved = point.copy()
        moved[self._column_at[cell]] = cell
        return moved

    def decision_at(self, point: Ints) -> int:
        totals = self._changer.totals(self.candidates.columns.on_axes(point)[:, None])
        return [bool(target.decide(totals)[0]) for target in self._changer.decisions].index(True)

    def tried(self, point: Ints, cells: Cells) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """For the point with each cell: whether that is a change which lasts along the cell's own
        column, and its margin."""
        columns = self._column_at[cells]
        is_asked = np.bincount(columns, minlength=len(point))[self._column_at] * self._ahead > 0
        is_asked[cells] = True
        asked = np.flatnonzero(is_asked)
        totals, is_valid = self._swept(point, asked)
        is_wanted, own = self.target.decide(totals) == self.inside, np.searchsorted(asked, cells)
        failing, last = asked[is_valid & ~is_wanted], np.zeros(len(point), np.int64)
        np.maximum.at(last, self._column_at[failing], self._ahead[failing])
        lasts = (self._ahead[cells] == 0) | (self._ahead[cells] > last[columns])
        margins = self.target.margins(totals[own]) * (1 if self.inside else -1)
        return (is_valid & is_wanted)[own] & lasts, margins

    def far_ends(self, region: Region) -> Region:
        """If any point of the region lasts, one of these does, unless a theory bars it."""
        last = np.maximum.reduceat(self._ahead * region, self.candidates.starts[:-1])
        return np.asarray(region & ((self._ahead == 0) | (self._ahead == last[self._column_at])))

    def find(self, region: Region, clock: Clock) -> Ints | None:
        regions = [region]
        while regions:
            region = regions.pop()
            with self._asking(math.inf) as work:
                if not self._finder.is_inhabited(region):
                    continue
                tried = region if self._is_tied else self.far_ends(region)
                point = self._finder.find(tried, clock, work, _AFRESH)
            if point is None:
                continue
            if (failure := self.failure(point, clock)) is None:
                return point
            self.has_doubts |= not self.is_plain and int(self._altered(point).sum()) > 1
            shared = self.reaching(point, failure)
            for column in np.unique(self._column_at[region & ~shared]):
                others = self._column_at != column
                regions.append(region & (others | ~shared))
                region = region & (others | shared)
        return None

    def failure(self, point: Ints, clock: Clock, *, is_tried: bool = False) -> Ints | None:
        """An input of the onward box with another decision. `is_tried`: the one column that goes
        onward has been followed by `tried`."""
        onward = np.count_nonzero(self._ahead[point])
        if onward <= (is_tried and len(self._changer.decisions) == 2):
            return None
        finder = self._changer.side_search(self.decision_at(point), inside=False).finder
        with self._asking(math.inf) as work:
            return finder.find(self.onward(point), clock, work, _AFRESH)

    def onward(self, point: Ints) -> Region:
        start = self._ahead[point][self._column_at]
        region = (start > 0) & (self._ahead >= start)
        region[point] = True
        return self.with_sums(region)

    def reaching(self, point: Ints, failure: Ints) -> Region:
        """The points like this one that its failure rules out too."""
        # A third class would do for a point that leaves this one behind.
        is_wanted = (
            self._changer.decisions[self.decision_at(failure)] is self.target
        ) == self.inside
        end = self._ahead[point if is_wanted else failure]
        region = (self._ahead > 0) & (self._ahead <= end[self._column_at])
        region[point] = True
        return self.with_sums(region)

    def with_sums(self, region: Region) -> Region:
        """A sum or a function is free wherever one of its columns may leave its own value."""
        away = region & (self.distances > 0)
        for column, sources in self.candidates.sources.items():
            if np.isin(self._column_at[away], sources).any():
                region |= self._possible & (self._column_at == column)
        return np.asarray(region)

    def extent(self, point: Ints, clock: Clock) -> Region:
        """The onward box, with each altered number or ordered category taken as far on as the
        decision is proved to hold, all at once."""
        region, decided, progress = (
            self.onward(point),
            self.decision_at(point),
            self.leeway.progress,
        )
        finder = self._changer.side_search(decided, inside=False).finder
        for column in np.flatnonzero(progress[point]).tolist():
            is_own, way = self._column_at == column, np.sign(progress[point[column]])
            along = progress * way * (is_own & self._possible)
            added = along > along[region].max()
            if self.is_plain and len(cells := np.flatnonzero(added)):
                totals, is_valid = self._swept(point, cells)
                failing = cells[is_valid & ~self._changer.decisions[decided].decide(totals)]
                added &= along < along[failing].min(initial=BARRED)
            is_settled = self.is_plain and np.count_nonzero(region & ~is_own) == len(point) - 1
            with until_stopped():
                while added.any() and not is_settled:
                    wider = self.with_sums((region & ~is_own) | added)
                    if (failure := finder.find(wider, clock, _WORK_PER_EXTRA, _AFRESH)) is None:
                        break
                    added &= along < along[failure[column]]
                region = region | added
        return region

    def is_soon_empty(self, region: Region, clock: Clock) -> bool:
        """As a point would be of no use, none is put to the model."""
        finder, constraints = self._finder, self._changer.constraints
        region = region if self._is_tied else self.far_ends(region)
        if not finder.is_inhabited(region):
            return True
        with self._asking(_WORK_PER_EXTRA) as work, suppress(UndecidedError):
            until = finder.effort.spent + work
            searches = (group.search for group in finder.groups)
            return all(x.find(region, constraints, clock, until) is None for x in searches)
        return False

    def _altered(self, point: Ints) -> NDArray[np.bool_]:
        return np.asarray((point != self.home)[list(self.candidates.attributes)])

    def _swept(self, point: Ints, cells: Cells) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """The totals of the point with each of the cells, and whether that keeps the theory."""
        points, space = self.candidates.neighbours(point, cells), self.candidates.space
        return self._changer.totals(points), space.contains(space.everywhere, points.T)

    @contextmanager
    def _asking(self, most: float) -> Iterator[float]:
        """The work that one question may take, which is then counted."""
        effort = self._finder.effort
        if self.spent >= self.allowance:
            raise UndecidedError
        before = effort.spent
        yield min(most, self.allowance - self.spent)
        self.spent += effort.spent - before + _WORK_OF_A_QUESTION

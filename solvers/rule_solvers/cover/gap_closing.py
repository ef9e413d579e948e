"""Close the gap that a packing leaves: list the boxes that could fit in it, and choose exactly."""

import numpy as np

from rule_solvers.clock import UndecidedError
from rule_solvers.cover.box_kernels import loosened
from rule_solvers.cover.box_lists import MOST_CELLS, CoverColumns, as_columns, box_stand_ins
from rule_solvers.cover.branch_and_cut import BranchAndCut
from rule_solvers.cover.column_generation import ColumnGenerator
from rule_solvers.cover.dual_bound import Packing
from rule_solvers.cover.layout import Ranks
from rule_solvers.cover.pricing import SEARCH_OVERHEAD, BoxSearch
from rule_solvers.cover.set_cover import SetCoverSearch
from rule_solvers.cover.workspace import SHUT_OUT

_SLICE = 20_000_000
_MOST_LISTED = 200_000
_PATIENCE = 200_000_000
_MOST_COLUMNS_FOR_A_ROW = 10


class GapCloser:
    """Asks whether any cover costs as little as the bound, and raises the bound while none does.

    A cover's cost is at least a packing's total plus the reduced costs of its boxes, which leaves
    only so many boxes to choose from. Where that choice stalls, branch and cut takes turns with it.
    """

    def __init__(self, generator: ColumnGenerator) -> None:
        self._generator = generator
        self._open: tuple[CoverColumns, SetCoverSearch] | None = None
        self._cutting: tuple[Ranks, BranchAndCut] | None = None
        self._before_cuts = 0
        """The bound when cutting began."""
        self._spent, self._patience = 0, _PATIENCE
        """The work on the open question, and how much it gets before cuts are tried too."""
        self._too_many: int | None = None
        """A gap within which the boxes were too many to list."""

    @property
    def under_way(self) -> bool:
        """Whether the boxes are listed, and only the choice among them is unfinished."""
        return self._open is not None or self._cutting is not None

    def advance(self, packing: Packing, work: int) -> None:
        incumbent = self._generator.incumbent
        until = incumbent.work + work
        if self._open and not self._cutting and self._spent > self._patience:
            self._patience = 4 * self._spent
            self._start_cutting(packing, work)
        while self._cutting is not None:
            # Cuts get half of the work, and all of it once they have raised the bound.
            has_raised = self._cutting[1].bound > self._before_cuts
            if incumbent.work >= (until if has_raised else until - work // 2):
                break
            self._cut(*self._cutting)
        while incumbent.work < until:
            if self._open is None or self._open[1].limit < incumbent.bound:
                self._open, self._spent = None, 0
                columns = self._listed(packing, incumbent.bound, until - incumbent.work)
                if columns is None:
                    return
                search = SetCoverSearch(
                    columns.held, columns.prices, incumbent.bound, columns.duals
                )
                self._open = columns, search
            columns, search = self._open
            chosen, spent = search.advance(_SLICE)
            self._spent += spent
            if chosen is not None:
                incumbent.offer(columns.boxes[chosen])
            if search.finished:
                incumbent.prove(search.limit + 1)
                self._open = None
            incumbent.check(spent)

    def _start_cutting(self, packing: Packing, work: int) -> None:
        """Cuts take on the whole gap at once, where that leaves few enough boxes for an LP."""
        generator, incumbent = self._generator, self._generator.incumbent
        assert self._open is not None
        most = _MOST_COLUMNS_FOR_A_ROW * self._open[0].held.shape[1]
        if len(self._open[0].boxes) > most:
            return
        columns = self._listed(packing, incumbent.cost - 1, work)
        if columns is not None and len(columns.boxes) <= 2 * most:
            kept = np.unique(box_stand_ins(columns.held, columns.prices, incumbent.clock))
            search = BranchAndCut(
                columns.held[kept], columns.prices[kept], incumbent.cost - 1, generator.unit
            )
            self._cutting, self._before_cuts = (columns.boxes[kept], search), incumbent.bound

    def _cut(self, boxes: Ranks, search: BranchAndCut) -> None:
        incumbent = self._generator.incumbent
        search.limit = min(search.limit, incumbent.cost - 1)
        try:
            chosen, spent = search.advance(incumbent.clock)
        except (TimeoutError, UndecidedError):
            self._cutting, chosen, spent = None, None, 0
        if chosen is not None:
            incumbent.offer(boxes[chosen])
        incumbent.prove(search.limit + 1 if search.finished else search.bound)
        incumbent.check(spent)

    def _listed(self, packing: Packing, limit: int, work: int) -> CoverColumns | None:
        """The boxes that a cover within the limit could use, unless they are too many."""
        generator, incumbent = self._generator, self._generator.incumbent
        gap = limit * generator.unit - packing.total
        if self._too_many is not None and gap >= self._too_many:
            return None
        most = min(_MOST_LISTED, MOST_CELLS // incumbent.layout.wanted)
        boxes, complete = _list_within(generator, packing, gap, work, most)
        if len(boxes) >= most:
            self._too_many = gap * 9 // 10
        if len(boxes) >= most or not complete:
            return None
        boxes = np.concatenate([loosened(incumbent.layout, boxes), incumbent.cover])
        duals = packing.weights / generator.unit
        return as_columns(incumbent.layout, boxes, incumbent.count_terms, duals)


def _list_within(
    generator: ColumnGenerator, packing: Packing, gap: int, work: int, most: int
) -> tuple[Ranks, bool]:
    """Every box of reduced cost at most `gap`, or one as cheap that holds all its rows.

    Each box is found from the heaviest row in it, with the heavier rows shut out. Also says
    whether the list is complete: it stops after `work`, or at `most` boxes.
    """
    incumbent = generator.incumbent
    lister = BoxSearch(incumbent.layout, 0, most)
    weights = np.full_like(packing.weights, SHUT_OUT)
    listed, count = [], 0
    with incumbent.clock.interrupting(lister.stop):
        for row in np.argsort(packing.weights, kind="stable"):
            weights[row] = packing.weights[row]
            before = lister.work
            result = lister.search(
                weights,
                price=generator.price,
                threshold=generator.fixed_price - gap - 1,
                work=work - before,
                around=row,
                list_all=True,
            )
            incumbent.check(lister.work - before + SEARCH_OVERHEAD)
            listed.append(result.boxes)
            count += len(result.boxes)
            if not result.complete or count >= most or lister.work > work:
                return np.concatenate(listed), False
    return np.concatenate(listed), True

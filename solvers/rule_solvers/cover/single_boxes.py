"""Single boxes that hold no unwanted row: the shortest, and the widest at each length."""

from dataclasses import dataclass

import numpy as np

from rule_solvers.clock import Clock
from rule_solvers.cover.box_kernels import loosened, membership
from rule_solvers.cover.layout import FREE, Arrangement, Ranks, lengths
from rule_solvers.cover.pricing import UNLIMITED, BoxSearch, PricingResult
from rule_solvers.problem import Box, BoxProblem

NO_BOX = FREE + 1
_GREEDY_WORK = 3 * 10**7
_STARTS = 24
_LONGER_LENGTHS = 4
_MOST_LISTED = 20_000


@dataclass(frozen=True)
class Shortest:
    boxes: tuple[Box, ...]
    """Shortest first, and within a length the widest first. Empty if none was found."""
    bound: int
    """No box is shorter. It is NO_BOX if there is none at all."""
    ranked: bool
    """Whether that order is proved: no box that belongs in the list was missed."""
    longer: tuple[Box, ...]
    """The widest box found at each greater length, where it beats all shorter ones."""


def shortest_boxes(
    problem: BoxProblem,
    clock: Clock,
    *,
    count: int = 1,
    around: int | None = None,
    max_length: int | None = None,
    seed: int = 0,
) -> Shortest:
    """The `count` best boxes that hold a wanted row, or the row `around`. There must be one.

    A box is left out if an earlier one holds all its rows. With `max_length`, none longer is
    sought, though the first may still be longer. Only under limits or clashes can none be found.
    """
    search = _BoxesByLength(problem, clock, around, seed)
    limit = min(search.layout.max_length, FREE if max_length is None else max_length)
    with clock.interrupting(search.searcher.stop):
        start, bound = search.start(limit)
        if start is None:
            return Shortest((), bound, ranked=False, longer=())
        best, bound = search.shortest(start, bound, limit)
        length = int(lengths(best))
        boxes, ranked, longer = best[None], False, []
        if length == bound:
            boxes, ranked = search.ranking(best, count, limit)
        if count == 1:
            longer = search.longer(boxes[0], min(limit, length + _LONGER_LENGTHS))
    sparse = search.arrangement.sparse
    return Shortest(sparse(boxes), bound, ranked, sparse(longer))


class _BoxesByLength:
    def __init__(self, problem: BoxProblem, clock: Clock, around: int | None, seed: int) -> None:
        self.arrangement = Arrangement(problem, seed)
        self.layout, self.clock = self.arrangement.layout, clock
        self.searcher = BoxSearch(self.layout, seed, _MOST_LISTED)
        self.weights = self.arrangement.counts[: self.layout.wanted].astype(np.int32)
        self.around = None
        if around is not None:
            self.around = int(np.flatnonzero(self.arrangement.rows == around)[0])

    def start(self, limit: int) -> tuple[Ranks | None, int]:
        """Any box, if one is found, and a bound."""
        layout = self.layout
        starts = [self.around] if self.around is not None else range(layout.wanted)[:_STARTS]
        boxes = loosened(layout, layout.by_row[list(starts)])
        bound = int(layout.rows > layout.wanted)
        for index in np.argsort(lengths(boxes), kind="stable"):
            inside = membership(layout.by_direction, boxes[index][None], layout.rows)[0]
            # The cell of a row that clashes is no box, and loosening it gives nonsense.
            is_box = inside[starts[index]] and not inside[layout.wanted :].any()
            is_short = lengths(boxes[index]) <= layout.max_length
            if is_box and is_short and layout.support[inside].sum() >= layout.min_support:
                return boxes[index], bound
        # With ever more work, since a search that has found a box goes on to seek the widest.
        result = self._run(limit, 0, _GREEDY_WORK, greedy=True)
        while not (len(result.boxes) or result.complete or self.clock.expired):
            result = self._run(limit, 0, self.searcher.work)
        if len(result.boxes):
            return self._last(result), bound
        if not result.complete:
            return None, bound
        return None, NO_BOX if limit == layout.max_length else limit + 1

    def shortest(self, best: Ranks, bound: int, limit: int) -> tuple[Ranks, int]:
        """A short box and a bound; they meet unless time runs out or the bound passes `limit`."""
        while bound < lengths(best) and not self.clock.expired:
            result = self._run(int(lengths(best)) - 1, 0, _GREEDY_WORK // 10, greedy=True)
            if not len(result.boxes):
                break
            best = self._last(result)
        while bound < lengths(best) and bound <= limit and not self.clock.expired:
            self.clock.report(int(lengths(best)), bound)
            result = self._run(bound, 0, UNLIMITED)
            if len(result.boxes):
                best = self._last(result)
            elif result.complete:
                bound += 1
            else:
                break
        return best, bound

    def ranking(self, shortest: Ranks, count: int, limit: int) -> tuple[Ranks, bool]:
        length = int(lengths(shortest))
        result = self._run(length, self._weight(shortest), UNLIMITED)
        chosen = (self._last(result) if len(result.boxes) else shortest)[None]
        complete, threshold = result.complete, result.best_value
        limit = min(limit, len(self.arrangement.directions))
        while complete and len(chosen) < count and length <= limit:
            threshold //= 2
            result = self._run(length, threshold, UNLIMITED, list_all=True)
            chosen, complete = self._extended(chosen, result.boxes, count), result.complete
            if threshold == 0:
                length, threshold = length + 1, int(self.weights.sum())
        return chosen, complete

    def longer(self, best: Ranks, limit: int) -> list[Ranks]:
        found = []
        for length in range(int(lengths(best)) + 1, limit + 1):
            before = best
            for greedy in (True, False):
                result = self._run(length, self._weight(best), _GREEDY_WORK, greedy=greedy)
                best = self._last(result) if len(result.boxes) else best
            if best is not before:
                found.append(best)
        return found

    def _extended(self, chosen: Ranks, candidates: Ranks, count: int) -> Ranks:
        boxes = np.concatenate([chosen, loosened(self.layout, candidates)])
        held = membership(self.layout.by_direction, boxes, self.layout.wanted)
        widths = np.array([self.weights[rows].sum() for rows in held])
        kept = list(range(len(chosen)))
        for index in np.lexsort((-widths, lengths(boxes))):
            if len(kept) < count and (held[index] & ~held[kept]).any(axis=1).all():
                kept.append(int(index))
        return boxes[kept]

    def _run(
        self, length: int, threshold: int, work: int, greedy: bool = False, list_all: bool = False
    ) -> PricingResult:
        return self.searcher.search(
            self.weights,
            price=0,
            threshold=threshold,
            work=work,
            around=self.around,
            max_length=length,
            greedy=greedy,
            list_all=list_all,
        )

    def _last(self, result: PricingResult) -> Ranks:
        return np.asarray(loosened(self.layout, result.boxes[-1:])[0])

    def _weight(self, box: Ranks) -> int:
        held = membership(self.layout.by_direction, box[None], self.layout.wanted)[0]
        return int(self.weights[held].sum())

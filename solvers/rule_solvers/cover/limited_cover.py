"""A first cover where boxes are limited in length or support, or the rows that rule one out."""

import numpy as np

from rule_solvers.clock import Clock
from rule_solvers.cover.box_kernels import loosened, membership
from rule_solvers.cover.layout import Layout, Longs, Ranks
from rule_solvers.cover.pricing import BoxSearch
from rule_solvers.cover.workspace import IGNORED

_FIRST_WORK, _GROWTH, _MOST_WORK = 100_000, 16, 2**50
_MOST_WEIGHED = 200


def allowed_boxes(
    layout: Layout, clock: Clock, seed: int, *, all_or_nothing: bool = False
) -> tuple[Ranks, Longs, Longs]:
    """Boxes for as many wanted rows as can have one; the rows proved to have none; and the rest.

    Every row gets a short search before any gets a long one. `all_or_nothing` stops at the first
    row that has no box.
    """
    searcher = BoxSearch(layout, seed)
    boxes, hopeless = [layout.by_row[:0]], []
    is_open = np.ones(layout.wanted, dtype=bool)
    work = _FIRST_WORK
    with clock.interrupting(searcher.stop):
        while is_open.any() and work < _MOST_WORK and not clock.expired:
            for row in np.flatnonzero(is_open).tolist():
                if not is_open[row] or clock.expired:
                    continue
                is_first = work == _FIRST_WORK
                weights = np.full(layout.wanted, IGNORED, dtype=np.int32)
                # A wide box is worth a short search. After that, any box will do.
                weights[np.flatnonzero(is_open)[: _MOST_WEIGHED * is_first]] = 1
                weights[row] = 1
                result = searcher.search(
                    weights, price=0, threshold=0, work=work, around=row, greedy=is_first
                )
                if len(result.boxes):
                    boxes.append(loosened(layout, result.boxes[-1:]))
                    is_open &= ~membership(layout.by_direction, boxes[-1], layout.wanted)[0]
                elif result.complete:
                    hopeless.append(row)
                    is_open[row] = False
                    if all_or_nothing:
                        is_open[:] = False
            work *= _GROWTH
    return np.concatenate(boxes), np.array(hopeless, dtype=np.int64), np.flatnonzero(is_open)

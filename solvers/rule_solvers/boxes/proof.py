"""Lower bounds: row weights that no box can outweigh, and the exact cover that closes the gap."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rule_solvers.boxes.generation import Generator
from rule_solvers.boxes.layout import Ints, Ranks, costs
from rule_solvers.boxes.branching import IGNORED, SHUT_OUT
from rule_solvers.boxes.pricing import Searcher
from rule_solvers.boxes.shaping import loosened, membership

_SEARCH_OVERHEAD = 15_000


@dataclass(frozen=True)
class Packing:
    """Whole-number row weights under which no box holds more than it costs.

    Every cover holds all the weight, so it costs at least their total.
    """

    weights: Ints
    total: int
    dropped: int
    """Rows left without weight because the search around them was cut short."""
    violated: list[Ranks]


def pack(generator: Generator, duals: NDArray[np.float64], work_per_row: int) -> Packing:
    """Turn the master's duals into a packing, one row at a time.

    A new row can only overload boxes that hold it, so one exact search around it says how much of
    its weight must go. The packing is valid after every row, whatever the duals were.
    """
    contest = generator.contest
    proposed = generator.weights(duals)
    weights = np.full_like(proposed, IGNORED)
    total, dropped, violated = 0, 0, []
    for row in np.argsort(-proposed, kind="stable")[: (proposed > 0).sum()]:
        weights[row] = proposed[row]
        finds = contest.searcher.search(
            weights,
            price=generator.price,
            threshold=generator.fixed_price,
            work=work_per_row,
            around=row,
        )
        violated += list(finds.boxes[-2:])
        if finds.complete:
            weights[row] -= finds.best_value - generator.fixed_price
            total += int(weights[row])
        else:
            weights[row] = IGNORED
            dropped += 1
        contest.prove(-(-total // generator.unit))
        contest.check(_SEARCH_OVERHEAD)
    return Packing(np.maximum(weights, 0), total, dropped, violated)


def close_gap(generator: Generator, packing: Packing, target: int, work: int, most: int) -> bool:
    """Settle whether any cover costs at most `target`. Returns False if that took too much.

    A cover's cost is at least the packing's total plus the reduced costs of its boxes, which
    leaves only so many boxes to choose from.
    """
    contest = generator.contest
    boxes = _list_within(generator, packing, target * generator.unit - packing.total, work, most)
    if boxes is None:
        return False
    held = membership(contest.layout.by_direction, boxes, contest.layout.wanted)
    prices = costs(boxes, contest.count_terms)
    order = np.argsort(prices, kind="stable")
    distinct = order[np.unique(np.packbits(held[order], axis=1), axis=0, return_index=True)[1]]
    selection = cheapest_selection(held[distinct], prices[distinct], target, contest.clock)
    if selection.chosen is not None:
        contest.offer(boxes[distinct[selection.chosen]])
    contest.prove(selection.bound)
    contest.check()
    return True


def _list_within(
    generator: Generator, packing: Packing, gap: int, work: int, most: int
) -> Ranks | None:
    """Every box of reduced cost at most `gap`, or one as cheap that holds all its rows.

    Each box is found from the heaviest row in it, with the heavier rows shut out.
    """
    contest = generator.contest
    lister = Searcher(contest.layout, 0, most)
    weights = np.full_like(packing.weights, SHUT_OUT)
    listed, count = [], 0
    with contest.clock.interrupting(lister.stop):
        for row in np.argsort(packing.weights, kind="stable"):
            weights[row] = packing.weights[row]
            before = lister.work
            finds = lister.search(
                weights,
                price=generator.price,
                threshold=generator.fixed_price - gap - 1,
                work=work - before,
                around=row,
                list_all=True,
            )
            contest.check(lister.work - before + _SEARCH_OVERHEAD)
            count += len(finds.boxes)
            if not finds.complete or count > most:
                return None
            listed.append(finds.boxes)
    return loosened(contest.layout, np.concatenate(listed))

"""Choose among equally small covers: the one that agrees best with rows that it need not fit."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rule_solvers.clock import Clock
from rule_solvers.problem import Bound, Box, BoxProblem

_PASSES = 6


def refined(
    problem: BoxProblem, cover: Sequence[Box], probes: BoxProblem, clock: Clock
) -> tuple[Box, ...]:
    """An exact cover with no more boxes or bounds, and with no more errors on the probes.

    The probes share the problem's directions. Each step replaces one bound by the best there is.
    """
    boxes = list(cover)
    holders = sum((problem.inside(box) for box in boxes), np.zeros(len(problem.wanted), int))
    guessers = sum((probes.inside(box) for box in boxes), np.zeros(len(probes.wanted), int))
    for _ in range(_PASSES):
        before = list(boxes)
        for index, box in enumerate(before):
            holders -= problem.inside(box)
            guessers -= probes.inside(box)
            needed = problem.wanted & (holders == 0)
            if needed.any():
                floor = problem.ranks[:, needed].max(axis=1)
                for bound in box:
                    if bound in boxes[index] and not clock.expired:
                        boxes[index] = _replaced(
                            problem, boxes[index], bound, floor, probes, guessers == 0
                        )
            holders += problem.inside(boxes[index])
            guessers += probes.inside(boxes[index])
            if clock.expired:
                return tuple(boxes)
        if boxes == before:
            break
    return tuple(boxes)


def _replaced(
    problem: BoxProblem,
    box: Box,
    bound: Bound,
    floor: NDArray[np.int32],
    probes: BoxProblem,
    undecided: NDArray[np.bool_],
) -> Box:
    """The box with the best stand-in for one bound: it keeps `floor` in and unwanted rows out."""
    rest = tuple(other for other in box if other != bound)
    intruders = np.flatnonzero(problem.inside(rest) & ~problem.wanted)
    if not len(intruders):
        return box
    # A few intruders rule out most directions.
    directions = np.flatnonzero(problem.ranks[:, intruders[:32]].min(axis=1) > floor)
    inside = np.flatnonzero(probes.inside(rest) & undecided)
    values = np.where(probes.wanted[inside], 1, -1) * probes.counts[inside]
    best, best_gain = bound, values[probes.ranks[bound[0], inside] <= bound[1]].sum()
    taken = {direction for direction, _ in rest}
    for direction in directions:
        low, high = floor[direction], problem.ranks[direction, intruders].min()
        if low < high and direction not in taken:
            ranks = probes.ranks[direction, inside]
            gains = np.bincount(ranks, values, minlength=high).cumsum()[low:high]
            level = low + _middle_of_the_best(gains)
            if gains.max() > best_gain or (direction == best[0] and gains.max() == best_gain):
                best, best_gain = (int(direction), int(level)), gains.max()
    return tuple(sorted((*rest, best)))


def _middle_of_the_best(gains: NDArray[np.float64]) -> int:
    best = np.flatnonzero(gains == gains.max())
    return int(best[len(best) // 2])

"""Choose among equally small covers: the one that agrees best with rows that it need not fit."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from rule_solvers.clock import Clock
from rule_solvers.cover.layout import Arrangement
from rule_solvers.cover.local_search import LocalSearch
from rule_solvers.cover.pricing import BoxSearch
from rule_solvers.problem import Bound, Box, BoxProblem

_PASSES = 4
_MOST_TRIES, _PATIENCE, _WORK_PER_TRY = 200, 40, 2_000_000
_MOST_FINALISTS = 10


def refined(
    problem: BoxProblem,
    cover: tuple[Box, ...],
    probes: BoxProblem,
    clock: Clock,
    *,
    effort: float,
    count_terms: bool,
    seed: int,
) -> tuple[Box, ...]:
    """An exact cover that costs no more, with few errors on probes that share its directions.

    `effort` is the share, up to 1, of a full search to make.
    """
    inside = cache(probes.inside)

    def rank(boxes: tuple[Box, ...]) -> tuple[int, ...]:
        wrong = np.logical_or.reduce([inside(box) for box in boxes]) != probes.wanted
        size = sum(map(len, boxes))
        return len(boxes) if count_terms else size, size, int(probes.counts[wrong].sum())

    tries = math.ceil(effort * _MOST_TRIES)
    rivals = _rivals(problem, cover, clock.share(0.5), tries, count_terms, seed)
    finalists = sorted(rivals, key=rank)[: math.ceil(effort * _MOST_FINALISTS)]
    return min((_adjusted(problem, boxes, probes, clock) for boxes in finalists), key=rank)


def _rivals(
    problem: BoxProblem,
    cover: tuple[Box, ...],
    clock: Clock,
    tries: int,
    count_terms: bool,
    seed: int,
) -> list[tuple[Box, ...]]:
    """The cover, and those that a walk from it meets at no greater cost."""
    arrangement = Arrangement(problem, seed)
    start = arrangement.dense(cover)
    searcher = BoxSearch(arrangement.layout, seed)
    walker = LocalSearch(searcher, 2 * len(cover) + 8, count_terms, cover=start)
    walker.advance(0, adopt=start)
    cost = walker.best_cost
    last_seen_new, found = 0, {cover: None}
    for attempt in range(tries):
        if clock.expired or attempt > last_seen_new + _PATIENCE:
            break
        walker.settle_for(cost)
        rival = walker.advance(min(_WORK_PER_TRY, 10_000 * len(problem.wanted)))
        if rival is not None and (boxes := tuple(sorted(arrangement.sparse(rival)))) not in found:
            last_seen_new, found[boxes] = attempt, None
    return list(found)


def _adjusted(
    problem: BoxProblem, cover: tuple[Box, ...], probes: BoxProblem, clock: Clock
) -> tuple[Box, ...]:
    """Replace one bound at a time by the best there is, until none changes."""
    if clock.expired:
        return cover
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
    floor: NDArray[np.int16],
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
    changed = tuple(sorted((*rest, best)))
    return changed if problem.allows(changed) else box


def _middle_of_the_best(gains: NDArray[np.float64]) -> int:
    best = np.flatnonzero(gains == gains.max())
    return int(best[len(best) // 2])

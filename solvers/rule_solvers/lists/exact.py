"""Lists that give every row its class, and a bound on their size."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from rule_solvers.clock import Clock
from rule_solvers.cover.engine import smallest_cover
from rule_solvers.lists.problem import ChainTest, ListProblem, Mask, Terms, size_of
from rule_solvers.problem import BoxProblem, NoCoverError
from rule_solvers.sat.maxsat import minimum_cover

_MOST_PAIRED_ROWS, _MOST_PAIRS, _MOST_CELLS = 1500, 4000, 20_000_000


def least_loss(problem: ListProblem) -> float:
    """That of rows which no test tells apart. No list of any size loses less."""
    keys = np.ascontiguousarray(np.vstack([problem.ranks, np.zeros(len(problem.targets), "i2")]).T)
    _, groups = np.unique(keys.view((np.void, keys.strides[0])).ravel(), return_inverse=True)
    if problem.classes:
        most = np.zeros(groups.max() + 1)
        np.maximum.at(most, groups, problem.weights)
        return float(problem.weights.sum() - most.sum())
    weights = np.maximum(np.bincount(groups, problem.weights), 1e-300)
    means = np.bincount(groups, problem.weights * problem.targets) / weights
    return float(problem.weights @ (problem.targets - means[groups]) ** 2)


def exact_list(problem: ListProblem, clock: Clock, seed: int, threads: int) -> Terms | None:
    """Cover one class after another, each against only those that are left. No rows may clash.

    The class with the longest rule of its own comes last, and needs none. None if the limits leave
    no such list.
    """
    classes = [problem.targets == label for label in np.unique(problem.targets)]

    def cover(wanted: Mask, rows: Mask, part: Clock) -> Terms:
        boxes = _as_boxes(problem, wanted).restricted(rows)
        found = smallest_cover(boxes, part.share(quiet=True), seed=seed, threads=threads)
        return tuple(tuple(_as_test(problem, *bound) for bound in box) for box in found.boxes)

    left, turns = np.ones(len(problem.targets), dtype=bool), max(2, 2 * len(classes) - 2)
    with suppress(NoCoverError):
        alone = [cover(x, left, clock.share(1 / (turns - i))) for i, x in enumerate(classes)]
        order = sorted(range(len(classes)), key=lambda index: size_of(alone[index]))
        terms: Terms = ()
        for place, index in enumerate(order[:-1]):
            own = alone[index]
            if place:
                part = clock.share(1 / (len(order) - 1 - place))
                own = min(cover(classes[index], left, part), own, key=size_of)
            terms, left = terms + own, left & ~classes[index]
        return terms if problem.allows(terms) else None
    return None


def exact_size_bound(problem: ListProblem, clock: Clock, seed: int) -> int:
    """An exact list has a case for each answer but one, and parts any two rows that differ.

    The second is a set cover, here of pairs of near rows.
    """
    answers, random = len(np.unique(problem.targets)), np.random.default_rng(seed)
    if answers == 1:
        return 0
    rows = random.permutation(len(problem.targets))[:_MOST_PAIRED_ROWS]
    ranks, targets = problem.ranks[:, rows].astype(np.int32), problem.targets[rows]
    distances = np.where(targets[:, None] == targets, np.inf, 0)
    for chain in ranks:
        distances += np.abs(chain[:, None] - chain)
    most = min(_MOST_PAIRS, _MOST_CELLS // int(problem.levels.sum()) + 1)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, : most // len(rows) + 1]
    first, second = np.repeat(np.arange(len(rows)), nearest.shape[1]), nearest.ravel()
    differ = np.flatnonzero(targets[first] != targets[second])[:most]
    parted = [
        (chain[first[differ]] <= levels) != (chain[second[differ]] <= levels)
        for chain, levels in zip(
            ranks, (np.arange(x)[:, None] for x in problem.levels), strict=True
        )
    ]
    return max(answers - 1, minimum_cover(np.concatenate(parted), clock.share(quiet=True))[1])


def _as_boxes(problem: ListProblem, wanted: Mask) -> BoxProblem:
    """Each chain, and then each chain's negations."""
    mirrored = (problem.levels[:, None] - problem.ranks).astype(np.int16)
    ranks, levels = np.vstack([problem.ranks, mirrored]), np.tile(problem.levels, 2)
    counts = np.maximum(problem.support, 1).astype(np.int64)
    return BoxProblem(ranks, levels, wanted, counts, problem.max_length, problem.min_support)


def _as_test(problem: ListProblem, direction: int, level: int) -> ChainTest:
    is_negated, chain = divmod(direction, len(problem.levels))
    level = int(problem.levels[chain]) - 1 - level if is_negated else level
    return ChainTest(chain, level, bool(is_negated))

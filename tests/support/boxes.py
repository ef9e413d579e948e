"""Random box problems, and their answers from the subsets of the wanted rows."""

import math
from functools import cache, reduce
from itertools import combinations
from operator import or_

import numpy as np

from rule_solvers.problem import BoxProblem
from support.brute_force import bits

SHAPES = [
    {"rows": 60, "features": 4, "levels": 4},
    {"rows": 1500, "features": 3, "levels": 20},
    # More directions than one vector holds.
    {"rows": 25, "features": 18, "levels": 2},
]


def random_problem(seed, *, rows, features, levels, wanted=None):
    """Distinct rows of whole numbers. By default half are wanted, with no pattern."""
    random = np.random.default_rng(seed)
    values = random.permutation(np.unique(random.integers(levels, size=(rows, features)), axis=0))
    ranks = np.concatenate([values.T, levels - 1 - values.T]).astype(np.int16)
    marks = np.arange(len(values)) < (wanted or len(values) // 2)
    counts = random.integers(1, 4, len(values))
    return BoxProblem(ranks, np.full(2 * features, levels - 1, np.int32), marks, counts)


def few_wanted(seed):
    shape = SHAPES[seed % len(SHAPES)]
    # Some have more unwanted rows than a node of the search lists at once.
    rows = 4500 if seed % 6 == 1 else shape["rows"]
    return random_problem(seed, wanted=7, **shape | {"rows": rows})


def shortest_lengths(problem, rows, shut_out=()):
    """For each subset of `rows` that a box can hold with no unwanted row, the fewest bounds."""
    unwanted = problem.ranks[:, [*np.flatnonzero(~problem.wanted), *shut_out]]
    everything, lengths = (1 << unwanted.shape[1]) - 1, {}
    for subset in (s for size in range(1, len(rows) + 1) for s in combinations(rows, size)):
        hull = problem.ranks[:, subset].max(axis=1)
        cuts = {bits(ranks > level) for ranks, level in zip(unwanted, hull, strict=True)} - {0}
        if reduce(or_, cuts, 0) == everything:
            lengths[frozenset(subset)] = _fewest(frozenset(cuts), everything)
    return lengths


def _fewest(cuts, everything):
    def enough(left, count):
        lowest = left & -left
        return not left or (count and any(enough(left & ~c, count - 1) for c in cuts if c & lowest))

    return next(count for count in range(len(cuts) + 1) if enough(everything, count))


def least_cost(costs, rows):
    """The cheapest way to cover `rows` with the sets that `costs` prices."""

    @cache
    def cover(left):
        options = (cost + cover(left - held) for held, cost in costs.items() if min(left) in held)
        return min(options, default=math.inf) if left else 0

    return cover(frozenset(rows))


def is_exact(problem, boxes):
    return bool((problem.covered(boxes) == problem.wanted).all())

"""The search of the smallest sizes, against every union of boxes."""

import math
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, islice

import numpy as np
import pytest

from rule_solvers.clock import Clock
from rule_solvers.cover.layout import Arrangement
from rule_solvers.tradeoff.errors import Errors, with_forbidden_rows
from rule_solvers.tradeoff.exhaustive import Exhaustive, _rounded_up
from support.boxes import random_problem
from support.brute_force import bits

ALLOWED = ["both", "missed", "admitted", Fraction("0.7"), Fraction("0.6666666666666667")]


def unions_by_size(problem, largest):
    bounds = [(d, level) for d, levels in enumerate(problem.levels) for level in range(levels)]
    terms = [
        {bits(problem.inside(box)) for box in combinations(bounds, size) if problem.allows(box)}
        for size in range(1, largest + 1)
    ]
    unions = [{0, (1 << len(problem.wanted)) - 1}]
    for _ in range(largest):
        pairs = zip(terms, reversed(unions), strict=False)
        unions.append(unions[-1] | {a | b for boxes, rest in pairs for a in boxes for b in rest})
    return unions


@pytest.mark.parametrize("seed", range(24))
def test_each_size_has_the_fewest_errors(seed):
    random = np.random.default_rng(seed)
    features, levels, largest = [(3, 4, 4), (2, 9, 3), (4, 2, 5), (2, 5, 4)][seed % 4]
    problem = random_problem(seed, rows=45, features=features, levels=levels)
    problem = replace(
        problem,
        counts=random.integers(5, size=len(problem.wanted)) * [1, 2**22][seed % 5 == 0],
        unweighted=problem.counts,
        max_length=[None, None, 2, 1, None, 3, None][seed % 7],
        min_support=[0, 0, int(random.integers(2, 20))][seed % 3],
    )
    places = np.arange(len(problem.wanted))
    unions = [np.array([*x])[:, None] >> places & 1 == 1 for x in unions_by_size(problem, largest)]
    for allowed in ALLOWED:
        on_rows = with_forbidden_rows(problem, allowed)
        judge = Errors(allowed, int(on_rows.counts[on_rows.wanted].sum()))

        def least(held, on_rows=on_rows, judge=judge):
            missed = ((~held & on_rows.wanted) @ on_rows.counts).tolist()
            made = zip(missed, ((held & ~on_rows.wanted) @ on_rows.counts).tolist(), strict=True)
            return min((judge.count(*x), sum(x)) for x in set(made) if judge.allows(*x))

        search = Exhaustive(Arrangement(on_rows, seed), allowed, Clock(600))
        found = list(islice(search.best_at_each_size(math.inf), largest + 1))
        assert [least(on_rows.covered(x)[None]) for x in found] == [least(x) for x in unions]
        for size, boxes in enumerate(found):
            assert sum(map(len, boxes)) <= size
            assert all(map(on_rows.allows, boxes))


def test_a_search_cut_short_claims_only_the_sizes_that_it_finished():
    arrangement = Arrangement(random_problem(0, rows=60, features=4, levels=5), 0)
    *short, whole = (
        list(islice(Exhaustive(arrangement, "both", Clock(600)).best_at_each_size(work), 4))
        for work in (0, 3 * 10**5, 10**6, math.inf)
    )
    assert all(0 < len(found) < len(whole) and found == whole[: len(found)] for found in short)


@pytest.mark.parametrize("most", [1, 2, 7, 30])
def test_a_precision_is_rounded_up_to_the_next_that_rows_can_have(most):
    possible = {Fraction(a, b) for b in range(1, most + 1) for a in range(b + 1)}
    for share in (Fraction(k, 211) for k in range(1, 211)):
        assert _rounded_up(share, most) == min(x for x in possible if x >= share)

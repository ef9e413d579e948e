"""Bounds from subsets of the rows, against the cheapest cover of all of them."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from rule_solvers.clock import Clock
from rule_solvers.cover import engine, subsets
from rule_solvers.problem import NoCoverError
from support.boxes import is_exact, least_cost, random_problem
from support.clocks import counting_clock


@pytest.fixture
def proved(monkeypatch):
    """Makes every table large, and lists the bounds that its subsets give."""
    bounds, solved = [], subsets.HardRows._solved

    def watched(hard_rows, work):
        try:
            return solved(hard_rows, work)
        finally:
            bounds.append(hard_rows.bound)

    monkeypatch.setattr(engine, "_LARGE_TABLE", 0)
    monkeypatch.setattr(subsets, "_FIRST_ROWS", 8)
    monkeypatch.setattr(subsets.HardRows, "_solved", watched)
    return bounds


def cheapest(problem, count_terms):
    bounds = [(d, level) for d, levels in enumerate(problem.levels) for level in range(levels)]
    costs = {}
    for size in range(4, 0, -1):
        for box in combinations(bounds, size):
            inside = problem.inside(box)
            if not inside[~problem.wanted].any() and problem.allows(box):
                costs[frozenset(np.flatnonzero(inside).tolist())] = 1 if count_terms else size
    return least_cost(costs, np.flatnonzero(problem.wanted).tolist())


@pytest.mark.parametrize("seed", range(12))
def test_subsets_alone_never_pass_the_optimum(seed, proved, monkeypatch):
    problem = random_problem(seed, rows=30, features=4, levels=2)
    problem = replace(
        problem, max_length=[None, 3, None][seed % 3], min_support=3 * (seed % 3 == 2)
    )
    count_terms, search = seed % 4 == 3, engine._search

    def only_subsets(incumbent, hard_rows, effort, seed):
        if hard_rows is None:
            search(incumbent, None, effort, seed)
        for _ in range(4):
            hard_rows.advance(10**8)

    monkeypatch.setattr(engine, "_search", only_subsets)
    monkeypatch.setattr(subsets, "_SKETCH_WORK", 10**5)
    least = cheapest(problem, count_terms)
    try:
        cover = engine.smallest_cover(problem, Clock(600), seed=seed, count_terms=count_terms)
    except NoCoverError:
        assert least == np.inf
        return
    assert is_exact(problem, cover.boxes)
    assert cover.bound == max(proved) <= least
    assert cover.bound == least or problem.min_support


def test_a_search_with_subsets_ends_alike_on_any_threads_and_may_be_cut_short(proved):
    problem = random_problem(0, rows=110, features=7, levels=3)
    alone, paired = (engine.smallest_cover(problem, Clock(600), threads=n) for n in (1, 2))
    assert alone == paired
    assert 1 < max(proved) <= alone.bound == alone.cost
    for looks in (5, 12, 30):
        cover = engine.smallest_cover(problem, counting_clock(looks))
        assert is_exact(problem, cover.boxes)
        assert cover.bound <= alone.cost

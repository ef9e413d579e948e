"""The cheapest cover: against subsets and MaxSAT, cut short, and on one thread or two."""

import math
from itertools import product

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp

from rule_solvers.clock import Clock
from rule_solvers.cover import dual_bound as packing
from rule_solvers.cover import gap_closing as proof
from rule_solvers.cover import local_search as walk
from rule_solvers.cover import workspace
from rule_solvers.cover.engine import smallest_cover
from rule_solvers.cover.gap_closing import GapCloser
from rule_solvers.cover.improvement import Improver
from rule_solvers.cover.layout import Arrangement
from rule_solvers.cover.local_search import LocalSearch
from rule_solvers.cover.pricing import BoxSearch
from rule_solvers.cover.set_cover import SetCoverSearch
from rule_solvers.cover.tie_breaking import refined
from rule_solvers.problem import BoxProblem
from rule_solvers.sat.direct import direct_cover
from support.boxes import few_wanted, is_exact, least_cost, random_problem, shortest_lengths
from support.clocks import counting_clock

PATTERNLESS = {"rows": 110, "features": 7, "levels": 3}


@pytest.fixture
def no_heuristics(monkeypatch):
    """A good heuristic hides a false proof, since the cover in hand is the best anyway."""

    def stand_still(walker, work, adopt=None):
        walker.searcher.space.tally[workspace.WORK] += work

    monkeypatch.setattr(LocalSearch, "advance", stand_still)
    monkeypatch.setattr(Improver, "advance", lambda *_: None)
    monkeypatch.setattr(Improver, "recombine", lambda *_: None)


@pytest.mark.usefixtures("no_heuristics")
@pytest.mark.parametrize("count_terms", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_the_proof_alone_reaches_the_optimum(seed, count_terms):
    problem = few_wanted(seed)
    costs = shortest_lengths(problem, range(7))
    least = least_cost(dict.fromkeys(costs, 1) if count_terms else costs, range(7))
    cover = smallest_cover(problem, Clock(600), count_terms=count_terms, seed=seed)
    assert is_exact(problem, cover.boxes)
    assert cover.cost == cover.bound == least
    assert least == (len(cover.boxes) if count_terms else sum(map(len, cover.boxes)))


@pytest.mark.parametrize("seed", range(10))
def test_the_engine_agrees_with_maxsat(seed):
    problem = random_problem(seed, rows=18, features=5, levels=3)
    ours, direct = smallest_cover(problem, Clock(600)), direct_cover(problem, Clock(600))
    assert is_exact(problem, ours.boxes)
    assert ours.cost == ours.bound == direct.cost == direct.bound


@pytest.mark.parametrize("seed", range(8))
def test_closing_a_gap_agrees_with_the_walk(seed, request):
    problem = random_problem(seed, **PATTERNLESS)
    walked = smallest_cover(problem, Clock(600), seed=seed)
    request.getfixturevalue("no_heuristics")
    proved = smallest_cover(problem, Clock(600), seed=seed + 1)
    assert is_exact(problem, proved.boxes)
    assert walked.cost == walked.bound == proved.cost == proved.bound


@pytest.mark.parametrize("seed", range(4))
def test_a_search_cut_short_is_exact_and_its_bound_true(seed):
    problem = random_problem(seed, **PATTERNLESS)
    least = smallest_cover(problem, Clock(600)).cost
    # Solvers also look at the clock by time, so stop ever later until a proof is caught midway.
    covers, looks = [], 0
    while looks < 1000 and not any(1 < cover.bound < cover.cost for cover in covers):
        covers.append(smallest_cover(problem, counting_clock(looks)))
        looks += 3 + looks // 8
    covers += [smallest_cover(problem, Clock(600), work=10**power) for power in range(5, 8)]
    assert any(1 < cover.bound < cover.cost for cover in covers)
    for cover in covers:
        assert is_exact(problem, cover.boxes)
        assert cover.bound <= least <= cover.cost == sum(map(len, cover.boxes))


@pytest.mark.parametrize("seed", range(3))
def test_a_finished_search_does_not_depend_on_the_threads(seed):
    problem = random_problem(seed, **PATTERNLESS)
    alone, *paired = (smallest_cover(problem, Clock(600), threads=n) for n in (1, 2, 2))
    assert paired == [alone, alone]


def test_a_problem_too_large_to_prove_still_improves():
    problem = random_problem(0, rows=1200, features=5, levels=4)
    first, later = (smallest_cover(problem, Clock(600), work=work) for work in (0, 12 * 10**8))
    assert is_exact(problem, later.boxes)
    assert 0.9 * later.cost < later.bound <= later.cost < 0.8 * first.cost


@pytest.mark.parametrize("seed", range(6))
def test_refining_keeps_the_cover_and_its_cost_and_fits_the_probes_better(seed):
    everything = random_problem(seed, rows=3000, features=4, levels=30)
    ranks = everything.ranks
    wanted = (ranks[0] <= 12) & (ranks[1] > 9) | (ranks[2] <= 6) & (ranks[3] <= 20)
    probes = BoxProblem(ranks, everything.levels, wanted, everything.counts)
    problem = probes.restricted(np.arange(30))
    cover = smallest_cover(problem, Clock(600), seed=seed).boxes
    options = {"effort": 1, "count_terms": False, "seed": seed}
    better = refined(problem, cover, probes, Clock(600), **options)
    assert is_exact(problem, better)
    assert sum(map(len, better)) == sum(map(len, cover))
    before, after = (probes.counts[probes.covered(b) != wanted].sum() for b in (cover, better))
    assert after < before
    assert refined(problem, cover, probes, Clock(0), **options) == cover


def test_a_walk_that_drifts_from_a_large_cover_returns_to_it(monkeypatch):
    monkeypatch.setattr(walk, "_MANY_BOXES", 50)
    monkeypatch.setattr(walk, "_ADRIFT", 0)
    problem = random_problem(0, rows=1200, features=5, levels=4)
    arrangement = Arrangement(problem, 0)
    walker = LocalSearch(BoxSearch(arrangement.layout, 0), len(problem.wanted), count_terms=False)
    best = walker.advance(2 * 10**8)
    assert is_exact(problem, arrangement.sparse(best))
    assert len(walker.missed)
    walker.advance(0)
    assert len({*arrangement.sparse(best)} ^ {*arrangement.sparse(walker.boxes)}) == 1


def all_terms_problem(seed, columns):
    """Most rows of some binary columns with random labels; and every sound term's rows and cost."""
    random = np.random.default_rng(seed)
    values = np.array(list(product([0, 1], repeat=columns)))
    values = values[random.random(len(values)) < 0.8]
    wanted = random.random(len(values)) < 0.5
    terms = np.array(list(product([0, 1, 2], repeat=columns)))
    inside = ((terms[:, None] == values) | (terms[:, None] == 2)).all(axis=2)
    sound = ~inside[:, ~wanted].any(axis=1)
    ranks = np.concatenate([values.T, 1 - values.T]).astype(np.int16)
    problem = BoxProblem(ranks, np.ones(2 * columns, np.int32), wanted, np.ones(len(values), int))
    return problem, inside[sound][:, wanted].T, (terms[sound] != 2).sum(axis=1)


@pytest.mark.usefixtures("no_heuristics")
@pytest.mark.parametrize("seed", range(4))
def test_packings_of_fewer_rows_give_true_bounds(seed, monkeypatch):
    problem, held, prices = all_terms_problem(seed, 7)
    relaxed = milp(prices, constraints=LinearConstraint(held, lb=1)).fun
    advance, totals = packing.Packer.advance, []

    def with_room_for_a_third(packer, work):
        packer._reach = len(held) // 3, work
        advance(packer, work)
        totals.append(packer.best.total / packer._generator.unit)

    monkeypatch.setattr(packing.Packer, "advance", with_room_for_a_third)
    cover = smallest_cover(problem, Clock(600), work=2 * 10**8)
    assert relaxed / 2 < max(totals) < relaxed - 1
    assert cover.bound == math.ceil(max(totals))


@pytest.mark.parametrize("way", ["heuristics", "proof", "cuts"])
@pytest.mark.parametrize(
    ("seed", "columns"),
    [
        (18, 6),
        (52, 6),
        (83, 6),
        (95, 6),
        (2, 7),
        (29, 7),
        (43, 7),
        (50, 7),
        (53, 7),
        (10, 8),
        (12, 8),
        (14, 8),
    ],
)
def test_an_optimum_above_the_lp_is_proved_by_closing_the_gap(
    seed, columns, way, request, monkeypatch
):
    problem, held, prices = all_terms_problem(seed, columns)
    covering = LinearConstraint(held, lb=1)
    relaxed, whole = (milp(prices, constraints=covering, integrality=i).fun for i in (0, 1))
    assert math.ceil(relaxed - 1e-6) < round(whole)
    raised, advance = [], GapCloser.advance

    def watched(closer, weights, work):
        before = closer._generator.incumbent.bound
        try:
            advance(closer, weights, work)
        finally:
            raised.append(closer._generator.incumbent.bound - before)

    monkeypatch.setattr(GapCloser, "advance", watched)
    if way == "proof":
        request.getfixturevalue("no_heuristics")
    if way == "cuts":
        monkeypatch.setattr(SetCoverSearch, "advance", lambda _, work: (None, work))
        monkeypatch.setattr(proof, "_PATIENCE", 0)
        monkeypatch.setattr(proof, "_MOST_COLUMNS_FOR_A_ROW", 1000)
    cover = smallest_cover(problem, Clock(600), seed=seed)
    assert is_exact(problem, cover.boxes)
    assert cover.cost == cover.bound == round(whole)
    assert sum(raised) >= round(whole) - math.ceil(relaxed - 1e-6)

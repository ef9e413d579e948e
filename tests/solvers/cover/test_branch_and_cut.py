"""Branch and cut against a MIP solver, and its steps against the checker of proof files."""

import math

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp

from extract_rules.check import checker
from rule_solvers.clock import Clock
from rule_solvers.cover import branch_and_cut
from rule_solvers.cover.branch_and_cut import BranchAndCut, Cut

UNIT = 2**20


def sparse_problem(seed):
    """Columns of two to four rows make many odd cycles, and so a gap."""
    random, held = np.random.default_rng(seed), np.zeros((90, 36), dtype=bool)
    for index, column in enumerate(held):
        column[[index % 36, *random.integers(36, size=random.integers(1, 4))]] = True
    prices = held.sum(axis=1) + random.integers(2, 4, len(held))
    least = milp(prices, constraints=LinearConstraint(held.T, lb=1), integrality=1).fun
    return held, prices, round(least)


def searched(held, prices, limit):
    search, best = BranchAndCut(held, prices, limit, UNIT), None
    while not search.finished:
        found, _ = search.advance(Clock(math.inf))
        best = best if found is None else found
    return search, best


def replay(held, prices, bound, steps):
    """Each column is a term whose bounds shut out the rows that it lacks."""
    rows = held.shape[1]
    proof = {
        "rows": list(range(rows)),
        "weights": [0] * rows,
        "unit": UNIT,
        "terms": [[[column, 0]] * int(price) for column, price in enumerate(prices)],
        "cover": [step if isinstance(step, int) else vars(step) for step in steps],
    }
    claim, ranks = {"objective": "literals", "bound": bound}, (~held.T).astype(np.int16)
    checker.LowerBound(ranks, np.ones(rows, dtype=bool), claim, proof)._check_covers()


@pytest.mark.parametrize("seed", range(10))
def test_the_cheapest_cover_is_found_and_no_cheaper_one_claimed(seed, monkeypatch):
    if seed % 2:
        # Hardly any cuts, so that branching has to do the rest.
        monkeypatch.setattr(branch_and_cut, "_ROUNDS_FOR_A_GAIN", 0)
    held, prices, least = sparse_problem(seed)
    search, best = searched(held, prices, least + 3)
    assert held[best].any(axis=0).all()
    assert search.bound <= prices[best].sum() == least == search.limit + 1
    search, best = searched(held, prices, least - 1)
    assert best is None
    replay(held, prices, least, search.steps)
    with pytest.raises(checker.RejectedError):
        replay(held, prices, least + 1, search.steps)


def test_cuts_raise_the_bound_above_the_lp_and_their_proof_needs_them():
    raised = 0
    for seed in range(8):
        held, prices, least = sparse_problem(seed)
        relaxed = milp(prices, constraints=LinearConstraint(held.T, lb=1)).fun
        search, _ = searched(held, prices, least - 1)
        if search.bound > math.ceil(relaxed - 1e-6):
            raised += 1
            idle = [Cut(step.lines[:1]) if isinstance(step, Cut) else step for step in search.steps]
            with pytest.raises(checker.RejectedError):
                replay(held, prices, least, idle)
    assert raised >= 2

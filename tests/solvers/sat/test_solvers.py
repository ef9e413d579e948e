"""MaxSAT, the direct encoding and formula trees on random problems, finished or cut short."""

import itertools
import math
import random

import numpy as np
import pytest

from extract_rules.logic.features import Feature
from extract_rules.logic.literals import Literal
from extract_rules.logic.table import Table
from extract_rules.search.binning import bin_rows
from extract_rules.trees.grid import Grid
from rule_solvers.problem import BoxProblem
from rule_solvers.sat import clauses, direct, maxsat
from rule_solvers.sat.clauses import Cnf
from rule_solvers.sat.direct import direct_cover
from rule_solvers.sat.factoring import factored, leaves, truth
from rule_solvers.sat.formula_trees import smaller_formula
from rule_solvers.sat.greedy import greedy_boxes
from rule_solvers.sat.maxsat import minimise
from rule_solvers.sat.solver import Solver
from support.brute_force import BruteForce
from support.clocks import counting_clock


def random_labelling(seed, rows, features=4, levels=3):
    """Labels with no pattern, on which greedy covers are often not the smallest."""
    generator = np.random.default_rng(seed)
    values = np.unique(generator.integers(levels, size=(rows, features)), axis=0).astype(float)
    wanted = generator.permutation(len(values)) < len(values) // 2
    table = Table({f"f{i}": values[:, i] for i in range(features)}, len(values))
    letters = [
        Literal(name, "<=", cut + 0.5) for name in table.columns for cut in range(levels - 1)
    ]
    grid = Grid([Feature(name) for name in table.columns], letters)
    return bin_rows(grid, letters, grid.cells(table), wanted).boxes, BruteForce(
        letters, table, wanted
    )


@pytest.mark.parametrize("cores_only", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_minimise_with_lazy_clauses(seed, cores_only, monkeypatch):
    if cores_only:
        monkeypatch.setattr(maxsat, "_MAX_COUNTER_SIZE", 0)
    choose, literals = random.Random(seed), [*range(1, 9), *range(-8, 0)]
    hard = [choose.sample(literals, 3) for _ in range(15 + 3 * seed)]
    costly = choose.choices(literals, k=14)
    worlds = itertools.product(*((v, -v) for v in range(1, 9)))
    costs = [sum(x in w for x in costly) for w in worlds if all(set(c) & set(w) for c in hard)]
    for looks in (math.inf, 3, 10, 30, 60):
        cnf = Cnf(8, hard[:8])

        def accept(model, cnf=cnf):
            broken = [clause for clause in hard if not any(x in model for x in clause)]
            cnf.extend(broken[:1])
            return not broken

        found = minimise(cnf, costly, counting_clock(looks), accept=accept)
        assert found.bound <= min(costs, default=math.inf) <= (found.cost or math.inf)
        assert found.assignment is None or accept(found.assignment)
        assert found.finished or looks < math.inf
        assert not found.finished or found.cost == min(costs, default=None)


@pytest.mark.parametrize("most", range(5))
def test_at_most(most):
    cnf = Cnf(4)
    cnf.at_most(most, [1, 2, 3, 4])
    solver = Solver(cnf)
    for world in itertools.product(*((v, -v) for v in range(1, 5))):
        assert (solver.solve(world, counting_clock()) is not None) == (
            sum(v > 0 for v in world) <= most
        )


@pytest.mark.parametrize("objective", ["literals", "terms"])
@pytest.mark.parametrize("seed", range(8))
def test_the_direct_cover_is_valid_and_its_bound_true_whenever_it_stops(seed, objective):
    problem, brute = random_labelling(seed, rows=18)
    least = brute.strong("dnf", objective)
    for looks in (math.inf, 0, 20, 100, 300):
        cover = direct_cover(problem, counting_clock(looks), count_terms=objective == "terms")
        assert (problem.covered(cover.boxes) == problem.wanted).all()
        assert cover.cost == sum(1 if objective == "terms" else len(box) for box in cover.boxes)
        assert cover.bound <= least <= cover.cost
        assert looks < math.inf or cover.bound == cover.cost


def test_the_best_cover_may_have_more_terms_than_the_first(monkeypatch):
    """Two single literals beat one term of three, which the search is made to start from."""
    rows = [[1, 0, 1, 1, 1], [0, 1, 1, 1, 1], [0, 0, 0, 1, 1], [0, 0, 1, 0, 1], [0, 0, 1, 1, 0]]
    ones, wanted = np.array(rows, dtype=np.int32).T, np.arange(5) < 2
    problem = BoxProblem(
        np.vstack([1 - ones, ones]), np.ones(10, np.int32), wanted, np.ones(5, int)
    )
    monkeypatch.setattr(direct, "greedy_boxes", lambda *_: (((2, 0), (3, 0), (4, 0)),))
    cover = direct_cover(problem, counting_clock())
    assert (len(cover.boxes), cover.cost, cover.bound) == (2, 2, 2)


def test_an_encoding_too_large_for_memory_leaves_a_valid_cover(monkeypatch):
    problem, brute = random_labelling(0, rows=24)
    monkeypatch.setattr(clauses, "MAX_LITERALS", 150)
    cover = direct_cover(problem, counting_clock())
    assert (problem.covered(cover.boxes) == problem.wanted).all()
    assert cover.bound < brute.strong() <= cover.cost


@pytest.mark.parametrize("seed", range(12))
def test_formula_trees_find_and_prove_the_smallest(seed):
    problem, brute = random_labelling(seed, rows=9, features=3)
    least = brute.any_formula(most=5)
    for looks in (math.inf, 15, 60):
        node, bound = smaller_formula(problem, 6, counting_clock(looks))
        assert bound <= (least or 6)
        assert node is None or (truth(problem, node) == problem.wanted).all()
        assert looks < math.inf or (bound, node and leaves(node)) == (least or 6, least)


@pytest.mark.parametrize("seed", range(6))
def test_factoring_keeps_the_rows_and_saves_literals(seed):
    problem, _ = random_labelling(seed, rows=100, levels=4)
    boxes = greedy_boxes(problem, counting_clock())
    for looks in (math.inf, 0, 30, 150):
        node = factored(problem, boxes, counting_clock(looks))
        assert (truth(problem, node) == problem.wanted).all()
        assert leaves(node) < sum(map(len, boxes))

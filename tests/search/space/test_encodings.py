"""The clauses, against plain arithmetic: sums, the vote with its near ties, and DIMACS."""

import json
from itertools import product

import numpy as np
import pytest
from pysat.formula import CNF
from pysat.solvers import Glucose4

from extract_rules.documents import converted
from extract_rules.jobs.formula.dimacs import class_dimacs
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import And
from extract_rules.logic.literals import Literal
from extract_rules.logic.stored import StoredFormula
from extract_rules.logic.table import holds
from extract_rules.search.space import vote_cnf
from extract_rules.search.space.space_problem import space_problems
from extract_rules.trees.vote import ProbabilityVote, Vote
from rule_solvers.clock import Clock, UndecidedError
from rule_solvers.sat.clauses import Circuit
from rule_solvers.sat.solver import Solver
from rule_solvers.sat.sums import at_most, at_most_in_binary
from support.small_spaces import ensemble_of, random_world, world_of


@pytest.mark.parametrize("seed", range(24))
def test_a_limit_on_a_sum(seed):
    random, clock, cnf = np.random.default_rng(seed), Clock(600), Circuit()
    values = [np.unique(random.integers(1, 40, 3)).tolist() for _ in range(1 + seed % 4)]
    ladders = [{value: cnf.new() for value in some} for some in values]
    limit = int(random.integers(-1, sum(map(max, values)) + 2))
    whole, is_exact = at_most(cnf, ladders, limit, clock)
    coarse, claims_exact = at_most(cnf, ladders, limit, clock, rungs=2)
    binary = at_most_in_binary(cnf, ladders, limit, clock)
    assert is_exact
    solver = Solver(cnf)
    for addends in product(*([0, *some] for some in values)):
        pairs = zip(addends, ladders, strict=True)
        fixed = [x for addend, ladder in pairs for rung, x in ladder.items() if rung <= addend]
        within = sum(addends) <= limit
        assert (solver.solve([whole, *fixed], clock) is not None) == within
        assert (solver.solve([binary, *fixed], clock) is not None) == within
        if within or claims_exact:
            assert (solver.solve([coarse, *fixed], clock) is not None) == within


def pigeons(holes, conflicts=None):
    cnf = Circuit()
    seats = [[cnf.new() for _ in range(holes)] for _ in range(holes + 1)]
    for index, pigeon in enumerate(seats):
        cnf.add(*pigeon)
        for other, hole in product(seats[:index], range(holes)):
            cnf.add(-pigeon[hole], -other[hole])
    return Solver(cnf, conflicts)


def test_a_solver_out_of_effort_or_time_does_not_claim_a_refutation():
    solver = pigeons(7)
    with pytest.raises(UndecidedError):
        solver.solve([], Clock(600), effort=50)
    assert solver.solve([], Clock(600)) is None
    with pytest.raises(UndecidedError):
        pigeons(7, conflicts=5).solve([], Clock(600))
    with pytest.raises(TimeoutError):
        pigeons(20).solve([], Clock(0.05))


@pytest.mark.parametrize("seed", range(20))
def test_the_solver_alone_finds_exactly_the_points_of_each_side(seed, monkeypatch):
    monkeypatch.setattr(vote_cnf, "_RUNGS", (1, 24)[seed % 2])
    world, clock = random_world(seed), Clock(600)
    label = seed % len(world.labels)
    problem = space_problems(world.setting, world.setting.class_target(label), 0, clock).wide
    points = problem.space.grid.cells(world.inputs)
    for inside in (True, False):
        side_search = problem.side_search(inside)
        for point, predicted in zip(points, world.predicted, strict=True):
            term = problem.space.term(problem.space.tightest(point))
            found = side_search.by_sat.solve(
                [side_search.by_sat.condition(x, clock) for x in term], clock
            )
            assert (found is not None) == ((predicted == label) == inside)
            assert (side_search.search(And(term), clock) is None) == (found is None)


def stump_world(constants, last, vote):
    """Constant trees, and a last one that gives `last` where x <= 0 and all to class 0 beyond."""
    trees = [*map(np.array, constants), (0, np.array(last), np.array([9.0, 0.0]))]
    return world_of(ensemble_of([Feature("x")], [Literal("x", "<=", 0.0)], trees, vote), [[0, 1]])


_FRACTIONS = [(1 - p, p) for p in (1 / 2, 1, 0, 1 / 2)] + [(4 / 7, 3 / 7)]
_TINY = float(np.float32(2**-25))


@pytest.mark.parametrize(
    ("constants", "last", "vote", "winner"),
    [
        # These tie as fractions, and float64 gives the second class the lead.
        (_FRACTIONS, (3 / 7, 4 / 7), Vote((0.0, 0.0), divisor=6), 1),
        ([(1.0, 0.0)], (0.0, 1.0), Vote((0.0, 0.0), divisor=2), 0),
        ([(1.0, 0.0)], (0.0, 1.0), Vote((0.0, 0.0), ties="last"), 1),
        ([(1.0, 1.0)], (0.0, _TINY), Vote((0.0, 0.0)), 1),
        ([(1.0, 1.0)], (0.0, _TINY), Vote((0.0, 0.0), precision="float32"), 0),
        # Single precision loses every one of the first class's small gains.
        ([(_TINY, 0.0)] * 200, (0.0, 2**-22), Vote((1.0, 1.0), precision="float32"), 1),
    ],
)
def test_near_ties_go_as_the_models_own_arithmetic_has_them(constants, last, vote, winner):
    world, clock = stump_world(constants, last, vote), Clock(600)
    assert world.predicted.tolist() == [winner, 0]
    side_search = space_problems(
        world.setting, world.setting.class_target(1), 0, clock
    ).wide.side_search(inside=True)
    assert (side_search.by_sat.solve([], clock) is not None) == (winner == 1)
    assert world.ask(1, weak="right")[0].status == ("optimal" if winner else "none")
    assert world.ask(0, weak="right")[0].size == winner


def test_a_class_that_trails_but_ties_in_probability_is_found():
    trees = [np.array([0.0, 2**-40])]
    vote = ProbabilityVote((0.0, 0.0), precision="float32")
    world, clock = world_of(ensemble_of([Feature("x")], [], trees, vote), [[0]]), Clock(600)
    assert vote.winners(np.array(trees)).tolist() == [0]
    assert (
        space_problems(world.setting, world.setting.class_target(0), 0, clock)
        .wide.side_search(inside=True)
        .by_sat.solve([], clock)
        is not None
    )
    (rule,) = world.ask(0, weak="right")
    assert (rule.status, rule.size) == ("optimal", 0)


@pytest.mark.parametrize("seed", range(20))
def test_dimacs_is_satisfiable_on_the_class_and_says_when_it_rounds(seed):
    world = random_world(seed)
    text = class_dimacs(world.setting, world.setting.class_target(1), Clock(600))
    table = [line.split(" ", 3)[2:] for line in text.splitlines() if line.startswith("c letter ")]
    truths = {
        int(n): holds(converted(json.loads(x), StoredFormula).literal({}), world.inputs)
        for n, x in table
    }
    is_exact = "c Exact:" in text
    assert is_exact != ("c Rounded:" in text)
    assert is_exact == (seed % 5 == 0)
    totals = _totals(world)
    with Glucose4(CNF(from_string=text).clauses) as solver:
        for row, predicted in enumerate(world.predicted):
            satisfiable = solver.solve([n if truth[row] else -n for n, truth in truths.items()])
            is_near_tie = totals[row].max() - totals[row, 1] < 1e-4
            if predicted == 1 or is_exact or not is_near_tie:
                assert satisfiable == (predicted == 1)


def _totals(world):
    predictor = world.setting.predictor
    cells = predictor.grid.cells(world.inputs)
    return predictor.totals(cells)


def test_dimacs_stays_small_where_the_class_formula_is_astronomical():
    features = [Feature(f"x{index}") for index in range(101)]
    letters = [Literal(feature.name, "<=", 0.0) for feature in features]
    trees = [(index, np.array([1.0, 0.0]), np.array([0.0, 1.0])) for index in range(101)]
    ensemble = ensemble_of(features, letters, trees, Vote((0.0, 0.0)))
    setting = world_of(ensemble, [[0]] * 101).setting
    text = class_dimacs(setting, setting.class_target(1), Clock(600))
    clauses = CNF(from_string=text).clauses
    assert len(clauses) < 101**2
    with Glucose4(clauses) as solver:
        assert solver.solve([*range(2, 52)])
        assert not solver.solve([*range(2, 53)])

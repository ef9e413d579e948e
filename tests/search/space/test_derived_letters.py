"""Theories that shorten rules, linear tests, and named functions."""

import numpy as np
import pytest

from extract_rules.logic.features import Feature
from extract_rules.logic.literals import Function, Linear, Literal
from extract_rules.logic.syntax.reading import read_theory
from extract_rules.logic.table import holds
from extract_rules.trees.vote import Vote
from support.small_spaces import ensemble_of, random_ensemble, world_of

NO, YES = np.array([1.0, 0.0]), np.array([0.0, 1.0])
FEATURES = [Feature("x"), Feature("y")]
SUM = Linear((("x", 1.0), ("y", 1.0)))
SQUARE = Function("square", ("x",), np.square)
QUARTERS = np.arange(-3, 5.1, 0.25)


def one_tree(letters, tree, *lines, values=QUARTERS, **options):
    ensemble = ensemble_of(FEATURES, letters, [tree], Vote((0.0, 0.0)))
    theory = read_theory(list(lines), FEATURES)
    return world_of(ensemble, [values, values], theory, **options)


@pytest.mark.parametrize("weak", [None, "right", "left"])
def test_an_implication_makes_a_rule_shorter(weak):
    letters = [Literal("x", "<=", 0.0), Literal("y", "<=", 0.0)]
    tree = (0, NO, (1, NO, YES))
    assert one_tree(letters, tree).ask(1, weak=weak)[0].size == 2
    (rule,) = one_tree(letters, tree, "x > 0 -> y > 0").ask(1, weak=weak)
    assert (rule.status, rule.terms) == ("optimal", ((Literal("x", ">", 0.0),),))


def test_a_linear_test_that_follows_from_two_bounds_is_left_out():
    letters = [Literal("x", "<=", 1.0), Literal("y", "<=", 1.0), Literal(SUM, "<=", 2.0)]
    tree = (0, NO, (1, NO, (2, NO, YES)))
    (rule,) = one_tree(letters, tree).ask(1)
    assert (rule.status, rule.size) == ("optimal", 2)
    assert "exact arithmetic" in rule.notes[-1]


def test_a_class_that_needs_clashing_linear_tests_is_never_predicted():
    letters = [Literal("x", "<=", 1.0), Literal("y", "<=", 1.0), Literal(SUM, "<=", 2.0)]
    world = one_tree(letters, (0, (1, (2, NO, YES), NO), NO))
    assert world.ask(1, weak="right")[0].status == "none"


def test_whole_numbers_and_linear_statements_bear_on_each_other():
    letters = [Literal("x", "<=", 0.0), Literal("y", "<=", 0.0)]
    tree = (0, NO, (1, NO, YES))
    assert one_tree(letters, tree, "x + y < 2").ask(1, weak="right")[0].size == 2
    whole = one_tree(letters, tree, "x + y < 2", "integer x, y")
    assert whole.ask(1, weak="right")[0].status == "none"


@pytest.mark.parametrize("seed", range(10))
def test_oblique_forests_against_enumeration(seed):
    random = np.random.default_rng(seed)
    subjects = ["x", "y", SUM, Linear((("x", 1.0), ("y", -1.0)))]
    letters = [Literal(s, "<=", float(random.integers(2)), seed % 4 == 1) for s in subjects]
    ensemble = random_ensemble(random, FEATURES, letters, "hard", 2, trees=3)
    # Every corner of these lines lies on a half, so eighths meet every face between them.
    values = [*np.arange(-3, 4, 0.125), *[np.nan] * (seed % 2)]
    world = world_of(ensemble, [values, values], allow_missing=bool(seed % 2))
    label = world.predicted[0]
    brute = world.brute(label)
    (strong,), (right,) = world.ask(label), world.ask(label, weak="right")
    assert (strong.status, strong.size) == ("optimal", brute.strong())
    assert brute.where(strong.formula) == brute.inside
    assert (right.status, right.size) == ("optimal", brute.right()[0])
    assert brute.is_right(right.formula)


def big_and_with_a_big_square(*lines):
    """In truth `x > 2` alone decides, which only the function's code could show."""
    letters = [Literal("x", "<=", 2.0), Literal(SQUARE, "<=", 1.0)]
    return one_tree(letters, (0, NO, (1, NO, YES)), *lines)


@pytest.mark.parametrize("weak", [None, "right", "left"])
def test_an_input_that_may_not_exist_proves_nothing(weak):
    world = big_and_with_a_big_square()
    (rule,) = world.ask(1, weak=weak)
    assert (rule.status, rule.size) == ("feasible", 2)
    assert (rule.lower_bound or 0) <= 1
    assert (holds(rule.formula, world.inputs) == (world.predicted == 1)).all()
    assert "named functions" in rule.notes[-1]
    if weak != "left":
        assert world.ask(1, weak=weak, max_size=1)[0].status == "unknown"


@pytest.mark.parametrize("weak", [None, "right", "left"])
def test_a_function_of_a_few_values_is_known_in_full(weak):
    (rule,) = big_and_with_a_big_square("integer x", "-3 <= x <= 5").ask(1, weak=weak)
    assert (rule.status, rule.size) == ("optimal", 1)


@pytest.mark.parametrize("weak", [None, "right", "left"])
def test_a_rule_is_optimal_when_all_its_counterexamples_exist(weak):
    letters = [Literal("y", "<=", 2.0), Literal(SQUARE, "<=", 1.0)]
    (rule,) = one_tree(letters, (0, NO, (1, NO, YES))).ask(1, weak=weak)
    assert (rule.status, rule.size) == ("optimal", 2)


def test_a_term_that_no_known_input_satisfies_is_neither_a_rule_nor_ruled_out():
    world = one_tree([Literal(SQUARE, "<=", -1.0)], (0, YES, NO))
    assert world.ask(1, weak="right")[0].status == "unknown"
    assert world.ask(0, weak="left")[0].status != "optimal"

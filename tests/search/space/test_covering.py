"""Right rules on every input under a budget, a least coverage, or with columns left out."""

import math
from dataclasses import replace

import numpy as np
import pytest

from extract_rules.errors import InputError
from extract_rules.logic import formulas
from extract_rules.logic.table import holds
from support.brute_force import BruteForce
from support.clocks import counting_clock
from support.small_spaces import World, random_world


def with_every_row(seed):
    world = random_world(seed)
    label = np.bincount(world.predicted).argmax()
    return World(replace(world.setting, rows=world.inputs), world.inputs), label


def most_covered(brute, budget):
    """By trying every set of sound terms."""
    sound = [(term, size) for term, size in brute.terms.items() if not term & brute.outside]
    least = {0: 0}
    for term, size in sound:
        for held, used in list(least.items()):
            if used + size <= min(budget, least.get(held | term, budget)):
                least[held | term] = used + size
    return max(held.bit_count() for held in least)


@pytest.mark.parametrize("budget", [1, 4])
@pytest.mark.parametrize("seed", range(6))
def test_a_budget_is_kept_and_its_claims_are_true(seed, budget):
    world, label = with_every_row(seed)
    brute, (rule,) = world.brute(label), world.ask(label, weak="right", budget=budget)
    most = most_covered(brute, budget)
    if not most:
        assert rule.status == "none"
        return
    assert brute.is_right(rule.formula) and rule.size <= budget
    assert 0.8 * most <= rule.coverage.covered <= most <= rule.objective.bound
    assert rule.status != "optimal" or rule.coverage.covered == most


@pytest.mark.parametrize("share", [0.5, 1.0])
@pytest.mark.parametrize("seed", range(6))
def test_a_least_coverage_is_reached(seed, share):
    world, label = with_every_row(seed)
    brute, (rule,) = world.brute(label), world.ask(label, weak="right", min_coverage=share)
    needed = math.ceil(share * (world.predicted == label).sum())
    assert brute.is_right(rule.formula) and holds(rule.formula, world.inputs).sum() >= needed
    assert not rule.lower_bound or most_covered(brute, rule.lower_bound - 1) < needed


@pytest.mark.parametrize("looks", [0, 10, 40, 150, 600])
def test_a_covering_that_is_cut_short_is_sound(looks):
    world, label = with_every_row(0)
    (rule,) = world.ask(label, counting_clock(looks), weak="right", budget=5)
    assert rule.status != "none"
    assert rule.formula is None or world.brute(label).is_right(rule.formula)


def test_a_budget_needs_rows():
    with pytest.raises(InputError, match="`budget` needs rows"):
        random_world(0).ask(0, weak="right", budget=3)


@pytest.mark.parametrize("row", [None, 0])
@pytest.mark.parametrize("seed", range(8))
def test_the_shortest_rule_without_a_column(seed, row):
    world, _ = with_every_row(seed)
    label, letters = world.predicted[0], [x for x in world.setting.letters if x.feature != "y"]
    brute = BruteForce(letters, world.inputs, world.predicted == label)
    sizes = [
        size
        for term, size in brute.terms.items()
        if term and not term & brute.outside and (row is None or term & 1)
    ]
    (rule,) = world.ask(label, weak="right", exclude=["y"], row=row)
    assert (rule.status, rule.size) == (("optimal", min(sizes)) if sizes else ("none", None))
    assert not sizes or "y" not in formulas.columns(rule.formula)

"""The search that rules out short terms by pinning columns, against trying every term."""

import math
from functools import cache
from itertools import count

import numpy as np
import pytest

from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import And
from extract_rules.logic.literals import Literal
from extract_rules.search.space.space_problem import space_problems
from extract_rules.search.space.terms import shortest_term
from rule_solvers.clock import Clock, UndecidedError
from rule_solvers.terms.length_bound import PinSearch
from support.small_spaces import COLOURS, VOTES, random_ensemble, world_of

FOREVER = Clock(math.inf)


@cache
def world(seed):
    """Random leaves make intervals pay. Odd seeds have a category and missing values."""
    random, is_mixed = np.random.default_rng(seed), seed % 2 == 1
    features = [Feature(name, accepts_missing=is_mixed and name == "a") for name in "abc"]
    letters = [
        Literal(name, "<=", cut, is_mixed and name == "a" and random.random() < 0.5)
        for name in "abc"
        for cut in (0.5, 1.5, 2.5, 3.5)
    ]
    values = [[0, 1, 2, 3, 4, *[np.nan] * x.accepts_missing] for x in features]
    if is_mixed:
        features.append(Feature("colour", COLOURS))
        letters += [Literal("colour", "==", colour) for colour in COLOURS]
        values.append([*COLOURS, None])
    else:
        features.append(Feature("d"))
        letters.append(Literal("d", "<=", 0.5))
        values.append([0, 1])
    ensemble = random_ensemble(random, features, letters, VOTES[seed % 5], 2 + seed % 3 // 2, 12, 3)
    return world_of(ensemble, values, allow_missing=is_mixed)


def searches(seed):
    """For each class that is predicted: its space, its search, and the brute force."""
    setting = world(seed).setting
    for label in set(world(seed).predicted):
        problem = space_problems(setting, setting.class_target(label), 0, FOREVER).wide
        yield problem.space, shortest_term(problem, problem, inside=True), world(seed).brute(label)


@pytest.mark.parametrize("seed", range(15))
def test_pins_rule_out_only_lengths_with_no_sound_term(seed):
    for space, search, brute in searches(seed):
        language, unwanted = search.language, search.sides.unwanted()
        pins = PinSearch(language, search.sides.wanted(), unwanted)
        for length in range(len(language.free) + 1):
            if (term := pins.sound_term(length, FOREVER, math.inf)) is not None:
                break
        assert brute.is_right(And(space.term(language.sparse(term))))
        assert length <= brute.right()[0]
        # With thresholds alone, a pin costs just its literals.
        assert seed % 2 or length == language.length(term) == brute.right()[0]


@pytest.mark.parametrize("seed", range(4))
def test_a_search_that_is_cut_short_again_and_again_loses_no_term(seed):
    for _, search, brute in searches(seed):
        unwanted = search.sides.unwanted()
        pins, length = PinSearch(search.language, search.sides.wanted(), unwanted), brute.right()[0]
        found = []
        for work in count(10_000, 10_000):
            try:
                found.append(pins.sound_term(length, FOREVER, unwanted.effort.spent + work))
            except UndecidedError:
                continue
            if len(found) == 3:
                break
        assert found[0] is not None
        assert all(np.array_equal(term, found[0]) for term in found)

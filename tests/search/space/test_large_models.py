"""What keeps searches on large models short, and what is left when they are stopped."""

import threading
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from extract_rules.search.question import Question
from extract_rules.search.space import terms
from extract_rules.search.space.space_problem import space_problems
from extract_rules.search.space.terms import TermSearch
from extract_rules.tables.reading import read_table
from extract_rules.trees.ensemble import LEAF
from rule_solvers.clock import Clock
from support.brute_force import BruteForce
from support.settings import setting_of
from support.small_spaces import World


def ten_classes(seed, trees):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.integers(3, size=(40, 3)), columns=list("abc"), dtype=float)
    labels = (3 * rows.a + rows.b + (random.random(40) < 0.3) * rows.c).astype(int)
    return RandomForestClassifier(trees, random_state=seed).fit(rows, labels)


@pytest.mark.parametrize("seed", range(3))
def test_right_rules_among_many_classes_agree_with_predict(seed):
    forest = ten_classes(seed, trees=5)
    assert len(forest.classes_) > 8
    every = pd.DataFrame(product(np.arange(0, 2.1, 0.25), repeat=3), columns=list("abc"))
    world = World(setting_of(forest), read_table(every))
    for index in (1, 7):
        in_class = forest.predict(every) == forest.classes_[index]
        brute = BruteForce(world.setting.letters, world.inputs, in_class)
        (rule,) = world.ask(index, weak="right")
        assert (rule.status, rule.size) == ("optimal", brute.right()[0])
        assert not brute.where(rule.formula) & brute.outside


@pytest.mark.parametrize("seed", range(3))
def test_a_tightened_level_is_the_next_that_the_steps_allow(seed):
    setting = setting_of(ten_classes(seed, trees=2))
    forest = setting.predictor.forest
    leaves = np.flatnonzero(forest.nodes[:, 0] == LEAF)
    first, second = np.split(leaves, [np.searchsorted(leaves, forest.roots[1])])
    for (inequality,) in setting.class_target(3).inequalities(inside=False):
        sums = (inequality.gains[first, None] + inequality.gains[second]).ravel()
        step, level = np.gcd.reduce(sums - sums[0]), inequality.tightened(forest)
        assert 0 <= level - inequality.level < step and (level - sums[0]) % step == 0


def test_a_stopped_search_drops_the_literals_that_the_theory_implies(monkeypatch):
    monkeypatch.setattr(terms, "_GRACE_SECONDS", 30)
    rows = pd.DataFrame(product([0.0, 1.0], repeat=2), columns=["a", "b"])
    tree = DecisionTreeClassifier().fit(rows, [0, 0, 0, 1])
    setting, stop = setting_of(tree, theory=["a > 0.5 -> b > 0.75"]), threading.Event()
    clock = Clock(60, stop=stop)
    both = space_problems(setting, setting.class_target(1), 0, clock)
    search, space = TermSearch(both, Question(scope="space"), inside=True), both.wide.space
    cell = space.tightest(space.grid.cells(read_table(rows))[3])
    stop.set()
    assert len(cell) == 2
    assert [x.feature for x in space.term(search.widened(cell, clock))] == ["a"]

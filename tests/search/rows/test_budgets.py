"""Budgets, targets, frontiers and rankings on rows, against exhaustive search."""

import math

import pytest

import extract_rules as er
from rule_solvers.tradeoff import frontier
from support.brute_force import BruteForce
from support.forests import random_forest

LARGEST = 4


def case(seed):
    sample = random_forest(seed, rows=60, levels=3, features=4, depth=4, missing=0.1 * (seed % 2))
    brute = BruteForce(sample.model.ensemble.letters, sample.rows, sample.predicted == 1)
    return brute, lambda **options: er.extract(sample.model, sample.rows, label=1, **options)


def fewest_errors(brute, weak):
    """For each size, the fewest errors of a DNF within it."""
    unions = [{0, brute.everything}]
    for size in range(1, LARGEST + 1):
        terms = [(rows, length) for rows, length in brute.terms.items() if 0 < length <= size]
        unions.append(unions[-1] | {a | rows for rows, n in terms for a in unions[size - n]})
    forbidden = {None: 0, "right": brute.outside, "left": brute.inside}[weak]
    wrong = ({rows ^ brute.inside for rows in level} for level in unions)
    return [min(w.bit_count() for w in level if not w & forbidden) for level in wrong]


@pytest.mark.parametrize("annealed", [False, True])
@pytest.mark.parametrize("weak", [None, "right", "left"])
@pytest.mark.parametrize("seed", range(4))
def test_a_budget_gives_the_fewest_errors(seed, weak, annealed, monkeypatch):
    if annealed:
        monkeypatch.setattr(frontier, "_MORE_WORK", {})
        monkeypatch.setattr(frontier, "_EXHAUSTIVE_WORK", 0)
    brute, ask = case(seed)
    fewest, class_rows = fewest_errors(brute, weak), brute.inside.bit_count()
    for budget in (1, 3, LARGEST):
        (rule,) = ask(weak=weak, budget=budget)
        if weak == "right" and fewest[budget] == class_rows:
            assert rule.status == "none"
            continue
        assert rule.size <= budget
        assert (brute.where(rule.formula) ^ brute.inside).bit_count() == fewest[budget]
        assert weak != "right" or brute.is_right(rule.formula)
        assert weak != "left" or brute.is_left(rule.formula)
        bound = class_rows - rule.objective.bound if weak == "right" else rule.objective.bound
        assert bound <= fewest[budget]
        assert rule.status == "optimal" or annealed or budget == LARGEST


@pytest.mark.parametrize("seed", range(4))
def test_targets_and_the_frontier(seed):
    brute, ask = case(seed)
    fewest = fewest_errors(brute, None)
    (rule,) = ask(min_fidelity=math.floor(1000 * (1 - fewest[3] / 60)) / 1000)
    assert (rule.size, rule.status) == (fewest.index(fewest[3]), "optimal")
    points = {rule.size: rule.coverage.errors for rule in ask(frontier=True, budget=LARGEST)}
    assert points == {fewest.index(errors): errors for errors in fewest}
    missed = fewest_errors(brute, "right")
    share = math.floor(1000 * (1 - missed[LARGEST] / brute.inside.bit_count())) / 1000
    (rule,) = ask(weak="right", min_coverage=share)
    assert (rule.size, rule.status) == (missed.index(missed[LARGEST]), "optimal")


@pytest.mark.parametrize("seed", range(10))
def test_the_top_rules_are_the_shortest_and_then_the_widest(seed):
    brute, ask = case(seed)
    sound = {rows: n for rows, n in brute.terms.items() if rows and not rows & brute.outside}
    found = []
    for rule in ask(weak="right", top=5):
        unseen = (rows for rows in sound if all(rows & ~earlier for earlier in found))
        best = min((sound[rows], -rows.bit_count()) for rows in unseen)
        found.append(brute.where(rule.formula))
        assert brute.is_right(rule.formula)
        assert (rule.size, -found[-1].bit_count()) == best
    assert len(found) == 5 or all(any(not rows & ~earlier for earlier in found) for rows in sound)

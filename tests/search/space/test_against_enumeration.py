"""Every kind of whole-space rule, against trying all terms on all inputs."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from extract_rules import verify
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import And
from extract_rules.logic.literals import Literal
from extract_rules.logic.table import holds
from extract_rules.search.space import strong
from rule_solvers.terms.shortest import ShortestTerm
from support.brute_force import is_nontrivial
from support.clocks import counting_clock
from support.small_spaces import VOTES, World, random_ensemble, random_world, world_of

SEEDS = range(30)
LOOKS = (0, 4, 9, 20, 35, 60, 100, 170, 300, 500, 900, math.inf)


@pytest.fixture(params=["listed", "by counterexamples"])
def either_way(request, monkeypatch):
    if request.param != "listed":
        monkeypatch.setattr(strong, "MOST_LISTED", 0)
        monkeypatch.setattr(strong, "_PROBES", 6)


def verified(world, label, **options):
    """The answer, once `verify` has accepted it."""
    (rule,) = world.ask(label, **options)
    assert rule.formula is None or verify(world.setting.model, rule)
    return rule


def with_rows(world, seed):
    chosen = np.random.default_rng(seed).integers(len(world.inputs), size=25)
    return World(replace(world.setting, rows=world.inputs.take(chosen)), world.inputs), chosen


def binary_world(seed, count, **sizes):
    """With several columns, the first rule that a search finds is seldom the best."""
    features = [Feature(f"x{index}") for index in range(count)]
    letters = [Literal(feature.name, "<=", 0.5) for feature in features]
    random = np.random.default_rng(seed)
    ensemble = random_ensemble(random, features, letters, VOTES[seed % 5], 2, **sizes)
    return world_of(ensemble, [[0, 1]] * count)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_right_rule_is_shortest_and_cannot_be_widened(seed):
    world = random_world(seed)
    for label in world.labels:
        brute, rule = world.brute(label), verified(world, label, weak="right")
        if not brute.inside:
            assert rule.status == "none"
            continue
        assert (rule.status, rule.size) == ("optimal", brute.right()[0])
        (term,) = rule.terms
        for other in (term, *(longer.term for longer in rule.alternatives)):
            assert brute.is_right(And(other))
        if not world.setting.assumptions.allow_missing:
            for literal in filter(lambda x: x.is_threshold, term):
                rest = brute.where(And(tuple(x for x in term if x != literal)))
                for other, selected in brute.literals.items():
                    wider = rest & selected
                    if (other.feature, other.op) == (literal.feature, literal.op):
                        assert wider & brute.outside or not wider & ~brute.where(rule.formula)


@pytest.mark.parametrize("may_pin", [True, False])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_proof_alone_finds_the_shortest_term(seed, may_pin, monkeypatch):
    """Without the steps that guess a good term, a bound that rises too fast cannot stay hidden."""
    if not may_pin:
        monkeypatch.setattr(ShortestTerm, "_pins", None)
    for step in ("start", "shorten", "offer"):
        monkeypatch.setattr(ShortestTerm, step, lambda *_: None)
    world = random_world(seed) if seed % 3 else binary_world(seed, 6, trees=7, depth=3)
    for label in set(world.predicted):
        (rule,) = world.ask(label, weak="right")
        assert (rule.status, rule.size) == ("optimal", world.brute(label).right()[0])


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_rows_choose_among_the_shortest(seed):
    world, chosen = with_rows(random_world(seed), seed)
    for label in set(world.predicted):
        brute, (rule,) = world.brute(label), world.ask(label, weak="right")
        shortest = [t for t, n in brute.terms.items() if n == rule.size and not t & brute.outside]
        most = max(sum(term >> int(row) & 1 for row in chosen) for term in shortest)
        assert rule.coverage.covered == most
        for longer in rule.alternatives:
            assert longer.covered == holds(And(longer.term), world.setting.rows).sum() > most


@pytest.mark.parametrize("seed", SEEDS[1::2])
def test_the_shortest_rule_for_one_row(seed):
    world, (row, *_) = with_rows(random_world(seed), seed)
    for label in world.labels:
        brute, rule = world.brute(label), verified(world, label, weak="right", row=0)
        if world.predicted[row] != label:
            assert rule.status == "none"
            continue
        assert (rule.status, rule.size) == ("optimal", brute.right(around=int(row))[0])
        assert brute.is_right(rule.formula) and holds(rule.formula, world.inputs)[row]


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_several_right_rules_are_sound_distinct_and_shortest_first(seed):
    world = random_world(seed)
    label = world.predicted[0]
    brute, rules = world.brute(label), world.ask(label, weak="right", top=3)
    shortest = brute.right()[0]
    assert [rule.size for rule in rules] == sorted(rule.size for rule in rules)
    assert rules[0].size == shortest
    for rule in rules:
        assert brute.is_right(rule.formula)
        assert (rule.status == "optimal") == (rule.size == shortest)
    for a, b in combinations(rules, 2):
        assert brute.where(a.formula) != brute.where(b.formula)
    assert len(rules) == 3 or f"Only {len(rules)} of the 3" in rules[-1].notes[-1]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_strong_rule_is_smallest(seed, either_way):
    world = random_world(seed)
    form, objective = ("dnf", "cnf")[seed // 2 % 2], ("literals", "terms")[seed % 3 == 1]
    method = "maxsat" if seed % 11 == 0 else "auto"
    label = seed % len(world.labels)
    brute = world.brute(label)
    rule = verified(world, label, form=form, objective=objective, method=method)
    assert brute.where(rule.formula) == brute.inside
    assert (rule.status, rule.objective.value) == ("optimal", brute.strong(form, objective))


@pytest.mark.parametrize("seed", SEEDS[:10])
def test_the_smallest_formula_of_any_shape(seed, either_way):
    world = random_world(seed)
    brute = world.brute(1)
    smallest = brute.any_formula(most=4)
    if smallest is not None:
        for limit in (None, smallest):
            rule = verified(world, 1, form="any", max_size=limit)
            assert (rule.size, brute.where(rule.formula)) == (smallest, brute.inside)
            assert rule.status == "optimal" or limit is not None
    if smallest != 0:
        assert verified(world, 1, form="any", max_size=(smallest or 5) - 1).status == "none"


@pytest.mark.parametrize("seed", SEEDS[::3])
@pytest.mark.parametrize("question", [{"form": "dnf"}, {"form": "cnf"}, {"weak": "right"}], ids=str)
def test_a_size_limit_gives_a_witness_or_a_proof_of_none(seed, question, either_way):
    world = random_world(seed)
    label = world.predicted[0]
    brute = world.brute(label)
    least = brute.right()[0] if "weak" in question else brute.strong(**question)
    rule = verified(world, label, max_size=least, **question)
    assert rule.size == least
    assert brute.is_right(rule.formula) and ("weak" in question or brute.is_left(rule.formula))
    if least:
        (rule,) = world.ask(label, max_size=least - 1, **question)
        assert (rule.status, rule.formula) == ("none", None)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_left_rule_is_the_tightest_conjunction_or_the_shortest_disjunction(seed):
    world = random_world(seed)
    for label in world.labels:
        brute, rule = world.brute(label), verified(world, label, weak="left")
        (size, tightest), selected = brute.left(), brute.where(rule.formula)
        assert (rule.status, rule.size) == ("optimal", size)
        assert brute.is_left(rule.formula)
        assert selected != brute.everything if tightest is None else selected == tightest


@pytest.mark.parametrize("cap", [1, 2])
@pytest.mark.parametrize("seed", SEEDS[:10])
def test_the_longest_left_rule(seed, cap):
    world = random_world(seed)
    label = np.bincount(world.predicted, minlength=2).argmin()
    largest = world.brute(label).longest(world.inputs, cap)
    rule = verified(world, label, weak="left", longest=True, max_terms=cap)
    assert (rule.status, rule.size) == ("none" if largest is None else "optimal", largest)
    assert largest is None or is_nontrivial(rule.terms, world.inputs)


@pytest.mark.parametrize("seed", SEEDS[:15])
def test_min_size_says_no_only_if_more_terms_would_not_help(seed):
    world, cap = binary_world(seed, 3, trees=3), 1 + seed % 4
    for label in world.labels:
        brute = world.brute(label)
        sizes = brute.longest(world.inputs, cap), brute.longest(world.inputs)
        capped, free = (-1 if size is None else size for size in sizes)
        for least in {0, capped, capped + 1, free, free + 1} - {-1}:
            (rule,) = world.ask(label, weak="left", min_size=least, max_terms=cap)
            assert rule.status == (
                "feasible" if least <= capped else "unknown" if least <= free else "none"
            )
            if rule.status == "feasible":
                assert rule.size >= least and len(rule.terms) <= cap
                assert brute.is_left(rule.formula) and is_nontrivial(rule.terms, world.inputs)


@pytest.mark.parametrize("seed", SEEDS[:5])
@pytest.mark.parametrize("weak", [None, "right", "left"])
def test_a_run_cut_short_at_any_step_says_nothing_false(seed, weak, monkeypatch):
    monkeypatch.setattr(strong, "MOST_LISTED", 0)
    world = random_world(seed)
    label = world.predicted[0]
    brute = world.brute(label)
    least = brute.strong() if weak is None else getattr(brute, weak)()[0]
    statuses = set()
    for looks in LOOKS:
        (rule,) = world.ask(label, counting_clock(looks), weak=weak)
        statuses.add(rule.status)
        assert (rule.lower_bound or 0) <= least
        assert rule.status != "optimal" or rule.size == least
        assert rule.status != "unknown" or "--time-limit" in rule.notes[-1]
        if rule.formula is not None:
            assert weak == "left" or brute.is_right(rule.formula)
            assert weak == "right" or brute.is_left(rule.formula)
    assert {"unknown", "optimal"} <= statuses <= {"unknown", "feasible", "optimal"}


@pytest.mark.parametrize("cap", [2, 4])
@pytest.mark.parametrize("seed", SEEDS[:5])
def test_a_search_for_the_longest_that_is_cut_short_says_nothing_false(seed, cap):
    world = binary_world(seed, 3, trees=3)
    label = np.bincount(world.predicted, minlength=2).argmin()
    brute = world.brute(label)
    largest = brute.longest(world.inputs, cap)
    for looks in LOOKS:
        (rule,) = world.ask(label, counting_clock(looks), weak="left", longest=True, max_terms=cap)
        assert rule.status != "none" or largest is None
        assert rule.status != "optimal" or rule.size == largest
        assert rule.objective.bound is None or rule.objective.bound >= (largest or 0)
        if rule.formula is not None:
            assert brute.is_left(rule.formula) and is_nontrivial(rule.terms, world.inputs)


@pytest.mark.parametrize("weak", [None, "right"])
@pytest.mark.parametrize("seed", SEEDS[:3])
def test_a_size_limit_that_can_be_met_is_never_denied_for_lack_of_time(seed, weak, either_way):
    world = random_world(seed)
    label = world.predicted[0]
    least = world.brute(label).right()[0] if weak else world.brute(label).strong()
    for looks in LOOKS:
        assert (
            world.ask(label, counting_clock(looks), weak=weak, max_size=least)[0].status != "none"
        )

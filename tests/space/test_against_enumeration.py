"""Every kind of whole-space rule, against trying all terms on all inputs."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from extract_rules.logic.formulas import And, dnf
from extract_rules.logic.table import holds
from extract_rules.minimize.space import strong
from support.small_spaces import CountingClock, World, random_world

SEEDS = range(30)


@pytest.fixture(params=["listed", "by counterexamples"])
def either_way(request, monkeypatch):
    if request.param != "listed":
        monkeypatch.setattr(strong, "MOST_LISTED", 0)
        monkeypatch.setattr(strong, "_PROBES", 6)


def assert_right(world, term, target):
    selected = world.where(And(term))
    assert selected and not selected & ~target


def with_rows(world, seed):
    chosen = np.random.default_rng(seed).integers(len(world.inputs), size=25)
    return World(replace(world.setting, rows=world.inputs.take(chosen)), world.inputs), chosen


@pytest.mark.parametrize("seed", SEEDS)
def test_the_right_rule_is_shortest_and_cannot_be_widened(seed):
    world = random_world(seed)
    for label in world.labels:
        target = world.of_class(label)
        (rule,) = world.ask(label, weak="right")
        if not target:
            assert rule.status == "none"
            continue
        assert (rule.status, rule.size) == ("optimal", world.shortest_term(target))
        (term,) = rule.terms
        for other in (term, *(longer.term for longer in rule.alternatives)):
            assert_right(world, other, target)
        if not world.setting.assumptions.allow_missing:
            for literal in filter(lambda x: x.is_threshold, term):
                rest = world.where(And(tuple(x for x in term if x != literal)))
                for other in world.literals:
                    wider = rest & world.where(other)
                    if (other.feature, other.op) == (literal.feature, literal.op):
                        assert wider & ~target or not wider & ~world.where(rule.formula)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_rows_choose_among_the_shortest(seed):
    world, chosen = with_rows(random_world(seed), seed)
    for label in set(world.predicted):
        target = world.of_class(label)
        (rule,) = world.ask(label, weak="right")
        shortest = [t for t, n in world.terms.items() if n == rule.size and not t & ~target]
        most = max(sum(term >> int(row) & 1 for row in chosen) for term in shortest)
        assert rule.coverage.covered == most
        for longer in rule.alternatives:
            assert longer.covered == holds(And(longer.term), world.setting.rows).sum() > most


@pytest.mark.parametrize("seed", SEEDS[1::2])
def test_the_shortest_rule_for_one_row(seed):
    world, chosen = with_rows(random_world(seed), seed)
    for label in world.labels:
        (rule,) = world.ask(label, weak="right", row=0)
        target, row = world.of_class(label), 1 << int(chosen[0])
        assert rule.size == world.shortest_term(target, row)
        assert rule.status == ("optimal" if target & row else "none")
        if target & row:
            assert_right(world, rule.terms[0], target)
            assert world.where(rule.formula) & row


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_several_right_rules_are_sound_distinct_and_shortest_first(seed):
    world = random_world(seed)
    label = world.predicted[0]
    target = world.of_class(label)
    rules = world.ask(label, weak="right", top=3)
    shortest = world.shortest_term(target)
    assert [rule.size for rule in rules] == sorted(rule.size for rule in rules)
    assert rules[0].size == shortest
    for rule in rules:
        assert_right(world, rule.terms[0], target)
        assert (rule.status == "optimal") == (rule.size == shortest)
    for a, b in combinations(rules, 2):
        assert world.where(a.formula) != world.where(b.formula)
    assert len(rules) == 3 or f"Only {len(rules)} of the 3" in rules[-1].notes[-1]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_strong_rule_is_smallest(seed, either_way):
    world = random_world(seed)
    form, objective = ("dnf", "cnf")[seed // 2 % 2], ("literals", "terms")[seed % 3 == 1]
    method = "maxsat" if seed % 11 == 0 else "auto"
    label = seed % len(world.labels)
    target = world.of_class(label)
    (rule,) = world.ask(label, form=form, objective=objective, method=method)
    covered = target if form == "dnf" else world.everything & ~target
    assert world.where(rule.formula) == target
    assert rule.status == "optimal"
    assert rule.objective.value == world.smallest_dnf(covered, objective == "terms")


@pytest.mark.parametrize("seed", SEEDS[:10])
def test_the_smallest_formula_of_any_shape(seed, either_way):
    world = random_world(seed)
    target = world.of_class(1)
    smallest = world.formula_sizes(4).get(target)
    (rule,) = world.ask(1, form="any", max_size=4 if smallest is None else None)
    assert (rule.status, rule.size) == ("none" if smallest is None else "optimal", smallest)
    assert smallest is None or world.where(rule.formula) == target


@pytest.mark.parametrize("seed", SEEDS[::3])
@pytest.mark.parametrize("weak", [None, "right"])
def test_a_size_limit_gives_a_witness_or_a_proof_of_none(seed, weak, either_way):
    world = random_world(seed)
    label = world.predicted[0]
    target = world.of_class(label)
    least = world.shortest_term(target) if weak else world.smallest_dnf(target)
    (rule,) = world.ask(label, weak=weak, max_size=least)
    selected = world.where(rule.formula)
    assert rule.size == least
    assert selected and not selected & ~target and (weak or selected == target)
    if least:
        (rule,) = world.ask(label, weak=weak, max_size=least - 1)
        assert (rule.status, rule.formula) == ("none", None)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_left_rule_is_the_tightest_conjunction_or_the_shortest_disjunction(seed):
    world = random_world(seed)
    for label in world.labels:
        target = world.of_class(label)
        (rule,) = world.ask(label, weak="left")
        selected = world.where(rule.formula)
        assert rule.status == "optimal"
        if target in (0, world.everything):
            assert (selected, rule.size) == (target, 0)
            continue
        tightest, size = world.left_rule(target)
        assert rule.size == size
        assert not target & ~selected and selected != world.everything
        assert tightest in (None, selected)


def largest_pair_of_terms(world, target):
    """The size of the largest non-trivial DNF of one or two terms that covers the target."""
    singles = {world.where(x) for x in world.literals}
    tidy, fresh = {}, [((), world.everything)]
    while fresh:
        grown = [((*t, x), s & x) for t, s in fresh for x in singles if x > max(t, default=0)]
        fresh = [(t, s) for t, s in grown if s and all(_without(world, t, x) != s for x in t)]
        tidy |= {s: len(t) for t, s in fresh}
    sizes = [n for s, n in tidy.items() if not target & ~s]
    for a, b in combinations(tidy, 2):
        if a & ~b and b & ~a and not target & ~(a | b) and a | b != world.everything:
            sizes.append(tidy[a] + tidy[b])
    return max(sizes, default=None)


def _without(world, term, spare):
    selected = world.everything
    for literal in term:
        selected &= literal if literal != spare else -1
    return selected


@pytest.mark.parametrize("seed", SEEDS[:8])
def test_the_longest_left_rule(seed):
    world = random_world(seed)
    label = np.bincount(world.predicted, minlength=2).argmin()
    target = world.of_class(label)
    largest = largest_pair_of_terms(world, target)
    (rule,) = world.ask(label, weak="left", longest=True, max_terms=2)
    assert (rule.status, rule.size) == ("none" if largest is None else "optimal", largest)
    if largest is not None:
        assert not target & ~world.where(rule.formula)
        (rule,) = world.ask(label, weak="left", min_size=largest, max_terms=2)
        assert rule.size == largest and not target & ~world.where(dnf(rule.terms))


@pytest.mark.parametrize("seed", SEEDS[:5])
@pytest.mark.parametrize("weak", [None, "right", "left"])
def test_a_run_cut_short_at_any_step_says_nothing_false(seed, weak, monkeypatch):
    monkeypatch.setattr(strong, "MOST_LISTED", 0)
    world = random_world(seed)
    label = world.predicted[0]
    target = world.of_class(label)
    if target == world.everything:
        least = 0
    elif weak == "left":
        least = world.left_rule(target)[1]
    else:
        least = world.shortest_term(target) if weak else world.smallest_dnf(target)
    statuses = set()
    for reads in (0, 4, 9, 20, 35, 60, 100, 170, 300, 500, 900, 10**9):
        (rule,) = world.ask(label, CountingClock(reads), weak=weak)
        statuses.add(rule.status)
        assert (rule.lower_bound or 0) <= least
        assert rule.status != "optimal" or rule.size == least
        assert rule.status != "unknown" or "--time-limit" in rule.notes[-1]
        if rule.formula is not None:
            selected = world.where(rule.formula)
            assert selected
            assert weak == "left" or not selected & ~target
            assert weak == "right" or not target & ~selected
    assert {"unknown", "optimal"} <= statuses <= {"unknown", "feasible", "optimal"}

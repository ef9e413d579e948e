"""Every kind, form and decision question on rows, against exhaustive search."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import extract_rules as er
from extract_rules import verify
from extract_rules.logic.syntax.reading import read_theory
from extract_rules.logic.table import holds
from extract_rules.trees.predictor import Predictor
from support.brute_force import BruteForce, all_inputs, is_nontrivial
from support.forests import random_forest
from support.settings import setting_of
from support.theories import random_theory

pytestmark = pytest.mark.filterwarnings("ignore:.* rows? breaks? line")

VARIANTS = [{}, {"ties": True, "trees": 2}, {"classes": 3}, {"missing": 0.15}]


def case(seed, **sizes):
    """A forest, a class, a vote, and the exhaustive search for them."""
    sample = random_forest(seed, **{"rows": 24, "levels": 3, **sizes, **VARIANTS[seed % 4]})
    ensemble, vote = sample.model.ensemble, "hard" if seed % 3 == 2 else "model"
    predicted = sample.predicted
    if vote == "hard":
        predicted = Predictor(ensemble.with_hard_vote()).on_rows(sample.rows)
    label = seed % len(ensemble.classes)
    brute = BruteForce(ensemble.letters, sample.rows, predicted == label)

    def ask(**options):
        (rule,) = er.extract(sample.model, sample.rows, label=label, vote=vote, **options)
        assert rule.formula is None or verify(sample.model, rule, sample.rows)
        return rule

    return sample, brute, ask


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("method", ["auto", "maxsat"])
def test_strong_normal_forms(seed, method):
    _, brute, ask = case(seed)
    for form in ("dnf", "cnf"):
        for objective in ("literals", "terms"):
            rule = ask(form=form, objective=objective, method=method)
            assert brute.where(rule.formula) == brute.inside
            assert (rule.status, rule.objective.value) == ("optimal", brute.strong(form, objective))
        least = brute.strong(form)
        assert ask(form=form, method=method, max_size=least).size == least
        assert least == 0 or ask(form=form, method=method, max_size=least - 1).status == "none"


@pytest.mark.parametrize("seed", range(20))
def test_any_formula(seed):
    _, brute, ask = case(seed, rows=16)
    least = brute.any_formula(most=5)
    if least is None:
        assert ask(form="any", max_size=5).status == "none"
        return
    rule = ask(form="any", method="maxsat" if seed % 2 else "auto")
    assert brute.where(rule.formula) == brute.inside
    assert (rule.status, rule.size, rule.lower_bound) == ("optimal", least, least)
    assert "every formula" in " ".join(rule.notes)
    assert ask(form="any", max_size=least).size == least
    assert least == 0 or ask(form="any", max_size=least - 1).status == "none"


@pytest.mark.parametrize("seed", range(16))
def test_right_rules(seed):
    sample, brute, ask = case(seed)
    rule, best = ask(weak="right"), brute.right()
    if best is None:
        assert rule.status == "none"
        return
    assert (rule.status, rule.size, rule.coverage.covered) == ("optimal", *best)
    assert ask(weak="right", max_size=best[0]).size == best[0]
    assert best[0] == 0 or ask(weak="right", max_size=best[0] - 1).status == "none"
    row = brute.inside.bit_length() - 1
    around = ask(weak="right", row=row)
    assert holds(around.formula, sample.rows)[row]
    assert (around.status, around.size) == ("optimal", brute.right(around=row)[0])


@pytest.mark.parametrize("seed", range(40))
def test_left_rules(seed):
    _, brute, ask = case(seed, rows=30, depth=4)
    rule, (size, region) = ask(weak="left"), brute.left()
    assert (rule.status, rule.size) == ("optimal", size)
    if region is None:
        assert all(len(term) == 1 for term in rule.terms)
        assert brute.where(rule.formula) != brute.everything
    else:
        assert brute.where(rule.formula) == region


def space_of(sample, lines):
    ensemble = sample.model.ensemble
    gaps = [name for name, column in sample.rows.columns.items() if np.isnan(column).any()]
    return lambda extra=(): all_inputs(ensemble, read_theory(lines, ensemble.features), gaps, extra)


@pytest.mark.parametrize("seed", range(24))
def test_longest_left_rules(seed):
    sample, brute, ask = case(seed, features=2, trees=2, depth=2, rows=12)
    lines = random_theory(seed, sample.model.ensemble, levels=3) if seed % 8 > 2 else []
    space = space_of(sample, lines)
    for cap in (1, 2, 3, 4)[: 3 if len(brute.literals) > 8 else 4]:
        rule = ask(weak="left", longest=True, max_terms=cap, theory=lines)
        assert rule.size == brute.longest(space(), cap)
        assert rule.status == ("none" if rule.size is None else "optimal")
        if rule.terms is not None:
            assert len(rule.terms) <= cap
            assert is_nontrivial(rule.terms, space([x for term in rule.terms for x in term]))


@pytest.mark.parametrize("seed", range(6))
def test_longest_left_rules_over_categories(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"job": random.choice(list("abcd"), 14), "x": random.integers(2, size=14)})
    encoder = make_column_transformer((OneHotEncoder(), ["job"]), remainder="passthrough")
    model = RandomForestClassifier(2, max_depth=3, random_state=seed)
    if seed % 2:
        model = make_pipeline(encoder, model)
    else:
        frame = pd.get_dummies(frame, dtype=float, drop_first=seed == 4)
    setting = setting_of(model.fit(frame, np.arange(14) % 2), frame)
    brute = BruteForce(setting.letters, setting.rows, model.predict(frame) == 1)
    space = all_inputs(setting.ensemble, setting.assumptions.theory)
    for cap in (1, 2, 3):
        rule = er.left_weak_rule(model, frame, label=1, longest=True, max_terms=cap)
        assert rule.size == brute.longest(space, cap)
        assert rule.status == ("none" if rule.size is None else "optimal")


@pytest.mark.parametrize("seed", range(16))
def test_min_size_says_no_only_if_more_terms_would_not_help(seed):
    sample, brute, ask = case(seed, features=2, trees=2, depth=1 + seed % 2, rows=8, levels=2)
    lines = random_theory(seed, sample.model.ensemble, levels=3) if seed % 8 > 4 else []
    space = space_of(sample, lines)()
    capped, free = (-1 if n is None else n for n in (brute.longest(space, 2), brute.longest(space)))
    for least in {0, capped, capped + 1, free, free + 1} - {-1}:
        rule = ask(weak="left", min_size=least, max_terms=2, theory=lines)
        assert rule.status == (
            "feasible" if least <= capped else "unknown" if least <= free else "none"
        )
        assert rule.size is None or rule.size >= least
        assert rule.status != "unknown" or "--max-terms" in rule.notes[0]


@pytest.mark.parametrize(
    "options", [{"form": "any"}, {"method": "maxsat"}, {"weak": "left"}], ids=str
)
@pytest.mark.parametrize("seed", range(4))
def test_a_search_with_no_time_is_valid_and_its_bound_true(seed, options):
    _, _, ask = case(seed)
    hurried, finished = ask(time_limit=0, **options), ask(max_size=None, time_limit=1, **options)
    assert hurried.lower_bound <= finished.size
    assert finished.lower_bound <= hurried.size

"""What a theory does: contradictions, rows that break it, shorter rules, and derived letters."""

import itertools
import random
import re

import pandas as pd
import pytest

import extract_rules as er
from extract_rules import verify
from extract_rules.logic.formulas import And
from extract_rules.logic.syntax.reading import parse_formula, read_theory
from extract_rules.logic.table import holds
from extract_rules.logic.theory import OneHot, Theory
from extract_rules.trees.possible import Possible
from rule_solvers.clock import Clock
from support.brute_force import all_inputs
from support.forests import random_forest
from support.settings import setting_of
from support.theories import random_test, random_theory

XY = {"x": None, "y": None}
CLINIC = {"sex": ["female", "male"], "pregnant": ["no", "yes"], "age": None}
REFERRAL = ("sex = female", ("pregnant = yes", ("age > 35", "yes", "no"), "no"), "no")


@pytest.mark.parametrize("weak", [None, "right"])
def test_an_implication_makes_a_rule_strictly_shorter(hand_written, weak):
    model = hand_written(CLINIC, REFERRAL)
    (plain,) = er.extract(model, label="yes", weak=weak)
    (short,) = er.extract(model, label="yes", weak=weak, theory="pregnant = yes -> sex = female")
    assert (plain.size, plain.status, short.size, short.status) == (3, "optimal", 2, "optimal")
    assert verify(model, short)
    without_it = verify(model, short.formula, label="yes", weak=weak).counterexample
    assert (without_it.values["sex"], without_it.values["pregnant"]) == ("male", "yes")


@pytest.mark.parametrize(
    ("lines", "clashing"),
    [
        (["x > 5", "y > 0", "x < 3"], [1, 3]),
        (["y < 9", "1 < x < 2", "integer y", "integer x"], [2, 4]),
        (["x + y <= 1", "x >= 1", "x < 100", "y > 0.5"], [1, 2, 4]),
        (["x >= 0", "x > 1 and x < 0"], [2]),
        (["integer x, y", "x > 0", "2*x + 2*y = 1"], [1, 3]),
    ],
)
@pytest.mark.parametrize("allow_missing", [False, True])
def test_a_contradiction_names_its_lines(hand_written, lines, clashing, allow_missing):
    with pytest.raises(er.InputError, match="contradictory") as raised:
        setting_of(hand_written(XY, "no"), theory=lines, allow_missing=allow_missing)
    assert [int(n) for n in re.findall(r"line (\d+)", str(raised.value))] == clashing


@pytest.mark.parametrize("seed", range(15))
def test_random_contradictions_are_found_and_minimal(seed):
    model, choose = random_forest(0, features=2, trees=1, depth=1).model, random.Random(seed)
    lines = [f"{random_test(choose, ['f0', 'f1'])} or {random_test(choose, ['f0', 'f1'])}"]
    lines += ["integer f0", *(random_test(choose, ["f0", "f1"]) for _ in range(4))]

    def is_satisfiable(some):
        return len(all_inputs(model.ensemble, read_theory(some, model.ensemble.features))) > 0

    if is_satisfiable(lines):
        assert len(setting_of(model, theory=lines).assumptions.theory.statements) == len(lines)
        return
    with pytest.raises(er.InputError, match="contradictory") as raised:
        setting_of(model, theory=lines)
    core = [lines[int(n) - 1] for n in re.findall(r"line (\d+)", str(raised.value))]
    assert not is_satisfiable(core)
    assert all(map(is_satisfiable, itertools.combinations(core, len(core) - 1)))


def test_a_one_hot_group_can_be_part_of_a_contradiction(hand_written):
    model = hand_written({"job_a": None, "job_b": None}, ("job_a > 0.5", "yes", "no"))
    with pytest.raises(er.InputError, match=r"line 1 .* and line 2 .* one-hot group 'job'"):
        setting_of(model, one_hot="job", theory=["job = a", "job = b"])


def test_rows_that_break_a_theory_are_reported():
    sample = random_forest(0, missing=0.2)
    breaking = sample.frame.index[sample.frame.f0 > 2].tolist()
    with pytest.warns(er.ExtractRulesWarning) as caught:
        setting_of(sample.model, sample.frame, theory=["f1 >= 0", "f0 <= 2"])
    (message,) = (str(warning.message) for warning in caught)
    assert f"{len(breaking)} of 30 rows break line 2 ('f0 <= 2'): rows {breaking[0]}, " in message


@pytest.mark.parametrize("seed", range(12))
def test_possible_agrees_with_the_cells(seed):
    ensemble, choose = random_forest(seed, missing=0.1).model.ensemble, random.Random(seed)
    theory = read_theory(random_theory(seed, ensemble), ensemble.features)
    if seed % 4 == 3:
        theory = Theory(one_hot=(OneHot("f", ("f0", "f1"), ("0", "1"), seed > 4),))
    missing = ["f0", "f2"] if seed % 2 else []
    possible = Possible(ensemble.features, theory, missing, Clock(60))
    space = all_inputs(ensemble, theory, missing)
    for _ in range(30):
        term = [
            x.negated() if choose.random() < 0.5 else x
            for x in choose.choices(ensemble.letters, k=3)
        ]
        clash = possible.clash(term)
        assert possible.allows(term) == (clash is None) == holds(And(tuple(term)), space).any()
        if clash is not None:
            assert set(clash) <= set(term)
            assert not holds(And(clash), space).any()
            rests = itertools.combinations(clash, len(clash) - 1)
            assert all(holds(And(rest), space).any() for rest in rests)


def test_z3_works_out_what_linear_tests_imply(hand_written):
    model = hand_written(XY, ("x + y > 1", ("x > 1", ("y > 1", "yes", "no"), "no"), "no"))
    possible = Possible(model.ensemble.features, Theory(), (), Clock(60))
    tests = parse_formula(
        "x > 1 and x <= 9 and y > 1 and x + y <= 1", model.ensemble.features
    ).parts
    assert set(possible.clash(tests)) == set(tests) - {tests[1]}
    rule = er.strong_rule(model, label="yes")
    assert (rule.size, rule.status) == (2, "optimal")
    assert verify(model, rule)
    assert verify(model, "x + y > 2", label="yes", weak="left")
    assert not verify(model, "x + y > 2.01", label="yes", weak="left")
    longest = er.left_weak_rule(model, label="yes", longest=True, max_terms=1)
    assert (longest.size, longest.status) == (2, "optimal")


def test_named_functions_are_letters(hand_written):
    test = {"function": "bmi", "arguments": ["kg", "m"], "op": ">", "value": 30}
    model = hand_written({"kg": None, "m": None}, (test, "yes", "no"))
    functions = {"bmi": lambda kg, m: kg / m**2}
    rows = pd.DataFrame({"kg": [60, 100, 100, 70], "m": [1.7, 1.7, 2.0, 1.4]})
    rule = er.strong_rule(model, rows, label="yes", functions=functions)
    assert (rule.size, rule.coverage.covered) == (1, 2)
    assert verify(model, rule, rows, functions=functions)
    options = {"label": "yes", "functions": functions, "theory": ["1 <= m <= 2.5", "kg > 0"]}
    assert verify(model, "bmi(kg, m) > 35", weak="right", **options)
    refuting = verify(model, "bmi(kg, m) > 25", weak="right", **options).counterexample
    assert 25 < functions["bmi"](**refuting.values) <= 30
    # True, but only for a reason that lies inside the function.
    assert verify(model, "kg > 500", weak="right", **options).status == "unknown"
    with pytest.raises(er.InputError, match="'bmi' is not registered"):
        er.strong_rule(model, rows, label="yes")

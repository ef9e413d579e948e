"""A model's own formulas, and each way of writing them, against every cell."""

import itertools
import math
import re
from fractions import Fraction

import numpy as np
import pytest
import sympy
import z3
from pysat.examples.rc2 import RC2
from pysat.formula import CNF, WCNF
from pysat.solvers import Solver

import extract_rules as er
from extract_rules import class_formula, from_sympy, path_formulas, to_sympy
from extract_rules.jobs.formula.smtlib import class_smtlib
from extract_rules.logic.formulas import size
from extract_rules.logic.syntax.reading import parse_formula, read_theory
from extract_rules.logic.table import holds
from extract_rules.trees.class_size import class_formula_log10
from extract_rules.trees.ensemble import LEAF
from extract_rules.trees.predictor import Predictor
from support.brute_force import BruteForce, all_inputs
from support.forests import random_forest
from support.settings import setting_of
from support.small_spaces import stumps
from support.theories import random_theory

VARIANTS = [{}, {"ties": True}, {"classes": 3}, {"missing": 0.15}]


def case(seed):
    """A forest, options for reading it, every input, and which trees name class 1 on each."""
    sample = random_forest(seed, levels=3, **VARIANTS[seed % 4])
    ensemble = sample.model.ensemble
    lines = random_theory(seed, ensemble) if seed % 3 else []
    missing = list(sample.frame) if seed % 4 == 3 else []
    space = all_inputs(ensemble, read_theory(lines, ensemble.features), missing)
    values = np.column_stack(list(space.columns.values()))
    ballots = np.array([tree.predict(values) == 1 for tree in sample.estimator.estimators_])
    return sample, {"theory": lines, "allow_missing": bool(missing)}, space, ballots


@pytest.mark.parametrize("seed", range(12))
def test_each_formula_means_what_it_should(seed):
    sample, reading, space, ballots = case(seed)
    expected = [
        ({}, Predictor(sample.model.ensemble).on_rows(space) == 1),
        ({"vote": "hard"}, Predictor(sample.model.ensemble.with_hard_vote()).on_rows(space) == 1),
        ({"paper": True}, ballots.sum(axis=0) > len(ballots) / 2),
        ({"trees": [1]}, ballots[1]),
        ({"trees": [2, 0]}, ballots[0] & ballots[2]),
    ]
    for options, inputs in expected:
        formula = class_formula(sample.model, label=1, **options, **reading)
        assert (holds(formula, space) == inputs).all()
        assert all(holds(term, space).any() for term in formula.parts)
        if "trees" not in options:
            bound = class_formula_log10(sample.model.ensemble, 1, paper="paper" in options)
            assert size(formula) <= 10 ** (bound or 0) + 1e-6


def paths(tree, node=0, depth=0):
    if tree.letter[node] == LEAF:
        return [(depth, tree.scores[node].argmax())]
    return paths(tree, tree.yes[node], depth + 1) + paths(tree, tree.no[node], depth + 1)


@pytest.mark.parametrize("trees", [1, 2, 3, 4])
def test_the_size_is_what_an_expansion_would_count(trees):
    ensemble = random_forest(trees, trees=trees).model.ensemble
    to_class = [[depth for depth, label in paths(tree) if label == 1] for tree in ensemble.trees]
    majorities = itertools.combinations(to_class, trees // 2 + 1)
    paper = sum(sum(term) for chosen in majorities for term in itertools.product(*chosen))
    every = [[depth for depth, _ in paths(tree)] for tree in ensemble.trees]
    exact = paper if trees == 1 else sum(map(sum, itertools.product(*every)))
    assert class_formula_log10(ensemble, 1, paper=True) == pytest.approx(math.log10(paper))
    assert class_formula_log10(ensemble, 1) == pytest.approx(math.log10(exact))


def test_a_huge_formula_is_refused_but_can_be_started():
    model = random_forest(0, trees=30, depth=None, rows=100, features=12, levels=None).model
    for paper in (False, True):
        with pytest.raises(er.InputError, match=r"roughly 10\^\d+ .*at most 10\^\d+ literals"):
            class_formula(model, label=1, paper=paper)
    term = next(path_formulas(model, label=1))
    assert er.verify(model, er.And(term), label=1, weak="right")


def test_the_limit_is_exact():
    model = random_forest(0).model
    terms = len(class_formula(model, label=1).parts)
    assert len(class_formula(model, label=1, limit=terms).parts) == terms
    with pytest.raises(er.InputError, match=f"more than the limit of {terms - 1} terms"):
        class_formula(model, label=1, limit=terms - 1)


def satisfying(script, space):
    """Whether the script can be satisfied with the features fixed to each input."""
    assertions = z3.parse_smt2_string(script)
    symbols = re.findall(r"declare-const (x\S+) (Int|Real)", script)
    for row in zip(*space.columns.values(), strict=True):
        fixed = []
        for (symbol, sort), value in zip(symbols, row, strict=True):
            fixed.append(z3.Bool(f"missing_{symbol}") == math.isnan(value))
            if not math.isnan(value):
                fixed.append(getattr(z3, sort)(symbol) == z3.RealVal(Fraction(value)))
        solver = z3.Solver()
        solver.add(assertions, *fixed)
        yield solver.check() == z3.sat


@pytest.mark.parametrize("seed", range(4))
def test_each_format_holds_the_same_inputs(run, files, tmp_path, seed):
    sample, reading, space, ballots = case(seed)
    ensemble = sample.model.ensemble
    (tmp_path / "theory.txt").write_text("\n".join(reading["theory"]))
    command = ["formula", files(sample)[0], "--class", 1, "--theory", tmp_path / "theory.txt"]
    command += ["--allow-missing"] * reading["allow_missing"]
    hard = Predictor(ensemble.with_hard_vote()).on_rows(space) == 1
    for flags, inputs in [(["--vote", "hard"], hard), (["--paper"], ballots.mean(axis=0) > 0.5)]:
        dnf, dimacs, smtlib = (
            run(*command, *flags, "--format", name).stdout for name in ("dnf", "dimacs", "smtlib")
        )
        assert (holds(parse_formula(dnf, ensemble.features), space) == inputs).all()
        assert list(satisfying(smtlib, space)) == inputs.tolist()
        variables = np.array(re.findall(r"^c letter (\d+)", dimacs, re.MULTILINE), dtype=int)
        signs = np.where([holds(letter, space) for letter in ensemble.letters], 1, -1).T
        with Solver(bootstrap_with=CNF(from_string=dimacs)) as solver:
            assert [solver.solve((row * variables).tolist()) for row in signs] == inputs.tolist()
        assert all(("paper's" in text) == ("--paper" in flags) for text in (dnf, dimacs, smtlib))


@pytest.mark.parametrize(("ties", "precision"), [("first", "float64"), ("last", "float32")])
def test_near_ties_follow_the_models_arithmetic(ties, precision):
    model = stumps(0, ties, precision, count=4)
    space = all_inputs(model.ensemble)
    inputs = Predictor(model.ensemble).on_rows(space) == 1
    assert (holds(class_formula(model, label=1), space) == inputs).all()
    assert list(satisfying(class_smtlib(setting_of(model), 1), space)) == inputs.tolist()


def test_names_stay_text_in_smtlib(hand_written):
    name, category = "a|)\n(assert false)", '"\n(assert false)'
    test = {"feature": name, "op": "==", "value": category}
    model = hand_written({name: ["b", category], "x": None}, (test, ("2*x > 1", "yes", "no"), "no"))
    solver = z3.Solver()
    solver.from_string(class_smtlib(setting_of(model), 1))
    assert solver.check() == z3.sat
    assert solver.check(z3.Real("x1_x") <= 0.5) == z3.unsat


@pytest.mark.parametrize("objective", ["literals", "terms"])
@pytest.mark.parametrize("seed", range(4))
def test_an_outside_solver_finds_the_minimum_in_the_wcnf(run, files, seed, objective):
    sample = random_forest(seed, rows=20, levels=3, **VARIANTS[seed])
    forest, rows = files(sample)
    flags = ["--class", 1, "--data", rows, "--format", "wcnf", "--objective", objective]
    text = run("formula", forest, *flags).stdout
    brute = BruteForce(sample.model.ensemble.letters, sample.rows, sample.predicted == 1)
    with RC2(WCNF(from_string=text)) as solver:
        chosen = set(solver.compute())
        assert solver.cost == brute.strong("dnf", objective)
    terms = {}
    for variable, term, literal in re.findall(r"^c (\d+) term (\d+) has (.*)", text, re.MULTILINE):
        if int(variable) in chosen:
            terms.setdefault(term, []).append(literal)
    rule = "\n".join(" and ".join(term) for term in terms.values())
    assert er.verify(sample.model, rule, sample.rows, label=1)


@pytest.mark.parametrize("seed", range(4))
def test_sympy_both_ways(seed):
    sample, reading, space, _ = case(seed)
    formula = class_formula(sample.model, label=1, trees=[0], **reading)
    expression, letters = to_sympy(formula)
    for changed in (expression, sympy.simplify_logic(expression, "cnf")):
        assert (holds(from_sympy(changed, letters), space) == holds(formula, space)).all()
    assert (holds(from_sympy(~expression, letters), space) != holds(formula, space)).all()


def test_sympy_comparisons():
    rows, (f0, f1) = random_forest(0).rows, sympy.symbols("f0 f1")
    x, y = rows.columns["f0"], rows.columns["f1"]
    condition = sympy.Implies(sympy.Lt(1, f0) ^ sympy.Eq(f1, 2), 2 * f0 - 1 >= f1 + 2)
    expected = ((x > 1) == (y == 2)) | (2 * x - 1 >= y + 2)
    assert (holds(from_sympy(condition), rows) == expected).all()
    for wrong in (f0 * f1 > 1, f0, f0 + 1, "f0 > 1"):
        with pytest.raises(er.InputError):
            from_sympy(wrong)


def test_the_text_lists_every_class(run, files):
    forest, _ = files(random_forest(0))
    assert run("formula", forest).stdout.count("The class formula of") == 2
    lines = run("formula", forest, "--class", 1, "--first", 2).stdout.splitlines()
    assert "2 terms" in lines[3]
    assert "not listed" in lines[3]
    assert len(lines) == 6
    assert run("formula", forest, "--time-limit", 0).exit_code == 3


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--format dimacs", "add --class"),
        ("--class 1 --format wcnf", "add --data"),
        ("--class 1 --format smtlib --first 2", "--format text or dnf"),
        ("--tree 3", "from 0 to 2"),
        ("--trees a", "must list numbers"),
        ("--trees 0 --paper", "leave out --trees"),
        ("--limit 1", "more than the limit of 1 "),
    ],
)
def test_bad_flags(run, files, flags, complaint):
    result = run("formula", files(random_forest(0))[0], *flags.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert complaint in result.stderr

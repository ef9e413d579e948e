"""`verify` against exhaustive enumeration, and as a command."""

import json
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier

import extract_rules as er
from extract_rules import verify
from extract_rules.logic import formulas
from extract_rules.logic.features import Feature
from extract_rules.logic.space import allowed
from extract_rules.logic.syntax.reading import parse_formula, read_theory
from extract_rules.logic.table import Table, holds
from extract_rules.trees.model import Model
from extract_rules.trees.predictor import Predictor
from extract_rules.trees.vote import ProbabilityVote
from support.brute_force import all_inputs
from support.forests import random_forest, random_rows
from support.small_spaces import ensemble_of, random_world, stumps
from support.theories import random_formula, random_theory

VARIANTS = [{}, {"ties": True}, {"classes": 3}, {"missing": 0.15}]


def is_broken(weak, selected, in_class):
    return (selected & ~in_class & (weak != "left")) | (~selected & in_class & (weak != "right"))


def exact_rule(ensemble, space, in_class):
    """A term for each input of the class."""
    truths = [(letter, holds(letter, space)) for letter in ensemble.letters]
    rows = np.flatnonzero(in_class)
    terms = {tuple(x if truth[row] else x.negated() for x, truth in truths): 0 for row in rows}
    return formulas.dnf(terms)


@pytest.mark.parametrize("seed", range(16))
def test_on_the_space_it_agrees_with_every_cell(seed):
    sample, choose = random_forest(seed, levels=3, **VARIANTS[seed % 4]), random.Random(seed)
    ensemble, names = sample.model.ensemble, list(sample.frame)
    lines = random_theory(seed, ensemble) if seed % 3 else []
    theory, missing = read_theory(lines, ensemble.features), names if seed % 4 == 3 else []
    hard, label = seed % 5 == 0, seed % len(ensemble.classes)
    predictor = Predictor(ensemble.with_hard_vote() if hard else ensemble)
    options = {"theory": lines, "allow_missing": bool(missing), "vote": "hard" if hard else "model"}
    space = all_inputs(ensemble, theory, missing)
    exact = exact_rule(ensemble, space, predictor.on_rows(space) == label)
    other = parse_formula(random_formula(choose, names), ensemble.features)
    wider, narrower = er.Or((exact, other)), er.Or(exact.parts[1:])
    tried = [(exact, None), (wider, None), (wider, "left"), (narrower, None), (narrower, "right")]
    for formula, weak in [*tried, (other, "right"), (other, "left")]:
        space = all_inputs(ensemble, theory, missing, formulas.literals(other))
        broken = is_broken(weak, holds(formula, space), predictor.on_rows(space) == label)
        verdict = verify(sample.model, formula, label=label, weak=weak, **options)
        assert verdict.status == ("refuted" if broken.any() else "holds")
        if (example := verdict.counterexample) is not None:
            frame = pd.DataFrame([example.values], dtype=float)
            row = Table({name: frame[name].to_numpy() for name in names}, 1)
            assert allowed(theory, row)[0]
            assert example.replayed != hard
            assert hard or sample.estimator.predict(frame)[0] == example.predicted
            assert is_broken(weak, holds(formula, row), np.array([example.predicted == label]))[0]


@pytest.mark.parametrize("seed", range(4))
def test_it_accepts_each_extracted_rule_and_refutes_a_shortened_one(seed):
    sample = random_forest(seed, levels=3, features=2, depth=2, **VARIANTS[seed])
    reading = {"theory": random_theory(seed, sample.model.ensemble), "allow_missing": seed == 3}
    strong = [{"form": form} for form in ("dnf", "cnf", "any")]
    weak = [{"weak": "right"}, {"weak": "left"}, {"weak": "left", "longest": True}]
    for options in (*strong, *weak):
        (rule,) = er.extract(sample.model, label=1, time_limit=5, **options, **reading)
        assert rule.formula is None or verify(sample.model, rule).status == "holds"
        if rule.kind != "left" and rule.status == "optimal" and rule.terms and rule.size:
            shortened = formulas.dnf([rule.terms[0][1:], *rule.terms[1:]])
            assert verify(sample.model, replace(rule, formula=shortened)).status == "refuted"


@pytest.mark.parametrize("seed", range(20))
def test_a_rule_that_is_wrong_in_one_cell_is_refuted_for_any_vote_and_feature(seed):
    world, label = random_world(seed), seed % 2
    model, assumed = world.setting.model, world.setting.assumptions
    options = {"label": label, "theory": assumed.theory, "allow_missing": assumed.allow_missing}
    exact = exact_rule(model.ensemble, world.inputs, world.predicted == label)
    assert verify(model, exact, **options)
    for row in random.Random(seed).sample(range(len(world.inputs)), 3):
        (cell,) = exact_rule(
            model.ensemble, world.inputs, np.arange(len(world.inputs)) == row
        ).parts
        wrong = er.Or(tuple(set(exact.parts) ^ {cell}))
        example = verify(model, wrong, **options).counterexample
        assert example.rule_holds == (world.predicted[row] != label)


@pytest.mark.parametrize("seed", range(6))
def test_on_rows_it_counts_the_errors(seed):
    sample = random_forest(seed, **VARIANTS[seed % 4])
    text = random_formula(random.Random(seed), list(sample.frame))
    selected = holds(parse_formula(text, sample.model.ensemble.features), sample.rows)
    for weak in (None, "right", "left"):
        broken = np.flatnonzero(is_broken(weak, selected, sample.predicted == 1))
        (check,) = verify(sample.model, text, sample.frame, label=1, weak=weak).checks
        assert (check.errors, check.status) == (len(broken), "refuted" if len(broken) else "holds")
        assert not len(broken) or check.counterexample.row == broken[0]


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("ties", ["first", "last"])
@pytest.mark.parametrize("seed", range(3))
def test_near_ties_are_settled_by_the_models_own_arithmetic(seed, ties, precision):
    model = stumps(seed, ties, precision)
    space = all_inputs(model.ensemble)
    in_class = Predictor(model.ensemble).on_rows(space) == 1
    exact = exact_rule(model.ensemble, space, in_class)
    assert verify(model, exact, label=1)
    lead = sum(
        np.diff(tree.scores)[np.where(holds(letter, space), 1, 2), 0]
        for tree, letter in zip(model.ensemble.trees, model.ensemble.letters, strict=True)
    )
    near_ties = np.flatnonzero(abs(lead) < 1e-5)
    assert len(near_ties)
    for row in near_ties[:4]:
        flipped = in_class ^ (np.arange(len(space)) == row)
        assert (
            verify(model, exact_rule(model.ensemble, space, flipped), label=1).status == "refuted"
        )


def test_a_lead_too_small_to_show_in_the_probabilities_is_a_tie():
    letters = [er.Literal("x", "<=", 0.0)]
    tree = (0, np.array([0.0, 2**-40]), np.array([2**-40, 0.0]))
    vote = ProbabilityVote((0.0, 0.0), precision="float32")
    model = Model(ensemble_of([Feature("x")], letters, [tree], vote))
    assert verify(model, "x <= 0", label=1, weak="right").counterexample.predicted == 0
    assert verify(model, "true", label=0)
    assert not er.class_formula(model, label=1).parts


@pytest.mark.parametrize("classes", [2, 3])
def test_a_booster(classes):
    frame, labels = random_rows(1, classes=classes, levels=3)
    booster = GradientBoostingClassifier(
        n_estimators=4, max_depth=2, random_state=0, learning_rate=1
    )
    model = er.load_model(booster.fit(frame, labels))
    space = all_inputs(model.ensemble)
    exact = exact_rule(model.ensemble, space, booster.predict(pd.DataFrame(space.columns)) == 1)
    assert verify(model, exact, label=1)
    assert verify(model, er.Or(exact.parts[1:]), label=1).counterexample.replayed


def test_a_counterexample_keeps_a_linear_equation_in_floats(hand_written):
    model = hand_written({"x": None, "y": None}, ("x + 3*y > 0.7", "yes", "no"))
    found = verify(model, "x > 0.1", label="yes", theory="3*x + 7*y = 1").counterexample
    assert 3 * found.values["x"] + 7 * found.values["y"] == 1


def test_a_threshold_that_differs_only_by_rounding_is_explained():
    sample = random_forest(0, trees=1, depth=1)
    (letter,) = sample.model.ensemble.letters
    label = int(sample.predicted[holds(letter, sample.rows)][0])
    rounded = replace(letter, value=round(letter.value, 1))
    (check,) = verify(sample.model, rounded, label=label).checks
    assert check.status == "refuted"
    assert "rounding" in check.notes[0]


def test_a_rule_that_nothing_satisfies_is_called_empty():
    (check,) = verify(random_forest(0).model, "f0 > 2 and f0 < 1", label=0, weak="right").checks
    assert check.status == "holds"
    assert "without saying anything" in check.notes[0]


def test_an_approximate_rule_is_held_to_its_recorded_fidelity():
    sample = random_forest(2, depth=5)
    rule = er.approximate_rule(sample.model, sample.frame, label=1, budget=1)
    assert verify(sample.model, rule, sample.frame).checks[0].errors == rule.coverage.errors > 0
    assert verify(sample.model, rule, sample.frame)
    assert not verify(
        sample.model, replace(rule, formula=formulas.negate(rule.formula)), sample.frame
    )


def test_saved_rules_keep_their_assumptions(run, files, tmp_path):
    (forest, _), saved = files(random_forest(1)), tmp_path / "rules.json"
    (tmp_path / "theory.txt").write_text("f0 <= 1\n")
    flags = ["--vote", "hard", "--theory", tmp_path / "theory.txt"]
    assert run(forest, *flags, "-o", saved).exit_code == 0
    result = run("verify", forest, saved)
    assert (result.exit_code, result.stdout.count("Holds: proved"), result.stderr) == (0, 2, "")
    assert "one vote" in result.stdout
    assert "f0 <= 1" in result.stdout
    assert run("verify", forest, saved, "--time-limit", 0).exit_code == 3
    assert run("verify", forest, saved, "--class", 1).stdout.count("Holds") == 1


def test_another_model_or_other_rows_get_a_warning(run, files, tmp_path):
    (forest, rows), saved = files(random_forest(1)), tmp_path / "rules.json"
    run(forest, "--data", rows, "-o", saved)
    assert run("verify", forest, saved, "--data", rows).exit_code == 0
    assert "add --data" in run("verify", forest, saved).stderr
    files(random_forest(2))
    result = run("verify", forest, saved, "--data", rows, "--format", "json")
    assert "not the model" in result.stderr
    assert "not the rows" in result.stderr
    assert (result.exit_code, json.loads(result.stdout)["status"]) == (1, "refuted")
    files(random_forest(2, features=1))
    assert "which the model lacks" in run("verify", forest, saved, "--scope", "space").stderr


def test_a_refutation_prints_an_input(run, files):
    result = run("verify", files(random_forest(1))[0], "true", "--class", 1, "--weak", "right")
    assert result.exit_code == 1
    assert "the formula is true, and the model's own predict gives 0:\n    f0 = " in result.stdout


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["f0 > 1"], "add --class"),
        (["f0 >", "--class", 1], "the rule, line 1, column 5"),
        (["", "--class", 1], "is empty"),
        (["absent.json"], "there is no file"),
        (["f0 > 1", "--class", 7], "no class"),
        (["f0 > 1", "--class", 1, "--scope", "data"], "add --data"),
        (["f0 > 1", "--class", 1, "--time-limit", -1], "--time-limit"),
    ],
)
def test_bad_input(run, files, arguments, complaint):
    result = run("verify", files(random_forest(1))[0], *arguments)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert complaint in result.stderr

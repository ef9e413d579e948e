"""The compiled search and the replay of its proofs, against `predict` on every input."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

from extract_rules.check.proofs import Tolls
from extract_rules.check.replay import BadProofError, Replay
from extract_rules.logic.formulas import And, Or
from extract_rules.logic.literals import Literal
from extract_rules.logic.space import Assumptions, allowed
from extract_rules.logic.table import Table, holds
from extract_rules.logic.theory import Statement, Theory
from extract_rules.problem.setting import Setting
from extract_rules.search.space.proving import prover_in
from extract_rules.search.space.space_problem import space_problems
from rule_solvers.clock import Clock
from support.settings import setting_of
from support.small_spaces import random_world, stumps, world_of

CLOCK = Clock(1e9)
KINDS = ["tied forest", "soft forest", "xgboost", "lightgbm"]


@cache
def fitted(kind, classes):
    """A model's setting, an input from each of its cells, and what `predict` says of them."""
    random, is_boosted = np.random.default_rng(classes), "forest" not in kind
    values = {"a": range(4), "b": range(4), "c": range(3), "d": [0, 1, 2, np.nan], "e": range(4)}
    grid = pd.DataFrame(product(*values.values()), columns=list(values), dtype=float)
    signal = grid.fillna(1) @ random.normal(size=5) + grid.a * grid.b % 3
    labels = pd.qcut(signal + random.normal(size=len(grid)), classes, labels=False)
    if is_boosted:
        grid["e"] = pd.Categorical.from_codes(grid.e.astype(int), list("pqrs"))
    model = {
        "tied forest": RandomForestClassifier(6, random_state=0),
        "soft forest": RandomForestClassifier(15, max_depth=5, random_state=0),
        "xgboost": XGBClassifier(n_estimators=25, max_depth=4, enable_categorical=True, n_jobs=1),
        "lightgbm": LGBMClassifier(
            n_estimators=25, min_child_samples=3, min_data_per_group=3, verbose=-1, n_jobs=1
        ),
    }[kind].fit(grid, labels)
    setting = replace(setting_of(model, grid, one_hot="none", allow_missing=True), rows=None)
    # Only one column had gaps in training, and only that one has them among these inputs.
    present = tuple(Statement("", Literal(name, "present")) for name in "abce")
    setting = replace(setting, assumptions=replace(setting.assumptions, theory=Theory(present)))
    cells = [
        list(axis.categories or [*axis.cuts[abs(axis.cuts) < 99], 99, *[np.nan] * (name == "d")])
        for name, axis in zip(values, setting.grid.axes, strict=True)
    ]
    frame = pd.DataFrame(product(*cells), columns=list(values))
    inputs = Table({name: frame[name].to_numpy() for name in frame}, len(frame))
    return setting, inputs, model.predict(frame.astype(grid.dtypes))


def some_literals(letters, random, count):
    drawn = (letters[index] for index in random.integers(len(letters), size=count))
    return tuple(x if random.random() < 0.5 else x.negated() for x in drawn)


def with_clauses(setting, inputs, predicted, random):
    clauses = [Statement("", Or(some_literals(setting.letters, random, 3))) for _ in range(3)]
    theory = Theory((*setting.assumptions.theory.statements, *clauses))
    kept = allowed(theory, inputs)
    assumptions = replace(setting.assumptions, theory=theory)
    return replace(setting, assumptions=assumptions), inputs.take(kept), predicted[kept]


class Trial:
    def __init__(self, setting, inputs, predicted, label):
        self.setting, self.inputs, self.in_class = setting, inputs, predicted == label
        target = setting.class_target(label)
        problem = space_problems(setting, target, 0, CLOCK).wide
        self.prove, self.replay = prover_in(lambda: problem), Replay(setting, target, [], CLOCK)

    def proof(self, formula, inside):
        """The proof that no input on that side satisfies it, once both agree with enumeration."""
        meeting = holds(formula, self.inputs) & (self.in_class == inside)
        found = self.prove(formula, CLOCK, inside=inside)
        if isinstance(found, tuple):
            assert (meeting & holds(And(found), self.inputs)).any()
            return None
        assert not meeting.any()
        self.replay.check(formula, found, CLOCK, inside=inside)
        return found

    def deletions(self, random):
        """Drop literals from one input's description, which gives tight boxes and near misses.

        Yields each proof with its term, and with a term one literal shorter that it cannot prove.
        """
        row = random.integers(len(self.inputs))
        inside, one = not self.in_class[row], self.inputs.take(np.array([row]))
        term = [x if holds(x, one)[0] else x.negated() for x in self.setting.letters]
        term = [term[index] for index in random.permutation(len(term))]
        proof = self.proof(And(tuple(term)), inside)
        for literal in list(term):
            rest = [x for x in term if x is not literal]
            if (shorter := self.proof(And(tuple(rest)), inside)) is None:
                yield inside, proof, And(tuple(term)), And(tuple(rest))
            else:
                term, proof = rest, shorter


@pytest.mark.parametrize("has_theory", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_boxes_of_fitted_models(kind, classes, has_theory):
    random, parts = np.random.default_rng(classes), fitted(kind, classes)
    trial = Trial(*(with_clauses(*parts, random) if has_theory else parts), label=1)
    assert [refused for _ in range(3) for refused in trial.deletions(random)]
    for inside in (True, False) * 5:
        clauses = (Or(some_literals(trial.setting.letters, random, 2)) for _ in range(8))
        trial.proof(And(tuple(clauses)), inside)


@pytest.mark.parametrize("seed", range(20))
def test_boxes_under_groups_whole_numbers_and_every_kind_of_vote(seed):
    world, random = random_world(seed), np.random.default_rng(seed)
    trial = Trial(world.setting, world.inputs, world.predicted, seed % len(world.labels))
    for count, inside in product([0, 1, 2, 2, 3, 3, 4], [True, False]):
        trial.proof(And(some_literals(world.setting.letters, random, count)), inside)


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("ties", ["first", "last"])
@pytest.mark.parametrize("seed", range(3))
def test_boxes_where_rounding_decides_the_ties(seed, ties, precision):
    world = world_of(stumps(seed, ties, precision).ensemble, [[0, 1]] * 6)
    trial = Trial(Setting(world.setting.model, Assumptions()), world.inputs, world.predicted, 1)
    random = np.random.default_rng(seed)
    assert [refused for _ in range(12) for refused in trial.deletions(random)]


def tampered(steps, random):
    """The steps with one of them dropped, emptied or altered."""
    place = random.integers(len(steps))
    step, changes = steps[place], [[], [None]]
    if isinstance(step, Tolls):
        changes += [
            [replace(step, amounts=amounts)]
            for amounts in (-step.amounts, step.amounts * 2**20, step.amounts[:, ::-1] // 2)
        ]
        changes += [[replace(step, weights=x)] for x in (0 * step.weights, -step.weights)]
        changes += [
            [replace(step, nodes=step.nodes + 1)],
            [replace(step, weights=step.weights << 30)],
        ]
    return [[*steps[:place], *change, *steps[place + 1 :]] for change in changes]


@pytest.mark.parametrize("kind", KINDS)
def test_no_proof_of_a_false_claim_passes_the_replay(kind):
    trial, random = Trial(*fitted(kind, 3), label=1), np.random.default_rng(0)
    tolls = 0
    for _ in range(4):
        for inside, proof, true, false in trial.deletions(random):
            altered = [[steps, *proof[1:]] for steps in tampered(proof[0], random)]
            for each in (proof, proof[1:], *altered):
                with pytest.raises(BadProofError):
                    trial.replay.check(false, each, CLOCK, inside=inside)
            for broken in ([proof[0][:-1], *proof[1:]], [[*proof[0], None], *proof[1:]]):
                with pytest.raises(BadProofError):
                    trial.replay.check(true, broken, CLOCK, inside=inside)
            tolls += sum(isinstance(x, Tolls) and x.amounts.any() for x in proof[0])
    assert tolls

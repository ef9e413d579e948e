"""Every verdict, pair and count of an audit, against all pairs of a small space."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from extract_rules.jobs.audit import pair_check as answer
from extract_rules.jobs.audit.outcomes import ClassOutcome, CutOffOutcome, NumberOutcome
from extract_rules.jobs.audit.record import AuditCheck
from extract_rules.jobs.compiling import compile_kernels
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import And
from extract_rules.logic.literals import Linear, Literal
from extract_rules.logic.table import holds
from extract_rules.logic.theory import Statement, Theory
from extract_rules.trees.cut_offs import range_target
from extract_rules.trees.ensemble import LEAF
from extract_rules.trees.link import LOGISTIC, Link, Step
from extract_rules.trees.vote import Vote
from rule_solvers.clock import Clock
from support.small_spaces import ensemble_of, random_ensemble, random_world, stumps, world_of

CHECK = AuditCheck(property="ignores", columns=(), claim="it holds")


@pytest.fixture(autouse=True)
def compiled():
    compile_kernels(["reach"])


@pytest.fixture
def by_search_alone(monkeypatch):
    """Trying partners finds most pairs, and would hide a false proof."""
    monkeypatch.setattr(answer, "_FIRST_TRIES", 0)


def refuting_pairs(inputs, values, columns, trend):
    """A mask over (first, second)."""
    pairs = np.ones((len(inputs), len(inputs)), dtype=bool)
    for name, column in inputs.columns.items():
        if name not in columns:
            texts = np.array([str(x) for x in column])
            pairs &= texts[:, None] == texts
    values = np.asarray(values, dtype=float)
    if not trend:
        return pairs & (values[:, None] != values)
    column = inputs.columns[columns[0]]
    return pairs & (column[:, None] < column) & (trend * values[:, None] > trend * values)


def verdict(world, outcome, values, columns, trend):
    check, affected = answer.settle(CHECK, outcome, columns, trend, Clock(60))
    pairs = refuting_pairs(world.inputs, values, columns, trend)
    assert check.status == ("refuted" if pairs.any() else "holds"), (columns, trend)
    if outcome.setting.rows is not None:
        assert affected.tolist() == pairs.any(axis=1).tolist()
        assert check.rows == affected.sum()
        assert check.row == (world.inputs.place(affected.argmax()) if affected.any() else None)
    return check.status


def class_verdicts(world, setting, label):
    names = [feature.name for feature in setting.features]
    ignored = [("x",), ("y",), ("x", "y"), tuple(names[2:]), tuple(names[1:4])]
    for columns in ignored:
        yield verdict(world, ClassOutcome(setting, None), world.predicted, columns, 0)
    for name in "xy":
        for trend in (1, -1):
            outcome = ClassOutcome(setting, label)
            yield verdict(world, outcome, world.predicted == label, (name,), trend)


@pytest.mark.usefixtures("by_search_alone")
def test_the_search_under_theories_groups_and_gaps():
    seen = Counter()
    for seed in range(24):
        world = random_world(seed)
        seen.update(class_verdicts(world, world.setting, world.labels[seed % 2 - 1]))
    assert min(seen["holds"], seen["refuted"]) > 30


def test_the_rows_that_are_affected():
    seen = Counter()
    for seed in range(24, 40):
        world = random_world(seed)
        seen.update(class_verdicts(world, replace(world.setting, rows=world.inputs), 1))
    assert min(seen["holds"], seen["refuted"]) > 20


def plain_totals(ensemble, inputs):
    number = np.dtype(ensemble.vote.precision).type
    passes = [holds(letter, inputs) for letter in ensemble.letters]
    totals = np.full(len(inputs), ensemble.vote.base[0], dtype=number)
    for tree in ensemble.trees:
        for row in range(len(inputs)):
            node = 0
            while tree.letter[node] != LEAF:
                node = tree.yes[node] if passes[tree.letter[node]][row] else tree.no[node]
            totals[row] += number(tree.scores[node, 0])
    return totals.astype(float)


def as_regressor(ensemble, *steps):
    trees = tuple(replace(tree, scores=tree.scores[:, :1].copy()) for tree in ensemble.trees)
    vote = Vote(ensemble.vote.base[:1], precision=ensemble.vote.precision)
    return replace(ensemble, classes=(), trees=trees, vote=vote, link=Link.of_each(1, *steps))


@pytest.mark.usefixtures("by_search_alone")
def test_regressors_and_their_ranges():
    seen = Counter()
    for seed in range(3, 15):
        world, sign = random_world(seed), (1.0, -2.0)[seed % 2]
        ensemble = as_regressor(world.setting.ensemble, Step("multiply", sign))
        setting = replace(world.setting, model=replace(world.setting.model, ensemble=ensemble))
        values = sign * plain_totals(ensemble, world.inputs)
        low, high = np.quantile(values, [0.2, 0.8], method="lower")
        above, below = (low, None, low)[seed % 3], (None, high, high)[seed % 3]
        inside = (above is None or values > above) & (below is None or values < below)
        cut = CutOffOutcome(setting, range_target(setting.predictor, above, below))
        for outcome, compared in ((NumberOutcome(setting), values), (cut, inside)):
            for name, trend in (("x", 1), ("x", -1), ("y", 0), ("y", 1)):
                seen[verdict(world, outcome, compared, (name,), trend)] += 1
    assert min(seen["holds"], seen["refuted"]) > 10


@pytest.mark.usefixtures("by_search_alone")
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_trees_that_cancel_but_for_rounding(precision):
    """In real numbers x changes nothing. In floats, the order of the additions does."""
    features, seen = [Feature("x"), Feature("y")], Counter()
    letters = [Literal("x", "<=", 0.5), Literal("y", "<=", 0.5)]
    for tenths in range(1, 9):
        a, b, c = (np.array([x / 10], dtype=precision) for x in (tenths, 7, 3))
        trees = [(0, a, b), (1, c, a), (0, b, a)]
        ensemble = as_regressor(ensemble_of(features, letters, trees, Vote((0.0,), 1.0, precision)))
        world = world_of(ensemble, [[0, 1]] * 2)
        values = plain_totals(ensemble, world.inputs)
        for trend in (0, 1, -1):
            seen[verdict(world, NumberOutcome(world.setting), values, ("x",), trend)] += 1
    assert min(seen["holds"], seen["refuted"]) > 1


@pytest.mark.usefixtures("by_search_alone")
@pytest.mark.parametrize(("ties", "precision"), [("first", "float32"), ("last", "float64")])
def test_votes_full_of_ties(ties, precision):
    world = world_of(stumps(0, ties, precision).ensemble, [[0, 1]] * 6)
    outcome, values = ClassOutcome(world.setting, 0), world.predicted == 0
    assert [verdict(world, outcome, values, ("f2",), x) for x in (1, -1)] == ["holds", "refuted"]


@pytest.mark.usefixtures("by_search_alone")
@pytest.mark.parametrize("in_trees", [False, True])
def test_sums_in_the_theory_and_in_the_trees(in_trees):
    features, seen = [Feature("x"), Feature("y")], Counter()
    total = Linear((("x", 1.0), ("y", -1.0)))
    letters = [Literal("x", "<=", 0.5), Literal("x", "<=", 2.5), Literal("y", "<=", 1.5)]
    letters += [Literal(total, "<=", 0.5)] * in_trees
    bounds = [Literal(name, *test) for name in "xy" for test in ((">", -0.5), ("<=", 3.5))]
    stated = And((*bounds, Literal(total, "<=", 1.5)))
    theory = Theory((Statement("a triangle", stated, integers=("x", "y")),))
    for seed in range(5):
        ensemble = random_ensemble(np.random.default_rng(seed), features, letters, "hard", 2, 3)
        world = world_of(ensemble, [range(4)] * 2, theory)
        for name, trend in (("x", 1), ("y", -1), ("x", 0)):
            outcome = ClassOutcome(world.setting, 1)
            seen[verdict(world, outcome, world.predicted == 1, (name,), trend)] += 1
    assert min(seen["holds"], seen["refuted"]) > 1


@pytest.mark.usefixtures("by_search_alone")
def test_a_cut_off_that_rounding_crosses_twice_is_not_taken_for_monotone(monkeypatch):
    from extract_rules.trees import link

    def dented(values):
        return np.where(values == 1 + 2.0**-51, 1.0, values)

    monkeypatch.setitem(link._INEXACT, "dented", dented)
    tree = (0, np.array([1 + 2.0**-52]), np.array([1 + 2.0**-51]))
    plain = ensemble_of([Feature("x")], [Literal("x", "<=", 0.5)], [tree], Vote((0.0,)))
    world = world_of(as_regressor(plain, Step("dented")), [[0, 1]])
    outcome = CutOffOutcome(world.setting, range_target(world.setting.predictor, 1.0, None))
    assert verdict(world, outcome, [1, 0], ("x",), 1) == "refuted"


def test_a_proof_that_relies_on_the_exponential_says_so():
    tree = (0, np.array([0.1]), np.array([0.3]))
    plain = ensemble_of([Feature("x")], [Literal("x", "<=", 0.5)], [tree], Vote((0.0,)))
    setting = world_of(as_regressor(plain, *LOGISTIC), [[0, 1]]).setting
    cut = CutOffOutcome(setting, range_target(setting.predictor, 0.55, None))
    for outcome, is_assumed in ((NumberOutcome(setting), True), (cut, False)):
        check = answer.settle(CHECK, outcome, ("x",), 1, Clock(60))[0]
        assert check.status == "holds"
        assert any("exponential" in note for note in check.notes) == is_assumed

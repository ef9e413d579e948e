"""Whole-space rules for fitted models, judged by the library's own `predict`."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from extract_rules.errors import ExtractRulesWarning, InputError, SelfCheckError
from extract_rules.logic.formulas import And, dnf, groups
from extract_rules.logic.table import holds
from extract_rules.search.space import answer, strong
from extract_rules.search.space import side_search as side_search
from extract_rules.tables.reading import read_table
from rule_solvers.sat import clauses
from support.brute_force import BruteForce
from support.clocks import counting_clock
from support.forests import random_rows
from support.settings import setting_of
from support.small_spaces import World, random_world


def asking(model, data=None, **options):
    return World(setting_of(model, data, **options), None)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestClassifier(4, random_state=0),
        RandomForestClassifier(15, max_depth=2, random_state=0),
        GradientBoostingClassifier(n_estimators=8, max_depth=2, random_state=0),
        XGBClassifier(n_estimators=8, max_depth=2, min_child_weight=0, n_jobs=1),
    ],
    ids=["ties", "soft", "boosted", "single precision"],
)
def test_rules_agree_with_predict_on_every_cell(estimator, classes):
    frame, labels = random_rows(1, rows=60, levels=3, classes=classes)
    estimator.fit(frame, labels)
    every = pd.DataFrame(product(np.arange(0, 2.1, 0.25), repeat=3), columns=frame.columns)
    world = World(setting_of(estimator), read_table(every))
    brute = BruteForce(world.setting.letters, world.inputs, estimator.predict(every) == 1)
    (right,), (exact,) = world.ask(1, weak="right"), world.ask(1)
    assert (right.status, right.size) == ("optimal", brute.right()[0])
    assert not brute.where(right.formula) & brute.outside
    assert (exact.status, brute.where(exact.formula)) == ("optimal", brute.inside)


@pytest.fixture(scope="module")
def diagonal():
    """Rows along a diagonal, so that two corners of the space are empty."""
    random = np.random.default_rng(0)
    size = random.normal(size=400)
    frame = pd.DataFrame({name: size + random.normal(size=400) / 3 for name in "ab"})
    labels = (frame.a + frame.b + random.normal(size=400) / 4 > 0).astype(int)
    return RandomForestClassifier(15, random_state=0).fit(frame, labels), frame


def test_support_is_estimated_without_rows(diagonal):
    forest, frame = diagonal
    (rule,) = asking(forest).ask(1, weak="right")
    rows, in_class = read_table(frame), forest.predict(frame) == 1
    reaches = [(rule.formula, rule.support), *((And(x.term), x.support) for x in rule.alternatives)]
    for formula, support in reaches:
        assert support == pytest.approx(holds(formula, rows).sum() / in_class.sum(), abs=0.12)
    assert reaches[-1][1] > 0.5


def test_the_same_seed_gives_the_same_rule(diagonal):
    first, second = (asking(diagonal[0]).ask(1, weak="right", seed=3) for _ in range(2))
    assert first == second


def test_a_shortest_rule_that_covers_next_to_nothing_warns_and_offers_a_longer_one():
    rows = [(9, 0, 0)] * 2 + [(0, b, c) for b, c in product((0, 1), repeat=2)] * 200
    frame = pd.DataFrame(rows, columns=list("abc"))
    labels = ((frame.a > 0) | (frame.b + frame.c == 2)).astype(int)
    tree = DecisionTreeClassifier(random_state=0).fit(frame, labels)
    forest = asking(tree, theory=["a > 4.5 -> b <= 0.5"])
    (rule,) = forest.ask(1, weak="right")
    assert rule.size == 1 and rule.support < 0.03
    assert "corner" in rule.notes[-1]
    assert [(len(x.term), x.support > 0.9) for x in rule.alternatives] == [(2, True)]


def test_a_tree_over_too_many_cells_to_list_gets_its_smallest_strong_rule():
    frame, labels = random_rows(0, rows=300, features=12, levels=None, noise=0.4)
    tree = DecisionTreeClassifier(max_leaf_nodes=28, random_state=0).fit(frame, labels)
    world = asking(tree)
    assert (
        answer.space_problems(
            world.setting, world.setting.class_target(1), 0, None
        ).wide.space.listed(strong.MOST_LISTED)
        is None
    )
    (rule,) = world.ask(1)
    fresh = random_rows(1, rows=5000, features=12, levels=None)[0]
    assert rule.status == "optimal"
    assert (holds(rule.formula, read_table(fresh)) == (tree.predict(fresh) == 1)).all()


def test_a_strong_rule_out_of_reach_is_unknown_with_advice():
    frame, labels = random_rows(0, rows=200, features=8, levels=None)
    forest = RandomForestClassifier(25, random_state=0).fit(frame, labels)
    (rule,) = asking(forest).ask(1, counting_clock(3000))
    assert (rule.status, rule.formula) == ("unknown", None)
    assert "--data" in rule.notes[-1] and "--budget" in rule.notes[-1]


@pytest.mark.parametrize("limit", [(side_search, "_MOST_NODES_FOR_SAT"), (clauses, "MAX_LITERALS")])
def test_a_model_too_large_for_the_solver_still_gets_a_sound_rule(diagonal, limit, monkeypatch):
    forest, _ = diagonal
    least = asking(forest).ask(1, weak="right")[0].size
    monkeypatch.setattr(*limit, 1)
    (rule,) = asking(forest).ask(1, weak="right")
    fresh = pd.DataFrame(np.random.default_rng(0).normal(0, 2, (20_000, 2)), columns=list("ab"))
    selected = holds(rule.formula, read_table(fresh))
    assert selected.any() and (forest.predict(fresh[selected]) == 1).all()
    assert rule.lower_bound <= least


def test_a_row_is_in_the_space_unless_the_theory_shuts_it_out(diagonal):
    forest, frame = diagonal
    rows = frame.head(3).copy()
    rows.loc[0] = np.nan, 3.0
    label = forest.predict(rows)[0]
    (rule,) = asking(forest, rows).ask(label, weak="right", row=0)
    assert holds(rule.formula, read_table(rows))[0]
    with (
        pytest.warns(ExtractRulesWarning),
        pytest.raises(InputError, match="row 0 breaks the theory"),
    ):
        asking(forest, rows, theory=[f"{rows.columns[0]} is present"]).ask(
            label, weak="right", row=0
        )


@pytest.mark.parametrize("weak", [None, "right", "left"])
def test_a_wrong_rule_is_withheld(weak, monkeypatch):
    search = answer._search

    def spoiled(*arguments):
        (finding,) = search(*arguments)
        first, *rest = groups(finding.formula)
        return [replace(finding, formula=dnf([(first[0].negated(), *first[1:]), *rest]))]

    monkeypatch.setattr(answer, "_search", spoiled)
    with pytest.raises(SelfCheckError, match="is wrong on the input"):
        random_world(1).ask(1, weak=weak)

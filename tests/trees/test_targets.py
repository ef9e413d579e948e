"""A new target gets every kind of rule, and a class's inequalities hold wherever it does."""

import numpy as np
import pytest

import extract_rules as er
from extract_rules.logic.rule_record import TargetName
from extract_rules.logic.table import holds
from extract_rules.search.answer import find_rules
from extract_rules.search.question import Question
from extract_rules.trees.ensemble import LEAF
from extract_rules.trees.target import Target
from rule_solvers.clock import Clock
from support.forests import random_forest
from support.settings import setting_of


class Divided(Target):
    """The forest's trees do not all give the same class."""

    name = TargetName("the trees disagree")

    def __init__(self, forest):
        self.forest = forest

    def mask(self, rows):
        inputs = np.column_stack(list(rows.columns.values()))
        votes = np.array([tree.predict(inputs) for tree in self.forest.estimators_])
        return (votes != votes[0]).any(axis=0)


@pytest.mark.parametrize("asked", [{}, {"weak": "right"}, {"weak": "left"}, {"budget": 3}], ids=str)
def test_a_new_target_gets_rules_on_rows(asked):
    sample = random_forest(1, rows=60)
    setting, target = setting_of(sample.estimator, sample.frame), Divided(sample.estimator)
    (rule,) = find_rules(setting, Question(**asked), target, Clock(60))
    selected, wanted = holds(rule.formula, setting.rows), target.mask(setting.rows)
    assert wanted.any() and selected.any() and not selected.all()
    too_many, too_few = (selected & ~wanted).sum(), (~selected & wanted).sum()
    assert too_many == 0 or rule.kind in ("left", "approximate")
    assert too_few == 0 or rule.kind in ("right", "approximate")
    assert rule.coverage.errors == too_many + too_few < wanted.sum() + (rule.kind == "left") * 60
    for format in ("text", "html", "latex", "json"):
        assert "the trees disagree" in er.render(rule, format)
    assert "predicts" not in str(rule) and er.render(rule, "sql").startswith("WHERE")


def test_a_target_without_trees_is_refused_for_every_input():
    sample = random_forest(1, rows=60)
    setting = setting_of(sample.estimator, sample.frame)
    with pytest.raises(er.InputError, match="only rows can show where the trees disagree"):
        find_rules(setting, Question(scope="space"), Divided(sample.estimator), Clock(60))


@pytest.mark.parametrize("seed", range(8))
def test_a_class_keeps_its_inequalities_and_few_others_do(seed):
    sample = random_forest(seed, rows=80)
    setting = setting_of(sample.estimator, sample.frame)
    ensemble = setting.ensemble
    leaves = sample.estimator.apply(sample.frame) + ensemble.roots
    assert (np.concatenate([tree.letter for tree in ensemble.trees])[leaves] == LEAF).all()
    shares = np.sort(sample.estimator.predict_proba(sample.frame))
    is_clear = shares[:, -1] - shares[:, -2] > 1e-6
    for index, label in enumerate(ensemble.classes):
        in_class = sample.estimator.predict(sample.frame) == label
        for inside in (True, False):
            groups = setting.class_target(index).inequalities(inside=inside)
            kept = np.any(
                [np.all([x.gains[leaves].sum(1) >= x.level for x in g], axis=0) for g in groups],
                axis=0,
            )
            assert kept[in_class == inside].all()
            assert not kept[(in_class != inside) & is_clear].any()

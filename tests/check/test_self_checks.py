"""The evaluation that checks every rule, and what happens when a search is wrong."""

import random
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

import extract_rules as er
from extract_rules.check.results import check_result
from extract_rules.errors import SelfCheckError
from extract_rules.logic.formulas import And, Or
from extract_rules.logic.literals import Literal
from extract_rules.logic.rule_record import Alternative
from extract_rules.logic.table import Table, holds
from extract_rules.search.rows import strong
from extract_rules.trees.decimals import cutting_like, in_order
from extract_rules.writing import sentences
from extract_rules.writing.rule_json import StoredRule
from rule_solvers.clock import Clock
from support.forests import random_forest, random_rows
from support.rules import make_rule
from support.settings import setting_of


@pytest.mark.parametrize("seed", range(10))
def test_formulas_are_evaluated_as_row_by_row(seed):
    frame, _ = random_rows(seed, rows=43, missing=0.2)
    draw = random.Random(seed)

    def formula(depth):
        if depth == 0 or draw.random() < 0.15:
            name, op = draw.choice(list(frame)), draw.choice(["<=", ">"])
            return Literal(name, op, draw.choice([0.5, 1.5]), missing=draw.random() < 0.5)
        return draw.choice([And, Or])(tuple(formula(depth - 1) for _ in range(draw.randrange(7))))

    def true_of(part, row):
        if isinstance(part, Literal):
            value = row[part.feature]
            return part.missing if np.isnan(value) else (value <= part.value) == (part.op == "<=")
        return (all if isinstance(part, And) else any)(true_of(each, row) for each in part.parts)

    table = Table({name: frame[name].to_numpy() for name in frame}, len(frame))
    for depth in (1, 2, 2, 2, 3, 3):
        whole = formula(depth)
        assert list(holds(whole, table)) == [true_of(whole, r) for r in frame.to_dict("records")]


@pytest.mark.parametrize(
    ("threshold", "short"),
    [(2.4499999, 2.0), (3.04, 3.0), (3.1500001, 3.16), (-7.7, -8), (99, 100)],
)
def test_short_thresholds_cut_the_rows_alike(threshold, short):
    values = np.array([3.2, np.nan, 1.9, 3.0, 3.15])
    assert cutting_like(threshold, in_order(values)) == short


@pytest.mark.parametrize(
    "spoil",
    [
        lambda cover: replace(cover, boxes=cover.boxes[1:]),
        lambda cover: replace(cover, boxes=(*cover.boxes[1:], cover.boxes[0][1:])),
        lambda cover: replace(cover, bound=cover.bound + 1),
    ],
)
def test_a_wrong_answer_is_an_error(spoil, monkeypatch):
    sample, search = random_forest(1, rows=60), strong.smallest_cover
    monkeypatch.setattr(strong, "smallest_cover", lambda *a, **k: spoil(search(*a, **k)))
    monkeypatch.setattr(strong, "refined", lambda _, boxes, *a, **k: boxes)
    with pytest.raises(SelfCheckError):
        er.strong_rule(sample.model, sample.rows, label=1)


@pytest.mark.parametrize("seconds", [0, 30], ids=["by sampling", "by Z3"])
def test_a_wrong_rule_for_every_input_is_an_error(hand_written, seconds):
    """The class is lost only where all of 2, or of 30, conditions hold."""
    names = [f"x{i}" for i in range(30 if seconds else 2)]
    exception = "no"
    for name in names:
        exception = (f"{name} > 1", exception, "yes")
    setting = setting_of(hand_written(dict.fromkeys(names), exception))
    target = setting.class_target(1)
    for first, is_sound in (("<=", True), (">", False)):
        formula = Or((And((Literal("x0", first, 1.0),)),))
        rule = make_rule(formula, kind="right", scope="space")
        with nullcontext() if is_sound else pytest.raises(SelfCheckError):
            check_result(setting, rule, target, Clock(seconds))


def test_a_rule_that_was_not_replayed_is_not_called_proved(hand_written):
    setting = setting_of(hand_written({"x": None}, ("x > 1", "no", "yes")))
    term = (Literal("x", "<=", 1.0),)
    rule = make_rule(Or((And(term),)), kind="right", scope="space")
    rule = replace(rule, alternatives=(Alternative(term),))
    assert check_result(setting, rule, setting.class_target(1), Clock(30)) == rule
    late = check_result(setting, rule, setting.class_target(1), Clock(0))
    assert (late.replayed, late.status, late.alternatives) == (False, "feasible", ())
    assert sentences.evidence(late).startswith("Not proved")
    assert not StoredRule.of(late).read({}).replayed

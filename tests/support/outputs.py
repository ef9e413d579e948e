"""Independent comparisons of a model's numbers, and of rules about them, with its library's."""

import pickle
from itertools import product

import numpy as np
import pandas as pd

from extract_rules.logic.space import Assumptions
from extract_rules.logic.table import holds
from extract_rules.models.cross_check import cross_check
from extract_rules.models.files.model_files import estimator_in
from extract_rules.models.importing import load_model
from extract_rules.problem.setting import Setting
from extract_rules.search.answer import find_rules
from extract_rules.search.question import Question
from extract_rules.tables.reading import read_table
from extract_rules.trees.predictor import Predictor
from support.brute_force import BruteForce
from support.clocks import counting_clock
from support.models import awkward_rows

EVERY_INPUT = pd.DataFrame(product(range(3), range(3), range(2)), columns=list("abc"), dtype=float)
"""A model that is fitted on these values has no cell without one of them."""


def reloaded(estimator):
    """The model in a pickle of the estimator, which must load without `trust`."""
    return load_model(estimator_in(pickle.dumps(estimator), "model.pkl", trust=False))


def assert_same_numbers(model, library, frame):
    """To the last bit and in the same type, on the rows and beside every threshold."""
    cross_check(model, probabilities=True)
    rows = pd.concat([frame, awkward_rows(model, frame, 0, rows=100)])
    ours = Predictor(model.ensemble).outputs(read_table(rows, model.ensemble.features))
    theirs = library(rows).reshape(len(rows), -1)
    assert len(np.unique(theirs)) > 2 and ours.dtype == theirs.dtype
    np.testing.assert_array_equal(ours, theirs)


def small_sample(seed):
    """Rows of EVERY_INPUT, and a noisy number between 0 and 1 for each."""
    random = np.random.default_rng(seed)
    rows = pd.concat([EVERY_INPUT] * 5, ignore_index=True)
    score = rows.a + (rows.b == 1) * 1.5 - rows.c + random.normal(0, 0.8, len(rows))
    return rows, (score.rank().to_numpy() - 0.5) / len(rows)


def whole_space(model):
    return Setting(model, Assumptions())


def assert_rule_is_exact_and_smallest(setting, target, expected):
    """`expected` is what the library says of EVERY_INPUT."""
    inputs = read_table(EVERY_INPUT, setting.features)
    assert (target.mask(inputs) == expected).all()
    question = Question(scope="space", threads=1)
    (rule,) = find_rules(setting, question, target, counting_clock())
    assert (holds(rule.formula, inputs) == expected).all()
    assert rule.status == "optimal"
    assert rule.size == BruteForce(setting.letters, inputs, expected).strong()

"""An ensemble whose vote often ties on paper, so that rounding decides it."""

import numpy as np

from extract_rules.logic.literals import Literal
from extract_rules.trees.ensemble import LEAF, Ensemble, Tree, Vote
from extract_rules.trees.features import Feature
from extract_rules.trees.model import Model


def stumps(seed, ties="first", precision="float64", count=6):
    """One split on each of `count` features, with leaves that score in tenths."""
    random = np.random.default_rng(seed)
    features = tuple(Feature(f"f{index}") for index in range(count))
    trees = []
    for index in range(count):
        tenths = np.array([5, random.integers(2, 5), random.integers(6, 9)])
        scores = (np.column_stack([tenths, 10 - tenths]) / 10).astype(precision).astype(float)
        nodes = np.array([[index, LEAF, LEAF], [1, LEAF, LEAF], [2, LEAF, LEAF]], dtype=np.int32)
        trees.append(Tree(*nodes, scores, np.zeros(3)))
    letters = tuple(Literal(feature.name, "<=", 0.5) for feature in features)
    vote = Vote((0.0, 0.0), count, precision, ties)
    return Model(Ensemble(features, (0, 1), letters, tuple(trees), vote))

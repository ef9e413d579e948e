"""Inputs on which a wrong rule is likeliest to show it: at and beside thresholds, in its terms."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic import formulas
from extract_rules.logic.features import Feature, unlike
from extract_rules.logic.formulas import And, Formula, Term, negate
from extract_rules.logic.literals import Literal, Subject
from extract_rules.logic.table import Table, literal_holds
from extract_rules.problem.setting import Setting

_INPUTS = 4000
_MOST_TERMS = 50
_AT_AN_END = 0.25


def telling_inputs(setting: Setting, formula: Formula) -> Table:
    """Random inputs that keep the one-hot groups. `Setting.in_space` says which are possible."""
    random = np.random.default_rng(0)
    terms = [(), *_terms(formula), *_terms(negate(formula))]
    each = max(1, min(_INPUTS, setting.predictor.batch) // len(terms))
    dummies = {name for group in setting.assumptions.theory.one_hot for name in group.columns}
    tests: dict[Subject, dict[int, list[Literal]]] = defaultdict(lambda: defaultdict(list))
    for index, term in enumerate(terms):
        for literal in term:
            tests[literal.feature][index].append(literal)
    shape = len(setting.features), len(terms), each
    shares = np.clip(random.uniform(-_AT_AN_END, 1 + _AT_AN_END, shape), 0, 1 - 1e-9)
    columns = {}
    for feature, share in zip(setting.features, shares, strict=True):
        values = np.array([0.0, 1.0]) if feature.name in dummies else _values(setting, feature)
        drawn = values[(share * len(values)).astype(int)]
        for index, literals in tests[feature.name].items():
            passing = values
            for literal in literals:
                passing = passing[literal_holds(literal, passing)]
            if len(passing):
                drawn[index] = passing[(share[index] * len(passing)).astype(int)]
        columns[feature.name] = drawn.ravel()
    for group in setting.assumptions.theory.one_hot:
        # Of the dummies drawn as 1, keep one. One that a term requires is likelier than the rest.
        ones = np.array([columns[name] for name in group.columns]).reshape(-1, len(terms), each)
        rank = ones * (random.random(ones.shape) + ones.all(axis=2, keepdims=True))
        kept = rank.argmax(axis=0).ravel()
        for index, name in enumerate(group.columns):
            columns[name] = np.where(kept == index, np.maximum(columns[name], group.exhaustive), 0)
    return Table(columns, each * len(terms))


def _terms(formula: Formula) -> list[Term]:
    """Conjunctions to aim at: a DNF's terms, or the first literal of each of a CNF's clauses."""
    groups = formulas.groups(formula)
    if isinstance(formula, And):
        return [tuple(clause[0] for clause in groups if clause)]
    return list(groups[:_MOST_TERMS])


def _values(setting: Setting, feature: Feature) -> NDArray[Any]:
    missing = feature.name in setting.may_be_missing
    if feature.categories is not None:
        other = [unlike(feature.categories)] * (feature.name in setting.assumptions.others)
        return np.array([*feature.categories, *other, *[None] * missing] or [None], dtype=object)
    cuts = setting.grid.axes[setting.grid.position[feature.name]].cuts
    cuts = cuts if len(cuts) else np.zeros(1)
    if feature.name in setting.assumptions.theory.integers:
        values = np.union1d(np.floor(cuts), np.floor(cuts) + 1)
    else:
        values = cuts.repeat(2)
        values[1::2] = np.nextafter(cuts, np.inf)
    return np.append(values, np.nan) if missing else values

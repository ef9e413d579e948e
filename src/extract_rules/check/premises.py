"""What a proof starts from, as the plain values that the checker reads."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from extract_rules.check.checker import Json
from extract_rules.logic.formulas import And, Formula, Or
from extract_rules.logic.literals import Linear, Literal
from extract_rules.logic.table import Table
from extract_rules.logic.theory import OneHot
from extract_rules.problem.setting import Setting
from extract_rules.trees.ensemble import LEAF, Ensemble
from extract_rules.trees.target import TreeTarget
from rule_solvers.clock import Clock, check_time


def plain(formula: Formula) -> Json:
    """As in a rule file, with the exact values alone. It may test no named function."""
    if not isinstance(formula, Literal):
        return {"and" if isinstance(formula, And) else "or": list(map(plain, formula.parts))}
    subject, value = formula.feature, formula.value
    tested = (
        {"weights": dict(subject.weights)} if isinstance(subject, Linear) else {"feature": subject}
    )
    stated = list(value) if isinstance(value, tuple) else _finite(value)
    return tested | {"op": formula.op, "value": stated, "missing": bool(formula.missing)}


def given_rows(rows: Table, names: Iterable[str], letters: Sequence[Literal]) -> Json:
    columns = []
    for name in names:
        values = rows.columns[name]
        if is_numeric := values.dtype != object:
            cells = [_short(value) for value in values.tolist()]
        else:
            cells = values.tolist()
        columns.append({"name": name, "numeric": is_numeric, "values": cells})
    return {"columns": columns, "letters": list(map(plain, letters))}


def given_space(setting: Setting, ensemble: Ensemble) -> Json:
    """The possible inputs, and the shape of the trees."""
    theory = setting.assumptions.theory
    features = [
        {
            "name": feature.name,
            "numeric": axis.categories is None,
            "categories": list(axis.categories or ()),
            "integer": feature.name in theory.integers,
            "missing": feature.name in setting.may_be_missing,
            **({"other": True} if feature.name in setting.assumptions.others else {}),
        }
        for feature, axis in zip(ensemble.features, ensemble.grid.axes, strict=False)
    ]
    uses = Counter(name for group in theory.one_hot for name in group.columns)
    groups = [g for g in theory.one_hot if all(uses[name] == 1 for name in g.columns)]
    stated = [line.formula for line in theory.statements]
    stated += [_spelt_out(group) for group in theory.one_hot if group not in groups]
    splits = np.concatenate([tree.letter for tree in ensemble.trees])
    trees = zip(ensemble.trees, ensemble.roots, strict=True)
    children = np.concatenate([np.column_stack([t.yes, t.no]) + root for t, root in trees])
    return {
        "features": features,
        "one_hot": [{"columns": list(g.columns), "exhaustive": g.exhaustive} for g in groups],
        "theory": list(map(plain, stated)),
        "letters": list(map(plain, ensemble.letters)),
        "roots": ensemble.roots,
        "splits": splits,
        "children": np.where(splits[:, None] == LEAF, LEAF, children).ravel(),
    }


def given_side(target: TreeTarget, clock: Clock, *, inside: bool) -> list[Json]:
    """Groups of inequalities. Every input on that side of the target meets all of some group."""
    groups = []
    for group in target.inequalities(inside=inside):
        check_time(clock)
        levels = [inequality.tightened(target.predictor.forest) for inequality in group]
        groups.append({"gains": [inequality.gains for inequality in group], "levels": levels})
    return groups


def holds_at(target: TreeTarget, leaves: Sequence[int]) -> bool:
    """The model's own verdict where each tree reaches its leaf, numbered through all the trees."""
    ensemble = target.ensemble
    return bool(target.decide(ensemble.totals_at((leaves - ensemble.roots).tolist()))[0])


def _spelt_out(group: OneHot) -> Formula:
    ones = [Literal(name, "==", 1.0) for name in group.columns]
    clauses: list[Formula] = [Literal(name, "in", (0.0, 1.0)) for name in group.columns]
    clauses += [Or((a.negated(), b.negated())) for a, b in combinations(ones, 2)]
    return And((*clauses, *[Or(tuple(ones))] * group.exhaustive))


def _finite(value: Any) -> Any:
    """JSON has no infinity."""
    return str(value) if isinstance(value, float) and math.isinf(value) else value


def _short(number: float) -> Any:
    if number % 1 == 0 and abs(number) < 2**53:
        return int(number)
    return None if math.isnan(number) else _finite(number)

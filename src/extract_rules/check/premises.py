"""What a proof starts from, as the plain values that the checker reads."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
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
from extract_rules.trees.target import ClassTarget, TreeTarget
from extract_rules.trees.vote import ProbabilityVote, Vote
from rule_solvers.clock import Clock, check_time


def plain(formula: Formula) -> Json:
    """As in a rule file, with the exact values alone. It may test no named function."""
    if not isinstance(formula, Literal):
        return {"and" if isinstance(formula, And) else "or": list(map(plain, formula.parts))}
    subject, value = formula.feature, formula.value
    tested = (
        {"weights": dict(subject.weights)} if isinstance(subject, Linear) else {"feature": subject}
    )
    stated = list(value) if isinstance(value, tuple) else finite(value)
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


def given_totals(ensemble: Ensemble) -> Json:
    """The leaves' scores, and how they are added up."""
    vote, leaves = ensemble.vote, (tree.scores[tree.letter == LEAF] for tree in ensemble.trees)
    totals = {x: getattr(vote, x) for x in ("base", "divisor", "precision", "ties", "blur")}
    return {"totals": totals | {"scores": np.concatenate(list(leaves)).T}}


def given_model(setting: Setting, ensemble: Ensemble) -> Json:
    """With a plain vote, the checker needs nothing else to work out what a class requires."""
    vote = (
        given_totals(ensemble) | {"classes": list(ensemble.classes)} if is_plain(ensemble) else {}
    )
    return given_space(setting, ensemble) | vote


def is_plain(ensemble: Ensemble) -> bool:
    """Whether the class is the one with the highest total."""
    vote = ensemble.vote
    return bool(ensemble.classes) and type(vote) is (ProbabilityVote if vote.blur else Vote)


def given_sides(target: TreeTarget, sides: Iterable[bool], *, always: bool = False) -> Json:
    """The inequalities, where the checker cannot work them out."""
    if isinstance(target, ClassTarget) and is_plain(target.ensemble) and not always:
        return {}
    return {side_name(x): given_side(target, Clock(math.inf), inside=x) for x in sides}


def side_name(inside: bool) -> str:
    return "inside" if inside else "outside"


class NearTies(list[Any]):
    """A list for a proof's `near_ties`, which gains each that the checker needs and is true."""

    def __init__(self, is_true: Callable[[Any], bool]) -> None:
        self._is_true = is_true

    def __contains__(self, leaves: object) -> bool:
        if not super().__contains__(leaves) and self._is_true(leaves):
            self.append(leaves)
        return super().__contains__(leaves)


def near_ties(target: TreeTarget) -> Json:
    return {side_name(x): NearTies(partial(is_off, target, x)) for x in (False, True)}


def is_off(target: TreeTarget, inside: bool, leaves: Sequence[int]) -> bool:
    return holds_at(target, leaves) != inside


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


def finite(value: Any) -> Any:
    """JSON has no infinity."""
    return str(value) if isinstance(value, float) and math.isinf(value) else value


def _short(number: float) -> Any:
    if number % 1 == 0 and abs(number) < 2**53:
        return int(number)
    return None if math.isnan(number) else finite(number)

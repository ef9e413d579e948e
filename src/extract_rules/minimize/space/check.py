"""Try a finished rule on concrete inputs, with the plain evaluator and the model's own trees."""

from __future__ import annotations

import numpy as np

from extract_rules.errors import SelfCheckError
from extract_rules.logic import formulas
from extract_rules.logic.formulas import And, Formula, Term, negate
from extract_rules.logic.measure import allowed
from extract_rules.logic.rules import Kind
from extract_rules.logic.table import Table, holds, is_missing
from extract_rules.minimize.finding import Finding
from extract_rules.minimize.space.arena import Arena

_ANYWHERE = 1500
_INSIDE_TERMS = 3000
_MOST_TERMS = 50


def check_finding(arena: Arena, kind: Kind, finding: Finding) -> None:
    """Raise SelfCheckError if a random input, or one aimed at a term, contradicts the rule."""
    if finding.formula is not None:
        _check(arena, kind, finding.formula)
    for other in finding.alternatives:
        _check(arena, "right", formulas.dnf([other.term]))


def _check(arena: Arena, kind: Kind, formula: Formula) -> None:
    setting = arena.setting
    inputs = _inputs(arena, formula)
    possible = allowed(setting.assumptions.theory, inputs)
    if not setting.assumptions.allow_missing:
        for axis in arena.space.axes:
            possible &= ~is_missing(inputs.values(axis.subject))
    selected = holds(formula, inputs)
    in_class = setting.predictor.on_rows(inputs) == arena.label
    wrong = selected & ~in_class & (kind != "left") | ~selected & in_class & (kind != "right")
    if (wrong & possible).any():
        row = int(np.flatnonzero(wrong & possible)[0])
        values = {name: column.tolist()[row] for name, column in inputs.columns.items()}
        label = setting.ensemble.classes[arena.label]
        raise SelfCheckError(f"the {kind} rule for {label!r} is wrong on the input {values}")


def _inputs(arena: Arena, formula: Formula) -> Table:
    space, sampler = arena.space, arena.sampler
    terms = [*_terms(formula)[:_MOST_TERMS], *_terms(negate(formula))[:_MOST_TERMS]]
    points = [sampler.draw(space.everywhere, _ANYWHERE)]
    for term in terms:
        # Mistakes are likeliest in a term's outermost cells.
        points.append(sampler.draw(space.where(term), _INSIDE_TERMS // len(terms), 0.5))
    drawn = np.concatenate(points)
    known = space.everywhere[drawn + space.starts[:-1]][:, : len(space.ensemble.features)]
    return sampler.inputs(drawn[known.all(axis=1)])


def _terms(formula: Formula) -> list[Term]:
    """Conjunctions of literals to aim at: a DNF's terms, or a conjunction's first literals."""
    if isinstance(formula, And):
        return [tuple(term[0] for term in formulas.groups(formula) if term)]
    return list(formulas.groups(formula))

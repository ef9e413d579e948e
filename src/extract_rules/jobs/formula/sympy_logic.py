"""Formulas to and from SymPy's Boolean expressions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from extract_rules.errors import InputError
from extract_rules.logic.formulas import FALSE, TRUE, And, Formula, Or, literals
from extract_rules.logic.literals import Linear, Literal
from extract_rules.logic.syntax.truth import compared
from extract_rules.logic.syntax.writing import formula_source
from extract_rules.wording import quoted

_NEGATIVE = (">", "!=", "not in", "present")


def to_expression(formula: Formula) -> tuple[Any, dict[Any, Literal]]:
    """The formula over one symbol for each letter, and what each symbol and its negation mean."""
    complete = not any(literal.missing for literal in literals(formula))
    meanings: dict[Any, Literal] = {}

    def convert(part: Formula) -> Any:
        if not isinstance(part, Literal):
            return (sympy.And if isinstance(part, And) else sympy.Or)(*map(convert, part.parts))
        opposite = replace(part.negated(), missing=False) if complete else part.negated()
        yes, no = (opposite, part) if part.op in _NEGATIVE else (part, opposite)
        symbol = sympy.Symbol(formula_source(yes))
        meanings[symbol], meanings[~symbol] = yes, no
        return symbol if part is yes else ~symbol

    return convert(formula), meanings


def from_expression(expression: Any, meanings: Mapping[Any, Literal]) -> Formula:
    if not isinstance(expression, Boolean | bool):
        raise InputError(f"{quoted(str(expression))} is not a SymPy condition: pass a Boolean one")
    return _formula(sympy.to_nnf(expression, simplify=False), meanings)


def _formula(expression: Any, meanings: Mapping[Any, Literal]) -> Formula:
    if expression in meanings:
        return meanings[expression]
    if expression in (sympy.true, sympy.false):
        return TRUE if expression else FALSE
    if isinstance(expression, sympy.And | sympy.Or):
        parts = tuple(_formula(part, meanings) for part in expression.args)
        return And(parts) if isinstance(expression, sympy.And) else Or(parts)
    if isinstance(expression, Relational):
        return _comparison(expression)
    if ~expression in meanings:
        return meanings[~expression].negated()
    raise InputError(
        f"{quoted(str(expression))} has no meaning here: pass the letters that to_sympy returned"
    )


def _comparison(relation: Any) -> Formula:
    difference = sympy.expand(relation.lhs - relation.rhs)
    constant, rest = difference.as_independent(*difference.free_symbols, as_Add=True)
    products = rest.as_coefficients_dict().items()
    if not constant.is_real or not all(isinstance(x, sympy.Symbol) for x, _ in products):
        raise InputError(f"{quoted(str(relation))} is not linear: compare sums of features only")
    weights = tuple(sorted((symbol.name, float(weight)) for symbol, weight in products))
    if len(weights) == 1 and weights[0][1] == -1:
        return _comparison(relation.reversed)
    subject = weights[0][0] if len(weights) == 1 and weights[0][1] == 1 else Linear(weights)
    return compared(subject, relation.rel_op.replace("==", "="), float(-constant)).true

"""Formulas in the theory syntax, with all their digits and quoted names: they read back exactly."""

import math

from extract_rules.logic.formulas import And, Formula
from extract_rules.logic.literals import Function, Linear, Literal, Subject, Value
from extract_rules.wording import in_quotes, number_text


def formula_source(formula: Formula, nested: bool = False) -> str:
    """Text that `parse_formula` turns into a formula that holds on the same inputs."""
    if isinstance(formula, Literal):
        return _literal(formula)
    conjunction = isinstance(formula, And)
    if len(formula.parts) < 2:
        constant = "true" if conjunction else "false"
        return formula_source(formula.parts[0], nested) if formula.parts else constant
    parts = (formula_source(part, nested=True) for part in formula.parts)
    text = (" and " if conjunction else " or ").join(parts)
    return f"({text})" if nested else text


def _literal(literal: Literal) -> str:
    subject = _subject(literal.feature)
    if literal.op in ("missing", "present"):
        return f"{subject} is {literal.op}"
    if literal.is_threshold and math.isinf(literal.threshold):
        passes = (literal.threshold > 0) == (literal.op == "<=")
        test = f"{subject} is present" if passes else "false"
    elif literal.op in ("in", "not in"):
        test = f"{subject} {literal.op} {{{', '.join(map(_value, literal.members))}}}"
    else:
        test = f"{subject} {literal.op.replace('==', '=')} {_value(literal.members[0])}"
    return f"({test} or {subject} is missing)" if literal.missing else test


def _subject(subject: Subject) -> str:
    if isinstance(subject, Function):
        return f"{_value(subject.name)}({', '.join(map(_value, subject.arguments))})"
    if isinstance(subject, Linear):
        products = (f"{number_text(weight)} * {_value(name)}" for name, weight in subject.weights)
        return " + ".join(products)
    return _value(subject)


def _value(value: Value) -> str:
    if isinstance(value, str):
        return in_quotes(value)
    return str(value) if isinstance(value, bool) else number_text(value)

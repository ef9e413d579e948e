"""Rules as standard SQL: a WHERE clause for one class, a CASE expression for several.

A formula has no NOT in it, so a comparison with NULL counts as false, as it should unless the
literal takes missing values. Those that do say so with IS NULL.
"""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from extract_rules.logic.formulas import And, Formula, size
from extract_rules.logic.literals import Function, Linear, Literal, Subject, Value
from extract_rules.logic.precedence import Precedence, precedence, single_condition
from extract_rules.logic.rule_record import RuleSetRecord
from extract_rules.logic.space import FRACTION
from extract_rules.wording import number_text
from extract_rules.writing.expressions import Dialect
from extract_rules.writing.phrases import unwrapped
from extract_rules.writing.table_literals import TableTests

_OPERATORS = {"==": "=", "!=": "<>", "in": "IN", "not in": "NOT IN"}
_TRUE, _FALSE = "1 = 1", "1 = 0"


def render(rules: RuleSetRecord) -> str:
    language, condition = _dialect(rules), single_condition(rules)
    if condition is not None:
        return f"WHERE {_condition(TableTests(rules.features)(condition), language)}\n"
    if all(rule.formula is None for rule in rules):
        return language.remarks(rules)
    return cases(precedence(rules), rules)


def cases(decision: Precedence, rules: RuleSetRecord) -> str:
    """The `rules` tell how the columns are read."""
    in_table, language = TableTests(rules.features), _dialect(rules)
    lines = [
        f"    WHEN {language.expression(in_table(case.condition))} THEN {_value(case.label)}"
        for case in decision.cases
    ] or [f"    WHEN {_FALSE} THEN NULL"]
    return "\n".join(
        ["CASE", *lines, f"    ELSE {_value(decision.otherwise)}", "END", language.remarks(rules)]
    )


def _dialect(rules: RuleSetRecord) -> Dialect:
    casts, markers = dict(_casts(rules)), TableTests(rules.features).markers
    casts |= {x: f"NULLIF({_name(x)}, {_value(marker)})" for x, marker in markers.items()}
    return Dialect(partial(_literal, casts=casts), "AND", "OR", _TRUE, _FALSE, "--")


def _casts(rules: RuleSetRecord) -> Iterator[tuple[str, str]]:
    """Strict databases do not compare Booleans with numbers, and cast them only to integers."""
    for rule in rules:
        dummies = [name for group in rule.assumptions.theory.one_hot for name in group.columns]
        for name in (*rule.maybe_boolean, *dummies):
            if rule.scope != "space" or name in dummies:
                yield name, f"CAST({_name(name)} AS INTEGER)"
            else:
                # The rule speaks of fractions too, which an integer would lose.
                digits = f"REPLACE(REPLACE(CAST({_name(name)} AS TEXT), 'true', '1'), 'false', '0')"
                yield name, f"CAST({digits} AS DOUBLE PRECISION)"


def _condition(formula: Formula, language: Dialect) -> str:
    formula = unwrapped(formula)
    if isinstance(formula, Literal) or (
        isinstance(formula, And) and size(formula) == len(formula.parts)
    ):
        return language.expression(formula)
    # In brackets, so that an AND added after it applies to every term.
    return "(\n    " + language.expression(formula, gap="\n    ") + "\n)"


def _literal(literal: Literal, casts: Mapping[str, str]) -> str:
    subject = _subject(literal.feature, casts)
    if literal.op in ("missing", "present"):
        return f"{subject} IS {'NULL' if literal.missing else 'NOT NULL'}"
    members, op = literal.members, literal.op
    if not literal.is_threshold:
        members += tuple(single for member in members for single in _as_real(member))
    operand = ", ".join(map(_value, members))
    if len(members) > 1 or op in ("in", "not in"):
        operand, op = f"({operand})", "in" if op in ("==", "in") else "not in"
    test = f"{subject} {_OPERATORS.get(op, op)} {operand}"
    if not literal.members:
        test = _FALSE if literal.op == "in" else f"{subject} IS NOT NULL"
    return f"({test} OR {subject} IS NULL)" if literal.missing else test


def _as_real(value: Value) -> Iterator[float]:
    """What a REAL column holds for a category such as 0.1, if that is another number."""
    if isinstance(value, float):
        with np.errstate(over="ignore"):
            single = np.float32(value)
        if float(single) != value == float(str(single)):
            yield float(single)


def _subject(subject: Subject, casts: Mapping[str, str]) -> str:
    if isinstance(subject, Linear):
        products = (
            f"{_double(weight)} * " * (weight != 1 or name not in casts) + _subject(name, casts)
            for name, weight in subject.weights
        )
        return f"({' + '.join(products)})"
    if isinstance(subject, Function) and subject.name == FRACTION:
        number = _subject(subject.arguments[0], casts)
        return f"({number} - ROUND({number}))"
    if isinstance(subject, Function):
        return f"{_name(subject.name)}({', '.join(map(_name, subject.arguments))})"
    return casts.get(subject) or _name(subject)


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _value(value: Value | None) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    # A plain decimal is read as an exact number, then rounded to the column's precision.
    with np.errstate(over="ignore"):
        survives = float(np.float32(value)) == value and len(number_text(value)) < 10
    return number_text(value) if survives or isinstance(value, int) else _double(value)


def _double(number: float) -> str:
    """With an exponent, which is how SQL spells a floating-point number."""
    text = number_text(number)
    return text if "e" in text else f"{text}e0"

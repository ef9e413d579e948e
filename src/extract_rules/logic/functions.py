"""Give the named functions in a formula the code that computes them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from extract_rules.errors import InputError
from extract_rules.logic.formulas import Formula, map_literals
from extract_rules.logic.literals import Function, Literal
from extract_rules.logic.theory import Theory

Functions: TypeAlias = Mapping[str, Callable[..., Any]]


def check_functions(functions: object) -> None:
    if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
        raise InputError("`functions` must map names to functions, as in {'bmi': bmi}")


def bind_literal(literal: Literal, functions: Functions) -> Literal:
    subject = literal.feature
    if isinstance(subject, Function) and subject.name in functions:
        return replace(literal, feature=replace(subject, compute=functions[subject.name]))
    return literal


def bind(formula: Formula, functions: Functions) -> Formula:
    """The same formula, able to compute those of its functions that are named in `functions`."""
    return map_literals(formula, lambda literal: bind_literal(literal, functions))


def bind_theory(theory: Theory, functions: Functions) -> Theory:
    statements = (replace(s, formula=bind(s.formula, functions)) for s in theory.statements)
    return replace(theory, statements=tuple(statements))

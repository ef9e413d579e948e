"""Propositional formulas over literals, always in negation normal form."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from extract_rules.logic.literals import Literal, columns_of


@dataclass(frozen=True, slots=True)
class And:
    """A conjunction. With no parts it is true."""

    parts: tuple[Formula, ...]


@dataclass(frozen=True, slots=True)
class Or:
    """A disjunction. With no parts it is false."""

    parts: tuple[Formula, ...]


Formula: TypeAlias = Literal | And | Or
Term: TypeAlias = tuple[Literal, ...]

TRUE = And(())
FALSE = Or(())


def dnf(terms: Iterable[Iterable[Literal]]) -> Or:
    """A disjunction of conjunctions, two levels deep even where one would do."""
    return Or(tuple(And(tuple(term)) for term in terms))


def cnf(clauses: Iterable[Iterable[Literal]]) -> And:
    """A conjunction of disjunctions, two levels deep even where one would do."""
    return And(tuple(Or(tuple(clause)) for clause in clauses))


def groups(formula: Formula) -> tuple[Term, ...]:
    """The terms of what `dnf` built, or the clauses of what `cnf` built."""
    parts = (formula,) if isinstance(formula, Literal) else formula.parts
    return tuple(tuple(literals(part)) for part in parts)


def literals(formula: Formula) -> Iterator[Literal]:
    """Every occurrence of a literal, from left to right."""
    pending = [formula]
    while pending:
        part = pending.pop()
        if isinstance(part, Literal):
            yield part
        else:
            pending.extend(reversed(part.parts))


def conjuncts(formula: Formula) -> list[Formula]:
    """The parts that must all hold, however they are nested."""
    if isinstance(formula, And):
        return [conjunct for part in formula.parts for conjunct in conjuncts(part)]
    return [formula]


def size(formula: Formula) -> int:
    """The number of literal occurrences."""
    return sum(1 for _ in literals(formula))


def columns(formula: Formula) -> tuple[str, ...]:
    """The columns that the formula reads, in order of first use."""
    return tuple(dict.fromkeys(name for x in literals(formula) for name in columns_of(x.feature)))


def negate(formula: Formula) -> Formula:
    """The exact complement, by De Morgan's laws: a DNF becomes a CNF of the same size."""
    if isinstance(formula, Literal):
        return formula.negated()
    parts = tuple(negate(part) for part in formula.parts)
    return Or(parts) if isinstance(formula, And) else And(parts)


def map_literals(formula: Formula, change: Callable[[Literal], Formula]) -> Formula:
    """The same formula with each literal replaced."""
    if isinstance(formula, Literal):
        return change(formula)
    return type(formula)(tuple(map_literals(part, change) for part in formula.parts))

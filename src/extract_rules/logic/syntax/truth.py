"""Connectives in three-valued logic, where a test on a missing value is neither true nor false.

A rule holds where it is certainly true, as in SQL. A statement of a theory is broken only where it
is certainly false, so a gap in a row never breaks one.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from extract_rules.logic.formulas import And, Formula, Or
from extract_rules.logic.literals import Literal, Subject


@dataclass(frozen=True)
class Truth:
    """Where something is certainly true, where it is certainly false, and the literals in each."""

    true: Formula
    false: Formula
    size: int

    def __invert__(self) -> Truth:
        return Truth(self.false, self.true, self.size)


def atom(literal: Literal) -> Truth:
    return Truth(literal, replace(literal.negated(), missing=False), 1)


def compared(subject: Subject, relation: str, bound: float) -> Truth:
    """A comparison by =, !=, <, <=, > or >=."""
    if relation in ("=", "!="):
        test = atom(Literal(subject, "==", bound))
    else:
        # Among floats, `x < 3` says that x is at most the one just below 3.
        edge = bound if relation in ("<=", ">") else math.nextafter(bound, -math.inf)
        test = atom(Literal(subject, "<=", edge))
    return test if relation in ("=", "<=", "<") else ~test


def all_of(parts: Sequence[Truth]) -> Truth:
    return Truth(
        _joined(And, (part.true for part in parts)),
        _joined(Or, (part.false for part in parts)),
        sum(part.size for part in parts) or 1,
    )


def any_of(parts: Sequence[Truth]) -> Truth:
    return ~all_of([~part for part in parts])


def equivalent(left: Truth, right: Truth) -> Truth:
    return all_of([any_of([~left, right]), any_of([left, ~right])])


def at_most_one(parts: Sequence[Truth]) -> Truth:
    """At most one in each half, and none in one of them: n log n literals, where pairs take n²."""
    if len(parts) < 2:
        return all_of([])
    halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
    one_half_is_empty = any_of([~any_of(half) for half in halves])
    inner = [at_most_one(half) for half in halves if len(half) > 1]
    return all_of([*inner, one_half_is_empty])


def _joined(kind: type[And] | type[Or], parts: Iterable[Formula]) -> Formula:
    flat: list[Formula] = []
    for part in parts:
        flat += part.parts if isinstance(part, kind) else [part]
    return flat[0] if len(flat) == 1 else kind(tuple(flat))

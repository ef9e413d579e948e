"""Rows of input, and the plain evaluation of formulas on them.

The searches work on binned rows and never call `holds`, so it is their independent check.
"""

from __future__ import annotations

import hashlib
import math
import numbers
import operator
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.logic.formulas import And, Formula
from extract_rules.logic.literals import Function, Linear, Literal, Subject, Value

_REMEMBERED_BITS = 2**29


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns: float64 with NaN for a missing number, or objects with None for a category."""

    columns: Mapping[str, NDArray[Any]]
    length: int
    source: Any = field(default=None, repr=False)
    """The user's frame or matrix, untouched, if these are all of its rows."""
    weights: NDArray[np.float64] | None = field(default=None, repr=False)
    """What an error on each row counts for."""
    places: NDArray[np.intp] | None = field(default=None, repr=False)
    """Where each row stood in the user's table, if these are only some of its rows."""

    def __len__(self) -> int:
        return self.length

    def take(self, rows: NDArray[Any]) -> Table:
        """The rows that an index array or a mask picks."""
        columns = {name: column[rows] for name, column in self.columns.items()}
        places = (np.arange(self.length) if self.places is None else self.places)[rows]
        weights = None if self.weights is None else self.weights[rows]
        return Table(columns, len(places), weights=weights, places=places)

    def place(self, row: int) -> int:
        """The number by which the user knows a row."""
        return row if self.places is None else int(self.places[row])

    def values(self, subject: Subject) -> NDArray[Any]:
        """A column, or a value derived from columns."""
        if isinstance(subject, Linear):
            total = np.zeros(self.length)
            for name, weight in subject.weights:
                total = total + weight * self.columns[name]
            return total
        if isinstance(subject, Function):
            if subject.compute is None:
                raise InputError(
                    f"the function {subject.name!r} is not registered: pass it in `functions`"
                )
            arguments = (self.columns[name] for name in subject.arguments)
            return np.asarray(subject.compute(*arguments), dtype=np.float64)
        return self.columns[subject]

    def fingerprint(self) -> str:
        """A hash of the names and values that ignores the order of the columns."""
        digest = hashlib.sha256()
        for name, column in sorted(self.columns.items()):
            digest.update(repr(name).encode())
            if column.dtype == object:
                digest.update(repr(column.tolist()).encode())
            else:
                # Adding zero merges -0.0 with 0.0; NaNs differ in their payload bits.
                digest.update(np.where(np.isnan(column), np.nan, column + 0.0).tobytes())
        return f"sha256:{digest.hexdigest()}"


def is_missing(column: NDArray[Any]) -> NDArray[np.bool_]:
    if column.dtype == object:
        return np.fromiter(map(operator.is_, column, repeat(None)), bool, len(column))
    return np.asarray(np.isnan(column))


def holds(formula: Formula, table: Table) -> NDArray[np.bool_]:
    """Whether the formula is true, row by row."""
    if isinstance(formula, Literal):
        return literal_holds(formula, table.values(formula.feature))
    conjunction = isinstance(formula, And)
    if len(table) == 1:
        # A counterexample settles most parts of a long rule at their first literal.
        truths = (holds(part, table)[0] for part in formula.parts)
        return np.array([all(truths) if conjunction else any(truths)])
    combine = np.logical_and if conjunction else np.logical_or
    result = np.full(len(table), conjunction)
    for part in each_holds(formula.parts, table):
        combine(result, part, out=result)
    return result


def each_holds(formulas: Sequence[Formula], table: Table) -> Iterator[NDArray[np.bool_]]:
    """`holds` for one formula after another, fast on the terms or clauses of a very long rule.

    Literals that recur are evaluated once. The rest are tried only on the rows still in question.
    """
    groups = (formula.parts for formula in formulas if not isinstance(formula, Literal))
    uses = Counter(part for parts in groups for part in parts if isinstance(part, Literal))
    remembered = {
        literal: np.packbits(holds(literal, table))
        for literal, count in uses.most_common(_REMEMBERED_BITS // max(1, len(table)))
        if count > 2
    }
    for formula in formulas:
        if isinstance(formula, Literal):
            yield holds(formula, table)
            continue
        conjunction = isinstance(formula, And)
        combine = np.bitwise_and if conjunction else np.bitwise_or
        bits = np.full(-(-len(table) // 8), 255 if conjunction else 0, dtype=np.uint8)
        others = []
        for part in formula.parts:
            if isinstance(part, Literal) and part in remembered:
                combine(bits, remembered[part], out=bits)
            else:
                others.append(part)
        result = np.unpackbits(bits, count=len(table)).view(bool)
        rows = np.flatnonzero(result if conjunction else ~result)
        for part in others:
            if isinstance(part, Literal):
                truth = literal_holds(part, table.values(part.feature)[rows])
            else:
                truth = holds(part, table)[rows]
            result[rows] = truth
            rows = rows[truth == conjunction]
        yield result


def literal_holds(literal: Literal, column: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each value passes the literal's test."""
    if literal.is_threshold:
        passes = (column.astype(np.float64, copy=False) <= literal.threshold) == (
            literal.op == "<="
        )
    else:
        if column.dtype == object:
            listed = np.fromiter(map(set(literal.members).__contains__, column), bool, len(column))
        else:
            listed = np.zeros(len(column), dtype=bool)
            for member in literal.members:
                listed |= column == member
        passes = listed == (literal.op in ("==", "in", "missing"))
    return np.where(is_missing(column), literal.missing, passes)


def plain_value(value: object) -> Value | None:
    """The value as a Python scalar, or None unless it is text, a boolean or a finite number."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | bool | int):
        return value
    return float(value) if isinstance(value, numbers.Real) and math.isfinite(value) else None

"""How each input of an estimator is computed from one column of the user's table."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.literals import Value
from extract_rules.trees.features import through_float32

UNKNOWN = object()
"""Stands for any category that no encoder knows."""

_LARGEST = np.finfo(np.float64).max
_SIGN = np.int64(-(2**63))


class RejectedError(Exception):
    """The model would raise an error on this value."""


def is_gap(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


@dataclass(frozen=True)
class Arithmetic:
    """One float64 operation with a constant that never reverses the order of two numbers."""

    operation: np.ufunc
    operand: float

    def on_numbers(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(self.operation(values, self.operand), dtype=np.float64)

    def on_value(self, value: Any) -> Any:
        if value is UNKNOWN or isinstance(value, str):
            raise RejectedError
        return float(self.on_numbers(np.array([value], dtype=np.float64))[0])


@dataclass(frozen=True)
class Fill:
    """A missing value becomes `value`."""

    value: Value

    def on_value(self, value: Any) -> Any:
        return self.value if is_gap(value) else value


@dataclass(frozen=True)
class Swap:
    """The values from `low` to `high`, which stand for "missing", become `value`."""

    low: Any
    high: Any
    value: Value = math.nan

    def on_value(self, value: Any) -> Any:
        if value is UNKNOWN or isinstance(value, str) or isinstance(self.low, str):
            return self.value if value == self.low else value
        return self.value if self.low <= value <= self.high else value


@dataclass(frozen=True)
class Flag:
    """1 for a missing value and 0 for any other."""

    def on_value(self, value: Any) -> Any:
        return float(is_gap(value))


@dataclass(frozen=True)
class Required:
    """A step that raises an error on a missing value."""

    def on_value(self, value: Any) -> Any:
        if is_gap(value):
            raise RejectedError
        return value


@dataclass(frozen=True, eq=False)
class Lookup:
    """An encoder's output for each category. None for `unknown` or `missing` rejects the value."""

    outputs: Mapping[Value, float]
    unknown: float | None
    missing: float | None
    usual: float | None = None
    """The output for the known categories that `outputs` leaves out, as most of a dummy's are."""
    known: Mapping[Value, int] | None = None

    @property
    def categories(self) -> Mapping[Value, object]:
        return self.outputs if self.known is None else self.known

    def on_value(self, value: Any) -> Any:
        if is_gap(value):
            output = self.missing
        elif value in self.categories:
            output = self.outputs.get(value, self.usual)
        else:
            output = self.unknown
        if output is None:
            raise RejectedError
        return output


Step: TypeAlias = Arithmetic | Fill | Swap | Flag | Required | Lookup


@dataclass(frozen=True, eq=False)
class Column:
    """The table's column number `source`, after some steps."""

    source: int
    steps: tuple[Step, ...] = ()

    def then(self, *steps: Step) -> Column:
        return replace(self, steps=self.steps + steps)

    def on_value(self, value: Any) -> Any:
        """What becomes of one raw value. Raises RejectedError where the model would fail."""
        for step in self.steps:
            value = step.on_value(value)
        return value

    def accepts(self, value: Any) -> bool:
        try:
            self.on_value(value)
        except RejectedError:
            return False
        return True

    def rescaled(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """What becomes of raw numbers that no step takes for missing. Never decreasing."""
        for step in self.steps:
            if isinstance(step, Arithmetic):
                values = step.on_numbers(values)
            elif isinstance(step, Flag):
                values = np.zeros(len(values))
        return values

    def raw_edges(self, edges: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each edge, the largest raw number that stays at or below it; ±inf if all or none do.

        Undoing the arithmetic would be off by a rounding, so this bisects over all of float64.
        """
        if not any(isinstance(step, Arithmetic | Flag) for step in self.steps):
            return edges
        ends = np.array([-_LARGEST, _LARGEST])
        low, high = (np.full(len(edges), rank) for rank in _flip(ends.view(np.int64)))
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            below = self.rescaled(_flip(middle).view(np.float64)) <= edges
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        least, most = self.rescaled(ends)
        found = _flip(low).view(np.float64)
        return np.where(most <= edges, np.inf, np.where(least > edges, -np.inf, found))

    def bands(self) -> list[tuple[float, float]]:
        """The raw intervals (low, high] that a step takes for missing."""
        bands = []
        for position, step in enumerate(self.steps):
            if isinstance(step, Swap):
                before = Column(self.source, self.steps[:position])
                ends = np.array([np.nextafter(step.low, -np.inf), step.high], dtype=np.float64)
                low, high = before.raw_edges(ends).tolist()
                if low < high:
                    bands.append((low, high))
        return bands


@dataclass(frozen=True, eq=False)
class AsSeen:
    """A feature's `as_seen`: its rescaling, and then the estimator's rounding."""

    column: Column
    single_precision: bool

    def __call__(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        rescaled = self.column.rescaled(values)
        return through_float32(rescaled) if self.single_precision else rescaled


def _flip(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """Turn float64 bit patterns into integers in the same order, and back again."""
    return np.where(bits < 0, _SIGN - bits, bits)

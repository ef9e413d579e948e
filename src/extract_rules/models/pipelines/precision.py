"""Scalers that were fitted on float32 columns, and so round after each operation."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from extract_rules.models.pipelines.columns import Arithmetic, Column, Numeric
from extract_rules.trees.ensemble import Ensemble

_DIGITS = 5
_NEAR = 2e-6
_MOSTLY = 0.8


@dataclass(frozen=True)
class Arithmetic32(Numeric):
    operation: np.ufunc
    operand: np.floating

    def on_numbers(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        with np.errstate(over="ignore", invalid="ignore"):
            result = self.operation(values.astype(np.float32), np.array([self.operand]))
            return np.asarray(result.astype(np.float32), dtype=np.float64)


def in_float32(column: Column) -> Column:
    steps = (
        Arithmetic32(step.operation, _operand_type()(step.operand), sparse=step.sparse)
        if type(step) is Arithmetic
        else step
        for step in column.steps
    )
    return replace(column, steps=tuple(steps))


def misplaced_values(ensemble: Ensemble) -> int:
    """XGBoost cuts just below a value that it met. Counts the cuts that lie just above one instead.

    A column's values are known where nearly all of its cuts are close to short decimals.
    """
    count = 0
    for axis in ensemble.grid.axes:
        cuts = axis.cuts[axis.cuts != 0]
        values = np.array([float(f"{cut:.{_DIGITS}g}") for cut in cuts.tolist()])
        is_near = np.abs(values - cuts) <= _NEAR * np.abs(cuts).max(initial=0)
        if len(cuts) and is_near.mean() >= _MOSTLY:
            count += int((is_near & (values <= cuts)).sum())
    return count


@functools.cache
def _operand_type() -> type[np.floating]:
    """Some versions of StandardScaler round their mean and scale to the type of the rows."""
    from sklearn.preprocessing import StandardScaler

    rows = np.linspace(0.1, 9.3, 200, dtype=np.float32)[:, np.newaxis] ** 2
    scaler = StandardScaler().fit(rows)
    rounded = (rows - scaler.mean_.astype(np.float32)) / scaler.scale_.astype(np.float32)
    return np.float32 if np.array_equal(rounded, scaler.transform(rows)) else np.float64

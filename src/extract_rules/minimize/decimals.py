"""Short decimals in place of a model's exact thresholds."""

from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.trees.features import Feature

_FLOAT64_DIGITS = 17


def shortest_decimal(near: float, fits: Callable[[float], bool]) -> float:
    """The number with the fewest significant digits that fits, and among those the nearest.

    The numbers that fit must form an interval around `near`.
    """
    for digits in range(1, _FLOAT64_DIGITS):
        sides = (Context(digits, rounding) for rounding in (ROUND_FLOOR, ROUND_CEILING))
        rounded = [float(side.create_decimal_from_float(near)) for side in sides]
        fitting = [value for value in rounded if np.isfinite(value) and fits(value)]
        if fitting:
            best = min(fitting, key=lambda value: abs(value - near))
            # A split at zero lies a rounding error away from it: 1e-35 reads better as 0.
            return 0.0 if abs(best) < 1e-30 and fits(0.0) else best
    return near


def in_order(column: NDArray[Any]) -> NDArray[np.float64]:
    values = column.astype(np.float64)
    return np.unique(values[~np.isnan(values)])


def cutting_like(threshold: float, ascending: NDArray[np.float64]) -> float:
    """The shortest decimal that puts the same values on each side as the threshold does.

    The values come from `in_order`.
    """
    place = np.searchsorted(ascending, threshold, side="right")
    below = ascending[place - 1] if place else -np.inf
    above = ascending[place] if place < len(ascending) else np.inf
    return shortest_decimal(threshold, lambda value: bool(below <= value < above))


def indistinguishable(threshold: float, feature: Feature) -> float:
    """The shortest decimal that the model cannot tell from the threshold."""
    as_seen = feature.as_seen
    if as_seen is None:
        return threshold
    seen = as_seen(np.array([threshold]))[0]
    return shortest_decimal(threshold, lambda value: bool(as_seen(np.array([value]))[0] == seen))

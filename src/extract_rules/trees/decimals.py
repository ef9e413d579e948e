"""Short decimals in place of a model's exact thresholds."""

from __future__ import annotations

import math
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.features import Feature, through_float32

_FLOAT64_DIGITS = 17
_NEARLY_ZERO = 1e-30
_PLAIN_DIGITS = 6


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
            return 0.0 if abs(best) < _NEARLY_ZERO and fits(0.0) else best
    return near


def in_order(column: NDArray[Any]) -> NDArray[np.float64]:
    values = column.astype(np.float64)
    return np.unique(values[~np.isnan(values)])


def cutting_like(threshold: float, ascending: NDArray[np.float64], *, whole: bool = False) -> float:
    """The shortest decimal that puts the same values on each side as the threshold does.

    It does so in single precision too, as in a REAL column, unless that merges the two sides.
    The values come from `in_order`. With `whole`, it is a whole number if they all are.
    """
    below, above = _neighbours(threshold, ascending)
    low, high = max(_stored_forms(below)), min(_stored_forms(above))
    if low >= high:
        low, high = below, above
    near = min(max(threshold, low), math.nextafter(high, -math.inf))
    short = shortest_decimal(near, lambda value: low <= value < high)
    # The neighbour usually settles it, without a pass over a long column.
    whole = whole and below == np.floor(below)
    is_whole = whole and short % 1 and bool((ascending == np.floor(ascending)).all())
    return float(math.floor(short)) if is_whole and low <= math.floor(short) else short


def _neighbours(threshold: float, ascending: NDArray[np.float64]) -> tuple[float, float]:
    place = np.searchsorted(ascending, threshold, side="right")
    below = float(ascending[place - 1]) if place else -math.inf
    return below, float(ascending[place]) if place < len(ascending) else math.inf


def _stored_forms(value: float) -> tuple[float, float, float]:
    """The value, its single-precision form, and the decimal that is written for that."""
    with np.errstate(over="ignore"):
        single = np.float32(value)
    return value, float(single), float(str(single))


def beside(
    threshold: float, feature: Feature, ascending: NDArray[np.float64], *, upward: bool
) -> float:
    """The shortest decimal within one rounding step above, or below, the threshold.

    None of the values in `ascending` lies between the two.
    """
    as_seen = feature.as_seen or through_float32
    # Thousands of columns of counts or flags all have the same few thresholds.
    search = _remembered_beside if as_seen is through_float32 else _shortest_beside
    short = search(threshold, as_seen, *_neighbours(threshold, ascending), upward=upward)
    return short if len(repr(short)) < len(repr(threshold)) else threshold


def _shortest_beside(
    threshold: float, as_seen: Callable[..., Any], below: float, above: float, *, upward: bool
) -> float:
    near = math.nextafter(threshold, math.inf) if upward else threshold
    seen = as_seen(np.array([near]))[0]

    def fits(value: float) -> bool:
        on_its_side = threshold < value <= above if upward else below <= value <= threshold
        is_close = abs(value - near) < _NEARLY_ZERO or as_seen(np.array([value]))[0] == seen
        return on_its_side and bool(is_close)

    return shortest_decimal(near, fits)


_remembered_beside = lru_cache(256)(_shortest_beside)


def plainly_beside(
    threshold: float, feature: Feature, ascending: NDArray[np.float64], places: int, *, upward: bool
) -> float:
    """As `beside`, but where that leaves rounding noise, the next number of `places` decimals.

    More decimals are used if one of `ascending` is in the way. So 274.99998 becomes 274.
    """
    tight = beside(threshold, feature, ascending, upward=upward)
    exact = Decimal(tight)
    if not math.isfinite(tight) or exact.adjusted() >= _PLAIN_DIGITS:
        return tight
    if len(Decimal(repr(tight)).normalize().as_tuple().digits) <= _PLAIN_DIGITS and (
        tight == 0 or abs(tight) > _NEARLY_ZERO
    ):
        return tight
    below, above = _neighbours(threshold, ascending)
    for decimals in range(places, _PLAIN_DIGITS - max(exact.adjusted(), -1)):
        step = Decimal(10) ** -decimals
        plain = float(exact.quantize(step, ROUND_CEILING if upward else ROUND_FLOOR)) + 0.0
        if threshold < plain <= above if upward else below <= plain <= threshold:
            return plain
    return tight


def decimal_places(cuts: NDArray[np.float64]) -> int:
    """The decimals that a column seems to have, given that models cut at a value or halfway."""
    return _decimal_places(cuts.tobytes())


@lru_cache(256)
def _decimal_places(stored: bytes) -> int:
    cuts = np.frombuffer(stored)
    for places in range(_PLAIN_DIGITS):
        halves = 2 * 10.0**places * cuts[np.abs(cuts) < 10.0**_PLAIN_DIGITS]
        nearest = np.round(halves)
        # An edge just below 2.5 is a test `x < 2.5`, which XGBoost makes only at a value it saw.
        at_a_half = places == 0 and ((nearest % 2 == 1) & (halves < nearest)).any()
        if not at_a_half and np.allclose(halves, nearest, rtol=3e-7, atol=1e-6):
            return places
    return _PLAIN_DIGITS


def indistinguishable(threshold: float, feature: Feature) -> float:
    """The shortest decimal that the model cannot tell from the threshold."""
    as_seen = feature.as_seen
    if as_seen is None:
        return threshold
    seen = as_seen(np.array([threshold]))[0]
    return shortest_decimal(threshold, lambda value: bool(as_seen(np.array([value]))[0] == seen))


def plain_number_in(above: float, at_most: float) -> float:
    def fits(value: float) -> bool:
        return above < value <= at_most

    if math.isinf(above):
        return 0.0 if math.isinf(at_most) else float(math.floor(at_most))
    whole = float(math.floor(above) + max(1, math.ulp(above)))
    middle = above / 2 + at_most / 2
    return whole if fits(whole) else shortest_decimal(middle if fits(middle) else at_most, fits)


def nearest_to_edges(
    above: NDArray[np.float64], at_most: NDArray[np.float64], digits: int, *, upward: bool
) -> NDArray[np.float64]:
    """In each interval, the number nearest one end with that many places, or as few more as fit."""
    edges = above if upward else at_most
    found = np.nextafter(edges, np.inf) if upward else edges
    with np.errstate(all="ignore"):
        for places in reversed(range(digits, digits + _FLOAT64_DIGITS)):
            scale = np.float64(10) ** places
            # The product may have been rounded across a whole number.
            for step in (2, 1, 0) if upward else (-1, 0, 1):
                values = (np.floor(edges * scale) + step) / scale
                fits = (above < values) & (values <= at_most) & np.isfinite(values)
                found = np.where(fits, values, found)
    return np.asarray(found + 0.0)

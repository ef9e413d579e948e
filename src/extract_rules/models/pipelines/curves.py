"""The steps of scikit-learn's transformers that bend numbers or bin them, and keep their order."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from extract_rules.logic.features import through_float32
from extract_rules.models.pipelines.columns import Arithmetic, Bend, Bins, Required, Step
from extract_rules.models.pipelines.crossings import Floats, beside, last_at_most
from extract_rules.models.splits import not_trees

_LEAST_ARGUMENT: dict[np.ufunc, float] = {
    np.log: 0.0,
    np.log2: 0.0,
    np.log10: 0.0,
    np.log1p: -1.0,
    np.sqrt: 0.0,
}
_NEARLY_CERTAIN = 1e-7
"""How close to 0 and 1 a QuantileTransformer lets a probability come."""


def is_curve(function: Any) -> bool:
    return isinstance(function, np.ufunc) and function in _LEAST_ARGUMENT


def function_steps(function: np.ufunc) -> list[Step]:
    return [Bend(function, _LEAST_ARGUMENT[function])]


def bin_steps(discretizer: Any, index: int) -> list[Step]:
    starts = np.asarray(discretizer.bin_edges_[index][1:-1], dtype=np.float64)
    if not (np.diff(starts) >= 0).all():
        raise ValueError("a discretiser's edges are out of order")
    if discretizer.dtype == np.float32:
        below = last_at_most(through_float32, np.nextafter(starts, -np.inf))
        starts = np.nextafter(below, np.inf)
    return [Required(), Bins(starts)]


def power_steps(transformer: Any, index: int) -> list[Step]:
    from scipy import special, stats

    power = transformer.lambdas_[index]
    if transformer.method == "box-cox":
        return [Bend(lambda x: special.boxcox(x, power), math.ulp(0.0), rejects_less=True)]
    # Earlier versions have their own formula, which rounds differently.
    function = getattr(transformer, "_yeo_johnson_transform", stats.yeojohnson)
    return [Bend(lambda x: function(x, power))]


def quantile_steps(transformer: Any, index: int) -> list[Step]:
    from scipy.special import ndtri

    knots = np.asarray(transformer.quantiles_[:, index], dtype=np.float64)
    is_normal = transformer.output_distribution == "normal"
    share = partial(_share_below, knots, transformer.references_, is_normal=is_normal)
    if not np.isfinite(knots).all() or (np.diff(knots) < 0).any():
        raise not_trees("a QuantileTransformer's quantiles are missing or out of order")
    if not is_normal:
        return [Bend(share, knots=knots)]
    if not 0 <= (shares := share(beside(knots))).min() <= shares.max() <= 1:
        raise not_trees("a QuantileTransformer rounds a probability to more than 1 or less than 0")
    tail = _NEARLY_CERTAIN - np.spacing(1)
    return [
        Bend(share, knots=knots),
        Bend(lambda shares: ndtri(np.clip(shares, 0, 1))),
        Arithmetic(np.maximum, float(ndtri(tail))),
        Arithmetic(np.minimum, float(ndtri(1 - tail))),
    ]


def _share_below(knots: Floats, shares: Floats, values: Floats, *, is_normal: bool) -> Floats:
    """A QuantileTransformer's first half. It interpolates from both ends, for repeated knots."""
    rising = np.interp(values, knots, shares)
    falling = np.interp(-values, -knots[::-1], -shares[::-1])
    if is_normal:
        is_least, is_most = (
            values - _NEARLY_CERTAIN < knots[0],
            values + _NEARLY_CERTAIN > knots[-1],
        )
    else:
        is_least, is_most = values == knots[0], values == knots[-1]
    return np.where(is_least, 0.0, np.where(is_most, 1.0, 0.5 * (rising - falling)))

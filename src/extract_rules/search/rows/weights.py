"""Row weights as the whole numbers that the searches count in."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.measure import row_weights
from rule_solvers.problem import MAX_TOTAL_COUNT

# Half of the room is left for the rows whose weight is rounded up to 1.
_MOST = MAX_TOTAL_COUNT // 2
_MOST_DECIMALS = 12


@dataclass(frozen=True, eq=False)
class WholeWeights:
    """Each row weighs its count times `unit`."""

    counts: NDArray[np.int64]
    unit: Fraction
    is_rounded: bool = False


def as_counts(
    weights: NDArray[np.float64] | None, wanted: NDArray[np.bool_], *, balanced: bool
) -> WholeWeights:
    """Exact where the weights are short decimals, and otherwise to a billionth of their total."""
    ones = WholeWeights(np.ones(len(wanted), np.int64), Fraction(1))
    exact = ones if weights is None else _as_decimals(weights)
    if exact is not None and balanced:
        exact = _balanced(exact, wanted)
    if exact is not None:
        return exact
    scaled = row_weights(weights, wanted, balanced=balanced)
    counts = np.maximum(np.rint(scaled / scaled.sum() * _MOST), scaled > 0).astype(np.int64)
    return WholeWeights(counts, Fraction(float(scaled.sum())) / _MOST, is_rounded=True)


def _as_decimals(weights: NDArray[np.float64]) -> WholeWeights | None:
    for decimals in range(_MOST_DECIMALS + 1):
        if weights.sum() >= 2**53 / 10**decimals:
            break
        whole = np.rint(weights * 10**decimals)
        if (whole / 10**decimals == weights).all():
            common = max(1, int(np.gcd.reduce(whole.astype(np.int64))))
            counts = whole.astype(np.int64) // common
            return (
                WholeWeights(counts, Fraction(common, 10**decimals))
                if counts.sum() <= _MOST
                else None
            )
    return None


def _balanced(plain: WholeWeights, wanted: NDArray[np.bool_]) -> WholeWeights | None:
    inside, outside = (int(plain.counts[side].sum()) for side in (wanted, ~wanted))
    if not inside or not outside:
        return plain
    half = math.lcm(inside, outside)
    if 2 * half > _MOST:
        return None
    counts = plain.counts * np.where(wanted, half // inside, half // outside)
    return WholeWeights(counts, plain.unit * (inside + outside) / (2 * half))

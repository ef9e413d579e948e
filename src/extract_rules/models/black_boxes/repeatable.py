"""A model that answers at random has no exact rule."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError

_NOISE = 1e-4
"""Sums in another order move a number by less than this share of the largest."""


def check_same_answers(first: NDArray[Any], again: NDArray[Any]) -> None:
    if first.dtype.kind == "f":
        tolerance = _NOISE * np.abs(first[np.isfinite(first)]).max(initial=0)
        differs = ~np.isclose(first, again, rtol=0, atol=tolerance, equal_nan=True)
    else:
        differs = first != again
    if count := int(differs.sum()):
        raise InputError(
            f"the model answers at random: asked again, it changed {count:,} of {len(first):,} "
            "answers. Make each answer depend on its row alone, or save one set of answers and "
            "give that column as `predictions`"
        )

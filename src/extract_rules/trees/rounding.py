"""How far a model's floating-point vote can stray from the exact sums of its leaf scores."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from extract_rules.trees.ensemble import LEAF, Ensemble, Vote

# Totals in units stay well inside the significand, and their differences inside 30 bits.
_BITS = {"float32": 20, "float64": 26}
# A vote that compares probabilities may take two margins this close for a tie.
_BLUR = 2e-6


@dataclass(frozen=True)
class Rounding:
    """Whole multiples of `unit` add up with no rounding, and stay distinct when divided.

    For any scores, a class that leads another by more than `tolerance` does so in the model too.
    """

    unit: float
    tolerance: float

    @classmethod
    def of(cls, ensemble: Ensemble) -> Rounding:
        vote = ensemble.vote
        peaks = [np.abs(tree.scores[tree.letter == LEAF]).max() for tree in ensemble.trees]
        largest = float(np.abs(vote.base).max() + sum(peaks)) or 1.0
        blur = 0.0 if compares_totals(vote) else _BLUR * vote.divisor
        unit = 2.0 ** math.frexp(max(math.ldexp(largest, -_BITS[vote.precision]), blur))[1]
        # Two totals each round once for each tree, and for the base and the division.
        error = 2 * (len(peaks) + 2) * float(np.finfo(vote.precision).eps) * largest
        return cls(unit, error + blur)

    def is_exact(self, scores: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Whether all of the scores along the last axis are whole multiples of the unit."""
        return np.asarray((scores % self.unit == 0).all(axis=-1))


def compares_totals(vote: Vote) -> bool:
    """Whether the highest total always wins. A booster may compare rounded probabilities."""
    return type(vote) is Vote


def winner(ensemble: Ensemble, leaves: list[int]) -> int:
    """The class that the model predicts when each tree reaches the given leaf."""
    totals = np.array(ensemble.vote.base, dtype=np.float64)
    for tree, leaf in zip(ensemble.trees, leaves, strict=True):
        totals = (totals + tree.scores[leaf]).astype(ensemble.vote.precision).astype(np.float64)
    return int(ensemble.vote.winners(totals[None])[0])


def wins_ties(ensemble: Ensemble, label: int, rival: int) -> bool:
    return (label < rival) == (ensemble.vote.ties == "first")

"""How a model adds up its trees and picks a class, to the last bit."""

from __future__ import annotations

import math
import typing
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

if typing.TYPE_CHECKING:
    from rule_solvers.kernels.forest import PackedForest

Ties: typing.TypeAlias = typing.Literal["first", "last"]


@dataclass(frozen=True)
class Vote:
    """The model's own arithmetic, which decides near ties.

    Each class starts at `base`, adds its leaf scores in tree order at the given precision, and is
    divided by `divisor`. The highest total wins. A two-class booster keeps its cut-off in the first
    class's base and its margin in the second class.
    """

    base: tuple[float, ...]
    divisor: float = 1.0
    precision: typing.Literal["float32", "float64"] = "float64"
    ties: Ties = "first"
    blur: float = 0.0
    """Two margins this close may be taken for a tie."""

    def totals(self, forest: PackedForest, cells: NDArray[np.int32]) -> NDArray[np.float64]:
        """The undivided totals of each row of cells, as rows × classes."""
        single = self.precision == "float32"
        return forest.totals(cells, np.array(self.base), single_precision=single)

    def totals_at(self, leaves: Iterable[NDArray[np.float64]]) -> NDArray[np.float64]:
        """As `totals`, from the scores of the leaf reached in each tree, with no compiled code."""
        totals = np.array([self.base], dtype=np.float64)
        for scores in leaves:
            totals = (totals + scores).astype(self.precision).astype(np.float64)
        return totals

    def wins_ties(self, winner: int, loser: int) -> bool:
        return (winner < loser) == (self.ties == "first")

    def winners(self, totals: NDArray[np.float64]) -> NDArray[np.intp]:
        """The class that wins each row of a rows × classes table of undivided totals."""
        kind = np.dtype(self.precision).type
        return self.highest(totals.astype(kind) / kind(self.divisor))

    def highest(self, final: NDArray[typing.Any]) -> NDArray[np.intp]:
        if final.shape[1] == 2:
            compare = np.greater if self.ties == "first" else np.greater_equal
            return np.asarray(compare(final[:, 1], final[:, 0]), dtype=np.intp)
        if self.ties == "first":
            return np.asarray(np.argmax(final, axis=1))
        return np.asarray(final.shape[1] - 1 - np.argmax(final[:, ::-1], axis=1))


@dataclass(frozen=True)
class ProbabilityVote(Vote):
    """The first class with the highest softmax, or with a `slope` the highest sigmoid.

    Boosters choose a class from rounded probabilities, where a tiny lead may be lost.
    """

    blur: float = 2e-6
    slope: float | None = None

    def winners(self, totals: NDArray[np.float64]) -> NDArray[np.intp]:
        kind = np.dtype(self.precision).type
        margins = totals.astype(kind) / kind(self.divisor)
        winners = np.asarray(np.argmax(margins, axis=1))
        lead = margins.max(axis=1, keepdims=True) - margins
        near = ((lead > 0) & (lead < 1e-6)).any(axis=1)
        for row in np.flatnonzero(near):
            winners[row] = np.argmax(self._probabilities(margins[row]))
        return winners

    def _probabilities(self, margins: NDArray[np.float64]) -> NDArray[np.float64]:
        # The libraries call C's exp, as math.exp does; NumPy's own may round differently.
        if self.slope is not None:
            return np.array([_sigmoid(self.slope * margin) for margin in margins.tolist()])
        powers = np.array([math.exp(m) for m in (margins - margins.max()).tolist()], margins.dtype)
        total = 0.0
        for power in powers.tolist():
            total += power
        return np.asarray(powers / margins.dtype.type(total))


def sigmoid_cutoff(slope: float, divisor: float) -> float:
    """The largest total whose probability, in float64, is still no more than a half."""
    low, high = 0.0, divisor / slope
    while low < (middle := (low + high) / 2) < high:
        low, high = (low, middle) if _sigmoid(slope * (middle / divisor)) > 0.5 else (middle, high)
    return low


def _sigmoid(margin: float) -> float:
    return 1 / (1 + math.exp(min(-margin, 700.0)))

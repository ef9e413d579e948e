"""Shares of rows, their exact intervals, and tests that allow for how many were made."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Rate:
    count: int
    rows: int

    @classmethod
    def of(cls, marked: Any) -> Rate:
        return cls(int(np.count_nonzero(marked)), len(marked))

    @property
    def share(self) -> float | None:
        return self.count / self.rows if self.rows else None

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's, at 95%."""
        from scipy.special import betaincinv

        hits, misses, tail = self.count, self.rows - self.count, SIGNIFICANCE / 2
        low = betaincinv(hits, misses + 1, tail) if hits else 0
        return float(low), float(betaincinv(hits + 1, misses, 1 - tail) if misses else 1)

    def chance_of_exceeding(self, other: Rate) -> float:
        """Fisher's exact test, one-sided: of a count this high, if the true rates were equal."""
        from scipy.stats import hypergeom

        rows, count = self.rows + other.rows, self.count + other.count
        return float(hypergeom.sf(self.count - 1, rows, count, self.rows)) if rows else 1.0


def significant(chances: Sequence[float], level: float = SIGNIFICANCE) -> list[bool]:
    """Holm's method. With no real effect, any is called significant with at most that chance."""
    order, found = np.argsort(chances, kind="stable").tolist(), [False] * len(chances)
    for rank, index in enumerate(order):
        if chances[index] * (len(order) - rank) > level:
            break
        found[index] = True
    return found


@dataclass(frozen=True)
class Shift:
    """A rate on the rows that a rule recorded, and on new ones."""

    measure: str
    part: int | None
    """The term or the case that it is of, from 1. None for the whole."""
    then: Rate
    now: Rate
    is_significant: bool = False


@dataclass(frozen=True)
class Swaps:
    """`counts[i][j]` rows get decision i from the first model, and j from the second."""

    models: tuple[str, ...]
    decisions: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]

"""Segments that are chosen on some rows and tested on others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import And, Term
from extract_rules.logic.rates import SIGNIFICANCE, Rate, significant
from extract_rules.logic.table import Table, holds
from extract_rules.search.rows.segments import high_segments
from rule_solvers.clock import Clock

_MOST_SEGMENTS = 4


@dataclass(frozen=True)
class Mean:
    """A rate, or a mean of numbers, with its 95% interval."""

    rows: int
    value: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, values: NDArray[np.generic]) -> Mean:
        from scipy.special import stdtrit

        if values.dtype == bool:
            rate = Rate.of(values)
            return cls(rate.rows, rate.share, *rate.interval)
        numbers, count = np.asarray(values, dtype=float), len(values)
        if count < 2:
            return cls(count, float(numbers[0]) if count else None)
        width = stdtrit(count - 1, 1 - SIGNIFICANCE / 2) * numbers.std(ddof=1) / count**0.5
        return cls(count, *(float(numbers.mean() + x) for x in (0, -width, width)))


@dataclass(frozen=True)
class Segment:
    """Its figures are from the test rows."""

    term: Term
    share: float
    """Of the test rows."""
    inside: Mean
    outside: Mean


@dataclass(frozen=True)
class Losses:
    """Whether each row is a case, or a number for it."""

    rows: Table
    values: NDArray[np.generic]

    def take(self, places: NDArray[Any]) -> Losses:
        return Losses(self.rows.take(places), self.values[places])

    def halves(self, seed: int) -> tuple[Losses, Losses]:
        order = np.random.default_rng(seed).permutation(len(self.rows))
        return self.take(order[: len(order) // 2]), self.take(order[len(order) // 2 :])


def tested_segments(
    features: Sequence[Feature],
    choosing: Losses,
    testing: Losses,
    clock: Clock,
    *,
    largest: float,
    level: float = SIGNIFICANCE,
) -> tuple[Segment, ...]:
    """Those that stand the test, worst first. `level` is the chance of reporting any in vain."""
    from scipy.stats import mannwhitneyu

    mixed = choosing.take(np.random.default_rng(0).permutation(len(choosing.rows)))
    terms = high_segments(features, mixed.rows, mixed.values.astype(float), largest, clock)
    left, found, chances = np.ones(len(testing.rows), dtype=bool), [], []
    for term in islice(terms, _MOST_SEGMENTS):
        # A segment must stand out on the rows that no earlier one has.
        inside = holds(And(term), testing.rows)
        own, others = testing.values[left & inside], testing.values[left & ~inside]
        left &= ~inside
        if own.dtype == bool:
            chances.append(Rate.of(own).chance_of_exceeding(Rate.of(others)))
        else:
            is_tested = len(own) and len(others)
            chances.append(
                mannwhitneyu(own, others, alternative="greater").pvalue if is_tested else 1
            )
        found.append(
            Segment(
                term, float(inside.mean()), *(Mean.of(testing.values[x]) for x in (inside, ~inside))
            )
        )
    kept = (x for x, stands in zip(found, significant(chances, level), strict=True) if stands)
    return tuple(sorted(kept, key=lambda x: -(x.inside.low or 0)))

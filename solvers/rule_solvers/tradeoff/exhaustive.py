"""The fewest errors at the smallest sizes, by branch and bound over every set of boxes.

A rule's *shape* is the lengths of its boxes, shortest first. Its bounds are chosen in that order,
and within a box by rising direction. Each size starts from the best of the size before, so a rule
with a bound or a box that does nothing need not be tried.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from rule_solvers.clock import Clock
from rule_solvers.cover.layout import Arrangement, Ints, Longs
from rule_solvers.problem import Bound, Box
from rule_solvers.tradeoff.errors import Allowed
from rule_solvers.tradeoff.pairs import LOW, SHIFT, VALUE, Histograms, Worth, best_pair

_CALL_WORK, _SLICE = 40_000, 20_000_000


class _OutOfWork(Exception):
    pass


class Exhaustive:
    """`boxes` is the best rule met so far, also after a search that was cut short."""

    def __init__(self, arrangement: Arrangement, allowed: Allowed, clock: Clock) -> None:
        self._arrangement, self._clock = arrangement, clock
        layout = self._layout = arrangement.layout
        counts = arrangement.counts
        self._tallies = np.where(np.arange(layout.rows) < layout.wanted, counts << SHIFT, counts)
        self._total = int(self._tallies.sum())
        self._worth = _worth(allowed, int(counts.sum()))
        self._directions = len(arrangement.directions)
        starts = np.cumsum([0, *layout.levels[: self._directions] + 1], dtype=np.int64)
        self._bins = Histograms(starts, *np.zeros((2, 2, starts[-1]), np.int64))
        self._best = np.zeros(5, np.int64)
        self._bounds: list[list[Bound]] = []
        self._work_left = 0.0
        if self._improves(self._total):
            self._best[VALUE], self._bounds = self._value(self._total), [[]]

    @property
    def boxes(self) -> tuple[Box, ...]:
        directions = self._arrangement.directions.tolist()
        return tuple(tuple(sorted((directions[d], x) for d, x in box)) for box in self._bounds)

    def best_at_each_size(self, work: float) -> Iterator[tuple[Box, ...]]:
        """For size 0, 1, ..., while `work` and the time last, the best boxes within that size."""
        self._work_left, size = work, 0
        everything = np.ones(self._layout.rows, dtype=bool)
        try:
            while True:
                yield self.boxes
                size += 1
                self._spend(_CALL_WORK * size)
                for shape in _shapes(size, 1, self._layout.max_length):
                    self._extend(shape, [[]], everything, everything, 0)
        except _OutOfWork:
            return

    def _extend(
        self,
        shape: tuple[int, ...],
        bounds: list[list[Bound]],
        is_open: NDArray[np.bool_],
        inside: NDArray[np.bool_],
        held: int,
    ) -> None:
        """Try each way to fill the shape. The last box of `bounds` is unfinished.

        It holds the rows `inside`. The others hold the tally `held`, and leave `is_open` the rest.
        """
        *closed, box = bounds
        layout, length, first = self._layout, shape[len(closed)], 0
        if box:
            first = box[-1][0] + 1
        elif closed and len(closed[-1]) == length:
            first = closed[-1][0][0] + (length == 1)
        # Rows that another box holds still count as support.
        rows = np.flatnonzero(inside if layout.min_support else inside & is_open).astype(np.int32)
        tallies = self._tallies[rows] * is_open[rows]
        self._bins.whole[:] = 0
        self._pairs(rows, tallies, held, first, 0, either=False)
        left = sum(shape) - sum(map(len, bounds))
        if left == 2:
            self._finish(bounds, rows, tallies, held, first, either=length == 1)
            return
        is_last, closes = len(bounds) == len(shape), len(box) + 1 == length
        for direction, level, tally in self._options(first):
            # At best, the bounds to come lose no wanted row and admit no unwanted one.
            covered = (held + tally if is_last else self._total) & ~LOW
            if not self._improves(covered + ((held + tally * closes) & LOW)):
                continue
            longer = [*closed, [*box, (direction, level)]]
            within = inside & (layout.by_direction[direction, : layout.rows] <= level)
            if left == 1:
                self._best[VALUE], self._bounds = self._value(tally), longer
            elif closes:
                everything = np.ones_like(inside)
                self._extend(shape, [*longer, []], is_open & ~within, everything, held + tally)
            else:
                self._extend(shape, longer, is_open, within, held)

    def _options(self, first: int) -> list[tuple[int, int, int]]:
        """The bounds that no other in their direction beats, with the tallies that they hold."""
        starts, whole, _ = self._bins
        least, options = self._layout.min_support, []
        for direction in range(first, self._directions):
            bins = whole[:, starts[direction] : starts[direction + 1]]
            tallies, support = bins.cumsum(axis=1)
            levels = np.flatnonzero(bins[0, 1:] & LOW)
            wanted = tallies[levels] >> SHIFT
            # A level that adds no wanted row is of use only for its support.
            useful = (wanted > 0) & (support[levels] >= least)
            useful[1:] &= (wanted[1:] > wanted[:-1]) | (least > 0)
            options += [(direction, x, int(tallies[x])) for x in levels[useful].tolist()]
            self._spend(_CALL_WORK // 3 + 300 * len(levels))
        return options

    def _finish(
        self,
        bounds: list[list[Bound]],
        rows: Ints,
        tallies: Longs,
        held: int,
        first: int,
        *,
        either: bool,
    ) -> None:
        *closed, box = bounds
        step = max(1, _SLICE // (len(rows) * self._directions + 1))
        for start in range(first, self._directions, step):
            before, stop = self._best[VALUE], min(start + step, self._directions)
            try:
                self._pairs(rows, tallies, held, start, stop, either=either)
            finally:
                value, *found = self._best.tolist()
                if value > before:
                    one, other = (found[0], found[1]), (found[2], found[3])
                    self._bounds = closed + ([[one], [other]] if either else [[*box, one, other]])

    def _pairs(
        self, rows: Ints, tallies: Longs, held: int, first: int, stop: int, *, either: bool
    ) -> None:
        given = self._layout, rows, tallies, self._bins, self._worth
        work = best_pair(*given, held, either, first, stop, self._best)
        self._spend(work + _CALL_WORK + self._layout.rows)

    def _spend(self, work: int) -> None:
        self._work_left -= work
        if self._work_left < 0 or self._clock.expired:
            raise _OutOfWork

    def _value(self, tally: int) -> int:
        return self._worth.gain * (tally >> SHIFT) - self._worth.loss * (tally & LOW)

    def _improves(self, tally: int) -> bool:
        precise = (tally >> SHIFT) * self._worth.unwanted >= (tally & LOW) * self._worth.wanted
        return precise and self._value(tally) > int(self._best[VALUE])


def _shapes(size: int, shortest: int, longest: int) -> Iterator[tuple[int, ...]]:
    if shortest <= size <= longest:
        yield (size,)
    for length in range(shortest, min(size // 2, longest) + 1):
        yield from ((length, *rest) for rest in _shapes(size - length, length, longest))


def _worth(allowed: Allowed, total: int) -> Worth:
    """An error that is not allowed outweighs all others. So does coverage under a precision."""
    if isinstance(allowed, Fraction):
        least = _rounded_up(allowed, max(1, total))
        return Worth(total + 1, 1, least.numerator, least.denominator - least.numerator)
    return Worth(
        total + 1 if allowed == "admitted" else 1, total + 1 if allowed == "missed" else 1, 0, 1
    )


def _rounded_up(share: Fraction, most: int) -> Fraction:
    """The least fraction from `share` up with a denominator of at most `most`.

    No rule's precision lies between the two, and products with this one fit 64 bits.
    """
    near = share.limit_denominator(most)
    if near >= share:
        return near
    # The next fraction c/d after a/b has bc - ad = 1, with d as large as it may be.
    a, b = near.numerator, near.denominator
    d = most - (most + pow(a, -1, b)) % b
    return Fraction((a * d + 1) // b, d)

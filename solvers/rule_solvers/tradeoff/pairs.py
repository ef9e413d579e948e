"""The kernel of the exhaustive search: the best two bounds with which to end a rule.

The first bound is loosened level by level, while histograms of the rows that it takes in give every
choice of the second at once. A row taken in adds at most its own worth to the best of those, so
most levels need no look at the histograms.
"""

from typing import NamedTuple

import numpy as np

from rule_solvers.cover.layout import Ints, Layout, Longs
from rule_solvers.kernels.jit import kernel

SHIFT = 32
"""A *tally* is one number: the count of wanted rows shifted by this, plus that of unwanted ones."""
LOW = (1 << SHIFT) - 1
# The entries of `best`: a value, and the direction and level of each bound that reaches it.
VALUE, FIRST, FIRST_LEVEL, SECOND, SECOND_LEVEL = range(5)


class Worth(NamedTuple):
    """A rule is worth `gain` for each wanted row held, less `loss` for each unwanted one.

    It is allowed if it holds `wanted` or more wanted rows for every `unwanted` of the others.
    """

    gain: int
    loss: int
    wanted: int
    unwanted: int


class Histograms(NamedTuple):
    """Histograms over the ranks of all directions. Row 0 has tallies, and row 1 support."""

    starts: Longs
    whole: Longs
    """Of all the rows given."""
    taken: Longs
    """Of those that the first bound holds."""


@kernel
def best_pair(
    layout: Layout,
    rows: Ints,
    tallies: Longs,
    bins: Histograms,
    worth: Worth,
    held: int,
    either: bool,
    first: int,
    stop: int,
    best: Longs,
) -> int:
    """Raise `best` with two bounds, the first in a direction from `first` to `stop`.

    They hold those of `rows` that meet both, or with `either` each is a box of its own. `held` is
    the tally of the other boxes. With `stop` at 0, only `bins.whole` is filled. Returns the work.
    """
    starts, whole, taken = bins
    count, work = len(starts) - 1, 0
    if not stop:
        for k in range(len(rows)):
            for other in range(first, count):
                place = starts[other] + layout.by_row[rows[k], other]
                whole[0, place] += tallies[k]
                whole[1, place] += layout.support[rows[k]]
        return len(rows) * (count - first)
    for direction in range(first, stop):
        ranks, start = layout.by_direction[direction], starts[direction]
        for place in range(starts[direction + 1], starts[count]):
            taken[0, place] = taken[1, place] = 0
        work += starts[count] - start
        ceiling = worth.gain * (held >> SHIFT) - worth.loss * (held & LOW)
        if either:
            ceiling = 1 << 61
        inside = support = 0
        done = -1
        for level in range(layout.levels[direction]):
            inside += whole[0, start + level]
            support += whole[1, start + level]
            ceiling += worth.gain * (whole[0, start + level] >> SHIFT)
            # If the next level lets in no unwanted row, it is at least as good.
            if ceiling <= best[VALUE] or not whole[0, start + level + 1] & LOW:
                continue
            if support < layout.min_support:
                continue
            for k in range(len(rows)):
                row = np.uint32(rows[k])
                if done < ranks[row] <= level:
                    own, tally = layout.by_row[row], tallies[k]
                    for other in range(direction + 1, count):
                        index = np.uint32(other)
                        taken[0, np.uint32(starts[index] + own[index])] += tally
                    for other in range(direction + 1, count if layout.min_support else 0):
                        taken[1, starts[other] + own[other]] += layout.support[row]
                    work += count - direction
            done, ceiling = level, -(1 << 62)
            work += len(rows) + 2 * (starts[count] - starts[direction + 1])
            for other in range(direction + 1, count):
                total, backing = held + inside * either, 0
                for step in range(layout.levels[other]):
                    at = np.uint32(starts[other] + step)
                    total += whole[0, at] - taken[0, at] if either else taken[0, at]
                    backing += whole[1, at] if either else taken[1, at]
                    covered, admitted = total >> SHIFT, total & LOW
                    value = worth.gain * covered - worth.loss * admitted
                    ceiling = max(ceiling, value)
                    if (
                        value > best[VALUE]
                        and backing >= layout.min_support
                        and covered * worth.unwanted >= admitted * worth.wanted
                    ):
                        best[VALUE], best[FIRST], best[FIRST_LEVEL] = value, direction, level
                        best[SECOND], best[SECOND_LEVEL] = other, step
    return work

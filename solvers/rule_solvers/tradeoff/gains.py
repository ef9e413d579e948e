"""What a box gains and loses when it may hold unwanted rows: the kernels of the budget search."""

from typing import NamedTuple

import numpy as np

from rule_solvers.cover.box_kernels import bounded_directions
from rule_solvers.cover.layout import (
    FREE,
    Floats,
    Ints,
    Layout,
    Longs,
    Ranks,
    Words,
    opposites,
    packed,
)
from rule_solvers.kernels.jit import helper, kernel
from rule_solvers.kernels.lanes import (
    WIDTH,
    greater_bits,
    if_greater,
    load,
    lowest_bit,
    plus,
    store,
    zeros_like,
)


class _Scratch(NamedTuple):
    counts: Ints
    opposite: Ints
    directions: Ints
    rows: Ints
    sums: Ints
    histogram: Floats


class Scorer:
    """Scores boxes on the *open* rows, a bitset of those that no other box holds.

    A gain is the wanted rows held less `penalty` times the unwanted rows held.
    """

    def __init__(self, layout: Layout, counts: Longs) -> None:
        self.layout, self.counts = layout, counts
        width = layout.by_row.shape[1]
        self._scratch = _Scratch(
            counts=counts.astype(np.int32),
            opposite=opposites(layout),
            directions=np.empty(width, np.int32),
            rows=np.empty(layout.rows, np.int32),
            sums=np.zeros((2, width), np.int32),
            histogram=np.zeros(int(layout.levels.max()) + 1),
        )
        self.no_floor = np.zeros(width, dtype=np.int16)
        self.all_rows = packed(np.ones(layout.rows, dtype=bool))

    def held(self, box: Ranks, open_rows: Words) -> tuple[Words, int, int]:
        """All the rows that the box holds, and the counts of open wanted and unwanted ones."""
        words = np.empty_like(open_rows)
        wanted, unwanted = _held(self.layout, self._scratch, box[None], open_rows, words)
        return words, wanted, unwanted

    def drop_changes(self, box: Ranks, open_rows: Words, penalty: float) -> Floats:
        """For each bounded direction, how the gain changes without that bound; -inf elsewhere."""
        changes = np.where(box == FREE, -np.inf, 0.0)
        _drop_changes(self.layout, self._scratch, box[None], open_rows, penalty, changes)
        return changes

    def best_bounds(
        self, box: Ranks, open_rows: Words, penalty: float, floor: Ranks, most_rows: int = 2**30
    ) -> tuple[Ranks, Floats]:
        """For each direction, the best further bound not below `floor`, and its change in gain.

        With more than `most_rows` open rows in the box, the changes are estimated from a sample.
        """
        levels, changes = np.zeros_like(box), np.empty(len(box))
        _best_bounds(
            self.layout,
            self._scratch,
            box[None],
            open_rows,
            penalty,
            floor,
            most_rows,
            levels,
            changes,
        )
        return levels, changes


@helper
def _outside(ranks: Ranks, box: Ranks, directions: Ints, length: int, word: int) -> tuple[int, int]:
    """Of one word of rows, those that break some bound, and those that break two or more."""
    once = twice = 0
    for k in range(length):
        direction = np.uint32(directions[k])
        broken = greater_bits(load(ranks, direction, word * WIDTH), box[0, direction])
        twice |= once & broken
        once |= broken
    return once, twice


@kernel
def _held(
    layout: Layout, scratch: _Scratch, box: Ranks, open_rows: Words, words: Words
) -> tuple[int, int]:
    length = bounded_directions(box, 0, scratch.directions)
    wanted = total = 0
    for word in range(len(words)):
        inside = ~_outside(layout.by_direction, box, scratch.directions, length, word)[0]
        words[word] = inside
        inside &= open_rows[word]
        while inside:
            row = word * WIDTH + lowest_bit(inside)
            inside &= inside - 1
            total += scratch.counts[row]
            wanted += scratch.counts[row] * (row < layout.wanted)
    return wanted, total - wanted


@kernel
def _drop_changes(
    layout: Layout, scratch: _Scratch, box: Ranks, open_rows: Words, penalty: float, changes: Floats
) -> None:
    ranks = layout.by_direction
    length = bounded_directions(box, 0, scratch.directions)
    for word in range(len(open_rows)):
        once, twice = _outside(ranks, box, scratch.directions, length, word)
        just_once = once & ~twice & open_rows[word]
        for k in range(length):
            direction = np.uint32(scratch.directions[k])
            let_in = just_once & greater_bits(
                load(ranks, direction, word * WIDTH), box[0, direction]
            )
            total = 0
            while let_in:
                row = word * WIDTH + lowest_bit(let_in)
                let_in &= let_in - 1
                if row < layout.wanted:
                    changes[direction] += scratch.counts[row]
                else:
                    total += scratch.counts[row]
            changes[direction] -= penalty * total


@kernel
def _best_bounds(
    layout: Layout,
    scratch: _Scratch,
    box: Ranks,
    open_rows: Words,
    penalty: float,
    floor: Ranks,
    most_rows: int,
    levels: Ranks,
    changes: Floats,
) -> None:
    rows, counts = scratch.rows, scratch.counts
    length = bounded_directions(box, 0, scratch.directions)
    count = wanted = 0
    for word in range(len(open_rows)):
        inside = (
            open_rows[word]
            & ~_outside(layout.by_direction, box, scratch.directions, length, word)[0]
        )
        while inside:
            rows[count] = word * WIDTH + lowest_bit(inside)
            inside &= inside - 1
            wanted += rows[count] < layout.wanted
            count += 1
    starts = (0, wanted)
    stops = (min(wanted, most_rows), min(count, wanted + most_rows))
    values = (wanted / max(1, stops[0]), -penalty * (count - wanted) / max(1, stops[1] - wanted))
    for side in range(2):
        for column in range(0, len(changes), WIDTH):
            total = zeros_like(scratch.sums)
            if layout.levels[column + WIDTH - 1] <= 1:
                for k in range(starts[side], stops[side]):
                    row = np.uint32(rows[np.uint32(k)])
                    total = if_greater(
                        load(layout.by_row, row, column), 0, plus(total, counts[row]), total
                    )
            store(scratch.sums, side, column, total)
    for direction in range(len(changes)):
        changes[direction] = -np.inf
        if layout.levels[direction] == 1 and not floor[direction]:
            changes[direction] = (
                -values[0] * scratch.sums[0, direction] - values[1] * scratch.sums[1, direction]
            )
    histogram = scratch.histogram
    for direction in range(len(changes)):
        top, opposite = layout.levels[direction], scratch.opposite[direction]
        if top <= 1 or opposite < direction:
            continue
        for level in range(top + 1):
            histogram[level] = 0.0
        ranks = layout.by_direction[direction]
        for side in range(2):
            for k in range(starts[side], stops[side]):
                row = np.uint32(rows[np.uint32(k)])
                histogram[np.uint16(ranks[row])] += values[side] * counts[row]
        # One histogram serves a direction from its top end, and the opposite one from its bottom.
        for turn in range(2):
            each, change, best = opposite if turn else direction, 0.0, -np.inf
            for level in range(top - 1, floor[each] - 1, -1):
                change -= histogram[top - 1 - level if turn else level + 1]
                if change > best:
                    best, levels[each] = change, level
            changes[each] = best

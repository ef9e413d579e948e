"""Kernels on single boxes: which rows they hold, and how far they can be loosened."""

import numpy as np
from numpy.typing import NDArray

from rule_solvers.cover.layout import FREE, Ints, Layout, Longs, Ranks
from rule_solvers.kernels.jit import helper, kernel
from rule_solvers.kernels.lanes import (
    ALL_LANES,
    WIDTH,
    greater_bits,
    load,
    lowest_bit,
    popcount,
    store,
)

_FEW_BOUNDS = 8


@helper
def random_below(state: Longs, limit: int) -> int:
    """Knuth's 64-bit linear congruential generator; only its high bits are used."""
    state[0] = state[0] * 6364136223846793005 + 1442695040888963407
    return (((state[0] >> 33) & 0x7FFFFFFF) * limit) >> 31  # type: ignore[no-any-return]


@helper
def copy_box(source: Ranks, index: int, target: Ranks, place: int) -> None:
    for column in range(0, source.shape[1], WIDTH):
        store(target, place, column, load(source, index, column))


@helper
def bounded_directions(boxes: Ranks, index: int, directions: Ints) -> int:
    """List the directions in which a box has a bound, and count them."""
    length = 0
    for column in range(0, boxes.shape[1], WIDTH):
        bounded = ALL_LANES ^ greater_bits(load(boxes, index, column), FREE - 1)
        while bounded:
            directions[length] = column + lowest_bit(bounded)
            length += 1
            bounded &= bounded - 1
    return length


@helper
def failed_bounds(by_row: Ranks, row: int, boxes: Ranks, index: int) -> int:
    """How many of a box's bounds a row breaks."""
    failed = 0
    for column in range(0, boxes.shape[1], WIDTH):
        failed += popcount(greater_bits(load(by_row, row, column), load(boxes, index, column)))
    return failed


@helper
def rows_inside(
    ranks: Ranks, boxes: Ranks, index: int, start: int, stop: int, directions: Ints, out: Ints
) -> int:
    """List the rows from `start` to `stop` that a box holds, and count them."""
    length = bounded_directions(boxes, index, directions)
    count = 0
    for first in range(start, stop, WIDTH):
        outside = 0
        for k in range(length):
            direction = np.uint32(directions[k])
            outside |= greater_bits(load(ranks, direction, first), boxes[index, direction])
        inside = ~outside & ((1 << min(WIDTH, stop - first)) - 1)
        while inside:
            out[count] = first + lowest_bit(inside)
            count += 1
            inside &= inside - 1
    return count


@helper
def loosen(
    layout: Layout, boxes: Ranks, index: int, directions: Ints, spare: Ints, state: Longs
) -> None:
    """In random order, drop each bound that no unwanted row needs; then widen the rest."""
    ranks = layout.by_direction
    length = bounded_directions(boxes, index, directions)
    for k in range(length):
        other = k + random_below(state, length - k)
        directions[k], directions[other] = directions[other], directions[k]
    for turn in range(2 * length):
        direction = directions[turn % length]
        level = boxes[index, direction]
        widening = turn >= length
        if level == FREE or (widening and level + 1 == layout.levels[direction]):
            continue
        boxes[index, direction] = FREE
        others = bounded_directions(boxes, index, spare)
        nearest = FREE
        for first in range(layout.wanted, layout.rows, WIDTH):
            outside = greater_bits(load(ranks, direction, first), nearest - 1)
            lanes = (1 << min(WIDTH, layout.rows - first)) - 1
            for k in range(others):
                bounded = np.uint32(spare[k])
                outside |= greater_bits(load(ranks, bounded, first), boxes[index, bounded])
                # A row's own cell has thousands of bounds where a booster tests sets of categories.
                if k >= _FEW_BOUNDS and not ~outside & lanes:
                    break
            inside = ~outside & lanes
            while inside:
                nearest = min(nearest, ranks[direction, first + lowest_bit(inside)])
                inside &= inside - 1
            if nearest != FREE and (nearest == level + 1 or not widening):
                break
        if nearest != FREE:
            boxes[index, direction] = nearest - 1 if widening else level


@kernel
def _loosen_all(layout: Layout, boxes: Ranks, directions: Ints, spare: Ints, state: Longs) -> None:
    for index in range(len(boxes)):
        loosen(layout, boxes, index, directions, spare, state)


@kernel
def _mark_inside(ranks: Ranks, boxes: Ranks, directions: Ints, words: NDArray[np.uint32]) -> None:
    for index in range(len(boxes)):
        length = bounded_directions(boxes, index, directions)
        for word in range(words.shape[1]):
            outside = 0
            for k in range(length):
                direction = np.uint32(directions[k])
                outside |= greater_bits(
                    load(ranks, direction, word * WIDTH), boxes[index, direction]
                )
            words[index, word] = ~outside


def loosened(layout: Layout, boxes: Ranks, seed: int = 0) -> Ranks:
    """The boxes made maximal. Each must hold no unwanted row."""
    result = np.array(boxes, order="C")
    directions = np.empty((2, boxes.shape[1]), dtype=np.int32)
    _loosen_all(layout, result, directions[0], directions[1], np.array([seed], dtype=np.int64))
    return result


def membership(by_direction: Ranks, boxes: Ranks, rows: int) -> NDArray[np.bool_]:
    """Which of the first `rows` rows each box holds, as boxes × rows."""
    words = np.empty((len(boxes), -(-rows // WIDTH)), dtype=np.uint32)
    directions = np.empty(boxes.shape[1], dtype=np.int32)
    _mark_inside(by_direction, np.ascontiguousarray(boxes), directions, words)
    return np.unpackbits(words.view(np.uint8), axis=1, count=rows, bitorder="little").view(bool)

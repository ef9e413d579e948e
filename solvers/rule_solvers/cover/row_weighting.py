"""The state of a row-weighting local search: the boxes that hold each row, and each box's loss.

The search keeps boxes, in *slots*, that together cost less than the best cover so far. Rows that
they miss gain weight at every step, so the hard rows come to steer the search.
"""

from typing import NamedTuple

import numpy as np

from rule_solvers.cover.box_kernels import random_below
from rule_solvers.cover.layout import Ints, Longs, aligned_zeros
from rule_solvers.kernels.jit import helper

# The entries of RowWeighting.state. SLOTS is one more than the highest slot ever used.
COST, BEST_COST, BEST_SLOTS, SLOTS, MISSED, STEP = range(6)
# The columns of RowWeighting.slots. An empty slot has a BOX_COST of 0.
BOX_COST, LOSS, MARK = range(3)
NO_COVER = 2**40
NO_SLOT = -1
_MOST_RAISED = 20


class RowWeighting(NamedTuple):
    slots: Longs
    holders: Ints
    """For each row, how many boxes hold it."""
    holder_sum: Longs
    """The sum of their slots, which names the holder where there is only one."""
    weights: Ints
    missed: Ints
    missed_place: Ints
    state: Longs


def new_weighting(weights: Ints, capacity: int) -> RowWeighting:
    rows = len(weights)
    state = aligned_zeros(6, dtype=np.int64)
    state[[BEST_COST, MISSED]] = NO_COVER, rows
    return RowWeighting(
        slots=np.zeros((capacity, 3), np.int64),
        holders=np.zeros(rows, np.int32),
        holder_sum=np.zeros(rows, np.int64),
        weights=weights,
        missed=np.arange(rows, dtype=np.int32),
        missed_place=np.arange(rows, dtype=np.int32),
        state=state,
    )


@helper
def fill_slot(weighting: RowWeighting, slot: int, rows: Ints, cost: int) -> None:
    """Put a box that holds `rows` into a slot, or with a cost of 0 take it out."""
    state, slots, holders = weighting.state, weighting.slots, weighting.holders
    sign = 1 if cost else -1
    for k in range(len(rows)):
        row = np.uint32(rows[k])
        if holders[row] == 1:
            slots[weighting.holder_sum[row], LOSS] -= weighting.weights[row]
        elif holders[row] == 0:
            state[MISSED] -= 1
            last = weighting.missed[state[MISSED]]
            weighting.missed[weighting.missed_place[row]] = last
            weighting.missed_place[last] = weighting.missed_place[row]
        holders[row] += sign
        weighting.holder_sum[row] += sign * slot
        if holders[row] == 1:
            slots[weighting.holder_sum[row], LOSS] += weighting.weights[row]
        elif holders[row] == 0:
            weighting.missed[state[MISSED]] = row
            weighting.missed_place[row] = state[MISSED]
            state[MISSED] += 1
    state[COST] += cost - slots[slot, BOX_COST]
    state[SLOTS] = max(state[SLOTS], slot + 1)
    slots[slot, BOX_COST] = cost


@helper
def empty_slot(weighting: RowWeighting) -> int:
    """The first empty slot. There always is one: see `next_to_go`."""
    slot = 0
    while weighting.slots[slot, BOX_COST]:
        slot += 1
    return slot


@helper
def next_to_go(weighting: RowWeighting, newest: int) -> int:
    """The box that alone holds least weight for its cost, if it is useless or there is no room.

    The newest box is spared while there are others.
    """
    slots, state = weighting.slots, weighting.state
    weakest, least, filled = newest, np.inf, 0
    for slot in range(state[SLOTS]):
        if slots[slot, BOX_COST]:
            filled += 1
            if slot != newest and slots[slot, LOSS] < least * slots[slot, BOX_COST]:
                weakest, least = slot, slots[slot, LOSS] / slots[slot, BOX_COST]
    crowded = state[COST] >= state[BEST_COST] or filled == len(slots)
    return weakest if crowded or least == 0 else NO_SLOT


@helper
def end_step(weighting: RowWeighting, raise_by: int, fade_every: int, random: Longs) -> None:
    """Missed rows gain weight, and now and then all weights fade."""
    state = weighting.state
    state[STEP] += 1
    for k in range(min(state[MISSED], _MOST_RAISED)):
        place = k if state[MISSED] <= _MOST_RAISED else random_below(random, state[MISSED])
        weighting.weights[weighting.missed[place]] += raise_by
    if state[STEP] % fade_every:
        return
    for row in range(len(weighting.weights)):
        faded = (weighting.weights[row] - 1) // 4
        weighting.weights[row] -= faded
        if weighting.holders[row] == 1:
            weighting.slots[weighting.holder_sum[row], LOSS] -= faded

"""Local search for a cheaper cover, by row weighting.

The walk holds boxes that admit no unwanted row and that together cost less than the best cover.
Each step takes a wanted row that they miss and either reshapes a nearby box to hold it, or grows a
new one; both are small branch-and-bound searches. Boxes that hold least weight for their cost are
then removed until the total fits again, and every row still missed gains weight.
"""

from typing import NamedTuple

import numpy as np

from rule_solvers.boxes.branching import (
    FOUND,
    STOP,
    THRESHOLD,
    WORK,
    Goal,
    Workspace,
    branch_and_bound,
)
from rule_solvers.boxes.lanes import WIDTH
from rule_solvers.boxes.layout import FREE, Ints, Layout, Longs, Ranks, aligned_zeros
from rule_solvers.boxes.shaping import (
    bounded_directions,
    copy_box,
    failed_bounds,
    loosen,
    random_below,
    rows_inside,
)
from rule_solvers.jit import helper, kernel

# The entries of Walk.state.
COST, BEST_COST, BEST_SLOTS, SLOTS, MISSED, STEP, COUNT_TERMS, PRICE = range(8)
# The columns of Walk.slots. An empty slot has a BOX_COST of 0.
BOX_COST, LOSS, CHANGED, TRIED = range(4)
NO_COVER = 2**40
_NO_BOX = -1
_UNIT = 16


class Walk(NamedTuple):
    boxes: Ranks
    """A slot for each box, and a last one for the candidate."""
    slots: Longs
    best: Ranks
    holders: Ints
    """For each wanted row, how many boxes hold it."""
    holder_sum: Longs
    """The sum of their slots, which names the holder where there is only one."""
    weights: Ints
    sampled_weights: Ints
    missed: Ints
    missed_place: Ints
    spare: Ints
    state: Longs


def new_walk(layout: Layout, capacity: int, count_terms: bool) -> Walk:
    width, wanted = layout.by_row.shape[1], layout.wanted
    state = np.zeros(8, dtype=np.int64)
    state[[BEST_COST, MISSED, COUNT_TERMS]] = NO_COVER, wanted, count_terms
    return Walk(
        boxes=aligned_zeros(capacity + 1, width),
        slots=np.zeros((capacity + 1, 4), np.int64),
        best=aligned_zeros(capacity, width),
        holders=np.zeros(wanted, np.int32),
        holder_sum=np.zeros(wanted, np.int64),
        weights=np.full(wanted, _UNIT, np.int32),
        sampled_weights=np.zeros(wanted, np.int32),
        missed=np.arange(wanted, dtype=np.int32),
        missed_place=np.arange(wanted, dtype=np.int32),
        spare=np.zeros(max(width, wanted), np.int32),
        state=state,
    )


@kernel
def advance(layout: Layout, space: Workspace, walk: Walk, work: int) -> None:
    """Take steps until the workspace has done `work` in all. Cheaper covers go to `walk.best`."""
    state = walk.state
    while space.tally[WORK] < work and not space.tally[STOP]:
        state[STEP] += 1
        changed = np.int64(_NO_BOX)
        if state[MISSED]:
            row = np.int64(walk.missed[random_below(space.random, state[MISSED])])
            changed = _reach(layout, space, walk, row)
        while True:
            weakest = _weakest(walk, changed)
            if state[COST] < state[BEST_COST] and (weakest < 0 or walk.slots[weakest, LOSS]):
                break
            _toggle(layout, space, walk, changed if weakest < 0 else weakest, np.int64(-1))
        if weakest >= 0:
            ratio = walk.slots[weakest, LOSS] / walk.slots[weakest, BOX_COST]
            state[PRICE] += int((1.0 * ratio - state[PRICE]) * 0.1)
        if not state[MISSED]:
            state[BEST_COST], state[BEST_SLOTS] = state[COST], 0
            for slot in range(state[SLOTS]):
                if walk.slots[slot, BOX_COST]:
                    copy_box(walk.boxes, slot, walk.best, state[BEST_SLOTS])
                    state[BEST_SLOTS] += 1
        _update_weights(space, walk)
        space.tally[WORK] += 200 + 8 * state[SLOTS]


@helper
def _reach(layout: Layout, space: Workspace, walk: Walk, row: int) -> int:
    """Make the best change found that covers a missed row. Returns the slot changed."""
    state, candidate = walk.state, len(walk.boxes) - 1
    building = state[BEST_SLOTS] == 0
    best_gain, best_slot = -(1 << 40), np.int64(_NO_BOX)
    for attempt in range(3 + 1):
        slot = np.int64(_NO_BOX)
        if attempt < 3:
            slot = _nearest(layout, space, walk, row)
            if slot < 0 or building:
                continue
        elif best_gain > -(1 << 40) and random_below(space.random, np.int64(100)) >= 20:
            continue
        _open_box(layout, space, walk, slot, row)
        wanted, held = _list_wanted(layout, space, walk, slot)
        unwanted = rows_inside(
            layout.by_direction,
            space.boxes,
            np.int64(0),
            layout.wanted,
            layout.rows,
            space.directions,
            space.rows[wanted:],
        )
        space.tally[WORK] += wanted + unwanted + layout.rows // 4
        price = 0 if state[COUNT_TERMS] else state[PRICE]
        if slot >= 0:
            current = held - price * walk.slots[slot, BOX_COST]
        else:
            current = state[PRICE] if state[COUNT_TERMS] else 0
        work = 10000 * (3 if slot < 0 else 1) + 8 * unwanted + 4 * wanted * space.boxes.shape[1]
        goal = Goal(
            price, current + best_gain, np.int64(FREE), np.bool_(False), np.bool_(True), work
        )
        branch_and_bound(layout, space, walk.sampled_weights, wanted, unwanted, goal)
        if space.tally[FOUND]:
            best_gain, best_slot = space.tally[THRESHOLD] - current, slot
            copy_box(
                space.found, (space.tally[FOUND] - 1) % len(space.found), walk.boxes, candidate
            )
    if best_gain == -(1 << 40):
        # The row's own cell is a box, so every step makes progress.
        copy_box(layout.by_row, row, walk.boxes, candidate)
    if best_slot >= 0:
        _toggle(layout, space, walk, best_slot, np.int64(-1))
    loosen(layout, walk.boxes, candidate, space.directions, walk.spare, space.random)
    space.tally[WORK] += layout.rows
    slot = np.int64(0)
    while walk.slots[slot, BOX_COST]:
        slot += 1
    if slot == candidate:
        slot = _weakest(walk, np.int64(_NO_BOX))
        _toggle(layout, space, walk, slot, np.int64(-1))
    state[SLOTS] = max(state[SLOTS], slot + 1)
    copy_box(walk.boxes, candidate, walk.boxes, slot)
    _toggle(layout, space, walk, slot, np.int64(1))
    return slot


@helper
def _nearest(layout: Layout, space: Workspace, walk: Walk, row: int) -> int:
    """A box not yet tried in this step that the row misses by few bounds, with some noise."""
    nearest, least = np.int64(_NO_BOX), 1 << 30
    for slot in range(walk.state[SLOTS]):
        if walk.slots[slot, BOX_COST] and walk.slots[slot, TRIED] != walk.state[STEP]:
            distance = 64 * failed_bounds(layout.by_row, row, walk.boxes, slot)
            distance += random_below(space.random, np.int64(100))
            if walk.state[STEP] - walk.slots[slot, CHANGED] <= 1:
                continue
            if distance < least:
                nearest, least = slot, distance
    space.tally[WORK] += walk.state[SLOTS] * (6 + walk.boxes.shape[1] // WIDTH)
    if nearest >= 0:
        walk.slots[nearest, TRIED] = walk.state[STEP]
    return nearest


@helper
def _open_box(layout: Layout, space: Workspace, walk: Walk, slot: int, row: int) -> None:
    """Start a search around the row from a box, less the bounds in its way and a few others."""
    root = np.int64(0)
    copy_box(layout.by_row, row, space.floors, root)
    for direction in range(space.boxes.shape[1]):
        space.boxes[0, direction] = FREE
    if slot < 0:
        return
    length = bounded_directions(walk.boxes, slot, space.directions)
    for k in range(length):
        direction = space.directions[k]
        in_the_way = layout.by_row[row, direction] > walk.boxes[slot, direction]
        if not in_the_way and random_below(space.random, 100 * length) >= 150:
            space.boxes[0, direction] = walk.boxes[slot, direction]


@helper
def _list_wanted(layout: Layout, space: Workspace, walk: Walk, slot: int) -> tuple[int, int]:
    """List the rows in the opened box that no other box holds, and weigh those the slot holds.

    Of many rows a sample is kept, each with a chance in proportion to its weight.
    """
    rows = space.rows
    inside = rows_inside(
        layout.by_direction,
        space.boxes,
        np.int64(0),
        np.int64(0),
        layout.wanted,
        space.directions,
        rows,
    )
    space.tally[WORK] += 3 * inside
    count = total = 0
    for k in range(inside):
        row = rows[k]
        if walk.holders[row] == 0 or (walk.holders[row] == 1 and walk.holder_sum[row] == slot):
            rows[count] = row
            count += 1
            total += walk.weights[row]
    quantum = 1 if count <= 100 else max(1, total // (100 * 1))
    kept = held = 0
    for k in range(count):
        row = rows[k]
        is_seed = walk.holders[row] == 0 and not failed_bounds(
            layout.by_row, row, space.floors, np.int64(0)
        )
        if is_seed or walk.weights[row] > random_below(space.random, quantum):
            walk.sampled_weights[row] = max(walk.weights[row], quantum)
            held += walk.holders[row] * walk.sampled_weights[row]
            rows[kept] = row
            kept += 1
    return kept, held


@helper
def _toggle(layout: Layout, space: Workspace, walk: Walk, slot: int, sign: int) -> None:
    """Put a slot's box into the cover (sign 1), or take it out (sign -1)."""
    state, slots = walk.state, walk.slots
    inside = rows_inside(
        layout.by_direction,
        walk.boxes,
        slot,
        np.int64(0),
        layout.wanted,
        space.directions,
        walk.spare,
    )
    space.tally[WORK] += 4 * inside + layout.wanted // 4
    for k in range(inside):
        row = walk.spare[k]
        if walk.holders[row] == 1:
            slots[walk.holder_sum[row], LOSS] -= walk.weights[row]
        elif walk.holders[row] == 0:
            state[MISSED] -= 1
            last = walk.missed[state[MISSED]]
            walk.missed[walk.missed_place[row]] = last
            walk.missed_place[last] = walk.missed_place[row]
        walk.holders[row] += sign
        walk.holder_sum[row] += sign * slot
        if walk.holders[row] == 1:
            slots[walk.holder_sum[row], LOSS] += walk.weights[row]
        elif walk.holders[row] == 0:
            walk.missed[state[MISSED]] = row
            walk.missed_place[row] = state[MISSED]
            state[MISSED] += 1
    cost = 1 if state[COUNT_TERMS] else bounded_directions(walk.boxes, slot, space.directions)
    state[COST] += sign * cost
    slots[slot, BOX_COST] = cost if sign > 0 else 0
    slots[slot, CHANGED] = state[STEP]


@helper
def _weakest(walk: Walk, spared: int) -> int:
    """The box that alone holds the least weight for its cost."""
    weakest, least = np.int64(_NO_BOX), np.inf
    for slot in range(walk.state[SLOTS]):
        if walk.slots[slot, BOX_COST] and slot != spared:
            ratio = walk.slots[slot, LOSS] / walk.slots[slot, BOX_COST]
            if ratio < least:
                weakest, least = slot, ratio
    return weakest


@helper
def _update_weights(space: Workspace, walk: Walk) -> None:
    """Missed rows gain weight, and now and then all weights fade."""
    state = walk.state
    for k in range(min(state[MISSED], 20)):
        place = k if state[MISSED] <= 20 else random_below(space.random, state[MISSED])
        walk.weights[walk.missed[place]] += _UNIT
    if state[STEP] % (100 * (state[SLOTS] + 1)):
        return
    for row in range(len(walk.weights)):
        faded = (walk.weights[row] - 1) // 4
        walk.weights[row] -= faded
        if walk.holders[row] == 1:
            walk.slots[walk.holder_sum[row], LOSS] -= faded

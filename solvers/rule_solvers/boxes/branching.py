"""Branch and bound for the box of most value: the weight it holds, less a price for each bound.

A node is a box that still holds unwanted rows. One of them is picked, and each child moves one bound
just far enough to shut it out. Later siblings must keep that row inside along the directions of the
earlier ones, so no box is reached twice. Only boxes whose every bound touches a listed wanted row
are searched: any other can be tightened to one of those at no loss.

Each node keeps a *floor*: a box that every solution below it must contain. It rises wherever
cutting deeper would lose more weight than the node can spare, and an unwanted row inside the floor
ends the node. The row to branch on is the one with the fewest ways out.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rule_solvers.boxes.lanes import (
    WIDTH,
    greater_bits,
    if_greater,
    load,
    lowest_bit,
    plus,
    popcount,
    store,
    zeros_like,
)
from rule_solvers.boxes.layout import FREE, Ints, Layout, Longs, Ranks, aligned_zeros
from rule_solvers.boxes.shaping import bounded_directions, copy_box, random_below
from rule_solvers.jit import helper

MAX_DEPTH = 200
MAX_TOTAL_WEIGHT = 2**30
_NODE_WORK = 150

# The columns of Workspace.nodes. A node's wanted rows are rows[START:MIDDLE], the rest up to END.
START, MIDDLE, END, WEIGHT, LENGTH, PIVOT, OPTIONS, TAKEN = range(8)
# The entries of Workspace.tally.
WORK, FOUND, THRESHOLD, STOP = range(4)


class Goal(NamedTuple):
    """Find boxes whose weight, less `price` for each bound, is above `threshold`."""

    price: int
    threshold: int
    max_length: int
    list_all: bool
    """List every such box, where otherwise each find raises the threshold."""
    greedy: bool
    """Order the children for good early finds, where otherwise the aim is a short proof."""
    work: int


class Workspace(NamedTuple):
    """The search's stack, a row for each depth, and what it has found."""

    rows: Ints
    nodes: Longs
    boxes: Ranks
    floors: Ranks
    option_levels: Ranks
    option_weights: Ints
    option_order: Ints
    sums: Ints
    keys: NDArray[np.float64]
    directions: Ints
    found: Ranks
    """A ring of the latest finds."""
    tally: Longs
    random: Longs


def new_workspace(layout: Layout, seed: int, capacity: int = 8) -> Workspace:
    width = layout.by_row.shape[1]
    return Workspace(
        rows=np.empty(min((MAX_DEPTH + 2) * layout.rows, 16 * layout.rows + 2**22), np.int32),
        nodes=np.zeros((MAX_DEPTH + 1, 8), np.int64),
        boxes=aligned_zeros(MAX_DEPTH + 1, width),
        floors=aligned_zeros(MAX_DEPTH + 1, width),
        option_levels=aligned_zeros(MAX_DEPTH + 1, width),
        option_weights=np.zeros((MAX_DEPTH + 1, width), np.int32),
        option_order=np.zeros((MAX_DEPTH + 1, width), np.int32),
        sums=np.zeros((1, width), np.int32),
        keys=np.zeros(width),
        directions=np.zeros(width, np.int32),
        found=aligned_zeros(capacity, width),
        tally=np.zeros(4, np.int64),
        random=np.array([seed % 2**62], np.int64),
    )


@helper
def branch_and_bound(
    layout: Layout, space: Workspace, weights: Ints, wanted: int, unwanted: int, goal: Goal
) -> bool:
    """Search inside `boxes[0]` and around `floors[0]`; `rows` lists the rows in it, wanted first.

    Returns whether the search was complete.
    """
    nodes, tally = space.nodes, space.tally
    tally[FOUND], tally[THRESHOLD] = 0, goal.threshold
    work_limit = tally[WORK] + goal.work
    weight = 0
    for k in range(wanted):
        weight += weights[space.rows[k]]
    nodes[0, START], nodes[0, MIDDLE], nodes[0, END] = 0, wanted, wanted + unwanted
    nodes[0, WEIGHT] = weight
    nodes[0, LENGTH] = bounded_directions(space.boxes, np.int64(0), space.directions)
    depth, fresh = np.int64(0), True
    while depth >= 0:
        if fresh:
            nodes[depth, OPTIONS] = nodes[depth, TAKEN] = 0
            value = nodes[depth, WEIGHT] - goal.price * nodes[depth, LENGTH]
            if value > tally[THRESHOLD] and nodes[depth, MIDDLE] == nodes[depth, END]:
                if goal.list_all and tally[FOUND] == len(space.found):
                    return False
                copy_box(space.boxes, depth, space.found, tally[FOUND] % len(space.found))
                tally[FOUND] += 1
                if not goal.list_all:
                    tally[THRESHOLD] = value
            elif value > tally[THRESHOLD]:
                _raise_floor(layout, space, weights, depth, goal)
                if _pick_pivot(layout, space, depth, goal.greedy):
                    _list_options(layout, space, weights, depth, goal)
        if nodes[depth, TAKEN] == nodes[depth, OPTIONS]:
            depth, fresh = depth - 1, False
            continue
        room = 2 * nodes[depth, END] - nodes[depth, START] < len(space.rows)
        if tally[WORK] > work_limit or tally[STOP] or depth == MAX_DEPTH or not room:
            return False
        fresh = _enter_next_child(layout, space, depth, goal.price)
        depth += fresh
    return True


@helper
def _raise_floor(layout: Layout, space: Workspace, weights: Ints, depth: int, goal: Goal) -> None:
    """Find, for all directions at once, the tightest level whose loss the node can afford."""
    nodes = space.nodes
    start, middle = nodes[depth, START], nodes[depth, MIDDLE]
    length = nodes[depth, LENGTH]
    slack = min(nodes[depth, WEIGHT] - goal.price * length - space.tally[THRESHOLD], 2**31 - 1)
    slack_if_new = max(slack - goal.price, 0) if length < goal.max_length else 0
    zero = zeros_like(space.sums)
    for column in range(0, space.boxes.shape[1], WIDTH):
        box = load(space.boxes, depth, column)
        affordable = if_greater(box, FREE - 1, slack_if_new - 1, plus(zero, slack - 1))
        level = zeros_like(space.boxes)
        step = layout.first_steps[column // WIDTH]
        while step:
            trial = plus(level, step - 1)
            lost = zero
            for k in range(start, middle):
                row = np.uint32(space.rows[np.uint32(k)])
                ranks = load(layout.by_row, row, column)
                lost = if_greater(ranks, trial, plus(lost, weights[row]), lost)
            level = if_greater(lost, affordable, plus(trial, 1), level)
            step >>= 1
            space.tally[WORK] += middle - start + 4
        floor = load(space.floors, depth, column)
        store(space.floors, depth, column, if_greater(level, floor, level, floor))
    space.tally[WORK] += _NODE_WORK


@helper
def _pick_pivot(layout: Layout, space: Workspace, depth: int, greedy: bool) -> bool:
    """Choose the unwanted row with the fewest ways out. Returns False if one has none."""
    nodes = space.nodes
    first = nodes[depth, MIDDLE]
    last = min(nodes[depth, END], first + (48 if greedy else 1000))
    fewest = 1 << 30
    for k in range(first, last):
        row = np.uint32(space.rows[np.uint32(k)])
        ways = 0
        for column in range(0, space.boxes.shape[1], WIDTH):
            floor = load(space.floors, depth, column)
            ways += popcount(greater_bits(load(layout.by_row, row, column), floor))
        if ways < fewest:
            fewest = ways
            nodes[depth, PIVOT] = row
            if ways == 0:
                last = k
                break
    space.tally[WORK] += (last - first) * (1 + space.boxes.shape[1] // WIDTH)
    return fewest > 0


@helper
def _list_options(layout: Layout, space: Workspace, weights: Ints, depth: int, goal: Goal) -> None:
    """For each way to shut the pivot out, find the level and the weight kept; order them."""
    nodes = space.nodes
    start, middle = nodes[depth, START], nodes[depth, MIDDLE]
    sampled = min(nodes[depth, END] - middle, 48)
    count = 0
    for column in range(0, space.boxes.shape[1], WIDTH):
        pivot = load(layout.by_row, nodes[depth, PIVOT], column)
        floor = load(space.floors, depth, column)
        ways = greater_bits(pivot, floor)
        if not ways:
            continue
        kept = zeros_like(space.sums)
        level = plus(zeros_like(space.boxes), -1)
        for k in range(start, middle):
            row = np.uint32(space.rows[np.uint32(k)])
            ranks = load(layout.by_row, row, column)
            kept = if_greater(pivot, ranks, plus(kept, weights[row]), kept)
            level = if_greater(pivot, ranks, if_greater(ranks, level, ranks, level), level)
        shut_out = zeros_like(space.sums)
        for k in range(middle, middle + sampled):
            ranks = load(layout.by_row, np.uint32(space.rows[np.uint32(k)]), column)
            shut_out = if_greater(ranks, level, plus(shut_out, 1), shut_out)
        store(space.option_weights, depth, column, kept)
        store(space.option_levels, depth, column, level)
        store(space.sums, 0, column, shut_out)
        space.tally[WORK] += 2 * (middle - start) + sampled
        ways &= ~greater_bits(floor, level)
        while ways:
            direction = column + lowest_bit(ways)
            ways &= ways - 1
            left = (sampled - space.sums[0, direction] + 0.5) / sampled
            key = math.log(space.option_weights[depth, direction] + 1.0) - (
                0.3 if goal.greedy else 0.0
            ) * math.log(left)
            if space.boxes[depth, direction] != FREE:
                key += 0.2
            if goal.greedy:
                key += 0.1 * random_below(space.random, np.int64(1024)) / 1024
            place = count
            while place and space.keys[place - 1] < key:
                space.keys[place] = space.keys[place - 1]
                space.option_order[depth, place] = space.option_order[depth, place - 1]
                place -= 1
            space.keys[place] = key
            space.option_order[depth, place] = direction
            count += 1
    nodes[depth, OPTIONS] = count
    space.tally[WORK] += 25 * count


@helper
def _enter_next_child(layout: Layout, space: Workspace, depth: int, price: int) -> bool:
    """Set up the next child at depth + 1. Returns False if it is not worth a visit."""
    nodes, rows, child = space.nodes, space.rows, depth + 1
    direction = space.option_order[depth, nodes[depth, TAKEN]]
    nodes[depth, TAKEN] += 1
    copy_box(space.floors, depth, space.floors, child)
    space.floors[depth, direction] = layout.by_row[nodes[depth, PIVOT], direction]
    nodes[child, WEIGHT] = space.option_weights[depth, direction]
    nodes[child, LENGTH] = nodes[depth, LENGTH] + (space.boxes[depth, direction] == FREE)
    if nodes[child, WEIGHT] - price * nodes[child, LENGTH] <= space.tally[THRESHOLD]:
        return False
    copy_box(space.boxes, depth, space.boxes, child)
    level = space.boxes[child, direction] = space.option_levels[depth, direction]
    ranks = layout.by_direction[direction]
    start = nodes[depth, END]
    middle = _keep(ranks, level, rows, nodes[depth, START], nodes[depth, MIDDLE], start)
    end = _keep(ranks, level, rows, nodes[depth, MIDDLE], nodes[depth, END], middle)
    space.tally[WORK] += nodes[depth, END] - nodes[depth, START]
    for k in range(bounded_directions(space.boxes, depth, space.directions)):
        other = space.directions[k]
        if other == direction or space.boxes[child, other] == 0:
            continue
        ranks = layout.by_direction[other]
        top = np.int16(0)
        for place in range(start, middle):
            top = max(top, ranks[np.uint32(rows[np.uint32(place)])])
        space.tally[WORK] += middle - start
        if top < space.floors[child, other]:
            return False
        if top < space.boxes[child, other]:
            space.boxes[child, other] = top
            space.tally[WORK] += end - middle
            end = _keep(ranks, top, rows, middle, end, middle)
    nodes[child, START], nodes[child, MIDDLE], nodes[child, END] = start, middle, end
    return True


@helper
def _keep(ranks: Ranks, level: np.int16, rows: Ints, start: int, stop: int, target: int) -> int:
    """Copy the rows of rank at most `level` to `target` onwards, without branching."""
    for k in range(start, stop):
        row = rows[np.uint32(k)]
        rows[np.uint32(target)] = row
        target += ranks[np.uint32(row)] <= level
    return target

"""Branch and bound for the box of most value: the weight it holds, less a price for each bound.

A node is a box that still holds unwanted rows. One of them is picked, and each child moves one
bound just far enough to shut it out. Later siblings must keep that row inside along the directions
of the earlier ones, so no box is reached twice. Only boxes whose every bound touches a listed
wanted row are searched: any other can be tightened to one of those at no loss.

Each node keeps a *floor*: a box that every solution below it must contain, so an unwanted row
inside the floor ends the node. A node lists only the unwanted rows nearest its floor, and looks for
more when those run low.

Only boxes within the layout's limits are found. Under a least support, every wanted row must be
listed, if only with a weight of 0.
"""

import math

import numpy as np

from rule_solvers.cover.box_kernels import (
    bounded_directions,
    copy_box,
    failed_bounds,
    random_below,
    rows_inside,
)
from rule_solvers.cover.layout import FREE, Ints, Layout, Ranks
from rule_solvers.cover.pricing_bounds import choose_pivot
from rule_solvers.cover.workspace import (
    END,
    FOUND,
    LENGTH,
    MAX_DEPTH,
    MIDDLE,
    OPTIONS,
    PIVOT,
    SCANNED,
    SHUT_OUT,
    START,
    STOP,
    TAKEN,
    THRESHOLD,
    WEIGHT,
    WORK,
    Goal,
    PricingWorkspace,
)
from rule_solvers.kernels.jit import helper, inlined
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

_MOST_LISTED = 3000
_FEWEST_LISTED, _FEWEST_IF_GREEDY = 60, 20
_SCAN_STEP, _GREEDY_LISTED = 256, 100


@helper
def branch_and_bound(
    layout: Layout, space: PricingWorkspace, weights: Ints, wanted: int, goal: Goal
) -> bool:
    """Search inside `boxes[0]` and around `floors[0]`; `rows[:wanted]` are the rows that count.

    Returns whether the search was complete.
    """
    nodes, tally = space.nodes, space.tally
    tally[FOUND], tally[THRESHOLD] = 0, goal.threshold
    work_limit = tally[WORK] + goal.work
    weight = 0
    for k in range(wanted):
        weight += weights[space.rows[k]]
    nodes[0, START], nodes[0, MIDDLE], nodes[0, END] = 0, wanted, wanted
    nodes[0, WEIGHT], nodes[0, SCANNED] = weight, 0
    nodes[0, LENGTH] = bounded_directions(space.boxes, 0, space.directions)
    depth, fresh, fewest = 0, True, _FEWEST_IF_GREEDY if goal.greedy else _FEWEST_LISTED
    while depth >= 0:
        if fresh:
            nodes[depth, OPTIONS] = nodes[depth, TAKEN] = 0
            value = nodes[depth, WEIGHT] - goal.price * nodes[depth, LENGTH]
            fresh = value > tally[THRESHOLD] and _is_supported(layout, space, depth)
        if fresh:
            running_low = nodes[depth, END] - nodes[depth, MIDDLE] < fewest
            if running_low and nodes[depth, SCANNED] < layout.rows:
                spent = _list_unwanted(layout, space, weights, depth, goal)
                tally[WORK] += spent
                # Large tables would otherwise use up a short search on listing alone.
                work_limit += spent * goal.greedy
            if nodes[depth, MIDDLE] == nodes[depth, END]:
                if goal.list_all and tally[FOUND] == len(space.found):
                    return False
                copy_box(space.boxes, depth, space.found, tally[FOUND] % len(space.found))
                tally[FOUND] += 1
                if not goal.list_all:
                    tally[THRESHOLD] = value
            elif choose_pivot(layout, space, weights, depth, value - tally[THRESHOLD], goal):
                _list_options(layout, space, weights, depth, goal)
        if nodes[depth, TAKEN] == nodes[depth, OPTIONS]:
            depth, fresh = depth - 1, False
            continue
        needed = 2 * nodes[depth, END] - nodes[depth, START] + min(_MOST_LISTED, layout.rows)
        no_room = depth == MAX_DEPTH or needed >= len(space.rows)
        if tally[WORK] > work_limit or tally[STOP] or no_room:
            return False
        fresh = _enter_next_child(layout, space, depth, goal.price)
        depth += fresh
    return True


@inlined
def _is_supported(layout: Layout, space: PricingWorkspace, depth: int) -> bool:
    short, place = layout.min_support, space.nodes[depth, START]
    while short > 0 and place < space.nodes[depth, MIDDLE]:
        short -= layout.support[space.rows[place]]
        place += 1
    return short <= 0


@helper
def _list_unwanted(
    layout: Layout, space: PricingWorkspace, weights: Ints, depth: int, goal: Goal
) -> int:
    """List more of the unwanted rows in a node's box, nearest the floor first. Returns the work.

    A greedy search takes the next few. A proof looks at all, and keeps the nearest.
    """
    nodes, inside, distances, starts = space.nodes, space.inside, space.distances, space.sums[0]
    place = nodes[depth, END] if nodes[depth, SCANNED] else nodes[depth, MIDDLE]
    first = scanned = max(nodes[depth, SCANNED], 0 if goal.shuts_out else layout.wanted)
    count = 0
    for distance in range(len(starts)):
        starts[distance] = 0
    while scanned < layout.rows and (count < _GREEDY_LISTED or not goal.greedy):
        stop = min(scanned + _SCAN_STEP, layout.rows)
        fresh = inside[count:]
        held = rows_inside(
            layout.by_direction, space.boxes, depth, scanned, stop, space.directions, fresh
        )
        scanned = stop
        for k in range(held):
            row = fresh[k]
            if row >= layout.wanted or weights[row] == SHUT_OUT:
                distance = failed_bounds(layout.by_row, row, space.floors, depth)
                inside[count], distances[count] = row, min(distance, len(starts) - 1)
                starts[distances[count]] += 1
                count += 1
    end = nodes[depth, END] = place + min(count, _MOST_LISTED)
    for distance in range(len(starts)):
        place, starts[distance] = place + starts[distance], place
    for k in range(count):
        if starts[distances[k]] < end:
            space.rows[starts[distances[k]]] = inside[k]
            starts[distances[k]] += 1
    nodes[depth, SCANNED] = scanned if count <= _MOST_LISTED else 0
    return (scanned - first) // 4 + count * (6 + len(starts) // 16)


@helper
def _list_options(
    layout: Layout, space: PricingWorkspace, weights: Ints, depth: int, goal: Goal
) -> None:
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
            key = (1.0 if goal.greedy else 0.2) * math.log(
                space.option_weights[depth, direction] + 1.0
            )
            key -= (0.7 if goal.greedy else 1.0) * math.log(left)
            if space.boxes[depth, direction] != FREE:
                key += 0.2
            if goal.greedy:
                key += 0.1 * random_below(space.random, 1024) / 1024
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
def _enter_next_child(layout: Layout, space: PricingWorkspace, depth: int, price: int) -> bool:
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
    nodes[child, SCANNED] = nodes[depth, SCANNED]
    return True


@helper
def _keep(ranks: Ranks, level: np.int16, rows: Ints, start: int, stop: int, target: int) -> int:
    """Copy the rows of rank at most `level` to `target` onwards, without branching."""
    for k in range(start, stop):
        row = rows[np.uint32(k)]
        rows[np.uint32(target)] = row
        target += ranks[np.uint32(row)] <= level
    return target

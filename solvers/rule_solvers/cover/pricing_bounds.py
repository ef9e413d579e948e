"""At one node of the pricing search: raise the floor, and pick the unwanted row to branch on.

The floor rises wherever cutting deeper would lose more weight than the node can spare, once it has
paid for the bounds that it still needs. Losses are summed from weights rounded down to 16 bits,
which is faster and can only leave the floor lower.
"""

import numpy as np

from rule_solvers.cover.box_kernels import copy_box, failed_bounds
from rule_solvers.cover.layout import FREE, Ints, Layout
from rule_solvers.cover.workspace import (
    END,
    LENGTH,
    MIDDLE,
    PIVOT,
    PIVOTS,
    START,
    WEIGHT,
    WORK,
    Goal,
    PricingWorkspace,
)
from rule_solvers.kernels.jit import helper, inlined
from rule_solvers.kernels.lanes import (
    ALL_LANES,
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

_NODE_WORK = 150
_MOST_SCANNED = 150
_MOST_ROUGH = 2**15 - 1
_CHEAP_SHARE, _CHEAP_WAY = 0.4, 4
"""A way out that uses under this share of the slack leaves a large subtree: it counts for more."""


@inlined
def choose_pivot(
    layout: Layout, space: PricingWorkspace, weights: Ints, depth: int, slack: int, goal: Goal
) -> bool:
    """Returns False if the node has no box that loses less than `slack`, new bounds included."""
    nodes, floors, trial = space.nodes, space.floors, space.trial
    start, first = nodes[depth, START], nodes[depth, MIDDLE]
    last = min(nodes[depth, END], first + _MOST_SCANNED)
    spare_length = min(goal.max_length, layout.max_length) - nodes[depth, LENGTH]
    space.tally[WORK] += _NODE_WORK
    shift = 0
    while nodes[depth, WEIGHT] >> shift > _MOST_ROUGH:
        shift += 1
    for k in range(first - start):
        space.rough[k] = weights[space.rows[start + k]] >> shift
    is_counting = not goal.greedy and (goal.price > 0 or spare_length < _MOST_SCANNED)
    needed, left, left_if_new = -1, 0, 0
    # A higher floor leaves fewer ways out, so it may show that more bounds are needed.
    for _ in range(1 + is_counting):
        count = _bounds_needed(layout, space, depth, last) if is_counting else 0
        if count > spare_length or count * goal.price >= slack:
            return False
        if count > needed:
            needed, left = count, slack - count * goal.price
            left_if_new = slack - max(count, 1) * goal.price if spare_length >= 1 else 0
            _tightest_levels(layout, space, depth, shift, left, left_if_new)
            copy_box(trial, 0, floors, depth)
    stuck = _lowest_stuck_ranks(layout, space, depth, last) if needed < 2 else 0
    if stuck < 0:
        return False
    if stuck and (goal.price or spare_length < 2):
        # A new bound is needed. Unless it shuts out all the stuck rows alone, so is a second.
        after_two, finishers = slack - 2 * goal.price if spare_length >= 2 else 0, 0
        for column in range(0, floors.shape[1], WIDTH):
            finishers |= greater_bits(load(trial, 1, column), load(floors, depth, column))
        _tightest_levels(
            layout, space, depth, shift, left_if_new if finishers else after_two, after_two
        )
        for column in range(0, floors.shape[1], WIDTH):
            floor, raised = load(floors, depth, column), load(trial, 0, column)
            store(floors, depth, column, if_greater(load(trial, 1, column), floor, floor, raised))
    if not goal.greedy:
        cheap, cheap_if_new = int(_CHEAP_SHARE * left), int(_CHEAP_SHARE * left_if_new)
        _tightest_levels(layout, space, depth, shift, cheap, cheap_if_new)
    count, least = _list_pivots(layout, space, depth, last, 1 if goal.greedy else PIVOTS), np.inf
    nodes[depth, PIVOT] = space.pivots[0, 0]
    for k in range(count if count > 1 else 0):
        row = space.pivots[k, 0]
        size = _subtree_size(layout, space, depth, row, left >> shift, left_if_new >> shift)
        if size < least:
            nodes[depth, PIVOT], least = row, size
    return count > 0


@inlined
def _bounds_needed(layout: Layout, space: PricingWorkspace, depth: int, last: int) -> int:
    """Half the number of some rows that only new bounds shut out, no three in one direction."""
    marks, count = space.marks, 0
    ways, once, spent = 0, 1, 2
    for word in range(marks.shape[1]):
        marks[once, word] = 0
        marks[spent, word] = ALL_LANES ^ greater_bits(
            load(space.boxes, depth, word * WIDTH), FREE - 1
        )
    for k in range(space.nodes[depth, MIDDLE], last):
        row, clash = np.uint32(space.rows[np.uint32(k)]), 0
        for word in range(marks.shape[1]):
            floor = load(space.floors, depth, word * WIDTH)
            marks[ways, word] = greater_bits(load(layout.by_row, row, word * WIDTH), floor)
            clash |= marks[ways, word] & marks[spent, word]
        count += not clash
        for word in range(0 if clash else marks.shape[1]):
            marks[spent, word] |= marks[once, word] & marks[ways, word]
            marks[once, word] |= marks[ways, word]
    space.tally[WORK] += (last - space.nodes[depth, MIDDLE]) * (1 + marks.shape[1])
    return (count + 1) // 2


@helper
def _tightest_levels(
    layout: Layout, space: PricingWorkspace, depth: int, shift: int, slack: int, slack_if_new: int
) -> None:
    """Set `trial[0]` to the lowest levels, not under the floor, that lose less than the slack."""
    start, middle = space.nodes[depth, START], space.nodes[depth, MIDDLE]
    zero = zeros_like(space.boxes)
    most = min(max(slack - 1 >> shift, -1), _MOST_ROUGH)
    most_if_new = min(max(slack_if_new - 1 >> shift, -1), _MOST_ROUGH)
    for column in range(0, space.boxes.shape[1], WIDTH):
        box = load(space.boxes, depth, column)
        affordable = if_greater(box, FREE - 1, most_if_new, plus(zero, most))
        level = zero
        step = layout.first_steps[column // WIDTH]
        while step:
            tried = plus(level, step - 1)
            lost = zero
            for k in range(middle - start):
                ranks = load(layout.by_row, np.uint32(space.rows[np.uint32(start + k)]), column)
                lost = plus(lost, if_greater(ranks, tried, space.rough[k], zero))
            level = if_greater(lost, affordable, plus(tried, 1), level)
            step >>= 1
            space.tally[WORK] += (middle - start) // 2 + 4
        floor = load(space.floors, depth, column)
        store(space.trial, 0, column, if_greater(level, floor, level, floor))


@inlined
def _lowest_stuck_ranks(layout: Layout, space: PricingWorkspace, depth: int, last: int) -> int:
    """Count the unwanted rows that only a new bound can shut out; -1 if nothing can shut one out.

    `trial[1]` is set to their lowest rank in each direction.
    """
    width, stuck = space.boxes.shape[1], 0
    for column in range(0, width, WIDTH):
        store(space.trial, 1, column, FREE)
    for k in range(space.nodes[depth, MIDDLE], last):
        row = np.uint32(space.rows[np.uint32(k)])
        ways = old_ways = 0
        for column in range(0, width, WIDTH):
            out = greater_bits(load(layout.by_row, row, column), load(space.floors, depth, column))
            ways |= out
            old_ways |= out & (ALL_LANES ^ greater_bits(load(space.boxes, depth, column), FREE - 1))
        space.tally[WORK] += 1 + width // WIDTH
        if not ways:
            return -1
        if not old_ways:
            stuck += 1
            for column in range(0, width, WIDTH):
                ranks, lowest = load(layout.by_row, row, column), load(space.trial, 1, column)
                store(space.trial, 1, column, if_greater(lowest, ranks, ranks, lowest))
    return stuck


@inlined
def _list_pivots(layout: Layout, space: PricingWorkspace, depth: int, last: int, most: int) -> int:
    """List the rows with the fewest ways out, and count them. None, if some row has no way out.

    Where several are asked for, `trial[0]` has the levels down to which a way is cheap.
    """
    pivots, first, count = space.pivots, space.nodes[depth, MIDDLE], 0
    for k in range(first, last):
        row, place = space.rows[k], count
        ways = failed_bounds(layout.by_row, row, space.floors, depth)
        if ways == 0:
            return 0
        if count == most and ways >= pivots[count - 1, 1]:
            continue
        if most > 1:
            ways += _CHEAP_WAY * failed_bounds(layout.by_row, row, space.trial, 0)
        while place and pivots[place - 1, 1] > ways:
            pivots[place, 0], pivots[place, 1] = pivots[place - 1, 0], pivots[place - 1, 1]
            place -= 1
        pivots[place, 0], pivots[place, 1], count = row, ways, min(count + 1, most)
    space.tally[WORK] += (last - first) * (1 + space.floors.shape[1] // WIDTH)
    return count


@inlined
def _subtree_size(
    layout: Layout, space: PricingWorkspace, depth: int, pivot: int, slack: int, slack_if_new: int
) -> float:
    """A guess: each child counts as the square of the slack that it has left."""
    start, middle = space.nodes[depth, START], space.nodes[depth, MIDDLE]
    size, zero = 0.0, zeros_like(space.boxes)
    for column in range(0, space.boxes.shape[1], WIDTH):
        own = load(layout.by_row, pivot, column)
        ways = greater_bits(own, load(space.floors, depth, column))
        if not ways:
            continue
        lost = zero
        for k in range(middle - start):
            ranks = load(layout.by_row, np.uint32(space.rows[np.uint32(start + k)]), column)
            lost = plus(lost, if_greater(ranks, plus(own, -1), space.rough[k], zero))
        store(space.trial, 1, column, lost)
        space.tally[WORK] += (middle - start) // 2 + 4 * popcount(ways)
        while ways:
            direction = column + lowest_bit(ways)
            ways &= ways - 1
            before = slack_if_new if space.boxes[depth, direction] == FREE else slack
            size += float(max(0, before - space.trial[1, direction])) ** 2
    return size

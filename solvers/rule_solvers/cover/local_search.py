"""Local search for a cheaper cover among all boxes, by row weighting.

Each step takes a missed row and either reshapes a nearby box to hold it, or grows a new one; both
are small branch-and-bound searches. The boxes that matter least then make room for it.
"""

from typing import NamedTuple

import numpy as np

from rule_solvers.cover.box_kernels import (
    bounded_directions,
    copy_box,
    failed_bounds,
    loosen,
    random_below,
    rows_inside,
)
from rule_solvers.cover.layout import FREE, Floats, Ints, Layout, Longs, Ranks, aligned_zeros
from rule_solvers.cover.pricing import BoxSearch
from rule_solvers.cover.pricing_search import branch_and_bound
from rule_solvers.cover.row_weighting import (
    BEST_COST,
    BEST_SLOTS,
    BOX_COST,
    COST,
    LOSS,
    MARK,
    MISSED,
    NO_SLOT,
    SLOTS,
    STEP,
    RowWeighting,
    empty_slot,
    end_step,
    fill_slot,
    new_weighting,
    next_to_go,
)
from rule_solvers.cover.workspace import (
    FOUND,
    STOP,
    THRESHOLD,
    WORK,
    Goal,
    PricingWorkspace,
)
from rule_solvers.kernels.jit import helper, inlined, kernel
from rule_solvers.kernels.lanes import WIDTH, store

_FIRST_WEIGHT, _RAISE = 16, 4
_RESHAPES = 6
_SAMPLE = 120
_SEARCH_WORK = 10_000
_PRICE_SHARE = 0.9
_FADE_STEPS_PER_SLOT = 40
_MANY_BOXES, _ADRIFT = 400, 10
_NO_GAIN = -(2**40)


class _Walk(NamedTuple):
    boxes: Ranks
    """A row for each slot, and a last one for the candidate."""
    best: Ranks
    fallback: Ranks
    sampled_weights: Ints
    spare: Ints
    price: Longs
    """The weight that a unit of cost must earn. It follows the weakest box."""
    count_terms: bool


class LocalSearch:
    """A walk that can be continued. It starts from nothing, and holds at most `capacity` boxes.

    Where boxes are limited, it needs some `cover` to fall back on.
    """

    def __init__(
        self,
        searcher: BoxSearch,
        capacity: int,
        count_terms: bool,
        duals: Floats | None = None,
        cover: Ranks | None = None,
    ) -> None:
        self.searcher = searcher
        width, wanted = searcher.layout.by_row.shape[1], searcher.layout.wanted
        weights = np.full(wanted, _FIRST_WEIGHT) if duals is None else _RAISE * (1 + 100 * duals)
        self._weighting = new_weighting(weights.astype(np.int32), capacity)
        fallback = cover if searcher.layout.is_limited else aligned_zeros(0, width)
        assert fallback is not None
        self._walk = _Walk(
            boxes=aligned_zeros(capacity + 1, width),
            best=aligned_zeros(capacity, width),
            fallback=np.ascontiguousarray(fallback),
            sampled_weights=np.zeros(wanted, np.int32),
            spare=np.zeros(max(width, wanted), np.int32),
            price=aligned_zeros(1, dtype=np.int64),
            count_terms=count_terms,
        )

    @property
    def boxes(self) -> Ranks:
        """What the walk holds now, which may miss some rows."""
        return self._walk.boxes[np.flatnonzero(self._weighting.slots[:, BOX_COST])]

    @property
    def missed(self) -> Ints:
        return self._weighting.missed[: self._weighting.state[MISSED]]

    @property
    def best_cost(self) -> int:
        return int(self._weighting.state[BEST_COST])

    def settle_for(self, cost: int) -> None:
        """Forget any better cover, so that the next one of this cost counts as new."""
        self._weighting.state[BEST_COST] = cost + 1

    def advance(self, work: int, adopt: Ranks | None = None) -> Ranks | None:
        """Take steps for about `work`. Returns a cover if one beats all before it.

        `adopt` is a cheaper cover than the walk's own best, to go on from.
        """
        searcher, state = self.searcher, self._weighting.state
        before, adopted = self.best_cost, 0
        if adopt is not None and len(adopt) < len(self._walk.best):
            adopted = len(adopt)
            self._walk.best[:adopted] = adopt
        elif state[BEST_SLOTS] > _MANY_BOXES and state[MISSED] > _ADRIFT:
            # With so many boxes, a walk that has drifted off would not find its way back in time.
            adopted = int(state[BEST_SLOTS])
        until = searcher.work + work
        _advance(searcher.layout, searcher.space, self._walk, self._weighting, adopted, until)
        return self._walk.best[: state[BEST_SLOTS]].copy() if state[BEST_COST] < before else None


@kernel
def _advance(
    layout: Layout,
    space: PricingWorkspace,
    walk: _Walk,
    weighting: RowWeighting,
    adopted: int,
    until: int,
) -> None:
    state, slots, candidate = weighting.state, weighting.slots, len(walk.boxes) - 1
    for slot in range(candidate if adopted else 0):
        if slots[slot, BOX_COST]:
            _toggle(layout, space, walk, weighting, slot)
        if slot < adopted:
            copy_box(walk.best, slot, walk.boxes, slot)
            _toggle(layout, space, walk, weighting, slot)
    while not state[MISSED] or (space.tally[WORK] < until and not space.tally[STOP]):
        newest = NO_SLOT
        if state[MISSED]:
            row = weighting.missed[random_below(space.random, state[MISSED])]
            replaced = _find_candidate(layout, space, walk, weighting, row)
            if replaced != NO_SLOT:
                _toggle(layout, space, walk, weighting, replaced)
            loosen(layout, walk.boxes, candidate, space.directions, walk.spare, space.random)
            newest = empty_slot(weighting)
            copy_box(walk.boxes, candidate, walk.boxes, newest)
            _toggle(layout, space, walk, weighting, newest)
        while True:
            weakest = next_to_go(weighting, newest)
            if weakest == NO_SLOT:
                break
            _toggle(layout, space, walk, weighting, weakest)
        least = np.inf
        for slot in range(state[SLOTS]):
            if slots[slot, BOX_COST] and slot != newest:
                least = min(least, slots[slot, LOSS] / slots[slot, BOX_COST])
        if least < np.inf:
            walk.price[0] += int((_PRICE_SHARE * least - walk.price[0]) * 0.1)
        if not state[MISSED]:
            state[BEST_COST], state[BEST_SLOTS] = state[COST], 0
            for slot in range(state[SLOTS]):
                if slots[slot, BOX_COST]:
                    copy_box(walk.boxes, slot, walk.best, state[BEST_SLOTS])
                    state[BEST_SLOTS] += 1
        end_step(weighting, _RAISE, _FADE_STEPS_PER_SLOT * (state[SLOTS] + 1), space.random)
        space.tally[WORK] += 200 + 8 * state[SLOTS] + layout.rows


@inlined
def _find_candidate(
    layout: Layout, space: PricingWorkspace, walk: _Walk, weighting: RowWeighting, row: int
) -> int:
    """Find the best change that covers a missed row. Returns the slot that it replaces, if any."""
    candidate, width = len(walk.boxes) - 1, walk.boxes.shape[1]
    # The row's own cell is a box, unless the limits forbid it. So every step makes progress.
    copy_box(layout.by_row, row, walk.boxes, candidate)
    for index in range(len(walk.fallback)):
        if not failed_bounds(layout.by_row, row, walk.fallback, index):
            copy_box(walk.fallback, index, walk.boxes, candidate)
            break
    best_gain, best_slot = _NO_GAIN, NO_SLOT
    price = 0 if walk.count_terms else walk.price[0]
    for reshapes_left in range(_RESHAPES if weighting.state[BEST_SLOTS] else 0, -1, -1):
        slot = _nearest(layout, space, walk, weighting, row) if reshapes_left else NO_SLOT
        if reshapes_left and slot == NO_SLOT:
            continue
        wanted, held = _open_box(layout, space, walk, weighting, slot, row)
        work = _SEARCH_WORK + 4 * wanted * width
        if slot == NO_SLOT:
            current, work = walk.price[0] - price, 3 * work
        else:
            current = held - price * weighting.slots[slot, BOX_COST]
        goal = Goal(
            price,
            current + best_gain,
            FREE,
            list_all=False,
            greedy=True,
            shuts_out=False,
            work=work,
        )
        branch_and_bound(layout, space, walk.sampled_weights, wanted, goal)
        if space.tally[FOUND]:
            best_gain, best_slot = space.tally[THRESHOLD] - current, slot
            latest = (space.tally[FOUND] - 1) % len(space.found)
            copy_box(space.found, latest, walk.boxes, candidate)
    return best_slot


@helper
def _nearest(
    layout: Layout, space: PricingWorkspace, walk: _Walk, weighting: RowWeighting, row: int
) -> int:
    """A box not yet tried in this step that the row misses by few bounds, with some noise."""
    slots, state = weighting.slots, weighting.state
    nearest, least = NO_SLOT, 1 << 30
    for slot in range(state[SLOTS]):
        if slots[slot, BOX_COST] and slots[slot, MARK] != state[STEP]:
            distance = 64 * failed_bounds(layout.by_row, row, walk.boxes, slot)
            distance += random_below(space.random, 100)
            if distance < least:
                nearest, least = slot, distance
    space.tally[WORK] += state[SLOTS] * (6 + walk.boxes.shape[1] // WIDTH)
    if nearest != NO_SLOT:
        slots[nearest, MARK] = state[STEP]
    return nearest


@helper
def _open_box(
    layout: Layout,
    space: PricingWorkspace,
    walk: _Walk,
    weighting: RowWeighting,
    slot: int,
    row: int,
) -> tuple[int, int]:
    """Set up a search around the row from a box, less the bounds in its way and about one more.

    The rows that count are those that no other box holds; of many, a sample drawn by weight.
    Returns their number, and the weight of those that the slot holds.
    """
    root, rows, holders = 0, space.rows, weighting.holders
    copy_box(layout.by_row, row, space.floors, root)
    for column in range(0, space.boxes.shape[1], WIDTH):
        store(space.boxes, 0, column, FREE)
    length = 0 if slot == NO_SLOT else bounded_directions(walk.boxes, slot, space.directions)
    for k in range(length):
        direction = space.directions[k]
        in_the_way = layout.by_row[row, direction] > walk.boxes[slot, direction]
        if not in_the_way and random_below(space.random, length):
            space.boxes[0, direction] = walk.boxes[slot, direction]
    inside = rows_inside(
        layout.by_direction, space.boxes, root, root, layout.wanted, space.directions, rows
    )
    space.tally[WORK] += 4 * inside + layout.wanted // 4
    count = total = 0
    for k in range(inside):
        each = rows[k]
        if holders[each] == 0 or (holders[each] == 1 and weighting.holder_sum[each] == slot):
            # Swapped, since a least support needs the other rows too.
            rows[k], rows[count] = rows[count], each
            count += 1
            total += weighting.weights[each]
    quantum = 1 if count <= _SAMPLE else max(1, total // _SAMPLE)
    kept = held = 0
    for k in range(count):
        each = rows[k]
        if each == row or weighting.weights[each] > random_below(space.random, quantum):
            walk.sampled_weights[each] = max(weighting.weights[each], quantum)
            held += holders[each] * walk.sampled_weights[each]
            rows[k], rows[kept] = rows[kept], each
            kept += 1
    if not layout.min_support:
        return kept, held
    for k in range(kept, inside):
        walk.sampled_weights[rows[k]] = 0
    return inside, held


@helper
def _toggle(
    layout: Layout, space: PricingWorkspace, walk: _Walk, weighting: RowWeighting, slot: int
) -> None:
    """Put a slot's box into the cover, or take it out if it is in."""
    first, directions = 0, space.directions
    inside = rows_inside(
        layout.by_direction, walk.boxes, slot, first, layout.wanted, directions, walk.spare
    )
    space.tally[WORK] += 4 * inside + layout.wanted // 4
    cost = 1 if walk.count_terms else bounded_directions(walk.boxes, slot, directions)
    fill_slot(weighting, slot, walk.spare[:inside], 0 if weighting.slots[slot, BOX_COST] else cost)

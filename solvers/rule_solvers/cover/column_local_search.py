"""Local search for a cheaper cover among a fixed list of columns, by row weighting.

A step costs a small part of one of the walk's, which has to invent its boxes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rule_solvers.cover.box_kernels import random_below
from rule_solvers.cover.layout import Floats, Ints, Longs, Words, packed
from rule_solvers.cover.row_weighting import (
    BEST_COST,
    BEST_SLOTS,
    BOX_COST,
    COST,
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
from rule_solvers.kernels.jit import helper, kernel
from rule_solvers.kernels.lanes import WIDTH, lowest_bit, plus_where, popcount, store, zeros_like

_WEIGHT_OF_DUAL = 100
_REST_STEPS = 15
_FADE_EVERY = 100_000


class _Pool(NamedTuple):
    by_column: Words
    by_row: Words
    prices: Longs
    left_at: Longs
    """The step at which each column last left the cover."""
    best: Longs
    rows: Ints
    gains: Ints
    random: Longs


class ColumnLocalSearch:
    """A search that can be continued. `held` is columns × rows, and must cover every row."""

    def __init__(self, held: NDArray[np.bool_], prices: Longs, duals: Floats, seed: int) -> None:
        columns, rows = held.shape
        self._weighting = new_weighting((1 + _WEIGHT_OF_DUAL * duals).astype(np.int32), rows + 2)
        self._pool = _Pool(
            by_column=packed(held),
            by_row=packed(held.T),
            prices=prices,
            left_at=np.full(columns, -_REST_STEPS - 1, np.int64),
            best=np.zeros(rows + 2, np.int64),
            rows=np.empty(rows, np.int32),
            gains=np.empty((1, WIDTH), np.int32),
            random=np.array([seed], np.int64),
        )

    def advance(self, work: int) -> Longs:
        """Take steps for about `work`. Returns the columns of the best cover so far, if any."""
        _advance(self._pool, self._weighting, work)
        return self._pool.best[: self._weighting.state[BEST_SLOTS]].copy()


@kernel
def _advance(pool: _Pool, weighting: RowWeighting, work: int) -> None:
    state, slots = weighting.state, weighting.slots
    while work > 0:
        newest = NO_SLOT
        if state[MISSED]:
            row = weighting.missed[random_below(pool.random, state[MISSED])]
            newest = empty_slot(weighting)
            slots[newest, MARK], spent = _best_column(pool, weighting, row)
            work -= spent
            work -= _toggle(pool, weighting, newest)
        while True:
            weakest = next_to_go(weighting, newest)
            if weakest == NO_SLOT:
                break
            work -= _toggle(pool, weighting, weakest)
        if not state[MISSED]:
            state[BEST_COST], state[BEST_SLOTS] = state[COST], 0
            for slot in range(state[SLOTS]):
                if slots[slot, BOX_COST]:
                    pool.best[state[BEST_SLOTS]] = slots[slot, MARK]
                    state[BEST_SLOTS] += 1
        end_step(weighting, 1, _FADE_EVERY, pool.random)
        work -= 100 + 8 * state[SLOTS] + pool.by_row.shape[1]


@helper
def _best_column(pool: _Pool, weighting: RowWeighting, row: int) -> tuple[int, int]:
    """The row's column that gains most for its price, or has waited longest; and the work done."""
    state, left_at = weighting.state, pool.left_at
    best, best_ratio, work = 0, -1.0, 0
    for word in range(pool.by_row.shape[1]):
        options = np.int64(pool.by_row[row, word])
        if not options:
            continue
        gains = zeros_like(pool.gains)
        for k in range(state[MISSED]):
            missed = np.uint32(weighting.missed[k])
            gains = plus_where(gains, weighting.weights[missed], pool.by_row[missed, word])
        store(pool.gains, 0, 0, gains)
        work += state[MISSED] + 4 + 2 * popcount(options)
        while options:
            lane = lowest_bit(options)
            options &= options - 1
            column = word * WIDTH + lane
            if pool.gains[0, lane] >= best_ratio * pool.prices[column]:
                resting = state[STEP] - left_at[column] <= _REST_STEPS
                ratio = 0.0 if resting else pool.gains[0, lane] / pool.prices[column]
                if ratio > best_ratio or (ratio == best_ratio and left_at[column] < left_at[best]):
                    best, best_ratio = column, ratio
    return best, work


@helper
def _toggle(pool: _Pool, weighting: RowWeighting, slot: int) -> int:
    """Put a slot's column into the cover, or take it out if it is in. Returns the work done."""
    column, count = weighting.slots[slot, MARK], 0
    for word in range(pool.by_column.shape[1]):
        held = np.int64(pool.by_column[column, word])
        while held:
            pool.rows[count] = word * WIDTH + lowest_bit(held)
            count += 1
            held &= held - 1
    pool.left_at[column] = weighting.state[STEP]
    cost = 0 if weighting.slots[slot, BOX_COST] else pool.prices[column]
    fill_slot(weighting, slot, pool.rows[:count], cost)
    return 6 * count + len(pool.by_column[column])

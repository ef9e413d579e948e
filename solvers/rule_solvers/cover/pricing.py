"""Runs the pricing kernel under given row weights, and returns the boxes that it finds."""

from dataclasses import dataclass

import numpy as np

from rule_solvers.cover.box_kernels import rows_inside
from rule_solvers.cover.layout import FREE, Ints, Layout, Ranks
from rule_solvers.cover.pricing_search import branch_and_bound
from rule_solvers.cover.workspace import (
    FOUND,
    IGNORED,
    SHUT_OUT,
    STOP,
    THRESHOLD,
    WORK,
    Goal,
    PricingWorkspace,
    new_workspace,
)
from rule_solvers.kernels.jit import kernel

UNLIMITED = 2**60
SEARCH_OVERHEAD = 25_000
"""The work of a call from Python."""


@dataclass(frozen=True)
class PricingResult:
    boxes: Ranks
    """In the order found. Unless all were asked for, each is better than the one before."""
    best_value: int
    """The threshold, where nothing was found."""
    complete: bool


class BoxSearch:
    """One thread's workspace."""

    def __init__(self, layout: Layout, seed: int, capacity: int = 8) -> None:
        self.layout = layout
        self.space = new_workspace(layout, seed, capacity)

    @property
    def work(self) -> int:
        return int(self.space.tally[WORK])

    def stop(self) -> None:
        """End the running search, and all later ones. Any thread may call this."""
        self.space.tally[STOP] = 1

    def search(
        self,
        weights: Ints,
        *,
        price: int,
        threshold: int,
        work: int,
        around: int | None = None,
        within: Ranks | None = None,
        max_length: int = FREE,
        greedy: bool = False,
        list_all: bool = False,
    ) -> PricingResult:
        """Search the boxes inside the box `within` that hold the row `around`."""
        space = self.space
        space.boxes[0] = FREE if within is None else within
        space.floors[0] = 0 if around is None else self.layout.by_row[around]
        if self.layout.min_support:
            weights = weights + (weights == IGNORED)
        shuts_out = bool(weights.min() == SHUT_OUT)
        goal = Goal(
            int(price), int(threshold), int(max_length), list_all, greedy, shuts_out, int(work)
        )
        complete = _search(self.layout, space, weights, goal)
        count, capacity = int(space.tally[FOUND]), len(space.found)
        latest = np.arange(max(0, count - capacity), count) % capacity
        return PricingResult(space.found[latest], int(space.tally[THRESHOLD]), complete)


@kernel
def _search(layout: Layout, space: PricingWorkspace, weights: Ints, goal: Goal) -> bool:
    root, rows = 0, space.rows
    inside = rows_inside(
        layout.by_direction, space.boxes, root, root, layout.wanted, space.directions, rows
    )
    wanted = 0
    for k in range(inside):
        rows[wanted] = rows[k]
        wanted += weights[rows[k]] >= 0
    space.tally[WORK] += layout.wanted // 4 + 2 * inside
    return branch_and_bound(layout, space, weights, wanted, goal)

"""Python's door to the branch and bound: searches under given row weights."""

from dataclasses import dataclass

import numpy as np

from rule_solvers.boxes.branching import (
    FOUND,
    STOP,
    THRESHOLD,
    WORK,
    Goal,
    Workspace,
    branch_and_bound,
    new_workspace,
)
from rule_solvers.boxes.layout import FREE, Ints, Layout, Ranks
from rule_solvers.boxes.shaping import failed_bounds, rows_inside
from rule_solvers.jit import kernel

IGNORED = -1
"""The weight of a wanted row that the search need not track."""
SHUT_OUT = -2
"""The weight of a wanted row that the search must treat as unwanted."""

UNLIMITED = 2**60


@dataclass(frozen=True)
class Finds:
    boxes: Ranks
    """In the order found. Unless all were asked for, each is better than the one before."""
    best_value: int
    """The threshold, where nothing was found."""
    complete: bool


class Searcher:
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
    ) -> Finds:
        """Search the boxes inside the box `within` that hold the row `around`."""
        space = self.space
        space.boxes[0] = FREE if within is None else within
        space.floors[0] = 0 if around is None else self.layout.by_row[around]
        goal = Goal(int(price), int(threshold), int(max_length), list_all, greedy, int(work))
        complete = _search(self.layout, space, weights, goal)
        count, capacity = int(space.tally[FOUND]), len(space.found)
        latest = np.arange(max(0, count - capacity), count) % capacity
        return Finds(space.found[latest], int(space.tally[THRESHOLD]), complete)


@kernel
def _search(layout: Layout, space: Workspace, weights: Ints, goal: Goal) -> bool:
    root, rows = np.int64(0), space.rows
    listed = rows[layout.rows :]
    inside = rows_inside(
        layout.by_direction, space.boxes, root, root, layout.rows, space.directions, listed
    )
    wanted = unwanted = np.int64(0)
    for k in range(inside):
        row = listed[k]
        if row >= layout.wanted or weights[row] == SHUT_OUT:
            listed[unwanted] = row
            unwanted += 1
        elif weights[row] >= 0:
            rows[wanted] = row
            wanted += 1
    # Only the head of the list is searched for a pivot, so a proof wants the nearest rows first.
    distances, starts = rows[2 * layout.rows :], space.sums[0]
    for distance in range(len(starts)):
        starts[distance] = 0
    for k in range(unwanted):
        distance = (
            0
            if goal.greedy
            else failed_bounds(layout.by_row, np.int64(listed[k]), space.floors, root)
        )
        distances[k] = min(distance, len(starts) - 1)
        starts[distances[k]] += 1
    place = wanted
    for distance in range(len(starts)):
        place, starts[distance] = place + starts[distance], place
    for k in range(unwanted):
        rows[starts[distances[k]]] = listed[k]
        starts[distances[k]] += 1
    space.tally[WORK] += layout.rows // 8 + inside * (3 if goal.greedy else 6 + len(starts) // 16)
    return branch_and_bound(layout, space, weights, wanted, unwanted, goal)

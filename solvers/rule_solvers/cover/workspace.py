"""What the pricing search is asked for, and the memory that it works in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rule_solvers.cover.layout import Ints, Layout, Longs, Ranks, aligned_zeros
from rule_solvers.kernels.lanes import WIDTH

MAX_DEPTH = 200
MAX_TOTAL_WEIGHT = 2**30
IGNORED = -1
"""The weight of a wanted row that the search need not track."""
SHUT_OUT = -2
"""The weight of a wanted row that the search must treat as unwanted."""
PIVOTS = 8
"""How many unwanted rows a proof weighs at each node, to branch on the best."""

# The columns of Workspace.nodes. A node's wanted rows are rows[START:MIDDLE], the rest up to END.
# Its list has every unwanted row in the box that comes before the row SCANNED.
START, MIDDLE, END, WEIGHT, LENGTH, PIVOT, OPTIONS, TAKEN, SCANNED = range(9)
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
    shuts_out: bool
    """Whether any wanted row has the weight SHUT_OUT."""
    work: int


class PricingWorkspace(NamedTuple):
    """The search's stack, a row for each depth, and what it has found."""

    rows: Ints
    inside: Ints
    distances: Ints
    nodes: Longs
    boxes: Ranks
    floors: Ranks
    trial: Ranks
    """Two rows of levels that the current node is weighing."""
    rough: Ranks
    """The weights of its wanted rows, shifted down to fit 16 bits."""
    marks: Longs
    """Three sets of directions, as words."""
    pivots: Longs
    """The unwanted rows that it might branch on, each with a count of its ways out."""
    option_levels: Ranks
    option_weights: Ints
    option_order: Ints
    sums: Ints
    keys: NDArray[np.float64]
    directions: Ints
    found: Ranks
    """The latest boxes found, as a ring."""
    tally: Longs
    random: Longs


def new_workspace(layout: Layout, seed: int, capacity: int = 8) -> PricingWorkspace:
    width = layout.by_row.shape[1]
    random = aligned_zeros(1, dtype=np.int64)
    random[0] = seed % 2**62
    return PricingWorkspace(
        rows=np.empty(min((MAX_DEPTH + 2) * layout.rows, 16 * layout.rows + 2**22), np.int32),
        inside=np.empty(layout.rows, np.int32),
        distances=np.empty(layout.rows, np.int32),
        nodes=aligned_zeros(MAX_DEPTH + 1, 9, dtype=np.int64),
        boxes=aligned_zeros(MAX_DEPTH + 1, width),
        floors=aligned_zeros(MAX_DEPTH + 1, width),
        trial=aligned_zeros(2, width),
        rough=np.empty(layout.wanted, np.int16),
        marks=aligned_zeros(3, width // WIDTH, dtype=np.int64),
        pivots=aligned_zeros(PIVOTS + 1, 2, dtype=np.int64),
        option_levels=aligned_zeros(MAX_DEPTH + 1, width),
        option_weights=aligned_zeros(MAX_DEPTH + 1, width, dtype=np.int32),
        option_order=aligned_zeros(MAX_DEPTH + 1, width, dtype=np.int32),
        sums=aligned_zeros(1, width, dtype=np.int32),
        keys=aligned_zeros(width, dtype=np.float64),
        directions=aligned_zeros(width, dtype=np.int32),
        found=aligned_zeros(capacity, width),
        tally=aligned_zeros(4, dtype=np.int64),
        random=random,
    )

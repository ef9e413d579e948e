"""The arrays that one thread's branch and bound works in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rule_solvers.reach.cells import Cells, Ints, Longs
from rule_solvers.reach.sums import Sums

# The entries of Workspace.state.
DEPTH, WORK, NODES, LOGGED, LIVE_TESTS, ROOTS, ACTIVE, IS_LOGGING = range(8)
# The columns of a frame: where its splits lie on the stack, and the branch that it has taken.
OFFSET, COUNT, BRANCH_TEST, BRANCH_SIDE, IS_SECOND = range(5)
# A test's status is a bit for each outcome that the box allows.
CAN_PASS, CAN_FAIL, OPEN = 1, 2, 3
ALIVE = 2**30


class BranchWorkspace(NamedTuple):
    state: Longs
    frames: Longs
    bases: Longs
    """For each frame and inequality: the gains of the trees that are constant, less the level."""
    shares: NDArray[np.float64]
    """For each frame: the inequalities' parts of the total weight."""
    weights: Longs
    totals: Longs
    """For each inequality, its margin on the best paths, and then at the point."""

    removed_at: Ints
    """For each cell: the depth at which it left the box, or ALIVE."""
    following: Ints
    """The first cell in the box from this one on, or the end of its column."""
    point: Ints
    collected: Longs

    status: NDArray[np.uint8]
    is_live: NDArray[np.bool_]
    live_tests: NDArray[np.uint32]
    turn: NDArray[np.uint8]
    """For each live test: 0 if the point passes it, and 1 if not."""
    test_tolls: Longs
    test_weights: NDArray[np.float64]

    stack: NDArray[np.uint32]
    tolls: Longs
    best: Longs
    """The weighted gain of each leaf, and then the best path's value from each split."""
    renumbered: NDArray[np.uint32]
    roots: NDArray[np.uint32]
    active: NDArray[np.uint32]
    """The splits that have a toll, or lay on a best path."""
    taken: NDArray[np.uint8]
    """For each split: 0 if it is not active, 1 if no best path is on it, else 2 + the turn."""
    direction: NDArray[np.float32]

    truth: NDArray[np.uint8]
    log: Longs


def new_workspace(cells: Cells, sums: Sums, constraints: int, stack: int) -> BranchWorkspace:
    """Room for these sums or smaller ones, with so many splits on the stack."""
    total, tests, splits = int(cells.starts[-1]), len(cells.tests), len(sums.splits)
    leaves, inequalities = sums.gains.shape
    frames = min(tests, total) + 3
    return BranchWorkspace(
        state=np.zeros(16, np.int64),
        frames=np.zeros((frames, 5), np.int64),
        bases=np.zeros((frames, inequalities), np.int64),
        shares=np.zeros((frames, inequalities)),
        weights=np.zeros(inequalities, np.int64),
        totals=np.zeros((2, inequalities), np.int64),
        removed_at=np.zeros(total, np.int32),
        following=np.zeros(total + 1, np.int32),
        point=cells.starts[:-1].copy(),
        collected=np.zeros(total, np.int64),
        status=np.zeros(tests, np.uint8),
        is_live=np.zeros(tests, bool),
        live_tests=np.zeros(tests, np.uint32),
        turn=np.zeros(tests, np.uint8),
        test_tolls=np.zeros((tests, 2), np.int64),
        test_weights=np.zeros((tests, 2)),
        stack=np.empty((stack, 5), np.uint32),
        tolls=np.empty((stack, 2), np.int64),
        best=np.zeros(leaves + splits, np.int64),
        renumbered=np.zeros(leaves + splits, np.uint32),
        roots=np.zeros(len(sums.roots), np.uint32),
        active=np.zeros(splits, np.uint32),
        taken=np.zeros(splits, np.uint8),
        direction=np.zeros((splits, 2), np.float32),
        truth=np.zeros((constraints, 3), np.uint8),
        log=np.empty(8 * splits + inequalities + 1024, np.int64),
    )

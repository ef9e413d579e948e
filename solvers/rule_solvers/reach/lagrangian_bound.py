"""An upper bound on a weighted sum of trees in a box, by Lagrangian relaxation.

Each split has a toll of at least 0 for each of its turns. Each tree takes its best path, and pays
the tolls on it. Each column picks the cell that collects most, where a cell collects the toll of
the turn that it would take at every split on its column. A real point pays only tolls that it also
collects, so the total is a bound whatever the tolls are. Subgradient steps lower it: a toll rises
where a path takes a turn that its column does not, and falls in the opposite case.
"""

import numpy as np
from numpy.typing import NDArray

from rule_solvers.kernels.jit import helper
from rule_solvers.reach.cells import COLUMN, EXTRA, LAST, NO_TABLE, TABLE, Cells, Longs, passes
from rule_solvers.reach.sums import NO, SPLIT_TEST, YES, Sums
from rule_solvers.reach.workspace import ACTIVE, ALIVE, LIVE_TESTS, ROOTS, WORK, BranchWorkspace

PRUNED, REACHED, UNSETTLED = range(3)

_LOWEST = -(2**62)
_MOST_TOLL = 2**46
_MOMENTUM = 0.6
_OVERSHOOT = 0.05
"""A step aims below zero by this share of what the picked point falls short by."""


@helper
def tighten(
    cells: Cells,
    sums: Sums,
    space: BranchWorkspace,
    splits: NDArray[np.uint32],
    tolls: Longs,
    depth: int,
    steps: int,
) -> int:
    """Improve the tolls until the bound is too low, or the columns' picks reach every level."""
    state, count = space.state, len(sums.levels)
    state[ACTIVE] = 0
    for split in range(len(splits)):
        is_active = (tolls[split, 0] | tolls[split, 1]) != 0
        space.taken[split] = is_active
        space.active[state[ACTIVE]] = split
        state[ACTIVE] += is_active
        space.direction[split, 0] = space.direction[split, 1] = 0
        space.test_tolls[splits[split, SPLIT_TEST], 0] += tolls[split, 0]
        space.test_tolls[splits[split, SPLIT_TEST], 1] += tolls[split, 1]
    for step in range(steps + 1):
        state[WORK] += len(splits) + 3 * state[ACTIVE] + 2 * state[LIVE_TESTS] + 25 * state[ROOTS]
        if count > 1:
            _weigh(sums, space, splits, depth)
        bound = _best_paths(sums, space, splits, tolls) + _pick_cells(cells, space)
        for index in range(count):
            bound += space.weights[index] * space.bases[depth, index]
        if bound < 0:
            return PRUNED
        _follow_paths(sums, space, splits, tolls, depth)
        at_point, is_reached = 0, True
        for index in range(count):
            at_point += space.weights[index] * space.totals[1, index]
            is_reached &= space.totals[1, index] >= 0
        if is_reached:
            return REACHED
        if step < steps:
            _move_tolls(space, splits, tolls, bound - _OVERSHOOT * min(at_point, 0))
            if count > 1:
                _move_shares(space, depth, count, 1 / (2 + step))
    return UNSETTLED


@helper
def _weigh(sums: Sums, space: BranchWorkspace, splits: NDArray[np.uint32], depth: int) -> None:
    """Turn the shares into whole weights, and give each leaf in the box its weighted gain."""
    leaves, count = sums.gains.shape
    for index in range(count):
        space.weights[index] = round(space.shares[depth, index] * sums.total_weight)
    for split in range(len(splits)):
        for side in range(YES, NO + 1):
            leaf = splits[split, side]
            if leaf < leaves:
                space.best[leaf] = 0
                for index in range(count):
                    space.best[leaf] += space.weights[index] * sums.gains[leaf, index]
    space.state[WORK] += len(splits) * count


@helper
def _best_paths(
    sums: Sums, space: BranchWorkspace, splits: NDArray[np.uint32], tolls: Longs
) -> int:
    best, leaves = space.best, np.uint64(len(sums.gains))
    for split in range(np.uint64(len(splits))):
        yes = best[splits[split, YES]] - tolls[split, 0]
        best[leaves + split] = max(yes, best[splits[split, NO]] - tolls[split, 1])
    total = 0
    for tree in range(space.state[ROOTS]):
        total += best[space.roots[tree]]
    return total


@helper
def _pick_cells(cells: Cells, space: BranchWorkspace) -> int:
    """Move the point to each column's best cell, and return all that those collect."""
    live, tests, tolls = space.live_tests, cells.tests, space.test_tolls
    total, first, count = 0, 0, space.state[LIVE_TESTS]
    while first < count:
        column = tests[live[first], COLUMN]
        start, end = cells.starts[column], cells.starts[column + 1]
        stop, most, picked = first, _LOWEST, -1
        if tests[live[first], TABLE] == NO_TABLE:
            # Going up, a cell fails one more test at a time. Collections are relative to the first.
            cell, running, missing = space.following[start], 0, 0
            while stop < count and tests[live[stop], COLUMN] == column:
                test = live[stop]
                if (cell <= tests[test, LAST]) & (running > most):
                    most, picked = running, cell
                change = tolls[test, 1] - tolls[test, 0]
                running += change
                missing += change if tests[test, EXTRA] < 0 else 0
                total += tolls[test, 0]
                cell = space.following[tests[test, LAST] + 1]
                stop += 1
            if cell < end - 1 and running > most:
                most, picked = running, cell
            if space.removed_at[end - 1] == ALIVE and missing > most:
                most, picked = missing, end - 1
        else:
            for cell in range(start, end):
                space.collected[cell] = 0
            while stop < count and tests[live[stop], COLUMN] == column:
                test = live[stop]
                total += tolls[test, 1]
                if tolls[test, 0] != tolls[test, 1]:
                    for place in range(cells.list_starts[test], cells.list_starts[test + 1]):
                        space.collected[cells.lists[place]] += tolls[test, 0] - tolls[test, 1]
                stop += 1
            for cell in range(start, end):
                if space.removed_at[cell] == ALIVE and space.collected[cell] > most:
                    most, picked = space.collected[cell], cell
            space.state[WORK] += end - start
        space.point[column] = picked
        for place in range(first, stop):
            space.turn[live[place]] = not passes(cells, live[place], picked)
        total, first = total + most, stop
    return total


@helper
def _follow_paths(
    sums: Sums, space: BranchWorkspace, splits: NDArray[np.uint32], tolls: Longs, depth: int
) -> None:
    """Mark each tree's best path, and add up the gains on it and on the point's own path."""
    best, state = space.best, space.state
    leaves, count = sums.gains.shape
    for index in range(count):
        space.totals[0, index] = space.totals[1, index] = space.bases[depth, index]
    for place in range(state[LIVE_TESTS]):
        space.test_weights[space.live_tests[place], 0] = 0
        space.test_weights[space.live_tests[place], 1] = 0
    for tree in range(state[ROOTS]):
        node = own = space.roots[tree]
        while node >= leaves:
            split = np.uint64(node - leaves)
            yes = best[splits[split, YES]] - tolls[split, 0]
            no = best[splits[split, NO]] - tolls[split, 1]
            test = splits[split, SPLIT_TEST]
            turn = np.uint64(no > yes if no != yes else space.turn[test] == 1)
            if not space.taken[split]:
                space.active[state[ACTIVE]] = split
                state[ACTIVE] += 1
            space.taken[split] = 2 + turn
            space.test_weights[test, turn] += abs(yes - no) + max(tolls[split, 0], tolls[split, 1])
            node = splits[split, np.uint64(YES) + turn]
        while own >= leaves:
            split = np.uint64(own - leaves)
            own = splits[split, np.uint64(YES) + space.turn[splits[split, SPLIT_TEST]]]
        for index in range(count):
            space.totals[0, index] += sums.gains[node, index]
            space.totals[1, index] += sums.gains[own, index]


@helper
def _move_tolls(
    space: BranchWorkspace, splits: NDArray[np.uint32], tolls: Longs, excess: float
) -> None:
    direction, norm = space.direction, np.float32(0)
    kept = np.float32(_MOMENTUM)
    for place in range(space.state[ACTIVE]):
        split = space.active[place]
        taken, turn = space.taken[split], space.turn[splits[split, SPLIT_TEST]]
        space.taken[split] = 1
        for side in range(2):
            change = np.float32(np.int32(taken == 2 + side) - np.int32(turn == side))
            change += kept * direction[split, side]
            change = change if (change > 0) | (tolls[split, side] > 0) else np.float32(0)
            direction[split, side] = change
            norm += change * change
    length = excess / max(float(norm), 1.0)
    for place in range(space.state[ACTIVE]):
        split = space.active[place]
        for side in range(2):
            old = tolls[split, side]
            new = min(max(old + np.int64(length * direction[split, side]), 0), _MOST_TOLL)
            tolls[split, side] = new
            space.test_tolls[splits[split, SPLIT_TEST], side] += new - old


@helper
def _move_shares(space: BranchWorkspace, depth: int, count: int, rate: float) -> None:
    """Shift weight towards the inequalities that the best paths are furthest from."""
    least, most = space.totals[0, 0], space.totals[0, 0]
    for index in range(count):
        least, most = min(least, space.totals[0, index]), max(most, space.totals[0, index])
    total = 0.0
    for index in range(count):
        spare = (space.totals[0, index] - least) / (most - least + 1)
        space.shares[depth, index] = (space.shares[depth, index] + 1e-3) * np.exp(-rate * spare)
        total += space.shares[depth, index]
    for index in range(count):
        space.shares[depth, index] /= total

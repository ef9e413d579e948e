"""Branch and bound on a box: a point where the sums reach their levels, or a proof of none.

Each node copies the forest as it is inside its box, and bounds that by `bounding`. The search
returns once it has done a given amount of work, and can be continued.
"""

import numpy as np
from numpy.typing import NDArray

from rule_solvers.kernels.jit import helper, kernel
from rule_solvers.reach.cells import (
    ALL_OF,
    ANY_OF,
    COLUMN,
    EXTRA,
    KIND,
    LAST,
    NO_TABLE,
    PARENT,
    PASSES,
    TABLE,
    TEST,
    Cells,
    Ints,
    Longs,
    Region,
    passes,
)
from rule_solvers.reach.lagrangian_bound import PRUNED, REACHED, tighten
from rule_solvers.reach.sums import IS_ROOT, NO, ORIGIN, SPLIT_TEST, YES, Sums
from rule_solvers.reach.workspace import (
    ACTIVE,
    ALIVE,
    BRANCH_SIDE,
    BRANCH_TEST,
    CAN_FAIL,
    CAN_PASS,
    COUNT,
    DEPTH,
    IS_LOGGING,
    IS_SECOND,
    LIVE_TESTS,
    LOGGED,
    NODES,
    OFFSET,
    OPEN,
    ROOTS,
    WORK,
    BranchWorkspace,
)

FOUND, PROVED, PAUSED, NO_ROOM = range(4)
# The log lists the nodes in the order visited. A branch is followed by its test and its first
# side; a bound by the weights, a count, and that many of (split, toll for yes, toll for no).
BRANCH, EMPTY, BOUND = range(3)
NEW_SEARCH = -1

_STEPS_AT_THE_ROOT = 30
_STEPS_AT_A_NODE = 5
_FALSE, _UNKNOWN, _TRUE = range(3)
_NO_TEST, _CONTRADICTION = -1, -2


@kernel
def search(
    cells: Cells,
    sums: Sums,
    constraints: Ints,
    region: Region,
    space: BranchWorkspace,
    work: int,
) -> int:
    """Go on from the workspace's state, or start on the region if its depth is NEW_SEARCH."""
    state, frames = space.state, space.frames
    if state[DEPTH] == NEW_SEARCH and not _start(cells, sums, region, space):
        _log(space, EMPTY)
        return PROVED
    until = state[WORK] + work
    while state[WORK] < until and state[LOGGED] + 3 * len(sums.splits) + 512 < len(space.log):
        depth = state[DEPTH]
        first, count = frames[depth - 1, OFFSET], frames[depth - 1, COUNT]
        # A parent is not needed again once its second child is made, so that takes its place.
        offset = first if depth == 1 or frames[depth - 1, IS_SECOND] else first + count
        if offset + count > len(space.stack):
            return NO_ROOM
        source = sums.splits if depth == 1 else space.stack[first : first + count]
        source_tolls = sums.tolls if depth == 1 else space.tolls[first : first + count]
        count = _restrict(sums, space, source, source_tolls, offset, depth)
        frames[depth, OFFSET], frames[depth, COUNT] = offset, count
        splits, tolls = space.stack[offset : offset + count], space.tolls[offset : offset + count]
        state[NODES] += 1

        test = _constrained(cells, constraints, space, False)  # noqa: FBT003
        if test == _CONTRADICTION:
            _log(space, EMPTY)
        elif test == _NO_TEST:
            steps = _STEPS_AT_THE_ROOT if depth == 1 else _STEPS_AT_A_NODE
            outcome = tighten(cells, sums, space, splits, tolls, depth, steps)
            if depth == 1:
                # The next question is usually a box much like this one.
                for split in range(count):
                    sums.tolls[splits[split, ORIGIN], 0] = tolls[split, 0]
                    sums.tolls[splits[split, ORIGIN], 1] = tolls[split, 1]
            if outcome == PRUNED:
                _log_bound(space, splits, tolls, len(sums.levels))
            elif outcome == REACHED:
                test = _constrained(cells, constraints, space, True)  # noqa: FBT003
                if test == _NO_TEST:
                    return FOUND
            elif count:
                test = _most_contested(cells, space)
            else:
                # No tree is left, and the point misses a level: that inequality alone is a bound.
                for index in range(len(sums.levels)):
                    space.weights[index] = space.bases[depth, index] < 0
                _log_bound(space, splits, tolls, len(sums.levels))

        if test >= 0:
            side = passes(cells, test, space.point[cells.tests[test, COLUMN]])
            frames[depth, BRANCH_TEST], frames[depth, BRANCH_SIDE] = test, side
            frames[depth, IS_SECOND] = False
            _log(space, BRANCH)
            _log(space, test)
            _log(space, 1 if side else 0)
        else:
            depth -= 1
            while depth and frames[depth, IS_SECOND]:
                _branch(cells, space, frames[depth, BRANCH_TEST], -1, depth)
                depth -= 1
            if not depth:
                return PROVED
            frames[depth, IS_SECOND], frames[depth, BRANCH_SIDE] = 1, 1 - frames[depth, BRANCH_SIDE]
        _branch(cells, space, frames[depth, BRANCH_TEST], frames[depth, BRANCH_SIDE], depth)
        state[DEPTH] = depth + 1
    return PAUSED


@helper
def _start(cells: Cells, sums: Sums, region: Region, space: BranchWorkspace) -> bool:
    """Set up the root. False if some column has no cell in the region."""
    space.state[DEPTH], space.frames[0, COUNT] = 1, len(sums.splits)
    count = len(sums.levels)
    for index in range(count):
        space.bases[0, index], space.shares[0, index] = -sums.levels[index], 1 / count
        space.weights[index] = sums.total_weight
    for leaf in range(len(sums.gains)):
        space.best[leaf] = sums.total_weight * sums.gains[leaf, 0]
        space.renumbered[leaf] = leaf
    for cell in range(len(region)):
        space.removed_at[cell] = ALIVE if region[cell] else 0
    space.state[WORK] += len(region) + len(sums.gains)
    is_inhabited = True
    for column in range(len(space.point)):
        is_inhabited &= _refresh(cells, space, column) > 0
    return is_inhabited


@helper
def _branch(cells: Cells, space: BranchWorkspace, test: int, side: int, depth: int) -> None:
    """Undo the branch at this depth. Unless `side` is negative, keep that side of the test."""
    column = cells.tests[test, COLUMN]
    for cell in range(cells.starts[column], cells.starts[column + 1]):
        if space.removed_at[cell] >= depth:
            is_kept = side < 0 or passes(cells, test, cell) == side
            space.removed_at[cell] = ALIVE if is_kept else depth
    _refresh(cells, space, column)


@helper
def _refresh(cells: Cells, space: BranchWorkspace, column: int) -> int:
    """Bring a column's tests and its cell of the point up to date. Returns its number of cells."""
    start, end = cells.starts[column], cells.starts[column + 1]
    lowest, highest, alive = end + 0, -1, 0
    for cell in range(end - 1, start - 1, -1):
        if space.removed_at[cell] == ALIVE:
            lowest, alive = cell, alive + 1
            highest = cell if highest < 0 and cell < end - 1 else highest
        space.following[cell] = lowest
    nearest = space.following[space.point[column]]
    space.point[column] = nearest if nearest < end else max(highest, start)
    has_final = space.removed_at[end - 1] == ALIVE
    for test in range(cells.first_test[column], cells.first_test[column + 1]):
        if cells.tests[test, TABLE] == NO_TABLE:
            last, takes_final = cells.tests[test, LAST], cells.tests[test, EXTRA] >= 0
            can_pass = (lowest <= last) | (has_final & takes_final)
            can_fail = (highest > last) | (has_final & (not takes_final))
        else:
            inside = 0
            for place in range(cells.list_starts[test], cells.list_starts[test + 1]):
                inside += space.removed_at[cells.lists[place]] == ALIVE
            can_pass, can_fail = inside > 0, inside < alive
        space.status[test] = CAN_PASS * can_pass + CAN_FAIL * can_fail
    first, stop = cells.first_test[column], cells.first_test[column + 1]
    space.state[WORK] += end - start + (cells.list_starts[stop] - cells.list_starts[first]) // 2
    return alive


@helper
def _restrict(
    sums: Sums,
    space: BranchWorkspace,
    source: NDArray[np.uint32],
    source_tolls: Longs,
    offset: int,
    depth: int,
) -> int:
    """Copy the forest as it is in the box: no decided split, and no split between equal leaves."""
    leaves, count = sums.gains.shape
    state, renumbered, reached = space.state, space.renumbered, space.taken
    for split in range(len(source)):
        reached[split] = source[split, IS_ROOT]
    listed = 0
    for split in range(len(source) - 1, -1, -1):
        if reached[split]:
            space.active[listed], listed = split, listed + 1
            status = space.status[source[split, SPLIT_TEST]]
            if status & CAN_PASS and source[split, YES] >= leaves:
                reached[np.uint64(source[split, YES] - leaves)] = True
            if status & CAN_FAIL and source[split, NO] >= leaves:
                reached[np.uint64(source[split, NO] - leaves)] = True
    for index in range(count):
        space.bases[depth, index] = space.bases[depth - 1, index]
        space.shares[depth, index] = space.shares[depth - 1, index]
    kept, roots = 0, 0
    for place in range(listed - 1, -1, -1):
        split = space.active[place]
        test, is_root = source[split, SPLIT_TEST], source[split, IS_ROOT]
        yes, no = renumbered[source[split, YES]], renumbered[source[split, NO]]
        node = no if space.status[test] == CAN_FAIL else yes
        if space.status[test] == OPEN and yes != no:
            row, node = np.uint64(offset + kept), np.uint32(leaves + kept)
            space.stack[row, ORIGIN], space.stack[row, IS_ROOT] = source[split, ORIGIN], False
            space.stack[row, SPLIT_TEST], space.stack[row, YES], space.stack[row, NO] = (
                test,
                yes,
                no,
            )
            space.tolls[row, 0], space.tolls[row, 1] = (
                source_tolls[split, 0],
                source_tolls[split, 1],
            )
            space.is_live[test] = True
            kept += 1
        renumbered[np.uint64(leaves + split)] = node
        if is_root and node < leaves:
            for index in range(count):
                space.bases[depth, index] += sums.gains[node, index]
        elif is_root:
            space.stack[offset + node - leaves, IS_ROOT] = True
            space.roots[roots], roots = node, roots + 1
    live = 0
    for each in range(len(space.is_live)):
        if space.is_live[each]:
            space.is_live[each] = False
            space.live_tests[live], live = each, live + 1
            space.test_tolls[each, 0] = space.test_tolls[each, 1] = 0
            space.test_weights[each, 0] = space.test_weights[each, 1] = 0
    state[ROOTS], state[LIVE_TESTS] = roots, live
    state[WORK] += len(source) + 5 * listed + len(space.is_live) // 2 + 50
    return kept


@helper
def _constrained(cells: Cells, constraints: Ints, space: BranchWorkspace, at_point: bool) -> int:
    """An open test that the constraints force or, `at_point`, that could mend what it breaks."""
    truth = space.truth
    space.state[WORK] += 3 * len(constraints)
    for node in range(len(constraints)):
        truth[node, 0], truth[node, 1] = _FALSE if constraints[node, KIND] == ANY_OF else _TRUE, 0
    for node in range(len(constraints) - 1, 0, -1):
        kind, test, parent = (
            constraints[node, KIND],
            constraints[node, TEST],
            constraints[node, PARENT],
        )
        if kind < ALL_OF:
            holds = passes(cells, test, space.point[cells.tests[test, COLUMN]]) == (kind == PASSES)
            is_open = space.status[test] == OPEN and not at_point
            truth[node, 0] = _UNKNOWN if is_open else _TRUE * holds
        if constraints[parent, KIND] == ALL_OF:
            truth[parent, 0] = min(truth[parent, 0], truth[node, 0])
        else:
            truth[parent, 0] = max(truth[parent, 0], truth[node, 0])
            truth[parent, 1] = min(2, truth[parent, 1] + (truth[node, 0] == _UNKNOWN))
    if truth[0, 0] == _TRUE:
        return _NO_TEST
    if truth[0, 0] == _FALSE and not at_point:
        return _CONTRADICTION
    # Go down through the nodes that share the root's value, and for a forced test have no choice.
    truth[0, 2] = True
    for node in range(1, len(constraints)):
        parent = constraints[node, PARENT]
        truth[node, 2] = truth[parent, 2] and truth[node, 0] == truth[0, 0] and truth[parent, 1] < 2
        is_test = constraints[node, KIND] < ALL_OF
        if truth[node, 2] and is_test and space.status[constraints[node, TEST]] == OPEN:
            return int(constraints[node, TEST])
    return _NO_TEST


@helper
def _most_contested(cells: Cells, space: BranchWorkspace) -> int:
    """The test whose two sides cut off the greatest product of the best paths' weight."""
    live, weights, count = space.live_tests, space.test_weights, space.state[LIVE_TESTS]
    chosen, most, first = np.int64(live[0]), -1.0, 0
    while first < count:
        column = cells.tests[live[first], COLUMN]
        is_ordered = cells.tests[live[first], TABLE] == NO_TABLE
        stop, yes, no = first, 0.0, 0.0
        while stop < count and cells.tests[live[stop], COLUMN] == column:
            yes, no, stop = yes + weights[live[stop], 0], no + weights[live[stop], 1], stop + 1
        below = 0.0
        for place in range(first, stop):
            own_yes, own_no = weights[live[place], 0], weights[live[place], 1]
            below += own_yes
            if is_ordered:
                score = (below + 1) * (no + 1)
            else:
                score = (own_yes + 1) * (own_no + yes - own_yes + 1)
            no -= own_no
            if score > most:
                chosen, most = np.int64(live[place]), score
        first = stop
    return int(chosen)


@helper
def _log(space: BranchWorkspace, entry: int) -> None:
    if space.state[IS_LOGGING]:
        space.log[space.state[LOGGED]] = entry
        space.state[LOGGED] += 1


@helper
def _log_bound(
    space: BranchWorkspace, splits: NDArray[np.uint32], tolls: Longs, count: int
) -> None:
    if not space.state[IS_LOGGING]:
        return
    _log(space, BOUND)
    for index in range(count):
        _log(space, space.weights[index])
    counter = space.state[LOGGED]
    _log(space, 0)
    for place in range(space.state[ACTIVE]):
        split = space.active[place]
        if tolls[split, 0] | tolls[split, 1]:
            space.log[counter] += 1
            _log(space, splits[split, ORIGIN])
            _log(space, tolls[split, 0])
            _log(space, tolls[split, 1])

"""Local search for a point with a high sum, one column at a time. It proves nothing.

A *scan* gives, for every cell, the change in the sum if the point's column moved there.
"""

from typing import Any, NamedTuple

import numpy as np

from rule_solvers.kernels.jit import helper, kernel
from rule_solvers.reach.cells import (
    COLUMN,
    EXTRA,
    LAST,
    NO_TABLE,
    TABLE,
    Cells,
    Ints,
    Longs,
    Region,
    passes,
)
from rule_solvers.reach.sums import NO, SPLIT_TEST, YES, Sums

_MOST_SCANS = 8
_MOST_PENDING = 4096


class Scratch(NamedTuple):
    ranges: Ints
    """For each column, the cells that follow the current path: lowest, highest, and the final."""
    seen: Longs
    """For each column and then each cell, the last visit in which it was dealt with."""
    pending: Ints
    moves: Longs
    counters: Longs
    """Visits, and work."""


def new_scratch(cells: Cells) -> Scratch:
    columns = len(cells.starts) - 1
    return Scratch(
        np.zeros((columns, 3), np.int32),
        np.zeros(columns + int(cells.starts[-1]), np.int64),
        np.zeros((_MOST_PENDING, 4), np.int32),
        np.zeros((columns, 2), np.int64),
        np.zeros(16, np.int64),
    )


@kernel
def climb_all(
    cells: Cells,
    sums: Sums,
    region: Region,
    points: Ints,
    scratch: Scratch,
    margins: Longs,
    changes: Longs,
) -> None:
    """Move each point into the region and uphill. Give its margin and its scan.

    Several inequalities count as their sum. Each column must have a cell in the region.
    """
    for index in range(len(points)):
        point = points[index]
        for column in range(len(point)):
            cell, start, end = point[column], cells.starts[column], cells.starts[column + 1]
            distance = 0
            while not region[point[column]] and distance < end - start:
                distance += 1
                if cell - distance >= start and region[cell - distance]:
                    point[column] = cell - distance
                elif cell + distance < end:
                    point[column] = cell + distance
        margins[index] = climb(cells, sums, region, point, scratch, changes[index], _MOST_SCANS)


@helper
def climb(
    cells: Cells,
    sums: Sums,
    region: Region,
    point: Ints,
    scratch: Scratch,
    changes: Longs,
    scans: int,
) -> int:
    """Returns the margin at the point reached, and leaves its scan in `changes`."""
    moves = scratch.moves
    while True:
        margin = _scan(cells, sums, point, scratch, changes)
        scans, count = scans - 1, 0
        for column in range(len(point)):
            gain, best = 0, -1
            for cell in range(cells.starts[column], cells.starts[column + 1]):
                if changes[cell] > gain and region[cell]:
                    gain, best = changes[cell], cell
            if gain:
                place = count
                while place and moves[place - 1, 0] < gain:
                    moves[place, 0], moves[place, 1] = moves[place - 1, 0], moves[place - 1, 1]
                    place -= 1
                moves[place, 0], moves[place, 1] = gain, best * len(point) + column
                count = min(count + 1, 64)
        if not count or not scans:
            return margin
        # A scan costs many evaluations, so all of its good moves are tried, best first.
        for place in range(count):
            column = moves[place, 1] % len(point)
            before, point[column] = point[column], moves[place, 1] // len(point)
            tried = margin_at(cells, sums, point, scratch) if place else margin + moves[0, 0]
            if tried > margin:
                margin = tried
            else:
                point[column] = before


@helper
def margin_at(cells: Cells, sums: Sums, point: Ints, scratch: Scratch) -> int:
    margin = 0
    for level in sums.levels:
        margin -= level
    for root in sums.roots:
        margin += _gain_below(cells, sums, point, root)
    scratch.counters[1] += 10 * len(sums.roots)
    return margin


@helper
def _gain_below(cells: Cells, sums: Sums, point: Ints, node: int) -> int:
    leaves = len(sums.gains)
    while node >= leaves:
        split = np.uint64(node - leaves)
        test = sums.splits[split, SPLIT_TEST]
        goes_yes = passes(cells, test, point[np.uint64(cells.tests[test, COLUMN])])
        node = sums.splits[split, np.uint64(NO - goes_yes)]
    gain = 0
    for index in range(len(sums.levels)):
        gain += sums.gains[np.uint64(node), index]
    return gain


@helper
def _scan(cells: Cells, sums: Sums, point: Ints, scratch: Scratch, changes: Longs) -> int:
    """`changes` has a spare entry at its end: it holds differences until they are summed."""
    leaves, splits, tests = len(sums.gains), sums.splits, cells.tests
    ranges, pending, seen = scratch.ranges, scratch.pending, scratch.seen
    for cell in range(len(changes)):
        changes[cell] = 0
    margin, steps = 0, 0
    for level in sums.levels:
        margin -= level
    for root in sums.roots:
        gain = _gain_below(cells, sums, point, root)
        margin += gain
        visit = scratch.counters[0] = scratch.counters[0] + 1
        on_path: Any = np.int64(root)
        while on_path >= leaves:
            here = on_path
            test = splits[np.uint64(here - leaves), SPLIT_TEST]
            column = tests[test, COLUMN]
            goes_yes = passes(cells, test, point[column])
            on_path = splits[np.uint64(here - leaves), np.uint64(NO - goes_yes)]
            is_first, seen[column] = seen[column] != visit, visit
            start, end = cells.starts[column], cells.starts[column + 1]
            if tests[test, TABLE] != NO_TABLE:
                if is_first:
                    steps += _scan_lists(cells, sums, point, here, gain, scratch, changes)
                continue
            if is_first:
                ranges[column, 0], ranges[column, 1], ranges[column, 2] = start, end - 2, 1
            # The cells that leave the path here go on with only this column free.
            low, high, final = ranges[column, 0], ranges[column, 1], ranges[column, 2]
            last, follows = tests[test, LAST], (tests[test, EXTRA] >= 0) == goes_yes
            if goes_yes:
                ranges[column, 1], low = min(high, last), max(low, last + 1)
            else:
                ranges[column, 0], high = max(low, last + 1), min(high, last)
            ranges[column, 2], final = final & follows, final & (not follows)
            node: Any = np.int64(splits[np.uint64(here - leaves), YES + goes_yes])
            waiting = 0
            while True:
                while node >= leaves:
                    split, steps = np.uint64(node - leaves), steps + 1
                    test = splits[split, SPLIT_TEST]
                    if tests[test, COLUMN] != column:
                        cell = point[np.uint64(tests[test, COLUMN])]
                        node = splits[split, np.uint64(NO - passes(cells, test, cell))]
                        continue
                    last, takes_final = tests[test, LAST], tests[test, EXTRA] >= 0
                    if (high > last or (final and not takes_final)) and waiting < len(pending):
                        pending[waiting, 0], pending[waiting, 1] = (
                            splits[split, NO],
                            max(low, last + 1),
                        )
                        pending[waiting, 2], pending[waiting, 3] = high, final & (not takes_final)
                        waiting += 1
                    node, high, final = splits[split, YES], min(high, last), final & takes_final
                change = _gain_below(cells, sums, point, node) - gain
                if low <= high:
                    changes[low] += change
                    changes[high + 1] -= change
                if final:
                    changes[end - 1] += change
                    changes[end] -= change
                if not waiting:
                    break
                waiting -= 1
                node, low = pending[waiting, 0], pending[waiting, 1]
                high, final = pending[waiting, 2], pending[waiting, 3]
    for cell in range(1, len(changes)):
        changes[cell] += changes[cell - 1]
    scratch.counters[1] += 4 * steps + 50 * len(sums.roots) + len(changes)
    return margin


@helper
def _scan_lists(
    cells: Cells, sums: Sums, point: Ints, top: int, gain: int, scratch: Scratch, changes: Longs
) -> int:
    """One tree's changes for the column of the split `top`. Cells on no list share one path."""
    leaves, steps, visit = len(sums.gains), 0, scratch.counters[0]
    column = cells.tests[sums.splits[top - leaves, SPLIT_TEST], COLUMN]
    own, unlisted = point[column], 0
    for is_listing in range(2):
        node = top
        while node >= leaves:
            test = sums.splits[node - leaves, SPLIT_TEST]
            other = cells.tests[test, COLUMN]
            if other == column and is_listing:
                for place in range(cells.list_starts[test], cells.list_starts[test + 1]):
                    cell = point[column] = cells.lists[place]
                    if scratch.seen[len(point) + cell] != visit:
                        scratch.seen[len(point) + cell], steps = visit, steps + 4
                        change = _gain_below(cells, sums, point, node) - unlisted
                        changes[cell] += change
                        changes[cell + 1] -= change
            node = sums.splits[
                node - leaves, NO - (other != column and passes(cells, test, point[other]))
            ]
        unlisted = _gain_below(cells, sums, point, node)
    point[column] = own
    changes[cells.starts[column]] += unlisted - gain
    changes[cells.starts[column + 1]] -= unlisted - gain
    return steps

"""An upper bound on what moving each column of a point can add to a sum of trees.

Each cell has a *label*: STAY if a column may take it at no cost, and the bit of the *move* that
leads there, if any. A leaf's lead over its tree's best free leaf is shared among the columns that
must move to reach it. So moves together add at most the sum of their gains.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rule_solvers.kernels.jit import kernel
from rule_solvers.reach.cells import COLUMN, EXTRA, LAST, NO_TABLE, TABLE, Cells, Ints, Longs
from rule_solvers.reach.sum_search import Inputs
from rule_solvers.reach.sums import AtLeast

Labels = NDArray[np.uint8]

MOVES = 3
"""Move k has the bit 1 << k. The last costs 2, and the others 1."""
DEAR, STAY = 1 << MOVES - 1, 1 << MOVES


class _Paths(NamedTuple):
    """Each tree's leaves from the highest down, and each leaf's turns in the order of columns."""

    first_leaf: Longs
    values: Longs
    first_turn: Longs
    turns: Ints
    """Twice the test, plus 1 if it fails."""
    columns: Ints


class MoveGains:
    def __init__(self, inputs: Inputs, inequality: AtLeast) -> None:
        self._cells, self._level = inputs.cells, inequality.level
        self._paths = paths = _paths(inputs, inequality)
        self.size = len(paths.turns)
        self._reached = np.zeros(2 * len(inputs.cells.tests), np.uint8)
        self._moved = np.zeros((np.diff(paths.first_turn[paths.first_leaf]).max() + 1, 4), np.int64)
        self._shares = np.zeros((len(inputs.cells.starts) - 1, MOVES), np.int64)

    def __call__(self, labels: Labels, spare: int, prior: Longs) -> tuple[int, Longs, int]:
        """How far the free cells fall short, columns × moves of gains, and the work done.

        The moves cost at most `spare` together. Columns that gained little `prior` take more of
        each lead, since only the greatest gains count.
        """
        gains = np.zeros_like(self._shares)
        work = _label_turns(self._cells, labels, self._reached)
        total, more = _share_leads(
            self._paths, self._reached, spare, prior, self._moved, self._shares, gains
        )
        return self._level - total, gains, work + more


def _paths(inputs: Inputs, inequality: AtLeast) -> _Paths:
    was_leaf = inputs.forest.tests < 0
    forest, kept = inputs.forest.pruned(np.flatnonzero(was_leaf & (inequality.gains != 0)))
    leaves = np.flatnonzero(forest.tests < 0)
    values = (inequality.gains * was_leaf)[kept[leaves]]
    order = np.lexsort((-values, np.searchsorted(forest.roots, leaves, side="right")))
    owners, turns = [], []
    owner, nodes = np.arange(len(leaves)), leaves[order]
    while len(nodes):
        is_below = forest.parents[nodes] != nodes
        owner, below, nodes = owner[is_below], nodes[is_below], forest.parents[nodes[is_below]]
        owners.append(owner)
        turns.append(2 * forest.tests[nodes] + (forest.no[nodes] == below))
    # Tests are numbered column by column.
    span = 2 * len(inputs.cells.tests) + 1
    owner, turn = np.divmod(np.sort(np.concatenate(owners) * span + np.concatenate(turns)), span)
    return _Paths(
        first_leaf=np.append(np.searchsorted(leaves, forest.roots), len(leaves)),
        values=values[order],
        first_turn=np.searchsorted(owner, np.arange(len(leaves) + 1)),
        turns=turn.astype(np.int32),
        columns=inputs.cells.tests[turn // 2, COLUMN],
    )


@kernel
def _label_turns(cells: Cells, labels: Labels, reached: Labels) -> int:
    """For each turn, join the labels of the cells that take it. Returns the work done."""
    work = 2 * len(labels)
    for column in range(len(cells.starts) - 1):
        start, final = cells.starts[column], cells.starts[column + 1] - 1
        first, end = cells.first_test[column], cells.first_test[column + 1]
        low, high, below, above = start, final - 1, 0, 0
        for test in range(first, end):
            if cells.tests[test, TABLE] != NO_TABLE:
                reached[2 * test] = reached[2 * test + 1] = 0
                for cell in range(start, final + 1):
                    fails = not cells.tables[cells.tests[test, TABLE] + cell]
                    reached[2 * test + fails] |= labels[cell]
                work += final - start
                continue
            while low <= cells.tests[test, LAST]:
                below, low = below | labels[low], low + 1
            reached[2 * test] = below | labels[final] * (cells.tests[test, EXTRA] == final)
            other = end - 1 - (test - first)
            while high > cells.tests[other, LAST]:
                above, high = above | labels[high], high - 1
            reached[2 * other + 1] = above | labels[final] * (cells.tests[other, EXTRA] != final)
    return work


@kernel
def _share_leads(
    paths: _Paths,
    reached: Labels,
    spare: int,
    prior: Longs,
    moved: Longs,
    shares: Longs,
    gains: Longs,
) -> tuple[int, int]:
    """Returns the sum of the best free leaves, and the work done.

    A row of `moved` is a column, its moves, a leaf, and how many columns that leaf needs moved.
    """
    total = work = 0
    for tree in range(len(paths.first_leaf) - 1):
        count, leaf, most = 0, paths.first_leaf[tree], 0
        while True:
            first, cost, label = count, 0, 2 * STAY - 1
            place, end = paths.first_turn[leaf], paths.first_turn[leaf + 1]
            while place < end and cost <= spare:
                column = paths.columns[np.uint64(place)]
                label &= reached[np.uint64(paths.turns[np.uint64(place)])]
                place += 1
                if place == end or paths.columns[np.uint64(place)] != column:
                    if label < STAY:
                        cost += spare + 1 if label == 0 else 1 + (label == DEAR)
                        moved[count, 0], moved[count, 1], moved[count, 2] = column, label, leaf
                        count += 1
                    label = 2 * STAY - 1
            work += 2 * (place - paths.first_turn[leaf]) + 4
            if cost == 0:
                break
            count, leaf = first if cost > spare else count, leaf + 1
            moved[first, 3] = count - first
            most = max(most, count - first)
        total += paths.values[leaf]
        # Leaves that need few moves go first: their shares often cover the others.
        for size in range(1, most + 1):
            first = 0
            while first < count:
                end = first + moved[first, 3]
                if end - first == size:
                    lead, ease = paths.values[moved[first, 2]] - paths.values[leaf], 0.0
                    for k in range(first, end):
                        least = 2**62
                        for move in range(MOVES):
                            if moved[k, 1] >> move & 1:
                                least = min(least, shares[moved[k, 0], move])
                        lead, moved[k, 2] = lead - least, least
                        ease += 1 / (prior[moved[k, 0]] + 1.0) ** 2
                    for k in range(first, end if lead > 0 else first):
                        own = 1 / (prior[moved[k, 0]] + 1.0) ** 2
                        part = lead if k == end - 1 else min(lead, int(lead * own / max(ease, own)))
                        lead, ease = lead - part, ease - own
                        for move in range(MOVES):
                            if moved[k, 1] >> move & 1:
                                share = max(shares[moved[k, 0], move], moved[k, 2] + part)
                                shares[moved[k, 0], move] = share
                first = end
        for k in range(count):
            for move in range(MOVES):
                gains[moved[k, 0], move] += shares[moved[k, 0], move]
                shares[moved[k, 0], move] = 0
        work += 12 * count
    return total, work

"""The literals that a term may use, as directions over the cells.

A direction is a chain of nested literals on one column. The literal (direction, level) holds on the
cells of rank `level` or less. A term is a *dense box*: a level for each direction, which is the
direction's number of literals where the term has no bound.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from rule_solvers.kernels.jit import kernel
from rule_solvers.problem import Box
from rule_solvers.reach.cells import Ints, Region

Ranks = NDArray[np.int16]
"""Directions × points."""
_Value = TypeVar("_Value", bound=np.generic)


class Chains(NamedTuple):
    first_cell: Ints
    end_cell: Ints
    offsets: NDArray[np.int64]
    """The rank of a cell is `ranks[offset + cell]`."""
    ranks: Ranks
    free: Ints
    """Each direction's level that bounds nothing."""
    entries: Ints
    """Where each direction starts in a table with an entry for each of its levels."""


class TermLanguage:
    """`components` numbers the columns: those with different numbers vary independently."""

    def __init__(
        self,
        starts: Ints,
        possible: Region,
        components: NDArray[np.intp],
        directions: Sequence[tuple[int, NDArray[np.integer], int]],
    ) -> None:
        """Each direction is its column, the rank of each cell there, and its number of literals."""
        self.starts, self.possible, self.components = starts, possible, components
        self.columns = np.array([column for column, _, _ in directions], dtype=np.intp)
        self.free = np.array([levels for _, _, levels in directions], dtype=np.int32)
        first, end = starts[self.columns], starts[self.columns + 1]
        ranks = [np.zeros(0, np.int16), *(ranks for _, ranks, _ in directions)]
        self.chains = Chains(
            first,
            end,
            np.cumsum(end - first, dtype=np.int64) - end,
            np.concatenate(ranks, dtype=np.int16, casting="unsafe"),
            self.free,
            np.cumsum([0, *(self.free + 1)]).astype(np.int32),
        )
        self.is_alone = np.bincount(components)[components] == 1
        self.is_ordered = self.is_alone.copy()
        """The independent columns on which every literal is a lower or an upper bound."""
        for direction, column in enumerate(self.columns.tolist()):
            if self.is_ordered[column]:
                steps = np.diff(self.ranks_of(direction)[self.on_column(possible, column)])
                self.is_ordered[column] = (steps >= 0).all() or (steps <= 0).all()

    def on_column(self, values: NDArray[_Value], column: int) -> NDArray[_Value]:
        """A view of one column's part of a region, or of any other values for the cells."""
        return values[self.starts[column] : self.starts[column + 1]]

    def ranks_of(self, direction: int) -> Ranks:
        chains, offset = self.chains, self.chains.offsets[direction]
        return chains.ranks[
            offset + chains.first_cell[direction] : offset + chains.end_cell[direction]
        ]

    def ranks(self, points: Ints) -> Ranks:
        """Each point's rank in each direction, as directions × points."""
        return np.asarray(self.chains.ranks[self.chains.offsets[:, None] + points.T[self.columns]])

    def tightest(self, point: Ints) -> Ints:
        """The tightest bound in each direction that holds at the point."""
        return np.asarray(self.chains.ranks[self.chains.offsets + point[self.columns]], np.int32)

    def least_ranks(self, region: Region) -> Ints:
        """In each direction, only a bound below this misses the region."""
        whole = np.logical_and.reduceat(region == self.possible, self.starts[:-1])
        least = np.zeros_like(self.free)
        for direction in np.flatnonzero(~whole[self.columns]).tolist():
            inside = self.on_column(region, self.columns[direction])
            least[direction] = self.ranks_of(direction)[inside].min()
        return least

    def blockers(self, term: Ints) -> Ints:
        """For each cell, how many bounds shut it out. An impossible cell has two more."""
        blockers = np.where(self.possible, np.int32(0), np.int32(2))
        _count_blockers(self.chains, term, blockers)
        return blockers

    def region(self, term: Ints) -> Region:
        return np.asarray(self.blockers(term) == 0)

    def bounded(self, term: Ints) -> NDArray[np.intp]:
        return np.flatnonzero(term < self.free)

    def inside(self, rows: Ranks, term: Ints) -> NDArray[np.bool_]:
        """The rows on which the term holds."""
        bounded = self.bounded(term)
        return np.asarray((rows[bounded] <= term[bounded, None]).all(axis=0))

    def length(self, term: Ints) -> int:
        return int(np.count_nonzero(term < self.free))

    def without(self, term: Ints, direction: int) -> Ints:
        return with_level(term, direction, int(self.free[direction]))

    def essential(self, term: Ints) -> Ints:
        """The same region, with no bound that the others on its column imply."""
        term, blockers = term.copy(), self.blockers(term)
        bounded = self.bounded(term)
        shared = bounded[np.bincount(self.columns[bounded])[self.columns[bounded]] > 1].tolist()
        shut_out = {d: np.flatnonzero(self.ranks_of(d) > term[d]) for d in shared}
        for direction in sorted(shared, key=lambda d: len(shut_out[d])):
            cells = shut_out[direction] + self.chains.first_cell[direction]
            if (blockers[cells] > 1).all():
                blockers[cells] -= 1
                term[direction] = self.free[direction]
        return term

    def dense(self, box: Box) -> Ints:
        term = self.free.copy()
        for direction, level in box:
            term[direction] = level
        return term

    def sparse(self, term: Ints) -> Box:
        return tuple((direction, int(term[direction])) for direction in self.bounded(term).tolist())


def with_level(term: Ints, direction: int, level: int) -> Ints:
    changed = term.copy()
    changed[direction] = level
    return changed


@kernel
def _count_blockers(chains: Chains, term: Ints, blockers: Ints) -> None:
    for direction in range(len(term)):
        if term[direction] < chains.free[direction]:
            for cell in range(chains.first_cell[direction], chains.end_cell[direction]):
                blockers[cell] += chains.ranks[chains.offsets[direction] + cell] > term[direction]

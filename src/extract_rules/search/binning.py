"""Rows of cells become a box problem, and boxes become terms again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.formulas import Or, Term, dnf
from extract_rules.logic.literals import Literal
from extract_rules.trees.grid import Axis, Grid
from rule_solvers.clock import Clock, check_time
from rule_solvers.problem import MAX_LEVELS, Box, BoxProblem


@dataclass(frozen=True, eq=False)
class Direction:
    """A chain of literals on one axis, tightest first, and the rank of each cell along it."""

    axis: int
    literals: tuple[Literal, ...]
    cell_ranks: NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class RowProblem:
    """A box problem with the literals that its bounds stand for.

    Of the literals that agree on every row one is kept, and those constant on the rows are dropped.
    """

    boxes: BoxProblem
    directions: tuple[Direction, ...]
    row_of: NDArray[np.intp]
    """For each row given, its place among the problem's distinct rows."""

    def term(self, box: Box) -> Term:
        return tuple(self.directions[direction].literals[level] for direction, level in box)

    def formula(self, boxes: Iterable[Box]) -> Or:
        return dnf(self.term(box) for box in boxes)

    def complement(self) -> RowProblem:
        return replace(self, boxes=self.boxes.complement())

    @cached_property
    def first_given(self) -> NDArray[np.intp]:
        """For each distinct row, the first of the rows given that it stands for."""
        return np.unique(self.row_of, return_index=True)[1]

    def ranks(self, cells: NDArray[np.int32]) -> NDArray[np.int16]:
        """The ranks of any rows on the same grid."""
        ranks = [d.cell_ranks[cells[:, d.axis]] for d in self.directions]
        return np.array(ranks, dtype=np.int16).reshape(len(ranks), len(cells))

    def with_rows(self, cells: NDArray[np.int32], wanted: NDArray[np.bool_]) -> RowProblem:
        """The problem with more rows given, in the same directions, and with plain counts."""
        ranks = np.concatenate([self.boxes.ranks, self.ranks(cells)], axis=1)
        wanted = np.concatenate([self.boxes.wanted, wanted])
        keys = np.ascontiguousarray(np.vstack([wanted, ranks]).T)
        whole_rows = keys.view((np.void, keys.strides[0])).ravel()
        _, first, merged = np.unique(whole_rows, return_index=True, return_inverse=True)
        row_of = np.concatenate([merged[self.row_of], merged[len(self.boxes.wanted) :]])
        boxes = BoxProblem(
            ranks.take(first, 1), self.boxes.levels, wanted[first], np.bincount(row_of)
        )
        return RowProblem(boxes, self.directions, row_of)

    def without_made_up_clashes(self) -> RowProblem:
        """Leave out each row that clashes and has no support. Its place in `row_of` becomes -1."""
        clashing = np.concatenate(self.boxes.clashes())
        kept = np.ones(len(self.boxes.wanted), dtype=bool)
        kept[clashing] = self.boxes.support[clashing] > 0
        row_of = np.where(kept, kept.cumsum() - 1, -1)[self.row_of]
        return RowProblem(self.boxes.restricted(kept), self.directions, row_of)

    def summed(self, amounts: NDArray[np.int64]) -> NDArray[np.int64]:
        """For each distinct row, the total of the amounts of the first rows given."""
        totals = np.bincount(self.row_of[: len(amounts)], amounts, len(self.boxes.wanted))
        return totals.astype(np.int64)


def bin_rows(
    grid: Grid,
    letters: Iterable[Literal],
    cells: NDArray[np.int32],
    wanted: NDArray[np.bool_],
    clock: Clock | None = None,
) -> RowProblem:
    """Build the problem of telling the wanted rows from the rest with the letters.

    Raises TimeoutError if it is given a clock, and that expires.
    """
    by_axis: dict[int, list[Literal]] = defaultdict(list)
    for letter in letters:
        by_axis[grid.position[letter.feature]].append(letter)
    directions: list[Direction] = []
    # Rows that no letter separates get one key, built up an axis at a time.
    key = wanted.astype(np.int64)
    span = 2
    for position in sorted(by_axis):
        axis, column = grid.axes[position], cells[:, position].copy()
        occupied = np.bincount(column, minlength=axis.missing_cell + 1) > 0
        found = []
        for direction in axis_directions(position, axis, by_axis[position], occupied):
            if clock is not None:
                check_time(clock)
            found.append(direction)
        if not found:
            continue
        directions += found
        kinds = _distinct(np.column_stack([d.cell_ranks[occupied] for d in found]))
        if span * len(kinds) >= 2**62:
            key, span = np.unique(key, return_inverse=True)[1], len(key)
        key, span = key * len(kinds) + kinds[(occupied.cumsum() - 1)[column]], span * len(kinds)
    _, first, row_of, counts = np.unique(
        key, return_index=True, return_inverse=True, return_counts=True
    )
    ranks = np.empty((len(directions), len(first)), dtype=np.int16)
    distinct_cells = lru_cache(1)(lambda position: cells[first, position])
    for index, direction in enumerate(directions):
        ranks[index] = direction.cell_ranks[distinct_cells(direction.axis)]
    levels = np.array([len(direction.literals) for direction in directions], dtype=np.int32)
    problem = BoxProblem(ranks, levels, wanted[first], counts.astype(np.int64))
    return RowProblem(problem, tuple(directions), row_of)


def _distinct(rows: NDArray[np.int32]) -> NDArray[np.intp]:
    """Each row's place among the distinct ones, in order. Bytes compare faster than records."""
    as_bytes = rows.astype(">u2", order="C").view((np.void, 2 * rows.shape[1])).ravel()
    return np.unique(as_bytes, return_inverse=True)[1]


def axis_directions(
    position: int, axis: Axis, letters: Sequence[Literal], occupied: NDArray[np.bool_]
) -> Iterator[Direction]:
    """Both directions of each chain of an axis's letters, without repeats on the occupied cells."""
    chains: dict[bool, list[Literal]] = defaultdict(list)
    found = []
    for letter in letters:
        if letter.is_threshold and axis.categories is None:
            upper = letter if letter.op == "<=" else letter.negated()
            chains[upper.missing and bool(occupied[-1])].append(upper)
        else:
            found.append(Direction(position, (letter,), (~axis.passing(letter)).astype(np.int32)))
    for missing, chain in chains.items():
        chain.sort(key=lambda letter: letter.threshold)
        for start in range(0, len(chain), MAX_LEVELS):
            found.append(_chain(position, axis, chain[start : start + MAX_LEVELS], missing))
    seen = set()
    for direction in found:
        rising = _without_repeats(direction, occupied)
        levels = len(rising.literals)
        negations = tuple(literal.negated() for literal in reversed(rising.literals))
        for candidate in (rising, Direction(position, negations, levels - rising.cell_ranks)):
            signature = candidate.cell_ranks[occupied].tobytes()
            if levels and signature not in seen:
                seen.add(signature)
                yield candidate


def _chain(position: int, axis: Axis, uppers: list[Literal], missing_passes: bool) -> Direction:
    thresholds = np.array([letter.threshold for letter in uppers])
    ranks = np.searchsorted(thresholds, axis.points).astype(np.int32)
    ranks[-1] = 0 if missing_passes else len(uppers)
    return Direction(position, tuple(uppers), ranks)


def _without_repeats(direction: Direction, occupied: NDArray[np.bool_]) -> Direction:
    """Keep one literal between each two ranks that occur: the middle one, farthest from both."""
    present = np.unique(direction.cell_ranks[occupied])
    kept = (present[:-1] + present[1:] - 1) // 2
    ranks = np.searchsorted(kept, direction.cell_ranks).astype(np.int32)
    return Direction(direction.axis, tuple(direction.literals[level] for level in kept), ranks)

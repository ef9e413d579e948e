"""The inputs that a whole-space rule speaks of, as a finite set of cells.

A *point* is one cell on each axis. A *region* is a set of cells on each axis, stored as one mask
over the cells of all axes laid end to end.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic import formulas
from extract_rules.logic.formulas import And, Formula, Term
from extract_rules.logic.literals import Function, Linear, Literal, columns_of
from extract_rules.logic.space import Assumptions
from extract_rules.search.binning import Direction, axis_directions
from extract_rules.trees.ensemble import LEAF, Ensemble
from extract_rules.trees.grid import Grid
from rule_solvers.clock import Clock, check_time
from rule_solvers.problem import Box

Points: TypeAlias = NDArray[np.int32]
Region: TypeAlias = NDArray[np.bool_]

_REMEMBERED_LITERALS = 4096


@dataclass(frozen=True, eq=False)
class Group:
    """A one-hot group: its axes, and the cell of 0 and of 1 on each."""

    axes: NDArray[np.intp]
    zeros: NDArray[np.int32]
    ones: NDArray[np.int32]
    exhaustive: bool

    def choices(self) -> Points:
        """Every way to fill the group."""
        count = len(self.axes)
        return np.where(np.eye(count + (not self.exhaustive), count), self.ones, self.zeros)


@dataclass(frozen=True, eq=False)
class Witnessed:
    """The only combinations of cells that count as possible on some axes."""

    axes: NDArray[np.intp]
    cells: Points

    @cached_property
    def keys(self) -> set[bytes]:
        return {cells.tobytes() for cells in self.cells}


class Space:
    """The points that the theory allows.

    Nothing here relates a linear test or a function to its columns. `Arithmetic` does that for
    linear tests; for functions, `witnessed` may limit the space to points that are known to exist.
    """

    def __init__(
        self,
        ensemble: Ensemble,
        assumptions: Assumptions,
        witnessed: Witnessed | None = None,
        *,
        letters: Sequence[Literal] | None = None,
        extra: Sequence[Literal] = (),
        clock: Clock | None = None,
    ) -> None:
        """Once `clock` has expired, what is slow to work out raises TimeoutError."""
        self.ensemble, self.assumptions, self.witnessed = ensemble, assumptions, witnessed
        self.letters = ensemble.letters if letters is None else letters
        """The tests that a rule may use."""
        self.extra = extra
        """Further tests that the cells must tell apart, such as those of a rule to check."""
        self.clock = clock or Clock(math.inf)
        theory = assumptions.theory
        stated = [part for line in theory.statements for part in formulas.conjuncts(line.formula)]
        dummies = [name for group in theory.one_hot for name in group.columns]
        tests = [literal for part in stated for literal in formulas.literals(part)]
        tests += [Literal(name, "in", (0.0, 1.0)) for name in dummies]
        tests += extra
        self.grid = Grid(ensemble.features, [*ensemble.letters, *tests]) if tests else ensemble.grid
        self.axes = self.grid.axes
        self.starts = np.cumsum([0, *(axis.missing_cell + 1 for axis in self.axes)])
        self.passing = lru_cache(_REMEMBERED_LITERALS)(partial(_passing, self.grid))
        self.everywhere: Region = np.concatenate(list(map(self._possible, range(len(self.axes)))))
        self.constraints: list[Formula] = []
        """The statements that tie several axes together."""
        for part in [*stated, *(Literal(name, "in", (0.0, 1.0)) for name in dummies)]:
            self._impose(part)
        self.groups = [self._group(group.columns, group.exhaustive) for group in theory.one_hot]

    def on_axis(self, region: Region, axis: int) -> NDArray[np.bool_]:
        """A view of the region's cells on one axis."""
        return region[self.starts[axis] : self.starts[axis + 1]]

    def cells_of(self, axis: int) -> NDArray[np.intp]:
        return np.flatnonzero(self.on_axis(self.everywhere, axis))

    def cell(self, index: int, cell: int) -> Term:
        """Literals that hold together on just this cell of an axis."""
        axis = self.axes[index]
        if cell == axis.missing_cell:
            return (Literal(axis.subject, "missing"),)
        if axis.categories is not None:
            if cell == len(axis.categories):
                return (Literal(axis.subject, "not in", axis.categories),)
            return (Literal(axis.subject, "==", axis.categories[cell]),)
        edges = [-math.inf, *axis.cuts.tolist(), math.inf]
        return Literal(axis.subject, ">", edges[cell]), Literal(axis.subject, "<=", edges[cell + 1])

    def turns(self, point: Points) -> Term:
        """The tests on the point's path through each tree, as they hold there."""
        letters, taken = self.ensemble.letters, {}
        for tree in self.ensemble.trees:
            node = 0
            while (test := int(tree.letter[node])) != LEAF:
                if test not in taken:
                    taken[test] = bool(self.truth(letters[test], point[None])[0])
                node = tree.yes[node] if taken[test] else tree.no[node]
        return tuple(letters[x] if passes else letters[x].negated() for x, passes in taken.items())

    def axes_of(self, formula: Formula) -> set[int]:
        return {self.grid.position[literal.feature] for literal in formulas.literals(formula)}

    def truth(self, formula: Formula, points: Points) -> NDArray[np.bool_]:
        """Whether the formula holds at each point."""
        if isinstance(formula, Literal):
            return self.passing(formula)[points[:, self.grid.position[formula.feature]]]
        conjunction = isinstance(formula, And)
        result = np.full(len(points), conjunction)
        for part in formula.parts:
            value = self.truth(part, points)
            result = result & value if conjunction else result | value
        return result

    def contains(self, region: Region, points: Points) -> NDArray[np.bool_]:
        """Whether each point lies in the region and keeps the theory."""
        kept: NDArray[np.bool_] = np.all(region[points + self.starts[:-1]], axis=1)
        for constraint in self.constraints:
            kept &= self.truth(constraint, points)
        for group in self.groups:
            ones = (points[:, group.axes] == group.ones).sum(axis=1)
            kept &= ones == 1 if group.exhaustive else ones <= 1
        if self.witnessed is not None:
            known = self.witnessed.keys
            kept &= np.array([x.tobytes() in known for x in points[:, self.witnessed.axes]], bool)
        return kept

    @cached_property
    def directions(self) -> tuple[Direction, ...]:
        """The model's letters and their negations, in chains, without repeats or constants."""
        by_axis: dict[int, list[Literal]] = defaultdict(list)
        for letter in self.letters:
            by_axis[self.grid.position[letter.feature]].append(letter)
        found = []
        for index, letters in sorted(by_axis.items()):
            possible = self.on_axis(self.everywhere, index)
            for direction in axis_directions(index, self.axes[index], letters, possible):
                check_time(self.clock)
                found.append(direction)
        return tuple(found)

    @cached_property
    def levels(self) -> NDArray[np.int32]:
        return np.array([len(d.literals) for d in self.directions], dtype=np.int32)

    def ranks(self, points: Points) -> NDArray[np.int32]:
        """Each point's rank in each direction, as directions × points."""
        ranks = [d.cell_ranks[points[:, d.axis]] for d in self.directions]
        return np.array(ranks, dtype=np.int32).reshape(len(ranks), len(points))

    def tightest(self, point: Points) -> Box:
        """The tightest bound in each direction that holds at the point."""
        ranks = self.ranks(point[None])[:, 0]
        return tuple((int(d), int(ranks[d])) for d in np.flatnonzero(ranks < self.levels))

    def where(self, term: Term) -> Region:
        region = self.everywhere.copy()
        for literal in term:
            cells = self.on_axis(region, self.grid.position[literal.feature])
            cells &= self.passing(literal)
        return region

    def term(self, box: Box) -> Term:
        return tuple(self.directions[direction].literals[level] for direction, level in box)

    @cached_property
    def derived(self) -> list[int]:
        """The axes of linear tests and functions."""
        return list(range(len(self.ensemble.features), len(self.axes)))

    def derived_of(self, kind: type[Linear | Function]) -> list[int]:
        return [axis for axis in self.derived if isinstance(self.axes[axis].subject, kind)]

    def sources(self, axis: int) -> list[int]:
        """The axes of the columns that an axis is computed from."""
        return [self.grid.position[name] for name in columns_of(self.axes[axis].subject)]

    @cached_property
    def components(self) -> NDArray[np.intp]:
        """A number for each axis. Axes with different numbers vary independently."""
        return self._joined([*self._ties(), *map(self.axes_of, self.constraints)])

    @cached_property
    def blocks(self) -> NDArray[np.intp]:
        """A number for each axis. Axes with the same number can seldom change one at a time."""
        return self._joined(self._ties())

    def listed(self, most: int) -> Points | None:
        """A point for every input, as far as letters tell inputs apart, unless that is too many."""
        if self.derived:
            return None
        factors = list(self._factors())
        sizes = [len(cells) for _, cells in factors]
        if math.prod(sizes) > most * (8 if self.constraints else 1):
            return None
        points = np.zeros((math.prod(sizes), len(self.axes)), dtype=np.int32)
        rest = np.arange(len(points))
        for axes, cells in factors:
            rest, index = np.divmod(rest, len(cells))
            points[:, axes] = cells[index]
        points = points[self.contains(self.everywhere, points)]
        return points if len(points) <= most else None

    def _factors(self) -> Iterator[tuple[list[int], NDArray[np.integer]]]:
        free = set(range(len(self.axes)))
        for group in self.groups:
            if free.issuperset(group.axes.tolist()):
                free -= set(group.axes.tolist())
                yield group.axes.tolist(), group.choices()
        tested = {direction.axis for direction in self.directions}
        alone = np.bincount(self.components)[self.components] == 1
        for axis in sorted(free):
            idle = alone[axis] and axis not in tested
            yield [axis], self.cells_of(axis)[: 1 if idle else None, None]

    def _ties(self) -> list[Iterable[int]]:
        ties: list[Iterable[int]] = [group.axes.tolist() for group in self.groups]
        ties += [[axis, *self.sources(axis)] for axis in self.derived]
        return ties if self.witnessed is None else [*ties, self.witnessed.axes.tolist()]

    def _joined(self, ties: Iterable[Iterable[int]]) -> NDArray[np.intp]:
        labels = np.arange(len(self.axes))
        for tie in filter(None, map(list, ties)):
            labels[np.isin(labels, labels[tie])] = labels[tie].min()
        return np.unique(labels, return_inverse=True)[1]

    def _possible(self, index: int) -> NDArray[np.bool_]:
        axis, features = self.axes[index], self.ensemble.features
        possible = np.ones(axis.missing_cell + 1, dtype=bool)
        is_refused = index < len(features) and not features[index].accepts_missing
        has_gaps = any(map(self.assumptions.has_gaps, columns_of(axis.subject)))
        possible[-1] = has_gaps and not is_refused
        if axis.categories is not None:
            if axis.subject not in self.assumptions.others:
                possible[self.ensemble.grid.axes[index].missing_cell - 1 : -1] = False
        elif axis.subject in self.assumptions.theory.integers:
            possible[1:-2] = np.floor(axis.cuts[1:]) > axis.cuts[:-1]
        return possible

    def _impose(self, formula: Formula) -> None:
        axes = self.axes_of(formula)
        if len(axes) != 1:
            self.constraints.append(formula)
            return
        cells = self.on_axis(self.everywhere, axes.pop())
        every_cell = np.arange(len(cells), dtype=np.int32)[:, None]
        cells &= self.truth(formula, np.broadcast_to(every_cell, (len(cells), len(self.axes))))

    def _group(self, columns: tuple[str, ...], exhaustive: bool) -> Group:
        axes = np.array([self.grid.position[name] for name in columns])
        cells = np.array([self.axes[axis].cells(np.array([0.0, 1.0])) for axis in axes])
        return Group(axes, cells[:, 0], cells[:, 1], exhaustive)


def _passing(grid: Grid, literal: Literal) -> NDArray[np.bool_]:
    return grid.axis(literal).passing(literal)

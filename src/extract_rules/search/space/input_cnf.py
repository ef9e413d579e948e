"""The input space as clauses: an order encoding of each axis, and the theory."""

from __future__ import annotations

from bisect import bisect_left
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.formulas import And, Formula
from extract_rules.logic.literals import Linear, Literal
from extract_rules.search.space.cell_space import Points, Space
from rule_solvers.clock import Clock, check_time
from rule_solvers.problem import Bound
from rule_solvers.sat.clauses import FALSE, TRUE, Circuit
from rule_solvers.sat.solver import Assignment


class InputCnf:
    """One point of the space, as variables that say "the cell on this axis is at most c"."""

    def __init__(self, space: Space, cnf: Circuit, clock: Clock | None = None) -> None:
        self.space, self.cnf, self._clock = space, cnf, clock or space.clock
        self.cells = [space.cells_of(axis) for axis in range(len(space.axes))]
        self.up_to = [self._order(len(cells)) for cells in self.cells]
        self._defined: dict[Formula, int] = {}
        for constraint in space.constraints:
            cnf.add(self.formula(constraint))
        for group in space.groups:
            ones = [self.cell(*pair) for pair in zip(group.axes, group.ones, strict=True)]
            cnf.at_most_one(ones)
            if group.exhaustive:
                cnf.add(*ones)
        for axis in space.derived_of(Linear):
            gap = cnf.any_of(self.missing(source) for source in space.sources(axis))
            cnf.add(-gap, self.missing(axis))
            cnf.add(gap, -self.missing(axis))
        if space.witnessed is not None:
            cnf.add(self.one_of(space.witnessed.axes, space.witnessed.cells))

    def formula(self, formula: Formula) -> int:
        """A literal that is true exactly where the formula is."""
        if formula not in self._defined:
            if isinstance(formula, Literal):
                defined = self._literal(formula)
                self._defined[formula.negated()] = -defined
            else:
                join = self.cnf.all_of if isinstance(formula, And) else self.cnf.any_of
                defined = join(map(self.formula, formula.parts))
            self._defined[formula] = defined
        return self._defined[formula]

    def bound(self, bound: Bound) -> int:
        direction, level = bound
        return self.formula(self.space.directions[direction].literals[level])

    def among(self, axis: int, wanted: NDArray[np.bool_]) -> int:
        """A literal that is true where the axis's cell is one of those wanted."""
        padded = np.concatenate([[False], wanted[self.cells[axis]], [False]])
        runs = np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)
        up_to = self.up_to[axis]
        return self.cnf.any_of(self.cnf.all_of([-up_to[a], up_to[b]]) for a, b in runs)

    def cell(self, axis: int, cell: int) -> int:
        return self.among(axis, np.arange(self.space.axes[axis].missing_cell + 1) == cell)

    def edges(self, axis: int, cell: int) -> tuple[int, int]:
        """Literals for "at least this cell" and "at most this cell", which must be possible."""
        place = int(np.searchsorted(self.cells[axis], cell))
        return -self.up_to[axis][place], self.up_to[axis][place + 1]

    def at(self, axes: NDArray[np.intp], cells: Points) -> list[int]:
        """Literals that together fix the cell on each of the axes."""
        return [edge for pair in zip(axes, cells, strict=True) for edge in self.edges(*pair)]

    def one_of(self, axes: NDArray[np.intp], choices: Points) -> int:
        return self.cnf.any_of(self.cnf.all_of(self.at(axes, cells)) for cells in choices)

    def point(self, model: Assignment) -> Points:
        """The point that a solution stands for."""
        places = (bisect_left(up_to, True, key=model.__contains__) - 1 for up_to in self.up_to)
        found = [cells[place] for cells, place in zip(self.cells, places, strict=True)]
        return np.array(found, dtype=np.int32)

    def _literal(self, literal: Literal) -> int:
        index = self.space.grid.position[literal.feature]
        axis = self.space.axes[index]
        if not literal.is_threshold or axis.categories is not None:
            return self.among(index, axis.passing(literal))
        if literal.op == ">":
            return -self.formula(literal.negated())
        # An axis can have many thousand thresholds, so they are looked up, not tried on each cell.
        last = axis.last_cell_below(literal.threshold)
        below = self.up_to[index][np.searchsorted(self.cells[index], last, side="right")]
        return self.cnf.any_of([below, self.missing(index)]) if literal.missing else below

    def _order(self, count: int) -> list[int]:
        """Item i says that the cell is among the first i."""
        check_time(self._clock)
        up_to = [FALSE, *(self.cnf.new() for _ in range(count - 1)), TRUE]
        self.cnf.extend((-lower, higher) for lower, higher in pairwise(up_to))
        if not count:
            self.cnf.add(FALSE)
        return up_to

    def missing(self, axis: int) -> int:
        is_possible = self.space.axes[axis].missing_cell in self.cells[axis][-1:]
        return -self.up_to[axis][-2] if is_possible else FALSE

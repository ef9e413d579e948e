"""Whether real numbers bear out a point's cells on the linear tests and their columns."""

from __future__ import annotations

import numpy as np

from extract_rules.logic.literals import Linear, Literal
from extract_rules.search.space.cell_space import Points, Space
from rule_solvers.clock import Clock


class LinearCheck:
    """The edges of cells as inequalities over the columns, for Z3's exact arithmetic."""

    def __init__(self, space: Space) -> None:
        from rule_solvers.sat.smt import Smt

        self.space, self.smt = space, Smt()
        whole = space.assumptions.theory.integers
        numbers: dict[str, int] = {}
        self.sums: dict[int, list[tuple[int, float]]] = {}
        for axis in space.derived_of(Linear):
            subject = space.axes[axis].subject
            assert isinstance(subject, Linear)
            for name, _ in subject.weights:
                if name not in numbers:
                    numbers[name] = self.smt.number(whole=name in whole)
                    self.sums[space.grid.position[name]] = [(numbers[name], 1.0)]
            self.sums[axis] = [(numbers[name], weight) for name, weight in subject.weights]
        self._edges: dict[tuple[int, int], dict[int, Literal]] = {}

    def clash(self, point: Points, clock: Clock) -> list[Literal]:
        """Literals, true at the point, that no numbers satisfy together; else nothing."""
        edges: dict[int, Literal] = {}
        for axis in self.sums:
            if (cell := int(point[axis])) != self.space.axes[axis].missing_cell:
                edges |= self._edges_of(axis, cell)
        if self.smt.solve(list(edges), clock):
            return []
        return [edges[proposition] for proposition in self.smt.minimal_core(clock)]

    def _edges_of(self, axis: int, cell: int) -> dict[int, Literal]:
        """The cell's lower and upper edge, where it has them, by their propositions."""
        if (axis, cell) not in self._edges:
            space, weights = self.space, self.sums[axis]
            cuts, (lower, upper) = space.axes[axis].cuts.tolist(), space.cell(axis, cell)
            edges = {self.smt.at_most(weights, cuts[cell]): upper} if cell < len(cuts) else {}
            if cell and axis in space.derived:
                edges[-self.smt.at_most(weights, cuts[cell - 1])] = lower
            elif cell:
                # A column holds floats, and none lies between a cut and the next float.
                least = float(np.nextafter(cuts[cell - 1], np.inf))
                edges[self.smt.at_most([(number, -1.0) for number, _ in weights], -least)] = lower
            self._edges[axis, cell] = edges
        return self._edges[axis, cell]

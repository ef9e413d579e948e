"""The compiled search, asked about the checker's own boxes."""

from __future__ import annotations

from typing import Any

import numpy as np

from extract_rules.check.checker import CellSets, Longs, Mask
from extract_rules.check.replay import stored
from extract_rules.logic.table import Table
from extract_rules.problem.setting import Setting
from extract_rules.search.space.cell_space import Space
from extract_rules.search.space.proving import in_tests
from extract_rules.search.space.space_problem import SpaceProblem
from extract_rules.trees.target import TreeTarget
from rule_solvers.clock import Clock
from rule_solvers.reach.cells import Ints, Region
from rule_solvers.reach.point_finder import PointFinder
from rule_solvers.reach.sum_search import Step


class BoxSearch:
    """Both have the same columns and cells, but each numbers them in its own way."""

    def __init__(self, setting: Setting, target: TreeTarget, cells: CellSets) -> None:
        space = Space(target.ensemble, setting.assumptions)
        self._problem, self._cells = SpaceProblem(setting, space, target, seed=0), cells
        own, columns = np.zeros(cells.width, np.intp), self._problem.columns
        each, values = np.arange(len(cells.owner)), {}
        for name, column in cells.column.items():
            own[column] = columns.column_of[space.grid.position[name]]
            values[name] = cells.points[name][
                (each - cells.starts[column]) * (cells.owner == column)
            ]
        self._own = columns.points(space.grid.cells(Table(values, len(each))))[
            each, own[cells.owner]
        ]
        self._back, possible = np.zeros(columns.starts[-1], np.int64), each[cells.everything]
        self._back[self._own[possible]] = possible

    def finder(self, *, inside: bool) -> PointFinder:
        return self._problem.side_search(inside).finder

    def region(self, box: Mask) -> Region:
        region = np.bincount(self._own[box], minlength=len(self._back)) > 0
        return region & self._problem.columns.inputs.possible

    def cells_of(self, point: Ints) -> Longs:
        return np.sort(self._back[point])

    def proof(self, box: Mask, clock: Clock, work: float, *, inside: bool) -> list[Any] | None:
        """None if the box has an input on that side. Raises UndecidedError if `work` runs out."""
        logs: list[list[Step]] = []
        if self.finder(inside=inside).find(self.region(box), clock, work, (), logs) is not None:
            return None
        return [[stored(in_tests(self._problem.columns, x)) for x in steps] for steps in logs]

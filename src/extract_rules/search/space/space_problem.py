"""The space, the model on it, and a side_search for each side of one class's boundary.

A named function is a black box, so its letters are taken to vary freely. That *wide* space holds
every input, and a rule that is sound on it is sound. But some of its points may not exist, so
they can prove neither a lower bound nor that a term ever holds. Those come from the *narrow*
space, of the points for which an input is known. Without functions the two are the same.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np

from extract_rules.logic.literals import Function, columns_of
from extract_rules.logic.table import Table
from extract_rules.problem.setting import Setting
from extract_rules.search.space.cell_space import Points, Space, Witnessed
from extract_rules.search.space.columns import Columns
from extract_rules.search.space.input_solver import InputSolver
from extract_rules.search.space.sampling import Sampler
from extract_rules.search.space.side_search import SideSearch
from extract_rules.search.space.sides import Side
from extract_rules.trees.predictor import Predictor
from extract_rules.trees.target import TreeTarget
from rule_solvers.clock import Clock

FUNCTIONS_NOTE = (
    "Nothing is assumed about the values of the named functions, so a shorter rule that relies on "
    "them may exist. Stating in a theory how they bear on the other tests may settle it."
)

_TRIED_INPUTS = 50_000
_MOST_WITNESSES = 5_000


class SpaceProblem:
    """The searches are made when first needed, and keep what they have learnt."""

    def __init__(self, setting: Setting, space: Space, target: TreeTarget, seed: int) -> None:
        self.setting, self.space, self.target = setting, space, target
        self.predictor, self.seed = target.predictor, seed
        if space.grid is not self.predictor.grid:
            self.predictor = Predictor(target.ensemble, space.grid)
        self.sampler = Sampler(space, seed)
        self._side_searches: dict[bool, SideSearch] = {}

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.space, self.predictor.forest)

    def side_search(self, inside: bool) -> SideSearch:
        """The side_search of the class's own inputs, or of all the others."""
        if inside not in self._side_searches:
            side = Side(self.space, self.predictor, self.target, inside)
            self._side_searches[inside] = SideSearch(side, lambda: self.columns, self.seed)
        return self._side_searches[inside]

    def sample(self, count: int, *, inside: bool) -> Points:
        """Those of some random points, and of the user's rows, that lie on one side."""
        space = self.space
        drawn = self.sampler.draw(space.everywhere, min(count, self.predictor.batch), 0.3)
        points = np.concatenate([drawn[space.contains(space.everywhere, drawn)], self.rows])
        return points[self.side_search(inside).side.holds(points)]

    @cached_property
    def rows(self) -> Points:
        """The user's rows that lie in the space."""
        rows = self.setting.rows
        if rows is None:
            return np.empty((0, len(self.space.axes)), dtype=np.int32)
        grid = self.space.grid
        points = self.setting.cells if grid is self.setting.grid else grid.cells(rows)
        return points[self.space.contains(self.space.everywhere, points)]


@dataclass(frozen=True)
class SpaceProblems:
    """The wide space and the narrow one."""

    wide: SpaceProblem
    narrow: SpaceProblem

    @property
    def exact(self) -> bool:
        return self.wide is self.narrow


def space_problems(
    setting: Setting, target: TreeTarget, seed: int, clock: Clock, exclude: Collection[str] = ()
) -> SpaceProblems:
    """No rule may test a column in `exclude`."""
    letters = [x for x in target.ensemble.letters if set(columns_of(x.feature)).isdisjoint(exclude)]
    new_space = partial(Space, target.ensemble, setting.assumptions, letters=letters, clock=clock)
    wide = SpaceProblem(setting, new_space(), target, seed)
    space = wide.space
    functions = space.derived_of(Function)
    if not functions:
        return SpaceProblems(wide, wide)
    axes = np.flatnonzero(np.isin(space.components, space.components[functions]))
    every_input = _every_input(wide, axes.tolist())
    inputs = wide.sampler.random_inputs(_TRIED_INPUTS) if every_input is None else every_input
    points = np.concatenate([space.grid.cells(inputs), wide.rows])
    # The other components are independent, and need only be valid.
    solver = InputSolver(space)
    somewhere = solver.find([], clock)
    if somewhere is not None:
        points = np.where(np.isin(np.arange(len(space.axes)), axes), points, somewhere)
    cells = np.unique(points[space.contains(space.everywhere, points)][:, axes], axis=0)
    is_complete = every_input is not None and len(cells) <= _MOST_WITNESSES
    cells = wide.sampler.random.permutation(cells)[:_MOST_WITNESSES]
    known = new_space(Witnessed(axes, cells))
    narrow = SpaceProblem(setting, known, target, seed)
    if is_complete:
        return SpaceProblems(narrow, narrow)
    is_all = solver.find([-solver.inputs.one_of(axes, cells)], clock) is None
    return SpaceProblems(wide, wide if is_all else narrow)


def _every_input(problem: SpaceProblem, axes: list[int]) -> Table | None:
    """Every combination of values on these axes, if the columns among them have few."""
    space = problem.space
    columns = [axis for axis in axes if axis not in space.derived]
    choices = [_every_value(space, axis) for axis in columns]
    if not all(choices) or math.prod(map(len, choices)) > _TRIED_INPUTS:
        return None
    combinations = list(product(*choices))
    table = dict(problem.sampler.random_inputs(len(combinations)).columns)
    for axis, values in zip(columns, zip(*combinations, strict=True), strict=True):
        name = space.ensemble.features[axis].name
        table[name] = np.array(values, dtype=table[name].dtype)
    return Table(table, len(combinations))


def _every_value(space: Space, index: int) -> list[Any]:
    """The values that a column can take, or nothing if they are too many."""
    axis, values = space.axes[index], []
    edges = [-math.inf, *axis.cuts.tolist(), math.inf]
    for cell in space.cells_of(index):
        if axis.categories is not None and cell == len(axis.categories):
            return []
        if axis.categories is not None or cell == axis.missing_cell:
            values.append(axis.points[cell])
        elif math.nextafter(edges[cell], math.inf) == edges[cell + 1]:
            values.append(edges[cell + 1])
        elif axis.subject in space.assumptions.theory.integers and (
            edges[cell + 1] - edges[cell] <= _TRIED_INPUTS
        ):
            values += range(math.floor(edges[cell]) + 1, math.floor(edges[cell + 1]) + 1)
        else:
            return []
    return values

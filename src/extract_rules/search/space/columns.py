"""A space and its trees as the integers that the compiled search reads.

An axis is a column, except that a one-hot group is one column, with a cell for each of its choices.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic import formulas
from extract_rules.logic.formulas import And, Formula, Or
from extract_rules.logic.literals import Linear, Literal
from extract_rules.search.space.cell_space import Group, Points, Space
from rule_solvers.clock import check_time
from rule_solvers.kernels.forest import PackedForest
from rule_solvers.reach.cells import (
    Branch,
    Constraint,
    Ints,
    Junction,
    Listed,
    Region,
    Threshold,
    laid_out,
)
from rule_solvers.reach.sum_search import Inputs
from rule_solvers.reach.sums import Forest
from rule_solvers.terms.language import TermLanguage

_Value = TypeVar("_Value", bound=np.generic)


class Columns:
    """Its tests are the model's letters, those of the theory, and the space's `extra` ones."""

    def __init__(self, space: Space, forest: PackedForest) -> None:
        self.space = space
        uses = Counter(axis for group in space.groups for axis in group.axes.tolist())
        merged = [g for g in space.groups if all(uses[axis] == 1 for axis in g.axes.tolist())]
        self.column_of = np.full(len(space.axes), -1, dtype=np.intp)
        self._choices: dict[int, NDArray[np.int32]] = {}
        """For each dummy of a merged group: its own cell in each cell of the group's column."""
        for column, group in enumerate(merged):
            self.column_of[group.axes] = column
            self._choices |= dict(zip(group.axes.tolist(), group.choices().T, strict=True))
        self._alone = np.flatnonzero(self.column_of < 0)
        self.column_of[self._alone] = len(merged) + np.arange(len(self._alone))
        self._merged = merged
        sizes = [len(g.axes) + (not g.exhaustive) for g in merged]
        sizes += np.diff(space.starts)[self._alone].tolist()

        overlapping = (_as_formula(space, group) for group in space.groups if group not in merged)
        stated = [*space.constraints, *overlapping, *_of_derived_axes(space)]
        literals = [*space.ensemble.letters, *space.extra, *formulas.literals(And(tuple(stated)))]
        literals = list(dict.fromkeys([*literals, *_edges_in_sums(space)]))
        is_listed = np.arange(len(sizes)) < len(merged)
        check_time(space.clock)
        for literal in literals:
            axis = space.grid.position[literal.feature]
            is_ordered = literal.is_threshold or literal.op in ("missing", "present")
            if not is_ordered or space.axes[axis].categories:
                is_listed[self.column_of[axis]] = True
        tests = []
        for literal in literals:
            check_time(space.clock)
            tests.append(self._test(literal, is_listed))
        cells, numbers = laid_out(sizes, [test for test, _ in tests])
        check_time(space.clock)
        self.starts = cells.starts
        self._outcomes: dict[Literal, Branch] = {}
        self._literals: dict[int, Literal] = {}
        for literal, number, (_, agrees) in zip(literals, numbers.tolist(), tests, strict=True):
            self._outcomes[literal] = Branch(number, agrees)
            self._literals[number] = literal

        check_time(space.clock)
        letters = [self._outcomes[letter] for letter in space.ensemble.letters]
        letter, yes, no = forest.nodes.T
        self.is_swapped = np.array([*(not x.passes for x in letters), False])[letter]
        """The nodes whose test is the negation of their letter."""
        trees = Forest(
            forest.roots,
            np.array([*(x.test for x in letters), -1], dtype=np.int32)[letter],
            np.where(self.is_swapped, no, yes),
            np.where(self.is_swapped, yes, no),
        )
        # A statement within one column only removes cells, which leaves the column independent.
        self._kept, constraints = np.ones(self.starts[-1], dtype=bool), []
        for formula in stated:
            columns = {int(self.column_of[axis]) for axis in space.axes_of(formula)}
            if len(columns) == 1:
                self._impose(formula, columns.pop())
            else:
                constraints.append(self.constraint(formula))
        self.inputs = Inputs(cells, self.region(space.everywhere), tuple(constraints), trees)

    @cached_property
    def language(self) -> TermLanguage:
        space = self.space
        components = np.empty(len(self.starts) - 1, dtype=np.intp)
        components[self.column_of] = space.components
        directions = [
            (int(self.column_of[d.axis]), self.on_column(d.axis, d.cell_ranks), len(d.literals))
            for d in space.directions
        ]
        return TermLanguage(self.starts, self.inputs.possible, components, directions)

    def on_column(self, axis: int, values: NDArray[_Value]) -> NDArray[_Value]:
        """Values for the cells of an axis, as values for those of its column."""
        return values[self._choices[axis]] if axis in self._choices else values

    def region(self, on_axes: NDArray[np.bool_]) -> Region:
        space = self.space
        groups = [on_axes[g.choices() + space.starts[g.axes]].all(axis=1) for g in self._merged]
        is_alone = np.repeat(self.column_of >= len(self._merged), np.diff(space.starts))
        return np.asarray(np.concatenate([*groups, on_axes[is_alone]]) & self._kept)

    def points(self, on_axes: Points) -> Ints:
        """Points on the axes, which must keep the groups, as points in the columns."""
        points = np.empty((len(on_axes), len(self.starts) - 1), dtype=np.int32)
        points[:, len(self._merged) :] = on_axes[:, self._alone]
        for column, group in enumerate(self._merged):
            ones = on_axes[:, group.axes] == group.ones
            points[:, column] = np.where(ones.any(axis=1), ones.argmax(axis=1), len(group.axes))
        return np.asarray(points + self.starts[:-1])

    def on_axes(self, point: Ints) -> Points:
        own = point - self.starts[:-1]
        cells = own[self.column_of]
        for column, group in enumerate(self._merged):
            is_one = np.arange(len(group.axes)) == own[column]
            cells[group.axes] = np.where(is_one, group.ones, group.zeros)
        return cells

    def constraint(self, formula: Formula) -> Constraint:
        if not isinstance(formula, Literal):
            return Junction(isinstance(formula, And), tuple(map(self.constraint, formula.parts)))
        # Where no value is missing, a printed rule no longer says where one would go.
        for literal in (formula, replace(formula, missing=not formula.missing)):
            if literal in self._outcomes:
                return self._outcomes[literal]
            if (opposite := self._outcomes.get(literal.negated())) is not None:
                return Branch(opposite.test, not opposite.passes)
        raise KeyError(formula)

    def literal(self, outcome: Branch) -> Literal:
        literal = self._literals[outcome.test]
        return literal if self._outcomes[literal] == outcome else literal.negated()

    def _impose(self, formula: Formula, column: int) -> None:
        point, on_axes = self.starts[:-1].copy(), []
        cells = range(self.starts[column], self.starts[column + 1])
        for cell in cells:
            point[column] = cell
            on_axes.append(self.on_axes(point))
        self._kept[cells] &= self.space.truth(formula, np.array(on_axes))

    def _test(self, literal: Literal, is_listed: Region) -> tuple[Threshold | Listed, bool]:
        """The test, and whether it passes where the literal holds, or where it does not."""
        index = self.space.grid.position[literal.feature]
        axis, column = self.space.axes[index], int(self.column_of[index])
        if is_listed[column]:
            passing = self.on_column(index, axis.passing(literal))
            agrees = 2 * int(passing.sum()) <= len(passing)
            return Listed(column, np.flatnonzero(passing == agrees)), agrees
        agrees = literal.op in ("<=", "missing")
        last = axis.last_cell_below(literal.threshold) if literal.is_threshold else -1
        return Threshold(column, last, literal.missing == agrees), agrees


def _as_formula(space: Space, group: Group) -> Formula:
    ones = [Literal(space.axes[axis].subject, "==", 1.0) for axis in group.axes]
    clauses = [Or((a.negated(), b.negated())) for a, b in combinations(ones, 2)]
    return And((*clauses, *[Or(tuple(ones))] * group.exhaustive))


def _of_derived_axes(space: Space) -> list[Formula]:
    """A sum is missing just when one of its columns is. Functions may be limited to witnesses."""
    stated: list[Formula] = []
    for axis in space.derived_of(Linear):
        total = Literal(space.axes[axis].subject, "missing")
        parts = tuple(Literal(space.axes[x].subject, "missing") for x in space.sources(axis))
        stated += [Or((total.negated(), *parts)), *(Or((total, x.negated())) for x in parts)]
    if (known := space.witnessed) is not None:
        terms = (
            [
                x
                for axis, cell in zip(known.axes, cells, strict=True)
                for x in space.cell(axis, cell)
            ]
            for cells in known.cells
        )
        stated.append(formulas.dnf(terms))
    return stated


def _edges_in_sums(space: Space) -> list[Literal]:
    """The tests that `Arithmetic` may find to clash."""
    axes = [axis for total in space.derived_of(Linear) for axis in (total, *space.sources(total))]
    return [x for axis in axes for cell in space.cells_of(axis) for x in space.cell(axis, cell)]

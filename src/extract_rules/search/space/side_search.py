"""Look for a point on one side of the model's decision, or prove that there is none."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property

from extract_rules.logic import formulas
from extract_rules.logic.formulas import And, Formula, Or
from extract_rules.logic.literals import Linear, Literal
from extract_rules.search.space.arithmetic import LinearCheck
from extract_rules.search.space.cell_space import Points
from extract_rules.search.space.columns import Columns
from extract_rules.search.space.input_solver import InputSolver
from extract_rules.search.space.sides import Side
from extract_rules.search.space.vote_cnf import VoteCnf
from rule_solvers.clock import Clock, UndecidedError
from rule_solvers.reach.cells import Constraint, Ints
from rule_solvers.reach.point_finder import PointFinder
from rule_solvers.reach.sum_search import Step
from rule_solvers.sat.clauses import TooLargeError

_MISSES_BEFORE_SHARPENING = 3
_MOST_NODES_FOR_SAT = 300_000
_LONG_FORMULA = 100


def until_stopped() -> AbstractContextManager[None]:
    """Leave the block quietly when time runs out, or the question outgrows the solver."""
    return suppress(TimeoutError, TooLargeError, UndecidedError)


class SideSearch:
    """Every point that it returns has been put to the model's own arithmetic.

    None means proved: there is no such point. Its methods raise what `until_stopped` catches.
    """

    def __init__(self, side: Side, columns: Callable[[], Columns], seed: int) -> None:
        self.side, self.space, self._columns, self._seed = side, side.space, columns, seed
        self._arithmetic = LinearCheck(self.space) if self.space.derived_of(Linear) else None

    @cached_property
    def finder(self) -> PointFinder:
        inputs = self._columns().inputs
        return PointFinder(inputs, self.side.sums, self, self._seed, self.space.clock)

    @cached_property
    def by_sat(self) -> SatSeeker:
        return SatSeeker(self.side)

    def twin(self) -> SideSearch:
        """The same, for another thread."""
        return SideSearch(self.side, self._columns, self._seed + 1)

    def where(self, formula: Formula, clock: Clock) -> Points | None:
        """A point of this side where a formula of the space's tests holds."""
        # Only SAT learns clauses, which is what a long formula needs.
        if formulas.size(formula) > _LONG_FORMULA and not _is_term(formula):
            with suppress(TooLargeError):
                return self.by_sat.solve([self.by_sat.condition(formula, clock)], clock)
        return self.search(formula, clock)

    def search(
        self,
        formula: Formula,
        clock: Clock,
        work: float = math.inf,
        proofs: list[list[Step]] | None = None,
    ) -> Points | None:
        """As `where`, by the compiled search, which adds a proof for each of the side's groups."""
        columns = self._columns()
        parts = formula.parts if isinstance(formula, And) else (formula,)
        region = self.space.where(tuple(x for x in parts if isinstance(x, Literal)))
        also = [columns.constraint(x) for x in parts if not isinstance(x, Literal)]
        point = self.finder.find(columns.region(region), clock, work, also, proofs)
        return None if point is None else columns.on_axes(point)

    def accepts(self, point: Ints) -> bool:
        points, space = self._columns().on_axes(point)[None], self.space
        is_found = self.side.holds(points)[0] and space.contains(space.everywhere, points)[0]
        return bool(is_found) and not self._clash(points[0])

    def lemma(self, point: Ints) -> Constraint:
        on_axes = self._columns().on_axes(point)
        cause = self._clash(on_axes) or self.space.turns(on_axes)
        return self._columns().constraint(Or(tuple(literal.negated() for literal in cause)))

    def _clash(self, point: Points) -> list[Literal]:
        return self._arithmetic.clash(point, self.space.clock) if self._arithmetic else []


class SatSeeker:
    """The same question by SAT. It adds votes badly, but keeps what it learns of a formula."""

    def __init__(self, side: Side) -> None:
        self.side, self.space = side, side.space
        self._encoded: tuple[InputSolver, VoteCnf] | None = None
        self._misses = 0
        self._is_too_large = len(side.forest.nodes) > _MOST_NODES_FOR_SAT

    @property
    def effort(self) -> int:
        """The solver's work so far."""
        return 0 if self._encoded is None else self._encoded[0].sat.effort

    def condition(self, formula: Formula, clock: Clock) -> int:
        """The SAT literal that stands for a formula in `solve`."""
        return self._encoding(clock)[0].inputs.formula(formula)

    def core(self, clock: Clock) -> set[int]:
        """After None from `solve`: the conditions that the proof used."""
        return self._encoding(clock)[0].sat.core()

    def solve(self, conditions: Sequence[int], clock: Clock) -> Points | None:
        """A point of this side that meets all the conditions."""
        solver, vote = self._encoding(clock)
        while True:
            point = solver.find(conditions, clock)
            if point is None or self.side.holds(point[None])[0]:
                return point
            vote.bar(point)
            self._misses += 1
            if self._misses >= _MISSES_BEFORE_SHARPENING:
                vote.sharpen(clock)

    def _encoding(self, clock: Clock) -> tuple[InputSolver, VoteCnf]:
        if self._encoded is None:
            if self._is_too_large:
                raise TooLargeError
            try:
                solver = InputSolver(self.space)
                self._encoded = solver, VoteCnf(self.side, solver.inputs, clock)
            except TooLargeError:
                self._is_too_large = True
                raise
        return self._encoded


def _is_term(formula: Formula) -> bool:
    return isinstance(formula, And) and all(isinstance(x, Literal) for x in formula.parts)

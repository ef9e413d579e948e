"""Find a point of the space that meets some conditions, or prove that there is none."""

from __future__ import annotations

from collections.abc import Sequence

from extract_rules.logic.literals import Linear
from extract_rules.search.space.arithmetic import LinearCheck
from extract_rules.search.space.cell_space import Points, Space
from extract_rules.search.space.input_cnf import InputCnf
from rule_solvers.clock import Clock
from rule_solvers.sat.clauses import Circuit
from rule_solvers.sat.solver import Assignment, Solver


class InputSolver:
    """A SAT solver over the space, which learns from Z3 how linear tests bear on one another."""

    def __init__(self, space: Space, clock: Clock | None = None) -> None:
        """Setting up keeps to the space's clock, unless another is given."""
        self.cnf = Circuit()
        self.sat = Solver(self.cnf)
        self.inputs = InputCnf(space, self.cnf, clock)
        self._arithmetic = LinearCheck(space) if space.derived_of(Linear) else None

    def find(
        self, assumed: Sequence[int], clock: Clock, effort: int | None = None
    ) -> Points | None:
        """A point where the literals hold, or None if there is none."""
        model = self.solve(assumed, clock, effort)
        return None if model is None else self.inputs.point(model)

    def solve(
        self, assumed: Sequence[int], clock: Clock, effort: int | None = None
    ) -> Assignment | None:
        """As `Solver.solve`, but only models that some real numbers bear out count."""
        while (model := self.sat.solve(assumed, clock, effort)) is not None and self._arithmetic:
            clash = self._arithmetic.clash(self.inputs.point(model), clock)
            if not clash:
                break
            self.cnf.add(*(-self.inputs.formula(edge) for edge in clash))
        return model

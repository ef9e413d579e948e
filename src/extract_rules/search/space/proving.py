"""Settle a claim about every input with the compiled search, and hand over the proof."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from extract_rules.check import proofs
from extract_rules.check.claims import Claim
from extract_rules.check.refuter import Refuter
from extract_rules.logic import formulas
from extract_rules.logic.formulas import Formula, Term
from extract_rules.logic.literals import Literal
from extract_rules.logic.table import Table
from extract_rules.problem.setting import Setting
from extract_rules.search.space.cell_space import Space
from extract_rules.search.space.columns import Columns
from extract_rules.search.space.space_problem import SpaceProblem
from extract_rules.trees.target import TreeTarget, on_trees
from rule_solvers.clock import Clock, UndecidedError
from rule_solvers.reach.cells import Branch
from rule_solvers.reach.sum_search import Step

_MOST_WORK = 4_000_000_000
"""A longer search's proof would fill the memory."""


def prover_in(problem: Callable[[], SpaceProblem]) -> proofs.Prover:
    """For formulas of the problem's own tests."""

    def prove(required: Formula, clock: Clock, *, inside: bool) -> proofs.Proof | Term:
        logs: list[list[Step]] = []
        try:
            point = problem().side_search(inside).search(required, clock, _MOST_WORK, logs)
        except UndecidedError:
            raise TimeoutError from None
        if point is not None:
            return problem().space.turns(point)
        return [[in_tests(problem().columns, step) for step in steps] for steps in logs]

    return prove


def prover_for(
    setting: Setting, target: TreeTarget, tests: Sequence[Literal], clock: Clock
) -> proofs.Prover:
    """For formulas of these tests."""

    @cache
    def problem() -> SpaceProblem:
        space = Space(target.ensemble, setting.assumptions, extra=tests, clock=clock)
        return SpaceProblem(setting, space, target, seed=0)

    return prover_in(problem)


def counterexample(setting: Setting, claim: Claim, clock: Clock) -> Table | None:
    """What a `Refuter` finds, for a claim with any tests at all."""
    target, tests = on_trees(claim.target), list(formulas.literals(claim.formula))
    return Refuter(setting, target, prover_for(setting, target, tests, clock))(claim, clock)


def in_tests(columns: Columns, step: Step) -> proofs.Step:
    if step is None:
        return None
    if isinstance(step, Branch):
        return columns.literal(step)
    amounts = np.where(columns.is_swapped[step.nodes, None], step.amounts[:, ::-1], step.amounts)
    return proofs.Tolls(step.weights, step.nodes, amounts)

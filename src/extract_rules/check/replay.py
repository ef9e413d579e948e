"""Replay a proof about every input, with the checker of proof files and none of the search."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from extract_rules.check import premises
from extract_rules.check.checker import Json, ProofSpace, require
from extract_rules.check.checker import RejectedError as BadProofError
from extract_rules.check.proofs import Proof, Step, Tolls
from extract_rules.logic import formulas
from extract_rules.logic.formulas import And, Formula
from extract_rules.logic.literals import Literal
from extract_rules.problem.setting import Setting
from extract_rules.trees.ensemble import Ensemble
from extract_rules.trees.grid import Grid
from extract_rules.trees.target import TreeTarget
from rule_solvers.clock import Clock, check_time

__all__ = ["BadProofError", "Replay", "can_replay", "stored"]


class Replay:
    """For a model and a theory with no linear tests or functions.

    `tests` are those of the formulas and the proofs, where they are not the model's or theory's.
    """

    def __init__(
        self, setting: Setting, target: TreeTarget, tests: Sequence[Literal], clock: Clock
    ) -> None:
        self._target, ensemble = target, target.ensemble
        check_time(clock)
        given = premises.given_space(setting, ensemble)
        self._space = ProofSpace(given, map(premises.plain, tests), lambda: check_time(clock))
        self._grid = Grid(ensemble.features, [*ensemble.letters, *tests])
        self._groups: dict[bool, list[Json]] = {}

    def tells_apart(self, test: Literal) -> bool:
        """Whether the test is constant on each cell."""
        axis = self._grid.axis(test)
        if axis.categories is not None:
            return set(test.members) <= set(axis.categories)
        return bool(np.isin(Grid([], [test]).axes[0].cuts, axis.cuts).all())

    def check(self, required: Formula, proof: Proof, clock: Clock, *, inside: bool) -> None:
        """Raise BadProofError unless it shows that no input on that side satisfies `required`."""
        if inside not in self._groups:
            self._groups[inside] = premises.given_side(self._target, clock, inside=inside)
        require(len(proof) == len(self._groups[inside]), "a group of inequalities has no proof")

        def in_time(steps: Sequence[Step]) -> Iterator[Any]:
            for step in steps:
                check_time(clock)
                yield stored(step)

        for group, steps in zip(self._groups[inside], proof, strict=True):
            for leaves in self._space.refute(premises.plain(required), group, in_time(steps)):
                is_across = premises.holds_at(self._target, leaves) != inside
                require(is_across, "a part that is said to be empty is not")


def stored(step: Step) -> Json | None:
    """As a proof file holds it: each turn that has a toll, as its distance from the last."""
    if not isinstance(step, Tolls):
        return None if step is None else premises.plain(step)
    turns, tolls = (2 * step.nodes[:, None] + [0, 1]).ravel(), step.amounts.ravel()
    paid = np.flatnonzero(tolls)
    paid = paid[np.argsort(turns[paid], kind="stable")]
    return {"weights": step.weights, "turns": np.diff(turns[paid], prepend=0), "tolls": tolls[paid]}


def can_replay(setting: Setting, ensemble: Ensemble, formula: Formula) -> bool:
    stated = [line.formula for line in setting.assumptions.theory.statements]
    tests = [*ensemble.letters, *formulas.literals(And((formula, *stated)))]
    return all(isinstance(test.feature, str) for test in tests)

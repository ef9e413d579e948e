"""What a rule describes: a yes-or-no function of the input.

On rows a target is a mask, and the searches need nothing else. For every input it is also an "or"
of "and"s of inequalities over trees, with the model's own arithmetic to settle near ties.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.logic.literals import Value
from extract_rules.logic.rule_record import TargetName
from extract_rules.logic.table import Table
from extract_rules.trees.class_size import class_formula_log10
from extract_rules.trees.predictor import Predictor
from extract_rules.trees.rounding import Inequality, outranks

Inequalities: TypeAlias = list[tuple[Inequality, ...]]
"""They hold where all of those in some tuple do."""


class Target(ABC):
    """A target on rows. A new one needs a `name` and a `mask`."""

    name: TargetName | None
    """The target in words; None for a class, which its label names."""
    label: Value = True
    judges_any_row = True
    """False if `mask` knows only the user's own rows, and cannot be asked about made-up ones."""
    why_rows_only = "it is not a function of some trees"

    @abstractmethod
    def mask(self, rows: Table) -> NDArray[np.bool_]:
        """The rows on which the target holds."""

    def outcomes(self, rows: Table) -> list[Value]:
        """What the model says of each row, to show beside a counterexample."""
        return list(self.mask(rows).tolist())

    def original_outcomes(self, rows: Table) -> list[Value] | None:
        """As `outcomes`, by the source library's own `predict`, if that can be asked."""
        return None

    def formula_log10(self) -> float | None:
        """A bound on the literals in the model's own formula for it, as a power of ten."""
        return None


class TreeTarget(Target):
    """A target that the totals of some trees decide, so that it can be proved for every input."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor, self.ensemble = predictor, predictor.ensemble

    @abstractmethod
    def decide(self, totals: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Where the target holds, in the model's own arithmetic, given rows of undivided totals."""

    def margins(self, totals: NDArray[np.float64]) -> NDArray[np.float64]:
        """Roughly how firmly it holds: a guide for the searches, from which nothing is proved."""
        return np.where(self.decide(totals), 1.0, -1.0)

    @abstractmethod
    def inequalities(self, *, inside: bool) -> Inequalities:
        """These hold wherever the target does or, if not `inside`, wherever it does not."""

    def mask(self, rows: Table) -> NDArray[np.bool_]:
        return self.decide(self.predictor.totals(self.predictor.grid.cells(rows)))


class ClassTarget(TreeTarget):
    """The model predicts the class with this index."""

    name = None

    def __init__(
        self,
        predictor: Predictor,
        index: int,
        original: Callable[[Table], NDArray[np.intp]] | None = None,
    ) -> None:
        super().__init__(predictor)
        self.index, self.label, self._original = index, self.ensemble.classes[index], original

    def mask(self, rows: Table) -> NDArray[np.bool_]:
        return np.asarray(self.predictor.on_rows(rows) == self.index)

    def decide(self, totals: NDArray[np.float64]) -> NDArray[np.bool_]:
        return np.asarray(self.ensemble.vote.winners(totals) == self.index)

    def margins(self, totals: NDArray[np.float64]) -> NDArray[np.float64]:
        if totals.shape[1] == 2:
            return np.asarray(totals[:, self.index] - totals[:, 1 - self.index])
        best_rival = np.delete(totals, self.index, axis=1).max(axis=1, initial=-np.inf)
        return np.asarray(totals[:, self.index] - best_rival)

    def inequalities(self, *, inside: bool) -> Inequalities:
        forest, vote = self.predictor.forest, self.ensemble.vote
        rivals = [other for other in range(len(self.ensemble.classes)) if other != self.index]
        if inside:
            return [tuple(outranks(forest, vote, self.index, rival) for rival in rivals)]
        return [(outranks(forest, vote, rival, self.index),) for rival in rivals]

    def outcomes(self, rows: Table) -> list[Value]:
        return [self.ensemble.classes[index] for index in self.predictor.on_rows(rows)]

    def original_outcomes(self, rows: Table) -> list[Value] | None:
        if self._original is None:
            return None
        return [self.ensemble.classes[index] for index in self._original(rows)]

    def formula_log10(self) -> float | None:
        return class_formula_log10(self.ensemble, self.index)


def on_trees(target: Target) -> TreeTarget:
    """The target, provided that a claim about every input can be proved of it."""
    if not isinstance(target, TreeTarget):
        words = "the model gives a class" if target.name is None else target.name.words
        raise InputError(
            f"only rows can show where {words}, because {target.why_rows_only}: give `data`, and "
            "leave out `scope`"
        )
    return target

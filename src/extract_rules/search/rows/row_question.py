"""A question about rows as the problem that the searches solve, within the user's limits."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.language import Language
from extract_rules.logic.literals import Literal
from extract_rules.logic.table import Table
from extract_rules.problem.letters import letters_in
from extract_rules.problem.setting import Setting
from extract_rules.search.binning import RowProblem, bin_rows
from extract_rules.search.rows.neighbours import CLOSE, WIDE, made_up_rows
from extract_rules.search.rows.weights import WholeWeights, as_counts
from extract_rules.trees.grid import Grid
from extract_rules.trees.target import Target
from rule_solvers.problem import BoxProblem


@dataclass(frozen=True, eq=False)
class RowQuestion:
    setting: Setting
    target: Target
    language: Language
    weighs_errors: bool
    """False for an exact rule, which weights cannot change."""

    @property
    def rows(self) -> Table:
        assert self.setting.rows is not None
        return self.setting.rows

    @cached_property
    def letters(self) -> tuple[Literal, ...]:
        return letters_in(self.language, self.setting)

    @cached_property
    def problem(self) -> RowProblem:
        setting = self.setting
        cells = setting.cells if self._grid is setting.grid else self._grid.cells(self.rows)
        problem = bin_rows(self._grid, self.letters, cells, setting.mask(self.target))
        return self._limited(problem, self._counts)

    def sample(self, count: int, seed: int) -> RowProblem:
        """Some of the rows. They have less support to give, so none is asked of a term."""
        kept = np.sort(np.random.default_rng(seed).choice(len(self.rows), count, replace=False))
        cells, wanted = self._grid.cells(self.rows.take(kept)), self.setting.mask(self.target)[kept]
        problem = bin_rows(self._grid, self.letters, cells, wanted)
        return replace(
            problem, boxes=replace(problem.boxes, max_length=self.language.max_term_size)
        )

    def weight(self, count: int) -> int | float:
        """One of the problem's counts, in the user's own weights."""
        exact: Fraction = count * self._counts.unit
        return int(exact) if exact.denominator == 1 else float(exact)

    @property
    def rounds_weights(self) -> bool:
        return self._counts.is_rounded

    def probes(self, seed: int, effort: float) -> BoxProblem:
        """Made-up rows alone, to choose among equal rules by. `effort` is at most 1."""
        made = made_up_rows(self.setting, self.problem, CLOSE, seed, effort)
        ranks = self.problem.ranks(self._grid.cells(made))
        ones = np.ones(len(made), np.int64)
        return BoxProblem(ranks, self.problem.boxes.levels, self._answers(made), ones)

    def with_neighbours(self, seed: int) -> RowProblem:
        """The problem with made-up rows added. They count as errors, and never as support."""
        setting, seen = self.setting, self.problem
        if self.letters is not setting.letters:
            # Rows are near as the model sees them, whatever the rule may test.
            seen = bin_rows(setting.grid, setting.letters, setting.cells, setting.mask(self.target))
        made = made_up_rows(setting, seen, WIDE, seed)
        says = self._answers(made)
        problem = self.problem.with_rows(self._grid.cells(made), says)
        weights = self.rows.weights
        if weights is not None and made.weights is not None:
            weights = np.concatenate([weights, made.weights])
        counts = self._as_counts(weights, np.concatenate([setting.mask(self.target), says]))
        return self._limited(problem, counts)

    def _answers(self, made: Table) -> NDArray[np.bool_]:
        """A theory may leave no rows, and a model need not accept an empty table."""
        return self.target.mask(made) if len(made) else np.zeros(0, dtype=bool)

    @cached_property
    def _grid(self) -> Grid:
        if self.language.cuts == "model":
            return self.setting.grid
        return Grid(self.setting.features, self.letters)

    @cached_property
    def _counts(self) -> WholeWeights:
        return self._as_counts(self.rows.weights, self.setting.mask(self.target))

    def _as_counts(
        self, weights: NDArray[np.float64] | None, wanted: NDArray[np.bool_]
    ) -> WholeWeights:
        if not self.weighs_errors:
            return as_counts(None, wanted, balanced=False)
        return as_counts(weights, wanted, balanced=self.language.balanced)

    def _limited(self, problem: RowProblem, counts: WholeWeights) -> RowProblem:
        boxes = replace(
            problem.boxes,
            counts=problem.summed(counts.counts),
            unweighted=problem.summed(np.ones(len(self.rows), np.int64)),
            max_length=self.language.max_term_size,
            min_support=self.language.min_support or 0,
        )
        return replace(problem, boxes=boxes)

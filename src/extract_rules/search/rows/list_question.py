"""The model's answers on rows as the problem that the list searches solve."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.formulas import Term
from extract_rules.logic.literals import Literal
from extract_rules.search.binning import Direction, RowProblem, bin_rows
from extract_rules.trees.grid import Grid
from rule_solvers.lists.problem import Floats, ListProblem, Terms


@dataclass(frozen=True, eq=False)
class ListQuestion:
    problem: ListProblem
    chains: tuple[Direction, ...]

    @classmethod
    def of(
        cls,
        grid: Grid,
        letters: Iterable[Literal],
        cells: NDArray[np.int32],
        answers: Floats,
        weights: Floats,
        support: Floats,
        classes: int,
    ) -> ListQuestion:
        """Rows that no letter tells apart, and that have one answer, become one."""
        binned = bin_rows(grid, letters, cells, np.zeros(len(cells), dtype=bool))
        kept = _one_of_each_pair(binned.directions)
        distinct, codes = np.unique(answers, return_inverse=True)
        keys = binned.row_of * len(distinct) + codes
        _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
        # Sums of squares lose their digits far from zero.
        centre = 0.0 if classes else float(np.average(answers, weights=weights))
        problem = ListProblem(
            np.ascontiguousarray(binned.boxes.ranks[kept][:, binned.row_of[first]]),
            binned.boxes.levels[kept],
            answers[first] - centre,
            np.asarray(np.bincount(merged, weights), dtype=float),
            np.asarray(np.bincount(merged, support), dtype=float),
            classes,
        )
        return cls(problem, tuple(binned.directions[index] for index in kept))

    @classmethod
    def for_rule(cls, rows: RowProblem, penalty: float = 1.0) -> ListQuestion:
        """A DNF for the wanted rows. To hold on another costs `penalty` times a miss."""
        boxes, kept = rows.boxes, _one_of_each_pair(rows.directions)
        weights = boxes.counts * np.where(boxes.wanted, 1.0, penalty)
        problem = ListProblem(
            boxes.ranks[kept],
            boxes.levels[kept],
            boxes.wanted.astype(float),
            weights.astype(float),
            boxes.support.astype(float),
            2,
            boxes.max_length,
            boxes.min_support,
            is_rule=True,
        )
        return cls(problem, tuple(rows.directions[index] for index in kept))

    def limited(self, max_length: int | None, min_support: int | None) -> ListQuestion:
        problem = replace(self.problem, max_length=max_length, min_support=min_support or 0)
        return replace(self, problem=problem)

    def terms(self, found: Terms) -> list[Term]:
        def literal(chain: int, level: int, is_negated: bool) -> Literal:
            test = self.chains[chain].literals[level]
            return test.negated() if is_negated else test

        return [tuple(literal(*test) for test in sorted(term)) for term in found]


def _one_of_each_pair(directions: Sequence[Direction]) -> list[int]:
    """A direction is followed by that of its negations, unless that was met before."""
    kept: list[int] = []
    for index, direction in enumerate(directions):
        if not kept or directions[kept[-1]].literals[0] != direction.literals[-1].negated():
            kept.append(index)
    return kept

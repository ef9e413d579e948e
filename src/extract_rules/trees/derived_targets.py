"""Targets that are made from answers, or from other targets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.features import Feature
from extract_rules.logic.literals import Value
from extract_rules.logic.rule_record import TargetName
from extract_rules.logic.table import Table
from extract_rules.trees.joining import Joined, as_read_by
from extract_rules.trees.predictor import Predictor
from extract_rules.trees.rounding import Inequality
from extract_rules.trees.target import Inequalities, Target, TreeTarget, on_trees
from extract_rules.wording import value_text

_MOST_DOUBLINGS = 4
"""Models that are further apart in scale share splits but not scores."""


class Answered(Target):
    """An answer passes a test: a black box's class or number, or one recorded in the table."""

    name: TargetName | None = None

    def __init__(
        self,
        answers: Callable[[Table], NDArray[Any]],
        test: Callable[[NDArray[Any]], NDArray[np.bool_]],
        why_rows_only: str,
        *,
        judges_any_row: bool,
    ) -> None:
        self._answers, self._test, self.judges_any_row = answers, test, judges_any_row
        self.why_rows_only = why_rows_only

    def mask(self, rows: Table) -> NDArray[np.bool_]:
        return np.asarray(self._test(self._answers(rows)), dtype=bool)

    def outcomes(self, rows: Table) -> list[Value]:
        return list(self._answers(rows).tolist())


class Rest(Target):
    """Wherever another target does not hold."""

    name: TargetName | None = None

    def __init__(self, other: Target) -> None:
        self._other, self.judges_any_row = other, other.judges_any_row
        self.why_rows_only = other.why_rows_only

    def mask(self, rows: Table) -> NDArray[np.bool_]:
        return ~self._other.mask(rows)

    def outcomes(self, rows: Table) -> list[Value]:
        return self._other.outcomes(rows)

    def original_outcomes(self, rows: Table) -> list[Value] | None:
        return self._other.original_outcomes(rows)


class _TreeRest(Rest, TreeTarget):
    _other: TreeTarget

    def __init__(self, other: TreeTarget) -> None:
        Rest.__init__(self, other)
        TreeTarget.__init__(self, other.predictor)

    def decide(self, totals: NDArray[np.float64]) -> NDArray[np.bool_]:
        return ~self._other.decide(totals)

    def margins(self, totals: NDArray[np.float64]) -> NDArray[np.float64]:
        return -self._other.margins(totals)

    def inequalities(self, *, inside: bool) -> Inequalities:
        return self._other.inequalities(inside=not inside)


def rest_of(target: Target) -> Target:
    return _TreeRest(target) if isinstance(target, TreeTarget) else Rest(target)


@dataclass(frozen=True, eq=False)
class Decider:
    """A model as a target for each decision that it can make. Exactly one holds on any input."""

    targets: Sequence[Target]
    features: Sequence[Feature]

    def masks(self, rows: Table) -> NDArray[np.bool_]:
        own = as_read_by(self.features, rows)
        return np.array([target.mask(own) for target in self.targets])


class Differs(Target):
    """Two deciders disagree or, given `only`, the first makes that decision and the second not."""

    name: TargetName | None = None

    def __init__(self, first: Decider, second: Decider, only: int | None) -> None:
        self._sides, self._only = (first, second), only
        self.judges_any_row = all(side.targets[0].judges_any_row for side in self._sides)
        for target in (first.targets[0], second.targets[0]):
            if not isinstance(target, TreeTarget):
                self.why_rows_only = target.why_rows_only

    def mask(self, rows: Table) -> NDArray[np.bool_]:
        return self._differ(*(side.masks(rows) for side in self._sides))

    def outcomes(self, rows: Table) -> list[Value]:
        return _paired(*(x.targets[0].outcomes(as_read_by(x.features, rows)) for x in self._sides))

    def original_outcomes(self, rows: Table) -> list[Value] | None:
        first, second = (
            x.targets[0].original_outcomes(as_read_by(x.features, rows)) for x in self._sides
        )
        return None if first is None or second is None else _paired(first, second)

    def _differ(self, first: NDArray[np.bool_], second: NDArray[np.bool_]) -> NDArray[np.bool_]:
        if self._only is None:
            return np.asarray((first != second).any(axis=0))
        return np.asarray(first[self._only] & ~second[self._only])


def _paired(first: Sequence[Value], second: Sequence[Value]) -> list[Value]:
    return [f"{value_text(a)} against {value_text(b)}" for a, b in zip(first, second, strict=True)]


class TreesDiffer(Differs, TreeTarget):
    """The same of two tree models, on their joined ensemble. `alike`: they are known never to."""

    def __init__(
        self, first: Decider, second: Decider, only: int | None, joined: Joined, *, alike: bool
    ) -> None:
        Differs.__init__(self, first, second, only)
        TreeTarget.__init__(self, Predictor(joined.ensemble))
        self._joined, self._alike = joined, alike
        self._trees = [[on_trees(target) for target in side.targets] for side in self._sides]
        self._asked = range(len(first.targets)) if only is None else [only]

    def decide(self, totals: NDArray[np.float64]) -> NDArray[np.bool_]:
        parts = zip(self._trees, np.hsplit(totals, [self._joined.width]), strict=True)
        return self._differ(*(np.array([x.decide(own) for x in side]) for side, own in parts))

    def inequalities(self, *, inside: bool) -> Inequalities:
        # Rounding outward leaves every near tie open, so equal models must be told by their form.
        if self._alike:
            return [] if inside else [()]
        if not inside and self._only is not None:
            return self._of(0, self._only, inside=False) + self._of(1, self._only, inside=True)
        return [
            ours + theirs
            for i in self._asked
            for ours, theirs in product(
                self._of(0, i, inside=True), self._of(1, i, inside=not inside)
            )
        ]

    def _of(self, side: int, decision: int, *, inside: bool) -> Inequalities:
        groups = self._trees[side][decision].inequalities(inside=inside)
        return [tuple(self._spread(side, x) for x in group) for group in groups]

    def _spread(self, side: int, inequality: Inequality) -> Inequality:
        """One model's inequality, over the nodes of the joined trees."""
        gains = np.zeros(len(self.predictor.forest.nodes), dtype=np.int64)
        gains[self._joined.nodes(side)] = inequality.gains * self._scales[side]
        return replace(inequality, gains=gains, level=inequality.level * self._scales[side])

    @cached_property
    def _scales(self) -> tuple[int, int]:
        """Powers of two that make a leaf of a shared tree count the same in both models."""
        nodes = [self._joined.nodes(side) for side in (0, 1)]
        _, *shared = np.intersect1d(nodes[0], nodes[1], assume_unique=True, return_indices=True)
        weights = []
        for side, places in zip(self._trees, shared, strict=True):
            found = (x for group in side[0].inequalities(inside=True) for x in group)
            weights.append(next((float(np.abs(x.gains[places]).sum()) for x in found), 0.0))
        power = round(float(np.log2(weights[0] / weights[1]))) if all(weights) else 0
        power = power if abs(power) <= _MOST_DOUBLINGS else 0
        return 2 ** max(0, -power), 2 ** max(0, power)

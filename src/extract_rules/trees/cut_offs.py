"""Targets on a model's numbers: a probability past a cut-off, or a prediction in a range."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.logic.literals import Value
from extract_rules.logic.rule_record import TargetName
from extract_rules.logic.table import Table
from extract_rules.trees.link import Crossing, CutOff, Numbers
from extract_rules.trees.predictor import Predictor
from extract_rules.trees.rounding import Inequality, passes_level
from extract_rules.trees.target import Inequalities, Target, TreeTarget
from extract_rules.wording import value_text


class OutputTarget(Target):
    """One of the model's numbers passes every cut-off. On its own, this is a target on rows."""

    why_rows_only = "each probability of this model depends on the trees of every class"

    def __init__(
        self,
        predictor: Predictor,
        output: int,
        cut_offs: tuple[CutOff, ...],
        name: TargetName,
        original: Callable[[Table], Numbers] | None,
    ) -> None:
        self.predictor, self.ensemble = predictor, predictor.ensemble
        self.output, self.cut_offs, self.name, self._original = output, cut_offs, name, original

    def passes(self, numbers: Numbers) -> NDArray[np.bool_]:
        return np.asarray(np.all([cut.holds(numbers) for cut in self.cut_offs], axis=0))

    def mask(self, rows: Table) -> NDArray[np.bool_]:
        return self.passes(self.predictor.outputs(rows)[:, self.output])

    def outcomes(self, rows: Table) -> list[Value]:
        return list(self.predictor.outputs(rows)[:, self.output].tolist())

    def original_outcomes(self, rows: Table) -> list[Value] | None:
        return None if self._original is None else self._original(rows)[:, self.output].tolist()


class CurveTarget(OutputTarget, TreeTarget):
    """The same where the number is monotone in one total, so that it holds between two levels."""

    def decide(self, totals: NDArray[np.float64]) -> NDArray[np.bool_]:
        return self.passes(self.ensemble.link.curves[self.output](totals))

    def margins(self, totals: NDArray[np.float64]) -> NDArray[np.float64]:
        total = totals[:, self.ensemble.link.curves[self.output].total]
        # A cut-off that is never crossed has an infinite level.
        leads = [
            (total - np.clip(x.low, -1e15, 1e15)) * (1 if x.above else -1) for x in self._crossings
        ]
        return np.asarray(np.min(leads, axis=0))

    def inequalities(self, *, inside: bool) -> Inequalities:
        sides = [
            self._side(crossing, upper=crossing.above == inside) for crossing in self._crossings
        ]
        return [tuple(sides)] if inside else [(side,) for side in sides]

    @cached_property
    def _crossings(self) -> list[Crossing]:
        curve = self.ensemble.link.curves[self.output]
        found = [(curve.crossing(cut.is_high), cut.operator != "<") for cut in self.cut_offs]
        return [x._replace(above=x.above == wants_high) for x, wants_high in found]

    def _side(self, crossing: Crossing, *, upper: bool) -> Inequality:
        total = self.ensemble.link.curves[self.output].total
        level = crossing.low if upper else crossing.high
        side = passes_level(self.predictor.forest, self.ensemble.vote, total, level, upper=upper)
        return replace(side, doubt=side.doubt + max(crossing.high - crossing.low, 0.0))


def probability_target(
    predictor: Predictor,
    index: int,
    threshold: float,
    original: Callable[[Table], Numbers] | None = None,
    *,
    reached: bool = True,
) -> OutputTarget:
    """`predict_proba` of the class with this index is at least the threshold or, if not `reached`,
    less. It is a `TreeTarget` where the model allows that. `original` is `Model.original_outputs`.

    Call `cross_check` with `probabilities=True` first.
    """
    ensemble = predictor.ensemble
    if not ensemble.link.curves:
        raise InputError(f"{ensemble.link.refusal}: leave out `threshold`")
    cut_off = CutOff(">=" if reached else "<", float(threshold))
    name = TargetName(f"the probability of {value_text(ensemble.classes[index])} is {cut_off}")
    kind = CurveTarget if ensemble.link.joint is None else OutputTarget
    return kind(predictor, index, (cut_off,), name, original)


def range_target(
    predictor: Predictor,
    above: float | None,
    below: float | None,
    original: Callable[[Table], Numbers] | None = None,
) -> CurveTarget:
    """A regressor predicts more than `above` and less than `below`. One of them may be None."""
    cut_offs = (
        *([] if above is None else [CutOff(">", float(above))]),
        *([] if below is None else [CutOff("<", float(below))]),
    )
    name = TargetName(f"the model predicts {' and '.join(map(str, cut_offs))}")
    return CurveTarget(predictor, 0, cut_offs, name, original)

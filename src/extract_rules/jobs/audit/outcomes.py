"""What an audit compares between two inputs, and what the trees must do for it to fall."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import SelfCheckError
from extract_rules.logic.literals import Value
from extract_rules.logic.table import Table
from extract_rules.problem.setting import Setting
from extract_rules.trees.cut_offs import CurveTarget
from extract_rules.trees.ensemble import LEAF, Ensemble
from extract_rules.trees.link import Curve, CutOff, Interpolation, Step
from extract_rules.trees.rounding import Inequality, Rounding
from extract_rules.trees.vote import Vote
from extract_rules.trees.wrapped_votes import CutOffVote, MeanVote

_MOST_TOTALS = 4_000_000


@dataclass(frozen=True, eq=False)
class Fall:
    """One way for the outcome to be lower at a second input than at a first.

    The totals, weighted by `signs`, then fall too, or rise by no more than rounding and `window`.
    """

    signs: NDArray[np.float64]
    keeps_order: bool
    """Whether, to the last bit, it takes some total that moves against its sign."""
    window: float = 0.0
    first: tuple[Inequality, ...] = ()
    second: tuple[Inequality, ...] = ()
    """What holds at each input."""


class Outcome(ABC):
    """A number for each input: a regressor's prediction, or one that stands for a decision."""

    words = "the prediction"
    trusts_library = False
    """Whether `falls` takes it as given that a function such as `exp` never decreases."""

    def __init__(self, setting: Setting) -> None:
        self.setting, self.ensemble = setting, setting.ensemble

    def under(self, setting: Setting) -> Self:
        """The same outcome, in another space."""
        other = copy.copy(self)
        other.setting = setting
        return other

    @abstractmethod
    def of(self, totals: NDArray[np.float64]) -> NDArray[Any]:
        """The outcome, in the model's own arithmetic, given rows of undivided totals."""

    @abstractmethod
    def falls(self) -> list[Fall]:
        """Wherever the outcome falls, one of these does."""

    @abstractmethod
    def _answers(self, rows: Table) -> NDArray[Any] | None:
        """What the source library says, if it can be asked."""

    @abstractmethod
    def _own_answers(self, rows: Table) -> NDArray[Any]: ...

    @abstractmethod
    def _of_answers(self, answers: NDArray[Any]) -> NDArray[Any]: ...

    def _shown(self, answer: Any) -> Value:
        # The digits of a float32 are those that tell it from its neighbours.
        return float(str(answer))

    def by_library(self, rows: Table) -> tuple[NDArray[Any], list[Value]] | None:
        """The outcomes by the library's own code, if it can be asked, and the first two answers."""
        answers = self._answers(rows)
        if answers is None:
            return None
        return self._of_answers(answers), list(map(self._shown, answers[:2]))

    def replay(self, pair: Table) -> tuple[tuple[Value, Value], bool]:
        """The answers for two inputs of different outcomes, and whether the library gave them."""
        own, original = self._own_answers(pair), self._answers(pair)
        answers = own if original is None else original
        ours, theirs = (np.diff(self._of_answers(x).astype(float))[0] for x in (own, answers))
        if not ours or np.sign(ours) != np.sign(theirs):
            raise SelfCheckError(f"the model gives a pair {answers.tolist()}, not {own.tolist()}")
        return (self._shown(answers[0]), self._shown(answers[1])), original is not None


class ClassOutcome(Outcome):
    """Whether the model predicts the class with this index or, with none, which it predicts."""

    def __init__(self, setting: Setting, index: int | None) -> None:
        super().__init__(setting)
        self._index = index
        self.words = "the class" if index is None else f"class {self.ensemble.classes[index]}"

    def of(self, totals: NDArray[np.float64]) -> NDArray[Any]:
        return self._of_answers(self.ensemble.vote.winners(totals))

    def falls(self) -> list[Fall]:
        vote, count = self.ensemble.vote, len(self.ensemble.classes)
        keeps_order = type(vote).winners is Vote.winners
        if isinstance(vote, MeanVote):
            keeps_order = all(member.weight >= 0 for member in vote.members)
        if isinstance(vote, CutOffVote):
            order = _order_at(self.ensemble, vote.curve, vote.cut_off)
            keeps_order, self.trusts_library = order is not False, order is None
        found, units = [], np.eye(count)
        for lost in range(count) if self._index is None else [self._index]:
            target = self.setting.class_target(lost)
            (first,) = target.inequalities(inside=True)
            rivals = [other for other in range(count) if other != lost]
            for rival, second in zip(rivals, target.inequalities(inside=False), strict=True):
                if self._index is not None or rival < lost:
                    found.append(Fall(units[lost] - units[rival], keeps_order, 0.0, first, second))
        return found

    def _answers(self, rows: Table) -> NDArray[Any] | None:
        original = self.setting.model.original
        is_asked = original is not None and self.setting.assumptions.vote == "model"
        return original(rows) if original is not None and is_asked else None

    def _own_answers(self, rows: Table) -> NDArray[Any]:
        return self.setting.predictor.on_rows(rows)

    def _of_answers(self, answers: NDArray[Any]) -> NDArray[Any]:
        return answers if self._index is None else (answers == self._index).astype(np.intp)

    def _shown(self, answer: Any) -> Value:
        return self.ensemble.classes[int(answer)]


class NumberOutcome(Outcome):
    """A regressor's prediction, or the probability of the class with the index `output`."""

    def __init__(self, setting: Setting, output: int = 0) -> None:
        super().__init__(setting)
        self._output = output

    def of(self, totals: NDArray[np.float64]) -> NDArray[Any]:
        link = self.ensemble.link
        return self._of_answers(link(totals)[:, self._output] if link.joint else self.curve(totals))

    def numbers(self, rows: Table) -> NDArray[np.float64]:
        return np.asarray(self._own_answers(rows), dtype=float)

    def at(self, totals: NDArray[np.float64]) -> NDArray[np.float64]:
        """The number at some values of the one total that it reads."""
        return np.asarray(Curve(0, self.curve.steps)(totals[:, None]), dtype=float)

    @cached_property
    def totals_reached(self) -> tuple[float, float]:
        """That total stays between these."""
        model, total = self.ensemble, self.curve.total
        leaves = [tree.scores[tree.letter == LEAF, total] for tree in model.trees]
        base, slack = model.vote.base[total], Rounding.of(model).tolerance
        return base + sum(map(min, leaves)) - slack, base + sum(map(max, leaves)) + slack

    @cached_property
    def span(self) -> float:
        """No two of the numbers differ by more."""
        if self.ensemble.link.joint:
            return 1.0
        return float(np.nan_to_num(np.ptp(self.at(np.array(self.totals_reached)))))

    def falls(self) -> list[Fall]:
        steps = self.curve.steps
        self.trusts_library = any(isinstance(x, Step) and not x.is_exact for x in steps)
        rises = sum(step.falls for step in steps) % 2 == 0
        return [Fall(self._signs(rises=rises), keeps_order=True)]

    @cached_property
    def curve(self) -> Curve:
        return self.ensemble.link.curves[self._output]

    def _signs(self, *, rises: bool) -> NDArray[np.float64]:
        is_read = np.arange(len(self.ensemble.vote.base)) == self.curve.total
        return np.where(is_read, 1.0 if rises else -1.0, 0.0)

    def _answers(self, rows: Table) -> NDArray[Any] | None:
        original = self.setting.model.original_outputs
        return None if original is None else original(rows)[:, self._output]

    def _own_answers(self, rows: Table) -> NDArray[Any]:
        return self.setting.predictor.outputs(rows)[:, self._output]

    def _of_answers(self, answers: NDArray[Any]) -> NDArray[Any]:
        return answers


class CutOffOutcome(NumberOutcome):
    """Whether a probability, or a regressor's prediction, passes its cut-offs."""

    def __init__(self, setting: Setting, target: CurveTarget) -> None:
        super().__init__(setting, target.output)
        self._target, self.words = target, target.name.words if target.name else self.words

    def falls(self) -> list[Fall]:
        target, found = self._target, []
        (first,) = target.inequalities(inside=True)
        for cut_off, second in zip(target.cut_offs, target.inequalities(inside=False), strict=True):
            low, high, above = self.curve.crossing(cut_off.is_high)
            order = _order_at(self.ensemble, self.curve, cut_off)
            self.trusts_library |= order is None
            signs = self._signs(rises=above == (cut_off.operator != "<"))
            window = high - low if high > low else 0.0
            found.append(Fall(signs, order is not False, window, first, second))
        return found

    def _of_answers(self, answers: NDArray[Any]) -> NDArray[Any]:
        return self._target.passes(answers).astype(np.intp)


def _order_at(ensemble: Ensemble, curve: Curve, cut_off: CutOff) -> bool | None:
    """Whether the curve crosses the cut-off only once, on the totals that the trees can reach.

    Every total in doubt is tried. None if those are too many, and only a library function is.
    """
    low, high, above = curve.crossing(cut_off.is_high)
    if high < low:
        return True
    totals = _totals_between(ensemble, curve.total, low, high)
    if totals is None:
        return False if any(isinstance(step, Interpolation) for step in curve.steps) else None
    is_past = cut_off.is_high(Curve(0, curve.steps)(totals[:, None])) == above
    return bool((is_past[:-1] <= is_past[1:]).all())


def _totals_between(
    ensemble: Ensemble, total: int, low: float, high: float
) -> NDArray[np.float64] | None:
    """Rising numbers that include every value of one total in the range, unless too many."""
    vote = ensemble.vote
    if not math.isfinite(high - low):
        return None
    nearest = np.dtype(vote.precision).type(min(abs(low), abs(high)) if low * high > 0 else 0.0)
    step = float(np.spacing(nearest)) / 2
    if not isinstance(vote, MeanVote):
        # A rounded sum of multiples of a power of two is such a multiple too.
        leaves = [tree.scores[tree.letter == LEAF, total] for tree in ensemble.trees]
        scores = np.concatenate([*leaves, [vote.base[total]]])
        fractions, powers = np.frexp(scores[scores != 0])
        digits = np.abs(fractions * 2.0**53).astype(np.int64)
        step = max(step, float(np.ldexp(digits & -digits, powers - 53).min(initial=1.0)))
    if not step or (high - low) / step > _MOST_TOTALS:
        return None
    multiples = np.arange(math.floor(low / step), math.ceil(high / step) + 1) * step
    return multiples.astype(vote.precision).astype(np.float64)

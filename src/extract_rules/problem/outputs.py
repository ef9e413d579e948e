"""All that a model says of a row, as one answer: a class, a band or a number."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.logic.literals import Value
from extract_rules.logic.table import Table
from extract_rules.problem.sources import Trees
from extract_rules.problem.targets import Problem
from extract_rules.trees.derived_targets import rest_of
from extract_rules.trees.target import Target
from extract_rules.wording import number_text, value_text


@dataclass(frozen=True, eq=False)
class Outputs:
    labels: tuple[Value, ...]
    """None for numbers."""
    of: Callable[[Table], NDArray[np.float64]]
    """Each row's number, or the index of its label."""
    judges_any_row: bool
    words: str
    """What the answers are."""


def outputs_of(problem: Problem, label: object, bands: Sequence[float] = ()) -> Outputs:
    source, asked = problem.sources[0], problem.targeting
    can_ask = isinstance(source, Trees) or getattr(source, "judges_any_row", False)
    is_plain = len(problem.sources) == 1 and asked.threshold is None and not asked.is_range
    judge = "the model" if source.model.surrogacy is None else "the surrogate"
    if bands and not is_plain:
        raise InputError("`bands` cuts the model's own numbers: leave out the other decision")
    if bands:
        numbers, edges = problem.numbers(label), list(map(number_text, bands))
        inner = (f"{low} to {high}" for low, high in pairwise(edges))
        what = f"{judge}'s prediction"
        if source.classes:
            what = f"{judge}'s probability of {value_text(problem.asked(label)[-1].label)}"
        return Outputs(
            (f"below {edges[0]}", *inner, f"{edges[-1]} or more"),
            lambda rows: np.searchsorted(bands, numbers(rows), side="right").astype(float),
            can_ask,
            f"the band of {what}",
        )
    if is_plain and not source.classes:
        return Outputs((), problem.numbers(label), can_ask, f"{judge}'s prediction")
    if is_plain and label is not None:
        raise InputError("a list answers for every class: leave out `label`, or ask for a rule")
    targets, words = problem.decisions(label), f"{judge}'s class"
    labels = tuple(target.label for target in targets)
    if len(problem.sources) > 1:
        (target,) = problem.asked(label)
        targets, labels = [rest_of(target), target], (False, True)
    if (name := targets[-1].name) is not None:
        words = f"whether {name.words}"
    return Outputs(labels, partial(decided, targets), targets[-1].judges_any_row, words)


def decided(targets: Sequence[Target], rows: Table) -> NDArray[np.float64]:
    """The index of the target that holds on each row. One past the last, if none does."""
    masks = [*(target.mask(rows) for target in targets), np.ones(len(rows), dtype=bool)]
    return np.asarray(np.argmax(masks, axis=0), dtype=np.float64)

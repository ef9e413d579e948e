"""What is asked of a study: one model's answers, those under every wording, or two models'."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.jobs.probe.labeller import Chances, Labeller
from extract_rules.jobs.probe.language_model import LanguageModel
from extract_rules.jobs.probe.study import TEMPLATE
from extract_rules.jobs.rules.result import Rule
from extract_rules.logic.formulas import And
from extract_rules.logic.table import Table, holds
from extract_rules.models.black_boxes.oracles import Oracle
from extract_rules.pac.domain import Domain
from extract_rules.writing.spreadsheet import as_csv

AGREE, DEPENDS = "they agree", "it depends on the wording"
_NEAR_A_TIE = 0.2
"""The lead of 60 to 40."""


class Joint(Oracle):
    """One answer from those of several models, or of several wordings."""

    _noun = "inputs"

    def __init__(
        self, models: Sequence[LanguageModel], names: Sequence[str], *, over_wordings: bool
    ):
        self.models, self._names, study = models, names, models[0]._study
        self._wordings = list(study.wordings) if over_wordings else []
        self.domain = Domain(study.slots) if over_wordings else models[0].domain
        classes = models[0]._labeller.classes
        if models[1:] and models[1]._study != study:
            raise InputError(
                "the two models are of different kinds, and have different default studies: give "
                "one `study` that suits both"
            )
        joint = [*classes, DEPENDS] if over_wordings else swap_classes(classes, names)
        super().__init__(self._joint, classes=joint, batch_size=sys.maxsize)
        self.columns = tuple(study.slots) if over_wordings else models[0].columns

    def words(self, label: str) -> str:
        """What is true of an input with this answer."""
        if not self._wordings:
            return label
        return (
            "the wording changes the answer" if label == DEPENDS else f"every wording gives {label}"
        )

    def variants(self, rows: pd.DataFrame) -> list[pd.DataFrame]:
        return [rows.assign(**{TEMPLATE: name}) for name in self._wordings] or [rows]

    def _joint(self, rows: pd.DataFrame) -> list[str]:
        every = pd.concat(self.variants(rows), ignore_index=True)
        answers = np.array([model.predict(every) for model in self.models], dtype=object)
        if not self._wordings:
            return swaps(*answers.tolist(), names=self._names)
        return [x[0] if len(set(x)) == 1 else DEPENDS for x in answers.reshape(-1, len(rows)).T]

    def _already_answered(self, rows: pd.DataFrame) -> NDArray[np.intp]:
        each = (model._already_answered(x) for model in self.models for x in self.variants(rows))
        counts = np.bincount(np.concatenate(list(each)), minlength=len(rows))
        return np.flatnonzero(counts == len(self.models) * max(len(self._wordings), 1))


def swap_classes(classes: Sequence[str], names: Sequence[str]) -> list[str]:
    return [AGREE, *(swaps([a], [b], names=names)[0] for a, b in permutations(classes, 2))]


def swaps(first: Sequence[str], second: Sequence[str], *, names: Sequence[str]) -> list[str]:
    pairs = zip(first, second, strict=True)
    return [AGREE if a == b else f"{names[0]} says {a}, {names[1]} says {b}" for a, b in pairs]


def with_probabilities(
    rule: Rule, rows: Table, labeller: Labeller, chances: Sequence[Chances]
) -> Rule:
    """`chances` are for the rows, under each wording. Only a class of the model has a mean."""
    words = list(labeller.words)
    leads = np.mean([labeller.leads(x) for x in chances], axis=0)
    own = np.mean(chances, axis=0)[:, words.index(rule.label)] if rule.label in words else None
    terms = (holds(And(term), rows) for term in rule.terms or ())
    found = tuple(
        (None if own is None else float(own[x].mean()), bool(leads[x].mean() < _NEAR_A_TIE))
        if x.any()
        else (None, False)
        for x in terms
    )
    return replace(rule, probabilities=found)


def answers_csv(
    inputs: pd.DataFrame,
    sentences: Sequence[str],
    labellers: Sequence[Labeller],
    names: Sequence[str],
) -> str:
    """A line for each input that every model has answered, with its probabilities and class."""
    kept = [all(x in one.cache.known for one in labellers) for x in sentences]
    sentences = [x for x, is_kept in zip(sentences, kept, strict=True) if is_kept]
    header, columns = (
        [*inputs, "sentence"],
        [*(inputs[x][kept].tolist() for x in inputs), sentences],
    )
    for name, labeller in zip(names, labellers, strict=True):
        chances, whose = labeller.probabilities(sentences), f"{name}: " * (len(labellers) > 1)
        header += [*(f"{whose}p({x})" for x in labeller.words), f"{whose}class"]
        columns += [*chances.T.tolist(), labeller.decided(chances)]
    lines: Iterator[Any] = (
        [None if x != x else x for x in line] for line in zip(*columns, strict=True)
    )
    return as_csv(list(map(str, header)), lines)

"""A list's answers and figures, from its printed terms alone. The search has no part in this."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.jobs.lists.record import Case, Trial, owners
from extract_rules.logic.formulas import Term
from extract_rules.logic.literals import Value
from extract_rules.logic.table import Table

Floats = NDArray[np.float64]

_DIGITS_BEYOND_THE_SPREAD = 3


def best_answers(
    terms: list[Term], rows: Table, said: Floats, weights: Floats, labels: Sequence[Value]
) -> list[Value]:
    """The commonest class or the mean for each case, and then for the rest."""
    taken, answers = owners(terms, rows), []
    for index in range(len(terms) + 1):
        own = taken == index
        own = own if weights[own].any() else np.ones(len(rows), dtype=bool)
        if labels:
            answers.append(
                labels[int(np.bincount(said[own].astype(np.intp), weights[own]).argmax())]
            )
        else:
            answers.append(_mean(said[own], weights[own]))
    return answers


def _mean(numbers: Floats, weights: Floats) -> float:
    """Without the digits that mean nothing beside the numbers' own spread."""
    if np.ptp(numbers) == 0:
        return float(numbers[0])
    places = _DIGITS_BEYOND_THE_SPREAD - int(np.floor(np.log10(np.ptp(numbers))))
    return round(float(np.average(numbers, weights=weights)), places) + 0.0


def trial(
    terms: list[Term],
    answers: Sequence[Value],
    rows: Table,
    said: Floats,
    labels: Sequence[Value],
    weights: Floats | None = None,
) -> Trial:
    """`said` holds the model's numbers, or the places of its classes among the `labels`."""
    taken = owners(terms, rows)
    given = np.array([labels.index(x) if labels else x for x in answers], dtype=float)[taken]
    if labels:
        loss = np.average(given != said, weights=weights)
    else:
        left = np.average((said - given) ** 2, weights=weights)
        spread = np.average((said - np.average(said, weights=weights)) ** 2, weights=weights)
        loss = left / spread if np.ptp(said) and spread else float(left > 0)
    cases = []
    for index, (term, answer) in enumerate(zip([*terms, ()], answers, strict=True)):
        own = said[taken == index]
        figures: dict[str, Any] = {}
        if labels:
            figures = {"agreeing": int((own == labels.index(answer)).sum())}
        elif len(own):
            figures = {"low": float(own.min()), "high": float(own.max())}
        cases.append(Case(term=term, answer=answer, rows=len(own), **figures))
    return Trial(len(rows), float(loss), tuple(cases))

"""Compare a model with what really happened, or with another model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from extract_rules.jobs.compare.result import Comparison, Direction, Errors, Observed
from extract_rules.jobs.compare.segments import Losses, Mean, tested_segments
from extract_rules.logic.formulas import And, Term
from extract_rules.logic.rates import SIGNIFICANCE
from extract_rules.logic.table import Table, holds
from extract_rules.pac.holdout import given_holdout
from extract_rules.pac.options import HoldingOut
from extract_rules.problem.targets import Problem
from extract_rules.wording import name_text, value_text
from rule_solvers.clock import Clock

_LARGEST_FOR_ERRORS, _LARGEST_FOR_SWAPS = 0.1, 0.5
_MOST_DIRECTIONS = 6


def errors(
    problem: Problem,
    label: object,
    options: Mapping[str, Any],
    clock: Clock,
    terms: Sequence[Term] = (),
) -> Errors:
    """For a problem with `errors`. What really happened is shown beside each of the `terms`."""
    setting, name = problem.setting, str(problem.targeting.errors)
    is_number = not problem.sources[0].classes and not problem.targeting.is_range

    def losses(rows: Table) -> Losses:
        if is_number:
            return Losses(rows, np.abs(problem.numbers()(rows) - rows.columns[name]))
        first, second = (x.masks(rows) for x in problem.deciders(label))
        return Losses(rows, (first != second).any(axis=0))

    assert setting.rows is not None
    choosing, testing = _split(problem, losses, options)
    segments = tested_segments(
        setting.features, choosing, testing, clock, largest=_LARGEST_FOR_ERRORS
    )
    rows = testing.rows if HoldingOut.among(options).holdout is not None else setting.rows
    truth, words = rows.columns[name], f"the mean of {name_text(name)}"
    if not is_number:
        index = _index(problem, label)
        truth = problem.deciders(label)[1].masks(rows)[index]
        words = f"how often {name_text(name)} is {problem.decision_names(label)[index]}"
    return Errors(
        outcome=name,
        is_number=is_number,
        overall=Mean.of(testing.values),
        segments=segments,
        observed=tuple(
            Observed(x, Mean.of(truth[holds(And(x), rows)])) for x in (*terms, ()) if terms
        ),
        observed_words=words,
        assumptions=setting.assumptions,
    )


def comparison(
    problem: Problem, label: object, options: Mapping[str, Any], outcome: str | None, clock: Clock
) -> Comparison:
    """For a problem with `versus`, and with the column `outcome` beside its rows."""
    setting, deciders, swaps = problem.setting, problem.deciders(label), problem.swaps(label)
    assert setting.rows is not None

    def decisions(rows: Table) -> Losses:
        return Losses(rows, np.column_stack([x.masks(rows).argmax(axis=0) for x in deciders]))

    rows, counts, truth, words = setting.rows, np.array(swaps.counts), None, None
    places = np.arange(len(rows)) if rows.places is None else rows.places
    if outcome is not None:
        column, source, index = problem.beside[outcome], problem.sources[0], _index(problem, label)
        truth, words = (
            column.numbers()[places] if not source.classes else None,
            f"mean {name_text(outcome)}",
        )
        if source.classes:
            wanted = deciders[0].targets[index].label
            truth = column.among(source.classes, are_all=source.knows_classes)[places] == wanted
            words = f"{name_text(outcome)} is {value_text(problem.class_names.get(wanted, wanted))}"
    every, parts = decisions(rows), _split(problem, decisions, options)
    pairs = [(i, j) for i, j in np.argwhere(counts).tolist()]
    swapped = sorted((x for x in pairs if x[0] != x[1]), key=lambda x: -counts[x])[
        :_MOST_DIRECTIONS
    ]
    found = []
    for first, second in pairs:
        is_own = (every.values == (first, second)).all(axis=1)
        direction = Direction(first, second, None if truth is None else Mean.of(truth[is_own]))
        if first != second:
            direction = replace(direction, rows=tuple(places[is_own].tolist()))
        if (first, second) in swapped:
            # Only the rows with the first decision could be swapped this way.
            among = (x.take(x.values[:, 0] == first) for x in parts)
            choosing, testing = (Losses(x.rows, x.values[:, 1] == second) for x in among)
            segments = tested_segments(
                setting.features,
                choosing,
                testing,
                clock,
                largest=_LARGEST_FOR_SWAPS,
                level=SIGNIFICANCE / len(swapped),
            )
            direction = replace(direction, segments=segments)
        found.append(direction)
    return Comparison(
        swaps=swaps,
        directions=tuple(found),
        observed_words=words,
        assumptions=setting.assumptions,
        is_number=not problem.sources[0].classes,
    )


def _split(problem: Problem, losses: Any, options: Mapping[str, Any]) -> tuple[Losses, Losses]:
    """A holdout that repeats the rows would test nothing, so the rows are then halved too."""
    rows, given = problem.setting.rows, HoldingOut.among(options).holdout
    holdout = None if given is None else given_holdout(problem.read(given), rows)
    if holdout is not None and holdout.objection is None:
        return losses(rows), losses(holdout.rows)
    first, second = losses(rows).halves(options.get("seed") or 0)
    return first, second


def _index(problem: Problem, label: object) -> int:
    """Of the decision that `label` names, or else the last."""
    labels = [target.label for target in problem.decisions(label)]
    return len(labels) - 1 if label is None else labels.index(problem.label_of(label))

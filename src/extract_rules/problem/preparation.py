"""A model, rows and options become a `Problem`. Every job starts here."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from extract_rules.errors import InputError, NotClassesError
from extract_rules.logic.rule_record import RuleSetRecord, TargetName
from extract_rules.models.estimators import Parts
from extract_rules.models.given_names import with_given_names
from extract_rules.models.importing import open_model, read_source
from extract_rules.models.splits import NotTreesError
from extract_rules.problem.answers import joined_rows, split_answers, with_columns_beside
from extract_rules.problem.input_space import setting_for
from extract_rules.problem.labels import find_label, named_classes
from extract_rules.problem.options import Reading, Targeting, Wording
from extract_rules.problem.sources import BlackBox, Recorded, Source, Trees
from extract_rules.problem.targets import Problem
from extract_rules.tables.reading import column_names
from extract_rules.tables.weights import checked_weights
from extract_rules.trees.model import Model
from extract_rules.wording import listed, printable, quoted

BESIDE = "columns beside"
"""A key of the options, for columns that some job needs, and that are set apart if they exist."""


def prepare(
    model: Any,
    data: Any,
    options: Mapping[str, Any],
    *,
    needs_range: bool = True,
    needs_trees: bool = False,
    beside: Sequence[str | None] = (),
) -> Problem:
    """Load all that the options of `Targeting` and `Reading` name. Others are passed over.

    Unless it `needs_range`, a regressor may come without one, and then has no targets to ask for.
    `beside` names further columns of the rows that the job needs.
    """
    targeting, reading = Targeting.among(options), Reading.among(options)
    _check_inputs(model, data, targeting)
    given = [x for x in (model, targeting.versus) if x is not None]
    opened = [_opened(x, data, reading) for x in given]
    expected = [name for x in opened for name in _columns_of(x)]
    for name in {targeting.errors, targeting.predictions} & set(expected):
        raise InputError(f"the model reads the column {quoted(name)}: name a column of answers")
    weights = None if data is None else options.get("weights")
    named_weights = weights if isinstance(weights, str) else None
    data, kept = with_columns_beside(
        data, expected, targeting, [named_weights, *beside], options.get(BESIDE, ())
    )
    weights = weights if named_weights is None else kept[named_weights].numbers("weight")
    others, columns = (None, {}) if data is None else split_answers(data, expected, targeting)

    def loaded(*, numbers: bool) -> list[Source]:
        found = [_loaded(x, others, reading, gives_numbers=numbers) for x in opened]
        if (column := targeting.predictions) is None:
            return found
        return [
            Recorded.of_predictions(column, columns[column], others, gives_numbers=numbers),
            *found,
        ]

    try:
        sources = loaded(numbers=targeting.is_range or options.get("bands") is not None)
    except NotClassesError:
        if needs_range:
            raise
        sources = loaded(numbers=True)
    for source in sources:
        if needs_trees and isinstance(source, BlackBox):
            raise NotTreesError(source.cause)
    if reading.names is not None and not any(isinstance(x, Trees) for x in sources):
        raise InputError("`names` is for a model that is read as trees: name the columns in `data`")
    for source in sources:
        _check_kind(source, targeting, reading, needs_range=needs_range)
    if len(sources) > 1:
        _check_comparable(*sources)
    tables, models = [x.rows for x in sources if x.rows is not None], [x.model for x in sources]
    if targeting.errors is not None:
        sources.append(Recorded(targeting.errors, like=sources[0]))
    rows = joined_rows(tables, sources, columns) if tables else None
    if rows is not None and weights is not None:
        rows = replace(rows, weights=checked_weights(weights, len(rows)))
    setting = setting_for(models[0], rows, reading, *models[1:])
    names = Wording.among(options).class_names
    named = {} if names is None else named_classes(sources[0].classes, names)
    file = Path(model).name if isinstance(model, str | os.PathLike) else None
    return Problem(setting, targeting, tuple(sources), _names(model, targeting), named, file, kept)


def recorded_options(rules: RuleSetRecord, model: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options of `Targeting` that made the rules. Those that are `given` override them."""
    names = [rule.target or TargetName("") for rule in rules]
    if len({replace(name, words="", label=None) for name in names}) > 1:
        raise InputError("these rules describe different targets: take one kind at a time")
    options = {x.name: getattr(names[0], x.name) for x in Targeting.declared()}
    if options["versus"] is not None and given.get("versus") is None:
        raise InputError(
            f"the rule describes where {printable(names[0].words)}: give the second model as "
            "`versus`"
        )
    if model is not None:
        options["predictions"] = None
    return options | {name: value for name, value in given.items() if value is not None}


def _check_inputs(model: Any, data: Any, targeting: Targeting) -> None:
    if model is None and targeting.predictions is None:
        raise InputError("there is no model: give one, or name a column of its `predictions`")
    if model is not None and targeting.predictions is not None:
        raise InputError("`predictions` stands in for the model: give only one of them")
    for name in ("errors", "predictions"):
        if data is None and getattr(targeting, name) is not None:
            raise InputError(f"`{name}` names a column of the rows: add `data`")


@dataclass(frozen=True, eq=False)
class _Unread:
    """A model that is not, or not only, trees."""

    black_box: Any
    cause: str


@dataclass(frozen=True, eq=False)
class _Opened:
    trees: Model | Parts
    source: Any


def _opened(given: Any, data: Any, reading: Reading) -> _Opened | _Unread:
    source = read_source(given, trust=reading.trust)
    if callable(source) and not hasattr(source, "predict") and not isinstance(source, type):
        return _unread(source, "the model is a function", data)
    try:
        return _Opened(
            with_given_names(open_model(source, trust=reading.trust), reading.names), source
        )
    except NotTreesError as error:
        return _unread(source, error.cause, data)


def _unread(black_box: Any, cause: str, data: Any) -> _Unread:
    if data is None:
        raise NotTreesError(cause)
    return _Unread(black_box, cause)


def _columns_of(model: _Opened | _Unread) -> Sequence[str]:
    if isinstance(model, _Unread):
        from extract_rules.models.black_boxes.oracles import columns_read

        return columns_read(model.black_box) or ()
    if isinstance(model.trees, Parts):
        return model.trees.column_names
    return column_names(model.trees.ensemble.features)


def _loaded(
    model: _Opened | _Unread, data: Any, reading: Reading, *, gives_numbers: bool
) -> Source:
    if isinstance(model, _Opened):
        try:
            return Trees(model.trees, data, reading)
        except NotTreesError as error:
            model = _unread(model.source, error.cause, data)
    return BlackBox(model.black_box, data, model.cause, gives_numbers=gives_numbers)


def _check_kind(
    source: Source, targeting: Targeting, reading: Reading, *, needs_range: bool
) -> None:
    if source.classes and targeting.is_range:
        raise InputError(
            "`above` and `below` are for a model that predicts numbers, and this one predicts "
            "classes: for a cut-off on a probability, use `threshold`"
        )
    needs_range |= targeting.threshold is not None
    if not source.classes and not targeting.is_range and needs_range:
        raise needs_a_range(targeting)
    if reading.vote == "hard" and not isinstance(source, Trees):
        raise InputError("`vote='hard'` needs a model that is read as trees: leave it out")
    if reading.vote == "hard" and (not source.classes or targeting.threshold is not None):
        raise InputError("`vote='hard'` gives only a class, with no number to cut: leave it out")


def needs_a_range(targeting: Targeting) -> InputError:
    instead = " in place of `threshold`" * (targeting.threshold is not None)
    return InputError(
        f"the model is a regressor, which predicts numbers: add `above`, `below` or both"
        f"{instead}, to say which predictions the rule should describe, or use `extract-rules list`"
    )


def _check_comparable(one: Source, other: Source) -> None:
    # One that was only seen to give some classes may give the other's too.
    for source, lender in ((one, other), (other, one)):
        if not source.knows_classes and set(source.classes) & set(lender.classes):
            source.classes = tuple(dict.fromkeys([*lender.classes, *source.classes]))
    try:
        matches = {find_label(other.classes, label) for label in one.classes}
    except InputError:
        matches = set()
    if not len(matches) == len(one.classes) == len(other.classes):
        raise InputError(
            f"the models do not share their classes, {listed(one.classes)} and "
            f"{listed(other.classes)}: fit both on the same labels"
        )
    names = [[feature.name for feature in x.model.ensemble.features] for x in (one, other)]
    exact = set(names[0]) & set(names[1])
    # LightGBM writes an underscore for a space.
    near = {x.replace(" ", "_") for x in names[0]} & {x.replace(" ", "_") for x in names[1]}
    is_unnamed = [all(x[0] == "x" and x[1:].isdecimal() for x in own) for own in names]
    if one.rows is None and (len(near) > len(exact) or is_unnamed[0] != is_unnamed[1]):
        raise InputError(
            f"the models name their columns differently, {listed(names[0])} and "
            f"{listed(names[1])}: add `data`, whose header will name them for both"
        )


def _names(model: Any, targeting: Targeting) -> tuple[str, ...]:
    if targeting.versus is None:
        return ("the model",)
    given = (model, targeting.versus)
    stems = [Path(x).stem if isinstance(x, str | os.PathLike) else None for x in given]
    first, second = targeting.predictions or stems[0], stems[1]
    if first is None or second is None or first == second:
        return "the first model", "the second"
    return first, second

"""A model, rows and options become a setting and its targets. Every job starts here."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from extract_rules.api.options import Reading, Targeting, Wording
from extract_rules.api.preparation import find_label, named_classes, rows_where, setting_for
from extract_rules.api.sources import BlackBox, Recorded, Source, Trees
from extract_rules.errors import InputError
from extract_rules.logic.literals import Value
from extract_rules.logic.rules import Rule, RuleSet, TargetName
from extract_rules.logic.table import Table
from extract_rules.models.given_names import with_given_names
from extract_rules.models.importers.estimators import Parts
from extract_rules.models.importers.splits import NotTreesError
from extract_rules.models.importing import open_model, read_source
from extract_rules.models.original import Original
from extract_rules.report import target_words
from extract_rules.tables.answers import AnswerColumn, without
from extract_rules.tables.reading import column_names, open_sheet
from extract_rules.tables.weights import checked_weights
from extract_rules.trees.derived_targets import Decider, Differs, TreesDiffer, rest_of
from extract_rules.trees.model import Model
from extract_rules.trees.setting import Setting
from extract_rules.trees.target import Target, TreeTarget
from extract_rules.wording import listed, printable, quoted


@dataclass(frozen=True, eq=False)
class Targets:
    """What may be asked of a setting. Replace `setting` for other rows or assumptions."""

    setting: Setting
    targeting: Targeting
    sources: tuple[Source, ...]
    """The model; then the other model, or the true answers, if it is compared with either."""
    names: tuple[str, ...]
    """What the text calls each source."""
    class_names: Mapping[Value, str] = field(default_factory=dict)

    @property
    def classes(self) -> tuple[Value, ...]:
        """What the targets' labels are among."""
        is_class = len(self.sources) == 1 and self.sources[0].classes
        return self.sources[0].classes if is_class else (False, True)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(source.note for source in self.sources if source.note))

    def asked(self, label: object = None) -> list[Target]:
        """The target that `label` picks. Without one: each class, or the one that is no class."""
        first, decisions = self.sources[0], self.decisions(label)
        only = None
        if label is not None:
            wanted = self._label(label)
            only = next(i for i, target in enumerate(decisions) if target.label == wanted)
        if len(self.sources) > 1:
            return [self._difference(decisions, label, only)]
        if only is not None:
            return [decisions[only]]
        return decisions if first.classes else decisions[1:]

    def decisions(self, label: object = None) -> list[Target]:
        """A target for each decision of the first model. A `threshold` is on the class `label`."""
        return self._decisions(0, self._cut_class(label))

    def of_rule(self, rule: Rule) -> Target:
        """What a rule describes, as far as the options leave that alone."""
        name = rule.target
        if name is None or len(self.sources) > 1:
            return self.asked(rule.label if name is None else name.label)[0]
        wanted = self._label(rule.label)
        return next(target for target in self.decisions(name.label) if target.label == wanted)

    def read(self, data: Any, noun: str = "held-out row") -> Table:
        """More rows, such as a holdout, with all that the targets need of them."""
        expected = column_names(self.setting.features)
        others, columns = _split(data, expected, self.targeting)
        models = self.sources[: 1 + (self.targeting.versus is not None)]
        tables = [source.read(others, self._own_setting(source)) for source in models]
        rows = _together(tables, self.sources, columns)
        return rows_where(self.setting.assumptions.where, rows, noun)

    def _label(self, label: object) -> Value:
        labels = self.sources[0].classes
        if not labels and str(label).casefold() not in ("true", "false"):
            raise InputError("a model that predicts numbers has no classes: leave out `label`")
        labels = labels or (False, True)
        if label not in labels:
            label = next((x for x, name in self.class_names.items() if name == label), label)
        original = self.sources[0].model.original
        # A class that was decoded from a bundle still answers to its code.
        if isinstance(original, Original) and original.parts.given_labels:
            with suppress(InputError):
                return labels[find_label(labels, label)]
            with suppress(InputError):
                return labels[find_label(original.classes, label)]
        return labels[find_label(labels, label)]

    def _cut_class(self, label: object) -> Value | None:
        """The class whose probability is cut: by default the second of two, as in scikit-learn."""
        classes = self.sources[0].classes
        if self.targeting.threshold is None:
            return None
        if label is None and len(classes) != 2:
            raise InputError(
                f"`threshold` is for the probability of one class: add `label`, which is one of "
                f"{listed(classes)}"
            )
        return classes[1] if label is None else self._label(label)

    def _own_setting(self, source: Source) -> Setting:
        if self.setting.versus is None:
            return self.setting
        return Setting(source.model, self.setting.assumptions)

    def _decisions(self, side: int, cut_class: Value | None) -> list[Target]:
        """In the order of the first model's classes, and under its labels."""
        source, classes, asked = self.sources[side], self.sources[0].classes, self.targeting
        setting = self._own_setting(source)
        if not classes:
            inside = source.between(setting, asked.above, asked.below)
            labelled: list[tuple[Value, Target]] = [(False, rest_of(inside)), (True, inside)]
        elif cut_class is None or asked.threshold is None:
            labelled = [(x, source.says(setting, _own_label(source, x))) for x in classes]
        else:
            cut = source.cut_off(setting, _own_label(source, cut_class), asked.threshold)
            labelled = [(cut_class, cut), (_rest_label(classes, cut_class), rest_of(cut))]
            labelled = labelled[::-1] if cut_class == classes[-1] else labelled
        for label, target in labelled:
            target.label = label
            if not classes or cut_class is not None:
                name = self._name(cut_class)
                words = target_words.decision(name, label, self._judge(), self.class_names)
                target.name = replace(name, words=words)
        return [target for _, target in labelled]

    def _difference(self, decisions: Sequence[Target], label: object, only: int | None) -> Target:
        cut_class, (one, other) = self._cut_class(label), self.sources
        first = Decider(decisions, one.model.ensemble.features)
        features = () if isinstance(other, Recorded) else other.model.ensemble.features
        second = Decider(self._decisions(1, cut_class), features)
        joined = self.setting.joined
        target: Target
        if joined and all(isinstance(x.targets[0], TreeTarget) for x in (first, second)):
            links = [source.model.ensemble.link for source in self.sources]
            reads_alike = links[0] == links[1] or (bool(one.classes) and cut_class is None)
            alike = joined.is_one_model_twice and one.classes == other.classes and reads_alike
            target = TreesDiffer(first, second, only, joined, alike=alike)
        else:
            target = Differs(first, second, only)
        name = self._name(None if only is None else decisions[only].label)
        words = target_words.difference(name, cut_class, self.names, self.class_names)
        target.name = replace(name, words=words)
        return target

    def _judge(self) -> str:
        return "the model" if self.setting.model.surrogacy is None else "the surrogate"

    def _name(self, label: Value | None) -> TargetName:
        asked = self.targeting
        return TargetName(
            "",
            label=label,
            threshold=asked.threshold,
            above=asked.above,
            below=asked.below,
            versus=None if asked.versus is None else self.names[1],
            errors=asked.errors,
            predictions=asked.predictions,
        )


def _own_label(source: Source, label: Value) -> Value:
    if label in source.classes or not source.knows_classes:
        return label
    return source.classes[find_label(source.classes, label)]


def _rest_label(classes: Sequence[Value], label: Value) -> Value:
    others = [other for other in classes if other != label]
    return others[0] if len(others) == 1 else f"not {label}"


def prepare_targets(
    model: Any, data: Any, options: Mapping[str, Any], *, needs_range: bool = True
) -> Targets:
    """Load all that the options of `Targeting` and `Reading` name. Others are passed over.

    Unless it `needs_range`, a regressor may come without one, and then has no targets to ask for.
    """
    targeting, reading = Targeting.among(options), Reading.among(options)
    _check_inputs(model, data, targeting)
    given = [x for x in (model, targeting.versus) if x is not None]
    opened = [_opened(x, data, reading) for x in given]
    expected = [name for x in opened for name in _columns_of(x)]
    for name in {targeting.errors, targeting.predictions} & set(expected):
        raise InputError(f"the model reads the column {quoted(name)}: name a column of answers")
    weights = None if data is None else options.get("weights")
    if isinstance(weights, str):
        data, weights = _without_weights(data, expected, targeting, weights)
    others, columns = (None, {}) if data is None else _split(data, expected, targeting)
    sources: list[Source] = [_loaded(x, others, reading, targeting) for x in opened]
    if (column := targeting.predictions) is not None:
        numbers = targeting.is_range
        recorded = Recorded.of_predictions(column, columns[column], others, gives_numbers=numbers)
        sources.insert(0, recorded)
    if reading.names is not None and not any(isinstance(x, Trees) for x in sources):
        raise InputError("`names` is for a model that is read as trees: name the columns in `data`")
    for source in sources:
        _check_kind(source, targeting, reading, needs_range=needs_range)
    if len(sources) > 1:
        _check_comparable(*sources)
    tables, models = [x.rows for x in sources if x.rows is not None], [x.model for x in sources]
    if targeting.errors is not None:
        sources.append(Recorded(targeting.errors, like=sources[0]))
    rows = _together(tables, sources, columns) if tables else None
    if rows is not None and weights is not None:
        rows = replace(rows, weights=checked_weights(weights, len(rows)))
    setting = setting_for(models[0], rows, reading, *models[1:])
    names = Wording.among(options).class_names
    named = {} if names is None else named_classes(sources[0].classes, names)
    return Targets(setting, targeting, tuple(sources), _names(model, targeting), named)


def recorded_options(rules: RuleSet, model: Any, given: Mapping[str, Any]) -> dict[str, Any]:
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
        from extract_rules.pac.oracles import columns_read

        return columns_read(model.black_box) or ()
    if isinstance(model.trees, Parts):
        return model.trees.column_names
    return column_names(model.trees.ensemble.features)


def _loaded(model: _Opened | _Unread, data: Any, reading: Reading, asked: Targeting) -> Source:
    if isinstance(model, _Opened):
        try:
            return Trees(model.trees, data, reading)
        except NotTreesError as error:
            model = _unread(model.source, error.cause, data)
    return BlackBox(model.black_box, data, model.cause, gives_numbers=asked.is_range)


def _split(
    data: Any, expected: Sequence[str], targeting: Targeting
) -> tuple[Any, dict[str, AnswerColumn]]:
    """The models' part of a table, and its columns of answers. A file is read only here."""
    names = [name for name in (targeting.predictions, targeting.errors) if name is not None]
    if not names and not isinstance(data, str | os.PathLike):
        return data, {}
    sheet = open_sheet(data, [*expected, *names])
    columns = {name: AnswerColumn.named(sheet, name) for name in names}
    return without(sheet, columns.values()), columns


def _without_weights(
    data: Any, expected: Sequence[str], targeting: Targeting, name: str
) -> tuple[Any, Any]:
    """The table and a column of weights, which stays in it only if something else reads it."""
    needed = [*expected, *filter(None, [targeting.predictions, targeting.errors])]
    sheet = open_sheet(data, [*needed, name] if name not in needed else needed)
    column = AnswerColumn.named(sheet, name)
    return without(sheet, [] if name in needed else [column]), column.numbers("weight")


def _together(
    tables: Sequence[Table], sources: Sequence[Source], answers: Mapping[str, AnswerColumn]
) -> Table:
    """The rows as each model read them, and the answers, in one table."""
    if len(tables) == 1 and not answers:
        return tables[0]
    columns = dict(tables[0].columns)
    for name, column in (pair for table in tables[1:] for pair in table.columns.items()):
        columns[name] = _agreed(name, columns.get(name, column), column)
    for source in sources:
        if isinstance(source, Recorded):
            columns[source.name] = source.values(answers[source.name])
    return Table(columns, len(tables[0]))


def _agreed(name: str, one: Any, other: Any) -> Any:
    """A column that both models read: as numbers, if either takes it for those."""
    plain = [[None if x != x else x for x in column.tolist()] for column in (one, other)]
    if differing := [(a, b) for a, b in zip(*plain, strict=True) if a != b]:
        raise InputError(
            f"one model reads {quoted(differing[0][0])} in the column {quoted(name)} where the "
            f"other reads {quoted(differing[0][1])}: fit both on the same form of it, or give one "
            "a copy under another name"
        )
    return other if one.dtype == np.dtype(object) else one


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
        instead = " in place of `threshold`" * (targeting.threshold is not None)
        raise InputError(
            f"the model is a regressor, which predicts numbers: add `above`, `below` or both"
            f"{instead}, to say which predictions the rule should describe"
        )
    if reading.vote == "hard" and not isinstance(source, Trees):
        raise InputError("`vote='hard'` needs a model that is read as trees: leave it out")
    if reading.vote == "hard" and (not source.classes or targeting.threshold is not None):
        raise InputError("`vote='hard'` gives only a class, with no number to cut: leave it out")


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

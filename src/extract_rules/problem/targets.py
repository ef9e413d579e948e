"""A setting, and the targets that may be asked of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.logic.literals import Value
from extract_rules.logic.rates import Swaps
from extract_rules.logic.rule_record import RuleRecord, TargetName
from extract_rules.logic.table import Table
from extract_rules.models.original import Original
from extract_rules.problem import target_words
from extract_rules.problem.answers import joined_rows, split_answers, with_columns_beside
from extract_rules.problem.input_space import rows_where
from extract_rules.problem.labels import find_label
from extract_rules.problem.options import Targeting
from extract_rules.problem.setting import Setting
from extract_rules.problem.sources import Recorded, Source
from extract_rules.tables.answers import AnswerColumn
from extract_rules.tables.reading import column_names
from extract_rules.trees.derived_targets import Decider, Differs, TreesDiffer, rest_of
from extract_rules.trees.target import Target, TreeTarget
from extract_rules.wording import listed


@dataclass(frozen=True, eq=False)
class Problem:
    """What may be asked of a setting. Replace `setting` for other rows or assumptions."""

    setting: Setting
    targeting: Targeting
    sources: tuple[Source, ...]
    """The model; then the other model, or the true answers, if it is compared with either."""
    names: tuple[str, ...]
    """What the text calls each source."""
    class_names: Mapping[Value, str] = field(default_factory=dict)
    model_name: str | None = None
    """Of its file."""
    beside: Mapping[str, AnswerColumn] = field(default_factory=dict)
    """Further columns of the user's whole table, before `where` picked its rows."""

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
            wanted = self.label_of(label)
            only = next(i for i, target in enumerate(decisions) if target.label == wanted)
        if len(self.sources) > 1:
            return [self._difference(decisions, label, only)]
        if only is not None:
            return [decisions[only]]
        return decisions if first.classes else decisions[1:]

    def decisions(self, label: object = None) -> list[Target]:
        """A target for each decision of the first model. A `threshold` is on the class `label`."""
        return self._decisions(0, self._cut_class(label))

    def numbers(
        self, label: object = None, side: int = 0
    ) -> Callable[[Table], NDArray[np.float64]]:
        """A regressor's predictions, or a class's probability: by default the second's of two."""
        source, chosen = self.sources[side], None
        setting = self._own_setting(source)
        if source.classes and label is None and len(source.classes) != 2:
            raise InputError(
                "name the class whose probability is meant: add `label`, one of "
                f"{listed(source.classes)}"
            )
        if source.classes or label is not None:
            chosen = (
                source.classes[1] if label is None else _own_label(source, self.label_of(label))
            )
            source.cut_off(setting, chosen, 0.5)
        return lambda rows: np.asarray(source.numbers(setting, chosen, rows), dtype=np.float64)

    def of_rule(self, rule: RuleRecord) -> Target:
        """What a rule describes, as far as the options leave that alone."""
        name = rule.target
        if name is None or len(self.sources) > 1:
            return self.asked(rule.label if name is None else name.label)[0]
        wanted = self.label_of(rule.label)
        return next(target for target in self.decisions(name.label) if target.label == wanted)

    def read(self, data: Any, noun: str = "held-out row") -> Table:
        """More rows, such as a holdout, with all that the targets need of them."""
        expected = column_names(self.setting.features)
        data, _ = with_columns_beside(data, expected, self.targeting, (), list(self.beside))
        others, columns = split_answers(data, expected, self.targeting)
        models = self.sources[: 1 + (self.targeting.versus is not None)]
        tables = [source.read(others, self._own_setting(source)) for source in models]
        rows = joined_rows(tables, self.sources, columns)
        return rows_where(self.setting.assumptions.where, rows, noun)

    def read_beside(
        self, data: Any, names: Sequence[str | None], noun: str = "held-out row"
    ) -> tuple[Table, dict[str, AnswerColumn]]:
        expected = column_names(self.setting.features)
        data, columns = with_columns_beside(data, expected, self.targeting, names)
        return self.read(data, noun), columns

    def decision_names(self, label: object = None) -> list[str]:
        """Short words for each decision. A cut-off is named, since each class has its own."""
        cut, named = self._name(self._cut_class(label)), self.class_names
        return [target_words.short_decision(cut, x.label, named) for x in self.decisions(label)]

    def swaps(self, label: object = None) -> Swaps:
        assert self.setting.rows is not None
        first, second = (x.masks(self.setting.rows).astype(int) for x in self.deciders(label))
        counts = tuple(map(tuple, (first @ second.T).tolist()))
        return Swaps(self.names, tuple(self.decision_names(label)), counts)

    def deciders(self, label: object = None) -> list[Decider]:
        """The first model, and what it is compared with."""
        sides = enumerate(self.sources)
        return [
            Decider(
                self._decisions(side, self._cut_class(label)),
                () if side and isinstance(x, Recorded) else x.model.ensemble.features,
            )
            for side, x in sides
        ]

    def label_of(self, label: object) -> Value:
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
        return classes[1] if label is None else self.label_of(label)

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
        first, second = self.deciders(label)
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

"""From the options of an audit to what each check must compare."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.jobs.audit.options import Columns
from extract_rules.jobs.audit.outcomes import (
    ClassOutcome,
    CutOffOutcome,
    NumberOutcome,
    Outcome,
)
from extract_rules.jobs.audit.record import AuditCheck, PropertyName
from extract_rules.logic.literals import Value
from extract_rules.logic.table import Table
from extract_rules.problem.column_names import named_columns
from extract_rules.problem.setting import Setting
from extract_rules.problem.sources import BlackBox
from extract_rules.problem.targets import Problem
from extract_rules.trees.cut_offs import CurveTarget, OutputTarget
from extract_rules.trees.target import ClassTarget, Target
from extract_rules.wording import listed, name_text, quoted, value_text


@dataclass(frozen=True)
class Task:
    check: AuditCheck
    outcome: Outcome | Callable[[Table], tuple[NDArray[Any], list[Value]]]
    """For a model that can only be asked, what `Outcome.by_library` would give."""
    columns: tuple[str, ...]
    trend: int
    affected: str
    """What is true of an affected row, in words."""


def named_items(option: str, value: Columns) -> list[tuple[str, ...]]:
    def as_tuple(names: Any) -> tuple[Any, ...]:
        is_several = hasattr(names, "__iter__") and not isinstance(names, str)
        return tuple(names) if is_several else (names,)

    items = [] if value is None else [as_tuple(item) for item in as_tuple(value)]
    if not all(item and all(isinstance(x, str) and x.strip(", ") for x in item) for item in items):
        raise InputError(f"`{option}` must be names of columns, not {quoted(value)}")
    return items


def checks_in(name: PropertyName, names: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [names] if name == "ignores" else [(one,) for one in names]


def _columns(setting: Setting, option: PropertyName, names: tuple[str, ...]) -> tuple[str, ...]:
    wanted = set(named_columns(setting, names, option))
    features = [feature for feature in setting.features if feature.name in wanted]
    for group in setting.assumptions.theory.one_hot:
        if group.exhaustive and len(dummies := wanted & set(group.columns)) == 1 < len(
            group.columns
        ):
            raise InputError(
                f"`{option}`: {quoted(dummies.pop())} cannot change alone, since exactly one dummy "
                f"of {quoted(group.name)} is 1: give {quoted(group.name)} to `ignores`"
            )
    if option != "ignores" and (len(features) > 1 or features[0].categories is not None):
        raise InputError(
            f"`{option}`: {quoted(names[0])} has categories, which have no order: use `ignores`"
        )
    return tuple(feature.name for feature in features)


def task_for(targets: Problem, name: PropertyName, names: tuple[str, ...], label: object) -> Task:
    columns = _columns(targets.setting, name, names)
    shown = " and ".join(map(name_text, names))
    trend = {"ignores": 0, "increasing": 1, "decreasing": -1}[name]
    outcome, trend_of_outcome, about, verb, thing = _compared(targets, trend, label)
    action = f"raising {shown}" if trend else f"changing only {shown}"
    claim = f"{action} never {verb}s {thing}"
    check = AuditCheck(property=name, columns=names, label=about, claim=claim)
    return Task(check, outcome, columns, trend_of_outcome, f"{action} can {verb} {thing}")


def _compared(
    targets: Problem, trend: int, label: object
) -> tuple[Any, int, Value | None, str, str]:
    """The outcome, its trend, the class that is spoken of, and what must not happen, in words."""
    setting, classes, cut = targets.setting, targets.sources[0].classes, targets.targeting
    asked = source if isinstance(source := targets.sources[0], BlackBox) else None
    if not classes and not cut.is_range:
        if label is not None:
            raise InputError("a model that predicts numbers has no classes: leave out `label`")
        verb = ("alter", "lower", "raise")[trend]
        numbers = NumberOutcome(setting) if asked is None else partial(_numbers, asked)
        return numbers, trend, None, verb, "the prediction"
    if trend and label is None and len(classes) > 2:
        raise InputError(
            f"`increasing` and `decreasing` are about one class: add `label`, which is one of "
            f"{listed(classes)}"
        )
    target, verb = targets.asked(label)[-1], ("alter", "lose", "gain")[trend]
    thing, about = "the class", target.label if classes and (trend or target.name) else None
    if target.name is not None:
        thing = f"the decision that {target.name.words}"
    elif trend:
        thing = f"the class {value_text(target.label)}"
    if asked is not None:
        answer = partial(_decisions, targets.decisions(label), target.label if trend else None)
        return answer, trend, about, verb, thing
    if isinstance(target, ClassTarget):
        return ClassOutcome(setting, target.index if trend else None), trend, about, verb, thing
    passing = next(x for x in targets.decisions(label) if isinstance(x, OutputTarget))
    if not isinstance(passing, CurveTarget):
        raise InputError(
            f"nothing can be proved of this cut-off, because {passing.why_rows_only}: leave out "
            "`threshold`"
        )
    # With a regressor, `label=False` asks about the inputs outside the range.
    trend *= 1 if target.label == passing.label else -1
    return CutOffOutcome(setting, passing), trend, about, verb, thing


def _numbers(source: BlackBox, rows: Table) -> tuple[NDArray[Any], list[Value]]:
    # A black box's last digits may depend on which other rows it is asked about.
    numbers = source.answers(rows)
    return np.array([float(f"{x:.6g}") for x in numbers.tolist()]), numbers[:2].tolist()


def _decisions(
    decisions: Sequence[Target], kept: Value | None, rows: Table
) -> tuple[NDArray[Any], list[Value]]:
    """Whether each row has the decision `kept` or, with none, which it has."""
    labels = [target.label for target in decisions]
    decided = np.array([target.mask(rows) for target in decisions]).argmax(axis=0)
    outcomes = decided if kept is None else (decided == labels.index(kept)).astype(int)
    return outcomes, [labels[index] for index in decided[:2]]

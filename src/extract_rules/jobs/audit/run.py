"""Prove or refute what a model does to pairs of inputs that differ in a few columns."""

from __future__ import annotations

import threading
import typing
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError, Interrupted
from extract_rules.jobs.audit.options import AuditArguments, Auditing, Columns
from extract_rules.jobs.audit.outcomes import (
    ClassOutcome,
    CutOffOutcome,
    NumberOutcome,
    Outcome,
)
from extract_rules.jobs.audit.own_predict import Rows, lent, try_on_rows
from extract_rules.jobs.audit.pair_check import as_inputs, describe, settle
from extract_rules.jobs.audit.record import AuditCheck, PropertyName
from extract_rules.jobs.audit.result import Audit
from extract_rules.jobs.compiling import compile_kernels
from extract_rules.jobs.options import Timing
from extract_rules.jobs.rules.result import Rule
from extract_rules.jobs.scheduler import interruptibly
from extract_rules.logic.features import Feature
from extract_rules.logic.literals import Value
from extract_rules.logic.rule_record import Origin, TargetName, rule_set
from extract_rules.logic.table import Table
from extract_rules.models.original import Original
from extract_rules.models.own_rows import AsGiven
from extract_rules.options import takes
from extract_rules.problem.column_names import known_names, named_columns, split_names
from extract_rules.problem.input_space import setting_for
from extract_rules.problem.options import Reading
from extract_rules.problem.preparation import prepare
from extract_rules.problem.setting import Setting
from extract_rules.problem.sources import BlackBox, Trees
from extract_rules.problem.targets import Problem
from extract_rules.tables.spellings import name_key
from extract_rules.trees.cut_offs import CurveTarget, OutputTarget
from extract_rules.trees.target import ClassTarget, Target
from extract_rules.wording import counted, listed, name_text, quoted, value_text
from extract_rules.writing.sentences import guessed
from rule_solvers.clock import Clock

_PROXIES = (
    "Ignoring a column proves nothing about its proxies: other columns may carry the same "
    "information, and decisions may still differ between groups."
)
_ONLY_ASKED = (
    "No row's decision changed with a value from another row. That proves nothing: the model can "
    "be asked, but not read as trees."
)
_MISREAD = (
    "The model's own predict contradicts what was proved of its trees, so its columns were "
    "misread. This is a bug in extract-rules: please report it."
)
Mask: typing.TypeAlias = NDArray[np.bool_]
_SURROGATE = "This is about the surrogate, not the model that it stands in for."


@dataclass(frozen=True)
class _Task:
    check: AuditCheck
    outcome: Outcome | Callable[[Table], tuple[NDArray[Any], list[Value]]]
    """For a model that can only be asked, what `Outcome.by_library` would give."""
    columns: tuple[str, ...]
    trend: int
    affected: str
    """What is true of an affected row, in words."""


@takes(AuditArguments)
def audit(model: Any, data: Any = None, *, label: Value | None = None, **options: Any) -> Audit:
    """Prove properties of every pair of inputs that differ only in some columns, or refute them.

    `ignores`: both get the same decision. `increasing`: raising the column never loses the class
    `label`, or never lowers a regressor's prediction. `decreasing`: it never gains, or raises, it.
    Each takes a name, or a list with an item for each check. Columns that `ignores` is to change
    together are one item: "sex,age" or ["sex", "age"]. With `data`, the affected rows are counted.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[1, 0], [2, 0], [3, 0]], ["no", "yes", "no"])
    >>> audit(tree, ignores="x1")
    <Audit: holds>
    >>> audit(tree, increasing="x0", label="yes").checks[0].outcomes
    ('yes', 'no')
    """
    time_limit, auditing = Timing.among(options).seconds, Auditing.among(options)
    given: dict[PropertyName, Columns] = {
        "ignores": auditing.ignores,
        "increasing": auditing.increasing,
        "decreasing": auditing.decreasing,
    }
    asked = [(name, item) for name, value in given.items() for item in _items(name, value)]
    if not asked:
        raise InputError("there is nothing to audit: add `ignores`, `increasing` or `decreasing`")
    targets = prepare(model, data, options, needs_range=False)
    targets = _with_named_groups(targets, [x for _, item in asked for x in item], options)
    setting, is_read = targets.setting, isinstance(targets.sources[0], Trees)
    tasks = [
        _task(targets, name, names, label)
        for name, item in asked
        for names in _checks_in(name, split_names(setting, item))
    ]
    features = tuple(replace(feature, as_seen=None) for feature in setting.features)
    compile_kernels(["reach"] if is_read else [])
    compile_kernels([] if data is None else ["cover", "tradeoff"])
    stop = threading.Event()
    work = partial(_settle_all, targets, tasks, features, Clock(time_limit, stop=stop))
    checks, interrupted = interruptibly(work, stop)
    cut = targets.targeting
    decision = TargetName("", threshold=cut.threshold, above=cut.above, below=cut.below)
    found = Audit(checks, setting.assumptions, tuple(_notes(setting, checks)), decision, features)
    if interrupted:
        raise Interrupted(audit=found)
    return found


def _settle_all(
    targets: Problem, tasks: Sequence[_Task], features: tuple[Feature, ...], clock: Clock
) -> tuple[AuditCheck, ...]:
    checks = []
    for index, task in enumerate(tasks):
        part = clock.share(1 / (len(tasks) - index))
        check, affected = _settle(targets, task, part)
        if affected is not None and affected.any() and not affected.all():
            rule = describe(targets.setting, affected, task.affected, part)
            kept = rule_set([rule], Origin((False, True), features))[0]
            check = replace(check, rule=Rule._of(kept) if rule.size else None)
        checks.append(check)
    return tuple(checks)


def _settle(targets: Problem, task: _Task, clock: Clock) -> tuple[AuditCheck, Mask | None]:
    setting = targets.setting
    if not isinstance(task.outcome, Outcome):
        check, affected = _by_asking(setting, task, task.outcome, clock.share(0.8))
        return replace(check, notes=(_ONLY_ASKED,) * (check.status == "unknown")), affected
    check, affected = settle(task.check, task.outcome, task.columns, task.trend, clock)
    if check.status != "holds":
        return check, affected
    if setting.rows is not None and task.outcome.by_library(setting.rows.take(np.arange(1))):
        own, its_rows = _by_own_predict(targets, task, task.outcome, clock.share(0.5))
        if own.status == "refuted":
            return replace(own, notes=(_MISREAD,)), its_rows
    if setting.assumptions.unnamed:
        note = f"It holds on the inputs{guessed(setting.assumptions.opened)}."
        return replace(check, status="unknown", notes=(note,)), None
    return check, affected


def _by_own_predict(
    targets: Problem, task: _Task, outcome: Outcome, clock: Clock
) -> tuple[AuditCheck, Mask | None]:
    """On the user's own frame, if the model takes that, and else on the rows as they were read."""
    setting, read = targets.setting, targets.sources[0].rows
    assert setting.rows is not None and read is not None
    frame, original = read.source, setting.model.original
    if hasattr(frame, "iloc") and frame.columns.is_unique and isinstance(original, Original):
        frame = frame if setting.rows.places is None else frame.iloc[setting.rows.places]
        raw = (x.dummy_of.column for x in setting.features if x.dummy_of and x.name in task.columns)
        wanted = set(map(name_key, (*task.check.columns, *task.columns, *raw)))
        labels = [label for label in frame.columns if name_key(str(label)) in wanted]
        model = replace(setting.model, original=AsGiven(original))
        as_given = outcome.under(replace(setting, model=model))

        def lend(own: Rows, lenders: Rows) -> Any:
            mixed = frame.iloc[own].reset_index(drop=True)
            for label in labels:
                mixed[label] = frame[label].iloc[lenders].reset_index(drop=True)
            return mixed

        with suppress(InputError):
            if labels:
                return _by_asking(setting, task, as_given.by_library, clock, lend)
    return _by_asking(setting, task, outcome.by_library, clock)


def _by_asking(
    setting: Setting,
    task: _Task,
    answer: Callable[[Table], Any],
    clock: Clock,
    lend: Callable[[Rows, Rows], Any] = lambda own, lenders: None,
) -> tuple[AuditCheck, Mask | None]:
    """`answer` gives outcomes, and words for the first two. `lend` makes a table's `source`."""
    rows = setting.rows
    assert rows is not None

    def mixed(own: Rows, lenders: Rows) -> Table:
        return replace(lent(rows, task.columns, own, lenders), source=lend(own, lenders))

    declared = setting.assumptions.opened.theory
    affected, first = try_on_rows(
        rows, task.columns, task.trend, declared, lambda *x: answer(mixed(*x))[0], clock
    )
    check = replace(task.check, rows_at_least=int(affected.sum()), rows_examined=len(rows))
    if first is None:
        return check, None
    pair = mixed(np.array(first[:1] * 2), np.array(first))
    check = replace(check, pair=as_inputs(pair, setting), outcomes=tuple(answer(pair)[1]))
    return replace(check, status="refuted", replayed=True, row=rows.place(first[0])), affected


def _items(option: str, value: Columns) -> list[tuple[str, ...]]:
    def as_tuple(names: Any) -> tuple[Any, ...]:
        is_several = hasattr(names, "__iter__") and not isinstance(names, str)
        return tuple(names) if is_several else (names,)

    items = [] if value is None else [as_tuple(item) for item in as_tuple(value)]
    if not all(item and all(isinstance(x, str) and x.strip(", ") for x in item) for item in items):
        raise InputError(f"`{option}` must be names of columns, not {quoted(value)}")
    return items


def _checks_in(name: PropertyName, names: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [names] if name == "ignores" else [(one,) for one in names]


def _with_named_groups(targets: Problem, texts: Sequence[str], options: Any) -> Problem:
    """With no rows, naming a group of dummies suggests it, so that a pair has one category."""
    setting, reading = targets.setting, Reading.among(options)
    if setting.rows is not None or reading.one_hot is not None:
        return targets
    unknown = set(split_names(setting, texts)) - set(known_names(setting))
    if not unknown:
        return targets
    space = setting_for(setting.model, None, replace(reading, one_hot="auto")).assumptions
    unnamed = [group for group in space.guesses if group.name not in unknown]
    return replace(targets, setting=setting.under(space.without(unnamed)))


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


def _task(targets: Problem, name: PropertyName, names: tuple[str, ...], label: object) -> _Task:
    columns = _columns(targets.setting, name, names)
    shown = " and ".join(map(name_text, names))
    trend = {"ignores": 0, "increasing": 1, "decreasing": -1}[name]
    outcome, trend_of_outcome, about, verb, thing = _compared(targets, trend, label)
    action = f"raising {shown}" if trend else f"changing only {shown}"
    claim = f"{action} never {verb}s {thing}"
    check = AuditCheck(property=name, columns=names, label=about, claim=claim)
    return _Task(check, outcome, columns, trend_of_outcome, f"{action} can {verb} {thing}")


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


def _notes(setting: Setting, checks: Sequence[AuditCheck]) -> Iterator[str]:
    if setting.model.surrogacy is not None:
        yield _SURROGATE
    if left_out := len(setting.rows or ()) - (checks[0].rows_examined or 0):
        yield f"Left out: {counted(left_out, 'row')} with a breach of the theory."
    if any(check.property == "ignores" for check in checks):
        yield _PROXIES

"""Prove or refute what a model does to pairs of inputs that differ in a few columns."""

from __future__ import annotations

import threading
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError, Interrupted
from extract_rules.jobs.audit.changed_rows import ChangedRows
from extract_rules.jobs.audit.condition import proved_condition
from extract_rules.jobs.audit.groups import checked_groups, measured, moves, values_of
from extract_rules.jobs.audit.options import AuditArguments, Auditing
from extract_rules.jobs.audit.outcomes import (
    NumberOutcome,
    Outcome,
)
from extract_rules.jobs.audit.own_predict import Rows, lent, try_on_rows
from extract_rules.jobs.audit.pair_check import as_inputs, possible_rows, settle
from extract_rules.jobs.audit.proof import with_proofs
from extract_rules.jobs.audit.record import AuditCheck, PropertyName
from extract_rules.jobs.audit.result import Audit
from extract_rules.jobs.audit.tasks import Task, checks_in, named_items, task_for
from extract_rules.jobs.audit.worst import worst_move
from extract_rules.jobs.compiling import compile_kernels
from extract_rules.jobs.options import Timing
from extract_rules.jobs.proving.file import check_replayable, proof_path
from extract_rules.jobs.rules.marked import rule_for
from extract_rules.jobs.scheduler import interruptibly
from extract_rules.logic.literals import Value
from extract_rules.logic.rule_record import TargetName
from extract_rules.logic.table import Table
from extract_rules.models.original import Original
from extract_rules.models.own_rows import AsGiven
from extract_rules.options import as_flags, takes
from extract_rules.problem import target_words
from extract_rules.problem.column_names import known_names, named_columns, split_names
from extract_rules.problem.input_space import setting_for
from extract_rules.problem.options import Reading
from extract_rules.problem.preparation import BESIDE, prepare
from extract_rules.problem.setting import Setting
from extract_rules.problem.sources import Trees
from extract_rules.problem.targets import Problem
from extract_rules.search.space.cell_space import Space
from extract_rules.search.space.drawn_rows import two_draws, why_no_rows
from extract_rules.tables.spellings import name_key
from extract_rules.wording import counted, listed, name_text, quoted, value_text
from extract_rules.writing.sentences import guessed
from rule_solvers.clock import Clock

_PROXIES = (
    "Ignoring a column proves nothing about its proxies: other columns may carry the same "
    "information, and decisions may still differ between groups. To measure that, add `groups`."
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
_SECONDS_FOR_AN_EXTRA = 4.0
_SURROGATE = "This is about the surrogate, not the model that it stands in for."


@takes(AuditArguments)
def audit(model: Any, data: Any = None, *, label: Value | None = None, **options: Any) -> Audit:
    """Prove properties of every pair of inputs that differ only in some columns, or refute them.

    `ignores`: both get the same decision. `increasing`: raising the column never loses the class
    `label`, or never lowers a regressor's prediction. `decreasing`: it never gains, or raises, it.
    Each takes a name, or a list with an item for each check. Columns that `ignores` is to change
    together are one item: "sex,age" or ["sex", "age"]. With `data`, the affected rows are counted.
    `groups` names a column of `data`, and measures how often each of its groups gets the class.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[1, 0], [2, 0], [3, 0]], ["no", "yes", "no"])
    >>> audit(tree, ignores="x1")
    <Audit: holds>
    >>> audit(tree, increasing="x0", label="yes").checks[0].outcomes
    ('yes', 'no')
    """
    return run(model, data, label, options)


def run(model: Any, data: Any, label: object, options: Mapping[str, Any]) -> Audit:
    timing, auditing = Timing.among(options), Auditing.among(options)
    names: tuple[PropertyName, ...] = ("ignores", "increasing", "decreasing")
    asked = [(name, item) for name in names for item in named_items(name, getattr(auditing, name))]
    grouping = [name for item in named_items("groups", auditing.groups) for name in item]
    if not (asked or grouping):
        raise InputError(
            "there is nothing to audit: add `ignores`, `increasing`, `decreasing` or `groups`"
        )
    if grouping and data is None:
        raise InputError("`groups` counts rows: add `data`")
    proof = proof_path(options, model, data)
    options = {**options, BESIDE: [*options.get(BESIDE, ()), *grouping]}
    targets = prepare(model, data, options, needs_range=bool(grouping))
    targets = _with_named_groups(targets, [x for _, item in asked for x in item], options)
    setting, is_read = targets.setting, isinstance(targets.sources[0], Trees)
    if proof is not None and not (is_read and asked):
        raise InputError(
            "`proof` is for `ignores`, `increasing` and `decreasing`, of a model that can be read "
            "as trees: leave it out"
        )
    if proof is not None:
        check_replayable(setting, setting.ensemble)
    tasks = [
        task_for(targets, name, names, label)
        for name, item in asked
        for names in checks_in(name, split_names(setting, item))
    ]
    steps = [partial(_checked, targets, task, label, timing.stops_early) for task in tasks]
    steps += [_measuring(targets, name, label) for name in grouping]
    compile_kernels(["reach", "sweep", "lists"] if is_read else ["lists"])
    stop = threading.Event()
    clock = Clock(timing.seconds, stop=stop)
    checks, interrupted = interruptibly(
        lambda: tuple(step(clock.share(1 / (len(steps) - i))) for i, step in enumerate(steps)), stop
    )
    cut, features = targets.targeting, tuple(replace(x, as_seen=None) for x in setting.features)
    decision = TargetName("", threshold=cut.threshold, above=cut.above, below=cut.below)
    found = Audit(checks, setting.assumptions, tuple(_notes(setting, checks)), decision, features)
    if proof is not None and not interrupted:
        found, interrupted = with_proofs(proof, found, targets, tasks, label, timing.seconds)
    if interrupted:
        raise Interrupted(audit=found)
    return found


def _measuring(targets: Problem, name: str, label: object) -> partial[AuditCheck]:
    setting, columns = targets.setting, tuple[str, ...]()
    assert setting.rows is not None
    if label is None and len(targets.decisions(label)) > 2:
        raise InputError(
            f"`groups` is about one class: add `label`, one of {listed(targets.classes)}"
        )
    try:
        columns = named_columns(setting, [name], "groups")
        values = values_of(setting, columns)
    except InputError:
        if name not in targets.beside:
            raise InputError(f"`groups`: the rows have no column {quoted(name)}: add it") from None
    if name in targets.beside:
        places = slice(None) if setting.rows.places is None else setting.rows.places
        values = targets.beside[name].labels()[places].tolist()
    target = targets.asked(label)[-1]
    words = target_words.decision(target.name or TargetName(""), target.label, "the model")
    claim = f"how often {words}, by {name_text(name)}"
    check = AuditCheck(property="groups", columns=(name,), label=target.label, claim=claim)
    return partial(measured, check, setting, target, checked_groups(name, values), columns)


def _checked(
    targets: Problem, task: Task, label: object, stops_early: bool, clock: Clock
) -> AuditCheck:
    """The verdict comes first. What it leaves of the time goes to who is affected, and how much."""
    setting, (check, affected) = targets.setting, _settle(targets, task, clock.share(0.85))
    rows, outcome = setting.rows, task.outcome
    if rows is not None and affected is not None:
        rows = rows if len(affected) == len(rows) else possible_rows(setting)
        rule = rule_for(replace(setting, rows=rows), affected, task.affected, clock, balanced=True)
        check = replace(check, rule=rule)

    def extra() -> Clock:
        return clock.share(
            min(0.5, _SECONDS_FOR_AN_EXTRA / (clock.remaining or 1) if stops_early else 1)
        )

    if label is not None or len(targets.decisions(label) if targets.sources[0].classes else ()) < 3:
        check = _with_sizes(check, targets, task, label, extra())
    if check.status != "refuted" or not isinstance(outcome, Outcome) or clock.expired:
        return check
    if rows is None and why_no_rows(setting) is None:
        rows = two_draws(setting, 0, clock)[0]
        space = Space(setting.ensemble, setting.assumptions)
        found, is_all = ChangedRows(outcome, space, task.columns, task.trend).affected(rows, clock)
        if is_all and len(rows) and not clock.expired:
            check, affected = replace(check, estimate=float(found.mean())), found
    if rows is None or affected is None:
        return check
    condition = proved_condition(check, outcome, task.columns, task.trend, rows, affected, extra())
    return replace(check, condition=condition)


def _with_sizes(
    check: AuditCheck, targets: Problem, task: Task, label: object, clock: Clock
) -> AuditCheck:
    setting, classes, cut = targets.setting, targets.sources[0].classes, targets.targeting
    target = targets.asked(label)[-1] if classes or cut.is_range else None
    if not task.trend:
        if setting.rows is None or check.status == "holds":
            return check
        ask = targets.numbers() if target is None else target.mask
        about = target.label if classes and target else check.label
        return replace(check, label=about, moves=tuple(moves(setting, task.columns, ask, clock)))
    if not isinstance(task.outcome, Outcome) or not setting.ensemble.link.curves or cut.is_range:
        return check
    output, measure = 0, "the prediction"
    if target is not None:
        output, measure = (
            classes.index(target.label),
            f"the probability of {value_text(target.label)}",
        )
        try:
            targets.numbers(target.label)
        except InputError:
            return check
    trend = 1 if check.property == "increasing" else -1
    worst = worst_move(NumberOutcome(setting, output), task.columns[0], trend, measure, clock)
    return replace(check, worst=worst)


def _settle(targets: Problem, task: Task, clock: Clock) -> tuple[AuditCheck, Mask | None]:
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
    targets: Problem, task: Task, outcome: Outcome, clock: Clock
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
    task: Task,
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


def _notes(setting: Setting, checks: Sequence[AuditCheck]) -> Iterator[str]:
    if setting.model.surrogacy is not None:
        yield _SURROGATE
    if left_out := len(setting.rows or ()) - (checks[0].rows_examined or 0):
        yield f"Left out: {counted(left_out, 'row')} with a breach of the theory."
    if any(check.property == "ignores" for check in checks):
        yield as_flags(_PROXIES)
    if any(check.property == "groups" for check in checks):
        yield "Rates describe these rows. They name no cause, and are no legal finding."

"""Explain the decision on each row of a table."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import ExtractRulesWarning, InputError, Interrupted, SelfCheckError
from extract_rules.jobs.explain.batches import Finished, Progress, explain_rows
from extract_rules.jobs.explain.explainer import Job
from extract_rules.jobs.explain.options import EXPLAINING, ExplainArguments, Explaining
from extract_rules.jobs.explain.reasons.moves import borrowed
from extract_rules.jobs.explain.record import Explanation, Reason
from extract_rules.jobs.explain.reference_rows import ReferenceRows
from extract_rules.jobs.explain.result import Explanations
from extract_rules.jobs.options import Running
from extract_rules.logic.formulas import And
from extract_rules.logic.rule_record import Provenance
from extract_rules.logic.space import allowed
from extract_rules.logic.table import Table, holds
from extract_rules.options import takes
from extract_rules.pac.bounds import upper_bound
from extract_rules.pac.options import Certifying
from extract_rules.problem.column_names import named_columns
from extract_rules.problem.labels import find_label
from extract_rules.problem.options import Wording
from extract_rules.problem.preparation import prepare
from extract_rules.problem.targets import Problem
from extract_rules.trees.cut_offs import OutputTarget
from extract_rules.trees.derived_targets import Rest
from extract_rules.trees.target import Target
from extract_rules.version import __version__
from extract_rules.wording import counted, quoted

_FEW_ROWS = 30
_TRIES_FOR_NONE, _MOST_TRIES = 500, 50_000
_DEFAULT_DELTA = 0.05


@takes(ExplainArguments, EXPLAINING)
def explain(
    model: Any, rows: Any, data: Any = None, *, label: object = None, **options: Any
) -> Explanations:
    """For each of the rows, a short reason for its decision and the smallest change that alters it.

    Reasons are tested on the reference table `data`, by default the rows themselves. With `label`,
    only the rows of that class are explained. Ctrl-C raises `Interrupted`, whose `explanations`
    holds the finished rows.

    >>> import pandas as pd
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> loans = pd.DataFrame({"amount": range(0, 4000, 100), "age": [25, 35, 45, 55] * 10})
    >>> model = DecisionTreeClassifier().fit(loans, ["approve"] * 9 + ["decline"] * 31)
    >>> found = explain(model, loans, row=20)[0]
    >>> found.label, found.reason.keeps, found.change.values, found.change.status
    ('decline', 1.0, {'amount': 850}, 'optimal')
    """
    return run(model, rows, data, label, options)


def run(
    model: Any,
    rows: Any,
    data: Any,
    label: object,
    options: Mapping[str, Any],
    progress: Progress | None = None,
) -> Explanations:
    asked, running = Explaining.among(options), Running.among(options)
    certifying = Certifying.among(options)
    if model is None or rows is None:
        raise InputError("give the model, and then the rows to explain")
    if certifying.delta is not None and certifying.holdout is None:
        raise InputError("`delta` is for the bound on held-out rows: add `holdout`")
    prepared = prepare(model, rows if data is None else data, options)
    setting, decisions = prepared.setting, prepared.decisions(label)
    table = setting.rows if data is None else prepared.read(rows, "row to explain")
    assert table is not None
    holdout = None if certifying.holdout is None else prepared.read(certifying.holdout)
    table = _chosen(table, asked.row)
    space = setting.assumptions.widened(setting.features, table)
    prepared = replace(prepared, setting=(setting := setting.under(space)))
    decided = _decided(decisions, table)
    if label is not None:
        kept = np.flatnonzero(decided == _index(prepared, decisions, label))
        if not len(kept):
            which = "no row is" if asked.row is None else f"row {asked.row} is not"
            raise InputError(f"{which} of the class {quoted(label)}: leave out `label`")
        table, decided = table.take(kept), decided[kept]
    job = _job(prepared, ReferenceRows(setting, table, holdout), decisions, asked)
    places = list(zip(job.pool.explained.tolist(), decided.tolist(), strict=True))
    finished, interrupted = explain_rows(job, places, running, progress) if places else ({}, False)
    _check(job, finished)
    delta = None if holdout is None else certifying.delta or _DEFAULT_DELTA
    explained, ids = [], _own_index(rows)
    for index, (row, decision) in enumerate(places):
        place = table.place(index)
        one = Explanation(row=place, id=ids and ids[place], label=decisions[decision].label)
        if row in finished:
            reason, change = finished[row]
            one = replace(one, reason=_with_bound(reason, job.pool, delta), change=change)
        if row in finished or not interrupted:
            explained.append(one)
    result = replace(_result(job, prepared, explained, delta), title=Wording.among(options).title)
    if interrupted:
        raise Interrupted(explanations=result)
    return result


def _own_index(rows: Any) -> list[Any] | None:
    """A frame's labels, unless they only number its rows."""
    labels = list(rows.index.tolist()) if hasattr(rows, "iloc") else None
    return None if labels is None or labels == list(range(len(labels))) else labels


def _index(prepared: Problem, decisions: Sequence[Target], label: object) -> int:
    labels = [target.label for target in decisions]
    named = (x for x, name in prepared.class_names.items() if name == label and label not in labels)
    return find_label(labels, next(named, label))


def _chosen(rows: Table, row: int | None) -> Table:
    if row is None:
        return rows
    if rows.places is None and row >= len(rows):
        raise InputError(f"there is no row {row}: `row` counts from 0 to {len(rows) - 1}")
    places = np.arange(len(rows)) if rows.places is None else rows.places
    if row not in places:
        raise InputError(f"row {row} is not among those that meet `where`: pick another")
    return rows.take(places == row)


def _decided(decisions: Sequence[Target], rows: Table) -> NDArray[np.intp]:
    masks = np.array([target.mask(rows) for target in decisions])
    if not masks.any(axis=0).all():
        raise InputError(
            "the model gives a row a class that it gives no reference row: add such rows to `data`"
        )
    return np.asarray(masks.argmax(axis=0))


def _job(
    prepared: Problem, pool: ReferenceRows, decisions: Sequence[Target], asked: Explaining
) -> Job:
    if len(pool.reference) < _FEW_ROWS:
        warnings.warn(
            f"reasons are tested on only {counted(len(pool.reference), 'reference row')}, so they "
            "say little: give a larger table, such as the training rows, as `data`",
            ExtractRulesWarning,
            stacklevel=5,
        )
    to = None if asked.to is None else _index(prepared, decisions, asked.to)
    job = Job(pool, decisions, asked, named_columns(prepared.setting, asked.fixed, "fixed"), to)
    if asked.sure and not job.is_provable:
        raise InputError(
            f"nothing can be proved of every input, because {decisions[0].why_rows_only}: leave "
            "out `sure`"
        )
    return job


def _check(job: Job, finished: Finished) -> None:
    """Each row meets its reason, and the model's own `predict` confirms each change."""
    pool, theory = job.pool, job.pool.setting.assumptions.opened.theory
    _check_none(job, [row for row, (_, change) in finished.items() if change.status == "none"])
    if not all(holds(And(x.term), pool.row(row))[0] for row, (x, _) in finished.items()):
        raise SelfCheckError("a row does not meet its reason")
    changes = {row: change for row, (_, change) in finished.items() if change.values}
    if not changes:
        return
    before, after = (pool.table.take(np.array(list(changes))) for _ in range(2))
    for index, change in enumerate(changes.values()):
        for name, value in (change.values or {}).items():
            after.columns[name][index] = value
            if name in job.fixed:
                raise SelfCheckError("a change alters a fixed column")
    if (allowed(theory, before) & ~allowed(theory, after)).any():
        raise SelfCheckError("a change breaks the theory")
    expected = [change.label for change in changes.values()]
    if [job.decisions[index].label for index in _own_decisions(job, after)] != expected:
        raise SelfCheckError("the model's own predict does not confirm a change")


def _check_none(job: Job, rows: Sequence[int]) -> None:
    """The model's own `predict` must not move when free columns take values from other rows."""
    if not rows:
        return
    pool, random = job.open_pool, np.random.default_rng(0)
    free = [x for x in pool.attributes if set(x.columns).isdisjoint(job.fixed)]
    own = np.repeat(rows, max(1, min(_TRIES_FOR_NONE, _MOST_TRIES // len(rows))))
    lenders = {x: random.choice(pool.reference, len(own)) for x in free}
    before, after = pool.table.take(own), borrowed(pool, own, lenders)
    counts = pool.setting.assumptions.contains(pool.setting.features, after)
    decided = _own_decisions(job, after)
    succeeds = decided != _own_decisions(job, before) if job.to is None else decided == job.to
    if (counts & succeeds).any():
        raise SelfCheckError("the model's own predict shows a change where none was said to exist")


def _own_decisions(job: Job, rows: Table) -> NDArray[np.intp]:
    setting = job.pool.setting
    cuts = [(i, x) for i, x in enumerate(job.decisions) if isinstance(x, OutputTarget)]
    if cuts and (outputs := setting.model.original_outputs) is not None:
        index, cut = cuts[0]
        return np.where(cut.passes(outputs(rows)[:, cut.output]), index, 1 - index)
    if not cuts and setting.model.original is not None and setting.assumptions.vote == "model":
        return setting.model.original(rows)
    return _decided(job.decisions, rows)


def _with_bound(reason: Reason, pool: ReferenceRows, delta: float | None) -> Reason:
    if delta is None:
        return reason
    count = len(pool.held_out)
    lost = count - round(reason.keeps * count)
    return replace(reason, keeps_at_least=1 - upper_bound(lost, count, delta))


def _result(
    job: Job, prepared: Problem, rows: Sequence[Explanation], delta: float | None
) -> Explanations:
    pool, setting, notes = job.pool, job.pool.setting, list(prepared.notes)
    if not job.is_provable:
        notes.append(
            "Changes use values from the reference rows, and only one of a single column is known "
            f"to be smallest, because {job.decisions[0].why_rows_only}."
        )
    # Of a cut-off's two sides, name the one that reaches it.
    named = (x.name for x in job.decisions if x.name and not isinstance(x, Rest))
    return Explanations(
        rows=tuple(rows),
        reference_rows=len(pool.reference),
        goal=job.asked.keeps,
        asks_sure=bool(job.asked.sure),
        provenance=Provenance(
            version=__version__,
            model_hash=setting.model_hash,
            rows_hash=setting.rows_hash,
            seed=job.asked.seed,
            explains="model" if setting.model.surrogacy is None else "surrogate",
        ),
        assumptions=job.setting.assumptions,
        target=next(named, None),
        holdout_rows=len(pool.held_out) or None,
        delta=delta,
        to=None if job.to is None else job.decisions[job.to].label,
        fixed=tuple(dict.fromkeys(pool.attribute_of[name].name for name in job.fixed)),
        whole_numbers=pool.whole_numbers if job.is_provable else (),
        notes=tuple(notes),
        class_names=prepared.class_names,
    )

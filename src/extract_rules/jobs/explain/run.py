"""Explain the decision on each row of a table."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from extract_rules.errors import ExtractRulesWarning, InputError, Interrupted
from extract_rules.jobs.explain.actions import FREE, read_actions
from extract_rules.jobs.explain.batches import Progress, explain_rows
from extract_rules.jobs.explain.job import Job
from extract_rules.jobs.explain.no_change import no_change
from extract_rules.jobs.explain.options import EXPLAINING, ExplainArguments, Explaining
from extract_rules.jobs.explain.own_predict import check
from extract_rules.jobs.explain.record import Explanation, Reason
from extract_rules.jobs.explain.reference_rows import ReferenceRows
from extract_rules.jobs.explain.result import Explanations
from extract_rules.jobs.explain.scores import with_scores
from extract_rules.jobs.options import Running
from extract_rules.jobs.proving.file import check_replayable, proof_path
from extract_rules.jobs.scheduler import within
from extract_rules.logic.rule_record import Provenance
from extract_rules.logic.table import Table
from extract_rules.options import takes
from extract_rules.pac.bounds import upper_bound
from extract_rules.pac.options import Certifying
from extract_rules.problem.column_names import named_columns
from extract_rules.problem.labels import find_label
from extract_rules.problem.options import Wording
from extract_rules.problem.outputs import decided
from extract_rules.problem.preparation import prepare
from extract_rules.problem.targets import Problem
from extract_rules.trees.derived_targets import Rest
from extract_rules.trees.target import Target
from extract_rules.version import __version__
from extract_rules.wording import counted, quoted

_FEW_ROWS = 30
_MOST_MEASURED_BY_DEFAULT = 1024
_SECONDS_FOR_WHO_HAS_NO_CHANGE = 10.0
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
    *,
    examples: int | None = None,
) -> Explanations:
    """With `examples`, only so many rows are picked, of those that do not yet get `to`."""
    asked, running = Explaining.among(options), Running.among(options)
    certifying = Certifying.among(options)
    if model is None or rows is None:
        raise InputError("give the model, and then the rows to explain")
    if certifying.delta is not None and certifying.holdout is None:
        raise InputError("`delta` is for the bound on held-out rows: add `holdout`")
    proof = proof_path(options, model, rows, data)
    prepared = prepare(
        model, rows if data is None else data, options, beside=[asked.id] * (data is None)
    )
    table, columns = prepared.setting.rows, prepared.beside
    if data is not None:
        table, columns = prepared.read_beside(rows, [asked.id], "row to explain")
    assert table is not None
    ids = _own_index(rows) if asked.id is None else columns[asked.id].labels().tolist()
    holdout = None if certifying.holdout is None else prepared.read(certifying.holdout)
    table, setting = _chosen(table, asked.row), prepared.setting
    setting = setting.under(setting.assumptions.widened(setting.features, table))
    setting, actions = read_actions(setting, asked)
    prepared = replace(prepared, setting=setting)
    decisions = prepared.decisions(label)
    given = decided(decisions, table).astype(np.intp)
    if (given == len(decisions)).any():
        raise InputError(
            "the model gives a row a class that it gives no reference row: add such rows to `data`"
        )
    to = None if asked.to is None else _index(prepared, decisions, asked.to)
    if examples is not None:
        order = np.random.default_rng(asked.seed).permutation(len(given))
        kept = np.sort(order[np.argsort(given[order] == to, kind="stable")][:examples])
        table, given = table.take(kept), given[kept]
    elif label is not None:
        kept = np.flatnonzero(given == _index(prepared, decisions, label))
        if not len(kept):
            which = "no row is" if asked.row is None else f"row {asked.row} is not"
            raise InputError(f"{which} of the class {quoted(label)}: leave out `label`")
        table, given = table.take(kept), given[kept]
    excluded = named_columns(setting, asked.exclude, "exclude")
    most = _MOST_MEASURED_BY_DEFAULT if data is None else None
    job = Job(ReferenceRows(setting, table, holdout), decisions, asked, actions, excluded, to, most)
    _check_job(job, proves=proof is not None)
    places = list(zip(job.pool.explained.tolist(), given.tolist(), strict=True))
    finished, interrupted = explain_rows(job, places, running, progress) if places else ({}, False)
    check(job, finished)
    delta = None if holdout is None else certifying.delta or _DEFAULT_DELTA
    explained = {}
    for index, (row, decision) in enumerate(places):
        place = table.place(index)
        one = Explanation(row=place, id=ids and ids[place], label=decisions[decision].label)
        if row in finished:
            reason, (change, *others) = finished[row]
            reason = _with_bound(reason, job.pool, delta)
            one = replace(one, reason=reason, change=change, alternatives=tuple(others))
        if row in finished or not interrupted:
            explained[row] = one
    result = _result(job, prepared, list(explained.values()), delta)
    result = replace(result, title=Wording.among(options).title)
    # A model without probabilities has no score to show.
    with suppress(InputError):
        result = with_scores(result, job, prepared, list(explained)) if explained else result
    if proof is not None and not interrupted:
        from extract_rules.jobs.explain.proof import with_proofs

        result, interrupted = with_proofs(proof, result, job, list(explained), running.time_limit)
    if interrupted:
        raise Interrupted(explanations=result)
    seconds = min(running.seconds / 10, _SECONDS_FOR_WHO_HAS_NO_CHANGE)
    return replace(result, no_change=within(seconds, partial(no_change, job, result.rows)))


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


def _check_job(job: Job, *, proves: bool) -> None:
    if len(job.measured) < _FEW_ROWS:
        warnings.warn(
            f"reasons are tested on only {counted(len(job.measured), 'reference row')}, so they "
            "say little: give a larger table, such as the training rows, as `data`",
            ExtractRulesWarning,
            stacklevel=5,
        )
    asked = {"sure": job.asked.sure, "objective": job.asked.objective == "cost", "proof": proves}
    if any(asked.values()) and not job.is_provable:
        raise InputError(
            f"nothing can be proved of every input, because {job.decisions[0].why_rows_only}: "
            f"leave out `{max(asked, key=asked.__getitem__)}`"
        )
    if proves:
        check_replayable(job.setting, job.setting.ensemble)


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
    actions = {x.name: x.action(job.actions) for x in pool.attributes}
    return Explanations(
        rows=tuple(rows),
        reference_rows=len(job.measured),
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
        fixed=tuple(name for name, action in actions.items() if action.move == "fixed"),
        actions={name: action for name, action in actions.items() if action != FREE},
        whole_numbers=pool.whole_numbers if job.is_provable else (),
        notes=tuple(notes),
        class_names=prepared.class_names,
    )

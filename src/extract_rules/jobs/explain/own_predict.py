"""Check what was found through the model's own `predict`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import SelfCheckError
from extract_rules.jobs.explain.batches import Finished
from extract_rules.jobs.explain.job import Job
from extract_rules.jobs.explain.reasons.moves import borrowed
from extract_rules.jobs.explain.record import Change
from extract_rules.logic.formulas import And
from extract_rules.logic.space import allowed
from extract_rules.logic.table import Table, holds
from extract_rules.problem.outputs import decided
from extract_rules.trees.cut_offs import OutputTarget

_TRIES_FOR_NONE, _MOST_TRIES = 500, 50_000


def changed_rows(job: Job, changes: Sequence[tuple[int, Change]], *, far: bool = False) -> Table:
    """Each row after its change. If `far`, numbers are at the other end of their ranges."""
    after = job.pool.table.take(np.array([row for row, _ in changes], dtype=np.intp))
    for index, (_, change) in enumerate(changes):
        for name, value in (change.values or {}).items():
            after.columns[name][index] = value
        for edit in change.edits if far else ():
            if edit.until is not None and edit.name in after.columns:
                after.columns[edit.name][index] = edit.until
    return after


def check(job: Job, finished: Finished) -> None:
    """Each row meets its reason, and each change keeps the actions and works."""
    pool, theory = job.pool, job.pool.setting.assumptions.opened.theory
    _check_none(job, [row for row, (_, its) in finished.items() if its[0].status == "none"])
    if not all(holds(And(x.term), pool.row(row))[0] for row, (x, _) in finished.items()):
        raise SelfCheckError("a row does not meet its reason")
    changes = [(row, x) for row, (_, its) in finished.items() for x in its if x.values]
    if not changes:
        return
    before = pool.table.take(np.array([row for row, _ in changes]))
    after, far = changed_rows(job, changes), changed_rows(job, changes, far=True)
    for attribute in (x for x in job.open_pool.attributes if not x.action(job.actions).is_free):
        pairs = ([attribute.value_in(x, i) for x in (before, after)] for i in range(len(after)))
        if not all(attribute.action(job.actions).allows(*pair) for pair in pairs):
            raise SelfCheckError("a change breaks an action")
    if (allowed(theory, before) & ~allowed(theory, after)).any():
        raise SelfCheckError("a change breaks the theory")
    labels: list[object] = [target.label for target in job.decisions]
    expected = np.array([labels.index(change.label) for _, change in changes])
    for rows in (after, far):
        if (allowed(theory, rows) & (_own_decisions(job, rows) != expected)).any():
            raise SelfCheckError("the model's own predict does not confirm a change")


def _check_none(job: Job, rows: Sequence[int]) -> None:
    """The model's own `predict` must not move when free columns take values from other rows."""
    if not rows:
        return
    pool, random = job.open_pool, np.random.default_rng(0)
    own = np.repeat(rows, max(1, min(_TRIES_FOR_NONE, _MOST_TRIES // len(rows))))
    lenders = {x: random.choice(pool.reference, len(own)) for x in pool.attributes}
    for x, lent in lenders.items():
        lenders[x] = np.where(pool.may_lend(x, job.actions, own, lent), lent, own)
    before, after = pool.table.take(own), borrowed(pool, own, lenders)
    counts = pool.setting.assumptions.contains(pool.setting.features, after)
    now = _own_decisions(job, after)
    succeeds = now != _own_decisions(job, before) if job.to is None else now == job.to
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
    return decided(job.decisions, rows).astype(np.intp)

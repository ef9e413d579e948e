"""Explain rows in batches: through joblib, within their time, and open to Ctrl-C."""

from __future__ import annotations

import math
import threading
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import joblib

from extract_rules.jobs.compiling import compile_kernels
from extract_rules.jobs.explain.explainer import Explainer
from extract_rules.jobs.explain.job import Job
from extract_rules.jobs.explain.record import Change, Reason
from extract_rules.jobs.options import Running
from extract_rules.jobs.scheduler import Schedule, default_threads, run_tasks
from rule_solvers.clock import Clock

Progress: TypeAlias = Callable[[int, int], None]
"""Told how many rows are finished, and how many there are."""
Finished: TypeAlias = dict[int, tuple[Reason, list[Change]]]

_LARGEST_BATCH = 50
_BATCHES_PER_WORKER = 4
_ROWS_FOR_PROCESSES, _NODES_FOR_THREADS = 1500, 10_000
_LEAST_SHARE = 0.5
_SECONDS_FOR_A_ROW = 2.0
_LEAST_DEADLINE = 5.0
_SHARES_PER_DEADLINE = 4

_local = threading.local()


def explain_rows(
    job: Job, rows: Sequence[tuple[int, int]], running: Running, progress: Progress | None
) -> tuple[Finished, bool]:
    """Each of the rows is its place in the pool and its decision. Also tells of Ctrl-C."""
    workers = joblib.effective_n_jobs(running.n_jobs)
    # On a small model most of the time is Python's, which threads only slow down.
    in_processes = job.is_provable and len(rows) >= _ROWS_FOR_PROCESSES and running.stops_early
    is_large = sum(len(tree.letter) for tree in job.setting.ensemble.trees) > _NODES_FOR_THREADS
    if running.n_jobs is None and workers == 1 and (in_processes or is_large):
        workers = min(default_threads(), math.ceil(len(rows) / _LARGEST_BATCH))
    _compile(job)
    finished: Finished = {}

    lock = threading.Lock()

    def collect(batch: Finished) -> None:
        with lock:
            finished.update(batch)
            if progress is not None:
                progress(len(finished), len(rows))

    largest = _LARGEST_BATCH * (2 if in_processes else 1)
    batch_size = min(largest, math.ceil(len(rows) / (workers * _BATCHES_PER_WORKER)))
    seconds, each = running.seconds, None
    if running.stops_early:
        seconds, each = math.inf, max(_SECONDS_FOR_A_ROW, seconds * workers / len(rows))
    schedule = Schedule(seconds, len(rows), workers, batch_size, _LEAST_DEADLINE, collect)
    collect({})
    work = partial(_explain_batch, job, uuid.uuid4(), each)
    return finished, run_tasks(
        work, rows, schedule, collect, cores=workers, may_skip=True, in_processes=in_processes
    )


def _next_clocks(schedule: Schedule, each: float | None) -> tuple[Clock, Clock]:
    """For a row's first answers, and for improving them.

    In a long table equal parts would finish no row, so there is a least part.
    """
    share = each or schedule.next_share()
    limits = max(_SHARES_PER_DEADLINE * share, _LEAST_DEADLINE), max(share, _LEAST_SHARE)
    deadline, part = (Clock(min(schedule.left, x), stop=schedule.stop) for x in limits)
    return deadline, part


def _compile(job: Job) -> None:
    compile_kernels(["sweep", "reach"] if job.is_provable else [])
    if job.asked.sure:
        compile_kernels(["terms", "selection"])


def _explain_batch(
    job: Job,
    name: uuid.UUID,
    each: float | None,
    rows: Sequence[tuple[int, int]],
    schedule: Schedule,
) -> Finished:
    _compile(job)
    # A worker keeps what it has learnt for the next batch of the same table.
    if getattr(_local, "name", None) != name:
        _local.name, _local.explainer = name, Explainer(job)
    finished: Finished = {}
    for row, decision in rows:
        if not schedule.left:
            break
        deadline, share = _next_clocks(schedule, each)
        reason = _local.explainer.reason(row, decision, deadline.share(0.8), share.share(0.7))
        if reason is None:
            continue
        changes = _local.explainer.changes(row, decision, deadline, share)
        if not schedule.stop.is_set() or changes[0].status != "unknown":
            finished[row] = reason, changes
            if schedule.progress is not None:
                schedule.progress({row: finished[row]})
    return finished

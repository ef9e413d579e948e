"""Search for the rules of several targets within one time limit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import joblib

from extract_rules.jobs.compiling import compile_kernels
from extract_rules.jobs.options import Running
from extract_rules.jobs.scheduler import Schedule, default_threads, run_tasks
from extract_rules.logic.literals import Value
from extract_rules.logic.rule_record import RuleRecord
from extract_rules.problem.setting import Setting
from extract_rules.search.answer import find_rules, kernels_for
from extract_rules.search.question import Question
from extract_rules.trees.target import Target
from rule_solvers.clock import Clock

Progress: TypeAlias = Callable[[Value, int | None, int | None], None]
"""Told a class, the best value of its objective so far, and the proved bound."""


def search_targets(
    setting: Setting,
    question: Question,
    targets: Sequence[Target],
    running: Running,
    progress: Progress | None = None,
    seconds: float | None = None,
) -> tuple[list[list[RuleRecord]], bool]:
    """The rules of each target, in order, and whether Ctrl-C cut the search short.

    `seconds` is this search's part of the time limit, if that is not all of it.
    """
    cores = joblib.effective_n_jobs(running.n_jobs)
    workers = min(cores, len(targets))
    threads = default_threads() if running.n_jobs is None and cores == 1 else cores // workers
    question = replace(question, threads=max(1, min(threads, joblib.cpu_count())))
    compile_kernels(kernels_for(question))
    # Worked out here, once, so that no class is charged for them.
    _ = setting.cells, [*map(setting.mask, targets)], setting.model_hash, setting.rows_hash
    seconds = running.seconds if seconds is None else seconds
    schedule = Schedule(seconds, len(targets), workers, progress=progress)
    found: dict[int, list[RuleRecord]] = {}
    work, tasks = partial(_search, setting, question, running), list(enumerate(targets))
    # With one job, joblib would pass its backend by.
    interrupted = run_tasks(work, tasks, schedule, found.update, cores=min(cores, max(2, workers)))
    return [found[index] for index in range(len(targets))], interrupted


def _search(
    setting: Setting,
    question: Question,
    running: Running,
    batch: Sequence[tuple[int, Target]],
    schedule: Schedule,
) -> dict[int, list[RuleRecord]]:
    # A worker in another process has not done this yet.
    compile_kernels(kernels_for(question))
    [(index, target)] = batch
    report = schedule.progress and partial(schedule.progress, target.label)
    clock = Clock(schedule.next_share(), report, schedule.stop, stops_early=running.stops_early)
    clock.report(None, None)
    return {index: find_rules(setting, question, target, clock)}

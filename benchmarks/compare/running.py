"""Run each method on each task, and judge its rule against the forest's own predictions."""

import pickle
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from benchmarks import dnf, pages
from benchmarks.compare import records
from benchmarks.compare.methods import METHODS
from benchmarks.compare.tasks import TaskError
from benchmarks.isolation import isolated, load_solvers

GRACE_SHARE, GRACE_SECONDS = 0.1, 5
"""Every method is killed this long after the limit, so that those that stop themselves answer."""


def run_all(makers, methods, all_limits, workers, folder):
    """The engine has the machine to itself. The rest use one thread each, and may share it."""

    def run(path, method, limits, sharing):
        record = measure(path, method, limits, sharing)
        records.save(record, folder)
        within = "" if limits.budget is None else f" within {limits.budget}"
        found = "" if record.size is None else f", {record.size} literals, {record.errors} errors"
        print(f"{record.task}{within}, {method}: {record.status}{found}", file=sys.stderr)

    if any(METHODS[method].ours for method in methods):
        load_solvers()
    with tempfile.TemporaryDirectory() as scratch:
        jobs = [
            (path, method, limits)
            for path in _saved_tasks(makers, Path(scratch))
            for limits in all_limits
            for method in methods
        ]
        for job in jobs:
            if job[1] == "engine" or workers == 1:
                run(*job, 1)
        with ThreadPoolExecutor(workers) as pool:
            shared = [job for job in jobs if job[1] != "engine" and workers > 1]
            list(pool.map(lambda job: run(*job, workers), shared))


def _saved_tasks(makers, folder):
    for index, make in enumerate(makers.values()):
        path = folder / f"{index}.pkl"
        try:
            path.write_bytes(pickle.dumps(make()))
        except TaskError as error:
            print(f"Left out: {error}", file=sys.stderr)
        else:
            yield path


def _attempt(start, path, method, limits):
    return METHODS[method].run(start, pickle.loads(path.read_bytes()), limits)


def measure(path, name, limits, sharing):
    task, method = pickle.loads(path.read_bytes()), METHODS[name]
    record = records.Record(
        task=task.name,
        method=name,
        budget=limits.budget,
        status="not installed",
        fingerprint=task.fingerprint(),
        rows=len(task.seen.rows),
        held_out_rows=len(task.held_out.rows),
        time_limit=limits.seconds,
        conditions="",
    )
    try:
        package = f"{method.package} {version(method.package)}"
    except PackageNotFoundError:
        return record
    if method.binary_only and len(task.forest.classes_) > 2:
        return replace(record, status="two classes only")
    limits = limits if name == "engine" else replace(limits, threads=1)
    seconds = limits.seconds * (1 + GRACE_SHARE) + GRACE_SECONDS
    outcome = isolated(_attempt, path, name, limits, seconds=seconds, gigabytes=limits.gigabytes)
    threads = "1 thread" if limits.threads == 1 else f"{limits.threads} threads"
    record = replace(
        record,
        conditions=f"{package}, {threads}, {sharing} at a time; {pages.machine()}",
        process_seconds=outcome.seconds,
        megabytes=outcome.megabytes,
    )
    if outcome.failure:
        return replace(record, status=outcome.failure)
    return judged(record, task, **outcome.value)


def judged(record, task, terms=None, **claims):
    """The record with the rule's size and errors as counted here, and any false claim marked."""
    if terms is None:
        return replace(record, **claims)
    size, errors = dnf.size(terms), dnf.errors(terms, task.seen.rows, task.seen.in_class)
    held_out_errors = dnf.errors(terms, task.held_out.rows, task.held_out.in_class)
    claims.setdefault("status", "inexact" if errors else "exact")
    record = replace(record, size=size, errors=errors, held_out_errors=held_out_errors, **claims)
    fault = _false_claim(record) if METHODS[record.method].ours else None
    return replace(record, status=f"WRONG: {fault}") if fault else record


def _false_claim(record):
    if record.budget is None and record.errors:
        return "disagrees with the forest"
    if record.budget is not None and record.size > record.budget:
        return "over budget"
    value = record.size if record.budget is None else record.errors
    if (record.bound or 0) > value or (record.status == "optimal" and record.bound != value):
        return "its bound does not fit"
    return None

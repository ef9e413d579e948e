"""Run a job's tasks: time shared out, in parallel if asked, and open to Ctrl-C."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, TypeVar

import joblib

from rule_solvers.clock import Clock

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")
_DEFAULT_THREADS = 2
_POLL_SECONDS = 0.1


class Schedule:
    """Gives each task an equal part of the time that is left when its turn comes."""

    def __init__(
        self,
        seconds: float,
        tasks: int,
        workers: int = 1,
        batch_size: int = 1,
        least_seconds: float = 0.0,
        progress: Callable[..., None] | None = None,
    ) -> None:
        self.stop, self.batch_size, self.progress = threading.Event(), batch_size, progress
        self._seconds, self._end, self._least = seconds, math.inf, least_seconds
        self._waiting, self._workers = tasks, workers
        self._rounds = max(1, math.ceil(tasks / workers / batch_size))
        self._lock = threading.Lock()

    @property
    def left(self) -> float:
        """The time runs from the first look at it."""
        self._end = min(self._end, time.monotonic() + self._seconds)
        return 0.0 if self.stop.is_set() else max(0.0, self._end - time.monotonic())

    def next_share(self) -> float:
        with self._lock:
            rounds = math.ceil(self._waiting / self._workers)
            self._waiting -= 1
        return self.left / max(1, rounds)

    def __reduce__(self) -> tuple[Any, ...]:
        """A batch in another process cannot know how the rest are doing, so its part is fixed."""
        seconds = min(self.left, max(self._seconds / self._rounds, self._least))
        return Schedule, (seconds, self.batch_size)


def default_threads() -> int:
    return min(_DEFAULT_THREADS, int(joblib.cpu_count()))


def run_tasks(
    work: Callable[[Sequence[_Task], Schedule], _Result],
    tasks: Sequence[_Task],
    schedule: Schedule,
    collect: Callable[[_Result], None],
    *,
    cores: int,
    may_skip: bool = False,
    in_processes: bool = False,
) -> bool:
    """Pass what each batch of tasks gives to `collect`, in any order. Says if Ctrl-C came.

    With `may_skip`, no batch is started once the time is up.
    """
    streams = joblib.parallel.get_active_backend()[0].supports_return_generator
    # Made in the caller's thread, which is where joblib keeps its choice of backend.
    parallel = joblib.Parallel(
        n_jobs=cores,
        prefer="processes" if in_processes else "threads",
        batch_size=1,
        pre_dispatch="n_jobs",
        return_as="generator_unordered" if streams else "list",
    )

    def batches() -> Iterator[Any]:
        for first in range(0, len(tasks), schedule.batch_size):
            if schedule.left or not may_skip:
                yield joblib.delayed(work)(tasks[first : first + schedule.batch_size], schedule)

    def run() -> None:
        for result in parallel(batches()):
            collect(result)

    return interruptibly(run, schedule.stop)[1]


def interruptibly(work: Callable[[], _Result], stop: threading.Event) -> tuple[_Result, bool]:
    """Do the work in another thread. Ctrl-C sets `stop` and waits for it; a second one does not.

    Python runs signal handlers in the main thread only, and never while that is inside a solver.
    """
    outcome: Future[_Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            stop.set()
            outcome.set_exception(error)

    worker = threading.Thread(target=run, name="extract-rules search", daemon=True)
    try:
        worker.start()
        return _awaited(outcome), False
    except KeyboardInterrupt:
        stop.set()
        return _awaited(outcome), True


def _awaited(outcome: Future[_Result]) -> _Result:
    # An endless wait cannot be interrupted on Windows.
    while not outcome.done():
        wait([outcome], _POLL_SECONDS)
    return outcome.result()


def within(seconds: float, work: Callable[[Clock], _Result]) -> _Result:
    """Work that keeps to a clock, and has nothing to show if Ctrl-C stops it."""
    stop = threading.Event()
    result, interrupted = interruptibly(partial(work, Clock(seconds, stop=stop)), stop)
    if interrupted:
        raise KeyboardInterrupt
    return result

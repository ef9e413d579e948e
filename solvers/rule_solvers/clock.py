"""Deadlines, cancellation and progress, shared by every search."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_POLL_SECONDS = 0.01

Progress = Callable[[int | None, int | None], None]
"""Told the objective's best value and its proved bound whenever a search has news."""


class Clock:
    """Tells a search when to stop. Searches poll it, and return their best when it has expired."""

    def __init__(
        self,
        seconds: float,
        progress: Progress | None = None,
        stop: threading.Event | None = None,
        *,
        stops_early: bool = False,
    ) -> None:
        self.stops_early = stops_early
        """Whether a search should end once it has stopped gaining, and no proof is in reach."""
        self._deadline = time.monotonic() + seconds
        self._progress = progress
        self._stops: tuple[threading.Event, ...] = () if stop is None else (stop,)

    @property
    def remaining(self) -> float:
        if any(stop.is_set() for stop in self._stops):
            return 0.0
        return max(0.0, self._deadline - time.monotonic())

    @property
    def expired(self) -> bool:
        return self.remaining == 0.0

    def share(
        self, fraction: float = 1.0, *, quiet: bool = False, stop: threading.Event | None = None
    ) -> Clock:
        """A clock for one step, with part of the time left. It also expires when `stop` is set."""
        part = Clock(self.remaining * fraction, None if quiet else self._progress, stop)
        part._stops += self._stops
        part.stops_early = self.stops_early
        return part

    def report(self, value: int | None, bound: int | None) -> None:
        if self._progress is not None:
            self._progress(value, bound)

    @contextmanager
    def interrupting(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """Call `interrupt` from another thread, repeatedly, once the clock expires in the block."""
        done = threading.Event()

        def watch() -> None:
            while not done.wait(_POLL_SECONDS):
                if self.expired:
                    interrupt()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()


def check_time(clock: Clock) -> None:
    if clock.expired:
        raise TimeoutError


class UndecidedError(Exception):
    """A question needed more effort than it was allowed."""

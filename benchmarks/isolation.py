"""Run one piece of work in a fresh process, so that its time and peak memory are its own."""

import contextlib
import io
import re
import resource
import signal
import sys
import time
from dataclasses import dataclass
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any

_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Outcome:
    """`failure` is None, "time-out", "out of memory", or "crash: " and its cause."""

    value: Any
    failure: str | None
    seconds: float
    megabytes: int | None


def isolated(work, *arguments, seconds, gigabytes):
    """Call `work(start, *arguments)`, which has `seconds` from the moment it calls `start()`."""
    context = get_context("spawn")
    inbox, outbox = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(outbox, work, arguments), daemon=True)
    began = time.perf_counter()
    process.start()
    outbox.close()
    try:
        value, failure, megabytes = _watch(process, inbox, seconds, gigabytes)
        return Outcome(value, failure, time.perf_counter() - began, megabytes)
    finally:
        process.kill()
        process.join()
        inbox.close()


def load_solvers():
    """Import and compile. A parent calls this too, so that its children find the kernels cached."""
    from extract_rules.jobs.compiling import compile_kernels

    import_module("extract_rules.search.answer")
    compile_kernels()


def _watch(process, inbox, seconds, gigabytes):
    deadline, megabytes = float("inf"), None
    while True:
        megabytes = _peak_megabytes(process.pid) or megabytes
        if inbox.poll(_POLL_SECONDS):
            try:
                answer = inbox.recv()
            except EOFError:
                process.join()
                return None, f"crash: exit status {process.exitcode}", megabytes
            if answer is not None:
                return answer
            deadline = time.perf_counter() + seconds
        elif time.perf_counter() > deadline:
            return None, "time-out", megabytes
        elif (megabytes or 0) > 1024 * gigabytes:
            return None, "out of memory", megabytes


def _serve(outbox, work, arguments):
    # Otherwise Ctrl-C would be recorded as this work's crash.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    value = failure = None
    try:
        # Progress bars and warnings would land among the results.
        with contextlib.redirect_stderr(io.StringIO()):
            value = work(lambda: outbox.send(None), *arguments)
    except Exception as error:
        failure = f"crash: {type(error).__name__}: {error}"
    # On Linux getrusage is no use here: a new process inherits its parent's peak.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    elsewhere = peak // (2**20 if sys.platform == "darwin" else 2**10)
    outbox.send((value, failure, _peak_megabytes("self") or elsewhere))


def _peak_megabytes(process):
    try:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    except OSError:
        return None
    return found and int(found[1]) // 1024

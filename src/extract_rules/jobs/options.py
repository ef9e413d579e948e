"""The options that say how a job runs. The command imports this, so it must stay light."""

import numbers
import os
from dataclasses import dataclass
from functools import partial
from typing import Any

from extract_rules.options import (
    Options,
    Values,
    number,
    option,
)

_USUAL_SECONDS = 30.0
_MOST_JOBS = 8192


_SECONDS = number("a number of seconds from 0", lambda seconds: seconds >= 0)


_JOBS = Values(
    int,
    "must be a number of cores, or -1 for all, not {}",
    lambda jobs: isinstance(jobs, numbers.Integral) and 0 != int(jobs) <= _MOST_JOBS,
)


_running = partial(option, section="The search")


@dataclass(frozen=True, kw_only=True)
class Timing(Options):
    time_limit: float | None = _running(
        _SECONDS,
        None,
        "How long to search, loading aside.",
        "SECONDS",
        shown_default=f"while it gains, up to {_USUAL_SECONDS:g}",
    )

    @property
    def seconds(self) -> float:
        return _USUAL_SECONDS if self.time_limit is None else self.time_limit

    @property
    def stops_early(self) -> bool:
        return self.time_limit is None


@dataclass(frozen=True, kw_only=True)
class Cores(Options):
    n_jobs: int | None = _running(_JOBS, None, "Cores to use; -1 for all.", "N")


@dataclass(frozen=True, kw_only=True)
class Running(Timing, Cores):
    pass


@dataclass(frozen=True, kw_only=True)
class Proving(Options):
    proof: Any = option(
        Values(str, "must be a file's name, not {}", lambda x: isinstance(x, str | os.PathLike)),
        None,
        "Also write a proof for check-proof, in up to the time limit again: that an answer holds, "
        "and that none is smaller.",
        "FILE",
        "The search",
    )

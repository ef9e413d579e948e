"""The options that say how a job runs. The command imports this, so it must stay light."""

import numbers
from dataclasses import dataclass
from functools import partial

from extract_rules.options import (
    Options,
    Values,
    number,
    option,
)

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
    time_limit: float = _running(_SECONDS, 30.0, "How long to search, loading aside.", "SECONDS")


@dataclass(frozen=True, kw_only=True)
class Cores(Options):
    n_jobs: int | None = _running(_JOBS, None, "Cores to use; -1 for all.", "N")


@dataclass(frozen=True, kw_only=True)
class Running(Timing, Cores):
    pass

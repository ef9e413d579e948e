"""Rows drawn from a model's file, for a job that was given none."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

from extract_rules.errors import InputError
from extract_rules.jobs.compiling import compile_kernels
from extract_rules.jobs.scheduler import within
from extract_rules.logic.table import Table
from extract_rules.problem.setting import Setting
from extract_rules.search.space.drawn_rows import two_draws, why_no_rows


@dataclass(frozen=True, eq=False)
class Drawn:
    setting: Setting
    """With the rows to fit to."""
    second: Table
    """A separate draw, to measure on."""
    notes: tuple[str, ...]


def draw(setting: Setting, seed: int, seconds: float = math.inf) -> Drawn:
    if (obstacle := why_no_rows(setting)) is not None:
        raise InputError(f"this needs rows, and none can be drawn, since {obstacle}: add `data`")
    compile_kernels(["sweep"])
    first, second = within(seconds, partial(two_draws, setting, seed))
    if not (len(first) and len(second)):
        raise InputError("no rows could be drawn that meet the theory and `where`: add `data`")
    doubt = setting.ensemble.counting.doubt
    notes = () if doubt is None else (f"This estimate may be well off, since {doubt}.",)
    return Drawn(replace(setting, rows=first), second, notes)

"""The options of `report`. The command imports this, so it must stay light."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

from extract_rules.jobs.audit.options import Auditing
from extract_rules.jobs.describe.options import Observing
from extract_rules.jobs.options import Running
from extract_rules.logic.literals import Value
from extract_rules.options import TEXT, Options, option
from extract_rules.problem.options import CutOff, Reading, Wording


@dataclass(frozen=True, kw_only=True)
class Reporting(Options):
    holdout: Any = option(TEXT, None, "Rows that the model has not seen, to test on.", "FILE")
    versus: Any = option(TEXT, None, "Another model: who would be swapped.", "OTHER")
    actions: Any = option(TEXT, None, "What a change may do, for the explained rows.", "FILE")
    new: Any = option(TEXT, None, "Later rows, to look for drift.", "FILE")


@dataclass(frozen=True)
class ReportArguments(Reporting, Observing, Auditing, CutOff, Reading, Running, Wording):
    model: Any
    data: Any = None
    _: KW_ONLY
    label: Value | None = None

"""The arguments of `describe`."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from extract_rules.jobs.options import Running
from extract_rules.logic.literals import Value
from extract_rules.options import TEXT, Options, option
from extract_rules.pac.options import HoldingOut
from extract_rules.problem.options import Reading, Targeting, Wording


@dataclass(frozen=True, kw_only=True)
class Observing(Options):
    outcome: str | None = option(
        TEXT,
        None,
        "What really happened, to show beside the model's decisions.",
        "COLUMN",
        "Other decisions than the likeliest class",
    )


@dataclass(frozen=True)
class DescribeArguments(Observing, Targeting, Reading, HoldingOut, Running, Wording):
    model: Any = None
    data: Any = None
    _: KW_ONLY
    label: Value | None = None

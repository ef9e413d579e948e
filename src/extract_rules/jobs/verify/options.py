"""The options of `verify`. The command imports this, so it must stay light."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from extract_rules.jobs.options import Timing
from extract_rules.logic.kinds import AskedScope
from extract_rules.logic.literals import Value
from extract_rules.options import (
    SHARE,
    TEXT,
    Options,
    one_of,
    option,
)
from extract_rules.problem.options import Reading, Targeting
from extract_rules.search.question import Weak


@dataclass(frozen=True, kw_only=True)
class Verifying(Options):
    weak: Weak | None = option(
        one_of(Weak),
        None,
        "Check one direction only.",
        shown_default="a saved rule's kind, else strong",
    )
    scope: AskedScope | None = option(
        one_of(AskedScope),
        None,
        "The rows, or every possible input.",
        shown_default="a saved rule's own, else by `data`",
    )
    min_fidelity: float | None = option(
        SHARE,
        None,
        "It holds if it agrees on this share of the rows.",
        "F",
        shown_default="all that it claims",
    )
    weights: Any = option(TEXT, None, "Weigh the errors by this column of the rows.", "COLUMN")


@dataclass(frozen=True)
class VerifyArguments(Verifying, Targeting, Reading, Timing):
    model: Any
    rule: Any
    data: Any = None
    _: KW_ONLY
    label: Value | None = None

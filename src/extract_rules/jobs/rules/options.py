"""The options of `extract`. The command imports this, so it must stay light."""

import os
from dataclasses import KW_ONLY, dataclass
from typing import Any

from extract_rules.jobs.options import Running
from extract_rules.logic.literals import Value
from extract_rules.options import (
    Options,
    Values,
    option,
)
from extract_rules.pac.options import Certifying
from extract_rules.problem.options import Reading, Targeting, Wording
from extract_rules.search.question import QuestionOptions


@dataclass(frozen=True, kw_only=True)
class Proving(Options):
    proof: Any = option(
        Values(str, "must be a file's name, not {}", lambda x: isinstance(x, str | os.PathLike)),
        None,
        "Also write a proof for check-proof, in up to the time limit again: that a strong rule on "
        "rows is shortest, or that a rule holds on every input.",
        "FILE",
        "The search",
    )


@dataclass(frozen=True)
class ExtractArguments(QuestionOptions, Targeting, Reading, Certifying, Running, Proving, Wording):
    model: Any = None
    data: Any = None
    _: KW_ONLY
    label: Value | None = None


EXTRACTING = ExtractArguments.declared()

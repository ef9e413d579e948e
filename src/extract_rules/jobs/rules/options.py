"""The options of `extract`. The command imports this, so it must stay light."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from extract_rules.jobs.options import Proving, Running
from extract_rules.logic.literals import Value
from extract_rules.pac.options import Certifying
from extract_rules.problem.options import Reading, Targeting, Wording
from extract_rules.search.question import QuestionOptions


@dataclass(frozen=True)
class ExtractArguments(QuestionOptions, Targeting, Reading, Certifying, Running, Proving, Wording):
    model: Any = None
    data: Any = None
    _: KW_ONLY
    label: Value | None = None


EXTRACTING = ExtractArguments.declared()

"""The arguments of the class formulas. The command imports this, so it must stay light."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from extract_rules.jobs.options import Timing
from extract_rules.logic.literals import Value
from extract_rules.problem.options import Reading

TERM_LIMIT = 10_000


@dataclass(frozen=True)
class PathArguments(Reading):
    model: Any
    _: KW_ONLY
    label: Value
    trees: Sequence[int] | None = None
    paper: bool = False


@dataclass(frozen=True, kw_only=True)
class FormulaArguments(PathArguments, Timing):
    limit: int = TERM_LIMIT

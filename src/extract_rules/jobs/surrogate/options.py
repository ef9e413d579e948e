"""The arguments of `trepac` and `topdown`. The command imports this, so it must stay light."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from extract_rules.jobs.options import Cores
from extract_rules.logic.functions import Functions
from extract_rules.pac.options import HoldingOut
from extract_rules.pac.plan import Plan
from extract_rules.problem.options import Trusting


@dataclass(frozen=True)
class SurrogateArguments(Plan, HoldingOut, Trusting, Cores):
    black_box: Any
    distribution: Any
    _: KW_ONLY
    splits: Sequence[str] | None = None
    functions: Functions | None = None

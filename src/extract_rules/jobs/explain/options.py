"""The options of `explain`. The command imports this, so it must stay light."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from extract_rules.jobs.options import Running
from extract_rules.logic.literals import Value
from extract_rules.options import NAMES, SHARE, SWITCH, TEXT, Options, option, whole
from extract_rules.pac.options import Certifying
from extract_rules.problem.options import CutOff, Reading, Wording


@dataclass(frozen=True, kw_only=True)
class Explaining(Options):
    row: int | None = option(whole(0), None, "Only row N, counted from 0.", "N")
    keeps: float = option(
        SHARE, 0.9, "The share of the reference rows on which a reason keeps the decision.", "F"
    )
    max_size: int | None = option(whole(0), None, "At most Q literals in a reason.", "Q")
    sure: bool = option(SWITCH, default=False, help="Reasons that are proved on every input.")
    to: Any = option(
        TEXT, None, "The class that a change must reach.", "LABEL", shown_default="any other"
    )
    fixed: str | Sequence[str] | None = option(NAMES, None, "Columns that may not change.", "A,B")
    seed: int = option(whole(0, 2**128), 0, "The random seed.", "N")


@dataclass(frozen=True)
class ExplainArguments(Explaining, CutOff, Certifying, Reading, Running, Wording):
    model: Any
    rows: Any
    data: Any = None
    _: KW_ONLY
    label: Value | None = None


EXPLAINING = ExplainArguments.declared(without=("unseen", "epsilon"))

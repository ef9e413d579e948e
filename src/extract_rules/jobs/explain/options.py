"""The options of `explain`. The command imports this, so it must stay light."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

from extract_rules.jobs.options import Proving, Running
from extract_rules.logic.literals import Value
from extract_rules.options import NAMES, SHARE, SWITCH, TEXT, Options, one_of, option, whole
from extract_rules.pac.options import Certifying
from extract_rules.problem.options import CutOff, Reading, Wording

Aim: TypeAlias = Literal["columns", "cost"]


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
    only_up: str | Sequence[str] | None = option(NAMES, None, "Columns that may only rise.", "A,B")
    only_down: str | Sequence[str] | None = option(
        NAMES, None, "Columns that may only fall.", "A,B"
    )
    actions: Any = option(
        TEXT, None, "For each column: its way, limits, step, cost and wording, in TOML.", "FILE"
    )
    objective: Aim = option(
        one_of(Aim), "columns", "What a change has least of. Cost also settles ties of columns."
    )
    alternatives: int = option(whole(1, 100), 1, "Up to K changes, in different columns.", "K")
    exclude: str | Sequence[str] | None = option(
        NAMES, None, "Columns that no reason names.", "A,B"
    )
    id: str | None = option(TEXT, None, "The column that names each row.", "COLUMN")
    seed: int = option(whole(0, 2**128), 0, "The random seed.", "N")


@dataclass(frozen=True)
class ExplainArguments(Explaining, CutOff, Certifying, Reading, Running, Proving, Wording):
    model: Any
    rows: Any
    data: Any = None
    _: KW_ONLY
    label: Value | None = None


EXPLAINING = ExplainArguments.declared(without=("unseen", "epsilon"))

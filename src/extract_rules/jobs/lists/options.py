"""The options of `decision_list`. The command imports this, so it must stay light."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Any

from extract_rules.errors import InputError
from extract_rules.jobs.options import Running
from extract_rules.logic.literals import Value
from extract_rules.options import SHARE, SWITCH, TEXT, Options, option, whole
from extract_rules.pac.options import Certifying
from extract_rules.problem.options import Reading, Targeting, Wording
from extract_rules.search.question import LIMITS, QuestionOptions
from extract_rules.wording import quoted


@dataclass(frozen=True, kw_only=True)
class Listing(Options):
    budget: int | None = option(whole(0), None, "At most Q literals.", "Q", shown_default="12")
    min_fidelity: float | None = option(
        SHARE,
        None,
        "The smallest list that agrees on this share of the rows, or explains this share of a "
        "regressor's variance. 1 asks for an exact list.",
        "F",
    )
    frontier: bool = option(SWITCH, default=False, help="The best list at each size.")
    bands: str | Sequence[float] | None = option(
        TEXT, None, "Cut the prediction, or the probability of the class, into grades.", "A,B,..."
    )

    @property
    def edges(self) -> tuple[float, ...]:
        if self.bands is None:
            return ()
        try:
            edges = tuple(
                map(float, self.bands.split(",") if isinstance(self.bands, str) else self.bands)
            )
        except (TypeError, ValueError):
            edges = ()
        if not edges or not all(a < b for a, b in pairwise((-math.inf, *edges, math.inf))):
            raise InputError(
                f"`bands` must be rising numbers, as in 0.2,0.5, not {quoted(self.bands)}"
            )
        return edges


@dataclass(frozen=True)
class ListArguments(Listing, QuestionOptions, Targeting, Reading, Certifying, Running, Wording):
    model: Any = None
    data: Any = None
    _: KW_ONLY
    label: Value | None = None


_OF_RULES_TOO = {
    *(x.name for x in Listing.declared()),
    *LIMITS,
    "weights",
    "balanced",
    "neighbours",
    "seed",
}
LISTING = ListArguments.declared(
    without={"epsilon", *(x.name for x in QuestionOptions.declared())} - _OF_RULES_TOO
)

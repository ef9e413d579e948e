"""The options of a certificate. The command imports this, so it must stay light."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from extract_rules.options import (
    PROBABILITY,
    SWITCH,
    TEXT,
    Options,
    option,
)

_certifying = partial(option, section="Guarantees on new rows")


@dataclass(frozen=True, kw_only=True)
class HoldingOut(Options):
    """Where rows come from that a result has not seen."""

    holdout: Any = _certifying(TEXT, None, "Rows that the model was not trained on.", "FILE")
    unseen: bool = _certifying(
        SWITCH,
        default=False,
        help="The model was not trained on `data`: set part of it aside as the holdout.",
    )


@dataclass(frozen=True, kw_only=True)
class Certifying(HoldingOut):
    epsilon: float | None = _certifying(
        PROBABILITY, None, "The smallest rule certified to be wrong on at most E of new rows.", "E"
    )
    delta: float | None = _certifying(
        PROBABILITY, None, "The chance that a certificate may be wrong.", "D", shown_default="0.05"
    )

"""The options of `check_proof`. The command imports this, so it must stay light."""

import os
from dataclasses import dataclass
from typing import Any

from extract_rules.problem.options import Reading, Targeting


@dataclass(frozen=True)
class CheckProofArguments(Targeting, Reading):
    path: str | os.PathLike[str]
    model: Any = None
    data: Any = None


CHECKING = CheckProofArguments.declared("versus", "predictions", "names", "trust", "functions")
"""The options that a proof cannot record."""

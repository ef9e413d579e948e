"""The options of `audit`. The command imports this, so it must stay light."""

import typing
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

from extract_rules.jobs.options import Proving, Timing
from extract_rules.logic.literals import Value
from extract_rules.options import (
    TEXT,
    Options,
    option,
)
from extract_rules.problem.options import CutOff, Reading

Columns: typing.TypeAlias = str | Sequence[str | Sequence[str]] | None

_check = partial(option, TEXT, None, repeats=True)


@dataclass(frozen=True, kw_only=True)
class Auditing(Options):
    ignores: Columns = _check("Changing only these columns never alters the decision.", "A,B")
    increasing: Columns = _check(
        "Raising A never loses the class, or never lowers a regressor's prediction.", "A"
    )
    decreasing: Columns = _check(
        "Raising A never gains the class, or never raises a regressor's prediction.", "A"
    )

    groups: Columns = _check(
        "How often each group gets the class, and which columns stand in for it.", "COLUMN"
    )


@dataclass(frozen=True)
class AuditArguments(Auditing, CutOff, Reading, Timing, Proving):
    model: Any
    data: Any = None
    _: KW_ONLY
    label: Value | None = None

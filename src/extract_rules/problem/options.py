"""What is asked of which model. The command imports this, so it must stay light."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from extract_rules.errors import InputError
from extract_rules.logic.functions import Functions
from extract_rules.logic.kinds import VoteName
from extract_rules.options import (
    SHARE,
    SWITCH,
    TEXT,
    Options,
    Values,
    number,
    one_of,
    option,
)

_FINITE = number("a finite number", math.isfinite)


_COLUMN = Values(str, "must be the name of a column of `data`", lambda x: isinstance(x, str))


_TITLE = Values(str, "must be text, not {}", lambda x: isinstance(x, str))


_CLASS_NAMES = Values(
    str, "must be like '0=approve,1=decline', not {}", lambda x: isinstance(x, str | Mapping)
)


_targeting = partial(option, section="Other decisions than the likeliest class")


_reading = partial(option, section="How the model is read")


@dataclass(frozen=True, kw_only=True)
class CutOff(Options):
    """Where a probability or a prediction becomes a decision."""

    threshold: float | None = _targeting(
        replace(SHARE, complaint="must be a probability from 0 to 1, such as 0.3, not {}"),
        None,
        "The probability of the class is at least P. With two classes and none named: the second.",
        "P",
    )
    above: float | None = _targeting(_FINITE, None, "A regressor predicts more than V.", "V")
    below: float | None = _targeting(_FINITE, None, "A regressor predicts less than V.", "V")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("threshold", "above", "below"):
            # NumPy's own floats would change how an array of float32 is compared.
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, float(value))
        if self.threshold is not None and self.is_range:
            raise InputError(
                "`threshold` is for a classifier, and `above` and `below` for a regressor: give "
                "one kind"
            )
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise InputError(
                f"no number is more than {self.above:g} and less than {self.below:g}: make "
                "`above` the smaller, or give only one"
            )

    @property
    def is_range(self) -> bool:
        return self.above is not None or self.below is not None


@dataclass(frozen=True, kw_only=True)
class Targeting(CutOff):
    """Which decision a rule describes."""

    versus: Any = _targeting(TEXT, None, "The model and this one decide differently.", "OTHER")
    errors: str | None = _targeting(
        _COLUMN, None, "The prediction differs from this column of the rows.", "COLUMN"
    )
    predictions: str | None = _targeting(
        _COLUMN, None, "In place of a model: the column that holds its answers.", "COLUMN"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.versus is not None and self.errors is not None:
            raise InputError("`versus` and `errors` are two comparisons: ask for one at a time")
        if self.threshold is not None and self.predictions is not None:
            raise InputError(
                "`threshold` needs a model: for a column of probabilities, use `above` instead"
            )
        if self.errors is not None and self.errors == self.predictions:
            raise InputError("`errors` and `predictions` name one column: name the true answers")


@dataclass(frozen=True, kw_only=True)
class Assuming(Options):
    """How the model is read, and which inputs count as possible."""

    theory: Any = _reading(TEXT, None, "What every input satisfies, a line each.", "FILE")
    where: str | None = option(
        Values(str, "must be a formula as text, not {}", lambda text: isinstance(text, str)),
        None,
        'Only inputs that meet this, such as "age >= 65".',
        "FORMULA",
        "What to explain",
    )
    one_hot: str | Sequence[str] | None = _reading(
        TEXT,
        None,
        "Dummy columns. PREFIX declares that exactly one of them is 1; auto only guesses groups.",
        "auto|none|PREFIX,...",
        shown_default="auto, given rows",
    )
    allow_missing: bool = _reading(
        SWITCH,
        default=False,
        help="Every column may be missing, and not only those seen with gaps.",
    )
    names: Any = _reading(
        TEXT,
        None,
        "Names for the model's columns, in order, and for the categories behind its codes.",
        "FILE|NAME,...",
    )
    vote: VoteName = _reading(
        one_of(VoteName), "model", "The model's own predict, or one vote for each tree."
    )


@dataclass(frozen=True, kw_only=True)
class Trusting(Options):
    trust: bool = _reading(
        SWITCH, default=False, help="Load a pickle that may run code. Only for files you trust."
    )


@dataclass(frozen=True, kw_only=True)
class Reading(Assuming, Trusting):
    functions: Functions | None = _reading(TEXT, None, None)


@dataclass(frozen=True, kw_only=True)
class Wording(Options):
    """What the text and the page call things."""

    title: str | None = option(_TITLE, None, "A heading for the text and the page.", "TEXT")
    class_names: str | Mapping[Any, str] | None = option(
        _CLASS_NAMES, None, "What the text and the page call the classes.", "0=NAME,1=NAME"
    )

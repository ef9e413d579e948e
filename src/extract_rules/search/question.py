"""What is asked about a target, and which requests make no sense together."""

import math
import typing
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

from extract_rules.errors import InputError
from extract_rules.logic.kinds import AskedScope, Form, Kind
from extract_rules.logic.language import Cuts
from extract_rules.options import (
    NAMES,
    SHARE,
    SWITCH,
    TEXT,
    Options,
    number,
    one_of,
    option,
    whole,
)

ObjectiveName: typing.TypeAlias = typing.Literal["literals", "terms"]
Method: typing.TypeAlias = typing.Literal["auto", "maxsat"]
Weak: typing.TypeAlias = typing.Literal["right", "left"]

_what = partial(option, section="What to explain")
_shorter = partial(option, section="Shorter rules, on rows")
_limit = partial(option, section="Limits on the rule")
_other = partial(option, section="Other questions")
_search = partial(option, section="The search")

_PRECISION = number("above 0 and at most 1, such as 0.9", lambda value: 0 < value <= 1)

UNNAMED_WEIGHTS = "the given weights"
LIMITS = ("exclude", "max_term_size", "min_support", "cuts")
AIMS = ("weights", "balanced", "min_precision", "neighbours")
"""The options that say what a rule may use, and those that say what counts as a good one."""


@dataclass(frozen=True, kw_only=True)
class QuestionOptions(Options):
    """The part of a question that users give."""

    weak: Weak | None = _what(
        one_of(Weak),
        None,
        "right: a condition that is enough for the class. left: one that the class needs.",
        shown_default="a strong rule, which is both",
    )
    scope: AskedScope = _what(
        one_of(AskedScope),
        "data",
        "Where the rule must hold: on the rows, or on every input.",
        shown_default="data, given rows",
    )
    budget: int | None = _shorter(
        whole(0), None, "The best rule of at most Q literals (single comparisons).", "Q"
    )
    min_fidelity: float | None = _shorter(
        SHARE, None, "The smallest rule that agrees on this share of the rows.", "F"
    )
    min_coverage: float | None = _shorter(
        SHARE, None, "The smallest right rule that covers this share of the class.", "F"
    )
    frontier: bool = _shorter(SWITCH, default=False, help="The best rule at each size.")
    min_precision: float | None = _shorter(
        _PRECISION, None, "With `budget`: the most coverage at this precision or more.", "P"
    )
    weights: Any = _shorter(TEXT, None, "Weigh the errors by this column of the rows.", "COLUMN")
    balanced: bool = _shorter(
        SWITCH, default=False, help="Weigh errors so that the class and the rest count the same."
    )
    neighbours: bool = _shorter(
        SWITCH, default=False, help="Also fit the model's answers on made-up rows near the data."
    )
    exclude: str | Sequence[str] | None = _limit(NAMES, None, "Never test these columns.", "A,B")
    max_term_size: int | None = _limit(whole(1), None, "At most K literals in a term.", "K")
    min_support: int | None = _limit(whole(1), None, "Each term holds on at least N rows.", "N")
    cuts: Cuts = _limit(
        one_of(Cuts),
        "model",
        "Thresholds: the model's own, any between two values in the rows, or round numbers.",
    )
    max_size: int | None = _other(
        whole(0), None, "Is there a strong or right rule of at most Q literals?", "Q"
    )
    min_size: int | None = _other(
        whole(0), None, "Is there a left rule of at least Q literals?", "Q"
    )
    longest: bool = _other(
        SWITCH, default=False, help="The longest left rule with nothing redundant in it."
    )
    max_terms: int = _other(whole(1), 3, "The most terms for `longest` and `min_size`.", "K")
    top: int | None = _other(whole(1, 10**9), None, "Up to K right rules.", "K")
    row: int | None = _other(
        whole(0), None, "The shortest right rule that covers row N, counted from 0.", "N"
    )
    objective: ObjectiveName = _other(
        one_of(ObjectiveName), "literals", "What a strong rule has fewest of."
    )
    form: Form = _other(one_of(Form), "dnf", "An or of ands, an and of ors, or any nesting.")
    seed: int = _search(whole(0, 2**128), 0, "The random seed.", "N")
    method: Method = _search(
        one_of(Method), "auto", "maxsat is one direct encoding: slower, and a cross-check."
    )


@dataclass(frozen=True, kw_only=True)
class Question(QuestionOptions):
    """The options of a search. An instance is always consistent."""

    threads: int = 2
    """How many threads the search for one target may use."""
    knee: bool = False
    """Pick the size within `budget` past which more literals buy little."""
    penalty: float = 1.0
    """With `knee`: what a row that is wrongly covered costs, beside one that is missed."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.exclude is not None and not isinstance(self.exclude, str):
            object.__setattr__(self, "exclude", tuple(self.exclude) or None)
        # The numbers stay with the rows. A question needs only a name for them.
        if self.weights is not None and not isinstance(self.weights, str):
            object.__setattr__(self, "weights", UNNAMED_WEIGHTS)
        self._check_combinations()

    @property
    def trades_size(self) -> bool:
        """Whether size is traded against errors or coverage."""
        limits = (self.budget, self.min_fidelity, self.min_coverage)
        return self.frontier or any(limit is not None for limit in limits)

    @property
    def kind(self) -> Kind:
        return self.weak or ("approximate" if self.trades_size else "strong")

    def rows_to_cover(self, class_rows: int) -> int:
        # Read as the decimal that was typed: 0.9 of 10 rows is 9, where floats would make it 10.
        return max(1, math.ceil(Fraction(str(self.min_coverage or 0)) * class_rows))

    def _check_combinations(self) -> None:
        right, left, strong = self.weak == "right", self.weak == "left", self.kind == "strong"
        seeks_longest = self.longest or self.min_size is not None
        tightest = left and not self.trades_size
        conditions = [
            ("top row min_coverage", right, "needs `weak='right'`"),
            ("min_size longest", left, "needs `weak='left'`"),
            ("max_size", not left, "is not for `weak='left'`: use `min_size`"),
            ("min_fidelity", not right, "is not for `weak='right'`: use `min_coverage`"),
            ("max_terms", seeks_longest, "needs `longest`"),
            ("objective form", strong, "applies to exact strong rules only"),
            ("objective", self.form != "any", "terms needs `form='dnf'` or cnf"),
            ("objective", self.max_size is None, "terms cannot answer `max_size`"),
            (
                "min_fidelity frontier" if right else "budget min_fidelity frontier",
                self.scope == "data",
                "is measured on rows: it needs `data` and `scope='data'`",
            ),
            (
                "max_size min_size longest top row method",
                not self.trades_size,
                "cannot be combined with a budget, a minimum or `frontier`",
            ),
            (
                "min_fidelity min_coverage",
                not self.frontier,
                "picks one rule: leave it out with `frontier`",
            ),
            ("method", strong, "maxsat applies to strong rules only"),
            ("min_precision", self.weak is None, "is for approximate rules: leave out `weak`"),
            ("min_precision", self.min_fidelity is None, "seeks coverage, not `min_fidelity`"),
            (
                "cuts min_support min_precision weights balanced neighbours",
                self.scope == "data",
                "works on rows: it needs `data` and `scope='data'`",
            ),
            (
                "max_term_size",
                self.scope == "data" or (right and not self.trades_size),
                "works on rows, or on every input with `weak='right'` and no budget",
            ),
            (
                "exclude",
                self.scope == "data" or right,
                "works on rows, or on every input with `weak='right'`",
            ),
            ("max_term_size min_support", self.form != "any", "needs terms: use `form='dnf'`"),
            ("min_support", self.form != "cnf", "needs terms: use `form='dnf'`"),
            (
                "max_term_size min_support",
                self.method == "auto",
                "cannot be combined with `method='maxsat'`",
            ),
            ("max_term_size", not seeks_longest, "cannot be combined with `longest` or `min_size`"),
            ("min_support neighbours", not tightest, "needs a `budget` with `weak='left'`"),
            ("neighbours", self.top is None, "cannot be combined with `top`"),
        ]
        for names, is_met, complaint in conditions:
            for name in names.split():
                if not is_met and getattr(self, name) != getattr(Question, name):
                    raise InputError(f"`{name}` {complaint}")

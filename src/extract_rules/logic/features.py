"""The columns that a model reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.literals import Value


@dataclass(frozen=True)
class Tokenizer:
    """How a text is cut into words and phrases: the settings of scikit-learn's CountVectorizer."""

    token_pattern: str
    lowercase: bool
    strip_accents: str | None
    stop_words: tuple[str, ...]
    """Those that are left out before words are joined into phrases."""
    ngram_range: tuple[int, int]


@dataclass(frozen=True)
class WordCount:
    """How often a word or a phrase occurs in a column of text."""

    column: str
    word: str
    tokenizer: Tokenizer


@dataclass(frozen=True)
class Dummy:
    """A feature that is 1 where a column of the user's table holds one of the `cells`."""

    column: str
    cells: tuple[Value | None, ...]
    other: Value | None = None
    """The column's one value that has no dummy, if there is just one."""


@dataclass(frozen=True)
class Feature:
    """A column of the user's table: numeric, unless it has `categories`."""

    name: str
    categories: tuple[Value, ...] | None = None
    accepts_missing: bool = True
    accepts_unknown: bool = True
    """Whether the model takes a category outside `categories`."""
    as_seen: Callable[[NDArray[np.float64]], NDArray[np.float64]] | None = field(
        default=None, compare=False, repr=False
    )
    """What the trees see of raw numbers, where the model rounds or rescales them. Monotone."""
    absent_is_missing: bool = field(default=False, compare=False, repr=False)
    """Whether an entry that a sparse matrix leaves out is missing, as it is to XGBoost."""
    counts: WordCount | None = field(default=None, compare=False, repr=False)
    """How it is worked out from text, for a table that has no column of its name."""
    codes: tuple[int, ...] | None = field(default=None, compare=False, repr=False)
    """The number that a table may hold in place of each category, if the user named those."""
    holds_names: bool = field(default=False, compare=False, repr=False)
    """Whether the user's table holds the categories themselves, and not their `codes`."""
    is_complete: bool = field(default=True, compare=False, repr=False)
    """Whether `categories` is the model's own list, and not just those that were met."""
    learnt_gaps: bool = field(default=False, compare=False, repr=False)
    """Whether the model shows that it was fitted on missing values here."""
    marker: float | None = field(default=None, compare=False, repr=False)
    """A number that stands for a missing value, such as -999. Tables are read with a gap for it."""
    missing_is: str | None = field(default=None, compare=False, repr=False)
    """Which of None and NaN is missing, where the model tells the two apart."""
    dummy_of: Dummy | None = field(default=None, compare=False, repr=False)
    """How it was worked out, for a table that has no column of its name."""

    def without_marker(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.marker is None:
            return values
        return np.where(through_float32(values) == np.float32(self.marker), np.nan, values)


def unlike(categories: Sequence[Value]) -> Value:
    """A value of the categories' type that is none of them, to stand for any other."""
    numbers = [value for value in categories if not isinstance(value, str)]
    if numbers:
        return 2 * max(abs(int(number)) for number in numbers) + 2
    other = "(any other)"
    while other in categories:
        other += "?"
    return other


def through_float32(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The values as a model that works in single precision sees them."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)

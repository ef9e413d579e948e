"""How each input of an estimator is computed from one column of the user's table."""

from __future__ import annotations

import math
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.features import Tokenizer, through_float32
from extract_rules.logic.literals import Value
from extract_rules.models.pipelines.crossings import Function, crossings, last_at_most
from extract_rules.old_pickles import with_class_defaults

UNKNOWN = object()
"""Stands for any category that no encoder knows."""


class RefusedValueError(Exception):
    """The model would raise an error on this value."""


def is_gap(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _is_noticed(value: object, overlooks_none: bool) -> bool:
    """To a step that looks for NaN among objects, None is a value like any other."""
    return is_gap(value) and not (overlooks_none and value is None)


@dataclass(frozen=True, eq=False)
class Numeric:
    """A step from numbers to numbers that keeps their order."""

    sparse: bool = field(default=False, kw_only=True)
    """Whether it works on a sparse matrix, where an entry that it rounds to 0 stays stored."""

    def on_numbers(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        raise NotImplementedError

    def on_value(self, value: Any) -> Any:
        if value is UNKNOWN or isinstance(value, str):
            raise RefusedValueError
        if value is None and self.sparse:
            return None
        return float(self.on_numbers(np.array([value], dtype=np.float64))[0])


@dataclass(frozen=True)
class Arithmetic(Numeric):
    """One float64 operation with a constant that never reverses the order of two numbers."""

    operation: np.ufunc
    operand: float

    def on_numbers(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(self.operation(values, self.operand), dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Bend(Numeric):
    """A function that rises, except that its rounding may reverse numbers that are very close."""

    function: Function
    least: float = -math.inf
    """Any smaller number becomes NaN, unless the step `rejects_less`."""
    rejects_less: bool = False
    knots: NDArray[np.float64] | None = None
    """If it is linear in pieces: where they meet."""

    def on_numbers(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        with np.errstate(all="ignore"):
            return self.function(np.maximum(values, self.least))

    def on_value(self, value: Any) -> Any:
        if not (isinstance(value, int | float) and value < self.least):
            return super().on_value(value)
        if self.rejects_less:
            raise RefusedValueError
        return math.nan


@dataclass(frozen=True, eq=False)
class Bins(Numeric):
    """The number of a value's bin. Each bin but the first begins at one of the `starts`."""

    starts: NDArray[np.float64]

    def on_numbers(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.searchsorted(self.starts, values, side="right").astype(np.float64)


@dataclass(frozen=True, eq=False)
class Counted(Numeric):
    """A number as the count that it stands for, so that every threshold is a whole number."""

    most: float

    def on_numbers(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.clip(np.ceil(values), 0.0, self.most)


@dataclass(frozen=True)
class Fill:
    """A missing value becomes `value`."""

    value: Value
    gap: float | None = math.nan
    """How a missing value is spelled in the raw column."""
    overlooks_none: bool = False
    sparse: bool = False

    def on_value(self, value: Any) -> Any:
        return self.value if _is_noticed(value, self.overlooks_none) else value


@dataclass(frozen=True)
class Swap:
    """The values from `low` to `high` stand for "missing", and become `gap`."""

    low: Any
    high: Any
    gap: float | None = math.nan
    marker: float | None = None
    """The number that its owner chose for missing values, unless it is a plain number too."""

    def on_value(self, value: Any) -> Any:
        if value is UNKNOWN or isinstance(value, str | None) or isinstance(self.low, str):
            return self.gap if value == self.low else value
        return self.gap if self.low <= value <= self.high else value


@dataclass(frozen=True)
class Flag:
    """1 for a missing value and 0 for any other."""

    overlooks_none: bool = False

    def on_value(self, value: Any) -> Any:
        return float(_is_noticed(value, self.overlooks_none))


@dataclass(frozen=True)
class Required:
    """A step that raises an error on a missing value."""

    overlooks_none: bool = False
    sparse: bool = False

    def on_value(self, value: Any) -> Any:
        if _is_noticed(value, self.overlooks_none):
            raise RefusedValueError
        return value


@with_class_defaults
@dataclass(frozen=True, eq=False)
class Lookup:
    """An encoder's output for each category. None for `unknown` or `missing` rejects the value."""

    categories: Mapping[Value, int]
    """The known categories, numbered."""
    outputs: NDArray[np.float64] | Mapping[int, float]
    """The output by that number. A mapping leaves out the zeros, as most of a dummy's are."""
    unknown: float | None
    missing: float | None
    storage: typing.Literal["numbers", "objects", "categorical", "codes"] = "numbers"
    gap: float | None = math.nan
    none: float | typing.Literal["missing"] | None = "missing"
    """The output for None, where the encoder tells it from NaN."""
    originals: Mapping[Value, Any] = field(default_factory=dict)
    """What the model must be given for a category that rules spell otherwise."""
    is_complete: bool = True
    """False if `categories` are only those that the trees test, or that a table has."""

    @classmethod
    def of_codes(cls, categories: Iterable[Value], unknown: float | None) -> Lookup:
        """The codes of a pandas categorical."""
        numbered = {category: code for code, category in enumerate(categories)}
        return cls(numbered, np.arange(float(len(numbered))), unknown, math.nan, "categorical")

    @classmethod
    def of_names(cls, codes: Mapping[Value, int]) -> Lookup:
        """The user's names for the codes that the model is given."""
        numbered = {name: number for number, name in enumerate(codes)}
        outputs = np.array(list(codes.values()), dtype=np.float64)
        return cls(numbered, outputs, None, math.nan, "codes", originals=codes)

    @property
    def knows_gaps(self) -> bool:
        """Whether it was fitted with a missing value among the categories."""
        return not is_gap(self.missing) and self.missing != self.unknown

    def on_value(self, value: Any) -> Any:
        if value is None and self.none != "missing":
            output = self.none
        elif is_gap(value):
            output = self.missing
        elif (number := self.categories.get(value)) is not None:
            outputs = self.outputs
            output = outputs.get(number, 0.0) if isinstance(outputs, Mapping) else outputs[number]
        else:
            output = self.unknown
        if output is None:
            raise RefusedValueError
        return output


Step: TypeAlias = Numeric | Fill | Swap | Flag | Required | Lookup


class Word(typing.NamedTuple):
    """A word or a phrase in the raw column number `source`."""

    source: int
    text: str
    tokenizer: Tokenizer


@dataclass(frozen=True, eq=False)
class Column:
    """The table's column number `source`, after some steps."""

    source: int
    steps: tuple[Step, ...] = ()
    gap: float | None = math.nan
    """How a missing value is spelled in the raw column."""
    counts: Word | None = None
    """The word that the steps start from, if the raw column holds text."""

    def then(self, *steps: Step) -> Column:
        return replace(self, steps=self.steps + steps)

    def with_gap(self, gap: float | None) -> Column:
        """The same column, where a missing raw value is spelled as `gap`."""
        steps = []
        for step in self.steps:
            if gap is None and isinstance(step, Lookup) and step.storage == "numbers":
                step = replace(step, storage="objects")
            steps.append(replace(step, gap=gap) if isinstance(step, Fill | Lookup) else step)
        return replace(self, steps=tuple(steps), gap=gap)

    @property
    def marker(self) -> float | None:
        """The raw number that is taken for missing before anything else is done."""
        first = next((step for step in self.steps if not isinstance(step, Required)), None)
        return first.marker if isinstance(first, Swap) and self.encoder is None else None

    def past_marker(self) -> Column:
        """The column of a table in which the marker has been read as a gap."""
        swap = next(place for place, step in enumerate(self.steps) if isinstance(step, Swap))
        return replace(self, steps=self.steps[swap + 1 :])

    def with_zeros_missing(self) -> Column:
        """The column without the zeros that were left out when it became sparse.

        They travel on as None, which no later step sees.
        """
        place = len(self.steps)
        while place and getattr(self.steps[place - 1], "sparse", False):
            place -= 1
        later = (
            replace(step, overlooks_none=True) if isinstance(step, Fill | Required) else step
            for step in self.steps[place:]
        )
        return replace(self, steps=(*self.steps[:place], Swap(0.0, 0.0, None), *later))

    def with_codes(self, codes: Iterable[int]) -> Column:
        """The column as whole-number category codes, unless an encoder makes those already."""
        if any(isinstance(step, Lookup) for step in self.steps):
            return self
        known = sorted(codes)
        numbered: dict[Value, int] = {code: number for number, code in enumerate(known)}
        outputs = np.array(known, dtype=np.float64)
        return self.then(Lookup(numbered, outputs, -1.0, math.nan, is_complete=False))

    @property
    def encoder(self) -> Lookup | None:
        """The step that reads the raw values as categories, if there is one."""
        first = next((step for step in self.steps if isinstance(step, Lookup | Flag | Bins)), None)
        return first if isinstance(first, Lookup) else None

    def on_value(self, value: Any) -> Any:
        """What becomes of one raw value. Raises RejectedError where the model would fail."""
        value = self.gap if is_gap(value) else value
        for step in self.steps:
            value = step.on_value(value)
        return math.nan if value is None else value

    def accepts(self, value: Any) -> bool:
        try:
            self.on_value(value)
        except RefusedValueError:
            return False
        return True

    def rescaled(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """What becomes of raw numbers that no step takes for missing, or for categories."""
        for step in self.steps:
            if isinstance(step, Numeric):
                values = step.on_numbers(values)
            elif isinstance(step, Flag):
                values = np.zeros(len(values))
            elif isinstance(step, Lookup) and len(values):
                # On a numeric column an encoder can only follow a flag, so the values are equal.
                values = np.full(len(values), step.on_value(float(values[0])))
        return values

    def raw_edges(self, edges: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each edge, the largest raw number that stays at or below it; ±inf if all or none do.

        That is all there is to a split, unless the column has more `cuts`, or has `gap_cuts`.
        """
        if not self.has(Numeric, Flag):
            return edges
        return last_at_most(self.rescaled, edges)

    def cuts(self, edges: NDArray[np.float64]) -> list[set[float]]:
        """For each edge, the raw numbers after which the column may change sides of it."""
        if self.encodes_bins:
            place, bins = next((i, s) for i, s in enumerate(self.steps) if isinstance(s, Bins))
            ends = self._between(0, place).cuts(np.nextafter(bins.starts, -np.inf))
            return [set().union(*ends)] * len(edges)
        found = [{edge} for edge in self.raw_edges(edges).tolist()]
        if not self.has(Bend) or self.has(Flag):
            return found
        which, end = np.arange(len(edges)), len(self.steps)
        for place, step in reversed(list(enumerate(self.steps))):
            if isinstance(step, Bend):
                edges = self._between(place + 1, end).raw_edges(edges)
                kept, edges = crossings(step.on_numbers, edges, step.knots)
                which, end = which[kept], place
        for index, cut in zip(which, self._between(0, end).raw_edges(edges).tolist(), strict=True):
            found[index].add(cut)
        return found

    def gap_cuts(self) -> set[float]:
        """The ends of the raw intervals that a step takes for missing, or makes missing."""
        found: set[float] = set()
        for place, step in enumerate(self.steps):
            before = self._between(0, place) if isinstance(step, Swap | Bend) else self
            if isinstance(step, Swap):
                low, high = before.cuts(np.array([np.nextafter(step.low, -np.inf), step.high]))
                found |= low | high if low != high else set()
            elif isinstance(step, Bend) and math.isfinite(step.least):
                less = math.nextafter(step.least, -math.inf)
                if self._between(place, None).accepts(less):
                    found |= before.cuts(np.array([less]))[0] - {-math.inf}
        return found

    @property
    def encodes_bins(self) -> bool:
        """Whether an encoder reads a number's bin, after which the order is lost."""
        kinds = [type(step) for step in self.steps if isinstance(step, Bins | Lookup | Flag)]
        return kinds[:1] == [Bins] and Lookup in kinds

    def has(self, *kinds: type) -> bool:
        return any(isinstance(step, kinds) for step in self.steps)

    def _between(self, start: int, end: int | None) -> Column:
        return Column(self.source, self.steps[start:end])


@dataclass(frozen=True, eq=False)
class AsSeen:
    """A feature's `as_seen`: its rescaling, and then the estimator's rounding."""

    column: Column
    single_precision: bool

    def __call__(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        for step in self.column.steps:
            if isinstance(step, Bend):
                # NaN equals nothing, so no other number is shown for the end of the domain.
                values = np.where(values < step.least, np.nan, step.on_numbers(values))
            elif isinstance(step, Numeric):
                values = step.on_numbers(values)
        return through_float32(values) if self.single_precision else values

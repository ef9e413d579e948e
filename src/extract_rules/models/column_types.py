"""A column of our tables, in the form in which the estimator expects it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.literals import Value
from extract_rules.logic.table import Table, is_missing
from extract_rules.models.pipelines.columns import (
    Bend,
    Bins,
    Column,
    Fill,
    Lookup,
    RefusedValueError,
)
from extract_rules.models.pipelines.word_counts import Counts, word_name
from extract_rules.old_pickles import with_class_defaults

_LARGEST_SEEN = 1e30
"""Beyond float32's range the libraries refuse a number."""


@with_class_defaults
@dataclass(frozen=True, eq=False)
class Storage:
    encoder: Lookup | None = None
    gap: float | None = math.nan
    originals: Mapping[Value, Any] = field(default_factory=dict)
    """What to hand over for a category that rules spell otherwise."""
    words: Mapping[str, str] = field(default_factory=dict)
    """For a column of text: the word that each of its features counts."""
    partial: Sequence[Column] = ()
    """What is computed from a column of numbers by steps that do not take every number."""

    @classmethod
    def of(cls, computed: list[Column]) -> Storage:
        encoded = next((column for column in computed if column.encoder is not None), None)
        if encoded is None or encoded.encoder is None:
            return cls(
                gap=computed[0].gap, partial=[c for c in computed if c.has(Bend) or c.has(Bins)]
            )
        if encoded.encoder.storage == "codes":
            coded = cls.of([replace(column, steps=column.steps[1:]) for column in computed])
            return cls(coded.encoder, coded.gap, encoded.encoder.originals)
        first = next(step for step in encoded.steps if isinstance(step, Fill | Lookup))
        return cls(encoded.encoder, first.gap, encoded.encoder.originals)

    def stored(self, rows: Table, name: str) -> Any:
        """The values in that form. Without any, a column that the estimator will discard."""
        if self.words:
            return self._texts(rows)
        encoder, values = self.encoder, rows.columns.get(name)
        if values is None:
            first = self._any_number() if encoder is None else next(iter(encoder.categories), None)
            values = np.full(len(rows), first, dtype=object)
        if self.originals:
            values = np.fromiter((self.originals.get(v, v) for v in values), object, len(values))
        if encoder is None:
            values = values.astype(np.float64, copy=False)
            is_nan = self.gap is not None and math.isnan(self.gap)
            return values if is_nan else np.where(np.isnan(values), np.array(self.gap), values)
        if encoder.storage == "numbers":
            return values.astype(np.float64)
        if encoder.storage == "objects":
            return np.where(is_missing(values), np.array(self.gap), values)
        import pandas as pd

        codes = [encoder.categories.get(value, -1) for value in values]
        return pd.Categorical.from_codes(codes, pd.Index(list(encoder.categories)))

    def taken(self, values: NDArray[Any]) -> NDArray[Any]:
        """The values, but for numbers that a step rejects or makes infinite, which are replaced."""
        if not self.partial:
            return values
        doubtful = [x for x in np.unique(values).tolist() if not (math.isnan(x) or self._takes(x))]
        return np.where(np.isin(values, doubtful), self._any_number(), values)

    def _takes(self, value: float) -> bool:
        try:
            for column in self.partial:
                seen: Any = value
                for step in column.steps:
                    if abs((seen := step.on_value(seen)) or 0.0) > _LARGEST_SEEN:
                        return False
        except RefusedValueError:
            return False
        return True

    def _any_number(self) -> float:
        bins = (column.cuts(np.zeros(1))[0] for column in self.partial if column.encodes_bins)
        candidates = [0.0, *(10.0**power for power in range(30)), *sorted(set().union(*bins))]
        return next(filter(self._takes, candidates), 0.0)

    def _texts(self, rows: Table) -> NDArray[Any]:
        counts: list[dict[str, int]] = [{} for _ in range(len(rows))]
        for name, word in self.words.items():
            for row in np.flatnonzero(rows.columns[name] > 0).tolist():
                counts[row][word] = math.ceil(rows.columns[name][row])
        return np.fromiter(map(Counts, counts), object, len(counts))


def storage_of(computed: Mapping[int, list[Column]], names: Sequence[str]) -> dict[int, Storage]:
    """The storage of each raw column, from everything that is computed from it."""
    storage = {s: Storage.of(columns) for s, columns in computed.items() if 0 <= s < len(names)}
    words: dict[int, dict[str, str]] = {}
    for source, (column, *_) in computed.items():
        if column.counts is not None:
            its_words = words.setdefault(column.counts.source, {})
            if source >= len(names):
                its_words[word_name(column.counts, names)] = column.counts.text
    return storage | {source: Storage(words=found) for source, found in words.items()}

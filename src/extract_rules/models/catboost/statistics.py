"""CatBoost's target statistics: a number for each category, from counts taken in training."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.models.catboost.flatbuffers import FlatTable

_BORDERS, _BUCKETS, _MEANS, _FREQUENCIES = 0, 1, (2, 3), (4, 5)
_EMPTY = 2**64 - 1
_UNDO_KEY = pow(0x4906BA494954CB65, -2, 2**64)
"""A single category's key is its signed hash times the square of that number."""


@dataclass(frozen=True, eq=False)
class CategoryCounts:
    """A table with a row for each key: counts by class, a sum and a count, or a frequency."""

    kind: int
    slots: NDArray[Any]
    rows: NDArray[Any]
    denominator: int

    @cached_property
    def row_of(self) -> dict[int, int]:
        """By a category's hash, for a table that counts by one column."""
        hashes = self.slots["key"] * np.uint64(_UNDO_KEY)
        sound = hashes.astype(np.int32) == hashes.view(np.int64)
        pairs = hashes[sound].astype(np.uint32).tolist(), self.slots["row"][sound].tolist()
        return dict(zip(*pairs, strict=True))


def counts_of(table: FlatTable, kind: int) -> CategoryCounts:
    slots = table.array(1, np.uint8).view([("key", "<u8"), ("row", "<u4")])
    width = {_BORDERS: table.number(4, "i"), _BUCKETS: table.number(4, "i")}
    width |= dict.fromkeys(_MEANS, 2) | dict.fromkeys(_FREQUENCIES, 1)
    if width.get(kind, 0) < (2 if kind == _BORDERS else 1):
        raise ValueError("a target statistic is of an unknown kind")
    rows = table.array(2, np.uint8).view("<i4").reshape(-1, width[kind])
    filled = slots[slots["key"] != _EMPTY]
    # The library looks for a key until it meets an empty slot.
    is_searchable = len(filled) < len(slots) and len(slots).bit_count() == 1
    if not is_searchable or (filled["row"] >= len(rows)).any():
        raise ValueError("a table of target statistics is damaged")
    return CategoryCounts(kind, filled, rows, table.number(3, "i"))


@dataclass(frozen=True, eq=False)
class Statistic:
    """((part + prior) / (whole + weight) + shift) × scale, in float32."""

    counts: CategoryCounts
    columns: tuple[int, ...]
    is_single: bool
    """Whether it counts by one column's category, and by nothing else."""
    target: int
    constants: NDArray[np.float32]

    @classmethod
    def of(
        cls,
        formula: FlatTable,
        counts: CategoryCounts,
        columns: tuple[int, ...],
        *,
        is_single: bool,
    ) -> Statistic:
        target = formula.number(1, "i")
        defaults = enumerate((0.0, 1.0, 0.0, 1.0), start=2)
        constants = np.array([formula.number(i, "f", x) for i, x in defaults], dtype=np.float32)
        if not 0 <= target < counts.rows.shape[1] or not np.isfinite(constants).all():
            raise ValueError("a target statistic is damaged")
        return cls(counts, columns, is_single, target, constants)

    def values(self, hashes: Sequence[int | None]) -> NDArray[np.float64]:
        """For some categories. One that training did not meet has counts of zero."""
        counts = self.counts
        found = [-1 if x is None else counts.row_of.get(x, -1) for x in hashes]
        rows = np.pad(counts.rows, ((0, 1), (0, 0)))[found]
        whole = rows.sum(axis=1, dtype=np.int32)
        if counts.kind in _MEANS:
            part, whole = rows[:, 0].view("<f4"), rows[:, 1]
        elif counts.kind in _FREQUENCIES:
            part, whole = rows[:, 0], np.full(len(rows), counts.denominator)
        elif counts.kind == _BUCKETS:
            part = rows[:, self.target]
        else:
            first = self.target + 1 if rows.shape[1] > 2 else 1
            part = rows[:, first:].sum(axis=1, dtype=np.int32)
        prior, weight, shift, scale = self.constants
        with np.errstate(all="ignore"):
            share = (part.astype(np.float32) + prior) / (whole.astype(np.float32) + weight)
            values = ((share + shift) * scale).astype(np.float64)
        # NaN exceeds no border.
        return np.where(np.isnan(values), -np.inf, values)

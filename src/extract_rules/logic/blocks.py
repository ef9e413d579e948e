"""Which rows each of very many terms holds, without trying every term on every row.

The rows are split as by a decision tree, and a term follows only the sides that its bounds reach.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.formulas import Term
from extract_rules.logic.literals import Literal, Subject
from extract_rules.logic.table import Table, literal_holds

_SMALL_BLOCK, _FEW_TERMS, _SAMPLE = 100_000, 4, 48
_LARGEST_BLOCK = 10**7


@dataclass(frozen=True)
class Block:
    """Some rows, each in no other block, and all the terms that may hold any of them."""

    terms: NDArray[np.intp]
    rows: NDArray[np.intp]
    bits: NDArray[np.uint8]

    @property
    def inside(self) -> NDArray[np.bool_]:
        """Terms × rows."""
        return np.unpackbits(self.bits, axis=1, count=len(self.rows)).view(bool)


@dataclass(frozen=True)
class _Ranges:
    """Terms × columns. A term holds where `low < value <= high`; NaN is no bound."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    passes_missing: NDArray[np.bool_]


def blocks(terms: Sequence[Term], table: Table) -> Iterator[Block]:
    columns, ranges = _as_ranges(terms, table)
    pending = [(np.arange(len(terms)), np.arange(len(table)))]
    while pending:
        some, rows = pending.pop()
        if not len(some) or not len(rows):
            continue
        is_large = len(some) > _FEW_TERMS and len(some) * len(rows) > _SMALL_BLOCK
        split = _best_split(ranges, some) if is_large else None
        if split is None:
            for part in np.array_split(rows, len(some) * len(rows) // _LARGEST_BLOCK + 1):
                inside = _inside(columns, ranges, some, part)
                yield Block(some, part, np.packbits(inside, axis=1))
            continue
        column, cut = split
        # Missing values go with the low ones.
        above = columns[column][rows] > cut
        reach_down = ~(ranges.low[some, column] >= cut) | ranges.passes_missing[some, column]
        pending.append((some[reach_down], rows[~above]))
        pending.append((some[~(ranges.high[some, column] <= cut)], rows[above]))


def _as_ranges(terms: Sequence[Term], table: Table) -> tuple[list[NDArray[Any]], _Ranges]:
    """A test that is no threshold becomes a column of its own, of 0 and 1."""
    literals = [literal for term in terms for literal in term]
    # A long rule repeats the same objects, and their identity is far quicker to hash.
    _, first, kind = np.unique([*map(id, literals)], return_index=True, return_inverse=True)
    places: dict[Subject | Literal, int] = {}
    columns: list[NDArray[Any]] = []
    described = []
    for literal in (literals[index] for index in first):
        key = literal.feature if literal.is_threshold else literal
        if places.setdefault(key, len(places)) == len(columns):
            values = table.values(literal.feature)
            columns.append(
                values.astype(np.float64, copy=False)
                if literal.is_threshold
                else literal_holds(literal, values)
            )
        cut = literal.threshold if literal.is_threshold else 0.5
        sides = (np.nan, cut) if literal.op == "<=" else (cut, np.nan)
        described.append((places[key], *sides, literal.missing and literal.is_threshold))
    column, low, high, missing = np.array(described).reshape(-1, 4)[kind].T
    shape = len(terms), len(columns)
    ranges = _Ranges(np.full(shape, np.nan), np.full(shape, np.nan), np.ones(shape, dtype=bool))
    at = np.repeat(np.arange(len(terms)), [*map(len, terms)]), column.astype(np.intp)
    np.fmax.at(ranges.low, at, low)
    np.fmin.at(ranges.high, at, high)
    np.logical_and.at(ranges.passes_missing, at, missing > 0)
    return columns, ranges


def _best_split(ranges: _Ranges, terms: NDArray[np.intp]) -> tuple[int, float] | None:
    """Of a few terms' bounds, the one that leaves the fewest of a sample on both of its sides."""
    sample = terms[:: -(-len(terms) // _SAMPLE)]
    low, high = ranges.low[sample], ranges.high[sample]
    few = slice(None, None, -(-len(sample) // 4))
    offered = np.concatenate([low[few], high[few]])
    where = np.nonzero(~np.isnan(offered))
    columns, cuts = where[1], offered[where]
    only_above = (low[:, columns] >= cuts) & ~ranges.passes_missing[sample][:, columns]
    below, above = (len(sample) - x.sum(axis=0) for x in (only_above, high[:, columns] <= cuts))
    # Both sides must lose a term, or the splitting might never end.
    (useful,) = np.nonzero(np.maximum(below, above) < len(sample))
    if not len(useful):
        return None
    best = useful[(below * below + above * above)[useful].argmin()]
    return int(columns[best]), float(cuts[best])


def _inside(
    columns: list[NDArray[Any]], ranges: _Ranges, terms: NDArray[np.intp], rows: NDArray[np.intp]
) -> NDArray[np.bool_]:
    low, high = ranges.low[terms], ranges.high[terms]
    low_counts, high_counts = (len(terms) - np.isnan(x).sum(axis=0) for x in (low, high))
    outside = np.zeros((len(terms), len(rows)), dtype=bool)
    for column in np.flatnonzero(low_counts + high_counts).tolist():
        values = columns[column][rows]
        for bounds, counts, fails in (
            (low, low_counts, np.less_equal),
            (high, high_counts, np.greater),
        ):
            if 2 * counts[column] > len(terms):
                outside |= fails(values, bounds[:, column, None])
            elif counts[column]:
                # On a wide table, few of the terms bound any one column.
                some = np.flatnonzero(~np.isnan(bounds[:, column]))
                outside[some] |= fails(values, bounds[some, column, None])
        if (missing := np.isnan(values)).any():
            outside |= missing & ~ranges.passes_missing[terms, column, None]
    return ~outside

"""Move reference rows the least that makes them meet a term, and see what they then get."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from extract_rules.jobs.explain.reasons.conditions import Condition
from extract_rules.jobs.explain.reference_rows import Attribute, ReferenceRows, Rows
from extract_rules.logic.formulas import And, Term
from extract_rules.logic.literals import Literal, columns_of
from extract_rules.logic.table import Table, holds
from extract_rules.trees.predictor import Totals
from extract_rules.trees.target import Target, TreeTarget

_REMEMBERED_NUMBERS = 8_000_000
_MOST_REMEMBERED = 20_000
_NOBODY = -1


@dataclass(frozen=True, eq=False)
class Move:
    """Rows that fail the literals take the attribute's value from another row of the pool: from
    `low` if theirs is lower, from `high` if it is higher, and else from `own`."""

    attribute: Attribute
    literals: Term | None
    """None stands for a test that every row fails."""
    own: int
    low: int = _NOBODY
    high: int = _NOBODY


class Kept(NamedTuple):
    kept: int
    margins: NDArray[np.float32]
    """How firmly each row gets the decision, as a guide for the search."""


class Moves:
    """Equal moves are one object, so that rows share their outcomes. For one thread."""

    def __init__(self, pool: ReferenceRows) -> None:
        self._pool, self._shared = pool, lru_cache(_MOST_REMEMBERED)(Move)
        self._move = lru_cache(_MOST_REMEMBERED)(self._move_for)
        self._read = lru_cache(_MOST_REMEMBERED)(lambda x: list(by_attribute(pool, [x.literal])))

    def of(self, row: int, conditions: Iterable[Condition]) -> frozenset[Move]:
        """Those that make other rows meet conditions which this row meets."""
        parts: dict[Attribute, tuple[Condition, ...]] = {}
        for condition in conditions:
            for attribute in self._read(condition):
                parts[attribute] = (*parts.get(attribute, ()), condition)
        return frozenset([self._move(x, its, x.alike.item(row)) for x, its in parts.items()])

    def _move_for(self, attribute: Attribute, conditions: tuple[Condition, ...], own: int) -> Move:
        literals = tuple(x.literal for x in conditions)
        if not all(isinstance(literal.feature, str) for literal in literals):
            return self._shared(attribute, None, own)
        if not attribute.is_number or not all(
            x.is_threshold or x.op == "present" for x in literals
        ):
            return self._shared(attribute, literals, own)
        seen, value = attribute.ascending, self._pool.table.columns[attribute.name][own]
        lows, highs = ([x.threshold for x in literals if x.op == op] for op in (">", "<="))
        ends = max(lows, default=-np.inf), min(highs, default=np.inf)
        first, end = seen.searchsorted(ends, "right").tolist()
        low = high = _NOBODY
        if lows:
            low = own if first >= end or value < seen[first] else int(attribute.holders[first])
        if highs:
            high = own if first >= end or value > seen[end - 1] else int(attribute.holders[end - 1])
        return self._shared(attribute, literals, own if attribute.has_gaps else _NOBODY, low, high)


def by_attribute(pool: ReferenceRows, term: Iterable[Literal]) -> dict[Attribute, Term]:
    found: dict[Attribute, Term] = {}
    for literal in term:
        for attribute in dict.fromkeys(pool.attribute_of[x] for x in columns_of(literal.feature)):
            found[attribute] = (*found.get(attribute, ()), literal)
    return found


def lenders(pool: ReferenceRows, move: Move, rows: Rows) -> Rows:
    """For each of the rows, the row whose value it has after the move."""
    if move.literals is None:
        return np.full(len(rows), move.own)
    columns = {str(x.feature): pool.table.columns[str(x.feature)][rows] for x in move.literals}
    lender = np.full(len(rows), move.own if move.own != _NOBODY else max(move.low, move.high))
    for other, is_beyond in ((move.low, np.less), (move.high, np.greater)):
        if other != _NOBODY:
            name = move.attribute.name
            lender[is_beyond(columns[name], pool.table.columns[name][other])] = other
    return np.where(holds(And(move.literals), Table(columns, len(rows))), rows, lender)


def borrowed(pool: ReferenceRows, rows: Rows, lent: dict[Attribute, Rows]) -> Table:
    """The rows, with some attributes' values taken from other rows."""
    columns = {
        name: column[lent.get(pool.attribute_of[name], rows)]
        for name, column in pool.table.columns.items()
    }
    return Table(columns, len(rows))


class MovedRows:
    """Some rows of the pool. It remembers outcomes, and is for one thread."""

    def __init__(self, pool: ReferenceRows, rows: Rows, decisions: Sequence[Target]) -> None:
        self.pool, self.rows, self._decisions = pool, rows, decisions
        self._cells = np.ascontiguousarray(pool.cells[:, rows])
        room = min(_MOST_REMEMBERED, _REMEMBERED_NUMBERS // len(rows) + 8)
        self.outcome = lru_cache(room)(self._outcome)
        self._lenders = lru_cache(room // 8)(lambda move: lenders(pool, move, rows))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _totals(self) -> Totals:
        return Totals(self.pool.setting.predictor)

    def _outcome(self, moves: frozenset[Move], decision: int) -> Kept:
        pool, target = self.pool, self._decisions[decision]
        lent = {move.attribute: self._lenders(move) for move in moves}
        if not isinstance(target, TreeTarget):
            kept = target.mask(borrowed(pool, self.rows, lent))
            return Kept(int(kept.sum()), np.where(kept, np.float32(1), np.float32(-1)))
        if len(self._cells) > len(pool.table.columns):
            cells = pool.setting.grid.cells(borrowed(pool, self.rows, lent)).T
        else:
            cells = self._cells.copy()
            for attribute, rows in lent.items():
                for axis in attribute.axes.tolist():
                    cells[axis] = pool.cells[axis].take(rows)
        totals = self._totals(cells)
        margins = target.margins(totals).astype(np.float32)
        return Kept(int(np.count_nonzero(target.decide(totals))), margins)

"""Move reference rows the least that makes them meet a term, and see what they then get."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from extract_rules.jobs.explain.reference_rows import Attribute, ReferenceRows, Rows
from extract_rules.logic.formulas import And, Term
from extract_rules.logic.literals import Literal, columns_of
from extract_rules.logic.table import Table, holds, literal_holds
from extract_rules.trees.ensemble import Ensemble
from extract_rules.trees.predictor import Predictor
from extract_rules.trees.target import Target, TreeTarget
from rule_solvers.kernels.block_totals import Sweeper

_REMEMBERED_NUMBERS = 8_000_000
_MOST_REMEMBERED = 20_000
_NOBODY = -1


class Move(NamedTuple):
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


class Totals:
    """The model's totals on cells that are given as axes × points. For one thread."""

    def __init__(self, ensemble: Ensemble, predictor: Predictor) -> None:
        self._sweeper, self._base = Sweeper(predictor.forest), np.array(ensemble.vote.base, float)
        self._is_single = ensemble.vote.precision == "float32"

    def __call__(self, cells: NDArray[np.int32]) -> NDArray[np.float64]:
        return self._sweeper.totals(cells, self._base, single_precision=self._is_single)


def move_for(pool: ReferenceRows, attribute: Attribute, literals: Term, row: int) -> Move:
    """Equal for all rows whose move is the same, so that they share its outcome."""
    own = int(attribute.alike[row])
    if not all(isinstance(literal.feature, str) for literal in literals):
        return Move(attribute, None, own)
    if not attribute.is_number or not all(x.is_threshold or x.op == "present" for x in literals):
        return Move(attribute, literals, own)
    meets = np.logical_and.reduce([literal_holds(x, attribute.ascending) for x in literals])
    holders, values = attribute.holders[meets], pool.table.columns[attribute.name]
    operators, low, high = {literal.op for literal in literals}, _NOBODY, _NOBODY
    if ">" in operators:
        low = own if not len(holders) or values[row] < values[holders[0]] else int(holders[0])
    if "<=" in operators:
        high = own if not len(holders) or values[row] > values[holders[-1]] else int(holders[-1])
    return Move(attribute, literals, own if attribute.has_gaps else _NOBODY, low, high)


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
        return Totals(self.pool.setting.ensemble, self.pool.setting.predictor)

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

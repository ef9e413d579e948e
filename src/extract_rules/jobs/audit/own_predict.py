"""Try a property through the model's own answers alone, by lending each row another's values.

It knows nothing of trees, groups or spaces. So it is the last check of a proof, and the only one
for a model that can just be asked.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.space import allowed
from extract_rules.logic.table import Table
from extract_rules.logic.theory import Theory
from rule_solvers.clock import Clock

Rows = NDArray[np.intp]
Ask = Callable[[Rows, Rows], NDArray[Any]]
"""The outcomes of some rows, each with the audited values of another."""

_MOST_VALUES = 32
_CELLS_AT_ONCE = 1_000_000


class Tried(NamedTuple):
    affected: NDArray[np.bool_]
    first: tuple[int, int] | None
    """The first affected row, and the row that lent it the values."""


def lent(rows: Table, columns: tuple[str, ...], own: Rows, lenders: Rows) -> Table:
    return Table(
        {x: v[lenders if x in columns else own] for x, v in rows.columns.items()}, len(own)
    )


def try_on_rows(
    rows: Table, columns: tuple[str, ...], trend: int, theory: Theory, ask: Ask, clock: Clock
) -> Tried:
    """With each value that the rows have, or an even spread of them. `trend` is as in `Partners`.

    However short the time, one batch is tried.
    """
    every, lenders = np.arange(len(rows)), _lenders(rows, columns)
    before, lender_of = ask(every, every), np.full(len(rows), -1)
    step = max(1, _CELLS_AT_ONCE // (len(rows.columns) * len(lenders)))
    for start in range(0, len(rows), step):
        own = np.repeat(every[start : start + step], len(lenders))
        other = np.resize(lenders, len(own))
        kept = allowed(theory, lent(rows, columns, own, other)) & allowed(theory, rows.take(own))
        if trend:
            kept &= rows.columns[columns[0]][own] < rows.columns[columns[0]][other]
        if kept.any():
            own, other = own[kept], other[kept]
            compare = {1: np.greater, -1: np.less, 0: np.not_equal}[trend]
            refutes = compare(before[own], ask(own, other))
            lender_of[own[refutes][::-1]] = other[refutes][::-1]
        if clock.expired:
            break
    found = np.flatnonzero(lender_of >= 0)
    return Tried(lender_of >= 0, (int(found[0]), int(lender_of[found[0]])) if len(found) else None)


def _lenders(rows: Table, columns: tuple[str, ...]) -> Rows:
    values = rows.columns[columns[0]]
    if len(columns) == 1 and values.dtype != object:
        firsts = np.unique(values, return_index=True)[1]
        return firsts[np.unique(np.linspace(0, len(firsts) - 1, _MOST_VALUES).astype(np.intp))]
    keys = map(repr, zip(*(rows.columns[name].tolist() for name in columns), strict=True))
    firsts = np.array(list({key: row for row, key in reversed(list(enumerate(keys)))}.values()))
    return np.sort(firsts)[: _MOST_VALUES**2]

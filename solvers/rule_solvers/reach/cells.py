"""The inputs as integers: columns of cells, tests on them, and constraints between columns.

The cells of all columns are numbered end to end. A *point* has one cell in each column, and a
*region* is a mask over all the cells.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rule_solvers.kernels.jit import helper

Ints: TypeAlias = NDArray[np.int32]
Longs: TypeAlias = NDArray[np.int64]
Region: TypeAlias = NDArray[np.bool_]

# The columns of Cells.tests.
COLUMN, LAST, EXTRA, TABLE = range(4)
NO_TABLE = -(2**31)
# The kinds of a constraint's nodes, and the columns of its array.
PASSES, FAILS, ALL_OF, ANY_OF = range(4)
KIND, TEST, PARENT = range(3)


@dataclass(frozen=True)
class Threshold:
    """Passes the cells of a column up to `last`, counted from 0, and perhaps its final cell.

    The final cell stands for a missing value, and so is outside the order.
    """

    column: int
    last: int
    passes_final: bool


@dataclass(frozen=True, eq=False)
class Listed:
    """Passes these cells of a column, counted from 0. The work grows with their number."""

    column: int
    cells: NDArray[np.intp]


class Cells(NamedTuple):
    """A column's tests are all thresholds, in rising order, or all lists."""

    starts: Ints
    first_test: Ints
    """Where each column's tests start."""
    tests: Ints
    list_starts: Ints
    lists: Ints
    tables: NDArray[np.bool_]
    """For a listed test, `tables[TABLE + cell]` says whether the cell is on its list."""


def laid_out(sizes: Sequence[int], tests: Sequence[Threshold | Listed]) -> tuple[Cells, Ints]:
    """The cells, and the number that each of the tests has in them."""
    starts = np.cumsum([0, *sizes]).astype(np.int32)
    keys = [(test.column, test.last if isinstance(test, Threshold) else 0) for test in tests]
    order = sorted(range(len(tests)), key=keys.__getitem__)
    rows, lists, stored = [], [], 0
    for test in (tests[index] for index in order):
        start, end = int(starts[test.column]), int(starts[test.column + 1])
        if isinstance(test, Threshold):
            extra = end - 1 if test.passes_final else -1
            rows.append((test.column, start + test.last, extra, NO_TABLE))
        else:
            rows.append((test.column, -1, -1, stored - start))
            stored += end - start
        lists.append(test.cells + start if isinstance(test, Listed) else np.zeros(0, np.intp))
    table = np.array(rows, dtype=np.int32).reshape(-1, 4)
    lengths = np.array([len(cells) for cells in lists], dtype=np.intp)
    listed = np.concatenate([np.zeros(0, np.intp), *lists]).astype(np.int32)
    tables = np.zeros(stored, dtype=bool)
    tables[listed + np.repeat(table[:, TABLE], lengths)] = True
    first_test = np.searchsorted(table[:, COLUMN], np.arange(len(starts))).astype(np.int32)
    list_starts = np.cumsum([0, *lengths]).astype(np.int32)
    cells = Cells(starts, first_test, table, list_starts, listed, tables)
    return cells, np.argsort(order).astype(np.int32)


@dataclass(frozen=True)
class Branch:
    """A test passes, or fails."""

    test: int
    passes: bool


@dataclass(frozen=True)
class Junction:
    conjunction: bool
    parts: tuple[Constraint, ...]


Constraint: TypeAlias = Branch | Junction


def flattened(constraints: Iterable[Constraint]) -> Ints:
    """Their conjunction as rows of (KIND, TEST, PARENT). Each node follows its parent."""
    rows = [(ALL_OF, 0, 0)]
    pending = [(constraint, 0) for constraint in constraints]
    while pending:
        part, parent = pending.pop()
        if isinstance(part, Branch):
            rows.append((PASSES if part.passes else FAILS, part.test, parent))
        else:
            pending += [(inner, len(rows)) for inner in part.parts]
            rows.append((ALL_OF if part.conjunction else ANY_OF, 0, parent))
    return np.array(rows, dtype=np.int32)


@helper
def passes(cells: Cells, test: int, cell: int) -> bool:
    row = np.uint64(test)
    if cells.tests[row, TABLE] == NO_TABLE:
        return bool((cell <= cells.tests[row, LAST]) | (cell == cells.tests[row, EXTRA]))
    return bool(cells.tables[np.uint64(cells.tests[row, TABLE] + cell)])

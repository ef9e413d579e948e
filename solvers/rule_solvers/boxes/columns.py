"""A list of boxes as a set-cover problem, less the rows and columns that make no difference."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rule_solvers.boxes.layout import Floats, Layout, Longs, Ranks, costs, packed
from rule_solvers.boxes.shaping import membership


@dataclass(frozen=True)
class Columns:
    boxes: Ranks
    prices: Longs
    held: NDArray[np.bool_]
    """Boxes × rows. Boxes that cover these rows cover all the wanted rows."""
    duals: Floats
    """The weights given, with that of each row left out moved to a row that stands for it."""


def as_columns(layout: Layout, boxes: Ranks, count_terms: bool, duals: Floats) -> Columns:
    held = membership(layout.by_direction, boxes, layout.wanted)
    stand_in = _stand_ins(held)
    rows = np.unique(stand_in)
    held, prices = held[:, rows], costs(boxes, count_terms)
    cheapest: dict[bytes, int] = {}
    words = packed(held)
    for index in np.argsort(prices, kind="stable"):
        cheapest.setdefault(words[index].tobytes(), int(index))
    kept = list(cheapest.values())
    return Columns(boxes[kept], prices[kept], held[kept], np.bincount(stand_in, duals)[rows])


def _stand_ins(held: NDArray[np.bool_]) -> Longs:
    """For each row, one whose every box holds it too; as few as possible, and maybe itself."""
    rows = held.shape[1]
    by_column, by_row = packed(held), np.ascontiguousarray(held.T)
    stand_in = np.full(rows, -1, dtype=np.int64)
    for row in np.argsort(by_row.sum(axis=1), kind="stable"):
        if stand_in[row] < 0:
            common = np.bitwise_and.reduce(by_column[by_row[row]])
            carried = np.unpackbits(common.view(np.uint8), count=rows, bitorder="little")
            stand_in[(stand_in < 0) & carried.view(bool)] = row
    return stand_in

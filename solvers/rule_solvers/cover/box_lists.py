"""Lists of boxes: the pool of those met so far, and any list as a set-cover problem."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from rule_solvers.clock import Clock
from rule_solvers.cover.box_kernels import membership
from rule_solvers.cover.layout import Floats, Layout, Longs, Ranks, costs, packed

MOST_CELLS = 10**8
"""Callers keep boxes × wanted rows under this, since `as_columns` takes a few bytes for each."""
_POOL_SIZE = 20_000


class BoxPool:
    """The distinct boxes that the walks have held, as far back as there is room."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._boxes: dict[bytes, None] = {}
        self._new = 0

    def add(self, boxes: Ranks) -> None:
        for key in (box.tobytes() for box in boxes):
            self._boxes.pop(key, None)
            self._boxes[key] = None
        self._new += len(boxes)
        if len(self._boxes) > 2 * _POOL_SIZE:
            self._boxes = dict.fromkeys(list(self._boxes)[-_POOL_SIZE:])

    def latest(self, most: int) -> Ranks:
        keys = bytearray().join(islice(reversed(self._boxes), min(most, _POOL_SIZE)))
        return np.frombuffer(keys, dtype=np.int16).reshape(-1, self._width)

    def take_new(self, most: int) -> Ranks:
        """The latest of the boxes added since the last call."""
        count, self._new = min(most, self._new), 0
        return self.latest(count)


@dataclass(frozen=True)
class CoverColumns:
    """A covering problem, less the rows and the repeated columns that make no difference."""

    boxes: Ranks
    prices: Longs
    held: NDArray[np.bool_]
    """Boxes × rows. Boxes that cover these rows cover all the wanted rows."""
    duals: Floats
    """The weights given, with that of each row left out moved to a row that stands for it."""


def as_columns(layout: Layout, boxes: Ranks, count_terms: bool, duals: Floats) -> CoverColumns:
    held = membership(layout.by_direction, boxes, layout.wanted)
    stand_in = row_stand_ins(held)
    rows = np.unique(stand_in)
    held, prices = held[:, rows], costs(boxes, count_terms)
    cheapest: dict[bytes, int] = {}
    words = packed(held)
    for index in np.argsort(prices, kind="stable"):
        cheapest.setdefault(words[index].tobytes(), int(index))
    kept = list(cheapest.values())
    return CoverColumns(
        boxes[kept], prices[kept], held[kept], np.bincount(stand_in, duals)[rows].astype(float)
    )


def box_stand_ins(held: NDArray[np.bool_], prices: Longs, clock: Clock) -> Longs:
    """For each box, one as cheap that holds all its rows: as few as possible, and maybe itself."""
    words, stand_in = packed(held), np.arange(len(held))
    left = np.lexsort((-held.sum(axis=1), prices))
    while len(left) and not clock.expired:
        is_within = ~(words[left] & ~words[left[0]]).any(axis=1)
        stand_in[left[is_within]] = left[0]
        left = left[~is_within]
    return stand_in


def row_stand_ins(held: NDArray[np.bool_]) -> Longs:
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

"""Two sets of rows to tell apart with boxes.

A *direction* is a chain of nested literals. The literal (direction, level) holds on a row when the
row's rank in that direction is at most the level, so a higher level is a looser bound. A *box* is a
term: at most one bound in each direction, each costing one literal.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

MAX_LEVELS = 32_000
"""Ranks must fit 16 bits. A longer chain is given as several directions, which loses nothing."""

Bound: TypeAlias = tuple[int, int]
Box: TypeAlias = tuple[Bound, ...]
"""Its bounds, sorted by direction."""


@dataclass(frozen=True, eq=False)
class BoxProblem:
    """Distinct rows. Every literal's negation is also a literal, in some other direction."""

    ranks: NDArray[np.int16]
    """Directions × rows. A rank equal to the direction's `levels` fails all of its literals."""
    levels: NDArray[np.int32]
    """The number of literals in each direction."""
    wanted: NDArray[np.bool_]
    counts: NDArray[np.int64]
    """How many of the user's rows each row stands for."""

    def inside(self, box: Box) -> NDArray[np.bool_]:
        inside = np.ones(len(self.wanted), dtype=bool)
        for direction, level in box:
            inside &= self.ranks[direction] <= level
        return inside

    def covered(self, boxes: Iterable[Box]) -> NDArray[np.bool_]:
        covered = np.zeros(len(self.wanted), dtype=bool)
        for box in boxes:
            covered |= self.inside(box)
        return covered

    def complement(self) -> BoxProblem:
        return replace(self, wanted=~self.wanted)

    def restricted(self, rows: NDArray[Any]) -> BoxProblem:
        """The problem on the rows that an index array or a mask picks."""
        ranks = np.ascontiguousarray(self.ranks[:, rows])
        return BoxProblem(ranks, self.levels, self.wanted[rows], self.counts[rows])


@dataclass(frozen=True)
class Cover:
    """Boxes that hold every wanted row and no other, and a proved bound on any cover's cost."""

    boxes: tuple[Box, ...]
    cost: int
    bound: int
    work: int = 0
    """What the search took, in units of about a nanosecond that do not depend on the machine."""

"""The tightest box around the wanted rows, in the fewest bounds: a set cover, by MaxSAT."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from rule_solvers.clock import Clock
from rule_solvers.problem import Box, BoxProblem
from rule_solvers.sat.maxsat import minimum_cover


def tightest_box(problem: BoxProblem, clock: Clock) -> tuple[Box, int]:
    """The fewest bounds that keep all wanted rows and shut out as many others as any box can.

    Also returns a proved bound on their number. There must be a wanted row. The problem's limit on
    the length is kept, and its least support is not.
    """
    levels = problem.ranks[:, problem.wanted].max(axis=1)
    directions = np.flatnonzero(levels < problem.levels)
    shut_out = np.array([problem.ranks[d] > levels[d] for d in directions], dtype=bool)
    if not len(directions):
        return (), 0
    most = problem.max_length
    part = clock.share(1.0 if most is None else 0.5)
    chosen, bound = minimum_cover(shut_out[:, shut_out.any(axis=0)], part)
    if most is not None and len(chosen) > most:
        chosen, is_best = _widest_union(np.repeat(shut_out, problem.support, axis=1), most, clock)
        # Fewer bounds than a cover needs leave a row in that one more would shut out.
        bound = min(bound, len(chosen)) if is_best else 1
    return tuple((int(d), int(levels[d])) for d in directions[sorted(chosen)]), bound


def _widest_union(covers: NDArray[np.bool_], most: int, clock: Clock) -> tuple[list[int], bool]:
    """Up to `most` rows of a matrix with true entries in the most columns, and if that is sure."""
    best: list[int] = []
    widest, complete = 0, True

    def extend(chosen: list[int], width: int, options: list[tuple[int, int]]) -> None:
        nonlocal best, widest, complete
        if width > widest:
            best, widest = chosen, width
        options.sort(key=lambda option: -option[1].bit_count())
        gains = [columns.bit_count() for _, columns in options]
        for place, (row, columns) in enumerate(options):
            if width + sum(gains[place : place + most - len(chosen)]) <= widest:
                return
            if place and clock.expired:
                complete = False
                return
            later = [(other, its & ~columns) for other, its in options[place + 1 :]]
            extend([*chosen, row], width + gains[place], later)

    extend([], 0, list(enumerate(int.from_bytes(row.tobytes()) for row in np.packbits(covers, 1))))
    return best, complete

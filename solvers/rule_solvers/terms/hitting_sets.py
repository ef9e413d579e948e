"""The fewest bounds that hit every core, when each direction has only one level to offer."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from rule_solvers.clock import Clock, UndecidedError, check_time
from rule_solvers.cover.set_cover import SetCoverSearch
from rule_solvers.reach.cells import Ints
from rule_solvers.reach.sum_search import Effort

_SLICE = 10_000_000
_REPAIR_STEPS = 60
_WORK_OF_A_SWAP = 30_000


class HittingSets:
    def __init__(self, levels: Ints, free: Ints, effort: Effort, seed: int) -> None:
        self._levels, self._free, self._effort = levels, free, effort
        self._random = np.random.default_rng(seed)
        self._cores = np.zeros((64, len(levels)), dtype=bool)
        self._weights = np.ones(64, dtype=np.float32)
        self._count = 0
        self._chosen = np.zeros(len(levels), dtype=bool)
        self._open: tuple[tuple[int, int], NDArray[np.intp], SetCoverSearch] | None = None

    def avoid(self, ranks: Ints) -> None:
        if self._count == len(self._cores):
            self._cores = np.concatenate([self._cores, self._cores])
            self._weights = np.concatenate([self._weights, np.ones_like(self._weights)])
        self._cores[self._count] = ranks > self._levels
        self._count += 1

    def propose(self, length: int, clock: Clock, until: float) -> Ints | None:
        """A term of at most that many bounds that hits every core, or None if there is none.

        Raises UndecidedError once the effort reaches `until`. The next call goes on from there.
        """
        if self._open is None or self._open[0] != (length, self._count):
            used = np.flatnonzero(self._cores[: self._count].any(axis=0))
            cores = self._cores[: self._count, used]
            if not cores.any(axis=1).all():
                return None
            if self._repair(cores, used, length, clock):
                return np.where(self._chosen, self._levels, self._free)
            prices, duals = np.ones(len(used), np.int64), np.zeros(len(cores))
            self._open = (length, self._count), used, SetCoverSearch(cores.T, prices, length, duals)
        _, used, search = self._open
        while not search.finished:
            check_time(clock)
            if self._effort.spent >= until:
                raise UndecidedError
            chosen, work = search.advance(_SLICE // 10)
            self._effort.spent += work
            if chosen is not None:
                self._chosen, self._open = np.isin(np.arange(len(self._free)), used[chosen]), None
                return np.where(self._chosen, self._levels, self._free)
        return None

    def _repair(
        self, cores: NDArray[np.bool_], used: NDArray[np.intp], length: int, clock: Clock
    ) -> bool:
        """Local search from the last choice, in which the cores that stay unhit gain weight."""
        chosen, weights = self._chosen[used], self._weights[: len(cores)]
        by_bound = np.ascontiguousarray(cores.T)
        hits, dropped = by_bound[chosen].sum(axis=0), -1
        for _ in range(_REPAIR_STEPS + length):
            check_time(clock)
            missed = np.flatnonzero(hits == 0)
            if not len(missed):
                self._chosen = np.isin(np.arange(len(self._free)), used[chosen])
                return True
            self._effort.spent += _WORK_OF_A_SWAP + 4 * len(cores)
            weights[missed] += 1
            gains = (weights[missed] @ cores[missed]) * cores[self._random.choice(missed)]
            gains[dropped] *= 0.01 if dropped >= 0 else 1
            added = int(gains.argmax())
            hits += by_bound[added]
            if chosen.sum() >= length:
                alone = np.flatnonzero(hits == 1)
                losses = np.where(chosen, weights[alone] @ cores[alone], np.inf)
                dropped = int(losses.argmin())
                if not chosen[dropped]:
                    return False
                hits -= by_bound[dropped]
                chosen[dropped] = False
            chosen[added] = True
        return False

"""The best cover and the best bound so far, and the local search that runs beside the proof.

The walk takes nothing from the proof, and the proof takes the walk's results only up to its own
count of work. So a search that finishes gives the same cover however the two threads were
scheduled, and the same with one thread. A search that is cut short takes all that the walk has.
"""

from __future__ import annotations

import math
import threading
from collections import deque
from dataclasses import dataclass

import numpy as np

from rule_solvers.clock import Clock
from rule_solvers.cover.box_lists import BoxPool
from rule_solvers.cover.layout import Layout, Ranks, costs
from rule_solvers.cover.local_search import LocalSearch
from rule_solvers.cover.pricing import BoxSearch

_LEAST_SLICE = 200_000
_MOST_SLICE = 20_000_000
_LEAST_EARLY_WORK, _LEAST_GAIN = 3 * 10**9, 0.01


class Finished(Exception):
    """The question is settled, or the time is up."""


@dataclass(frozen=True)
class _Report:
    work: int
    cover: Ranks | None
    fresh: Ranks


class Incumbent:
    """Use it in a `with` block: leaving the block stops the walk and absorbs `Finished`."""

    def __init__(
        self,
        layout: Layout,
        cover: Ranks,
        clock: Clock,
        *,
        seed: int,
        threads: int,
        count_terms: bool,
        max_cost: int | None,
        work_limit: float,
        walk_share: float = 1.0,
    ) -> None:
        self.layout, self.clock, self.count_terms = layout, clock, count_terms
        self.cover, self.cost, self.bound = cover, int(costs(cover, count_terms).sum()), 1
        self.max_cost, self._work_limit, self._walk_share = max_cost, work_limit, walk_share
        self.searcher = BoxSearch(layout, seed)
        self.is_proof_in_reach = True
        self._last_gain = self.cost, 0
        """The cost after the last gain that mattered, and the work by then."""
        self.extra_work, self._seconds = 0, clock.remaining
        self.pool = BoxPool(cover.shape[1])
        self._last_reported: set[bytes] = set()
        self.capacity = min(layout.wanted + 2, 2 * len(cover) + 64)
        self.walker = LocalSearch(
            BoxSearch(layout, seed + 1), self.capacity, count_terms, cover=cover
        )
        self._reports: deque[_Report] = deque()
        self._taken = 0
        self._news = threading.Condition()
        self._stopped = False
        self._thread = threading.Thread(target=self._keep_walking) if threads > 1 else None

    def __enter__(self) -> Incumbent:
        if self._thread is not None:
            self._thread.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        self.stop()
        if self._thread is not None:
            self._thread.join()
        if self.cut_short:
            for report in self._reports:
                self.offer(report.cover)
        return kind is Finished

    @property
    def work(self) -> int:
        """What the proof has done, in units of a few processor cycles."""
        return self.searcher.work + self.extra_work

    @property
    def work_left(self) -> float:
        """What the proof can still do, at its pace so far."""
        left = math.inf if self.clock.stops_early else self.clock.remaining
        in_time = self.work * left / max(self._seconds - left, 1e-9) if left < math.inf else left
        return min(in_time, self._work_limit - self.work)

    @property
    def settled(self) -> bool:
        decided = self.max_cost is not None and not self.bound <= self.max_cost < self.cost
        return self.bound >= self.cost or decided

    @property
    def cut_short(self) -> bool:
        return self.clock.expired and not self.settled

    @property
    def _has_stopped_gaining(self) -> bool:
        is_stale = self.work > max(_LEAST_EARLY_WORK, 2 * self._last_gain[1])
        return self.clock.stops_early and is_stale and not self.is_proof_in_reach

    def stop(self) -> None:
        self._stopped = True
        self.searcher.stop()
        self.walker.searcher.stop()

    def offer(self, cover: Ranks | None) -> None:
        if cover is not None and (cost := int(costs(cover, self.count_terms).sum())) < self.cost:
            self.cover, self.cost = cover, cost
            if cost < (1 - _LEAST_GAIN) * self._last_gain[0]:
                self._last_gain = cost, self.work
            self.clock.report(self.cost, self.bound)

    def prove(self, bound: int) -> None:
        if bound > self.bound:
            self.bound = bound
            self.clock.report(self.cost, self.bound)

    def check(self, work: int = 0) -> None:
        """Count some work, catch up with the walk, and raise `Finished` if nothing is left."""
        self.extra_work += work
        while not self.settled and not self.clock.expired:
            if self._taken >= self._walk_share * min(self.work, self._work_limit):
                if self.work >= self._work_limit or self._has_stopped_gaining:
                    break
                return
            if self._thread is None:
                self._advance()
            with self._news:
                if not self._reports and not self._news.wait(0.05):
                    continue
            report = self._reports.popleft()
            self._taken = report.work
            self.offer(report.cover)
            self.pool.add(report.fresh)
        raise Finished

    def _keep_walking(self) -> None:
        while not self._stopped:
            self._advance()

    def _advance(self) -> None:
        walker = self.walker
        cover = walker.advance(int(np.clip(walker.searcher.work // 8, _LEAST_SLICE, _MOST_SLICE)))
        boxes = walker.boxes if cover is None else cover
        keys = [box.tobytes() for box in boxes]
        fresh = boxes[[key not in self._last_reported for key in keys]]
        self._last_reported = set(keys)
        with self._news:
            self._reports.append(_Report(walker.searcher.work, cover, fresh))
            self._news.notify()

"""Among sound terms of one length, look for the one that covers most rows, and widen it.

A term's *shape* is its directions. Each shape is ranked by what it could cover, going by the
counterexamples so far, and the most promising one is put to the test. Only proved terms are kept.
The work is capped by counting, not by the clock, so the result is the same on every run.
"""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import TypeAlias

import numpy as np

from rule_solvers.clock import Clock, UndecidedError, check_time
from rule_solvers.problem import Box
from rule_solvers.reach.cells import Ints
from rule_solvers.reach.point_finder import PointFinder
from rule_solvers.terms.language import Ranks, TermLanguage, with_level
from rule_solvers.terms.staircase import Staircase, innermost

Shape: TypeAlias = tuple[int, ...]

_WORK_OF_A_NODE = 30_000
_NODES_PER_SHAPE = 40
_WORTH_A_TEST = 1.03
_LEAST_STEP = 1.2
_BOLD_TRIES = 10


def shape_of(box: Box) -> Shape:
    return tuple(direction for direction, _ in box)


class WidestTerm:
    """`best` is sound at all times. No bound may be tighter than its `floor`."""

    def __init__(
        self, language: TermLanguage, unwanted: PointFinder, rows: Ranks, floor: Ints, noise: int
    ) -> None:
        self.language, self.unwanted, self.rows, self.floor = language, unwanted, rows, floor
        self.noise = noise
        """A term that covers no more rows than this is not worth looking for."""
        self.refuting: Ranks = self.rows[:, :0]
        self.best: Box = ()
        self.barred: Collection[Shape] = ()
        """No term may use all the directions of one of these."""
        self._boldness: dict[Shape, float] = {}

    def remember(self, counterexamples: Ints) -> None:
        self.refuting = np.hstack([self.refuting, self.language.ranks(counterexamples)])

    def covered(self, box: Box) -> int:
        return int(self.language.inside(self.rows, self.language.dense(box)).sum())

    def improve(self, shapes: Iterable[Shape], work: int, effort: int, clock: Clock) -> None:
        """Try these shapes, and those one swap away from each shape that takes the lead."""
        queue: list[tuple[float, int, Shape]] = []
        queued: set[Shape] = set()

        def enqueue(more: Iterable[Shape]) -> None:
            for shape in more:
                if shape and shape not in queued and self._is_open(shape):
                    queued.add(shape)
                    if (hope := self._hope(shape)) is not None:
                        heapq.heappush(queue, (-hope.shape[1], len(queued), shape))
                if self._spent >= until - work // 4:
                    return
                check_time(clock)

        until = self._spent + work
        enqueue(shapes)
        while queue and self._spent < until:
            check_time(clock)
            _, place, shape = heapq.heappop(queue)
            if (hope := self._hope(shape)) is None:
                continue
            leads = not queue or hope.shape[1] >= -0.9 * queue[0][0]
            if leads and self._test(shape, hope, effort, clock):
                enqueue(self.swaps(shape))
            heapq.heappush(queue, (-hope.shape[1], place, shape))

    def widen(self, effort: int, clock: Clock) -> None:
        """Loosen each bound for as long as the term can be proved sound, the most useful first.

        `effort` is for all of it. Once that is spent, the bounds stay as they are.
        """
        until = self._spent + effort
        pending = list(shape_of(self.best))
        while pending:
            limits, gains = {}, {}
            for direction in pending:
                check_time(clock)
                limits[direction] = self._loosest(direction)
                gains[direction] = self.covered(self._with(direction, limits[direction]))
            direction = max(pending, key=gains.__getitem__)
            pending.remove(direction)
            high, tries = limits[direction], 0
            while (low := dict(self.best)[direction]) < high:
                level = high if tries < _BOLD_TRIES else (low + high + 1) // 2
                part = (until - self._spent) // (len(pending) + 3)
                verdict = self._is_sound(self._with(direction, level), part, clock, direction)
                if verdict:
                    self.best = self._with(direction, level)
                elif verdict is None:
                    # Proofs only get harder towards the edge: give up half of what is left.
                    high = (low + level) // 2
                else:
                    high, tries = min(level - 1, self._loosest(direction)), tries + 1

    def swaps(self, shape: Shape) -> Iterator[Shape]:
        for direction in shape:
            yield from self.extensions(tuple(d for d in shape if d != direction))

    def extensions(self, shape: Shape) -> Iterator[Shape]:
        others = (d for d in range(len(self.floor)) if d not in shape)
        return (tuple(sorted((*shape, other))) for other in others)

    @property
    def _spent(self) -> int:
        return self.unwanted.effort.spent

    def _is_open(self, shape: Shape) -> bool:
        usable = all(self.floor[d] < self.language.free[d] for d in shape)
        return usable and not any(set(other) <= set(shape) for other in self.barred)

    def _hope(self, shape: Shape) -> Ranks | None:
        """The rows that the shape may yet cover, if they are clearly more than the best term's."""
        directions = list(shape)
        rows = self.rows[directions]
        rows = rows[:, (rows < self.language.free[directions, None]).all(axis=0)]
        to_beat = max(int(self.covered(self.best) * _WORTH_A_TEST), self.noise)
        staircase = Staircase(to_beat, _NODES_PER_SHAPE)
        staircase.search(rows, self.refuting[directions], self.floor[directions])
        self.unwanted.effort.spent += _WORK_OF_A_NODE * (staircase.nodes + 1)
        return staircase.covered

    def _test(self, shape: Shape, hope: Ranks, effort: int, clock: Clock) -> bool:
        """Test a term between the best and the hoped for: easier to prove, or better refuted."""
        so_far = max(self.covered(self.best), self.noise)
        boldness = self._boldness.get(shape, 0.5)
        least = min(hope.shape[1], int(so_far * _LEAST_STEP) + 2)
        hope = innermost(hope, max(least, int(so_far + (hope.shape[1] - so_far) * boldness)))
        levels = np.maximum(hope.max(axis=1), self.floor[list(shape)])
        box = tuple(zip(shape, levels.tolist(), strict=True))
        verdict = self._is_sound(box, effort, clock)
        self._boldness[shape] = min(1.0, boldness * (2 if verdict else 0.7))
        if verdict:
            self.best = box
        elif verdict is None:
            # Too hard to prove, so steer clear of it as if its corner were a counterexample.
            corner = self.language.free.astype(np.int16)
            corner[list(shape)] = levels
            self.refuting = np.column_stack([self.refuting, corner])
        return bool(verdict)

    def _is_sound(
        self, box: Box, effort: int, clock: Clock, along: int | None = None
    ) -> bool | None:
        term = self.language.dense(box)
        with suppress(UndecidedError):
            point = self.unwanted.find(self.language.region(term), clock, effort)
            if point is not None:
                moving = shape_of(box) if along is None else (along,)
                self.remember(self._deepened(term, point, moving, clock)[None])
            return point is None
        return None

    def _deepened(self, term: Ints, point: Ints, moving: Shape, clock: Clock) -> Ints:
        """A counterexample as far inside the term, in these directions, as local search gets."""
        language = self.language
        for direction in self.unwanted.random.permutation(moving).tolist():
            low = int(self.floor[direction])
            while low < (rank := int(language.tightest(point)[direction])):
                level, deeper = (low + rank - 1) // 2, None
                with suppress(UndecidedError):
                    region = language.region(with_level(term, direction, level))
                    deeper = self.unwanted.find(region, clock, 0)
                point, low = (point, level + 1) if deeper is None else (deeper, low)
            term = with_level(term, direction, rank)
        return point

    def _with(self, direction: int, level: int) -> Box:
        return tuple((d, level if d == direction else old) for d, old in self.best)

    def _loosest(self, direction: int) -> int:
        """The loosest level that no counterexample so far rules out, the other bounds kept."""
        others = tuple(bound for bound in self.best if bound[0] != direction)
        inside = self.language.inside(self.refuting, self.language.dense(others))
        ranks = self.refuting[direction, inside]
        ranks = ranks[ranks > dict(self.best)[direction]]
        return int(ranks.min(initial=self.language.free[direction])) - 1

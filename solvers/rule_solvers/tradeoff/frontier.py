"""Size against errors: the best boxes at each size, from one search."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import count

import numpy as np

from rule_solvers.clock import Clock
from rule_solvers.cover.engine import smallest_cover
from rule_solvers.cover.layout import Arrangement
from rule_solvers.cover.single_boxes import NO_BOX, shortest_boxes
from rule_solvers.problem import Box, BoxProblem, NoCoverError
from rule_solvers.tradeoff.annealing import Annealer, Draft
from rule_solvers.tradeoff.errors import Allowed, attainable, with_forbidden_rows
from rule_solvers.tradeoff.exhaustive import Exhaustive

_COVER_WORK = 5 * 10**8
_EXHAUSTIVE_WORK = 2 * 10**8
_MORE_WORK: dict[float, float] = {1: math.inf, 2: math.inf, 3: 50, 4: 25, 5: 5}
"""How many times that work a small budget gets, since it may be settled outright."""
_LARGEST_ANNEALED = 400
_SWEEP_STEPS = 80
_EARLY_DIVISOR, _EARLY_START, _MANY_RANKS = 4, 0.05, 10**7
_EARLY_RANKS_VISITED, _LEAST_EARLY_STEPS, _MOST_EARLY_STEPS = 5 * 10**9, 120, 4000
_PAIRED_CELLS = 2 * 10**5
"""From this many ranks on, the moves spend enough time outside the GIL for a second thread."""


@dataclass(frozen=True)
class Point:
    boxes: tuple[Box, ...]
    size: int
    errors: int


@dataclass(frozen=True)
class Tradeoff:
    points: tuple[Point, ...]
    """By rising size, each with fewer errors than the one before. The first has size 0."""
    fewest_errors: tuple[int, ...]
    """For each size, a proved bound on the errors within it. Beyond its end, see `floor`."""
    floor: int = 0
    """Nothing of any size makes fewer errors."""

    def error_bound(self, size: int) -> int:
        return max([self.floor, *self.fewest_errors[size : size + 1]])

    def size_bound(self, errors: int) -> int:
        """Nothing smaller makes as few errors, given that `floor` allows them at all."""
        return sum(bound > errors for bound in self.fewest_errors)


def trade_off(
    problem: BoxProblem,
    allowed: Allowed,
    clock: Clock,
    *,
    budget: int | None = None,
    max_errors: int | None = None,
    every_size: bool = False,
    seed: int = 0,
    threads: int = 1,
    starts: Iterable[tuple[Box, ...]] | None = None,
    steps: float = math.inf,
    accepts: Callable[[tuple[Box, ...]], bool] | None = None,
) -> Tradeoff:
    """Search at `budget`, or for the least size with at most `max_errors`, or at every size.

    The search ends when its answer is proved, when it has long stopped improving, or on time.
    Given `starts`, it goes on from those boxes and proves nothing. `steps` limits the annealing,
    repeatably. `accepts` is a further condition on the boxes, which the bounds ignore.
    """
    allowed = "missed" if allowed == 1 else allowed
    problem = with_forbidden_rows(problem, allowed)
    search = _FrontierSearch(problem, allowed, clock, budget, max_errors, every_size, seed)
    search.accepts = accepts
    if search.is_hurried:
        affordable = _EARLY_RANKS_VISITED // max(problem.ranks.size, 1)
        steps = min(steps, _MOST_EARLY_STEPS, max(_LEAST_EARLY_STEPS, affordable))
    search.steps_left = steps
    if starts is None:
        search.begin(threads)
    else:
        search.resume(starts)
    if len(problem.levels):
        search.anneal(threads)
    return search.result()


class _FrontierSearch:
    def __init__(
        self,
        problem: BoxProblem,
        allowed: Allowed,
        clock: Clock,
        budget: int | None,
        max_errors: int | None,
        every_size: bool,
        seed: int,
    ) -> None:
        self.problem, self.allowed, self.clock, self.seed = problem, allowed, clock, seed
        self.budget = math.inf if budget is None else budget
        self.max_errors, self.every_size = max_errors, every_size
        self.arrangement = Arrangement(problem, seed)
        self.moves = Annealer(
            self.arrangement.layout, self.arrangement.counts, allowed, seed, self._record
        )
        self.best: dict[int, Draft] = {}
        self.fewest_errors: list[int] = []
        self.floor = 0
        self.steps_left = math.inf
        self.accepts: Callable[[tuple[Box, ...]], bool] | None = None
        self._precise = isinstance(allowed, Fraction)
        self.row_weight = problem.counts.sum() / np.maximum(problem.support, 1).sum()

    @property
    def is_hurried(self) -> bool:
        """Whether one budget is asked for, too large to be settled, and with no time limit."""
        is_one_budget = self.max_errors is None and not self.every_size
        return self.clock.stops_early and is_one_budget and self.budget > max(_MORE_WORK, default=0)

    @property
    def goal(self) -> int:
        """With this few errors, only a smaller size is of interest."""
        return max(self.max_errors or 0, self.floor)

    def begin(self, threads: int) -> None:
        """Settle the smallest sizes, and start the others from an exact cover."""
        problem = self.problem
        # A box for each wanted row is as many as can be of use.
        useful = int(problem.wanted.sum()) * (problem.max_length or len(problem.levels))
        exhaustive = Exhaustive(self.arrangement, self.allowed, self.clock.share(0.7))
        effort = _EARLY_START if self.is_hurried and problem.ranks.size > _MANY_RANKS else 1
        work = effort * _EXHAUSTIVE_WORK * _MORE_WORK.get(self.budget, 1)
        for size, boxes in enumerate(exhaustive.best_at_each_size(work)):
            self.fewest_errors.append(self._draft(boxes).errors)
            if size >= useful:
                self.floor = self.fewest_errors[-1]
            if size >= self.budget or self.fewest_errors[-1] <= self.goal:
                return
        self._draft(exhaustive.boxes)
        if self.allowed == "missed" or self._precise:
            self._start_from_single_boxes()
        best = attainable(self.problem, self.allowed, self.clock.share(0.3), self.seed)
        self.floor = max(self.floor, best.floor)
        exact = self.max_errors == self.floor
        with suppress(NoCoverError):
            cover = smallest_cover(
                best.problem,
                self.clock.share(0.9 if exact else 0.4, quiet=not exact),
                seed=self.seed,
                threads=threads,
                work=math.inf if exact else effort * _COVER_WORK,
            )
            if best.is_necessary:
                self._raise_bounds(cover.bound, best.floor + 1)
            self._record_prefixes(cover.boxes)

    def resume(self, starts: Iterable[tuple[Box, ...]]) -> None:
        """Take up drafts made for other rows. They suit these poorly, so go over the sizes."""
        for boxes in [(), ((),), *starts]:
            self._draft(boxes)
        size = 1
        while self.every_size and len(self.problem.levels) and size in self._open_sizes():
            self._run(self.moves, self._within(size), size, min(_SWEEP_STEPS, 15 * size))()
            self._report(size)
            size += 1 + size // 4

    def _start_from_single_boxes(self) -> None:
        shortest = shortest_boxes(self.problem, self.clock.share(0.3, quiet=True), seed=self.seed)
        if self.allowed == "missed" and shortest.bound == NO_BOX:
            self.floor = self.moves.empty.errors
        elif self.allowed == "missed":
            self._raise_bounds(shortest.bound, self.moves.empty.errors)
        for box in shortest.boxes + shortest.longer:
            self._draft([box])

    def anneal(self, threads: int) -> None:
        """Runs of growing length, until as many have passed without gain as came before.

        On a large table they go in pairs. The second of a pair keeps its drafts to itself until
        both have ended, so the result is the same on one thread or two.
        """
        layout, patience = self.arrangement.layout, 12 * (3 if self.every_size else 1)
        if self.clock.stops_early and self.problem.ranks.size >= _PAIRED_CELLS:
            patience //= _EARLY_DIVISOR
        annealers = [self.moves]
        apart: dict[int, Draft] = {}
        if self.problem.ranks.size >= _PAIRED_CELLS and self._open_sizes():
            counts, record = self.arrangement.counts, partial(self._record, among=apart)
            annealers.append(Annealer(layout, counts, self.allowed, self.seed + 1, record))
        last_gain = 0
        with ThreadPoolExecutor(1) as pool:
            for run in count(1, len(annealers)):
                sizes = self._open_sizes()
                is_spent = self.clock.expired or self.steps_left <= 0
                if not sizes or is_spent or run > 2 * last_gain + patience:
                    return
                chosen = [sizes[int(len(sizes) * x.random.random() ** 2)] for x in annealers]
                before = [self._within(size).errors for size in chosen]
                first, *others = map(partial(self._next_run, run), annealers, chosen)
                apart.update(self.best)
                pending = (pool.map if threads > 1 else map)(lambda other: other(), others)
                first()
                for _ in pending:
                    for draft in apart.values():
                        self._record(draft)
                self._report(chosen[0])
                if before != [self._within(size).errors for size in chosen]:
                    last_gain = run

    def result(self) -> Tradeoff:
        points = [Point(self._boxes(x), x.size, x.errors) for x in self._frontier()]
        return Tradeoff(tuple(points), tuple(self.fewest_errors), self.floor)

    def _next_run(self, run: int, moves: Annealer, size: int) -> Callable[[], None]:
        """It starts afresh, from the best draft within the size, or from one a little larger."""
        steps = min(60 * (run + 4), 5 * len(self.problem.wanted), 10 * size**2)
        most = self.steps_left // (1 + (moves is self.moves)) if self.is_hurried else steps
        steps = max(40, int(min(most, steps // (4 if self.every_size else 1))))
        larger = [draft for draft in self._frontier() if size < draft.size <= size + 8]
        if size <= 30 and moves.random.random() < 0.5:
            start = self._within(0)
        else:
            start = larger[0] if larger and moves.random.random() < 0.5 else self._within(size)
        return self._run(moves, start, size, steps)

    def _run(self, moves: Annealer, start: Draft, size: int, steps: int) -> Callable[[], None]:
        """One run, made ready so that it reads nothing that another run changes."""
        heat = (
            0.06
            * self.row_weight**0.25
            * self._within(size).errors ** 0.75
            * moves.random.uniform(0.3, 1)
            * (10 / size) ** 0.5
        )
        self.steps_left -= steps

        def run() -> None:
            draft = start
            for step in range(steps):
                good_enough = draft.errors <= self.goal and draft.size <= size
                if (good_enough and moves.is_allowed(draft)) or self.clock.expired:
                    break
                proposed = moves.neighbour(draft, size)
                if draft.size > size or moves.accepts(draft, proposed, heat * (1 - step / steps)):
                    draft = proposed

        return run

    def _report(self, size: int) -> None:
        if self.max_errors is not None:
            self.clock.report(int(min(self._enough(), size + 1)), None)
        elif not self.every_size:
            self.clock.report(self._within(size).errors, None)

    def _open_sizes(self) -> list[int]:
        """The sizes at which a better draft is wanted and not ruled out."""
        bounds = Tradeoff((), tuple(self.fewest_errors), self.floor)
        largest = int(min(self.budget, self._enough() - 1, _LARGEST_ANNEALED))
        if self.max_errors is not None:
            return (
                [largest] if largest > 0 and bounds.error_bound(largest) <= self.max_errors else []
            )
        if not self.every_size and self._within(self.budget).errors == self.floor:
            return []
        sizes = range(1, largest + 1) if self.every_size else [largest]
        return [
            size
            for size in sizes
            if size > 0 and self._within(size).errors > bounds.error_bound(size)
        ]

    def _enough(self) -> float:
        """The least size so far that makes few enough errors."""
        sizes = (size for size, draft in self.best.items() if draft.errors <= self.goal)
        return min(sizes, default=math.inf)

    def _within(self, size: float) -> Draft:
        return next(draft for draft in reversed(self._frontier()) if draft.size <= size)

    def _frontier(self) -> list[Draft]:
        frontier: list[Draft] = []
        for _, draft in sorted(self.best.items()):
            if not frontier or draft.errors < frontier[-1].errors:
                frontier.append(draft)
        return frontier

    def _record(self, draft: Draft, among: dict[int, Draft] | None = None) -> None:
        among = self.best if among is None else among
        known = among.get(draft.size)
        if known is not None and draft.errors >= known.errors:
            more_precise = draft.errors == known.errors and draft.admitted < known.admitted
            if not (self._precise and more_precise):
                return
        if self.accepts is None or self.accepts(self._boxes(draft)):
            among[draft.size] = draft

    def _boxes(self, draft: Draft) -> tuple[Box, ...]:
        return self.arrangement.sparse(part.box for part in draft.parts)

    def _draft(self, boxes: Iterable[Box]) -> Draft:
        draft = self.moves.empty
        for box in self.arrangement.dense(boxes):
            draft = self.moves.with_box(draft, box)
        if self.moves.is_allowed(draft):
            self._record(draft)
        return draft

    def _record_prefixes(self, boxes: tuple[Box, ...]) -> None:
        """Offer the cover's widest box, its widest two, and so on."""
        moves, dense = self.moves, self.arrangement.dense(boxes)
        open_rows, draft = moves.scorer.all_rows.copy(), moves.empty
        widths = [
            moves.scorer.held(box, open_rows)[1] / max(1, len(b))
            for box, b in zip(dense, boxes, strict=True)
        ]
        for index in sorted(range(len(boxes)), key=lambda index: -widths[index]):
            draft = moves.with_box(draft, dense[index], open_rows)
            open_rows &= ~draft.parts[-1].rows
            if draft.size > self.budget:
                break

    def _raise_bounds(self, below_size: int, errors: int) -> None:
        self.fewest_errors += [0] * (below_size - len(self.fewest_errors))
        for size in range(below_size):
            self.fewest_errors[size] = max(self.fewest_errors[size], errors)

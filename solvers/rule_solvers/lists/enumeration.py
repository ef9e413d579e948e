"""The best list of each small size, by trying them all. The last two tests come from histograms."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, product

import numpy as np

from rule_solvers.clock import Clock, UndecidedError, check_time
from rule_solvers.lists.problem import ChainTest, Floats, ListProblem, Mask, Terms

_WORK_OF_A_CALL = 40_000
_MOST_ENTRIES = 10_000_000


def best_at_each_size(problem: ListProblem, work: float, clock: Clock) -> Iterator[Terms]:
    """Within 0 tests, then 1, and so on, for as long as the work and the time last."""
    enumeration = _Enumeration(problem, work, clock)
    with suppress(UndecidedError, TimeoutError):
        for size in count():
            yield enumeration.best(np.ones(len(problem.targets), dtype=bool), size)[1]


class _Enumeration:
    def __init__(self, problem: ListProblem, work: float, clock: Clock) -> None:
        self._problem, self._work, self._clock = problem, work, clock
        self._starts = np.cumsum([0, *(problem.levels + 1)])
        self._chains = np.repeat(np.arange(len(problem.levels)), problem.levels + 1)
        """The chain of each bin of a histogram."""
        weights, targets = problem.weights, problem.targets
        sums = [weights, weights * targets, weights * targets**2]
        if problem.classes:
            sums = [weights * (targets == label) for label in range(problem.classes)]
        self._sums = np.array([*sums, problem.support]).T
        self._known: dict[tuple[bytes, int], tuple[float, Terms]] = {}

    def best(self, rows: Mask, size: int) -> tuple[float, Terms]:
        """The least loss on these rows within the size, and its list."""
        key = np.packbits(rows).tobytes(), size
        if key not in self._known:
            self._known[key] = min(self._lists(rows, size), key=lambda found: found[0])
        return self._known[key]

    def _lists(self, rows: Mask, size: int) -> Iterator[tuple[float, Terms]]:
        if not size:
            yield float(self._loss(self._sums[rows].sum(axis=0))), ()
            return
        yield (smaller := self.best(rows, size - 1))
        if smaller[0] <= self._problem.tolerance or not len(self._chains):
            return
        if size == 1:
            yield from self._of_one_test(rows)
        elif size == 2:
            yield from self._of_two_tests(rows)
        else:
            for term, taken in self._terms(rows, min(size, self._problem.max_length or size)):
                if (own := float(self._case_loss(self._sums[taken].sum(axis=0)))) < smaller[0]:
                    loss, rest = self.best(rows & ~taken, size - len(term))
                    yield own + loss, (term, *rest)

    def _terms(self, rows: Mask, longest: int) -> Iterator[tuple[tuple[ChainTest, ...], Mask]]:
        """A shortest term for each set of the rows that one can take."""
        problem, seen = self._problem, {np.packbits(rows).tobytes()}
        tests = [self._test(x, sign) for x in range(len(self._chains)) for sign in (False, True)]
        layer: list[tuple[tuple[ChainTest, ...], Mask]] = [((), rows)]
        for length in range(1, longest + 1):
            shorter, layer = layer, []
            for (term, before), test in product(shorter, tests):
                self._spend(_WORK_OF_A_CALL // 4 + len(rows))
                taken = before & problem.passes(test)
                if (key := np.packbits(taken).tobytes()) not in seen and taken.any():
                    seen.add(key)
                    layer += [((*term, test), taken)] * (length < longest)
                    yield (*term, test), taken

    def _of_one_test(self, rows: Mask) -> Iterator[tuple[float, Terms]]:
        total, within = self._sums[rows].sum(axis=0), self._within(rows, None)[0]
        for is_negated, taken in enumerate((within, total - within)):
            losses = self._case_loss(taken) + self._loss(total - taken)
            yield losses.min(), ((self._test(int(losses.argmin()), is_negated),),)

    def _of_two_tests(self, rows: Mask) -> Iterator[tuple[float, Terms]]:
        total = self._sums[rows].sum(axis=0)
        for chain, start in enumerate(self._starts[:-1].tolist()):
            both = self._within(rows, chain)
            first, second = both[:, self._starts[1] - 1, None], both[-1:]
            for negates_first, negates_second in product((False, True), repeat=2):
                side = total - first if negates_first else first
                taken = second - both if negates_first else both
                taken = side - taken if negates_second else taken
                own = self._case_loss(taken)
                for is_one_term in (False, True)[: 1 + (self._problem.max_length != 1)]:
                    rest = (total if is_one_term else side) - taken
                    losses = own + self._loss(rest)
                    losses += 0 if is_one_term else self._case_loss(total - side)
                    level, place = np.unravel_index(losses.argmin(), losses.shape)
                    one = self._test(start + int(level), negates_first == is_one_term)
                    other = self._test(int(place), negates_second)
                    yield losses.min(), ((one, other),) if is_one_term else ((one,), (other,))

    def _within(self, rows: Mask, chain: int | None) -> Floats:
        """The sums of the rows at or under each level of one chain, and each of every chain."""
        problem, bins, sums = self._problem, len(self._chains), self._sums[rows]
        levels = 1 if chain is None else int(problem.levels[chain]) + 1
        entries = levels * bins * sums.shape[1]
        self._spend(5 * _WORK_OF_A_CALL + 3 * sums.size * len(problem.levels) + 60 * entries)
        if entries > _MOST_ENTRIES:
            raise UndecidedError
        keys = problem.ranks[:, rows] + self._starts[:-1, None]
        if chain is not None:
            keys += bins * problem.ranks[chain, rows].astype(np.intp)
        counts = [np.bincount(keys.ravel(), np.tile(x, len(keys)), levels * bins) for x in sums.T]
        within = np.stack(counts, axis=-1).reshape(levels, bins, -1).cumsum(axis=0).cumsum(axis=1)
        return np.asarray(within - self._chains[:, None] * within[:, self._starts[1] - 1, None])

    def _loss(self, sums: Floats) -> Floats:
        if self._problem.classes:
            return np.asarray(sums[..., :-1].sum(axis=-1) - sums[..., :-1].max(axis=-1))
        # A part without rows keeps some noise from the subtractions.
        weight = np.where(sums[..., -1] > 0.5, np.maximum(sums[..., 0], 1e-300), math.inf)
        return np.asarray(sums[..., 2] - sums[..., 1] ** 2 / weight)

    def _case_loss(self, sums: Floats) -> Floats:
        is_allowed = sums[..., -1] > max(self._problem.min_support, 1) - 0.5
        return np.where(is_allowed, self._loss(sums), math.inf)

    def _test(self, place: int, is_negated: int) -> ChainTest:
        chain = int(self._chains[place])
        return ChainTest(chain, place - int(self._starts[chain]), bool(is_negated))

    def _spend(self, work: int) -> None:
        check_time(self._clock)
        self._work -= work
        if self._work < 0:
            raise UndecidedError

"""Good lists within a budget, at each size, or for a goal, by rounds of annealing.

A round has two runs, which read nothing of each other. So the result is the same on one thread or
two, unless time runs out.
"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from rule_solvers.clock import Clock
from rule_solvers.lists.annealing import ListAnnealer
from rule_solvers.lists.problem import ListProblem, Terms, size_of, trimmed

LARGEST_ANNEALED = 1000
_MOST_ROWS = 10_000
"""A larger table is annealed on a sample, and then briefly on all of its rows."""
_FIRST_STEPS_PER_TEST, _LONGEST_RUN = 60, 250_000_000
_HEATS = (0.3, 0.15, 0.2, 0.1)
"""Over the budget: what a run starts at, as a share of the loss. It ends at an eighth of that."""
_STAGES = 24
_PATIENCE, _EARLY_PATIENCE, _MOST_EARLY_WORK = 30, 3, 1_500_000_000
_LEAST_GAIN = 0.002


class ListSearch:
    def __init__(self, problem: ListProblem, seed: int, threads: int) -> None:
        self.problem = self._sample = problem
        self._threads, self._random = threads, np.random.default_rng(seed)
        if (rows := len(problem.targets)) > _MOST_ROWS:
            sample = problem.restricted(np.sort(self._random.permutation(rows)[:_MOST_ROWS]))
            self._sample = replace(sample, support=sample.support * (rows / _MOST_ROWS))

    def within(
        self,
        budget: int,
        clock: Clock,
        start: Terms = (),
        *,
        goal: float = 0.0,
        rounds: int | None = None,
    ) -> Terms:
        """The best list found. It ends at a loss of `goal`, after `rounds`, or when it has long
        gained nothing. A `start` over the budget is cut down."""
        problem, sample = self.problem, self._sample
        budget = min(budget, LARGEST_ANNEALED)
        fits = start if size_of(start) <= budget else ()
        if not budget or not len(problem.levels):
            return fits
        goal = max(goal, problem.tolerance)
        part = clock.share(1 if sample is problem else 0.8)
        annealers = [self._annealer(sample, max(budget, size_of(start))) for _ in range(2)]
        step = 500 + 6 * len(sample.targets) + 100 * len(sample.levels) + int(sample.levels.sum())
        best, last_gain = fits, 0
        with ThreadPoolExecutor(min(2, self._threads)) as pool:
            for turn in count():
                work = min(_LONGEST_RUN, _FIRST_STEPS_PER_TEST * budget * step << min(turn, 6))
                heat, before = _HEATS[turn % len(_HEATS)] / (budget + 2), sample.loss(best)
                starts = (), best if turn else start
                heats = heat, heat * (0.7 if turn or not start else 0.2)
                run = partial(_run, budget=budget, work=work, clock=part)
                found = pool.map(run, annealers, starts, heats)
                best = min([best, *found], key=sample.loss)
                if sample.loss(best) < (1 - _LEAST_GAIN) * before:
                    last_gain = turn
                is_spent = turn - last_gain >= (_EARLY_PATIENCE if clock.stops_early else _PATIENCE)
                is_spent |= clock.stops_early and annealers[0].work > _MOST_EARLY_WORK
                if is_spent or turn + 1 == rounds or part.expired or problem.loss(best) <= goal:
                    break
        if sample is not problem:
            annealer = self._annealer(problem, budget)
            polished = _run(annealer, best, _HEATS[0] / 100 / budget, budget, work, clock)
            best = min(filter(problem.allows, [fits, best, polished]), key=problem.loss)
        return trimmed(problem, best)

    def at_each_size(self, budget: int, clock: Clock, rounds: int) -> list[Terms]:
        """Within each size up to the budget. Each starts from the one before."""
        found: list[Terms] = [()]
        for size in range(1, budget + 1):
            if self.problem.loss(found[-1]) <= self.problem.tolerance:
                break
            part = clock.share(1 / (budget + 1 - size))
            found.append(self.within(size, part, found[-1], rounds=rounds))
        return found

    def shortened(self, terms: Terms, goal: float, least: int, clock: Clock) -> Terms:
        """A list that keeps within the loss `goal`, as these terms do, with ever fewer tests."""
        while least < size_of(terms) <= LARGEST_ANNEALED and not clock.expired:
            shorter = self.within(size_of(terms) - 1, clock, terms, goal=goal, rounds=4)
            if self.problem.loss(shorter) > goal + self.problem.tolerance:
                break
            terms = shorter
        return terms

    def _annealer(self, problem: ListProblem, most: int) -> ListAnnealer:
        return ListAnnealer(problem, most, int(self._random.integers(2**62)))


def _run(
    annealer: ListAnnealer, start: Terms, heat: float, budget: int, work: int, clock: Clock
) -> Terms:
    annealer.start(start)
    for stage in np.geomspace(heat, heat / 8, _STAGES).tolist():
        if not clock.expired:
            annealer.advance(budget, stage, work // _STAGES)
    return annealer.best

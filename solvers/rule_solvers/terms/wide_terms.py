"""Sound terms that cover many rows, at each length.

*Peeling* tightens the bound that lowers the counterexamples' margin most for the rows that it
loses, until the term is sound. *Pasting* then takes in the rows that cost least margin, for as long
as it stays so. Each round frees some bounds of a term found earlier, and does both again.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from rule_solvers.clock import Clock
from rule_solvers.kernels.jit import kernel
from rule_solvers.reach.cells import Ints, Longs
from rule_solvers.terms.estimates import Estimator
from rule_solvers.terms.language import Ranks, with_level

WORK_PER_PROOF = 25_000_000
_PRICES_OF_A_BOUND = (0.0, 0.01, 0.05, 0.2, 1.0)
"""As a loss of the logarithm of the rows covered."""
_PATIENCE = 8, 300
"""The least and the most rounds to wait for a gain."""
_FEW_ROWS = 12
_FRESH_STARTS = 2
_SHARE_FOR_WIDEST = 0.7
_MOST_FREED = 0.3
_SHARE_BY_ROWS = 0.5
_NOISE = 0.2
_OVERSHOOT = 1.5
"""A bound gets no credit for lowering the margin by more than this many times what is needed."""
_LEAST_LOSS = 0.003
_FAILED_PASTES = 4


class WideTerms:
    """The most promising `rows` come first. No bound may be tighter than its `floor`."""

    def __init__(self, estimator: Estimator, rows: Ranks, floor: Ints, longest: float) -> None:
        self._estimator, self._language = estimator, estimator.language
        self._rows, self._floor, self._longest = np.ascontiguousarray(rows), floor, longest
        self._random = estimator.unwanted.random
        entries = self._language.chains.entries
        self._direction = np.repeat(np.arange(len(floor)), np.diff(entries))
        self._level = np.arange(entries[-1]) - entries[self._direction]
        self.by_length: dict[int, tuple[int, Ints]] = {}
        """The sound term that covers most rows at each length, with their number."""
        self.found: dict[bytes, Ints] = {}
        self._seeds = list(reversed(range(rows.shape[1])))

    def inside(self, term: Ints) -> NDArray[np.bool_]:
        return self._language.inside(self._rows, term)

    def front(self) -> list[Ints]:
        """The terms that cover more than any shorter one, shortest first."""
        terms: list[Ints] = []
        most = 0
        for _, (count, term) in sorted(self.by_length.items(), key=lambda item: item[0]):
            if count > most:
                terms, most = [*terms, term], count
        return terms

    def offer(self, term: Ints) -> None:
        """Keep a sound term."""
        length, count = self._language.length(term), int(self.inside(term).sum())
        if length > self._longest or not count:
            return
        self.found[term.tobytes()] = term
        if count > self.by_length.get(length, (0,))[0]:
            self.by_length[length] = count, term

    def search(self, clock: Clock, work: float) -> None:
        """Stops after `work`, or sooner once it has long gained nothing."""
        effort, rounds, last_gain = self._estimator.unwanted.effort, 0, 0
        until, patience = effort.spent + work, np.clip(2 * len(self._floor), *_PATIENCE)
        while effort.spent < until and rounds < 2 * last_gain + patience:
            rounds, before = rounds + 1, effort.spent
            term = self._peeled(*self._start(rounds), clock)
            if term is not None:
                self.offer(term)
                last_gain = rounds if self._finish(self._pasted(term, clock), clock) else last_gain
            # Where few rows fit in a term, it matters most which rows it starts from.
            turn = 2 * effort.spent - before
            while self._seeds and self._most < _FEW_ROWS and effort.spent < turn:
                last_gain = rounds if self._grow(self._seeds.pop(), clock) else last_gain

    @property
    def _most(self) -> int:
        return max((count for count, _ in self.by_length.values()), default=0)

    def _finish(self, term: Ints, clock: Clock) -> bool:
        self.offer(term := self._estimator.trimmed(term, clock, WORK_PER_PROOF))
        return any(term is best for best in self.front())

    def _grow(self, row: int, clock: Clock) -> bool:
        """Paste rows onto one row's own cell."""
        term = np.maximum(self._rows[:, row], self._floor)
        if not self._estimator.is_sound(term, clock, WORK_PER_PROOF):
            return False
        term = self._pasted(term, clock)
        is_wider = self.inside(term).sum() > self._most
        return bool(is_wider) and self._finish(self._language.essential(term), clock)

    def _start(self, rounds: int) -> tuple[Ints, float]:
        language, random, front = self._language, self._random, self.front()
        if not front or rounds <= _FRESH_STARTS:
            prices = _PRICES_OF_A_BOUND
            return language.free, prices[rounds % len(prices)] * (
                1 if front else 2 ** (rounds // 3)
            )
        is_for_widest = random.random() < _SHARE_FOR_WIDEST
        term = front[-1 if is_for_widest else random.integers(len(front))].copy()
        bounded = language.bounded(term)
        freed = random.permutation(bounded)[: 1 + int(_MOST_FREED * len(bounded) * random.random())]
        if not is_for_widest:
            # With fewer bounds and none to add, this leads to a shorter term.
            term[freed[:2]] = language.free[freed[:2]]
            return term, random.choice([math.inf, _PRICES_OF_A_BOUND[-2]])
        outside = np.flatnonzero(~self.inside(term))
        if len(outside) and random.random() < _SHARE_BY_ROWS:
            broken = (self._rows[bounded][:, outside] > term[bounded, None]).sum(axis=0)
            near = outside[np.argsort(broken + 3 * random.random(len(outside)))]
            count = 1 + int(random.random() * (self._rows.shape[1] - len(outside)))
            term = np.maximum(term, self._rows[:, near[:count]].max(axis=1))
        else:
            term[freed] = language.free[freed]
        return term, random.choice(_PRICES_OF_A_BOUND[:3])

    def _peeled(self, term: Ints, price: float, clock: Clock) -> Ints | None:
        estimator, language = self._estimator, self._language
        noise = np.exp(_NOISE * self._random.normal(size=len(term)))[self._direction]
        inside = np.flatnonzero(self.inside(term))
        kept = np.empty(len(self._level), np.int64)
        while True:
            estimate, enough = estimator(term, clock), math.inf
            if estimate.margin < 0:
                verdict = estimator.is_sound(term, clock, WORK_PER_PROOF)
                if verdict:
                    return term
                estimate = estimate if verdict is None else estimator(term, clock)
            _count_kept(self._rows, inside, language.chains.entries, kept)
            estimator.unwanted.effort.spent += len(inside) * len(term) + 15 * len(kept)
            is_new = (term == language.free)[self._direction]
            is_open = (
                (self._level < term[self._direction]) & (kept > 0) & (estimate.score > -np.inf)
            )
            is_open &= self._level >= self._floor[self._direction]
            if language.length(term) >= (self._longest if price < math.inf else 0):
                is_open &= ~is_new
            choices = np.flatnonzero(is_open)
            # Where no bound seems to help, one that shuts out the counterexample at least moves on.
            worst = language.tightest(estimator.unwanted.highest)[self._direction[choices]]
            gains = estimate.now - estimate.score[choices] + (worst > self._level[choices])
            if estimate.margin >= 0:
                enough = _OVERSHOOT * estimate.margin + 1
            losses = (
                np.log(len(inside) / kept[choices])
                + _LEAST_LOSS
                + np.where(is_new[choices], price, 0)
            )
            merit = np.minimum(gains, enough) / losses * noise[choices]
            if not len(choices) or merit.max() < 1e-3:
                return None
            direction, level = (x[choices[merit.argmax()]] for x in (self._direction, self._level))
            inside = inside[self._rows[direction, inside] <= level]
            tightest = max(self._rows[direction, inside].max(), self._floor[direction])
            term = with_level(term, direction, tightest)

    def _pasted(self, term: Ints, clock: Clock) -> Ints:
        estimator, language = self._estimator, self._language
        is_open, failures = ~self.inside(term), 0
        while failures < _FAILED_PASTES:
            estimate, bounded = estimator(term, clock), language.bounded(term)
            rows = np.flatnonzero(is_open)
            levels = np.maximum(self._rows[bounded][:, rows], term[bounded, None])
            entries = levels + language.chains.entries[bounded, None]
            estimator.unwanted.effort.spent += 10 * entries.size
            # A known counterexample stays one as the term grows.
            is_refuted = (estimate.worst[entries] >= 0).any(axis=0)
            is_open[rows[is_refuted]] = False
            if is_refuted.all():
                break
            costs = np.where(
                is_refuted, np.inf, (estimate.score[entries] - estimate.now).sum(axis=0)
            )
            order = np.argsort(costs, kind="stable")
            count = (
                max(1, int((np.cumsum(costs[order]) < -estimate.margin / 2).sum()))
                if not failures
                else 1
            )
            wider = term.copy()
            wider[bounded] = levels[:, order[:count]].max(axis=1)
            if estimator.is_sound(wider, clock, WORK_PER_PROOF):
                term, is_open = wider, is_open & ~self.inside(wider)
            else:
                failures, is_open[rows[order[0]]] = failures + 1, count > 1
        return term


@kernel
def _count_kept(rows: Ranks, inside: NDArray[np.intp], entries: Ints, kept: Longs) -> None:
    """For each direction and level, how many of the rows `inside` that bound would keep."""
    for direction in range(len(rows)):
        for entry in range(entries[direction], entries[direction + 1]):
            kept[entry] = 0
        for row in inside:
            kept[np.uint64(entries[direction] + rows[direction, np.uint64(row)])] += 1
        for entry in range(entries[direction] + 1, entries[direction + 1]):
            kept[entry] += kept[entry - 1]

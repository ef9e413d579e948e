"""Simulated annealing of a decision list within a budget of tests.

A list is a table with a line for each test, and one more for the rest. A move blanks, adds, drops
or moves lines. A blank line is filled from a histogram of what each row would gain by its case.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rule_solvers.kernels.jit import helper, kernel
from rule_solvers.lists.problem import ChainTest, Floats, ListProblem, Terms, size_of

_OPENS, _CHAIN, _LEVEL, _NEGATED, _ANSWER = range(5)
_BLANK = -1
"""The level of a blank line. Negated, it passes every row."""
_CURRENT, _BEST, _TRIAL, _SPARE, _SHRUNK = range(5)
_LONGEST_NEW_TERM = 4
_ROWS_IN_A_HISTOGRAM = 400
_TRIES_TO_DROP = 3


class _Work(NamedTuple):
    by_chain: NDArray[np.int16]
    bins: NDArray[np.uint32]
    """Rows × chains: each row's place in the histogram."""
    starts: NDArray[np.int64]
    rows: Floats
    """The target, the weight and the support."""
    limits: NDArray[np.int64]
    """Classes, the longest term, the least support, and whether the list is a DNF."""
    marks: NDArray[np.int16]
    """For each row: its case's first line, whether it meets a term, and the skipped one."""
    picked: NDArray[np.uint32]
    gains: Floats
    histogram: Floats
    totals: Floats
    state: NDArray[np.uint64]
    """The random generator's, and the work done."""


class ListAnnealer:
    """For one thread."""

    def __init__(self, problem: ListProblem, most: int, seed: int) -> None:
        count, starts = len(problem.targets), np.cumsum([0, *(problem.levels + 1)])
        lines = most + _LONGEST_NEW_TERM + 2
        limits = problem.classes, problem.max_length or lines, problem.min_support, problem.is_rule
        self._work = _Work(
            np.require(problem.ranks, np.int16, ["C", "W"]),
            np.ascontiguousarray(problem.ranks.T + starts[:-1].astype(np.int32), np.uint32),
            starts,
            np.array([problem.targets, problem.weights, problem.support], dtype=float),
            np.array(limits, np.int64),
            np.zeros((3, count), np.int16),
            np.zeros(count + 1, np.uint32),
            np.zeros(count + 1),
            np.zeros(starts[-1]),
            np.zeros((lines, max(problem.classes, 3) + 1)),
            np.array([np.random.default_rng(seed).integers(1, 2**63), 0], np.uint64),
        )
        self._lists = np.zeros((5, lines, 5))
        self._sizes, self._losses = np.zeros(2, np.int64), np.zeros(2)

    @property
    def work(self) -> int:
        """In units of about a nanosecond."""
        return int(self._work.state[1])

    @property
    def best_loss(self) -> float:
        return float(self._losses[_BEST])

    @property
    def best(self) -> Terms:
        terms: list[list[ChainTest]] = []
        for opens, chain, level, negated, _ in self._lists[_BEST, : self._sizes[_BEST]].tolist():
            terms += [[]] * bool(opens)
            terms[-1].append(ChainTest(int(chain), int(level), bool(negated)))
        return tuple(map(tuple, terms))

    def start(self, terms: Terms) -> None:
        """A list over the budget is cut down by the first move."""
        lines = [(not place, *x, 0) for term in terms for place, x in enumerate(term)]
        self._lists[_CURRENT, : len(lines) + 1] = [*lines, (1, 0, 0, 0, 0)]
        self._sizes[:], self._losses[:] = (size_of(terms), 0), math.inf

    def advance(self, budget: int, heat: float, work: int) -> None:
        """`heat` is the temperature as a share of the present loss."""
        _anneal(self._work, self._lists, self._sizes, self._losses, budget, heat, self.work + work)


@kernel
def _anneal(
    work: _Work,
    lists: Floats,
    sizes: NDArray[np.int64],
    losses: Floats,
    budget: int,
    heat: float,
    until: int,
) -> None:
    trial = lists[_TRIAL]
    while np.int64(work.state[1]) < until and losses[_BEST] > 0:
        size = _copy(lists[_CURRENT], trial, sizes[_CURRENT], -1)
        if losses[_CURRENT] < math.inf:
            size = _move(work, trial, lists[_SPARE], size, budget)
            if size < 0:
                continue
        loss = _evaluate(work, trial, size) if size <= budget else math.inf
        while size > budget:
            loss = math.inf
            for attempt in range(_TRIES_TO_DROP):
                _copy(trial, lists[_SPARE], size, _below(work, size))
                other = _evaluate(work, lists[_SPARE], size - 1)
                if other < loss or not attempt:
                    loss = other
                    _copy(lists[_SPARE], lists[_SHRUNK], size - 1, -1)
            size = _copy(lists[_SHRUNK], trial, size - 1, -1)
        if loss == losses[_CURRENT] == math.inf:
            sizes[_CURRENT] = 0
        elif loss <= losses[_CURRENT] * (1 - heat * math.log(_uniform(work))):
            sizes[_CURRENT], losses[_CURRENT] = _copy(trial, lists[_CURRENT], size, -1), loss
            if loss < losses[_BEST]:
                sizes[_BEST], losses[_BEST] = _copy(trial, lists[_BEST], size, -1), loss


@helper
def _move(work: _Work, lines: Floats, spare: Floats, size: int, budget: int) -> int:
    """Returns the new size, or -1 if the move led nowhere."""
    roll, line = _uniform(work), _below(work, size)
    work.state[1] += np.uint64(200)
    if size and roll < 0.12:
        step = 1 + int(-2 * math.log(_uniform(work)))
        level = lines[line, _LEVEL] + (step if _below(work, 2) else -step)
        chain = int(lines[line, _CHAIN])
        lines[line, _LEVEL] = level
        return size if 0 <= level < work.starts[chain + 1] - work.starts[chain] - 1 else -1
    if size and roll < 0.2:
        # "If not a, x; else if b, y" is often the same as "if a and b, y".
        lines[line, _NEGATED] = 1 - lines[line, _NEGATED]
        if line + 1 < size and _below(work, 4):
            lines[line + 1, _OPENS] = 1 - lines[line + 1, _OPENS]
        return size
    if size and roll < 0.3:
        first, end = _first(lines, line), _end(lines, line)
        place = _first(lines, _below(work, size + 1))
        low, middle, high = (place, first, end) if place < first else (first, end, max(place, end))
        _copy(lines, spare, size, -1)
        for index in range(low, high):
            for field in range(5):
                lines[index, field] = spare[low + (index + middle - 2 * low) % (high - low), field]
        return size if low < middle < high else -1
    added, is_new = 1 + 0 * size, not size or roll > 0.72
    if size and roll < 0.55:
        added = 1 + (_end(lines, line) > line + 1 and _below(work, 3) == 0)
    else:
        added = 1 + int(_LONGEST_NEW_TERM * _uniform(work) ** 3) if is_new else added
        added = min(added, budget, work.limits[1])
        while size and size + added > budget and _below(work, 3) == 0:
            size = _copy(lines, lines, size, _below(work, size))
        is_new |= not size
        line = _first(lines, _below(work, size + 1)) if is_new else _end(lines, _below(work, size))
        for index in range(size, line - 1, -1):
            for field in range(5):
                lines[index + added, field] = lines[index, field]
        for index in range(line, line + added):
            lines[index, _OPENS] = is_new and index == line
        size += added
    for index in range(line, line + added):
        lines[index, _CHAIN], lines[index, _LEVEL], lines[index, _NEGATED] = 0, _BLANK, 1
    seed = -1 + 0 * size
    if is_new:
        seed = _seed_case(work, lines, size, line)
    for index in range(line, line + added):
        # Losses start cheap, so that the first tests do not give up on a few rows.
        dear = _uniform(work) ** (line + added - 1 - index)
        if (is_new and seed < 0) or not _fill(work, lines, size, index, seed, dear):
            return -1
    return size


@helper
def _seed_case(work: _Work, lines: Floats, size: int, line: int) -> int:
    """Pick a row that reaches the new case and is badly served, and answer for it."""
    _route(work, lines, size, line)
    seed, worst = -1 + 0 * size, 0.0
    for attempt in range(200):
        row = _below(work, work.rows.shape[1])
        owner, target = work.marks[0, row], work.rows[0, row]
        given = lines[owner, _ANSWER]
        loss = _loss(work, target, given) * _uniform(work)
        if owner > line and loss > worst and (target > 0 or not work.limits[3]):
            seed, worst = row, loss
            lines[line, _ANSWER] = target + (given - target) * _uniform(work) * (not work.limits[0])
        if seed >= 0 and attempt > 4:
            break
    return seed


@helper
def _fill(work: _Work, lines: Floats, size: int, line: int, seed: int, dear: float) -> bool:
    """Give a blank line about the best test for its case. It passes the row `seed`, if any."""
    first, histogram, starts = _first(lines, line), work.histogram, work.starts
    _route(work, lines, size, first)
    count, answer = 0 * size, lines[first, _ANSWER]
    for row in range(work.rows.shape[1]):
        work.picked[count] = row
        count += (work.marks[0, row] > first) & work.marks[2, row]
    kept = 0 * size
    stride = 1 + count // (4 * _ROWS_IN_A_HISTOGRAM)
    for index in range(_below(work, stride), count, stride):
        row = work.picked[index]
        target, given = work.rows[0, row], lines[work.marks[0, row], _ANSWER]
        gain = work.rows[1, row] * (_loss(work, target, given) - _loss(work, target, answer))
        work.picked[kept], work.gains[kept] = row, gain * dear if gain < 0 else gain
        kept += gain != 0
    for place in range(len(histogram)):
        histogram[place] = 0.0
    total, stride = 0.0, 1 + kept // (_ROWS_IN_A_HISTOGRAM * (1 + _below(work, 3)))
    for index in range(_below(work, stride), kept, stride):
        bins, gain = work.bins[work.picked[index]], work.gains[index]
        total += gain
        for chain in range(len(bins)):
            histogram[bins[chain]] += gain
    best, noise = 0.0, _uniform(work) ** 2
    for chain in range(len(starts) - 1):
        within, factor = 0.0, 1 - noise * _uniform(work)
        rank = work.by_chain[chain, max(seed, 0)]
        for level in range(starts[chain + 1] - starts[chain] - 1):
            within += histogram[starts[chain] + level]
            negated = rank > level if seed >= 0 else total - within > within
            gain = factor * ((total - within if negated else within) - total * (total > 0))
            if gain > best:
                best, lines[line, _CHAIN], lines[line, _LEVEL] = gain, chain, level
                lines[line, _NEGATED] = negated
    done = work.rows.shape[1] + 2 * count + kept // stride * len(starts) + 2 * len(histogram)
    work.state[1] += np.uint64(done)
    return best > 0


@helper
def _evaluate(work: _Work, lines: Floats, size: int) -> float:
    """The loss, after giving each case its best answer. Infinite if a limit is broken."""
    totals, rows, classes = work.totals, work.rows, work.limits[0]
    last = totals.shape[1] - 1
    _route(work, lines, size, -1)
    for line in range(size + 1):
        for slot in range(last + 1):
            totals[line, slot] = 0.0
    for row in range(rows.shape[1]):
        owner, target, weight = np.uint32(work.marks[0, row]), rows[0, row], rows[1, row]
        if classes:
            totals[owner, np.uint32(target)] += weight
        else:
            totals[owner, 0] += weight
            totals[owner, 1] += weight * target
            totals[owner, 2] += weight * target * target
    for row in range(rows.shape[1] if work.limits[2] else 0):
        totals[work.marks[0, row], last] += rows[2, row]
    work.state[1] += np.uint64(2 * rows.shape[1] + size * last)
    loss = 0.0
    for line in range(size + 1):
        if not lines[line, _OPENS]:
            continue
        own = totals[line]
        if line < size and (
            own[last] < work.limits[2] or _end(lines, line) > line + work.limits[1]
        ):
            loss = math.inf
        answer = 0 * size
        for slot in range(classes):
            answer = slot if own[slot] > own[answer] else answer
        answer = int(line < size) if work.limits[3] else answer
        for slot in range(classes):
            loss += own[slot] * (slot != answer)
        lines[line, _ANSWER] = answer if classes or own[0] <= 0 else own[1] / own[0]
        loss += 0.0 if classes else max(0.0, own[2] - own[1] * lines[line, _ANSWER])
    return loss


@helper
def _route(work: _Work, lines: Floats, size: int, skipped: int) -> None:
    """Mark each row with the first line of the case that takes it, as if one were not there."""
    owners, meets, count = work.marks[0], work.marks[1], work.marks.shape[1]
    for row in range(count):
        owners[row], meets[row] = size, 1
    for line in range(size - 1, -1, -1):
        ranks = work.by_chain[int(lines[line, _CHAIN])]
        level, negated = np.int16(lines[line, _LEVEL]), lines[line, _NEGATED] != 0
        for row in range(count):
            meets[row] &= (ranks[row] <= level) != negated
        if lines[line, _OPENS]:
            marks, mark = (work.marks[2], 1) if line == skipped else (owners, line)
            kept = np.int16(line != skipped)
            for row in range(count):
                marks[row] = np.int16(mark) if meets[row] else np.int16(marks[row] * kept)
            for row in range(count):
                meets[row] = 1
    work.state[1] += np.uint64((size + 1) * (20 + count // 12))


@helper
def _copy(source: Floats, into: Floats, size: int, dropped: int) -> int:
    """Copy a list, less one line unless `dropped` is negative. Returns the copy's size."""
    count = 0 * size
    opens, answer = source[max(dropped, 0), _OPENS], source[max(dropped, 0), _ANSWER]
    for line in range(size + 1):
        for field in range(5):
            into[count, field] = source[line, field]
        if dropped >= 0 and line == dropped + 1 and not into[count, _OPENS]:
            into[count, _OPENS], into[count, _ANSWER] = opens, answer
        count += line != dropped
    into[count - 1, _OPENS] = 1
    return count - 1


@helper
def _first(lines: Floats, line: int) -> int:
    while line and not lines[line, _OPENS]:
        line -= 1
    return line


@helper
def _end(lines: Floats, line: int) -> int:
    line += 1
    while not lines[line, _OPENS]:
        line += 1
    return line


@helper
def _loss(work: _Work, target: float, answer: float) -> float:
    return 1.0 * (target != answer) if work.limits[0] else (target - answer) ** 2


@helper
def _uniform(work: _Work) -> float:
    """Above 0 and below 1, by xorshift."""
    state = work.state[0]
    state ^= state << np.uint64(13)
    state ^= state >> np.uint64(7)
    state ^= state << np.uint64(17)
    work.state[0] = state
    return float((state >> np.uint64(12)) + 0.5) / 2.0**52


@helper
def _below(work: _Work, count: int) -> int:
    return int(_uniform(work) * count)

"""The smallest cover by one MaxSAT encoding, with a slot of variables for each term.

It shares nothing with the column-generation engine, so each can check the other. There are as many
slots as a cheaper cover could need. Wanted rows that no box can hold together are tied to slots of
their own, which breaks most of the symmetry. Other rows are encoded once a model gets them wrong.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from itertools import takewhile

import numpy as np

from rule_solvers.clock import Clock, check_time
from rule_solvers.problem import Box, BoxProblem, Cover
from rule_solvers.sat.clauses import MAX_LITERALS, Cnf, TooLargeError
from rule_solvers.sat.greedy import greedy_boxes
from rule_solvers.sat.maxsat import minimise
from rule_solvers.sat.solver import Assignment

_ROWS_PER_ROUND = 8
_MAX_ANCHOR_TRIES = 2_000


def direct_cover(
    problem: BoxProblem, clock: Clock, *, count_terms: bool = False, max_cost: int | None = None
) -> Cover:
    """The cheapest cover found in the time given, in literals or in terms, with a proved bound.

    With `max_cost` the search ends once a cover costs no more than that, or none can.
    """
    if not problem.wanted.any():
        return Cover((), 0, 0)
    if problem.wanted.all():
        return Cover(((),), int(count_terms), int(count_terms))
    search = _SlotSearch(problem, count_terms, max_cost, clock)
    # The greedy cover's few terms are the quickest place to look for a better one.
    with suppress(TimeoutError, TooLargeError):
        search.solve(len(search.cover.boxes), search.ceiling, clock.share(0.5))
    # The bound then rises in steps, each with slots for all the terms of a cover that cheap.
    with suppress(TimeoutError, TooLargeError):
        while not search.is_settled:
            check_time(clock)
            target = min(search.ceiling, search.cover.bound * 3 // 2 + 1)
            search.solve(search.costs.most_terms(target - 1), target, clock)
    return search.cover


class _SlotSearch:
    def __init__(
        self, problem: BoxProblem, count_terms: bool, max_cost: int | None, clock: Clock
    ) -> None:
        self._problem, self._count_terms, self._max_cost = problem, count_terms, max_cost
        boxes = greedy_boxes(problem, clock.share(0.5))
        self._anchors = _anchors(problem, boxes, clock.share(0.1))
        self._rows: list[int] = []
        self.cover = Cover(boxes, _cost(boxes, count_terms), len(self._anchors))
        clock.report(self.cover.cost, self.cover.bound)

    @cached_property
    def costs(self) -> _TermCosts:
        return _TermCosts(self._problem, self._count_terms)

    @property
    def ceiling(self) -> int:
        """What a cover must cost less than, to be of interest."""
        cost = self.cover.cost
        return cost if self._max_cost is None else min(cost, self._max_cost + 1)

    @property
    def is_settled(self) -> bool:
        return self.cover.bound >= self.ceiling or self.cover.cost <= (self._max_cost or 0)

    def solve(self, slots: int, below: int, clock: Clock) -> None:
        """Minimise among the covers that fit the slots and cost less than `below`."""
        if self.is_settled:
            return
        check_time(clock)
        slots = min(slots, self.costs.most_terms(below - 1))
        encoding = SlotEncoding(self._problem, slots, self._anchors, self._count_terms, clock)
        for row in self._rows:
            encoding.add_row(row)
        self._rows = encoding.rows
        found = minimise(
            encoding.cnf,
            encoding.costly,
            clock.share(quiet=True),
            below=below,
            enough=max(self.cover.bound, self._max_cost or 0),
            accept=encoding.accept,
        )
        boxes = self.cover.boxes if found.assignment is None else encoding.boxes(found.assignment)
        # A cover either fits the slots, or has more terms than there are slots.
        fitting = below if found.finished and found.assignment is None else found.bound
        bound = max(self.cover.bound, min(fitting, self.costs.least_cost(slots + 1)))
        self.cover = Cover(boxes, _cost(boxes, self._count_terms), bound)
        clock.report(self.cover.cost, bound)
        if not found.finished and not self.is_settled:
            raise TimeoutError


def whole_encoding(problem: BoxProblem, clock: Clock, *, count_terms: bool = False) -> SlotEncoding:
    """The encoding with every row in it, and slots enough for a cheapest cover.

    Raises TooLargeError or TimeoutError if it cannot be built.
    """
    boxes = greedy_boxes(problem, clock.share(0.5))
    slots = max(len(boxes), _TermCosts(problem, count_terms).most_terms(_cost(boxes, count_terms)))
    if slots * np.count_nonzero(problem.ranks) > MAX_LITERALS:
        raise TooLargeError
    anchors = _anchors(problem, boxes, clock.share(0.1))
    encoding = SlotEncoding(problem, slots, anchors, count_terms, clock)
    for row in sorted(set(range(len(problem.wanted))) - set(anchors)):
        encoding.add_row(row)
    return encoding


class SlotEncoding:
    """`shuts_out(slot, direction, level)` holds if the slot's bound is that level or tighter."""

    def __init__(
        self, problem: BoxProblem, slots: int, anchors: list[int], count_terms: bool, clock: Clock
    ) -> None:
        self._problem, self._clock = problem, clock
        self._starts = np.concatenate([[0], np.cumsum(problem.levels)])
        letters = int(self._starts[-1])
        if 4 * slots * letters > MAX_LITERALS:
            raise TooLargeError
        self.cnf = Cnf()
        self.rows: list[int] = []
        self.used = self.cnf.block(slots)
        self._firsts = [self.cnf.block(letters).start for _ in range(slots)]
        self._anchors = anchors[:slots]
        self._bounded = [self._add_slot(slot) for slot in range(slots)]
        every_bound = [variable for slot in self._bounded for variable in slot]
        self.costly = list(self.used) if count_terms else every_bound
        for slot, row in enumerate(self._anchors):
            self.cnf.add(self.used[slot])
            self.cnf.extend((-variable,) for variable in self._shutting_out(slot, row))

    def shuts_out(self, slot: int, direction: int, level: int) -> int:
        return self._firsts[slot] + int(self._starts[direction]) + level

    def add_row(self, row: int) -> None:
        check_time(self._clock)
        self.rows.append(row)
        if not self._problem.wanted[row]:
            for slot, used in enumerate(self.used):
                self.cnf.add(-used, *self._shutting_out(slot, row))
            return
        holders = self.cnf.block(len(self.used))
        self.cnf.add(*holders)
        for slot, holds in enumerate(holders):
            self.cnf.add(-holds, self.used[slot])
            self.cnf.extend((-holds, -variable) for variable in self._shutting_out(slot, row))

    def boxes(self, model: Assignment) -> tuple[Box, ...]:
        return tuple(self._box(slot, model) for slot, used in enumerate(self.used) if used in model)

    def accept(self, model: Assignment) -> bool:
        """Whether the model is a cover. If it is not, encode some of the rows that show it."""
        covered, wanted = self._problem.covered(self.boxes(model)), self._problem.wanted
        for wrong in (np.flatnonzero(covered & ~wanted), np.flatnonzero(wanted & ~covered)):
            for row in wrong[:: 1 + len(wrong) // _ROWS_PER_ROUND]:
                self.add_row(int(row))
        return bool((covered == wanted).all())

    def _add_slot(self, slot: int) -> list[int]:
        """Order the slot's levels, and return the variables that say a direction has a bound."""
        check_time(self._clock)
        bounded = []
        for direction, levels in enumerate(self._problem.levels.tolist()):
            first = self.shuts_out(slot, direction, 0)
            self.cnf.extend((-v, v + 1) for v in range(first, first + levels - 1))
            bounded += [first + levels - 1] if levels else []
        self.cnf.extend((-variable, self.used[slot]) for variable in bounded)
        if not self._problem.wanted.all():
            self.cnf.add(-self.used[slot], *bounded)
        if slot > len(self._anchors):
            self.cnf.add(-self.used[slot], self.used[slot - 1])
        return bounded

    def _shutting_out(self, slot: int, row: int) -> list[int]:
        ranks = self._problem.ranks[:, row]
        variables: list[int] = (self._firsts[slot] + self._starts[:-1] + ranks - 1)[
            ranks > 0
        ].tolist()
        return variables

    def _box(self, slot: int, model: Assignment) -> Box:
        bounds = []
        for direction, level in enumerate(self._problem.levels.tolist()):
            first, levels = self.shuts_out(slot, direction, 0), level
            while level > 0 and first + level - 1 in model:
                level -= 1
            if level < levels:
                bounds.append((direction, level))
        return tuple(bounds)


class _TermCosts:
    """How many terms a cheapest cover can have, for its cost."""

    def __init__(self, problem: BoxProblem, count_terms: bool) -> None:
        self._wanted = int(problem.wanted.sum())
        # A direction gives at most one useful term of a single literal. Other terms cost two.
        self._cheap = self._wanted
        if not count_terms and not problem.wanted.all():
            self._cheap = sum(
                int(ranks[problem.wanted].min(initial=levels) < ranks[~problem.wanted].min())
                for ranks, levels in zip(problem.ranks, problem.levels, strict=True)
            )

    def most_terms(self, cost: int) -> int:
        return min(self._wanted, cost, (cost + self._cheap) // 2)

    def least_cost(self, terms: int) -> int:
        """No cover with no spare term has this many terms or more at a lower cost."""
        if terms > self._wanted:
            return np.iinfo(np.int64).max
        return max(terms, 2 * terms - self._cheap)


def _anchors(problem: BoxProblem, boxes: tuple[Box, ...], clock: Clock) -> list[int]:
    """Wanted rows of which no two fit in a box without an unwanted row."""
    # Rows that a cover holds only in narrow boxes are the likeliest to need boxes of their own.
    width = np.zeros(len(problem.wanted), dtype=np.int64)
    for box in takewhile(lambda _: not clock.expired, boxes):
        inside = problem.inside(box)
        width += inside * inside.sum()
    wanted = np.flatnonzero(problem.wanted)
    candidates = wanted[np.argsort(width[wanted], kind="stable")[:_MAX_ANCHOR_TRIES]]
    unwanted = np.flatnonzero(~problem.wanted)
    rivals = np.ascontiguousarray(problem.ranks[:, unwanted[:: 1 + len(unwanted) // 5_000]].T)
    anchors: list[int] = []
    while len(candidates):
        anchors.append(int(candidates[0]))
        own, apart = problem.ranks[:, candidates[0]], []
        for row in candidates[1:]:
            if clock.expired:
                return anchors
            if (rivals <= np.maximum(own, problem.ranks[:, row])).all(axis=1).any():
                apart.append(row)
        candidates = np.array(apart, dtype=np.intp)
    return anchors


def _cost(boxes: tuple[Box, ...], count_terms: bool) -> int:
    return len(boxes) if count_terms else sum(map(len, boxes))

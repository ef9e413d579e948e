"""Prove a bound on covers again, and keep the evidence. The engine only suggests the weights."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rule_solvers.clock import Clock, UndecidedError, check_time
from rule_solvers.cover.box_kernels import loosened, membership
from rule_solvers.cover.box_lists import MOST_CELLS, box_stand_ins
from rule_solvers.cover.branch_and_cut import BranchAndCut, Step
from rule_solvers.cover.column_generation import ColumnGenerator
from rule_solvers.cover.dual_bound import Packer, Packing
from rule_solvers.cover.engine import smallest_cover
from rule_solvers.cover.incumbent import Incumbent
from rule_solvers.cover.layout import Arrangement, Longs, costs
from rule_solvers.evidence.terms import TermTree, TreeWriter
from rule_solvers.problem import Box, BoxProblem, NoCoverError

MOST_NODES = 8_000_000
"""More would take the checker minutes."""
_MOST_BOXES = 200_000
_MOST_STEPS = 30_000
_FIRST_EFFORT = 10**7
_NO_THRESHOLD = -(2**50)


@dataclass(frozen=True)
class Evidence:
    """No cover costs less than `bound`; if that is None, there is no cover.

    Rows and directions are the problem's. There is a weight and a tree for each of `rows`.
    """

    bound: int | None
    unit: int = 1
    rows: Sequence[int] = ()
    weights: Sequence[int] = ()
    trees: Sequence[TermTree] = ()
    boxes: Sequence[Box] = ()
    cover: Sequence[Step] = ()


def evidence_for(
    problem: BoxProblem, goal: int | None, clock: Clock, *, count_terms: bool, seed: int = 0
) -> Evidence:
    """Evidence for the bound `goal`, or for as much of it as time and room allow."""
    if goal == 0 or not problem.wanted.any():
        return Evidence(0)
    writer = _Writer(problem, seed, count_terms=count_terms)
    if problem.wanted.all():
        return writer.by_weights(np.eye(1, len(problem.wanted), dtype=np.int64)[0], 1, clock)
    if len(clashing := problem.clashes()[0]):
        return writer.hopeless(int(clashing[0]), clock)
    try:
        first = smallest_cover(problem, clock, seed=seed, count_terms=count_terms, work=1)
    except NoCoverError as error:
        return Evidence(0) if error.row is None else writer.hopeless(error.row, clock)
    goal = goal or first.cost
    packing, unit = _suggested(writer, first.boxes, goal, clock.share(0.6), seed)
    weights, total = packing.weights.astype(np.int64), max(1, packing.total)
    reached = min(goal, -(-total // unit))
    # The lightest weights that give the same bound have the smallest trees.
    best = writer.by_weights(-(-weights * ((reached - 1) * unit + 1) // total), unit, clock)
    if not packing.final:
        return best
    # The bounds on the way are only worth proving if the goal itself is out of reach.
    if goal > reached + 1 and (full := writer.by_listing(weights, unit, goal, clock.share(0.8))):
        return full
    for bound in range(reached + 1, goal + 1):
        if (better := writer.by_listing(weights, unit, bound, clock)) is None:
            break
        best = better
    return best


class _Endless(Incumbent):
    """It goes on after the bound has met the cover, so that the weights are handed over."""

    @property
    def settled(self) -> bool:
        return False


def _suggested(
    writer: _Writer, cover: Sequence[Box], goal: int, clock: Clock, seed: int
) -> tuple[Packing, int]:
    """Row weights that no box outweighs, and the weight of one unit of cost."""
    incumbent = _Endless(
        writer.layout,
        writer.arrangement.dense(cover),
        clock,
        seed=seed,
        threads=1,
        count_terms=writer.count_terms,
        max_cost=None,
        work_limit=math.inf,
    )
    generator, effort = ColumnGenerator(incumbent, seed), _FIRST_EFFORT
    packer = Packer(generator)
    with clock.interrupting(incumbent.stop), incumbent:
        while not packer.best.final and packer.best.total <= (goal - 1) * generator.unit:
            packer.advance(effort)
            effort *= 2
    return packer.best, generator.unit


class _Writer:
    """Works in the layout's numbering, and answers in the problem's."""

    def __init__(self, problem: BoxProblem, seed: int, *, count_terms: bool) -> None:
        self.arrangement, self.count_terms = Arrangement(problem, seed), count_terms
        self.layout = self.arrangement.layout

    def hopeless(self, row: int, clock: Clock) -> Evidence:
        rows = np.flatnonzero(self.arrangement.rows == row)
        weights = np.zeros(self.layout.wanted, np.int64)
        writer = TreeWriter(self.layout, 0, MOST_NODES, 0)
        with clock.interrupting(writer.stop):
            made = writer.tree(weights, rows, rows[:0], _NO_THRESHOLD, MOST_NODES)
        return Evidence(0) if made is None else self._evidence(None, 1, rows, weights, [made[0]])

    def by_weights(self, weights: Longs, unit: int, clock: Clock) -> Evidence:
        """Heaviest first. A row whose tree cannot be written is left out, with its weight."""
        price = 0 if self.count_terms else unit
        writer, room = TreeWriter(self.layout, price, MOST_NODES, 0), MOST_NODES
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        rows, trees = order[:0], []
        with clock.interrupting(writer.stop):
            for done, row in enumerate(order):
                if clock.expired:
                    break
                share = min(room, 8 * room // (len(order) - done))
                counted = np.append(rows, row)
                if made := writer.tree(weights, counted, rows[:0], unit - price, share):
                    rows, room = counted, room - len(made[0].steps)
                    trees.append(made[0])
        return self._evidence(-(-int(weights[rows].sum()) // unit), unit, rows, weights, trees)

    def by_listing(self, weights: Longs, unit: int, goal: int, clock: Clock) -> Evidence | None:
        """List the boxes that a cheaper cover could use, and show that they make none."""
        layout, price = self.layout, 0 if self.count_terms else unit
        threshold = unit - price - ((goal - 1) * unit - int(weights.sum())) - 1
        most = min(_MOST_BOXES, MOST_CELLS // layout.wanted)
        writer, room = TreeWriter(layout, price, MOST_NODES, most), MOST_NODES
        rows, trees, found, count = np.argsort(weights, kind="stable"), [], [], 0
        with clock.interrupting(writer.stop):
            for done in range(1, len(rows) + 1):
                made = writer.tree(weights, rows[:done], rows[done:], threshold, room)
                if made is None or count + len(made[1]) > most:
                    return None
                tree, boxes = made
                trees.append(replace(tree, steps=tree.steps - count * (tree.steps < 0)))
                found.append(boxes)
                room, count = room - len(tree.steps), count + len(boxes)
        boxes = loosened(layout, np.concatenate(found))
        held = membership(layout.by_direction, boxes, layout.wanted)[:, rows]
        prices = costs(boxes, self.count_terms)
        kept, numbers = np.unique(box_stand_ins(held, prices, clock), return_inverse=True)
        cover = _steps_without_cover(held[kept], prices[kept], goal - 1, unit, clock)
        if cover is None:
            return None
        for tree in trees:
            tree.steps[tree.steps < 0] = ~numbers[~tree.steps[tree.steps < 0]]
        evidence = self._evidence(goal, unit, rows, weights, trees)
        return replace(evidence, boxes=self.arrangement.sparse(boxes[kept]), cover=cover)

    def _evidence(
        self, bound: int | None, unit: int, rows: Longs, weights: Longs, trees: list[TermTree]
    ) -> Evidence:
        row_of = self.arrangement.rows.astype(np.int32)
        direction_of = np.append(self.arrangement.directions, 0).astype(np.int32)
        trees = [
            TermTree(
                direction_of[tree.directions],
                np.where(tree.steps < 0, tree.steps, row_of[np.maximum(tree.steps, 0)]),
                tree.children,
            )
            for tree in trees
        ]
        return Evidence(bound, unit, row_of[rows].tolist(), weights[rows].tolist(), trees)


def _steps_without_cover(
    held: NDArray[np.bool_], prices: Longs, limit: int, unit: int, clock: Clock
) -> list[Step] | None:
    """None if the boxes do make a cover within the limit, or the proof is too slow or too long."""
    search = BranchAndCut(held, prices, limit, unit)
    with suppress(TimeoutError, UndecidedError):
        while not search.finished and len(search.steps) < _MOST_STEPS:
            check_time(clock)
            if search.advance(clock)[0] is not None:
                return None
    return search.steps if search.finished else None

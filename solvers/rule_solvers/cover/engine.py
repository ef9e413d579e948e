"""The cheapest cover, by column generation with a local search beside it."""

import math

import numpy as np

from rule_solvers.clock import Clock
from rule_solvers.cover.box_kernels import membership
from rule_solvers.cover.column_generation import ColumnGenerator
from rule_solvers.cover.dual_bound import Packer
from rule_solvers.cover.gap_closing import GapCloser
from rule_solvers.cover.improvement import Improver
from rule_solvers.cover.incumbent import Incumbent
from rule_solvers.cover.layout import Arrangement, costs, lengths
from rule_solvers.cover.limited_cover import allowed_boxes
from rule_solvers.cover.partition import partition_cover
from rule_solvers.cover.row_weighting import NO_COVER
from rule_solvers.cover.subsets import HardRows
from rule_solvers.problem import BoxProblem, Cover, NoCoverError

_FIRST_EFFORT = 10**8
_RESERVE, _SECONDS_PER_BOUND, _SHORT_OVERRUN = 1.5, 2e-5, 0.25
_EFFORTS_IN_A_ROUND = 1.8
_WALK_IN_A_SUBSET = 0.1
"""There the walk shares the proof's thread, and only the bound counts."""
_LONGEST_FOR_AN_LP = 4000
"""The LP of a large table with a longer cover never nears its optimum."""
_LARGE_TABLE = 10_000
_FAR_BELOW = 3
"""A bound this many times below the cost may do better on a subset of the rows."""


def smallest_cover(
    problem: BoxProblem,
    clock: Clock,
    *,
    seed: int = 0,
    threads: int = 1,
    count_terms: bool = False,
    max_cost: int | None = None,
    work: float = math.inf,
    is_subset: bool = False,
) -> Cover:
    """A cover, however little time there is, and a proved bound.

    The cost is the number of bounds, or of boxes with `count_terms`. With `max_cost` the search
    ends once it is known whether a cover that cheap exists.
    `work` limits the search like the clock does, but repeatably. No rows may clash.
    Where boxes are limited there may be no cover, or none in time: that raises NoCoverError.
    `is_subset` is for the engine's own calls, which want only the bound.
    """
    if not problem.wanted.any():
        return Cover((), 0, 0)
    if problem.wanted.all():
        return Cover(((),), int(count_terms), int(count_terms))
    before = clock.remaining
    arrangement = Arrangement(problem, seed)
    layout = arrangement.layout
    if layout.is_limited:
        first_cover, hopeless, undecided = allowed_boxes(layout, clock, seed, all_or_nothing=True)
        if len(hopeless) or len(undecided):
            raise NoCoverError(int(arrangement.rows[hopeless[0]]) if len(hopeless) else None)
    else:
        first_cover = partition_cover(layout, np.arange(layout.wanted, dtype=np.int32))
    # Finishing a cover and checking it take longer than starting did, and longer for a long one.
    left = max(clock.remaining, 1e-9)
    reserve = _RESERVE * (before - left) + _SECONDS_PER_BOUND * int(lengths(first_cover).sum())
    if reserve > max(left, _SHORT_OVERRUN):
        return Cover(arrangement.sparse(first_cover), int(costs(first_cover, count_terms).sum()), 1)
    incumbent = Incumbent(
        layout,
        first_cover,
        clock.share(max(1 - reserve / left, 0.5 * (reserve <= _SHORT_OVERRUN))),
        seed=seed,
        threads=threads,
        count_terms=count_terms,
        max_cost=max_cost,
        work_limit=work,
        walk_share=_WALK_IN_A_SUBSET if is_subset and work > _FIRST_EFFORT else 1,
    )
    clock.report(incumbent.cost, incumbent.bound)

    def solve_subset(subset: BoxProblem, most: int) -> Cover:
        quiet = incumbent.clock.share(quiet=True)
        return smallest_cover(
            subset, quiet, seed=seed, count_terms=count_terms, work=most, is_subset=True
        )

    is_large = layout.rows >= _LARGE_TABLE and work > _FIRST_EFFORT and not is_subset
    hard_rows = (
        HardRows(problem, arrangement.rows, incumbent, solve_subset, seed) if is_large else None
    )
    first_effort = int(min(work / 3, _FIRST_EFFORT)) if is_subset else _FIRST_EFFORT
    with incumbent.clock.interrupting(incumbent.stop), incumbent:
        _search(incumbent, hard_rows, first_effort, seed)
    walker = incumbent.walker
    if incumbent.cut_short and walker.best_cost == NO_COVER and len(walker.boxes):
        if layout.is_limited:
            held = membership(layout.by_direction, first_cover, layout.wanted)
            rest = first_cover[held[:, walker.missed].any(axis=1)]
        else:
            rest = partition_cover(layout, walker.missed)
        incumbent.offer(np.concatenate([walker.boxes, rest]))
    return Cover(
        arrangement.sparse(incumbent.cover), incumbent.cost, incumbent.bound, incumbent.work
    )


def _search(incumbent: Incumbent, hard_rows: HardRows | None, effort: int, seed: int) -> None:
    """Rounds of proving and improving, each with more work than the last."""
    # The LP waits for the walk's first boxes.
    head_start = 20_000 * incumbent.layout.wanted
    incumbent.check(0 if hard_rows else head_start)
    if hard_rows:
        hard_rows.advance(min(head_start, _FIRST_EFFORT))
        incumbent.check(max(0, head_start - _FIRST_EFFORT))
        incumbent.is_proof_in_reach = False
        while lengths(incumbent.cover).sum() > _LONGEST_FOR_AN_LP:
            effort = _next_effort(incumbent, effort)
            hard_rows.advance(3 * effort // 2)
    generator = ColumnGenerator(incumbent, seed)
    packer, closer, improver = Packer(generator), GapCloser(generator), Improver(generator)
    packer.advance(effort)
    while True:
        packing = packer.best
        improver.recombine(effort // 16)
        if not packing.dropped:
            closer.advance(packing, effort)
        # The first walk never stops. Where little can be left to gain, the proof gets this thread.
        nearly_settled = incumbent.cost <= max(generator.master.value, incumbent.bound - 1) + 4
        if nearly_settled and closer.under_way:
            closer.advance(packing, 3 * effort)
        improver.advance(effort // 4 if nearly_settled or packing.dropped else 2 * effort)
        is_out_of_reach = packing.dropped and not nearly_settled
        incumbent.is_proof_in_reach = not is_out_of_reach
        effort = _next_effort(incumbent, effort) if is_out_of_reach else 2 * effort
        if hard_rows and packing.dropped and _FAR_BELOW * incumbent.bound < incumbent.cost:
            hard_rows.advance(3 * effort // 2)
        else:
            packer.advance(effort)


def _next_effort(incumbent: Incumbent, effort: int) -> int:
    """Where no proof is in sight, only the last packing counts: it gets all that is left."""
    last = incumbent.work_left / _EFFORTS_IN_A_ROUND
    return int(max(last, effort / 4)) if last < 20 * effort else 4 * effort

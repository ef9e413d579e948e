"""The cheapest cover, by column generation with a local search beside it."""

import math
from collections.abc import Sequence

import numpy as np

from rule_solvers.boxes.contest import Contest
from rule_solvers.boxes.generation import Generator
from rule_solvers.boxes.layout import Arrangement, costs
from rule_solvers.boxes.master import cheapest_selection
from rule_solvers.boxes.partition import partition_cover
from rule_solvers.boxes.proof import close_gap, pack
from rule_solvers.boxes.shaping import membership
from rule_solvers.clock import Clock
from rule_solvers.problem import Box, BoxProblem, Cover


def smallest_cover(
    problem: BoxProblem,
    clock: Clock,
    *,
    seed: int = 0,
    threads: int = 1,
    count_terms: bool = False,
    max_cost: int | None = None,
    known_bound: int = 0,
    start: Sequence[Box] = (),
    work: float = math.inf,
) -> Cover:
    """A cover, however little time there is, and a proved bound.

    The cost is the number of bounds, or of boxes with `count_terms`. With `max_cost` the search
    ends once it is known whether a cover that cheap exists. `start` suggests boxes, valid or not.
    `work` limits the search like the clock does, but repeatably.
    """
    if not problem.wanted.any():
        return Cover((), 0, 0)
    if problem.wanted.all():
        return Cover(((),), int(count_terms), int(count_terms))
    arrangement = Arrangement(problem, seed)
    layout = arrangement.layout
    contest = Contest(
        layout,
        partition_cover(layout, np.arange(layout.wanted, dtype=np.int32)),
        clock,
        seed=seed,
        threads=threads,
        count_terms=count_terms,
        max_cost=max_cost,
        bound=max(1, known_bound),
        work_limit=work,
    )
    valid = [box for box in start if not (problem.inside(box) & ~problem.wanted).any()]
    contest.suggestions.append(arrangement.dense(valid))
    clock.report(contest.cost, contest.bound)
    with clock.interrupting(contest.stop), contest:
        _search(contest, seed)
    return Cover(arrangement.sparse(contest.cover), contest.cost, contest.bound)


def _search(contest: Contest, seed: int) -> None:
    contest.check(20_000 * contest.layout.wanted)
    generator = Generator(contest, seed)
    master = generator.master
    effort = 10**8
    while True:
        generator.converge(effort)
        packing = pack(generator, master.duals, effort // 4)
        found = generator.add(packing.violated)
        if packing.dropped:
            effort *= 2
        if found or packing.dropped or generator.resolve():
            continue
        held = membership(contest.layout.by_direction, master.boxes, contest.layout.wanted)
        prices = costs(master.boxes, contest.count_terms)
        selection = cheapest_selection(held, prices, contest.cost - 1, contest.clock, 200)
        if selection.chosen is not None:
            contest.offer(master.boxes[selection.chosen])
        contest.check()
        while close_gap(generator, packing, contest.bound, 10**11, 300_000):
            pass
        contest.check(10**18)

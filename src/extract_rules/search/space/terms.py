"""Short, wide terms on one side of the model's decision: first the length, then the width."""

from __future__ import annotations

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial

import numpy as np

from extract_rules.logic.formulas import And
from extract_rules.search.question import Question
from extract_rules.search.space.cell_space import Points
from extract_rules.search.space.drawn_rows import guiding_points
from extract_rules.search.space.input_solver import InputSolver
from extract_rules.search.space.proposals import SatProposer
from extract_rules.search.space.side_search import until_stopped
from extract_rules.search.space.space_problem import SpaceProblem, SpaceProblems
from rule_solvers.clock import Clock
from rule_solvers.problem import Box
from rule_solvers.reach.cells import Ints
from rule_solvers.terms.estimates import Estimator
from rule_solvers.terms.language import Ranks
from rule_solvers.terms.shortest import ShortestTerm, Sides
from rule_solvers.terms.wide_terms import WideTerms
from rule_solvers.terms.widest_term import Shape, WidestTerm, shape_of

_SEARCH_SHARE = 0.85
_PROBES = 200
_MOST_ROWS = 4000
_MOST_RANKS = 20_000_000
_WORK_FOR_WIDE_TERMS = 3_000_000_000
_WORK_FOR_TIES = 200_000_000
_WORK_FOR_WIDENING = 200_000_000
_WORK_PER_PROOF = 25_000_000
_GRACE_SECONDS = 0.4
_MOST_LISTED = 6
_MUCH_MORE = 1.25
_NOISE = 0.008
NEAR_ZERO = 0.03
"""A share of the class that the estimate of support can hardly tell from none."""


def shortest_term(
    wanted: SpaceProblem, unwanted: SpaceProblem, *, inside: bool, through: Points | None = None
) -> ShortestTerm:
    """The search for a term that holds somewhere in `wanted`, and is sound in `unwanted`."""
    # Of two spaces, the narrow one ties more columns together.
    columns = (unwanted if wanted.space.witnessed is None else wanted).columns
    sides = Sides(
        columns.language,
        wanted=lambda: wanted.side_search(inside).finder,
        unwanted=lambda: unwanted.side_search(not inside).finder,
        proposer=partial(SatProposer, wanted.space, through),
        through=None if through is None else columns.points(through[None])[0],
        has_every_test=len(wanted.space.letters) == len(wanted.space.ensemble.letters),
    )
    return ShortestTerm(sides, wanted.seed)


class TermSearch:
    """Short, wide terms that hold only inside the class or, if not `inside`, only outside it."""

    def __init__(
        self,
        problems: SpaceProblems,
        question: Question,
        *,
        inside: bool,
        through: Points | None = None,
    ) -> None:
        self.problems, self.inside, self.through = problems, inside, through
        self.space, self._threads = problems.wide.space, question.threads
        self.shortest = shortest_term(
            problems.narrow, problems.wide, inside=inside, through=through
        )
        self.language, point = self.shortest.language, self.shortest.sides.through
        self._floor = 0 * self.language.free if point is None else self.language.tightest(point)
        self.bound = 0
        """No sound and satisfiable term is shorter."""
        self.rows: Ranks = np.empty((len(self._floor), 0), dtype=np.int16)
        """Real or typical rows on the terms' side."""
        self._wide: WideTerms | None = None
        self._tried: list[Box] = []

    @property
    def is_empty(self) -> bool:
        """Whether it is proved that no term is sound and satisfiable."""
        return self.bound > len(self.space.directions)

    def first(
        self, max_size: int | None, clock: Clock, polish: Clock | None = None, *, widely: bool
    ) -> Box | None:
        """The best term. `clock` is for its length, and what then remains of `polish` its width.

        If `widely`, longer terms that cover more are looked for meanwhile.
        """
        shortest, longest = self.shortest, math.inf if max_size is None else max_size
        part = clock.share(_SEARCH_SHARE if self.problems.exact else _SEARCH_SHARE / 2)
        with until_stopped():
            known = self.problems.narrow.sample(_PROBES, inside=self.inside)[:1]
            shortest.start(clock, *self.problems.narrow.columns.points(known))
            shortest.shorten(clock, 0)
            self.rows = self._rows(part.share(0.3))
        with ThreadPoolExecutor(1) as pool:
            share = 1.0 if self._threads > 1 else 0.5
            widening = pool.submit(self._seek_wide, longest, part.share(share)) if widely else None
            if widening is not None and self._threads == 1:
                widening.result()
            with until_stopped():
                shortest.search(part, longest)
            if widening is not None:
                widening.result()
        for term in self.wide_terms():
            shortest.offer(term, clock)
        self.bound = shortest.bound if self.problems.exact else self._bound_on_known_inputs(clock)
        return self._polished(max_size, polish or clock)

    def next(self, max_size: int | None, clock: Clock) -> Box | None:
        """The best term that neither has all the directions of an earlier one nor implies one."""
        with until_stopped():
            while True:
                self.shortest.forbid(self.language.dense(self._tried[-1]), clock)
                self.shortest.prove(clock, math.inf if max_size is None else max_size)
                box = self._polished(max_size, clock)
                if box is None or self._is_new(clock):
                    return box
        return None

    def longer(self, first: Box, clock: Clock) -> list[Box]:
        """Terms with more literals than the first, each covering much more than the one before."""
        front = self._wide.front() if self._wide else []
        boxes = [box for box in map(self.language.sparse, front) if len(box) > len(first)]
        step = _MUCH_MORE
        while len(shown := self._steps_down(boxes, self.share_covered(first), step)) > _MOST_LISTED:
            step *= _MUCH_MORE
        shown = [self.widened(box, clock.share(1 / len(shown))) for box in shown]
        return self._steps_down(shown, self.share_covered(first), 1.0)

    def wide_terms(self) -> list[Ints]:
        """All the sound terms that the search for wide ones has met."""
        return list(self._wide.found.values()) if self._wide else []

    def widened(self, box: Box, clock: Clock, work: int = _WORK_FOR_WIDENING // 4) -> Box:
        """A sound term with its bounds loosened, and none that the others imply."""
        with until_stopped():
            widest = self._widest
            widest.best = box
            with until_stopped():
                widest.widen(work, clock)
            box = widest.best
        return self._plain(box)

    def share_covered(self, box: Box) -> float:
        inside = self.language.inside(self.rows, self.language.dense(box))
        return int(inside.sum()) / max(len(inside), 1)

    def _steps_down(self, boxes: list[Box], least: float, step: float) -> list[Box]:
        """The widest term, and each shorter one that covers a step less, if well above `least`."""
        shown: list[Box] = []
        most = math.inf
        # Real rows are counted, so even a few of them are a gain.
        noise = NEAR_ZERO / 3 if self.problems.wide.setting.rows is None else 0
        for box in sorted(boxes, key=lambda box: (-self.share_covered(box), len(box))):
            share = self.share_covered(box)
            is_shorter = not shown or len(box) < len(shown[0])
            if is_shorter and share * step <= most and share > _MUCH_MORE * least + noise:
                shown, most = [box, *shown], share
        return shown

    def _seek_wide(self, longest: float, clock: Clock) -> None:
        # NumPy keeps its error settings for each thread.
        with np.errstate(all="ignore"), until_stopped():
            if self.rows.shape[1] and not self.shortest.exhausted:
                finder = self.problems.wide.side_search(not self.inside).twin().finder
                estimator = Estimator(self.language, finder)
                self._wide = WideTerms(estimator, self.rows, self._floor, longest)
                self._wide.search(clock, _WORK_FOR_WIDE_TERMS // (5 if clock.stops_early else 1))

    @cached_property
    def _widest(self) -> WidestTerm:
        are_real = self.problems.wide.setting.rows is not None
        noise = 0 if are_real else int(_NOISE * self.rows.shape[1])
        unwanted = self.shortest.sides.unwanted()
        return WidestTerm(self.language, unwanted, self.rows, self._floor, noise)

    def _is_new(self, clock: Clock) -> bool:
        """Whether the last term tried implies none of those before it."""
        solver = InputSolver(self.space)
        *earlier, this = (solver.inputs.formula(And(self.space.term(b))) for b in self._tried)
        return all(solver.find([this, -other], clock) is not None for other in earlier)

    def _polished(self, max_size: int | None, clock: Clock) -> Box | None:
        shortest = self.shortest
        if shortest.best is None or (max_size is not None and shortest.length > max_size):
            return None
        box = self.language.sparse(shortest.best)
        if self._wide is not None and not self._tried and len(box) in self._wide.by_length:
            other = self.language.sparse(self._wide.by_length[len(box)][1])
            box = max(box, other, key=self.share_covered)
        with until_stopped():
            widest, part = self._widest, clock.share(0.3)
            widest.best, widest.barred = box, [shape_of(box) for box in self._tried]
            if shortest.counterexamples:
                widest.remember(np.array(shortest.counterexamples))
                shortest.counterexamples.clear()
            with until_stopped():
                widest.improve(self._shapes(box, part), _WORK_FOR_TIES, _WORK_PER_PROOF, part)
            box = widest.best
        self._tried.append(self.widened(box, clock.share(0.6), _WORK_FOR_WIDENING))
        return self._tried[-1]

    def _plain(self, box: Box) -> Box:
        """The term without the literals that its others imply."""
        box = self.language.sparse(self.language.essential(self.language.dense(box)))
        tied = [x for x in box if not self.language.is_alone[self.language.columns[x[0]]]]
        if len(tied) < 2:
            return box
        # A term that was cut short is the likeliest to have such literals, so it gets a moment.
        is_late = self.space.clock.remaining < _GRACE_SECONDS
        clock = Clock(_GRACE_SECONDS) if is_late else self.space.clock
        with until_stopped():
            solver = InputSolver(self.space, clock)
            for bound in tied:
                rest = tuple(other for other in box if other != bound)
                assumed = [-solver.inputs.bound(bound), *map(solver.inputs.bound, rest)]
                box = rest if solver.find(assumed, clock) is None else box
        return box

    def _shapes(self, box: Box, clock: Clock) -> Iterator[Shape]:
        """Shapes as long as the term's that nothing has refuted yet."""
        yield shape_of(box)
        if len(box) == self.shortest.bound:
            yield from self.shortest.shapes(len(box), clock)
        yield from self._widest.swaps(shape_of(box))

    def _rows(self, clock: Clock) -> Ranks:
        problem = self.problems.narrow
        if problem.setting.rows is None:
            rows = guiding_points(problem.setting, problem.space, problem.seed, clock)
        else:
            rows = problem.rows
        rows = rows[problem.side_search(self.inside).side.holds(rows)]
        most = min(_MOST_ROWS, _MOST_RANKS // max(len(self._floor), 1))
        rows = problem.sampler.random.permutation(rows)[:most]
        margins = problem.side_search(self.inside).side.target.margins(
            problem.predictor.totals(rows)
        )
        firmest = np.argsort(-margins if self.inside else margins, kind="stable")
        return self.language.ranks(problem.columns.points(rows[firmest]))

    def _bound_on_known_inputs(self, clock: Clock) -> int:
        wide, narrow = self.problems.wide, self.problems.narrow
        search = shortest_term(wide, narrow, inside=self.inside, through=self.through)
        search.best = self.shortest.best
        with until_stopped():
            search.prove(clock.share(0.5))
        return search.bound

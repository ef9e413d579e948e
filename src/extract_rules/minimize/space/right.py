"""Right weak rules: the shortest term that implies the class on every input."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from extract_rules.errors import InputError
from extract_rules.logic.formulas import dnf
from extract_rules.logic.rules import Alternative
from extract_rules.minimize.finding import Finding, impossible, smallest
from extract_rules.minimize.question import Question
from extract_rules.minimize.space.arena import FUNCTIONS_NOTE, Arenas
from extract_rules.minimize.space.domain import Points
from extract_rules.minimize.space.input_solver import UndecidedError
from extract_rules.minimize.space.shortest import SMALL_EFFORT, ShortestTerm, until_stopped
from extract_rules.minimize.space.typical import typical_points
from extract_rules.minimize.space.widest import Shape, WidestTerm, shape_of
from rule_solvers.clock import Clock
from rule_solvers.problem import Box

ADVICE = (
    "To settle it, raise --time-limit, shrink the space with --one-hot or --theory, or use --data "
    "with --scope data."
)

_PROOF_SHARE = 0.7
_MOST_ROWS = 4000
_MOST_SHAPES = 150
_WORK_FOR_SHORTEST = 10_000
_WORK_FOR_LONGER = 4_000
_EFFORT_FOR_SHORTEST = 1_500_000
_EXTRA_LITERALS = 3
_MUCH_MORE = 1.25
_NEAR_ZERO = 0.01


class TermSearch:
    """Short, wide terms that hold only inside the class or, if not `inside`, only outside it."""

    def __init__(self, arenas: Arenas, inside: bool, through: Points | None = None) -> None:
        self.arenas, self.inside, self.through = arenas, inside, through
        self.space = arenas.wide.space
        wanted, unwanted = arenas.narrow.seeker(inside), arenas.wide.seeker(not inside)
        self.shortest = ShortestTerm(wanted, unwanted, through)
        self.bound = 0
        """No sound and satisfiable term is shorter."""
        self.rows: Points = np.empty((0, len(self.space.axes)), dtype=np.int32)
        """Real or typical rows on the terms' side."""
        self.found: list[Box] = []

    @property
    def is_empty(self) -> bool:
        """Whether it is proved that no input is on the terms' side."""
        return self.bound > len(self.space.directions)

    def first(self, max_size: int | None, clock: Clock, polish: Clock | None = None) -> Box | None:
        """The best term. `clock` is for its length, and what then remains of `polish` its width."""
        shortest = self.shortest
        with until_stopped():
            shortest.start(clock)
            self.rows = self._rows(clock)
            shortest.shorten(clock)
        is_answered = shortest.best is not None and len(shortest.best) <= (max_size or np.inf)
        with until_stopped():
            share = _PROOF_SHARE if is_answered else 1.0
            shortest.prove(clock.share(share if self.arenas.exact else share / 2), max_size)
        self.bound = shortest.bound if self.arenas.exact else self._bound_on_known_inputs(clock)
        return self._polished(max_size, polish or clock)

    def next(self, max_size: int | None, clock: Clock) -> Box | None:
        """The best term that does not have all the directions of an earlier one."""
        self.shortest.best = None
        with until_stopped():
            self.shortest.proposer(clock).forbid(shape_of(self.found[-1]))
            self.shortest.prove(clock, max_size)
        return self._polished(max_size, clock)

    def longer(self, clock: Clock) -> list[Box]:
        """Terms with a few more literals than the first, each covering much more than the last."""
        widest = self._widest
        widest.best, widest.barred = self.found[0], ()
        shown, shape = [widest.best], shape_of(widest.best)
        with until_stopped():
            for _ in range(_EXTRA_LITERALS if shape else 0):
                if widest.covered(shown[-1]) * _MUCH_MORE > len(self.rows):
                    break
                shapes = [*widest.extensions(shape)]
                widest.improve(shapes, _WORK_FOR_LONGER, SMALL_EFFORT, clock)
                if len(widest.best) <= len(shape):
                    break
                shape = shape_of(widest.best)
                gain = widest.covered(widest.best) - _MUCH_MORE * widest.covered(shown[-1])
                if gain >= _NEAR_ZERO * len(self.rows):
                    widest.widen(SMALL_EFFORT // 2, clock)
                    shown.append(widest.best)
        return shown[1:]

    def share_covered(self, box: Box) -> float:
        return self._widest.covered(box) / max(len(self.rows), 1)

    @cached_property
    def _widest(self) -> WidestTerm:
        return WidestTerm(self.shortest.unwanted, self.rows, self.through)

    def _polished(self, max_size: int | None, clock: Clock) -> Box | None:
        shortest, widest = self.shortest, self._widest
        if shortest.best is None or (max_size is not None and len(shortest.best) > max_size):
            return None
        widest.best, widest.barred = shortest.best, [shape_of(box) for box in self.found]
        if shortest.counterexamples:
            widest.remember(np.array(shortest.counterexamples))
            shortest.counterexamples.clear()
        with until_stopped():
            part = clock.share(0.6)
            widest.improve(
                self._shapes(widest.best, part), _WORK_FOR_SHORTEST, _EFFORT_FOR_SHORTEST, part
            )
        with until_stopped():
            widest.widen(_EFFORT_FOR_SHORTEST, clock)
        self.found.append(widest.best)
        return widest.best

    def _shapes(self, box: Box, clock: Clock) -> Iterator[Shape]:
        """Shapes as long as the term's that nothing has refuted yet."""
        yield shape_of(box)
        if len(box) == self.shortest.bound:
            proposer = self.shortest.proposer(clock)
            switch = proposer.solver.sat.new()
            with suppress(UndecidedError):
                for _ in range(_MOST_SHAPES):
                    other = proposer.propose(len(box), clock, switch, SMALL_EFFORT)
                    if other is None:
                        return
                    proposer.forbid(shape_of(other), unless=-switch)
                    yield shape_of(other)
        yield from self._widest.swaps(shape_of(box))

    def _rows(self, clock: Clock) -> Points:
        arena = self.arenas.narrow
        if arena.setting.rows is None:
            rows = typical_points(arena.sampler, arena.predictor.forest, clock)
        else:
            rows = arena.rows()
        rows = rows[arena.seeker(self.inside).side.holds(rows)]
        return arena.sampler.random.permutation(rows)[:_MOST_ROWS]

    def _bound_on_known_inputs(self, clock: Clock) -> int:
        wanted, unwanted = self.arenas.wide, self.arenas.narrow
        search = ShortestTerm(
            wanted.seeker(self.inside), unwanted.seeker(not self.inside), self.through
        )
        search.best = self.shortest.best
        with until_stopped():
            search.prove(clock.share(0.5))
        return search.bound


def right_on_space(arenas: Arenas, question: Question, clock: Clock) -> list[Finding]:
    """The shortest right weak rule, or the `top` few."""
    search = TermSearch(arenas, True, _chosen_row(arenas, question))
    count, limit = question.top or 1, question.max_size
    box = search.first(limit, clock.share(1 if count == 1 else 0.6), clock)
    if search.is_empty:
        return [impossible("The model never predicts this class, on any input.")]
    if box is None:
        return [_with_advice(smallest(None, search.bound, question), arenas)]
    while len(search.found) < count and search.next(limit, clock.share(quiet=True)) is not None:
        pass
    boxes = sorted(search.found, key=lambda box: (len(box), -search.share_covered(box)))
    findings = [_finding(search, box, question) for box in boxes]
    if count == 1:
        longer = [b for b in search.longer(clock) if limit is None or len(b) <= limit]
        alternatives = tuple(_alternative(search, box) for box in longer)
        findings[0] = replace(findings[0], alternatives=alternatives)
    elif len(findings) < count:
        why = "there is no other" if search.shortest.exhausted else "no other was found"
        note = f"Only {len(findings)} of the {count} rules asked for: {why}."
        findings[-1] = replace(findings[-1], notes=(*findings[-1].notes, note))
    return findings


def _chosen_row(arenas: Arenas, question: Question) -> Points | None:
    arena, row = arenas.wide, question.row
    setting = arena.setting
    if row is None or setting.rows is None:
        return None
    if not setting.in_space[row]:
        raise InputError(
            f"row {row} is outside the input space (a missing value, an unknown category or a "
            "broken statement): add --allow-missing, change the theory, or use --scope data"
        )
    return np.asarray(arena.space.grid.cells(setting.rows.take(np.array([row])))[0])


def _finding(search: TermSearch, box: Box, question: Question) -> Finding:
    finding = smallest(dnf([search.space.term(box)]), search.bound, question)
    if len(box) == min(map(len, search.found)):
        finding = _with_advice(finding, search.arenas)
    reach = _alternative(search, box)
    notes = finding.notes
    if reach.covered == 0 or (reach.support is not None and reach.support < _NEAR_ZERO):
        notes += (
            "This rule holds in a corner of the space where real rows are rare or absent. For one "
            "that covers real rows, use a longer rule, or --data with --scope data.",
        )
    return replace(finding, support=reach.support, notes=notes)


def _alternative(search: TermSearch, box: Box) -> Alternative:
    arena, term = search.arenas.wide, search.space.term(box)
    setting = arena.setting
    if setting.rows is not None:
        points = arena.space.grid.cells(setting.rows)[setting.predicted == arena.label]
        return Alternative(term, covered=int(arena.space.truth(dnf([term]), points).sum()))
    has_counts = any(tree.samples.any() for tree in setting.ensemble.trees)
    can_tell = has_counts and len(search.rows) > 0 and not arena.space.derived
    return Alternative(term, support=search.share_covered(box) if can_tell else None)


def _with_advice(finding: Finding, arenas: Arenas) -> Finding:
    if finding.status in ("optimal", "none"):
        return finding
    return replace(finding, notes=(ADVICE if arenas.exact else FUNCTIONS_NOTE,))

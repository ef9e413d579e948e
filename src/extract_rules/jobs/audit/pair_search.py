"""Find a pair of inputs between which an outcome falls, or prove that there is none."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from extract_rules.check.claims import Claim, UnconfirmedError
from extract_rules.check.replay import BadProofError, Replay, can_replay
from extract_rules.errors import SelfCheckError
from extract_rules.jobs.audit.outcomes import Fall, Outcome
from extract_rules.jobs.audit.paired_trees import PairedTrees, Twins, paired
from extract_rules.logic import formulas
from extract_rules.logic.formulas import TRUE, And, Formula, Or, Term
from extract_rules.logic.literals import Linear, Literal, columns_of
from extract_rules.logic.table import Table
from extract_rules.search.space.cell_space import Space
from extract_rules.search.space.proving import prover_in
from extract_rules.search.space.space_problem import SpaceProblem
from extract_rules.trees.ensemble import LEAF
from extract_rules.trees.rounding import Inequality, Rounding
from extract_rules.trees.target import Inequalities, TreeTarget
from rule_solvers.clock import Clock, check_time

_MOST_SLACK = 2.0**33
"""More than any two totals differ by, in the units of a `Rounding`."""
_FIRST_SHARE = 0.1


class Falls(TreeTarget):
    """On the doubled input: the outcome is lower at the second input than at the first."""

    name = None

    def __init__(self, outcome: Outcome, both: PairedTrees) -> None:
        super().__init__(both.setting.predictor)
        self._outcome, self._reached = outcome, both.reached
        self._is_leaf = self.predictor.forest.nodes[:, 0] == LEAF
        self._groups: Inequalities = []
        for fall in outcome.falls():
            if (difference := self._difference(fall)) is not None:
                first = (self._at(0, x) for x in fall.first)
                self._groups.append((difference, *first, *(self._at(1, x) for x in fall.second)))

    def decide(self, totals: NDArray[np.float64]) -> NDArray[np.bool_]:
        first, second = map(self._outcome.of, np.hsplit(totals, 2))
        return np.asarray(first > second)

    def inequalities(self, *, inside: bool) -> Inequalities:
        return self._groups if inside else [()]

    def _at(self, side: int, inequality: Inequality) -> Inequality:
        return replace(inequality, gains=inequality.gains[self._reached[:, side]] * self._is_leaf)

    def _difference(self, fall: Fall) -> Inequality | None:
        """The weighted totals fall. None if no tree has a pair of leaves that could cause it.

        Rounded addition keeps order, so a total can fall only if some tree's score does. Only
        such leaves get the benefit of the rounding error, which rules out the countless ties.
        """
        model, is_leaf = self._outcome.ensemble, self._is_leaf
        first, second = np.hsplit(self.predictor.forest.scores * is_leaf[:, None], 2)
        drops = (first - second) * fall.signs
        is_cause = (drops > 0 if fall.keeps_order else first != second).any(axis=1)
        if not is_cause.any():
            return None
        rounding = Rounding.of(model)
        scores = np.vstack([first, second, model.vote.base])
        slack = 0
        if not (fall.keeps_order and rounding.is_exact(scores).all()):
            doubt = (2 * rounding.tolerance + fall.window) / rounding.unit
            slack = math.ceil(min(doubt, _MOST_SLACK)) + 2
        gains = np.ceil(drops.sum(axis=1) / rounding.unit).astype(np.int64)
        return Inequality(gains + slack * is_cause, 1, slack * rounding.unit)


class PairSearch:
    """With an `order` of 1, the second input is higher in the one audited column; with -1, lower.

    It raises TimeoutError, UndecidedError or UnconfirmedError where it cannot tell.
    """

    def __init__(
        self, outcome: Outcome, space: Space, columns: tuple[str, ...], order: int, clock: Clock
    ) -> None:
        self._outcome, self._space, self._order = outcome, space, order
        self._axes = [space.grid.position[name] for name in columns]
        self._twins = Twins(outcome.setting, columns)
        self.trees = both = paired(outcome.setting, space, self._twins, order, clock)
        self._setting, self._target = both.setting, Falls(outcome, both)

    @property
    def is_settled_by_each_tree(self) -> bool:
        return not self._target.inequalities(inside=True)

    def check_on(self, first: Table, second: Table) -> None:
        """The doubled trees must add up as the model does, on these pairs of possible inputs."""
        own, both = self._outcome.setting.predictor, self._target.predictor
        expected = np.hstack([own.totals(own.grid.cells(rows)) for rows in (first, second)])
        cells = both.grid.cells(self._twins.joined(first, second))
        if not np.array_equal(both.totals(cells), expected):
            raise SelfCheckError("the trees for a pair of inputs disagree with the model")

    def find(
        self, clock: Clock, other: Callable[[PairedTrees], TreeTarget] | None = None
    ) -> Table | None:
        """The two inputs, or None if there is provably no pair. `other` asks for a larger fall."""
        setting, target = self._setting, self._target if other is None else other(self.trees)
        if not target.inequalities(inside=True):
            return None
        pending = self._cases(far=other is not None)
        pending = pending if other is None else [Or(tuple(pending))]
        every_case = And(tuple(pending))
        tests = list(dict.fromkeys(formulas.literals(every_case)))
        space = Space(target.ensemble, setting.assumptions, extra=tests, clock=clock)
        problem = SpaceProblem(setting, space, target, seed=0)
        prove, replay, share = prover_in(lambda: problem), None, _FIRST_SHARE
        if can_replay(setting, target.ensemble, every_case):
            replay = Replay(setting, target, tests, clock)
        # One hard case must not hide a pair that another shows at once.
        while pending:
            cases, pending = pending, []
            for case in cases:
                check_time(clock)
                try:
                    found = prove(case, clock.share(share if len(cases) > 1 else 1), inside=True)
                except TimeoutError:
                    pending.append(case)
                    continue
                if isinstance(found, tuple):
                    return self._example(target, case, found, clock)
                try:
                    if replay is not None:
                        replay.check(case, found, clock, inside=True)
                except BadProofError as error:
                    raise SelfCheckError(f"a proof failed its replay: {error}") from error
            if share == 1 and pending:
                raise TimeoutError
            share = 1
        return None

    def has_pairs(self, clock: Clock) -> bool:
        """False only if the theory keeps the audited columns from changing on their own."""
        stated = And(tuple(line.formula for line in self._space.assumptions.theory.statements))
        if self._twins.names.keys().isdisjoint(formulas.columns(stated)):
            return True
        from extract_rules.check.refutation import is_satisfiable

        changes: list[Formula] = []
        for index in self._axes:
            for cell in self._space.cells_of(index):
                term = And(self._cell(index, cell))
                leaves_it = And((term, formulas.negate(self._of_second(term))))
                changes.append(leaves_it if self._is_one_value(index, cell) else term)
        return is_satisfiable(self._setting, Or(tuple(changes)), clock)

    def _example(self, target: TreeTarget, case: Formula, turns: Term, clock: Clock) -> Table:
        from extract_rules.check.refutation import example_where

        claim = Claim(formulas.negate(case), "left", target)
        row = example_where(self._setting, claim, And((case, *turns)), clock)
        if not target.mask(row)[0]:
            raise UnconfirmedError
        return self._twins.apart(row)

    def _cases(self, *, far: bool) -> list[Formula]:
        """If the outcome falls between any two inputs, it does so in one of these cases."""
        space, order, index = self._space, self._order, self._axes[0]
        axis, name = space.axes[index], space.ensemble.features[index].name
        is_tied = np.count_nonzero(space.components == space.components[index]) > 1
        if not order and (is_tied or len(self._axes) > 1 or axis.categories is not None):
            return [TRUE]
        if any(x.feature != name and name in columns_of(x.feature) for x in space.ensemble.letters):
            return [Literal(Linear(((self._twins.name(name), order), (name, -order))), ">", 0.0)]
        cells = [int(cell) for cell in space.cells_of(index) if cell != axis.missing_cell]
        # With nothing in the way, a fall between two cells is a fall between two neighbours.
        steps = [
            (And(self._cell(index, low)), And(self._cell(index, high, onward=far or bool(is_tied))))
            for low, high in pairwise(cells)
        ]
        pairs = [step[::way] for way in ((order,) if order else (1, -1)) for step in steps]
        if not order and axis.missing_cell in space.cells_of(index):
            gap = And((Literal(name, "missing"),))
            pairs += [(gap, And((Literal(name, "present"),)))[::way] for way in (1, -1)]
        return [And((*one.parts, *self._of_second(other).parts)) for one, other in pairs]

    def _cell(self, index: int, cell: int, *, onward: bool = False) -> Term:
        """The tests for a cell or, if `onward`, for it and all the higher ones."""
        tests = self._space.cell(index, cell)[: 1 if onward else None]
        kept = tuple(x for x in tests if not (x.is_threshold and math.isinf(x.threshold)))
        return kept or (Literal(tests[0].feature, "present"),)

    def _is_one_value(self, index: int, cell: int) -> bool:
        low, *high = self._space.cell(index, cell)
        return not high or math.nextafter(low.threshold, math.inf) == high[0].threshold

    def _of_second(self, term: And) -> And:
        return And(tuple(map(self._twins.literal, formulas.literals(term))))

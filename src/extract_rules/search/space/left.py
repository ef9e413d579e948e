"""Left weak rules: what holds on every input of the class."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from extract_rules.logic.formulas import And, Formula, dnf, negate
from extract_rules.logic.literals import Function, Literal
from extract_rules.logic.rule_record import Objective
from extract_rules.problem.target_words import stated
from extract_rules.search.finding import Finding, impossible, smallest
from extract_rules.search.question import Question
from extract_rules.search.space.cell_space import Points, Space
from extract_rules.search.space.input_solver import InputSolver
from extract_rules.search.space.right import ADVICE
from extract_rules.search.space.side_search import until_stopped
from extract_rules.search.space.space_problem import FUNCTIONS_NOTE, SpaceProblem, SpaceProblems
from extract_rules.search.space.terms import TermSearch, shortest_term
from rule_solvers.clock import Clock
from rule_solvers.problem import Box
from rule_solvers.sat.maxsat import minimum_cover

_PROBES = 2000
_ESCAPES = 8
_CLAUSE_SHARE = 0.5
_ALWAYS = " on every input, so no rule for it can shut anything out."


def left_on_space(problems: SpaceProblems, question: Question, clock: Clock) -> Finding:
    """The tightest conjunction, or else the shortest disjunction that shuts out anything."""
    bounds: dict[int, int] = {}
    is_tightest = False
    with until_stopped():
        if not _tighten(problems.wide, bounds, clock.share(0.6)):
            return smallest(dnf([]), 0, question)
        is_tightest = problems.exact
    with until_stopped():
        box = tuple(sorted(bounds.items()))
        if box and _shuts_out(problems.narrow.space, box, clock):
            box, bound = _fewest(problems.wide.space, box, clock)
            finding = smallest(dnf([problems.wide.space.term(box)]), bound, question)
            return finding if is_tightest else _unproved(finding, _not_tightest(problems))
    search = TermSearch(problems, question, inside=False)
    outside = search.first(None, clock, widely=False)
    if search.is_empty:
        return smallest(dnf([[]]), 0, question)
    if outside is None:
        return replace(smallest(None, 0, question), notes=(ADVICE,))
    formula = dnf([literal.negated()] for literal in search.space.term(outside))
    finding = smallest(formula, search.bound, question)
    if len(outside) == 1 and not is_tightest:
        return _unproved(finding, _not_tightest(problems))
    if finding.status != "optimal":
        return replace(finding, notes=(ADVICE if problems.exact else FUNCTIONS_NOTE,))
    return finding


def longest_on_space(problems: SpaceProblems, question: Question, clock: Clock) -> Finding:
    """The largest non-trivial DNF that covers the class, or one of at least `min_size` literals."""
    from extract_rules.search.longest.answer import longest_left
    from extract_rules.trees.possible import Possible

    problem, space = problems.wide, problems.wide.space
    side_search, features = problem.side_search(inside=True), space.ensemble.features
    # An input that a DNF leaves out fails a literal of each term, and those literals make a clause
    # that covers the class. So the shortest such clause has as many literals as a DNF needs terms.
    outside = shortest_term(problems.narrow, problem, inside=False)
    with until_stopped():
        part = clock.share(_CLAUSE_SHARE, quiet=True)
        outside.start(part)
        outside.search(part, question.max_terms)
    box = () if outside.best is None else outside.language.sparse(outside.best)
    clause = [literal.negated() for literal in space.term(box)]
    fewest_terms = outside.bound if problems.exact else 0
    found = map(problem.columns.on_axes, outside.counterexamples)
    probes = np.vstack([*found, problem.sample(_PROBES, inside=True)])

    def escape(formula: Formula) -> list[Callable[[Literal], bool]]:
        missed = probes[~space.truth(formula, probes)][:_ESCAPES]
        if not len(missed):
            point = side_search.where(negate(formula), clock)
            missed = missed if point is None else point[None]
        return [_truth_at(space, point) for point in missed]

    with until_stopped():
        if problem.side_search(inside=False).where(And(()), clock) is None:
            return impossible(stated(problem.target.name, "", _ALWAYS))
        missing = problem.setting.may_be_missing
        possible = Possible(
            features, space.assumptions.theory, missing, clock, space.assumptions.others
        )
        letters = space.letters
        finding = longest_left(possible, letters, escape, question, clock, clause, fewest_terms)
        if space.derived_of(Function):
            caveat = "Non-triviality was judged as if the named functions could take any value."
            return _unproved(finding, caveat)
        return finding
    objective = Objective("literals", "max", None, None)
    return Finding(formula=None, status="unknown", objective=objective, notes=(ADVICE,))


def _tighten(problem: SpaceProblem, bounds: dict[int, int], clock: Clock) -> bool:
    """Record each bound as it is proved to hold throughout the class. False if that is empty."""
    space, side_search = problem.space, problem.side_search(inside=True)
    point = side_search.where(And(()), clock)
    if point is None:
        return False
    known = np.concatenate([point[None], problem.sample(_PROBES, inside=True)])
    reached = space.ranks(known).max(axis=1)
    for index, direction in enumerate(space.directions):
        high = len(direction.literals)
        while reached[index] < high:
            level = high - 1 if index not in bounds else (int(reached[index]) + high - 1) // 2
            point = side_search.where(direction.literals[level].negated(), clock)
            if point is None:
                bounds[index] = high = level
            else:
                reached = np.maximum(reached, space.ranks(point[None])[:, 0])
    return True


def _shuts_out(space: Space, box: Box, clock: Clock) -> bool:
    solver = InputSolver(space)
    return solver.find([-solver.inputs.formula(And(space.term(box)))], clock) is not None


def _fewest(space: Space, box: Box, clock: Clock) -> tuple[Box, int]:
    """The fewest of the bounds that imply the rest under the theory, and a proved bound."""
    solver = InputSolver(space)
    literals = [solver.inputs.bound(bound) for bound in box]
    whole = solver.cnf.all_of(literals)
    broken: list[list[int]] = []

    def suffices(chosen: tuple[int, ...]) -> bool:
        point = solver.find([-whole, *(literals[index] for index in chosen)], clock)
        if point is not None:
            ranks = space.ranks(point[None])[:, 0]
            broken.append([index for index, (d, level) in enumerate(box) if ranks[d] > level])
        return point is None

    best, bound = tuple(range(len(box))), 1
    with until_stopped():
        for spare in reversed(best):
            rest = tuple(index for index in best if index != spare)
            best = rest if suffices(rest) else best
        while bound < len(best):
            breaks = [[index in its for its in broken] for index in range(len(box))]
            rows, proved = minimum_cover(np.array(breaks, bool), clock.share(quiet=True), best)
            chosen, bound = tuple(rows), max(bound, proved)
            best = chosen if suffices(chosen) else best
    return tuple(box[index] for index in sorted(best)), bound


def _truth_at(space: Space, point: Points) -> Callable[[Literal], bool]:
    return lambda literal: bool(space.truth(literal, point[None])[0])


def _not_tightest(problems: SpaceProblems) -> str:
    return f"A tighter conjunction may exist. {ADVICE}" if problems.exact else FUNCTIONS_NOTE


def _unproved(finding: Finding, note: str) -> Finding:
    return replace(
        finding,
        status="unknown" if finding.formula is None else "feasible",
        objective=replace(finding.objective, bound=None),
        lower_bound=None,
        notes=(note,),
    )

"""Strong rules: the smallest formula that holds on exactly the class's inputs.

Where the points are few they are listed and treated as rows. Otherwise the smallest formula for a
sample of points is found, and the sample grows by its counterexamples. A bound proved on some
points holds for all of them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from extract_rules.logic import formulas
from extract_rules.logic.formulas import Formula, cnf, dnf, negate
from extract_rules.options import as_flags
from extract_rules.search.binning import bin_rows
from extract_rules.search.finding import Finding, smallest
from extract_rules.search.question import Question
from extract_rules.search.rows.any_form import family_notes, smallest_formula
from extract_rules.search.rows.strong import smallest_normal_form
from extract_rules.search.space.cell_space import Points
from extract_rules.search.space.primes import prime_cover
from extract_rules.search.space.side_search import until_stopped
from extract_rules.search.space.space_problem import FUNCTIONS_NOTE, SpaceProblem, SpaceProblems
from rule_solvers.clock import Clock, check_time

MOST_LISTED = 30_000

_COVER_SHARE = 0.4
_PROBES = 4000
_LEAST_ADDED = 12
_LINES_PER_ROUND = 6
_MOST_SAMPLED = 20_000
_FEWEST_TREES_IF_VAST, _LONG_ON_A_SAMPLE = 10, 150
_SHARE_FOR_A_SAMPLE, _SHARE_IF_VAST = 0.05, 0.15

_VAST = (
    f"The search ended early: the best rule for a sample of at most {_PROBES:,} inputs already "
    f"had more than {_LONG_ON_A_SAMPLE} literals."
)
_ADVICE = as_flags(
    "A strong rule for every input is often enormous. Try `weak='right'`, a rule for real rows "
    "with `data` FILE (and `budget=10` for a short one), `one_hot` or `theory` to shrink "
    "the space, or a longer `time_limit`."
)


@dataclass
class _Progress:
    question: Question
    best: Formula | None = None
    bound: int = 0

    def cost(self, formula: Formula) -> int:
        counts_terms = self.question.objective == "terms"
        return len(formulas.groups(formula)) if counts_terms else formulas.size(formula)

    def offer(self, formula: Formula) -> None:
        if self.best is None or self.cost(formula) < self.cost(self.best):
            self.best = formula

    @property
    def value(self) -> int | None:
        return None if self.best is None else self.cost(self.best)

    @property
    def settled(self) -> bool:
        limit, value = self.question.max_size, self.value
        if limit is None:
            return value == self.bound
        return self.bound > limit or (value is not None and value <= limit)


def strong_on_space(problems: SpaceProblems, question: Question, clock: Clock) -> Finding:
    progress, is_vast = _Progress(question), False
    points = problems.wide.space.listed(MOST_LISTED)
    if points is not None:
        progress.best, progress.bound = _fit(problems.wide, points, question, clock)
    else:
        is_vast = _looks_vast(problems.wide, question, clock)
        trial = clock.share(_SHARE_IF_VAST) if is_vast else clock
        _cover(problems.wide, progress, trial.share(_COVER_SHARE * (2 if is_vast else 1)))
        clock = trial if progress.best is None else clock
        if not problems.exact:
            relaxed = replace(progress)
            _refine(problems.wide, relaxed, clock.share(0.5, quiet=True), gives_rules=True)
            progress.best = relaxed.best
        _refine(problems.narrow, progress, clock, gives_rules=problems.exact)
    finding = smallest(progress.best, progress.bound, question)
    notes = finding.notes
    if question.form == "any" and finding.objective.value is not None:
        notes += family_notes(finding.objective.value, progress.bound)
    if not problems.exact and not progress.settled:
        notes += (FUNCTIONS_NOTE,)
    elif finding.status == "unknown":
        notes += (_VAST,) * is_vast + (_ADVICE,)
    return replace(finding, notes=notes)


def _looks_vast(problem: SpaceProblem, question: Question, clock: Clock) -> bool:
    """Whether an ensemble's rule is long even on a small sample of inputs. This proves nothing."""
    space = problem.space
    if question.max_size is not None or len(space.ensemble.trees) < _FEWEST_TREES_IF_VAST:
        return False
    sample = problem.sampler.draw(space.everywhere, min(_PROBES, problem.predictor.batch), 0.1)
    sample = sample[space.contains(space.everywhere, sample)]
    plain = Question(max_size=_LONG_ON_A_SAMPLE, seed=question.seed, threads=question.threads)
    formula, _ = _fit(problem, sample, plain, clock.share(_SHARE_FOR_A_SAMPLE, quiet=True))
    return formulas.size(formula) > _LONG_ON_A_SAMPLE


def _fit(
    problem: SpaceProblem, points: Points, question: Question, clock: Clock
) -> tuple[Formula, int]:
    """The smallest formula that is right on these points, and a proved bound."""
    wanted = problem.side_search(inside=True).side.holds(points)
    if wanted.all() or not wanted.any():
        constant = cnf([]) if question.form == "cnf" else dnf([[]])
        if not wanted.any():
            constant = cnf([[]]) if question.form == "cnf" else dnf([])
        return constant, _Progress(question).cost(constant)
    on_points = bin_rows(
        problem.space.grid, problem.space.letters, points, wanted, problem.space.clock
    )
    search = smallest_formula if question.form == "any" else smallest_normal_form
    return search(on_points, question, clock)


def _cover(problem: SpaceProblem, progress: _Progress, clock: Clock) -> None:
    sides = {"dnf": [True], "cnf": [False], "any": [True, False]}[progress.question.form]
    for done, inside in enumerate(sides):
        part = clock.share(1 / (len(sides) - done))
        boxes = prime_cover(
            problem.side_search(inside).by_sat, problem.side_search(not inside).by_sat, part
        )
        if boxes is not None:
            formula = dnf(map(problem.space.term, boxes))
            progress.offer(formula if inside else negate(formula))
            clock.report(progress.value, progress.bound)


def _refine(problem: SpaceProblem, progress: _Progress, clock: Clock, *, gives_rules: bool) -> None:
    space = problem.space
    drawn = problem.sampler.draw(space.everywhere, min(_PROBES, problem.predictor.batch), 0.1)
    probes = np.concatenate([drawn[space.contains(space.everywhere, drawn)], problem.rows])
    sample = probes[:_LEAST_ADDED]
    with until_stopped():
        in_class = problem.side_search(inside=True).side.holds(probes)
        while not progress.settled and len(sample) <= _MOST_SAMPLED:
            check_time(clock)
            formula, bound = _fit(problem, sample, progress.question, clock.share(0.9, quiet=True))
            progress.bound = max(progress.bound, bound)
            clock.report(progress.value, progress.bound)
            if progress.settled:
                return
            wrong = probes[space.truth(formula, probes) != in_class]
            wrong = wrong[: max(_LEAST_ADDED, len(sample) // 4)]
            if not len(wrong):
                wrong = _counterexamples(problem, formula, clock)
            if not len(wrong):
                if gives_rules:
                    progress.offer(formula)
                return
            edges = [_edges(problem, point, formula) for point in wrong[:_LINES_PER_ROUND]]
            sample = np.unique(np.concatenate([sample, wrong, *edges]), axis=0)


def _counterexamples(problem: SpaceProblem, formula: Formula, clock: Clock) -> Points:
    """For each term or clause that is wrong somewhere, such a point; and one that all miss."""
    is_disjunction = not isinstance(formula, formulas.And)
    parts = formula.parts if isinstance(formula, formulas.And | formulas.Or) else (formula,)
    claims = [(not is_disjunction, part if is_disjunction else negate(part)) for part in parts]
    claims.append((is_disjunction, negate(formula) if is_disjunction else formula))
    found = []
    for inside, claim in claims:
        point = problem.side_search(inside).where(claim, clock)
        found += [] if point is None else [point]
    return np.array(found, dtype=np.int32).reshape(len(found), len(problem.space.axes))


def _edges(problem: SpaceProblem, point: Points, formula: Formula) -> Points:
    """Neighbours that differ in class, on lines through the point, where the formula errs.

    Such a pair forces a literal at exactly that threshold, which saves many rounds of halving.
    """
    space = problem.space
    movable = np.bincount(space.blocks)[space.blocks] == 1
    cells = np.flatnonzero(space.everywhere & np.repeat(movable, np.diff(space.starts)))
    check_time(space.clock)
    if (spare := len(cells) - problem.predictor.batch) > 0:
        cells = cells[problem.sampler.random.integers(spare + 1) :][: problem.predictor.batch]
    axes = np.searchsorted(space.starts, cells, side="right") - 1
    lines = np.tile(point, (len(cells), 1))
    lines[np.arange(len(cells)), axes] = cells - space.starts[axes]
    possible = space.contains(space.everywhere, lines)
    lines, axes = lines[possible], axes[possible]
    in_class = problem.side_search(inside=True).side.holds(lines)
    wrong = space.truth(formula, lines) != in_class
    is_edge = (in_class[1:] != in_class[:-1]) & (axes[1:] == axes[:-1]) & (wrong[1:] | wrong[:-1])
    first = np.flatnonzero(is_edge)[:_LEAST_ADDED]
    return np.concatenate([lines[first], lines[first + 1]])

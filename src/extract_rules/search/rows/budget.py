"""Rules that trade size against errors: budgets, minimum fidelity or coverage, and frontiers."""

import math
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from extract_rules.logic.kinds import Kind
from extract_rules.logic.rule_record import Objective
from extract_rules.search.finding import Finding, impossible, smallest
from extract_rules.search.question import Question
from extract_rules.search.rows.right import on_no_row
from extract_rules.search.rows.row_question import RowQuestion
from rule_solvers.clock import Clock
from rule_solvers.problem import MAX_TOTAL_COUNT, Box, BoxProblem
from rule_solvers.tradeoff.errors import Allowed, Errors
from rule_solvers.tradeoff.frontier import Point, Tradeoff, trade_off

_ALLOWED: dict[Kind, Allowed] = {"approximate": "both", "right": "missed", "left": "admitted"}
# A frontier lists every size up to this, and then sizes at least a tenth apart.
_LISTED_IN_FULL = 30
_SHARE_FOR_THE_BOUNDS = 0.25
_STEPS_WITH_NEIGHBOURS, _LARGEST_WITH_NEIGHBOURS = 2000, 100
_ROUNDED = "The weights were rounded to about a billionth of their total, and the bounds use those."


def traded_on_rows(on_rows: RowQuestion, question: Question, clock: Clock) -> list[Finding]:
    """The best rule within a budget, the smallest that is good enough, or the best at each size."""
    rows = on_rows.problem.boxes
    class_rows = _errors_on(rows, question).wanted
    if _seeks_coverage(question) and not class_rows:
        weightless = "Every row of this class has a weight of 0."
        return [impossible(weightless) if rows.wanted.any() else on_no_row(on_rows)]
    # The solver's counts would mean nothing to the user.
    clock = clock if on_rows.weight(1) == 1 and not question.neighbours else clock.share(quiet=True)
    if question.neighbours:
        found, points = _with_neighbours(on_rows, question, clock)
    else:
        found = _search(rows, question, clock)
        points = list(found.points)
    points = [point for point in points if question.budget is None or point.size <= question.budget]
    if _seeks_coverage(question):
        points = [point for point in points if point.errors < class_rows]
    max_errors = _max_errors(rows, question)
    if max_errors is not None or not points:
        limit = class_rows - 1 if max_errors is None else max_errors
        findings = [_smallest_enough(on_rows, question, found, points, limit)]
    elif question.frontier:
        findings = [
            _best(on_rows, question, found, point, point.size) for point in _thinned(points)
        ]
    else:
        findings = [_best(on_rows, question, found, points[-1], question.budget or 0)]
    return [replace(x, notes=x.notes + (_ROUNDED,) * on_rows.rounds_weights) for x in findings]


def _search(rows: BoxProblem, question: Question, clock: Clock, **how: Any) -> Tradeoff:
    return trade_off(
        rows,
        _errors_on(rows, question).allowed,
        clock,
        budget=question.budget,
        max_errors=_max_errors(rows, question),
        every_size=question.frontier,
        seed=question.seed,
        threads=question.threads,
        **how,
    )


def _with_neighbours(
    on_rows: RowQuestion, question: Question, clock: Clock
) -> tuple[Tradeoff, list[Point]]:
    """The real rows' bounds, and the rules that fit the made-up rows too, counted on real ones."""
    rows = on_rows.problem.boxes
    errors, max_errors = _errors_on(rows, question), _max_errors(rows, question)
    plain = _search(rows, question, clock.share(_SHARE_FOR_THE_BOUNDS), steps=0)
    widened = on_rows.with_neighbours(question.seed)
    if question.weak is not None:
        widened = widened.without_made_up_clashes()
    is_precise = None if question.min_precision is None else partial(_is_allowed, rows, errors)
    # The made-up rows could be fitted ever better, by rules far longer than the exact one.
    largest = question.budget
    if largest is None and plain.points[-1].errors == plain.floor:
        largest = 2 * plain.points[-1].size
    if question.frontier:
        largest = min(x for x in (largest, _LARGEST_WITH_NEIGHBOURS) if x is not None)
    fitted = _search(
        widened.boxes,
        replace(question, budget=largest),
        clock,
        starts=[point.boxes for point in plain.points],
        accepts=is_precise,
        steps=_STEPS_WITH_NEIGHBOURS,
    )
    found = [x for x in fitted.points if largest is None or x.size <= largest]
    goal = _max_errors(widened.boxes, question)
    if goal is not None or not question.frontier:
        found = [x for x in found if x.errors <= (goal or 0)] or found[-1:]
    points = [replace(x, errors=errors.count(*_mistakes(rows, x.boxes))) for x in found]
    if question.frontier:
        longer = [x for x in plain.points if x.size > points[-1].size]
        return plain, _improving(points + longer)
    needed = errors.wanted - 1 if max_errors is None and _seeks_coverage(question) else max_errors
    if needed is not None and all(point.errors > needed for point in points):
        points = list(plain.points)
    return plain, points


def _mistakes(rows: BoxProblem, boxes: tuple[Box, ...]) -> tuple[int, int]:
    """The counts of the rows missed and of those admitted."""
    wrong = rows.counts * (rows.covered(boxes) != rows.wanted)
    return int(wrong[rows.wanted].sum()), int(wrong[~rows.wanted].sum())


def _is_allowed(rows: BoxProblem, errors: Errors, boxes: tuple[Box, ...]) -> bool:
    return errors.allows(*_mistakes(rows, boxes))


def _improving(points: Iterable[Point]) -> list[Point]:
    kept: list[Point] = []
    for point in points:
        if not kept or point.errors < kept[-1].errors:
            kept.append(point)
    return kept


def _seeks_coverage(question: Question) -> bool:
    return question.weak == "right" or question.min_precision is not None


def _errors_on(rows: BoxProblem, question: Question) -> Errors:
    precision = question.min_precision
    allowed = _ALLOWED[question.kind] if precision is None else _as_typed(precision)
    if allowed == 1 and not rows.counts[~rows.wanted].all():
        # Unlike a right rule, this one may admit rows of weight 0. No others fit in this share.
        allowed = 1 - Fraction(1, 2 * MAX_TOTAL_COUNT)
    return Errors(allowed, int(rows.counts[rows.wanted].sum()))


def _as_typed(share: float) -> Fraction:
    """0.9 of 10 rows is 9, where floats would make it 10."""
    return Fraction(str(share))


def _max_errors(rows: BoxProblem, question: Question) -> int | None:
    if question.min_fidelity is not None:
        total = int(rows.counts.sum())
        return total - math.ceil(_as_typed(question.min_fidelity) * total)
    if question.min_coverage is not None:
        total = int(rows.counts[rows.wanted].sum())
        return total - question.rows_to_cover(total)
    return None


def _smallest_enough(
    on_rows: RowQuestion, question: Question, found: Tradeoff, points: list[Point], limit: int
) -> Finding:
    if found.floor > limit:
        finding = impossible("No rule within the limits is good enough, whatever its size.")
    else:
        enough = next((on_rows.problem.formula(p.boxes) for p in points if p.errors <= limit), None)
        asked = Question(max_size=question.budget, cuts=question.cuts)
        finding = smallest(enough, found.size_bound(limit), asked)
    return replace(finding, budget=question.budget)


def _best(
    on_rows: RowQuestion, question: Question, found: Tradeoff, point: Point, budget: int
) -> Finding:
    bound, weight = found.error_bound(budget), on_rows.weight
    objective = Objective("errors", "min", weight(point.errors), weight(bound))
    if _seeks_coverage(question):
        total = _errors_on(on_rows.problem.boxes, question).wanted
        objective = Objective("covered", "max", weight(total - point.errors), weight(total - bound))
    return Finding(
        formula=on_rows.problem.formula(point.boxes),
        status="optimal" if point.errors == bound else "feasible",
        objective=objective,
        budget=budget,
    )


def _thinned(points: list[Point]) -> list[Point]:
    kept = points[:1]
    for point in points[1:]:
        if (
            point.size <= _LISTED_IN_FULL
            or point.size >= 1.1 * kept[-1].size
            or point is points[-1]
        ):
            kept.append(point)
    return kept

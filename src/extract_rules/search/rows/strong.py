"""The smallest strong rule on rows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from extract_rules.logic.formulas import Formula, negate
from extract_rules.search.binning import RowProblem
from extract_rules.search.question import Question
from rule_solvers.clock import Clock
from rule_solvers.cover.engine import smallest_cover
from rule_solvers.cover.tie_breaking import refined
from rule_solvers.problem import BoxProblem, Cover, NoCoverError
from rule_solvers.sat.direct import direct_cover

_SHARE_OF_THE_SEARCH, _SHARE_WITH_SUPPORT = 0.97, 0.65
_MOST_REFINED_CELLS = 10**8
_LEAST_EFFORT, _WORK_FOR_FULL_EFFORT = 0.12, 10**9


def smallest_normal_form(
    problem: RowProblem,
    question: Question,
    clock: Clock,
    probes: Callable[[float], BoxProblem] | None = None,
) -> tuple[Formula, int]:
    """A DNF or CNF that is true on just the wanted rows, and a proved bound on the objective.

    `probes`, given an effort up to 1, makes further rows that decide between equal formulas.
    """
    negated = question.form == "cnf"
    side = problem.complement() if negated else problem
    cover = cheapest_cover(side, question, clock.share(_SHARE_OF_THE_SEARCH if probes else 1))
    boxes = cover.boxes
    affordable = len(boxes) * len(side.boxes.wanted) <= _MOST_REFINED_CELLS
    if probes and any(boxes) and affordable and not clock.expired:
        # A rule that was quick to prove does not wait long for this.
        effort = min(1.0, max(_LEAST_EFFORT, cover.work / _WORK_FOR_FULL_EFFORT))
        made = probes(effort)
        boxes = refined(
            side.boxes,
            boxes,
            made.complement() if negated else made,
            clock,
            effort=effort,
            count_terms=question.objective == "terms",
            seed=question.seed,
        )
    formula = problem.formula(boxes)
    return negate(formula) if negated else formula, cover.bound


def cheapest_cover(problem: RowProblem, question: Question, clock: Clock) -> Cover:
    """The wanted rows' cover, by the method and for the objective that were asked for."""
    count_terms = question.objective == "terms"
    if question.method == "maxsat":
        return direct_cover(
            problem.boxes, clock, count_terms=count_terms, max_cost=question.max_size
        )
    search = partial(
        smallest_cover,
        seed=question.seed,
        threads=question.threads,
        count_terms=count_terms,
        max_cost=question.max_size,
    )
    rows = problem.boxes
    if not rows.min_support:
        return search(rows, clock)
    # A least support slows the search, and a bound that holds without it holds with it.
    first = search(rows, clock.share(_SHARE_WITH_SUPPORT))
    if first.cost <= max(first.bound, question.max_size or 0) or clock.expired:
        return first
    covers = [first]
    with suppress(NoCoverError):
        covers.append(search(replace(rows, min_support=0), clock.share(quiet=True)))
    allowed = (cover for cover in covers if all(map(rows.allows, cover.boxes)))
    return replace(min(allowed, key=lambda x: x.cost), bound=max(x.bound for x in covers))

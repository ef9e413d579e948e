"""Right rules of several terms that hold on every input, and cover many of the user's rows."""

from __future__ import annotations

import math
from dataclasses import replace

from extract_rules.logic.formulas import dnf
from extract_rules.logic.rule_record import Objective
from extract_rules.options import as_flags
from extract_rules.search.finding import Finding, impossible, smallest
from extract_rules.search.question import Question
from extract_rules.search.space.right import ADVICE, class_rows_covered, no_term
from extract_rules.search.space.side_search import until_stopped
from extract_rules.search.space.space_problem import SpaceProblems
from extract_rules.search.space.terms import TermSearch
from rule_solvers.clock import Clock
from rule_solvers.terms.estimates import Estimator
from rule_solvers.terms.term_cover import Covering

_FIRST_TERMS_SHARE = 0.3
_NO_ROWS = "It holds on none of the rows given that a rule for every input speaks of."


def covering_on_space(problems: SpaceProblems, question: Question, clock: Clock) -> Finding:
    """The rule that covers most within `budget`, or the smallest that has `min_coverage`."""
    problem, budget = problems.wide, question.budget
    rows = problem.rows[problem.side_search(inside=True).side.holds(problem.rows)]
    if not len(rows):
        return impossible(_NO_ROWS)
    search = TermSearch(problems, question, inside=True)
    first = search.first(budget, clock.share(_FIRST_TERMS_SHARE, quiet=True), widely=True)
    if search.is_empty:
        return no_term(search)
    language, class_rows = search.language, int(problem.setting.mask(problem.target).sum())
    needed = question.rows_to_cover(class_rows)
    chosen = []
    with until_stopped():
        covering = Covering(
            Estimator(language, problem.side_search(inside=False).finder),
            language.ranks(problem.columns.points(rows)),
            math.inf if budget is None else budget,
            len(rows) if question.min_coverage is None else min(needed, len(rows)),
        )
        for term in [*search.wide_terms(), *([] if first is None else [language.dense(first)])]:
            covering.offer(term)
        with until_stopped():
            if budget is None or search.bound <= budget:
                covering.search(clock.share(0.85), search.bound)
        chosen = list(map(language.sparse, covering.chosen))
    boxes = [search.widened(box, clock.share(1 / len(chosen))) for box in chosen]
    formula = dnf(map(search.space.term, boxes))
    covered = class_rows_covered(problem, formula)
    if question.min_coverage is None and covered:
        return Finding(
            formula=formula,
            status="optimal" if covered == class_rows else "feasible",
            objective=Objective("covered", "max", covered, class_rows),
            budget=budget,
        )
    is_enough = covered >= needed
    finding = smallest(formula if is_enough else None, search.bound, Question(max_size=budget))
    if finding.status == "unknown":
        note = f"The best rule found covers {covered:,} of the {class_rows:,} rows. {ADVICE}"
        if needed > len(rows):
            note = as_flags(
                f"Only {len(rows):,} of the {class_rows:,} rows keep the theory: lower "
                "`min_coverage`."
            )
        finding = replace(finding, notes=(note,))
    return replace(finding, budget=budget)

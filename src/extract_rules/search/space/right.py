"""Right weak rules: the shortest term that implies the class on every input."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice

import numpy as np

from extract_rules.errors import InputError
from extract_rules.logic.formulas import Formula, dnf, map_literals
from extract_rules.logic.rule_record import Alternative
from extract_rules.logic.table import holds
from extract_rules.options import as_flags
from extract_rules.problem.target_words import stated
from extract_rules.search.finding import Finding, impossible, smallest
from extract_rules.search.question import Question
from extract_rules.search.space.cell_space import Points
from extract_rules.search.space.drawn_rows import has_counts
from extract_rules.search.space.space_problem import FUNCTIONS_NOTE, SpaceProblem, SpaceProblems
from extract_rules.search.space.terms import NEAR_ZERO, TermSearch
from rule_solvers.clock import Clock
from rule_solvers.problem import Box

ADVICE = as_flags(
    "To settle it, raise `time_limit`, shrink the space with `one_hot` or `theory`, or use `data` "
    "with `scope='data'`."
)


def right_on_space(problems: SpaceProblems, question: Question, clock: Clock) -> list[Finding]:
    """The shortest right weak rule, or the `top` few."""
    search = TermSearch(problems, question, inside=True, through=_chosen_row(problems, question))
    count, limit = question.top or 1, question.max_size
    box = search.first(limit, clock.share(1 if count == 1 else 0.6), clock, widely=count == 1)
    if search.is_empty:
        return [no_term(search)]
    if box is None:
        return [_with_advice(smallest(None, search.bound, question), problems)]
    others = iter(lambda: search.next(limit, clock.share(quiet=True)), None)
    boxes = [box, *islice(others, count - 1)]
    boxes.sort(key=lambda box: (len(box), -search.share_covered(box)))
    findings = [_finding(search, box, question) for box in boxes]
    findings[0] = _with_advice(findings[0], problems)
    if count == 1:
        longer = [b for b in search.longer(box, clock) if limit is None or len(b) <= limit]
        alternatives = tuple(_alternative(search, box) for box in longer)
        findings[0] = replace(findings[0], alternatives=alternatives)
    elif len(findings) < count:
        why = (
            "there is no other"
            if search.shortest.exhausted and problems.exact
            else "no other was found"
        )
        note = f"Only {len(findings)} of the {count} rules asked for: {why}."
        findings[-1] = replace(findings[-1], notes=(*findings[-1].notes, note))
    return findings


def no_term(search: TermSearch) -> Finding:
    if not search.shortest.sides.has_every_test:
        return impossible("No term of the tests that are allowed is enough for it on every input.")
    reason = stated(search.problems.wide.target.name, "never", ", on any input.")
    return replace(impossible(reason), never_holds=True)


def _chosen_row(problems: SpaceProblems, question: Question) -> Points | None:
    problem, row = problems.wide, question.row
    setting = problem.setting
    if row is None or setting.rows is None:
        return None
    if not setting.in_space[row]:
        raise InputError(
            f"row {setting.rows.place(row)} breaks the theory, so no rule for every input "
            "speaks of it: change the theory, or use `scope='data'`"
        )
    return np.asarray(problem.space.grid.cells(setting.rows.take(np.array([row])))[0])


def _finding(search: TermSearch, box: Box, question: Question) -> Finding:
    finding = smallest(dnf([search.space.term(box)]), search.bound, question)
    reach = _alternative(search, box)
    notes = finding.notes
    if reach.covered == 0 or (reach.support is not None and reach.support < NEAR_ZERO):
        notes += (
            as_flags(
                "This rule holds in a corner of the space where real rows are rare or absent. "
                "To cover real rows, take a longer rule if one is listed, or use `data` "
                "with `scope='data'`."
            ),
        )
    return replace(finding, support=reach.support, notes=notes)


def _alternative(search: TermSearch, box: Box) -> Alternative:
    problem, term = search.problems.wide, search.space.term(box)
    setting = problem.setting
    if setting.rows is not None:
        return Alternative(term, covered=class_rows_covered(problem, dnf([term])))
    can_tell = has_counts(setting.ensemble) and search.rows.size > 0 and not problem.space.derived
    return Alternative(term, support=search.share_covered(box) if can_tell else None)


def class_rows_covered(problem: SpaceProblem, formula: Formula) -> int:
    """How many of the class's rows the formula holds on, as it is printed."""
    setting = problem.setting
    assert setting.rows is not None
    formula = map_literals(formula, setting.assumptions.as_printed)
    return int((holds(formula, setting.rows) & setting.mask(problem.target)).sum())


def _with_advice(finding: Finding, problems: SpaceProblems) -> Finding:
    if finding.status in ("optimal", "none"):
        return finding
    return replace(finding, notes=(*finding.notes, ADVICE if problems.exact else FUNCTIONS_NOTE))

"""Left weak rules on rows: what is true wherever the target holds."""

from dataclasses import replace

from extract_rules.logic.formulas import FALSE, dnf
from extract_rules.search.finding import Finding, impossible, smallest
from extract_rules.search.question import Question
from extract_rules.search.rows.longest import longest_on_rows
from extract_rules.search.rows.row_question import RowQuestion
from rule_solvers.clock import Clock
from rule_solvers.cover.single_boxes import NO_BOX, shortest_boxes
from rule_solvers.sat.tightest import tightest_box


def left_on_rows(on_rows: RowQuestion, question: Question, clock: Clock) -> Finding:
    """The tightest conjunction, or the shortest disjunction; or the paper's maximal rule."""
    if question.longest or question.min_size is not None:
        return longest_on_rows(on_rows, question, clock)
    problem = on_rows.problem
    wanted = problem.boxes.wanted
    if wanted.all() or not wanted.any():
        return smallest(dnf([()]) if wanted.any() else FALSE, 0, question)
    box, bound = tightest_box(problem.boxes, clock)
    if box:
        return smallest(problem.formula([box]), max(bound, 1), question)
    # A disjunction shuts out what the conjunction of its negated literals holds.
    outside = replace(problem.boxes.complement(), max_length=None)
    found = shortest_boxes(outside, clock, seed=question.seed)
    if found.bound == NO_BOX:
        return impossible("Every rule of the allowed tests that covers the class covers all rows.")
    if not found.boxes:
        return smallest(None, max(found.bound, 2), question)
    clause = dnf((literal.negated(),) for literal in problem.term(found.boxes[0]))
    return smallest(clause, max(found.bound, 2), question)

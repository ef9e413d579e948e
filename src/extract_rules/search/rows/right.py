"""The shortest right weak rules on rows."""

from dataclasses import replace

from extract_rules.logic.rule_record import Alternative
from extract_rules.problem.target_words import stated
from extract_rules.search.binning import RowProblem
from extract_rules.search.finding import Finding, impossible, smallest
from extract_rules.search.question import Question
from extract_rules.search.rows.row_question import RowQuestion
from rule_solvers.clock import Clock
from rule_solvers.cover.single_boxes import NO_BOX, Shortest, shortest_boxes

_UNRANKED = "The search stopped early: another term of this length may cover more rows."


def right_on_rows(on_rows: RowQuestion, question: Question, clock: Clock) -> list[Finding]:
    """The shortest term that holds rows of the class and no others; with `top`, the best few."""
    problem, row = on_rows.problem, question.row
    rows = problem.boxes
    if row is not None and not rows.wanted[problem.row_of[row]]:
        number = on_rows.rows.place(row)
        return [impossible(stated(on_rows.target.name, "not", f" for row {number}."))]
    if not rows.wanted.any():
        return [on_no_row(on_rows)]
    found = _shortest(problem, question, clock.share(0.5) if question.neighbours else clock)
    if found.bound == NO_BOX:
        return [impossible("No allowed term does it without covering a row outside the class.")]
    if not found.boxes:
        return [smallest(None, found.bound, question)]
    if question.neighbours:
        widened = on_rows.with_neighbours(question.seed).without_made_up_clashes()
        # A term that holds only made-up rows is of no use.
        boxes = replace(widened.boxes, min_support=max(1, rows.min_support))
        fitted = _shortest(replace(widened, boxes=boxes), question, clock.share(quiet=True))
        if fitted.boxes and len(fitted.boxes[0]) <= (question.max_size or NO_BOX):
            found = replace(fitted, bound=found.bound)
    first, *others = (
        smallest(problem.formula([box]), found.bound, question) for box in found.boxes
    )
    if first.formula is None:
        return [first]
    alternatives = tuple(
        Alternative(problem.term(box), covered=int(rows.counts[rows.inside(box)].sum()))
        for box in found.longer
    )
    notes = () if found.ranked else (_UNRANKED,)
    return [replace(first, alternatives=alternatives, notes=notes), *others]


def on_no_row(on_rows: RowQuestion) -> Finding:
    return impossible(stated(on_rows.target.name, "", " for none of the rows."))


def _shortest(problem: RowProblem, question: Question, clock: Clock) -> Shortest:
    return shortest_boxes(
        problem.boxes,
        clock,
        count=question.top or 1,
        around=None if question.row is None else int(problem.row_of[question.row]),
        max_length=question.max_size,
        seed=question.seed,
    )

"""The answer to a question for a strong rule on rows, or the rows that leave it without one."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from extract_rules.logic import formulas
from extract_rules.logic.formulas import Formula
from extract_rules.options import as_flags
from extract_rules.search.binning import RowProblem
from extract_rules.search.finding import Finding, impossible, smallest
from extract_rules.search.question import Question
from extract_rules.search.rows.any_form import family_notes, smallest_formula
from extract_rules.search.rows.row_question import RowQuestion
from extract_rules.search.rows.strong import smallest_normal_form
from rule_solvers.clock import Clock
from rule_solvers.problem import NoCoverError

_SHARE_FOR_THE_BOUND = 0.3
_ADVICE = as_flags("Add `budget` or `frontier` for a rule that may err.")
_ROWS_ONLY = (
    "No rule within the limits was found for the made-up rows too: this fits the real ones."
)


def strong_on_rows(on_rows: RowQuestion, question: Question, clock: Clock) -> Finding:
    problem = on_rows.problem

    def numbered(rows: list[int]) -> list[int]:
        return [on_rows.rows.place(row) for row in problem.first_given[rows].tolist()]

    inside, outside = problem.boxes.clashes()
    if len(inside):
        pick = int(problem.first_given[inside].argmin())
        first, second = numbered([inside[pick], outside[pick]])
        reason = (
            f"Rows {first} and {second} (counted from 0) clash: no allowed test tells them apart, "
            f"and the rule must hold on the first alone. {_ADVICE}"
        )
        return replace(impossible(reason), clash=(first, second), form=question.form)
    # MaxSAT is a cross-check, so its rule owes nothing to the engine.
    refines = question.method != "maxsat" and on_rows.target.judges_any_row
    try:
        if question.neighbours:
            return _with_neighbours(on_rows, question, clock)
        if question.form == "any":
            return _finding(*smallest_formula(problem, question, clock), question)
        probes = partial(on_rows.probes, question.seed) if refines else None
        return _finding(*smallest_normal_form(problem, question, clock, probes), question)
    except NoCoverError as error:
        if error.row is None:
            return smallest(None, 1, question)
        (row,) = numbered([error.row])
        does = "clause shuts out" if question.form == "cnf" else "term covers"
        reason = f"No allowed {does} row {row} (counted from 0) without a mistake. {_ADVICE}"
        return replace(impossible(reason), form=question.form)


def _with_neighbours(on_rows: RowQuestion, question: Question, clock: Clock) -> Finding:
    """The real rows alone give the bound, and the rule if the made-up ones ask too much."""
    formula, bound = _smallest(on_rows.problem, question, clock.share(_SHARE_FOR_THE_BOUND))
    if bound > (question.max_size or bound):
        return _finding(formula, bound, question)
    widened = on_rows.with_neighbours(question.seed).without_made_up_clashes()
    with suppress(NoCoverError):
        better, _ = _smallest(widened, question, clock.share(quiet=True))
        if (finding := _finding(better, bound, question)).formula is not None:
            return finding
    finding = _finding(formula, bound, question)
    return replace(finding, notes=finding.notes + (_ROWS_ONLY,) * (finding.formula is not None))


def _smallest(problem: RowProblem, question: Question, clock: Clock) -> tuple[Formula, int]:
    search = smallest_formula if question.form == "any" else smallest_normal_form
    return search(problem, question, clock)


def _finding(formula: Formula, bound: int, question: Question) -> Finding:
    finding = smallest(formula, bound, question)
    if question.form != "any":
        return finding
    return replace(finding, notes=finding.notes + family_notes(formulas.size(formula), bound))

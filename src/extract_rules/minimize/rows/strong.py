"""The smallest strong rule on rows."""

from extract_rules.logic.formulas import Formula, negate
from extract_rules.minimize.binning import RowProblem
from extract_rules.minimize.question import Question
from rule_solvers.boxes.engine import smallest_cover
from rule_solvers.clock import Clock
from rule_solvers.direct import direct_cover
from rule_solvers.problem import Cover


def smallest_normal_form(
    problem: RowProblem, question: Question, clock: Clock
) -> tuple[Formula, int]:
    """A DNF or CNF that is true on just the wanted rows, and a proved bound on the objective."""
    if question.form == "cnf":
        cover = cheapest_cover(problem.complement(), question, clock)
        return negate(problem.formula(cover.boxes)), cover.bound
    cover = cheapest_cover(problem, question, clock)
    return problem.formula(cover.boxes), cover.bound


def cheapest_cover(problem: RowProblem, question: Question, clock: Clock) -> Cover:
    """The wanted rows' cover, by the method and for the objective that were asked for."""
    count_terms = question.objective == "terms"
    if question.method == "maxsat":
        return direct_cover(
            problem.boxes, clock, count_terms=count_terms, max_cost=question.max_size
        )
    return smallest_cover(
        problem.boxes,
        clock,
        seed=question.seed,
        threads=question.threads,
        count_terms=count_terms,
        max_cost=question.max_size,
    )

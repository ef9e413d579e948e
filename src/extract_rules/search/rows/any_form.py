"""The smallest strong rule of any shape."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from extract_rules.logic.formulas import FALSE, TRUE, And, Formula, Or, negate, size
from extract_rules.search.binning import RowProblem
from extract_rules.search.question import Question
from extract_rules.search.rows.strong import cheapest_cover
from rule_solvers.clock import Clock
from rule_solvers.sat.factoring import Gate, Node, factored
from rule_solvers.sat.formula_trees import smaller_formula

_SHARE_OF_A_NORMAL_FORM = 0.3


def smallest_formula(problem: RowProblem, question: Question, clock: Clock) -> tuple[Formula, int]:
    """A formula that holds on the wanted rows only, and a proved bound on the size of any such."""
    wanted = problem.boxes.wanted
    if wanted.all() or not wanted.any():
        return TRUE if wanted.any() else FALSE, 0
    found = []
    for formula in _factored_normal_forms(problem, question, clock):
        found.append(formula)
        clock.report(min(map(size, found)), 1)
        if size(formula) <= (question.max_size or 1):
            return formula, 1
    best = min(found, key=size)
    node, bound = smaller_formula(problem.boxes, size(best), clock, max_size=question.max_size)
    return best if node is None else _formula(problem, node), bound


def family_notes(literals: float, bound: float) -> tuple[str, ...]:
    """Which formulas the proof, or the bound, speaks of."""
    family = "every formula of the model's tests joined by and, or and not"
    if literals == bound:
        return (f"The proof covers {family}.",)
    return (f"The bound covers {family}; such bounds are much harder to raise than a DNF's.",)


def _factored_normal_forms(
    problem: RowProblem, question: Question, clock: Clock
) -> Iterator[Formula]:
    # A size limit lets the search stop early, with a cover that may be too poor to factor.
    for limit in dict.fromkeys([question.max_size, None]):
        for side in (problem, problem.complement()):
            part = clock.share(_SHARE_OF_A_NORMAL_FORM, quiet=True)
            cover = cheapest_cover(side, replace(question, max_size=limit), part)
            formula = _formula(problem, factored(side.boxes, cover.boxes, clock.share(0.2)))
            yield formula if side is problem else negate(formula)


def _formula(problem: RowProblem, node: Node) -> Formula:
    if not isinstance(node, Gate):
        return problem.term((node,))[0]
    parts = tuple(_formula(problem, part) for part in node.parts)
    return And(parts) if node.conjunction else Or(parts)

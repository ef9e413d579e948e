"""The decision list for a budget, for a least fidelity, or at each size."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from extract_rules.logic.formulas import Term
from extract_rules.logic.kinds import Status
from extract_rules.problem.letters import letters_in
from extract_rules.problem.outputs import Outputs
from extract_rules.problem.setting import Setting
from extract_rules.search.binning import bin_rows
from extract_rules.search.language import language_of
from extract_rules.search.question import Question
from extract_rules.search.rows.list_question import ListQuestion
from extract_rules.search.rows.neighbours import WIDE, made_up_rows
from extract_rules.trees.grid import Grid
from rule_solvers.clock import Clock
from rule_solvers.lists.enumeration import best_at_each_size
from rule_solvers.lists.exact import exact_list, exact_size_bound, least_loss
from rule_solvers.lists.problem import Floats, ListProblem, Terms, size_of, trimmed
from rule_solvers.lists.search import LARGEST_ANNEALED, ListSearch

DEFAULT_BUDGET = 12
MOST_EXACT_ANSWERS = 100
_WORK_FOR_PROOFS, _WORK_FOR_A_SMALL_BUDGET, _SMALL_BUDGET = 10**8, 8 * 10**9, 4
_LONGEST_BEFORE_EXACT = 64
_ROUNDS_AT_EACH_SIZE = 3
_EFFORT_FOR_NEIGHBOURS = 0.4


@dataclass(frozen=True)
class FoundList:
    terms: list[Term]
    status: Status
    budget: int | None
    lower_bound: int | None = None
    """For a least fidelity: no smaller list reaches it."""


def weights_for(setting: Setting, answers: Floats, question: Question) -> Floats:
    assert setting.rows is not None
    weights = np.ones(len(answers)) if setting.rows.weights is None else setting.rows.weights
    if not question.balanced:
        return weights
    totals = np.bincount(answers.astype(np.intp), weights)[answers.astype(np.intp)]
    return np.asarray(weights / np.where(totals > 0, totals, 1))


def find_lists(
    setting: Setting, outputs: Outputs, answers: Floats, question: Question, clock: Clock
) -> list[FoundList]:
    """One, or for a frontier one at each size that gains."""
    asked = _posed(setting, outputs, answers, question, neighbours=False)
    problem, budget = asked.problem, question.budget
    if question.min_fidelity is not None:
        return [_smallest(asked, question, clock)]
    budget = DEFAULT_BUDGET if budget is None else budget
    best, floor = _proved_best(problem, budget, clock.share(0.5)), least_loss(problem)
    fitted = asked
    if question.neighbours:
        fitted = _posed(setting, outputs, answers, question, neighbours=True)
    search = ListSearch(fitted.problem, question.seed, question.threads)

    def finding(size: int, terms: Terms) -> FoundList:
        if fitted is not asked:
            return FoundList(fitted.terms(terms), "feasible", size)
        terms = best[size] if size < len(best) else terms
        is_best = size < len(best) or problem.loss(terms) <= floor + problem.tolerance
        return FoundList(asked.terms(terms), "optimal" if is_best else "feasible", size)

    if question.frontier:
        sizes = search.at_each_size(min(budget, LARGEST_ANNEALED), clock, _ROUNDS_AT_EACH_SIZE)
        return [finding(size, terms) for size, terms in enumerate(sizes)]
    if fitted is not asked:
        return [finding(budget, search.within(budget, clock))]
    if budget < len(best) or problem.loss(best[-1]) <= floor + problem.tolerance:
        return [finding(budget, best[-1])]
    terms = search.within(budget, clock, best[-1], goal=floor)
    if problem.loss(terms) <= floor + problem.tolerance:
        terms = search.shortened(terms, floor, len(best), clock)
    return [finding(budget, terms)]


def _posed(
    setting: Setting, outputs: Outputs, answers: Floats, question: Question, *, neighbours: bool
) -> ListQuestion:
    rows, letters = setting.rows, letters_in(language_of(setting, question), setting)
    assert rows is not None
    grid = setting.grid if question.cuts == "model" else Grid(setting.features, letters)
    cells = setting.cells if grid is setting.grid else grid.cells(rows)
    weights, support = weights_for(setting, answers, question), np.ones(len(rows))
    if neighbours:
        seen = bin_rows(setting.grid, setting.letters, setting.cells, support < 0)
        weighted = replace(setting, rows=replace(rows, weights=weights))
        made = made_up_rows(weighted, seen, WIDE, question.seed, _EFFORT_FOR_NEIGHBOURS)
        if len(made) and made.weights is not None:
            said = outputs.of(made)
            known = said < (len(outputs.labels) or np.inf)
            cells = np.concatenate([cells, grid.cells(made)[known]])
            answers, weights = (
                np.append(answers, said[known]),
                np.append(weights, made.weights[known]),
            )
            support = np.append(support, np.zeros(known.sum()))
    classes = len(outputs.labels)
    if question.min_fidelity == 1 and not classes:
        distinct, codes = np.unique(answers, return_inverse=True)
        answers, classes = codes.astype(float), len(distinct)
    asked = ListQuestion.of(grid, letters, cells, answers, weights, support, classes)
    return asked.limited(question.max_term_size, question.min_support)


def _proved_best(problem: ListProblem, budget: int, clock: Clock) -> list[Terms]:
    """For the sizes from 0 that could be settled."""
    work = _WORK_FOR_A_SMALL_BUDGET if budget <= _SMALL_BUDGET else _WORK_FOR_PROOFS
    best: list[Terms] = []
    for terms in best_at_each_size(problem, work, clock):
        best.append(trimmed(problem, terms))
        if len(best) > budget or problem.loss(terms) <= problem.tolerance:
            break
    return best


def _smallest(asked: ListQuestion, question: Question, clock: Clock) -> FoundList:
    problem, budget = asked.problem, question.budget
    whole = problem.weights.sum() if problem.classes else problem.loss(())
    goal = (1 - (question.min_fidelity or 0)) * whole + problem.tolerance
    most = LARGEST_ANNEALED**2 if budget is None else budget
    best = _proved_best(problem, most, clock.share(0.2))
    for size, terms in enumerate(best):
        if problem.loss(terms) <= goal:
            return FoundList(asked.terms(terms), "optimal", budget, size)
    search = ListSearch(problem, question.seed, question.threads)
    bound, terms, floor = len(best), best[-1], least_loss(problem)
    is_exact = problem.classes and goal < problem.weights.min()
    if is_exact and floor <= goal:
        bound = max(bound, exact_size_bound(problem, clock.share(0.1), question.seed))
    if floor > goal or bound > most:
        nearest = search.within(min(most, DEFAULT_BUDGET), clock, terms, rounds=2)
        return FoundList(asked.terms(nearest), "none", budget, None if floor > goal else bound)
    size, longest = bound, 0 if is_exact else _LONGEST_BEFORE_EXACT if problem.classes else most
    longest = min(most, longest, LARGEST_ANNEALED)
    while size <= longest and problem.loss(terms) > goal and not clock.expired:
        terms = search.within(size, clock.share(0.4), terms, goal=goal, rounds=2)
        size = min(longest, 2 * size) if size < longest else size + 1
    if problem.loss(terms) > goal and problem.classes and floor <= problem.tolerance:
        terms = exact_list(problem, clock.share(0.8), question.seed, question.threads) or terms
    if problem.loss(terms) <= goal:
        terms = search.shortened(terms, goal, bound, clock)
    if size_of(terms) > most:
        terms = search.within(most, clock, terms[:most], goal=goal, rounds=2)
    status: Status = "optimal" if size_of(terms) == bound else "feasible"
    return FoundList(
        asked.terms(terms), status if problem.loss(terms) <= goal else "unknown", budget, bound
    )

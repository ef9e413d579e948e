"""A rule short enough to read, found in seconds on any table. Nothing is proved of its size."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.formulas import Formula, dnf, size
from extract_rules.logic.literals import Literal
from extract_rules.logic.measure import row_weights
from extract_rules.logic.rule_record import Objective
from extract_rules.logic.table import holds
from extract_rules.problem.setting import Setting
from extract_rules.search.finding import Finding
from extract_rules.search.language import language_of
from extract_rules.search.question import Question
from extract_rules.search.rows.list_question import ListQuestion
from extract_rules.search.rows.row_question import RowQuestion
from extract_rules.trees.target import Target
from rule_solvers.clock import Clock
from rule_solvers.lists.search import ListSearch

_MOST_ROWS = 9000
_MOST_CATEGORIES_NAMED = 7
_WORTH_OF_A_LITERAL = 0.01
"""The share of a constant answer's errors that each literal must remove."""
_LEAST_ROWS_FOR_A_LITERAL = 2


@dataclass(frozen=True, eq=False)
class _FewerLetters(Setting):
    chosen: tuple[Literal, ...] = ()

    @property
    def letters(self) -> tuple[Literal, ...]:
        return self.chosen


def short_on_rows(setting: Setting, question: Question, target: Target, clock: Clock) -> Finding:
    """The knee of a frontier. That is fitted to a sample of the rows, and measured on them all."""
    rows, in_class = setting.rows, setting.mask(target)
    assert rows is not None
    # A term needs its support in the sample too.
    count = max(_MOST_ROWS, len(rows) * (question.min_support is not None))
    places = np.sort(np.random.default_rng(question.seed).permutation(len(rows))[:count])
    letters = tuple(_readable_letters(setting, in_class))
    sample = _FewerLetters(
        setting.model, setting.assumptions, rows.take(places), setting.versus, letters
    )
    on_rows = RowQuestion(sample, target, language_of(setting, question), weighs_errors=True)
    binned = on_rows.with_neighbours(question.seed) if question.neighbours else on_rows.problem
    asked = ListQuestion.for_rule(binned, question.penalty)
    search = ListSearch(asked.problem, question.seed, question.threads)
    formulas = [dnf(asked.terms(x)) for x in search.at_each_size(question.budget or 0, clock, 1)]
    formulas.append(dnf([()]))
    weights = row_weights(rows.weights, in_class, balanced=question.balanced)

    def errors(formula: Formula, penalty: float = 1.0) -> float:
        costs = weights * np.where(in_class, 1.0, penalty)
        return float(costs[holds(formula, rows) != in_class].sum())

    constant = min(weights[in_class].sum(), weights[~in_class].sum())
    price = max(_WORTH_OF_A_LITERAL * constant, _LEAST_ROWS_FOR_A_LITERAL * weights.mean())
    best = min(
        formulas, key=lambda formula: errors(formula, question.penalty) + price * size(formula)
    )
    objective = Objective("errors", "min", errors(best), None)
    return Finding(formula=best, status="feasible", objective=objective, budget=size(best))


def _readable_letters(setting: Setting, in_class: NDArray[np.bool_]) -> Iterator[Literal]:
    """The model's tests, with a few sets of categories in place of a booster's hundreds.

    The best set for two classes is a run of the categories in order of their share of one class.
    """
    tests = Counter(letter.feature for letter in setting.letters)
    replaced = set()
    for feature in setting.features:
        known = feature.categories
        if known is None or tests[feature.name] <= 2 * len(known):
            continue
        replaced.add(feature.name)
        cells = setting.cells[:, setting.grid.position[feature.name]]
        axis = setting.grid.axes[setting.grid.position[feature.name]]
        counts = np.bincount(cells, minlength=axis.missing_cell + 1)
        shares = np.bincount(cells, in_class, len(counts)) / np.maximum(counts, 1)
        order = [i for i in np.argsort(shares[: len(known)], kind="stable") if counts[i]]
        sets = [[i] for i in order[1:-1]]
        for length in range(1, min(_MOST_CATEGORIES_NAMED, len(order) // 2) + 1):
            sets += [order[:length], order[-length:]]
        for members in sets:
            values = tuple(known[i] for i in sorted(members))
            test = Literal(feature.name, "in", values)
            yield test if values[1:] else replace(test, op="==", value=values[0])
    yield from (letter for letter in setting.letters if letter.feature not in replaced)

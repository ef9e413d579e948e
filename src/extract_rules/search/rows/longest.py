"""The paper's maximal left weak rule, on rows."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from extract_rules.logic.formulas import Formula, Or, groups, map_literals
from extract_rules.logic.literals import Linear, Literal, columns_of
from extract_rules.logic.table import Table, holds
from extract_rules.problem.setting import Setting
from extract_rules.search.finding import Finding
from extract_rules.search.finish import printer
from extract_rules.search.longest.answer import longest_left
from extract_rules.search.longest.conditions import is_nontrivial
from extract_rules.search.longest.vocabulary import Input
from extract_rules.search.question import Question
from extract_rules.search.rows.row_question import RowQuestion
from extract_rules.trees.possible import Possible
from rule_solvers.clock import Clock

_ROWS_PER_ROUND = 4
_SECONDS_TO_SHORTEN = 1.0


def longest_on_rows(on_rows: RowQuestion, question: Question, clock: Clock) -> Finding:
    """The rule must cover the rows of the class, and be non-trivial on every possible input."""
    setting, rows = on_rows.setting, on_rows.rows
    space = partial(Possible, setting.features, setting.assumptions.theory, _with_gaps(setting))
    escape = partial(_uncovered, rows.take(setting.mask(on_rows.target)))
    finding = longest_left(space(clock), on_rows.letters, escape, question, clock)
    possible = space(Clock(_SECONDS_TO_SHORTEN))
    shortened = printer(setting, question, exact_values=False)
    if finding.formula is None or _is_nontrivial(
        possible, map_literals(finding.formula, shortened)
    ):
        return finding
    return replace(finding, exact_values=True)


def _with_gaps(setting: Setting) -> set[str]:
    """A rule on rows speaks of missing values only in the columns where the rows have some."""
    return {
        name
        for index, axis in enumerate(setting.grid.axes)
        if not isinstance(axis.subject, Linear)
        and (setting.cells[:, index] == axis.missing_cell).any()
        for name in columns_of(axis.subject)
    }


def _uncovered(class_rows: Table, formula: Or) -> list[Input]:
    missed = np.flatnonzero(~holds(formula, class_rows))
    spread = missed[:: 1 + len(missed) // _ROWS_PER_ROUND]
    return [partial(_holds_on, class_rows.take(np.array([row]))) for row in spread]


def _holds_on(row: Table, literal: Literal) -> bool:
    return bool(holds(literal, row)[0])


def _is_nontrivial(possible: Possible, formula: Formula) -> bool:
    """Short decimals can merge two thresholds, or cross one of the theory's."""
    try:
        return is_nontrivial(possible, list(groups(formula)))
    except TimeoutError:
        return False

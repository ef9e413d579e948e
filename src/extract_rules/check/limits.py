"""Whether a rule keeps to the limits that it records, judged from its printed values."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic import formulas
from extract_rules.logic.measure import row_weights
from extract_rules.logic.rule_record import RuleRecord
from extract_rules.logic.table import Table, each_holds, holds
from extract_rules.wording import counted, number_text, quoted

_ROUNDING = 2**-29
"""The searches may round each weight by this share of the total."""


@dataclass(frozen=True)
class Weighted:
    """A rule's figures under its own weights."""

    covered: float
    missed: float
    admitted: float
    slack: float
    """How far the search's figures may be from these."""

    @property
    def errors(self) -> float:
        return self.missed + self.admitted


def weighted(rule: RuleRecord, rows: Table, in_class: NDArray[np.bool_]) -> Weighted:
    assert rule.formula is not None
    language, selected = rule.language, holds(rule.formula, rows)
    given = None if language.weights is None else rows.weights
    weights = row_weights(given, in_class, balanced=language.balanced)
    sides = selected & in_class, ~selected & in_class, selected & ~in_class
    covered, missed, admitted = (float(weights[side].sum()) for side in sides)
    slack = len(rows) * float(weights.sum()) * _ROUNDING if language.is_weighted else 0.0
    return Weighted(covered, missed, admitted, slack)


def limit_broken(rule: RuleRecord, rows: Table | None, in_class: NDArray[np.bool_]) -> str | None:
    """What the rule does against its limits, if anything. Those on rows need the `rows`."""
    language, formula = rule.language, rule.formula
    if formula is None:
        return None
    for name in set(formulas.columns(formula)).intersection(language.exclude):
        return f"tests the excluded column {quoted(name)}"
    terms = formulas.groups(formula)
    if language.max_term_size and max(map(len, terms), default=0) > language.max_term_size:
        return f"has a term of more than {counted(language.max_term_size, 'literal')}"
    for literal in formulas.literals(formula) if language.cuts == "round" else ():
        if literal.is_threshold and float(f"{literal.threshold:.1e}") != literal.threshold:
            return f"has the threshold {number_text(literal.threshold)}, which is not round"
    if rows is None:
        return None
    if language.min_support is not None:
        held = each_holds([formulas.And(term) for term in terms], rows)
        if any(inside.sum() < language.min_support for inside in held):
            return f"has a term that holds on fewer than {counted(language.min_support, 'row')}"
    if language.min_precision is not None:
        found = weighted(rule, rows, in_class)
        needed = language.min_precision * (found.covered + found.admitted)
        if found.covered + found.slack < needed * (1 - 1e-12):
            return f"has a precision below {100 * language.min_precision:g}%"
    return None

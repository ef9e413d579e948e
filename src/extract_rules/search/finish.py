"""Give a finding its printed values, and make it a rule."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic import formulas
from extract_rules.logic.formulas import Formula
from extract_rules.logic.literals import Literal, Subject, columns_of
from extract_rules.logic.measure import widest_first
from extract_rules.logic.rule_record import Provenance, RuleRecord, rounds_upward
from extract_rules.logic.table import Table, is_missing
from extract_rules.problem.setting import Setting
from extract_rules.search.finding import Finding
from extract_rules.search.language import language_of, limit_notes
from extract_rules.search.question import Question
from extract_rules.trees.decimals import (
    beside,
    cutting_like,
    decimal_places,
    in_order,
    indistinguishable,
    plainly_beside,
)
from extract_rules.trees.target import Target
from extract_rules.version import __version__

_ROUNDING = 1e-6


def as_rule(
    setting: Setting, question: Question, target: Target, finding: Finding, seconds: float
) -> RuleRecord:
    """The finding with the values that are printed, measured on the rows, and not yet checked."""
    printed = printer(setting, question, exact_values=finding.exact_values)
    language = language_of(setting, question)
    formula, measured = finding.formula, None
    if formula is not None:
        formula = formulas.map_literals(formula, printed)
        if setting.rows is not None:
            formula, measured = widest_first(
                formula, finding.form, setting.rows, setting.mask(target)
            )
    return RuleRecord(
        label=target.label,
        target=target.name,
        kind=question.kind,
        scope=question.scope,
        form=finding.form,
        formula=formula,
        status=finding.status,
        objective=finding.objective,
        lower_bound=finding.lower_bound,
        assumptions=setting.assumptions,
        provenance=Provenance(
            version=__version__,
            model_hash=setting.model_hash,
            rows_hash=setting.rows_hash,
            seed=question.seed,
            explains="model" if setting.model.surrogacy is None else "surrogate",
        ),
        language=language,
        clash=finding.clash,
        budget=finding.budget,
        coverage=measured,
        support=finding.support,
        alternatives=tuple(
            replace(other, term=tuple(map(printed, other.term)))
            for other in finding.alternatives
            if len(other.term) <= (language.max_term_size or math.inf)
        ),
        unminimised_log10=target.formula_log10(),
        notes=finding.notes + limit_notes(language, question, setting.assumptions.theory),
        maybe_boolean=() if formula is None else maybe_boolean(setting, formula),
        seconds=seconds,
        _never_holds=finding.never_holds,
    )


def printer(
    setting: Setting, question: Question, *, exact_values: bool
) -> Callable[[Literal], Literal]:
    features = {feature.name: feature for feature in setting.features}
    rows = setting.rows if question.scope == "data" else None
    theory = setting.assumptions.theory
    integers = theory.integers
    dummies = {name for group in theory.one_hot for name in group.columns}
    lines = (line for line in theory.statements if line.source != "marker")
    stated = {name for line in lines for name in formulas.columns(line.formula)}

    @cache
    def has_gaps(subject: Subject) -> bool:
        if rows is None:
            return any(map(setting.assumptions.has_gaps, columns_of(subject)))
        return bool(is_missing(rows.values(subject)).any())

    @cache
    def ascending(table: Table, subject: Subject) -> NDArray[np.float64]:
        return in_order(table.values(subject))

    @cache
    def shortened(table: Table, subject: Subject, threshold: float) -> float:
        return cutting_like(threshold, ascending(table, subject), whole=subject not in dummies)

    def shown(literal: Literal, name: str) -> float:
        upward = rounds_upward(literal, question.kind)
        if upward is None or name in integers:
            return indistinguishable(literal.threshold, features[name])
        # The printed rule must hold on the same rows, and none of its ranges may close up.
        cuts = setting.grid.axis(literal).cuts
        kept = [
            cuts[cuts > literal.threshold],
            np.nextafter(cuts[cuts < literal.threshold], math.inf),
        ]
        if setting.rows is not None:
            kept.append(ascending(setting.rows, name))
        apart = literal.threshold, features[name], np.sort(np.concatenate(kept))
        if name in stated or name in dummies:
            # A wider step could leave no input that the theory allows.
            return beside(*apart, upward=upward)
        return plainly_beside(*apart, decimal_places(cuts), upward=upward)

    @cache
    def printed(literal: Literal) -> Literal:
        if question.cuts == "round" or (question.cuts == "data" and exact_values):
            pass
        elif literal.is_threshold and rows is not None and not exact_values:
            short = shortened(rows, literal.feature, literal.threshold)
            literal = replace(literal, value=short, shown=None)
        elif literal.is_threshold and isinstance(literal.feature, str):
            short = shown(literal, literal.feature)
            literal = replace(literal, shown=None if short == literal.value else short)
        # Where nothing is missing the model's routing of gaps is noise, and is not printed.
        return literal if has_gaps(literal.feature) else replace(literal, missing=False)

    return printed


def maybe_boolean(setting: Setting, formula: Formula) -> tuple[str, ...]:
    def is_binary(name: str) -> bool:
        axis = grid.axes[grid.position[name]]
        if axis.categories is not None:
            return False
        if setting.rows is not None:
            column = setting.rows.columns[name]
            return bool(((column == 0) | (column == 1) | np.isnan(column)).all())
        # The libraries part 0 from 1 at either value, or halfway.
        return all(
            0 <= cut < 1 and min(cut, abs(cut - 0.5), 1 - cut) < _ROUNDING for cut in axis.cuts
        )

    grid = setting.grid
    return tuple(filter(is_binary, formulas.columns(formula)))

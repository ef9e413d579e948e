"""Give a finding its printed values, check it from those values alone, and make it a rule."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import SelfCheckError
from extract_rules.logic import formulas
from extract_rules.logic.formulas import Formula
from extract_rules.logic.literals import Literal, Subject
from extract_rules.logic.measure import coverage
from extract_rules.logic.rules import Provenance, Rule, Scope
from extract_rules.logic.table import Table, each_holds, holds, is_missing
from extract_rules.minimize.decimals import cutting_like, in_order, indistinguishable
from extract_rules.minimize.finding import Finding
from extract_rules.minimize.question import Question
from extract_rules.minimize.setting import Setting
from extract_rules.trees.class_size import class_formula_log10
from extract_rules.version import __version__


def checked_rule(
    setting: Setting, question: Question, label: int, finding: Finding, seconds: float
) -> Rule:
    """The finding as a rule. Raises SelfCheckError unless the rows bear out all that it claims."""
    printed = _printer(setting, question.scope, finding.exact_values)
    formula, measured = finding.formula, None
    if formula is not None:
        formula = formulas.map_literals(formula, printed)
        if setting.rows is not None:
            if finding.form != "any":
                formula = _widest_first(formula, setting.rows)
            measured = coverage(formula, finding.form, setting.rows, setting.predicted == label)
    rule = Rule(
        label=setting.ensemble.classes[label],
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
        budget=finding.budget,
        coverage=measured,
        support=finding.support,
        alternatives=tuple(
            replace(other, term=tuple(map(printed, other.term))) for other in finding.alternatives
        ),
        unminimised_log10=class_formula_log10(setting.ensemble, label),
        notes=finding.notes,
        seconds=seconds,
    )
    _check_claim(setting, rule, label)
    _check_figures(rule)
    return rule


def _printer(setting: Setting, scope: Scope, exact_values: bool) -> Callable[[Literal], Literal]:
    features = {feature.name: feature for feature in setting.ensemble.features}
    rows = setting.rows if scope == "data" else None

    @cache
    def has_gaps(subject: Subject) -> bool:
        if rows is None:
            return setting.assumptions.allow_missing
        return bool(is_missing(rows.values(subject)).any())

    @cache
    def ascending(table: Table, subject: Subject) -> NDArray[np.float64]:
        return in_order(table.values(subject))

    @cache
    def printed(literal: Literal) -> Literal:
        if literal.is_threshold and rows is not None and not exact_values:
            short = cutting_like(literal.threshold, ascending(rows, literal.feature))
            literal = replace(literal, value=short, shown=None)
        elif literal.is_threshold and isinstance(literal.feature, str):
            short = indistinguishable(literal.threshold, features[literal.feature])
            literal = replace(literal, shown=None if short == literal.value else short)
        # Where nothing is missing the model's routing of gaps is noise, and is not printed.
        return literal if has_gaps(literal.feature) else replace(literal, missing=False)

    return printed


def _widest_first(formula: Formula, rows: Table) -> Formula:
    """Terms that cover most first; clauses that shut out most first."""
    if isinstance(formula, Literal):
        return formula
    sign = -1 if isinstance(formula, formulas.Or) else 1
    widths = [sign * np.count_nonzero(inside) for inside in each_holds(formula.parts, rows)]
    return type(formula)(tuple(formula.parts[i] for i in np.argsort(widths, kind="stable")))


def _check_claim(setting: Setting, rule: Rule, label: int) -> None:
    if setting.rows is None or rule.formula is None:
        return
    in_scope = setting.in_space if rule.scope == "space" else np.ones(len(setting.rows), bool)
    in_class = setting.predicted == label
    promises_inside = rule.kind in ("strong", "right")
    promises_outside = rule.kind in ("strong", "left")
    # Where the coverage shows no error at all, a long rule need not be evaluated again.
    flawless = rule.coverage is not None and rule.coverage.errors == 0
    claims = [] if flawless else [(rule.formula, promises_outside)]
    claims += [(formulas.And(other.term), False) for other in rule.alternatives]
    for formula, must_cover in claims:
        selected = holds(formula, setting.rows)
        wrong = (selected & ~in_class & promises_inside) | (~selected & in_class & must_cover)
        if (wrong & in_scope).any():
            row = int(np.flatnonzero(wrong & in_scope)[0])
            raise SelfCheckError(f"the {rule.kind} rule for {rule.label!r} is wrong on row {row}")


def _check_figures(rule: Rule) -> None:
    objective, size = rule.objective, rule.size
    if size is None:
        return
    actual = {"literals": size, "terms": len(rule.terms or rule.clauses or ())}
    if rule.coverage is not None:
        actual |= {"errors": rule.coverage.errors, "covered": rule.coverage.covered}
    value = actual.get(objective.name)
    sign = 1 if objective.sense == "min" else -1
    consistent = (
        value is not None
        and objective.value == value
        and (objective.bound is None or sign * objective.bound <= sign * value)
        and (rule.status != "optimal" or objective.bound == value)
        and (rule.lower_bound or 0) <= size
        and (rule.budget is None or size <= rule.budget)
    )
    if not consistent:
        raise SelfCheckError(
            f"the rule for {rule.label!r} has {size} literals, which does not fit its reported "
            f"{objective} and status {rule.status}"
        )

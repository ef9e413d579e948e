"""A search's answer, before it is checked and made into a rule."""

from __future__ import annotations

from dataclasses import dataclass

from extract_rules.logic import formulas
from extract_rules.logic.formulas import Formula
from extract_rules.logic.kinds import Form, Status
from extract_rules.logic.rule_record import Alternative, Objective
from extract_rules.search.question import Question


@dataclass(frozen=True, kw_only=True)
class Finding:
    """The fields are as in `RuleRecord`. Literals are the model's letters or their negations."""

    formula: Formula | None
    status: Status
    objective: Objective
    lower_bound: int | None = None
    form: Form = "dnf"
    budget: int | None = None
    support: float | None = None
    alternatives: tuple[Alternative, ...] = ()
    notes: tuple[str, ...] = ()
    clash: tuple[int, int] | None = None
    never_holds: bool = False
    exact_values: bool = False
    """Keep the thresholds as they are, where shorter decimals would change what is claimed."""


def smallest(formula: Formula | None, bound: int, question: Question) -> Finding:
    """The finding of a minimisation that reached `formula`, if any, and proved `bound`.

    This is the one place that turns a bound into a status, `max_size` included.
    """
    limit = question.max_size
    if formula is not None and limit is not None and formulas.size(formula) > limit:
        formula = None
    counts_literals = question.objective == "literals"
    value = None
    if formula is not None:
        value = formulas.size(formula) if counts_literals else len(formulas.groups(formula))
    status: Status
    notes: tuple[str, ...] = ()
    if value is not None:
        status = "optimal" if value == bound else "feasible"
    elif limit is not None and bound > limit:
        status = "none"
        shape = (
            "term"
            if question.weak
            else {"any": "formula"}.get(question.form, question.form.upper())
        )
        tests = "the model's" if question.cuts == "model" else "the allowed"
        notes = (f"No {shape} of {tests} tests does it within the size limit of {limit}.",)
    else:
        status = "unknown"
    return Finding(
        formula=formula,
        status=status,
        objective=Objective(question.objective, "min", value, bound),
        lower_bound=bound if counts_literals else None,
        form=question.form,
        notes=notes,
    )


def impossible(reason: str) -> Finding:
    """Proved: there is no such rule. `reason` is a sentence that names any restriction."""
    objective = Objective("literals", "min", None, None)
    return Finding(formula=None, status="none", objective=objective, notes=(reason,))

"""Check a decision list against a model, on rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from extract_rules.check.verdicts import Check
from extract_rules.errors import InputError
from extract_rules.jobs.lists.measure import trial
from extract_rules.jobs.lists.record import ListRecord
from extract_rules.jobs.verify.drift import Drift
from extract_rules.logic.formulas import dnf
from extract_rules.logic.rule_record import TargetName
from extract_rules.logic.syntax.names import check_against
from extract_rules.problem.input_space import narrowed
from extract_rules.problem.outputs import outputs_of
from extract_rules.problem.preparation import prepare
from extract_rules.search.question import Question
from extract_rules.search.rows.lists import weights_for
from extract_rules.wording import percent

_ROUNDING = 1e-9


def check_list(
    model: Any, data: Any, found: ListRecord, options: Mapping[str, Any], min_fidelity: float | None
) -> Check:
    """It holds if it does as well as it recorded, or reaches `min_fidelity`."""
    if data is None or options.get("weak") or options.get("scope") == "space":
        raise InputError(
            "a list claims only its fidelity on rows: give `data`, and no `weak` or `scope`"
        )
    if "versus" in found.asked and "versus" not in options:
        raise InputError(f"the list says {found.words}: give the second model as `versus`")
    recorded = {"vote": found.assumptions.vote, **found.asked}
    if model is not None:
        recorded.pop("predictions", None)
    problem = prepare(model, data, recorded | dict(options), needs_range=False)
    outputs = outputs_of(problem, found.asked.get("label"), found.asked.get("bands", ()))
    setting, terms = problem.setting, [case.term for case in found.cases]
    check_against(dnf(terms), setting.features, "the list")
    if found.assumptions.where is not None:
        setting = narrowed(setting, found.assumptions.where)
    if bool(found.classes) != bool(outputs.labels):
        raise InputError(
            "one of the list and the model gives classes, and the other numbers: give the list's "
            "own model"
        )
    assert setting.rows is not None
    answers, said = [x.answer for x in (*found.cases, found.otherwise)], outputs.of(setting.rows)
    # A black box knows only the classes that it gave these rows.
    labels = tuple(
        dict.fromkeys([*outputs.labels, *([None] * bool(found.classes)), *found.classes])
    )
    weights = weights_for(setting, said, Question(balanced=found.language.balanced))
    if found.language.weights is not None and setting.rows.weights is None and min_fidelity is None:
        raise InputError("the list's loss is by weight: add the same `weights`")
    seen = trial(terms, answers, setting.rows, said, labels, weights)  # type: ignore[arg-type]
    most = found.loss if min_fidelity is None else 1 - min_fidelity
    errors = seen.rows - sum(case.agreeing or 0 for case in seen.cases)
    note = (
        f"It explains {percent(max(0, 1 - seen.loss))} of the variance on {seen.rows:,} rows, "
        f"against a goal of {percent(1 - most)}."
    )
    then = found.holdout.cases if found.holdout else (*found.cases, found.otherwise)
    is_new = found.provenance.rows_hash not in (None, setting.rows_hash)
    return Check(
        drift=Drift.of_list(then, seen.cases, was_fitted=not found.holdout) if is_new else None,
        label=True,
        target=TargetName(f"the list for {found.words}"),
        kind="approximate",
        scope="data",
        formula=dnf(terms),
        assumptions=found.assumptions,
        status="holds" if seen.loss <= most + _ROUNDING else "refuted",
        rows=seen.rows,
        errors=errors if found.classes else None,
        min_fidelity=min_fidelity,
        notes=() if found.classes else (note,),
        is_list=True,
    )

"""Rules that are fitted to drawn rows. They prove nothing, and their figures are estimates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from extract_rules.jobs.drawing import Drawn
from extract_rules.jobs.options import Running
from extract_rules.jobs.rules.searches import Progress, search_targets
from extract_rules.logic.measure import widest_first
from extract_rules.logic.rule_record import Objective, RuleRecord
from extract_rules.search.question import Question
from extract_rules.trees.target import Target

LITTLE_SUPPORT = 0.25
_SIZE_BESIDE_A_PROOF, _PENALTY_BESIDE_A_PROOF = 6, 15.0
_LEAST_PRECISION = 0.9


def typical_rules(
    drawn: Drawn,
    question: Question,
    targets: Sequence[Target],
    running: Running,
    progress: Progress | None = None,
    seconds: float | None = None,
) -> tuple[list[list[RuleRecord]], bool]:
    """As `search_targets`, for a question about rows."""
    found, interrupted = search_targets(
        drawn.setting, question, targets, running, progress, seconds
    )
    pairs = zip(targets, found, strict=True)
    return [[_estimated(rule, drawn, target) for rule in its] for target, its in pairs], interrupted


def with_typical(
    rule: RuleRecord,
    drawn: Drawn,
    asked: Question,
    target: Target,
    running: Running,
    seconds: float,
) -> RuleRecord:
    """A proved right rule, and beside it a short rule that nearly always holds, if there is one."""
    question = Question(
        budget=_SIZE_BESIDE_A_PROOF,
        knee=True,
        penalty=_PENALTY_BESIDE_A_PROOF,
        exclude=asked.exclude,
        max_term_size=asked.max_term_size,
        seed=asked.seed,
    )
    [[short]], _ = typical_rules(drawn, question, [target], running, seconds=seconds)
    seen = short.coverage
    if seen is None or (seen.precision or 0) < _LEAST_PRECISION:
        return rule
    return replace(rule, typical=short) if (seen.recall or 0) > (rule.support or 0) else rule


def _estimated(rule: RuleRecord, drawn: Drawn, target: Target) -> RuleRecord:
    """What was proved of the drawn rows says nothing of real ones, and is dropped."""
    formula, seen = rule.formula, None
    if formula is not None:
        formula, seen = widest_first(formula, rule.form, drawn.second, target.mask(drawn.second))
    name, sense = rule.objective.name, rule.objective.sense
    value = rule.size if name == "literals" or seen is None else getattr(seen, name)
    return replace(
        rule,
        scope="typical",
        formula=formula,
        coverage=seen,
        status="unknown" if formula is None else "feasible",
        objective=Objective(name, sense, value, None),
        lower_bound=None,
        clash=None,
        provenance=replace(rule.provenance, rows_hash=None),
        notes=(*(() if formula is None else rule.notes), *drawn.notes),
    )

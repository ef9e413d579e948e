"""The check that every search's result passes before anyone sees it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from extract_rules.check.claims import Claim, UnconfirmedError
from extract_rules.check.limits import limit_broken, weighted
from extract_rules.check.proofs import Prover
from extract_rules.check.refuter import Refuter
from extract_rules.check.sampling import telling_inputs
from extract_rules.errors import SelfCheckError
from extract_rules.logic.formulas import And
from extract_rules.logic.rule_record import RuleRecord
from extract_rules.options import as_flags
from extract_rules.problem.setting import Setting
from extract_rules.trees.target import Target, on_trees
from rule_solvers.clock import Clock, check_time

_LEAST_SECONDS = 2.0
_NOT_REPLAYED = as_flags(
    "The search found no input against it, but its proof was not replayed. Raise `time_limit`, or "
    "save the rule and run `extract-rules verify`."
)


def check_result(
    setting: Setting, rule: RuleRecord, target: Target, clock: Clock, prover: Prover | None = None
) -> RuleRecord:
    """Raise SelfCheckError unless the rule's printed values bear out all that it claims.

    Returns the rule without what there was no time to confirm on every input.
    """
    if rule.formula is None:
        return rule
    _check_figures(setting, rule, target)
    if breach := limit_broken(rule, setting.rows, setting.mask(target)):
        raise SelfCheckError(f"the rule for {rule.label!r} {breach}")
    claims = [Claim(And(other.term), "right", target) for other in rule.alternatives]
    # Where the coverage shows no error on the rows, a long rule need not be evaluated again.
    flawless = rule.scope == "data" and rule.coverage is not None and rule.coverage.errors == 0
    if rule.kind != "approximate" and not flawless:
        claims.insert(0, Claim(rule.formula, rule.kind, target))
    for claim in claims:
        _check_rows(setting, rule, claim)
    if rule.scope == "data":
        return rule
    second_method = Refuter(setting, on_trees(target), prover)
    settled = []
    # A named function may overflow on the far-flung inputs that are tried.
    with np.errstate(all="ignore"):
        for claim in claims:
            # The rule itself may take all the time that is left, and the longer terms only some.
            if claim is claims[0] or claim is claims[1]:
                seconds = max(_LEAST_SECONDS, rule.seconds or 0.0)
                share = min(1.0, seconds / max(clock.remaining, 1e-9))
                part = clock.share(1.0 if claim is claims[0] else share)
            if claim is claims[0] or not part.expired:
                sample = replace(setting, rows=telling_inputs(setting, claim.formula))
                _check_rows(sample, rule, claim)
            with suppress(TimeoutError):
                check_time(part)
                with suppress(UnconfirmedError):
                    _check_rows(replace(setting, rows=second_method(claim, part)), rule, claim)
                settled.append(claim)
    proved = [claim.formula for claim in settled]
    rule = replace(rule, alternatives=tuple(x for x in rule.alternatives if And(x.term) in proved))
    if rule.kind == "approximate" or rule.formula in proved:
        return rule
    return replace(rule, replayed=False, status="feasible", notes=(*rule.notes, _NOT_REPLAYED))


def _check_rows(setting: Setting, rule: RuleRecord, claim: Claim) -> None:
    if setting.rows is None:
        return
    wrong = claim.broken_on(setting.rows)
    if rule.scope == "space":
        wrong &= setting.in_space
    if wrong.any():
        values = {name: x.tolist()[0] for name, x in setting.rows.take(wrong).columns.items()}
        raise SelfCheckError(
            f"the {claim.kind} rule for {rule.label!r} is wrong on the input {values}"
        )


def _check_figures(setting: Setting, rule: RuleRecord, target: Target) -> None:
    objective, size = rule.objective, rule.size
    if size is None:
        return
    actual: dict[str, float] = {"literals": size, "terms": len(rule.terms or rule.clauses or ())}
    if rule.coverage is not None:
        actual |= {"errors": rule.coverage.errors, "covered": rule.coverage.covered}
    value = actual.get(objective.name)
    if rule.language.is_weighted and objective.name in ("errors", "covered"):
        assert setting.rows is not None
        found = weighted(rule, setting.rows, setting.mask(target))
        value = found.errors if objective.name == "errors" else found.covered
        if abs(value - (objective.value or 0)) <= found.slack:
            value = objective.value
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

"""Holdout certificates for rules, and the choice of the smallest rule that earns one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.certificates import Certificate, Measure, Reference
from extract_rules.logic.measure import coverage
from extract_rules.logic.rule_record import Coverage, RuleRecord
from extract_rules.pac.certificates import balanced_certificate, holdout_certificate, withheld
from extract_rules.pac.holdout import Holdout


@dataclass(frozen=True, eq=False, kw_only=True)
class HoldoutTest:
    """Tests the rules of one class on a holdout, within the class's share of δ."""

    holdout: Holdout
    in_class: NDArray[np.bool_]
    against: Reference
    epsilon: float | None
    delta: float
    shared_among: float
    """How many tests, this one included, have an equal share of δ."""

    def certify_each(self, rules: Sequence[RuleRecord]) -> list[RuleRecord]:
        """The rules with certificates that all hold at once, so that any of them may be picked."""
        share = self.delta / self.shared_among / max(1, sum(x.size is not None for x in rules))
        return [self._certified(rule, share) for rule in rules]

    def smallest_certified(self, frontier: Sequence[RuleRecord]) -> RuleRecord:
        """The first rule of a frontier that is certified, or else the one that comes nearest."""
        candidates = _promising(frontier, self.epsilon or 0.0)
        if not candidates:
            return frontier[-1]
        # The jth smallest gets a share in proportion to 1 / j, since small rules are the point.
        weights = 1 / np.arange(1, len(candidates) + 1)
        shares = self.delta / self.shared_among * weights / weights.sum()
        tested = list(map(self._certified, candidates, shares.tolist()))
        tried = f"{len(tested)} candidate{'s' * (len(tested) != 1)} tested"
        passed = [rule for rule in tested if rule.certificate and rule.certificate.certified]
        if passed:
            chosen, note = passed[0], f"This is the smallest rule certified, of {tried}."
        else:
            chosen = min(tested, key=_bound)
            note = f"No rule was certified, of {tried}. This one came nearest."
        return replace(chosen, notes=(*chosen.notes, note))

    def _certified(self, rule: RuleRecord, share: float) -> RuleRecord:
        if rule.formula is None:
            return rule
        measured = coverage(rule.formula, rule.form, self.holdout.rows, self.in_class)
        return replace(rule, holdout=measured, certificate=self._judge(rule, measured, share))

    def _judge(self, rule: RuleRecord, measured: Coverage, share: float) -> Certificate:
        measure = _measure(rule)
        sides = _errors(measure, measured)
        earn = partial(holdout_certificate, *sides[0], measure=measure)
        if measure == "balanced error":
            earn = partial(balanced_certificate, (sides[0], sides[1]))
        certificate = earn(
            epsilon=self.epsilon,
            delta=self.delta,
            delta_spent=share,
            distribution=self.holdout.distribution,
        )
        certificate = replace(certificate, against=self.against, unseen=self.holdout.unseen)
        certificate = with_context(certificate, measured)
        objection = self.holdout.objection
        return certificate if objection is None else withheld(certificate, objection)


def with_context(certificate: Certificate, measured: Coverage) -> Certificate:
    """Add the figures that show whether a small error is an achievement."""
    minority = min(measured.class_rows, measured.rows - measured.class_rows)
    constant = {"disagreement": minority / max(1, measured.rows), "balanced error": 0.5}
    return replace(
        certificate,
        precision=measured.precision,
        recall=measured.recall,
        constant_error=constant.get(certificate.measure) if measured.rows else None,
    )


def _measure(rule: RuleRecord) -> Measure:
    """The error that the rule was sought to avoid."""
    is_approximate = rule.kind == "approximate"
    if rule.kind == "right" or (is_approximate and rule.language.min_precision is not None):
        return "1 - precision"
    if rule.kind == "left":
        return "1 - recall"
    return "balanced error" if rule.language.balanced else "disagreement"


def _errors(measure: Measure, seen: Coverage) -> list[tuple[int, int]]:
    """Each rate that the measure is the mean of, as errors and the rows that they are among."""
    missed = seen.class_rows - seen.covered, seen.class_rows
    return {
        "disagreement": [(seen.errors, seen.rows)],
        "1 - precision": [(seen.wrongly_covered, seen.covered + seen.wrongly_covered)],
        "1 - recall": [missed],
        "balanced error": [missed, (seen.wrongly_covered, seen.rows - seen.class_rows)],
    }[measure]


def _promising(frontier: Sequence[RuleRecord], epsilon: float) -> list[RuleRecord]:
    """The rules worth a share of δ. The holdout must have no say in this."""
    found = [(rule, rule.coverage) for rule in frontier if rule.size is not None and rule.coverage]
    promising = [rule for rule, measured in found if _is_promising(rule, measured, epsilon)]
    return promising or [rule for rule, _ in found[-1:]]


def _is_promising(rule: RuleRecord, measured: Coverage, epsilon: float) -> bool:
    measure = _measure(rule)
    if measure in ("1 - precision", "1 - recall") and not rule.size:
        return False  # A constant keeps a one-sided promise by saying nothing.
    rates = [errors / max(1, rows) for errors, rows in _errors(measure, measured)]
    return sum(rates) <= epsilon * len(rates)


def _bound(rule: RuleRecord) -> float:
    bound = None if rule.certificate is None else rule.certificate.bound
    return 1.0 if bound is None else bound

"""What a rule about a surrogate says about the black box behind it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.certificates import Certificate
from extract_rules.logic.claims import broken
from extract_rules.logic.formulas import Formula, columns
from extract_rules.logic.literals import Value
from extract_rules.logic.measure import coverage
from extract_rules.logic.rule_record import RuleRecord
from extract_rules.logic.table import Table, holds
from extract_rules.options import as_flags
from extract_rules.pac.certificates import withheld
from extract_rules.pac.holdout import Holdout, unexplained_repeats, without_rows
from extract_rules.pac.rule_certificates import with_context
from extract_rules.trees.model import Model, Surrogacy
from extract_rules.trees.predictor import Predictor

_LISTED = 10
_COLUMNS_SHOWN = 8


@dataclass(frozen=True, eq=False)
class RecordedTest:
    """A surrogate's holdout with the black box's answers, and rows to search that avoid it."""

    holdout: Holdout
    answers: NDArray[np.object_]
    rows: Table
    looks: float
    """Divides δ. Every tree was grown without the holdout, which only picked one of a sequence,
    so this tree's rules get the share of δ that the tree had."""


def recorded_test(model: Model, rows: Table, *, may_split: bool) -> RecordedTest | None:
    """None unless there is a stored holdout of which a search on these rows would know nothing."""
    surrogacy = model.surrogacy
    if surrogacy is None or surrogacy.holdout is None or surrogacy.certificate is None:
        return None
    stored, certificate = surrogacy.holdout, surrogacy.certificate
    places = np.array(stored.examples, dtype=np.intp)
    held = surrogacy.examples.take(places)
    if certificate.unseen and (rest := without_rows(rows, held)) is not None:
        if not may_split or rows.fingerprint() != stored.split_from:
            return None
        rows = rest
    elif unexplained_repeats(held, rows):
        return None
    answers = np.array(model.ensemble.classes, dtype=object)[surrogacy.answers[places]]
    looks = certificate.delta / (certificate.delta_spent or certificate.delta)
    return RecordedTest(Holdout(held, certificate.unseen), answers, rows, looks)


def relate_to_black_box(rule: RuleRecord, model: Model) -> RuleRecord:
    """Add the queried examples that contradict a rule, and any certificate that it inherits."""
    surrogacy, formula = model.surrogacy, rule.formula
    if surrogacy is None or formula is None or rule.target is not None:
        return rule
    label = model.ensemble.classes.index(rule.label)
    rule = _with_contradictions(rule, formula, model, surrogacy, label)
    certificate = surrogacy.certificate
    if certificate is None or rule.certificate is not None:
        return rule
    measured = coverage(formula, rule.form, surrogacy.examples, surrogacy.answers == label)
    inherited = with_context(replace(certificate, inherited=True), measured)
    if not certificate.certified:
        reason = f"the surrogate has no certificate to pass on ({certificate.reason})"
        return replace(rule, certificate=withheld(inherited, reason))
    obstacle = _obstacle(rule, formula, model, surrogacy, certificate, label)
    if obstacle is not None:
        return replace(rule, certificate=withheld(inherited, as_flags(obstacle)))
    return replace(rule, certificate=inherited)


def _obstacle(
    rule: RuleRecord,
    formula: Formula,
    model: Model,
    surrogacy: Surrogacy,
    certificate: Certificate,
    label: int,
) -> str | None:
    """Why the rule is not known to equal the surrogate wherever the distribution has weight."""
    if certificate.method == "exhaustive" and len(surrogacy.examples) == certificate.examples:
        predicted = Predictor(model.ensemble).on_rows(surrogacy.examples) == label
        if np.array_equal(holds(formula, surrogacy.examples), predicted):
            return None
    needs = "the surrogate's certificate passes only to a rule that equals it on every input"
    if rule.kind != "strong":
        return f"{needs}; a strong rule, or a holdout that the black box labels, is needed"
    if rule.scope == "data":
        rows = rule.provenance.rows_hash
        if rows is not None and rows == certificate.support_hash:
            return None
        return f"{needs}, and this one was checked on some rows; `scope='space'` is needed"
    if model.theory | rule.space.theory != model.theory:
        return f"{needs}, and this one assumes more than the surrogate's domain; leave that out"
    if any(x.accepts_missing and not rule.space.has_gaps(x.name) for x in model.ensemble.features):
        return f"{needs}, and its domain has missing values; `allow_missing` is needed"
    return None


def _with_contradictions(
    rule: RuleRecord, formula: Formula, model: Model, surrogacy: Surrogacy, label: int
) -> RuleRecord:
    examples = surrogacy.examples
    if not len(examples):
        return rule
    wrong = np.flatnonzero(broken(rule.kind, holds(formula, examples), surrogacy.answers == label))
    queried = f"the {len(examples):,} queried examples"
    if not len(wrong):
        note = f"The black box contradicts this rule on none of {queried}."
        return replace(rule, notes=(*rule.notes, note))
    classes = model.ensemble.classes
    listed = [
        f"It says {classes[surrogacy.answers[row]]} for {_example_text(examples, row, formula)}."
        for row in wrong[:_LISTED].tolist()
    ]
    note = f"The black box contradicts this rule on {len(wrong):,} of {queried}."
    return replace(rule, notes=(*rule.notes, note), contradictions=tuple(listed))


def _example_text(rows: Table, row: int, formula: Formula) -> str:
    """A narrow example in full; a wide one by its place in the tree file and the rule's columns."""
    is_narrow = len(rows.columns) <= _COLUMNS_SHOWN
    names = rows.columns if is_narrow else columns(formula)[:_COLUMNS_SHOWN]
    values = ", ".join(f"{name} = {_value_text(rows.columns[name][row])}" for name in names)
    return values if is_narrow else f"example {row}" + f", which has {values}" * bool(values)


def _value_text(value: Value | None) -> str:
    if value is None or value != value:
        return "missing"
    return f"{value:.15g}" if isinstance(value, float) else str(value)

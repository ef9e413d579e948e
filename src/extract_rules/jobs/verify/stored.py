"""What `verify` found, as JSON."""

from collections.abc import Sequence

from extract_rules.check.verdicts import Check
from extract_rules.documents import dumps
from extract_rules.logic.stored import StoredAssumptions, StoredFormula
from extract_rules.writing.rule_json import StoredTarget

FORMAT = "extract-rules-verdict/1"


def render(checks: Sequence[Check], status: str) -> str:
    records = [
        {
            "class": check.label,
            **({} if check.target is None else {"target": StoredTarget.of(check.target)}),
            "kind": check.kind,
            "scope": check.scope,
            "status": check.status,
            "formula": check.formula and StoredFormula.of(check.formula),
            "assumptions": StoredAssumptions.of(check.assumptions),
            "rows": check.rows,
            "errors": check.errors,
            **({} if check.min_fidelity is None else {"min_fidelity": check.min_fidelity}),
            "counterexample": check.counterexample,
            **({} if check.drift is None else {"drift": check.drift.as_stored()}),
            "notes": check.notes,
        }
        for check in checks
    ]
    return dumps({"format": FORMAT, "status": status, "checks": records})

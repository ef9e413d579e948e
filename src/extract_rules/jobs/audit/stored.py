"""What `audit` found, as JSON."""

from collections.abc import Sequence
from typing import Any

from extract_rules.documents import dumps
from extract_rules.jobs.audit.record import AuditCheck
from extract_rules.logic.rule_record import TargetName
from extract_rules.logic.space import Assumptions
from extract_rules.logic.stored import StoredAssumptions, StoredFormula
from extract_rules.writing import rule_json

FORMAT = "extract-rules-audit/1"


def render(
    checks: Sequence[AuditCheck],
    status: str,
    decision: TargetName,
    assumptions: Assumptions,
    notes: Sequence[str],
) -> str:
    records = [
        {
            "property": check.property,
            "columns": check.columns,
            "class": check.label,
            "claim": check.claim,
            "status": check.status,
            "pair": check.pair,
            "outcomes": check.outcomes,
            "replayed": check.replayed,
            "unusual": check.is_unusual,
            "row": check.row,
            "rows": check.rows,
            "rows_at_least": check.rows_at_least,
            "rows_examined": check.rows_examined,
            "rule": rule_json.embedded(check.rule),
            **_sizes(check),
            "notes": check.notes,
        }
        for check in checks
    ]
    return dumps(
        {
            "format": FORMAT,
            "status": status,
            "checks": records,
            "threshold": decision.threshold,
            "above": decision.above,
            "below": decision.below,
            "assumptions": StoredAssumptions.of(assumptions),
            "notes": notes,
        }
    )


def _sizes(check: AuditCheck) -> dict[str, Any]:
    if check.property == "groups":
        rates = [
            {
                "group": name,
                "rows": x.rows,
                "rate": x.share,
                "low": x.interval[0],
                "high": x.interval[1],
            }
            for name, x in check.rates
        ]
        proxies = [{"column": name, "closes": share} for name, share in check.proxies]
        return {"rates": rates, "ratio": check.ratio, "proxies": proxies}
    moves = [
        {"from": x.before, "to": x.after, "rows": x.rows, "gain": x.gain, "lose": x.lose}
        for x in check.moves
    ]
    condition = check.condition and {
        "formula": StoredFormula.of(check.condition.formula),
        "share": check.condition.share,
    }
    own = {"moves": moves} if check.property == "ignores" else {"worst": check.worst}
    return {**own, "estimate": check.estimate, "condition": condition}

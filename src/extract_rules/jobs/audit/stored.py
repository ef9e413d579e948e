"""What `audit` found, as JSON."""

import json
from collections.abc import Sequence
from typing import Any

from extract_rules.documents import dumps
from extract_rules.jobs.audit.record import AuditCheck
from extract_rules.logic.rule_record import RuleRecord, TargetName, as_rule_set
from extract_rules.logic.space import Assumptions
from extract_rules.logic.stored import StoredAssumptions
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
            "rule": None if check.rule is None else _as_stored(check.rule),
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


def _as_stored(rule: RuleRecord) -> Any:
    return json.loads(rule_json.render(as_rule_set(rule)))["rules"][0]

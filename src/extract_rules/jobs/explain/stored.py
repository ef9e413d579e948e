"""What `explain` found, as JSON."""

from typing import Any

from extract_rules.documents import dumps
from extract_rules.jobs.explain.record import Change, ExplanationsRecord, Reason
from extract_rules.logic.stored import StoredAssumptions, stored_term
from extract_rules.logic.table import plain_value
from extract_rules.writing.rule_json import StoredTarget, embedded

FORMAT = "extract-rules-explanations/1"


def render(result: ExplanationsRecord) -> str:
    nobody = result.no_change
    rows = [
        {
            "row": x.row,
            "id": x.id if x.id is None or plain_value(x.id) is not None else str(x.id),
            "class": x.label,
            "score": x.score,
            "reason": _reason(x.reason),
            "change": _change(x.change),
            "alternatives": list(map(_change, x.alternatives)),
        }
        for x in result.rows
    ]
    return dumps(
        {
            "format": FORMAT,
            "target": None if result.target is None else StoredTarget.of(result.target),
            "reference_rows": result.reference_rows,
            "holdout_rows": result.holdout_rows,
            "delta": result.delta,
            "to": result.to,
            "fixed": result.fixed,
            "actions": result.actions,
            "scored": result.scored,
            "cut_off": result.cut_off,
            "no_change": nobody and {**vars(nobody), "rule": embedded(nobody.rule)},
            "whole_numbers": result.whole_numbers,
            "assumptions": StoredAssumptions.of(result.assumptions),
            "provenance": result.provenance,
            "notes": result.notes,
            "rows": rows,
        }
    )


def _reason(reason: Reason | None) -> dict[str, Any] | None:
    if reason is None:
        return None
    return {
        "term": stored_term(reason.term),
        "adds": reason.adds,
        "keeps": reason.keeps,
        "keeps_at_least": reason.keeps_at_least,
        "sure": reason.sure,
        "lower_bound": reason.lower_bound,
        "left_out": reason.left_out,
    }


def _change(change: Change) -> dict[str, Any]:
    return {
        "values": change.values,
        "reach": {edit.name: edit.reach for edit in change.edits if edit.reach},
        "until": {edit.name: edit.until for edit in change.edits if edit.until is not None},
        "class": change.label,
        "score": change.score,
        "size": change.size,
        "lower_bound": change.lower_bound,
        "status": change.status,
        "nearest": change.nearest,
        "unusual": change.is_unusual,
        "lasts": change.lasts,
        "window": change.is_window,
        "quirk": change.is_quirk,
        "cost": change.cost,
        "cost_bound": change.cost_bound,
    }

"""The audit that users hold."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from extract_rules.check.verdicts import worst_status
from extract_rules.jobs.audit import page, stored, text
from extract_rules.jobs.audit.record import AuditCheck, AuditStatus
from extract_rules.logic.features import Feature
from extract_rules.logic.rule_record import TargetName
from extract_rules.logic.space import Assumptions
from extract_rules.writing import sentences
from extract_rules.writing.markup import Content
from extract_rules.writing.result import Result


@dataclass(frozen=True, repr=False)
class Audit(Result):
    """What `audit` found, with a check for each property. It is true only if all of them hold."""

    checks: tuple[AuditCheck, ...]
    assumptions: Assumptions
    notes: tuple[str, ...] = ()
    _decision: TargetName = field(default=TargetName(""))
    _features: tuple[Feature, ...] = field(default=(), compare=False)
    _lacks_proof: bool = field(default=False, compare=False)

    @property
    def status(self) -> AuditStatus:
        """The worst outcome of any check: "refuted", "unknown", "holds", and last "measured"."""
        claims = [check.status for check in self.checks if check.status != "measured"]
        return worst_status(claims) if claims else "measured"

    def to_json(self) -> str:
        """The text of an `extract-rules-audit/1` file."""
        parts = self.checks, self.status, self._decision, self.assumptions, self.notes
        return stored.render(*parts)

    def __bool__(self) -> bool:
        return self.status in ("holds", "measured")

    def __repr__(self) -> str:
        return f"<Audit: {self.status}>"

    def _text(self, *, complete: bool) -> str:
        return text.as_text(self.checks, self.assumptions, self._footer)

    def _records(self) -> list[dict[str, Any]]:
        names = ("property", "columns", "claim", "status", "row", "rows", "rows_examined")
        return [{name: getattr(check, name) for name in names} for check in self.checks]

    def _title(self) -> str:
        return "Audit"

    def _sections(self, *, complete: bool) -> Content:
        return page.sections(self.checks, self.assumptions, self._footer)

    @property
    def _footer(self) -> list[str]:
        # The limits of a proof matter where there is one; a pair speaks for itself.
        is_proved = any(check.status == "holds" for check in self.checks)
        limits = sentences.of_proof(self.assumptions.opened, self._features) if is_proved else ()
        return [*limits, *self.notes]

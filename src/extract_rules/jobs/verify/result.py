"""The verdict that users hold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from extract_rules.check.verdicts import (
    Check,
    CheckStatus,
    Counterexample,
    worst_status,
)
from extract_rules.jobs.verify import page, stored, text
from extract_rules.writing.markup import Content
from extract_rules.writing.result import Result


@dataclass(frozen=True, repr=False)
class Verdict(Result):
    """What `verify` found, with one check for each rule. It is true only if every rule holds."""

    checks: tuple[Check, ...]

    @property
    def status(self) -> CheckStatus:
        """The worst outcome of any check: "refuted", then "unknown", then "holds"."""
        return worst_status(check.status for check in self.checks)

    @property
    def counterexample(self) -> Counterexample | None:
        """An input that refutes the first rule to fail."""
        return next((c.counterexample for c in self.checks if c.counterexample), None)

    def __bool__(self) -> bool:
        return self.status == "holds"

    def __repr__(self) -> str:
        return f"<Verdict: {self.status}>"

    def to_json(self) -> str:
        return stored.render(self.checks, self.status)

    def _text(self, *, complete: bool) -> str:
        return text.as_text(self.checks)

    def _records(self) -> list[dict[str, Any]]:
        names = ("kind", "scope", "status", "rows", "errors")
        return [
            {"class": check.label, **{name: getattr(check, name) for name in names}}
            for check in self.checks
        ]

    def _title(self) -> str:
        return "Check of the rules"

    def _sections(self, *, complete: bool) -> Content:
        return page.sections(self.checks)

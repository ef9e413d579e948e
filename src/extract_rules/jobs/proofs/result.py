"""What `check_proof` found."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from extract_rules.check import checker
from extract_rules.documents import dumps
from extract_rules.writing.markup import Content, tag
from extract_rules.writing.result import Result

FORMAT = "extract-rules-proof-check/1"
_PARTS = {
    "checked": "Checked",
    "compared": "Compared with the model and the rows",
    "given": "Taken as given",
}


@dataclass(frozen=True, repr=False)
class ProofCheck(Result):
    """What `check_proof` found. It is true only if the proof is accepted. Print it to read it."""

    accepted: bool
    reason: str | None = None
    """Why it was rejected."""
    checked: tuple[str, ...] = ()
    compared: tuple[str, ...] = ()
    """What the proof starts from, and was found true of the model and the rows."""
    given: tuple[str, ...] = ()
    """What it starts from, and was not checked."""

    def __bool__(self) -> bool:
        return self.accepted

    def __repr__(self) -> str:
        return f"<ProofCheck: {'accepted' if self.accepted else 'rejected'}>"

    def to_json(self) -> str:
        return dumps({"format": FORMAT, **asdict(self)})

    def _text(self, *, complete: bool) -> str:
        if not self.accepted:
            return f"Rejected: {self.reason}.\n"
        return checker.report(self.checked, self.given, self.compared)

    def _records(self) -> list[dict[str, Any]]:
        return [{"part": part, "statement": x} for part in _PARTS for x in getattr(self, part)]

    def _title(self) -> str:
        return "Check of a proof"

    def _sections(self, *, complete: bool) -> Iterator[Content]:
        yield tag("p", "Accepted." if self else f"Rejected: {self.reason}.", class_="claim")
        for part, heading in _PARTS.items():
            if lines := getattr(self, part):
                yield tag("section", tag("h2", heading), tag("ul", (tag("li", x) for x in lines)))

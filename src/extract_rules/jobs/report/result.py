"""The report that users hold."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from extract_rules.documents import dumps
from extract_rules.jobs.report.findings import findings
from extract_rules.version import __version__
from extract_rules.wording import printable
from extract_rules.writing import page_parts
from extract_rules.writing.markup import Content, markup, tag
from extract_rules.writing.result import Result

FORMAT = "extract-rules-report/1"
TITLES = {
    "model": "The model",
    "rule": "What it does, in short",
    "errors": "Where it errs",
    "versus": "Beside the other model",
    "audit": "Audit",
    "examples": "Some decisions, explained",
    "drift": "Then and now",
}


@dataclass(frozen=True)
class Failure:
    message: str
    cause: Literal["input", "stopped", "internal"]


@dataclass(frozen=True, kw_only=True, repr=False)
class Report(Result):
    """`sections` holds each job's own result, and `failures` why any other is missing."""

    sections: Mapping[str, Any]
    failures: Mapping[str, Failure]
    title: str | None
    date: str
    command: str
    hashes: Mapping[str, str]

    @property
    def findings(self) -> list[str]:
        """The main points in plain words, which open the page."""
        missing = (
            f'"{TITLES[name]}" is missing: {x.message}.' for name, x in self.failures.items()
        )
        return [*(line for x in self.sections.values() for line in findings(x)), *missing]

    def to_json(self) -> str:
        sections = {name: json.loads(x.to_json()) for name, x in self.sections.items()}
        made = {"version": __version__, "findings": self.findings, "sections": sections}
        return dumps({"format": FORMAT, **vars(self), **made})

    def __repr__(self) -> str:
        return f"<Report: {', '.join(self.sections)}>"

    def _text(self, *, complete: bool) -> str:
        blocks = [self._title(), "\n".join(f"- {printable(line)}" for line in self.findings)]
        for name, result in self.sections.items():
            blocks.append(f"== {TITLES[name]} ==\n\n{result._text(complete=complete).rstrip()}")
        return "\n\n".join([*blocks, "\n".join(map(printable, self._record()))]) + "\n"

    def _records(self) -> list[dict[str, Any]]:
        return [
            {"section": name, "finding": line}
            for name, x in self.sections.items()
            for line in findings(x)
        ]

    def _title(self) -> str:
        return printable(self.title or "Validation report")

    def _sections(self, *, complete: bool) -> Iterator[Content]:
        points = tag("ul", (tag("li", line) for line in self.findings))
        yield tag("p", f"Made on {self.date[:10]}.", class_="subject")
        yield tag("aside", tag("h2", "Findings"), points, class_="findings")
        for name, result in self.sections.items():
            yield tag("article", tag("h2", TITLES[name]), result._sections(complete=complete))

    def _page_body(self) -> Content:
        body = markup(self._sections(complete=True))
        return [
            body,
            page_parts.glossary(body),
            tag("footer", (tag("p", x) for x in self._record())),
        ]

    def _record(self) -> Iterator[str]:
        yield f"Made by extract-rules {__version__} at {self.date}, with: {self.command}"
        yield from (f"{name}: {digest}" for name, digest in self.hashes.items())

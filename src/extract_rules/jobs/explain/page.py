"""Explanations as a page."""

from __future__ import annotations

from collections.abc import Iterator

from extract_rules.jobs.explain.record import Explanation, ExplanationsRecord
from extract_rules.jobs.explain.text import NOT_REACHED, ExplanationText
from extract_rules.wording import counted
from extract_rules.writing import page_parts
from extract_rules.writing.markup import Content, tag


def sections(result: ExplanationsRecord, most: int | None) -> Iterator[Content]:
    wording = ExplanationText(result)
    yield tag("p", wording.summary(), class_="claim")
    yield tag("ul", (tag("li", line) for line in wording.caveats()), class_="note")
    lines = [_line(wording, row) for row in result.rows[:most]]
    yield page_parts.table(["Row", "Decision", "Reason", "Smallest change"], lines, "explained")
    if left := len(result.rows) - len(lines):
        yield tag("p", f"… and {counted(left, 'more row')}.", class_="note")


def _line(wording: ExplanationText, row: Explanation) -> list[Content]:
    start: list[Content] = [str(row.row), tag("bdi", wording.decision(row.label))]
    if row.reason is None:
        return [*start, _note(NOT_REACHED), None]
    literals = [
        tag("div", tag("code", text), " ", tag("span", adds, class_="note"))
        for text, adds in wording.literals(row.reason)
    ]
    edits = [tag("div", tag("code", wording.edit(edit))) for edit in row.change.edits]
    return [
        *start,
        [literals or "No condition is needed.", _note(wording.strength(row.reason))],
        [edits, _note(wording.outcome(row.change))],
    ]


def _note(text: str) -> Content:
    return tag("div", text, class_="note")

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
    yield (tag("p", line) for line in wording.no_change())
    lines = [_line(wording, row) for row in result.rows[:most]]
    header = ["Row", "Decision", "Reason", "What would change it"]
    if len(result.rows) == 1:
        yield tag("h2", lines[0][0])
        parts = zip(header[1:], lines[0][1:], strict=True)
        yield tag("dl", (tag("div", tag("dt", name), tag("dd", part)) for name, part in parts))
    else:
        yield page_parts.table(header, lines, "explained")
    yield tag("ul", (tag("li", line) for line in wording.caveats()), class_="note")
    if left := len(result.rows) - len(lines):
        yield tag("p", f"… and {counted(left, 'more row')}.", class_="note")


def _line(wording: ExplanationText, row: Explanation) -> list[Content]:
    start: list[Content] = [
        tag("bdi", wording.name(row)),
        [tag("bdi", wording.decision(row.label)), _note(wording.score(row))],
    ]
    if row.reason is None:
        return [*start, _note(NOT_REACHED), None]
    literals = [
        tag("div", tag("code", text), " ", tag("span", adds, class_="note"))
        for text, adds in wording.literals(row.reason)
    ]
    changes = [
        [
            tag("div", "or") if turn else None,
            [tag("div", tag("code", wording.edit(edit))) for edit in change.edits],
            _note(wording.outcome(change)),
        ]
        for turn, change in enumerate((row.change, *row.alternatives))
    ]
    return [
        *start,
        [
            literals or "No condition is needed.",
            _note(wording.strength(row.reason)),
            _note(wording.left_out(row.reason)),
        ],
        changes,
    ]


def _note(text: str | None) -> Content:
    return text and tag("div", text, class_="note")

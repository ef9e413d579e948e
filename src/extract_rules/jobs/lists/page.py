"""A decision list as a page."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from extract_rules.jobs.lists import text
from extract_rules.jobs.lists.record import ListRecord, as_rules
from extract_rules.logic.formulas import And
from extract_rules.writing import rule_sections, sentences
from extract_rules.writing.markup import Content, tag
from extract_rules.writing.page_parts import assumptions_section, table
from extract_rules.writing.plot import Series, plot


def sections(found: ListRecord) -> Iterator[Content]:
    yield tag("section", _list(found), class_="rule")
    yield assumptions_section(text.footer(found))


def _list(found: ListRecord) -> Iterator[Content]:
    rule, cases = as_rules(found)[0], (*found.cases, found.otherwise)
    yield tag(
        "p", text.opening(found), " The first case that holds gives the answer.", class_="claim"
    )
    lines = [
        [
            str(number),
            rule_sections.words(And(case.term), rule) if case.term else "otherwise",
            tag("b", tag("bdi", text.answer_text(found, case.answer))),
            *figures,
        ]
        for number, (case, figures) in enumerate(
            zip(cases, text.case_figures(found), strict=True), 1
        )
    ]
    yield table(["#", "If", "Answer", "Rows", *["Held out"] * bool(found.holdout)], lines, "terms")
    yield tag("p", sentences.MISSING_NOTE, class_="note") if sentences.marks_missing(rule) else None
    yield rule_sections.certificate_box(found.certificate)
    yield (
        tag("p", line)
        for line in text.remarks(
            replace(found, certificate=None, holdout=None if found.certificate else found.holdout)
        )
    )
    if found.frontier:
        header, *figures = text.frontier_table(found)
        series = [Series("rows", [(x.size, max(0, 1 - x.loss)) for x in found.frontier])]
        if held := [(x.size, max(0, 1 - x.holdout.loss)) for x in found.frontier if x.holdout]:
            series.append(Series("held-out rows", held))
        yield tag("figure", plot(header[1], series))
        yield table(list(map(sentences.capitalised, header)), figures, "figures")

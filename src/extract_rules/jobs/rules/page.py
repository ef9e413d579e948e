"""Rules as a page, with the tree that they came from if there is one."""

from __future__ import annotations

from collections.abc import Iterator

from markupsafe import Markup

from extract_rules.logic.rule_record import (
    RuleSetRecord,
    by_class,
)
from extract_rules.wording import percent, value_text
from extract_rules.writing import rates, rule_sections, sentences
from extract_rules.writing.markup import Content, markup, tag
from extract_rules.writing.page_parts import (
    assumptions_section,
    drawn_tree,
    glossary,
    record,
    table,
    values_table,
)


def title(rules: RuleSetRecord) -> str:
    first = rules[0]
    if first.target is not None and first.target.is_comparison:
        return first._origin.title or f"Where {sentences.title(first)}"
    return first._origin.title or f"What {sentences.predictor(first)} predicts"


def body(rules: RuleSetRecord) -> Content:
    content = markup([_summary(rules), sections(rules)])
    return [_subject(rules), content, glossary(content), record(rules[0].provenance)]


def _subject(rules: RuleSetRecord) -> Markup:
    """Which model the page is about, and its classes."""
    origin, target = rules[0]._origin, rules[0].target
    facts = [] if origin.model_name is None else [f"Model: {origin.model_name}."]
    if target is None or (target.threshold is not None and not target.is_comparison):
        named = dict(origin.class_names)
        classes = [
            f"{value_text(named[x])} ({value_text(x)})" if x in named else value_text(x)
            for x in rules.classes
        ]
        facts.append(f"Classes: {', '.join(classes)}.")
    facts.append("The rules describe its answers, right or wrong, and name no causes.")
    return tag("p", " ".join(facts), class_="subject")


def sections(rules: RuleSetRecord) -> Iterator[Content]:
    negating = sentences.negating(rules)
    yield map(rule_sections.section, by_class(rule for rule in rules if rule is not negating))
    if negating is not None:
        yield rule_sections.negating_section(negating)
    if rules and (swaps := rules[0]._origin.swaps) is not None:
        header, *lines = rates.swap_table(swaps)
        yield tag("section", tag("h2", "Who is swapped"), values_table(header, lines))
    if rules and (tree := rules[0]._origin.tree) is not None:
        yield tag("section", tag("h2", "The tree"), drawn_tree(tree))
    yield assumptions_section(sentences.assumptions(rules))


def _summary(rules: RuleSetRecord) -> Content:
    runs = by_class(rules)
    if len(runs) < 2 or any(len(run) > 1 for run in runs) or any(x._stand_ins for x in rules):
        return None
    held_out = all(rule.holdout for rule in rules)
    rows: list[list[Content]] = [
        [
            tag("bdi", sentences.title(rule)),
            *([percent(rule.holdout.fidelity)] if held_out and rule.holdout else []),
            "–" if rule.size is None else f"{rule.size:,}",
            "–" if rule.lower_bound is None else f"{rule.lower_bound:,}",
            "–" if rule.coverage is None else percent(rule.coverage.fidelity),
            rule_sections.badge(rule),
        ]
        for rule in rules
    ]
    header = [
        "Class",
        *["Held-out fidelity"] * held_out,
        "Size",
        "Lower bound",
        "Fidelity",
        "Status",
    ]
    return tag("section", table(header, rows, "figures summary"))

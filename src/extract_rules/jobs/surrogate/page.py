"""A single tree as a page."""

from __future__ import annotations

from markupsafe import Markup

from extract_rules.jobs.surrogate import text
from extract_rules.trees.model import Model
from extract_rules.writing import rule_sections
from extract_rules.writing.markup import tag
from extract_rules.writing.page_parts import drawn_tree
from extract_rules.writing.tree_sketch import sketch


def sections(model: Model) -> Markup:
    if model.surrogacy is None:
        return drawn_tree(sketch(model))
    facts = tag("ul", (tag("li", fact) for fact in text.facts(model)))
    return drawn_tree(
        sketch(model), facts, rule_sections.certificate_box(model.surrogacy.certificate)
    )

"""The parts of a self-contained page, or of its fragment for a notebook."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from importlib.resources import files

from markupsafe import Markup

from extract_rules.logic.rule_record import (
    Provenance,
)
from extract_rules.logic.tree_sketch import TreeSketch
from extract_rules.writing import tree_drawing
from extract_rules.writing.markup import Content, tag

_HEAD = Markup(
    '<meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
    '<link rel="icon" href="data:,">'
    "<style>@page { margin: 16mm; }</style>"
)
_GLOSSARY = {
    "Literal": "One comparison, such as age > 30. A rule's size is its number of literals; "
    "a range counts as two.",
    "Term": "One line of a rule: comparisons that must all hold. A row may meet several terms.",
    "Clause": "One line of a rule: comparisons of which at least one must hold.",
    "DNF": "A rule that holds where any of its terms does.",
    "CNF": "A rule that holds where all of its clauses do.",
    "Held-out": "Rows that were kept from the search, and given as new to the model. They show how "
    "the rule does on new cases.",
    "Certified": "A statistical bound on the error for new rows from the same source. It says "
    "nothing of any one row or subgroup.",
    "Fidelity": "The share of rows on which the rule and the model agree. It says nothing of "
    "whether the model is right.",
    "Precision": "Of the rows where the rule holds, the share that the model puts in the class.",
    "Recall": "Of the rows that the model puts in the class, the share where the rule holds.",
    "Proved optimal": "No rule of the same kind and form, built from the model's own tests, does "
    "better. A rule that is not proved optimal still holds as stated.",
}


def glossary(body: Markup) -> Content:
    """The entries whose words the page uses."""
    words = body.striptags()
    entries = [
        tag("div", tag("dt", term), tag("dd", text))
        for term, text in _GLOSSARY.items()
        if re.search(rf"\b{term}s?\b", words, re.IGNORECASE)
    ]
    section = tag("section", tag("h2", "How to read this"), tag("dl", entries), class_="glossary")
    return section if entries else None


def page(title: str, *content: Content) -> str:
    head = tag("head", _HEAD, tag("title", title))
    body = tag("body", tag("main", styled(tag("h1", title), *content, style="page")))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def styled(*content: Content, style: str = "inline") -> Markup:
    sheet = Markup(files(__package__).joinpath("page.css").read_text(encoding="utf-8"))
    # Notebooks would read a pair of dollar signs in a name as mathematics.
    classes = f"extract-rules {style} tex2jax_ignore mathjax_ignore"
    return tag("div", tag("style", sheet), *content, class_=classes)


def drawn_tree(tree: TreeSketch, *above: Content) -> Markup:
    return tag("div", above, tag("div", tree_drawing.draw(tree), class_="scroll"))


def record(source: Provenance) -> Markup:
    lines = [f"Made by extract-rules {source.version} with seed {source.seed}."]
    for name, digest in (("Model", source.model_hash), ("Rows", source.rows_hash)):
        if digest is not None:
            lines.append(f"{name}: {digest}")
    return tag("footer", (tag("p", line) for line in lines))


def folded(summary: str, *content: Content) -> Markup:
    return tag("details", tag("summary", summary), *content)


def table(header: Sequence[str], rows: Iterable[Sequence[Content]], style: str) -> Markup:
    head = tag("thead", tag("tr", (tag("th", name, scope="col") for name in header)))
    body = tag("tbody", (tag("tr", map(_cell, header, row)) for row in rows))
    return tag("div", tag("table", head, body, class_=style), class_="scroll")


def _cell(heading: str, content: Content) -> Markup:
    """A narrow screen has no room for columns, and shows each figure's heading beside it."""
    return tag("td", content, data_heading=heading)


def badge(words: str, style: str) -> Markup:
    return tag("span", words, class_=f"badge {style}")


def assumptions_section(lines: Sequence[str]) -> Content:
    items = tag("ul", (tag("li", line) for line in lines))
    return tag("section", tag("h2", "Assumptions and limits"), items) if lines else None


def values_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    return table(header, rows, "explained")

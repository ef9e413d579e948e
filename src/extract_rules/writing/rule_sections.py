"""The part of the page that shows one class's rules."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from markupsafe import Markup

from extract_rules.logic import formulas
from extract_rules.logic.certificates import Certificate
from extract_rules.logic.formulas import And, Formula
from extract_rules.logic.rule_record import Coverage, RuleRecord, TargetName, is_frontier
from extract_rules.wording import OR_MISSING, counted, percent
from extract_rules.writing import frontiers, page_parts, rates, sentences
from extract_rules.writing.certificate_text import certificate_sentences, says_little
from extract_rules.writing.markup import Content, markup, tag
from extract_rules.writing.page_parts import folded, table
from extract_rules.writing.phrases import Notation, RulePhraser
from extract_rules.writing.plot import Series, plot

_CONNECTIVES = ("and", "or", "in", "not in", "is missing", "is present")
_NOTATION = Notation(
    text=lambda text: tag("bdi", text),
    words={"<=": "≤", ">=": "≥", "<": "&lt;", ">": "&gt;", "!=": "≠", "*": "×"}
    | {word: tag("i", word) for word in _CONNECTIVES},
    or_missing=tag("sup", OR_MISSING),
)
_STATUS_WORDS = {
    "optimal": "proved optimal",
    "feasible": "not proved optimal",
    "none": "proved impossible",
    "unknown": "no answer",
}


def section(rules: Sequence[RuleRecord]) -> Markup:
    """The rules of one class: a frontier, or each in turn."""
    if is_frontier(rules):
        return tag("section", _frontier(rules), class_="rule")
    return markup(map(_answer, rules))


def negating_section(rule: RuleRecord) -> Markup:
    """The second of two classes, whose long rule adds nothing to the first's."""
    return tag(
        "section",
        _heading(rule, "everything else"),
        tag("p", sentences.otherwise(rule)),
        folded(f"Its own exact rule: {sentences.size_phrase(rule)}", _rule(rule, heading=False)),
        class_="rule",
    )


def _answer(rule: RuleRecord) -> Iterator[Content]:
    if not rule._stand_ins or rule.formula is None:
        yield (tag("section", _rule(x), class_="rule") for x in (*rule._stand_ins, rule))
        return
    (short,) = rule._stand_ins
    exact = folded(f"The exact rule: {sentences.size_phrase(rule)}", _rule(rule, heading=False))
    opening = tag("p", "The exact rule is too long to read, so this short one stands in for it.")
    body = _rule(short, heading=False)
    yield tag("section", _heading(short, "short rule"), opening, body, exact, class_="rule")


def badge(rule: RuleRecord) -> Markup:
    return page_parts.badge(_STATUS_WORDS[rule.status], rule.status)


def certificate_box(
    certificate: Certificate | None, target: TargetName | None = None
) -> Markup | None:
    if certificate is None:
        return None
    verdict, *details = certificate_sentences(certificate, target)
    style = "certificate" + " refused" * (says_little(certificate) or not certificate.certified)
    return tag("aside", tag("p", tag("strong", verdict)), tag("p", " ".join(details)), class_=style)


def _heading(rule: RuleRecord, kind: str, *extra: Content) -> Markup:
    return tag(
        "h2",
        tag(
            "span", "Class " if rule.target is None else "Where ", tag("bdi", sentences.title(rule))
        ),
        tag("small", kind),
        *extra,
    )


def words(formula: Formula, rule: RuleRecord) -> Markup:
    pieces = RulePhraser(rule, _NOTATION).pieces(formula)
    return tag("code", Markup(" ").join(tag("span", Markup(x), class_="test") for x in pieces))


def _rule(rule: RuleRecord, *, heading: bool = True) -> Iterator[Content]:
    if heading:
        yield _heading(rule, sentences.KIND_NAMES[rule.kind], badge(rule))
    if rule.formula is None:
        yield tag("p", sentences.capitalised(sentences.no_rule(rule)) + ".", class_="claim")
        yield (tag("p", line) for line in sentences.unanswered(rule))
    else:
        yield _key_figures(rule)
        # The key figures already say where an approximate rule was measured.
        evidence = f" {sentences.evidence(rule)}" * (rule.kind != "approximate")
        yield tag("p", sentences.claim(rule, "the rule below holds") + evidence, class_="claim")
        yield _formula(rule, rule.formula)
        yield _missing_note([rule])
        yield certificate_box(rule.certificate, rule.target)
        yield tag("ul", (tag("li", line) for line in sentences.figures(rule)))
    notes, examples = rule.notes, rule.contradictions
    yield (tag("p", note, class_="note") for note in notes)
    if examples:
        yield folded("Some of those examples", tag("ul", (tag("li", line) for line in examples)))
    if rule.alternatives:
        yield _alternatives(rule)
    elif rule.kind != "approximate":
        yield _growth(rule)
    if rule.typical is not None:
        yield tag("h3", sentences.TYPICAL_OPENING), _rule(rule.typical, heading=False)


def _missing_note(rules: Sequence[RuleRecord]) -> Content:
    is_marked = any(map(sentences.marks_missing, rules))
    return tag("p", sentences.MISSING_NOTE, class_="note") if is_marked else None


def _key_figures(rule: RuleRecord) -> Content:
    """How the rule does on the held-out rows, else on those that it may get wrong."""
    seen = rule.holdout or (rule.coverage if rule.kind == "approximate" else None)
    if seen is None:
        return None
    figures = {
        "fidelity": (
            seen.fidelity,
            f"of rows get {sentences.predictor(rule)}'s answer",
        ),
        "precision": (seen.precision, "of rows meeting the rule are in the class"),
        "recall": (seen.recall, "of rows in the class meet the rule"),
    }
    if rule.target is not None:
        figures = {
            "fidelity": (seen.fidelity, "of rows are sorted rightly into cases and others"),
            "precision": (seen.precision, "of the rows that meet the rule are cases"),
            "recall": (seen.recall, "of the cases meet the rule"),
        }
    names = {"right": ("precision", "recall"), "left": ("recall",)}.get(rule.kind, tuple(figures))
    tiles = (
        tag(
            "div",
            tag("b", percent(figures[name][0])),
            tag("span", name),
            tag("p", figures[name][1]),
        )
        for name in names
        if figures[name][0] is not None
    )
    where = f"On {counted(seen.rows, 'held-out row')}"
    if rule.holdout is None:
        where = f"On the {counted(seen.rows, 'row')} that the rule was fitted to"
        where = "Estimated from the model's file" if rule.scope == "typical" else where
    cases = (
        None if rule.target is None else tag("p", f"A case is a row where {sentences.title(rule)}.")
    )
    return [tag("h3", where), cases, tag("div", tiles, class_="key")]


def _formula(rule: RuleRecord, formula: Formula) -> Content:
    parts = sentences.listed_parts(rule)
    if not parts:
        return tag("p", words(formula, rule), class_="formula")
    counts = sentences.rows_by_part(rule)
    conjunction = isinstance(formula, And)
    header = ["#", "All of these" if conjunction else "Any of these"]
    rows: list[list[Content]] = [[str(n), words(part, rule)] for n, part in enumerate(parts, 1)]
    if counts:
        rows_of = "Rows" if rule.holdout is None else "Searched rows"
        header.append(f"{rows_of} {'ruled out' if conjunction else 'covered'}")
        for row, count, label in zip(rows, counts, sentences.part_labels(rule), strict=True):
            bar = tag("span", class_="bar", style=f"width:{100 * count / max(*counts, 1):.1f}%")
            row.append([label if rule.scope == "typical" else f"{count:,}", bar])
    if len(shares := rates.term_counts(rule)) == len(rows):
        name = rates.heading(rule) if rates.measured(rule) else "precision"
        if rule.holdout and not rates.measured(rule):
            name = "held-out precision"
        header.append(sentences.capitalised(name))
        for row, (count, among) in zip(rows, shares, strict=True):
            detail = tag("small", f"{count:,} of {among:,}")
            row.append([percent(count / among), detail] if among else "no rows")
    if counts and any(means := sentences.probability_labels(rule)):
        header.append("Mean probability")
        rows = [[*row, mean] for row, mean in zip(rows, means, strict=True)]
    return table(header, rows, "terms")


def _figure(picture: Markup, caption: str) -> Markup:
    return tag("figure", picture, tag("figcaption", caption))


def _growth(rule: RuleRecord) -> Content:
    """How fidelity grows as the rule's parts are taken in, widest first."""
    seen, parts = rule.coverage, sentences.listed_parts(rule)
    if seen is None or not seen.rows or len(parts) < 3 or len(seen.running_errors) != len(parts):
        return None
    sizes = accumulate(map(formulas.size, parts))
    points = [(n, 1 - e / seen.rows) for n, e in zip(sizes, seen.running_errors, strict=True)]
    caption = (
        f"Agreement with {sentences.predictor(rule)} when only the first few "
        f"{sentences.group_noun(rule)}s above are kept."
    )
    return _figure(plot("fidelity", [Series("rows", points)]), caption)


def _alternatives(rule: RuleRecord) -> Content:
    rows = [
        [str(len(other.term)), words(And(other.term), rule), sentences.reach_of(other, rule)]
        for other in rule.alternatives
    ]
    heading = tag("h3", "Longer rules that cover more")
    return [heading, table(["Size", "Rule", "Covers"], rows, "terms")]


def _frontier(rules: Sequence[RuleRecord]) -> Iterator[Content]:
    first = rules[0]
    yield _heading(first, f"the best {sentences.KIND_NAMES[first.kind]} at each size")
    yield tag("p", frontiers.claim(rules), class_="claim")
    yield _frontier_plot(rules)
    header, figures = frontiers.table(rules)
    yield table(list(map(sentences.capitalised, header)), figures, "figures")
    yield (tag("p", note, class_="note") for note in frontiers.notes(rules))
    for rule in rules:
        if rule.formula is not None and rule.coverage is not None:
            yield tag(
                "h3", f"{sentences.size_phrase(rule)}, fidelity {percent(rule.coverage.fidelity)}"
            )
            yield _formula(rule, rule.formula)
    yield _missing_note(rules)


def _frontier_plot(rules: Sequence[RuleRecord]) -> Markup:
    measure = "recall" if rules[0].kind == "right" else "fidelity"

    def points(measured: Iterable[Coverage | None]) -> list[tuple[int, float]]:
        shares = (None if seen is None else getattr(seen, measure) for seen in measured)
        pairs = zip(rules, shares, strict=True)
        return [(rule.size or 0, share) for rule, share in pairs if share is not None]

    series = [
        Series("rows searched", points(rule.coverage for rule in rules)),
        Series("held-out rows", points(rule.holdout for rule in rules)),
    ]
    series = [line for line in series if line.points]
    if not series:
        return Markup()
    return _figure(plot(measure, series), f"The {measure} that each size reaches.")

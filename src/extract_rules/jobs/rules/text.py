"""Rules as plain text."""

from collections.abc import Iterable, Iterator, Sequence

from extract_rules.logic.formulas import And, Formula, Or
from extract_rules.logic.rule_record import (
    Alternative,
    RuleRecord,
    RuleSetRecord,
    by_class,
    is_frontier,
)
from extract_rules.logic.theory import OneHot
from extract_rules.options import as_flags
from extract_rules.wording import counted, printable
from extract_rules.writing import frontiers, rates, sentences
from extract_rules.writing.blocks import Figures, as_lines
from extract_rules.writing.columns import INDENT, aligned, wrapped
from extract_rules.writing.phrases import MARKED, Phraser, RulePhraser

_READABLE_TERMS = 12
_TERMS_OF_A_LONG_RULE = 8
_FRONTIER_FORMULA_WIDTH = 110


def render(rules: RuleSetRecord, *, complete: bool = False) -> str:
    """Each rule with what it claims. Unless `complete`, a long rule shows its widest terms only."""
    title = rules[0]._origin.title if rules else None
    blocks: list[Iterable[str]] = [[printable(title)]] if title else []
    negating = sentences.negating(rules)
    for run in by_class(rule for rule in rules if rule is not negating):
        if is_frontier(run):
            blocks.append(_frontier(run, complete))
        else:
            blocks += [block for rule in run for block in _answer(rule, complete)]
    if negating is not None:
        blocks.append(_rule(negating, complete) if complete else [sentences.otherwise(negating)])
    if rules and (swaps := rules[0]._origin.swaps) is not None:
        blocks.append(["Who is swapped:", *as_lines([Figures(rates.swap_table(swaps))])])
    # Where no class has a strong rule, the advice is the same for each, and is given once.
    footer = list(dict.fromkeys(x for rule in rules if _gave_way(rule) for x in rule.notes))
    footer = [*map(printable, footer), *sentences.assumptions(rules)]
    if any(rule.size or rule._stand_ins for rule in rules):
        footer.append(sentences.SIZE_NOTE)
    return "\n\n".join(filter(None, map("\n".join, [*blocks, footer]))) + "\n"


def formula_text(formula: Formula, one_hot: Iterable[OneHot] = ()) -> str:
    """A formula on one line, such as `30 < age <= 45 and occupation = nurse`."""
    return Phraser(one_hot).formula(formula)


def _gave_way(rule: RuleRecord) -> bool:
    return rule.formula is None and bool(rule._stand_ins)


def _answer(rule: RuleRecord, complete: bool) -> list[Iterable[str]]:
    """A rule, after any that stand in for it."""
    if not rule._stand_ins:
        return [_rule(rule, complete)]
    if _gave_way(rule):
        instead = f"{sentences.title(rule)}: {sentences.no_rule(rule)}. Weak rules follow."
        weak = (_rule(other, complete) for other in rule._stand_ins)
        return [[instead], *weak]
    (short,) = rule._stand_ins
    size = as_flags(f"It has {sentences.size_phrase(short)}. For other sizes, use `budget`.")
    exact: Iterable[str] = [
        f"The exact rule has {sentences.proof(rule)}",
        "To see it, write it to a file with -o.",
    ]
    return [
        [sentences.short_rule_opening(short)],
        _formula(short, complete),
        [
            *map(printable, sentences.short_rule_reach(short)),
            size,
            *sentences.remarks(short, complete=complete),
        ],
        _rule(rule, complete) if complete else exact,
    ]


def _is_cut_short(rule: RuleRecord) -> bool:
    return sentences.is_long(rule) and len(sentences.listed_parts(rule)) > _READABLE_TERMS


def _formula(rule: RuleRecord, complete: bool) -> Iterator[str]:
    phraser = RulePhraser(rule, MARKED)
    label, formula = sentences.title(rule), rule.formula
    opening = f"{label}  {sentences.SYMBOLS[rule.kind]}  "
    parts = sentences.listed_parts(rule)
    shown = _TERMS_OF_A_LONG_RULE if _is_cut_short(rule) and not complete else len(parts)
    if formula is None:
        yield f"{label}: {sentences.no_rule(rule)}."
    elif not parts:
        yield opening + phraser.formula(formula)
    else:
        yield f"{opening}{'any' if isinstance(formula, Or) else 'all'} of these:"
        yield from _parts(rule, parts[:shown], phraser)
        if shown < len(parts):
            rest = counted(len(parts) - shown, f"more {sentences.group_noun(rule)}")
            yield f"{INDENT}... and {rest}. To see them all, write the rule to a file with -o."
    if sentences.marks_missing(rule):
        yield sentences.MISSING_NOTE


def _rule(rule: RuleRecord, complete: bool) -> Iterator[str]:
    yield from _formula(rule, complete)
    yield from sentences.explanation(rule, complete=complete)
    has_advice = rule._stand_ins or (rule.scope == "data" and rates.measured(rule))
    if _is_cut_short(rule) and rule.kind == "strong" and not has_advice:
        yield sentences.advice_on_length(rule)
    if rule.alternatives:
        yield "Longer rules that cover more:"
        yield from _alternatives(rule, rule.alternatives, RulePhraser(rule, MARKED))
    if (short := rule.typical) is not None:
        yield f"\n{sentences.TYPICAL_OPENING}"
        yield from _formula(short, complete)
        yield from map(printable, (*sentences.short_rule_reach(short), *short.notes))


def _parts(rule: RuleRecord, parts: Sequence[Formula], phraser: Phraser) -> Iterator[str]:
    counts = sentences.rows_by_part(rule)[: len(parts)]
    if not counts:
        return (wrapped(INDENT, phraser.pieces(part)) for part in parts)
    if shares := rates.by_term(rule):
        texts = map(phraser.formula, parts)
        rows = [
            [f"{count:,}", *cells] for count, *cells in zip(counts, shares, texts, strict=False)
        ]
        return aligned([["rows", rates.heading(rule), "term"], *rows])
    verb = "rules out " * isinstance(rule.formula, And)
    labels = sentences.part_labels(rule)[: len(parts)]
    openings = (f"{INDENT}{verb}{x:>{max(map(len, labels))}}   " for x in labels)
    return map(wrapped, openings, map(phraser.pieces, parts))


def _alternatives(
    rule: RuleRecord, others: Sequence[Alternative], phraser: Phraser
) -> Iterator[str]:
    rows = [
        [
            counted(len(other.term), "literal"),
            sentences.reach_of(other, rule),
            phraser.formula(And(other.term)),
        ]
        for other in others
    ]
    return aligned(rows)


def _frontier(rules: Sequence[RuleRecord], complete: bool) -> Iterator[str]:
    first = rules[0]
    phraser = RulePhraser(first, MARKED)
    yield f"{sentences.title(first)}  {sentences.SYMBOLS[first.kind]}  the best rule at each size:"
    header, figures = frontiers.table(rules)
    texts = ["" if rule.formula is None else phraser.formula(rule.formula) for rule in rules]
    shown = [
        text if complete or len(text) <= _FRONTIER_FORMULA_WIDTH else "(long)" for text in texts
    ]
    rows = [[*row, text] for row, text in zip(figures, shown, strict=True)]
    yield from aligned([[*header, "rule"], *rows])
    if any(map(sentences.marks_missing, rules)):
        yield sentences.MISSING_NOTE
    yield frontiers.claim(rules)
    yield from frontiers.notes(rules)
    if shown != texts:
        yield as_flags(
            "To see a long rule, give its size as `budget`, or write all to a file with -o."
        )

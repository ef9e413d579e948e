"""How often models differ, or one errs, within each term of a rule and overall.

Such rows are rare and partly chance, so a rule's use is to find where they gather.
"""

from collections.abc import Iterator, Sequence

from extract_rules.logic.rates import SIGNIFICANCE, Rate, Shift, Swaps
from extract_rules.logic.rule_record import Coverage, RuleRecord
from extract_rules.options import as_flags
from extract_rules.wording import counted, percent, printable

_SHORT_ENOUGH_TO_HOLD_UP = 12


def measured(rule: RuleRecord) -> Coverage | None:
    """The rows that the rates come from: the held-out ones, if there are some."""
    if rule.target is None or not rule.target.is_comparison:
        return None
    return rule.holdout or rule.coverage


def heading(rule: RuleRecord) -> str:
    return "held-out rate" if rule.holdout else "rate"


def by_term(rule: RuleRecord) -> list[str]:
    return [] if measured(rule) is None else [rate_text(*pair) for pair in term_counts(rule)]


def term_counts(rule: RuleRecord) -> list[tuple[int, int]]:
    """Each term's rows of the class, and all its rows: held-out ones, if there are some.

    Empty where the terms were chosen to reach 100% on these very rows.
    """
    seen = rule.holdout or rule.coverage
    if (
        seen is None
        or rule.form != "dnf"
        or (rule.kind in ("strong", "right") and not rule.holdout)
    ):
        return []
    return list(zip(seen.term_class_rows, seen.term_rows, strict=False))


def sentences(rule: RuleRecord) -> Iterator[str]:
    seen = measured(rule)
    if seen is None or rule.target is None:
        return
    noun = "Error rate" if rule.target.errors else "Rate of disagreement"
    rows = "the held-out rows" if rule.holdout else "these rows"
    selected = seen.covered + seen.wrongly_covered
    within = f", and {rate_text(seen.covered, selected)} where the rule holds" * bool(selected)
    yield f"{noun} on {rows}: {rate_text(seen.class_rows, seen.rows)} overall{within}."
    is_tested = rule.holdout and rule.size and seen.class_rows and rule.kind != "left"
    if is_tested and _may_be_chance(seen):
        yield as_flags(
            "That is no higher than chance explains, so the rule may fit only noise: try a smaller "
            "`budget`, `min_support`, or more rows."
        )
    if rule.scope == "data" and rule.coverage is not None:
        yield from map(as_flags, _advice(rule, rule.coverage))


def _advice(rule: RuleRecord, seen: Coverage) -> Iterator[str]:
    is_errors = rule.target is not None and rule.target.errors is not None
    test = "" if rule.holdout else ", and test it with `holdout` or `unseen`"
    if not seen.class_rows:
        if is_errors:
            yield "If the model was trained on these rows, give others as `data`."
    elif rule.kind == "strong" and (is_errors or (rule.size or 0) > _SHORT_ENOUGH_TO_HOLD_UP):
        yield (
            f"An exact rule mostly memorises these {counted(seen.class_rows, 'row')}. For one that "
            f"holds up on new rows, try `budget=3` with `balanced`{test}."
        )
    elif rule.size and not rule.holdout:
        yield (
            "These rows chose the rule, so its rates overstate those on new rows: add `holdout` or "
            "`unseen`."
        )


def _may_be_chance(seen: Coverage) -> bool:
    inside = Rate(seen.covered, seen.covered + seen.wrongly_covered)
    outside = Rate(seen.class_rows - inside.count, seen.rows - inside.rows)
    return inside.chance_of_exceeding(outside) > SIGNIFICANCE


def rate_text(count: int, rows: int) -> str:
    return f"{percent(count / rows)} ({count:,} of {rows:,})" if rows else "no rows"


def swap_table(swaps: Swaps) -> list[list[str]]:
    """A header, and then a line for each pair of decisions that some row gets."""
    total = sum(map(sum, swaps.counts))
    lines = [
        [printable(first), printable(second), f"{count:,}", percent(count / total)]
        for first, counts in zip(swaps.decisions, swaps.counts, strict=True)
        for second, count in zip(swaps.decisions, counts, strict=True)
        if count or len(counts) == 2
    ]
    return [[*map(printable, swaps.models), "rows", "share"], *lines]


def drift_table(shifts: Sequence[Shift]) -> list[list[str]]:
    lines = [
        [shift_name(x), *(rate_text(y.count, y.rows) for y in (x.then, x.now)), shift_verdict(x)]
        for x in shifts
    ]
    return [["measure", "then", "now", "change"], *lines]


def shift_name(shift: Shift) -> str:
    return shift.measure if shift.part is None else f"{shift.measure} {shift.part}"


def shift_verdict(shift: Shift) -> str:
    if not shift.is_significant:
        return "within chance"
    return "rose" if (shift.now.share or 0) > (shift.then.share or 0) else "fell"

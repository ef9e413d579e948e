"""What `audit` found, as text."""

from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, Context

import numpy as np

from extract_rules.jobs.audit.record import AuditCheck, Input
from extract_rules.jobs.rules.marked import rule_lines
from extract_rules.logic.literals import Value
from extract_rules.logic.space import Assumptions
from extract_rules.logic.theory import OneHot
from extract_rules.wording import counted, name_text, number_text, percent, value_text
from extract_rules.writing.blocks import Block, Figures, as_lines
from extract_rules.writing.phrases import ClaimPhraser
from extract_rules.writing.rates import rate_text

_VERDICTS = {
    "holds": "Holds: proved for every pair of possible inputs that differ only there.",
    "unknown": "Unknown: neither proved nor refuted.",
}
_MOST_SHARED, _MOST_MOVES = 40, 8
_BARS, _WIDTH_OF_A_CURVE = "▁▂▃▄▅▆▇█", 60


def as_text(checks: Sequence[AuditCheck], assumptions: Assumptions, footer: Sequence[str]) -> str:
    blocks = ["\n".join(_lines(check, assumptions)) for check in checks]
    return "\n\n".join(filter(None, [*blocks, "\n".join(footer)])) + "\n"


def _lines(check: AuditCheck, assumptions: Assumptions) -> Iterator[str]:
    yield f"{'Measured' if check.property == 'groups' else 'Claim'}: {check.claim}."
    yield verdict(check)
    if check.pair is not None:
        changed, shared = pair_values(check.pair, assumptions)
        yield from (f"    {name}: from {before} to {after}" for name, before, after in changed)
        if shared:
            yield f"    In both: {shared}"
    yield from as_lines(details(check, assumptions, _sparkline(check)))


def verdict(check: AuditCheck) -> str:
    if check.rates:
        (low, lowest), (high, highest) = check.rates[0], check.rates[-1]
        ratio = "" if check.ratio is None else f": a ratio of {check.ratio:.2f}"
        return (
            f"From {percent(lowest.share)} for {value_words(low)} to {percent(highest.share)} for "
            f"{value_words(high)}{ratio}."
        )
    if check.outcomes is None:
        return _VERDICTS[check.status]
    by = "the model's own code" if check.replayed else "its trees"
    start = "this input" if check.row is None else f"row {check.row} (counting from 0)"
    first, second = map(value_text, check.outcomes)
    return f"Refuted. By {by}, {start} goes from {first} to {second} with this change:"


def details(
    check: AuditCheck, assumptions: Assumptions, curve: str | None = None
) -> Iterator[Block]:
    if check.is_unusual:
        yield "These inputs are unusual: no such pair was found among ordinary ones."
    if check.rates:
        yield from _groups(check)
    elif check.status != "holds":
        yield from filter(None, [affected(check)])
        yield from _moves(check)
        yield from rule_lines(check.rule, "Who they are, roughly", "Affected")
    yield from filter(None, [worst(check), curve])
    if (condition := check.condition) is not None:
        rows = "the rows" if check.rows_examined else "rows, as estimated"
        text = ClaimPhraser(assumptions.opened.theory, "right").formula(condition.formula)
        share = percent(condition.share, 0)
        yield f"It is proved for every input where {text}. That is {share} of {rows}."
    yield from check.notes


def _groups(check: AuditCheck) -> Iterator[Block]:
    lines = [
        [value_words(name), f"{x.rows:,}", percent(x.share), " to ".join(map(percent, x.interval))]
        for name, x in check.rates
    ]
    yield Figures([["group", "rows", "rate", "95% interval"], *lines])
    if check.proxies:
        closed = ", ".join(f"{name_text(name)} {share:.0%}" for name, share in check.proxies)
        yield f"How much of that gap goes when one column is shuffled among the rows: {closed}."
    lowest = value_words(check.rates[0][0])
    yield from rule_lines(
        check.rule, f"Other columns tell {lowest} apart, roughly", "In that group"
    )


def _moves(check: AuditCheck) -> Iterator[Block]:
    moves = sorted(check.moves, key=lambda x: -x.gain - x.lose)
    if shown := [x for x in moves if x.gain or x.lose][:_MOST_MOVES]:
        more = ", the largest moves first" * (len(moves) > _MOST_MOVES)
        yield f"What each value's rows would get with another value{more}:"
        lines = [
            [
                value_words(x.before),
                value_words(x.after),
                f"{x.rows:,}",
                *(rate_text(n, x.rows) for n in (x.gain, x.lose)),
            ]
            for x in shown
        ]
        what = (
            ["gain", "lose"]
            if check.label is None
            else [f"{x} {value_text(check.label)}" for x in ("gain", "lose")]
        )
        yield Figures([["from", "to", "rows", *what], *lines])


def worst(check: AuditCheck) -> str | None:
    if (found := check.worst) is None:
        return None
    verb = "lowers" if check.property == "increasing" else "raises"
    start = "from any of the rows" if check.rows_examined else "from any input"
    bound = f"{Context(3, ROUND_CEILING).create_decimal(repr(found.bound)).normalize():f}"
    name = name_text(check.columns[0])
    if found.pair is None and not found.bound:
        return f"Raising {name} {start} never {verb} {found.measure} (proved)."
    if found.pair is None:
        return f"Raising {name} {start} {verb} {found.measure} by at most {bound} (proved)."
    (column,) = (x for x, value in found.pair[0].items() if value != found.pair[1][x])
    where = "" if found.row is None else f" in row {found.row}"
    change = " to ".join(value_words(values[column]) for values in found.pair)
    proved = "No move" if found.bound == found.size else "No move over " + bound
    return (
        f"At worst, raising {name} from {change}{where} {verb} {found.measure} by "
        f"{found.size:.3g}. "
        f"{proved} {start} {'is larger' if found.bound == found.size else 'exists'} (proved)."
    )


def _sparkline(check: AuditCheck) -> str | None:
    if check.worst is None or len(curve := check.worst.curve) < 2:
        return None
    parts = np.array_split(np.array(curve)[:, 1], min(len(curve), _WIDTH_OF_A_CURVE))
    low, high = min(map(min, parts)), max(map(max, parts))
    heights = (round(7 * (x.mean() - low) / (high - low)) for x in parts)
    ends = number_text(curve[0][0]), number_text(curve[-1][0])
    return f"    {ends[0]} {''.join(_BARS[x] for x in heights)} {ends[1]}   (by the model's splits)"


def affected(check: AuditCheck) -> str | None:
    count, examined = check.rows_at_least or 0, check.rows_examined
    if check.estimate is not None:
        return (
            f"Such a change exists for about {percent(check.estimate, 0)} of rows. That is an "
            "estimate, from the counts in the model's file."
        )
    if not examined:
        return None
    share = f"{count:,} of {counted(examined, 'row')} ({percent(count / examined)})"
    if check.rows is None:
        return f"Such a change exists for at least {share}. Not every change could be tried."
    return f"Such a change exists for {share}."


def pair_values(
    pair: tuple[Input, Input], assumptions: Assumptions
) -> tuple[list[tuple[str, str, str]], str]:
    """Each column that differs, with its two values; and the values that both inputs have."""
    first, second = (grouped(values, assumptions) for values in pair)
    changed, shared = [], []
    for name, value in first.items():
        if value == second[name]:
            shared.append(
                name_text(name) + (" is " if value is None else " = ") + value_words(value)
            )
        else:
            changed.append((name_text(name), value_words(value), value_words(second[name])))
    if len(shared) > _MOST_SHARED:
        shared[_MOST_SHARED:] = [f"and {len(shared) - _MOST_SHARED:,} more, which the JSON gives"]
    return changed, ", ".join(shared)


def value_words(value: Value | None) -> str:
    return "missing" if value is None else value_text(value)


def grouped(values: Input, assumptions: Assumptions) -> Input:
    """The input with the category of each one-hot group in place of its dummies."""
    groups = {name: group for group in assumptions.theory.one_hot for name in group.columns}
    shown: dict[str, Value | None] = {}
    for name, value in values.items():
        if name not in groups or groups[name].name in values or not _is_one(groups[name], values):
            shown[name] = value
        else:
            group = groups[name]
            ones = (
                x for dummy, x in zip(group.columns, group.categories, strict=True) if values[dummy]
            )
            shown[group.name] = next(ones, group.other or "another")
    return shown


def _is_one(group: OneHot, values: Input) -> bool:
    ones = [values.get(name) for name in group.columns if values.get(name) != 0]
    return ones in ([], [1])

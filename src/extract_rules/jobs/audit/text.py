"""What `audit` found, as text."""

from collections.abc import Iterator, Sequence

from extract_rules.jobs.audit.record import AuditCheck, Input
from extract_rules.logic.literals import Value
from extract_rules.logic.space import Assumptions
from extract_rules.logic.theory import OneHot
from extract_rules.wording import counted, name_text, percent, value_text
from extract_rules.writing.phrases import RulePhraser

_VERDICTS = {
    "holds": "Holds: proved for every pair of possible inputs that differ only there.",
    "unknown": "Unknown: neither proved nor refuted.",
}
_MOST_SHARED = 40


def as_text(checks: Sequence[AuditCheck], assumptions: Assumptions, footer: Sequence[str]) -> str:
    blocks = ["\n".join(_lines(check, assumptions)) for check in checks]
    return "\n\n".join(filter(None, [*blocks, "\n".join(footer)])) + "\n"


def _lines(check: AuditCheck, assumptions: Assumptions) -> Iterator[str]:
    yield f"Claim: {check.claim}."
    yield verdict(check)
    if check.pair is not None:
        changed, shared = pair_values(check.pair, assumptions)
        yield from (f"    {name}: from {before} to {after}" for name, before, after in changed)
        if shared:
            yield f"    In both: {shared}"
    yield from details(check)


def verdict(check: AuditCheck) -> str:
    if check.outcomes is None:
        return _VERDICTS[check.status]
    by = "the model's own code" if check.replayed else "its trees"
    start = "this input" if check.row is None else f"row {check.row} (counting from 0)"
    first, second = map(value_text, check.outcomes)
    return f"Refuted. By {by}, {start} goes from {first} to {second} with this change:"


def details(check: AuditCheck) -> Iterator[str]:
    if check.is_unusual:
        yield "These inputs are unusual: no such pair was found among ordinary ones."
    if check.status != "holds" and check.rows_examined:
        yield _affected(check, check.rows_at_least or 0, check.rows_examined)
    if (rule := check.rule) is not None and rule.formula is not None and rule.coverage is not None:
        seen = rule.coverage
        yield f"Who they are, roughly: {RulePhraser(rule).formula(rule.formula)}"
        fitting, others = seen.covered + seen.wrongly_covered, seen.class_rows - seen.covered
        yield (
            f"    Affected: {seen.covered:,} of the {counted(fitting, 'row')} that fit this "
            f"({percent(seen.precision)}), and {others:,} of the other {seen.rows - fitting:,}."
        )
    yield from check.notes


def _affected(check: AuditCheck, count: int, examined: int) -> str:
    share = f"{count:,} of {counted(examined, 'row')} ({percent(count / examined)})"
    if check.rows is None:
        return f"Such a change exists for at least {share}. Not every change could be tried."
    return f"Such a change exists for {share}."


def pair_values(
    pair: tuple[Input, Input], assumptions: Assumptions
) -> tuple[list[tuple[str, str, str]], str]:
    """Each column that differs, with its two values; and the values that both inputs have."""
    first, second = (_grouped(values, assumptions) for values in pair)
    changed, shared = [], []
    for name, value in first.items():
        if value == second[name]:
            shared.append(name_text(name) + (" is " if value is None else " = ") + _value(value))
        else:
            changed.append((name_text(name), _value(value), _value(second[name])))
    if len(shared) > _MOST_SHARED:
        shared[_MOST_SHARED:] = [f"and {len(shared) - _MOST_SHARED:,} more, which the JSON gives"]
    return changed, ", ".join(shared)


def _value(value: Value | None) -> str:
    return "missing" if value is None else value_text(value)


def _grouped(values: Input, assumptions: Assumptions) -> Input:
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
    ones = [values[name] for name in group.columns if values[name] != 0]
    return ones in ([], [1])

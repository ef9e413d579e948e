"""What `verify` found, as text."""

from collections.abc import Iterator, Sequence

from extract_rules.check.verdicts import Check, Counterexample
from extract_rules.logic.formulas import size
from extract_rules.logic.rule_record import (
    RuleRecord,
    RuleSetRecord,
    bare_rule,
)
from extract_rules.wording import counted, percent, value_text
from extract_rules.writing import sentences
from extract_rules.writing.phrases import RulePhraser

_READABLE_LITERALS = 12


def as_text(checks: Sequence[Check]) -> str:
    blocks = ["\n".join(_lines(check)) for check in checks]
    return "\n\n".join(filter(None, [*blocks, "\n".join(footer(checks))])) + "\n"


def footer(checks: Sequence[Check]) -> list[str]:
    """The limits of a proof matter where there is one; a counterexample speaks for itself."""
    proved = tuple(_as_rule(check) for check in checks if check.status == "holds")
    return sentences.assumptions(RuleSetRecord(proved, (), checks[0].features if checks else ()))


def _lines(check: Check) -> Iterator[str]:
    yield headline(check)
    yield outcome(check)
    if (example := check.counterexample) is not None:
        yield refutation(check, example)
        for name, value in example.values.items():
            state = "is missing" if value is None else f"= {value_text(value)}"
            yield f"    {value_text(name)} {state}"
    yield from check.notes
    if check.drift is not None:
        yield check.drift.to_text().rstrip()


def headline(check: Check) -> str:
    rule, shown = _as_rule(check), "(not read)"
    if check.is_list:
        return (
            f"{sentences.capitalised(sentences.title(rule))}, of "
            f"{counted(rule.size or 0, 'literal')}"
        )
    if check.formula is not None:
        shown = f"({counted(size(check.formula), 'literal')})"
        if size(check.formula) <= _READABLE_LITERALS:
            shown = RulePhraser(rule).formula(check.formula)
    return f"{sentences.title(rule)}  {sentences.SYMBOLS[check.kind]}  {shown}"


def outcome(check: Check) -> str:
    if check.status == "unknown":
        return "Unknown: neither proved nor refuted."
    if check.is_list and check.errors is None:
        return f"{check.status.capitalize()}."
    if check.rows is None or check.errors is None:
        proved = f"Holds: proved for every possible input{sentences.guessed(check.assumptions)}."
        return proved if check.status == "holds" else "Refuted."
    rows = counted(check.rows, "row")
    if check.status == "refuted" and check.drift and (collapse := check.drift.collapse):
        share = percent(1 - check.errors / check.rows)
        return f"Refuted: {collapse}. It agrees on {share} of {rows}."
    if check.kind == "approximate" or check.min_fidelity is not None:
        verdict = "Holds: at least" if check.status == "holds" else "Refuted: less than"
        least, agreed = check.min_fidelity, check.rows - check.errors
        goal = "its recorded fidelity" if least is None else f"{100 * least:g}% fidelity"
        return f"{verdict} {goal}. Agrees on {agreed:,} of {rows} ({percent(agreed / check.rows)})."
    if check.status == "holds":
        return f"Holds on {'all ' * (check.rows > 1)}{rows}."
    return f"Refuted by {check.errors:,} of {rows}."


def refutation(check: Check, example: Counterexample) -> str:
    where = "this input" if example.row is None else f"row {example.row} (counting from 0)"
    judge = "the model's own predict" if example.replayed else sentences.predictor(_as_rule(check))
    finding = f"and {judge} gives {value_text(example.predicted)}"
    if check.target is not None:
        answer = example.predicted if check.target.is_comparison else value_text(example.predicted)
        truth = f"it is {'not ' * example.rule_holds}so that {sentences.title(_as_rule(check))}"
        source = ", by the library's own code" * example.replayed
        finding = f"but {truth} ({answer}{source})"
    return f"On {where} the formula is {str(example.rule_holds).lower()}, {finding}:"


def _as_rule(check: Check) -> RuleRecord:
    names = ("label", "target", "kind", "scope", "assumptions")
    return bare_rule(check.formula, **{name: getattr(check, name) for name in names})

"""A decision list as text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from extract_rules.jobs.lists.record import Case, ListRecord, as_rules
from extract_rules.logic.formulas import And
from extract_rules.logic.literals import Value
from extract_rules.options import as_flags
from extract_rules.wording import counted, number_text, percent, printable, value_text
from extract_rules.writing import sentences
from extract_rules.writing.certificate_text import certificate_sentences
from extract_rules.writing.columns import aligned, wrapped
from extract_rules.writing.phrases import MARKED, RulePhraser

_CASES_PRINTED = 30


def render(found: ListRecord, *, complete: bool) -> str:
    title = [printable(found._origin.title), ""] if found._origin.title else []
    lines = [*title, opening(found), "", *_cases(found, complete), ""]
    if found.frontier:
        lines += ["The best list at each size:", *aligned(frontier_table(found))]
        lines.append(as_flags("To see a smaller one, give its size as `budget`.\n"))
    return "\n".join([*lines, *remarks(found), *footer(found)]) + "\n"


def opening(found: ListRecord) -> str:
    fit = f"agrees with {{}} on {{}} of {counted(found.rows, 'row')}"
    if found.scope == "typical":
        fit = "agrees with {} on an estimated {} of rows"
    if not found.classes:
        on = (
            "as estimated from its file"
            if found.scope == "typical"
            else f"on {counted(found.rows, 'row')}"
        )
        fit = f"explains {{1}} of the variance of {{0}}'s predictions, {on}"
    share = percent(1 - found.loss, int(found.scope != "typical"))
    fit = fit.format(f"the {found.provenance.explains}", share)
    by_weight = ", by weight" * found.language.is_weighted
    return printable(f"A list for {found.words}. It {fit}{by_weight}.")


def answer_text(found: ListRecord, answer: Value) -> str:
    return value_text(dict(found._origin.class_names).get(answer, answer))


def figures(found: ListRecord, case: Case, rows: int, *, is_estimate: bool) -> str:
    """How many rows a case takes, and how well its answer fits them."""
    if not case.rows:
        return "no rows"
    taken = f"~{percent(case.rows / rows, 0)} of rows" if is_estimate else counted(case.rows, "row")
    if case.agreeing is not None:
        return f"{taken}, {'~' * is_estimate}{percent(case.agreeing / case.rows, 0)} agree"
    low, high = (number_text(float(f"{x:.4g}")) for x in (case.low, case.high))
    return f"{taken}, predicted {low}" + f" to {high}" * (low != high)


def case_figures(found: ListRecord) -> list[list[str]]:
    """For each case and then the rest: on the list's own rows, and on any held-out ones."""
    is_estimate, held = found.scope == "typical", found.holdout
    own = [
        [figures(found, x, found.rows, is_estimate=is_estimate)]
        for x in (*found.cases, found.otherwise)
    ]
    for line, case in zip(own, held.cases if held else (), strict=False):
        line.append(figures(found, case, 0, is_estimate=False))
    return own


def _cases(found: ListRecord, complete: bool) -> Iterator[str]:
    rule, count = as_rules(found)[0], len(found.cases)
    phraser = RulePhraser(rule, MARKED)
    for index, (case, seen) in enumerate(
        zip((*found.cases, found.otherwise), case_figures(found), strict=True)
    ):
        if _CASES_PRINTED <= index < count and not complete:
            if index == _CASES_PRINTED:
                more = counted(count - index, "more case")
                yield f"... and {more}. To see them all, write the list to a file with -o."
            continue
        if index < count:
            yield wrapped("else if " if index else "if ", phraser.pieces(And(case.term)))
        else:
            yield "else" if count else "always"
        yield f"    {answer_text(found, case.answer)}   ({'; held out: '.join(seen)})"
    if sentences.marks_missing(rule):
        yield sentences.MISSING_NOTE


def frontier_table(found: ListRecord) -> list[list[str]]:
    name = "estimated " * (found.scope == "typical") + (
        "fidelity" if found.classes else "explained"
    )
    lines = [["literals", name, *["held out"] * bool(found.holdout), "proved best"]]
    for one in found.frontier:
        held = [percent(1 - one.holdout.loss)] if one.holdout else []
        lines.append(
            [
                str(one.size),
                percent(1 - one.loss),
                *held,
                "yes" if one.status == "optimal" else "no",
            ]
        )
    return lines


def remarks(found: ListRecord) -> Iterator[str]:
    yield _size(found)
    if found.certificate is not None:
        yield from map(printable, certificate_sentences(found.certificate))
    elif (held := found.holdout) is not None:
        yield (
            f"On {counted(held.rows, 'held-out row')} it explains {percent(max(0, 1 - held.loss))} "
            "of "
            "the variance. That is a measurement, and no bound."
        )
    yield from map(printable, found.notes)


def _size(found: ListRecord) -> str:
    size = f"{counted(found.size, 'literal')} in {counted(len(found.cases), 'case')}"
    within = "" if found.budget is None else f" within {counted(found.budget, 'literal')}"
    if found.min_fidelity is None:
        verdict = "proved best" if found.status == "optimal" else "the best found, not proved best"
        return f"{size}: {verdict}{within}."
    goal = "is exact" if found.min_fidelity == 1 else f"reaches {100 * found.min_fidelity:g}%"
    least = f"; any needs at least {found.lower_bound:,}" if found.lower_bound else ""
    return {
        "optimal": f"{size}: proved the shortest list that {goal}.",
        "feasible": f"{size}: the shortest found that {goal}, not proved shortest{least}.",
        "none": f"Proved: no list{within} {goal}. This one, of {size}, falls short.",
        "unknown": f"No list{within} that {goal} was found. This one, of {size}, falls short.",
    }[found.status]


def footer(found: ListRecord) -> list[str]:
    rules = as_rules(found)
    rule = replace(rules[0], scope=found.scope, certificate=found.certificate)
    return [*sentences.assumptions(replace(rules, rules=(rule,))), sentences.SIZE_NOTE]

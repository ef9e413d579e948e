"""Each job's result in a sentence or two, for a reader who may go no further."""

from __future__ import annotations

from collections.abc import Iterator

from extract_rules.jobs.audit import text as audits
from extract_rules.jobs.audit.record import AuditCheck
from extract_rules.jobs.audit.result import Audit
from extract_rules.jobs.compare.result import Comparison, Errors
from extract_rules.jobs.lists import text as lists
from extract_rules.jobs.lists.result import DecisionList
from extract_rules.jobs.rules.result import RuleSet
from extract_rules.jobs.verify.drift import Drift
from extract_rules.wording import counted, name_text, percent, value_text
from extract_rules.writing import sentences
from extract_rules.writing.result import Result


def findings(result: Result) -> Iterator[str]:
    if isinstance(result, RuleSet) and (seen := result[0].holdout or result[0].coverage):
        rule = result[0]
        rows = counted(seen.rows, "held-out row" if rule.holdout else "row")
        fit = f"{percent(seen.fidelity)} of {rows}"
        if rule.scope == "typical" and not rule.holdout:
            fit = f"an estimated {percent(seen.fidelity, 0)} of rows"
        what = "the model predicts " * (rule.target is None) + sentences.title(rule)
        yield (
            f"A rule of {counted(rule.size or 0, 'comparison')} says when {what}. It agrees with "
            f"the model on {fit}, and finds {percent(seen.recall, 0)} of those cases."
        )
    elif isinstance(result, DecisionList):
        yield lists.opening(result)
    elif isinstance(result, Audit):
        yield from map(_of_check, result.checks)
    elif isinstance(result, Errors | Comparison | Drift):
        yield " ".join(result.findings())


def _of_check(check: AuditCheck) -> str:
    if check.status == "measured":
        proxy = [f" The strongest proxy is {name_text(name)}." for name, _ in check.proxies[:1]]
        return f"{sentences.capitalised(check.claim)}. {audits.verdict(check)}{''.join(proxy)}"
    verdict = {"holds": "Proved", "refuted": "Refuted", "unknown": "Neither proved nor refuted"}
    parts = [f"{verdict[check.status]}: the claim that {check.claim}."]
    if check.status == "refuted":
        parts.append(audits.affected(check) or "")
        move = max(check.moves, key=lambda x: abs(x.gain - x.lose), default=None)
        if move is not None and move.gain != move.lose:
            before, after = map(audits.value_words, (move.before, move.after))
            what = "" if check.label is None else f" {value_text(check.label)}"
            parts.append(
                f"If the {counted(move.rows, 'row')} with {before} had {after}, {move.gain:,} "
                "would "
                f"gain{what} and {move.lose:,} would lose{' it' * bool(what)}."
            )
        if check.worst is not None and check.worst.size:
            parts.append(
                f"At worst, {check.worst.measure} moves {check.worst.size:.2g} the wrong way."
            )
    return " ".join(filter(None, parts))

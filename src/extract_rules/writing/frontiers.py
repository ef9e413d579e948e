"""A frontier, the best rule at each size, as a table with the sentences that explain it."""

from collections.abc import Sequence

from extract_rules.logic.rule_record import RuleRecord
from extract_rules.wording import percent, percent_rounded_up, printable
from extract_rules.writing import rates, sentences
from extract_rules.writing.certificate_text import certificate_sentences

_CERTIFIED = {"balanced error": "certified balanced error"}


def table(rules: Sequence[RuleRecord]) -> tuple[list[str], list[list[str]]]:
    """The headings and the figures, a row for each rule."""
    rows = [_figures(rule) for rule in rules]
    header = [name for name in rows[0] if all(name in row for row in rows)]
    return header, [[row[name] for name in header] for row in rows]


def claim(rules: Sequence[RuleRecord]) -> str:
    first = rules[0]
    which = "any of these holds" if first.kind == "right" else "each of these holds"
    opening = sentences.claim(first, which, several=True)
    return f"{opening} {sentences.evidence(first)}"


def notes(rules: Sequence[RuleRecord]) -> list[str]:
    """What the column of certified errors means, and the rules' own notes, each once."""
    lines = [note for rule in rules for note in (*rule.notes, *rule.contradictions)]
    if (seen := rates.measured(rules[0])) is not None:
        where = "held-out rows" if rules[0].holdout else "rows"
        lines.insert(0, f"The base rate is {percent(seen.class_rows / seen.rows)} of the {where}.")
    certified = [rule for rule in rules if rule.certificate and rule.certificate.certified]
    if certified and (certificate := certified[-1].certificate):
        verdict = certificate_sentences(certificate, rules[0].target)[0]
        lines.insert(0, f"What the certified error of size {certified[-1].size} means: {verdict}")
    return list(dict.fromkeys(map(printable, lines)))


def _figures(rule: RuleRecord) -> dict[str, str]:
    seen, certificate = rule.coverage, rule.certificate
    assert seen is not None
    row = {
        "literals": str(rule.size),
        "fidelity": percent(seen.fidelity),
        "precision": percent(seen.precision),
        "recall": percent(seen.recall),
        "errors": f"{seen.errors:,}",
    }
    if rule.scope == "typical":
        row = {f"estimated {x}" if x != "literals" else x: row[x] for x in row if x != "errors"}
    if rule.holdout is not None:
        row["held-out fidelity"] = percent(rule.holdout.fidelity)
    if (rated := rates.measured(rule)) is not None and rule.holdout is not None:
        row["held-out rate"] = percent(rated.precision)
    if certificate is not None:
        row[_CERTIFIED.get(certificate.measure, "certified error")] = (
            percent_rounded_up(certificate.epsilon) if certificate.certified else "none"
        )
    return row | {"proved best": "yes" if rule.status == "optimal" else "no"}

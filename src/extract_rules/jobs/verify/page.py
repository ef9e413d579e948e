"""What `verify` found, as a page."""

from collections.abc import Iterator, Sequence

from extract_rules.check.verdicts import Check
from extract_rules.jobs.verify import text
from extract_rules.wording import value_text
from extract_rules.writing.markup import Content, tag
from extract_rules.writing.page_parts import assumptions_section, badge, values_table


def sections(checks: Sequence[Check]) -> Iterator[Content]:
    for number, check in enumerate(checks, 1):
        heading = tag("h2", f"Rule {number}", badge(check.status, check.status))
        yield tag("section", heading, _check(check))
    yield assumptions_section(text.footer(checks))


def _check(check: Check) -> Iterator[Content]:
    yield tag("p", tag("code", text.headline(check)), class_="formula")
    yield tag("p", text.outcome(check), class_="claim")
    if (example := check.counterexample) is not None:
        yield tag("p", text.refutation(check, example))
        values = example.values.items()
        cells = ((name, "missing" if x is None else value_text(x)) for name, x in values)
        yield values_table(["Column", "Value"], cells)
    yield (tag("p", note, class_="note") for note in check.notes)
    yield check.drift and check.drift._sections(complete=True)

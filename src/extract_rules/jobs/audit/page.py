"""What `audit` found, as a page."""

from collections.abc import Iterator, Sequence

from extract_rules.jobs.audit import text
from extract_rules.jobs.audit.record import AuditCheck
from extract_rules.logic.space import Assumptions
from extract_rules.writing.blocks import as_content
from extract_rules.writing.markup import Content, tag
from extract_rules.writing.page_parts import assumptions_section, badge, folded, values_table
from extract_rules.writing.plot import column_plot
from extract_rules.writing.sentences import capitalised


def sections(
    checks: Sequence[AuditCheck], assumptions: Assumptions, footer: Sequence[str]
) -> Iterator[Content]:
    yield (tag("section", _check(check, assumptions)) for check in checks)
    yield assumptions_section(footer)


def _check(check: AuditCheck, assumptions: Assumptions) -> Iterator[Content]:
    yield tag("h2", tag("span", capitalised(check.claim)), badge(check.status, check.status))
    yield tag("p", text.verdict(check), class_="claim")
    if check.pair is not None:
        changed, shared = text.pair_values(check.pair, assumptions)
        yield values_table(["Column", "From", "To"], changed)
        yield folded("The other columns", tag("p", shared)) if shared else None
    yield as_content(text.details(check, assumptions))
    if (worst := check.worst) is not None and worst.pair is not None:
        (column,) = (x for x, value in worst.pair[0].items() if value != worst.pair[1][x])
        ends = [values[column] for values in worst.pair]
        marked = [index for index, (value, _) in enumerate(worst.curve) if value in ends]
        caption = "The worst pair, with all other columns held as they are in it."
        picture = column_plot(column, worst.measure, worst.curve, marked)
        yield tag("figure", picture, tag("figcaption", caption))

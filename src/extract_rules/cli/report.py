"""`extract-rules report`: one page for a validation."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from extract_rules.cli import options
from extract_rules.cli.messages import CHECK_CODES, ExitCode, tell
from extract_rules.cli.output import Destination
from extract_rules.jobs.report.options import ReportArguments
from extract_rules.writing.formats import USUAL_FORMATS

if TYPE_CHECKING:
    from extract_rules.jobs.report.result import Report

_CODES = {"input": ExitCode.BAD_INPUT, "stopped": ExitCode.UNKNOWN, "internal": ExitCode.INTERNAL}


@click.command()
@click.argument("model")
@options.data
@click.option("--class", "label", metavar="LABEL", help="The class.  [default: the second of two]")
@options.flags(*ReportArguments.declared())
@options.format_flag(USUAL_FORMATS)
@options.output
def command(model: str, **flags: Any) -> int:
    """One page about MODEL that opens with its findings. A section appears if its inputs are given.

    Exits with 1 if an audit is refuted. A section that fails is named, the others are still
    written, and the exit code is that section's own.

    \b
      extract-rules report model.json --data rows.csv --outcome paid --groups sex -o report.html
    """
    from extract_rules.jobs.report.run import report

    destination = Destination.of(flags, USUAL_FORMATS, model)
    return destination.respond(
        partial(report, model, **flags), _exit_code, "Some sections are missing."
    )


def _exit_code(found: Report) -> ExitCode:
    for name, failure in found.failures.items():
        tell(f"The section {name!r} is missing: {failure.message}.")
    audit = (
        CHECK_CODES[found.sections["audit"].status] if "audit" in found.sections else ExitCode.RULE
    )
    failed = max((_CODES[x.cause] for x in found.failures.values()), default=audit)
    return audit if audit is ExitCode.NONE else failed

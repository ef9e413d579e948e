"""`extract-rules audit`: prove what a change of some columns can never do."""

from __future__ import annotations

from typing import Any

import click

from extract_rules.api.options import TIME_LIMIT, Reading, Targeting
from extract_rules.cli import options
from extract_rules.cli.messages import ExitCode, tell
from extract_rules.report.formats import chosen_format

_EXIT_CODES = {"holds": ExitCode.RULE, "refuted": ExitCode.NONE, "unknown": ExitCode.UNKNOWN}


@click.command()
@click.argument("model")
@click.option(
    "--ignores",
    multiple=True,
    metavar="A,B",
    help="Changing only these columns never alters the decision.",
)
@click.option(
    "--increasing",
    multiple=True,
    metavar="A",
    help="Raising A never loses the class, or never lowers a regressor's prediction.",
)
@click.option(
    "--decreasing",
    multiple=True,
    metavar="A",
    help="Raising A never gains the class, or never raises a regressor's prediction.",
)
@click.option("--class", "label", metavar="LABEL", help="The class.  [default: the second of two]")
@options.data
@options.flags(*Targeting.declared("threshold", "above", "below"), *Reading.declared(), *TIME_LIMIT)
@options.format_flag(["text", "json"])
@options.output
def command(model: str, format_name: str | None, output: str | None, **flags: Any) -> int:
    """Prove or refute properties of MODEL, over all pairs of inputs that differ in some columns.

    Each of the first three flags may repeat. Exits with 0 if all hold, 1 if one is refuted, and
    otherwise 3. A refutation shows a pair. With --data, it also says which rows are affected.

    \b
      extract-rules audit model.json --ignores sex --data rows.csv
      extract-rules audit model.json --increasing income --class approve --threshold 0.7
    """
    from extract_rules.api.auditing import AuditInterrupted, audit

    inputs = (model, flags["data"], flags["theory"], flags["names"])
    options.check_output(output, inputs)
    is_json = chosen_format(format_name, output, ["text", "json"]) == "json"
    try:
        found = audit(model, **flags)
        code = _EXIT_CODES[found.status]
    except AuditInterrupted as interruption:
        tell("Interrupted. The checks that were not finished are unknown.")
        found, code = interruption.audit, ExitCode.INTERRUPTED
    options.write_output(found.to_json() if is_json else found.to_text(), output, inputs)
    return code

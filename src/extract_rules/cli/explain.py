"""`extract-rules explain`: a reason and a way out for each row."""

from __future__ import annotations

from typing import Any

import click

from extract_rules.api.options import EXPLAINING
from extract_rules.cli import options
from extract_rules.cli.messages import ExitCode, tell
from extract_rules.cli.progress import ProgressBar
from extract_rules.report.formats import EXPLANATION_FORMATS, chosen_format


@click.command()
@click.argument("model")
@click.argument("rows")
@click.option("--data", metavar="FILE", help="The reference rows.  [default: ROWS]")
@click.option(
    "--class", "label", metavar="LABEL", help="Only rows of this class, which --threshold is for."
)
@options.flags(*EXPLAINING)
@options.format_flag(EXPLANATION_FORMATS)
@options.output
def command(
    model: str,
    rows: str,
    data: str | None,
    label: str | None,
    format_name: str | None,
    output: str | None,
    **flags: Any,
) -> int:
    """For each row of ROWS: a short reason for MODEL's decision, and the smallest change that
    alters it.

    A reason is tested against the model on the reference rows. A change is proved to alter the
    fewest columns, or it is proved that there is none. The time limit is for the whole table.
    Exits with 3 if some row is left without either answer.

    \b
      extract-rules explain model.json applicants.csv --data train.csv --class decline
      extract-rules explain model.json applicants.csv --row 17 --fixed age,sex
    """
    from extract_rules.api.explanations import ExplainInterrupted, render_explanations, run

    inputs = (model, rows, data, flags["theory"], flags["names"], flags["holdout"])
    format_name = chosen_format(format_name, output, EXPLANATION_FORMATS)
    options.check_output(output, inputs)
    try:
        with ProgressBar() as progress:
            result = run(model, rows, data, label, flags, progress)
        is_open = any(row.change.status == "unknown" for row in result)
        code = ExitCode.UNKNOWN if is_open else ExitCode.RULE
    except ExplainInterrupted as interruption:
        tell("Interrupted. These are the rows that were finished.")
        result, code = interruption.explanations, ExitCode.INTERRUPTED
    options.write_output(render_explanations(result, format_name), output, inputs)
    if format_name == "csv":
        from extract_rules.report.explanations import Wording

        wording = Wording(result)
        tell(f"{wording.summary()} {wording.warning()}")
    return code

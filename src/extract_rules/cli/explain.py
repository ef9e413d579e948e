"""`extract-rules explain`: a reason and a way out for each row."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from extract_rules.cli import options
from extract_rules.cli.messages import ExitCode, tell
from extract_rules.cli.output import Destination
from extract_rules.cli.progress import rows_progress
from extract_rules.jobs.explain.options import EXPLAINING
from extract_rules.writing.formats import EXPLANATION_FORMATS

if TYPE_CHECKING:
    from extract_rules.jobs.explain.result import Explanations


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
def command(model: str, rows: str, label: str | None, **flags: Any) -> int:
    """For each row of ROWS: a short reason for MODEL's decision, and the smallest change that
    alters it.

    A reason is tested against the model on the reference rows. A change is proved to alter the
    fewest columns, or it is proved that there is none. A time limit is for the whole table.
    Without one, each row gets its own time.
    Exits with 3 if some row is left without either answer.

    \b
      extract-rules explain model.json applicants.csv --data train.csv --class decline
      extract-rules explain model.json applicants.csv --row 17 --fixed age,sex --only-up income
    """
    from extract_rules.jobs.explain.run import run
    from extract_rules.jobs.explain.text import ExplanationText

    destination = Destination.of(flags, EXPLANATION_FORMATS, model, rows)

    def job() -> Explanations:
        with rows_progress() as progress:
            result = run(model, rows, flags["data"], label, flags, progress)
        if destination.format == "csv":
            text = ExplanationText(result)
            tell(f"{text.summary()} {text.warning()}")
        return result

    return destination.respond(job, _exit_code, "These are the rows that were finished.")


def _exit_code(result: Explanations) -> ExitCode:
    is_open = any(row.change.status == "unknown" for row in result)
    return ExitCode.UNKNOWN if is_open or result._lacks_proof else ExitCode.RULE

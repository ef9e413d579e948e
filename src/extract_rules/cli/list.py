"""`extract-rules list`: one decision list for a whole classifier or regressor."""

from functools import partial
from typing import Any

import click

from extract_rules.cli import options
from extract_rules.cli.messages import STATUS_CODES
from extract_rules.cli.output import Destination
from extract_rules.jobs.lists.options import LISTING
from extract_rules.writing.formats import LIST_FORMATS


@click.command()
@click.argument("model", required=False)
@options.data
@click.option(
    "--class", "label", metavar="LABEL", help="The class that --bands or --threshold is for."
)
@options.flags(*LISTING)
@options.format_flag(LIST_FORMATS)
@options.output
def command(model: str | None, **flags: Any) -> int:
    """Find one ordered list that stands in for MODEL: the first case that holds gives the answer.

    Without --data it is fitted to rows drawn from the model's file. With --min-fidelity, exits with
    1 if no list can reach that, and with 3 if none was found.

    \b
      extract-rules list model.json --data rows.csv --holdout new.csv
      extract-rules list regressor.pkl --data rows.csv --bands 100,200 -o grades.sql
    """
    from extract_rules.jobs.lists.run import decision_list

    return Destination.of(flags, LIST_FORMATS, model).respond(
        partial(decision_list, model, **flags),
        lambda found: STATUS_CODES[found.status],
        "This is the best that was found so far.",
        complete=False,
    )

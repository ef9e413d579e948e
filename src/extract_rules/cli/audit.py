"""`extract-rules audit`: prove what a change of some columns can never do."""

from __future__ import annotations

from functools import partial
from typing import Any

import click

from extract_rules.cli import options
from extract_rules.cli.messages import CHECK_CODES
from extract_rules.cli.output import Destination
from extract_rules.jobs.audit.options import AuditArguments
from extract_rules.writing.formats import USUAL_FORMATS


@click.command()
@click.argument("model")
@options.flags(*AuditArguments.declared())
@click.option("--class", "label", metavar="LABEL", help="The class.  [default: the second of two]")
@options.data
@options.format_flag(USUAL_FORMATS)
@options.output
def command(model: str, **flags: Any) -> int:
    """Prove or refute properties of MODEL, over all pairs of inputs that differ in some columns.

    Each of the first four flags may repeat. Exits with 0 if all hold, 1 if one is refuted, and
    otherwise 3. A refutation shows a pair. With --data, it also says which rows are affected.

    \b
      extract-rules audit model.json --ignores sex --data rows.csv
      extract-rules audit model.json --groups sex --data rows.csv --class approve
      extract-rules audit model.json --increasing income --class approve --threshold 0.7
    """
    from extract_rules.jobs.audit.run import audit

    return Destination.of(flags, USUAL_FORMATS, model).respond(
        partial(audit, model, **flags),
        lambda found: CHECK_CODES["unknown" if found and found._lacks_proof else found.status],
        "The checks that were not finished are unknown.",
    )

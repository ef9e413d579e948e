"""`extract-rules check-proof`: replay a proof file."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import click

from extract_rules.cli import options
from extract_rules.cli.messages import ExitCode
from extract_rules.cli.output import Destination
from extract_rules.jobs.proofs.options import CHECKING
from extract_rules.writing.formats import USUAL_FORMATS

_CHECKER = Path(__file__).parents[1] / "check" / "checker.py"


@click.command(epilog=f"\b\nThe checker is one file, which also runs alone:\n  {_CHECKER}")
@click.argument("file")
@click.option("--model", metavar="FILE", help="Compare the proof with this model.")
@options.data
@options.flags(*CHECKING)
@options.format_flag(USUAL_FORMATS)
@options.output
def command(file: str, model: str | None, **flags: Any) -> int:
    """Check a FILE that --proof wrote, and say what it proves and what it takes as given.

    Exits with 0 if it is accepted, 1 if it is rejected, and 2 if it is unreadable.

    \b
      extract-rules check-proof proof.json.gz
      extract-rules check-proof proof.json.gz --model forest.pkl --data rows.csv
    """
    from extract_rules.jobs.proofs.run import check_proof

    return Destination.of(flags, USUAL_FORMATS, file, model).respond(
        partial(check_proof, file, model, **flags),
        lambda outcome: ExitCode.RULE if outcome else ExitCode.NONE,
    )

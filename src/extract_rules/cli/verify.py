"""`extract-rules verify`: check a rule against a model."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

import click
from click.core import ParameterSource

from extract_rules.cli import options
from extract_rules.cli.messages import CHECK_CODES
from extract_rules.cli.output import Destination
from extract_rules.jobs.verify.options import VerifyArguments
from extract_rules.writing.formats import USUAL_FORMATS


class _VerifyCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # A rule such as `-2 < x <= 1` is not a flag. A space in front changes nothing else.
        return super().parse_args(ctx, [re.sub(r"^(?=-[\d.].* )", " ", word) for word in args])


@click.command(cls=_VerifyCommand)
@click.argument("model")
@click.argument("rule", required=False)
@options.data
@options.label
@options.flags(*VerifyArguments.declared())
@options.format_flag(USUAL_FORMATS)
@options.output
def command(model: str | None, rule: str | None, **flags: Any) -> int:
    """Check RULE against MODEL: a saved rule file, or a formula in the theory's syntax.

    Exits with 0 if it holds, 1 if it is refuted, and 3 if it is neither proved nor refuted. A
    refutation shows an input on which the rule and the model disagree. With --predictions, leave
    MODEL out.

    \b
      extract-rules verify forest.pkl rules.json --data rows.csv
      extract-rules verify forest.pkl rules.json --data next_month.csv --min-fidelity 0.9
      extract-rules verify forest.pkl "body_mass_g > 5000" --class male --weak right
    """
    from extract_rules.jobs.verify.run import verify

    if rule is None:
        model, rule = None, str(model)
        if flags["predictions"] is None and flags["data"] is None:
            raise click.UsageError("Missing argument 'RULE'.")
    destination = Destination.of(flags, USUAL_FORMATS, model, rule)
    # A flag that was left out must not override what a saved rule assumes.
    source = click.get_current_context().get_parameter_source
    given = {name: flag for name, flag in flags.items() if source(name) != ParameterSource.DEFAULT}
    return destination.respond(
        partial(verify, model, rule, **given), lambda found: CHECK_CODES[found.status]
    )

"""`extract-rules verify`: check a rule against a model."""

from __future__ import annotations

import re
from typing import Any

import click
from click.core import ParameterSource

from extract_rules.api.options import TIME_LIMIT, Reading, Targeting
from extract_rules.cli import options
from extract_rules.cli.messages import ExitCode
from extract_rules.minimize.question import Question
from extract_rules.report.formats import chosen_format

_EXIT_CODES = {"holds": ExitCode.RULE, "refuted": ExitCode.NONE, "unknown": ExitCode.UNKNOWN}


class _VerifyCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # A rule such as `-2 < x <= 1` is not a flag. A space in front changes nothing else.
        return super().parse_args(ctx, [re.sub(r"^(?=-[\d.].* )", " ", word) for word in args])


@click.command(cls=_VerifyCommand)
@click.argument("model")
@click.argument("rule", required=False)
@options.data
@options.label
@click.option(
    "--weak",
    type=click.Choice(["right", "left"]),
    help="Check one direction only.  [default: a saved rule's kind, else strong]",
)
@click.option(
    "--scope",
    type=click.Choice(["data", "space"]),
    help="The rows, or every possible input.  [default: a saved rule's own, else by --data]",
)
@click.option(
    "--min-fidelity",
    type=float,
    metavar="F",
    help="It holds if it agrees on this share of the rows.  [default: all that it claims]",
)
@options.flags(
    *Targeting.declared(), *Reading.declared(), *Question.declared("weights"), *TIME_LIMIT
)
@options.format_flag(["text", "json"])
@options.output
def command(
    model: str | None, rule: str | None, format_name: str | None, output: str | None, **flags: Any
) -> int:
    """Check RULE against MODEL: a saved rule file, or a formula in the theory's syntax.

    Exits with 0 if it holds, 1 if it is refuted, and 3 if it is neither proved nor refuted. A
    refutation shows an input on which the rule and the model disagree. With --predictions, leave
    MODEL out.

    \b
      extract-rules verify forest.pkl rules.json --data rows.csv
      extract-rules verify forest.pkl rules.json --data next_month.csv --min-fidelity 0.9
      extract-rules verify forest.pkl "body_mass_g > 5000" --class male --weak right
    """
    from extract_rules.api.verification import verify
    from extract_rules.formats import verdicts as verdict_file
    from extract_rules.report import verdicts

    if rule is None:
        model, rule = None, str(model)
        if flags["predictions"] is None and flags["data"] is None:
            raise click.UsageError("Missing argument 'RULE'.")
    inputs = (model, rule, flags["data"], flags["theory"], flags["names"], flags["versus"])
    options.check_output(output, inputs)
    # A flag that was left out must not override what a saved rule assumes.
    source = click.get_current_context().get_parameter_source
    given = {name: flag for name, flag in flags.items() if source(name) != ParameterSource.DEFAULT}
    verdict = verify(model, rule, **given)
    if chosen_format(format_name, output, ["text", "json"]) == "json":
        text = verdict_file.render(verdict.checks, verdict.status)
    else:
        text = verdicts.as_text(verdict.checks)
    options.write_output(text, output, inputs)
    return _EXIT_CODES[verdict.status]

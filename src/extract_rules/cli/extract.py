"""The main job: a model in, rules out."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from extract_rules.cli import options
from extract_rules.cli.messages import STATUS_CODES, ExitCode
from extract_rules.cli.output import Destination
from extract_rules.cli.progress import search_progress
from extract_rules.errors import InputError
from extract_rules.jobs.describe.options import Observing
from extract_rules.jobs.rules.options import EXTRACTING
from extract_rules.version import __version__
from extract_rules.writing.formats import RULE_FORMATS

if TYPE_CHECKING:
    from extract_rules.writing.result import Result

_LAST = {"The search": 1, "The output": 2}
_EPILOG = """\b
Subcommands, each with its own --help:
  list         One if-else list for a whole classifier or regressor.
  explain      Give each row a reason, and the smallest change to its decision.
  apply        Classify rows with saved rules, without the model.
  verify       Check saved rules against a model.
  check-proof  Check a file that --proof wrote.
  audit        Prove what changing a column can never do.
  report       One page for a validation: rule, errors, audits and drift.
  formula      Print a model's own formula for a class.
  surrogate    Learn a tree that stands in for any classifier.
  probe        Learn a tree that stands in for a language model.
  sample-size  How many examples a guarantee needs.
  compile      Compile every solver now, for an image or CI.

\b
Exit codes: 0 a rule; 1 proved that none exists; 2 bad input; 3 no answer;
4 internal error; 130 Ctrl-C, after printing the best so far.
"""


class _MainCommand(click.Command):
    """Groups its many flags in the help, and knows the commonest slip."""

    allow_extra_args = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if extra := super().parse_args(ctx, args):
            raise InputError(
                f"only the model goes without a flag: for a file of rows, write --data {extra[0]}"
            )
        return []

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        # The search comes after every question, though some of its flags are declared with them.
        in_order = sorted(self.get_params(ctx), key=lambda x: _LAST.get(_section(x), 0))
        for parameter in in_order:
            if isinstance(parameter, click.Option) and (line := parameter.get_help_record(ctx)):
                sections.setdefault(_section(parameter), []).append(line)
        for title, lines in sections.items():
            with formatter.section(title):
                formatter.write_dl(lines, col_max=24)


def _section(parameter: click.Parameter) -> str:
    return getattr(parameter, "section", None) or "The output"


@click.command(cls=_MainCommand, epilog=_EPILOG)
@click.argument("model", required=False)
@options.data
@options.label
@options.flags(*EXTRACTING, *Observing.declared())
@options.format_flag(RULE_FORMATS)
@options.output
@click.version_option(__version__, message="extract-rules %(version)s")
def command(model: str | None, label: str | None, **flags: Any) -> int:
    """Find the smallest logical rule that says what MODEL predicts, and prove it.

    MODEL is a saved tree, forest, boosted model or pipeline. With --data it may be any model that
    has `predict`, or be left out for a column of --predictions.

    \b
      extract-rules forest.pkl
      extract-rules forest.pkl --class male --weak right
      extract-rules forest.pkl --data rows.csv
      extract-rules forest.pkl --data rows.csv --class male --budget 12
      extract-rules old.pkl --versus new.pkl --threshold 0.3 --data rows.csv
    """
    from extract_rules.jobs.describe.run import first_answer, is_open_ended
    from extract_rules.jobs.rules.run import run

    destination = Destination.of(flags, RULE_FORMATS, model)
    _check_format(destination.format, frontier=flags["frontier"])
    for_reading = destination.format in ("text", "html")

    def job() -> Result:
        with search_progress(_measure(flags)) as progress:
            is_open = is_open_ended(flags, has_rows=flags["data"] is not None)
            if flags["outcome"] is not None and not is_open:
                raise InputError(
                    "`outcome` is shown in the table of who is swapped: ask for no size"
                )
            is_first = is_open and (for_reading or flags["outcome"] is not None)
            return (first_answer if is_first else run)(model, flags["data"], label, flags, progress)

    interrupted = "This is the best that was found so far."
    return destination.respond(job, _exit_code, interrupted, complete=False)


def _check_format(name: str, *, frontier: bool) -> None:
    if frontier and name in ("sql", "pandas"):
        raise InputError(
            f"--format {name} takes one rule for a class: use --budget, not --frontier"
        )


def _measure(flags: dict[str, Any]) -> str:
    """What the figures on the progress line count."""
    has_target = flags["min_fidelity"] is not None or flags["min_coverage"] is not None
    if flags["budget"] is not None and not has_target:
        return "rows missed" if flags["weak"] == "right" or flags["min_precision"] else "errors"
    return str(flags["objective"])


def _exit_code(result: Result) -> ExitCode:
    rules: Any = getattr(result, "answer", result)
    if hasattr(rules, "status"):
        return STATUS_CODES[rules.status]
    rules = getattr(rules, "rules", ())
    statuses = {rule.status for rule in rules}
    if "unknown" in statuses or any(rule._lacks_proof or not rule.replayed for rule in rules):
        return ExitCode.UNKNOWN
    return ExitCode.NONE if "none" in statuses else ExitCode.RULE

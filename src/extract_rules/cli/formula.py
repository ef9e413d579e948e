"""`extract-rules formula`: a model's own formulas, before any minimisation."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from extract_rules.cli import options
from extract_rules.cli.messages import ExitCode, tell
from extract_rules.cli.output import check_output, write_output
from extract_rules.errors import InputError
from extract_rules.jobs.options import Timing
from extract_rules.problem.options import Reading
from extract_rules.writing.formats import chosen_format

if TYPE_CHECKING:
    from extract_rules.jobs.formula.run import Selection
    from rule_solvers.clock import Clock

_TERM_COUNT = click.IntRange(1, 10**9)
_LISTINGS = ("text", "dnf")
_FORMATS = (*_LISTINGS, "dimacs", "cnf", "smtlib", "wcnf")


@click.command()
@click.argument("model")
@options.label
@click.option(
    "--trees",
    "--tree",
    metavar="N,...",
    help="One path to the class from each of these trees, numbered from 0.",
)
@click.option("--paper", is_flag=True, help="One path from each of more than half of the trees.")
@click.option("--first", type=_TERM_COUNT, metavar="N", help="List only the first N terms.")
@click.option(
    "--limit", type=_TERM_COUNT, metavar="N", help="The most terms to list.  [default: 10000]"
)
@options.format_flag(_FORMATS, remark="cnf is dimacs.")
@options.data
@click.option(
    "--objective", type=click.Choice(["literals", "terms"]), help="What a WCNF file minimises."
)
@options.flags(*Reading.declared(), *Timing.declared())
@options.output
def command(
    *,
    model: str,
    label: str | None,
    trees: str | None,
    paper: bool,
    first: int | None,
    limit: int | None,
    format_name: str | None,
    data: str | None,
    objective: str | None,
    time_limit: float | None,
    output: str | None,
    **reading: Any,
) -> int:
    """Write the formula that MODEL's paths give a class, unminimised.

    text and dnf list its terms. dimacs and smtlib stay about as small as the model. wcnf is the
    search for the smallest strong rule on --data, for an outside MaxSAT solver.

    \b
      extract-rules formula forest.pkl --class male --tree 0
      extract-rules formula forest.pkl --class male -o male.cnf
    """
    from extract_rules.jobs.formula.run import Selection, classifier_setting
    from extract_rules.jobs.scheduler import within

    chosen = chosen_format(format_name, output, _FORMATS)
    request = _Request(chosen, first, limit, objective)
    request.check(
        has_label=label is not None,
        has_data=data is not None,
        picks_trees=paper or trees is not None,
    )
    seconds = Timing(time_limit=time_limit).seconds
    inputs = (model, data, reading["theory"], reading["names"])
    check_output(output, inputs)
    setting = classifier_setting(model, data, reading)
    labels = setting.ensemble.classes if label is None else (label,)
    selections = [Selection.of(setting, name, _numbers(trees), paper=paper) for name in labels]
    texts = within(seconds, partial(request.write_all, selections))
    if texts is None:
        tell("The formula was not finished in time: raise --time-limit, or ask for less of it.")
        return ExitCode.UNKNOWN
    write_output("\n".join(texts), output, inputs)
    return ExitCode.RULE


@dataclass(frozen=True)
class _Request:
    format: str
    first: int | None
    limit: int | None
    objective: str | None

    def check(self, *, has_label: bool, has_data: bool, picks_trees: bool) -> None:
        if self.format != "text" and not has_label:
            raise InputError(f"--format {self.format} holds one class: add --class LABEL")
        if self.format not in _LISTINGS and (self.first or self.limit):
            raise InputError("--first and --limit count listed terms: use --format text or dnf")
        if self.first and self.limit:
            raise InputError("--first sets how many terms are listed: leave out --limit")
        if self.format != "wcnf" and self.objective:
            raise InputError("--objective is for a search: use --format wcnf, or leave it out")
        if self.format == "wcnf" and not has_data:
            raise InputError("--format wcnf asks for a rule on rows: add --data FILE")
        if self.format == "wcnf" and picks_trees:
            raise InputError(
                "--format wcnf follows the model's vote: leave out --paper and --trees"
            )

    def write_all(self, selections: list[Selection], clock: Clock) -> list[str] | None:
        try:
            return [self._write(selection, clock) for selection in selections]
        except TimeoutError:
            return None

    def _write(self, selection: Selection, clock: Clock) -> str:
        from extract_rules.jobs.formula import text
        from extract_rules.jobs.formula.options import TERM_LIMIT

        if self.format in _LISTINGS:
            limit = self.limit or TERM_LIMIT
            return text.listing(selection, self.first, limit, clock, exact=self.format == "dnf")
        if self.format == "wcnf":
            from extract_rules.jobs.formula.wcnf import class_wcnf

            return class_wcnf(
                selection.setting, selection.target, clock, count_terms=self.objective == "terms"
            )
        if self.format == "smtlib":
            return text.smtlib(selection)
        return text.dimacs(selection, clock)


def _numbers(trees: str | None) -> list[int] | None:
    try:
        return None if trees is None else [int(number) for number in trees.split(",")]
    except ValueError:
        raise InputError(f"--trees must list numbers, as in 0,1,2, not {trees!r}") from None

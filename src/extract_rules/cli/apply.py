"""`extract-rules apply`: classify rows with saved rules."""

from __future__ import annotations

import click

from extract_rules.cli import options
from extract_rules.cli.messages import tell
from extract_rules.cli.output import check_output, write_output
from extract_rules.writing.formats import chosen_format


@click.command()
@click.argument("rules")
@click.argument("rows")
@click.option("--default", metavar="LABEL", help="The class of rows in a gap.  [default: none]")
@options.format_flag(["csv", "json"], "csv")
@options.output
def command(
    rules: str, rows: str, default: str | None, format_name: str | None, output: str | None
) -> None:
    """Give each row of the table ROWS a class, by the saved RULES and without the model.

    Where rules of several classes hold, the term that covered most rows wins. Where none holds,
    the row gets no class, unless only one class is left.

    \b
      extract-rules forest.pkl --data rows.csv -o rules.json
      extract-rules apply rules.json new.csv
    """
    from extract_rules.jobs.apply import stored
    from extract_rules.jobs.apply.run import apply_rules

    check_output(output, (rules, rows))
    table = apply_rules(rules, rows, default=default)
    as_json = chosen_format(format_name, output, ["csv", "json"]) == "json"
    text = stored.as_json(table) if as_json else stored.as_csv(table)
    write_output(text, output, (rules, rows))
    tell(stored.summary(table))

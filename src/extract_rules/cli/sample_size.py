"""`extract-rules sample-size`: how many examples a certificate needs."""

import json
from typing import Any

import click

from extract_rules.cli import options
from extract_rules.cli.messages import tell
from extract_rules.cli.output import write_output
from extract_rules.errors import InputError
from extract_rules.pac.plan import Plan


@click.command()
@options.flags(*Plan.declared("epsilon", "delta"))
@click.option("--max-errors", "-k", type=int, default=0, metavar="K", help="Errors allowed.")
@click.option("--size-limit", "-n", type=int, metavar="N", help="The most splits in the tree.")
@click.option("--splits", type=int, metavar="COUNT", help="How many candidate splits there are.")
@click.option("--classes", type=int, default=2, metavar="COUNT", help="[default: 2]")
@options.flags(*Plan.declared("bound"))
@click.option(
    "--tree-constant",
    type=float,
    metavar="C",
    help="In place of --size-limit: the paper's tree size for this constant, such as 0.08.",
)
@click.option("--format", "format_name", type=click.Choice(["text", "json"]), default="text")
def command(tree_constant: float | None, format_name: str, **flags: Any) -> None:
    """Print how many examples certify an error of at most epsilon.

    With --size-limit and --splits, that is the sample for growing a tree. Without them, it is a
    holdout for one rule.

    \b
      extract-rules sample-size --epsilon 0.05 --delta 0.05
      extract-rules sample-size --epsilon 0.2 --delta 0.1 -n 10 -k 10 --splits 22
    """
    from extract_rules.pac import bounds
    from extract_rules.pac.sample_sizes import sample_size

    if tree_constant is not None:
        if flags["size_limit"] is not None:
            raise InputError("--tree-constant sets the size limit: leave out --size-limit")
        Plan(epsilon=flags["epsilon"])
        flags["size_limit"] = bounds.paper_tree_size(flags["epsilon"], tree_constant)
    examples = sample_size(**flags)
    if format_name == "json":
        write_output(json.dumps({"examples": examples, **flags}, indent=2) + "\n", None)
    else:
        write_output(f"{examples}\n{_meaning(flags)}\n", None)
    if flags["bound"] == "paper":
        exact = sample_size(**{name: value for name, value in flags.items() if name != "bound"})
        tell(f"The paper's figure earns no certificate. The exact bound asks for {exact:,}.")


def _meaning(flags: dict[str, Any]) -> str:
    target = f"epsilon = {flags['epsilon']:g} and delta = {flags['delta']:g}"
    if flags["size_limit"] is None:
        what = "held-out rows"
    else:
        what = f"examples, for a tree of at most {flags['size_limit']:,} splits,"
    verb = "are the paper's figure for" if flags["bound"] == "paper" else "certify"
    return f"That many {what} with at most {flags['max_errors']:,} errors {verb} {target}."

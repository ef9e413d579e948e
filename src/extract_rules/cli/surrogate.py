"""`extract-rules surrogate`: a certified tree that stands in for any classifier."""

from typing import Any

import click

from extract_rules.cli import options, tree_options
from extract_rules.cli.messages import ExitCode
from extract_rules.pac.options import Certifying
from extract_rules.problem.options import Reading


@click.command()
@click.argument("model")
@click.option("--data", required=True, metavar="FILE", help="The rows to draw examples from.")
@options.flags(*Certifying.declared("holdout", "unseen"), *Reading.declared("trust"))
@tree_options.growing
def command(model: str, data: str, **flags: Any) -> int:
    """Learn a decision tree that stands in for MODEL, any pickled classifier.

    The certificate speaks of the rows of --data alone, unless --holdout or --unseen provides
    new ones. The saved tree is a model like any other.

    \b
      extract-rules surrogate svm.pkl --data rows.csv --holdout new.csv -o tree.json
      extract-rules tree.json --class yes
    """
    destination = tree_options.tree_destination(flags, model, data)
    tree, interrupted = tree_options.learned_tree(model, data, **flags)
    tree_options.write_tree(tree, destination)
    return ExitCode.INTERRUPTED if interrupted else ExitCode.RULE

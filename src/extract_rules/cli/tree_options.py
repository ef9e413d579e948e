"""The flags that `surrogate` and `probe` share, named as `trepac` takes them, and their output."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from extract_rules.api.options import Running
from extract_rules.cli import options
from extract_rules.cli.messages import tell
from extract_rules.errors import InputError
from extract_rules.pac.plan import Plan
from extract_rules.report.formats import TREE_FORMATS, chosen_format

if TYPE_CHECKING:
    from extract_rules.api.surrogate import Surrogate


_GROWING = (
    options.flags(*Plan.declared(), *Running.declared("n_jobs")),
    click.option(
        "--split",
        "splits",
        multiple=True,
        metavar="TEST",
        callback=lambda context, parameter, value: value or None,
        help="A test that the tree may use, such as 'age < 30 or job = nurse'. Repeat it for each.",
    ),
    options.format_flag(TREE_FORMATS, remark="json is the tree file."),
    click.option("-o", "--output", metavar="FILE", help="Save the tree, such as to tree.json."),
)


def growing(command: options.Command) -> options.Command:
    for flag in reversed(_GROWING):
        command = flag(command)
    return command


def checked_format(name: str | None, output: str | None, runs: int, inputs: Sequence[Any]) -> str:
    """The format to write, once it is sure that it can be written."""
    options.check_output(output, inputs)
    name = chosen_format(name, output, TREE_FORMATS)
    if name in ("html", "dot") and runs > 1:
        raise InputError("only a single tree can be drawn: leave out --runs, or use json or text")
    return name


def learned_tree(black_box: Any, distribution: Any, **flags: Any) -> tuple[Surrogate, bool]:
    """TrePAC's tree, and whether Ctrl-C left it unfinished."""
    from extract_rules.api.surrogates import InterruptedTree, trepac

    try:
        return trepac(black_box, distribution, **flags), False
    except InterruptedTree as interruption:
        tell("Interrupted. This is the tree so far.")
        return interruption.tree, True


def write_tree(tree: Surrogate, name: str, output: str | None, inputs: Sequence[Any]) -> bool:
    """Save or print the tree. Says whether standard output is text, which more may follow."""
    from extract_rules.api.output import render_tree

    to_file = output not in (None, "-")
    options.write_output(render_tree(tree, name, complete=to_file), output, inputs)
    if to_file:
        options.write_output(render_tree(tree, "text", complete=False), None)
    return to_file or name == "text"

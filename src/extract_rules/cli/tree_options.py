"""The flags that `surrogate` and `probe` share, named as `trepac` takes them, and their output."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from extract_rules.cli import options
from extract_rules.cli.messages import tell
from extract_rules.cli.output import Destination
from extract_rules.errors import InputError, Interrupted
from extract_rules.jobs.options import Running
from extract_rules.pac.plan import Plan
from extract_rules.writing.formats import TREE_FORMATS

if TYPE_CHECKING:
    from extract_rules.jobs.surrogate.result import Surrogate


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


def tree_destination(flags: dict[str, Any], *inputs: str | None) -> Destination:
    destination = Destination.of(flags, TREE_FORMATS, *inputs)
    if destination.format in ("html", "dot", "sql") and flags["runs"] > 1:
        raise InputError(
            "only a single tree can be drawn, or written as SQL: leave out --runs, or use json or "
            "text"
        )
    return destination


def learned_tree(black_box: Any, distribution: Any, **flags: Any) -> tuple[Surrogate, bool]:
    """TrePAC's tree, and whether Ctrl-C left it unfinished."""
    from extract_rules.jobs.surrogate.run import trepac

    try:
        return trepac(black_box, distribution, **flags), False
    except Interrupted as interruption:
        tell("Interrupted. This is the tree so far.")
        return interruption.result, True


def write_tree(tree: Surrogate, destination: Destination) -> bool:
    """Save or print the tree. Says whether standard output is text, which more may follow."""
    to_file = destination.path not in (None, "-")
    destination.write(tree)
    if to_file:
        Destination(None, "text", ()).write(tree)
    return to_file or destination.format == "text"

"""Flags made from the declared options, and the writer behind `-o`."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import click

from extract_rules.cli import process
from extract_rules.cli.messages import abandon, tell
from extract_rules.errors import InputError
from extract_rules.options import TEXT, Option, as_flags, flag
from extract_rules.report.console import for_console
from extract_rules.wording import printable

Command = TypeVar("Command", bound=Callable[..., Any])

WHAT = "What to explain"


class Flag(click.Option):
    """An option that knows its heading in the main command's help."""

    def __init__(self, *arguments: Any, section: str | None = None, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.section = section


def flags(*declared: Option) -> Callable[[Command], Command]:
    """A flag for each of these options, passed to the command under the option's own name."""

    def decorate(command: Command) -> Command:
        for option in reversed(declared):
            command = command if option.help is None else _flag(option, option.help)(command)
        return command

    return decorate


def _flag(option: Option, description: str) -> Callable[[Command], Command]:
    values, default = option.values, None if option.shown_default else option.default
    settings: dict[str, Any] = {"is_flag": True}
    if values.kind is not bool:
        kind = click.Choice(values.choices) if values.choices else values.kind
        settings = {"type": kind, "default": default, "metavar": option.metavar}
        shown = option.shown_default or (f"{default:g}" if isinstance(default, float) else default)
        description += "" if shown is None else f"  [default: {shown}]"
    names = filter(None, [flag(option.name), option.short_flag, option.name])
    return click.option(
        *names, cls=Flag, section=option.section, help=as_flags(description), **settings
    )


def format_flag(
    choices: Sequence[str], usual: str = "text", remark: str = ""
) -> Callable[[Command], Command]:
    description = f"{remark}  [default: by the name of the -o file, else {usual}]".lstrip()
    return click.option("--format", "format_name", type=click.Choice(choices), help=description)


_ROWS = "The rows: CSV, TSV, Parquet, xlsx or .npy; - for standard input."
data = flags(Option(TEXT, None, _ROWS, "FILE", WHAT, name="data"))
label = flags(Option(TEXT, None, "The class.", "LABEL", WHAT, "each", name="label"))
output = click.option(
    "-o", "--output", metavar="FILE", help="Write to a file, not standard output."
)


def check_output(path: str | None, inputs: Iterable[str | None] = ()) -> None:
    """Refuse a destination that cannot or must not be written, before any time is spent."""
    if path not in (None, "-"):
        from extract_rules.writing import check_destination

        check_destination(path, inputs=_files(inputs))


def write_output(text: str, path: str | None, inputs: Iterable[str | None] = ()) -> None:
    """Print the text, or write it to `path`: atomically, and never over one of `inputs`."""
    # Any Ctrl-C has been dealt with, so an error from here on is what it says.
    process.ctrl_c.clear()
    if path is None or path == "-":
        _print(text)
        return
    from extract_rules.writing import write_atomically

    write_atomically(path, text, inputs=_files(inputs))
    tell(f"Wrote {path}.")


def _print(text: str) -> None:
    if sys.stdout.isatty():
        text = for_console(_defused(text))
    elif isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe gets UTF-8 whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        abandon(sys.stdout)
        # A reader such as `head` may leave early. The exit code still tells the outcome.
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"cannot print the output ({error.strerror}): use -o FILE") from None


def _defused(text: str) -> str:
    """SQL spells a name exactly, control characters and all. A terminal must not get those."""
    shown = "\n".join(map(printable, text.split("\n")))
    if shown != text:
        tell("warning: control characters are shown as escapes: use -o for the exact text")
    return shown


def _files(inputs: Iterable[str | None]) -> list[str]:
    return [name for name in inputs if name]

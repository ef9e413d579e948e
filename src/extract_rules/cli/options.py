"""Flags made from the declared options."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from extract_rules.options import TEXT, Option, as_flags, flag

Command = TypeVar("Command", bound=Callable[..., Any])

WHAT = "What to explain"


class SectionedOption(click.Option):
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
        settings = {"type": kind, "metavar": option.metavar}
        settings |= {"multiple": True} if option.repeats else {"default": default}
        shown = option.shown_default or (f"{default:g}" if isinstance(default, float) else default)
        description += "" if shown is None else f"  [default: {shown}]"
    names = filter(None, [flag(option.name), option.short_flag, option.name])
    return click.option(
        *names, cls=SectionedOption, section=option.section, help=as_flags(description), **settings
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

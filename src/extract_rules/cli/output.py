"""Where a result goes: standard output, or the file of `-o`."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from extract_rules.cli import process
from extract_rules.cli.messages import ExitCode, abandon, tell
from extract_rules.errors import InputError, Interrupted
from extract_rules.wording import printable
from extract_rules.writing.console import for_console
from extract_rules.writing.formats import chosen_format

if TYPE_CHECKING:
    from extract_rules.writing.result import Result

_Result = TypeVar("_Result", bound="Result")
_FILE_FLAGS = ("data", "theory", "names", "holdout", "versus", "study", "actions", "new")


@dataclass(frozen=True)
class Destination:
    """A file, or standard output, that is known to take a result in this format."""

    path: str | None
    format: str
    inputs: tuple[str | None, ...]

    @classmethod
    def of(cls, flags: dict[str, Any], offered: Sequence[str], *inputs: str | None) -> Destination:
        """Takes its own two flags out of `flags`. Files that other flags name are inputs too."""
        path, name = flags.pop("output"), flags.pop("format_name")
        inputs += tuple(flags.get(name) for name in _FILE_FLAGS)
        chosen = chosen_format(name, path, offered)
        check_output(path, inputs)
        if path and flags.get("proof") and Path(path).resolve() == Path(flags["proof"]).resolve():
            raise InputError("--output and --proof name one file: give each its own")
        return cls(path, chosen, inputs)

    def write(self, result: Result, *, complete: bool = False) -> None:
        from extract_rules.writing.result import written

        text = written(result, self.format, complete=complete or self.path is not None)
        write_output(text, self.path, self.inputs)

    def respond(
        self,
        job: Callable[[], _Result],
        exit_code: Callable[[_Result], ExitCode],
        if_interrupted: str = "",
        *,
        complete: bool = True,
    ) -> ExitCode:
        """Run a job and write its result, or as much as it had when Ctrl-C came."""
        try:
            result = job()
            code = exit_code(result)
        except Interrupted as interruption:
            tell(f"Interrupted. {if_interrupted}")
            result, code = interruption.result, ExitCode.INTERRUPTED
        self.write(result, complete=complete)
        return code


def check_output(path: str | None, inputs: Iterable[str | None] = ()) -> None:
    """Refuse a destination that cannot or must not be written, before any time is spent."""
    if path not in (None, "-"):
        from extract_rules.output_files import check_destination

        check_destination(path, inputs=_files(inputs))


def write_output(text: str, path: str | None, inputs: Iterable[str | None] = ()) -> None:
    """Print the text, or write it to `path`: atomically, and never over one of `inputs`."""
    # Any Ctrl-C has been dealt with, so an error from here on is what it says.
    process.ctrl_c.clear()
    if path is None or path == "-":
        _print(text)
        return
    from extract_rules.output_files import write_atomically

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

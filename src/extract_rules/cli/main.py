"""The `extract-rules` command: pick the subcommand, and turn every outcome into an exit code."""

from __future__ import annotations

import difflib
import importlib
import io
import logging
import os
import sys
import traceback
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, NoReturn

import click

from extract_rules.cli import process
from extract_rules.cli.messages import ExitCode, tell, write_message
from extract_rules.cli.output import write_output
from extract_rules.errors import ExtractRulesWarning, InputError, SelfCheckError
from extract_rules.options import as_flags

SUBCOMMANDS = (
    "list",
    "explain",
    "apply",
    "verify",
    "check-proof",
    "audit",
    "report",
    "formula",
    "surrogate",
    "probe",
    "sample-size",
    "compile",
)
_PROGRAM = "extract-rules"
_DEBUG_SETTING = "EXTRACT_RULES_DEBUG"


class _Program(click.Command):
    """Not a click group, because a first argument that names no subcommand is the model."""

    def main(  # type: ignore[override]
        self, args: Sequence[str] | None = None, prog_name: str | None = None, **extra: Any
    ) -> NoReturn:
        if args is None:
            process.set_up()
        sys.exit(run(sys.argv[1:] if args is None else args))


main = _Program(_PROGRAM)


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit code. Nothing gets out as a traceback."""
    try:
        return _dispatch(list(arguments))
    except BaseException as error:
        # Even a model's own `sys.exit(1)` ends here: that code is kept for proofs.
        return _report(error)


def _report(error: BaseException) -> ExitCode:
    follows_ctrl_c = process.ctrl_c.is_set() and not isinstance(error, SelfCheckError)
    if follows_ctrl_c or isinstance(error, KeyboardInterrupt | click.Abort):
        tell("Interrupted.")
        return ExitCode.INTERRUPTED
    if isinstance(error, click.ClickException | InputError):
        tell(f"error: {error if isinstance(error, InputError) else _usage_message(error)}")
        return ExitCode.BAD_INPUT
    _report_fault(error)
    return ExitCode.INTERNAL


def _dispatch(arguments: list[str]) -> int:
    module, name = "extract", _PROGRAM
    if arguments and arguments[0] in SUBCOMMANDS:
        subcommand = arguments.pop(0)
        module, name = subcommand.replace("-", "_"), f"{_PROGRAM} {subcommand}"
    elif arguments:
        _refuse_misspelt_subcommand(arguments[0])
    command: click.Command = importlib.import_module(f"extract_rules.cli.{module}").command
    if not arguments and module == "extract":
        write_message(command.get_help(click.Context(command, info_name=name)) + "\n")
        return ExitCode.BAD_INPUT
    try:
        with redirect_stdout(io.StringIO()) as help_or_version:
            context = command.make_context(name, arguments, help_option_names=["-h", "--help"])
    except click.exceptions.Exit:
        write_output(help_or_version.getvalue(), None)
        return ExitCode.RULE
    known = {str(parameter.name).removesuffix("_name") for parameter in command.params}
    try:
        with context, _messages_on_one_line(known):
            return int(command.invoke(context) or ExitCode.RULE)
    except InputError as error:
        raise InputError(as_flags(str(error), known)) from error


def _refuse_misspelt_subcommand(word: str) -> None:
    close = difflib.get_close_matches(word, SUBCOMMANDS, n=1, cutoff=0.75)
    if close and word.replace("-", "_").isidentifier() and not Path(word).exists():
        raise InputError(f"{word} is neither a file nor a subcommand: did you mean {close[0]}?")


def _usage_message(error: click.ClickException) -> str:
    message = " ".join(error.format_message().split())
    if isinstance(error, click.UsageError):
        return f"{message} See `{error.ctx.command_path if error.ctx else _PROGRAM} --help`."
    return message


def _report_fault(error: BaseException) -> None:
    if os.environ.get(_DEBUG_SETTING):
        for line in "".join(traceback.format_exception(error)).splitlines():
            tell(line)
    if isinstance(error, MemoryError):
        tell("error: out of memory: try fewer rows, a smaller model or --jobs 1")
        return
    what = "a self-check failed" if isinstance(error, SelfCheckError) else type(error).__name__
    tell(
        f"internal error: {what}: {error}. This is a bug in extract-rules: please report it, "
        f"with the details that {_DEBUG_SETTING}=1 prints."
    )


class _Teller(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextmanager
def _messages_on_one_line(known: Collection[str]) -> Iterator[None]:
    """Show each warning once, without Python's file names and source lines."""
    shown: set[str] = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            tell(f"warning: {as_flags(str(message), known)}")

    logger, teller = logging.getLogger("extract_rules"), _Teller()
    logger.addHandler(teller)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", ExtractRulesWarning)
            warnings.showwarning = show
            yield
    finally:
        logger.removeHandler(teller)

"""What the command says beside its results: exit codes, and lines on standard error."""

import enum
import os
import sys
from typing import TextIO

from extract_rules.wording import printable

ERASE_LINE = "\r\x1b[K"


class ExitCode(enum.IntEnum):
    RULE = 0
    NONE = 1
    BAD_INPUT = 2
    UNKNOWN = 3
    INTERNAL = 4
    INTERRUPTED = 130


STATUS_CODES = {
    "optimal": ExitCode.RULE,
    "feasible": ExitCode.RULE,
    "none": ExitCode.NONE,
    "unknown": ExitCode.UNKNOWN,
}
CHECK_CODES = {
    "holds": ExitCode.RULE,
    "measured": ExitCode.RULE,
    "refuted": ExitCode.NONE,
    "unknown": ExitCode.UNKNOWN,
}


def tell(message: str) -> None:
    """Print one line on standard error, over any progress line, with control characters defused."""
    write_message(f"{ERASE_LINE if sys.stderr.isatty() else ''}{printable(message)}\n")


def write_message(text: str) -> None:
    """A standard error that is full or closed loses the text, and changes no outcome."""
    try:
        sys.stderr.write(text)
        sys.stderr.flush()
    except OSError:
        abandon(sys.stderr)


def abandon(stream: TextIO) -> None:
    """After a failed write, keep Python from trying again at exit and printing a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

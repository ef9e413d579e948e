"""What the command says beside its results: exit codes, and lines on standard error."""

import enum
import os
import sys

from extract_rules.export.names import printable

ERASE_LINE = "\r\x1b[K"


class ExitCode(enum.IntEnum):
    RULE = 0
    NONE = 1
    BAD_INPUT = 2
    UNKNOWN = 3
    INTERNAL = 4
    INTERRUPTED = 130


def tell(message: str) -> None:
    """Print one line on standard error, over any progress line, with control characters defused."""
    sys.stderr.write(f"{ERASE_LINE if sys.stderr.isatty() else ''}{printable(message)}\n")
    sys.stderr.flush()


def abandon_standard_output() -> None:
    """After a failed write, keep Python from trying again at exit and printing a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

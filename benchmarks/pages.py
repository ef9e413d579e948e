"""Markdown for the benchmarks' reports."""

import os
import platform
from importlib.metadata import version


def table(rows):
    """Rows are dictionaries with the same keys, which head the columns."""
    lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join("| " + " | ".join(map(_cell, line)) + " |" for line in lines)


def _cell(value):
    return "" if value is None else " ".join(str(value).split()).replace("|", "\\|")


def number(value, style):
    return None if value is None else format(value, style)


def machine():
    return (
        f"{platform.system()} on {os.cpu_count()} {platform.machine()} cores, "
        f"Python {platform.python_version()}, scikit-learn {version('scikit-learn')}"
    )

"""The output formats by name. The command imports this, so it must stay light."""

import os
from collections.abc import Sequence
from pathlib import Path

from extract_rules.errors import InputError

USUAL_FORMATS = ("text", "json", "html")
RULE_FORMATS = ("text", "json", "sql", "pandas", "latex", "html")
LIST_FORMATS = ("text", "json", "sql", "pandas", "html")
EXPLANATION_FORMATS = ("text", "json", "csv", "html")
TREE_FORMATS = ("text", "json", "html", "dot", "sql")

_FORMAT_OF_SUFFIX = {
    ".json": "json",
    ".sql": "sql",
    ".py": "pandas",
    ".tex": "latex",
    ".html": "html",
    ".htm": "html",
    ".dot": "dot",
    ".gv": "dot",
    ".cnf": "dimacs",
    ".smt2": "smtlib",
    **{
        f".{name}": name
        for name in (
            "csv",
            "dnf",
            "dimacs",
            "wcnf",
            "tsv",
            "xlsx",
            "parquet",
            "pdf",
            "png",
            "svg",
            "docx",
        )
    },
}


def chosen_format(
    name: str | None, path: str | os.PathLike[str] | None, offered: Sequence[str]
) -> str:
    """The format asked for, else the one that the file's name suggests, else the first offered."""
    name = name or _FORMAT_OF_SUFFIX.get(Path(path or "").suffix.lower(), offered[0])
    if name not in offered:
        raise InputError(
            f"this cannot be written as {name}: use {', '.join(offered)}, by `format` or by the "
            "file's name"
        )
    return name

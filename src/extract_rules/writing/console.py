"""Text for a stream whose encoding, such as Windows-1252, lacks some of its characters."""

import sys

_IN_ASCII = {
    "⇔": "<=>",
    "⇐": "<==",
    "⇒": "==>",
    "≈": "~",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "†": "*",
    "─": "-",
    "│": "|",
    "├": "+",
    "└": "`",
    "ε": "epsilon",
    "δ": "delta",
}


def for_console(text: str) -> str:
    """The text as standard output can take it: symbols that it lacks in ASCII, else as escapes."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    lacking = {ord(c): plain for c, plain in _IN_ASCII.items() if not c.encode(encoding, "ignore")}
    return text.translate(lacking).encode(encoding, "backslashreplace").decode(encoding)

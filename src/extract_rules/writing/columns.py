"""Text that is wrapped, or set in columns."""

from collections.abc import Iterator, Sequence

INDENT = "    "


_WIDTH = 100


def wrapped(opening: str, pieces: Sequence[str]) -> str:
    """A term on as many lines as it needs, each further one starting with its `and`."""
    lines = [opening + pieces[0]]
    for piece in pieces[1:]:
        if len(lines[-1]) + len(piece) >= _WIDTH:
            lines.append(" " * (len(opening) + 1))
        lines[-1] += f" {piece}"
    return "\n".join(lines)


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """A table whose columns are flush right, but for the last."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for *cells, last in rows:
        padded = [cell.rjust(width) for cell, width in zip(cells, widths, strict=False)]
        yield INDENT + "   ".join([*padded, last])

"""Sentences and tables that read the same as text and on a page."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from extract_rules.wording import printable
from extract_rules.writing.columns import INDENT
from extract_rules.writing.markup import Content, tag
from extract_rules.writing.page_parts import values_table
from extract_rules.writing.result import Result

_LONG_CELL = 40


@dataclass(frozen=True)
class Figures:
    lines: Sequence[Sequence[str]]
    """The header comes first."""


Block: TypeAlias = str | Figures


def as_lines(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, str):
            yield printable(block)
            continue
        lines = [list(map(printable, line)) for line in block.lines]
        if max(len(line[0]) for line in lines) > _LONG_CELL:
            lines = [[*line[1:], line[0]] for line in lines]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        yield from (INDENT + "   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def as_content(blocks: Iterable[Block]) -> Iterator[Content]:
    for block in blocks:
        if isinstance(block, str):
            yield tag("p", block.strip()) if block else None
        else:
            yield values_table(block.lines[0], block.lines[1:])


class BlockResult(Result):
    """A result that is all sentences and tables."""

    @abstractmethod
    def _blocks(self) -> Iterable[Block]: ...

    def __repr__(self) -> str:
        return str(self)

    def _text(self, *, complete: bool) -> str:
        return "\n".join(as_lines(self._blocks())) + "\n"

    def _sections(self, *, complete: bool) -> Content:
        return as_content(self._blocks())

"""A cursor over one line of theory syntax, which knows where it is when something is wrong."""

from __future__ import annotations

import math
import re
import sys
import unicodedata
from collections.abc import Collection
from typing import NoReturn

from extract_rules.errors import InputError
from extract_rules.wording import LONGEST_BARE_NAME, quoted

NUMBER = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”"}
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[\\\"'`ntr])")
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r"}
_PRINTED_SYNTAX = re.compile(r"†|, | (?:and|or|is|in|not|[<>]=?|!?=) ")


def is_word_character(character: str) -> bool:
    """Letters and digits of any script, with their combining marks."""
    return character == "_" or unicodedata.category(character)[0] in "LNM"


class Scanner:
    """Each method skips blanks first, and moves on only if it finds what it looks for."""

    def __init__(self, text: str, origin: str, line: int, *, is_rule: bool = False) -> None:
        self.text, self._origin, self._line = text, origin, line
        self._is_rule = is_rule
        self.position = 0
        self._lengths: dict[int, tuple[Collection[str], list[int]]] = {}

    def start(self) -> int:
        """The position of whatever comes next."""
        while self.position < len(self.text) and self.text[self.position].isspace():
            self.position += 1
        return self.position

    @property
    def at_end(self) -> bool:
        return self.text[self.start() : self.position + 1] in ("", "#")

    def sees(self, *symbols: str) -> bool:
        saved = self.position
        found, self.position = self.take(*symbols), saved
        return found is not None

    def take(self, *symbols: str) -> str | None:
        """The first of the symbols, or lower-case keywords in any case, that comes next."""
        start = self.start()
        first = self.text[start : start + 1].lower()
        for symbol in symbols:
            if symbol[0] != first:
                continue
            end = start + len(symbol)
            if self.text[start:end].lower() == symbol and not self._splits_a_word(end):
                self.position = end
                return symbol
        return None

    def take_words(self, phrase: str) -> bool:
        saved = self.position
        if all(self.take(word) for word in phrase.split()):
            return True
        self.position = saved
        return False

    def expect(self, symbol: str) -> None:
        if self.take(symbol) is None:
            self.expected(repr(symbol))

    def known(self, names: Collection[str]) -> str:
        """The longest of the names that comes next, unquoted, or "". Does not move on."""
        start = self.start()
        if id(names) not in self._lengths:
            lengths = {len(name) for name in names if 0 < len(name) <= LONGEST_BARE_NAME}
            # The names are kept, so that no other collection can get their id.
            self._lengths[id(names)] = names, sorted(lengths, reverse=True)
        for length in self._lengths[id(names)][1]:
            name = self.text[start : start + length]
            if name in names and not self._splits_a_word(start + len(name)):
                # A printed rule quotes a name such as "age > 30": bare, it is a test of `age`.
                heads = (name[: cut.start()] for cut in _PRINTED_SYNTAX.finditer(name))
                return next((head for head in heads if self._is_rule and head in names), name)
        return ""

    def word(self) -> str:
        """The run of letters and digits that comes next. Does not move on."""
        start = end = self.start()
        while end < len(self.text) and is_word_character(self.text[end]):
            end += 1
        return self.text[start:end]

    def digits(self) -> str:
        """The unsigned number that comes next, as written, or "". Does not move on."""
        found = NUMBER.match(self.text, self.start())
        return "" if found is None or self._splits_a_word(found.end()) else found.group()

    def number(self) -> float:
        sign = -1.0 if self.take("-", "−", "+") in ("-", "−") else 1.0
        digits = self.digits() or self.expected("a number")
        if not math.isfinite(float(digits)):
            self.fail(f"the number {quoted(digits)} is too large: use one below 1e308")
        self.position += len(digits)
        return sign * float(digits)

    def string(self) -> str | None:
        """The content of the quotation that comes next, if one does."""
        start = self.start()
        closing = _QUOTES.get(self.text[start : start + 1])
        if closing is None:
            return None
        characters = []
        self.position += 1
        while not self.text.startswith(closing, self.position):
            if self.position == len(self.text):
                self.fail(f"this quotation is never closed: end it with {closing}", start)
            characters.append(self._character())
        self.position += 1
        return "".join(characters)

    def expected(self, what: str) -> NoReturn:
        found = "the line ends" if self.at_end else f"found {self._next_thing()}"
        self.fail(f"expected {what}, but {found}")

    def fail(self, complaint: str, position: int | None = None) -> NoReturn:
        column = (self.start() if position is None else position) + 1
        raise InputError(f"{self._origin}, line {self._line}, column {column}: {complaint}")

    def _next_thing(self) -> str:
        return quoted(self.word() or self.text[self.start()])

    def _character(self) -> str:
        if self.text[self.position] != "\\":
            self.position += 1
            return self.text[self.position - 1]
        escape = _ESCAPE.match(self.text, self.position)
        code = "" if escape is None else escape.group(1)
        if escape is None or (len(code) > 1 and int(code[1:], 16) > sys.maxunicode):
            self.fail("this escape is not known: write a backslash as \\\\", self.position)
        self.position = escape.end()
        return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROLS.get(code, code)

    def _splits_a_word(self, position: int) -> bool:
        around = self.text[position - 1 : position + 1]
        return len(around) == 2 and all(map(is_word_character, around))

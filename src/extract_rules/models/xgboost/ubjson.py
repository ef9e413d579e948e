"""A reader for Universal Binary JSON as XGBoost writes it, to check a model before XGBoost does."""

from __future__ import annotations

from typing import Any

import numpy as np

from extract_rules import limits

_NUMBERS = {
    b"i": ">i1",
    b"U": ">u1",
    b"I": ">i2",
    b"l": ">i4",
    b"L": ">i8",
    b"d": ">f4",
    b"D": ">f8",
    b"u": ">u2",
    b"m": ">u4",
    b"M": ">u8",
}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}
UBJSON_START = b"{L\0"


def parse_ubjson(content: bytes) -> Any:
    """The value, with typed arrays as NumPy arrays. Raises ValueError if it is malformed."""
    return _Reader(content).value(0)


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self.position = 0

    def take(self, size: int) -> bytes:
        start, self.position = self.position, self.position + size
        if size < 0 or self.position > len(self.content):
            raise ValueError("the data ends early")
        return self.content[start : self.position]

    def skip(self, marker: bytes) -> bool:
        found = self.content.startswith(marker, self.position)
        self.position += found
        return found

    def numbers(self, marker: bytes, count: int) -> Any:
        if marker not in _NUMBERS:
            raise ValueError(f"an unknown marker at byte {self.position}")
        kind = np.dtype(_NUMBERS[marker])
        return np.frombuffer(self.take(count * kind.itemsize), kind)

    def length(self) -> int:
        if not self.skip(b"L"):
            raise ValueError(f"no length at byte {self.position}")
        return int.from_bytes(self.take(8), "big")

    def text(self) -> str:
        return self.take(self.length()).decode()

    def value(self, depth: int) -> Any:
        if depth > limits.JSON_DEPTH:
            raise ValueError("it nests too deeply")
        marker = self.take(1)
        if marker == b"{":
            members = {}
            while not self.skip(b"}"):
                key = self.text()
                if key in members:
                    raise ValueError(f"a repeated key at byte {self.position}")
                members[key] = self.value(depth + 1)
            return members
        if marker == b"[":
            return self.array(depth + 1)
        if marker == b"S":
            return self.text()
        return _CONSTANTS[marker] if marker in _CONSTANTS else self.numbers(marker, 1)[0].item()

    def array(self, depth: int) -> Any:
        element = self.take(1) if self.skip(b"$") else None
        if not self.skip(b"#"):
            raise ValueError(f"an array without a length at byte {self.position}")
        if element is not None:
            return self.numbers(element, self.length())
        return [self.value(depth) for _ in range(self.length())]

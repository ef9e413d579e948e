"""Read FlatBuffers, checking every offset. Damage raises ValueError or struct.error."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class FlatTable:
    """One table. A field is asked for by its position in the schema."""

    def __init__(self, content: bytes, pointer: int = 0) -> None:
        self._content = content
        self._start = pointer + self._read("I", pointer)
        self._fields = self._start - self._read("i", self._start)

    def number(self, field: int, code: str, default: float = 0) -> Any:
        """`code` is its type, as the struct module spells it."""
        place = self._place(field)
        return default if place is None else self._read(code, place)

    def array(self, field: int, dtype: DTypeLike) -> NDArray[Any]:
        start, count = self._vector(field)
        return np.frombuffer(self._content, dtype, count, start)

    def text(self, field: int) -> str:
        return self.array(field, np.uint8).tobytes().decode()

    def table(self, field: int) -> FlatTable:
        if (place := self._place(field)) is None:
            raise ValueError("a part of it is absent")
        return FlatTable(self._content, place)

    def tables(self, field: int) -> list[FlatTable]:
        start, count = self._vector(field)
        return [FlatTable(self._content, start + 4 * index) for index in range(count)]

    def length(self, field: int) -> int:
        return self._vector(field)[1]

    def _vector(self, field: int) -> tuple[int, int]:
        if (place := self._place(field)) is None:
            return 0, 0
        start = place + self._read("I", place)
        return start + 4, self._read("I", start)

    def _place(self, field: int) -> int | None:
        entry = 4 + 2 * field
        offset = (
            self._read("H", self._fields + entry) if entry < self._read("H", self._fields) else 0
        )
        return self._start + offset if offset else None

    def _read(self, code: str, place: int) -> Any:
        if not 0 <= place < len(self._content):
            raise ValueError("an offset points outside the file")
        return struct.unpack_from("<" + code, self._content, place)[0]

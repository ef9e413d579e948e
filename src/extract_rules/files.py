"""Reading files within the limits."""

from __future__ import annotations

import bz2
import gzip
import io
import json
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile, ZipFile

import chardet

from extract_rules import limits
from extract_rules.errors import InputError
from extract_rules.wording import quoted, reason

PathLike: TypeAlias = str | os.PathLike[str]

STANDARD_INPUT = "-"
ZIP_MAGIC = b"PK\x03\x04"
_CHUNK = 1 << 24
_MOST_LAYERS = 4
_RIGHT_FILE = "check that it is the right file"
_DECOMPRESSORS: tuple[tuple[bytes, Callable[[io.BytesIO], Any]], ...] = (
    (rb"\x1f\x8b", gzip.open),
    (rb"BZh[1-9](1AY|\x17rE)", bz2.open),
    (rb"\xfd7zXZ|\x5d\x00\x00", lzma.open),
)
_OTHER_COMPRESSION = (b"\x04\x22\x4d\x18", b"\x28\xb5\x2f\xfd")
_ENCODINGS = ("utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_JSON_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)


def name_of(path: PathLike) -> str:
    """How a message refers to the file."""
    return "standard input" if path == STANDARD_INPUT else quoted(Path(path))


def read_bytes(path: PathLike) -> bytes:
    """The content of a file, or of standard input for "-", decompressed if it is compressed."""
    name = name_of(path)
    try:
        if path == STANDARD_INPUT:
            content = _read_within_limit(sys.stdin.buffer, name)
        else:
            check_size(Path(path).stat().st_size, name)
            with Path(path).open("rb") as file:
                content = _read_within_limit(file, name)
    except FileNotFoundError:
        raise InputError(f"there is no file {name}: check the path") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder: name a file") from None
    except OSError as error:
        raise InputError(f"cannot read {name} ({error.strerror}): check the path") from None
    return _decompressed(content, name)


def read_text(path: PathLike) -> str:
    """The text of a file in UTF-8, UTF-16, UTF-32 or Windows-1252."""
    return decode(read_bytes(path), name_of(path))


def read_json(path: PathLike) -> Any:
    """The JSON value in a file."""
    return parse_json(read_text(path), name_of(path))


def decode(content: bytes, name: str) -> str:
    if content[:256].lstrip().startswith((b"{", b"[")):
        _check_lists(content.count(b"[") + content.count(b"{"), name)
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    with suppress(UnicodeDecodeError):
        text = content.decode(found["encoding"] or "utf-8")
        if "\0" not in text:
            return text.lstrip("\ufeff")
        if text.count("\0") < len(text) / 50:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise InputError(f"{name}, line {line} holds a NUL character: remove it")
    raise InputError(f"{name} is not text in an encoding that can be read: save it as UTF-8")


def parse_json(text: str, name: str) -> Any:
    if not text.strip():
        raise InputError(f"{name} is empty: save it again")
    _check_lists(text.count("[") + text.count("{"), name)
    limits.at_most(text.count(","), limits.JSON_VALUES, f"too many values in {name}", _RIGHT_FILE)
    _check_nesting(text, name)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name} is not valid JSON ({error.msg} at line {error.lineno}, column "
            f"{error.colno}): it may be cut short or damaged, so save it again"
        ) from None
    except ValueError as error:
        raise InputError(f"{name} is not valid JSON ({reason(error)}): save it again") from None


def open_archive(content: bytes, name: str) -> ZipFile:
    """A zip archive whose members are, all together, within the limit on size."""
    try:
        archive = ZipFile(io.BytesIO(content))
    except (BadZipFile, NotImplementedError, ValueError) as error:
        raise damaged(name, error) from None
    check_size(sum(member.file_size for member in archive.infolist()), name)
    return archive


def damaged(name: str, error: BaseException) -> InputError:
    return InputError(f"{name} is cut short or damaged ({reason(error)}): save or copy it again")


def check_size(size: int, name: str) -> None:
    if size > limits.FILE_BYTES:
        raise InputError(
            f"{name} holds more than the limit of {limits.FILE_BYTES:,} bytes: use a smaller file"
        )


def _read_within_limit(stream: Any, name: str) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        check_size(content.tell() + len(chunk), name)
        content.write(chunk)
    return content.getvalue()


def _decompressed(content: bytes, name: str) -> bytes:
    if content.startswith(_OTHER_COMPRESSION):
        raise InputError(f"{name} is compressed with lz4 or zstd: decompress it, or use gzip")
    for _ in range(_MOST_LAYERS):
        opener = next((o for magic, o in _DECOMPRESSORS if re.match(magic, content)), None)
        try:
            if opener is not None:
                content = _read_within_limit(opener(io.BytesIO(content)), name)
            elif _is_zlib(content):
                content = _inflated(content, name)
            elif (member := _only_member(content, name)) is not None:
                content = member
            else:
                return content
        except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, BadZipFile) as error:
            raise damaged(name, error) from None
    raise InputError(f"{name} is compressed several times over: decompress it first")


def _only_member(content: bytes, name: str) -> bytes | None:
    """The file in a zip archive that holds just one, as a file manager makes."""
    if not content.startswith(ZIP_MAGIC):
        return None
    archive = open_archive(content, name)
    members = [m for m in archive.namelist() if not m.startswith("__MACOSX/") and m[-1:] != "/"]
    # A skops file with no arrays holds nothing but its schema.
    return archive.read(members[0]) if len(members) == 1 and members != ["schema.json"] else None


def _is_zlib(content: bytes) -> bool:
    """zlib, joblib's default, can start with "x^", and so can a header such as `x^2,y`."""
    if content[:2] == b"x^":
        return re.search(rb"[\x00-\x08\x0e-\x1f]", content[:256]) is not None
    return content[:2] in (b"x\x01", b"x\x9c", b"x\xda")


def _inflated(content: bytes, name: str) -> bytes:
    inflater = zlib.decompressobj()
    inflated = inflater.decompress(content, limits.FILE_BYTES + 1)
    check_size(len(inflated), name)
    if not inflater.eof:
        raise EOFError("the compressed data ends early")
    return inflated


def _check_lists(count: int, name: str) -> None:
    limits.at_most(count, limits.JSON_LISTS, f"too many lists and objects in {name}", _RIGHT_FILE)


def _check_nesting(text: str, name: str) -> None:
    depth = 0
    for bracket in re.findall(r"[][{}]", _JSON_STRING.sub("", text)):
        depth += 1 if bracket in "[{" else -1
        if depth > limits.JSON_DEPTH:
            raise InputError(
                f"{name} nests more than {limits.JSON_DEPTH} levels deep, which is the limit: "
                "check that it is the right file"
            )

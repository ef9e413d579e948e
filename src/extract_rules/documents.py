"""JSON documents to and from typed structures, with errors that say where the fault is."""

import json
import re
from typing import Any, TypeVar

import msgspec

from extract_rules.errors import InputError

_Structure = TypeVar("_Structure")


def check_version(name: object, ours: str, what: str) -> None:
    """Refuse a later version of the format `ours`."""
    family, _, version = ours.partition("/")
    found = re.fullmatch(rf"{family}/(\d{{1,9}})", str(name))
    if found and int(found[1]) > int(version):
        raise InputError(
            f"{what} is in the format {name}, newer than this version's {ours}: "
            "upgrade extract-rules"
        )


def canonical(document: object) -> str:
    """The same text however the document was laid out, or its numbers spelt."""
    try:
        floats = json.loads(json.dumps(document), parse_int=float)
        return json.dumps(floats, sort_keys=True, allow_nan=False)
    except ValueError:
        raise InputError("each figure must be a number, not NaN or infinite") from None


def converted(document: object, kind: type[_Structure], where: str = "") -> _Structure:
    """The document as a structure. Fields that the structure lacks are ignored."""
    canonical(document)
    try:
        return msgspec.convert(document, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{where}: {error}" if where else str(error)) from None


def as_document(structure: object) -> Any:
    """Dictionaries, lists and plain values, with NumPy's scalars among the last."""
    return msgspec.to_builtins(structure, enc_hook=lambda scalar: scalar.item())


def dumps(document: object) -> str:
    """Strict JSON in ASCII, indented, with each literal, named thing and flat list on one line."""
    return _laid_out(as_document(document), "") + "\n"


def _laid_out(value: object, margin: str) -> str:
    inner = margin + "  "
    if isinstance(value, dict) and value and "op" not in value and "name" not in value:
        lines = [
            f"{inner}{json.dumps(key)}: {_laid_out(part, inner)}" for key, part in value.items()
        ]
        return "{\n" + ",\n".join(lines) + f"\n{margin}}}"
    if isinstance(value, list | tuple) and any(isinstance(x, dict | list | tuple) for x in value):
        return "[\n" + ",\n".join(inner + _laid_out(part, inner) for part in value) + f"\n{margin}]"
    return json.dumps(value, allow_nan=False)

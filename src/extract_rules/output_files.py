"""Writing files so that nothing is lost."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from extract_rules.errors import InputError
from extract_rules.files import STANDARD_INPUT, PathLike
from extract_rules.termination import unwinding_on_sigterm
from extract_rules.wording import quoted


def check_destination(path: PathLike, *, inputs: Iterable[object] = ()) -> None:
    """Refuse an output path that is an input, a folder, or in a folder that does not exist."""
    target = Path(path)
    name = quoted(target)
    try:
        if target.is_dir():
            raise InputError(f"{name} is a folder: name a file to write")
        if not target.parent.is_dir():
            raise InputError(f"there is no folder {quoted(target.parent)}: create it first")
        if target.is_file() and any(_is_same_file(target, source) for source in inputs):
            raise InputError(f"{name} is one of the inputs: write the output to another file")
    except OSError as error:
        raise InputError(f"cannot write {name} ({error.strerror}): choose another path") from None


def write_atomically(path: PathLike, text: str | bytes, *, inputs: Iterable[object] = ()) -> None:
    """Write a whole file or leave it as it was. `inputs` that are not paths are ignored."""
    check_destination(path, inputs=inputs)
    content = text if isinstance(text, bytes) else text.encode("utf-8", "backslashreplace")
    target = Path(path)
    try:
        if target.exists() and not target.is_file():
            # A pipe or a device such as /dev/stdout must be written to, not replaced.
            target.write_bytes(content)
        else:
            _replace(Path(os.path.realpath(target)), content)
    except OSError as error:
        raise InputError(
            f"cannot write {quoted(target)} ({error.strerror}): choose another path"
        ) from None


@unwinding_on_sigterm()
def _replace(target: Path, content: bytes) -> None:
    draft = target.with_name(f".extract-rules-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _is_same_file(target: Path, source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    try:
        found = os.fstat(sys.stdin.fileno()) if source == STANDARD_INPUT else Path(source).stat()
    except (OSError, ValueError):
        return False
    return os.path.samestat(target.stat(), found)

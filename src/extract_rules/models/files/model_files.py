"""Load an estimator from a pickle, joblib or skops file, or from a library's own format."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from extract_rules import files
from extract_rules.errors import InputError
from extract_rules.library_warnings import silenced
from extract_rules.models.files.other_formats import check_not_other_archive, check_not_other_format
from extract_rules.models.libraries import IMPORTERS
from extract_rules.models.safe_load.pickle_records import parse_pickle
from extract_rules.models.safe_load.rebuild import Reviver
from extract_rules.models.safe_load.records import NotAllowedError, Unused
from extract_rules.models.safe_load.skops_records import SCHEMA, parse_skops
from extract_rules.models.safe_load.versions import (
    check_known,
    check_not_outdated,
    check_plain_load,
    version_in,
)
from extract_rules.models.xgboost.ubjson import UBJSON_START
from extract_rules.models.xgboost.versions import check_trusted_pickle
from extract_rules.wording import quoted, reason

_PICKLE = re.compile(rb"\x80[\x02-\x05]|c[\w.]+\n[\w.]+\n|[(\]}][dlpq(]")


def load_pickle(path: files.PathLike, *, trust: bool = False) -> object:
    """The estimator in a file. Without `trust`, nothing that the file names is run."""
    return estimator_in(files.read_bytes(path), files.name_of(path), trust=trust)


def json_in(content: bytes, name: str) -> Any | None:
    """The JSON object that a file holds, if it starts like one."""
    start = content[:256].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n")
    if not start.startswith(b"{") or content.startswith(UBJSON_START):
        return None
    return files.parse_json(files.decode(content, name), name)


def estimator_in(content: bytes, name: str, *, trust: bool, document: Any | None = None) -> object:
    """`document` saves parsing the content again if `json_in` has been called already."""
    with _reported_as_damage(name):
        if _PICKLE.match(content) or content.startswith(files.ZIP_MAGIC):
            return _saved_estimator(content, name, trust)
        check_not_other_format(content, name)
        document = document or json_in(content, name)
        for importer in IMPORTERS.values():
            if (estimator := importer.from_file(content, name, document)) is not None:
                return estimator
    raise _not_a_model(name, "is empty" if not content else "is not a model file")


def _not_a_model(name: str, cause: str) -> InputError:
    return InputError(
        f"{name} {cause}: give a pickle, joblib or skops file, what save_model writes in XGBoost, "
        "LightGBM or CatBoost, an ONNX file, or a tree file from `extract-rules surrogate`"
    )


@contextmanager
def _reported_as_damage(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # Damage can surface as any error at all, from the parsers and from the libraries.
        raise files.damaged(name, error) from error


def _saved_estimator(content: bytes, name: str, trust: bool) -> object:
    archive = files.open_archive(content, name) if content.startswith(files.ZIP_MAGIC) else None
    if archive is not None and SCHEMA not in archive.namelist():
        check_not_other_archive(archive.namelist(), name)
        raise _not_a_model(name, "is an archive of something else")
    version = version_in(content if archive is None else archive.read(SCHEMA))
    try:
        records = parse_pickle(content) if archive is None else parse_skops(archive, name)
        revived = Reviver()(records)
    except NotAllowedError:
        check_not_outdated(version)
        if not trust:
            raise
        check_plain_load(name, version)
        check_trusted_pickle(content)
        return _trusted(content, name, is_skops=archive is not None)
    except Exception:
        check_known(name, version)
        raise
    if isinstance(revived, Unused):
        raise _not_a_model(name, f"holds only {quoted(revived.path)}")
    return revived


def _trusted(content: bytes, name: str, *, is_skops: bool) -> object:
    """Load the file as its own library would, which may run any code."""
    import joblib
    from sklearn.exceptions import InconsistentVersionWarning

    with silenced() as caught:
        try:
            loaded = _trusted_skops(content) if is_skops else joblib.load(io.BytesIO(content))
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"{name} needs code that is not installed here ({reason(error)}): install it, or "
                "load the model yourself and pass it to the Python functions"
            ) from error
    for found in caught:
        if isinstance(found, InconsistentVersionWarning):
            check_plain_load(name, found.original_sklearn_version)
    return loaded


def _trusted_skops(content: bytes) -> object:
    import skops.io

    return skops.io.loads(content, trusted=skops.io.get_untrusted_types(data=content))

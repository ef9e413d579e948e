"""Files from other versions of XGBoost, which the installed one may misread without an error."""

from __future__ import annotations

import json
import re
from typing import Any

from extract_rules.errors import InputError
from extract_rules.extras import optional_library

NEWEST = (3, 4)
"""The newest release whose files are known here."""
STORES_CATEGORIES = (3, 1)
"""This release also made the base score a list, which earlier ones take for a half."""
_VECTORS_IN_LEAF_WEIGHTS = (3, 2)
_WIDE_UNSIGNED_TYPES = (12, 14, 16)
"""Types of categories that XGBoost 3.2 and earlier fail on."""


def installed_release() -> tuple[int, ...]:
    return tuple(map(int, optional_library("xgboost").__version__.split(".")[:2]))


def saved_release(document: Any) -> tuple[int, ...]:
    major, minor, *_ = document["version"]
    return int(major), int(minor)


def other_version(saved: str, cause: str, remedy: str) -> InputError:
    installed = optional_library("xgboost").__version__
    return InputError(
        f"the model was saved by XGBoost {saved}, and {cause} (XGBoost {installed} is installed): "
        f"{remedy}"
    )


def not_readable(document: Any) -> InputError:
    """The error for a file that may well be intact."""
    saved = ".".join(map(str, document["version"]))
    remedy = (
        f"install XGBoost {saved} or later"
        if saved_release(document) > installed_release()
        else "install the version that saved it, or fit the model again"
    )
    return other_version(saved, "cannot be read reliably here", remedy)


def check_release(document: Any) -> None:
    saved, installed = saved_release(document), installed_release()
    if saved > max(installed, NEWEST) or installed < STORES_CATEGORIES <= saved:
        raise not_readable(document)
    # This objective's base score was then a probability, and later became a margin.
    if saved < (1, 3) and document["learner"]["objective"]["name"] == "binary:logitraw":
        raise not_readable(document)


def check_trusted_pickle(content: bytes) -> None:
    """Unpickling hands a booster to the installed version as it is."""
    for found in re.finditer(rb"\0\x07version\[#L\0{7}\x03i(.)i(.)", content, re.DOTALL):
        if (saved := tuple(map(ord, found.groups()))) > installed_release():
            cause = "a trusted load can change its predictions"
            raise other_version(f"{saved[0]}.{saved[1]}", cause, "install that version")


def tree_model(learner: Any) -> Any:
    """The part that holds the trees, which dart kept one level deeper until 3.3."""
    booster = learner["gradient_booster"]
    return booster.get("gbtree", booster)["model"]


def dart_weights(learner: Any) -> Any | None:
    """The weight of each tree, which is beside the trees' part until 3.3 and in it from 3.4."""
    return tree_model(learner).get("weight_drop", learner["gradient_booster"].get("weight_drop"))


def for_installed_release(content: bytes, document: Any) -> bytes:
    """The file in a form that the installed version reads in full."""
    learner, saved, installed = document["learner"], saved_release(document), installed_release()
    model = dict(tree_model(learner))
    # XGBoost misreads newer vector leaves, and crashes on those from before 3.2.
    has_vectors = any(int(t["tree_param"]["size_leaf_vector"]) > 1 for t in model.get("trees", ()))
    if has_vectors and (saved > installed or saved < _VECTORS_IN_LEAF_WEIGHTS <= installed):
        raise not_readable(document)
    if saved <= installed:
        return content
    types = [column.get("type") for column in model.get("cats", {}).get("enc", ())]
    if installed < (3, 3) and any(kind in _WIDE_UNSIGNED_TYPES for kind in types):
        raise not_readable(document)
    if (weights := dart_weights(learner)) is None:
        return content
    model.pop("weight_drop", None)
    dart = {"name": "dart", "gbtree": {"name": "gbtree", "model": model}, "weight_drop": weights}
    older = {**document, "learner": {**learner, "gradient_booster": dart}}
    return json.dumps(older, ensure_ascii=False, default=lambda array: array.tolist()).encode()

"""The JSON that LightGBM's `dump_model` gives, which it cannot load, as its text format."""

from __future__ import annotations

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from extract_rules.errors import InputError

_HEADER = ("num_class", "num_tree_per_iteration", "label_index", "max_feature_idx")
_MISSING_TYPES = ("None", "Zero", "NaN")
_DECISIONS = ("<=", "==")
_INFINITE = 1e300
"""JSON has no infinity, so a dump has this."""
_MOST_CODE = 2**24


def is_lightgbm_dump(document: Any) -> bool:
    return isinstance(document, dict) and {"tree_info", "max_feature_idx"} <= document.keys()


def text_of_dump(dump: Any) -> str:
    """Raises LookupError, TypeError or ValueError where the dump is malformed."""
    codes: dict[int, set[int]] = defaultdict(set)
    trees = [_tree(tree["tree_structure"], codes) for tree in dump["tree_info"]]
    names, seen = dump["feature_names"], dump.get("feature_infos") or {}
    if "feature_infos" not in dump and len(dump.get("pandas_categorical") or ()) > len(codes):
        raise InputError(
            "this early LightGBM dump does not record which of its columns are categories: write "
            "the model with save_model"
        )
    header = {
        "version": dump["version"],
        **{key: dump[key] for key in (*_HEADER, "objective") if key != "objective" or key in dump},
        "feature_names": " ".join(names),
        "feature_infos": " ".join(_range(seen.get(n), codes[i]) for i, n in enumerate(names)),
    }
    lines = ["tree", *(f"{key}={value}" for key, value in header.items())]
    if any(re.search(r"[\r\n]", line) for line in lines):
        raise ValueError("its header holds a line break")
    lines += ["average_output"] * bool(dump.get("average_output"))
    for number, tree in enumerate(trees):
        lines += ["", f"Tree={number}", *(f"{key}={_joined(x)}" for key, x in tree.items())]
    categories = json.dumps(dump.get("pandas_categorical"))
    return "\n".join([*lines, "", "end of trees", "", f"pandas_categorical:{categories}", ""])


def _range(seen: Mapping[str, Any] | None, codes: set[int]) -> str:
    """What a column held in training. Before LightGBM 3 only the splits tell of that."""
    values = sorted(codes) if seen is None else seen["values"]
    if values:
        return ":".join(str(int(value)) for value in values)
    return "none" if seen is None else f"[{float(seen['min_value'])}:{float(seen['max_value'])}]"


def _joined(numbers: Iterable[Any]) -> str:
    return " ".join(repr(x if type(x) is int else float(x)) for x in numbers)


def _tree(root: Mapping[str, Any], codes: dict[int, set[int]]) -> dict[str, list[Any]]:
    """The tree's fields. The categories that it tests are added to `codes`."""
    splits: list[Mapping[str, Any]] = []
    leaves: list[Mapping[str, Any]] = []

    def numbered(node: Mapping[str, Any]) -> int:
        if "leaf_value" in node:
            leaves.append(node)
            return -len(leaves)
        splits.append(node)
        return len(splits) - 1

    numbered(root)
    keys = ("split_feature", "threshold", "decision_type", "left_child", "right_child")
    fields: dict[str, list[Any]] = {key: [] for key in keys}
    sets: list[list[int]] = []
    for split in splits:
        is_categorical = _DECISIONS.index(split["decision_type"])
        if is_categorical:
            listed = [int(code) for code in str(split["threshold"]).split("||")]
            codes[split["split_feature"]].update(listed)
            threshold = float(len(sets))
            sets.append(_bitset(listed))
        elif abs(threshold := float(split["threshold"])) >= _INFINITE:
            threshold = math.copysign(math.inf, threshold)
        default_left = (False, True).index(split["default_left"])
        flags = (
            is_categorical | default_left << 1 | _MISSING_TYPES.index(split["missing_type"]) << 2
        )
        left, right = numbered(split["left_child"]), numbered(split["right_child"])
        for key, x in zip(
            keys, (split["split_feature"], threshold, flags, left, right), strict=True
        ):
            fields[key].append(x)
    fields |= {"num_leaves": [len(leaves)], "num_cat": [len(sets)]}
    fields["internal_count"] = [split.get("internal_count", 0) for split in splits]
    fields["leaf_count"] = [leaf.get("leaf_count", 0) for leaf in leaves]
    fields["leaf_value"] = [leaf["leaf_value"] for leaf in leaves]
    if sets:
        fields["cat_boundaries"] = np.cumsum([0, *map(len, sets)]).tolist()
        fields["cat_threshold"] = [word for words in sets for word in words]
    if any("leaf_const" in leaf for leaf in leaves):
        fields |= {"is_linear": [1], "leaf_const": [leaf["leaf_const"] for leaf in leaves]}
        fields["num_features"] = [len(leaf["leaf_features"]) for leaf in leaves]
        for key in ("leaf_features", "leaf_coeff"):
            fields[key] = [x for leaf in leaves for x in leaf[key]]
    return fields


def _bitset(codes: list[int]) -> list[int]:
    if not 0 <= min(codes) <= max(codes) < _MOST_CODE:
        raise ValueError("a category's code is negative or too large")
    words = [0] * (max(codes) // 32 + 1)
    for code in codes:
        words[code // 32] |= 1 << code % 32
    return words

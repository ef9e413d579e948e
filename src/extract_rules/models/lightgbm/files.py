"""LightGBM's text models, checked before the library's native code sees them."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.extras import optional_library
from extract_rules.models.splits import (
    broken_tree,
    check_forest_size,
    reachable_nodes,
)

_PER_SPLIT = ("split_feature", "threshold", "decision_type", "left_child", "right_child")
_OPTIONAL_PER_SPLIT = ("split_gain", "internal_value", "internal_weight", "internal_count")
_OPTIONAL_PER_LEAF = ("leaf_weight", "leaf_count")
_REAL = ("threshold", "split_gain", "shrinkage", "_value", "_weight", "_const", "_coeff")
_HEADER = (
    "version",
    "num_class",
    "num_tree_per_iteration",
    "label_index",
    "max_feature_idx",
    "objective",
    "average_output",
    "feature_names",
    "feature_infos",
)
_NEWEST = 4
_FROM_AVERAGE = "[boost_from_average: 1]"
_BY_GRADIENT = "[data_sample_strategy: goss]"
_START_AT_AVERAGE = ("binary", "multiclass", "regression", "poisson", "gamma", "tweedie")
_HOLDS_PROBABILITIES = "[objective: binary]"
_OBJECTIVE = re.compile(
    r"(binary|multiclassova num_class:\d+) sigmoid:(0\.0*)?[1-9][\d.e+-]*|multiclass num_class:\d+"
    r"|cross_entropy(_lambda)?|regression(_l1)?( sqrt)?|huber|fair|poisson|quantile|mape|gamma"
    r"|tweedie|lambdarank|rank_xendcg|custom"
)


@dataclass(frozen=True)
class TextModel:
    """The fields of a model's header and trees."""

    header: dict[str, str]
    trees: list[dict[str, NDArray[Any]]]
    categorical: list[int]
    """The columns that were declared categorical."""
    pandas_categories: Any
    checked_text: str
    """The parts of the text that were checked, which are all that prediction needs."""
    holds_probabilities: bool
    """Whether it is a forest of two classes whose leaves are probabilities and not margins."""
    has_starting_scores: bool
    samples_by_gradient: bool


def booster_from_text(text: str) -> Any:
    model = parse_text(text)
    booster = optional_library("lightgbm").Booster(model_str=model.checked_text)
    booster.pandas_categorical = model.pandas_categories
    return booster


def parse_text(text: str) -> TextModel:
    """Raises ValueError or KeyError where the text is malformed."""
    text = text.replace("\r\n", "\n")
    version = re.match(r"tree\nversion=v(\d+)\n", text)
    number = int(version[1]) if version else 1
    _check_version(number, text)
    # Before 2.2 nothing marks the end of the trees, and no parameters follow them.
    body, end, tail = text.partition("\nend of trees\n")
    if not end and number <= 2:
        body, end, tail = text.partition("\nfeature importances:\n")
    last = tail.rstrip().rpartition("\n")[2]
    is_whole = last == "end of parameters" or last.startswith("pandas_categorical:")
    if not (is_whole or (end.startswith("\nfeature") and re.fullmatch(r"(\S+=\d+\n|\n)*", tail))):
        raise ValueError("the text ends early")
    head, *blocks = re.split(r"\nTree=\d+\n", body)
    header = {key: value for key, value in _fields(head).items() if key in _HEADER}
    if "objective" in header:
        header["objective"] = header["objective"].replace("xentropy", "cross_entropy")
    _check_header(header, len(blocks))
    width = int(header["max_feature_idx"]) + 1
    fields = [_fields(block) for block in blocks]
    trees = [{key: _numbers(key, value) for key, value in tree.items()} for tree in fields]
    check_forest_size(sum(2 * len(t["leaf_value"]) for t in trees), int(header["num_class"]))
    for tree in trees:
        _check_tree(tree, width)
    declared = re.search(r"^\[categorical_feature: (\d+(?:,\d+)*)\]$", tail, re.MULTILINE)
    categorical = [int(index) for index in declared[1].split(",")] if declared else []
    parameters = [declared[0] if declared else "[boosting: gbdt]"]
    if holds_probabilities := _holds_probabilities(header, trees, tail, number):
        # As a regression, the installed version averages the leaves and does no more.
        header["objective"] = "regression"
        parameters.append(_HOLDS_PROBABILITIES)
    if has_starting_scores := _has_starting_scores(header, trees[0], tail):
        parameters.append(_FROM_AVERAGE)
    if by_gradient := bool(re.search(r"\[(boosting|data_sample_strategy): goss\]", tail)):
        parameters.append(_BY_GRADIENT)
    lines = ["tree", *(f"{key}={value}" if value else key for key, value in header.items()), ""]
    for number, tree_fields in enumerate(fields):
        lines += [f"Tree={number}", *(f"{key}={value}" for key, value in tree_fields.items()), ""]
    lines += ["end of trees", "", "parameters:", *parameters]
    checked = "\n".join([*lines, "", "end of parameters", "", "pandas_categorical:null", ""])
    categories = json.loads(last.partition(":")[2]) if last.startswith("pandas_cat") else None
    return TextModel(
        header,
        trees,
        categorical,
        categories,
        checked,
        holds_probabilities,
        has_starting_scores,
        by_gradient,
    )


def _check_version(number: int, text: str) -> None:
    """The format's number is the major version of the LightGBM that brought it in."""
    installed = optional_library("lightgbm").__version__
    if number > max(_NEWEST, int(installed.partition(".")[0])):
        saved, remedy = f"{number} or later", "upgrade LightGBM"
    elif number == 1 and "\nleaf_parent=" in text:
        saved, remedy = "before 2.0.10", "fit the model again with the installed version"
    else:
        return
    raise InputError(
        f"the model was saved by LightGBM {saved}, and cannot be read reliably here (LightGBM "
        f"{installed} is installed): {remedy}"
    )


def _has_starting_scores(header: dict[str, str], first: dict[str, NDArray[Any]], tail: str) -> bool:
    """The first tree holds the labels' average and is not shrunk, unless init_score is given."""
    return (
        _FROM_AVERAGE in tail
        and not re.search(r"\[boosting: (dart|rf)\]", tail)
        and header.get("objective", "").partition(" ")[0] in _START_AT_AVERAGE
        and first.get("shrinkage", np.ones(1))[0] != 1
        # An average of 0 is left out too, but then the root adds nothing.
        and bool((np.abs(first.get("internal_value", np.zeros(1))[:1]) > 1e-9).any())
    )


def _holds_probabilities(
    header: dict[str, str], trees: list[dict[str, NDArray[Any]]], tail: str, number: int
) -> bool:
    """So did forests until 2.2.2. Only the leaves tell them from 2.2.3's, of the same format."""
    objective = header.get("objective", "").partition(" ")[0]
    if "average_output" not in header:
        return False
    if objective == "regression":
        return _HOLDS_PROBABILITIES in tail
    return (
        number <= 2
        and objective in ("binary", "cross_entropy")
        and all(((t["leaf_value"] >= 0) & (t["leaf_value"] <= 1 + 1e-6)).all() for t in trees)
    )


def children(tree: dict[str, NDArray[Any]]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The children of all nodes, numbered with the splits first. The text has ~i for leaf i."""
    leaves = len(tree["leaf_value"])
    left, right = (
        np.concatenate([np.where(side < 0, leaves - 1 + ~side, side), np.full(leaves, -1)])
        for side in (tree["left_child"], tree["right_child"])
    )
    return left, right


def _fields(block: str) -> dict[str, str]:
    pairs = (line.partition("=") for line in re.split(r"[\r\n]", block) if line)
    return {key: value for key, _, value in pairs}


def _numbers(key: str, text: str) -> NDArray[Any]:
    if not re.fullmatch(r"[a-z_]+", key) or re.search(r"[^-+. 0-9aefin]", text):
        raise ValueError("a line of a tree is not a list of numbers")
    is_real = key != "cat_threshold" and key.endswith(_REAL)
    return np.array(text.split(), dtype=np.float64 if is_real else np.int64)


def _check_header(header: dict[str, str], trees: int) -> None:
    width = int(header["max_feature_idx"]) + 1
    outputs = int(header["num_tree_per_iteration"])
    objective = header.get("objective", "custom")
    stated = re.search(r"num_class:(\d+)", objective)
    if not (
        _OBJECTIVE.fullmatch(objective)
        and header["label_index"].isdigit()
        and int(header["num_class"]) == outputs > 0
        and (objective == "custom" or outputs == (int(stated[1]) if stated else 1))
        and trees % outputs == 0
        and all(len(words(header[key])) == width for key in ("feature_names", "feature_infos"))
        and "\0" not in "".join(header.values())
    ):
        raise ValueError("its header is inconsistent")


def words(text: str) -> list[str]:
    """LightGBM parts names at plain spaces only."""
    return [word for word in text.split(" ") if word]


def _check_tree(tree: dict[str, NDArray[Any]], width: int) -> None:
    (leaves,), (sets,) = tree["num_leaves"], tree["num_cat"]
    sizes = {"leaf_value": leaves, **dict.fromkeys(_PER_SPLIT, leaves - 1)}
    if leaves > 1:
        sizes |= {key: leaves - 1 for key in _OPTIONAL_PER_SPLIT if key in tree}
        sizes |= {key: leaves for key in _OPTIONAL_PER_LEAF if key in tree}
    if sets:
        sizes |= {"cat_boundaries": sets + 1, "cat_threshold": tree["cat_boundaries"][-1]}
    if tree.get("is_linear", np.zeros(1)).any():
        sizes |= dict.fromkeys(("leaf_const", "num_features"), leaves)
        sizes |= dict.fromkeys(("leaf_features", "leaf_coeff"), tree["num_features"].sum())
        read = tree["leaf_features"]
        if (tree["num_features"] < 0).any() or ((read < 0) | (read >= width)).any():
            raise broken_tree("a leaf reads a column that does not exist")
    if any(len(tree[key]) != size for key, size in sizes.items()):
        raise broken_tree("its arrays differ in length")
    if any((tree[side] >= leaves - 1).any() for side in ("left_child", "right_child")):
        raise broken_tree("a node's child does not exist")
    column = np.concatenate([tree["split_feature"], np.zeros(leaves, dtype=np.int64)])
    if len(reachable_nodes(*children(tree), column, width)) != len(column):
        raise broken_tree("some nodes cannot be reached")
    chosen = tree["threshold"][tree["decision_type"] & 1 == 1]
    ordered = not sets or (np.diff(tree["cat_boundaries"], prepend=0) >= 0).all()
    if not (ordered and ((chosen >= 0) & (chosen < sets)).all()):
        raise broken_tree("a node's set of categories does not exist")

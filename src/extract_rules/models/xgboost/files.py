"""XGBoost's saved models, checked before the library's native code sees them."""

from __future__ import annotations

import json
import re
from typing import Any

import numpy as np

from extract_rules import limits
from extract_rules.extras import optional_library
from extract_rules.library_warnings import silenced
from extract_rules.models.splits import (
    broken_tree,
    check_forest_size,
    plain_values,
    reachable_nodes,
)
from extract_rules.models.xgboost.categories import CODES_ONLY
from extract_rules.models.xgboost.ubjson import parse_ubjson
from extract_rules.models.xgboost.versions import (
    NEWEST,
    STORES_CATEGORIES,
    check_release,
    dart_weights,
    for_installed_release,
    installed_release,
    not_readable,
    other_version,
    saved_release,
    tree_model,
)

_PICKLED_MODEL = b"L\0\0\0\0\0\0\0\x05Model{"
_STORES_TREES_PER_ROUND = (1, 6)
_NODE_ARRAYS = ("left_children", "right_children", "parents", "split_indices", "default_left")


def read_xgboost_file(content: bytes, document: Any) -> Any:
    """The estimator, or else the booster, that was saved as this JSON or UBJSON document."""
    booster = _checked_booster(content, document)
    wrapper = json.loads(booster.attr("scikit_learn") or "{}")
    limit = booster.attr("best_ntree_limit") or wrapper.get("best_ntree_limit")
    if limit and saved_release(document) < _STORES_TREES_PER_ROUND:
        # The installed version takes each of a class's trees for a round of its own.
        booster.set_attr(best_iteration=str(min(int(limit), booster.num_boosted_rounds()) - 1))
    kind = wrapper.get("_estimator_type", wrapper.get("type", "")).lower()
    if kind.endswith(("classifier", "regressor")):
        name = "XGBClassifier" if kind.endswith("classifier") else "XGBRegressor"
        return _estimator(name, booster, wrapper)
    return booster


def booster_from_pickle(buffer: bytes) -> Any:
    """The booster whose pickled handle this is, without the training configuration."""
    start = buffer.find(_PICKLED_MODEL)
    if start < 0:
        saved = re.search(rb'"version": ?\[(\d+), ?(\d+)', buffer)
        if saved is None and not buffer.startswith(b"CONFIG-offset:"):
            raise ValueError("it holds no XGBoost model")
        raise other_version(
            "before 1.6" if saved is None else b".".join(saved.groups()).decode(),
            "pickles from before 1.6 cannot be read",
            "load it with the version that made it, and write it with save_model('model.json')",
        )
    content = buffer[start + len(_PICKLED_MODEL) - 1 : -1]
    return _checked_booster(content, parse_ubjson(content))


def _estimator(name: str, booster: Any, wrapper: dict[str, Any]) -> Any:
    """Files before 2.0 hold the wrapper's settings, which the installed version ignores."""
    booster.set_attr(scikit_learn=None)
    estimator = getattr(optional_library("xgboost"), name)()
    estimator.load_model(booster.save_raw())
    if wrapper.get("missing") is not None:
        estimator.missing = float(wrapper["missing"])
    if "_le" in wrapper:
        estimator.saved_labels_ = plain_values(wrapper["_le"]["classes_"], "class")
        if len(set(estimator.saved_labels_)) != estimator.n_classes_:
            raise ValueError("its labels do not match its classes")
    return estimator


def _checked_booster(content: bytes, document: Any) -> Any:
    check_release(document)
    xgboost, saved = optional_library("xgboost"), saved_release(document)
    try:
        _check_model(document)
    except (KeyError, TypeError, ValueError) as error:
        if saved > NEWEST:
            version = ".".join(map(str, document["version"]))
            remedy = "upgrade extract-rules"
            raise other_version(version, "its layout is not known here", remedy) from error
        raise
    booster = xgboost.Booster()
    readable = for_installed_release(content, document)
    try:
        with silenced():
            booster.load_model(bytearray(readable))
    except ValueError as error:
        if saved != installed_release():
            raise not_readable(document) from error
        raise
    if saved < STORES_CATEGORIES:
        booster.set_attr(**{CODES_ONLY: "1"})
    return booster


def _check_model(document: Any) -> None:
    learner = document["learner"]
    parameters = learner["learner_model_param"]
    width = int(parameters["num_feature"])
    outputs = max(int(parameters["num_class"]), int(parameters.get("num_target", 1)), 1)
    limits.check_table_size(0, max(width, outputs))
    model = tree_model(learner)
    if learner["gradient_booster"]["name"] == "gblinear":
        if len(model["weights"]) != (width + 1) * outputs:
            raise ValueError("its weights do not match its columns")
    else:
        _check_trees(model, width, outputs)
        _check_category_names(model.get("cats"), width)
        weights = dart_weights(learner)
        if weights is not None and len(weights) != len(model["trees"]):
            raise broken_tree("the trees and their weights differ in number")


def _check_trees(model: Any, width: int, outputs: int) -> None:
    trees = model["trees"]
    check_forest_size(sum(len(tree["left_children"]) for tree in trees), outputs)
    rounds = np.asarray(model.get("iteration_indptr", [0, len(trees)]))
    if not (
        [tree["id"] for tree in trees] == list(range(len(trees)))
        and len(model["tree_info"]) == int(model["gbtree_model_param"]["num_trees"]) == len(trees)
        and int(model["gbtree_model_param"].get("num_parallel_tree", 1)) > 0
        and _within(model["tree_info"], outputs)
        and (rounds[0], rounds[-1]) == (0, len(trees))
        and (np.diff(rounds) >= 0).all()
    ):
        raise broken_tree("the list of trees is inconsistent")
    for tree in trees:
        _check_tree(tree, width, outputs)


def _check_tree(tree: Any, width: int, outputs: int) -> None:
    count = int(tree["tree_param"]["num_nodes"])
    arrays = [np.asarray(tree[name], dtype=np.int64) for name in _NODE_ARRAYS]
    left, right, parents, column, _ = arrays
    kinds = np.asarray(tree.get("split_type", np.zeros(count)))
    if any(len(array) != count for array in (*arrays, kinds, tree["split_conditions"])):
        raise broken_tree("its arrays differ in length")
    order = reachable_nodes(left, right, column, width)
    splits = order[left[order] >= 0]
    if not _within(parents[1:], count) or any(
        (parents[s[splits]] != splits).any() for s in (left, right)
    ):
        raise broken_tree("a node's parent is wrong")
    leaf_size = int(tree["tree_param"]["size_leaf_vector"])
    if leaf_size > 1:
        leaves = order[left[order] < 0]
        stored = len(tree.get("leaf_weights", tree["base_weights"])) // leaf_size
        places = right[leaves] if "leaf_weights" in tree else leaves
        if leaf_size != outputs or not _within(places, stored):
            raise broken_tree("its leaves do not match the classes")
    nodes, starts, sizes, codes = (
        np.asarray(tree.get(f"categories{part}", ()), dtype=np.int64)
        for part in ("_nodes", "_segments", "_sizes", "")
    )
    if not (
        len(nodes) == len(starts) == len(sizes)
        and _within(kinds, 2)
        and _within(nodes, count)
        and (np.diff(nodes) > 0).all()
        and np.isin(splits[kinds[splits] == 1], nodes).all()
        and _within(codes, 2**24)
        and _within(starts, len(codes))
        and _within(sizes - 1, len(codes))
        and _within(starts + sizes, len(codes) + 1)
    ):
        raise broken_tree("a node's set of categories does not exist")


def _check_category_names(names: Any, width: int) -> None:
    if not names or not len(names["enc"]):
        return
    counts = []
    for column in names["enc"]:
        offsets = np.asarray(column.get("offsets", ()), dtype=np.int64)
        if not _within(offsets, len(column["values"]) + 1) or (np.diff(offsets) < 0).any():
            raise ValueError("its category names are inconsistent")
        counts.append(max(len(offsets) - 1, 0) if "offsets" in column else len(column["values"]))
    segments = np.cumsum([0, *counts])
    order = np.split(np.asarray(names["sorted_idx"]), segments[1:-1])
    if not (
        len(counts) == width
        and np.array_equal(names["feature_segments"], segments)
        and all(
            np.array_equal(np.sort(o), np.arange(n)) for o, n in zip(order, counts, strict=True)
        )
    ):
        raise ValueError("its category names are inconsistent")


def _within(values: Any, end: int) -> bool:
    array = np.asarray(values)
    return bool(((array >= 0) & (array < end)).all())

"""scikit-learn's estimators that are built from its `Tree`: forests, bagging and two boosters."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.inputs.importers.columns import Column
from extract_rules.inputs.importers.splits import (
    SplitForest,
    SplitTree,
    float32_edge,
    plain_values,
)
from extract_rules.inputs.wording import listed
from extract_rules.logic.literals import Value
from extract_rules.trees.ensemble import Vote

NODE_FIELDS = (
    "left_child",
    "right_child",
    "feature",
    "threshold",
    "impurity",
    "n_node_samples",
    "weighted_n_node_samples",
    "missing_go_to_left",
)


def read_forest(estimator: Any, columns: list[Column]) -> SplitForest:
    """A decision tree, a random forest or extra trees: the mean of the leaves' class fractions."""
    classes = classes_of(estimator)
    members = getattr(estimator, "estimators_", [estimator])
    trees = [_with_fractions(split_tree(member)) for member in members]
    vote = Vote((0.0,) * len(classes), divisor=float(len(trees)))
    return SplitForest(trees, columns, classes, vote, True, True, has_majority=True)


def classes_of(estimator: Any) -> tuple[Value, ...]:
    if getattr(estimator, "n_outputs_", 1) != 1:
        raise InputError("the model predicts several outputs at once: fit one model for each")
    return plain_values(estimator.classes_, "class")


def check_node_layout(fields: tuple[str, ...] | None) -> None:
    if fields != NODE_FIELDS:
        raise InputError(
            f"the model's trees have a node layout that is not known ({listed(fields or ())}): "
            "upgrade extract-rules, or fit the model with scikit-learn 1.9 or earlier"
        )


def split_tree(estimator: Any) -> SplitTree:
    """A tree with its stored values as scores. It sends x left if float32(x) <= threshold."""
    state = estimator.tree_.__getstate__()
    nodes = state["nodes"]
    check_node_layout(nodes.dtype.names)
    return SplitTree(
        left=nodes["left_child"].copy(),
        right=nodes["right_child"].copy(),
        column=nodes["feature"].copy(),
        edge=float32_edge(_float32_at_or_below(nodes["threshold"])),
        missing_left=nodes["missing_go_to_left"] != 0,
        scores=np.array(state["values"][:, 0, :], dtype=np.float64),
        samples=nodes["weighted_n_node_samples"].copy(),
    )


def _float32_at_or_below(values: NDArray[np.float64]) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        nearest = values.astype(np.float32)
        return np.where(nearest > values, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def _with_fractions(tree: SplitTree) -> SplitTree:
    if (tree.scores[tree.left < 0].sum(axis=1) > 1 + 1e-6).any():
        raise InputError(
            "the model's leaves hold counts, as scikit-learn stored them before 1.4, so the "
            "installed version predicts wrongly with it: pass the path of its file instead"
        )
    return replace(tree)

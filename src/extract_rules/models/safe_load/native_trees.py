"""scikit-learn walks its trees in native code that checks no index, so we check them first."""

from __future__ import annotations

from typing import Any

import numpy as np

from extract_rules import limits
from extract_rules.models.scikit_learn.hist_boosting import check_predictors
from extract_rules.models.scikit_learn.trees import NODE_LAYOUTS, check_node_layout
from extract_rules.models.splits import broken_tree, check_forest_size, reachable_nodes


def sklearn_tree(arguments: tuple[Any, ...], state: dict[str, Any]) -> Any:
    """A `Tree` from its pickled parts, in the installed version's node layout."""
    from sklearn.tree._tree import NODE_DTYPE, Tree

    width, classes, outputs, *categories = arguments
    saved, values = state["nodes"], np.ascontiguousarray(state["values"], dtype=np.float64)
    check_node_layout(saved.dtype.names, *NODE_LAYOUTS)
    check_node_layout(NODE_DTYPE.names, *NODE_LAYOUTS)
    check_forest_size(len(saved), values.shape[-1])
    nodes = np.zeros(len(saved), dtype=NODE_DTYPE)
    # A field that the file lacks stays 0, which stands for a split at a threshold.
    for name in set(saved.dtype.names) & set(NODE_DTYPE.names):
        nodes[name] = saved[name]
    reachable_nodes(nodes["left_child"], nodes["right_child"], nodes["feature"], width)
    shape = (state["node_count"], outputs, max(classes))
    if values.shape != shape or (len(nodes), len(classes)) != shape[:2] or min(classes) < 1:
        raise broken_tree("its leaves do not match its nodes")
    if "split_kind" not in NODE_DTYPE.names:
        categories = []  # An estimator that needs them is refused by its version.
    elif not categories:
        limits.check_table_size(0, width)
        categories = [np.full(width, -1, dtype=np.intp)]
    tree = Tree(width, np.asarray(classes, dtype=np.intp), outputs, *categories)
    tree.__setstate__({**state, "nodes": nodes, "values": values})
    return tree


def check_indices(estimator: Any) -> None:
    """Check that an estimator's trees read only the columns that it will give them."""
    fitted = vars(estimator)
    if "_predictors" in fitted:
        check_predictors(estimator)
    if "tree_" in fitted and estimator.tree_.n_features != estimator.n_features_in_:
        raise broken_tree("its columns do not match the model's")
    stages = fitted.get("estimators_")
    if isinstance(stages, np.ndarray) and (
        stages.shape[1] != fitted.get("n_trees_per_iteration_", stages.shape[1])
        or any(member.tree_.n_features != estimator.n_features_in_ for member in stages.flat)
    ):
        raise broken_tree("its columns or classes do not match the model's")

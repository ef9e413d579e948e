"""scikit-learn's estimators that are built from its `Tree`: forests, bagging and two boosters."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.inputs.importers.columns import Column
from extract_rules.inputs.importers.splits import (
    SplitForest,
    SplitTree,
    broken_tree,
    float32_edge,
    not_trees,
    one_class_scores,
    plain_values,
    public_name,
    reachable_nodes,
)
from extract_rules.inputs.wording import listed
from extract_rules.logic.literals import Value
from extract_rules.trees.ensemble import Vote

SINGLE_TREES = ("sklearn.DecisionTreeClassifier", "sklearn.ExtraTreeClassifier")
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
    trees = [_classification_tree(member, len(classes)) for member in members]
    vote = Vote((0.0,) * len(classes), divisor=float(len(trees)))
    takes_gaps = _takes_gaps(members[0], in_forest=members[0] is not estimator)
    return SplitForest(trees, columns, classes, vote, takes_gaps, True, has_majority=True)


def read_bagging(estimator: Any, columns: list[Column]) -> SplitForest:
    """Like a forest, but each tree has its own choice of columns and may know fewer classes."""
    classes = classes_of(estimator)
    trees = []
    for member, chosen in zip(estimator.estimators_, estimator.estimators_features_, strict=True):
        tree = _classification_tree(member)
        reachable_nodes(tree.left, tree.right, tree.column, len(chosen))
        scores = np.zeros((len(tree.left), len(classes)))
        scores[:, member.classes_.astype(np.intp)] = tree.scores
        column = np.asarray(chosen)[np.where(tree.left < 0, 0, tree.column)]
        trees.append(replace(tree, column=column, scores=scores))
    vote = Vote((0.0,) * len(classes), divisor=float(estimator.n_estimators))
    takes_gaps = _takes_gaps(estimator.estimators_[0], in_forest=False)
    return SplitForest(trees, columns, classes, vote, takes_gaps, True, has_majority=True)


def read_ada_boost(estimator: Any, columns: list[Column]) -> SplitForest:
    """SAMME: each tree adds its weight to its own class and takes a share from every other."""
    classes = classes_of(estimator)
    trees = []
    # After an early stop there are more weights than trees.
    for member, weight in zip(estimator.estimators_, estimator.estimator_weights_, strict=False):
        tree = _classification_tree(member)
        named = member.classes_[tree.scores.argmax(axis=1)]
        against = -1 / max(len(classes) - 1, 1) * weight
        scores = np.where(named[:, np.newaxis] == estimator.classes_, weight, against)
        trees.append(replace(tree, scores=scores))
    vote = Vote((0.0,) * len(classes), divisor=float(estimator.estimator_weights_.sum()))
    return SplitForest(trees, columns, classes, vote, False, True)


def read_gradient_boosting(estimator: Any, columns: list[Column]) -> SplitForest:
    """An initial score plus the learning rate times each leaf. Zero is the second class."""
    classes = classes_of(estimator)
    start = estimator.init_
    is_constant = type(start).__name__ == "DummyClassifier" and start.strategy != "stratified"
    if not (is_constant or start == "zero"):
        raise not_trees(f"the model's initial score comes from a {type(start).__name__}")
    base = estimator._raw_predict_init(np.zeros((1, len(columns)), dtype=np.float32))[0].tolist()
    first = len(classes) - len(base)
    trees = []
    for stage in estimator.estimators_:
        for label, member in enumerate(stage, first):
            tree = _split_tree(member)
            added = estimator.learning_rate * tree.scores[:, 0]
            trees.append(replace(tree, scores=one_class_scores(added, label, len(classes))))
    vote = Vote((0.0,) * first + tuple(base), ties="last" if first else "first")
    return SplitForest(trees, columns, classes, vote, False, True)


def classes_of(estimator: Any) -> tuple[Value, ...]:
    if getattr(estimator, "n_outputs_", 1) != 1:
        raise InputError("the model predicts several outputs at once: fit one model for each")
    return plain_values(estimator.classes_, "class")


def check_node_layout(fields: tuple[str, ...] | None, known: tuple[str, ...]) -> None:
    if fields != known:
        raise InputError(
            f"the model's trees have a node layout that is not known ({listed(fields or ())}): "
            "upgrade extract-rules, or fit the model with scikit-learn 1.9 or earlier"
        )


def release(version: str) -> tuple[int, ...]:
    """The major and minor numbers of a version."""
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])


def saved_release(estimator: Any) -> tuple[int, ...]:
    """The version that saved an estimator which we loaded, or else the installed one."""
    import sklearn

    return release(vars(estimator).get("_sklearn_version", sklearn.__version__))


def _takes_gaps(tree: Any, *, in_forest: bool) -> bool:
    """Whether the version that fitted the tree would have predicted with a missing value."""
    since = (1, 6) if tree.splitter == "random" else (1, 4) if in_forest else (1, 3)
    return saved_release(tree) >= since and bool(tree._support_missing_values(np.zeros((1, 1))))


def _split_tree(estimator: Any) -> SplitTree:
    """A tree with its stored values as scores. It sends x left if float32(x) <= threshold."""
    state = estimator.tree_.__getstate__()
    nodes = state["nodes"]
    check_node_layout(nodes.dtype.names, NODE_FIELDS)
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


def _classification_tree(estimator: Any, classes: int | None = None) -> SplitTree:
    if public_name(estimator) not in SINGLE_TREES:
        raise not_trees(f"the model is built from {type(estimator).__name__}, not from trees")
    tree = _split_tree(estimator)
    if tree.scores.shape[1] != (classes or len(estimator.classes_)):
        raise broken_tree("its leaves do not match the classes")
    if (tree.scores[tree.left < 0].sum(axis=1) > 1 + 1e-6).any():
        raise InputError(
            "the model's leaves hold counts, as scikit-learn stored them before 1.4, so the "
            "installed version predicts wrongly with it: pass the path of its file instead"
        )
    return tree

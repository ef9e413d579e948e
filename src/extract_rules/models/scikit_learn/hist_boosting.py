"""scikit-learn's HistGradientBoostingClassifier and HistGradientBoostingRegressor."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.models.pipelines.columns import Column
from extract_rules.models.pipelines.encoders import encoded
from extract_rules.models.scikit_learn.trees import check_node_layout, classes_of, link_of_loss
from extract_rules.models.splits import (
    SplitForest,
    SplitTree,
    bits_set,
    broken_tree,
    gaps_go_to_fewer,
    one_class_scores,
    reachable_nodes,
)
from extract_rules.trees.vote import Vote

_NODE_FIELDS = (
    "value",
    "count",
    "feature_idx",
    "num_threshold",
    "missing_go_to_left",
    "left",
    "right",
    "gain",
    "depth",
    "is_leaf",
    "bin_threshold",
    "is_categorical",
    "bitset_idx",
)
_BITSET_WORDS = 8


def read_hist_boosting(estimator: Any, columns: list[Column]) -> SplitForest:
    """A baseline plus each leaf, on float64 inputs. A score of 0 is the first class."""
    classes = classes_of(estimator)
    check_predictors(estimator)
    if estimator._preprocessor is not None:
        # The estimator encodes its categorical columns itself, and moves them to the front.
        flags = list(zip(columns, estimator.is_categorical_, strict=True))
        encoder = estimator._preprocessor.named_transformers_["encoder"]
        columns = encoded(encoder, [column for column, flag in flags if flag])
        columns += [column for column, flag in flags if not flag]
    base = np.ravel(estimator._baseline_prediction).tolist()
    first = int(len(classes) == 2)
    trees = [
        _tree(predictor, label, first + len(base))
        for stage in estimator._predictors
        for label, predictor in enumerate(stage, first)
    ]
    return SplitForest(
        trees,
        columns,
        classes,
        Vote((0.0,) * first + tuple(base)),
        accepts_missing=True,
        single_precision=False,
        link=link_of_loss(estimator, softmax="softmax_by_columns"),
    )


def check_predictors(estimator: Any) -> None:
    """Check every index that the estimator's native code would follow."""
    categorical = np.asarray(estimator._bin_mapper.is_categorical_, dtype=bool)
    if len(categorical) != estimator.n_features_in_:
        raise broken_tree("its columns do not match the model's")
    for position in np.flatnonzero(categorical):
        codes = estimator._bin_mapper.bin_thresholds_[position]
        if not ((codes >= 0) & (codes < 32 * _BITSET_WORDS)).all():
            raise broken_tree("a category's code is out of range")
    for predictor in (predictor for stage in estimator._predictors for predictor in stage):
        nodes, bitsets = predictor.nodes, predictor.raw_left_cat_bitsets
        check_node_layout(nodes.dtype.names, _NODE_FIELDS)
        order = reachable_nodes(*_children(nodes), nodes["feature_idx"], len(categorical))
        sets = nodes[order][(nodes["is_categorical"][order] != 0) & (nodes["is_leaf"][order] == 0)]
        if len(sets) and not (
            bitsets.shape[1] == _BITSET_WORDS
            and sets["bitset_idx"].max() < len(bitsets)
            and categorical[sets["feature_idx"]].all()
        ):
            raise broken_tree("a node's set of categories does not exist")


def _children(nodes: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    leaf = nodes["is_leaf"] != 0
    left, right = (np.where(leaf, -1, nodes[side].astype(np.int64)) for side in ("left", "right"))
    return left, right


def _tree(predictor: Any, label: int, classes: int) -> SplitTree:
    nodes = predictor.nodes
    left, right = _children(nodes)
    sets = np.flatnonzero((nodes["is_categorical"] != 0) & (left >= 0)).tolist()
    bitsets = predictor.raw_left_cat_bitsets
    return SplitTree(
        left=left,
        right=right,
        column=nodes["feature_idx"].astype(np.int64),
        edge=nodes["num_threshold"].astype(np.float64),
        missing_left=nodes["missing_go_to_left"] != 0,
        scores=one_class_scores(nodes["value"], label, classes),
        samples=nodes["count"].astype(np.float64),
        left_codes={n: bits_set(bitsets[nodes["bitset_idx"][n]]).__contains__ for n in sets},
        saw_gaps=gaps_go_to_fewer(left, right, nodes["missing_go_to_left"], nodes["count"]),
    )

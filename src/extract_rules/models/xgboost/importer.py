"""XGBoost's estimators and boosters. A number goes left if float32(x) < the split's condition."""

from __future__ import annotations

import json
import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules import files
from extract_rules.errors import ExtractRulesWarning
from extract_rules.extras import optional_library
from extract_rules.models.importer import Importer
from extract_rules.models.pipelines.columns import Column, Swap
from extract_rules.models.splits import (
    SplitForest,
    SplitTree,
    float32_edge,
    not_trees,
    one_class_scores,
    public_name,
    several_outputs,
    with_first_class,
)
from extract_rules.models.xgboost.categories import (
    category_sets,
    with_categories,
    with_stored_types,
)
from extract_rules.models.xgboost.files import read_xgboost_file
from extract_rules.models.xgboost.ubjson import UBJSON_START, parse_ubjson
from extract_rules.models.xgboost.versions import dart_weights, tree_model
from extract_rules.trees.ensemble import Counting
from extract_rules.trees.link import Link, Step
from extract_rules.trees.vote import ProbabilityVote, Vote
from extract_rules.wording import quoted

LOGISTIC_CUTOFF = 1.5 * 2.0**-24
"""The largest margin whose probability, in float32, is still no more than a half."""

_CUTOFFS = {
    "binary:logistic": LOGISTIC_CUTOFF,
    "reg:logistic": LOGISTIC_CUTOFF,
    # `predict` compares even this objective's raw margin with a half.
    "binary:logitraw": 0.5,
    "binary:hinge": 0.0,
}
_SOFTMAX = {"multi:softprob": "c_softmax", "multi:softmax": "softmax"}
_CURVED_BY_ERROR = ("reg:squaredlogerror", "reg:pseudohubererror")
_SINGLE = Step("float32")
_SIGMOID = (
    Step("multiply", -1.0),
    Step("at_most", 88.7),
    Step("c_exp"),
    Step("add", 1.0),
    Step("reciprocal"),
)
_LINKS: dict[str, tuple[Step, ...]] = {
    **dict.fromkeys(("reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror"), ()),
    **dict.fromkeys(("reg:absoluteerror", "reg:quantileerror", "binary:logitraw"), ()),
    **dict.fromkeys(("rank:pairwise", "rank:ndcg", "rank:map"), ()),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), (Step("c_exp"),)),
    **dict.fromkeys(("reg:logistic", "binary:logistic"), _SIGMOID),
    "survival:cox": (Step("c_exp"),),
    "survival:aft": (Step("float64"), Step("c_exp"), _SINGLE),
}
"""The steps from a regressor's margin to its prediction."""
_STOPPED_EARLY = (
    "this XGBoost booster stopped early, and its rules use all of its trees, as Booster.predict "
    "does: save booster[: booster.best_iteration + 1] for the best ones"
)
_DART_ROUNDS = (
    "with dart, XGBClassifier rounds its probabilities in a way that is not followed, unlike the "
    "booster that its get_booster() returns"
)


def booster_of(estimator: Any) -> Any:
    return estimator.get_booster() if hasattr(estimator, "get_booster") else estimator


class XGBoost(Importer):
    estimators = (
        "xgboost.XGBClassifier",
        "xgboost.XGBRFClassifier",
        "xgboost.XGBRegressor",
        "xgboost.XGBRFRegressor",
        "xgboost.Booster",
    )
    takes_categories = absent_is_missing = cuts_at_values = True
    reads_sparse_alike = False

    def from_file(self, content: bytes, name: str, document: Any | None) -> Any | None:
        if content.startswith(UBJSON_START):
            return read_xgboost_file(content, parse_ubjson(content))
        if "learner" in (document or {}):
            return read_xgboost_file(files.decode(content, name).strip().encode(), document)
        return None

    def inputs(self, estimator: Any) -> tuple[int, Any | None]:
        return booster_of(estimator).num_features(), booster_of(estimator).feature_names

    def read(
        self, estimator: Any, columns: list[Column], *, sparse: bool, transformed: bool
    ) -> SplitForest:
        """A wrapper stops at its best iteration, and a booster does not."""
        booster = booster_of(estimator)
        is_wrapper = booster is not estimator
        document = parse_ubjson(bytes(booster.save_raw("ubj")))
        learner = document["learner"]
        if learner["gradient_booster"]["name"] == "gblinear":
            raise not_trees("the XGBoost model is linear")
        vote, link = _vote_and_link(document, estimator)
        model = tree_model(learner)
        count = len(model["trees"])
        if is_wrapper and booster.attr("best_iteration") is not None:
            count = model["iteration_indptr"][int(booster.attr("best_iteration")) + 1]
        elif int(booster.attr("best_iteration") or count) + 1 < booster.num_boosted_rounds():
            warnings.warn(_STOPPED_EARLY, ExtractRulesWarning, stacklevel=2)
        classes = len(vote.base)
        first = int(learner["objective"]["name"] in _CUTOFFS and classes == 2)
        weights, shift = dart_weights(learner), 0.0
        # Until 3.4, a wrapper adds the base to each of dart's leaves and takes it away again.
        if is_wrapper and "gbtree" in learner["gradient_booster"] and any(vote.base[first:]):
            if classes == 1:
                shift = vote.base[0]
            else:
                link = Link(refusal=_DART_ROUNDS)
        trees = [
            _tree(model["trees"][i], first + model["tree_info"][i], classes, weights, i, shift)
            for i in range(count)
        ]
        # With no gaps to learn from, the exact method sends them all left and the others right.
        if not all(tree.missing_left[tree.left >= 0].all() for tree in trees):
            trees = [replace(tree, saw_gaps=tree.missing_left) for tree in trees]
        if sparse and transformed:
            columns = [column.with_zeros_missing() for column in columns]
        elif sparse:
            # What a sparse matrix leaves out is missing, not zero.
            columns = [column.then(Swap(0.0, 0.0)) for column in columns]
        columns = with_categories(
            learner, _with_marker(getattr(estimator, "missing", None), columns)
        )
        labels = getattr(estimator, "saved_labels_", tuple(range(classes)) if classes > 1 else ())
        return SplitForest(
            trees,
            columns,
            labels,
            vote,
            accepts_missing=True,
            single_precision=True,
            link=link,
            counting=_counting(learner, model),
        )

    def prepared(self, estimator: Any, inputs: Any) -> tuple[Any, Any]:
        return estimator, with_stored_types(booster_of(estimator), inputs)

    def predict(self, estimator: Any, inputs: Any) -> NDArray[Any]:
        """For a booster with classes, by the rule that XGBClassifier applies to its output."""
        if booster_of(estimator) is estimator:
            output = self._output(estimator, inputs)
            objective = json.loads(estimator.save_config())["learner"]["objective"]["name"]
            if objective.startswith("binary:"):
                return np.asarray(output > 0.5)
        else:
            output = super().predict(estimator, inputs)
        # With two classes and a softprob objective, the wrapper returns a column for each class.
        indices = np.asarray(output.argmax(axis=1) if output.ndim == 2 else output)
        labels = getattr(estimator, "saved_labels_", None)
        return (
            indices if labels is None else np.array(labels, dtype=object)[indices.astype(np.intp)]
        )

    def probabilities(self, estimator: Any, inputs: Any) -> Any:
        if booster_of(estimator) is estimator:
            return with_first_class(self._output(estimator, inputs))
        return super().probabilities(estimator, inputs)

    def _output(self, booster: Any, inputs: Any) -> Any:
        _, inputs = self.prepared(booster, inputs)
        matrix = optional_library("xgboost").DMatrix(inputs, enable_categorical=True)
        return booster.predict(matrix, validate_features=False)


def _vote_and_link(document: Any, estimator: Any) -> tuple[Vote, Link]:
    """A booster has classes if its objective does. A custom loss is stored as squared error."""
    learner = document["learner"]
    objective = learner["objective"]["name"]
    if int(learner["learner_model_param"].get("num_target", 1)) > 1:
        raise several_outputs()
    is_wrapper = booster_of(estimator) is not estimator
    has_classes = objective.startswith(("binary:", "multi:"))
    if is_wrapper:
        has_classes = public_name(estimator).endswith("Classifier")
    if objective not in ((*_CUTOFFS, *_SOFTMAX) if has_classes else _LINKS):
        raise not_trees(
            f"{public_name(estimator)} with the objective {quoted(objective)} is not known"
        )
    base = _base_margins(document)
    if not has_classes:
        if len(base) > 1:
            raise several_outputs()
        return Vote(base, precision="float32"), Link.of_each(1, _SINGLE, *_LINKS[objective])
    no_link = Link(refusal=f"XGBoost's objective {quoted(objective)} gives no probabilities")
    if objective in _CUTOFFS:
        link = Link.of_second(_SINGLE, *_SIGMOID) if objective.endswith("logistic") else no_link
        return Vote((_CUTOFFS[objective], *base), precision="float32"), link
    link = Link.of_each(len(base), _SINGLE, joint=_SOFTMAX[objective])
    if objective == "multi:softprob":
        return ProbabilityVote(base, precision="float32"), link
    return Vote(base, precision="float32"), link if is_wrapper else no_link


def _counting(learner: Any, model: Any) -> Counting:
    objective = learner["objective"]
    name, per_round = objective["name"], int(np.diff(model["iteration_indptr"])[:1].sum()) or 1
    settings = {x: part[x] for part in objective.values() if isinstance(part, dict) for x in part}
    if name in _SOFTMAX:
        return Counting("softmax", trees_per_round=per_round)
    if "logi" in name:
        weight = float(settings.get("scale_pos_weight", 1))
        return Counting("logistic", trees_per_round=per_round, positive_weight=weight)
    if name in ("count:poisson", "reg:tweedie"):
        rate = 2 - float(settings.get("tweedie_variance_power", 1))
        return Counting("exponential", rate, per_round)
    if name.startswith(("rank:", "survival:")) or name in _CURVED_BY_ERROR:
        return Counting(doubt=f"its objective, {name}, counts rows by their true answers")
    return Counting()


def _base_margins(document: Any) -> tuple[float, ...]:
    """Ask the library, with a lone leaf of zero for trees: link and rounding vary by version."""
    xgboost = optional_library("xgboost")
    learner = document["learner"]
    leaf = {
        "id": 0,
        "tree_param": {"num_nodes": "1", "num_feature": "1", "size_leaf_vector": "1"},
        **{key: [-1] for key in ("left_children", "right_children", "parents")},
        **{key: [0] for key in ("split_indices", "default_left")},
        **{
            key: [0.0]
            for key in ("split_conditions", "base_weights", "loss_changes", "sum_hessian")
        },
    }
    model = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": "1"},
        "iteration_indptr": [0, 1],
        "tree_info": [0],
        "trees": [leaf],
    }
    bare = {
        "attributes": {},
        "gradient_booster": {"name": "gbtree", "model": model},
        "learner_model_param": learner["learner_model_param"],
        "objective": learner["objective"],
    }
    booster = xgboost.Booster()
    booster.load_model(bytearray(json.dumps({**document, "learner": bare}).encode()))
    row = xgboost.DMatrix(np.zeros((1, booster.num_features())))
    return tuple(np.ravel(booster.predict(row, output_margin=True)).tolist())


def _tree(
    tree: Any, label: int, classes: int, weights: Any, position: int, shift: float
) -> SplitTree:
    left = np.asarray(tree["left_children"], dtype=np.int64)
    right = np.asarray(tree["right_children"], dtype=np.int64)
    conditions = np.asarray(tree["split_conditions"], dtype=np.float32)
    weight = np.float32(1 if weights is None else weights[position])
    if int(tree["tree_param"]["size_leaf_vector"]) > 1:
        scores = (_leaf_vectors(tree, left, right, classes) * weight).astype(np.float64)
    else:
        leaves = conditions + np.float32(shift) - np.float32(shift) if shift else conditions
        scores = one_class_scores(np.where(left < 0, leaves * weight, 0), label, classes)
    sets = category_sets(tree)
    edge = float32_edge(np.nextafter(conditions, np.float32(-np.inf)))
    edge[list(sets)] = 0.0
    return SplitTree(
        left=left,
        right=right,
        column=np.asarray(tree["split_indices"], dtype=np.int64),
        edge=edge,
        missing_left=np.asarray(tree["default_left"]) != 0,
        scores=scores,
        samples=np.asarray(tree.get("sum_hessian", np.zeros(len(left))), dtype=np.float64),
        left_codes={node: _not_listed(codes) for node, codes in sets.items()},
    )


def _leaf_vectors(tree: Any, left: NDArray[Any], right: NDArray[Any], classes: int) -> NDArray[Any]:
    if "leaf_weights" not in tree:
        return np.asarray(tree["base_weights"], dtype=np.float32).reshape(-1, classes)
    # A leaf's right child is its place among the leaves.
    stored = np.asarray(tree["leaf_weights"], dtype=np.float32).reshape(-1, classes)
    return stored[np.where(left < 0, right, 0)]


def _not_listed(codes: frozenset[int]) -> Callable[[float], bool]:
    return lambda code: code < 0 or int(code) not in codes


def _with_marker(marker: float | None, columns: list[Column]) -> list[Column]:
    """The wrapper's `missing`: a number that stands for a missing value, compared in float32."""
    if marker is None or math.isnan(marker):
        return columns
    single = np.float32(marker)
    # Zero is also what a dummy or a count holds, so it stays a number.
    chosen = float(marker) if marker and math.isfinite(marker) else None
    below, high = float32_edge(np.array([np.nextafter(single, np.float32(-np.inf)), single]))
    swap = Swap(math.nextafter(below, math.inf), float(high), marker=chosen)
    return [column.then(swap) for column in columns]

"""scikit-learn's estimators that are built from its `Tree`: forests, bagging and two boosters."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.logic.literals import Value
from extract_rules.models.pipelines.columns import Column, Required
from extract_rules.models.pipelines.encoders import encoded
from extract_rules.models.splits import (
    SplitForest,
    SplitTree,
    bits_set,
    broken_tree,
    float32_edge,
    gaps_go_to_fewer,
    not_trees,
    one_class_scores,
    plain_values,
    public_name,
    reachable_nodes,
    several_outputs,
)
from extract_rules.trees.link import LOGISTIC, Curve, Link, Step
from extract_rules.trees.vote import Vote
from extract_rules.wording import listed

SINGLE_TREES = ("sklearn.DecisionTreeClassifier", "sklearn.ExtraTreeClassifier")
_REGRESSION_TREES = ("sklearn.DecisionTreeRegressor", "sklearn.ExtraTreeRegressor")
NEWEST = (1, 10)
"""The last version whose trees we are known to read correctly."""
_FIELDS = (
    "left_child",
    "right_child",
    "feature",
    "threshold",
    "impurity",
    "n_node_samples",
    "weighted_n_node_samples",
)
NODE_LAYOUTS = (
    _FIELDS,  # until 1.2
    (*_FIELDS, "missing_go_to_left"),
    (*_FIELDS[:4], "left_cat_bitset", *_FIELDS[4:], "missing_go_to_left", "split_kind"),  # 1.10
)
_BY_THRESHOLD, _BY_BITSET, _BY_HASH = range(3)
_LINKS = {
    "sklearn.IdentityLink": Link.of_each(1),
    "sklearn.LogLink": Link.of_each(1, Step("exp")),
    "sklearn.LogitLink": Link.of_second(*LOGISTIC),
    "sklearn.HalfLogitLink": Link.of_second(Step("multiply", 2.0), *LOGISTIC),
}


def read_forest(estimator: Any, columns: list[Column]) -> SplitForest:
    """A decision tree, a random forest or extra trees: the mean of the leaves."""
    classes = classes_of(estimator)
    members = getattr(estimator, "estimators_", [estimator])
    trees = [_averaged_tree(member, len(classes)) for member in members]
    takes_gaps = _takes_gaps(members[0], in_forest=members[0] is not estimator)
    return _mean_of(trees, len(trees), _recoded(estimator, columns), classes, takes_gaps=takes_gaps)


def read_bagging(estimator: Any, columns: list[Column]) -> SplitForest:
    """Like a forest, but each tree has its own choice of columns and may know fewer classes."""
    classes = classes_of(estimator)
    trees = []
    members = [_after_sampler(member) for member in estimator.estimators_]
    places = _shared_places(members[0], columns)
    for member, chosen in zip(members, estimator.estimators_features_, strict=True):
        tree = _member_tree(member, [columns[index] for index in chosen], places)
        scores = np.zeros((len(tree.left), len(classes) or 1))
        scores[:, member.classes_.astype(np.intp) if classes else [0]] = tree.scores
        trees.append(replace(tree, scores=scores))
    takes_gaps = _takes_gaps(members[0], in_forest=False)
    return _mean_of(trees, estimator.n_estimators, list(places), classes, takes_gaps=takes_gaps)


def _after_sampler(member: Any) -> Any:
    """imbalanced-learn's bagging puts a sampler, which only fitting uses, before each member."""
    is_pipeline = public_name(member) == "imblearn.Pipeline"
    if is_pipeline and [name for name, _ in member.steps] == ["sampler", "classifier"]:
        return member.steps[1][1]
    return member


def _mean_of(
    trees: list[SplitTree],
    count: int,
    columns: list[Column],
    classes: tuple[Value, ...],
    *,
    takes_gaps: bool,
) -> SplitForest:
    totals = len(classes) or 1
    return SplitForest(
        trees,
        columns,
        classes,
        Vote((0.0,) * totals, divisor=float(count)),
        accepts_missing=takes_gaps,
        single_precision=True,
        has_majority=bool(classes),
        link=Link.of_each(totals, Step("divide", float(count))),
    )


def read_ada_boost(estimator: Any, columns: list[Column]) -> SplitForest:
    """SAMME: each tree adds its weight to its own class and takes a share from every other."""
    classes = classes_of(estimator)
    columns = [column.then(Required()) for column in columns]
    trees = []
    places = _shared_places(estimator.estimators_[0], columns)
    # After an early stop there are more weights than trees.
    for member, weight in zip(estimator.estimators_, estimator.estimator_weights_, strict=False):
        tree = _member_tree(member, columns, places)
        named = member.classes_[tree.scores.argmax(axis=1)]
        against = -1 / max(len(classes) - 1, 1) * weight
        scores = np.where(named[:, np.newaxis] == estimator.classes_, weight, against)
        trees.append(replace(tree, scores=scores))
    vote = Vote((0.0,) * len(classes), divisor=float(estimator.estimator_weights_.sum()))
    mean = Step("divide", vote.divisor)
    if len(classes) == 2:
        # Each total is the negative of the other.
        curves = tuple(Curve(total, (mean, Step("softmax_of_two"))) for total in range(2))
        link = Link(curves, score=Curve(1, (mean, Step("multiply", 2.0))))
    else:
        share = Step("divide", max(len(classes) - 1.0, 1.0))
        link = Link.of_each(len(classes), mean, share, joint="softmax_by_columns")
    # AdaBoost refuses a gap before a member can turn an unknown category into one.
    return SplitForest(
        trees, list(places), classes, vote, accepts_missing=True, single_precision=True, link=link
    )


def read_gradient_boosting(estimator: Any, columns: list[Column]) -> SplitForest:
    """An initial score plus the learning rate times each leaf. Zero is the second class."""
    classes = classes_of(estimator)
    start = estimator.init_
    is_dummy = public_name(start) in ("sklearn.DummyClassifier", "sklearn.DummyRegressor")
    if not (start == "zero" or (is_dummy and start.strategy != "stratified")):
        raise not_trees(f"the model's initial score comes from {public_name(start)}")
    base = estimator._raw_predict_init(np.zeros((1, len(columns)), dtype=np.float32))[0].tolist()
    first = int(len(classes) == 2)
    trees = []
    for stage in estimator.estimators_:
        for label, member in enumerate(stage, first):
            tree = _split_tree(member)
            added = estimator.learning_rate * tree.scores[:, 0]
            trees.append(replace(tree, scores=one_class_scores(added, label, first + len(base))))
    vote = Vote((0.0,) * first + tuple(base), ties="last" if first else "first")
    link = link_of_loss(estimator, softmax="softmax") if classes else Link.of_each(1)
    return SplitForest(
        trees, columns, classes, vote, accepts_missing=False, single_precision=True, link=link
    )


def link_of_loss(estimator: Any, *, softmax: str) -> Link:
    """The inverse of the link that a booster's loss has."""
    kind = public_name(estimator._loss.link)
    if kind == "sklearn.MultinomialLogit":
        return Link.of_each(len(estimator.classes_), joint=softmax)
    if kind not in _LINKS:
        raise not_trees(f"the model's loss has the link {kind}, which is not known")
    return _LINKS[kind]


def classes_of(estimator: Any) -> tuple[Value, ...]:
    """A regressor has none."""
    if getattr(estimator, "n_outputs_", 1) != 1:
        raise several_outputs()
    return plain_values(getattr(estimator, "classes_", ()), "class")


def check_node_layout(fields: tuple[str, ...] | None, *known: tuple[str, ...]) -> None:
    if fields not in known:
        raise InputError(
            f"the model's trees have a node layout that is not known ({listed(fields or ())}): "
            f"upgrade extract-rules, or fit the model with scikit-learn {dotted(NEWEST)} or earlier"
        )


def release(version: str) -> tuple[int, ...]:
    """The major and minor numbers of a version."""
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def saved_release(estimator: Any) -> tuple[int, ...]:
    """The version that saved an estimator which we loaded, or else the installed one."""
    import sklearn

    return release(vars(estimator).get("_sklearn_version", sklearn.__version__))


def _takes_gaps(tree: Any, *, in_forest: bool) -> bool:
    """Whether the version that fitted the tree would have predicted with a missing value."""
    since = (1, 6) if tree.splitter == "random" else (1, 4) if in_forest else (1, 3)
    return saved_release(tree) >= since and bool(tree._support_missing_values(np.zeros((1, 1))))


def _recoded(estimator: Any, columns: list[Column]) -> list[Column]:
    """The columns after an estimator's own encoder, to which an unknown category is missing."""
    encoder = getattr(estimator, "_categorical_encoder", None)
    if encoder is None:
        return columns
    flags = list(zip(columns, estimator.is_categorical_, strict=True))
    codes = iter(encoded(encoder, [column for column, flag in flags if flag]))
    return [next(codes) if flag else column for column, flag in flags]


def _shared_places(member: Any, columns: list[Column]) -> dict[Column, int]:
    """The columns by position, unless each member makes its own."""
    if getattr(member, "_categorical_encoder", None) is not None:
        return {}
    return {column: place for place, column in enumerate(dict.fromkeys(columns))}


def _member_tree(member: Any, given: list[Column], places: dict[Column, int]) -> SplitTree:
    """A tree that encodes the given columns by itself. Those that it makes join `places`."""
    tree = _averaged_tree(member)
    reachable_nodes(tree.left, tree.right, tree.column, len(given))
    own = np.array([places.setdefault(column, len(places)) for column in _recoded(member, given)])
    return replace(tree, column=own[np.where(tree.left < 0, 0, tree.column)])


def _split_tree(estimator: Any) -> SplitTree:
    """A tree with its stored values as scores. It sends x left if float32(x) <= threshold."""
    state = estimator.tree_.__getstate__()
    nodes = state["nodes"]
    check_node_layout(nodes.dtype.names, *NODE_LAYOUTS)
    return SplitTree(
        left=nodes["left_child"].copy(),
        right=nodes["right_child"].copy(),
        column=nodes["feature"].copy(),
        edge=float32_edge(_float32_at_or_below(nodes["threshold"])),
        missing_left=nodes["missing_go_to_left"] != 0,
        scores=np.array(state["values"][:, 0, :], dtype=np.float64),
        samples=nodes["n_node_samples"].astype(np.float64),
        left_codes=_category_tests(nodes, getattr(estimator, "is_categorical_", None)),
        saw_gaps=gaps_go_to_fewer(
            *(
                nodes[x]
                for x in ("left_child", "right_child", "missing_go_to_left", "n_node_samples")
            )
        )
        # Before version 1.3, trees took no gaps, and loading them sends all to the right.
        & nodes["missing_go_to_left"].any(),
    )


def _category_tests(
    nodes: NDArray[Any], is_categorical: NDArray[np.bool_] | None
) -> dict[int, Callable[[float], bool]]:
    """For each categorical node, whether a category's code goes left."""
    if "split_kind" not in (nodes.dtype.names or ()):
        return {}
    kinds, words = nodes["split_kind"], nodes["left_cat_bitset"]
    tests: dict[int, Callable[[float], bool]] = {}
    for node in np.flatnonzero((kinds != _BY_THRESHOLD) & (nodes["left_child"] >= 0)).tolist():
        if is_categorical is None or not is_categorical[nodes["feature"][node]]:
            raise broken_tree("a column of numbers is not split at a threshold")
        if kinds[node] == _BY_BITSET:
            tests[node] = bits_set(words[node]).__contains__
        elif kinds[node] == _BY_HASH:
            tests[node] = partial(_hashes_left, int(words[node, 0]))
        else:
            raise broken_tree("a split is of no known kind")
    return tests


def _hashes_left(seed: int, code: float) -> bool:
    """An extra tree stores only a seed, and deals the categories by the lowbias32 hash."""
    bits = seed ^ int(code)
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        bits = (bits ^ bits >> shift) * factor % 2**32
    return (bits ^ bits >> 16) % 2 == 1


def _float32_at_or_below(values: NDArray[np.float64]) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        nearest = values.astype(np.float32)
        return np.where(nearest > values, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def _averaged_tree(estimator: Any, classes: int | None = None) -> SplitTree:
    if public_name(estimator) not in (*SINGLE_TREES, *_REGRESSION_TREES):
        raise not_trees(f"the model is built from {public_name(estimator)}, not from trees")
    tree, own_classes = _split_tree(estimator), classes_of(estimator)
    if tree.scores.shape[1] != (classes or len(own_classes) or 1):
        raise broken_tree("its leaves do not match the classes")
    if own_classes and (tree.scores[tree.left < 0].sum(axis=1) > 1 + 1e-6).any():
        raise InputError(
            "the model's leaves hold counts, as scikit-learn stored them before 1.4, so the "
            "installed version predicts wrongly with it: pass the path of its file instead"
        )
    return tree

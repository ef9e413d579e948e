"""CatBoost's classifiers and regressors. Leaves are added in float64, and the bias comes last."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.logic.literals import Value
from extract_rules.models.catboost import categories as catboost_categories
from extract_rules.models.catboost import files as catboost_files
from extract_rules.models.catboost.binary_format import (
    MAGIC,
    BinaryModel,
    BorderSplit,
    Nodes,
    OneHotSplit,
    OnStatistic,
    has_text_columns,
    parse_model,
    settings_in,
)
from extract_rules.models.catboost.files import classifies, loss_of, serialized
from extract_rules.models.importer import Importer
from extract_rules.models.pipelines.columns import Column, Lookup
from extract_rules.models.splits import (
    SplitForest,
    SplitTree,
    float32_edge,
    not_trees,
    plain_values,
)
from extract_rules.tables.sheet import Sheet, default_names
from extract_rules.trees.link import LOGISTIC, Curve, Link, Step
from extract_rules.trees.vote import Vote
from extract_rules.wording import listed

_LARGEST = np.finfo(np.float32).max


class CatBoost(Importer):
    estimators = ("catboost.CatBoost", "catboost.CatBoostClassifier", "catboost.CatBoostRegressor")
    takes_categories = extremes_are_missing = True

    def from_file(self, content: bytes, name: str, document: Any | None) -> Any | None:
        if document is not None and "features_info" in document:
            return catboost_files.model_from_json(document)
        return catboost_files.model_from_binary(content) if content.startswith(MAGIC) else None

    def inputs(self, estimator: Any) -> tuple[int, Any | None]:
        names = estimator.feature_names_ or []
        are_made_up = not all(names) or names == list(map(str, range(len(names))))
        return len(names), None if are_made_up else names

    def with_table(self, estimator: Any, sheet: Sheet, names: Sequence[str]) -> Any:
        if not estimator.get_cat_feature_indices():
            return estimator
        return catboost_categories.with_names(estimator, self._model(estimator), sheet, names)

    def read(
        self, estimator: Any, columns: list[Column], *, sparse: bool, transformed: bool
    ) -> SplitForest:
        model, settings = self._model(estimator), settings_in(serialized(estimator))
        if transformed and model.categorical:
            raise not_trees("the CatBoost model reads categories that come out of other steps")
        is_regressor = type(estimator).__name__ == "CatBoostRegressor" or not classifies(settings)
        classes = () if is_regressor else plain_values(estimator.classes_, "class")
        vote, link = _outputs(estimator, model, settings, classes)
        columns, tests = _inputs(estimator, model, columns, self._names(estimator))
        # With two classes, the first one's total is the cut-off.
        leaves = np.pad(model.leaves, ((0, 0), (len(vote.base) - model.leaves.shape[1], 0)))
        trees = [_tree(nodes, tests, leaves, model.weights) for nodes in model.trees]
        if len(model.bias) > 1 and model.bias.any():
            lone = Nodes(np.array([-1]), np.array([-1]), np.array([0]))
            trees.append(_tree(lone, tests, model.bias[np.newaxis], np.zeros(1)))
        return SplitForest(
            trees, columns, classes, vote, accepts_missing=True, single_precision=True, link=link
        )

    def prepared(self, estimator: Any, inputs: Any) -> tuple[Any, Any]:
        return estimator, _with_whole_categories(estimator, inputs)

    def predict(self, estimator: Any, inputs: Any) -> NDArray[Any]:
        _, inputs = self.prepared(estimator, inputs)
        if _is_bare_classifier(estimator):
            return np.ravel(estimator.predict(inputs, prediction_type="Class"))
        answers = np.asarray(estimator.predict(inputs))
        return answers[:, 0] if answers.shape[1:] == (1,) else answers

    def probabilities(self, estimator: Any, inputs: Any) -> Any:
        _, inputs = self.prepared(estimator, inputs)
        return estimator.predict(inputs, prediction_type="Probability")

    def _names(self, estimator: Any) -> list[str]:
        width, names = self.inputs(estimator)
        return list(names or default_names(width))

    def _model(self, estimator: Any) -> BinaryModel:
        if has_text_columns(content := serialized(estimator)):
            raise not_trees("the CatBoost model has text or embedding columns")
        model = parse_model(content)
        for test in model.tests:
            if isinstance(test, OnStatistic) and not test.statistic.is_single:
                names = [self._names(estimator)[column] for column in test.statistic.columns]
                which = listed(names) + " with another column" * (len(names) == 1)
                raise not_trees(
                    f"the CatBoost model splits on combinations of categories ({which}), which "
                    "it would not with max_ctr_complexity=1"
                )
        return model


def _is_bare_classifier(estimator: Any) -> bool:
    """The class `CatBoost` predicts raw scores unless it is asked for classes."""
    is_bare = type(estimator).__name__ == "CatBoost"
    return is_bare and classifies(settings_in(serialized(estimator)))


def _with_whole_categories(estimator: Any, inputs: Any) -> Any:
    import pandas as pd

    positions = estimator.get_cat_feature_indices()
    if not positions or not isinstance(inputs, pd.DataFrame | np.ndarray):
        return inputs
    frame = pd.DataFrame(inputs).copy()
    for position in positions:
        values = list(map(catboost_categories.as_given, frame.iloc[:, position].tolist()))
        frame[frame.columns[position]] = pd.Series(values, frame.index, dtype=object)
    return frame


def _outputs(
    estimator: Any, model: BinaryModel, settings: Mapping[str, Any], classes: tuple[Value, ...]
) -> tuple[Vote, Link]:
    loss, outputs = loss_of(settings), model.leaves.shape[1]
    if loss in ("MultiLogloss", "MultiCrossEntropy") or (outputs > 1 and not classes):
        raise InputError(
            f"the CatBoost model has several outputs ({loss}), and rules describe one: fit a "
            "model for each"
        )
    if classes and len(classes) != max(outputs, 2):
        raise not_trees("the CatBoost model declares classes that it was not fitted on")
    if model.scale <= 0 or (outputs > 1 and model.scale != 1):
        raise not_trees(f"the CatBoost model's scores are rescaled by {model.scale}")
    if outputs > 1:
        inexact = Link(refusal="CatBoost's softmax rests on an exponential of its own")
        is_separate = loss == "MultiClassOneVsAll"
        return Vote((0.0,) * outputs), Link.of_each(outputs, *LOGISTIC) if is_separate else inexact
    raw = (Step("multiply", model.scale), Step("add", float(model.bias[0])))
    if classes:
        threshold = float(settings.get("binclass_probability_threshold", 0.5))
        level = -math.log(1 / threshold - 1) if 0 < threshold < 1 else (threshold - 0.5) * math.inf
        cut_off = Curve(1, raw).crossing(lambda scores: scores > level).high
        if not abs(cut_off) < 1e30:
            raise not_trees("the CatBoost model's threshold leaves it only one class")
        return Vote((cut_off, 0.0)), Link.of_second(*raw, *LOGISTIC)
    if loss in ("Poisson", "Tweedie") and type(estimator).__name__ == "CatBoostRegressor":
        raise not_trees(f"CatBoost's {loss} predictions rest on an exponential of its own")
    return Vote((0.0,)), Link.of_each(1, *raw)


def _inputs(
    estimator: Any, model: BinaryModel, given: list[Column], names: list[str]
) -> tuple[list[Column], NDArray[Any]]:
    """The columns, with one for each number made of a category, and each test on those."""
    columns = {i: column for i, column in enumerate(given) if i not in model.categorical}
    named = {
        column: catboost_categories.named_categories(estimator, column, names[column], known)
        for column, known in catboost_categories.known_hashes(model).items()
    }
    places: dict[object, int] = {column: place for place, column in enumerate(columns)}
    made = list(columns.values())
    numbered = {i: {x: n for n, x in enumerate(hashes)} for i, (hashes, _) in named.items()}

    def add(key: object, column: int, outputs: NDArray[np.float64]) -> None:
        """The last of the outputs is that of an unknown category."""
        unknown = float(outputs[-1]) if named[column][1] else None
        places[key] = len(made)
        lookup = Lookup(numbered[column], outputs, unknown, None, "objects", is_complete=False)
        made.append(given[column].then(lookup))

    for column, (hashes, _) in named.items():
        if hashes:
            add(column, column, np.zeros(len(hashes) + 1))
    # The last entry serves a model that has no test at all.
    tests = np.zeros(len(model.tests) + 1, [("column", int), ("edge", float), ("gap_left", bool)])
    for number, test in enumerate(model.tests):
        if isinstance(test, BorderSplit):
            tests[number] = places[test.column], test.border, test.missing_left
        elif isinstance(test, OneHotSplit):
            is_it = [x == test.hash for x in (*named[test.column][0].values(), None)]
            add(test, test.column, np.array(is_it, dtype=np.float64))
            tests[number] = places[test], 0.5, True
        else:
            statistic, column = test.statistic, test.statistic.columns[0]
            if statistic not in places:
                add(statistic, column, statistic.values([*named[column][0].values(), None]))
            tests[number] = places[statistic], test.border, True
    # A border at an end of float32 is there to part missing values from numbers.
    borders = tests["edge"].astype(np.float32)
    tests["edge"] = np.where(borders == -_LARGEST, -np.inf, float32_edge(borders))
    return made, tests


def _tree(
    nodes: Nodes, tests: NDArray[Any], leaves: NDArray[np.float64], weights: NDArray[np.float64]
) -> SplitTree:
    is_leaf = nodes.left < 0
    test, row = tests[np.where(is_leaf, -1, nodes.entry)], np.where(is_leaf, nodes.entry, 0)
    samples = np.where(is_leaf, weights[row], 0.0).tolist()
    for node in np.flatnonzero(~is_leaf)[::-1].tolist():
        samples[node] = samples[nodes.left[node]] + samples[nodes.right[node]]
    return SplitTree(
        left=nodes.left,
        right=nodes.right,
        column=test["column"],
        edge=test["edge"],
        missing_left=test["gap_left"],
        scores=np.where(is_leaf[:, np.newaxis], leaves[row], 0.0),
        samples=np.array(samples),
    )

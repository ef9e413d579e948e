"""Follow the raw columns through scikit-learn's transformers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from extract_rules.inputs.importers.columns import (
    Arithmetic,
    Column,
    Fill,
    Flag,
    Required,
    Step,
    Swap,
    is_gap,
)
from extract_rules.inputs.importers.encoders import encoded
from extract_rules.inputs.importers.splits import not_trees, plain_values, public_name
from extract_rules.inputs.wording import quoted


@dataclass(frozen=True)
class Flow:
    """The columns between two steps."""

    columns: list[Column]
    sparse: bool = False
    """Whether they travel as a sparse matrix, which changes some steps' arithmetic."""
    passed: tuple[Column, ...] = ()
    """Columns that were computed and then left behind. They can still make the model fail."""

    def each(self, steps: Callable[[int], Iterable[Step]]) -> Flow:
        columns = [column.then(*steps(index)) for index, column in enumerate(self.columns)]
        return replace(self, columns=columns)


def follow(transformer: Any, name: str, flow: Flow) -> Flow:
    """The columns that come out of a fitted transformer."""
    if transformer is None or transformer == "passthrough":
        return flow
    transformer = thawed(transformer)
    check_followable(transformer, name)
    return _READERS[public_name(transformer)](transformer, flow)


def thawed(estimator: Any) -> Any:
    """The estimator inside any FrozenEstimator."""
    while public_name(estimator) == "sklearn.FrozenEstimator":
        estimator = estimator.estimator
    return estimator


def check_followable(transformer: Any, name: str) -> None:
    if public_name(transformer) not in _READERS or getattr(transformer, "func", None) is not None:
        raise not_trees(
            f"the step {quoted(name)} ({type(transformer).__name__}) cannot be undone, so no exact "
            "rule can speak of the raw columns"
        )


def _pipeline(pipeline: Any, flow: Flow) -> Flow:
    for name, step in pipeline.steps:
        flow = follow(step, name, flow)
    return flow


def _column_transformer(transformer: Any, flow: Flow) -> Flow:
    parts = []
    for name, step, _ in transformer.transformers_:
        chosen = [flow.columns[index] for index in transformer._transformer_to_input_indices[name]]
        if chosen and step != "drop":
            parts.append(_branch(transformer, name, step, Flow(chosen, flow.sparse)))
    passed = (*flow.passed, *flow.columns)
    return _side_by_side(parts, bool(transformer.sparse_output_), passed)


def _feature_union(union: Any, flow: Flow) -> Flow:
    steps = [(name, step) for name, step in union.transformer_list if step != "drop"]
    parts = [_branch(union, name, step, flow) for name, step in steps]
    return _side_by_side(parts, any(part.sparse for part in parts), ())


def _branch(parent: Any, name: str, step: Any, flow: Flow) -> Flow:
    flow = follow(step, name, flow)
    weight = (parent.transformer_weights or {}).get(name)
    if weight is None:
        return flow
    if not weight > 0:
        raise not_trees(f"the step {quoted(name)} has a weight that is not positive")
    return flow.each(lambda _: [Arithmetic(np.multiply, float(weight))])


def _side_by_side(parts: list[Flow], sparse: bool, passed: tuple[Column, ...]) -> Flow:
    columns = [column for part in parts for column in part.columns]
    return Flow(columns, sparse, passed + tuple(c for part in parts for c in part.passed))


def _one_hot_encoder(encoder: Any, flow: Flow) -> Flow:
    return Flow(encoded(encoder, flow.columns), bool(encoder.sparse_output), flow.passed)


def _dense_encoder(encoder: Any, flow: Flow) -> Flow:
    return Flow(encoded(encoder, flow.columns), False, flow.passed)


def _shifted_and_divided(flow: Flow, centres: Any, scales: Any) -> Flow:
    if centres is not None:
        flow = flow.each(lambda i: [Arithmetic(np.subtract, float(centres[i]))])
    if scales is None:
        return flow
    if flow.sparse:
        return flow.each(lambda i: [Arithmetic(np.multiply, float(1 / scales[i]))])
    return flow.each(lambda i: [Arithmetic(np.divide, float(scales[i]))])


def _clipped(scaler: Any, flow: Flow, low: float, high: float) -> Flow:
    if not getattr(scaler, "clip", False):
        return flow
    return flow.each(lambda _: [Arithmetic(np.maximum, low), Arithmetic(np.minimum, high)])


def _standard_scaler(scaler: Any, flow: Flow) -> Flow:
    return _shifted_and_divided(flow, scaler.mean_ if scaler.with_mean else None, scaler.scale_)


def _robust_scaler(scaler: Any, flow: Flow) -> Flow:
    return _shifted_and_divided(flow, scaler.center_, scaler.scale_)


def _max_abs_scaler(scaler: Any, flow: Flow) -> Flow:
    return _clipped(scaler, _shifted_and_divided(flow, None, scaler.scale_), -1.0, 1.0)


def _min_max_scaler(scaler: Any, flow: Flow) -> Flow:
    flow = flow.each(lambda i: [Arithmetic(np.multiply, float(scaler.scale_[i]))])
    flow = flow.each(lambda i: [Arithmetic(np.add, float(scaler.min_[i]))])
    return _clipped(scaler, flow, *map(float, scaler.feature_range))


def _binarizer(binarizer: Any, flow: Flow) -> Flow:
    return flow.each(lambda _: [Required(), Arithmetic(np.greater, float(binarizer.threshold))])


def _with_gaps_marked(imputer: Any, flow: Flow) -> Flow:
    """The columns with NaN wherever the imputer sees a missing value."""
    marker = imputer.missing_values
    if is_gap(marker) or type(marker).__name__ == "NAType":
        return flow
    (marker,) = plain_values([marker], "missing-value marker")
    return flow.each(lambda _: [Required(), Swap(marker, marker)])


def _simple_imputer(imputer: Any, flow: Flow) -> Flow:
    flow = _with_gaps_marked(imputer, flow)
    gap = None if imputer.missing_values is None else np.nan
    columns = []
    for column, statistic in zip(flow.columns, imputer.statistics_.tolist(), strict=True):
        # A column that held no value at all during fitting has no statistic, and is dropped.
        if not is_gap(statistic):
            stored = np.array([statistic], dtype=getattr(imputer, "_fill_dtype", object))
            columns.append(column.then(Fill(plain_values(stored, "fill value")[0], gap)))
    if imputer.add_indicator:
        columns += [flow.columns[index].then(Flag()) for index in imputer.indicator_.features_]
    return replace(flow, columns=columns)


def _missing_indicator(indicator: Any, flow: Flow) -> Flow:
    columns = _with_gaps_marked(indicator, flow).columns
    flagged = indicator.features_.tolist()
    others = [column for index, column in enumerate(columns) if index not in flagged]
    checked = tuple(column.then(Required()) for column in others if indicator.error_on_new)
    sparse = flow.sparse if indicator.sparse == "auto" else bool(indicator.sparse)
    return Flow([columns[index].then(Flag()) for index in flagged], sparse, flow.passed + checked)


def _selector(selector: Any, flow: Flow) -> Flow:
    from sklearn.utils import get_tags

    if not get_tags(selector).input_tags.allow_nan:
        flow = flow.each(lambda _: [Required()])
    kept = [flow.columns[index] for index in selector.get_support(indices=True)]
    return Flow(kept, flow.sparse, (*flow.passed, *flow.columns))


def _identity(transformer: Any, flow: Flow) -> Flow:
    return flow.each(lambda _: [Required()]) if transformer.validate else flow


_SELECTORS = (
    "GenericUnivariateSelect",
    "RFE",
    "RFECV",
    "SelectFdr",
    "SelectFpr",
    "SelectFromModel",
    "SelectFwe",
    "SelectKBest",
    "SelectPercentile",
    "SequentialFeatureSelector",
    "VarianceThreshold",
)
_READERS: dict[str, Callable[[Any, Flow], Flow]] = {
    "sklearn.Pipeline": _pipeline,
    "sklearn.ColumnTransformer": _column_transformer,
    "sklearn.FeatureUnion": _feature_union,
    "sklearn.FunctionTransformer": _identity,
    "sklearn.OneHotEncoder": _one_hot_encoder,
    "sklearn.OrdinalEncoder": _dense_encoder,
    "sklearn.TargetEncoder": _dense_encoder,
    "sklearn.StandardScaler": _standard_scaler,
    "sklearn.RobustScaler": _robust_scaler,
    "sklearn.MaxAbsScaler": _max_abs_scaler,
    "sklearn.MinMaxScaler": _min_max_scaler,
    "sklearn.Binarizer": _binarizer,
    "sklearn.SimpleImputer": _simple_imputer,
    "sklearn.MissingIndicator": _missing_indicator,
    **{f"sklearn.{name}": _selector for name in _SELECTORS},
}

"""Follow the raw columns through scikit-learn's transformers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from extract_rules.models.pipelines import curves
from extract_rules.models.pipelines.columns import (
    Arithmetic,
    Bins,
    Column,
    Fill,
    Flag,
    Numeric,
    Required,
    Step,
    Swap,
    is_gap,
)
from extract_rules.models.pipelines.encoders import encoded, plain_categories
from extract_rules.models.pipelines.frame_encoders import frame_encoded
from extract_rules.models.pipelines.word_counts import AsDocuments, word_counts
from extract_rules.models.splits import not_trees, plain_values, public_name
from extract_rules.wording import quoted

_EXACT_IN_FLOAT32 = 2**23


@dataclass(frozen=True)
class Flow:
    """The columns between two steps."""

    columns: list[Column]
    sparse: bool = False
    """Whether they travel as a sparse matrix, which changes some steps' arithmetic."""
    passed: tuple[Column, ...] = ()
    """Columns that were computed and then left behind. They can still make the model fail."""

    def each(self, steps: Callable[[int], Iterable[Step]]) -> Flow:
        columns = [
            column.then(*map(self.placed, steps(index)))
            for index, column in enumerate(self.columns)
        ]
        return replace(self, columns=columns)

    def placed(self, step: Step) -> Step:
        """The step, marked if it keeps a sparse matrix's entries. A Binarizer drops its zeros."""
        if self.sparse and isinstance(step, Numeric | Fill | Required) and type(step) is not Bins:
            return replace(step, sparse=True)
        return step


def follow(transformer: Any, name: str, flow: Flow) -> Flow:
    """The columns that come out of a fitted transformer."""
    if isinstance(transformer, AsObjects | AsDocuments | None) or transformer == "passthrough":
        return flow
    transformer = thawed(transformer)
    check_followable(transformer, name)
    return _READERS[public_name(transformer)](transformer, flow)


class AsObjects:
    """A step of ours. Booleans beside numbers make an array of objects, and an encoder that was
    fitted on one fails on the floats that we would hand it."""

    def transform(self, inputs: Any) -> Any:
        return inputs.astype(object) if isinstance(inputs, np.ndarray) else inputs


def inner_steps(step: Any) -> list[Any]:
    if not public_name(step).startswith(("sklearn.", "imblearn.")):
        return []
    pairs = (getattr(step, name, ()) for name in ("steps", "transformers_", "transformer_list"))
    inner = [thawed(pair[1]) for group in pairs for pair in group]
    return inner if getattr(step, "_preprocessor", None) is None else [*inner, step._preprocessor]


def vectorizers_in(step: Any) -> list[Any]:
    step = thawed(step)
    if public_name(step) == "sklearn.CountVectorizer":
        return [step]
    return [found for inner in inner_steps(step) for found in vectorizers_in(inner)]


def encodes_objects(step: Any) -> bool:
    step = thawed(step)
    inner = inner_steps(step)
    lists = getattr(step, "categories_", ())
    return any(found.dtype == object for found in lists) or any(map(encodes_objects, inner))


def thawed(estimator: Any) -> Any:
    """The estimator inside any FrozenEstimator."""
    while public_name(estimator) == "sklearn.FrozenEstimator":
        estimator = estimator.estimator
    return estimator


def check_followable(transformer: Any, name: str) -> None:
    function = getattr(transformer, "func", None)
    is_known = function is None or (curves.is_curve(function) and not transformer.kw_args)
    if public_name(transformer) not in _READERS or not is_known:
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
    return Flow(encoded(encoder, flow.columns), sparse=False, passed=flow.passed)


def _frame_encoder(encoder: Any, flow: Flow) -> Flow:
    columns = frame_encoded(encoder, flow.columns)
    return Flow(columns, sparse=False, passed=(*flow.passed, *flow.columns))


def _count_vectorizer(vectorizer: Any, flow: Flow) -> Flow:
    return Flow(word_counts(vectorizer, flow.columns), sparse=True, passed=flow.passed)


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
    start = np.nextafter(np.array([binarizer.threshold], dtype=np.float64), np.inf)
    return flow.each(lambda _: [Required(), Bins(start)])


def _discretizer(discretizer: Any, flow: Flow) -> Flow:
    flow = flow.each(partial(curves.bin_steps, discretizer))
    return flow if discretizer.encode == "ordinal" else _one_hot_encoder(discretizer._encoder, flow)


def _power_transformer(transformer: Any, flow: Flow) -> Flow:
    flow = flow.each(partial(curves.power_steps, transformer))
    return _standard_scaler(transformer._scaler, flow) if transformer.standardize else flow


def _quantile_transformer(transformer: Any, flow: Flow) -> Flow:
    if flow.sparse:
        raise not_trees(
            "a QuantileTransformer on a sparse matrix treats a zero by how it is stored"
        )
    return flow.each(partial(curves.quantile_steps, transformer))


def _with_gaps_marked(imputer: Any, flow: Flow) -> Flow:
    """The columns with NaN wherever the imputer sees a missing value."""
    marker = imputer.missing_values
    if marker is None:
        return flow.each(lambda _: [Required(overlooks_none=True)])
    if is_gap(marker) or type(marker).__name__ == "NAType":
        return flow
    (marker,) = plain_values([marker], "missing-value marker")
    is_plain = not isinstance(marker, str) and abs(marker) < _EXACT_IN_FLOAT32 and not flow.sparse
    swap = Swap(marker, marker, marker=float(marker) if is_plain else None)
    return flow.each(lambda _: [Required(_overlooks_none(imputer)), swap])


def _overlooks_none(imputer: Any) -> bool:
    """None is missing only to an imputer that asks for it or for pd.NA, or that casts to float."""
    marker = imputer.missing_values
    casts = getattr(imputer, "strategy", None) in ("mean", "median")
    return not (casts or marker is None or type(marker).__name__ == "NAType")


def _outputs_none_as_nan(imputer: Any) -> bool:
    """From pandas 3 on, a new frame holds its text in a type whose only gap is NaN."""
    import pandas as pd

    is_frame = getattr(imputer, "_sklearn_output_config", {}).get("transform") == "pandas"
    return is_frame and pd.DataFrame(np.array(["a", None])).iloc[1, 0] is not None


def _simple_imputer(imputer: Any, flow: Flow) -> Flow:
    flow = _with_gaps_marked(imputer, flow)
    overlooks = _overlooks_none(imputer)
    after = [Fill(np.nan)] if overlooks and _outputs_none_as_nan(imputer) else []
    columns = []
    for column, statistic in zip(flow.columns, imputer.statistics_.tolist(), strict=True):
        # A column that held no value at all during fitting has no statistic, and is dropped.
        if statistic is None or not is_gap(statistic):
            stored = np.array([statistic], dtype=getattr(imputer, "_fill_dtype", object))
            columns.append(
                column.then(
                    flow.placed(Fill(_fill_value(stored), overlooks_none=overlooks)), *after
                )
            )
    if imputer.add_indicator:
        columns += [flow.columns[i].then(Flag(overlooks)) for i in imputer.indicator_.features_]
    return replace(flow, columns=columns)


def _fill_value(stored: Any) -> Any:
    """None itself can be the most frequent value."""
    return None if stored[0] is None else plain_categories(stored, "fill value")[0]


def _missing_indicator(indicator: Any, flow: Flow) -> Flow:
    columns = _with_gaps_marked(indicator, flow).columns
    flagged = indicator.features_.tolist()
    others = [column for index, column in enumerate(columns) if index not in flagged]
    overlooks = _overlooks_none(indicator)
    checked = tuple(column.then(Required(overlooks)) for column in others if indicator.error_on_new)
    sparse = flow.sparse if indicator.sparse == "auto" else bool(indicator.sparse)
    return Flow([columns[i].then(Flag(overlooks)) for i in flagged], sparse, flow.passed + checked)


def _selector(selector: Any, flow: Flow) -> Flow:
    from sklearn.utils import get_tags

    if not get_tags(selector).input_tags.allow_nan:
        flow = flow.each(lambda _: [Required()])
    kept = [flow.columns[index] for index in selector.get_support(indices=True)]
    return Flow(kept, flow.sparse, (*flow.passed, *flow.columns))


def _function_transformer(transformer: Any, flow: Flow) -> Flow:
    if transformer.validate:
        flow = flow.each(lambda _: [Required()])
    if transformer.func is None:
        return flow
    return flow.each(lambda _: curves.function_steps(transformer.func))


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
    "sklearn.FunctionTransformer": _function_transformer,
    "sklearn.KBinsDiscretizer": _discretizer,
    "sklearn.PowerTransformer": _power_transformer,
    "sklearn.QuantileTransformer": _quantile_transformer,
    "sklearn.OneHotEncoder": _one_hot_encoder,
    "sklearn.OrdinalEncoder": _dense_encoder,
    "sklearn.TargetEncoder": _dense_encoder,
    "category_encoders.OneHotEncoder": _frame_encoder,
    "category_encoders.OrdinalEncoder": _frame_encoder,
    "category_encoders.TargetEncoder": _frame_encoder,
    "category_encoders.WOEEncoder": _frame_encoder,
    "category_encoders.MEstimateEncoder": _frame_encoder,
    "category_encoders.JamesSteinEncoder": _frame_encoder,
    "sklearn.CountVectorizer": _count_vectorizer,
    "sklearn.StandardScaler": _standard_scaler,
    "sklearn.RobustScaler": _robust_scaler,
    "sklearn.MaxAbsScaler": _max_abs_scaler,
    "sklearn.MinMaxScaler": _min_max_scaler,
    "sklearn.Binarizer": _binarizer,
    "sklearn.SimpleImputer": _simple_imputer,
    "sklearn.MissingIndicator": _missing_indicator,
    **{f"sklearn.{name}": _selector for name in _SELECTORS},
}

"""ONNX tree ensembles, checked against onnxruntime."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.extras import optional_library
from extract_rules.logic.literals import Value
from extract_rules.models.importer import Importer
from extract_rules.models.onnx.graphs import LARGEST_WHOLE, Graph, Input, whole_part
from extract_rules.models.onnx.nodes import nodes_of, unknown_graph
from extract_rules.models.onnx.outputs import Precision, output_count, outputs_of
from extract_rules.models.pipelines.columns import Column, Lookup
from extract_rules.models.splits import SplitForest, SplitTree
from extract_rules.wording import quoted, reason

# A small version number, and then another field of onnx.proto's model.
_FILE = re.compile(rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]")
_FATAL_ONLY = 4


class OnnxModel:
    """A graph as an estimator. The runtime gets it only once every operator in it is known."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self.graph = graph = Graph.of(optional_library("onnx").ModelProto.FromString(content))
        self.n_features_in_ = sum(given.width for given in graph.inputs)
        if len(graph.inputs) > 1:
            self.feature_names_in_ = [name for given in graph.inputs for name in _names(given)]
        tensor = graph.tree_inputs([Column(source) for source in range(self.n_features_in_)])
        self.precision: Precision = "float64" if tensor.element == "float64" else "float32"
        trees = graph.trees
        self.nodes = nodes_of(
            trees.kind, trees.attributes, output_count(trees), len(tensor.columns)
        )
        self.outputs = outputs_of(graph, self.nodes, self.precision)
        self.trees = self.nodes.trees(
            self.outputs.scores, single_precision=self.precision == "float32"
        )
        if self.outputs.classes:
            self.classes_ = np.array(self.outputs.classes)

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, (self._content,)

    def predict(self, rows: Any) -> NDArray[Any]:
        if (labels := self.outputs.label_output) is not None:
            return self._run(labels, rows).ravel()
        scores = self.predict_proba(rows)
        return self.classes_[scores.argmax(axis=1)] if self.outputs.classes else scores.ravel()

    def predict_proba(self, rows: Any) -> NDArray[Any]:
        if (scores := self.outputs.score_output) is None:
            raise InputError("the ONNX model gives no probabilities: leave out `threshold`")
        return self._run(scores, rows).reshape(-1, len(self.outputs.classes) or 1)

    @cached_property
    def _session(self) -> Any:
        runtime = optional_library("onnxruntime")
        options = runtime.SessionOptions()
        # Several threads would add the trees in another order.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        try:
            return runtime.InferenceSession(
                self._content, options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:
            # Its errors have no class in common.
            raise InputError(
                f"onnxruntime cannot load the model ({reason(error)}): export it again"
            ) from error

    def _run(self, output: str, rows: Any) -> NDArray[Any]:
        import pandas as pd

        frame = pd.DataFrame(rows.toarray() if hasattr(rows, "toarray") else rows)
        feed, start = {}, 0
        for given in self.graph.inputs:
            feed[given.name] = _tensor(given, frame.iloc[:, start : start + given.width])
            start += given.width
        size = 1 if any(given.batch for given in self.graph.inputs) else max(len(frame), 1)
        batches = (
            {name: values[row : row + size] for name, values in feed.items()}
            for row in range(0, len(frame), size)
        )
        answers = [self._numbers(self._session.run([output], batch)[0]) for batch in batches]
        return np.concatenate(answers) if answers else np.zeros(0)

    def _numbers(self, answer: Any) -> NDArray[Any]:
        """ZipMap gives a dictionary for each row."""
        if not isinstance(answer, list):
            return np.ravel(answer)
        classes = self.outputs.classes
        return np.array([row[label] for row in answer for label in classes], dtype=np.float32)


def _names(given: Input) -> list[str]:
    return [given.name] if given.width == 1 else [f"{given.name}_{i}" for i in range(given.width)]


def _tensor(given: Input, frame: Any) -> NDArray[Any]:
    if not given.element.startswith("float") and frame.isna().any(axis=None):
        raise InputError(f"the ONNX input {quoted(given.name)} takes no missing values: fill them")
    if given.element == "text":
        return np.asarray(frame.astype(str).to_numpy(object))
    values = frame.to_numpy(np.float64, na_value=np.nan)
    if given.element in LARGEST_WHOLE:
        values = whole_part(values, LARGEST_WHOLE[given.element])
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(values, dtype=given.element)


class Onnx(Importer):
    estimators = ("extract_rules.OnnxModel",)
    joins_names = True

    def from_file(self, content: bytes, name: str, document: Any | None) -> Any | None:
        return _ready(content) if _FILE.match(content) else None

    def as_estimator(self, model: Any) -> Any:
        is_graph = type(model).__name__ == "ModelProto"
        return _ready(model.SerializeToString()) if is_graph else model

    def read(
        self, estimator: Any, columns: list[Column], *, sparse: bool, transformed: bool
    ) -> SplitForest:
        model: OnnxModel = estimator
        columns, outputs, trees = (
            model.graph.tree_inputs(columns).columns,
            model.outputs,
            model.trees,
        )
        trees = _marking_gaps(trees, len(columns))
        ordered = model.nodes.tested_for_order()
        for place, codes in model.nodes.tested_for_equality().items():
            if columns[place].encoder is None:
                columns[place] = _as_codes(
                    columns[place], sorted(codes), is_ordered=place in ordered
                )
        if outputs.last_leaf is not None:
            none, zero = np.array([-1]), np.zeros(1)
            lone = SplitTree(none, none, none, zero, zero > 0, outputs.last_leaf[np.newaxis], zero)
            trees = [*trees, lone]
        return SplitForest(
            trees,
            columns,
            outputs.classes,
            outputs.vote,
            accepts_missing=True,
            single_precision=model.precision == "float32",
            link=outputs.link,
        )


def _marking_gaps(trees: list[SplitTree], width: int) -> list[SplitTree]:
    """A graph does not say where there were gaps, but one that sends them both ways shows it."""
    ways = np.zeros((2, width), dtype=bool)
    for tree in trees:
        ways[tree.missing_left[tree.left >= 0].astype(int), tree.column[tree.left >= 0]] = True
    return [replace(x, saw_gaps=ways.all(axis=0).take(x.column, mode="clip")) for x in trees]


def _ready(content: bytes) -> OnnxModel:
    model = OnnxModel(content)
    _ = model._session
    return model


def _as_codes(column: Column, codes: Sequence[float], *, is_ordered: bool) -> Column:
    """A column that is only ever compared with whole numbers holds categories."""
    if is_ordered or column.steps or not all(code.is_integer() for code in codes):
        raise unknown_graph("a column of numbers is tested for equality")
    numbered: dict[Value, int] = {int(code): number for number, code in enumerate(codes)}
    # A fraction is none of the codes.
    return column.then(
        Lookup(numbered, np.array(codes), unknown=0.5, missing=math.nan, is_complete=False)
    )

"""An ONNX graph in three parts: the steps on the raw columns, the trees, and what follows them."""

from __future__ import annotations

import math
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from extract_rules import limits
from extract_rules.extras import optional_library
from extract_rules.logic.features import through_float32
from extract_rules.logic.literals import Value
from extract_rules.models.onnx.nodes import unknown_graph
from extract_rules.models.pipelines.columns import (
    Arithmetic,
    Column,
    Fill,
    Lookup,
    Required,
    Step,
)
from extract_rules.models.pipelines.precision import Arithmetic32
from extract_rules.wording import quoted

ELEMENTS = {1: "float32", 11: "float64", 6: "int32", 7: "int64", 8: "text"}
"""The element types that are read, by their number in onnx.proto."""
TREES = ("TreeEnsembleClassifier", "TreeEnsembleRegressor", "TreeEnsemble")
_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_EXTERNAL = 1


class Input(NamedTuple):
    name: str
    element: str
    width: int
    batch: int
    """The number of rows that it must be given, or 0 for any."""


class Operator(NamedTuple):
    kind: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Graph:
    inputs: list[Input]
    constants: dict[str, NDArray[Any]]
    operators: list[Operator]
    outputs: list[str]

    @classmethod
    def of(cls, model: Any) -> Graph:
        graph = model.graph
        if len(model.functions) or len(graph.sparse_initializer):
            raise unknown_graph("it has functions or sparse constants")
        constants = {tensor.name: _array(tensor) for tensor in graph.initializer}
        operators = []
        for operator in map(_operator, graph.node):
            if operator.kind == "Constant" and "value" in operator.attributes:
                constants[operator.outputs[0]] = operator.attributes["value"]
            else:
                operators.append(operator)
        if (count := sum(operator.kind in TREES for operator in operators)) != 1:
            raise unknown_graph(f"it has {count or 'no'} tree ensembles, and one is needed")
        inputs = [_input(value) for value in graph.input if value.name not in constants]
        limits.check_table_size(0, sum(given.width for given in inputs))
        return cls(inputs, constants, operators, [value.name for value in graph.output])

    @property
    def trees(self) -> Operator:
        return next(operator for operator in self.operators if operator.kind in TREES)

    def after_trees(self) -> list[Operator]:
        """The operators that depend on the trees, in order."""
        reached, found = set(self.trees.outputs), []
        for operator in self.operators:
            if reached.intersection(operator.inputs):
                reached.update(operator.outputs)
                found.append(operator)
        return found

    def tree_inputs(self, raw: Sequence[Column]) -> Tensor:
        """Follow the raw columns to the trees."""
        tensors, start = {}, 0
        for given in self.inputs:
            tensors[given.name] = Tensor(list(raw[start : start + given.width]), given.element)
            start += given.width
        later = {name for x in (self.trees, *self.after_trees()) for name in x.outputs}
        for operator in (x for x in self.operators if later.isdisjoint(x.outputs)):
            known = [tensors.get(name, self.constants.get(name)) for name in operator.inputs]
            step = _STEPS.get(operator.kind)
            if step is None or not known or not isinstance(known[0], Tensor):
                raise unknown_operator(operator)
            if (result := step(operator.attributes, *known)) is None:
                raise unknown_operator(operator)
            limits.check_table_size(0, len(result.columns))
            tensors[operator.outputs[0]] = result
        tensor = tensors[self.trees.inputs[0]]
        if tensor.element == "text" or tensor.is_nested:
            raise unknown_operator(self.trees)
        return tensor if tensor.element == "float64" else tensor.as_float("float32")


def unknown_operator(operator: Operator) -> Exception:
    return unknown_graph(f"its use of the operator {quoted(operator.kind)} is not known")


def _array(tensor: Any) -> NDArray[Any]:
    if tensor.data_location == _EXTERNAL:
        raise unknown_graph("it keeps data in other files")
    return np.asarray(optional_library("onnx.numpy_helper").to_array(tensor))


def _operator(node: Any) -> Operator:
    if node.domain not in _DOMAINS:
        raise unknown_graph(f"it has an operator from {quoted(node.domain)}")
    helper, attributes = optional_library("onnx.helper"), {}
    for attribute in node.attribute:
        value = helper.get_attribute_value(attribute)
        if attribute.type == attribute.TENSOR:
            value = _array(value)
        elif attribute.type == attribute.STRINGS:
            value = [text.decode() for text in value]
        elif attribute.type == attribute.STRING:
            value = value.decode()
        if attribute.type == attribute.STRINGS and "\0" in "".join(value):
            raise unknown_graph("a text in it holds a null character")
        attributes[attribute.name] = value
    return Operator(node.op_type, list(node.input), list(node.output), attributes)


def _input(value: Any) -> Input:
    tensor = value.type.tensor_type
    shape = [dimension.dim_value for dimension in tensor.shape.dim]
    if tensor.elem_type not in ELEMENTS or len(shape) != 2 or shape[1] < 1 or shape[0] > 1:
        raise unknown_graph(
            f"its input {quoted(value.name)} is not rows of a stated number of numbers or texts"
        )
    return Input(value.name, ELEMENTS[tensor.elem_type], shape[1], max(shape[0], 0))


def whole_part(values: NDArray[np.float64], most: float = 2.0**53) -> NDArray[np.float64]:
    """What an input of whole numbers is given for any number."""
    return np.clip(np.floor(values), -most, most)


LARGEST_WHOLE = {"int32": 2.0**31 - 1, "int64": 2.0**53}


def _subtract(values: NDArray[np.float64], operand: float) -> NDArray[np.float32]:
    return values.astype(np.float32) - np.float32(operand)


def _multiply(values: NDArray[np.float64], operand: float) -> NDArray[np.float32]:
    return values.astype(np.float32) * np.float32(operand)


def _arithmetic(operation: Callable[..., Any], operand: float) -> Arithmetic:
    return Arithmetic(typing.cast(np.ufunc, operation), operand)


@dataclass(frozen=True)
class Tensor:
    """Rows × columns. Whatever reads a float32 tensor rounds its values itself."""

    columns: list[Column]
    element: str
    is_nested: bool = False
    """Whether it is rows × inputs × categories, as an encoder leaves it."""

    def each(self, steps: Callable[[int], Sequence[Step]], element: str) -> Tensor:
        return Tensor([x.then(*steps(i)) for i, x in enumerate(self.columns)], element)

    def as_float(self, element: str) -> Tensor:
        steps: list[Step] = []
        if self.element in LARGEST_WHOLE:
            steps = [Required(), _arithmetic(whole_part, LARGEST_WHOLE[self.element])]
        elif (self.element, element) == ("float32", "float64"):
            steps = [_arithmetic(_subtract, 0.0)]
        return replace(self.each(lambda _: steps, element), is_nested=self.is_nested)


def _cast(attributes: Mapping[str, Any], tensor: Tensor) -> Tensor | None:
    element = ELEMENTS.get(attributes["to"])
    if element == tensor.element or (tensor.element, element) == ("int32", "int64"):
        return tensor
    is_known = element in ("float32", "float64") and tensor.element != "text"
    return tensor.as_float(str(element)) if is_known else None


def _concat(attributes: Mapping[str, Any], *tensors: Any) -> Tensor | None:
    if not all(isinstance(x, Tensor) for x in tensors):
        return None
    nested = {x.is_nested for x in tensors}
    if len(nested) > 1 or attributes["axis"] not in (-1, 2 if True in nested else 1):
        return None
    return replace(tensors[0], columns=[column for x in tensors for column in x.columns])  # type: ignore[no-any-return]


def _pick(attributes: Mapping[str, Any], tensor: Tensor, indices: Any) -> Tensor | None:
    if tensor.is_nested or not isinstance(indices, np.ndarray):
        return None
    return replace(tensor, columns=[tensor.columns[i] for i in indices.ravel().tolist()])


def _gather(attributes: Mapping[str, Any], tensor: Tensor, indices: Any) -> Tensor | None:
    if attributes.get("axis") not in (-1, 1 + tensor.is_nested) or np.ndim(indices) != 1:
        return None
    picked = _pick(attributes, replace(tensor, is_nested=False), indices)
    return picked and replace(picked, is_nested=tensor.is_nested)


def _elementwise(operation: np.ufunc, _: object, tensor: Tensor, operand: Any) -> Tensor | None:
    """With a constant for each column, or one for all, that keeps the order of numbers."""
    if (
        not isinstance(operand, np.ndarray)
        or tensor.is_nested
        or tensor.element != operand.dtype.name
    ):
        return None
    constants = np.broadcast_to(operand.ravel(), len(tensor.columns))
    is_rising = operation not in (np.multiply, np.divide) or constants.min() > 0
    if not (is_rising and np.isfinite(constants).all() and operand.dtype.kind == "f"):
        return None
    if tensor.element == "float32":
        return tensor.each(lambda i: [Arithmetic32(operation, constants[i])], tensor.element)
    return tensor.each(lambda i: [Arithmetic(operation, float(constants[i]))], tensor.element)


def _clip(attributes: object, tensor: Tensor, low: Any = None, high: Any = None) -> Tensor | None:
    raised = _elementwise(np.maximum, attributes, tensor, low)
    return raised and _elementwise(np.minimum, attributes, raised, high)


def _reshape(attributes: Mapping[str, Any], tensor: Tensor, shape: Any) -> Tensor | None:
    width = len(tensor.columns)
    is_rows = np.asarray(shape).tolist() in ([-1, width], [0, width], [0, -1])
    return replace(tensor, is_nested=False) if is_rows else None


def _flatten(attributes: Mapping[str, Any], tensor: Tensor) -> Tensor | None:
    return replace(tensor, is_nested=False) if attributes.get("axis", 1) == 1 else None


def _scaler(attributes: Mapping[str, Any], tensor: Tensor) -> Tensor | None:
    width = len(tensor.columns)
    offset, scale = (
        np.broadcast_to(attributes[key], width).tolist() for key in ("offset", "scale")
    )
    is_rising = np.isfinite([offset, scale]).all() and min(scale) > 0
    if tensor.is_nested or tensor.element in ("text", "float64") or not is_rising:
        return None
    return tensor.as_float("float32").each(
        lambda i: [_arithmetic(_subtract, offset[i]), _arithmetic(_multiply, scale[i])], "float32"
    )


def _imputer(attributes: Mapping[str, Any], tensor: Tensor) -> Tensor | None:
    replaces_nan = math.isnan(attributes.get("replaced_value_float", 0.0))
    if tensor.is_nested or tensor.element != "float32" or not replaces_nan:
        return None
    values = np.broadcast_to(attributes["imputed_value_floats"], len(tensor.columns)).tolist()
    return tensor.each(lambda i: [Fill(values[i])], "float32")


def _lookup(tensor: Tensor, keys: Sequence[Value]) -> Callable[[Any, float | None], Lookup] | None:
    """How to encode a raw column of texts or whole numbers, neither of which can be missing."""
    is_text = tensor.element == "text"
    numbered = {key: number for number, key in enumerate(keys)}
    is_raw = not tensor.is_nested and not any(column.steps for column in tensor.columns)
    is_sound = keys and len(numbered) == len(keys) and isinstance(keys[0], str) == is_text
    if not (is_raw and is_sound and (is_text or tensor.element in LARGEST_WHOLE)):
        return None
    storage: Any = "objects" if is_text else "numbers"
    return lambda outputs, unknown: Lookup(numbered, outputs, unknown, None, storage)


def _one_hot(attributes: Mapping[str, Any], tensor: Tensor) -> Tensor | None:
    keys = attributes.get("cats_strings") or attributes["cats_int64s"]
    if len(tensor.columns) != 1 or (lookup := _lookup(tensor, keys)) is None:
        return None
    unknown = 0.0 if attributes.get("zeros", 1) else None
    columns = [tensor.columns[0].then(lookup({i: 1.0}, unknown)) for i in range(len(keys))]
    return Tensor(columns, "float32", is_nested=True)


def _label_encoder(attributes: Mapping[str, Any], tensor: Tensor) -> Tensor | None:
    keys = attributes.get("keys_strings") or attributes.get("keys_int64s") or []
    is_float = "values_floats" in attributes
    values = np.array(attributes.get("values_floats", attributes.get("values_int64s", [])), float)
    if len(values) != len(keys) or (lookup := _lookup(tensor, keys)) is None:
        return None
    default = (
        attributes.get("default_float", -0.0) if is_float else attributes.get("default_int64", -1)
    )
    step = lookup(through_float32(values) if is_float else values, float(default))
    return tensor.each(lambda _: [step], "float32" if is_float else "int64")


_STEPS: dict[str, Callable[..., Tensor | None]] = {
    "Add": partial(_elementwise, np.add),
    "Sub": partial(_elementwise, np.subtract),
    "Mul": partial(_elementwise, np.multiply),
    "Div": partial(_elementwise, np.divide),
    "Clip": _clip,
    "ArrayFeatureExtractor": _pick,
    "Cast": _cast,
    "Concat": _concat,
    "Flatten": _flatten,
    "Gather": _gather,
    "Identity": lambda attributes, tensor: tensor,
    "Imputer": _imputer,
    "LabelEncoder": _label_encoder,
    "OneHotEncoder": _one_hot,
    "Reshape": _reshape,
    "Scaler": _scaler,
}
"""Each gives None for a use of its operator that is not known."""

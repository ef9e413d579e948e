"""How the totals of an ONNX model's trees become its outputs, as onnxruntime computes them.

The runtime adds the leaves in order, in the precision of the input, and the base values last.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import ExtractRulesWarning
from extract_rules.logic.literals import Value
from extract_rules.models.onnx.graphs import ELEMENTS, Graph, Operator, unknown_operator
from extract_rules.models.onnx.nodes import OnnxNodes, numbers_in, unknown_graph
from extract_rules.models.splits import broken_tree, plain_values
from extract_rules.trees.link import LOGISTIC, Curve, Link, Numbers, Step
from extract_rules.trees.vote import Vote

Precision = Literal["float32", "float64"]
_SCALINGS = {"Add": "add", "Mul": "multiply", "Div": "divide"}
_NO_PROBABILITIES = Link(refusal="this ONNX model's probabilities cannot be reproduced exactly")


class _MirroredLogistic(Step):
    """The runtime's logistic function, which for a negative x is 1 minus that of -x."""

    def __call__(self, values: Numbers) -> Numbers:
        upper = np.abs(values)
        for step in LOGISTIC:
            upper = step(upper)
        return np.asarray(np.where(values < 0, 1 - upper, upper))

    def bound(self, values: Numbers, *, upper: bool) -> Numbers:
        # The subtraction leaves small results with the error of large ones.
        error = 16 * np.finfo(values.dtype).eps
        return np.asarray(self(values) + (error if upper else -error))


class Result(NamedTuple):
    """A tensor that comes from the trees."""

    kind: Literal["labels", "scores"]
    labels: tuple[Value, ...] = ()
    steps: tuple[Step, ...] = ()
    """What has been done to the scores since the trees."""


@dataclass(frozen=True, eq=False)
class Outputs:
    classes: tuple[Value, ...]
    vote: Vote
    link: Link
    scores: NDArray[np.float64]
    """For each node, what it adds to each total of the vote."""
    label_output: str | None
    """None for a regressor, and for a classifier whose class is the one that scores highest."""
    score_output: str | None
    last_leaf: NDArray[np.float64] | None = None
    """The base values of several classes, as one more tree."""


def output_count(trees: Operator) -> int:
    if trees.kind == "TreeEnsembleClassifier":
        return len(_labels(trees))
    return int(trees.attributes["n_targets"])


def outputs_of(graph: Graph, nodes: OnnxNodes, precision: Precision) -> Outputs:
    trees, found = graph.trees, _results(graph, precision)
    labels, scores = (
        next((name for name in graph.outputs if name in found and found[name].kind == kind), None)
        for kind in ("labels", "scores")
    )
    weights = nodes.weights.astype(precision).astype(np.float64)
    count, base = weights.shape[1], numbers_in(trees.attributes, "base_values").astype(precision)
    if not np.isfinite(base).all() or (
        len(base) not in (0, count) and (count, len(base)) != (2, 1)
    ):
        raise broken_tree("its base values do not match its outputs")
    plain = Outputs(
        classes=() if labels is None else found[labels].labels,
        vote=Vote((0.0,) * count, precision=precision),
        link=_NO_PROBABILITIES,
        scores=np.nan_to_num(weights),
        label_output=labels,
        score_output=scores,
    )
    later = None if scores is None else found[scores].steps
    if trees.kind != "TreeEnsembleClassifier":
        return _of_numbers(plain, trees, len(nodes.roots), base, later)
    if labels is None or len(set(plain.classes)) < max(count, 2):
        raise unknown_graph("it gives no label, or its classes are not two or more distinct ones")
    if count == 2 or not len(base):
        _check_scored(nodes)
    if count == 2:
        return _of_two_classes(plain, trees, weights, base, later)
    is_plain = _transform(trees) == "NONE" and later is not None
    link = Link.of_each(count, Step("float32"), *later or ()) if is_plain else _NO_PROBABILITIES
    return replace(plain, link=link, last_leaf=base.astype(np.float64) if base.any() else None)


def _labels(trees: Operator) -> tuple[Value, ...]:
    attributes = trees.attributes
    return tuple(attributes.get("classlabels_strings") or attributes["classlabels_int64s"])


def _transform(trees: Operator) -> str:
    return str(trees.attributes.get("post_transform") or "NONE")


def _results(graph: Graph, precision: Precision) -> dict[str, Result]:
    trees = graph.trees
    # Only the newest operator gives its scores in float64.
    own = precision if trees.kind == "TreeEnsemble" else "float32"
    found = {trees.outputs[-1]: Result("scores")}
    if trees.kind == "TreeEnsembleClassifier":
        found[trees.outputs[0]] = Result("labels", _labels(trees))
    for operator in graph.after_trees():
        given = [found[name] for name in operator.inputs if name in found]
        constants = [graph.constants[name] for name in operator.inputs if name in graph.constants]
        is_simple = len(given) == 1 and len(given) + len(constants) == len(operator.inputs)
        is_first = operator.inputs[0] in found
        result = _after(operator, given[0], constants, is_first=is_first) if is_simple else None
        if operator.kind == "ArgMax" and given == [Result("scores")] and own == precision:
            result = _arg_max(operator, trees)
        if result is None:
            raise unknown_operator(operator)
        if len(set(result.labels)) < len(result.labels):
            raise unknown_graph("two of its classes have one label")
        found[operator.outputs[0]] = result
    return found


def _after(
    operator: Operator, given: Result, constants: list[NDArray[np.generic]], *, is_first: bool
) -> Result | None:
    kind, is_scores = operator.kind, given.kind == "scores"
    if kind in ("Identity", "Reshape", "ZipMap") and is_first:
        return given
    are_whole = all(isinstance(label, int) for label in given.labels)
    if kind == "Cast":
        element = ELEMENTS.get(operator.attributes["to"])
        if is_scores and element in ("float32", "float64"):
            return given._replace(steps=(*given.steps, Step(element)))
        return given if not is_scores and element == ("int64" if are_whole else "text") else None
    if len(constants) != 1:
        return None
    (constant,) = constants
    if kind in _SCALINGS and is_scores and constant.size == 1 and (is_first or kind != "Div"):
        operand = float(constant.item())
        is_monotone = np.isfinite(operand) and (operand != 0 or kind == "Add")
        step = Step(_SCALINGS[kind], operand)
        return given._replace(steps=(*given.steps, step)) if is_monotone else None
    names_labels = kind in ("Gather", "ArrayFeatureExtractor") and not is_first
    if names_labels and not is_scores and are_whole and constant.ndim == 1:
        return Result("labels", plain_values(constant[np.array(given.labels)], "class"))
    return None


def _arg_max(operator: Operator, trees: Operator) -> Result | None:
    attributes = operator.attributes
    is_known = attributes.get("axis") in (1, -1) and not attributes.get("select_last_index")
    if not is_known or trees.kind == "TreeEnsembleClassifier":
        return None
    return Result("labels", tuple(range(output_count(trees))))


def _of_numbers(
    plain: Outputs, trees: Operator, count: int, base: Numbers, later: tuple[Step, ...] | None
) -> Outputs:
    """A regressor, or scores of which a later operator picks the highest."""
    aggregate = trees.attributes.get("aggregate_function", "SUM")
    if aggregate not in ("SUM", 1, "AVERAGE", 0) or _transform(trees) != "NONE":
        raise unknown_graph("its trees are neither just added nor just averaged")
    vote = replace(plain.vote, divisor=1.0 if aggregate in ("SUM", 1) else float(count))
    steps = Step(vote.precision), Step("divide", vote.divisor)
    if len(plain.classes) > 1 and not base.any():
        return replace(plain, vote=vote)
    if plain.classes or len(vote.base) != 1 or later is None:
        raise unknown_graph("it gives several numbers, and rules describe one")
    given = vote.precision if trees.kind == "TreeEnsemble" else "float32"
    link = Link.of_each(1, *steps, Step("add", float(base.sum())), Step(given), *later)
    return replace(plain, vote=vote, link=link)


def _check_scored(nodes: OnnxNodes) -> None:
    """The runtime passes over a class that gets no weight, which is not the same as one of 0."""
    trees = nodes.trees(nodes.weights, single_precision=False)
    leaves = [tree.scores[tree.left < 0] for tree in trees]
    always = np.any([~np.isnan(scores).any(axis=0) for scores in leaves], axis=0)
    if len(always) == 2:
        is_sound = (always | np.isnan(nodes.weights).all(axis=0)).all()
    else:
        has_positive = any((scores > 0).any(axis=1).all() for scores in leaves)
        is_sound = always.all() or (has_positive and not (nodes.weights < 0).any())
    if not is_sound:
        raise unknown_graph("some inputs leave a class without a score")


def _of_two_classes(
    plain: Outputs,
    trees: Operator,
    weights: NDArray[np.float64],
    base: Numbers,
    later: tuple[Step, ...] | None,
) -> Outputs:
    """The specification says little here, so only what converters are known to write is read."""
    weighted = [not np.isnan(column).all() for column in weights.T]
    precision, scores, transform = plain.vote.precision, plain.scores, _transform(trees)
    are_shares = not all(weighted) and (numbers_in(trees.attributes, "class_weights") >= 0).all()
    are_opposite = not scores.sum(axis=1).any()
    if len(base) > (0 if weighted[1] else 1):
        raise unknown_graph("its base values do not match its weights")
    if are_shares and transform != "NONE":
        raise unknown_graph("no leaf is negative, so onnxruntime takes its margins for shares")
    # Given weights for both, the runtime looks only at the second, and numbers them 0 and 1.
    has_own_labels = _labels(trees) == (0, 1) or isinstance(_labels(trees)[0], str)
    if all(weighted) and not (has_own_labels and (are_opposite or not scores[:, 0].any())):
        return _by_scores(plain, transform, later)
    total = scores[:, 1 if weighted[1] else 0]
    margin = Curve(1, (Step(precision), Step("add", float(base.sum()))))
    cut_off = margin.crossing(lambda values: values > (0.5 if are_shares else 0.0)).high
    vote = Vote((float(np.dtype(precision).type(cut_off)), 0.0), precision=precision)
    logistic, link = _MirroredLogistic("mirrored_logistic"), _NO_PROBABILITIES
    if not weighted[1] and (are_shares or transform == "LOGISTIC"):
        link = Link.of_two(margin if are_shares else margin.then(logistic))
    elif all(weighted) and are_opposite and transform == "LOGISTIC":
        link = Link((margin.then(Step("multiply", -1.0), logistic), margin.then(logistic)))
    if later is None or precision == "float64":
        link = _NO_PROBABILITIES
    link = replace(link, curves=tuple(curve.then(*later or ()) for curve in link.curves))
    return replace(plain, vote=vote, link=link, scores=np.column_stack([0 * total, total]))


def _by_scores(plain: Outputs, transform: str, later: tuple[Step, ...] | None) -> Outputs:
    """Spark's converter gives both classes shares, and the runtime then mislabels them."""
    if transform != "NONE" or later != () or plain.vote.precision != "float32":
        raise unknown_graph("onnxruntime's labels for its two classes contradict its scores")
    warnings.warn(
        "onnxruntime's label for this model of two classes can contradict its own scores, so the "
        "rules describe the class with the higher score",
        ExtractRulesWarning,
        stacklevel=2,
    )
    return replace(plain, link=Link.of_each(2, Step("float32")), label_output=None)

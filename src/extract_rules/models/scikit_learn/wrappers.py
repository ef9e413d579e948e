"""scikit-learn's estimators that wrap fitted models, and decide from those models' numbers."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from extract_rules.models.importer import Importer
from extract_rules.models.pipelines.columns import Column
from extract_rules.models.pipelines.steps import thawed
from extract_rules.models.scikit_learn.combined_forests import cut_at, highest_of, mean_of
from extract_rules.models.scikit_learn.trees import saved_release
from extract_rules.models.splits import (
    SplitForest,
    not_trees,
    plain_values,
    public_name,
    several_outputs,
)
from extract_rules.tables.sheet import Sheet
from extract_rules.trees.link import Curve, CutOff, Interpolation, Link, Step
from extract_rules.wording import quoted

_CALIBRATED = "sklearn.CalibratedClassifierCV"
CALIBRATES_PROBABILITIES = (1, 10)
"""From this version a calibrator prefers probabilities to scores, and a sigmoid their logits."""


class Wrapper(Importer):
    """For one wrapper, which takes its inputs as its members do."""

    def __init__(self, importers: list[Importer]) -> None:
        self.estimators, self._importers = WRAPPERS.keys(), importers
        self.takes_categories = any(x.takes_categories for x in importers)
        self.absent_is_missing = any(x.absent_is_missing for x in importers)
        self.reads_sparse_alike = all(x.reads_sparse_alike for x in importers)
        self.rounds_by_type = any(x.rounds_by_type for x in importers)
        self.extremes_are_missing = any(x.extremes_are_missing for x in importers)
        self.cuts_at_values = all(x.cuts_at_values for x in importers)
        self.joins_names = any(x.joins_names for x in importers[:1])

    def inputs(self, estimator: Any) -> tuple[int, Any | None]:
        if not self._importers:
            return super().inputs(estimator)
        return self._importers[0].inputs(members_of(estimator)[0])

    def with_table(self, estimator: Any, sheet: Sheet, names: Sequence[str]) -> Any:
        pairs = list(zip(self._importers, members_of(estimator), strict=True))
        members = [importer.with_table(member, sheet, names) for importer, member in pairs]
        is_same = all(new is old for new, (_, old) in zip(members, pairs, strict=True))
        return estimator if is_same else with_members(estimator, members)

    def read(
        self, estimator: Any, columns: list[Column], *, sparse: bool, transformed: bool
    ) -> SplitForest:
        forests = [
            importer.read(member, columns, sparse=sparse, transformed=transformed)
            for importer, member in zip(self._importers, members_of(estimator), strict=True)
        ]
        return WRAPPERS[public_name(estimator)](estimator, forests)

    def prepared(self, estimator: Any, inputs: Any) -> tuple[Any, Any]:
        members = []
        for importer, member in zip(self._importers, members_of(estimator), strict=True):
            member, inputs = importer.prepared(member, inputs)
            members.append(member)
        return with_members(estimator, members), inputs


def members_of(wrapper: Any) -> list[Any]:
    """The fitted models inside. There are none if it is not fitted."""
    fitted = vars(wrapper)
    if public_name(wrapper) == _CALIBRATED:
        found = [pair.estimator for pair in fitted.get("calibrated_classifiers_", ())]
    elif public_name(wrapper) == "sklearn.FixedThresholdClassifier":
        found = [fitted.get("estimator_", wrapper.estimator)]
    else:
        single = [fitted[name] for name in ("estimator_", "regressor_") if name in fitted]
        found = fitted.get("estimators_", single)
    return [thawed(member) for member in found]


def with_members(wrapper: Any, members: list[Any]) -> Any:
    """A copy that asks these models in place of its own."""
    changed = copy.copy(wrapper)
    if public_name(wrapper) == _CALIBRATED:
        changed.calibrated_classifiers_ = list(map(copy.copy, wrapper.calibrated_classifiers_))
        for pair, member in zip(changed.calibrated_classifiers_, members, strict=True):
            pair.estimator = member
    elif "estimators_" in vars(wrapper):
        changed.estimators_ = members
    elif "regressor_" in vars(wrapper):
        (changed.regressor_,) = members
    else:
        (changed.estimator_,) = members
    return changed


def check_readable(wrapper: Any) -> None:
    """Refuse a wrapper that is not a sum of trees whatever its members are."""
    if (count := len(getattr(wrapper, "calibrated_classifiers_", ()))) > 1:
        raise not_trees(
            f"{_CALIBRATED} averages {count} calibrated models, unlike one fitted with "
            "ensemble=False"
        )
    if getattr(wrapper, "voting", "soft") != "soft":
        raise not_trees(f"{public_name(wrapper)} counts its members' classes, not their trees")


def _response(wrapper: Any, forest: SplitForest, methods: Any, index: int = 1) -> tuple[Curve, str]:
    """What the first of these methods that the member has says of a class, and that method."""
    member = members_of(wrapper)[0]
    if len(forest.classes) != 2:
        raise not_trees(f"{public_name(wrapper)} is read exactly only around two-class models")
    method = next(name for name in np.atleast_1d(methods).tolist() if hasattr(member, name))
    link = forest.link
    if method == "predict_proba" and link.curves and link.joint is None:
        return link.curves[index], method
    if method == "decision_function" and link.score is not None:
        return link.score if index else link.score.then(Step("multiply", -1.0)), method
    raise not_trees(
        f"{public_name(wrapper)} uses the {method} of {public_name(member)}, which is not known "
        "as a function of one sum of trees"
    )


def _promoted(curve: Curve, constant: Any) -> Curve:
    """The curve in the type that NumPy gives its numbers when they meet the constant."""
    return curve.then(Step(np.result_type(curve(np.zeros((1, 2))), constant).name))


def _thresholded(wrapper: Any, forests: list[SplitForest]) -> SplitForest:
    (forest,) = forests
    if hasattr(wrapper, "best_threshold_"):
        label, threshold = wrapper._curve_scorer._get_pos_label(), wrapper.best_threshold_
    else:
        label, threshold = wrapper.pos_label, wrapper.threshold
    index = 1 if label is None else forest.classes.index(label)
    curve, method = _response(wrapper, forest, wrapper._get_response_method(), index)
    if isinstance(threshold, str):
        threshold = 0.5 if method == "predict_proba" else 0.0
    return cut_at(forest, _promoted(curve, threshold), CutOff(">=", float(threshold)), index)


def _calibrated(wrapper: Any, forests: list[SplitForest]) -> SplitForest:
    is_new = saved_release(wrapper) >= CALIBRATES_PROBABILITIES
    methods = ["predict_proba", "decision_function"]
    curve, method = _response(wrapper, forests[0], methods if is_new else methods[::-1])
    (calibrator,) = wrapper.calibrated_classifiers_[0].calibrators
    if public_name(calibrator) == "sklearn._SigmoidCalibration":
        if is_new and method == "predict_proba":
            eps = float(np.finfo(curve(np.zeros((1, 2))).dtype).eps)
            curve = curve.then(Step("at_least", eps), Step("at_most", 1 - eps), Step("logit"))
        line = Step("multiply", float(calibrator.a_)), Step("add", float(calibrator.b_))
        curve = _promoted(curve, calibrator.a_).then(*line)
        curve = curve.then(Step("c_exp"), Step("add", 1.0), Step("reciprocal"))
    elif public_name(calibrator) == "sklearn.IsotonicRegression":
        curve = curve.then(Step(calibrator.X_thresholds_.dtype.name), _lines_of(calibrator))
    else:
        raise not_trees(
            f"{_CALIBRATED} is not read exactly with the method {quoted(wrapper.method)}"
        )
    curve = curve.then(Step("float64"))
    link = Link(tuple(x.then(Step("at_most", 1.0)) for x in Link.of_two(curve).curves))
    return cut_at(replace(forests[0], link=link), curve, CutOff(">", 0.5), 1)


def _lines_of(isotonic: Any) -> Interpolation:
    knots, heights = isotonic.X_thresholds_, isotonic.y_thresholds_
    points = np.linspace(knots[:-1], knots[1:], 200).ravel() if len(knots) > 1 else knots
    for blends in (False, True):
        lines = Interpolation(tuple(knots.tolist()), tuple(heights.tolist()), blends=blends)
        if np.array_equal(lines(points.astype(knots.dtype)), isotonic.predict(points)):
            return lines
    raise not_trees("the rounding of the isotonic calibrator is not known")


def _one_against_rest(wrapper: Any, forests: list[SplitForest]) -> SplitForest:
    from sklearn.dummy import DummyClassifier

    if wrapper.multilabel_:
        raise several_outputs()
    classes = plain_values(wrapper.classes_, "class")
    responses = [_response(wrapper, x, ["decision_function", "predict_proba"]) for x in forests]
    chances = tuple(x.link.curves[1] for x in forests if x.link.curves and not x.link.joint)
    if len(forests) == 1:
        ((curve, method),) = responses
        link = Link.of_two(chances[0], forests[0].link.score) if chances else Link()
        cut_off = CutOff(">", 0.5 if method == "predict_proba" else 0.0)
        return cut_at(replace(forests[0], classes=classes, link=link), curve, cut_off, 1)
    steps = {curve.steps for curve, _ in responses}
    if len(steps) > 1 or len(chances) < len(forests):
        raise not_trees(f"{public_name(wrapper)} compares scores that are on different scales")
    link = Link(tuple(replace(curve, total=k) for k, curve in enumerate(chances)), "shares")
    scores = Link.of_each(len(forests), *steps.pop())
    # What happens when every member says 0 varies by version, so ask.
    rows = np.eye(3)
    tied = type(wrapper)(DummyClassifier(strategy="constant", constant=0)).fit(rows, range(3))
    with np.errstate(invalid="ignore"):
        if forests[0].has_majority and np.isnan(tied.predict_proba(rows)).any():
            link = Link(refusal=f"this version of {public_name(wrapper)} can give NaN for forests")
    forest = highest_of(forests, scores, first_wins_ties=tied.predict(rows)[0] == 0)
    return replace(forest, classes=classes, link=link)


def _voting(wrapper: Any, forests: list[SplitForest]) -> SplitForest:
    weights = wrapper._weights_not_none
    forest = mean_of(
        forests, np.ones(len(forests)) if weights is None else np.array(weights, float)
    )
    return replace(forest, classes=plain_values(getattr(wrapper, "classes_", ()), "class"))


def _transformed_target(wrapper: Any, forests: list[SplitForest]) -> SplitForest:
    (forest,) = forests
    if forest.classes:
        raise not_trees(f"{public_name(wrapper)} holds a classifier")
    (curve,) = forest.link.curves
    steps = _inverse_steps(wrapper.transformer_)
    totals = np.linspace(-3, 3, 200)[:, np.newaxis]
    expected = np.ravel(wrapper.transformer_.inverse_transform(curve(totals)[:, np.newaxis]))
    # Some versions of a scaler work on float32 numbers in float64.
    widened = [x for step in steps for x in (Step("float64"), step, Step(expected.dtype.name))]
    for candidate in (curve.then(*steps), curve.then(*widened)):
        if np.array_equal(candidate(totals), expected):
            return replace(forest, link=Link((candidate,)))
    raise not_trees(
        f"the rounding of the target's {public_name(wrapper.transformer_)} is not known"
    )


def _inverse_steps(transformer: Any) -> list[Step]:
    kind = public_name(transformer)
    if kind == "sklearn.Pipeline":
        return [step for _, inner in transformer.steps[::-1] for step in _inverse_steps(inner)]
    if kind == "sklearn.FunctionTransformer" and not transformer.inv_kw_args:
        if transformer.inverse_func is None:
            return []
        if transformer.inverse_func in (np.exp, np.expm1):
            return [Step(transformer.inverse_func.__name__)]
    if kind == "sklearn.MinMaxScaler":
        return [Step("add", -transformer.min_.item()), Step("divide", transformer.scale_.item())]
    if kind in ("sklearn.StandardScaler", "sklearn.RobustScaler", "sklearn.MaxAbsScaler"):
        centre = "mean_" if getattr(transformer, "with_mean", False) else "center_"
        constants = {"multiply": transformer.scale_, "add": getattr(transformer, centre, None)}
        return [Step(name, x.item()) for name, x in constants.items() if x is not None]
    raise not_trees(
        f"the inverse of the target's {kind} is not known to keep order to the last bit"
    )


WRAPPERS: dict[str, Callable[[Any, list[SplitForest]], SplitForest]] = {
    "sklearn.FixedThresholdClassifier": _thresholded,
    "sklearn.TunedThresholdClassifierCV": _thresholded,
    _CALIBRATED: _calibrated,
    "sklearn.OneVsRestClassifier": _one_against_rest,
    "sklearn.VotingClassifier": _voting,
    "sklearn.VotingRegressor": _voting,
    "sklearn.TransformedTargetRegressor": _transformed_target,
}

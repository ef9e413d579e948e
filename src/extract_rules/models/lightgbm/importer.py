"""LightGBM's estimators and boosters. A number goes left if x <= the threshold, in float64."""

from __future__ import annotations

import copy
import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules import files
from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.logic.literals import Value
from extract_rules.models.importer import Importer
from extract_rules.models.lightgbm.dumps import is_lightgbm_dump, text_of_dump
from extract_rules.models.lightgbm.files import (
    TextModel,
    booster_from_text,
    children,
    parse_text,
    words,
)
from extract_rules.models.pipelines.columns import Column, Lookup, Swap
from extract_rules.models.splits import (
    SplitForest,
    SplitTree,
    bits_set,
    not_trees,
    one_class_scores,
    plain_values,
    public_name,
    several_outputs,
    with_first_class,
)
from extract_rules.tables.headers import locate
from extract_rules.tables.sheet import Sheet
from extract_rules.trees.ensemble import Counting
from extract_rules.trees.link import LOGISTIC, Link, Step
from extract_rules.trees.vote import ProbabilityVote, Vote, sigmoid_cutoff
from extract_rules.wording import quoted

_ZERO = float(np.float32(1e-35))
"""LightGBM reads any number up to this size as zero, unless it comes in a sparse matrix."""

_FILE = re.compile(rb"(\xef\xbb\xbf)?tree\r?\n(version|num_class)=")
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING_IS_MISSING, _ZERO_IS_MISSING, _NAN_IS_MISSING = range(3)
_TWO_CLASSES, _MANY_CLASSES = ("binary", "cross_entropy"), ("multiclass", "multiclassova")
_LINKS = {
    **dict.fromkeys(("poisson", "gamma", "tweedie"), (Step("c_exp"),)),
    "cross_entropy_lambda": (Step("c_exp"), Step("c_log1p")),
}


_STARTING_SCORES = (
    "the LightGBM model seems to have been fitted with init_score, which its file does not hold, "
    "so rules describe the trees alone, as its predict does: for a constant offset, move "
    "`threshold`, `above` or `below` by it, or else give the final answers as `predictions`"
)
_FROM_TABLE = "extract_rules_categoricals"
"""An attribute of our copy of an estimator: the columns in which a table has categories."""


def booster_of(estimator: Any) -> Any:
    return getattr(estimator, "booster_", estimator)


class LightGBM(Importer):
    estimators = ("lightgbm.LGBMClassifier", "lightgbm.LGBMRegressor", "lightgbm.Booster")
    takes_categories = rounds_by_type = joins_names = True
    reads_sparse_alike = False

    def from_file(self, content: bytes, name: str, document: Any | None) -> Any | None:
        if is_lightgbm_dump(document):
            return booster_from_text(text_of_dump(document))
        return booster_from_text(files.decode(content, name)) if _FILE.match(content) else None

    def inputs(self, estimator: Any) -> tuple[int, Any | None]:
        names = booster_of(estimator).feature_name()
        are_made_up = all(re.fullmatch(r"Column_\d+", name) for name in names)
        return len(names), None if are_made_up else names

    def with_table(self, estimator: Any, sheet: Sheet, names: Sequence[str]) -> Any:
        lists = booster_of(estimator).pandas_categorical or []
        if not any(isinstance(name, str) for own in lists for name in own) or sheet.names is None:
            return estimator
        places = locate(sheet, names)
        cells = sheet.read(set(places.values()), ())
        held = {
            index: {str(x).strip() for x in getattr(cells[places[name]], "values", ())}
            for index, name in enumerate(names)
            if name in places
        }
        found = [[i for i in held if held[i] & set(map(str, own))] for own in lists]
        texts = sorted({index for own in found for index in own})
        if len(texts) != len(lists) or not all(map(list.__contains__, found, texts)):
            return estimator
        with suppress(InputError):
            if list(self.category_lists(estimator)) == texts:
                return estimator
        told = copy.copy(estimator)
        setattr(told, _FROM_TABLE, texts)
        return told

    def category_lists(self, estimator: Any) -> dict[int, tuple[Value, ...]]:
        model = parse_text(booster_of(estimator).model_to_string(num_iteration=1))
        ranges, _, declared = _declared(model)
        lists = model.pandas_categories or []
        places = getattr(estimator, _FROM_TABLE, None) or _pandas_columns(ranges, declared, lists)
        return {i: plain_values(own, "category") for i, own in zip(places, lists, strict=True)}

    def read(
        self, estimator: Any, columns: list[Column], *, sparse: bool, transformed: bool
    ) -> SplitForest:
        """The trees up to the best iteration, which is where `predict` stops."""
        model = parse_text(booster_of(estimator).model_to_string())
        if any(tree.get("is_linear", np.zeros(1)).any() for tree in model.trees):
            raise not_trees("the LightGBM model has linear leaves")
        if model.has_starting_scores:
            warnings.warn(_STARTING_SCORES, ExtractRulesWarning, stacklevel=2)
        has_classes = _has_classes(estimator)
        vote, link = _vote_and_link(model, has_classes=has_classes)
        if _stops_early(estimator) and has_classes:
            _check_early_stop(estimator, model)
            link = Link(refusal="with pred_early_stop, LightGBM's probabilities leave out trees")
        elif _stops_early(estimator) and _objective(model)[0] == "binary":
            raise not_trees("with pred_early_stop, LightGBM's predictions leave out trees")
        outputs, count = int(model.header["num_tree_per_iteration"]), len(vote.base)
        trees = [
            _tree(tree, count - outputs + position % outputs, count, sparse)
            for position, tree in enumerate(model.trees)
        ]
        classes = plain_values(getattr(estimator, "classes_", range(count * has_classes)), "class")
        if has_classes and len(classes) != count:
            raise InputError("the LightGBM model knows only one class: fit it on two or more")
        columns = _with_zeros_missing(model, _with_categories(estimator, model, columns))
        doubt = "GOSS counts mostly the rows that were hard to fit"
        counting = Counting(doubt=doubt if model.samples_by_gradient else None)
        return SplitForest(
            trees,
            columns,
            classes,
            vote,
            accepts_missing=True,
            single_precision=False,
            link=link,
            counting=counting,
        )

    def predict(self, estimator: Any, inputs: Any) -> NDArray[Any]:
        """For a booster with classes, by the rule that LGBMClassifier applies to its output."""
        output = estimator.predict(inputs)
        if booster_of(estimator) is estimator and _has_classes(estimator):
            output = with_first_class(output).argmax(axis=1)
        return np.asarray(output)

    def probabilities(self, estimator: Any, inputs: Any) -> Any:
        if booster_of(estimator) is estimator:
            return with_first_class(estimator.predict(inputs))
        return super().probabilities(estimator, inputs)


def _has_classes(estimator: Any) -> bool:
    """A booster has classes if its objective does."""
    if booster_of(estimator) is not estimator:
        return public_name(estimator) == "lightgbm.LGBMClassifier"
    model = parse_text(estimator.model_to_string(num_iteration=1))
    return model.holds_probabilities or _objective(model)[0] in (*_TWO_CLASSES, *_MANY_CLASSES)


def _objective(model: TextModel) -> tuple[str, dict[str, str]]:
    objective, *options = model.header.get("objective", "custom").split()
    return objective, dict(option.partition(":")[::2] for option in options)


def _vote_and_link(model: TextModel, *, has_classes: bool) -> tuple[Vote, Link]:
    objective, options = _objective(model)
    slope = float(options.get("sigmoid", 1))
    outputs = int(model.header["num_tree_per_iteration"])
    rounds = len(model.trees) / outputs if "average_output" in model.header else 1.0
    steps = [Step("divide", rounds), *_LINKS.get(objective, ())]
    if objective in (*_TWO_CLASSES, "multiclassova"):
        steps += [Step("multiply", slope), *LOGISTIC]
    if "sqrt" in options:
        steps.append(Step("signed_square"))
    if not has_classes:
        if outputs > 1:
            raise several_outputs()
        return Vote((0.0,)), Link.of_each(1, *steps)
    if model.holds_probabilities:
        return Vote((rounds / 2, 0.0)), Link.of_second(*steps)
    if objective in _TWO_CLASSES:
        return Vote((sigmoid_cutoff(slope, rounds), 0.0)), Link.of_second(*steps)
    if objective in _MANY_CLASSES:
        ova = slope if objective == "multiclassova" else None
        link = Link.of_each(outputs, *steps, joint=None if ova else "c_softmax")
        return ProbabilityVote((0.0,) * outputs, divisor=rounds, slope=ova), link
    raise InputError(
        f"lightgbm.LGBMClassifier with the objective {quoted(objective)} gives scores and no "
        "probabilities: give its booster_, and a cut-off with `above` or `below`"
    )


def _stops_early(estimator: Any) -> bool:
    """With `pred_early_stop`, a wrapper skips the remaining trees once a class is far ahead."""
    options = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return str(options.get("pred_early_stop") or False).lower() not in ("false", "-")


def _check_early_stop(estimator: Any, model: TextModel) -> None:
    options = estimator.get_params()
    period = max(int(options.get("pred_early_stop_freq") or 10), 1)
    margin = options.get("pred_early_stop_margin")
    margin = 10.0 if margin is None else float(margin)
    largest = np.array([np.abs(tree["leaf_value"]).max() for tree in model.trees])
    by_round = largest.reshape(-1, int(model.header["num_tree_per_iteration"])).max(axis=1)
    # The most that a lead can be after each round, as LightGBM measures it.
    lead = 2 * np.cumsum(by_round)
    at_stops = lead[period - 1 : -1 : period]
    if ((at_stops >= margin) & (lead[-1] - at_stops >= margin)).any():
        raise InputError(
            "with pred_early_stop, the LightGBM model skips trees that could change its class: "
            "call set_params(pred_early_stop=False), or give the file that booster_.save_model "
            "writes, for rules of all its trees"
        )


def _missing_type(tree: dict[str, NDArray[Any]]) -> NDArray[np.int64]:
    return np.asarray(tree["decision_type"] >> 2 & 3)


def _tree(tree: dict[str, NDArray[Any]], label: int, classes: int, sparse: bool) -> SplitTree:
    leaves = len(tree["leaf_value"])
    threshold, flags = tree["threshold"], tree["decision_type"]
    categorical = flags & _CATEGORICAL != 0
    beside_zero = np.where(threshold < 0, np.nextafter(-_ZERO, -np.inf), _ZERO)
    edge = threshold if sparse else np.where(np.abs(threshold) <= _ZERO, beside_zero, threshold)
    # Where no value was missing in training, NaN is read as zero and the default is ignored.
    as_zero = _missing_type(tree) == _NOTHING_IS_MISSING
    missing_left = np.where(as_zero, threshold >= 0, flags & _DEFAULT_LEFT != 0) & ~categorical
    codes = {}
    for node in np.flatnonzero(categorical).tolist():
        start, end = tree["cat_boundaries"][int(threshold[node]) :][:2]
        codes[node] = _listed(bits_set(tree["cat_threshold"][start:end]))
    counts = np.concatenate([tree.get(key, ()) for key in ("internal_count", "leaf_count")])
    left, right = children(tree)
    return SplitTree(
        left=left,
        right=right,
        column=np.pad(tree["split_feature"], (0, leaves)),
        edge=np.pad(edge, (0, leaves)),
        missing_left=np.pad(missing_left, (0, leaves)),
        scores=one_class_scores(np.pad(tree["leaf_value"], (leaves - 1, 0)), label, classes),
        samples=counts.astype(np.float64) if len(counts) == len(left) else np.zeros(len(left)),
        left_codes=codes,
        saw_gaps=np.pad((_missing_type(tree) == _NAN_IS_MISSING) & ~categorical, (0, leaves)),
    )


def _listed(codes: frozenset[int]) -> Callable[[float], bool]:
    return lambda code: int(code) in codes


def _with_zeros_missing(model: TextModel, columns: list[Column]) -> list[Column]:
    zeroed: set[int] = set()
    plain: set[int] = set()
    for tree in model.trees:
        numeric = tree["decision_type"] & _CATEGORICAL == 0
        is_zeroed = _missing_type(tree) == _ZERO_IS_MISSING
        zeroed.update(tree["split_feature"][numeric & is_zeroed].tolist())
        plain.update(tree["split_feature"][numeric & ~is_zeroed].tolist())
    if zeroed & plain:
        raise not_trees("the LightGBM model takes zero for a missing value in only some trees")
    swap = Swap(-_ZERO, _ZERO)
    return [column.then(swap) if i in zeroed else column for i, column in enumerate(columns)]


def _with_categories(estimator: Any, model: TextModel, columns: list[Column]) -> list[Column]:
    (ranges, coded, _), recoded = _declared(model), list(columns)
    for position, names in LightGBM().category_lists(estimator).items():
        recoded[position] = columns[position].then(Lookup.of_codes(names, unknown=math.nan))
    for position in coded:
        codes = (int(code) for code in ranges[position].split(":"))
        recoded[position] = recoded[position].with_codes(code for code in codes if code >= 0)
    return recoded


def _declared(model: TextModel) -> tuple[list[str], list[int], list[int]]:
    """Each column's values in training; those that list codes; and all that are categorical."""
    ranges = words(model.header["feature_infos"])
    coded = [i for i, text in enumerate(ranges) if re.fullmatch(r"-?\d+(:-?\d+)*", text)]
    return ranges, coded, sorted({*coded, *model.categorical})


def _rival_sizes(ranges: Sequence[str], declared: list[int], lists: list[Any]) -> Iterator[int]:
    """The sizes of the lists that could as well belong to an ordered column, which is undeclared.

    The lists between that and a column that was declared by hand then move by one place.
    """
    for number, names in enumerate(lists):
        for position in (i for i, seen in enumerate(ranges) if seen == f"[0:{len(names) - 1}]"):
            for by_hand in range(len(declared)):
                rival = sorted([*declared[:by_hand], *declared[by_hand + 1 :], position])
                fits = (
                    _fits(ranges[i], x, wholly=True) for i, x in zip(rival, lists, strict=False)
                )
                if rival.index(position) == number and all(fits):
                    yield len(names)


def _pandas_columns(ranges: Sequence[str], declared: list[int], lists: list[Any]) -> list[int]:
    """Which column each list of categories belongs to. LightGBM records only their order.

    An ordered categorical is not declared, so it has to be told by the range of its codes.
    """
    fit = len(declared) == len(lists) and all(map(_fits, (ranges[i] for i in declared), lists))
    # Numbers from 0 to 1 are flags far more often than they are an ordered categorical.
    if fit and not any(size > 2 for size in _rival_sizes(ranges, declared, lists)):
        return declared
    earliest = _first_fit(range(len(ranges)), ranges, lists)
    latest = _first_fit(reversed(range(len(ranges))), ranges, lists[::-1])[::-1]
    if earliest != latest or len(earliest) != len(lists):
        raise InputError(
            "the LightGBM model does not record which of its columns were ordered pandas "
            "categoricals: add `data`, make them unordered, or encode them with an OrdinalEncoder "
            "in a Pipeline"
        )
    return earliest


def _first_fit(positions: Iterable[int], ranges: Sequence[str], lists: list[Any]) -> list[int]:
    found: list[int] = []
    for position in positions:
        if len(found) < len(lists) and _fits(ranges[position], lists[len(found)]):
            found.append(position)
    return found


def _fits(seen: str, names: Sequence[object], *, wholly: bool = False) -> bool:
    """Whether the values seen in training, "[low:high]" or "a:b:c", could be these names' codes."""
    values = [] if seen == "none" else [float(part) for part in seen.strip("[]").split(":")]
    if wholly and max(values, default=-1) < len(names) - 1:
        return False
    lowest = 0 if seen.startswith("[") else -1
    return all(value.is_integer() and lowest <= value < len(names) for value in values)

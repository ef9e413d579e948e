"""Take a fitted estimator apart: the steps that prepare its columns, and the trees at the end."""

from __future__ import annotations

import copy
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from extract_rules import limits
from extract_rules.errors import InputError
from extract_rules.logic.features import Feature, through_float32
from extract_rules.logic.literals import Value
from extract_rules.models.files.bundles import Bundle
from extract_rules.models.importer import Importer
from extract_rules.models.libraries import importer_of
from extract_rules.models.pipelines.columns import (
    UNKNOWN,
    AsSeen,
    Bend,
    Bins,
    Column,
    Flag,
    Lookup,
    Numeric,
    Required,
    Swap,
)
from extract_rules.models.pipelines.gaps import gap_spelling, spelling_of, takes_only_none
from extract_rules.models.pipelines.precision import in_float32
from extract_rules.models.pipelines.steps import (
    AsObjects,
    Flow,
    check_followable,
    encodes_objects,
    follow,
    thawed,
    vectorizers_in,
)
from extract_rules.models.pipelines.word_counts import (
    UNTESTED,
    Analyzer,
    AsDocuments,
    word_feature,
    words_apart,
)
from extract_rules.models.scikit_learn.wrappers import (
    WRAPPERS,
    check_readable,
    members_of,
    with_members,
)
from extract_rules.models.splits import (
    SplitForest,
    not_trees,
    public_name,
)
from extract_rules.old_pickles import with_class_defaults
from extract_rules.tables.sheet import default_names
from extract_rules.wording import listed, quoted

_PIPELINES = ("sklearn.Pipeline", "imblearn.Pipeline")
_SEARCHES = (
    "sklearn.GridSearchCV",
    "sklearn.RandomizedSearchCV",
    "sklearn.HalvingGridSearchCV",
    "sklearn.HalvingRandomSearchCV",
)


@with_class_defaults
@dataclass(frozen=True, eq=False)
class Parts:
    """A fitted estimator without its wrappers."""

    steps: tuple[tuple[str, Any], ...]
    final: Any
    width: int
    names: tuple[str, ...] | None
    """The raw columns, unless it was fitted on a bare array."""
    gaps: frozenset[tuple[int, str]] = frozenset()
    """Each raw column with each spelling of a missing value that the user's table has in it."""
    given_names: tuple[str, ...] | None = None
    """What the user calls the raw columns."""
    given_categories: Mapping[int, Mapping[Value, int]] = field(default_factory=dict)
    """For some raw columns, the user's name for each code."""
    given_labels: tuple[Value, ...] | None = None
    """The classes that the model's own 0, 1, ... stand for."""
    in_float32: bool = False
    """Whether the steps get their numbers, and do their arithmetic, in single precision."""

    @property
    def column_names(self) -> tuple[str, ...]:
        """What rules call the raw columns, unless a table names them."""
        return self.given_names or self.names or default_names(self.width)

    @property
    def importer(self) -> Importer:
        return importer_of(self.final)


@dataclass(frozen=True, eq=False)
class Trace:
    """The trees, and every column that is computed from each raw one on the way to them."""

    forest: SplitForest
    computed: dict[int, list[Column]]
    markers: Mapping[int, float]
    missing_is: Mapping[int, str]
    """As in `Feature`, for some raw columns."""

    def features(self, names: Sequence[str]) -> dict[int, Feature]:
        """The raw columns that reach the trees, by position."""
        reaching = defaultdict(list)
        for column in self.forest.columns:
            reaching[column.source].append(column)
        features, with_gaps = {}, self._fitted_on_gaps()
        for source in sorted(reaching.keys() - {UNTESTED}):
            if (word := reaching[source][0].counts) is not None:
                features[source] = word_feature(word, names)
            else:
                features[source] = replace(
                    self._feature(names[source], reaching[source], self.computed[source]),
                    learnt_gaps=source in with_gaps,
                    marker=self.markers.get(source),
                    missing_is=self.missing_is.get(source),
                )
        return features

    def _fitted_on_gaps(self) -> set[int]:
        """The raw columns of which a marker, an encoder, a flag or a split shows that."""
        columns, places = self.forest.columns, set()
        for tree in self.forest.trees:
            shows = np.isinf(tree.edge) | (False if tree.saw_gaps is None else tree.saw_gaps)
            places.update(tree.column[shows & (tree.left >= 0)].tolist())
        found = {*self.markers, *(columns[x].source for x in places if 0 <= x < len(columns))}
        return found | {
            x.source for x in columns if x.has(Flag) or (x.encoder and x.encoder.knows_gaps)
        }

    def _feature(self, name: str, reaching: list[Column], computed: list[Column]) -> Feature:
        accepts_missing = all(column.accepts(math.nan) for column in computed)
        categories = raw_categories(name, computed)
        if categories is None:
            return Feature(name, None, accepts_missing, as_seen=self._as_seen(reaching))
        accepts_unknown = all(column.accepts(UNKNOWN) for column in computed) and all(
            column.on_value(UNKNOWN) is not UNKNOWN for column in reaching
        )
        codes = _given_codes(name, computed)
        is_complete = any(column.encoder and column.encoder.is_complete for column in computed)
        return Feature(
            name, categories, accepts_missing, accepts_unknown, codes=codes, is_complete=is_complete
        )

    def with_columns(self, new: Mapping[Column, Column]) -> Trace:
        return replace(
            self,
            forest=replace(self.forest, columns=[new.get(x, x) for x in self.forest.columns]),
            computed={
                source: [new.get(x, x) for x in own] for source, own in self.computed.items()
            },
        )

    def _as_seen(self, reaching: list[Column]) -> Any:
        measured = [column for column in reaching if not column.has(Flag)]
        if len(measured) != 1 or (measured[0].has(Swap) and measured[0].gap_cuts()):
            return None
        # Where a step is flat, numbers that it takes alike can be far apart.
        if any(
            isinstance(step, Bins) or (isinstance(step, Bend) and step.knots is not None)
            for step in measured[0].steps
        ):
            return None
        if measured[0].has(Numeric):
            return AsSeen(measured[0], self.forest.single_precision)
        return through_float32 if self.forest.single_precision else None


def take_apart(estimator: Any) -> Parts:
    if isinstance(estimator, Bundle):
        parts = take_apart(estimator.model)
        names = None if parts.names else estimator.names
        return replace(parts, given_names=names, given_labels=estimator.labels)
    steps, estimator = _steps_and_final(importer_of(estimator).as_estimator(estimator))
    for name, step in steps:
        check_followable(thawed(step), name)
    width, names = inputs_of(_first_fitted(steps[0][1]) if steps else estimator)
    limits.check_table_size(0, width)
    if names is not None and len(set(names)) != width:
        raise InputError("the model's columns do not have distinct names: fit it on ones that do")
    for place, (name, step) in reversed(list(enumerate([*steps, ("", estimator)]))):
        if place and any(map(encodes_objects, _models_in(step))):
            steps.insert(place, (name, AsObjects()))
    return Parts(_with_counts_accepted(steps), estimator, width, names)


def _with_counts_accepted(steps: list[tuple[str, Any]]) -> tuple[tuple[str, Any], ...]:
    """Copies of the steps whose vectorizers take counts too, since no text has just any counts."""
    if not any(vectorizers_in(step) for _, step in steps):
        return tuple(steps)
    steps = copy.deepcopy(steps)
    for vectorizer in (found for _, step in steps for found in vectorizers_in(step)):
        vectorizer.analyzer = Analyzer.of(vectorizer)
    if public_name(thawed(_first_fitted(steps[0][1]))) == "sklearn.CountVectorizer":
        steps.insert(0, ("", AsDocuments()))
    return tuple(steps)


def trace(parts: Parts, *, sparse: bool = False) -> Trace:
    """Follow the raw columns to the trees. `sparse` says that they arrive as a sparse matrix."""
    raw = [Column(source) for source in range(parts.width)]
    for source, codes in parts.given_categories.items():
        raw[source] = raw[source].then(Lookup.of_names(codes))
    flow = Flow(raw, sparse)
    for name, step in parts.steps:
        flow = follow(step, name, flow)
    if len(flow.columns) != inputs_of(parts.final)[0]:
        raise InputError("the model's steps do not fit together: fit the whole pipeline again")
    forest = parts.importer.read(
        parts.final, flow.columns, sparse=flow.sparse, transformed=bool(parts.steps)
    )
    if not forest.accepts_missing:
        forest = replace(forest, columns=[column.then(Required()) for column in forest.columns])
    if parts.in_float32:
        forest = replace(forest, columns=list(map(in_float32, forest.columns)))
    forest = words_apart(forest, flow.passed, parts.width)
    computed = defaultdict(list)
    for column in (*forest.columns, *(column for column in flow.passed if column.counts is None)):
        computed[column.source].append(column)
    markers = {
        source: marker
        for source, columns in computed.items()
        if (marker := columns[0].marker) is not None and all(x.marker == marker for x in columns)
    }
    past = {column: column.past_marker() for source in markers for column in computed[source]}
    return _with_gaps_spelled(parts, Trace(forest, computed, markers, {}).with_columns(past))


def _with_gaps_spelled(parts: Parts, traced: Trace) -> Trace:
    forest, computed = traced.forest, traced.computed
    missing_is: dict[int, str] = {}
    used = {place for tree in forest.trees for place in np.unique(tree.column[tree.left >= 0])}
    tested = {column for place, column in enumerate(forest.columns) if place in used}
    names = parts.column_names
    spelled: dict[Column, Column] = {}
    for source, columns in computed.items():
        if (source, "None") in parts.gaps or any(c.encoder or takes_only_none(c) for c in columns):
            name = names[source]
            given = {spelling for place, spelling in parts.gaps if place == source}
            gap, is_only = gap_spelling(name, columns, tested, given)
            missing_is |= {source: spelling_of(gap)} if is_only else {}
            spelled |= {column: column.with_gap(gap) for column in columns}
    return replace(traced.with_columns(spelled), missing_is=missing_is)


def raw_categories(name: str, computed: Sequence[Column]) -> tuple[Value, ...] | None:
    """The values that the encoders of a raw column know, or None if it has no encoder."""
    encoders: dict[int, Lookup] = {}
    markers: list[Value] = []
    for column in computed:
        if (encoder := column.encoder) is None:
            continue
        before = column.steps[: column.steps.index(encoder)]
        if any(isinstance(step, Numeric) for step in before):
            raise not_trees(f"the column {quoted(name)} is rescaled and then read as categories")
        encoders[id(encoder.categories)] = encoder
        markers += [step.low for step in before if isinstance(step, Swap) and step.low == step.high]
    known = [category for encoder in encoders.values() for category in encoder.categories]
    return tuple(dict.fromkeys([*known, *markers])) if encoders else None


def _given_codes(name: str, computed: Sequence[Column]) -> tuple[int, ...] | None:
    """The codes that the user has named, all of which the model must take."""
    given = computed[0].encoder
    if given is None or given.storage != "codes":
        return None
    for column in computed:
        own = replace(column, steps=column.steps[1:]).encoder
        if own is not None and any(isinstance(category, str) for category in own.categories):
            raise InputError(
                f"the model has its own names for the categories of {quoted(name)}, which are "
                f"{listed(own.categories)}: give none in `names`"
            )
        if refused := [category for category in given.categories if not column.accepts(category)]:
            raise InputError(
                f"the model does not take the code that `names` gives {listed(refused)} in the "
                f"column {quoted(name)}: name only the codes that it was fitted on"
            )
    return tuple(given.originals.values())


def _steps_and_final(estimator: Any) -> tuple[list[tuple[str, Any]], Any]:
    """A wrapper of one model stays at the end, and that model's steps come before it."""
    steps: list[tuple[str, Any]] = []
    while public_name(estimator := thawed(estimator)) in (*_PIPELINES, *_SEARCHES):
        if public_name(estimator) in _SEARCHES:
            estimator = _best_of(estimator)
        else:
            steps += [pair for pair in estimator.steps[:-1] if not _is_idle(pair[1])]
            estimator = estimator.steps[-1][1]
    if public_name(estimator) not in WRAPPERS or not (members := members_of(estimator)):
        _check_supported(estimator)
        return steps, estimator
    check_readable(estimator)
    inner, finals = zip(*map(_steps_and_final, members), strict=True)
    if len(members) > 1 and any(inner):
        raise not_trees(f"each model in the {public_name(estimator)} has steps of its own")
    return steps + inner[0], with_members(estimator, list(finals))


def _models_in(estimator: Any) -> list[Any]:
    if public_name(estimator) not in WRAPPERS:
        return [estimator]
    return [model for member in members_of(estimator) for model in _models_in(member)]


def _best_of(search: Any) -> Any:
    if not hasattr(search, "best_estimator_"):
        raise InputError(
            f"the {public_name(search)} has no fitted best estimator: fit it with refit=True"
        )
    return search.best_estimator_


def _check_supported(estimator: Any) -> None:
    kind = public_name(estimator).removeprefix("builtins.")
    if kind in importer_of(estimator).estimators:
        if not kind.endswith(".Booster") and not _is_fitted(estimator):
            raise InputError(f"the {kind} is not fitted: call fit before saving or passing it")
    elif hasattr(estimator, "predict") and not isinstance(estimator, type):
        raise not_trees(f"{kind} is not one of the tree models that can be read exactly")
    else:
        raise InputError(
            f"the model is a {kind}, not a classifier or a regressor: give a fitted one, or a file "
            "that holds one"
        )


def _is_fitted(estimator: Any) -> bool:
    if hasattr(estimator, "__sklearn_is_fitted__"):
        return bool(estimator.__sklearn_is_fitted__())
    if hasattr(estimator, "is_fitted"):
        return bool(estimator.is_fitted())
    return any(name.endswith("_") and not name.startswith("_") for name in vars(estimator))


def _is_idle(step: Any) -> bool:
    if public_name(step) == "sklearn.Pipeline":
        return all(_is_idle(inner) for _, inner in step.steps)
    # imbalanced-learn's samplers act only during fitting.
    return step in (None, "passthrough") or hasattr(step, "fit_resample")


def _first_fitted(step: Any) -> Any:
    """A union or a pipeline asks its first part about the columns, even if that is only a word."""
    pairs = getattr(thawed(step), "transformer_list", getattr(thawed(step), "steps", ()))
    inner = [part for _, part in pairs if part != "drop" and not _is_idle(part)]
    return _first_fitted(inner[0]) if inner else step


def inputs_of(estimator: Any) -> tuple[int, tuple[str, ...] | None]:
    if public_name(thawed(estimator)) == "sklearn.CountVectorizer":
        return 1, None
    width, names = importer_of(estimator).inputs(estimator)
    # category_encoders records the positions of an array's columns as their names.
    if names is None or list(names) == list(range(width)):
        return int(width), None
    return int(width), tuple(str(name) for name in names)

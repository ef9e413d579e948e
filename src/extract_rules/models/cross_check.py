"""Compare an imported ensemble with the original's `predict`. A mismatch is never a result."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError, SelfCheckError
from extract_rules.logic.features import Feature, unlike
from extract_rules.logic.table import Table
from extract_rules.models.original import Original
from extract_rules.models.own_rows import own_rows
from extract_rules.tables.frames import stores_zeros
from extract_rules.trees.ensemble import Ensemble
from extract_rules.trees.model import Model
from extract_rules.trees.wrapped_votes import CutOffVote
from extract_rules.wording import quoted

PROBES = 2_000
MOST_ROWS = 20_000
_MOST_CELLS = 5_000_000
_LARGEST_PROBE = 1e30
"""Beyond float32's range the libraries refuse a number."""


def cross_check(model: Model, rows: Table | None = None, *, probabilities: bool = False) -> None:
    """Check points at and beside the thresholds, and the rows or an even sample of them.

    Rows from a frame or a matrix also go to `predict` as they were given, which checks how they
    were read. A regressor's numbers must agree to the last bit, as must the `probabilities`.
    """
    from extract_rules.trees.predictor import Predictor

    if model.original is None:
        return
    ensemble = model.ensemble
    predictor = Predictor(ensemble)
    points = probes(ensemble)
    # A dummy that is worked out from a raw column is 0 or 1, even if the model calls it a category.
    made = (x.name for x in ensemble.features if x.dummy_of and x.categories is None)
    dummies = {name: (points.columns[name] > 0) * 1.0 for name in made}
    points = Table({**points.columns, **dummies}, len(points))
    checked = {"points beside its thresholds": _taken(points, model.original)}
    if rows is not None:
        checked["rows"] = rows.take(sampled(len(rows), len(ensemble.features)))
    # Where a cut-off decides the class, few points would show a wrong last bit by their class.
    if isinstance(ensemble.vote, CutOffVote) and ensemble.link.curves and not probabilities:
        cross_check(model, rows, probabilities=True)
    outputs = model.original_outputs
    by_numbers = bool(ensemble.link.curves) and (probabilities or not ensemble.classes)
    ours = predictor.outputs if outputs and by_numbers else predictor.on_rows
    theirs = outputs if outputs and by_numbers else model.original
    method = "predict_proba" if by_numbers and ensemble.classes else "predict"
    for what, table in checked.items():
        predicted = ours(table)
        if len(differing := _differing(predicted, theirs(table))):
            raise SelfCheckError(
                f"the imported model disagrees with its own {method} on {len(differing):,} of "
                f"{len(table):,} {what}"
            )
    if rows is not None and rows.source is not None and isinstance(model.original, Original):
        picked = sampled(len(rows), len(ensemble.features))
        _check_as_given(model.original, rows, picked, predicted)


def _taken(points: Table, original: object) -> Table:
    """The points without the numbers on which the model would fail, such as 0 for a logarithm."""
    if not isinstance(original, Original):
        return points
    columns = dict(points.columns)
    for source, storage in original.storage.items():
        if (name := original.names[source]) in columns:
            columns[name] = storage.taken(columns[name])
    return Table(columns, len(points))


def _differing(ours: NDArray[Any], theirs: NDArray[Any]) -> NDArray[np.intp]:
    """The rows that differ, given a class index or several numbers for each."""
    return np.unique(np.nonzero(ours != theirs)[0])


def _check_as_given(
    original: Original, rows: Table, picked: NDArray[np.intp], predicted: NDArray[Any]
) -> None:
    inputs = own_rows(original, rows.source, picked)
    ask = original.on_inputs if predicted.ndim == 1 else original.outputs_on_inputs
    try:
        expected = ask(lambda: inputs)
    except InputError:
        return  # The model cannot take them, as when it wants dummies and they hold raw columns.
    if not len(differing := _differing(predicted, expected)):
        return
    row = picked[differing[0]]
    if stores_zeros(inputs) and original.sparse and original.parts.importer.absent_is_missing:
        raise InputError(
            "the matrix stores zeros, which XGBoost tells from the entries that it leaves out, and "
            "that cannot be followed through these steps: pass the last step and its own inputs"
        )
    names = dict(
        zip(original.parts.names or range(len(original.names)), original.names, strict=True)
    )
    for label in getattr(inputs, "columns", ()):
        if names[label] not in rows.columns:
            continue
        cell, value = inputs[label].iloc[differing[0]], rows.columns[names[label]][row]
        if value is not None and isinstance(cell, str) != isinstance(value, str):
            raise InputError(
                f"the table, row {row + 1}, column {quoted(names[label])}: the model does not take "
                f"{quoted(cell)} for {quoted(value)}: give it the type that it was fitted on"
            )
    if predicted.ndim == 2 and np.float32 in list(
        getattr(inputs, "dtypes", [getattr(inputs, "dtype", None)])
    ):
        raise InputError(
            f"the model's numbers change on {len(differing):,} rows when their float32 columns are "
            "float64, which is how rules compare them: convert them with astype(float)"
        )
    raise SelfCheckError(
        f"the imported model disagrees with its own predict on {len(differing):,} of "
        f"{len(picked):,} rows as they were given, such as row {row + 1}"
    )


def sampled(length: int, width: int) -> NDArray[np.intp]:
    """The rows that are checked."""
    count = min(length, MOST_ROWS, max(_MOST_CELLS // width, PROBES))
    return np.arange(count) * length // max(count, 1)


def probes(ensemble: Ensemble) -> Table:
    """Rows whose every value is at a threshold, just above one, a category, or missing."""
    random = np.random.default_rng(0)
    count = min(PROBES, max(_MOST_CELLS // len(ensemble.features), 100))
    columns = {}
    for feature, axis in zip(ensemble.features, ensemble.grid.axes, strict=False):
        column = random.choice(_telling_values(feature, axis.cuts), count)
        if feature.accepts_missing:
            gaps = random.random(count) < np.linspace(-0.3, 0.3, count)
            column[gaps] = np.nan if feature.categories is None else None
        columns[feature.name] = column
    return Table(columns, count)


def _telling_values(feature: Feature, cuts: NDArray[np.float64]) -> NDArray[Any]:
    if feature.categories is not None:
        unknown = [unlike(feature.categories)] if feature.accepts_unknown else []
        values: list[object] = [*feature.categories, *unknown]
        return np.array(values or [None], dtype=object)
    cuts = cuts[np.abs(cuts) < _LARGEST_PROBE]
    numbers = np.concatenate([cuts, np.nextafter(cuts, np.inf)]) if len(cuts) else np.zeros(1)
    return feature.without_marker(numbers)

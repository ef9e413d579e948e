"""The encoders of category_encoders, read by asking each for its output on every category.

Unlike scikit-learn's, they encode some columns of a frame and hand on the rest.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.library_warnings import silenced
from extract_rules.logic.features import unlike
from extract_rules.models.pipelines.columns import Column, Lookup
from extract_rules.models.pipelines.encoders import intervals_among, plain_categories
from extract_rules.models.splits import not_trees


def frame_encoded(encoder: Any, columns: Sequence[Column]) -> list[Column]:
    """The outputs of an encoder that looks each category up in a table."""
    kind = type(encoder).__name__
    if getattr(encoder, "composite_cols", None):
        raise not_trees(f"the {kind} of category_encoders encodes combinations of columns")
    if callable(encoder.handle_unknown) or callable(encoder.handle_missing):
        raise not_trees(f"the {kind} of category_encoders has a function for unknown values")
    lists = _categories(encoder)
    plain = {label: plain_categories(values) for label, values in lists.items()}
    known = _outputs(encoder, lists)
    unknown = _outputs_if_any(encoder, {label: [unlike(plain[label])] for label in lists})
    missing, none = (_outputs_if_any(encoder, {c: [g] for c in lists}) for g in (math.nan, None))
    raw = dict(zip(encoder.feature_names_in_, columns, strict=True))
    made = {label: raw[label] for label in raw if label not in lists}
    for label, values in lists.items():
        numbered = {category: number for number, category in enumerate(plain[label])}
        is_numeric = all(type(category) in (int, float) for category in numbered)
        storage: Any = "numbers" if is_numeric else "objects"
        originals = intervals_among(values)
        for name in _output_names(encoder, label):
            if name in known:
                other, for_nan, for_none = (o.get(name) for o in (unknown, missing, none))
                outputs = {i: float(known[name][i]) for i in np.flatnonzero(known[name]).tolist()}
                made[name] = raw[label].then(
                    Lookup(
                        numbered, outputs, other, for_nan, storage, math.nan, for_none, originals
                    )
                )
    return [made[name] for name in known]


def _categories(encoder: Any) -> dict[Any, list[Any]]:
    """Each encoded column's categories, with those that were lumped together as rare."""
    import pandas as pd

    lumped = getattr(encoder, "min_group_lumping_", {})
    lists = {}
    for entry in getattr(encoder, "ordinal_encoder", encoder).mapping if encoder.cols else ():
        groups = lumped.get(entry["col"], {})
        given = (value for value in entry["mapping"].keys() if value not in groups.values())  # noqa: SIM118
        values = [value for value in dict.fromkeys([*given, *groups]) if not pd.isna(value)]
        # The NaN among them has turned whole numbers into floats.
        is_whole = all(isinstance(value, float) and value.is_integer() for value in values)
        lists[entry["col"]] = list(map(int, values)) if is_whole else values
    return lists


def _output_names(encoder: Any, label: Any) -> list[Any]:
    if type(encoder).__name__ != "OneHotEncoder":
        return [label]
    return next(list(entry["mapping"]) for entry in encoder.mapping if entry["col"] == label)


def _outputs(encoder: Any, lists: Mapping[Any, list[Any]]) -> dict[Any, NDArray[np.float64]]:
    """Each output column, for rows that go through the values of every list."""
    import pandas as pd

    length = max(map(len, lists.values()), default=1)
    columns = {label: pd.Series(np.zeros(length)) for label in encoder.feature_names_in_}
    for label, values in lists.items():
        columns[label] = pd.Series(((values or [math.nan]) * length)[:length], dtype=object)
    with silenced():
        output = encoder.transform(pd.DataFrame(columns), override_return_df=True)
    return {name: column.to_numpy(np.float64) for name, column in output.items()}


def _outputs_if_any(encoder: Any, lists: Mapping[Any, list[Any]]) -> dict[Any, float]:
    """The outputs for one row, or none if the encoder is set to raise an error on it."""
    try:
        return {name: float(column[0]) for name, column in _outputs(encoder, lists).items()}
    except ValueError:
        if "error" not in (encoder.handle_unknown, encoder.handle_missing):
            raise
        return {}

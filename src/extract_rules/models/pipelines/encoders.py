"""scikit-learn's category encoders, read by asking each for its output on every category.

That covers dropped and infrequent categories without depending on how they are stored.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.library_warnings import silenced
from extract_rules.logic.features import unlike
from extract_rules.logic.literals import Value
from extract_rules.models.pipelines.columns import Column, Lookup, is_gap
from extract_rules.models.splits import plain_values
from extract_rules.tables.spellings import interval_text


def encoded(encoder: Any, columns: Sequence[Column]) -> list[Column]:
    """The outputs of a OneHotEncoder, an OrdinalEncoder or a TargetEncoder."""
    lists = [np.asarray(categories) for categories in encoder.categories_]
    longest = max(len(categories) for categories in lists)
    known = _transform(encoder, [np.resize(categories, longest) for categories in lists])
    unknown = None
    if getattr(encoder, "handle_unknown", None) != "error":
        unknown = _transform(encoder, [_stranger(categories) for categories in lists]).toarray()[0]
    widths = getattr(encoder, "_n_features_outs", None)
    if type(encoder).__name__ != "OneHotEncoder" or widths is None:
        widths = [known.shape[1] // len(lists)] * len(lists)
    outputs: list[Column] = []
    for column, categories, width in zip(columns, lists, widths, strict=True):
        numbered, gaps = _numbered(categories)
        originals = intervals_among(categories.tolist())
        gap = None if None in gaps else math.nan
        for index in range(len(outputs), len(outputs) + width):
            part = slice(known.indptr[index], known.indptr[index + 1])
            values = dict(zip(known.indices[part].tolist(), known.data[part].tolist(), strict=True))
            other = None if unknown is None else float(unknown[index])
            missing, none = (
                values.get(gaps[g], 0.0) if g in gaps else other for g in (math.nan, None)
            )
            storage: Any = "numbers" if categories.dtype.kind in "biuf" else "objects"
            lookup = Lookup(numbered, values, other, missing, storage, gap, none, originals)
            outputs.append(column.then(lookup))
    return outputs


def plain_categories(values: Iterable[Any], what: str = "category") -> tuple[Value, ...]:
    """As `plain_values`, with the intervals that `pd.cut` makes as their text."""
    return plain_values([interval_text(value) or value for value in values], what)


def intervals_among(values: Iterable[Any]) -> dict[Value, Any]:
    """Each interval, by its text."""
    return {text: value for value in values if (text := interval_text(value))}


def _numbered(categories: NDArray[Any]) -> tuple[dict[Value, int], dict[float | None, int]]:
    """The real categories by position, and the positions of None and NaN, which are two more."""
    values = categories.tolist()
    gaps = [number for number, value in enumerate(values) if _is_missing(value)]
    real = [number for number in range(len(values)) if number not in gaps]
    plain = plain_categories(values[number] for number in real)
    return dict(zip(plain, real, strict=True)), {
        None if values[n] is None else math.nan: n for n in gaps
    }


def _is_missing(value: object) -> bool:
    return is_gap(value) or (isinstance(value, np.floating) and bool(np.isnan(value)))


def _stranger(categories: NDArray[Any]) -> NDArray[Any]:
    value = unlike(list(_numbered(categories)[0]))
    return np.array([value], dtype=np.float64 if categories.dtype.kind in "biuf" else object)


def _transform(encoder: Any, columns: Sequence[NDArray[Any]]) -> Any:
    """The encoder's output for the given columns, as a sparse matrix stored by column."""
    import pandas as pd
    from scipy import sparse

    names = getattr(encoder, "feature_names_in_", range(len(columns)))
    frame = pd.DataFrame(
        {
            name: pd.Series(column, dtype=column.dtype if column.dtype.kind in "biuf" else object)
            for name, column in zip(names, columns, strict=True)
        }
    )
    with silenced():
        output = encoder.transform(frame)
    return sparse.csc_array(output if sparse.issparse(output) else np.asarray(output, np.float64))

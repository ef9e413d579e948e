"""The model's own `predict` on the user's own frame or matrix, whose cells we do not convert."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.literals import Value
from extract_rules.logic.table import Table
from extract_rules.models.original import Original
from extract_rules.tables.frames import frame_of, is_sparse
from extract_rules.tables.spellings import name_key


def own_rows(original: Original, source: Any, rows: NDArray[np.intp]) -> Any:
    """Some rows of the source, with the model's columns under the model's names."""
    import pandas as pd

    # A booster takes a plain column of categories for their codes.
    categorical = [
        position
        for position, storage in original.storage.items()
        if storage.encoder is not None and storage.encoder.storage == "categorical"
    ]
    if is_sparse(source):
        return source.tocsr()[rows]
    if isinstance(source, np.ndarray):
        if not (
            categorical
            or original.parts.given_categories
            or source.dtype.names
            or original.parts.names
        ):
            return source[rows].reshape(len(rows), -1)
        frame = frame_of(source[rows])
    elif isinstance(source, pd.DataFrame):
        frame = source.iloc[rows]
    else:
        frame = frame_of(source[rows])
    if frame.columns.equals(pd.RangeIndex(len(original.names))):
        frame = frame.set_axis(list(original.names), axis=1)
    frame = _with_dummies(frame, original.names)
    places = {name_key(str(label)): place for place, label in enumerate(frame.columns)}
    places |= {str(label): place for place, label in enumerate(frame.columns)}
    columns = {}
    for position, name in enumerate(original.names):
        if (place := places.get(name, places.get(name_key(name)))) is not None:
            column = frame.iloc[:, place]
            if codes := original.parts.given_categories.get(position):
                column = _as_codes(column, codes)
            elif position in original.storage and (known := original.storage[position].originals):
                column = _as_intervals(column, known)
            label = original.parts.names[position] if original.parts.names else position
            columns[label] = column.astype("category") if position in categorical else column
    return pd.DataFrame(columns)


def _with_dummies(frame: Any, names: Sequence[str]) -> Any:
    """With what pandas itself makes of the columns of text, where the model wants that."""
    import pandas as pd

    absent = set(map(name_key, names)) - {name_key(str(label)) for label in frame.columns}
    for label in frame.columns if absent and frame.columns.is_unique else ():
        wanted = {name for name in absent if name.startswith(name_key(f"{label}_"))}
        if wanted and pd.api.types.infer_dtype(frame[label]) == "string":
            made = pd.get_dummies(frame[[label]], dummy_na=True, dtype=float)
            made.columns = pd.Index([name_key(name) for name in made.columns])
            if made.columns.is_unique and wanted <= set(made.columns):
                frame = frame.assign(**{name: made[name] for name in wanted})
    return frame


@dataclass(frozen=True)
class AsGiven:
    """Stands for an `Original`, but is asked about each table's `source`."""

    original: Original

    def __call__(self, rows: Table) -> NDArray[Any]:
        return self.original.on_inputs(partial(self._inputs, rows))

    def outputs(self, rows: Table) -> NDArray[Any]:
        return self.original.outputs_on_inputs(partial(self._inputs, rows))

    def _inputs(self, rows: Table) -> Any:
        return own_rows(self.original, rows.source, np.arange(len(rows)))


def _as_intervals(column: Any, intervals: Mapping[Value, Any]) -> Any:
    """Intervals that went through a file come back as their text."""
    cells = column.astype(object)
    is_text = cells.isin(list(intervals))
    return cells.mask(is_text, cells.map(intervals).astype(object)) if is_text.any() else column


def _as_codes(column: Any, codes: Mapping[Value, int]) -> Any:
    """The column of codes, if it holds exactly their names. Otherwise it is left as it is."""
    coded = column.astype(object).map(codes)
    return coded if coded.count() == column.count() else column

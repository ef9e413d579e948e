"""Read a table from a file or from memory."""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from extract_rules.errors import InputError
from extract_rules.inputs.files import read_text
from extract_rules.inputs.wording import listed
from extract_rules.logic.table import Table
from extract_rules.trees.features import Feature


def read_table(source: Any, features: Sequence[Feature] | None = None) -> Table:
    """The columns that the features name, or else all of them."""
    import pandas as pd

    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        source = pd.read_csv(io.StringIO(read_text(source)))
    if not isinstance(source, pd.DataFrame):
        array = np.asarray(source)
        names = [f.name for f in features or ()] or [f"x{i}" for i in range(array.shape[1])]
        source = pd.DataFrame(array, columns=names)
    if features is None:
        features = [Feature(n, None if c.dtype.kind in "biuf" else ()) for n, c in source.items()]
    if absent := [feature.name for feature in features if feature.name not in source]:
        raise InputError(f"the table lacks the columns {listed(absent)}: add them")
    columns = {
        f.name: source[f.name].to_numpy(np.float64)
        if f.categories is None
        else source[f.name].to_numpy(object, na_value=None)
        for f in features
    }
    return Table(columns, len(source))

"""Load a model from a file or from memory."""

from __future__ import annotations

import os
from typing import Any

from extract_rules.inputs.importers.assembly import assemble
from extract_rules.inputs.importers.columns import Column
from extract_rules.inputs.importers.sklearn_trees import read_forest
from extract_rules.inputs.pickles import load_pickle
from extract_rules.trees.features import Feature, through_float32
from extract_rules.trees.model import Model


def load_model(source: Any, *, trust: bool = False) -> Model:
    """Read a model from a file or a fitted estimator."""
    if isinstance(source, Model):
        return source
    if isinstance(source, str | os.PathLike):
        from extract_rules.inputs.files import read_bytes, read_json

        if read_bytes(source).lstrip()[:1] == b"{":
            from extract_rules.inputs.tree_file import read_tree_file

            return read_tree_file(read_json(source))
        source = load_pickle(source, trust=trust)
    width = source.n_features_in_
    names = getattr(source, "feature_names_in_", [f"x{i}" for i in range(width)])
    features = {i: Feature(str(name), as_seen=through_float32) for i, name in enumerate(names)}
    return Model(assemble(read_forest(source, [Column(i) for i in range(width)]), features))

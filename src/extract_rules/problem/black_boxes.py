"""Whatever the user passed as a black box, as an oracle."""

import os
from contextlib import suppress
from typing import Any

from extract_rules.errors import InputError
from extract_rules.models.black_boxes.oracles import Oracle
from extract_rules.models.files.model_files import load_pickle
from extract_rules.models.importing import load_model
from extract_rules.models.libraries import importer_of
from extract_rules.models.splits import NotTreesError


def load_black_box(source: Any, *, trust: bool) -> Any:
    """The classifier in a file, or anything else as it is."""
    if isinstance(source, str | os.PathLike):
        try:
            source = load_pickle(source, trust=trust)
        except InputError as error:
            try:
                return load_model(source, trust=trust)
            except InputError:
                raise error from None
    source = importer_of(source).as_estimator(source)
    # A bare booster's `predict` gives scores, so its trees are asked instead.
    # So are those of an early XGBoost classifier, whose labels `predict` no longer knows.
    needs_trees = type(source).__name__ == "Booster" or hasattr(source, "saved_labels_")
    with suppress(NotTreesError):
        return load_model(source) if needs_trees else source
    return source


def load_oracle(source: Any, *, trust: bool) -> Oracle:
    black_box = load_black_box(source, trust=trust)
    return black_box if isinstance(black_box, Oracle) else Oracle(black_box)

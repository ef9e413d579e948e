"""Read pickle and joblib files."""

import joblib

from extract_rules.inputs.files import PathLike


def load_pickle(path: PathLike, *, trust: bool = False) -> object:
    """The object in a pickle or joblib file."""
    return joblib.load(path)

"""Estimators from another version of scikit-learn: made to predict as they did, or refused."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.inputs.importers.sklearn_trees import SINGLE_TREES, release, saved_release
from extract_rules.inputs.importers.splits import public_name
from extract_rules.inputs.saved.records import Unused

_OLDEST = (1, 2)
_LEAVES_HOLD_FRACTIONS = (1, 4)
_BOOSTERS_HAVE_TODAYS_FORM = (1, 4)


def bring_up_to_date(estimator: Any) -> None:
    """Change a freshly built estimator in place to what the installed version expects."""
    name = public_name(estimator)
    if name == "sklearn.ColumnTransformer" and hasattr(estimator, "transformers_"):
        _with_plain_selections(estimator)
    if "_sklearn_version" not in vars(estimator):
        return
    saved = saved_release(estimator)
    check_release(type(estimator).__name__, saved)
    if getattr(estimator, "algorithm", None) == "SAMME.R":
        raise _outdated(saved, "an AdaBoost model with the SAMME.R algorithm, since removed")
    if name in SINGLE_TREES and saved < _LEAVES_HOLD_FRACTIONS and hasattr(estimator, "tree_"):
        # The same division that those versions made in predict_proba.
        counts = estimator.tree_.value
        totals = counts.sum(axis=2, keepdims=True)
        counts /= np.where(totals == 0, 1.0, totals)
    if name == "sklearn.SimpleImputer" and hasattr(estimator, "_fit_dtype"):
        is_mean = estimator.strategy in ("mean", "median")
        kept = estimator.statistics_.dtype if is_mean else estimator._fit_dtype
        vars(estimator).setdefault("_fill_dtype", kept)


def check_release(kind: str, saved: tuple[int, ...]) -> None:
    import sklearn

    if saved < _OLDEST or ("GradientBoosting" in kind and saved < _BOOSTERS_HAVE_TODAYS_FORM):
        raise _outdated(saved, f"a {kind} in a form that can no longer be read")
    if saved > release(sklearn.__version__):
        warnings.warn(
            f"the model was saved by scikit-learn {_dotted(saved)}, and could be checked only "
            f"against {sklearn.__version__}: upgrade scikit-learn",
            ExtractRulesWarning,
            stacklevel=1,
        )


def _outdated(saved: tuple[int, ...], what: str) -> InputError:
    return InputError(
        f"the file, saved by scikit-learn {_dotted(saved)}, holds {what}: fit the model again "
        "with the installed version"
    )


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def _with_plain_selections(transformer: Any) -> None:
    """Put positions in place of a pandas Index, and a transformer in place of "passthrough"."""
    from sklearn.preprocessing import FunctionTransformer

    identity = FunctionTransformer(accept_sparse=True)
    positions = transformer._transformer_to_input_indices
    transformer.transformers_ = [
        (
            name,
            identity if step == "passthrough" else step,
            positions[name] if isinstance(columns, Unused) else columns,
        )
        for name, step, columns in transformer.transformers_
    ]

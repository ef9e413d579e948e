"""Estimators from another version of scikit-learn: made to predict as they did, or refused."""

from __future__ import annotations

import re
import warnings
from typing import Any

import numpy as np

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.models.safe_load.records import Unused
from extract_rules.models.scikit_learn.trees import (
    NEWEST,
    SINGLE_TREES,
    dotted,
    release,
    saved_release,
)
from extract_rules.models.scikit_learn.wrappers import CALIBRATES_PROBABILITIES
from extract_rules.models.splits import public_name

_OLDEST = (1, 2)
_LEAVES_HOLD_FRACTIONS = (1, 4)
_BOOSTERS_HAVE_TODAYS_FORM = (1, 4)
_TREES_SPLIT_CATEGORIES = (1, 10)
_STAMP = re.compile(rb"_sklearn_version.{1,300}?(\d{1,3}\.\d{1,3}(?:\.\d{1,3})?)", re.DOTALL)
_TO_FLOAT32 = {"dtype": np.float32, "ensure_all_finite": False}


def bring_up_to_date(estimator: Any) -> None:
    """Change a freshly built estimator in place to what the installed version expects."""
    name = public_name(estimator)
    if name == "sklearn.ColumnTransformer" and hasattr(estimator, "transformers_"):
        _with_plain_selections(estimator)
    if name == "sklearn.FunctionTransformer":
        _with_number_check(estimator)
    # The wrappers of other libraries hold a LabelEncoder, which has never changed.
    if "_sklearn_version" not in vars(estimator) or name == "sklearn.LabelEncoder":
        return
    saved = saved_release(estimator)
    _check_release(estimator, saved)
    if "tree_" in vars(estimator):
        vars(estimator).setdefault("is_categorical_", None)
    if "_probA" in vars(estimator):
        vars(estimator).setdefault("_effective_probability", estimator.probability is True)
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


def version_in(content: bytes) -> str | None:
    """The version that saved a pickle or a skops schema, even one that cannot be parsed."""
    found = _STAMP.search(content)
    return found[1].decode() if found else None


def check_not_outdated(saved: str | None) -> None:
    if saved is not None and release(saved) < _OLDEST:
        raise _outdated(release(saved), "a model in a form that can no longer be read")


def check_known(name: str, saved: str | None) -> None:
    """For a file that failed to load: blame its version, if that is not one that we know."""
    import sklearn

    check_not_outdated(saved)
    if saved is not None and release(saved) > NEWEST:
        raise InputError(
            f"{name} was saved by scikit-learn {saved} in a form that is not known, with "
            f"{sklearn.__version__} installed: upgrade extract-rules and scikit-learn, or fit the "
            f"model with scikit-learn {dotted(NEWEST)} or earlier"
        )


def check_plain_load(name: str, saved: str | None) -> None:
    import sklearn

    if saved is not None and release(saved) != release(sklearn.__version__):
        raise InputError(
            f"{name} was saved by scikit-learn {saved!r}, and a trusted load into "
            f"{sklearn.__version__} can change its predictions: install the version that saved it"
        )


def _check_release(estimator: Any, saved: tuple[int, ...]) -> None:
    import sklearn

    kind, installed = type(estimator).__name__, release(sklearn.__version__)
    has_categories = (
        "tree_" in vars(estimator) and vars(estimator).get("is_categorical_") is not None
    )
    if has_categories and installed < _TREES_SPLIT_CATEGORIES:
        raise InputError(
            f"the model was saved by scikit-learn {dotted(saved)} with categorical splits, which "
            f"the installed {sklearn.__version__} cannot follow: install scikit-learn "
            f"{dotted(saved)}, on Python 3.12 or later"
        )
    if saved < _OLDEST or ("GradientBoosting" in kind and saved < _BOOSTERS_HAVE_TODAYS_FORM):
        raise _outdated(saved, f"a {kind} in a form that can no longer be read")
    is_calibrated = kind == "CalibratedClassifierCV"
    if is_calibrated and min(saved, installed) < CALIBRATES_PROBABILITIES <= max(saved, installed):
        raise InputError(
            f"the sklearn.{kind} was saved by scikit-learn {dotted(saved)}, and the installed "
            f"{sklearn.__version__} gives its calibrators other inputs: install scikit-learn "
            f"{dotted(saved)}, or calibrate the model again"
        )
    if saved > installed:
        warnings.warn(
            f"the model was saved by scikit-learn {dotted(saved)}, and could be checked only "
            f"against {sklearn.__version__}: upgrade scikit-learn",
            ExtractRulesWarning,
            stacklevel=1,
        )


def _outdated(saved: tuple[int, ...], what: str) -> InputError:
    import sklearn

    return InputError(
        f"the file, saved by scikit-learn {dotted(saved)}, holds {what}: fit the model again "
        f"with the installed version, {sklearn.__version__}"
    )


def _with_number_check(transformer: Any) -> None:
    """Restore the one call with which a tree that has categories converts its other columns."""
    from sklearn.utils import check_array

    is_check = transformer.func == Unused("sklearn.utils.validation.check_array")
    if is_check and transformer.kw_args == _TO_FLOAT32:
        transformer.func = check_array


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

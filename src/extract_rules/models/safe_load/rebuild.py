"""Turn records into estimators. No constructor or hook that a file names is called."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from extract_rules.extras import optional_library
from extract_rules.models.catboost.files import model_from_pickle
from extract_rules.models.lightgbm.files import booster_from_text
from extract_rules.models.safe_load import allow_list
from extract_rules.models.safe_load.arrays import array_of, dtype_of
from extract_rules.models.safe_load.native_arrays import check_arrays, sparse_matrix
from extract_rules.models.safe_load.native_trees import check_indices, sklearn_tree
from extract_rules.models.safe_load.pandas_values import pandas_value
from extract_rules.models.safe_load.records import Name, NotAllowedError, Record, Unused
from extract_rules.models.safe_load.versions import bring_up_to_date
from extract_rules.models.splits import public_name
from extract_rules.models.xgboost.files import booster_from_pickle


class Reviver:
    """Builds each value once, however many times the file refers to it."""

    def __init__(self) -> None:
        self._built: dict[int, Any] = {}

    def __call__(self, saved: Any) -> Any:
        if isinstance(saved, Name):
            return _imported(saved.path) if saved.path in allow_list.VALUES else Unused(saved.path)
        is_objects = isinstance(saved, np.ndarray) and saved.dtype.hasobject
        if not (is_objects or isinstance(saved, Record | list | tuple | dict | set | frozenset)):
            return saved
        if id(saved) not in self._built:
            self._built[id(saved)] = self._build(saved)
        return self._built[id(saved)]

    def _build(self, saved: Any) -> Any:
        if isinstance(saved, dict):
            return {self(key): self(value) for key, value in saved.items()}
        if isinstance(saved, np.ndarray):
            return array_of(
                [self(item) for item in saved.flat], saved.dtype, saved.shape, fortran=False
            )
        if not isinstance(saved, Record):
            return type(saved)(self(item) for item in saved)
        # Pickle protocols 0 and 1 name the class in an argument.
        path = saved.arguments[0].path if saved.path == "copyreg._reconstructor" else saved.path
        if path in allow_list.PLAIN_CLASSES:
            return _instance(_imported(path), self(saved.state) or {})
        if path in _BUILDERS:
            return _BUILDERS[path](self, saved)
        return Unused(path)


def _imported(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(optional_library(module), name)


def _instance(kind: Any, attributes: dict[str, Any]) -> Any:
    instance = object.__new__(kind)
    # A parameter that is newer than the file gets its default.
    vars(instance).update(_defaults(kind) | attributes)
    bring_up_to_date(instance)
    check_indices(instance)
    check_arrays(instance)
    _complete(instance)
    return instance


def _complete(estimator: Any) -> None:
    """Supply what its own unpickling would, or what an `Unused` cannot stand in for."""
    name, fitted = public_name(estimator), vars(estimator)
    if name == "sklearn.IsotonicRegression" and "X_thresholds_" in fitted:
        estimator._build_f(estimator.X_thresholds_, estimator.y_thresholds_)
    if name == "sklearn._CurveScorer" and "pos_label" not in fitted["_kwargs"]:
        estimator._score_func = _metric(estimator._score_func)
    if name == "imblearn.Pipeline":
        estimator.steps = [
            (label, "passthrough" if getattr(step, "path", None) in allow_list.SAMPLERS else step)
            for label, step in estimator.steps
        ]


def _metric(saved: Any) -> Any:
    """Its signature holds the positive class. It is never called."""
    if isinstance(saved, functools.partial):
        return functools.partial(_metric(saved.func), **saved.keywords)
    is_listed = isinstance(saved, Unused) and saved.path in allow_list.UNUSED
    if not (is_listed and saved.path.startswith("sklearn.metrics.")):
        raise NotAllowedError(
            "the model's positive class is set by a scorer that is not one of scikit-learn's: if "
            "you trust whoever made the file, pass `trust=True`"
        )
    return _imported(saved.path)


@functools.cache
def _defaults(kind: type) -> dict[str, Any]:
    if not hasattr(kind, "get_params"):
        return {}
    if kind.__module__.startswith("xgboost."):
        # Its classes pass most parameters on as keywords, which a signature does not show.
        return dict(vars(kind()))
    parameters = inspect.signature(kind).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


def _array(revive: Reviver, record: Record) -> Any:
    _, shape, dtype, fortran, content = record.state
    return array_of(revive(content), dtype_of(dtype), shape, fortran)


def _array_from_buffer(revive: Reviver, record: Record) -> Any:
    content, dtype, shape, order, *axes = record.arguments
    array = array_of(revive(content), dtype_of(dtype), shape, order == "F")
    return array.transpose(axes[0]) if order == "K" and axes else array


def _scalar(revive: Reviver, record: Record) -> Any:
    dtype, content = record.arguments
    return array_of(revive(content), dtype_of(dtype), (1,), fortran=False)[0]


def _bytes(revive: Reviver, record: Record) -> bytes:
    content = revive(record.arguments[0]) if record.arguments else b""
    return content.encode("latin-1") if isinstance(content, str) else bytes(memoryview(content))


def _set(revive: Reviver, record: Record) -> set[Any]:
    return {revive(item) for item in list.copy(record.arguments[0])}


def _bunch(revive: Reviver, record: Record) -> Any:
    return _imported("sklearn.utils.Bunch")(**revive(record.items))


def _partial(revive: Reviver, record: Record) -> Any:
    """The one with which histogram boosting converts its columns, or a metric's settings."""
    if isinstance(function := revive(record.arguments[0]), Unused) and "metrics." in function.path:
        return functools.partial(function, **revive(record.state[2]))
    if record.arguments[0] != Name("sklearn.utils.validation.check_array"):
        return Unused(record.path)
    check = _imported("sklearn.utils.check_array")
    return functools.partial(check, dtype=np.float64, ensure_all_finite=False)


def _xgboost_booster(revive: Reviver, record: Record) -> Any:
    return booster_from_pickle(revive(record.state["handle"]))


def _lightgbm_booster(revive: Reviver, record: Record) -> Any:
    state = revive(record.state)
    booster = booster_from_text(state.get("_handle") or state["handle"])
    booster.best_iteration = int(state["best_iteration"])
    return booster


def _catboost_model(revive: Reviver, record: Record) -> Any:
    # Its other entries are parameters, which serve only for fitting.
    return model_from_pickle(record.path.rpartition(".")[2], revive(record.state.get("__model")))


_BUILDERS: dict[str, Callable[[Reviver, Record], Any]] = {
    **dict.fromkeys(allow_list.PANDAS_VALUES, pandas_value),
    "_codecs.encode": _bytes,
    "builtins.bytearray": _bytes,
    "builtins.bytes": _bytes,
    "builtins.frozenset": _set,
    "builtins.range": lambda revive, record: range(*revive(record.arguments)),
    "builtins.set": _set,
    "builtins.slice": lambda revive, record: slice(*revive(record.arguments)),
    "catboost.core.CatBoost": _catboost_model,
    "catboost.core.CatBoostClassifier": _catboost_model,
    "catboost.core.CatBoostRegressor": _catboost_model,
    "collections.OrderedDict": lambda revive, record: revive(record.items),
    "collections.defaultdict": lambda revive, record: revive(record.items),
    "functools.partial": _partial,
    "lightgbm.basic.Booster": _lightgbm_booster,
    "numpy._core.multiarray._reconstruct": _array,
    "numpy._core.multiarray.scalar": _scalar,
    "numpy._core.numeric._frombuffer": _array_from_buffer,
    "numpy.dtype": lambda _, record: dtype_of(record),
    "scipy.sparse._csr.csr_array": lambda revive, r: sparse_matrix("csr_array", revive(r.state)),
    "scipy.sparse._csr.csr_matrix": lambda revive, r: sparse_matrix("csr_matrix", revive(r.state)),
    "sklearn.tree._tree.Tree": lambda revive, r: sklearn_tree(revive(r.arguments), revive(r.state)),
    "sklearn.utils._bunch.Bunch": _bunch,
    "xgboost.core.Booster": _xgboost_booster,
}

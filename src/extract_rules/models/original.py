"""The source library's own `predict`, on our tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.library_warnings import silenced
from extract_rules.logic.literals import Value
from extract_rules.logic.table import Table
from extract_rules.models.column_types import Storage
from extract_rules.models.estimators import Parts, inputs_of
from extract_rules.trees.link import Numbers
from extract_rules.wording import reason


@dataclass(frozen=True, eq=False)
class Original:
    """Maps rows to class indices, or to numbers if there are no classes."""

    parts: Parts
    names: tuple[str, ...]
    """Our name for each raw column."""
    storage: Mapping[int, Storage]
    classes: tuple[Value, ...]
    sparse: bool = False
    dtypes: Mapping[str, np.dtype[Any]] = field(default_factory=dict)
    """Number types other than float64 in which to hand over some columns."""

    def __call__(self, rows: Table) -> NDArray[Any]:
        return self.on_inputs(partial(self._inputs, rows))

    def on_inputs(self, make: Callable[[], Any]) -> NDArray[Any]:
        """The same for a frame or matrix in the estimator's own form, which `make` returns."""
        with _asking("predict"):
            answers = self._ask(self.parts.importer.predict, make())
            if not self.classes:
                return answers.reshape(len(answers))
            index = {label: position for position, label in enumerate(self.classes)}
            return np.array([index[label] for label in answers.tolist()], dtype=np.intp)

    def outputs(self, rows: Table) -> Numbers:
        """A column for each class's probability, or one for a regressor's prediction."""
        return self.outputs_on_inputs(partial(self._inputs, rows))

    def outputs_on_inputs(self, make: Callable[[], Any]) -> Numbers:
        if not self.classes:
            return self.on_inputs(make)[:, np.newaxis]
        with _asking("predict_proba"):
            return self._ask(self.parts.importer.probabilities, make())

    def _inputs(self, rows: Table) -> Any:
        columns = [
            self.storage.get(source, Storage()).stored(rows, name)
            for source, name in enumerate(self.names)
        ]
        for source, name in enumerate(self.names):
            if name in self.dtypes and columns[source].dtype == np.float64:
                columns[source] = columns[source].astype(self.dtypes[name])
        if self.parts.names is None and all(isinstance(c, np.ndarray) for c in columns):
            from scipy.sparse import csr_array

            return csr_array(np.column_stack(columns)) if self.sparse else np.column_stack(columns)
        import pandas as pd

        labels = self.parts.names or range(len(columns))
        series = (pd.Series(column, dtype=column.dtype) for column in columns)
        return pd.DataFrame(dict(zip(labels, series, strict=True)))

    def _as_configured(self) -> AbstractContextManager[Any]:
        """A pickle does not keep `set_config`, but a last step with names was handed frames."""
        if not self.parts.steps or inputs_of(self.parts.final)[1] is None:
            return nullcontext()
        from sklearn import config_context

        configured: AbstractContextManager[Any] = config_context(transform_output="pandas")
        return configured

    def _ask(self, method: Callable[[Any, Any], Any], inputs: Any) -> NDArray[Any]:
        with self._as_configured():
            for _, step in self.parts.steps:
                inputs = step.transform(inputs)
        return np.asarray(method(self.parts.final, inputs))


@contextmanager
def _asking(method: str) -> Iterator[None]:
    """On one thread, because sums in another order can break a tie."""
    from joblib import parallel_config

    try:
        with silenced(), np.errstate(all="ignore"), parallel_config(backend="sequential"):
            yield
    except Exception as error:
        raise InputError(
            f"the model's own {method} fails ({reason(error)}): check the rows, and that the "
            "model's file is intact and from the installed version of its library"
        ) from error

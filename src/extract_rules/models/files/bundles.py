"""A model with what was saved beside it: its columns' names, and its classes' labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from extract_rules.logic.literals import Value
from extract_rules.models.libraries import importer_of


@dataclass(frozen=True, eq=False)
class Bundle:
    """It can be asked like the model, for one that cannot be read as trees."""

    model: Any
    names: tuple[str, ...] | None = None
    labels: tuple[Value, ...] | None = None

    def __getattr__(self, name: str) -> Any:
        if name == "feature_names_in_" and self.names:
            return np.array(self.names, dtype=object)
        if name == "classes_" and self.labels:
            return np.array(self.labels)
        if name == "predict_proba" and hasattr(self.model, name):
            return lambda rows: self.model.predict_proba(self._as_fitted(rows))
        if name in _HANDED_ON:
            return getattr(self.model, name)
        raise AttributeError(name)

    def predict(self, rows: Any) -> Any:
        answers = importer_of(self.model).predict(self.model, self._as_fitted(rows))
        return np.array(self.labels)[np.asarray(answers, dtype=np.intp)] if self.labels else answers

    def _as_fitted(self, rows: Any) -> Any:
        return np.asarray(rows) if self.names else rows


_HANDED_ON = ("feature_names_in_", "n_features_in_", "classes_", "__sklearn_tags__")

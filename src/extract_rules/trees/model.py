"""A loaded model: its trees, and what else its source knows."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.certificates import Certificate
from extract_rules.logic.table import Table
from extract_rules.logic.theory import Theory
from extract_rules.trees.ensemble import Ensemble


@dataclass(frozen=True, eq=False)
class Surrogacy:
    """How a learned tree relates to the black box that it stands in for."""

    certificate: Certificate | None
    examples: Table
    """The distinct inputs on which the black box was queried."""
    answers: NDArray[np.intp]
    """The index of the class that it gave each of them."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `load_model` returns. Pass it to any function that takes a model."""

    ensemble: Ensemble
    original: Callable[[Table], NDArray[np.intp]] | None = None
    """The source library's own `predict`, as class indices, to check the ensemble against."""
    theory: Theory = field(default_factory=Theory)
    """What the model's encoders or its declared domain guarantee about every input."""
    surrogacy: Surrogacy | None = None
    has_majority: bool = True
    """Whether each tree names a class, so that a hard vote makes sense. A booster's do not."""

    def __repr__(self) -> str:
        ensemble = self.ensemble
        return (
            f"<Model: {len(ensemble.trees)} trees, {len(ensemble.features)} features, "
            f"classes {list(ensemble.classes)}>"
        )

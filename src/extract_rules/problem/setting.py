"""Everything that the searches for all targets share."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.logic.features import Feature
from extract_rules.logic.literals import Literal
from extract_rules.logic.space import Assumptions
from extract_rules.logic.table import Table
from extract_rules.trees.ensemble import Ensemble
from extract_rules.trees.grid import Grid
from extract_rules.trees.joining import Joined, join
from extract_rules.trees.model import Model
from extract_rules.trees.predictor import Predictor
from extract_rules.trees.target import ClassTarget, Target


@dataclass(frozen=True, eq=False)
class Setting:
    """A model read under some assumptions, with the user's rows, if any."""

    model: Model
    assumptions: Assumptions
    rows: Table | None = None
    """They may have a column of answers, beside the features."""
    versus: Model | None = None
    """A second model, to compare with the first."""

    def __post_init__(self) -> None:
        if self.assumptions.vote == "hard" and not self.model.has_majority:
            raise InputError(
                "`vote='hard'` needs trees that each name a class, and a boosted model's trees "
                "do not: leave it out"
            )

    @cached_property
    def ensemble(self) -> Ensemble:
        """The trees of the model, or of both, under the vote that was asked for."""
        return self._voted(self.model) if self.joined is None else self.joined.ensemble

    @cached_property
    def joined(self) -> Joined | None:
        if self.versus is None:
            return None
        return join(self._voted(self.model), self._voted(self.versus))

    def _voted(self, model: Model) -> Ensemble:
        ensemble = model.ensemble
        return ensemble.with_hard_vote() if self.assumptions.vote == "hard" else ensemble

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.ensemble)

    @property
    def features(self) -> tuple[Feature, ...]:
        """The columns that a rule may read."""
        return self.ensemble.features

    @property
    def letters(self) -> tuple[Literal, ...]:
        """The tests that a rule may use, with their negations."""
        return self.ensemble.letters

    @property
    def grid(self) -> Grid:
        return self.ensemble.grid

    def class_target(self, index: int) -> ClassTarget:
        original = self.model.original if self.assumptions.vote == "model" else None
        return ClassTarget(self.predictor, index, original)

    @cached_property
    def cells(self) -> NDArray[np.int32]:
        """The rows on the grid; empty without rows."""
        if self.rows is None:
            return np.empty((0, len(self.grid.axes)), dtype=np.int32)
        return self.grid.cells(self.rows)

    def mask(self, target: Target) -> NDArray[np.bool_]:
        """The rows on which a target holds; empty without rows."""
        if target not in self._masks:
            self._masks[target] = np.zeros(0, bool) if self.rows is None else target.mask(self.rows)
        return self._masks[target]

    @cached_property
    def _masks(self) -> dict[Target, NDArray[np.bool_]]:
        return {}

    @cached_property
    def drawn(self) -> dict[int, tuple[Table, Table]]:
        """For each seed, the rows that were drawn from the trees' counts."""
        return {}

    @cached_property
    def may_be_missing(self) -> frozenset[str]:
        """The columns in which the whole space has missing values."""
        space = self.assumptions
        return frozenset(
            x.name for x in self.features if x.accepts_missing and space.has_gaps(x.name)
        )

    @cached_property
    def in_space(self) -> NDArray[np.bool_]:
        """The rows that a claim about every input speaks of."""
        if self.rows is None:
            return np.zeros(0, dtype=bool)
        return self.assumptions.contains(self.features, self.rows)

    def under(self, assumptions: Assumptions) -> Setting:
        """The same model and rows in another space, with all that was worked out for them."""
        if assumptions == self.assumptions:
            return self
        other = replace(self, assumptions=assumptions)
        if assumptions.vote == self.assumptions.vote:
            known = vars(self).keys() - vars(other).keys() - {"may_be_missing", "in_space", "drawn"}
            vars(other).update({name: vars(self)[name] for name in known})
        return other

    @cached_property
    def model_hash(self) -> str | None:
        """None for a black box, of which nothing but answers is known."""
        ensembles = [model.ensemble for model in (self.model, self.versus) if model is not None]
        if not all(ensemble.trees for ensemble in ensembles):
            return None
        return " versus ".join(ensemble.fingerprint() for ensemble in ensembles)

    @cached_property
    def rows_hash(self) -> str | None:
        return None if self.rows is None else self.rows.fingerprint()

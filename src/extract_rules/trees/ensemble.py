"""Trees with their letters and their vote, free of any library's conventions."""

from __future__ import annotations

import hashlib
import typing
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.features import Feature
from extract_rules.logic.literals import Literal, Value
from extract_rules.trees.grid import Grid
from extract_rules.trees.link import Link
from extract_rules.trees.vote import Vote

LEAF = -1


@dataclass(frozen=True, eq=False)
class Tree:
    """A binary tree as arrays over its nodes. Node 0 is the root; children follow their parent."""

    letter: NDArray[np.int32]
    """The node's test, as an index into the ensemble's letters, or LEAF."""
    yes: NDArray[np.int32]
    no: NDArray[np.int32]
    scores: NDArray[np.float64]
    """What a leaf adds to each class, as nodes × classes."""
    samples: NDArray[np.float64]
    """The weight of the training rows that reached the node; zeros where that is not known."""


@dataclass(frozen=True)
class Counting:
    """What a training row adds to a tree's `samples`. For XGBoost it is the curvature of the loss,
    at the row's margin before that tree's round."""

    curvature: typing.Literal["constant", "logistic", "softmax", "exponential"] = "constant"
    rate: float = 1.0
    """Of an exponential."""
    trees_per_round: int = 1
    positive_weight: float = 1.0
    """What a row of the second class weighs."""
    doubt: str | None = None
    """Why the counts may not show how the training rows were spread."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A model made of trees. `letters` is its vocabulary: each distinct split, once.

    A regressor has no classes, and one total.
    """

    features: tuple[Feature, ...]
    classes: tuple[Value, ...]
    letters: tuple[Literal, ...]
    trees: tuple[Tree, ...]
    vote: Vote
    link: Link = Link()
    counting: Counting = Counting()

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.features, self.letters)

    @property
    def roots(self) -> NDArray[np.intp]:
        """Where each tree starts when their nodes are laid end to end."""
        return np.cumsum([0, *(len(tree.letter) for tree in self.trees)])[:-1]

    def totals_at(self, leaves: Sequence[int]) -> NDArray[np.float64]:
        """The model's totals, as one row, when each tree reaches the given leaf."""
        return self.vote.totals_at(t.scores[x] for t, x in zip(self.trees, leaves, strict=True))

    def with_hard_vote(self) -> Ensemble:
        """Simple majority: a vote for each tree's own best class, ties to the first class."""
        ballots = np.eye(len(self.classes))
        trees = tuple(replace(t, scores=ballots[t.scores.argmax(axis=1)]) for t in self.trees)
        link = Link(refusal="a hard vote has no probabilities")
        return replace(self, trees=trees, vote=Vote((0.0,) * len(self.classes)), link=link)

    def fingerprint(self) -> str:
        """A hash of what the ensemble computes from, the same for a file and a model in memory."""
        vote = self.vote
        # Saved rules hold this hash, so the header may contain only plain values, whose `repr`s
        # stay as they are. `Linear` and `Function` must keep their names and fields.
        header = (
            [(feature.name, feature.categories) for feature in self.features],
            self.classes,
            [(x.feature, x.op, x.value, x.missing) for x in self.letters],
            (vote.base, vote.divisor, vote.precision, vote.ties),
        )
        digest = hashlib.sha256(repr(header).encode())
        if not self.classes:
            digest.update(repr([tuple(step) for step in self.link.curves[0].steps]).encode())
        for tree in self.trees:
            for array in (tree.letter, tree.yes, tree.no, tree.scores[tree.letter == LEAF]):
                digest.update(array.tobytes())
        return f"sha256:{digest.hexdigest()}"

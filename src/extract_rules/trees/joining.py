"""Two models as one ensemble, whose totals are those of the first and then those of the second."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import And, Or
from extract_rules.logic.literals import Literal
from extract_rules.logic.table import Table
from extract_rules.logic.theory import Statement, Theory
from extract_rules.trees.ensemble import LEAF, Ensemble, Tree
from extract_rules.trees.vote import Vote
from extract_rules.wording import name_text, quoted, value_text

if TYPE_CHECKING:
    from rule_solvers.kernels.forest import PackedForest


@dataclass(frozen=True, kw_only=True)
class JoinedVote(Vote):
    """Each model adds up its own scores in its own arithmetic. The other's trees give it zeros."""

    votes: tuple[Vote, Vote]

    def totals(self, forest: PackedForest, cells: NDArray[np.int32]) -> NDArray[np.float64]:
        return self._each_its_own([vote.totals(forest, cells) for vote in self._widened()])

    def totals_at(self, leaves: Iterable[NDArray[np.float64]]) -> NDArray[np.float64]:
        reached = list(leaves)
        return self._each_its_own([vote.totals_at(reached) for vote in self._widened()])

    def _widened(self) -> list[Vote]:
        return [replace(vote, base=self.base) for vote in self.votes]

    def _each_its_own(self, totals: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
        width = len(self.votes[0].base)
        return np.hstack([totals[0][:, :width], totals[1][:, width:]])


@dataclass(frozen=True, eq=False)
class Joined:
    ensemble: Ensemble
    places: tuple[list[int], list[int]]
    """For each model, where each of its trees is in the ensemble."""
    width: int
    """How many of the totals are the first model's."""

    @property
    def is_one_model_twice(self) -> bool:
        """Whether both have the same totals on every input, and read a class from them alike."""
        vote, width = self.ensemble.vote, self.width
        assert isinstance(vote, JoinedVote)
        if vote.votes[0] != vote.votes[1] or self.places[0] != self.places[1]:
            return False
        scores = np.concatenate([tree.scores[tree.letter == LEAF] for tree in self.ensemble.trees])
        return bool(np.array_equal(scores[:, :width], scores[:, width:]))

    def nodes(self, side: int) -> NDArray[np.intp]:
        """Where the nodes of one model's trees, laid end to end, are among the ensemble's."""
        roots, trees = self.ensemble.roots, self.ensemble.trees
        return np.concatenate(
            [roots[place] + np.arange(len(trees[place].letter)) for place in self.places[side]]
        )


def join(first: Ensemble, second: Ensemble) -> Joined:
    """Trees with the same splits become one, so that what the models share cancels in a bound.

    Each model's trees keep their order, on which its rounding depends.
    """
    letters = {x: i for i, x in enumerate(dict.fromkeys(first.letters + second.letters))}
    width, both = len(first.vote.base), first.vote.base + second.vote.base
    ours = _widened(first, letters, 0, len(both) - width)
    theirs = _widened(second, letters, width, 0)
    matcher = SequenceMatcher(None, [*map(_splits, ours)], [*map(_splits, theirs)], autojunk=False)
    trees: list[Tree] = []
    places: tuple[list[int], list[int]] = ([], [])
    for kind, start, stop, other_start, other_stop in matcher.get_opcodes():
        own, other = ours[start:stop], theirs[other_start:other_stop]
        places[0].extend(range(len(trees), len(trees) + len(own)))
        if kind == "equal":
            pairs = zip(own, other, strict=True)
            other = [replace(tree, scores=tree.scores + twin.scores) for tree, twin in pairs]
        else:
            trees += own
        places[1].extend(range(len(trees), len(trees) + len(other)))
        trees += other
    precision = min(first.vote.precision, second.vote.precision)
    vote = JoinedVote(both, precision=precision, votes=(first.vote, second.vote))
    features = _features(first.features, second.features)
    return Joined(Ensemble(features, (), tuple(letters), tuple(trees), vote), places, width)


def _widened(model: Ensemble, letters: dict[Literal, int], before: int, after: int) -> list[Tree]:
    # LEAF indexes the last entry.
    renumbered = np.array([*(letters[letter] for letter in model.letters), LEAF], dtype=np.int32)
    return [
        replace(x, letter=renumbered[x.letter], scores=np.pad(x.scores, [(0, 0), (before, after)]))
        for x in model.trees
    ]


def _splits(tree: Tree) -> bytes:
    return np.concatenate([tree.letter, tree.yes, tree.no]).tobytes()


def _features(first: Sequence[Feature], second: Sequence[Feature]) -> tuple[Feature, ...]:
    found = {feature.name: feature for feature in first}
    for feature in second:
        found[feature.name] = _shared(found.get(feature.name, feature), feature)
    return tuple(found.values())


def _shared(one: Feature, other: Feature) -> Feature:
    categories = tuple(dict.fromkeys((*(one.categories or ()), *(other.categories or ()))))
    is_numeric = one.categories is None or other.categories is None
    if is_numeric and any(isinstance(category, str) for category in categories):
        raise InputError(
            f"one model reads {quoted(one.name)} as text and the other as numbers, so no row suits "
            "both: put the encoder in the second one's Pipeline, or rename its column"
        )
    if one.marker != other.marker:
        raise InputError(
            f"the models take different numbers for a missing {quoted(one.name)}: fit both with "
            "the same marker, or with NaN"
        )
    return Feature(
        one.name,
        None if is_numeric else categories,
        one.accepts_missing and other.accepts_missing,
        one.accepts_unknown and other.accepts_unknown,
        as_seen=one.as_seen if one.as_seen is other.as_seen else None,
        absent_is_missing=one.absent_is_missing and other.absent_is_missing,
        is_complete=one.is_complete and other.is_complete,
        learnt_gaps=one.learnt_gaps or other.learnt_gaps,
        marker=one.marker,
        missing_is=one.missing_is or other.missing_is,
        dummy_of=one.dummy_of,
    )


def shared_theory(first: Sequence[Feature], second: Sequence[Feature]) -> Theory:
    """What makes an input one that both models take, and the same input to both."""
    features = {feature.name: feature for feature in _features(first, second)}
    statements = []
    for feature in (*first, *second):
        known = feature.categories
        shared = features[feature.name].categories or ()
        if known and not feature.accepts_unknown and set(known) != set(shared):
            text = f"{name_text(feature.name)} in {{{', '.join(map(value_text, known))}}}"
            statements.append(Statement(text, Literal(feature.name, "in", known, missing=True)))
    for ours, theirs in ((first, second), (second, first)):
        only_theirs = {feature.name for feature in theirs} - {feature.name for feature in ours}
        statements += (x for feature in ours for x in _dummy_links(feature, only_theirs))
    return Theory(tuple(statements))


def _dummy_links(feature: Feature, columns: set[str]) -> Iterator[Statement]:
    """One model may read a column of text, and the other what `get_dummies` makes of it."""
    for category in feature.categories or ():
        if (dummy := f"{feature.name}_{category}") in columns:
            has = Literal(feature.name, "==", category)
            on, off = Literal(dummy, "==", 1.0), Literal(dummy, "==", 0.0)
            text = f"{name_text(dummy)} stands for {name_text(feature.name)} = "
            formula = Or((And((has, on)), And((has.negated(), off))))
            yield Statement(text + value_text(category), formula)


def as_read_by(features: Sequence[Feature], rows: Table) -> Table:
    """The rows with categories again in the columns that only the other model takes for numbers."""
    columns = {}
    for feature in features:
        if feature.categories is not None and rows.columns[feature.name].dtype != object:
            known, numbers = {x: x for x in feature.categories}, rows.columns[feature.name].tolist()
            values = [None if x != x else known.get(x, x) for x in numbers]
            columns[feature.name] = np.array(values, dtype=object)
    return Table({**rows.columns, **columns}, len(rows)) if columns else rows

"""An estimator's splits, on the columns that it receives, become letters on the raw columns."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.features import Feature
from extract_rules.logic.literals import Literal
from extract_rules.models.interval_splits import without_bands
from extract_rules.models.pipelines.columns import UNKNOWN, Column, RefusedValueError
from extract_rules.models.splits import (
    SplitForest,
    SplitTree,
    broken_tree,
    check_forest_size,
    reachable_nodes,
)
from extract_rules.trees.ensemble import LEAF, Ensemble, Tree

ALWAYS = -2
"""In place of a letter: a split that sends every raw input the same way."""


class LetterTable:
    """Numbers the distinct letters."""

    def __init__(self) -> None:
        self.index: dict[Literal, int] = {}

    def add(self, letter: Literal | None) -> int:
        return ALWAYS if letter is None else self.index.setdefault(letter, len(self.index))


def assemble(forest: SplitForest, features: Mapping[int, Feature]) -> Ensemble:
    """The ensemble over `features`, which are keyed by their place in the raw table."""
    check_forest_size(sum(len(tree.left) for tree in forest.trees), len(forest.vote.base))
    if not forest.trees:
        raise broken_tree("there are no trees at all")
    trees = [_reachable_part(tree, len(forest.columns)) for tree in forest.trees]
    trees, columns = without_bands(trees, forest.columns, features)
    vocabulary = LetterTable()
    letter, yes_is_left = _letters_of_nodes(trees, columns, features, vocabulary)
    bounds = np.cumsum([len(tree.left) for tree in trees])[:-1]
    parts = zip(trees, np.split(letter, bounds), np.split(yes_is_left, bounds), strict=True)
    built = [_tree(*part) for part in parts]
    letters, built = _used_letters(list(vocabulary.index), built)
    return Ensemble(
        tuple(features.values()),
        forest.classes,
        letters,
        tuple(built),
        forest.vote,
        forest.link,
        forest.counting,
    )


def _reachable_part(tree: SplitTree, width: int) -> SplitTree:
    """The tree without the nodes that pruning left behind, and with parents first."""
    order = reachable_nodes(tree.left, tree.right, tree.column, width)
    leaves = tree.left[order] < 0
    if (
        np.isnan(tree.edge[order[~leaves]]).any()
        or not np.isfinite(tree.scores[order[leaves]]).all()
    ):
        raise broken_tree("a threshold or a leaf is not a number")
    splits = order[~leaves]
    if len(order) == len(tree.left) and (np.minimum(tree.left, tree.right)[splits] > splits).all():
        return tree
    place = np.full(len(tree.left), -1)
    place[order] = np.arange(len(order))
    left, right = (
        np.where(leaves, -1, place[np.where(leaves, 0, side[order])])
        for side in (tree.left, tree.right)
    )
    column, edge, missing_left = tree.column[order], tree.edge[order], tree.missing_left[order]
    scores, samples = tree.scores[order], tree.samples[order]
    codes = {int(place[node]): test for node, test in tree.left_codes.items() if place[node] >= 0}
    return SplitTree(left, right, column, edge, missing_left, scores, samples, codes)


def _letters_of_nodes(
    trees: Sequence[SplitTree],
    columns: Sequence[Column],
    features: Mapping[int, Feature],
    vocabulary: LetterTable,
) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """For the nodes of all trees in a row: the letter, and whether it holds on the left."""
    column = np.concatenate([np.where(tree.left < 0, -1, tree.column) for tree in trees])
    edge = np.concatenate([tree.edge for tree in trees])
    missing_left = np.concatenate([tree.missing_left for tree in trees])
    roots = np.cumsum([0, *(len(tree.left) for tree in trees)]).tolist()
    left_codes = {
        root + node: test
        for tree, root in zip(trees, roots, strict=False)
        for node, test in tree.left_codes.items()
    }
    letter = np.full(len(column), LEAF, dtype=np.int32)
    yes_is_left = np.ones(len(column), dtype=bool)
    order = np.argsort(column, kind="stable")
    starts = np.searchsorted(column[order], np.arange(len(columns) + 1))
    for position in np.flatnonzero(np.diff(starts)).tolist():
        nodes = order[starts[position] : starts[position + 1]]
        source = columns[position]
        feature = features[source.source]
        if feature.categories is None:
            found, which = _numeric_letters(feature, source, edge[nodes], missing_left[nodes])
        else:
            tests = [left_codes.get(node) for node in nodes.tolist()]
            found, which = _category_letters(
                feature, source, edge[nodes], missing_left[nodes], tests
            )
        letter[nodes] = np.array([vocabulary.add(x) for x, _ in found])[which]
        yes_is_left[nodes] = np.array([on_left for _, on_left in found])[which]
    return letter, yes_is_left


def _goes_left(
    value: float, edges: NDArray[np.float64], missing_left: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Where each of some splits sends one value."""
    return missing_left if math.isnan(value) else value <= edges


def _numeric_letters(
    feature: Feature, column: Column, edges: NDArray[np.float64], missing_left: NDArray[np.bool_]
) -> tuple[list[tuple[Literal | None, bool]], NDArray[np.intp]]:
    """The distinct letters of some splits on one column, and which of them each split has."""
    distinct, place = np.unique(edges, return_inverse=True)
    raw = (column.raw_edges(distinct) + 0.0).tolist()
    gap_left = np.zeros(len(edges), dtype=bool)
    if feature.accepts_missing:
        gap_left = _goes_left(column.on_value(math.nan), edges, missing_left)
    keys, which = np.unique(2 * place + gap_left, return_inverse=True)
    found = [_threshold_letter(feature, raw[key // 2], key % 2 == 1) for key in keys.tolist()]
    return found, which


def _threshold_letter(feature: Feature, edge: float, gap_left: bool) -> tuple[Literal | None, bool]:
    """The letter for a raw edge, or None if it is constant, and whether it holds on the left."""
    if math.isfinite(edge):
        return Literal(feature.name, "<=", edge, gap_left), True
    numbers_left = edge > 0
    if gap_left == numbers_left or not feature.accepts_missing:
        return None, numbers_left
    return Literal(feature.name, "present"), numbers_left


def _category_letters(
    feature: Feature,
    column: Column,
    edges: NDArray[np.float64],
    missing_left: NDArray[np.bool_],
    tests: Sequence[Callable[[float], bool] | None],
) -> tuple[list[tuple[Literal | None, bool]], NDArray[np.intp]]:
    values = [_encoded(column, value) for value in (*(feature.categories or ()), UNKNOWN, math.nan)]
    codes, place = np.unique(values, return_inverse=True)
    left = np.column_stack([_goes_left(code, edges, missing_left) for code in codes.tolist()])
    known = ~np.isnan(codes)
    for node, test in enumerate(tests):
        if test is not None:
            left[node, known] = [test(code) for code in codes[known].tolist()]
    patterns, which = np.unique(left, axis=0, return_inverse=True)
    return [_set_letter(feature, pattern[place]) for pattern in patterns], which.ravel()


def _encoded(column: Column, value: object) -> float:
    """The number that the estimator receives. For a value that is refused, any number will do."""
    try:
        encoded = column.on_value(value)
    except RefusedValueError:
        return 0.0
    return 0.0 if encoded is UNKNOWN else float(encoded)


def _set_letter(feature: Feature, left: NDArray[np.bool_]) -> tuple[Literal | None, bool]:
    """The letter that parts the categories, then an unknown one, then a gap, as `left` does."""
    categories = feature.categories or ()
    known, unknown_left, gap_left = left[:-2], bool(left[-2]), bool(left[-1])
    if feature.accepts_unknown:
        # A list cannot name the unknown categories, so it names the side that they do not take.
        side = not unknown_left
    else:
        surplus = 2 * int(known.sum()) - len(known)
        side = surplus < 0 if surplus else bool(known[0])
    members = tuple(value for value, goes in zip(categories, known, strict=True) if goes == side)
    gap_holds = feature.accepts_missing and gap_left == side
    if not members:
        return (Literal(feature.name, "present") if gap_holds else None), not side
    if len(members) == 1:
        return Literal(feature.name, "==", members[0], gap_holds), side
    return Literal(feature.name, "in", members, gap_holds), side


def _tree(tree: SplitTree, letter: NDArray[np.int32], yes_is_left: NDArray[np.bool_]) -> Tree:
    leaf = letter == LEAF
    yes = np.where(leaf, LEAF, np.where(yes_is_left, tree.left, tree.right)).astype(np.int32)
    no = np.where(leaf, LEAF, np.where(yes_is_left, tree.right, tree.left)).astype(np.int32)
    built = Tree(letter, yes, no, tree.scores, tree.samples)
    return _without_constant_splits(built) if (letter == ALWAYS).any() else built


def _without_constant_splits(tree: Tree) -> Tree:
    """The tree with each ALWAYS node replaced by its `yes` child."""
    stand_in = np.arange(len(tree.letter))
    for node in np.flatnonzero(tree.letter == ALWAYS)[::-1]:
        stand_in[node] = stand_in[tree.yes[node]]
    levels = [stand_in[:1]]
    while len(splits := levels[-1][tree.letter[levels[-1]] != LEAF]):
        levels.append(stand_in[np.concatenate([tree.yes[splits], tree.no[splits]])])
    kept = np.sort(np.concatenate(levels))
    leaf = tree.letter[kept] == LEAF
    yes, no = (
        np.where(leaf, LEAF, np.searchsorted(kept, stand_in[side[kept]])).astype(np.int32)
        for side in (tree.yes, tree.no)
    )
    return Tree(tree.letter[kept], yes, no, tree.scores[kept], tree.samples[kept])


def _used_letters(
    letters: list[Literal], trees: list[Tree]
) -> tuple[tuple[Literal, ...], list[Tree]]:
    """Drop the letters that only pruned nodes had."""
    used = np.zeros(len(letters) + 1, dtype=bool)
    for tree in trees:
        used[tree.letter] = True
    if used[:-1].all():
        return tuple(letters), trees
    place = np.append(np.cumsum(used[:-1]) - 1, LEAF).astype(np.int32)
    kept = tuple(letter for letter, is_used in zip(letters, used, strict=False) if is_used)
    return kept, [replace(tree, letter=place[tree.letter]) for tree in trees]

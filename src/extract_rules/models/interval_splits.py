"""Splits that are not one threshold on the raw column.

Some numbers may go where a missing value goes: 0 or -999 if they stand for one, or negative ones
behind a logarithm. A dummy of a bin picks an interval, and rounding can make a curve cross an edge
several times. Such a split is rewritten as a chain of thresholds, each with its copy of a subtree.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from extract_rules.logic.features import Feature
from extract_rules.models.pipelines.columns import Bend, Column, RefusedValueError
from extract_rules.models.splits import SplitTree, not_trees

MOST_NODES = 2_000_000


@dataclass(frozen=True)
class _Pieces:
    """A split as raw intervals (upper end, child), in order, and the child for a missing value."""

    source: int
    intervals: list[tuple[float, int]]
    gap_child: int | None


class _Interval(NamedTuple):
    """What a path has left possible for one raw column: (low, high], and perhaps a gap."""

    low: float = -math.inf
    high: float = math.inf
    gap: bool = True


def without_bands(
    trees: list[SplitTree], columns: Sequence[Column], features: Mapping[int, Feature]
) -> tuple[list[SplitTree], list[Column]]:
    """Equivalent trees, over the same columns followed by each raw column as it is."""
    pieces: list[dict[int, _Pieces]] = [{} for _ in trees]
    tested = np.concatenate([np.where(tree.left < 0, -1, tree.column) for tree in trees])
    edges = np.concatenate([tree.edge for tree in trees])
    roots = np.cumsum([0, *(len(tree.left) for tree in trees)])
    for place in np.unique(tested[tested >= 0]).tolist():
        column, feature = columns[place], features[columns[place].source]
        if feature.categories is not None:
            continue
        gap_cuts = column.gap_cuts()
        is_broken_up = bool(gap_cuts) or column.encodes_bins
        if not (is_broken_up or column.has(Bend)):
            continue
        nodes = np.flatnonzero(tested == place)
        distinct, which = np.unique(edges[nodes], return_inverse=True)
        cuts, seen = column.cuts(distinct), functools.cache(column.on_value)
        numbers = np.searchsorted(roots, nodes, side="right") - 1
        for number, node, edge in zip(
            numbers, (nodes - roots[numbers]).tolist(), which, strict=True
        ):
            if is_broken_up or len(cuts[edge]) > 1:
                child = functools.partial(_child, trees[number], node, seen)
                gap_child = child(math.nan) if feature.accepts_missing else None
                intervals = _intervals(cuts[edge] | gap_cuts, child, int(trees[number].left[node]))
                pieces[number][node] = _Pieces(column.source, intervals, gap_child)
    if not any(pieces):
        return trees, list(columns)
    rewritten: list[SplitTree] = []
    room = MOST_NODES
    for tree, its_pieces in zip(trees, pieces, strict=True):
        rewritten.append(_expanded(tree, its_pieces, len(columns), room) if its_pieces else tree)
        room -= len(rewritten[-1].left) - len(tree.left)
    return rewritten, [*columns, *(Column(source) for source in range(max(features) + 1))]


def _child(tree: SplitTree, node: int, seen: Callable[[float], float], raw: float) -> int | None:
    """Where a raw number goes, or None if the model raises an error on it."""
    try:
        value = seen(raw)
    except RefusedValueError:
        return None
    if math.isnan(value):
        left = tree.missing_left[node]
    else:
        left = tree.left_codes[node](value) if node in tree.left_codes else value <= tree.edge[node]
    return int(tree.left[node] if left else tree.right[node])


def _intervals(
    cuts: set[float], child: Callable[[float], int | None], default: int
) -> list[tuple[float, int]]:
    """Numbers that the model rejects join the next interval, or else the last."""
    ends = sorted(filter(math.isfinite, cuts))
    beyond = math.nextafter(ends[-1], math.inf) if ends else 1.0
    merged: list[tuple[float, int]] = []
    for end in (*ends, beyond):
        if (target := child(end)) is not None:
            if merged and merged[-1][1] == target:
                merged.pop()
            merged.append((end, target))
    return [*merged[:-1], (math.inf, merged[-1][1] if merged else default)]


def _expanded(tree: SplitTree, pieces: Mapping[int, _Pieces], width: int, room: int) -> SplitTree:
    """Copy the tree from the root down, leaving out what the path so far has made impossible."""
    pending: list[tuple[int, dict[int, _Interval]]] = [(0, {})]
    made: list[tuple[int, int, int, float, bool]] = []
    for node, ranges in pending:
        while node in pieces and (only := _only_child(pieces[node], ranges)) is not None:
            node = only
        first_child = len(pending)
        if node in pieces:
            source = pieces[node].source
            edge, gap_left, target, below, above = _first_cut(pieces[node], ranges)
            pending += [(target, {**ranges, source: below}), (node, {**ranges, source: above})]
            made.append((node, first_child, width + source, edge, gap_left))
        elif tree.left[node] >= 0:
            pending += [(int(tree.left[node]), ranges), (int(tree.right[node]), ranges)]
            made.append(
                (node, first_child, tree.column[node], tree.edge[node], tree.missing_left[node])
            )
        else:
            made.append((node, -1, 0, 0.0, False))
        if len(pending) > room + len(tree.left):
            raise not_trees(
                "the model's splits pick intervals of a raw column, such as a bin or the numbers "
                f"that count as missing, and writing them out needs over {MOST_NODES:,} nodes"
            )
    origin, left, column, edges, missing_left = (np.array(part) for part in zip(*made, strict=True))
    codes = {
        new: tree.left_codes[old] for new, (old, *_) in enumerate(made) if old in tree.left_codes
    }
    right = np.where(left < 0, -1, left + 1)
    samples = tree.samples[origin] / np.bincount(origin)[origin]
    return SplitTree(left, right, column, edges, missing_left, tree.scores[origin], samples, codes)


def _possible(pieces: _Pieces, known: _Interval) -> list[tuple[float, int]]:
    lows = [-math.inf, *(high for high, _ in pieces.intervals)]
    pairs = zip(lows, pieces.intervals, strict=False)
    return [piece for low, piece in pairs if max(low, known.low) < min(piece[0], known.high)]


def _only_child(pieces: _Pieces, ranges: Mapping[int, _Interval]) -> int | None:
    known = ranges.get(pieces.source, _Interval())
    children = {child for _, child in _possible(pieces, known)}
    if known.gap and pieces.gap_child is not None:
        children.add(pieces.gap_child)
    return children.pop() if len(children) == 1 else None


def _first_cut(
    pieces: _Pieces, ranges: Mapping[int, _Interval]
) -> tuple[float, bool, int, _Interval, _Interval]:
    """The lowest possible interval: its edge, whether gaps join it, its child, and both ranges."""
    known = ranges.get(pieces.source, _Interval())
    possible = _possible(pieces, known)
    edge, child = possible[0]
    if len(possible) == 1:
        edge = math.inf
    gap_left = known.gap and pieces.gap_child == child
    below = _Interval(known.low, min(edge, known.high), gap_left)
    return edge, gap_left, child, below, _Interval(edge, known.high, known.gap and not gap_left)

"""Where a function of one float64 passes some edges.

Inverting it would be off by a rounding, so these search the floats themselves. A float's *rank* is
its place among all floats.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Ranks: TypeAlias = NDArray[np.int64]
Function: TypeAlias = Callable[[Floats], Floats]

_SIGN = np.int64(-(2**63))
_ENDS = np.array([-np.finfo(np.float64).max, np.finfo(np.float64).max])
_DISTANCES = np.union1d(np.arange(128), np.geomspace(128, 2**44, 420).astype(np.int64))
_AROUND = np.union1d(-_DISTANCES, _DISTANCES)
"""Every float nearby, and beyond those a step of 6% in the distance.

Rounding reverses only outputs that are a few floats apart. Where one output stands for a long run
of inputs, these steps still meet each of the 16 nearest runs.
"""
_MOST_ROUNDS = 8
_EDGES_AT_ONCE = 512


def last_at_most(function: Function, edges: Floats) -> Floats:
    """For each edge, the last float that a rising function keeps at or below it, or else ±inf."""
    low, high = (np.full(len(edges), rank) for rank in _ranks(_ENDS))
    least, most = function(_ENDS)
    found = _floats(_bisected(function, edges, low, high))
    return np.where(most <= edges, np.inf, np.where(least > edges, -np.inf, found))


def crossings(
    function: Function, edges: Floats, knots: Floats | None
) -> tuple[NDArray[np.intp], Floats]:
    """Each float after which a function changes sides of an edge, with the edge's index.

    The function rises but for its rounding. If it has `knots`, it never falls between two of them.
    """
    indices, found = [np.zeros(0, dtype=np.intp)], [np.zeros(0, dtype=np.int64)]
    for start in range(0, len(edges), _EDGES_AT_ONCE):
        some = edges[start : start + _EDGES_AT_ONCE]
        if knots is None:
            which, ranks = _near_one_another(function, some)
        else:
            which, ranks = _among(function, some, _ranks(np.union1d(beside(knots), _ENDS)))
        indices.append(start + which)
        found.append(ranks)
    return np.concatenate(indices), _floats(np.concatenate(found))


def beside(values: Floats) -> Floats:
    """The values and the floats next to them."""
    return np.concatenate([np.nextafter(values, -np.inf), values, np.nextafter(values, np.inf)])


def _near_one_another(function: Function, edges: Floats) -> tuple[NDArray[np.intp], Ranks]:
    """Find one crossing of each edge, and look around every new one until no more turn up."""
    first = last_at_most(function, edges)
    finite = np.flatnonzero(np.isfinite(first))
    new = set(zip(finite.tolist(), _ranks(first[finite]).tolist(), strict=True))
    known = set(new)
    for _ in range(_MOST_ROUNDS):
        if not new:
            pairs = np.array(sorted(known), dtype=np.int64).reshape(-1, 2)
            return pairs[:, 0], pairs[:, 1]
        if len(new) > 64 * len(edges):
            break
        which, centres = np.array(list(new), dtype=np.int64).T
        points = np.clip(centres[:, np.newaxis] + _AROUND, *_ranks(_ENDS))
        row, ranks = _among(function, edges[which], points)
        new = set(zip(which[row].tolist(), ranks.tolist(), strict=True)) - known
        known |= new
    raise InputError(
        "a step's rounding reorders too many numbers around a threshold to write it exactly in "
        "raw units: pass the last step and its own inputs"
    )


def _among(function: Function, edges: Floats, points: Ranks) -> tuple[NDArray[np.intp], Ranks]:
    """The crossings between ascending points, of which there is one row, or a row for each edge."""
    below = function(_floats(points.ravel())).reshape(points.shape) <= edges[:, np.newaxis]
    row, place = np.nonzero(below[:, 1:] != below[:, :-1])
    points = np.broadcast_to(points, below.shape)
    return row, _bisected(function, edges[row], points[row, place], points[row, place + 1])


def _bisected(function: Function, edges: Floats, low: Ranks, high: Ranks) -> Ranks:
    """The rank of a float that is on the same side of its edge as `low`, while the next is not."""
    side = function(_floats(low)) <= edges
    while (low + 1 < high).any():
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        same = (function(_floats(middle)) <= edges) == side
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return low


def _ranks(values: Floats) -> Ranks:
    return _flip(values.view(np.int64))


def _floats(ranks: Ranks) -> Floats:
    return _flip(ranks).view(np.float64)


def _flip(bits: Ranks) -> Ranks:
    """Turn float64 bit patterns into integers in the same order, and back again."""
    return np.where(bits < 0, _SIGN - bits, bits)

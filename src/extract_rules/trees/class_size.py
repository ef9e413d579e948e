"""How large a model's own class formula is, counted without writing it out.

All counts are logarithms to base ten, since a hundred trees take them past any float.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from extract_rules.trees.ensemble import LEAF, Ensemble, Tree


def class_formula_log10(ensemble: Ensemble, label: int, *, paper: bool = False) -> float | None:
    """An upper bound on the literals in the class formula, or None if it has none.

    It is exact for one tree. A term of a forest's formula takes at most one path from each tree;
    with `paper`, a path to the class from each tree of a bare majority. Terms that contradict
    themselves are counted too.
    """
    depths = _leaf_depths(ensemble.trees)
    needed = len(depths)
    if paper or needed == 1:
        needed = needed // 2 + 1
        depths = [
            depth[_leaf_classes(ensemble, tree, paper) == label]
            for depth, tree in zip(depths, ensemble.trees, strict=True)
        ]
    with np.errstate(divide="ignore"):
        paths = np.log([len(depth) for depth in depths])
        lengths = np.log([depth.sum() for depth in depths])
    if needed == len(depths) > 1 and not paper:
        total = paths.sum() + np.logaddexp.reduce(lengths - paths)
    else:
        total = _choosing(needed, paths, lengths)
    return float(total / np.log(10)) if np.isfinite(total) else None


def _choosing(needed: int, paths: NDArray[np.float64], lengths: NDArray[np.float64]) -> float:
    """The literals in all terms made of one path from each of `needed` trees."""
    terms, literals = np.full((2, needed + 1), -np.inf)
    terms[0] = 0.0
    for count, length in zip(paths, lengths, strict=True):
        added = np.logaddexp(literals[:-1] + count, terms[:-1] + length)
        literals[1:] = np.logaddexp(literals[1:], added)
        terms[1:] = np.logaddexp(terms[1:], terms[:-1] + count)
    return float(literals[needed])


def _leaf_classes(ensemble: Ensemble, tree: Tree, paper: bool) -> NDArray[np.intp]:
    scores = tree.scores[tree.letter == LEAF]
    if paper:
        return np.asarray(scores.argmax(axis=1))
    return ensemble.vote.winners(scores + np.array(ensemble.vote.base))


def _leaf_depths(trees: Sequence[Tree]) -> list[NDArray[np.int64]]:
    """Each tree's leaf depths, by pointer doubling over all of the trees at once."""
    sizes = [len(tree.letter) for tree in trees]
    roots = np.cumsum([0, *sizes])[:-1]
    offsets = np.repeat(roots, sizes)
    is_leaf = np.concatenate([tree.letter for tree in trees]) == LEAF
    splits = np.flatnonzero(~is_leaf)
    above = np.arange(len(is_leaf))
    for children in ([tree.yes for tree in trees], [tree.no for tree in trees]):
        above[(np.concatenate(children) + offsets)[splits]] = splits
    depth = (above != np.arange(len(above))).astype(np.int64)
    while (step := depth[above]).any():
        depth, above = depth + step, above[above]
    parts = zip(np.split(depth, roots[1:]), np.split(is_leaf, roots[1:]), strict=True)
    return [depths[leaves] for depths, leaves in parts]

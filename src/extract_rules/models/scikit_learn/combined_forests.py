"""One forest for what a wrapper makes of its members: a cut-off, the highest score, or a mean."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from extract_rules.models.pipelines.columns import Column, Required
from extract_rules.models.splits import (
    SplitForest,
    SplitTree,
    not_trees,
    one_class_scores,
    reachable_nodes,
)
from extract_rules.trees.link import Curve, CutOff, Link, Step
from extract_rules.trees.vote import Ties, Vote
from extract_rules.trees.wrapped_votes import CurveVote, CutOffVote, MeanVote, Member


def cut_at(forest: SplitForest, curve: Curve, cut_off: CutOff, chosen: int) -> SplitForest:
    """Two classes, of which `chosen` is predicted where the curve passes the cut-off."""
    _check_plain_sums([forest])
    low, high, above = curve.crossing(cut_off.is_high)
    # The total moves to the class that wins when it is high.
    source, place = curve.total, chosen if above else 1 - chosen
    least, most = _span(forest, source)
    low, high = (min(max(level, least - 1), most + 1) for level in (low, high))
    base = forest.vote.base[source]
    if base.is_integer() and all((leaves % 1 == 0).all() for leaves in _leaves(forest, source)):
        low, high = math.ceil(low), math.floor(high)
    level = np.dtype(forest.vote.precision).type(low)
    level = np.nextafter(level, np.inf, dtype=level.dtype) if float(level) < low else level
    vote = CutOffVote(
        (float(level), base) if place else (base, float(level)),
        precision=forest.vote.precision,
        ties="last" if place else "first",
        blur=0.0 if high < float(level) else high - float(level) + math.ulp(high),
        curve=replace(curve, total=place),
        cut_off=cut_off,
        chosen=chosen,
    )
    link, score = forest.link, forest.link.score
    if any(other.total != source for other in link.curves):
        link = Link(
            refusal="only the model inside the threshold classifier has exact probabilities"
        )
    link = replace(
        link,
        curves=tuple(replace(other, total=place) for other in link.curves),
        score=replace(score, total=place) if score and score.total == source else None,
    )
    trees = _moved(forest.trees, source, place, 2)
    return replace(forest, trees=trees, vote=vote, link=link, has_majority=False)


def highest_of(forests: list[SplitForest], scores: Link, *, first_wins_ties: bool) -> SplitForest:
    """A class for each two-class forest. `scores` has the same curve of each one's second total."""
    _check_plain_sums(forests)
    first, steps = forests[0].vote, scores.curves[0].steps
    if any(type(x.vote) is not Vote for x in forests):
        raise not_trees("the models that are compared are themselves wrapped")
    base = tuple(forest.vote.base[1] for forest in forests)
    ties: Ties = "first" if first_wins_ties else "last"
    if steps in ((), (Step("divide", first.divisor),)):
        vote = Vote(base, first.divisor, first.precision, ties)
    elif first.precision == "float32":
        vote = CurveVote(base, 1.0, "float32", ties, _sigmoid_blur(forests), link=scores)
    else:
        raise not_trees("the rounding of the scores that are compared is not known")
    placed = [replace(x, trees=_moved(x.trees, 1, k, len(base))) for k, x in enumerate(forests)]
    return _joined(placed, vote)


def _sigmoid_blur(forests: list[SplitForest]) -> float:
    """The widest lead that a float32 sigmoid can lose. It grows as the sigmoid flattens."""
    least, most = np.array([_span(forest, 1) for forest in forests]).T
    lost = 8 * float(np.finfo(np.float32).eps) * (1 + math.exp(min(np.sort(most)[-2], 50.0)))
    # Below about -87, every sigmoid is the same.
    return -math.log1p(-lost) if lost < 1 and least.max() > -80 else float(most.max() - least.min())


def mean_of(forests: list[SplitForest], weights: NDArray[np.float64]) -> SplitForest:
    """The weighted mean of models whose numbers are sums or means of their trees."""
    count = len(forests[0].vote.base)
    members, scaled, largest = [], [], 0.0
    for forest, weight in zip(forests, weights.tolist(), strict=True):
        divisor = forest.vote.divisor
        means = (Link.of_each(count, Step("divide", divisor)), Link.of_each(count))
        if forest.link not in means or type(forest.vote) is not Vote or weight < 0:
            raise not_trees("a mean of these models' outputs is not a sum of their trees")
        member = Member.of([tree.scores for tree in forest.trees], forest.vote, weight)
        members.append(member)
        trees = [replace(tree, scores=member.scale(tree.scores)) for tree in forest.trees]
        scaled.append(replace(forest, trees=trees))
        peaks = sum(float(np.abs(tree.scores).max()) for tree in forest.trees)
        largest += (peaks + max(map(abs, forest.vote.base))) / divisor * float(weights.max())
    base = np.sum([member.share(np.array(member.vote.base)) for member in members], axis=0)
    # Each tree and each member round a few times, in the model and in the scaled scores.
    roundings = 4 * sum(member.trees + 4 for member in members)
    divisor = float(weights.sum())
    blur = roundings * float(np.finfo(float).eps) * largest / divisor
    vote = MeanVote(tuple(base.tolist()), divisor, blur=blur, members=tuple(members))
    return replace(_joined(scaled, vote), link=Link.of_each(count, Step("divide", divisor)))


def _check_plain_sums(forests: list[SplitForest]) -> None:
    if any(isinstance(forest.vote, MeanVote) for forest in forests):
        raise not_trees("a mean of several models is not read exactly inside another wrapper")


def _leaves(forest: SplitForest, total: int) -> list[NDArray[np.float64]]:
    return [tree.scores[tree.left < 0, total] for tree in forest.trees]


def _span(forest: SplitForest, total: int) -> tuple[float, float]:
    """Bounds on a total, with room for its rounding."""
    leaves, base = _leaves(forest, total), forest.vote.base[total]
    size = abs(base) + sum(float(np.abs(x).max()) for x in leaves)
    error = (len(leaves) + 1) * float(np.finfo(forest.vote.precision).eps) * size
    least, most = sum(float(x.min()) for x in leaves), sum(float(x.max()) for x in leaves)
    return base + least - error, base + most + error


def _moved(trees: Sequence[SplitTree], source: int, place: int, count: int) -> list[SplitTree]:
    """The trees with one of their totals, in the given place among `count`."""
    return [replace(x, scores=one_class_scores(x.scores[:, source], place, count)) for x in trees]


def _joined(forests: list[SplitForest], vote: Vote) -> SplitForest:
    """All the trees, over all the columns."""
    places: dict[Column, int] = {}
    trees = []
    for forest in forests:
        checks = [] if forest.accepts_missing else [Required()]
        own = np.array([places.setdefault(x.then(*checks), len(places)) for x in forest.columns])
        for tree in forest.trees:
            reachable_nodes(tree.left, tree.right, tree.column, len(own))
            trees.append(replace(tree, column=own.take(tree.column, mode="clip")))
    is_single = all(forest.single_precision for forest in forests)
    return SplitForest(
        trees, list(places), (), vote, accepts_missing=True, single_precision=is_single
    )

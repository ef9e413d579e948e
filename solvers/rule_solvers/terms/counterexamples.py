"""Make one counterexample refute as many terms as it can.

The result is a *core*: a rank in each direction. A sound term must have a bound below one of them.
"""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from rule_solvers.clock import Clock, UndecidedError, check_time
from rule_solvers.reach.cells import Ints, Region
from rule_solvers.reach.point_finder import PointFinder
from rule_solvers.terms.language import TermLanguage

_WORK_PER_PROOF = 3_000_000
_NOISE = 0.5
_POINTS = 3
_MOST_FAILURES = 3
_FOR_INTERVALS = 0.9
"""The share of the margin that widening them may use."""
_LEAST_LOSS = 0.005
"""As a share of the margin: a part that seems to cost nothing may not be free beside others."""


def pulled(
    language: TermLanguage, unwanted: PointFinder, point: Ints, home: Ints, clock: Clock
) -> Ints:
    """A counterexample that shares as many columns with `home` as local search can make it."""
    search, random = unwanted.search_at(point), unwanted.random
    sizes, cells = np.diff(language.starts), np.arange(len(language.possible))
    own, its = np.repeat(point, sizes), np.repeat(home, sizes)
    same_side = np.repeat(language.is_ordered, sizes) & ((cells - its) * (own - its) > 0)
    allowed = language.possible & (same_side | (cells == own) | (cells == its))
    noise = np.exp(_NOISE * random.normal(size=len(point)))
    best = tried = point
    is_hasty = True
    while not clock.expired:
        moving = tried[None].copy()
        margins, changes = search.climb(
            allowed & (np.repeat(tried != home, sizes) | (cells == its)), moving
        )
        if margins[0] >= 0:
            best, margin, losses = moving[0], margins[0], -changes[0, home]
        elif is_hasty and tried is not point:
            is_hasty = False
        else:
            break
        movable = np.flatnonzero((best != home) & (losses <= margin))
        if not len(movable):
            break
        movable = movable[np.argsort((losses * noise)[movable], kind="stable")]
        # Losses roughly add up, so several columns can go home at once while there is room.
        count = np.count_nonzero(np.cumsum(losses[movable]) <= margin / 2) if is_hasty else 0
        tried = best.copy()
        tried[movable[: max(count, 1)]] = home[movable[: max(count, 1)]]
    return best if unwanted.accepts(best) else point


def opposite_region(
    language: TermLanguage, wanted: PointFinder, term: Ints, point: Ints, clock: Clock
) -> Region | None:
    """A region around a counterexample to `term`, proved to have no wanted point.

    It is an interval on each ordered column, and elsewhere a whole component or one cell. So a
    satisfiable term whose literals each meet the region holds at some possible point in it.
    """
    finder, sizes = wanted.relaxed_at(point), np.diff(language.starts)
    column = np.repeat(np.arange(len(point)), sizes)
    cells, is_ordered = np.arange(len(column)), language.is_ordered[column]
    # The parts that can be added: each side of the point, or a component.
    parts = 2 * language.components[column] + (is_ordered & (cells > point[column]))
    region: Region = cells == point[column]
    margins, changes = finder.profile(region, 1)
    if margins.max() >= 0:
        return None
    bounds = np.bincount(language.columns[language.bounded(term)], minlength=len(point))
    room = np.where(bounds > 1, -margins.max() * _FOR_INTERVALS / max((bounds > 1).sum(), 1), 0)
    is_dear = changes[margins.argmax(), :-1] > room[column]
    runs = np.cumsum(is_dear)
    is_near = is_ordered & ~is_dear & (runs == runs[point][column])
    # An interval can slip between two regions, so its column is widened first.
    grown = [region, region | (is_near & (bounds > 1)[column]), region | is_near]
    noise = np.exp(_NOISE * finder.random.normal(size=parts.max() + 1))
    is_open, failures = np.ones(len(noise), dtype=bool), 0
    while grown:
        check_time(clock)
        region = grown[-1] & language.possible
        margins, changes = finder.profile(region, _POINTS)
        margin, outside = margins.max(), np.flatnonzero(language.possible & ~region)
        if margin < 0 and failures < _MOST_FAILURES:
            losses = np.full(len(noise), -1, dtype=np.int64)
            worst = (margins[:, None] - margin + changes[:, outside]).max(axis=0)
            np.maximum.at(losses, parts[outside], np.maximum(worst, 0))
            order = np.flatnonzero(is_open & (losses >= 0) & (losses < -margin))
            if len(order):
                order = order[np.argsort((losses * noise)[order], kind="stable")]
                # Losses roughly add up, so several parts can go in at once while there is room.
                count = np.count_nonzero(
                    np.cumsum(losses[order] + _LEAST_LOSS * -margin) < -margin / 2
                )
                is_added = np.zeros(len(noise), dtype=bool)
                is_added[order[: max(count, 1)]] = True
                grown.append(region | is_added[parts])
                continue
        with suppress(UndecidedError):
            if margin < 0 and finder.find(region, clock, _WORK_PER_PROOF) is None:
                return region
        failures += 1
        if len(grown) > 1:
            is_open[parts[np.flatnonzero(region & ~grown[-2])[-1:]]] = False
        grown.pop()
    return None

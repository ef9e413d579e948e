"""The evidence that no short term is enough for a target: the tree that `checker.Pins` reads."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from extract_rules.check import checker
from extract_rules.check.checker import Json, Longs, Mask
from extract_rules.jobs.proving.boxes import BoxSearch
from extract_rules.problem.setting import Setting
from extract_rules.trees.target import TreeTarget
from rule_solvers.clock import Clock, check_time
from rule_solvers.reach.point_finder import leaves_at

_COSTS, _DEAR = np.array([1, 1, 2]), 2
_EASE = 63
_SEARCH_SHARE = 0.75
"""The rest is for the check."""


def length_bound(
    setting: Setting, target: TreeTarget, claim: Json, given: Json, most: int, clock: Clock
) -> tuple[int, Json]:
    """The highest bound, up to `most`, that there is time to show. 0 if there is none."""
    stated, bound, evidence = checker.Target(claim, given), 0, dict[str, Any]()
    cells, clock = stated.space.cells, clock.share(_SEARCH_SHARE)
    is_tied = any(len(cells.read_by(x)) > 1 for x in checker.conjuncts(cells.theory))
    if is_tied or [len(x["levels"]) > 0 for x in stated.groups("inside")] != [True]:
        return bound, evidence
    moves = _moves(cells, given["letters"])
    tree = _PinTree(stated, moves, BoxSearch(setting, target, cells))
    barred = claim.get("language", {}).get("exclude", [])
    with suppress(TimeoutError):
        while bound < most and (steps := tree.steps(barred, bound + 1, clock)) is not None:
            bound, evidence = bound + 1, {"moves": moves, "pins": steps}
    return bound, evidence


def _moves(cells: checker.CellSets, letters: Sequence[Json]) -> Longs:
    """Each literal must hold on a cheap cell. The narrowest choose first, so that few are cheap."""
    moves, sets = np.full(len(cells.owner), _DEAR), []
    for letter in letters:
        column, passing = cells.column[letter["feature"]], cells.passing(letter)
        for held, way in ((passing, 1), (~passing, -1)):
            own = cells.starts[column] + np.flatnonzero(held & cells.of(cells.everything, column))
            known = own[own < cells.starts[column + 1] - 1] if len(own) > 1 else own
            sets += [(known if len(known) else own)[:: way if letter["op"] == "<=" else -way]]
    for own in sorted(filter(len, sets), key=len):
        if moves[own].min() == _DEAR:
            moves[own[0]] = 0
    for column in range(cells.width):
        cheap = np.flatnonzero((moves == 0) & (cells.owner == column))
        moves[cheap[len(cheap) // 2 :]] = 1
    return moves


class _PinTree:
    def __init__(self, stated: checker.Target, moves: Longs, search: BoxSearch) -> None:
        self._pins, self._moves, self._search = checker.Pins(stated, moves), moves, search
        self._cells, (self._group,) = stated.space.cells, stated.groups("inside")
        self._finder, self._gains = search.finder(inside=False), np.asarray(self._group["gains"])

    def steps(self, barred: Sequence[str], bound: int, clock: Clock) -> list[Any] | None:
        """None if some pins that cost less than the bound may be enough for the target."""
        cells, finder, pins, steps = self._cells, self._finder, self._pins, list[Any]()
        finder.profile(self._search.region(cells.everything))
        pending = [(pins.root(barred, bound), finder.highest, np.zeros(cells.width), True)]
        while pending:
            check_time(clock)
            state, point, prior, climbs = pending.pop()
            (allowed, is_pinned, spare), point = state, point.copy()
            region = self._search.region(
                np.where(is_pinned[cells.owner], allowed, cells.everything)
            )
            if climbs:
                finder.search_at(point).climb(region, point[None])
            margins = self._margins(point)
            # Only the greatest gains count, so the columns that gained little take more.
            ease = np.ceil((_EASE / (1 + _EASE * prior / max(prior.max(), 1))) ** 2).astype(int)
            step = {"input": self._search.cells_of(point) - cells.starts[:-1], "ease": ease}
            step["inequality"] = margins.argmin()
            shortfall, gains = pins.gains(*state, step)
            if pins.most(gains, spare) < shortfall:
                steps.append(step)
                continue
            prior = (gains // _COSTS).max(axis=1)
            pin = self._pin(state, gains, shortfall, int(margins.min()))
            is_open = (
                np.bincount(cells.owner[allowed], minlength=cells.width) * is_pinned
            ).max() > 1
            if shortfall <= 0 and not is_open and climbs:
                if (other := finder.find(region, clock)) is None:
                    return None
                pending.append((state, other, prior, False))
            elif pin is None:
                return None
            else:
                steps.append(pin.tolist())
                parts = zip(
                    pins.parts(state, pin), (is_pinned[cells.owner[pin[0]]], True), strict=True
                )
                pending += [(x, point, prior, bool(is_new)) for x, is_new in parts if x[2] >= 0]
        return steps

    def _pin(
        self, state: tuple[Mask, Mask, int], gains: Longs, shortfall: int, margin: int
    ) -> Longs | None:
        """The move that gains most, or half of a pin's cells if not knowing its cell costs more."""
        (allowed, is_pinned, spare), owner = state, self._cells.owner
        can_move = np.zeros(gains.shape, dtype=bool)
        can_move[owner[allowed], self._moves[allowed]] = True
        rates = np.where(can_move & ~is_pinned[:, None] & (spare >= _COSTS), gains // _COSTS, -1)
        column, move = divmod(int(rates.argmax()), len(_COSTS))
        choices = np.bincount(owner[allowed], minlength=len(is_pinned)) * is_pinned
        if choices.max() > 1 and (shortfall <= 0 or -margin - shortfall > rates[column, move]):
            return np.array_split(np.flatnonzero(allowed & (owner == choices.argmax())), 2)[0]
        own = np.flatnonzero(allowed & (owner == column) & (self._moves == move))
        return own if rates[column, move] >= 0 else None

    def _margins(self, point: Any) -> Longs:
        leaves = leaves_at(self._finder.inputs, point)
        return np.asarray(self._gains[:, leaves].sum(axis=1) - self._group["levels"])

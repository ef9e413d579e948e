"""The literals that a reason for a row may use."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from extract_rules.jobs.explain.reference_rows import Attribute, ReferenceRows, plain
from extract_rules.logic.literals import Literal, columns_of
from extract_rules.trees.decimals import cutting_like

_LEVELS = 8


@dataclass(frozen=True, eq=False)
class Condition:
    """A term has one literal of each `chain` at most. The higher its `slack`, the looser it is."""

    literal: Literal
    chain: object
    slack: float = 0.0


class Conditions:
    """For a number: the nearest of the model's thresholds on each side of the row's value, and a
    few that all rows share, so that most of the work on those is done once."""

    def __init__(self, pool: ReferenceRows) -> None:
        self._pool = pool
        subjects = {letter.feature for letter in pool.setting.letters}
        self._summed = {x for s in subjects if not isinstance(s, str) for x in columns_of(s)}
        self._tested = {name for subject in subjects for name in columns_of(subject)}
        self._attributes = [x for x in pool.attributes if not self._tested.isdisjoint(x.columns)]
        self._of_value = cache(lambda attribute, row: list(self._for(attribute, row)))
        self._shared, self._bound = cache(self._shared_thresholds), cache(_bound)
        self._every, self.looser = cache(self._every_threshold), cache(self._looser)
        self._numbers: dict[object, Attribute] = {x.name: x for x in pool.attributes if x.is_number}

    def of(self, row: int, excluded: Collection[str]) -> list[Condition]:
        named = (x for x in self._attributes if set(x.columns).isdisjoint(excluded))
        return [x for a in named for x in self._of_value(a, int(a.alike[row]))]

    def _for(self, attribute: Attribute, row: int) -> Iterator[Condition]:
        values = {name: self._pool.table.columns[name][row] for name in attribute.columns}
        if attribute.group is not None:
            ones = [Literal(name, ">", 0.0) for name, value in values.items() if value > 0]
            zeros = [Literal(name, "<=", 0.0) for name, value in values.items() if value <= 0]
            literals = ones or [x for x in zeros if x.feature in self._tested]
            yield from (Condition(literal, literal) for literal in literals)
        elif (value := plain(values[attribute.name])) is None:
            yield Condition(Literal(attribute.name, "missing"), attribute)
        elif not attribute.is_number:
            yield Condition(Literal(attribute.name, "==", value), attribute)
        else:
            yield from self._bounds(attribute, float(value))

    def _bounds(self, attribute: Attribute, value: float) -> Iterator[Condition]:
        name, seen, cuts = attribute.name, attribute.ascending, self._cuts(attribute)
        if attribute.has_gaps:
            yield Condition(Literal(name, "present"), attribute)
        cell, place = np.searchsorted(cuts, value), np.searchsorted(seen, value)
        with_own, sides = np.insert(seen, place, value), cuts[max(cell - 1, 0) : cell + 1]
        nearest = [cutting_like(x, with_own, whole=True) for x in sides.tolist()]
        splits = set()
        for threshold in [*nearest, *self._shared(attribute)]:
            below, is_upper = int(np.searchsorted(seen, threshold, "right")), value <= threshold
            # A bound that no reference row breaks moves nothing.
            if below != (len(seen) if is_upper else 0) and (below, is_upper) not in splits:
                splits.add((below, is_upper))
                yield self._bound(name, threshold, is_upper=is_upper)

    def _looser(self, condition: Condition) -> list[Condition]:
        """The bounds at each of the model's further cuts, as long as they move some row."""
        literal = condition.literal
        if not literal.is_threshold or (attribute := self._numbers.get(literal.feature)) is None:
            return []
        bounds, is_upper = self._every(attribute), literal.op == "<="
        beyond = (
            x for x in bounds[:: 1 if is_upper else -1] if (x > literal.threshold) == is_upper
        )
        bound = partial(self._bound, attribute.name, is_upper=is_upper)
        return [bound(x) for x in beyond if x != literal.threshold]

    def _every_threshold(self, attribute: Attribute) -> list[float]:
        cuts, seen = self._cuts(attribute), attribute.ascending
        below, first = np.unique(np.searchsorted(seen, cuts, "right"), return_index=True)
        moving = cuts[first[(below > 0) & (below < len(seen))]]
        return [cutting_like(cut, seen, whole=True) for cut in moving.tolist()]

    def _cuts(self, attribute: Attribute) -> NDArray[np.float64]:
        cuts = self._pool.setting.grid.axes[attribute.axes[0]].cuts
        return np.union1d(cuts, attribute.ascending) if attribute.name in self._summed else cuts

    def _shared_thresholds(self, attribute: Attribute) -> list[float]:
        """Some that are evenly spread over the rows, and some over the model's cuts."""
        cuts, shares = self._cuts(attribute), (np.arange(_LEVELS) + 0.5) / _LEVELS
        if len(cuts) > _LEVELS:
            below = attribute.ranks[np.searchsorted(attribute.ascending, cuts, "right")]
            by_rows = np.searchsorted(below, shares * attribute.ranks[-1]).clip(max=len(cuts) - 1)
            cuts = cuts[np.union1d(by_rows, (shares[::2] * len(cuts)).astype(int))]
        return [cutting_like(cut, attribute.ascending, whole=True) for cut in cuts.tolist()]


def _bound(name: str, threshold: float, *, is_upper: bool) -> Condition:
    literal = Literal(name, "<=" if is_upper else ">", threshold)
    return Condition(literal, (name, is_upper), threshold if is_upper else -threshold)

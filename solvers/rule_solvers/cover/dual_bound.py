"""Lower bounds: row weights that no box can outweigh."""

from dataclasses import dataclass, replace

import numpy as np

from rule_solvers.cover.column_generation import ColumnGenerator
from rule_solvers.cover.layout import Ints
from rule_solvers.cover.pricing import SEARCH_OVERHEAD
from rule_solvers.cover.workspace import IGNORED

_SHARES = 12
"""The heavy rows come first and may take this many shares: a search cut short gains nothing."""
_GROWTH = 4.5
"""The work of a packing grows with about this power of its rows."""
_NEARLY_ALL = 0.9
_SMALL_EXCESS = 0.003


@dataclass(frozen=True)
class Packing:
    """Whole-number row weights under which no box holds more than it costs.

    Every cover holds all the weight, so it costs at least their total.
    """

    weights: Ints
    total: int
    dropped: int
    """Rows left without weight because the searches around them would take too long."""
    final: bool
    """Whether the total is the LP's optimum, so that no packing is heavier."""


class Packer:
    """Packs the LP's duals or, where that is out of reach, those of an LP with fewer rows."""

    def __init__(self, generator: ColumnGenerator) -> None:
        self._generator = generator
        self._narrow_boxes = generator.master.boxes
        self._reach: tuple[int, int] | None = None
        """While rows are dropped: how many the last packing had, and its work."""
        weights = np.zeros(generator.incumbent.layout.wanted, np.int32)
        self.best = Packing(weights, 0, dropped=len(weights), final=False)

    def advance(self, work: int) -> None:
        """Generate columns and pack in turn, for about `work` each."""
        generator, incumbent = self._generator, self._generator.incumbent
        until = incumbent.work + 2 * work
        while not self.best.final:
            generator.converge(work)
            rows = most = len(generator.weighted_rows())
            if self._reach is not None:
                most = int(self._reach[0] * (work / self._reach[1]) ** (1 / _GROWTH)) + 1
            if most >= _NEARLY_ALL * rows:
                packing = self._packed(generator, work)
            else:
                packing = self._packed(self._narrowed(most, work), work)
                packing = replace(packing, dropped=packing.dropped + rows - most, final=False)
            if packing.final or packing.total > self.best.total:
                self.best = packing
            if not packing.dropped:
                self._reach = None
            if packing.dropped or incumbent.work >= until:
                return

    def _narrowed(self, most: int, work: int) -> ColumnGenerator:
        """A full packing costs too much to spend on finding boxes, so shorter searches go first."""
        incumbent, part = self._generator.incumbent, work // 32
        until = incumbent.work + work // 2
        narrow = self._generator.narrowed(most, self._narrow_boxes, part // 6)
        while True:
            narrow.converge(part)
            excess = narrow.price_harder(part)
            narrow.converge(part)
            _pack(narrow, part // 2)
            if excess < _SMALL_EXCESS * narrow.master.value or incumbent.work >= until:
                narrow.converge(part)
                return narrow

    def _packed(self, generator: ColumnGenerator, work: int) -> Packing:
        before, packing = generator.incumbent.work, _pack(generator, work)
        self._reach = int(np.count_nonzero(packing.weights)), generator.incumbent.work - before + 1
        if generator is not self._generator:
            self._narrow_boxes = generator.master.boxes
            self._generator.master.add_boxes(generator.master.boxes)
        return packing


def _pack(generator: ColumnGenerator, work: int) -> Packing:
    """Turn the master's duals into a packing, one row at a time.

    A new row can only overload boxes that hold it, so one exact search around it says how much of
    its weight must go. The packing is valid after every row, whatever the duals were.
    """
    incumbent = generator.incumbent
    proposed = generator.weights(generator.master.duals)
    rows, until = generator.weighted_rows(), incumbent.work + work
    weights = np.full_like(proposed, IGNORED)
    total, dropped, violated = 0, 0, []
    for done, row in enumerate(rows):
        weights[row] = proposed[row]
        fair_share = (until - incumbent.work) // (len(rows) - done)
        result = incumbent.searcher.search(
            weights,
            price=generator.price,
            threshold=generator.fixed_price,
            work=max(_SHARES * fair_share, work // (len(rows) + 4 * dropped)),
            around=row,
        )
        violated += list(result.boxes[-2:])
        if result.complete:
            weights[row] -= result.best_value - generator.fixed_price
            total += int(weights[row])
        else:
            weights[row] = IGNORED
            dropped += 1
        incumbent.prove(-(-total // generator.unit))
        incumbent.check(SEARCH_OVERHEAD)
    found = generator.add(violated)
    final = not generator.resolve() and not found and not dropped
    return Packing(np.maximum(weights, 0), total, dropped, final)

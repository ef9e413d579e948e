"""Simulated annealing over a few boxes that may err, within a budget of bounds."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from rule_solvers.cover.box_kernels import loosened
from rule_solvers.cover.layout import FREE, Floats, Layout, Longs, Ranks, Words
from rule_solvers.cover.pricing import BoxSearch
from rule_solvers.cover.workspace import IGNORED
from rule_solvers.tradeoff.errors import Allowed, Errors
from rule_solvers.tradeoff.gains import Scorer

_GROWTH_SAMPLE = 600
_SEARCH_WORK = 300_000
_MOST_FLOORS_RAISED = 8
_PENALTY_STEP, _PENALTY_RANGE = 1.15, 30


@dataclass(frozen=True)
class Part:
    box: Ranks
    rows: Words
    length: int
    keeps_limits: bool


@dataclass(frozen=True)
class Draft:
    parts: tuple[Part, ...]
    missed: int
    admitted: int
    errors: int

    @property
    def size(self) -> int:
        return sum(part.length for part in self.parts)


class Annealer:
    """The moves. Each turns a draft into another; `record` sees every one that is allowed."""

    def __init__(
        self,
        layout: Layout,
        counts: Longs,
        allowed: Allowed,
        seed: int,
        record: Callable[[Draft], None],
    ) -> None:
        self.layout, self.allowed, self.record = layout, allowed, record
        self.random = random.Random(seed)
        self.scorer = Scorer(layout, counts)
        self.searcher = BoxSearch(layout, seed)
        self.counts = counts[: layout.wanted].astype(np.int32)
        self.errors = Errors(allowed, int(self.counts.sum()))
        self.empty = self._draft((), self.errors.wanted, 0)
        forbidding = float(counts.sum() + 1)
        if isinstance(allowed, Fraction):
            self.penalty = self.errors.odds
        else:
            self.penalty = {"both": 1.0, "missed": forbidding, "admitted": 1 / forbidding}[allowed]
        self.free = np.full(layout.by_row.shape[1], FREE, dtype=np.int16)

    def is_allowed(self, draft: Draft) -> bool:
        if self.layout.is_limited and not all(part.keeps_limits for part in draft.parts):
            return False
        return self.errors.allows(draft.missed, draft.admitted)

    def _draft(self, parts: tuple[Part, ...], missed: int, admitted: int) -> Draft:
        return Draft(parts, missed, admitted, self.errors.count(missed, admitted))

    def with_box(self, draft: Draft, box: Ranks, open_rows: Words | None = None) -> Draft:
        rows, wanted, unwanted = self.scorer.held(
            box, self._open(draft) if open_rows is None else open_rows
        )
        layout, length = self.layout, int(np.count_nonzero(box != FREE))
        supported = not layout.min_support or (
            layout.support[self._listed(rows, layout.rows)].sum() >= layout.min_support
        )
        part = Part(box, rows, length, supported and length <= layout.max_length)
        result = self._draft((*draft.parts, part), draft.missed - wanted, draft.admitted + unwanted)
        if self.is_allowed(result):
            self.record(result)
        return result

    def without(self, draft: Draft, index: int) -> tuple[Draft, Words]:
        """The draft less one part, and the rows that the remaining parts leave open."""
        parts = draft.parts[:index] + draft.parts[index + 1 :]
        open_rows = self._open(Draft(parts, 0, 0, 0))
        _, wanted, unwanted = self.scorer.held(draft.parts[index].box, open_rows)
        return self._draft(parts, draft.missed + wanted, draft.admitted - unwanted), open_rows

    def neighbour(self, draft: Draft, budget: int) -> Draft:
        """Take part of the draft away, build something new, and fit the result to the budget."""
        roll = self.random.random()
        start = self.free
        if draft.parts and roll < 0.7:
            index = self.random.randrange(len(draft.parts))
            start = self._part_of(draft.parts[index].box)
            if roll < 0.4:
                draft = self.without(draft, index)[0]
        if draft.parts and self.random.random() < 0.3:
            draft = self.without(draft, self.random.randrange(len(draft.parts)))[0]
        draft = self._grow(draft, start, self.random.choice([1, budget, budget, budget]))
        if self.allowed == "admitted":
            draft = self._reach_all(draft, budget)
        draft = self.fit(draft, budget)
        return self._at_the_precision(draft) if isinstance(self.allowed, Fraction) else draft

    def fit(self, draft: Draft, budget: int) -> Draft:
        """Shrink or fill a draft to the budget, and polish the parts that changed."""
        before = {id(part) for part in draft.parts}
        while draft.size > budget:
            draft = self._shrink(draft, draft.size - budget)
        while draft.size < budget and (larger := self._extend(draft)) is not None:
            draft = larger
        for part in draft.parts:
            if id(part) not in before or self.random.random() < 0.2:
                draft = self.polish(draft, [each is part for each in draft.parts].index(True))
        return draft

    def polish(self, draft: Draft, index: int) -> Draft:
        """Swap each bound of one part for the best there is. The part moves to the end."""
        rest, open_rows = self.without(draft, index)
        return self.with_box(
            rest, self._swapped(draft.parts[index].box, open_rows, self.penalty), open_rows
        )

    def _swapped(self, box: Ranks, open_rows: Words, penalty: float) -> Ranks:
        box = box.copy()
        directions = np.flatnonzero(box != FREE).tolist()
        self.random.shuffle(directions)
        for direction in directions:
            box[direction] = FREE
            self._tighten(box, open_rows, penalty, self.scorer.no_floor, 2**30)
        return box

    def _tighten(
        self,
        box: Ranks,
        open_rows: Words,
        penalty: float,
        floor: Ranks,
        most_rows: int,
        noise: float = 0.0,
    ) -> float:
        """Add the best bound to a box, in place, if any gains. Returns the gain."""
        layout = self.layout
        is_full = layout.max_length < FREE and np.count_nonzero(box != FREE) >= layout.max_length
        for _ in range(_MOST_FLOORS_RAISED):
            levels, changes = self.scorer.best_bounds(box, open_rows, penalty, floor, most_rows)
            if is_full:
                changes[box == FREE] = -np.inf
            direction = self._among_the_best(changes, noise)
            if changes[direction] <= 0:
                break
            lowest = self._lowest_supported(box, direction)
            if levels[direction] >= lowest:
                box[direction] = levels[direction]
                return float(changes[direction])
            floor = floor.copy()
            floor[direction] = lowest
        return 0.0

    def _among_the_best(self, changes: Floats, noise: float) -> int:
        direction = changes.argmax()
        while noise and self.random.random() < noise:
            best, changes[direction] = changes[direction], -np.inf
            if changes.max() <= 0:
                changes[direction] = best
                break
            direction = changes.argmax()
        return int(direction)

    def _lowest_supported(self, box: Ranks, direction: int) -> int:
        """The tightest level in one direction that leaves the box its least support."""
        layout = self.layout
        if not layout.min_support:
            return 0
        rows = self._listed(self.scorer.held(box, self.scorer.all_rows)[0], layout.rows)
        within = np.bincount(layout.by_direction[direction, rows], layout.support[rows]).cumsum()
        return int(np.searchsorted(within, layout.min_support))

    def _at_the_precision(self, draft: Draft) -> Draft:
        """Move one bound to where the draft covers most and is just precise enough.

        The other moves trade at a fixed rate, `penalty`, and so step over that point. The rate
        follows their results: it rises while they are too imprecise, and otherwise falls.
        """
        errors, layout = self.errors, self.layout
        step = 1 / _PENALTY_STEP if errors.allows(draft.missed, draft.admitted) else _PENALTY_STEP
        if draft.missed == errors.wanted:
            step = _PENALTY_STEP ** self.random.uniform(-5, 5)
        rate = self.penalty * step / errors.odds
        self.penalty = errors.odds * min(max(rate, 1 / _PENALTY_RANGE), _PENALTY_RANGE)
        bounds = [
            (k, int(d)) for k, x in enumerate(draft.parts) for d in np.flatnonzero(x.box != FREE)
        ]
        best = draft
        for index, direction in self.random.sample(bounds, min(len(bounds), 3)):
            rest, open_rows = self.without(draft, index)
            box = draft.parts[index].box.copy()
            box[direction] = FREE
            rows = self._listed(self.scorer.held(box, open_rows)[0] & open_rows, layout.rows)
            top, ranks = layout.levels[direction], layout.by_direction[direction, rows]
            gained, admitted = (
                np.bincount(ranks, self.scorer.counts[rows] * side, top).cumsum()[:top]
                for side in (rows < layout.wanted, rows >= layout.wanted)
            )
            covered = errors.wanted - rest.missed + gained
            covered[covered * (1 + 1e-12) < errors.odds * (rest.admitted + admitted)] = 0
            if covered.any():
                box[direction] = max(covered.argmax(), self._lowest_supported(box, direction))
                if box[direction] < top:
                    best = min(best, self.with_box(rest, box, open_rows), key=self._energy)
        return best

    def _open(self, draft: Draft) -> Words:
        open_rows = self.scorer.all_rows.copy()
        for part in draft.parts:
            open_rows &= ~part.rows
        return open_rows

    def _missed_rows(self, open_rows: Words) -> Longs:
        return self._listed(open_rows, self.layout.wanted)

    @staticmethod
    def _listed(rows: Words, below: int) -> Longs:
        return np.flatnonzero(np.unpackbits(rows.view(np.uint8), count=below, bitorder="little"))

    def _part_of(self, box: Ranks) -> Ranks:
        directions = np.flatnonzero(box != FREE).tolist()
        part = box.copy()
        if directions:
            part[self.random.sample(directions, self.random.randint(1, len(directions)))] = FREE
        return part

    def _grow(self, draft: Draft, start: Ranks, budget: int) -> Draft:
        """Add a box around a missed row, beginning from those bounds of `start` that hold it."""
        open_rows = self._open(draft)
        missed = self._missed_rows(open_rows)
        if not len(missed) or not budget:
            return draft
        tries = missed[[self.random.randrange(len(missed)) for _ in range(4)]]
        row = int(tries[(self.layout.by_row[tries] > start).sum(axis=1).argmin()])
        floor = self.layout.by_row[row]
        box = np.where(floor > start, self.free, start)
        if self.allowed == "missed":
            return self._grow_exact(draft, box, row, missed, budget)
        length = int(np.count_nonzero(box != FREE))
        _, wanted, unwanted = self.scorer.held(box, open_rows)
        steps = min(
            min(budget, self.layout.max_length) - length, self.random.randint(1, 4) + (length == 0)
        )
        # Unwanted rows start cheap, so that the first bounds do not give up on a small class.
        final = self.penalty if isinstance(self.allowed, Fraction) else 1.0
        cheapest = min(1.0, (wanted + 1) / (unwanted + 1) * self.random.uniform(0.5, 3) / final)
        for step in range(steps):
            penalty = final * cheapest ** (1 - step / max(1, steps - 1))
            self._tighten(box, open_rows, penalty, floor, _GROWTH_SAMPLE, 0.3)
        return self.with_box(draft, self._swapped(box, open_rows, final), open_rows)

    def _grow_exact(
        self, draft: Draft, start: Ranks, row: int, missed: Longs, budget: int
    ) -> Draft:
        weights = np.full_like(self.counts, IGNORED)
        weights[missed] = self.counts[missed]
        result = self.searcher.search(
            weights,
            price=0,
            threshold=0,
            work=_SEARCH_WORK + 200 * len(missed),
            around=row,
            within=start,
            max_length=min(budget, max(budget - draft.size, 0) + self.random.randint(0, 4)),
            greedy=True,
        )
        if not len(result.boxes):
            return draft
        return self.with_box(draft, loosened(self.layout, result.boxes[-1:])[0])

    def _reach_all(self, draft: Draft, budget: int) -> Draft:
        """Miss no wanted row: add boxes, the last around all that are left, or loosen near ones."""
        while draft.missed and draft.size < budget - 1 and self.random.random() < 0.5:
            draft = self._grow(draft, self.free, self.random.randint(1, budget - draft.size - 1))
        if draft.missed and (not draft.parts or self.random.random() < 0.5):
            box, open_rows = self.free.copy(), self._open(draft)
            for _ in range(self.random.randint(1, 3)):
                self._tighten(box, open_rows, self.penalty, self.scorer.no_floor, 2**30)
            if not draft.parts or (box != FREE).any():
                draft = self.with_box(draft, box, open_rows)
        while draft.missed:
            missed = self._missed_rows(self._open(draft))
            ranks = self.layout.by_row[self.random.choice(missed)]
            index = int(
                np.argmin([(ranks > part.box).sum() + self.random.random() for part in draft.parts])
            )
            box = np.maximum(draft.parts[index].box, ranks)
            box[box >= self.layout.levels] = FREE
            draft = self.with_box(self.without(draft, index)[0], box)
        return draft

    def _shrink(self, draft: Draft, excess: int) -> Draft:
        """Drop the bound, or the whole box, that loses least for each bound saved."""
        options = []
        for index, part in enumerate(draft.parts):
            rest, open_rows = self.without(draft, index)
            if part.length:
                changes = self.scorer.drop_changes(part.box, open_rows, self.penalty)
                loss = rest.missed - draft.missed - self.penalty * (draft.admitted - rest.admitted)
                options.append((loss / min(excess + 1, part.length), index, -1, rest))
                options.append((-changes.max(), index, int(changes.argmax()), rest))
        _, index, direction, rest = min(options, key=lambda option: option[:3])
        if direction < 0:
            return rest
        box = draft.parts[index].box.copy()
        box[direction] = FREE
        return self.with_box(rest, box)

    def _extend(self, draft: Draft) -> Draft | None:
        """Add the best bound to any one box, if that gains."""
        best, best_gain = None, 0.0
        for index in self.random.sample(range(len(draft.parts)), min(len(draft.parts), 6)):
            rest, open_rows = self.without(draft, index)
            box = draft.parts[index].box.copy()
            gain = self._tighten(box, open_rows, self.penalty, self.scorer.no_floor, 2**30)
            if gain > best_gain:
                best, best_gain = (rest, box), gain
        return None if best is None else self.with_box(*best)

    def accepts(self, current: Draft, proposed: Draft, temperature: float) -> bool:
        energy = self._energy(proposed)
        return energy < math.inf and energy <= self._energy(current) - temperature * math.log(
            1 - self.random.random()
        )

    def _energy(self, draft: Draft) -> float:
        """The errors. The search may pass through imprecise drafts, at a cost, and no others."""
        if self.is_allowed(draft):
            return draft.errors
        if isinstance(self.allowed, Fraction) and all(x.keeps_limits for x in draft.parts):
            covered = self.errors.wanted - draft.missed
            return draft.errors + 2 * (self.errors.odds * draft.admitted - covered)
        return math.inf

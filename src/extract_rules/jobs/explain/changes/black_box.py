"""A change for a decision that can only be asked about: values borrowed from reference rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from extract_rules.jobs.explain.actions import Actions
from extract_rules.jobs.explain.changes.edits import change_to
from extract_rules.jobs.explain.reasons.moves import borrowed
from extract_rules.jobs.explain.record import Change
from extract_rules.jobs.explain.reference_rows import Attribute, ReferenceRows, Rows
from extract_rules.logic.space import allowed
from extract_rules.logic.table import is_missing
from extract_rules.search.space.side_search import until_stopped
from extract_rules.trees.target import Target
from rule_solvers.clock import Clock, check_time

_MOST_VALUES = 256
_KEPT = 16


class BlackBoxChanges:
    """A candidate names a lender for each free attribute. No lower bound is proved but 1."""

    def __init__(self, pool: ReferenceRows, sample: Rows, decisions: Sequence[Target]) -> None:
        self._pool, self._sample, self._decisions = pool, sample, decisions
        self._lenders_of = cache(self._lenders)
        self._free: list[Attribute] = []
        self._values: list[Rows] = []
        self._actions: Actions = {}

    def change(
        self, row: int, decision: int, actions: Actions, clock: Clock, *, inside: bool
    ) -> Change:
        pool, sample, self._actions = self._pool, self._sample, actions
        self._free = [x for x in pool.attributes if x.action(actions).move != "fixed"]
        if not self._free:
            return Change(status="none")
        home, target = np.array([x.alike[row] for x in self._free]), self._decisions[decision]
        self._values, others = [], np.tile(home, (len(sample), 1))
        for index, x in enumerate(self._free):
            lenders = self._lenders_of(x)
            self._values.append(lenders[pool.may_lend(x, actions, 0 * lenders + row, lenders)])
            lends = pool.may_lend(x, actions, 0 * sample + row, sample)
            lends &= ~is_missing(pool.table.columns[x.columns[0]][sample])
            others[lends, index] = x.alike[sample[lends]]
        tried, best = np.concatenate([self._neighbours(home[None], None), others]), None
        with until_stopped():
            while len(tried):
                check_time(clock)
                rows = borrowed(self._pool, np.full(len(tried), row), self._lent(tried))
                is_allowed = allowed(self._pool.setting.assumptions.theory, rows)
                found = np.unique(tried[is_allowed & (target.mask(rows) == inside)], axis=0)
                costs = self._costs(found, home)
                order = np.argsort(costs, kind="stable")[:_KEPT]
                if not len(found) or (best is not None and costs[order[0]] >= best[0]):
                    break
                best = costs[order[0]], found[order[0]]
                tried = self._neighbours(found[order], home)
        if best is None:
            return Change(status="unknown", lower_bound=1)
        changed = borrowed(self._pool, np.array([row]), self._lent(best[1][None]))
        label = next(target.label for target in self._decisions if target.mask(changed)[0])
        change = change_to(self._pool, row, changed, label)
        return replace(change, status="optimal") if change.size == 1 else change

    def _lenders(self, attribute: Attribute) -> Rows:
        """A row for each of the attribute's values, or for an even spread of them."""
        rows = attribute.holders
        if not attribute.is_number:
            rows = np.unique(attribute.alike[self._pool.reference])
            rows = rows[~is_missing(self._pool.table.columns[attribute.columns[0]][rows])]
        places = np.linspace(0, len(rows) - 1, min(len(rows), _MOST_VALUES)).astype(np.intp)
        return rows[places]

    def _lent(self, candidates: Rows) -> dict[Attribute, Rows]:
        return dict(zip(self._free, candidates.T, strict=True))

    def _neighbours(self, candidates: Rows, home: Rows | None) -> Rows:
        """Each candidate with one attribute back at `home`, and the first with any other value in
        one that it alters. With no home, it may alter any."""
        found = []
        for index, values in enumerate(self._values):
            if home is not None:
                found.append(candidates[candidates[:, index] != home[index]])
                found[-1][:, index] = home[index]
            if home is None or candidates[0, index] != home[index]:
                found.append(np.repeat(candidates[:1], len(values), axis=0))
                found[-1][:, index] = values
        return np.concatenate(found)

    def _costs(self, candidates: Rows, home: Rows) -> NDArray[np.float64]:
        """First the attributes altered, then the distance in their ranks."""
        weights = [x.action(self._actions).cost for x in self._free]
        costs = (candidates != home).sum(axis=1) * (sum(weights) + 1.0)
        for attribute, weight, lenders, own in zip(
            self._free, weights, candidates.T, home, strict=True
        ):
            if not attribute.is_number:
                costs += weight * (lenders != own)
                continue
            values = self._pool.table.columns[attribute.name][np.append(lenders, own)]
            ranks = attribute.doubled_ranks(values) / (2 * len(self._pool.reference))
            costs += weight * np.abs(ranks[:-1] - ranks[-1])
        return np.asarray(costs)

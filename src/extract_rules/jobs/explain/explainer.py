"""Explain one row after another, keeping what they share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from extract_rules.jobs.explain.changes.black_box import BlackBoxChanges
from extract_rules.jobs.explain.changes.candidate_values import CandidateValues, Latitude
from extract_rules.jobs.explain.changes.search import Changer, ChangeSearch
from extract_rules.jobs.explain.options import Explaining
from extract_rules.jobs.explain.reasons.conditions import Condition, Conditions
from extract_rules.jobs.explain.reasons.moves import MovedRows
from extract_rules.jobs.explain.reasons.proved import SureTerms
from extract_rules.jobs.explain.reasons.search import ReasonSearch
from extract_rules.jobs.explain.record import Change, Reason
from extract_rules.jobs.explain.reference_rows import ReferenceRows, Rows, plain
from extract_rules.logic.kinds import Status
from extract_rules.logic.literals import Literal
from extract_rules.logic.space import obeys
from extract_rules.problem.setting import Setting
from extract_rules.trees.target import Target, TreeTarget, on_trees
from rule_solvers.clock import Clock

SAMPLED = 512
"""Reasons are sought on this many reference rows, and then measured on all."""


@dataclass(frozen=True, eq=False)
class Job:
    """All that a worker needs. Threads share one; another process gets a copy."""

    pool: ReferenceRows
    decisions: Sequence[Target]
    asked: Explaining
    fixed: tuple[str, ...]
    to: int | None

    @property
    def is_provable(self) -> bool:
        return all(isinstance(target, TreeTarget) for target in self.decisions)

    @property
    def setting(self) -> Setting:
        return self.pool.setting

    @cached_property
    def open_pool(self) -> ReferenceRows:
        """The same rows, in which no guess joins columns into one attribute."""
        pool, space = self.pool, self.setting.assumptions
        if not space.guesses:
            return pool
        return ReferenceRows(
            self.setting.under(space.opened), pool.table.take(pool.explained), None
        )

    @cached_property
    def sample(self) -> Rows:
        return np.random.default_rng(self.asked.seed).permutation(self.pool.reference)[:SAMPLED]


class Explainer:
    """For one thread. Rows are numbered as in the pool."""

    def __init__(self, job: Job) -> None:
        self._job, pool, decisions = job, job.pool, job.decisions
        self._reference = self._sample = MovedRows(pool, pool.reference, decisions)
        if len(pool.reference) > SAMPLED:
            self._sample = MovedRows(pool, job.sample, decisions)
        self._holdout = MovedRows(pool, pool.held_out, decisions) if len(pool.held_out) else None
        self._conditions = Conditions(pool)
        # The printed thresholds must keep the rows to explain on their side too.
        with_all = replace(job.setting, rows=pool.table, assumptions=job.setting.assumptions.opened)
        self._changers = cache(self._new_changer)
        self._sure = cache(lambda x: SureTerms(with_all, on_trees(decisions[x]), job.asked.seed))

    def reason(self, row: int, decision: int, deadline: Clock, share: Clock) -> Reason | None:
        """A first answer may take until the `deadline`. Improving on it keeps to the `share`."""
        asked, term, bound = self._job.asked, None, None
        max_size = math.inf if asked.max_size is None else asked.max_size
        if asked.sure:
            sure, own = self._sure(decision), self._job.pool.row(row)
            term, bound = sure.through(own, max_size, deadline.share(0.8), share)
        conditions = self._conditions.of(row) if term is None else [Condition(x, x) for x in term]
        with suppress(TimeoutError):
            search = ReasonSearch(
                self._sample,
                self._reference,
                row,
                decision,
                conditions,
                self._conditions.looser,
                deadline,
            )
            found = search.shortest(asked.keeps, max_size) if term is None else search.whole()
            if self._holdout is not None:
                kept = self._holdout.outcome(search.moves(found.term), decision).kept
                found = replace(found, keeps=kept / len(self._holdout))
            return replace(found, sure=term is not None, lower_bound=bound)
        return None

    def change(self, row: int, decision: int, deadline: Clock, share: Clock) -> Change:
        job = self._job
        if job.to == decision:
            label = job.decisions[decision].label
            return Change(status="optimal", values={}, label=label, lower_bound=0, nearest=True)
        sought, inside = (decision, False) if job.to is None else (job.to, True)
        own = job.pool.row(row)
        groups = (x.group for x in job.pool.attributes if x.group is not None)
        # Dummies that name no one category have no cell in their group's column.
        if not job.is_provable or not all(obeys(group, own)[0] for group in groups):
            return self._black_box.change(row, sought, deadline, inside=inside)

        def search(latitude: Latitude) -> ChangeSearch:
            return ChangeSearch(self._changer_for(row, latitude), row, sought, inside=inside)

        change = search(Latitude.USUAL).run(deadline, share)
        if change.status == "none":
            return self._beyond_the_usual(search(Latitude.BLANKS).run(deadline, share))
        if (change.lower_bound or 0) > 1 and self._rests_on_guesses:
            bound = search(Latitude.OPEN).lower_bound(change.lower_bound or 0, deadline, share)
            if bound < (change.lower_bound or 0):
                status: Status = "unknown" if change.values is None else "feasible"
                return replace(change, status=status, lower_bound=bound, nearest=False)
        return change

    def _beyond_the_usual(self, change: Change) -> Change:
        if change.status == "none" and self._job.setting.assumptions.unnamed:
            return Change(status="unknown", lower_bound=1)
        return replace(change, is_unusual=change.values is not None)

    @cached_property
    def _rests_on_guesses(self) -> bool:
        usual, opened = (self._changers(x).candidates for x in (Latitude.USUAL, Latitude.OPEN))
        return not np.array_equal(usual.offered, opened.offered) or usual.pool is not opened.pool

    def _changer_for(self, row: int, latitude: Latitude) -> Changer:
        """Sums and functions read exact values, so the row's own need cells to themselves."""
        space, columns = self._changers(latitude).candidates.space, self._job.pool.table.columns
        names = {str(space.axes[x].subject) for axis in space.derived for x in space.sources(axis)}
        values = ((name, columns[name][row]) for name in sorted(names))
        exact = [Literal(name, "==", x) for name, x in values if plain(x) is not None]
        return self._new_changer(latitude, exact) if exact else self._changers(latitude)

    def _new_changer(self, latitude: Latitude, extra: Sequence[Literal] = ()) -> Changer:
        job = self._job
        pool = job.pool if latitude is Latitude.USUAL else job.open_pool
        candidates = CandidateValues(pool, latitude, job.fixed, extra)
        return Changer(candidates, list(map(on_trees, job.decisions)))

    @cached_property
    def _black_box(self) -> BlackBoxChanges:
        job = self._job
        return BlackBoxChanges(job.pool, job.sample, job.decisions, job.fixed)

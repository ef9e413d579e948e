"""Explain one row after another, keeping what they share."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from extract_rules.jobs.explain.changes.choice import ChangeChooser
from extract_rules.jobs.explain.job import Job
from extract_rules.jobs.explain.reasons.conditions import Condition, Conditions
from extract_rules.jobs.explain.reasons.moves import MovedRows, Moves, by_attribute
from extract_rules.jobs.explain.reasons.proved import SureTerms
from extract_rules.jobs.explain.reasons.search import ReasonSearch
from extract_rules.jobs.explain.record import Reason
from extract_rules.trees.target import on_trees
from rule_solvers.clock import Clock


class Explainer:
    """For one thread. Rows are numbered as in the pool."""

    def __init__(self, job: Job) -> None:
        self._job, pool, decisions = job, job.pool, job.decisions
        self._reference = self._sample = MovedRows(pool, job.measured, decisions)
        if len(job.measured) > len(job.sample):
            self._sample = MovedRows(pool, job.sample, decisions)
        self._holdout = MovedRows(pool, pool.held_out, decisions) if len(pool.held_out) else None
        self._conditions, self._moves = Conditions(pool), Moves(pool)
        # The printed thresholds must keep the rows to explain on their side too.
        with_all = replace(job.setting, rows=pool.table, assumptions=job.setting.assumptions.opened)
        self._sure = cache(
            lambda x, excluded: SureTerms(
                with_all, on_trees(decisions[x]), job.asked.seed, excluded
            )
        )
        self.changes = ChangeChooser(job).changes

    def reason(self, row: int, decision: int, deadline: Clock, share: Clock) -> Reason | None:
        """A first answer may take until the `deadline`. Improving on it keeps to the `share`."""
        excluded = self._job.excluded
        found = self._reason(row, decision, (), deadline, share.share(0.5 if excluded else 1))
        named = by_attribute(self._job.pool, found.term if found else ())
        if not (left_out := tuple(x.name for x in named if set(x.columns) & set(excluded))):
            return found
        found = self._reason(row, decision, excluded, deadline, share)
        return found and replace(found, left_out=left_out)

    def _reason(
        self, row: int, decision: int, excluded: tuple[str, ...], deadline: Clock, share: Clock
    ) -> Reason | None:
        asked, term, bound = self._job.asked, None, None
        max_size = math.inf if asked.max_size is None else asked.max_size
        if asked.sure:
            sure, own = self._sure(decision, excluded), self._job.pool.row(row)
            term, bound = sure.through(own, max_size, deadline.share(0.8), share)
        conditions = [Condition(x, x) for x in term or ()]
        with suppress(TimeoutError):
            search = ReasonSearch(
                self._sample,
                self._reference,
                partial(self._moves.of, row),
                decision,
                self._conditions.of(row, excluded) if term is None else conditions,
                self._conditions.looser,
                deadline,
            )
            found = search.shortest(asked.keeps, max_size) if term is None else search.whole()
            if self._holdout is not None:
                moves = self._moves.of(row, [Condition(x, x) for x in found.term])
                kept = self._holdout.outcome(moves, decision).kept
                found = replace(found, keeps=kept / len(self._holdout))
            return replace(found, sure=term is not None, lower_bound=bound)
        return None

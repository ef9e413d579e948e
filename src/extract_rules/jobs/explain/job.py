"""What the searches for all rows of a table share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from extract_rules.jobs.explain.actions import Actions
from extract_rules.jobs.explain.options import Explaining
from extract_rules.jobs.explain.reference_rows import ReferenceRows, Rows
from extract_rules.problem.setting import Setting
from extract_rules.trees.target import Target, TreeTarget

SAMPLED = 512
"""Reasons are sought on this many reference rows, and then measured on more."""


@dataclass(frozen=True, eq=False)
class Job:
    """All that a worker needs. Threads share one; another process gets a copy."""

    pool: ReferenceRows
    decisions: Sequence[Target]
    asked: Explaining
    actions: Actions
    excluded: tuple[str, ...]
    to: int | None
    most_measured: int | None
    """How many of the reference rows `keeps` is measured on, if not all."""

    @cached_property
    def has_actions(self) -> bool:
        return any(
            x.move != "fixed" and (x.cost != 1 or not x.is_free) for x in self.actions.values()
        )

    def sought(self, decision: int) -> tuple[int, bool]:
        """The decision that a change is about, and whether it is to be got or lost."""
        return (decision, False) if self.to is None else (self.to, True)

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
    def measured(self) -> Rows:
        shuffled = np.random.default_rng(self.asked.seed).permutation(self.pool.reference)
        return shuffled[: self.most_measured]

    @property
    def sample(self) -> Rows:
        return self.measured[:SAMPLED]

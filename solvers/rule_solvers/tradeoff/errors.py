"""Which errors may be made, what they count for, and which of them no boxes can avoid."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, TypeAlias

import numpy as np

from rule_solvers.clock import Clock
from rule_solvers.cover.layout import Arrangement
from rule_solvers.cover.limited_cover import allowed_boxes
from rule_solvers.problem import BoxProblem

Allowed: TypeAlias = Literal["both", "missed", "admitted"] | Fraction
"""The errors that may be made: missing wanted rows, admitting unwanted ones, or both.

A fraction is a least precision. Unwanted rows are then free as far as it allows.
"""


@dataclass(frozen=True)
class Errors:
    allowed: Allowed
    wanted: int
    """The total count of the wanted rows."""

    @property
    def odds(self) -> float:
        """Under a least precision, the wanted rows that pay for an unwanted one."""
        assert isinstance(self.allowed, Fraction)
        return float(self.allowed / (1 - self.allowed))

    def allows(self, missed: int, admitted: int) -> bool:
        allowed, covered = self.allowed, self.wanted - missed
        if isinstance(allowed, str):
            return allowed == "both" or not (admitted if allowed == "missed" else missed)
        return covered * allowed.denominator >= (covered + admitted) * allowed.numerator

    def count(self, missed: int, admitted: int) -> int:
        return missed + admitted if isinstance(self.allowed, str) else missed


def with_forbidden_rows(problem: BoxProblem, allowed: Allowed) -> BoxProblem:
    """A row on which no error may be made must count for something, whatever its weight."""
    if allowed not in ("missed", "admitted"):
        return problem
    forbidden = problem.wanted == (allowed == "admitted")
    counts = np.maximum(problem.counts, forbidden)
    return replace(problem, counts=counts, unweighted=problem.support)


@dataclass(frozen=True)
class Attainable:
    problem: BoxProblem
    """Rows that boxes can all get right."""
    floor: int
    """No boxes make fewer errors on the whole problem."""
    is_necessary: bool
    """Whether any boxes that make only `floor` errors include a cover of `problem`."""


def attainable(problem: BoxProblem, allowed: Allowed, clock: Clock, seed: int) -> Attainable:
    """Give up the cheaper row of each clash, and the wanted rows that no allowed box can hold."""
    counts = problem.counts
    wanted, unwanted = problem.clashes()
    loses = counts[wanted] <= counts[unwanted] if allowed == "both" else allowed != "admitted"
    given_up, spared = np.where(loses, wanted, unwanted), np.where(loses, unwanted, wanted)
    floor = int(counts[given_up].sum())
    kept = counts > 0
    kept[given_up] = False
    if allowed == "both":
        kept[spared[counts[spared] == counts[given_up]]] = False
    # The rows left out would have added to the support of a box.
    is_necessary = bool(kept.all()) or not problem.min_support
    if allowed == "missed":
        is_necessary |= bool(counts.all())
    rest = problem if kept.all() else problem.restricted(kept)
    if problem.is_limited and rest.wanted.any():
        arrangement = Arrangement(rest, seed)
        _, hopeless, undecided = allowed_boxes(arrangement.layout, clock, seed)
        if len(hopeless) and is_necessary:
            # Unless no unwanted row may be admitted, to admit one may put them all right.
            floor += int(arrangement.counts[hopeless].sum()) if allowed == "missed" else 1
        is_necessary &= not len(undecided) and (allowed == "missed" or not len(hopeless))
        rest = rest.restricted(np.delete(arrangement.rows, np.concatenate([hopeless, undecided])))
    if isinstance(allowed, Fraction):
        return Attainable(rest, 0, is_necessary=False)
    return Attainable(rest, floor, is_necessary)

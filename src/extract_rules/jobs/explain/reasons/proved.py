"""A reason that is proved on every input."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from extract_rules.check.claims import Claim, UnconfirmedError
from extract_rules.check.refuter import Refuter
from extract_rules.errors import SelfCheckError
from extract_rules.logic.formulas import Term, dnf
from extract_rules.logic.table import Table
from extract_rules.problem.setting import Setting
from extract_rules.search.finish import printer
from extract_rules.search.question import Question
from extract_rules.search.space.proving import prover_in
from extract_rules.search.space.side_search import until_stopped
from extract_rules.search.space.space_problem import space_problems
from extract_rules.search.space.terms import shortest_term
from extract_rules.trees.target import TreeTarget
from rule_solvers.clock import Clock

_SEARCH_SHARE = 0.6
"""The rest is for replaying the proof."""


class SureTerms:
    """For the rows of one decision, and for one thread."""

    def __init__(
        self, setting: Setting, target: TreeTarget, seed: int, excluded: tuple[str, ...]
    ) -> None:
        self._setting, self._target = setting, target
        self._problems = both = space_problems(setting, target, seed, Clock(math.inf), excluded)
        self._refuter = Refuter(setting, target, prover_in(lambda: both.wide))
        self._printed = printer(setting, Question(weak="right", scope="space"), exact_values=True)

    def through(
        self, row: Table, max_size: float, deadline: Clock, share: Clock
    ) -> tuple[Term | None, int | None]:
        """The shortest such term found, if there is one within the size, and a lower bound."""
        wide, narrow = self._problems.wide, self._problems.narrow
        if not replace(self._setting, rows=row).in_space[0]:
            return None, None
        point = wide.space.grid.cells(row)[0]
        search = shortest_term(narrow, wide, inside=True, through=point)
        # A named function may overflow on the far-flung inputs that are tried.
        with np.errstate(all="ignore"), until_stopped():
            search.start(deadline)
            search.shorten(deadline.share(_SEARCH_SHARE), 0)
            search.search(share.share(_SEARCH_SHARE), max_size)
        bound = search.bound if self._problems.exact and not search.exhausted else None
        if search.best is None or search.length > max_size:
            return None, bound
        term = tuple(map(self._printed, wide.space.term(search.language.sparse(search.best))))
        try:
            if self._refuter(Claim(dnf([term]), "right", self._target), deadline) is not None:
                raise SelfCheckError("a sure reason has a counterexample")
        except (TimeoutError, UnconfirmedError):
            return None, bound
        return term, bound

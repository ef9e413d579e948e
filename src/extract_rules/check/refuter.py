"""Settle claims about every input: by a search whose proofs are replayed, or else by Z3."""

from __future__ import annotations

from contextlib import suppress

from extract_rules.check.claims import Claim, UnconfirmedError
from extract_rules.check.proofs import Prover, cases
from extract_rules.check.replay import BadProofError, Replay, can_replay
from extract_rules.errors import SelfCheckError
from extract_rules.logic import formulas
from extract_rules.logic.claims import AGREES_WHERE
from extract_rules.logic.formulas import And, Formula
from extract_rules.logic.literals import Literal
from extract_rules.logic.table import Table
from extract_rules.problem.setting import Setting
from extract_rules.trees.target import TreeTarget
from rule_solvers.clock import Clock, check_time

_SEARCH_SHARE = 0.9
_LEAST_FOR_Z3 = 1.0
_SHARE_FOR_STRONG = 0.4
"""Z3 learns clauses, which the many cases of a strong rule may need."""


class Refuter:
    """For claims about one target. With no prover, it only asks Z3."""

    def __init__(self, setting: Setting, target: TreeTarget, prover: Prover | None = None) -> None:
        self._setting, self._target, self._prover = setting, target, prover
        self._replay: Replay | None = None

    def __call__(self, claim: Claim, clock: Clock) -> Table | None:
        """A possible input that breaks the claim, as one row, or None if there is provably none.

        Raises TimeoutError or UnconfirmedError.
        """
        if self._prover is not None and can_replay(
            self._setting, self._target.ensemble, claim.formula
        ):
            part = clock.share(_SHARE_FOR_STRONG if claim.kind == "strong" else _SEARCH_SHARE)
            with suppress(TimeoutError, UnconfirmedError):
                return self._by_search(self._prover, claim, part)
            # What the search could not settle in time, Z3 does not even load in the rest.
            if part.expired and claim.kind != "strong" and clock.remaining < _LEAST_FOR_Z3:
                raise TimeoutError
        check_time(clock)
        # Z3 takes long to load, and most runs do without it.
        from extract_rules.check.refutation import refute

        return refute(self._setting, claim, clock)

    def _by_search(self, prover: Prover, claim: Claim, clock: Clock) -> Table | None:
        for inside in AGREES_WHERE[claim.kind]:
            for required in cases(claim.formula, inside=inside):
                found = prover(required, clock, inside=inside)
                if isinstance(found, tuple):
                    from extract_rules.check.refutation import example_where

                    return example_where(self._setting, claim, And((required, *found)), clock)
                try:
                    replay = self._replay_for(claim.formula, clock)
                    replay.check(required, found, clock, inside=inside)
                except BadProofError as error:
                    raise SelfCheckError(f"a proof failed its replay: {error}") from error
        return None

    def _replay_for(self, formula: Formula, clock: Clock) -> Replay:
        tests: list[Literal] = list(formulas.literals(formula))
        if self._replay is None or not all(map(self._replay.tells_apart, tests)):
            self._replay = Replay(self._setting, self._target, tests, clock)
        return self._replay

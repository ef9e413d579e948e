"""Ask Z3 for an input on which a rule and the model disagree."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from extract_rules.check.claims import Claim, UnconfirmedError
from extract_rules.check.examples import candidates
from extract_rules.check.vote_encoding import VoteEncoding
from extract_rules.logic import formulas
from extract_rules.logic.claims import AGREES_WHERE
from extract_rules.logic.formulas import Formula, Or, negate
from extract_rules.logic.literals import Linear, Literal
from extract_rules.logic.table import Table
from extract_rules.problem.setting import Setting
from extract_rules.trees.input_encoding import InputEncoding
from extract_rules.trees.target import on_trees
from rule_solvers.clock import Clock, check_time
from rule_solvers.sat.smt import Smt

_MOST_DOUBTS = 50
_PARTS_AT_ONCE = 1000


def refute(setting: Setting, claim: Claim, clock: Clock) -> Table | None:
    """A possible input that breaks the claim, as one row, or None if there is provably none.

    Raises TimeoutError or UnconfirmedError.
    """
    sides = AGREES_WHERE[claim.kind]
    trouble: Exception | None = None
    for index, inside in enumerate(sides):
        try:
            found = _search(setting, claim, clock.share(1 / (len(sides) - index)), inside=inside)
        except (TimeoutError, UnconfirmedError) as error:
            trouble, troubled = error, inside
            continue
        if found is not None:
            return found
        if isinstance(trouble, TimeoutError):
            return _search(setting, claim, clock, inside=troubled)
    if trouble is not None:
        raise trouble
    return None


def is_satisfiable(setting: Setting, formula: Formula, clock: Clock) -> bool:
    inputs = _inputs(setting, formula, clock)
    return inputs.smt.solve([], clock)


def example_where(setting: Setting, claim: Claim, formula: Formula, clock: Clock) -> Table:
    """A row of plain values that breaks the claim, given a formula that is said to ensure it."""
    inputs = _inputs(setting, formula, clock)
    rows = _example(setting, claim, inputs, clock) if inputs.smt.solve([], clock) else None
    if rows is None:
        raise UnconfirmedError
    return rows


def _search(setting: Setting, claim: Claim, clock: Clock, *, inside: bool) -> Table | None:
    """An input of the target that the formula misses, or another that it holds on."""
    target = on_trees(claim.target)
    ensemble = target.ensemble
    inputs = _inputs(setting, negate(claim.formula) if inside else claim.formula, clock)
    smt, vote = inputs.smt, VoteEncoding(ensemble, inputs, clock)
    vote.require(target.inequalities(inside=inside))
    doubts = 0
    while doubts < _MOST_DOUBTS and smt.solve([], clock):
        leaves = vote.leaves()
        if target.decide(ensemble.totals_at(leaves))[0] != inside:
            vote.exclude(leaves)
            continue
        decided = inputs.decided()
        if (rows := _example(setting, claim, inputs, clock)) is not None:
            return rows
        doubts += 1
        smt.add(*(-literal for literal in decided))
    if doubts:
        raise UnconfirmedError
    return None


def _example(setting: Setting, claim: Claim, inputs: InputEncoding, clock: Clock) -> Table | None:
    """A row like Z3's solution that really breaks the claim."""
    for rows in candidates(inputs, setting.features, inputs.decided(), clock):
        # These rows are ours, so a function that divides by zero on one is no news to the user.
        with np.errstate(all="ignore"):
            refuting = replace(setting, rows=rows).in_space & claim.broken_on(rows)
        if refuting.any():
            return rows.take(np.flatnonzero(refuting)[:1])
    return None


def _inputs(setting: Setting, required: Formula, clock: Clock) -> InputEncoding:
    features, assumed = setting.features, setting.assumptions
    tests: list[Literal] = [*setting.letters, *formulas.literals(required)]
    tests += [x for line in assumed.theory.statements for x in formulas.literals(line.formula)]
    smt = Smt(arithmetic=any(isinstance(test.feature, Linear) for test in tests))
    missing = setting.may_be_missing
    inputs = InputEncoding(smt, features, assumed.theory, missing, assumed.others)
    # A long rule takes seconds to encode, so the clock is looked at for each of its parts.
    parts: list[int] = []
    for part in (required,) if isinstance(required, Literal) else required.parts:
        if len(parts) > _PARTS_AT_ONCE:
            check_time(clock)
        parts.append(inputs.formula(part))
    smt.add(smt.any_of(parts) if isinstance(required, Or) else smt.all_of(parts))
    return inputs

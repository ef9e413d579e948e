"""Prove a finished rule on a wider space than was searched, so that it needs fewer conditions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from extract_rules.check.claims import Claim, UnconfirmedError
from extract_rules.logic import formulas
from extract_rules.logic.formulas import And
from extract_rules.logic.rule_record import RuleRecord
from extract_rules.logic.space import Assumptions
from extract_rules.logic.table import Table
from extract_rules.problem.setting import Setting
from extract_rules.search.space.proving import counterexample
from extract_rules.trees.target import Target
from rule_solvers.clock import Clock


def widest_space(setting: Setting, rule: RuleRecord, target: Target, clock: Clock) -> Assumptions:
    """Drop each guess, "no value is missing" and list of categories that the claim can do without.

    All are dropped at once. Each counterexample then brings back those that it breaks.
    """
    assert rule.formula is not None
    claims = [Claim(rule.formula, rule.kind, target)]
    claims += [Claim(And(other.term), "right", target) for other in rule.alternatives]
    read = {name for claim in claims for name in formulas.columns(claim.formula)}
    space, features = rule.assumptions, setting.features
    grouped = {x for group in space.theory.one_hot for x in group.columns}
    stated = {x for line in space.theory.statements for x in formulas.columns(line.formula)}
    # A right rule already fails on a gap in its own columns. Any other would have to say more.
    free = [x for x in features if x.name not in grouped and x.name not in read]
    gaps = free + [x for x in features if rule.kind == "right" and x.name in read - grouped]
    others = [x.name for x in free if x.categories is not None and x.name not in stated]
    others = [name for name in others if name not in space.unnamed]
    plainly = set(_harmless(setting, [x.name for x in gaps if x.name not in stated]))
    known = _with(space, setting, gaps=plainly, others=set(_harmless_others(setting, others)))
    wide = _with(space.opened, setting, gaps={x.name for x in gaps}, others=set(others))
    # A named function may overflow on the far-flung inputs that are tried.
    with np.errstate(all="ignore"), suppress(TimeoutError, UnconfirmedError):
        while wide != known:
            # No input has a category that the model refuses.
            taken = tuple(x.name for x in features if x.name in wide.others and x.accepts_unknown)
            trial = replace(setting, assumptions=replace(wide, others=taken), rows=None)
            found = (counterexample(trial, claim, clock) for claim in claims)
            if (example := next(filter(None, found), None)) is None:
                return wide
            if wide == (wide := _shutting_out(example, wide, known, setting)):
                break
    return known


def _with(space: Assumptions, setting: Setting, *, gaps: set[str], others: set[str]) -> Assumptions:
    names = [feature.name for feature in setting.features]
    return replace(
        space,
        gaps=tuple(name for name in names if name in gaps or name in space.gaps),
        others=tuple(name for name in names if name in others or name in space.others),
    )


def _shutting_out(
    row: Table, wide: Assumptions, known: Assumptions, setting: Setting
) -> Assumptions:
    """The space between the two that leaves the row out, by the likeliest kind of cause."""
    needed = known.widened(setting.features, row)
    gaps, others = set(needed.gaps) - set(known.gaps), set(needed.others) - set(known.others)
    kept = {group.columns for group in needed.theory.one_hot}
    broken = [group for group in known.guesses if group.columns not in kept]
    if gaps or others:
        narrower = replace(wide, gaps=known.gaps, others=known.others)
        return _with(narrower, setting, gaps={*wide.gaps} - gaps, others={*wide.others} - others)
    groups = (x for x in known.theory.one_hot if x in wide.theory.one_hot or x in broken)
    return wide.with_groups(list(groups))


def _harmless(setting: Setting, names: Sequence[str]) -> Iterator[str]:
    """The columns in which the model refuses a gap, or takes it for some value of the space."""
    accepting = {feature.name for feature in setting.features if feature.accepts_missing}
    return (x for x in names if x not in accepting or _is_like_a_value(setting, x, cell=-1))


def _harmless_others(setting: Setting, names: Sequence[str]) -> Iterator[str]:
    accepting = {feature.name for feature in setting.features if feature.accepts_unknown}
    return (x for x in names if x not in accepting or _is_like_a_value(setting, x, cell=-2))


def _is_like_a_value(setting: Setting, name: str, cell: int) -> bool:
    letters = [x for x in setting.letters if name in formulas.columns(x)]
    if name in setting.assumptions.theory.integers or any(x.feature != name for x in letters):
        return False
    axis = setting.grid.axes[setting.grid.position[name]]
    alike = np.ones(axis.missing_cell - (axis.categories is not None), dtype=bool)
    for letter in letters:
        passing = axis.passing(letter)
        alike &= passing[: len(alike)] == passing[cell]
    return bool(alike.any())

"""Settle one property: try changed rows, then search or prove, then count and describe the rows."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from extract_rules.check.claims import UnconfirmedError
from extract_rules.errors import SelfCheckError
from extract_rules.jobs.audit.changed_rows import ChangedRows
from extract_rules.jobs.audit.outcomes import Outcome
from extract_rules.jobs.audit.pair_search import PairSearch
from extract_rules.jobs.audit.record import AuditCheck, Input
from extract_rules.logic.table import Table, is_missing, plain_value
from extract_rules.options import as_flags
from extract_rules.problem.setting import Setting
from extract_rules.search.space.cell_space import Space
from extract_rules.wording import listed
from rule_solvers.clock import Clock, UndecidedError

_MADE_UP_ROWS = 500
_FIRST_TRIES = 20_000
_SEARCH_SHARE = 0.8
_BY_EACH_TREE = "Each tree keeps it on its own, so their total does."
_LIBRARY = "Assumed: the library's exponential never decreases, even in its last bit."
_NO_PAIRS = "This says little: under the assumptions, no two inputs differ only there."
_UNKNOWN: dict[type[Exception], str] = {
    TimeoutError: "Time ran out: raise `time_limit`, or narrow the inputs with `where`.",
    UndecidedError: "The trees are too large to follow for two inputs: audit fewer columns.",
    UnconfirmedError: "The trees allow a pair, but no inputs were found that give the sums or "
    "functions in the tests the values that it needs.",
}


def settle(
    check: AuditCheck, outcome: Outcome, columns: tuple[str, ...], trend: int, clock: Clock
) -> tuple[AuditCheck, NDArray[np.bool_] | None]:
    """The check filled in, and the affected rows if known. `trend` is as in `ChangedRows`."""
    whole = outcome.setting
    setting = whole.under(whole.assumptions.usual(whole.features, whole.rows))
    outcome, opened = outcome.under(setting), outcome.under(whole.under(whole.assumptions.opened))
    space = Space(setting.ensemble, setting.assumptions)
    partners = ChangedRows(outcome, space, columns, trend)
    made_up = partners.made_up(_MADE_UP_ROWS)
    rows = None if setting.rows is None else possible_rows(setting)
    pair = None
    for tried in (made_up,) if rows is None else (rows, made_up):
        found = partners.affected(tried, clock, _FIRST_TRIES)[0]
        if found.any():
            pair = partners.nearest(tried.take(np.flatnonzero(found)[:1]))
            break
    if pair is None:
        part = clock if rows is None else clock.share(_SEARCH_SHARE)
        is_wider = opened.setting.assumptions != setting.assumptions
        check, pair = prove(check, opened, columns, trend, part.share(0.7 if is_wider else 1))
        if is_wider and check.status != "holds":
            usual, nearer = prove(check, outcome, columns, trend, part)
            if nearer is None and usual.status == "holds":
                check = replace(check, notes=(*check.notes, _holds_if_usual(setting, whole)))
            if nearer is None and pair is not None:
                refuted = _refuted(replace(check, is_unusual=True), opened, columns, trend, pair)
                check, nearer = replace(refuted, notes=check.notes), None
            pair = nearer
    affected = None
    if rows is not None:
        found, is_all = np.zeros(len(rows), dtype=bool), True
        if check.status != "holds":
            found, is_all = partners.affected(rows, clock.share(_SEARCH_SHARE))
        count = int(found.sum())
        check = replace(check, rows_at_least=count, rows_examined=len(rows))
        if is_all:
            check, affected = replace(check, rows=count), found
        if count:
            first = rows.take(np.flatnonzero(found)[:1])
            check, pair = replace(check, row=first.place(0)), partners.nearest(first)
    return check if pair is None else _refuted(check, outcome, columns, trend, pair), affected


def prove(
    check: AuditCheck, outcome: Outcome, columns: tuple[str, ...], trend: int, clock: Clock
) -> tuple[AuditCheck, Table | None]:
    """The check, if it is proved in the outcome's space, or else any pair that was found."""
    space = Space(outcome.setting.ensemble, outcome.setting.assumptions)
    partners = ChangedRows(outcome, space, columns, trend)
    try:
        search = PairSearch(outcome, space, columns, trend, clock)
        search.check_on(*partners.some_pairs(partners.made_up(_MADE_UP_ROWS))[:: trend or 1])
        pair = search.find(clock)
    except (TimeoutError, UndecidedError, UnconfirmedError) as error:
        return replace(check, notes=(as_flags(_UNKNOWN[type(error)]),)), None
    if pair is not None:
        pair = pair.take(np.arange(2)[:: trend or 1])
        return check, partners.nearest(pair.take(np.arange(1))) or pair
    check = replace(check, status="holds", notes=_of_proof(search, outcome))
    with suppress(TimeoutError):
        if not search.has_pairs(clock):
            check = replace(check, notes=(*check.notes, _NO_PAIRS))
    return check, None


def _holds_if_usual(usual: Setting, whole: Setting) -> str:
    """What the rows suggest and nobody declared, and how to declare it."""
    narrow, wide = usual.assumptions, whole.assumptions.opened
    groups = [group.name for group in narrow.theory.one_hot if group not in wide.theory.one_hot]
    parts = [f"one category of {listed(groups)} (`one_hot`)"] * bool(groups)
    if others := [name for name in wide.others if name not in narrow.others]:
        parts.append(f"only the listed categories of {listed(others)} (`where`)")
    if gaps := [name for name in wide.gaps if not narrow.has_gaps(name)]:
        parts.append(f"no gap in {listed(gaps)} (`where`)")
    return as_flags(f"It holds if you declare {' and '.join(parts)}.")


def possible_rows(setting: Setting) -> Table:
    space = Space(setting.ensemble, setting.assumptions)
    assert setting.rows is not None
    is_possible = space.contains(space.everywhere, space.grid.cells(setting.rows))
    return setting.rows.take(setting.in_space & is_possible)


def _of_proof(search: PairSearch, outcome: Outcome) -> tuple[str, ...]:
    return (_BY_EACH_TREE,) * search.is_settled_by_each_tree + (_LIBRARY,) * outcome.trusts_library


def as_inputs(pair: Table, setting: Setting) -> tuple[Input, Input]:
    first, second = (
        {
            name: None if is_missing(column)[side] else plain_value(column[side])
            for name, column in ((x.name, pair.columns[x.name]) for x in setting.features)
        }
        for side in (0, 1)
    )
    return first, second


def _refuted(
    check: AuditCheck, outcome: Outcome, columns: tuple[str, ...], trend: int, pair: Table
) -> AuditCheck:
    """The pair is checked from its values, whatever found it."""
    setting = outcome.setting
    first, second = as_inputs(pair, setting)
    before, after = outcome.of(setting.predictor.totals(setting.grid.cells(pair)))
    is_sound = all(first[name] == second[name] for name in first if name not in columns)
    if trend:
        low, high = pair.columns[columns[0]]
        is_sound &= bool(low < high and (before > after if trend > 0 else before < after))
    if not (is_sound and replace(setting, rows=pair).in_space.all()):
        raise SelfCheckError(f"{first} and {second} do not refute that {check.claim}")
    outcomes, replayed = outcome.replay(pair)
    found = replace(check, pair=(first, second), outcomes=outcomes, replayed=replayed)
    return replace(found, status="refuted", notes=())

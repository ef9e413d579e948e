"""Who gets the class: the rate of each group, its proxies, and who gains from another value."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.jobs.audit.own_predict import lent
from extract_rules.jobs.audit.record import AuditCheck, Move
from extract_rules.jobs.audit.text import grouped
from extract_rules.jobs.rules.marked import rule_for
from extract_rules.logic.literals import Value
from extract_rules.logic.rates import Rate
from extract_rules.logic.space import allowed
from extract_rules.logic.table import Table, plain_value
from extract_rules.problem.setting import Setting
from extract_rules.trees.target import Target
from extract_rules.wording import name_text, number_text, quoted, value_text
from rule_solvers.clock import Clock

Groups = dict[Value | None, NDArray[np.intp]]
_MOST_VALUES, _MOST_GROUPS, _BANDS = 12, 100, 4
_ROWS_SHUFFLED, _PROXIES_NAMED, _LEAST_CLOSED = 20_000, 8, 0.01


def values_of(setting: Setting, columns: Sequence[str]) -> list[Value | None]:
    """Each row's value in some of the model's columns, with a category for a group of dummies."""
    assert setting.rows is not None
    cells = zip(*(map(plain_value, setting.rows.columns[x].tolist()) for x in columns), strict=True)
    rows, names = list(cells), {}
    for distinct in set(rows):
        parts = list(
            grouped(dict(zip(columns, distinct, strict=True)), setting.assumptions).values()
        )
        texts = ("missing" if x is None else value_text(x) for x in parts)
        names[distinct] = parts[0] if len(parts) == 1 else ", ".join(texts)
    return [names[row] for row in rows]


def as_groups(values: Sequence[Value | None]) -> Groups:
    """The rows of each value, commonest first. Many different numbers are cut into quarters."""
    import pandas as pd

    names, is_given = list(values), np.array([x is not None for x in values])
    numbers = np.asarray(pd.to_numeric(pd.Series(names, dtype=object), errors="coerce"), float)
    order = np.argsort(numbers, kind="stable")
    if np.isfinite(numbers[is_given]).all() and not any(isinstance(x, bool) for x in set(names)):
        names = [None if x != x else int(x) if x.is_integer() else x for x in numbers.tolist()]
        if len(set(names)) > _MOST_VALUES:
            edges = np.nanquantile(numbers, np.arange(1, _BANDS) / _BANDS)
            bands = np.where(is_given, np.searchsorted(edges, numbers), -1)
            ends = {x: np.sort(numbers[bands == x])[[0, -1]] for x in set(bands[is_given].tolist())}
            words = {
                x: " to ".join(dict.fromkeys(map(number_text, its))) for x, its in ends.items()
            }
            names = [words.get(x) for x in bands.tolist()]
    found: dict[Value | None, list[int]] = {}
    for row in order.tolist():
        found.setdefault(names[row], []).append(row)
    return {x: np.array(rows) for x, rows in sorted(found.items(), key=lambda x: -len(x[1]))}


def moves(
    setting: Setting, columns: tuple[str, ...], ask: Callable[[Table], NDArray[Any]], clock: Clock
) -> Iterator[Move]:
    """Between the commonest values. A quarter of the numbers is entered at its median."""
    assert setting.rows is not None
    rows, theory = setting.rows, setting.assumptions.opened.theory
    groups = dict(list(as_groups(values_of(setting, columns)).items())[:_MOST_VALUES])
    before, is_possible = ask(rows), allowed(theory, rows)
    for (old, own), (new, others) in permutations(groups.items(), 2):
        if clock.expired:
            return
        moved = lent(rows, columns, own, np.full(len(own), others[len(others) // 2]))
        if (kept := is_possible[own] & allowed(theory, moved)).any():
            was, now = before[own[kept]], ask(moved.take(kept))
            yield Move(old, new, len(was), int((now > was).sum()), int((now < was).sum()))


def measured(
    check: AuditCheck,
    setting: Setting,
    target: Target,
    groups: Groups,
    columns: Sequence[str],
    clock: Clock,
) -> AuditCheck:
    """`columns` are those in which the model reads the groups themselves, if it does."""
    assert setting.rows is not None
    gets = setting.mask(target)
    rates = sorted(
        ((x, Rate.of(gets[its])) for x, its in groups.items()), key=lambda x: x[1].share or 0
    )
    lowest, highest = groups[rates[0][0]], groups[rates[-1][0]]
    closed = _gaps_closed(setting, target, lowest, highest, columns, clock.share(0.6))
    proxies = sorted((x for x in closed if x[1] >= _LEAST_CLOSED), key=lambda x: -x[1])
    name, marked = rates[0][0], np.isin(np.arange(len(gets)), lowest)
    words = f"{name_text(check.columns[0])} is {'missing' if name is None else value_text(name)}"
    rule = None
    if len(columns) < len(setting.features):
        rule = rule_for(setting, marked, words, clock, exclude=columns, balanced=True)
    return replace(
        check,
        status="measured",
        rates=tuple(rates),
        proxies=tuple(proxies[:_PROXIES_NAMED]),
        rule=rule,
        rows_examined=len(gets),
    )


def checked_groups(name: str, values: Sequence[Value | None]) -> Groups:
    if not 1 < len(groups := as_groups(values)) <= _MOST_GROUPS:
        raise InputError(
            f"`groups` takes a column of 2 to {_MOST_GROUPS} values, and {quoted(name)} has "
            f"{len(groups):,}: name another"
        )
    return groups


def _gaps_closed(
    setting: Setting,
    target: Target,
    lowest: NDArray[np.intp],
    highest: NDArray[np.intp],
    spared: Sequence[str],
    clock: Clock,
) -> Iterator[tuple[str, float]]:
    """Small groups are shuffled many times, so that chance plays little part."""
    assert setting.rows is not None
    rows, random, gets = setting.rows, np.random.default_rng(0), setting.mask(target)
    own = np.concatenate(
        [np.resize(random.permutation(x), _ROWS_SHUFFLED // 2) for x in (lowest, highest)]
    )
    lenders = random.integers(len(rows), size=len(own))
    dummies = {x: group for group in setting.assumptions.theory.one_hot for x in group.columns}
    units = {
        dummies[x.name].name if x.name in dummies else x.name: dummies.get(x.name)
        for x in setting.features
        if x.name not in spared
    }
    gap = np.diff(gets[own].reshape(2, -1).mean(axis=1))[0]
    for name, group in units.items():
        if gap > 0 and not clock.expired:
            shuffled = target.mask(lent(rows, group.columns if group else (name,), own, lenders))
            yield name, float(1 - np.diff(shuffled.reshape(2, -1).mean(axis=1))[0] / gap)

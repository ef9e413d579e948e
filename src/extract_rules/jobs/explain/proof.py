"""The proof file's entries for changes: that no row has one of fewer columns, or any at all."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from extract_rules.check import checker, premises
from extract_rules.check.checker import Json, Mask
from extract_rules.files import PathLike
from extract_rules.jobs.explain.actions import Action
from extract_rules.jobs.explain.job import Job
from extract_rules.jobs.explain.record import Explanation
from extract_rules.jobs.explain.reference_rows import Attribute, plain
from extract_rules.jobs.explain.result import Explanations
from extract_rules.jobs.proving import stored
from extract_rules.jobs.proving.boxes import BoxSearch
from extract_rules.jobs.proving.file import write_proofs
from extract_rules.logic.formulas import And, Formula
from extract_rules.logic.literals import Literal, Value
from extract_rules.trees.target import on_trees
from extract_rules.wording import counted
from rule_solvers.clock import Clock, UndecidedError, check_time

_WORK_FOR_A_SHORTCUT = 1_000_000
_SEARCH_SHARE = 0.7
_SECONDS_PER_ROW = 1.0


def with_proofs(
    path: PathLike, found: Explanations, job: Job, rows: Sequence[int], seconds: float | None
) -> tuple[Explanations, bool]:
    """Write the file. `rows` are those of the pool. Also returns whether Ctrl-C came."""
    labels, claims = [target.label for target in job.decisions], dict[Any, list[Json]]()
    for row, one in zip(rows, found.rows, strict=True):
        for claim in _claims(job, row, one):
            claims.setdefault(job.sought(labels.index(one.label)), []).append(claim)
    setting = job.open_pool.setting.under(job.setting.assumptions.opened)
    shared = premises.given_model(setting, setting.ensemble)
    proofs = [partial(_entry, job, shared, x, gets, own) for (x, gets), own in claims.items()]
    seconds = _SECONDS_PER_ROW * len(rows) + 30 if seconds is None else seconds
    entries, interrupted = write_proofs(path, shared, proofs, seconds)
    shown = {_key(x) for entry in entries if entry for x in entry["claim"]["rows"]}
    lacking = {x["row"] for own in claims.values() for x in own if _key(x) not in shown}
    notes = [f"The proof file shows less, or nothing, for {counted(len(lacking), 'row')}."]
    notes = notes * bool(lacking) + ["No proof file was written, as no row has a bound."] * (
        not claims
    )
    return replace(found, notes=(*found.notes, *notes), _lacks_proof=bool(lacking)), interrupted


def _key(claim: Json) -> tuple[Any, ...]:
    return claim["row"], claim["lasting"], claim["bound"]


def _claims(job: Job, row: int, one: Explanation) -> Iterator[Json]:
    change, columns = one.change, job.pool.table.columns
    values = {x.name: premises.finite(plain(columns[x.name][row])) for x in job.setting.features}
    claim = {"row": one.row, "input": values, "values": None, "bound": None}
    lasting = any(x.way and x.lasts for x in job.actions.values())
    if change.is_window:
        yield claim | {"lasting": True, "blanks": False}
    if change.status == "none":
        yield claim | {"lasting": False, "blanks": True}
    elif change.values and change.lower_bound:
        claim |= {"values": dict(change.values), "bound": change.lower_bound}
        is_lasting = lasting and not (change.is_window or change.is_unusual)
        yield claim | {"lasting": is_lasting, "blanks": change.is_unusual}


def _action(attribute: Attribute, action: Action) -> Json:
    def test(category: Value) -> Formula:
        if (group := attribute.group) is None:
            return Literal(attribute.name, "==", category)
        pairs = zip(group.columns, group.categories, strict=True)
        return And(tuple(Literal(name, "==", float(x == category)) for name, x in pairs))

    low = -math.inf if action.min is None else action.min
    high = math.inf if action.max is None else action.max
    limit = (attribute.limits(action) if attribute.is_number else (low, high))[action.way > 0]
    stated = {"column": attribute.columns[0], "move": action.move, "by": action.by}
    stated |= {"step": action.step, "min": premises.finite(low), "max": premises.finite(high)}
    stated["limit"] = premises.finite(float(limit)) if action.way and action.lasts else None
    return stated | {"order": [premises.plain(test(x)) for x in action.order]}


def _entry(
    job: Job, shared: Json, decision: int, gets: bool, rows: Sequence[Json], clock: Clock
) -> Json | None:
    setting = job.open_pool.setting.under(job.setting.assumptions.opened)
    target = on_trees(job.decisions[decision])
    actions = ((x, x.action(job.actions)) for x in job.open_pool.attributes)
    claim = stored.about("changes", target.label, target.name, setting.assumptions)
    claim |= {
        "gets": gets,
        "actions": [_action(*x) for x in actions if not x[1].is_free],
        "rows": [],
    }
    given = premises.given_sides(target, (False, True)) | {"near_ties": premises.near_ties(target)}
    cells, evidence = checker.Target(claim, shared | given).space.cells, []
    search, clock = BoxSearch(setting, target, cells), clock.share(_SEARCH_SHARE)
    uses = np.bincount(shared["splits"][shared["splits"] >= 0], minlength=len(shared["letters"]))
    columns = [cells.column[x["feature"]] for x in shared["letters"]]
    order = np.argsort(-np.bincount(columns, uses, cells.width), kind="stable").tolist()
    for index, row in enumerate(rows):
        # A row whose dummies name no one category is in no cell.
        with suppress(TimeoutError, checker.RejectedError):
            home, allowed = cells.at(row["input"]), checker.reach(cells, row, claim["actions"])
            rest = [x for x in order if cells.of(allowed & ~home, x).any()]
            sets = _ColumnSets(search, cells.owner, home, allowed, gets)
            part = clock.share(min(1, 10 / (len(rows) - index)))
            for bound in range(row["bound"], 0, -1) if row["bound"] else [None]:
                if steps := sets.steps([], rest, (bound or math.inf) - 1, part):
                    claim["rows"].append(row | {"bound": bound})
                    evidence.append(steps)
                    break
    checker.check_on_changes(claim, shared | given, evidence)
    return {"claim": claim, "given": given, "evidence": evidence} if evidence else None


@dataclass(frozen=True)
class _ColumnSets:
    search: BoxSearch
    owner: checker.Longs
    home: Mask
    allowed: Mask
    inside: bool

    def steps(self, chosen: list[int], rest: list[int], spare: float, clock: Clock) -> list[Any]:
        """No change of the chosen columns, and of `spare` of the rest, works. Empty if one may."""
        check_time(clock)
        is_last = not 0 < spare < len(rest)
        is_free = np.isin(self.owner, chosen + rest * (spare > 0))
        work = math.inf if is_last else _WORK_FOR_A_SHORTCUT
        with suppress(UndecidedError):
            box = self.home | (self.allowed & is_free)
            if (proof := self.search.proof(box, clock, work, inside=self.inside)) is not None:
                return [proof]
        if is_last or not (taken := self.steps([*chosen, rest[0]], rest[1:], spare - 1, clock)):
            return []
        others = self.steps(chosen, rest[1:], spare, clock)
        return others and [rest[0], *taken, *others]

"""Which of a row's changes to offer, and in what order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial

import numpy as np

from extract_rules.jobs.explain.actions import FIXED, Action, Actions
from extract_rules.jobs.explain.changes.black_box import BlackBoxChanges
from extract_rules.jobs.explain.changes.candidate_values import BARRED, CandidateValues, Latitude
from extract_rules.jobs.explain.changes.queries import Changer, RowQueries
from extract_rules.jobs.explain.changes.search import ChangeSearch
from extract_rules.jobs.explain.job import Job
from extract_rules.jobs.explain.reasons.moves import borrowed
from extract_rules.jobs.explain.record import Change, Edit
from extract_rules.jobs.explain.reference_rows import plain
from extract_rules.logic.kinds import Status
from extract_rules.logic.literals import Literal
from extract_rules.logic.space import obeys
from extract_rules.trees.target import on_trees
from rule_solvers.clock import Clock


class ChangeChooser:
    """For one thread. A first answer may take until the `deadline`; the rest keeps to `share`."""

    def __init__(self, job: Job) -> None:
        self._job, self._changers = job, cache(self._new_changer)
        self._helpful = cache(self._helpful_ways)
        self._own_changer = lru_cache(len(Latitude))(self._new_changer)

    def changes(self, row: int, decision: int, deadline: Clock, share: Clock) -> list[Change]:
        """The best, and then each time the best that lacks some column of every earlier one."""
        job, found = self._job, list[Change]()
        if job.to == decision:
            label = job.decisions[decision].label
            return [Change(status="optimal", values={}, label=label, lower_bound=0, nearest=True)]
        best = partial(self._best, row, decision)
        # The best change with each set of columns frozen. Together they cover all that are left.
        nodes = {frozenset[str](): best(job.actions, deadline, share)}
        seen, first = set(nodes), nodes[frozenset()]
        while len(found) < job.asked.alternatives:
            if not (offered := [x for x, change in nodes.items() if change.values]):
                break
            frozen = min(offered, key=lambda x: self._rank(nodes[x]))
            change = nodes[frozen]
            repeated = next((_names(x) for x in found if _names(x) <= _names(change)), None)
            if repeated is None:
                found.append(self._among(change, list(nodes.values())))
                continue
            del nodes[frozen]
            for more in [frozen | {x} for x in sorted(repeated) if frozen | {x} not in seen]:
                columns = (x for a in job.pool.attributes if a.name in more for x in a.columns)
                nodes[more] = best({**job.actions, **dict.fromkeys(columns, FIXED)}, share, share)
                seen.add(more)
        return [x for i, x in enumerate(found) if not (i and x.is_unusual)] or [first]

    def _rank(self, change: Change) -> tuple[float, ...]:
        by_size = self._job.asked.objective == "columns"
        is_quirk = change.is_quirk and not self._job.has_actions
        size, cost = by_size * (change.size or 0), change.cost or 0
        return change.is_unusual, change.is_window, size, is_quirk, cost

    def _among(self, change: Change, rivals: Sequence[Change]) -> Change:
        """A change is proved best only as far as all the searches beside it were settled."""
        for rival in (x for x in rivals if x is not change and x.status != "none"):
            if rival.is_window <= change.is_window or rival.values is None:
                bound = min(change.lower_bound or 0, rival.lower_bound or 0)
                cheapest = change.cost_bound and min(change.cost_bound, rival.cost_bound or 0)
                is_best = bound == change.size if cheapest is None else cheapest == change.cost
                change = replace(
                    change,
                    lower_bound=bound,
                    cost_bound=cheapest,
                    status=change.status if is_best else "feasible",
                    nearest=change.nearest and (rival.nearest or (rival.lower_bound or 0) > bound),
                )
        return change

    def _best(
        self, row: int, decision: int, actions: Actions, deadline: Clock, share: Clock
    ) -> Change:
        job = self._job
        groups = (x.group for x in job.pool.attributes if x.group is not None)
        # Dummies that name no one category have no cell in their group's column.
        if not job.is_provable or not all(obeys(x, job.pool.row(row))[0] for x in groups):
            sought, inside = job.sought(decision)
            return self._black_box.change(row, sought, actions, deadline, inside=inside)
        smallest = partial(self._smallest, row, decision, actions, deadline, share)
        if job.has_actions or job.asked.objective == "cost":
            lasting = any(x.way and x.lasts for x in actions.values())
            change = smallest(lasting=lasting)
            if lasting and change.values is None:
                is_none, change = change.status == "none", smallest(lasting=False)
                change = replace(change, is_window=is_none and change.values is not None)
            return self._marked(change, decision)
        helpful = {**self._helpful(decision), **actions}

        def preferred(size: int, clock: Clock, *, lasting: bool) -> Change:
            queries = self._queries(row, decision, helpful, Latitude.USUAL, lasting=lasting)
            return self._marked(ChangeSearch(queries, row, helpful).of_size(size, clock), decision)

        if (change := preferred(1, deadline, lasting=True)).values:
            return change
        change = self._marked(smallest(lasting=False), decision)
        for lasting in (True, False)[change.size == 1 :]:
            is_wrong = any(self._goes_wrong_way(x, decision) for x in change.edits)
            if change.is_quirk and not change.is_unusual and (lasting or is_wrong):
                better = preferred(change.size or 0, share, lasting=lasting)
                if better.size == change.size:
                    nearest = better.nearest and change.status == "optimal"
                    bound, status = change.lower_bound, change.status
                    return replace(better, status=status, lower_bound=bound, nearest=nearest)
        return change

    def _smallest(
        self,
        row: int,
        decision: int,
        actions: Actions,
        deadline: Clock,
        share: Clock,
        *,
        lasting: bool,
    ) -> Change:
        """Among values like the rows'. Its proof then does without that guess."""
        queries = partial(self._queries, row, decision, actions, lasting=lasting)
        by_cost, usual = self._job.asked.objective == "cost", queries(Latitude.USUAL)
        change = ChangeSearch(usual, row, actions).run(deadline, share, by_cost=by_cost)
        if change.status == "none" and not lasting:
            change = ChangeSearch(queries(Latitude.BLANKS), row, actions).run(deadline, share)
            if change.status == "none" and self._job.setting.assumptions.unnamed:
                return Change(status="unknown", lower_bound=1)
            return replace(change, is_unusual=change.values is not None)
        status: Status = "unknown" if change.values is None else "feasible"
        if by_cost and change.values and self._job.setting.assumptions.guesses:
            change = replace(change, status=status, cost_bound=0.0)
        if (most := change.lower_bound or 0) > 1:
            opened = queries(Latitude.OPEN)
            is_same = usual.is_plain and usual.candidates.pool is opened.candidates.pool
            if not is_same or not np.array_equal(
                usual.distances < BARRED, opened.distances < BARRED
            ):
                bound = ChangeSearch(opened, row, actions).lower_bound(most, deadline, share)
                if bound < most and not by_cost:
                    change = replace(change, status=status, nearest=False)
                change = replace(change, lower_bound=min(bound, most))
        return change

    def _marked(self, change: Change, decision: int) -> Change:
        """A quirk of the model: a number that the user gave no way goes the way that seldom helps,
        leaves the rows' range, or stops working further on."""

        def is_quirk(edit: Edit) -> bool:
            attribute = self._job.pool.attribute_of.get(edit.name)
            if attribute is None or not attribute.is_number or None in (edit.before, edit.after):
                return False
            action = attribute.action(self._job.actions)
            (low, high), after = attribute.limits(action), action.place(edit.after)
            end = after if edit.until is None else action.place(edit.until)
            rises = after > action.place(edit.before)
            goes_on = edit.reach is not None or (end >= high if rises else end <= low)
            is_sound = goes_on and low <= after <= high
            return not action.way and (self._goes_wrong_way(edit, decision) or not is_sound)

        return replace(change, is_quirk=any(map(is_quirk, change.edits)))

    def _goes_wrong_way(self, edit: Edit, decision: int) -> bool:
        action = self._helpful(decision).get(edit.name)
        if action is None or None in (edit.before, edit.after):
            return False
        return not action.allows(edit.before, edit.after)

    def _helpful_ways(self, decision: int) -> dict[str, Action]:
        """For each number, the way that on average brings reference rows nearer to the goal."""
        job, (sought, inside) = self._job, self._job.sought(decision)
        target, rows, found = on_trees(job.decisions[sought]), job.sample, {}
        before = target.margins(target.predictor.totals(job.pool.cells.T[rows]))
        for attribute in (x for x in job.pool.attributes if x.is_number):
            moved = borrowed(job.pool, rows, {attribute: np.roll(rows, 1)})
            after = target.margins(target.predictor.totals(target.predictor.grid.cells(moved)))
            rises = moved.columns[attribute.name] - job.pool.table.columns[attribute.name][rows]
            if gain := np.nansum(np.sign(rises) * (after - before)) * (1 if inside else -1):
                found[attribute.name] = Action(move="up" if gain > 0 else "down")
        return found

    def _queries(
        self, row: int, decision: int, actions: Actions, latitude: Latitude, *, lasting: bool
    ) -> RowQueries:
        changer, (sought, inside) = self._changers(latitude), self._job.sought(decision)
        space, columns = changer.candidates.space, self._job.pool.table.columns
        # Sums and functions read exact values, so the row's own need cells to themselves.
        names = {str(space.axes[x].subject) for axis in space.derived for x in space.sources(axis)}
        values = ((name, columns[name][row]) for name in sorted(names))
        if exact := tuple(Literal(name, "==", x) for name, x in values if plain(x) is not None):
            changer = self._own_changer(latitude, exact)
        leeway = changer.candidates.leeway(row, actions)
        return RowQueries(changer, leeway, sought, inside=inside, lasting=lasting)

    def _new_changer(self, latitude: Latitude, extra: Sequence[Literal] = ()) -> Changer:
        pool = self._job.pool if latitude is Latitude.USUAL else self._job.open_pool
        targets = list(map(on_trees, self._job.decisions))
        return Changer(CandidateValues(pool, latitude, extra), targets)

    @cached_property
    def _black_box(self) -> BlackBoxChanges:
        return BlackBoxChanges(self._job.pool, self._job.sample, self._job.decisions)


def _names(change: Change) -> frozenset[str]:
    return frozenset(edit.name for edit in change.edits)

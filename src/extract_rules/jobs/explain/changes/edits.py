"""From a changed row to the edits that a person reads."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from extract_rules.jobs.explain.actions import FREE, Actions
from extract_rules.jobs.explain.changes.queries import RowQueries
from extract_rules.jobs.explain.record import Change, Edit
from extract_rules.jobs.explain.reference_rows import ReferenceRows, plain
from extract_rules.logic.literals import Literal, Value
from extract_rules.logic.table import Table
from rule_solvers.clock import Clock
from rule_solvers.reach.cells import Ints

_MOST_TRIED = 50


def change_to(pool: ReferenceRows, row: int, changed: Table, label: Value) -> Change:
    """The change that turns a row of the pool into the one row of `changed`."""
    new = {name: plain(column[0]) for name, column in changed.columns.items()}
    values = {name: x for name, x in new.items() if x != plain(pool.table.columns[name][row])}
    edits = tuple(
        Edit(name=x.name, before=x.value_in(pool.table, row), after=x.value_in(changed, 0))
        for x in dict.fromkeys(pool.attribute_of[name] for name in values)
    )
    return Change(status="feasible", values=values, edits=edits, label=label, lower_bound=1)


def with_ranges(change: Change, ask: RowQueries, point: Ints, clock: Clock) -> Change:
    """The change with how far each value may go on, and whether that is to the column's limit."""
    candidates, leeway, edits = ask.candidates, ask.leeway, {x.name: x for x in change.edits}
    extent, lasting = ask.extent(point, clock), {}
    for column in np.flatnonzero(leeway.progress[point]).tolist():
        attribute, cells = candidates.attributes[column], slice(*candidates.starts[column:][:2])
        way, edit = np.sign(leeway.progress[point[column]]), edits[attribute.name]
        along = (leeway.progress * way * candidates.columns.inputs.possible)[cells]
        last = int((along * extent[cells]).argmax())
        lasting[column] = not (leeway.in_range[cells] & (along > along[last])).any()
        if along[last] == along.max():
            edit = replace(edit, reach="at least" if way > 0 else "at most")
        elif not attribute.is_number:
            edit = replace(edit, until=candidates.categories(column)[last])
        else:
            end = float(candidates.edges(column)[int(way > 0)][last])
            edit = replace(
                edit, until=plain(end) if way * (end - FREE.place(edit.after)) > 0 else None
            )
        edits[edit.name] = edit if edit.until != edit.after else replace(edit, until=None)
    asked = [x for column, x in lasting.items() if leeway.ways[column]] or list(lasting.values())
    return replace(change, edits=tuple(edits.values()), lasts=all(asked) if asked else None)


def values_in_cells(
    ask: RowQueries, row: int, point: Ints, actions: Actions, clock: Clock
) -> Iterator[Table]:
    """Rows that may lie at a point that has sums or functions: the offered values, then Z3's."""
    offered_in, home = ask.candidates, ask.home
    offered = offered_in.changed(row, ask.leeway, point)
    yield offered
    from extract_rules.check.examples import candidates
    from extract_rules.trees.input_encoding import InputEncoding
    from rule_solvers.sat.smt import Smt

    space, cells = offered_in.space, offered_in.columns.on_axes(point).tolist()
    moved = [x for column, x in offered_in.attributes.items() if point[column] != home[column]]
    names = [attribute.name for attribute in moved if attribute.is_number]
    axes = {x for axis in space.derived for x in (axis, *space.sources(axis))}
    names = [name for name in names if space.grid.position[name] in axes]
    features = space.ensemble.features
    every = list(offered.columns)
    inputs = InputEncoding(Smt(), features, space.assumptions.theory, every, every)
    term = [literal for axis in sorted(axes) for literal in space.cell(axis, cells[axis])]
    for name in names:
        low, high = actions.get(name, FREE).span(offered_in.pool.table.columns[name][row])
        term += [Literal(name, ">", math.nextafter(low, -math.inf)), Literal(name, "<=", high)]
    finite = [x for x in term if not x.is_threshold or abs(x.threshold) < float("inf")]
    if names and inputs.smt.solve([inputs.formula(literal) for literal in finite], clock):
        for rows in candidates(inputs, features, inputs.decided(), clock):
            for index in range(min(len(rows), _MOST_TRIED)):
                own = {name: rows.columns[name][index : index + 1] for name in names}
                yield Table({**offered.columns, **own}, 1)

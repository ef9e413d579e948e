"""Build the input space. Only what is declared narrows it, and evidence only widens it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from extract_rules.errors import InputError
from extract_rules.logic import formulas
from extract_rules.logic.features import Feature, unlike
from extract_rules.logic.formulas import And, Formula, Or
from extract_rules.logic.literals import Literal
from extract_rules.logic.space import Assumptions
from extract_rules.logic.syntax.reading import parse_formula, read_theory
from extract_rules.logic.table import Table, holds, literal_holds
from extract_rules.logic.theory import OneHot, Statement, Theory
from extract_rules.problem.options import Reading
from extract_rules.problem.setting import Setting
from extract_rules.problem.theory_check import check_theory
from extract_rules.tables.one_hot import declared_groups, guessed_groups, table_groups
from extract_rules.trees.ensemble import LEAF, Ensemble, Tree
from extract_rules.trees.joining import join, shared_theory
from extract_rules.trees.model import Model
from extract_rules.wording import number_text, quoted


def input_space(
    ensemble: Ensemble, own: Theory, rows: Table | None, reading: Reading
) -> Assumptions:
    """`own` is what the model itself declares of its inputs."""
    features = ensemble.features
    groups = _reaching_every_leaf(_groups(ensemble, own, rows, reading), ensemble)
    theory = own | Theory(tuple(_markers(features)), groups)
    if reading.theory is not None:
        theory |= read_theory(reading.theory, features, reading.functions, one_hot=theory.one_hot)
    where = None
    if reading.where is not None:
        formula = parse_formula(
            reading.where, features, reading.functions, theory.one_hot, "`where`"
        )
        where = Statement(reading.where.strip(), formula)
        theory |= Theory((where,))
    incomplete = [x for x in features if not x.is_complete and not _is_limited(x, theory)]
    space = Assumptions(
        vote=reading.vote,
        theory=theory,
        allow_missing=bool(reading.allow_missing),
        where=where,
        gaps=tuple(x.name for x in features if x.learnt_gaps),
        others=tuple(x.name for x in incomplete if x.accepts_unknown),
        unnamed=tuple(x.name for x in incomplete if not x.accepts_unknown),
    )
    return space if rows is None else space.widened(features, rows)


def _groups(ensemble: Ensemble, own: Theory, rows: Table | None, reading: Reading) -> list[OneHot]:
    """Of the groups that claim a column, the surest keeps it."""
    features, asked = ensemble.features, reading.one_hot
    if asked == "none":
        return []
    found = table_groups(features)
    if asked is None or asked == "auto":
        others = [feature for feature in features if feature.dummy_of is None]
        if asked or rows is not None:
            found += guessed_groups(others, rows, ensemble.letters)
    else:
        prefixes = [x.strip() for x in (asked.split(",") if isinstance(asked, str) else asked)]
        words = {group.columns: group for group in found}
        declared = (
            replace(words.get(x.columns, x), exhaustive=x.exhaustive, source=x.source)
            for x in declared_groups(prefixes, features, rows, ensemble.letters)
        )
        found = (*declared, *found)
    kept, taken = [], {name for group in own.one_hot for name in group.columns}
    for group in found:
        if taken.isdisjoint(group.columns):
            kept.append(group)
            taken.update(group.columns)
    order = {feature.name: place for place, feature in enumerate(features)}
    return sorted(kept, key=lambda group: order[group.columns[0]])


def _reaching_every_leaf(groups: Sequence[OneHot], ensemble: Ensemble) -> tuple[OneHot, ...]:
    """Training rows reached each node that has a count, so no group may shut one out."""
    if not groups:
        return ()
    number = {name: index for index, group in enumerate(groups) for name in group.columns}
    # What a yes to each letter shows: 2g that a dummy of the group g is 0, and 2g + 1 that it is 1.
    shows = np.full(len(ensemble.letters) + 1, -1)
    for index, letter in enumerate(ensemble.letters):
        if isinstance(letter.feature, str) and letter.feature in number:
            at_zero, at_one = literal_holds(letter, np.array([0.0, 1.0]))
            shows[index] = 2 * number[letter.feature] + at_one if at_zero != at_one else -1
    most = np.zeros(2 * len(groups), dtype=np.intp)
    for tree in ensemble.trees:
        _note_most_on_a_path(tree, shows, most)
    return tuple(
        replace(group, exhaustive=group.exhaustive and bool(zeros < len(group.columns)))
        for group, (zeros, ones) in zip(groups, most.reshape(-1, 2), strict=True)
        if ones < 2 or group.source != "guess"
    )


def _note_most_on_a_path(tree: Tree, shows: np.ndarray, most: np.ndarray) -> None:
    splits = np.flatnonzero(tree.letter != LEAF)
    parent, shown = np.full((2, len(tree.letter)), -1)
    parent[tree.yes[splits]] = parent[tree.no[splits]] = splits
    # A split with rows on one side only may repeat an earlier one.
    is_real = np.minimum(tree.samples[tree.yes[splits]], tree.samples[tree.no[splits]]) > 0
    splits = splits[is_real & (shows[tree.letter[splits]] >= 0)]
    shown[tree.yes[splits]] = shows[tree.letter[splits]]
    shown[tree.no[splits]] = shows[tree.letter[splits]] ^ 1
    above = np.flatnonzero(shown >= 0)
    kinds, counts = shown[above], np.zeros(len(above), dtype=np.intp)
    while above.any():
        counts += shown[above] == kinds
        above = np.maximum(parent[above], 0)
    np.maximum.at(most, kinds, counts)


def _markers(features: Sequence[Feature]) -> Iterator[Statement]:
    """No input holds a marker as a number, nor one that is the same in float32."""
    tests: dict[float, list[Formula]] = defaultdict(list)
    for feature in features:
        if (marker := feature.marker) is not None and math.isfinite(marker):
            step = abs(float(np.spacing(np.float32(marker))))
            below = Literal(feature.name, "<=", marker - step, missing=True)
            tests[marker].append(Or((below, Literal(feature.name, ">", marker + 0.75 * step))))
    for marker, parts in tests.items():
        text = f"{number_text(marker)} stands for a missing value"
        yield Statement(text, And(tuple(parts)), source="marker")


def _is_limited(feature: Feature, theory: Theory) -> bool:
    """Whether a statement leaves the column only the categories that are listed for it."""
    stated = (line.formula for line in theory.statements)
    for part in (x for formula in stated for x in formulas.conjuncts(formula)):
        if formulas.columns(part) == (feature.name,):
            known = feature.categories or ()
            named = [x for test in formulas.literals(part) for x in test.members if x not in known]
            others = np.array([*named, unlike([*known, *named])], dtype=object)
            if not holds(part, Table({feature.name: others}, len(others))).any():
                return True
    return False


def setting_for(
    model: Model, rows: Table | None, reading: Reading, versus: Model | None = None
) -> Setting:
    """The setting in the space that the options declare, with the rows that meet `where`."""
    ensemble, own = model.ensemble, model.theory
    if versus is not None:
        own |= versus.theory | shared_theory(ensemble.features, versus.ensemble.features)
        ensemble = join(ensemble, versus.ensemble).ensemble
    space = input_space(ensemble, own, rows, reading)
    setting = Setting(model, space, None if rows is None else rows_where(space.where, rows), versus)
    if space.theory != Theory():
        check_theory(setting)
    return setting


def narrowed(setting: Setting, where: Statement) -> Setting:
    """The setting for the inputs that meet a condition: the rows that do, and a theory with it."""
    theory = setting.assumptions.theory | Theory((where,))
    assumptions = replace(setting.assumptions, theory=theory, where=where)
    rows = None if setting.rows is None else rows_where(where, setting.rows)
    return replace(setting, assumptions=assumptions, rows=rows)


def rows_where(where: Statement | None, rows: Table, noun: str = "row") -> Table:
    if where is None:
        return rows
    kept = holds(where.formula, rows)
    if not kept.any():
        raise InputError(f"no {noun} meets `where`, {quoted(where.text)}: widen it, or add rows")
    return rows if kept.all() else rows.take(kept)

"""A rule's tests, said of the user's own table: raw columns for dummies, and codes for names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from extract_rules.logic.features import Dummy, Feature
from extract_rules.logic.formulas import FALSE, TRUE, And, Formula, Or
from extract_rules.logic.literals import Literal, Value, columns_of
from extract_rules.logic.table import Table, holds
from extract_rules.tables.spellings import with_point_zero


class TableTests:
    def __init__(self, features: Sequence[Feature]) -> None:
        self._dummies = {x.name: x.dummy_of for x in features if x.dummy_of is not None}
        self._codes = {
            x.name: dict(zip(x.categories or (), x.codes, strict=True))
            for x in features
            if x.codes is not None and not x.holds_names
        }
        self.markers = {x.name: x.marker for x in features if x.marker is not None}

    def __call__(self, formula: Formula) -> Formula:
        if isinstance(formula, Literal):
            return self._literal(formula)
        idle = TRUE if isinstance(formula, And) else FALSE
        return type(formula)(tuple(part for part in map(self, formula.parts) if part != idle))

    def _literal(self, literal: Literal) -> Formula:
        names = columns_of(literal.feature)
        dummies = {name: self._dummies[name] for name in names if name in self._dummies}
        if len(dummies) == len(names) and len({x.column for x in dummies.values()}) == 1:
            return _on_raw_column(literal, dummies)
        if literal.is_threshold or not literal.members:
            return literal
        codes = self._codes.get(str(literal.feature), {})
        return _listing(literal, [codes.get(member, member) for member in literal.members])


def _on_raw_column(literal: Literal, dummies: dict[str, Dummy]) -> Formula:
    """List the categories on which the test differs from what it is on any other."""
    choices = Table(
        dict(zip(dummies, np.eye(len(dummies), len(dummies) + 1), strict=True)), len(dummies) + 1
    )
    *passes, on_others = holds(literal, choices)
    differing = (
        x for x, passed in zip(dummies.values(), passes, strict=True) if passed != on_others
    )
    cells = [cell for dummy in differing for cell in dummy.cells]
    column, values = next(iter(dummies.values())).column, [x for x in cells if x is not None]
    listed: Formula = Literal(column, "missing") if cells else Or(())
    if values:
        listed = _listing(Literal(column, "==", values[0], missing=None in cells), values)
    if not on_others:
        return listed
    return listed.negated() if isinstance(listed, Literal) else TRUE


def _listing(literal: Literal, members: Sequence[Value]) -> Literal:
    """pandas writes the ends of an interval as whole numbers or as floats, by its neighbours."""
    floats = (with_point_zero(member) for member in members if isinstance(member, str))
    values = tuple(dict.fromkeys([*members, *floats]))
    if len(values) == 1 and literal.op in ("==", "!="):
        return replace(literal, value=values[0])
    return replace(literal, op="in" if literal.op in ("==", "in") else "not in", value=values)

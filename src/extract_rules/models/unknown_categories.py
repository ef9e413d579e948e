"""Warn of rows with a category that the model never saw, since no proof covers them."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.logic.features import Feature
from extract_rules.logic.theory import OneHot
from extract_rules.tables.headers import locate
from extract_rules.tables.reading import read_features
from extract_rules.tables.sheet import Sheet
from extract_rules.wording import listed, quoted


def warn_of_unknown_categories(
    sheet: Sheet, features: Sequence[Feature], one_hot: Iterable[OneHot]
) -> None:
    """Look at every such column that the sheet has: one that no rule tests can sway the model."""
    # A fault in a column that is needed is reported when the rows are read.
    with suppress(InputError):
        for finding in _findings(sheet, features, tuple(dict.fromkeys(one_hot))):
            message = f"{finding}, so a rule may differ from the model on those rows"
            warnings.warn(message, ExtractRulesWarning, stacklevel=2)


def _findings(sheet: Sheet, features: Sequence[Feature], groups: Sequence[OneHot]) -> Iterator[str]:
    names = [feature.name for feature in features]
    known = {f.name: f.categories for f in features if f.categories is not None}
    if not known and not groups:
        return
    present = set(locate(sheet, names))
    whole = [g for g in groups if g.exhaustive and present.issuperset(g.columns)]
    raw = [g for g in groups if present.isdisjoint(g.columns) and g.name not in names]
    if sheet.names is not None:
        known |= {group.name: group.categories for group in raw}
        present.update(locate(sheet, [group.name for group in raw]))
        names = [name for name in known if name in present]
        names += [name for group in whole for name in group.columns]
    if not names:
        return
    codes = {feature.name: feature.codes for feature in features}
    wanted = [
        Feature(name, known.get(name), codes=codes.get(name)) for name in dict.fromkeys(names)
    ]
    # Without line numbers, nothing more is said about the layout of the file.
    columns = read_features(replace(sheet, lines=None), wanted).table.columns
    for name in (name for name in known if name in columns):
        expected = {*known[name], None}
        unknown = [x for x in dict.fromkeys(columns[name].tolist()) if x not in expected]
        # With drop_first, one category has no dummy column.
        dropped = [g for g in raw if g.name == name and not g.exhaustive]
        unknown = [x for x in unknown if all(str(x) != g.other for g in dropped)]
        if len(unknown) > any(g.source != "table" for g in dropped):
            yield (
                f"the column {quoted(name)} has categories that the model does not know "
                f"({listed(unknown)})"
            )
    for group in whole:
        if count := np.all([columns[name] == 0 for name in group.columns], axis=0).sum():
            yield (
                f"on {count:,} of the rows, {quoted(group.name)} has none of the categories that "
                "the model knows"
            )

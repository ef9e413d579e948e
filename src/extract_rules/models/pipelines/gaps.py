"""A rule knows one missing value, but to an imputer or an encoder None and NaN can be two."""

from __future__ import annotations

import math
import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.models.pipelines.columns import Column, Lookup, Required, is_gap
from extract_rules.wording import quoted


def spelling_of(gap: object) -> str:
    return {"NoneType": "None", "NAType": "NA"}.get(type(gap).__name__, "NaN")


def takes_only_none(column: Column) -> bool:
    """As behind an imputer with `missing_values=None`."""
    overlooks = any(isinstance(step, Required) and step.overlooks_none for step in column.steps)
    return overlooks and replace(column, gap=None).accepts(None)


def gap_spelling(
    name: str, computed: Sequence[Column], tested: Collection[Column], given: set[str]
) -> tuple[float | None, bool]:
    """Which of the two "missing" stands for in a raw column, and whether the trees tell them apart.

    It is the one that is `given` in the table, or failing that the one seen in fitting.
    """
    with_none = {column: replace(column, gap=None) for column in computed}
    if not all(column.accepts(None) for column in with_none.values()):
        return math.nan, False
    if not all(column.accepts(math.nan) for column in computed):
        return None if "NaN" not in given or any(c.encoder for c in computed) else math.nan, False
    pairs = [(c.on_value(math.nan), with_none[c].on_value(None)) for c in computed if c in tested]
    if all(one == other or (is_gap(one) and is_gap(other)) for one, other in pairs):
        return math.nan, False
    if not any(column.encoder for column in computed):
        raise InputError(
            f"the column {quoted(name)} holds None among numbers, which the model's imputer does "
            "not take for a missing value: convert it with astype(float)"
        )
    knows_none = any(isinstance(s, Lookup) and s.gap is None for c in computed for s in c.steps)
    # pd.NA is an unknown category to an encoder, like whichever of the two it has not seen.
    given = {("NaN" if knows_none else "None") if gap == "NA" else gap for gap in given}
    cause = f"the model treats None and NaN differently in the column {quoted(name)}"
    if len(given) > 1:
        raise InputError(
            f"{cause}, which has several kinds of gap, and a rule has only one: give rows with "
            "one kind, or fit the model again after fillna(numpy.nan)"
        )
    spelling = given.pop() if given else "None" if knows_none else "NaN"
    if knows_none or spelling == "None":
        message = f"{cause}: in these rules, missing means {spelling}"
        warnings.warn(message, ExtractRulesWarning, stacklevel=1)
    return None if spelling == "None" else math.nan, True

"""The letters that a rule may use: the model's own or some from the rows, less any excluded."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.features import Feature
from extract_rules.logic.language import Language
from extract_rules.logic.literals import Literal, Subject, columns_of
from extract_rules.logic.table import Table, is_missing
from extract_rules.problem.setting import Setting
from extract_rules.trees.decimals import in_order

_Placing = Callable[[NDArray[np.float64]], NDArray[np.float64]]


def letters_in(language: Language, setting: Setting) -> tuple[Literal, ...]:
    """The language's letters. Other cuts leave the model's tests of categories in it."""
    letters, rows = setting.letters, setting.rows
    if language.cuts != "model":
        assert rows is not None
        placing = _midpoints if language.cuts == "data" else _round_numbers
        features = [x for x in setting.features if x.name not in language.exclude]
        found = [x for f in features for x in _letters(f, rows.columns[f.name], placing)]
        found += (x for x in letters if not x.is_threshold)
        derived = dict.fromkeys(x.feature for x in letters if not isinstance(x.feature, str))
        for subject in derived:
            found += _thresholds(subject, rows.values(subject), placing)
        letters = tuple(found)
    if not language.exclude:
        return letters
    return tuple(x for x in letters if set(columns_of(x.feature)).isdisjoint(language.exclude))


def data_letters(rows: Table, features: Iterable[Feature]) -> tuple[Literal, ...]:
    """A threshold between each two values of a number, and a test for each category.

    Where a column has missing values they may go either way, and have a test of their own.
    """
    return tuple(x for f in features for x in _letters(f, rows.columns[f.name], _midpoints))


def _letters(feature: Feature, column: NDArray[Any], placing: _Placing) -> Iterator[Literal]:
    gaps = is_missing(column)
    if feature.categories is None:
        yield from _thresholds(feature.name, column, placing)
    else:
        # Sorted, so that the order of the rows does not matter.
        values = sorted(set(column[~gaps].tolist()), key=repr)
        ways = (False, True)[: 1 + gaps.any()]
        yield from (Literal(feature.name, "==", x, missing) for missing in ways for x in values)
    if gaps.any():
        yield Literal(feature.name, "missing")


def _thresholds(subject: Subject, column: NDArray[Any], placing: _Placing) -> list[Literal]:
    cuts, ways = placing(in_order(column)).tolist(), (False, True)[: 1 + is_missing(column).any()]
    return [Literal(subject, "<=", cut, missing) for missing in ways for cut in cuts]


def _round_numbers(ascending: NDArray[np.float64]) -> NDArray[np.float64]:
    """Between each two values, the roundest number of two digits or fewer, if there is one."""
    sizes = np.log10(np.abs(ascending[np.isfinite(ascending) & (ascending != 0)]))
    powers = range(int(sizes.min(initial=0)) - 3, int(sizes.max(initial=0)) + 2)
    options = [(0.0, 0)] + [
        (float(f"{sign * digits}e{power}"), 1 + (digits % 10 > 0) + (digits % 5 > 0))
        for power in powers
        for digits in range(10, 100)
        for sign in (1, -1)
    ]
    numbers, roughness = np.array(options).T
    gaps = np.asarray(np.searchsorted(ascending, numbers, side="right")) - 1
    kept = np.flatnonzero((gaps >= 0) & (gaps < len(ascending) - 1) & np.isfinite(numbers))
    numbers, gaps = numbers[kept], gaps[kept]
    off_centre = np.abs(numbers / 2 - _midpoints(ascending)[gaps] / 2)
    order = np.lexsort((off_centre, roughness[kept], gaps))
    return np.asarray(numbers[order[np.unique(gaps[order], return_index=True)[1]]])


def _midpoints(ascending: NDArray[np.float64]) -> NDArray[np.float64]:
    largest = np.finfo(np.float64).max
    low, high = np.maximum(ascending[:-1], -largest), ascending[1:]
    middle = low / 2 + high / 2
    # Nothing lies halfway to an infinity, or between two adjacent floats.
    return np.where((low <= middle) & (middle < high), middle, low)

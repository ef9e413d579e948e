"""Small sets of rows on which some loss is high, each a short term.

A beam search ranks terms by how many standard errors their mean loss lies above that of the other
rows. The best term's rows are then taken away, so that the next one is about other rows.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import Term
from extract_rules.logic.literals import Literal
from extract_rules.logic.table import Table, holds, is_missing
from extract_rules.trees.decimals import cutting_like, in_order
from rule_solvers.clock import Clock

_LONGEST, _BEAM = 3, 40
_PRICE_OF_A_LITERAL, _LEAST_SCORE = 1.0, 2.0
"""In standard errors."""
_LEAST_ROWS, _LEAST_SHARE = 10, 0.005
_NEW = 0.75
"""The share of a segment's rows that must be in no earlier one."""
_CUTS, _MOST_CATEGORIES, _MOST_CELLS = 20, 30, 40_000_000


def high_segments(
    features: Sequence[Feature],
    rows: Table,
    losses: NDArray[np.float64],
    largest: float,
    clock: Clock,
) -> Iterator[Term]:
    """Each holds on at most the share `largest` of the rows, which must be in random order."""
    tests = [test for feature in features for test in _tests(feature, rows)]
    rows = rows.take(np.arange(min(len(rows), _MOST_CELLS // max(len(tests), 1))))
    passing = np.array([holds(test, rows) for test in tests], np.float32).reshape(
        len(tests), len(rows)
    )
    losses, left = losses[: len(rows)], np.ones(len(rows), dtype=bool)
    least = max(_LEAST_ROWS, _LEAST_SHARE * len(rows))
    while tests and left.sum() > least and np.ptp(losses[left]) and not clock.expired:
        scaled = ((losses - losses[left].mean()) / losses[left].std()).astype(np.float32)
        beam, best = [(list[int](), np.ones(len(rows), np.float32))], (_LEAST_SCORE, list[int]())
        for length in range(1, _LONGEST + 1):
            whole = np.array([mask for _, mask in beam])
            inside, sizes = whole * left, whole @ passing.T
            counts = inside @ passing.T
            errors = np.sqrt(np.maximum(counts * (1 - counts / left.sum()), 1))
            scores = (inside * scaled) @ passing.T / errors - _PRICE_OF_A_LITERAL * length
            scores[(counts < least) | (counts == inside.sum(axis=1, keepdims=True))] = -np.inf
            small = np.where(
                (sizes <= largest * len(rows)) & (counts >= _NEW * sizes), scores, -np.inf
            )
            term, test = divmod(int(small.argmax()), len(tests))
            best = max(best, (float(small.max()), [*beam[term][0], test]))
            # One test of each column for each term, or the beam fills with near copies.
            kept: dict[object, tuple[list[int], NDArray[np.float32]]] = {}
            for place in np.argsort(-scores, axis=None, kind="stable")[: 50 * _BEAM].tolist():
                term, test = divmod(place, len(tests))
                longer = [*beam[term][0], test]
                key = frozenset((tests[x].feature, tests[x].op, tests[x].members) for x in longer)
                if len(kept) < _BEAM and key not in kept:
                    kept[key] = longer, whole[term] * passing[test]
            beam = list(kept.values())
        if not best[1]:
            return
        yield tuple(tests[test] for test in sorted(best[1]))
        left &= ~passing[best[1]].all(axis=0)


def _tests(feature: Feature, rows: Table) -> Iterator[Literal]:
    name, column = feature.name, rows.columns[feature.name]
    if (gaps := is_missing(column)).any():
        yield from (Literal(name, "missing"), Literal(name, "present"))
    if column.dtype == object:
        import pandas as pd

        for value in pd.Series(column[~gaps]).value_counts().index.tolist()[:_MOST_CATEGORIES]:
            yield from (Literal(name, "==", value), Literal(name, "!=", value))
    elif len(values := in_order(column)):
        shares = np.concatenate([np.arange(1, _CUTS) / _CUTS, [0, 0.01, 0.025, 0.975, 0.99]])
        cuts = np.unique(np.nanquantile(column, shares, method="lower"))
        for cut in cuts[(cuts < values[-1]) & np.isfinite(cuts)].tolist():
            plain = cutting_like(cut, values, whole=True)
            yield from (Literal(name, "<=", plain), Literal(name, ">", plain))

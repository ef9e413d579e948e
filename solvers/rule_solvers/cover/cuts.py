"""Zero-half cuts: add up some inequalities, halve the sum, and round every number up.

A cover takes each column a whole number of times, so it keeps the result. Only the choice of the
inequalities looks at the LP's floating-point solution.
"""

import numpy as np
from scipy.sparse import csr_array

from rule_solvers.cover.layout import Floats, Longs

_TOLERANCE, _LEAST_VIOLATION = 1e-6, 0.05
_MOST_SLACK = 0.6
_MOST_TRIED, _MOST_KEPT = 100, 20
_NEARLY_PARALLEL = 0.9


def violated_cuts(
    lines: csr_array, levels: Longs, amounts: Floats, random: np.random.Generator
) -> tuple[csr_array, csr_array, Longs]:
    """Cuts of `lines @ x >= levels` that the amounts break: their parts, lines and levels."""
    parts = _odd_sums(lines, levels, amounts, random)
    cuts, needs = parts @ lines, (parts @ levels + 1) // 2
    cuts.data = np.minimum((cuts.data + 1) // 2, np.repeat(needs, np.diff(cuts.indptr)))
    products = (cuts @ cuts.T).toarray()
    norms = np.sqrt(products.diagonal() + _TOLERANCE)
    violations = needs - cuts @ amounts
    is_open, kept = violations > _LEAST_VIOLATION / 2, list[int]()
    for index in np.argsort(-violations / norms, kind="stable"):
        if is_open[index] and len(kept) < _MOST_KEPT:
            kept.append(index)
            is_open &= products[index] < _NEARLY_PARALLEL * norms * norms[index]
    chosen = np.array(kept, dtype=np.intp)
    return parts[chosen], cuts[chosen], needs[chosen]


def _odd_sums(
    lines: csr_array, levels: Longs, amounts: Floats, random: np.random.Generator
) -> csr_array:
    """Sums with an odd level, little slack and few odd entries, by elimination modulo 2."""
    slack = lines @ amounts - levels
    rows, used = np.flatnonzero(slack < _MOST_SLACK), np.flatnonzero(amounts > _TOLERANCE)
    used = used[np.argsort(-amounts[used] * random.lognormal(0, 0.3, len(used)))]
    # A sum is its odd entries, whether its level is odd, and the lines in it.
    odd = lines[rows][:, used].toarray() % 2 == 1
    sums = np.hstack([odd, levels[rows, None] % 2 == 1, np.eye(len(rows), dtype=bool)])
    level, entries = len(used), np.diff(lines.indptr)[rows]
    measures = np.zeros((sums.shape[1], 2), np.float32)
    measures[:, 0], measures[level + 1 :, 1] = np.r_[amounts[used], 0, slack[rows]], entries
    may_pivot, sizes, merits = slack[rows] < _TOLERANCE, entries + 1.0, {}
    for column in range(len(used)):
        having = np.flatnonzero(sums[:, column])
        if not len(pivots := having[may_pivot[having]]):
            continue
        pivot = pivots[(sizes[pivots] * random.uniform(1, 1.5, len(pivots))).argmin()]
        may_pivot[pivot], others = False, having[having != pivot]
        sums[others] ^= sums[pivot]
        losses, sizes[others] = (sums[others] @ measures).T
        is_broken = sums[others, level] & (losses < 1 - _LEAST_VIOLATION)
        for row, loss in zip(others[is_broken], losses[is_broken], strict=True):
            merits[sums[row, level + 1 :].tobytes()] = (1 - loss) / sizes[row]
    best = sorted(merits, key=merits.__getitem__)[-_MOST_TRIED:]
    parts = np.zeros((len(best), len(levels)), np.int64)
    parts[:, rows] = np.frombuffer(b"".join(best), bool).reshape(len(best), len(rows))
    return csr_array(parts)

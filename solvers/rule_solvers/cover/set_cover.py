"""The cheapest cover from a fixed list of columns, by Lagrangian branch and bound.

For any row weights, a cover costs at least their total less whatever the columns hold beyond their
price. Subgradient steps improve the weights, and columns too dear under them are set aside. The
weights are whole numbers, so nothing is lost to rounding. A node either takes a column or bans it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rule_solvers.cover.layout import Floats, Ints, Longs, Words, packed
from rule_solvers.kernels.jit import helper, kernel
from rule_solvers.kernels.lanes import (
    WIDTH,
    greater_bits,
    load,
    lowest_bit,
    plus_where,
    popcount,
    store,
)

# The columns of a node. Its live columns are order[:LIVE]; TAKEN is the one that its child took.
_LIVE, _SPENT, _TAKEN = range(3)
# The entries of _Tree.state.
_DEPTH, _LIMIT, _WORK, _UNIT, _CHOSEN = range(5)
_ROOT_STEPS, _NODE_STEPS, _PATIENCE = 300, 30, 5
_STRIDE, _MOMENTUM = 1.5, 0.6
_NO_COLUMN, _DEAD_END = -1, -2


class _Tree(NamedTuple):
    columns: Words
    prices: Longs
    order: Ints
    nodes: Longs
    open_rows: Words
    weights: Ints
    """For each depth, the best row weights found there."""
    chosen: Longs
    state: Longs


class _Node(NamedTuple):
    """The current node's open rows against its live columns."""

    rows: Ints
    bits: Words
    """For each row, a bit for each live column that holds it."""
    sums: Ints
    """Row 0: minus each live column's price. Row 1: that plus the weight it holds."""
    tempting: Words
    """The columns that hold more than their price."""
    weights: Floats
    direction: Floats


class SetCoverSearch:
    """A search that can be continued. `held` is columns × rows, and `duals` suggests weights."""

    def __init__(self, held: NDArray[np.bool_], prices: Longs, limit: int, duals: Floats) -> None:
        columns, rows = held.shape
        depths = min(max(limit, 0), rows) + 2
        # No weight exceeds the dearest price, so no column's sum overflows.
        unit = 2**30 // ((rows + 1) * int(prices.max(initial=1)))
        self._tree = tree = _Tree(
            columns=packed(held),
            prices=prices,
            order=np.arange(columns, dtype=np.int32),
            nodes=np.zeros((depths, 3), np.int64),
            open_rows=packed(np.ones((depths, rows), dtype=bool)),
            weights=np.zeros((depths, rows), np.int32),
            chosen=np.zeros(depths, np.int64),
            state=np.array([0, limit, 0, max(1, unit), 0]),
        )
        tree.nodes[0] = columns, 0, _NO_COLUMN
        tree.weights[0] = np.minimum(duals, prices.max(initial=1)) * unit
        words = columns // WIDTH + 1
        self._node = _Node(
            rows=np.empty(rows, np.int32),
            bits=np.empty((rows, words), np.uint32),
            sums=np.empty((2, words * WIDTH), np.int32),
            tempting=np.empty(words, np.uint32),
            weights=np.empty(rows),
            direction=np.empty(rows),
        )

    @property
    def finished(self) -> bool:
        """Whether it is proved that no cover costs `limit` or less."""
        return bool(self._tree.state[_DEPTH] < 0)

    @property
    def limit(self) -> int:
        """The cost sought. It falls below that of each cover found."""
        return int(self._tree.state[_LIMIT])

    def advance(self, work: int) -> tuple[Longs | None, int]:
        """Search for at most about `work`. Returns any new cover, and the work done."""
        state, limit = self._tree.state, self.limit
        state[_WORK] = 0
        _search(self._tree, self._node, work)
        found = self._tree.chosen[: state[_CHOSEN]].copy() if self.limit < limit else None
        return found, int(state[_WORK])


@kernel
def _search(tree: _Tree, node: _Node, work: int) -> None:
    nodes, state, order = tree.nodes, tree.state, tree.order
    while state[_DEPTH] >= 0 and state[_WORK] < work:
        depth = state[_DEPTH]
        rows = _tabulate(tree, node, depth)
        if rows == 0 and nodes[depth, _SPENT] <= state[_LIMIT]:
            state[_LIMIT], state[_CHOSEN] = nodes[depth, _SPENT] - 1, depth
            for level in range(depth):
                tree.chosen[level] = nodes[level, _TAKEN]
        hopeful = rows > 0 and nodes[depth, _SPENT] < state[_LIMIT]
        slack = _improve_weights(tree, node, depth, rows) if hopeful else -1
        taken = _choose_column(tree, node, depth, rows, slack) if slack >= 0 else _DEAD_END
        if taken == _DEAD_END:
            state[_DEPTH] -= 1
            continue
        live = listed = nodes[depth, _LIVE]
        for k in range(listed - 1, -1, -1):
            column = order[k]
            useless = node.sums[1, k] < -slack
            if not useless and taken != _NO_COLUMN and tree.prices[column] >= tree.prices[taken]:
                # The taken column could stand in for this one, and then the child has that cover.
                useless = True
                for word in range(tree.columns.shape[1]):
                    beyond = tree.columns[column, word] & ~tree.columns[taken, word]
                    useless &= not beyond & tree.open_rows[depth, word]
            if useless:
                live -= 1
                order[k], order[live] = order[live], column
        nodes[depth, _LIVE] = live
        if taken != _NO_COLUMN:
            nodes[depth, _TAKEN], nodes[depth + 1, _LIVE] = taken, live
            nodes[depth + 1, _SPENT] = nodes[depth, _SPENT] + tree.prices[taken]
            for word in range(tree.columns.shape[1]):
                left = tree.open_rows[depth, word] & ~tree.columns[taken, word]
                tree.open_rows[depth + 1, word] = left
            for k in range(rows):
                tree.weights[depth + 1, node.rows[k]] = tree.weights[depth, node.rows[k]]
            state[_DEPTH] += 1


@helper
def _tabulate(tree: _Tree, node: _Node, depth: int) -> int:
    """Fill in the node's rows, bits and prices. Returns the number of open rows."""
    live, rows = tree.nodes[depth, _LIVE], 0
    for word in range(tree.columns.shape[1]):
        left = np.int64(tree.open_rows[depth, word])
        while left:
            row = node.rows[rows] = word * WIDTH + lowest_bit(left)
            for each in range(live // WIDTH + 1):
                node.bits[row, each] = 0
            rows += 1
            left &= left - 1
    entries = 0
    for k in range(live):
        column = tree.order[k]
        node.sums[0, k] = -tree.prices[column] * tree.state[_UNIT]
        for word in range(tree.columns.shape[1]):
            held = np.int64(tree.columns[column, word] & tree.open_rows[depth, word])
            entries += 1 + popcount(held)
            while held:
                node.bits[word * WIDTH + lowest_bit(held), k // WIDTH] |= 1 << (k % WIDTH)
                held &= held - 1
    for k in range(live, (live // WIDTH + 1) * WIDTH):
        node.sums[0, k] = 0
    tree.state[_WORK] += 3 * entries + 200
    return rows


@helper
def _improve_weights(tree: _Tree, node: _Node, depth: int, rows: int) -> int:
    """Returns by how much the limit exceeds the best bound found, and leaves that bound's sums."""
    unit, words = tree.state[_UNIT], tree.nodes[depth, _LIVE] // WIDTH + 1
    room = (tree.state[_LIMIT] - tree.nodes[depth, _SPENT]) * unit
    heaviest = 2**30 // len(node.rows)
    for k in range(rows):
        node.weights[k], node.direction[k] = tree.weights[depth, node.rows[k]], 0.0
    best, stride, stalled = -(2**60), _STRIDE, 0
    steps = _ROOT_STEPS if tree.nodes[0, _TAKEN] == _NO_COLUMN else _NODE_STEPS
    for step in range(steps + 1):
        bound = 0
        for k in range(rows):
            if step == steps:
                node.weights[k] = tree.weights[depth, node.rows[k]]
            bound += int(node.weights[k])
        for word in range(words):
            total = load(node.sums, 0, word * WIDTH)
            for k in range(rows):
                bits = node.bits[np.uint32(node.rows[k]), word]
                total = plus_where(total, np.int32(node.weights[k]), bits)
            store(node.sums, 1, word * WIDTH, total)
            tempting = node.tempting[word] = greater_bits(total, 0)
            while tempting:
                bound -= node.sums[1, word * WIDTH + lowest_bit(tempting)]
                tempting &= tempting - 1
        tree.state[_WORK] += rows * (2 * words + 8)
        if bound > room or step == steps:
            return room - bound  # type: ignore[no-any-return]
        stalled += 1
        if bound > best:
            best, stalled = bound, 0
            for k in range(rows):
                tree.weights[depth, node.rows[k]] = node.weights[k]
        elif stalled % _PATIENCE == 0:
            stride /= 2
        norm = 1e-9
        for k in range(rows):
            shortfall = 1
            for word in range(words):
                shortfall -= popcount(np.int64(node.bits[node.rows[k], word] & node.tempting[word]))
            change = shortfall + _MOMENTUM * node.direction[k]
            node.direction[k] = change if change > 0 or node.weights[k] > 0 else 0.0
            norm += node.direction[k] ** 2
        length = stride * (room + unit / 2 - bound) / norm
        for k in range(rows):
            node.weights[k] = min(max(node.weights[k] + length * node.direction[k], 0.0), heaviest)
    return -1


@helper
def _choose_column(tree: _Tree, node: _Node, depth: int, rows: int, slack: int) -> int:
    """The best column for a heavy row with few; none if the node should be tabulated again."""
    live, affordable = tree.nodes[depth, _LIVE], 0
    words = live // WIDTH + 1
    for word in range(words):
        node.tempting[word] = greater_bits(load(node.sums, 1, word * WIDTH), -min(slack + 1, 2**31))
        affordable += popcount(np.int64(node.tempting[word]))
    row, least = 0, np.inf
    for k in range(rows):
        options = 0
        for word in range(words):
            options += popcount(np.int64(node.bits[node.rows[k], word] & node.tempting[word]))
        key = (options - 1) / (node.weights[k] / tree.state[_UNIT] + 0.5)
        if key < least:
            row, least = node.rows[k], key
    if least < 0:
        return _DEAD_END
    if affordable - (words * WIDTH - live) < live // 2:
        return _NO_COLUMN
    best = _NO_COLUMN
    for word in range(words):
        left = np.int64(node.bits[row, word] & node.tempting[word])
        while left:
            k = word * WIDTH + lowest_bit(left)
            if best == _NO_COLUMN or node.sums[1, k] > node.sums[1, best]:
                best = k
            left &= left - 1
    return tree.order[best]  # type: ignore[no-any-return]

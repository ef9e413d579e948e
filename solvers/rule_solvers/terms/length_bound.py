"""Rule out all terms of a length by branch and bound, where the columns vary independently.

A sound term stays sound when each of its columns is *pinned* to one of its cells. One literal
always holds one of a few cells, such as the ends of an order, so a pin costs 1 there and 2
elsewhere. At each node, local search completes the pins to a counterexample, and the node ends if
no affordable pins can gain enough to turn that point to the wanted side.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, combinations, islice, product
from typing import NamedTuple

import numpy as np

from rule_solvers.clock import Clock, UndecidedError, check_time
from rule_solvers.reach.cells import Ints, Longs, Region
from rule_solvers.reach.point_finder import PointFinder, leaves_at
from rule_solvers.terms.gains import DEAR, MOVES, STAY, Labels, MoveGains
from rule_solvers.terms.language import TermLanguage

_BITS, _COSTS = 1 << np.arange(MOVES), np.array([1, 1, 2])
_WORK_OF_A_NODE, _WORK_OF_A_TURN = 30_000, 20
_MOST_NODES_OF_TREES = 1_000_000
_MOST_TURNS_KEPT = 10_000_000
_MOST_SHAPES = 150


class _PinNode(NamedTuple):
    region: Region
    """A pinned column keeps the cells that its pin may yet be on."""
    labels: Labels
    """Those cells are STAY. A free column's have the moves that are still open."""
    spare: int
    point: Ints
    prior: Longs
    """Each column's gain in the last bound."""
    is_new_region: bool


def can_pin(wanted: PointFinder, unwanted: PointFinder) -> bool:
    """Whether one broken inequality shows that a point is unwanted, and the paths fit in memory."""
    is_small = len(wanted.inputs.forest.tests) <= _MOST_NODES_OF_TREES
    is_one_group = [bool(group.inequalities) for group in wanted.groups] == [True]
    return is_small and is_one_group and wanted.inputs is unwanted.inputs


class PinSearch:
    """A search that can be continued."""

    def __init__(self, language: TermLanguage, wanted: PointFinder, unwanted: PointFinder) -> None:
        self._language, self._unwanted, (self._group,) = language, unwanted, wanted.groups
        self._labels = _moves(language)
        self._gains: dict[int, MoveGains] = {}
        self._length, self._pending = -1, list[_PinNode]()

    def sound_term(self, length: int, clock: Clock, until: float) -> Ints | None:
        """The term around sound pins that cost at most `length`. If None, no term is that short.

        The term is longer where a pin takes more literals than it costs, and may be unsound where
        no literal isolates a pin. Raises UndecidedError once the effort reaches `until`, and the
        next call goes on from there.
        """
        language = self._language
        if length != self._length:
            self._start(length)
        if (node := self._next_sound(clock, until)) is None:
            return None
        is_pinned = self._choices(node)[language.columns] > 0
        return language.essential(
            np.where(is_pinned, language.least_ranks(node.region), language.free)
        )

    def shapes(self, length: int, clock: Clock, until: float) -> Iterator[tuple[int, ...]]:
        """The directions that a sound term may have, once all shorter pins are ruled out."""
        language, seen = self._language, set()
        self._start(length)
        while (node := self._next_sound(clock, until)) is not None:
            self._pending.pop()
            is_bounded = language.least_ranks(node.region) < language.free
            ways = []
            for cell in np.flatnonzero(node.labels == STAY):
                column = np.searchsorted(language.starts, cell, side="right") - 1
                directions = np.flatnonzero(is_bounded & (language.columns == column)).tolist()
                ways.append(
                    islice(combinations(directions, 1 + (self._labels[cell] == DEAR)), _MOST_SHAPES)
                )
            for parts in islice(product(*ways), _MOST_SHAPES):
                if (shape := tuple(sorted(chain(*parts)))) not in seen:
                    seen.add(shape)
                    yield shape

    def _start(self, length: int) -> None:
        possible, unwanted = self._language.possible, self._unwanted
        unwanted.profile(possible)
        prior = np.zeros(len(unwanted.highest), np.int64)
        root = _PinNode(possible, self._labels, length, unwanted.highest, prior, is_new_region=True)
        self._length, self._pending = length, [root]

    def _next_sound(self, clock: Clock, until: float) -> _PinNode | None:
        """The node stays pending, so that a caller who is cut short meets it again."""
        while self._pending:
            check_time(clock)
            if self._unwanted.effort.spent >= until:
                raise UndecidedError
            children = self._children(self._pending[-1], clock, until)
            if children is None:
                return self._pending[-1]
            self._pending[-1:] = children
        return None

    def _children(self, node: _PinNode, clock: Clock, until: float) -> list[_PinNode] | None:
        """None if the node's pins are sound."""
        unwanted, starts = self._unwanted, self._language.starts
        point = node.point.copy()
        if node.is_new_region:
            unwanted.search_at(point).climb(node.region, point[None])
        shortfall, gains = self._bound(node, point)
        if _most_gained(gains, node.spare) < shortfall:
            return []
        rates = gains // _COSTS
        node = node._replace(point=point, prior=rates.max(axis=1), is_new_region=True)
        moves = np.bitwise_or.reduceat(node.labels, starts[:-1])
        rates[(moves[:, None] & _BITS == 0) | (node.spare < _COSTS)] = -1
        column, move = divmod(int(rates.argmax()), MOVES)
        choices = self._choices(node)
        if choices.max() > 1:
            # What the bound concedes for not knowing the pins' cells.
            doubt = -self._margin(point) - shortfall
            if shortfall <= 0 or doubt > rates[column, move]:
                widest = int(choices.argmax())
                cells = np.flatnonzero(self._language.on_column(node.region, widest))
                return [self._pinned(node, widest, half, 0) for half in np.array_split(cells, 2)]
        elif shortfall <= 0:
            other = unwanted.find(node.region, clock, until - unwanted.effort.spent)
            if other is None:
                return None
            if self._margin(other) < 0:
                return [node._replace(point=other, is_new_region=False)]
        if rates[column, move] < 0:
            return []
        cells = np.flatnonzero(self._language.on_column(node.labels, column) == _BITS[move])
        labels = node.labels.copy()
        labels[starts[column] + cells] = 0
        without = node._replace(labels=labels, is_new_region=False)
        return [without, self._pinned(node, column, cells, int(_COSTS[move]))]

    def _bound(self, node: _PinNode, point: Ints) -> tuple[int, Longs]:
        inputs, group = self._unwanted.inputs, self._group
        is_alone = len(group.inequalities) == 1
        worst = 0 if is_alone else int(group.margins_at(leaves_at(inputs, point)).argmin())
        if worst not in self._gains:
            # With many classes, the paths of all the inequalities would fill the memory.
            while sum(gains.size for gains in self._gains.values()) > _MOST_TURNS_KEPT:
                del self._gains[next(iter(self._gains))]
            self._gains[worst] = MoveGains(inputs, group.inequalities[worst])
            self._unwanted.effort.spent += _WORK_OF_A_TURN * self._gains[worst].size
        labels = node.labels.copy()
        labels[point] |= STAY
        shortfall, gains, work = self._gains[worst](labels, node.spare, node.prior)
        self._unwanted.effort.spent += work + _WORK_OF_A_NODE
        return shortfall, gains

    def _margin(self, point: Ints) -> int:
        return int(self._group.margins_at(leaves_at(self._unwanted.inputs, point)).min())

    def _pinned(self, node: _PinNode, column: int, cells: Longs, cost: int) -> _PinNode:
        region, labels = node.region.copy(), node.labels.copy()
        start, end = self._language.starts[column : column + 2]
        region[start:end], labels[start:end] = False, 0
        region[start + cells], labels[start + cells] = True, STAY
        return node._replace(region=region, labels=labels, spare=node.spare - cost)

    def _choices(self, node: _PinNode) -> Longs:
        """For each column, the cells that its pin may be on. A free column has none."""
        return np.asarray(np.add.reduceat(node.labels == STAY, self._language.starts[:-1]))


def _moves(language: TermLanguage) -> Labels:
    """A cell of each direction's tightest literal is cheap. Those of a column make two moves."""
    labels = np.where(language.possible, DEAR, 0).astype(np.uint8)
    for direction, column in enumerate(language.columns.tolist()):
        cells = np.flatnonzero(language.on_column(language.possible, column))
        labels[language.starts[column] + cells[language.ranks_of(direction)[cells].argmin()]] = 1
    for column in range(len(language.starts) - 1):
        own = language.on_column(labels, column)
        cheap = np.flatnonzero(own == 1)
        own[cheap[len(cheap) // 2 :]] = 2
        if not len(cheap):
            # No literal tests this column, so it cannot be pinned.
            own[:] = 0
    return labels


def _most_gained(gains: Longs, spare: int) -> int:
    """By the best `spare` units of cost, where a dear move may be taken by halves."""
    cheap = np.maximum(gains[:, 0], gains[:, 1])
    first = np.maximum(cheap, (gains[:, 2] + 1) // 2 * (spare > 1))
    units = np.concatenate([first, np.maximum(gains[:, 2] - first, 0) * (spare > 1)])
    units.sort()
    return int(units[::-1][:spare].sum())

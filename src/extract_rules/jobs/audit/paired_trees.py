"""A model on two inputs at once, as one ensemble. The audited columns come twice.

Each tree becomes one tree, whose leaves are the pairs of leaves that the two inputs can reach. It
is no larger than before wherever it does not read the audited columns.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic import formulas
from extract_rules.logic.literals import Function, Linear, Literal, Subject
from extract_rules.logic.table import Table
from extract_rules.logic.theory import Theory
from extract_rules.problem.setting import Setting
from extract_rules.search.space.cell_space import Space
from extract_rules.trees.ensemble import LEAF, Ensemble, Tree
from extract_rules.trees.model import Model
from extract_rules.trees.vote import Vote
from rule_solvers.clock import Clock, UndecidedError, check_time
from rule_solvers.kernels.forest import PackedForest

_MOST_NODES = 2_000_000
_HALVES: WeakKeyDictionary[PackedForest, list[PackedForest]] = WeakKeyDictionary()


@dataclass(frozen=True, kw_only=True)
class PairVote(Vote):
    """The totals of the first input and then of the second, each in the model's own arithmetic."""

    own: Vote

    def totals(self, forest: PackedForest, cells: NDArray[np.int32]) -> NDArray[np.float64]:
        if forest not in _HALVES:
            halves = map(np.ascontiguousarray, np.hsplit(forest.scores, 2))
            _HALVES[forest] = [replace(forest, scores=half) for half in halves]
        return np.hstack([self.own.totals(half, cells) for half in _HALVES[forest]])

    def totals_at(self, leaves: Iterable[NDArray[np.float64]]) -> NDArray[np.float64]:
        return np.hstack([self.own.totals_at(x) for x in np.hsplit(np.array(list(leaves)), 2)])


class Twins:
    """The names under which the second input has the audited columns."""

    def __init__(self, setting: Setting, columns: Sequence[str]) -> None:
        mark = "'" * (1 + max(feature.name.count("'") for feature in setting.features))
        self.names = {name: name + mark for name in columns}

    def name(self, column: str) -> str:
        return self.names.get(column, column)

    def subject(self, subject: Subject) -> Subject:
        if isinstance(subject, Linear):
            return Linear(tuple((self.name(x), weight) for x, weight in subject.weights))
        if isinstance(subject, Function):
            return replace(subject, arguments=tuple(map(self.name, subject.arguments)))
        return self.name(subject)

    def literal(self, literal: Literal) -> Literal:
        return replace(literal, feature=self.subject(literal.feature))

    def theory(self, theory: Theory) -> Theory:
        """The same, said of the second input."""
        statements = (
            replace(
                line,
                formula=formulas.map_literals(line.formula, self.literal),
                integers=tuple(map(self.name, line.integers)),
            )
            for line in theory.statements
        )
        groups = (replace(x, columns=tuple(map(self.name, x.columns))) for x in theory.one_hot)
        return Theory(tuple(statements), tuple(groups))

    def joined(self, first: Table, second: Table) -> Table:
        twins = {twin: second.columns[name] for name, twin in self.names.items()}
        return Table({**first.columns, **twins}, len(first))

    def apart(self, row: Table) -> Table:
        """One row of both inputs, as a row for each."""
        names = (name for name in row.columns if name not in self.names.values())
        return Table({x: np.append(row.columns[x], row.columns[self.name(x)]) for x in names}, 2)


@dataclass(frozen=True, eq=False)
class PairedTrees:
    setting: Setting
    """Its trees are right only for pairs of possible inputs, in the order that was asked for."""
    reached: NDArray[np.intp]
    """For each node, where the first and the second input are among the model's own nodes."""


def paired(setting: Setting, space: Space, twins: Twins, order: int, clock: Clock) -> PairedTrees:
    """With an `order` of 1, the audited column is no lower in the second input; with -1, no higher.

    Raises TimeoutError, or UndecidedError if the trees grow too large.
    """
    model, assumed = setting.ensemble, setting.assumptions
    pairing = _Pairing(model, space, twins, order, clock)
    trees, reached = [], []
    for tree, root in zip(model.trees, model.roots, strict=True):
        nodes = pairing.nodes(tree)
        letter, yes, no = np.ascontiguousarray(nodes[:, :3].T)
        scores = np.hstack([tree.scores[nodes[:, 3]], tree.scores[nodes[:, 4]]])
        trees.append(Tree(letter, yes, no, scores, np.zeros(len(nodes))))
        reached.append(nodes[:, 3:] + root)
    copies = (replace(x, name=twins.name(x.name)) for x in model.features if x.name in twins.names)
    vote = PairVote(model.vote.base * 2, precision=model.vote.precision, own=model.vote)
    both = Ensemble((*model.features, *copies), (), pairing.letters, tuple(trees), vote)
    assumed = replace(
        assumed,
        vote="model",
        theory=assumed.theory | twins.theory(assumed.theory),
        gaps=(*assumed.gaps, *map(twins.name, assumed.gaps)),
        others=(*assumed.others, *map(twins.name, assumed.others)),
    )
    return PairedTrees(Setting(Model(both), assumed), np.concatenate(reached))


class _Pairing:
    """Walks two inputs down a tree, keeping the cells that each can still be in as bits."""

    def __init__(self, model: Ensemble, space: Space, twins: Twins, order: int, clock: Clock):
        seconds = [twins.literal(letter) for letter in model.letters]
        numbers = {x: i for i, x in enumerate(dict.fromkeys([*model.letters, *seconds]))}
        self.letters = tuple(numbers)
        self._cells: list[int] = []
        places: dict[Subject, int] = {}
        self._tests: tuple[list[tuple[int, int, int]], ...] = ([], [])
        """For each input and letter: its new number, its place in `_cells`, the passing cells."""
        for letter, second in zip(model.letters, seconds, strict=True):
            axis, passing = space.grid.position[letter.feature], _bits(space.passing(letter))
            for tests, test in zip(self._tests, (letter, second), strict=True):
                if test.feature not in places:
                    places[test.feature] = len(places)
                    possible = space.on_axis(space.everywhere, axis).copy()
                    possible[-1] &= not (order and letter.feature in twins.names)
                    self._cells.append(_bits(possible))
                tests.append((numbers[test], places[test.feature], passing))
        name, twin = next(iter(twins.names.items()))
        self._ordered = (places[name], places[twin])[::order] if order and name in places else ()
        self._room, self._clock = _MOST_NODES, clock

    def nodes(self, tree: Tree) -> NDArray[np.int32]:
        """Rows of (letter, yes, no, the first input's node, the second's)."""
        letter, yes, no = tree.letter.tolist(), tree.yes.tolist(), tree.no.tolist()
        rows: list[list[int]] = []
        pending: list[tuple[list[int], dict[int, int], list[int], int]]
        pending = [([0, 0], {}, [0, 0], 1)]
        while pending:
            at, narrowed, parent, turn = pending.pop()
            parent[turn], split = len(rows), None
            for side in (0, 1):
                node = at[side]
                while letter[node] != LEAF:
                    test, place, passing = self._tests[side][letter[node]]
                    cells = narrowed.get(place, self._cells[place])
                    if cells & passing and cells & ~passing:
                        # The input that is behind goes first, so that both stay together.
                        if split is None or node < at[0]:
                            split = test, place, cells & passing, cells & ~passing
                        break
                    node = yes[node] if cells & passing else no[node]
                at[side] = node
            rows.append(row := [LEAF if split is None else split[0], LEAF, LEAF, *at])
            if split is not None:
                for turn in (2, 1):
                    part = {**narrowed, split[1]: split[turn + 1]}
                    if split[1] in self._ordered:
                        self._keep_order(part)
                    pending.append((at.copy(), part, row, turn))
            if len(rows) % 4096 == 1:
                check_time(self._clock)
                if len(rows) > self._room:
                    raise UndecidedError
        self._room -= len(rows)
        return np.array(rows, dtype=np.int32)

    def _keep_order(self, narrowed: dict[int, int]) -> None:
        lower, upper = (narrowed.get(place, self._cells[place]) for place in self._ordered)
        narrowed[self._ordered[0]] = lower & ((1 << upper.bit_length()) - 1)
        narrowed[self._ordered[1]] = upper & -(lower & -lower)


def _bits(cells: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(cells, bitorder="little").tobytes(), "little")

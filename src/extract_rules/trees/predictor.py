"""An ensemble's predictions, on rows or on the cells of a grid."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.table import Table
from extract_rules.trees.ensemble import Ensemble
from extract_rules.trees.grid import Grid
from extract_rules.trees.link import Numbers
from extract_rules.trees.vote import Vote
from rule_solvers.kernels.block_totals import Sweeper
from rule_solvers.kernels.forest import PackedForest

_LEAST_BATCH = 100
_MOST_CELLS = 1_000_000
_MOST_ADDITIONS = 150_000_000
_ADDITIONS_PER_WALK = 40


class Predictor:
    """Runs an ensemble on its own grid, or on a finer one that includes its letters."""

    def __init__(self, ensemble: Ensemble, grid: Grid | None = None) -> None:
        self.ensemble, self.grid = ensemble, grid or ensemble.grid
        self.forest = pack(ensemble, self.grid)
        # Every class of a model asks about the same rows.
        self._predicted: WeakKeyDictionary[Table, NDArray[np.intp]] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[type["Predictor"], tuple[Ensemble, Grid]]:
        return Predictor, (self.ensemble, self.grid)

    @property
    def batch(self) -> int:
        """How many made-up rows can be drawn and judged in a fraction of a second."""
        each = len(self.forest.roots) * (_ADDITIONS_PER_WALK + self.forest.scores.shape[1])
        most = min(_MOST_CELLS // max(len(self.grid.axes), 1), _MOST_ADDITIONS // each)
        return max(_LEAST_BATCH, most)

    def totals(self, cells: NDArray[np.int32]) -> NDArray[np.float64]:
        """The undivided totals of each row of cells, as rows × classes."""
        return self.ensemble.vote.totals(self.forest, cells)

    def outputs(self, rows: Table) -> Numbers:
        """The model's numbers: a column for each class's probability, or one of predictions."""
        return self.ensemble.link(self.totals(self.grid.cells(rows)))

    def on_rows(self, rows: Table) -> NDArray[np.intp]:
        """The index of the class predicted for each row."""
        if rows not in self._predicted:
            self._predicted[rows] = self.ensemble.vote.winners(self.totals(self.grid.cells(rows)))
        return self._predicted[rows]


class Totals:
    """`Predictor.totals` for axes × points, quick if the points are alike. For one thread."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._sweeper = predictor, Sweeper(predictor.forest)

    def __call__(self, cells: NDArray[np.int32]) -> NDArray[np.float64]:
        vote = self._predictor.ensemble.vote
        if type(vote).totals is not Vote.totals:
            return self._predictor.totals(cells.T)
        base = np.array(vote.base, float)
        return self._sweeper.totals(cells, base, single_precision=vote.precision == "float32")


def pack(ensemble: Ensemble, grid: Grid) -> PackedForest:
    """The ensemble as flat integer arrays over the grid's cells."""
    tests = np.zeros((len(ensemble.letters), 5), dtype=np.int32)
    tables = [np.zeros(0, dtype=bool)]
    stored = 0
    for index, letter in enumerate(ensemble.letters):
        position = grid.position[letter.feature]
        axis = grid.axes[position]
        if letter.op == "<=" and axis.categories is None:
            edge = axis.last_cell_below(letter.threshold)
            tests[index] = position, edge, axis.missing_cell, letter.missing, -1
        else:
            tests[index] = position, 0, axis.missing_cell, letter.missing, stored
            tables.append(axis.passing(letter))
            stored += len(tables[-1])
    trees, roots = ensemble.trees, ensemble.roots
    nodes = [
        np.column_stack([tree.letter, tree.yes + root, tree.no + root])
        for tree, root in zip(trees, roots, strict=True)
    ]
    return PackedForest(
        roots=roots.astype(np.int32),
        nodes=np.concatenate(nodes).astype(np.int32),
        scores=np.ascontiguousarray(np.concatenate([t.scores for t in trees]), dtype=np.float64),
        tests=tests,
        members=np.concatenate(tables),
    )

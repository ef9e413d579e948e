"""Made-up rows near the user's. The model's answers on them show how new rows will fall."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from extract_rules.logic.space import allowed
from extract_rules.logic.table import Table
from extract_rules.problem.setting import Setting
from extract_rules.search.binning import RowProblem


class Spread(NamedTuple):
    nearest: int
    """How many rows near the centre lend it their values."""
    own: float
    """The share of the attributes that stay the centre's own in any case."""


CLOSE = Spread(10, 0.0)
"""For the choice among exact rules, which differ only close to the rows."""
WIDE = Spread(30, 0.25)
"""For rows to fit. docs/limits.md says how this was chosen."""
_MOST_CENTRES = 2000
_MOST_MADE, _MADE_PER_ROW = 20_000, 60


def made_up_rows(
    setting: Setting, problem: RowProblem, spread: Spread, seed: int, effort: float = 1.0
) -> Table:
    """Each is a row with every attribute drawn from one of that row's nearest rows.

    `problem` says which rows are near. Those that break the theory are left out.
    """
    random = np.random.default_rng(seed)
    # The problem's distinct rows, whose order does not depend on the file's.
    distinct = problem.first_given
    centres = random.permutation(len(distinct))[: int(_MOST_CENTRES * effort**0.5)]
    nearest = distinct[centres[_nearest(problem.boxes.ranks[:, centres], spread.nearest)]]
    count = min(int(effort * _MOST_MADE), _MADE_PER_ROW * len(centres))
    around = random.integers(len(centres), size=count)
    attribute = _attribute_of_each_axis(setting)
    picks = random.integers(nearest.shape[1], size=(len(around), len(attribute)))
    picks[random.random(picks.shape) < spread.own] = 0
    donors = nearest[around[:, None], picks[:, attribute]]
    assert setting.rows is not None
    given = setting.rows.columns
    columns = {f.name: given[f.name][donors[:, axis]] for axis, f in enumerate(setting.features)}
    weights = setting.rows.weights
    if weights is not None:
        means = np.bincount(problem.row_of, weights) / np.bincount(problem.row_of)
        weights = means[centres[around]]
    made = Table(columns, count, weights=weights)
    return made.take(allowed(setting.assumptions.theory, made))


def _nearest(ranks: NDArray[np.int16], others: int) -> NDArray[np.intp]:
    """For each row, itself and the rows nearest to it."""
    points = ranks.T / np.maximum(ranks.max(axis=1, initial=0), 1)
    distances = (points**2).sum(axis=1) - 2 * points @ points.T
    count = min(others + 1, len(points))
    # Rounded, so that ties fall the same way whatever the order of the additions.
    distances = distances.round(6) + 1e-10 * np.arange(len(points))
    nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
    return np.take_along_axis(nearest, np.take_along_axis(distances, nearest, 1).argsort(1), 1)


def _attribute_of_each_axis(setting: Setting) -> NDArray[np.intp]:
    """The dummy columns of one attribute share a number, so that they are drawn together."""
    position = setting.grid.position
    attribute = np.arange(len(position))
    for group in setting.assumptions.theory.one_hot:
        axes = [position[name] for name in group.columns if name in position]
        attribute[axes] = min(axes, default=0)
    return attribute

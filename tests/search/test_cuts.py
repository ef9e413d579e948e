"""Letters that come from the rows."""

import numpy as np

from extract_rules.logic.features import Feature
from extract_rules.logic.table import Table, holds
from extract_rules.problem.letters import data_letters
from extract_rules.trees.grid import Grid


def test_data_letters_tell_every_two_values_apart():
    numbers = [-np.inf, -1e308, 0.0, 5e-324, 1.0, np.nextafter(1.0, 2), 1e308, np.inf, np.nan]
    colours = np.array(["red", None, "new", "red", "blue", "red", None, "blue", "red"], object)
    rows = Table({"x": np.array(numbers), "colour": colours}, 9)
    features = [Feature("x"), Feature("colour", ("red", "blue", "unused"))]
    letters = data_letters(rows, features)
    grid = Grid(features, letters)
    cells = grid.cells(rows)
    assert [len(set(column)) for column in cells.T] == [9, 4]
    for letter in letters:
        on_grid = grid.axis(letter).passing(letter)[cells[:, grid.position[letter.feature]]]
        assert (on_grid == holds(letter, rows)).all()
    assert sum(letter.is_threshold for letter in letters) == 2 * 7

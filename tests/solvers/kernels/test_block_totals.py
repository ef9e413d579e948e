import numpy as np
import pytest

from rule_solvers.kernels.block_totals import Sweeper
from rule_solvers.kernels.forest import PackedForest

AXES, CELLS = 4, 6


def random_forest(random, depth):
    members = random.random(5 * CELLS) < 0.5
    tests = [
        (random.integers(AXES), random.integers(-1, CELLS - 1), CELLS - 1, random.integers(2), at)
        for at in [-1] * 12 + list(range(0, len(members), CELLS))
    ]
    nodes = []

    def grow(levels):
        here = len(nodes)
        nodes.append((-1, 0, 0))
        if levels and random.random() < 0.95:
            nodes[here] = (random.integers(len(tests)), grow(levels - 1), grow(levels - 1))
        return here

    roots = [grow(levels) for levels in (0, 1, 3, depth, depth, depth)]
    scores = random.normal(size=(len(nodes), 3)) * [1, 0, 1e-4]
    arrays = (np.array(x, np.int32) for x in (roots, nodes))
    return PackedForest(*arrays, scores, np.array(tests, np.int32), members)


@pytest.mark.parametrize("depth", [2, 7, 9])
@pytest.mark.parametrize("single", [False, True])
def test_the_totals_are_those_of_a_walk_to_the_last_bit(depth, single):
    random = np.random.default_rng(depth)
    forest, base = random_forest(random, depth), np.array([0.5, -1.0, 0.0])
    sweeper = Sweeper(forest)
    for count in (1, 130, 1100):
        cells = random.integers(CELLS, size=(AXES, count)).astype(np.int32)
        cells[random.integers(AXES)] = random.integers(CELLS)
        expected = forest.totals(cells.T, base, single_precision=single)
        assert np.array_equal(sweeper.totals(cells, base, single_precision=single), expected)

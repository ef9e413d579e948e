"""Each compiled search against a plain one."""

import numpy as np
import pytest

from rule_solvers.cover.box_kernels import loosened, membership
from rule_solvers.cover.box_lists import as_columns
from rule_solvers.cover.column_local_search import ColumnLocalSearch
from rule_solvers.cover.layout import FREE, Arrangement, lengths, packed
from rule_solvers.cover.local_search import LocalSearch
from rule_solvers.cover.partition import partition_cover
from rule_solvers.cover.pricing import UNLIMITED, BoxSearch
from rule_solvers.cover.set_cover import SetCoverSearch
from rule_solvers.cover.workspace import IGNORED, SHUT_OUT
from rule_solvers.tradeoff.gains import Scorer
from support.boxes import (
    SHAPES,
    few_wanted,
    is_exact,
    least_cost,
    random_problem,
    shortest_lengths,
)


def held_rows(problem, arrangement, boxes):
    return [frozenset(np.flatnonzero(problem.inside(box))) for box in arrangement.sparse(boxes)]


@pytest.mark.parametrize("seed", range(24))
def test_pricing_finds_the_box_of_most_value(seed):
    problem, random = few_wanted(seed), np.random.default_rng(seed)
    arrangement = Arrangement(problem, seed)
    searcher, rows = BoxSearch(arrangement.layout, seed), arrangement.rows[:7]
    shortest = shortest_lengths(problem, rows)
    for trial in range(24):
        # Large weights are rounded inside the search.
        scale = 1 if trial % 3 else 40_001
        weights = random.integers(0, 100 * scale, 7).astype(np.int32)
        weights[1:][random.random(6) < 0.15] = IGNORED
        weight = dict(zip(rows, np.maximum(weights, 0), strict=True))
        price, limit = scale * random.choice([0, 10, 30]), random.choice([2, 3, 4, FREE])
        around = 0 if trial % 2 else None
        values = [
            sum(weight[row] for row in held) - price * length
            for held, length in shortest.items()
            if length <= limit and (around is None or rows[0] in held)
        ]
        options = {"around": around, "max_length": limit, "greedy": trial % 4 > 1}
        result = searcher.search(weights, price=price, threshold=0, work=UNLIMITED, **options)
        assert result.complete
        assert result.best_value == max([0, *values])
        if result.best_value:
            held = held_rows(problem, arrangement, result.boxes)[-1]
            value = sum(weight[row] for row in held) - price * lengths(result.boxes[-1])
            assert value == result.best_value


@pytest.mark.parametrize("seed", range(18))
def test_listing_misses_no_box_above_the_threshold(seed):
    problem = few_wanted(seed)
    arrangement = Arrangement(problem, seed)
    rows, threshold = arrangement.rows[:7], -25 * (seed % 4)
    weights = np.random.default_rng(seed).integers(0, 60, 7).astype(np.int32)
    weights[6] = SHUT_OUT
    result = BoxSearch(arrangement.layout, seed, 200_000).search(
        weights, price=20, threshold=threshold, work=UNLIMITED, around=0, list_all=True
    )
    assert result.complete
    listed = set(
        zip(held_rows(problem, arrangement, result.boxes), lengths(result.boxes), strict=True)
    )
    assert all(rows[0] in held and held <= set(rows[:6]) for held, _ in listed)
    weight = dict(zip(rows, weights, strict=True))
    for held, length in shortest_lengths(problem, rows[:6], shut_out=rows[6:]).items():
        if rows[0] in held and sum(weight[row] for row in held) - 20 * length > threshold:
            assert any(held <= other and size <= length for other, size in listed)


def test_a_search_that_is_cut_short_says_so():
    layout = Arrangement(random_problem(0, **SHAPES[1]), 0).layout
    weights, searcher = np.ones(layout.wanted, np.int32), BoxSearch(layout, 0, capacity=2)
    assert not searcher.search(weights, price=0, threshold=0, work=1).complete
    assert not searcher.search(weights, price=0, threshold=0, work=10**7, list_all=True).complete
    searcher.stop()
    assert not searcher.search(weights, price=0, threshold=0, work=UNLIMITED).complete


@pytest.mark.parametrize("seed", range(9))
def test_partitions_and_walks_are_exact_and_loosened_boxes_maximal(seed):
    problem = random_problem(seed, **SHAPES[seed % 3])
    arrangement = Arrangement(problem, seed)
    layout = arrangement.layout
    cover = partition_cover(layout, np.arange(layout.wanted, dtype=np.int32))
    assert is_exact(problem, arrangement.sparse(cover))
    held = [problem.inside(box)[arrangement.rows] for box in arrangement.sparse(cover)]
    assert (membership(layout.by_direction, cover, layout.rows) == held).all()
    for box in arrangement.sparse(loosened(layout, cover[:20], seed)):
        assert not problem.inside(box)[~problem.wanted].any()
        for k, (direction, level) in enumerate(box):
            wider = (*box[:k], (direction, level + 1), *box[k + 1 :])
            assert problem.inside(wider)[~problem.wanted].any()
    walker = LocalSearch(BoxSearch(layout, seed), layout.wanted + 2, count_terms=False)
    walked = walker.advance(10**7, adopt=cover if seed % 2 else None)
    assert is_exact(problem, arrangement.sparse(walked))
    assert walker.best_cost == lengths(walked).sum() < lengths(cover).sum()


@pytest.mark.parametrize("seed", range(40))
def test_selection_and_swapping_find_the_cheapest_columns(seed):
    random = np.random.default_rng(seed)
    rows, columns = (40, 12) if seed % 4 == 0 else (13, 70)
    held = random.random((columns, rows)) < (0.5 if seed % 4 == 0 else 0.2)
    held[random.integers(columns, size=rows), np.arange(rows)] = True
    prices = random.integers(1, 2 + seed % 5, columns)
    offers = sorted(zip(prices, map(frozenset, map(np.flatnonzero, held)), strict=True))
    least = least_cost({rows: price for price, rows in reversed(offers)}, range(rows))
    duals = random.random(rows) * (seed % 3)
    for limit in (least - 1, least, least + 9):
        search, best = SetCoverSearch(held, prices, limit, duals), None
        while not search.finished:
            found, _ = search.advance(50_000)
            best = best if found is None else found
        assert search.limit == least - 1
        assert best is None if limit < least else prices[best].sum() == least
        assert best is None or held[best].any(axis=0).all()
    chosen = ColumnLocalSearch(held, prices, duals, seed).advance(10**7)
    assert held[chosen].any(axis=0).all()
    assert prices[chosen].sum() == least


@pytest.mark.parametrize("seed", range(6))
def test_the_rows_kept_stand_for_all(seed):
    layout = Arrangement(random_problem(seed, **SHAPES[0]), seed).layout
    cells = layout.by_row[: layout.wanted]
    boxes = np.concatenate([loosened(layout, cells, turn) for turn in range(3)])
    columns = as_columns(layout, boxes, False, np.ones(layout.wanted))
    assert columns.duals.sum() == layout.wanted > columns.held.shape[1]
    whole = membership(layout.by_direction, columns.boxes, layout.wanted)
    for missing in whole.T:
        assert not columns.held[~missing].any(axis=0).all()


@pytest.mark.parametrize("seed", range(6))
def test_the_gains_of_a_box_that_may_err(seed):
    problem, random = random_problem(seed, **SHAPES[seed % 3]), np.random.default_rng(seed)
    arrangement = Arrangement(problem, seed)
    layout, scorer = arrangement.layout, Scorer(arrangement.layout, arrangement.counts)
    is_open = random.random(layout.rows) < 0.8
    values = np.where(np.arange(layout.rows) < layout.wanted, 1, -2) * arrangement.counts * is_open

    def gain(box, direction, level):
        moved = np.where(np.arange(len(box)) == direction, level, box)
        return values[(layout.by_row <= moved).all(axis=1)].sum()

    box = np.full(arrangement.width, FREE, dtype=np.int16)
    box[:2] = layout.levels[:2] - 1
    _, wanted, unwanted = scorer.held(box, packed(is_open))
    before = gain(box, 0, box[0])
    assert wanted - 2 * unwanted == before
    drops = scorer.drop_changes(box, packed(is_open), 2.0)
    assert list(drops[:2]) == [gain(box, direction, FREE) - before for direction in (0, 1)]
    levels, changes = scorer.best_bounds(box, packed(is_open), 2.0, scorer.no_floor)
    for direction in range(2, len(problem.levels)):
        best = max(gain(box, direction, level) for level in range(layout.levels[direction]))
        assert changes[direction] + before == best == gain(box, direction, levels[direction])

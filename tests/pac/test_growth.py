"""TopDown and TrePAC against naive twins that follow the published pseudo-code."""

import math
from collections import Counter, deque

import numpy as np
import pytest

from extract_rules.logic.features import Feature
from extract_rules.logic.syntax.reading import parse_formula
from extract_rules.logic.table import Table, holds
from extract_rules.pac.growth import Sample, smallest_fitting_tree, topdown_tree, trepac_tree
from extract_rules.pac.splits import Splits, default_splits
from extract_rules.trees.decision import majority, size_of

FEATURES = (Feature("a"), Feature("b"), Feature("c", ("p", "q", "r")))
WRITTEN = [
    *(f"{x} {op} {v}" for x in "ab" for op in ("=", "!=", "<", "<=", ">=", ">") for v in (1, 3)),
    *("c = p", "c != q", "c in {p, r}", "a is missing", "not (a <= 2)", "a + b > 4"),
    *("a < 2 and c = q", "not (b >= 3 or c = r)"),
]
CLASSES = ("x", "y", "z")


def random_sample(seed):
    """Real weights make ties, which any tree may break as it likes, all but impossible."""
    random = np.random.default_rng(seed)
    a, b = random.integers(6, size=(2, 120)).astype(float)
    c = random.choice(np.array(["p", "q", "r", None], dtype=object), 120)
    labels = ((a > 2) + (b == 1) + (random.random(120) < 0.3)) % (2 + seed % 2)
    a[random.random(120) < 0.1] = np.nan
    rows = Table({"a": a, "b": b, "c": c}, 120)
    return Sample(rows, labels.astype(np.intp), random.random(120) + 0.5, CLASSES)


def candidate_tests(sample, seed):
    if seed % 3:
        return [parse_formula(text, FEATURES) for text in WRITTEN]
    return default_splits(FEATURES, sample.rows.columns)


def tally(sample, leaf):
    counts = Counter()
    for row in leaf:
        counts[sample.labels[row]] += sample.weights[row]
    return counts


def errors(sample, leaf):
    counts = tally(sample, leaf)
    return counts.total() - max(counts.values())


def entropy(sample, leaf):
    counts = tally(sample, leaf)
    return -sum(weight * math.log(weight / counts.total()) for weight in counts.values())


def halves(truths, leaf):
    """Each proper division of a leaf, as its 0-child and its 1-child."""
    for truth in truths:
        pair = tuple(r for r in leaf if not truth[r]), tuple(r for r in leaf if truth[r])
        if all(pair):
            yield pair


def naive_trepac(sample, truths, size_limit, k):
    root = tuple(range(len(sample.rows)))
    queue, leaves = deque([root]), {root}
    while queue and len(leaves) - 1 < size_limit and sum(errors(sample, x) for x in leaves) > k:
        node = queue.popleft()
        options = list(halves(truths, node))
        if options:
            pair = min(options, key=lambda xs: round(sum(entropy(sample, x) for x in xs), 9))
            leaves = leaves - {node} | set(pair)
            queue += [child for child in pair if errors(sample, child) > k / (size_limit + 1)]
    return leaves


def naive_best_first(sample, truths, size_limit, cost):
    leaves = {tuple(range(len(sample.rows)))}
    for _ in range(size_limit):
        _, leaf, pair = max(
            (cost(sample, leaf) - sum(cost(sample, x) for x in pair), leaf, pair)
            for leaf in leaves
            for pair in halves(truths, leaf)
        )
        leaves = leaves - {leaf} | set(pair)
    return leaves


def assert_same_function(tree, sample, leaves):
    expected = np.empty(len(sample.rows), dtype=int)
    for leaf in leaves:
        expected[list(leaf)] = tally(sample, leaf).most_common(1)[0][0]
    assert majority([tree], CLASSES, sample.rows).tolist() == expected.tolist()
    assert size_of(tree) <= len(leaves) - 1


@pytest.mark.parametrize("seed", range(18))
def test_trepac_follows_algorithm_2(seed):
    sample = random_sample(seed)
    tests = candidate_tests(sample, seed)
    truths = [holds(test, sample.rows) for test in tests]
    for size_limit, k in ((0, 0), (3, 0), (6, 20), (12, 30)):
        tree = trepac_tree(sample, Splits(FEATURES, tests), size_limit, k, "breadth-first")
        assert_same_function(tree, sample, naive_trepac(sample, truths, size_limit, k))


@pytest.mark.parametrize("seed", range(9))
def test_best_first_growth_takes_the_greatest_gain(seed):
    sample = random_sample(seed)
    tests = candidate_tests(sample, seed)
    truths = [holds(test, sample.rows) for test in tests]
    tree = trepac_tree(sample, Splits(FEATURES, tests), 5, 0, "best-first")
    assert_same_function(tree, sample, naive_best_first(sample, truths, 5, entropy))


@pytest.mark.parametrize("seed", range(9))
def test_topdown_follows_algorithm_1(seed):
    sample = random_sample(seed)
    tests = candidate_tests(sample, seed)
    truths = [holds(test, sample.rows) for test in tests]

    def error_then_entropy(sample, leaf):
        return errors(sample, leaf) + 1e-8 * entropy(sample, leaf)

    tree = topdown_tree(sample, Splits(FEATURES, tests), 3)
    assert_same_function(tree, sample, naive_best_first(sample, truths, 3, error_then_entropy))


@pytest.mark.parametrize("growth", ["breadth-first", "best-first"])
def test_a_self_sized_tree_fits_or_says_that_it_does_not(growth):
    sample = random_sample(2)
    splits = Splits(FEATURES, candidate_tests(sample, 0))
    for size_limit, expected in ((100, True), (1, False)):
        tree, fits = smallest_fitting_tree(sample, splits, size_limit, 25, growth)
        wrong = majority([tree], CLASSES, sample.rows) != sample.labels
        assert fits == expected == (sample.weights[wrong].sum() <= 25)


def test_a_split_without_gain_is_still_taken():
    rows = Table({"a": np.array([0.0, 0, 1, 1]), "b": np.array([0.0, 1, 0, 1])}, 4)
    xor = Sample(rows, np.array([0, 1, 1, 0]), np.ones(4), CLASSES)
    splits = Splits(FEATURES[:2], default_splits(FEATURES[:2], rows.columns))
    for tree in (trepac_tree(xor, splits, 3, 0, "breadth-first"), topdown_tree(xor, splits, 3)):
        assert majority([tree], CLASSES, rows).tolist() == [0, 1, 1, 0]

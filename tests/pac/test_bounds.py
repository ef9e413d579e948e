"""The published figures, and the bounds against plain arithmetic."""

import json
import math
from fractions import Fraction

import pytest
from click.testing import CliRunner
from scipy import stats

from extract_rules import InputError
from extract_rules.cli.main import main
from extract_rules.pac import bounds
from extract_rules.pac.sample_sizes import sample_size

STUDY = {"epsilon": 0.2, "delta": 0.1, "splits": 22}
ERRORS = (0, 5, 10, 15)
TABLE_1 = {
    3: [124, 204, 277, 349],
    6: [201, 280, 353, 425],
    10: [257, 336, 409, 481],
    18: [321, 401, 474, 546],
}
EXACT = {
    3: [72, 129, 173, 214],
    6: [138, 204, 256, 303],
    10: [227, 303, 361, 413],
    18: [409, 495, 563, 623],
}


@pytest.mark.parametrize(("bound", "table"), [("paper", TABLE_1), ("exact", EXACT)])
def test_sample_sizes_of_the_case_study(bound, table):
    assert table == {
        n: [sample_size(**STUDY, size_limit=n, max_errors=k, bound=bound) for k in ERRORS]
        for n in table
    }


def test_the_papers_tree_sizes():
    assert [bounds.paper_tree_size(0.2, c) for c in (0.04, 0.06, 0.08, 0.1)] == [3, 6, 10, 18]


def test_59_rows_without_error_certify_five_percent():
    assert sample_size(epsilon=0.05, delta=0.05) == 59
    assert bounds.upper_bound(0, 59, 0.05) <= 0.05 < bounds.upper_bound(0, 58, 0.05)


@pytest.mark.parametrize(("limit", "splits", "classes"), [(0, 5, 2), (3, 22, 2), (400, 900, 7)])
def test_the_count_of_trees_matches_a_recurrence(limit, splits, classes):
    exactly = [classes]
    for size in range(1, limit + 1):
        exactly.append(splits * sum(exactly[i] * exactly[size - 1 - i] for i in range(size)))
    assert bounds.log_tree_count(limit, splits, classes) == pytest.approx(math.log(sum(exactly)))


def test_the_binomial_tail_is_right_where_floats_underflow():
    rate = Fraction(1, 4)
    tail = sum(math.comb(9000, j) * rate**j * (1 - rate) ** (9000 - j) for j in range(8))
    expected = math.log(tail.numerator) - math.log(tail.denominator)
    assert expected < -2000
    assert bounds.log_binomial_tail(7, 9000, 0.25) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("errors", "rows", "delta"), [(0, 9, 0.1), (7, 300, 0.01), (40, 900, 1e-9)]
)
def test_the_upper_bound_inverts_the_binomial_tail(errors, rows, delta):
    bound = bounds.upper_bound(errors, rows, delta)
    assert stats.binom.cdf(errors, rows, bound) == pytest.approx(delta)
    assert bounds.tolerated_errors(rows, bound * 1.0001, delta) == errors
    assert bounds.tolerated_errors(rows, bound * 0.9999, delta) == errors - 1


def test_all_looks_together_spend_at_most_delta():
    assert 0.0999 < sum(bounds.look_share(0.1, look) for look in range(1, 10_000)) < 0.1


@pytest.mark.parametrize(
    "options",
    [
        {"epsilon": 0},
        {"delta": 1},
        {"epsilon": math.nan},
        {"epsilon": 1e-300},
        {"max_errors": -1},
        {"size_limit": 3},
        {"bound": "paper"},
        {"bound": "loose"},
        {"bound": "paper", "size_limit": 3, "splits": 2, "epsilon": 0.6},
    ],
)
def test_bad_sizes_are_refused(options):
    with pytest.raises(InputError):
        sample_size(**options)


def test_the_command():
    def run(flags):
        return CliRunner().invoke(main, f"sample-size {flags}".split())

    assert run("").stdout.startswith("59\n")
    study = "--epsilon 0.2 --delta 0.1 --splits 22 -k 10"
    paper = run(f"{study} --tree-constant 0.08 --bound paper")
    assert paper.stdout.startswith("409\n")
    assert "earns no certificate" in paper.stderr and "361" in paper.stderr
    assert json.loads(run(f"{study} -n 10 --format json").stdout)["examples"] == 361
    assert run("--epsilon 2").exit_code == 2

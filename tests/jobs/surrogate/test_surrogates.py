"""`trepac` and `topdown`: which certificate is earned when, and the `surrogate` command."""

import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats
from sklearn.svm import SVC

from extract_rules import ExtractRulesWarning, InputError
from extract_rules.cli.main import main
from extract_rules.jobs.surrogate.run import topdown, trepac
from extract_rules.models.black_boxes.oracles import Oracle
from extract_rules.pac.domain import Domain

SQUARE = Domain({"x": stats.uniform(-1, 2), "y": stats.uniform(-1, 2)})


def in_circle(rows):
    return rows.x**2 + rows.y**2 < 0.6


def square(count, random):
    return pd.DataFrame(random.uniform(-1, 1, (count, 2)), columns=["x", "y"])


def points(count, seed):
    return square(count, np.random.default_rng(seed))


def true_error(tree):
    rows = points(40_000, seed=99)
    return (tree.predict(rows) != in_circle(rows)).mean()


@pytest.mark.parametrize("growth", ["breadth-first", "best-first"])
@pytest.mark.parametrize("distribution", [SQUARE, square], ids=["domain", "sampler"])
def test_the_sizes_pick_themselves(distribution, growth):
    coarse, fine = (trepac(in_circle, distribution, epsilon=e, growth=growth) for e in (0.2, 0.03))
    assert coarse.size < fine.size and coarse.queries < fine.queries
    for tree in (coarse, fine):
        assert tree.certificate.certified and tree.certificate.method == "holdout"
        assert true_error(tree) <= tree.certificate.bound <= tree.certificate.epsilon


@pytest.mark.parametrize("budget", [2, 3, 50, 700, 2500])
@pytest.mark.parametrize("runs", [1, 2])
def test_the_query_budget_is_kept(budget, runs):
    tree = trepac(in_circle, SQUARE, epsilon=0.004, max_queries=budget, runs=runs)
    assert tree.queries <= budget and not tree.certificate.certified
    assert "budget is spent" in tree.certificate.reason


def test_a_size_limit_that_is_too_tight_ends_the_run():
    tree = trepac(in_circle, SQUARE, size_limit=2)
    assert tree.size <= 2 and "size limit" in tree.certificate.reason
    assert "Not certified" in str(tree)


def test_fixed_sizes_earn_the_sample_certificate_only_within_k_errors():
    domain = Domain({"x": range(100), "y": range(100)})
    sizes = {"epsilon": 0.1, "max_errors": 0}
    fitting = trepac(lambda rows: rows.x > 70, domain, size_limit=1, **sizes).certificate
    assert (fitting.method, fitting.certified, fitting.splits) == ("sample", True, 198)
    assert fitting.examples == np.ceil(np.log(0.05 / (2 + 198 * 4)) / np.log(0.9))
    loose = trepac(lambda rows: rows.x > rows.y, domain, size_limit=1, **sizes).certificate
    assert not loose.certified and "0 were allowed" in loose.reason
    few = trepac(lambda rows: rows.x > 70, domain, size_limit=1, samples=20, **sizes).certificate
    assert not few.certified and f"needs {fitting.examples}" in few.reason


def test_classes_that_the_sample_picked_need_a_holdout():
    def name(rows):
        return np.where(rows.x > 0, "right", "left")

    sizes = {"size_limit": 1, "max_errors": 2}
    assert trepac(name, SQUARE, **sizes).certificate.method == "holdout"
    declared = Oracle(name, classes=["left", "right"])
    assert trepac(declared, SQUARE, **sizes).certificate.method == "sample"


def test_the_exact_error_follows_the_weights():
    domain = Domain({"x": {0: 1, 1: 3, 2: 0}, "y": [0, 1]}, weights=lambda rows: 1 + rows.y)
    tree = topdown(lambda rows: rows.x == rows.y, domain, size_limit=0)
    assert tree.certificate.examples == 4
    assert tree.certificate.bound == pytest.approx((3 + 2) / 12)
    drawn = trepac(lambda rows: rows.x == rows.y, domain, size_limit=0, samples=20_000)
    assert drawn.certificate.errors / 20_000 == pytest.approx(5 / 12, abs=0.015)


def test_compound_and_computed_splits():
    splits = ["x < 0 and y >= 0", "radius(x, y) < 0.6", "x + y > 0"]
    functions = {"radius": lambda x, y: x**2 + y**2}
    tree = trepac(in_circle, SQUARE, splits=splits, functions=functions, epsilon=0.01)
    assert tree.size == 1 and true_error(tree) == 0


def test_rows_certify_only_themselves_without_a_holdout():
    rows = points(3000, seed=0)
    resampled = trepac(in_circle, rows, epsilon=0.1).certificate
    assert resampled.certified and "not new rows" in resampled.distribution
    for options in ({"holdout": points(1000, seed=1)}, {"unseen": True}):
        tree = trepac(in_circle, rows, epsilon=0.1, **options)
        assert tree.certificate.certified and tree.certificate.examples == 1000
        assert tree.certificate.unseen == ("unseen" in options)
        assert tree.certificate.distribution.startswith("new rows") and true_error(tree) < 0.1


def test_a_holdout_that_is_too_small_or_not_new():
    rows = points(300, seed=0)
    small = trepac(in_circle, rows, holdout=points(20, seed=1)).certificate
    assert not small.certified and "needed" in small.reason
    with pytest.warns(ExtractRulesWarning, match="also in the data"):
        assert not trepac(in_circle, rows, holdout=rows[:200], epsilon=0.3).certificate.certified


def test_inputs_outside_the_domain_count_as_errors():
    rows = points(200, seed=0).assign(kind="known")
    new = points(100, seed=1).assign(kind=["known"] * 93 + ["new"] * 7)
    new.loc[:2, "x"] = np.nan
    assert trepac(lambda rows: [1] * len(rows), rows, holdout=new).certificate.errors == 10


def test_a_forest_is_certified_by_a_holdout_and_is_the_same_in_parallel():
    options = {"runs": 3, "size_limit": 12, "samples": 300, "epsilon": 0.2}
    oracle = Oracle(lambda rows: rows.x**2 + rows.y**2 < 0.6, batch_size=100)
    forest = trepac(oracle, SQUARE, **options)
    assert len(set(forest.written_trees)) == 3
    assert forest.certificate.method == "holdout" and forest.certificate.certified
    with joblib.parallel_config(backend="threading"):
        parallel = trepac(oracle, SQUARE, n_jobs=2, **options)
    assert parallel.to_json() == forest.to_json()


def test_runs_and_batches_go_to_a_dask_cluster():
    from distributed import Client, LocalCluster, get_task_stream

    options = {"runs": 3, "size_limit": 6, "samples": 100, "epsilon": 0.3}
    oracle = Oracle(lambda rows: rows.x > rows.y, batch_size=100)
    local = trepac(oracle, SQUARE, **options)
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
        get_task_stream() as stream,
    ):
        remote = trepac(oracle, SQUARE, n_jobs=-1, **options)
    names = " ".join(str(task["key"]) for task in stream.data)
    assert "predict" in names and "trepac_tree" in names
    assert remote.ensemble.fingerprint() == local.ensemble.fingerprint()


@pytest.mark.parametrize(
    ("distribution", "options", "message"),
    [
        (SQUARE, {"exhaustive": True}, "finite domain"),
        (SQUARE, {"max_errors": 3}, "need a `size_limit`"),
        (SQUARE, {"size_limit": 3, "samples": 500, "max_queries": 100}, "over the budget"),
        (SQUARE, {"unseen": True}, "leave out the holdout"),
        (SQUARE, {"epsilon": 1.5}, "`epsilon`"),
        (SQUARE, {"runs": 0}, "`runs`"),
        (SQUARE, {"splits": ["z < 1"]}, "z"),
        (SQUARE, {"splits": "x < 1"}, "a list of tests"),
        (lambda count, random: points(count, seed=0), {}, "same rows twice"),
        (lambda count, random: points(3, seed=0), {}, "exactly `count`"),
    ],
    ids=range(10),
)
def test_bad_requests(distribution, options, message):
    with pytest.raises(InputError, match=message):
        trepac(in_circle, distribution, **options)


@pytest.mark.parametrize(
    "variables", [{}, {"x": []}, {"x": "abc"}, {"x": [1, 1.0]}, {"x": [None]}, {"x": {1: -1, 2: 2}}]
)
def test_bad_domains(variables):
    with pytest.raises(InputError):
        Domain(variables)


def test_from_a_pickled_svm_to_a_certified_rule(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = points(400, seed=0).round(2)
    model = SVC().fit(rows, np.where(in_circle(rows), "inside", "outside"))
    (tmp_path / "svm.pkl").write_bytes(pickle.dumps(model))
    rows.to_csv("rows.csv", index=False)
    points(600, seed=1).to_csv("new.csv", index=False)

    def run(command):
        return CliRunner().invoke(main, command.split())

    learn = "surrogate svm.pkl --trust --data rows.csv --holdout new.csv --epsilon 0.15"
    assert "Certified with 95% confidence" in run(f"{learn} -o tree.json").stdout
    (rule,) = json.loads(run("tree.json --class inside --format json").stdout)["rules"]
    assert rule["certificate"]["certified"] and rule["certificate"]["inherited"]
    assert "the surrogate predicts inside" in run("tree.json --class inside --weak right").stdout
    assert "<svg" in run(f"{learn} --format html").stdout
    assert len(json.loads(run(f"{learn} --runs 3 --format json").stdout)["trees"]) == 3
    for flags in ("-o rows.csv", "--unseen", "--runs 2 -o tree.dot", "-o tree.tex"):
        assert run(f"{learn} {flags}").exit_code == 2

"""The comparison's runs, its verdicts and its sums."""

import sys
from dataclasses import replace

import pandas as pd
import pytest

from benchmarks import generated, scaling
from benchmarks.compare import records, running, summary
from benchmarks.compare.command import main
from benchmarks.compare.tasks import TaskError, fitted_task
from benchmarks.isolation import isolated
from support.misbehaving import misbehave


def record(method, **figures):
    known = {"task": "a:0", "status": "exact", "size": 10, "errors": 0, "held_out_errors": 0}
    known |= {"fingerprint": "", "rows": 70, "held_out_rows": 100, "time_limit": 60}
    return records.Record(method=method, conditions="", **known | figures)


def contest(*entries):
    return {entry.method: entry for entry in entries}


@pytest.fixture
def table():
    """The label is `size > 19 and colour is red`."""
    rows = pd.DataFrame({"size": [10, 20] * 45, "colour": ["red", "green", "blue"] * 30})
    return rows.assign(label=(rows["size"] > 19) & (rows.colour == "red"))


def test_runs_on_a_folder_add_up_to_one_report(table, tmp_path):
    table.to_csv(tmp_path / "toys.csv.gz", index=False)
    output = ["--output", str(tmp_path / "out")]
    task = [*output, "--data", str(tmp_path), "--only", "toys:0"]
    assert main([*task, "--methods", "engine"]) == 0
    assert main([*task, "--methods", "cart", "--budget", "1", "2", "--workers", "2"]) == 0
    found = records.load(tmp_path / "out" / "results")
    engine = found["toys:0", None]["engine"]
    assert (engine.size, engine.bound, engine.fidelity, engine.held_out_fidelity) == (2, 2, 1, 1)
    assert (engine.rows, engine.held_out_rows) == (63, 27)
    assert 0 < engine.search_seconds < engine.process_seconds
    assert found["toys:0", 1]["cart"].errors > found["toys:0", 2]["cart"].errors == 0

    page = tmp_path / "out" / "compare.md"
    page.unlink()
    assert main([*output, "--report"]) == 0
    assert "| toys:0 | 63 | 2 (optimal) |" in page.read_text(encoding="utf-8")
    assert {path.name for path in page.parent.glob("*.png")} >= {"sizes.png", "budgets.png"}


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--only", "iris"], "not NAME:DEPTH"),
        (["--only", "irises:0"], "no table 'irises'"),
        (["--data", "nowhere"], "no .csv"),
        (["--budget", "3", "--methods", "ripper"], "only with the methods"),
        (["--workers", "0"], "must be positive"),
        (["--report"], "no results"),
    ],
)
def test_bad_arguments_are_explained(arguments, complaint, tmp_path, capsys):
    with pytest.raises(SystemExit):
        main([*arguments, "--output", str(tmp_path)])
    assert complaint in capsys.readouterr().err


def test_results_for_different_tables_are_not_mixed(tmp_path):
    records.save(record("engine", fingerprint="one"), tmp_path)
    records.save(record("cart", fingerprint="another"), tmp_path)
    with pytest.raises(TaskError, match="different tables"):
        records.load(tmp_path)


def test_our_claims_are_not_taken_on_trust(table):
    task = fitted_task("toys:0", table, 0)
    right = [[(0, ">", 15), (list(task.seen.rows).index("colour_red"), ">", 0.5)]]

    def status(terms, bound, budget=None):
        blank = record("engine", budget=budget)
        return running.judged(blank, task, terms, status="optimal", bound=bound).status

    assert status(right, 2) == status(right, 0, budget=2) == "optimal"
    assert status([right[0][:1]], 1) == "WRONG: disagrees with the forest"
    assert status(right, 1) == "WRONG: its bound does not fit"
    assert status(right, 0, budget=1) == "WRONG: over budget"

    ours, other = record("engine", status="optimal", bound=10), record("te2rules", size=9)
    assert "bound is above" in next(summary.faults([contest(ours, other)]))
    assert not list(summary.faults([contest(ours, replace(other, errors=1))]))


def test_a_search_without_a_proof_counts_as_the_limit():
    def timed(ours, theirs):
        return contest(
            record("engine", status=ours, search_seconds=0.6),
            record("maxsat", status=theirs, search_seconds=2.4),
        )

    runs = [timed("optimal", "optimal"), timed("optimal", "feasible"), timed("feasible", "unknown")]
    assert "2 tasks" in summary.speed(runs)
    assert " 20.0 times" in summary.speed(runs)


def test_inexact_peers_are_summed_up_apart_and_losses_are_named():
    ours = record("engine", held_out_errors=10)
    peers = [{"size": 80, "held_out_errors": 20}, {"size": 5}, {"size": 2, "errors": 3}]
    contests = [contest(ours, record("te2rules", **figures)) for figures in peers]
    exact, inexact = (list(row.values())[1:] for row in summary.sizes(contests))
    assert exact == [2, "0.500", "1 / 0 / 1", "0.9000", "0.9000", "1 / 0 / 1"]
    assert inexact[:2] == [1, "5.000"]
    assert "- TE2Rules is exact and smaller: a:0 (5 against 10)." in summary.losses(contests)


@pytest.mark.parametrize(
    ("work", "failure"),
    [("sleep", "time-out"), ("raise", "crash: KeyError: 'x'"), ("exit", "crash: exit status 3")],
)
def test_a_failure_is_an_outcome(work, failure):
    outcome = isolated(misbehave, work, seconds=0 if work == "sleep" else 60, gigabytes=8)
    assert (outcome.value, outcome.failure) == (None, failure)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells another process's peak")
def test_memory_is_the_childs_own_and_is_limited():
    ballast = b"x" * 300 * 2**20
    assert 100 < isolated(misbehave, "hoard", seconds=60, gigabytes=8).megabytes < 200
    assert isolated(misbehave, "sleep", seconds=60, gigabytes=0.001).failure == "out of memory"
    del ballast


def test_census_rows_are_distinct_and_as_wide_as_adult():
    rows = pd.get_dummies(generated.census(5000).iloc[:, :-1])
    assert rows.drop_duplicates().shape == (5000, 105)


def test_scaling_checks_a_rule_with_and_without_time(tmp_path):
    sizes = ["--rows", "200", "--trees", "3", "--depths", "3", "--time-limit", "0.5"]
    assert scaling.main([*sizes, "--output", str(tmp_path)]) == 0
    assert (tmp_path / "scaling.md").read_text(encoding="utf-8").count("| 3 | 3 | 200 |") == 2

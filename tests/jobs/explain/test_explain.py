"""`explain` as its users meet it."""

import _thread
import io
import json
import signal
import time
from importlib.resources import files
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream
from jsonschema import Draft202012Validator
from referencing import Registry, Resource
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import extract_rules as er
from extract_rules.cli.progress import rows_progress
from extract_rules.jobs.explain import run as explanations
from extract_rules.jobs.explain.changes.candidate_values import CandidateValues
from extract_rules.jobs.scheduler import interruptibly

EXPLAIN = "explain forest.pkl rows.csv"


def test_the_json_keeps_to_its_schema_and_predict_confirms_it(staff, command):
    forest, rows = staff
    result = command(f"{EXPLAIN} --class mid --to high --fixed age --holdout rows.csv -o out.json")
    assert result.exit_code == 0
    document = json.loads(Path("out.json").read_text())
    schema, rules = (
        json.loads((files("extract_rules") / f"schemas/{name}.schema.json").read_text())
        for name in ("explanations", "rules")
    )
    registry = Registry().with_resource("rules.schema.json", Resource.from_contents(rules))
    Draft202012Validator(schema, registry=registry).validate(document)
    mid = np.flatnonzero(forest.predict(rows) == "mid")
    assert [x["row"] for x in document["rows"]] == mid.tolist()
    changed = [{**rows.iloc[x["row"]], **x["change"]["values"]} for x in document["rows"]]
    assert set(forest.predict(pd.DataFrame(changed))) == {"high"}
    assert {x["change"]["size"] for x in document["rows"]} == {1}


def test_the_text_says_what_is_proved_and_what_is_not(command):
    text = command(f"{EXPLAIN} --row 3 --fixed age,hours,job").stdout
    assert text.startswith("Row 3: the model says ")
    assert "Change: none exists (proved)" in text and "is not a cause" in text


def test_classes_go_by_their_given_names(command):
    text = command(f"{EXPLAIN} --class-names high=top --class top --title Pay").stdout
    assert text.startswith("Pay\n") and "says top" in text and "says high" not in text


def test_csv_is_the_frame(staff, command):
    result = command(f"{EXPLAIN} --class high --format csv")
    frame = er.explain(*staff, label="high").to_frame()
    read = pd.read_csv(io.StringIO(result.stdout), index_col="row")
    assert read.isna().equals(frame.isna())
    read, frame = (x.astype(object).fillna("") for x in (read, frame))
    pd.testing.assert_frame_equal(read, frame, check_dtype=False)
    assert "is not a cause" in result.stderr


def test_names_stay_text():
    rows = pd.DataFrame({"=<b>x": range(40)})
    tree = DecisionTreeClassifier().fit(rows, np.where(rows.index < 9, "<i>", "=1+1"))
    found = er.explain(tree, rows)
    assert "<b>" not in er.render(found, "html") + found._repr_html_()
    assert "&lt;i&gt;" in er.render(found, "html") and ",'=1+1," in er.render(found, "csv")
    assert "20 more rows" in repr(found) and "more rows" not in er.render(found)


@pytest.mark.parametrize(("step", "below", "above"), [(10, 859, 860), (0.25, 21.49, 21.5)])
def test_values_are_in_the_digits_of_their_column(step, below, above):
    rows = pd.DataFrame({"amount": np.arange(200) * step})
    model = XGBClassifier(n_estimators=3).fit(rows, rows.index >= 86)
    found = er.explain(model, rows.iloc[[150, 3]], rows)
    assert [x.change.values for x in found] == [{"amount": below}, {"amount": above}]
    assert f"amount at most {below} (now " in str(found)


def test_a_row_may_keep_a_category_that_the_model_does_not_know(hand_written):
    is_red = {"feature": "colour", "op": "==", "value": "red"}
    is_small = {"feature": "size", "op": "<=", "value": 3}
    features = {"colour": ["red", "blue"], "size": None}
    model = hand_written(features, (is_red, "yes", (is_small, "no", "yes")))
    rows = pd.DataFrame({"colour": ["green"] + ["red", "blue"] * 20, "size": range(41)})
    with pytest.warns(er.ExtractRulesWarning, match="green"):
        assert er.explain(model, rows, row=0, fixed="colour")[0].change.values == {"size": 4}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--fixed ag", "--fixed: the model reads no column 'ag': did you mean 'age'?"),
        ("--row 240", "--row counts from 0 to 239"),
        ("--to rich", "no class 'rich'"),
        ("--keeps 90", "--keeps must be a share"),
        ("--delta 0.1", "add --holdout"),
        ("-o out.sql", "cannot be written as sql"),
        ("-o rows.csv", "one of the inputs"),
    ],
)
def test_bad_input(command, flags, message):
    result = command(f"{EXPLAIN} {flags}")
    assert result.exit_code == 2 and message in result.stderr


def test_rows_that_time_did_not_reach_are_listed_as_such(command):
    result = command(f"{EXPLAIN} --time-limit 0")
    assert result.exit_code == 3 and "ran out on 240 rows: raise --time-limit" in result.stdout


def test_too_small_a_reference_is_pointed_out(staff):
    with pytest.warns(er.ExtractRulesWarning, match="only 1 reference row"):
        er.explain(staff[0], staff[1][:1])


def test_a_wrong_change_is_never_shown(staff, monkeypatch):
    changed = CandidateValues.changed
    monkeypatch.setattr(
        CandidateValues, "changed", lambda x, row, *more: changed(x, row - 1, *more)
    )
    with pytest.raises(er.SelfCheckError):
        er.explain(*staff, fixed="age")


def test_ctrl_c_keeps_the_finished_rows(staff, monkeypatch, request):
    # A test runner in the background hands down a SIGINT that is ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    stops = []
    monkeypatch.setattr(
        "extract_rules.jobs.scheduler.interruptibly",
        lambda work, stop: stops.append(stop) or interruptibly(work, stop),
    )

    def progress(done, _):
        if done == 5 and not stops[0].is_set():
            _thread.interrupt_main()
            stops[0].wait(30)

    with pytest.raises(er.Interrupted) as stopped:
        explanations.run(*staff, None, None, {"n_jobs": 1}, progress)
    assert stopped.value.explanations.rows == er.explain(staff[0], staff[1][:5], staff[1]).rows


def test_the_bar_shows_the_finished_rows(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    drawn, deadline = "", time.monotonic() + 30
    with rows_progress() as progress:
        progress(50, 200)
        while "rows" not in drawn and time.monotonic() < deadline:
            drawn += capsys.readouterr().err
    assert "[#####...............] 50 of 200 rows" in drawn


def test_threads_and_a_dask_cluster_give_the_same_answers(staff):
    forest, rows = staff
    alone = er.explain(forest, rows[:24], rows)
    assert er.explain(forest, rows[:24], rows, n_jobs=2) == alone
    # In this process, but over TCP, so that everything sent is serialised.
    settings = {"processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    settings |= {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as local,
        Client(local) as client,
        get_task_stream(client) as stream,
        joblib.parallel_config(backend="dask"),
    ):
        spread = er.explain(forest, rows[:24], rows, time_limit=300)
    assert len(stream.data) > 1 and spread == alone

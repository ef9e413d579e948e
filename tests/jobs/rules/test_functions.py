"""The Python functions, and how they share out time and cores."""

import pickle
import threading

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_task_stream

import extract_rules
from extract_rules import InputError, extract
from extract_rules.jobs import scheduler as running
from extract_rules.jobs.scheduler import Schedule
from extract_rules.problem.labels import find_label


def test_every_public_name_resolves():
    assert all(getattr(extract_rules, name) is not None for name in dir(extract_rules))
    with pytest.raises(AttributeError):
        _ = extract_rules.absent


def test_each_function_returns_its_kind_of_rule(staff):
    forest, rows = staff
    for function, kind, options in [
        (extract_rules.strong_rule, "strong", {}),
        (extract_rules.right_weak_rule, "right", {}),
        (extract_rules.left_weak_rule, "left", {}),
        (extract_rules.approximate_rule, "approximate", {"budget": 2}),
    ]:
        rule = function(forest, rows, label="mid", **options)
        assert (rule.label, rule.kind, rule.scope) == ("mid", kind, "data")
        assert str(rule).startswith("mid  ")
        assert pickle.loads(pickle.dumps(rule)) == rule
    errors = [rule.coverage.errors for rule in extract_rules.frontier(forest, rows, label="mid")]
    assert errors == sorted(set(errors), reverse=True)
    assert errors[-1] == 0


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        ("extract", {"timelimit": 1}, "did you mean 'time_limit'"),
        ("extract", {"jobs": 1}, "did you mean 'n_jobs'"),
        ("strong_rule", {"budget": 3}, r"call extract\(\)"),
        ("approximate_rule", {}, "needs a target"),
        ("extract", {"vote": "soft"}, "model, hard"),
        ("extract", {"n_jobs": 1.5}, "number of cores"),
    ],
)
def test_bad_options_are_named(staff, function, options, message):
    with pytest.raises(InputError, match=message):
        getattr(extract_rules, function)(*staff, label="mid", **options)


@pytest.mark.parametrize(
    ("classes", "label", "index"),
    [
        ((0, 1), "1", 1),
        ((0.0, 1.0), "1", 1),
        ((False, True), "1", 1),
        ((False, True), "false", 0),
        (("0", "1"), 1, 1),
        ((0, 1), np.True_, 1),
        (("01", "1", "1.0"), "1", 1),
        (("Male", "male"), "male", 1),
        (("female", " male"), "Male", 1),
        ((2**60, 2**60 + 1), str(2**60 + 1), 1),
    ],
)
def test_a_label_finds_its_class(classes, label, index):
    assert find_label(classes, label) == index


def test_an_ambiguous_label_is_refused():
    with pytest.raises(InputError, match="its classes are Male, male"):
        find_label(("Male", "male"), "MALE")


def test_time_that_one_class_leaves_goes_to_the_rest():
    schedule = Schedule(3000, tasks=3, workers=1)
    shares = [schedule.next_share() for _ in "abc"]
    assert shares == pytest.approx([1000, 1500, 3000], abs=60)
    side_by_side = Schedule(3000, tasks=3, workers=2)
    assert side_by_side.next_share() == pytest.approx(1500, abs=60)
    remote = pickle.loads(pickle.dumps(side_by_side))
    assert remote.next_share() == pytest.approx(1500, abs=60)


def test_an_error_in_the_search_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        running.interruptibly(lambda: 1 / 0, threading.Event())


def test_classes_in_parallel_get_the_same_rules(staff):
    assert extract(*staff, n_jobs=2) == extract(*staff)


def test_a_dask_cluster_takes_the_classes(staff):
    # In this process, but over TCP, so that everything sent is serialised.
    settings = {"processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    settings |= {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as local,
        Client(local) as client,
        get_task_stream(client) as stream,
        joblib.parallel_config(backend="dask"),
    ):
        rules = extract(*staff)
    assert len(stream.data) == 3
    assert rules == extract(*staff)

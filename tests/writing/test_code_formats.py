"""SQL and pandas output, run for real, selects exactly the rule's rows."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

from extract_rules import InputError, render
from extract_rules.logic.formulas import dnf
from extract_rules.logic.literals import Function, Literal
from extract_rules.logic.precedence import NO_CLASS
from extract_rules.logic.rule_record import Coverage
from extract_rules.logic.space import Assumptions
from extract_rules.logic.table import holds
from extract_rules.logic.theory import OneHot, Theory
from extract_rules.problem.rule_rows import decide
from support.rules import MARKUP, QUOTES, awkward_rows, make_rule, random_rule, rule_set


def sqlite_with(frame):
    connection = sqlite3.connect(":memory:")
    frame.assign(id=range(len(frame))).to_sql("t", connection, index=False)
    return closing(connection)


def duckdb_with(frame):
    connection = duckdb.connect(config={"threads": 1})
    connection.register("t", frame.assign(id=range(len(frame))))
    return closing(connection)


databases = pytest.mark.parametrize("database", [sqlite_with, duckdb_with])


def selected(connection, where):
    return [
        row for (row,) in connection.execute(f"SELECT id FROM t {where} ORDER BY id").fetchall()
    ]


def evaluated(rules, frame, **names):
    return eval(render(rules, "pandas"), {"df": frame, "pd": pd, **names})


def random_classifier(random):
    kind = ("strong", "right", "left")[random.integers(3)]
    labels = (QUOTES, MARKUP, "third")
    rules = [random_rule(random, label, kind=kind) for label in labels[: random.integers(2, 4)]]
    return rule_set(*rules, classes=labels)


def decided(rules, table):
    return [None if i == NO_CLASS else rules.classes[i] for i in decide(rules, table)[0]]


@databases
def test_where_selects_exactly_the_rules_rows(database):
    random = np.random.default_rng(0)
    frame, table = awkward_rows(random)
    with database(frame) as connection:
        for _ in range(200):
            rule = random_rule(random)
            where = render(rule, "sql")
            assert where.startswith("WHERE ")
            expected = np.flatnonzero(holds(rule.formula, table)).tolist()
            assert selected(connection, where) == expected, where
            assert selected(connection, f"{where} AND id < 0") == []


@databases
def test_case_gives_the_classes_that_apply_does(database):
    random = np.random.default_rng(1)
    frame, table = awkward_rows(random)
    with database(frame) as connection:
        for _ in range(60):
            rules = random_classifier(random)
            found = connection.execute(f"SELECT {render(rules, 'sql')} FROM t ORDER BY id")
            assert [label for (label,) in found.fetchall()] == decided(rules, table)


@pytest.mark.parametrize("dtypes", ["plain", "nullable", "categorical"])
def test_pandas_selects_exactly_the_rules_rows(dtypes):
    random = np.random.default_rng(2)
    frame, table = awkward_rows(random)
    frame.index = frame.index[::-1] // 2
    if dtypes == "nullable":
        frame = frame.astype(dict.fromkeys(frame, "Float64") | {MARKUP: "string"})
    elif dtypes == "categorical":
        frame = frame.astype({MARKUP: "category"})
    for _ in range(100):
        rule = random_rule(random)
        assert evaluated(rule, frame).tolist() == holds(rule.formula, table).tolist()
    for _ in range(20):
        rules = random_classifier(random)
        assert evaluated(rules, frame).tolist() == decided(rules, table)


@databases
def test_single_precision_columns_are_compared_in_double(database):
    frame = pd.DataFrame({"x": np.array([0.1, 0.05], dtype=np.float32)})
    rule = make_rule(dnf([[Literal("x", "<=", 0.1)]]))
    assert evaluated(rule, frame).tolist() == [False, True]
    with database(frame) as connection:
        assert selected(connection, render(rule, "sql")) == [1]


@databases
def test_dummies_keep_their_names_and_may_be_boolean(database):
    frame = pd.DataFrame({"job_a": [True, False], "job_b": [False, True]})
    theory = Theory(one_hot=(OneHot("job", ("job_a", "job_b"), ("a", "b")),))
    rule = make_rule(dnf([[Literal("job_b", ">", 0.5)]]), assumptions=Assumptions(theory=theory))
    assert evaluated(rule, frame).tolist() == [False, True]
    with database(frame) as connection:
        assert selected(connection, render(rule, "sql")) == [1]


@databases
def test_thousands_of_terms_stay_within_the_parsers_limits(database):
    frame = pd.DataFrame({"x": [1.0, 3001.0, 5000.0]})
    rule = make_rule(dnf([[Literal("x", "==", n)] for n in range(2, 3002)]))
    compile(render(rule, "pandas"), "rule", "eval")
    with database(frame) as connection:
        assert selected(connection, render(rule, "sql")) == [1]


def test_named_functions_are_called_by_name():
    frame = pd.DataFrame({"a": [1.0, 5.0], "b": [2.0, 2.0]})
    rule = make_rule(dnf([[Literal(Function("ratio", ("a", "b")), ">", 1.0)]]))
    assert evaluated(rule, frame, functions={"ratio": np.divide}).tolist() == [False, True]
    with sqlite_with(frame) as connection:
        connection.create_function("ratio", 2, lambda a, b: a / b)
        assert selected(connection, render(rule, "sql")) == [1]


def test_several_right_rules_of_one_class_are_joined():
    terms = [dnf([[Literal("x", op, value)]]) for op, value in (("<=", 1.0), (">", 2.0))]
    rules = rule_set(*(make_rule(term, kind="right") for term in terms))
    assert evaluated(rules, pd.DataFrame({"x": [1, 2, 3]})).tolist() == [True, False, True]


@pytest.mark.parametrize(("format", "comment"), [("sql", "--"), ("pandas", "#")])
def test_a_missing_rule_is_a_comment_and_never_an_empty_selection(format, comment):
    lines = render(make_rule(None, "a\nDROP"), format).splitlines()
    assert len(lines) == 1
    assert lines[0].startswith(comment)


def test_a_frontier_is_refused():
    seen = Coverage(rows=1, class_rows=1, covered=1, wrongly_covered=0)
    rules = (make_rule(dnf([]), kind="approximate", budget=n, coverage=seen) for n in (1, 2))
    with pytest.raises(InputError, match="`budget`"):
        render(rule_set(*rules), "sql")

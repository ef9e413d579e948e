"""SQL output on a real PostgreSQL server, which is stricter about types than the embedded ones."""

import os
import pickle
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier as Tree

import extract_rules as er
from extract_rules.logic.table import holds
from support.rules import MARKUP, NUMERIC, awkward_rows, random_rule

FAMILIES = {
    "tree": lambda: Tree(random_state=0),
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=2, learning_rate=1, n_jobs=1),
    "lightgbm": lambda: lightgbm.LGBMClassifier(
        n_estimators=2, learning_rate=1, min_child_samples=2, n_jobs=1, verbose=-1
    ),
}


@pytest.fixture(scope="module")
def psql():
    """Runs a script on a server of its own, and gives the lines of output."""
    found = [shutil.which("pg_ctl"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))]
    if not any(found) and not os.environ.get("CI"):
        pytest.skip("PostgreSQL is not installed")
    assert any(found), "CI needs PostgreSQL"
    programs = Path(next(filter(None, found))).resolve().parent
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Variables such as PGHOSTADDR would lead to another server.
    environment = {"PATH": os.environ["PATH"], "LC_ALL": "C", "PGCLIENTENCODING": "UTF8"}
    # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments, script=""):
            done = subprocess.run(
                [programs / program, *arguments],
                input=script,
                capture_output=True,
                encoding="utf-8",
                cwd=folder,
                env=environment,
                user=user,
                check=False,
            )
            assert done.returncode == 0, done.stderr
            return done.stdout.splitlines()

        run("initdb", "-D", "data", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-sync")
        settings = f"-h 127.0.0.1 -p {port} -k '' -F -c jit=off"
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", settings)
        address = f"postgresql://tester@127.0.0.1:{port}/postgres"
        try:
            yield lambda script: run("psql", "-XqAt", "-vON_ERROR_STOP=1", address, script=script)
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


def table(frame, types):
    columns = (
        f'"{c.replace(chr(34), chr(34) * 2)}" {t}' for c, t in zip(frame, types, strict=True)
    )
    cells = frame.assign(id=range(len(frame))).to_csv(index=False, header=False, na_rep="GAP")
    return (
        f"CREATE TEMPORARY TABLE t ({', '.join(columns)}, id INTEGER);\n"
        f"COPY t FROM STDIN (FORMAT csv, NULL 'GAP');\n{cells}\\.\n"
    )


def classes(psql, rules, frame, types):
    lines = psql(f"{table(frame, types)}SELECT {er.render(rules, 'sql')} FROM t ORDER BY id;")
    return [int(line) for line in lines]


def test_any_formula_selects_exactly_its_rows(psql):
    random = np.random.default_rng(0)
    frame, rows = awkward_rows(random)
    # PostgreSQL takes a product that underflows for an error.
    kept = ~(frame[list(NUMERIC)] == np.nextafter(0, 1)).any(axis=1).to_numpy()
    frame, rows = frame[kept], rows.take(kept)
    rules = [random_rule(random) for _ in range(200)]
    script = table(frame[[*NUMERIC, MARKUP]], ["DOUBLE PRECISION"] * 3 + ["TEXT"])
    for rule in rules:
        script += f"SELECT ARRAY(SELECT id FROM t {er.render(rule, 'sql')} ORDER BY id);\n"
    expected = [",".join(map(str, np.flatnonzero(holds(rule.formula, rows)))) for rule in rules]
    assert [line.strip("{}") for line in psql(script)] == expected


@pytest.mark.parametrize("scope", ["data", "space"])
@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("family", FAMILIES)
def test_thresholds_cut_every_type_of_column_as_the_model_does(psql, family, precision, scope):
    steps = np.tile(np.arange(-6, 14), 10)
    frame = pd.DataFrame({"dose": (steps / 10).astype(precision)})
    model = FAMILIES[family]().fit(frame, steps % 2)
    rules = er.extract(model, frame, scope=scope)
    for kind in ("REAL", "DOUBLE PRECISION", "NUMERIC", "NUMERIC(4, 1)"):
        assert classes(psql, rules, frame, [kind]) == model.predict(frame).tolist(), kind


@pytest.mark.parametrize("reading", ["rows", "space", "space with rows"])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_lone_yes_or_no_column_may_have_any_type(psql, family, reading, tmp_path):
    frame = pd.DataFrame({"member": np.arange(200) % 2, "visits": np.arange(200) % 5})
    model = FAMILIES[family]().fit(
        frame.astype({"member": bool}), frame.eval("member * visits > 2")
    )
    scope = "data" if reading == "rows" else "space"
    er.save(
        er.extract(model, None if reading == "space" else frame, scope=scope), tmp_path / "r.json"
    )
    rules = er.load_rules(tmp_path / "r.json")
    query = f"SELECT CAST({er.render(rules, 'sql')} AS INTEGER) FROM t ORDER BY id;"
    fractions = [(frame.assign(member=np.arange(200) % 11 / 10), "REAL")] * (scope == "space")
    kinds = ("BOOLEAN", "INTEGER", "REAL", "NUMERIC", "DOUBLE PRECISION")
    for rows, kind in [*((frame, kind) for kind in kinds), *fractions]:
        found = psql(table(rows, [kind, "INTEGER"]) + query)
        assert list(map(int, found)) == model.predict(rows).astype(int).tolist(), kind


@pytest.mark.parametrize("kind", ["REAL", "DOUBLE PRECISION", "NUMERIC"])
def test_categories_that_are_fractions(psql, kind):
    frame = pd.DataFrame({"dose": [0.1, 0.2, 0.3, 0.5] * 5})
    model = make_pipeline(OneHotEncoder(), Tree()).fit(frame, [0, 1, 2, 0] * 5)
    assert classes(psql, er.extract(model), frame, [kind]) == [0, 1, 2, 0] * 5


@pytest.mark.parametrize("source", ["frame", "file"])
def test_lightgbm_rules_name_the_tables_own_columns(psql, source, tmp_path):
    frame = pd.DataFrame({"body mass": np.arange(100) % 10})
    model = FAMILIES["lightgbm"]().fit(frame, (frame["body mass"] > 4).astype(int))
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(model))
    frame.to_csv(tmp_path / "rows.csv", index=False)
    given = (model, frame) if source == "frame" else (tmp_path / "model.pkl", tmp_path / "rows.csv")
    assert classes(psql, er.extract(*given), frame, ["INTEGER"]) == model.predict(frame).tolist()

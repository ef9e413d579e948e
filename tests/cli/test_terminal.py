"""The real program in a real terminal: the progress line, Ctrl-C, and control characters."""

import json
import os
import pickle
import select
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from extract_rules import apply_rules
from extract_rules.jobs.compiling import compile_kernels

pty = pytest.importorskip("pty")
PATIENCE_SECONDS = 120


@pytest.fixture
def terminal():
    ours, theirs = pty.openpty()
    yield ours, theirs
    os.close(ours)
    os.close(theirs)


def read_until(descriptor, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([descriptor], [], [], PATIENCE_SECONDS)[0], seen
        seen += os.read(descriptor, 4096)
    return seen


def test_ctrl_c_prints_a_valid_rule_for_every_class(tmp_path, terminal):
    compile_kernels()
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.random((1500, 12))).add_prefix("c")
    forest = RandomForestClassifier(5, random_state=0).fit(rows, random.integers(2, size=1500))
    (tmp_path / "forest.pkl").write_bytes(pickle.dumps(forest))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    arguments = ["forest.pkl", "--data", "rows.csv", "--time-limit", "600", "-o", "rules.json"]
    process = subprocess.Popen(
        [sys.executable, "-m", "extract_rules", *arguments],
        cwd=tmp_path,
        stderr=terminal[1],
        env=os.environ | {"TERM": "xterm", "COLUMNS": "100"},
        # A test runner in the background hands down a SIGINT that is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        assert b"0: best so far" in read_until(terminal[0], b"literals")
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in read_until(terminal[0], b"Wrote rules.json")
        assert process.wait(PATIENCE_SECONDS) == 130
    finally:
        process.kill()
        process.wait()
    saved = json.loads((tmp_path / "rules.json").read_text())["rules"]
    assert [rule["status"] for rule in saved] == ["feasible", "feasible"]
    applied = apply_rules(tmp_path / "rules.json", rows)
    assert applied["class"].tolist() == forest.predict(rows).tolist()


def test_sql_is_defused_in_a_terminal(terminal):
    script = "from extract_rules.cli.output import write_output as w; w('a\\x1b[2Jb\\n', None)"
    subprocess.run([sys.executable, "-c", script], stdout=terminal[1], check=True)
    assert read_until(terminal[0], b"\n") == b"a\\x1b[2Jb\r\n"


def test_a_reader_that_leaves_early_changes_neither_the_exit_code_nor_standard_error():
    script = "from extract_rules.cli.output import write_output as w; w('a', None); exit(3)"
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([sys.executable, "-c", script], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (3, b"")

"""Broken streams, signals, odd settings and threads: none may fake a proof or harm the caller."""

import io
import os
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import pytest

from extract_rules import extract, render
from extract_rules.jobs.rules import run as extraction
from extract_rules.library_warnings import silenced

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell and signals")
FULL = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


def shell(line, before="", **settings):
    """Run the command in a process of its own, after some Python."""
    script = f"import os, signal, sys\n{before}\nfrom extract_rules.__main__ import main\nmain()"
    return subprocess.run(
        ["sh", "-c", f'exec "$0" -c "$1" {line}', sys.executable, script],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | settings,
        # A test runner in the background hands down a SIGINT that is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.usefixtures("command")
@pytest.mark.parametrize(
    ("line", "code"),
    [
        pytest.param("sample-size --bound paper -n 2 --splits 3 2>/dev/full", 0, marks=FULL),
        pytest.param("--version >/dev/full", 2, marks=FULL),
        pytest.param("2>/dev/full", 2, marks=FULL),
        ("--no-such-flag 2>&-", 2),
        ("--help >&-", 2),
        ("--help >&- 2>&-", 2),
        ("forest.pkl --data - <&-", 2),
    ],
)
def test_broken_streams(line, code):
    done = shell(line)
    assert done.returncode == code and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("fault", "code"),
    [(SystemExit(1), 4), (BrokenPipeError(), 4), (GeneratorExit(), 4), (click.Abort(), 130)],
)
def test_no_fault_passes_for_an_answer(command, monkeypatch, fault, code):
    def fail(*_, **__):
        raise fault

    monkeypatch.setattr(extraction, "run", fail)
    assert command("forest.pkl --weak right").exit_code == code


def test_a_broken_installation_is_no_proof():
    done = shell("--help", "sys.modules['click'] = None")
    assert done.returncode == 4 and "install it again" in done.stderr


CTRL_C_AT_IMPORT = """
def plain():
    signal.raise_signal(signal.SIGINT)

def disguised():
    try:
        plain()
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None

class swallowed:
    def __del__(self):
        plain()

class Finder:
    def find_spec(self, name, *_):
        if name == {!r}:
            {}()

sys.meta_path.insert(0, Finder())
"""


@pytest.mark.parametrize(
    ("module", "how"),
    [("click", "plain"), ("numpy", "plain"), ("numpy", "disguised"), ("numpy", "swallowed")],
)
def test_an_early_ctrl_c(module, how):
    done = shell("forest.pkl", CTRL_C_AT_IMPORT.format(module, how))
    assert done.returncode == 130 and done.stderr in ("", "Interrupted.\n")


@pytest.mark.usefixtures("command")
def test_sigterm_leaves_the_old_file_and_no_draft():
    Path("out.txt").write_text("old")
    before = set(Path().iterdir())
    done = shell(
        "formula forest.pkl --tree 0 -o out.txt",
        "os.fsync = lambda _: signal.raise_signal(signal.SIGTERM)",
    )
    assert (done.returncode, done.stderr) == (-signal.SIGTERM, "")
    assert set(Path().iterdir()) == before and Path("out.txt").read_text() == "old"


@pytest.mark.usefixtures("command")
def test_searching_without_the_compiler_is_refused():
    done = shell("forest.pkl --data rows.csv", NUMBA_DISABLE_JIT="1")
    assert done.returncode == 2 and "unset NUMBA_DISABLE_JIT" in done.stderr


def test_print_on_a_windows_1252_console(staff, monkeypatch):
    forest, rows = staff
    rules = extract(forest, rows, label="high", weak="right")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    print(rules[0])
    assert sys.stdout.buffer.getvalue().startswith(b"high  <==  ")
    assert render(rules).startswith("high  ⇐  ")


def test_calls_from_threads_leave_the_warning_filters_alone(staff):
    extract(*staff, label="high")
    before = list(warnings.filters), warnings.showwarning
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: extract(*staff, label="high", weak="right"), range(16)))
    assert (warnings.filters, warnings.showwarning) == before


def test_silence_is_for_one_thread():
    with pytest.warns(UserWarning) as shown, silenced() as caught:
        warnings.warn("ours", stacklevel=1)
        other = threading.Thread(target=warnings.warn, args=("theirs",))
        other.start()
        other.join()
    assert [str(warning.message) for warning in shown] == ["theirs"]
    assert [str(message) for message in caught] == ["ours"]

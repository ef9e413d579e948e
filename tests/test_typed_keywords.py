"""A type checker sees each function's options."""

import re
from pathlib import Path

import pytest

CALLS = {
    'er.extract("m.pkl", "rows.csv", budget=3, weak="right", one_hot="auto", n_jobs=2)': None,
    'er.strong_rule("m.pkl", label=1, form="cnf").size': None,
    'er.audit("m.pkl", ignores=["sex"], threshold=0.3).checks': None,
    'er.extract("m.pkl", bugdet=3)': "call-arg",
    'er.extract("m.pkl", budget="3")': "arg-type",
    'er.extract("m.pkl", weak="middle")': "arg-type",
    'er.extract("m.pkl", threads=3)': "call-arg",
    'er.explain("m.pkl", "rows.csv", keeps="most")': "arg-type",
    'er.audit("m.pkl", ignore="sex")': "call-arg",
    'er.verify("m.pkl", "rule.json", min_fidelity="0.9")': "arg-type",
    'er.trepac("m.pkl", "rows.csv", epsilom=0.1)': "call-arg",
    'er.extract("m.pkl").size': "attr-defined",
}


def test_a_misspelt_or_ill_typed_keyword_is_a_type_error(tmp_path, monkeypatch):
    mypy = pytest.importorskip("mypy.api")
    monkeypatch.chdir(Path(__file__).parents[1])
    program = tmp_path / "program.py"
    program.write_text("\n".join(["import extract_rules as er", *CALLS]) + "\n")
    printed, _, _ = mypy.run([str(program), "--follow-imports=silent"])
    found = dict(re.findall(r"program\.py:(\d+): error: .*\[([a-z-]+)\]$", printed, re.M))
    assert [found.get(str(line)) for line in range(2, len(CALLS) + 2)] == list(CALLS.values())

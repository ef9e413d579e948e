"""Every result can do the same things."""

import json
import pickle

import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import extract_rules as er

ROWS = pd.DataFrame({"a": range(60), "<b>": [0, 1, 2] * 20})
TREE = DecisionTreeClassifier(random_state=0).fit(ROWS, (ROWS.a > 20) & (ROWS["<b>"] > 0))


def checked_proof(folder):
    er.extract(TREE, ROWS, proof=folder / "proof.json")
    return er.check_proof(folder / "proof.json")


JOBS = {
    "rule": lambda _: er.strong_rule(TREE, ROWS, label=True),
    "rules": lambda _: er.extract(TREE, ROWS),
    "explanations": lambda _: er.explain(TREE, ROWS),
    "audit": lambda _: er.audit(TREE, ROWS, ignores="<b>"),
    "verdict": lambda _: er.verify(TREE, "a > 20", ROWS, label=True),
    "surrogate": lambda _: er.trepac(TREE, ROWS),
    "proof check": checked_proof,
}


@pytest.mark.parametrize("job", JOBS)
def test_a_result_prints_shows_itself_and_is_saved(job, tmp_path):
    result = JOBS[job](tmp_path)
    assert str(result).splitlines()[0] == er.render(result).splitlines()[0]
    assert len(result.to_frame()) > 0
    assert "<b>" not in result._repr_html_()
    er.save(result, tmp_path / "result.json")
    er.save(result, tmp_path / "result.html")
    assert json.loads((tmp_path / "result.json").read_text()) == json.loads(result.to_json())
    assert "<h1" in (tmp_path / "result.html").read_text(encoding="utf-8")
    assert pickle.loads(pickle.dumps(result)).to_json() == result.to_json()
    with pytest.raises(er.InputError, match="use text, json"):
        er.save(result, tmp_path / "result.xlsx")


def test_a_frontier_has_its_plot_in_a_notebook():
    assert "<svg" in er.frontier(TREE, ROWS, label=True)._repr_html_()

"""What a release stored opens whole, and means what it meant. `make.py` stored each folder."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import sklearn

import extract_rules as er

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
RULE_FILES = ["strong", "cnf", "any", "right", "left", "budget", "space"]


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def expected(request, monkeypatch):
    monkeypatch.chdir(request.param)
    return json.loads(Path("expected.json").read_text())


def unpickled(name):
    return pickle.loads(Path(f"{name}.pkl").read_bytes())


def keeps(old, new):
    """Whether a document has all that an older one had. It may have gained fields."""
    if isinstance(old, dict):
        return all(name in new and keeps(value, new[name]) for name, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(keeps, old, new))
    return old == new


@pytest.mark.filterwarnings("error:.*hashes differ")
@pytest.mark.parametrize("name", RULE_FILES)
def test_a_rule_file_is_whole_and_still_fits_its_model(expected, name):
    rules = er.load_rules(f"{name}.json")
    assert keeps(json.loads(Path(f"{name}.json").read_text()), json.loads(er.render(rules, "json")))
    # A changed fingerprint of the model or of the rows would be warned of.
    assert er.verify("forest.pkl", rules, "rows.csv")


def test_the_strong_rules_still_give_the_forests_classes(expected):
    assert er.apply_rules("strong.json", "rows.csv")["class"].tolist() == expected["forest"]


def test_a_tree_file_and_a_pickled_surrogate_are_the_same_certified_tree(expected):
    for surrogate in (er.load_model("tree.json"), unpickled("surrogate")):
        assert surrogate.certificate.certified
        assert surrogate.predict("rows.csv").tolist() == expected["surrogate"]
        assert er.render(surrogate).strip() == expected["surrogate text"]
        assert er.render(surrogate, "json") == Path("tree.json").read_text()


def test_pickled_results_are_whole(expected):
    rules = unpickled("rules")
    assert isinstance(rules, er.RuleSet) and isinstance(rules[0], er.Rule)
    assert keeps(expected["rules"], json.loads(er.render(rules, "json")))
    assert "The tree" in er.render(rules[0], "html")
    assert er.verify("forest.pkl", unpickled("rule"))
    assert "Refuted" in str(unpickled("verdict"))
    predicted = unpickled("extractor").predict(pd.read_csv("rows.csv"))
    assert predicted.tolist() == expected["surrogate"]


def test_a_pickled_model_still_works(expected):
    if sklearn.__version__ != expected["scikit-learn"]:
        pytest.skip("it holds an estimator, which only the same scikit-learn can unpickle")
    rules = er.extract(unpickled("model"), "rows.csv")
    assert er.apply_rules(rules, "rows.csv")["class"].tolist() == expected["forest"]


def test_a_pickle_opens_before_the_package_is_imported(expected):
    code = "import pickle; print(len(pickle.load(open('rules.pkl', 'rb'))))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "2"


@pytest.fixture
def second_release(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / "9346611")


@pytest.mark.parametrize(
    ("name", "kind"),
    [("audit", er.Audit), ("explanations", er.Explanations), ("proof_check", er.ProofCheck)],
)
def test_a_pickled_result_has_the_methods_of_a_new_one(second_release, name, kind):
    result = unpickled(name)
    assert isinstance(result, kind)
    assert json.loads(result.to_json())["format"].startswith("extract-rules-")
    assert len(result.to_frame()) > 0
    assert "<h1" in result.to_html()


def test_a_stored_proof_is_accepted(second_release):
    assert er.check_proof("proof.json").checked

"""Each rule of the input space, and each thing that a file holds beside its trees."""

import gzip
import json
import pickle
import sqlite3
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import LabelEncoder
from sklearn.tree import DecisionTreeClassifier

import extract_rules as er


@pytest.fixture(scope="module")
def shops():
    """Only the first town is refused, and `drop_first` leaves it without a dummy."""
    random = np.random.default_rng(3)
    towns = random.choice(["Aach", "Bonn", "Celle"], 300)
    raw = pd.DataFrame({"sales": random.integers(0, 50, 300), "town": towns})
    rows = pd.get_dummies(raw, drop_first=True, dtype=int)
    return DecisionTreeClassifier(random_state=0).fit(rows, towns == "Aach"), raw, rows


@pytest.fixture(scope="module")
def pairs():
    random = np.random.default_rng(4)
    rows = pd.DataFrame({"width": random.integers(0, 9, 200), "age": random.integers(0, 9, 200)})
    return rows, (rows.width + random.integers(0, 4, 200) > 6).to_numpy().astype(int)


def selected_by_sql(rules, table):
    database = sqlite3.connect(":memory:")
    table.to_sql("rows", database, index_label="place")
    found = database.execute(f"SELECT place FROM rows {er.render(rules, 'sql')}").fetchall()
    database.close()
    return [place for (place,) in found]


def test_a_guessed_group_may_be_all_zeros(shops):
    model, raw, rows = shops
    seen = raw.town != "Aach"
    for given in (None, raw, rows[seen]):
        assert er.audit(model, given, ignores="town").status == "refuted"
    assert er.strong_rule(model, label=True, one_hot="auto").size == 2


def test_the_dropped_category_has_its_name(shops):
    model, raw, _ = shops
    assert "Aach" in str(er.audit(model, raw, ignores="town"))


def test_exports_read_the_raw_column(shops):
    model, raw, _ = shops
    rule, wanted = er.strong_rule(model, raw, label=True), raw.town == "Aach"
    assert selected_by_sql(rule, raw) == list(raw.index[wanted])
    assert eval(er.render(rule, "pandas"), {"df": raw, "pd": pd}).equals(wanted)


def test_a_claim_that_needs_a_guess_names_the_flag():
    rows = pd.get_dummies(pd.DataFrame({"size": ["l", "m", "s"] * 20}), dtype=int)
    model = DecisionTreeClassifier(random_state=0).fit(rows, rows.size_m)
    verdict = er.verify(model, "size_l > 0.5", rows, label=0, weak="right", scope="space")
    assert verdict.status == "refuted" and "--one-hot size" in str(verdict)
    assert er.verify(model, "size_l > 0.5", label=0, weak="right", one_hot="size")


def test_a_marker_is_a_gap_and_not_a_number():
    xgboost = pytest.importorskip("xgboost")
    rows = pd.DataFrame({"debt": [-999.0, 1, 2, 3] * 30})
    model = xgboost.XGBClassifier(n_estimators=5, missing=-999).fit(rows, [1, 0, 0, 1] * 30)
    assert er.audit(model, rows, increasing="debt", label=1).status == "holds"
    rules = er.extract(model, rows, label=1)
    assert json.loads(er.render(rules, "json"))["format"] == "extract-rules/3"
    assert selected_by_sql(rules, rows) == list(np.flatnonzero(model.predict(rows)))


def test_a_rule_gives_no_answer_outside_its_space(pairs):
    rows, labels = pairs
    rules = er.extract(DecisionTreeClassifier(max_depth=1).fit(rows, labels), allow_missing=False)
    new = pd.DataFrame({"width": [np.nan, 0], "age": [1, 1]})
    assert er.apply_rules(rules, new)["class"].tolist() == [None, 0]


def test_a_model_that_can_only_be_asked_is_refuted_but_never_proved(pairs):
    rows, labels = pairs
    found = er.audit(
        LogisticRegression().fit(rows, labels), rows, ignores="width", increasing="width"
    )
    assert [check.status for check in found.checks] == ["refuted", "unknown"]


def test_answers_at_random_are_refused(pairs):
    random = np.random.default_rng(0)
    with pytest.raises(er.InputError, match="at random"):
        er.extract(lambda rows: random.random(len(rows)) < 0.5, pairs[0])


def test_the_columns_of_a_signature_are_used(pairs, tmp_path):
    rows, labels = pairs
    model = DecisionTreeClassifier(max_depth=1).fit(rows.to_numpy(), labels)
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(model))
    inputs = json.dumps([{"name": name, "type": "long"} for name in rows])
    manifest = (
        f"flavors:\n  sklearn:\n    pickled_model: model.pkl\nsignature:\n  inputs: '{inputs}'"
    )
    (tmp_path / "MLmodel").write_text(manifest)
    rule = er.strong_rule(tmp_path, rows[["age", "width"]], label=1)
    assert [test.feature for test in rule.terms[0]] == ["width"]


def test_the_names_labels_and_cut_off_of_a_bundle_are_used(pairs, tmp_path):
    rows, labels = pairs
    model = DecisionTreeClassifier(max_depth=3, random_state=0).fit(rows.to_numpy(), labels)
    encoder = LabelEncoder().fit(["narrow", "wide"])
    beside = {"features": list(rows), "label_encoder": encoder, "threshold": 0.1}
    joblib.dump({"model": model, **beside}, tmp_path / "bundle.pkl")
    with pytest.warns(er.ExtractRulesWarning, match="0.1"):
        rules = er.extract(tmp_path / "bundle.pkl", rows[["age", "width"]])
    wanted = model.predict_proba(rows.to_numpy())[:, 1] >= 0.1
    assert (wanted != model.predict(rows.to_numpy())).any()
    assert (er.apply_rules(rules, rows)["class"] == "wide").tolist() == wanted.tolist()


def test_an_offset_beside_the_model_is_named(pairs):
    model = DecisionTreeClassifier(max_depth=1).fit(*pairs)
    with pytest.warns(er.ExtractRulesWarning, match="'offset' is not added"):
        er.extract({"model": model, "offset": 2.0})


def test_loading_imports_no_module_that_the_file_names(tmp_path, monkeypatch):
    (tmp_path / "named_by_a_file.py").write_text("def score(): ...")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "model.pkl").write_bytes(b"cnamed_by_a_file\nscore\n.")
    with pytest.raises(er.InputError):
        er.load_model(tmp_path / "model.pkl")
    assert "named_by_a_file" not in sys.modules


def test_a_small_file_of_countless_lists_is_refused_before_it_is_parsed(tmp_path):
    (tmp_path / "rules.json.gz").write_bytes(gzip.compress(b"[" + b"[]," * 11_000_000 + b"[]]", 1))
    with pytest.raises(er.InputError, match="limit"):
        er.load_rules(tmp_path / "rules.json.gz")


def test_a_file_gets_the_format_of_its_name_or_none(pairs, tmp_path):
    rules = er.extract(DecisionTreeClassifier(max_depth=1).fit(*pairs))
    with pytest.raises(er.InputError, match="text, json"):
        er.save(rules, tmp_path / "rules.xlsx")
    assert not list(tmp_path.iterdir())


def test_no_cell_after_a_semicolon_starts_a_formula():
    rows = pd.DataFrame({"x": [0, 1] * 20})
    model = DecisionTreeClassifier().fit(rows, ["a;=1+1", "b"] * 20)
    assert ";=" not in er.render(er.explain(model, rows), "csv")


def test_a_page_shows_no_raw_tags_on_a_test_that_takes_gaps():
    rows = pd.DataFrame({"x": [np.nan, 1, 2] * 20})
    rules = er.extract(DecisionTreeClassifier().fit(rows, [1, 1, 0] * 20), rows)
    page = er.render(rules, "html")
    assert "†" in page and "&lt;bdi" not in page and "&lt;sup" not in page


def test_explanations_keep_the_index_of_the_frame(pairs):
    rows, labels = pairs
    named = rows.set_axis([f"id{n}" for n in rows.index])
    found = er.explain(DecisionTreeClassifier(max_depth=2).fit(rows, labels), named[5:8], rows)
    assert list(found.to_frame().index) == ["id5", "id6", "id7"]


def test_the_time_limit_of_verify_covers_the_reading_of_a_long_rule(pairs):
    model = DecisionTreeClassifier(max_depth=1).fit(*pairs)
    text = " or ".join(f"width > {number}" for number in range(20_000))
    verdict = er.verify(model, text, label=1, time_limit=0)
    assert verdict.status == "unknown" and "while the rule was read" in str(verdict)

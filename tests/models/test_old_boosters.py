"""Boosters from other versions give their original predictions, or an error that names both."""

import gzip
import json
import pickle
import runpy
from pathlib import Path

import lightgbm as lgb
import pytest
import xgboost as xgb

import extract_rules as er
from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.models.importing import load_model
from extract_rules.models.loading import load_inputs
from extract_rules.models.xgboost.versions import installed_release
from extract_rules.problem.black_boxes import load_oracle
from support.models import labels_of

FOLDER = Path(__file__).parent / "old_boosters"
PREDICTIONS = json.loads((FOLDER / "predictions.json").read_text())
rows = runpy.run_path(str(FOLDER / "make.py"))["rows"]
DECKS, TOWNS = "xgboost-2.1.4-decks.json.gz", "xgboost-2.1.4-towns.pkl.gz"
REFUSED = ["xgboost-1.0.2-raw.json.gz", "xgboost-1.5.2-plain.pkl.gz"]
if installed_release() >= (3, 2):
    REFUSED += ["xgboost-2.1.4-three-vectors.json.gz"]
if installed_release() < (3, 4):
    REFUSED += ["xgboost-3.4.1-three-vectors.json.gz"]
if installed_release() < (3, 1):
    REFUSED = sorted({*REFUSED, *(name for name in PREDICTIONS if name.startswith("xgboost-3"))})


def rows_of(name):
    return rows(name.split("-", 2)[2].partition(".")[0])[0]


def predicted(source, data):
    return "".join(map(str, labels_of(*load_inputs(source, data))))


def text_of(name):
    return gzip.decompress((FOLDER / name).read_bytes()).decode()


@pytest.mark.parametrize("name", sorted(PREDICTIONS.keys() - {*REFUSED, DECKS, TOWNS}))
def test_a_file_gives_its_original_predictions(name):
    assert predicted(FOLDER / name, rows_of(name)) == PREDICTIONS[name]


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_both_versions(name):
    with pytest.raises(InputError, match=f"saved by XGBoost {name.split('-')[1][:3]}") as error:
        load_model(FOLDER / name)
    assert xgb.__version__ in str(error.value)
    assert "damaged" not in str(error.value)


def test_files_from_the_future_are_refused(tmp_path):
    path = tmp_path / "model"
    path.write_text(json.dumps({"learner": {"new": "layout"}, "version": [9, 0, 1]}))
    with pytest.raises(InputError, match=rf"saved by XGBoost 9\.0\.1.*{xgb.__version__}"):
        load_model(path)
    path.write_text("tree\nversion=v9\nnew layout\n")
    with pytest.raises(InputError, match=f"saved by LightGBM 9.*{lgb.__version__}"):
        load_model(path)


def test_an_xgboost_that_would_lose_the_base_score_is_not_given_the_file(monkeypatch):
    monkeypatch.setattr(xgb, "__version__", "2.1.4")
    with pytest.raises(InputError, match=r"3\.3\.0.*2\.1\.4.*install XGBoost 3\.3\.0 or later"):
        load_model(FOLDER / "xgboost-3.3.0-dart.json.gz")


def test_an_early_lightgbm_file_that_is_cut_short_is_refused(tmp_path):
    text = text_of("lightgbm-2.1.2-towns.txt.gz")
    for end in (text.index("Tree=3"), text.index("pandas_categorical") - 4, len(text) - 5):
        (tmp_path / "cut").write_text(text[:end])
        with pytest.raises(InputError, match="cut short"):
            load_model(tmp_path / "cut")


def test_without_rows_category_codes_are_called_codes():
    with pytest.warns(ExtractRulesWarning, match="'deck'.*are codes, counted from 0"):
        model = load_model(FOLDER / DECKS)
    codes = rows_of(DECKS).assign(deck=lambda frame: frame["deck"].cat.codes)
    assert "".join(map(str, labels_of(model, codes))) == PREDICTIONS[DECKS]


@pytest.mark.parametrize("name", [DECKS, TOWNS])
def test_category_codes_get_their_values_from_a_frame_or_from_names(name, tmp_path):
    frame = rows_of(name)
    assert predicted(FOLDER / name, frame) == PREDICTIONS[name]
    frame.to_csv(tmp_path / "rows.csv", index=False)
    names = {x: frame[x].cat.categories.tolist() for x in frame.select_dtypes("category")}
    named = er.load_model(FOLDER / name, names=names)
    assert predicted(named, tmp_path / "rows.csv") == PREDICTIONS[name]


@pytest.mark.filterwarnings("ignore:.*only codes")
def test_a_frame_gives_its_own_order_and_its_unused_categories():
    frame = rows_of(DECKS)
    frame["deck"] = frame["deck"].cat.rename_categories(["d", "c", "b", "a"])
    for source in (FOLDER / DECKS, load_model(FOLDER / DECKS)):
        assert predicted(source, frame[1::4]) == PREDICTIONS[DECKS][1::4]


def test_a_file_of_rows_cannot_say_what_the_codes_mean(tmp_path):
    rows_of(TOWNS)[1::4].assign(town="york").to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(InputError, match=r"only codes.*'town'.*`names`"):
        load_inputs(FOLDER / TOWNS, tmp_path / "rows.csv")


def test_dummies_that_were_declared_categorical_come_from_raw_columns():
    frame, labels = rows("towns")
    dummies = frame.drop(columns="town").assign(
        **{f"town_{town}": (frame["town"] == town) * 1 for town in frame["town"].cat.categories}
    )
    classifier = lgb.LGBMClassifier(n_estimators=5, min_child_samples=5, verbose=-1, n_jobs=1)
    classifier.fit(dummies, labels, categorical_feature=list(dummies.columns[2:]))
    model, table = load_inputs(classifier, frame)
    assert "town_bath" in {letter.feature for letter in model.ensemble.letters}
    assert labels_of(model, table) == classifier.predict(dummies).tolist()


def test_an_old_classifier_keeps_its_labels_as_a_black_box():
    name = "xgboost-1.5.2-forest.json.gz"
    answers = load_oracle(FOLDER / name, trust=False).predict(rows_of(name))
    assert "".join(map(str, answers)) == PREDICTIONS[name]


def test_a_newer_xgboost_is_not_left_to_a_trusted_load(tmp_path, monkeypatch):
    model = xgb.XGBClassifier(n_estimators=1).fit(*rows("plain"))
    model.origin = Path("notebook")
    (tmp_path / "model").write_bytes(pickle.dumps(model))
    assert len(load_model(tmp_path / "model", trust=True).ensemble.trees) == 1
    monkeypatch.setattr(xgb, "__version__", "2.0.0")
    with pytest.raises(InputError, match=r"saved by XGBoost.*trusted load.*2\.0\.0"):
        load_model(tmp_path / "model", trust=True)

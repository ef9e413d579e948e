"""Files from older libraries give their original predictions, or a refusal that says why."""

import json
import pickle
import re
import runpy
from pathlib import Path

import joblib
import pytest
import sklearn
from sklearn.tree import DecisionTreeClassifier

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.models.files.model_files import load_pickle
from extract_rules.models.importing import load_model
from extract_rules.models.loading import load_inputs
from extract_rules.models.scikit_learn.trees import release
from support.models import labels_of

FOLDER = Path(__file__).parent / "old_models"
PREDICTIONS = json.loads((FOLDER / "predictions.json").read_text())
ROWS = runpy.run_path(str(FOLDER / "make.py"))["rows"](70, 2)[0]
REFUSED = [
    *(name for name in PREDICTIONS if name.startswith("ada-boost") and "1.10" not in name),
    *(f"{kind}-{version}" for kind in ("boosting", "histogram") for version in ("1.2.2", "1.3.2")),
]
BEFORE_1_10 = release(sklearn.__version__) < (1, 10)
BOTH_VERSIONS = rf"saved by scikit-learn '?{{}}.*{re.escape(sklearn.__version__)}"


@pytest.mark.filterwarnings("ignore:the model was saved by scikit-learn 1.10")
@pytest.mark.parametrize("name", [name for name in PREDICTIONS if name not in REFUSED])
def test_a_file_from_another_version_gives_its_original_predictions(name):
    if name.startswith("categories") and BEFORE_1_10:
        with pytest.raises(InputError, match=BOTH_VERSIONS.format("1.10 with categorical splits")):
            load_model(FOLDER / f"{name}.joblib")
        return
    model = load_model(FOLDER / f"{name}.joblib")
    assert "".join(map(str, labels_of(model, ROWS))) == PREDICTIONS[name]


@pytest.mark.parametrize("name", REFUSED)
def test_an_old_file_that_cannot_is_refused(name):
    with pytest.raises(InputError, match=BOTH_VERSIONS.format(r"1\.\d.*fit the model again")):
        load_model(FOLDER / f"{name}.joblib", trust=True)


def test_an_old_forest_is_also_right_as_a_black_box():
    forest = load_pickle(FOLDER / "forest-1.3.2.joblib")
    assert "".join(map(str, forest.predict(ROWS))) == PREDICTIONS["forest-1.3.2"]
    assert forest.predict_proba(ROWS).sum(axis=1) == pytest.approx(1)


@pytest.mark.skipif(not BEFORE_1_10, reason="a plain load of an older tree fails")
@pytest.mark.filterwarnings("ignore:Trying to unpickle")
def test_an_old_forest_that_was_loaded_plainly_is_refused():
    with pytest.raises(InputError, match="leaves hold counts"):
        load_model(joblib.load(FOLDER / "forest-1.3.2.joblib"))


def test_an_old_forest_refuses_the_gaps_that_its_version_refused():
    rows = ROWS.mask(ROWS == 3)
    with pytest.raises(InputError, match="a value is missing"):
        load_inputs(FOLDER / "forest-1.3.2.joblib", rows)
    assert len(load_inputs(FOLDER / "forest-1.4.2.joblib", rows)[1]) == len(rows)


def saved_as(version, folder, monkeypatch, **attributes):
    tree = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    vars(tree).update(attributes)
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", version)
        (folder / "tree.pkl").write_bytes(pickle.dumps(tree))
    return folder / "tree.pkl"


def test_a_file_from_a_newer_version_comes_with_a_warning(tmp_path, monkeypatch):
    with pytest.warns(ExtractRulesWarning, match=r"saved by scikit-learn 9\.0"):
        load_model(saved_as("9.0.1", tmp_path, monkeypatch))


@pytest.mark.parametrize("version", ["0.24.2", "9.0.1"])
@pytest.mark.parametrize("trust", [False, True])
@pytest.mark.parametrize("change", [(b"node_count", b"node_total"), (b"impurity", b"new_name")])
def test_an_unknown_form_is_blamed_on_its_version(version, trust, change, tmp_path, monkeypatch):
    path = saved_as(version, tmp_path, monkeypatch)
    path.write_bytes(path.read_bytes().replace(*change))
    with pytest.raises(InputError, match=BOTH_VERSIONS.format(version[:3])) as refusal:
        load_model(path, trust=trust)
    assert "damaged" not in str(refusal.value)


def test_trust_is_not_offered_for_a_version_that_cannot_be_read(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=BOTH_VERSIONS.format("0.24")):
        load_model(saved_as("0.24.2", tmp_path, monkeypatch, home=Path("somewhere")))


def test_trust_does_not_allow_a_plain_load_from_another_version(tmp_path, monkeypatch):
    path = saved_as("1.3.2", tmp_path, monkeypatch, home=Path("somewhere"))
    with pytest.raises(InputError, match="install the version that saved it"):
        load_model(path, trust=True)

import importlib.util
import json
import pickle
import re

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.ensemble import RandomForestClassifier

from extract_rules import load_model
from extract_rules.cli.main import main
from extract_rules.jobs.compiling import compile_kernels

NEED_TORCH = {
    "test_a_single_output_is_a_logit_unless_it_comes_from_a_sigmoid",
    "test_a_torch_module_is_asked_without_dropout_and_left_as_it_was",
    "test_an_interrupted_run_resumes_and_agrees_with_the_fill_mask_pipeline",
    *(f"test_bad_studies[{case}]" for case in (0, 6, 7, 8)),
    "test_a_word_of_several_tokens_fills_its_masks_from_the_left",
    "test_class_words_that_get_little_probability",
    "test_probe_from_end_to_end",
    "test_the_example_in_a_docstring[LanguageModel]",
    "test_the_example_in_a_docstring[MaskedLanguageModel]",
    "test_what_is_no_masked_language_model",
}
# Before 3.1 an XGBoost model does not know the values of its categories, only their codes.
NEED_XGBOOST_CATEGORIES = re.compile(
    r"test_large_integers_as_categories_are_right_or_refused\[xgboost-\d+-True"
    r"|test_a_plain_column_of_a_boosters_categories_is_not_taken_for_codes\[xgboost"
    r"|test_the_imported_model_equals_predict\[xgboost on categories"
    r"|test_an_estimator_gets_its_own_spellings\[xgboost"
)


def pytest_runtest_setup(item):
    if NEED_XGBOOST_CATEGORIES.match(item.name):
        pytest.importorskip("xgboost", minversion="3.1")
    if item.name in NEED_TORCH and importlib.util.find_spec("torch") is None:
        pytest.skip("needs the lm extra")


@pytest.fixture(scope="session")
def staff():
    """A forest of three classes, and its rows, with dummy columns."""
    compile_kernels()
    random = np.random.default_rng(0)
    raw = pd.DataFrame(
        {
            "age": random.integers(20, 60, 240),
            "hours": random.integers(1, 6, 240) * 10,
            "job": random.choice(["cook", "nurse", "pilot"], 240),
        }
    )
    high = (raw.job == "pilot") | ((raw.age > 45) & (raw.hours > 30))
    pay = np.where(high, "high", np.where(raw.hours > 20, "mid", "low"))
    rows = pd.get_dummies(raw)
    forest = RandomForestClassifier(5, max_features=None, random_state=0).fit(rows, pay)
    return forest, rows


@pytest.fixture
def command(staff, tmp_path, monkeypatch):
    """Runs a command line in a folder that holds forest.pkl and rows.csv."""
    forest, rows = staff
    monkeypatch.chdir(tmp_path)
    (tmp_path / "forest.pkl").write_bytes(pickle.dumps(forest))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    return lambda line, **options: CliRunner().invoke(main, line, **options)


@pytest.fixture
def run():
    return lambda *arguments: CliRunner().invoke(main, [str(x) for x in arguments])


@pytest.fixture
def files(tmp_path):
    """Saves a sample's forest and rows, and gives their paths."""

    def save(sample):
        joblib.dump(sample.estimator, tmp_path / "forest.pkl")
        sample.frame.to_csv(tmp_path / "rows.csv", index=False)
        return tmp_path / "forest.pkl", tmp_path / "rows.csv"

    return save


@pytest.fixture
def hand_written(tmp_path):
    """Loads a tree file. A node is a class or (test, yes, no). Features map to categories."""

    def node(tree):
        if isinstance(tree, str):
            return {"class": tree}
        return {"test": tree[0], "yes": node(tree[1]), "no": node(tree[2])}

    def load(features, *trees):
        domain = [{"name": name, "categories": known} for name, known in features.items()]
        document = {
            "format": "extract-rules-tree/1",
            "classes": ["no", "yes"],
            "domain": {"features": domain},
            "trees": [node(tree) for tree in trees],
        }
        (tmp_path / "tree.json").write_text(json.dumps(document))
        return load_model(tmp_path / "tree.json")

    return load

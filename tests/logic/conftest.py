import json

import joblib
import pytest
from click.testing import CliRunner

from extract_rules import load_model
from extract_rules.cli.main import main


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

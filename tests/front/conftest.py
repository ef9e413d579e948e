import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.ensemble import RandomForestClassifier

from extract_rules.api.preparation import compile_kernels
from extract_rules.cli.main import main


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

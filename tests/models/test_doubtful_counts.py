"""An estimate says so where a model's counts are not of its training rows as they were."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier

import extract_rules as er


@pytest.mark.parametrize("strategy", ["goss", "bagging"])
def test_sampling_by_gradient_is_named(tmp_path, strategy):
    rows = np.random.default_rng(0).random((400, 2))
    model = LGBMClassifier(n_estimators=12, data_sample_strategy=strategy, verbose=-1, n_jobs=1)
    model.fit(rows, rows[:, 0] > 0.5).booster_.save_model(tmp_path / "model.txt")
    (rule,) = er.extract(tmp_path / "model.txt", label=1, budget=1)
    assert any("GOSS" in note for note in rule.notes) == (strategy == "goss")

"""Dummies that the model calls categories, and that are worked out from a raw column."""

import pandas as pd
from lightgbm import LGBMClassifier

import extract_rules as er


def test_their_probabilities_are_read():
    rows = pd.DataFrame({"shift": ["early", "late", "night"] * 60})
    dummies = pd.get_dummies(rows, dtype=int)
    model = LGBMClassifier(n_estimators=9, min_data_per_group=2, verbose=-1, n_jobs=1)
    model.fit(dummies, rows["shift"] == "night", categorical_feature=list(dummies))
    scores = [x.score for x in er.explain(model, rows[:3], rows)]
    assert scores == model.predict_proba(dummies[:3])[:, 1].tolist()

"""The cross-check fails when the table is misread, because predict gets the user's own rows."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost as xgb
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from extract_rules.errors import InputError, SelfCheckError
from extract_rules.models.loading import load_inputs
from extract_rules.tables import reading as tables
from support.models import birds, labels_of

MODELS = {
    "tree": lambda: DecisionTreeClassifier(random_state=0),
    "xgboost": lambda: xgb.XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1),
    "lightgbm": lambda: lgb.LGBMClassifier(
        n_estimators=5, min_data_per_group=5, cat_smooth=1, verbose=-1, n_jobs=1
    ),
    "pipeline": lambda: make_pipeline(
        make_column_transformer((OneHotEncoder(), ["island", "size"]), remainder="passthrough"),
        DecisionTreeClassifier(random_state=0),
    ),
}
FORMS = {
    "frame": lambda frame: frame,
    "shuffled, with extras": lambda frame: frame.iloc[::-1, ::-1].assign(note="x"),
    "respelled": lambda frame: frame.rename(columns=str.upper),
    "one index label": lambda frame: frame.set_axis([0] * len(frame)),
    "array": lambda frame: frame.to_numpy(),
    "records": lambda frame: frame.to_records(index=False),
    "polars": pl.from_pandas,
    "sparse": lambda frame: sparse.coo_array(frame.to_numpy()),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["tree", "xgboost", "lightgbm"])
def test_misread_numbers_fail(kind, form, monkeypatch):
    frame, labels = birds(0)
    model = MODELS[kind]().fit(frame.to_numpy() if form == "sparse" else frame, labels)
    load_inputs(model, FORMS[form](frame))
    read = tables.as_numbers
    monkeypatch.setattr(tables, "as_numbers", lambda *a: {p: x / 2 for p, x in read(*a).items()})
    with pytest.raises(SelfCheckError, match="rows as they were given"):
        load_inputs(model, FORMS[form](frame))


@pytest.mark.parametrize("dtype", ["category", object])
@pytest.mark.parametrize("kind", ["pipeline", "xgboost", "lightgbm"])
def test_misread_categories_fail(kind, dtype, monkeypatch):
    frame, labels = birds(0, categories=True)
    model = MODELS[kind]().fit(frame.astype({"island": "category", "size": "category"}), labels)
    frame = frame.astype({"island": dtype, "size": dtype})
    if (kind, dtype) == ("xgboost", object):
        pytest.importorskip("xgboost", "3.1", reason="earlier ones refuse a column of plain text")
    load_inputs(model, frame)
    read = tables.as_categories
    monkeypatch.setattr(tables, "as_categories", lambda *a: np.roll(read(*a), 1))
    with pytest.raises(SelfCheckError, match="rows as they were given"):
        load_inputs(model, frame)


def test_a_category_of_another_type_than_the_model_knows_is_named():
    frame = pd.DataFrame({"zip": ["7", "8", "9"]})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), MODELS["tree"]())
    model.fit(frame, [1, 0, 0])
    with pytest.raises(InputError, match=r"row 1, column 'zip'.*the type that it was fitted on"):
        load_inputs(model, frame.astype(int).astype(object))


@pytest.mark.parametrize("kind", ["xgboost", "lightgbm"])
def test_a_plain_column_of_a_boosters_categories_is_not_taken_for_codes(kind):
    frame = pd.DataFrame({"deck": [1, 2, 3] * 120})
    model = MODELS[kind]().fit(frame.astype("category"), frame["deck"] == 2)
    expected = model.predict(frame.astype("category")).tolist()
    assert labels_of(*load_inputs(model, frame)) == expected

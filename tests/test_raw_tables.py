"""Every claim about all inputs, tried on all raw inputs through the library's own `predict`.

Nothing here uses the package's reading of a column, so a guess about the inputs cannot hide.
"""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from itertools import product

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import extract_rules as er

pytestmark = pytest.mark.filterwarnings("ignore")

REGIONS = ["east", "north", "south", "west"]
VALUES = {
    "income": [1.0, 2.0, 3.0, 4.0, np.nan],
    "has_job": [0, 1],
    "has_guarantor": [0, 1],
    "region": REGIONS,
}
EVERY_INPUT = pd.DataFrame(product(*VALUES.values()), columns=list(VALUES))
ENCODINGS = ["none", "dummies", "drop_first", "ordinal", "native"]
LIBRARIES = ["sklearn", "xgboost", "lightgbm", "catboost"]
GIVEN = ["absent", "complete", "one class"]


@dataclass
class Case:
    model: object
    rows: pd.DataFrame | None
    inputs: pd.DataFrame
    """Every raw input, spelt as the user's table is."""
    answers: np.ndarray
    counted: np.ndarray
    """Inputs with a gap count only if the given rows have one."""
    columns: list


def drawn_table(random):
    """West is rare. The answer hangs on one region, on the gaps, or on both flags at once."""
    raw = pd.DataFrame({name: random.choice(values, 600) for name, values in VALUES.items()})
    raw["region"] = random.choice(REGIONS, 600, p=[0.3, 0.3, 0.35, 0.05])
    if random.random() < 0.3:
        raw["income"] = raw.income.fillna(2.0)
    causes = [
        raw.region == random.choice(["east", "east", "west", "north"]),
        (raw.has_job == 1) & (raw.has_guarantor == 1),
        raw.income.isna() & (raw.has_job == 1),
        (raw.income > 3) & (raw.region != "south"),
    ]
    chosen = [causes[random.integers(2)], causes[random.integers(4)]]
    return raw, (chosen[0] | chosen[1]).to_numpy().astype(int)


def encoded(raw, encoding, library):
    if encoding == "none":
        return raw.drop(columns="region")
    if encoding == "ordinal" or (encoding, library) == ("native", "catboost"):
        return raw
    typed = raw.astype({"region": pd.CategoricalDtype(REGIONS)})
    if encoding == "native":
        return typed
    return pd.get_dummies(typed, drop_first=encoding == "drop_first", dtype=int)


def unfitted(library, is_native):
    if library == "sklearn" and is_native:
        return HistGradientBoostingClassifier(max_iter=6, learning_rate=0.5, min_samples_leaf=3)
    if library == "sklearn":
        return RandomForestClassifier(3, max_features=None, random_state=0)
    if library == "xgboost":
        xgboost = pytest.importorskip("xgboost", minversion="3.1")
        return xgboost.XGBClassifier(n_estimators=4, n_jobs=1, enable_categorical=is_native)
    if library == "lightgbm":
        small = {"min_child_samples": 3, "min_data_per_group": 3, "n_jobs": 1, "verbose": -1}
        return pytest.importorskip("lightgbm").LGBMClassifier(
            n_estimators=4, learning_rate=0.5, **small
        )
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1, "learning_rate": 1.0}
    categories = {"cat_features": ["region"], "one_hot_max_size": 8} if is_native else {}
    return pytest.importorskip("catboost").CatBoostClassifier(4, depth=3, **quiet, **categories)


def saved(estimator, form, folder):
    own = getattr(estimator, "booster_", estimator)
    if form == "native" and hasattr(own, "save_model"):
        own.save_model(path := str(folder / "model.json"))
        return path
    if form == "memory":
        return estimator
    joblib.dump(estimator, folder / "model.pkl")
    return folder / "model.pkl"


def drawn_case(seed, encoding, library, given, folder):
    random = np.random.default_rng(seed)
    raw, labels = drawn_table(random)
    estimator, table = unfitted(library, encoding == "native"), encoded(raw, encoding, library)
    if encoding == "ordinal":
        codes = make_column_transformer((OrdinalEncoder(), ["region"]), remainder="passthrough")
        estimator = make_pipeline(codes, estimator)
    estimator.fit(table, labels)
    inputs = encoded(EVERY_INPUT, encoding, library)
    answers, predicted = (np.ravel(estimator.predict(x)) for x in (inputs, table))
    if given != "absent" and encoding in ("dummies", "drop_first") and random.random() < 0.5:
        table, inputs = raw, EVERY_INPUT
    rows = {"absent": None, "complete": table, "one class": table[predicted == 0]}[given]
    has_gaps = rows is not None and rows.income.isna().any()
    return Case(
        saved(estimator, random.choice(["memory", "pickle", "native"]), folder),
        rows,
        inputs,
        answers,
        EVERY_INPUT.income.notna().to_numpy() | has_gaps,
        list(VALUES)[: 3 if encoding == "none" else 4],
    )


def can_change(case, free):
    """For each raw input, whether other values of the free columns give another answer."""
    fixed = [EVERY_INPUT[name].fillna(-1) for name in VALUES if name not in free]
    return pd.Series(case.answers).where(case.counted).groupby(fixed).transform("nunique") > 1


def check_audits(case):
    audit = er.audit(case.model, case.rows, ignores=case.columns)
    for name, check in zip(case.columns, audit.checks, strict=True):
        if can_change(case, [name]).any():
            assert check.status != "holds", name
            assert check.status == "refuted" or "region" in audit.assumptions.unnamed


def check_changes(case):
    for free in (["has_job", "has_guarantor"], case.columns[-1:]):
        fixed = [name for name in case.columns if name not in free]
        places = np.flatnonzero(case.counted & (case.answers == 0))
        # The rows to explain are evidence too, so they are only those that were given.
        keys = [x.astype(str).apply(tuple, axis=1) for x in (case.inputs, case.rows)]
        places = places[keys[0].iloc[places].isin(keys[1])][::3]
        found = er.explain(case.model, case.inputs.iloc[places], case.rows, fixed=fixed)
        is_none = np.array([row.change.status == "none" for row in found])
        assert not (is_none & can_change(case, free).to_numpy()[places]).any(), free


def check_rules(case, **options):
    rules = er.extract(case.model, case.rows, scope="space", **options)
    for rule in rules:
        assert rule.status != "none" or not (case.answers[case.counted] == rule.label).any()
    applied = er.apply_rules(rules, case.inputs)["class"].tolist()
    with closing(sqlite3.connect(":memory:")) as database:
        case.inputs.to_sql("inputs", database)
        query = f"SELECT {er.render(rules, 'sql')} FROM inputs"
        selected = [answer for (answer,) in database.execute(query)]
    for found in (applied, selected):
        assert {(a, b) for a, b in zip(found, case.answers, strict=True)}.isdisjoint(
            {(0, 1), (1, 0)}
        )
        assert any(answer is not None for answer in found)
    assert applied == selected


CASES = [
    (seed, *case)
    for seed, case in enumerate(product(ENCODINGS, LIBRARIES, GIVEN))
    # CatBoost keeps only hashes of its categories, and asks for a table.
    if case != ("native", "catboost", "absent")
]


@pytest.mark.parametrize(("seed", "encoding", "library", "given"), CASES)
def test_no_claim_is_false_of_a_raw_input(seed, encoding, library, given, tmp_path):
    case = drawn_case(seed, encoding, library, given, tmp_path)
    guesses = {"one_hot": "auto"} if seed % 2 else {}
    check_audits(case)
    check_rules(case, **guesses)
    check_rules(case, weak="right", **guesses)
    if case.rows is not None:
        check_changes(case)

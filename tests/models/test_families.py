"""Every family of models equals its own predict, and so does its rule on the raw table."""

import json
import operator
import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from lightgbm import LGBMClassifier
from packaging.version import Version
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRFClassifier
from xgboost import __version__ as version_of_xgboost

from extract_rules.cli.main import main
from support.models import CATEGORIES, NUMBERS, assert_equals_predict, birds

pytestmark = pytest.mark.filterwarnings("ignore:.*(feature names|every value missing)")


@dataclass(frozen=True)
class Family:
    make: object
    missing: float = 0.15
    categories: str | None = None

    def fitted(self, seed, classes, rows=160):
        frame, labels = birds(
            seed, rows=rows, classes=classes, missing=self.missing, categories=bool(self.categories)
        )
        if self.categories:
            frame = frame.astype(dict.fromkeys(CATEGORIES, self.categories))
        np.random.seed(seed)  # noqa: NPY002 (scikit-learn's default random state)
        return self.make().fit(frame, labels), frame


def xgboost(**options):
    return XGBClassifier(**{"n_estimators": 5, "max_depth": 3, "n_jobs": 1, **options})


def lightgbm(**options):
    small = {"min_child_samples": 3, "min_data_per_group": 3, "cat_smooth": 1, "num_leaves": 7}
    return LGBMClassifier(
        n_estimators=5, learning_rate=0.4, verbose=-1, n_jobs=1, **small | options
    )


def encoded(final, encoder, **options):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = make_column_transformer((encoder, CATEGORIES), (numbers, NUMBERS), **options)
    return make_pipeline(columns, final)


def sparse_columns(final):
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), CATEGORIES),
        remainder="passthrough",
        sparse_threshold=1.0,
    )
    return make_pipeline(columns, final)


FAMILIES = {
    "tree": Family(lambda: DecisionTreeClassifier(class_weight="balanced")),
    "forest": Family(lambda: RandomForestClassifier(6, max_depth=4)),
    "forest with no gaps in training": Family(lambda: RandomForestClassifier(4), missing=0),
    "extra trees": Family(lambda: ExtraTreesClassifier(4, max_depth=5)),
    "bagging": Family(lambda: BaggingClassifier(n_estimators=4, bootstrap_features=True)),
    "ada boost": Family(
        lambda: AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=8), missing=0
    ),
    "gradient boosting": Family(
        lambda: GradientBoostingClassifier(n_estimators=30, n_iter_no_change=2, tol=0.05), missing=0
    ),
    "histogram boosting": Family(
        lambda: HistGradientBoostingClassifier(max_iter=6, min_samples_leaf=4, early_stopping=True)
    ),
    "histogram boosting on categories": Family(
        lambda: HistGradientBoostingClassifier(max_iter=6, min_samples_leaf=4, max_depth=3),
        categories="category",
    ),
    "xgboost": Family(xgboost),
    "xgboost dart": Family(lambda: xgboost(booster="dart", rate_drop=0.4, n_estimators=8)),
    "xgboost forest": Family(lambda: XGBRFClassifier(n_estimators=3, max_depth=3, n_jobs=1)),
    "xgboost pruned": Family(lambda: xgboost(tree_method="exact", gamma=2, max_depth=5)),
    "xgboost vector leaves": Family(lambda: xgboost(multi_strategy="multi_output_tree")),
    "xgboost with 0 for missing": Family(lambda: xgboost(missing=0)),
    "xgboost on categories": Family(
        lambda: xgboost(enable_categorical=True, max_cat_to_onehot=1), categories="category"
    ),
    "xgboost on a sparse matrix": Family(lambda: sparse_columns(xgboost()), categories="object"),
    "lightgbm": Family(lightgbm),
    "lightgbm with no gaps in training": Family(lightgbm, missing=0),
    "lightgbm dart": Family(lambda: lightgbm(boosting_type="dart", drop_rate=0.5)),
    "lightgbm forest": Family(
        lambda: lightgbm(boosting_type="rf", subsample=0.7, subsample_freq=1)
    ),
    "lightgbm with 0 for missing": Family(lambda: lightgbm(zero_as_missing=True)),
    "lightgbm on categories": Family(lambda: lightgbm(max_cat_to_onehot=1), categories="category"),
    "lightgbm on a sparse matrix": Family(lambda: sparse_columns(lightgbm()), categories="object"),
    "one-hot pipeline": Family(
        lambda: encoded(RandomForestClassifier(4, max_depth=4), OneHotEncoder(drop="first")),
        categories="object",
    ),
    "searched ordinal pipeline": Family(
        lambda: GridSearchCV(
            encoded(
                GradientBoostingClassifier(n_estimators=4),
                OrdinalEncoder(
                    encoded_missing_value=-1, handle_unknown="use_encoded_value", unknown_value=9
                ),
            ),
            {"gradientboostingclassifier__max_depth": [2, 3]},
            cv=2,
        ),
        categories="object",
    ),
}


@pytest.mark.parametrize(("seed", "classes"), [(0, 2), (1, 3), (2, 2)])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_imported_model_equals_predict(family, seed, classes):
    estimator, frame = FAMILIES[family].fitted(seed, classes)
    model = assert_equals_predict(estimator, frame, seed=seed)
    ensemble = model.ensemble
    assert len(set(ensemble.letters)) == len(ensemble.letters) > 1
    assert {letter.feature for letter in ensemble.letters} <= set(frame.columns)
    for tree in ensemble.trees:
        splits = np.flatnonzero(tree.letter >= 0)
        children = np.concatenate([tree.yes[splits], tree.no[splits]])
        assert sorted(children) == list(range(1, len(tree.letter)))
        assert (children > np.tile(splits, 2)).all()


KEEPS_ONLY_CODES = Version(version_of_xgboost) < Version("3.1")
TESTS = {
    "<=": operator.le,
    ">": operator.gt,
    "==": operator.eq,
    "!=": operator.ne,
    "in": lambda cell, values: cell in values,
    "not in": lambda cell, values: cell not in values,
    "missing": lambda cell, _: False,
    "present": lambda cell, _: True,
}


def passes(literal, row):
    cell = row[literal["feature"]]
    return literal["missing"] if pd.isna(cell) else TESTS[literal["op"]](cell, literal.get("value"))


def rules_from_files(estimator, frame, folder, *flags):
    (folder / "model.pkl").write_bytes(pickle.dumps(estimator))
    frame.to_csv(folder / "rows.csv", index=False)
    paths = [str(folder / "model.pkl"), "--data", str(folder / "rows.csv")]
    if getattr(estimator, "enable_categorical", False) and KEEPS_ONLY_CODES:
        names = {x: list(frame[x].cat.categories) for x in frame.select_dtypes("category")}
        (folder / "names.json").write_text(json.dumps(names, default=int))
        paths += ["--names", str(folder / "names.json")]
    result = CliRunner().invoke(main, [*paths, "--format", "json", *flags])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["rules"]


def where_it_holds(rule, frame):
    rows = frame.to_dict("records")
    return np.array([any(all(passes(x, row) for x in t) for t in rule["terms"]) for row in rows])


@pytest.mark.parametrize("family", FAMILIES)
def test_the_strong_rule_equals_predict_on_the_raw_table(family, tmp_path):
    estimator, frame = FAMILIES[family].fitted(3, 3, rows=120)
    frame = frame[:50]
    rules = rules_from_files(estimator, frame, tmp_path)
    assert len(rules) == 3
    for rule in rules:
        assert (where_it_holds(rule, frame) == (estimator.predict(frame) == rule["class"])).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_rule_on_the_whole_space_implies_predict(family, tmp_path):
    estimator, frame = FAMILIES[family].fitted(4, 2)
    flags = ["--scope", "space", "--weak", "right", "--class", "1"]
    (rule,) = rules_from_files(estimator, frame, tmp_path, *flags)
    rows = frame.dropna().to_dict("records")
    for literal in rule["terms"][0]:
        name = literal["feature"]
        edge = (
            [literal["value"], np.nextafter(literal["value"], np.inf)]
            if literal["op"] in ("<=", ">")
            else []
        )
        values = (*edge, *frame[name].dropna(), np.nan)
        passing = [value for value in values if passes(literal, {name: value})]
        rows = [row if passes(literal, row) else row | {name: passing[0]} for row in rows]
    moved = pd.DataFrame(rows).astype(frame.dtypes.to_dict())
    assert set(estimator.predict(moved)[where_it_holds(rule, moved)]) == {1}

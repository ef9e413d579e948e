"""A model meets its table: names, dummy columns and one-hot groups."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.tree import DecisionTreeClassifier

from extract_rules.cli.main import main
from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.logic.features import Feature
from extract_rules.logic.literals import Literal
from extract_rules.logic.theory import OneHot
from extract_rules.models.importing import load_model
from extract_rules.models.loading import load_inputs
from extract_rules.tables.one_hot import declared_groups, guessed_groups
from extract_rules.tables.reading import read_table
from support.models import NUMBERS, birds, labels_of


def tree(rows, labels):
    return DecisionTreeClassifier(random_state=0).fit(rows, labels)


@pytest.mark.parametrize("loaded_first", [False, True])
def test_a_model_fitted_on_an_array_takes_the_names_of_the_table(loaded_first, tmp_path):
    frame, labels = birds(0)
    estimator = tree(frame.to_numpy(), labels)
    frame.to_csv(tmp_path / "rows.csv")
    source = load_model(estimator) if loaded_first else estimator
    model, rows = load_inputs(source, tmp_path / "rows.csv")
    assert {letter.feature for letter in model.ensemble.letters} == set(NUMBERS)
    assert labels_of(model, rows) == labels.tolist()
    assert list(load_inputs(source, frame.to_numpy())[1].columns) == ["x0", "x1", "x2"]
    with pytest.raises(InputError, match="fitted on 3 columns without names"):
        load_inputs(source, frame.assign(label=labels))


def test_a_model_with_names_takes_an_array_by_position_and_a_frame_by_name(tmp_path):
    frame, labels = birds(0)
    estimator = tree(frame, labels)
    for data in (frame.to_numpy(), frame.iloc[:, ::-1].assign(label="x")):
        assert labels_of(*load_inputs(estimator, data)) == labels.tolist()
    frame.to_csv(tmp_path / "bare.csv", index=False, header=False)
    with pytest.warns(ExtractRulesWarning, match="no column names.*'mass', 'depth', 'count'"):
        assert labels_of(*load_inputs(estimator, tmp_path / "bare.csv")) == labels.tolist()
    with pytest.raises(InputError, match="lacks the columns 'mass', 'depth'"):
        load_inputs(estimator, frame[["count"]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options",
    [{}, {"drop_first": True}, {"dummy_na": True}, {"prefix_sep": "="}, {"prefix_sep": "__"}],
)
def test_raw_columns_for_a_model_fitted_on_dummies(options, tmp_path):
    frame, labels = birds(1, categories=True, missing=0.05)
    frame = frame.rename(columns={"size": "island_size"})
    dummies = pd.get_dummies(frame, columns=["island", "island_size", "count"], **options)
    estimator = tree(dummies, labels)
    frame.assign(island=" " + frame["island"].str.upper()).to_csv(tmp_path / "rows.csv")
    for data in (frame, tmp_path / "rows.csv"):
        assert load_inputs(estimator, data)[1].fingerprint() == read_table(dummies).fingerprint()


def test_a_column_is_not_taken_for_the_source_of_dummies_that_it_does_not_explain():
    estimator = tree(pd.DataFrame({"age_group": [0, 1]}), [0, 1])
    with pytest.raises(InputError, match="lacks the column 'age_group'"):
        load_inputs(estimator, pd.DataFrame({"age": [30, 40]}))


def test_a_missing_column_of_measurements_is_not_taken_for_a_dummy():
    frame = pd.DataFrame({"island": ["a", "b", "a"], "island_area": [10.0, 20.0, 30.0]})
    estimator = tree(pd.get_dummies(frame), [0, 1, 1])
    with pytest.raises(InputError, match="lacks the column 'island_area'"):
        load_inputs(estimator, frame[["island"]])


def test_rows_that_all_have_the_category_without_a_dummy_column():
    dummies = pd.get_dummies(pd.DataFrame({"sex": ["female", "male"]}), drop_first=True)
    estimator = tree(dummies, [0, 1])
    with pytest.warns(ExtractRulesWarning, match="no row of the table has 'male'"):
        assert labels_of(*load_inputs(estimator, pd.DataFrame({"sex": ["female"]}))) == [0]
    with pytest.raises(InputError, match="lacks the column 'sex_male'"):
        load_inputs(estimator, pd.DataFrame({"sex": ["F", "M"]}))


def test_categories_without_a_dummy_column_are_remarked_on():
    estimator = tree(pd.get_dummies(pd.DataFrame({"c": ["a", "b"]})), [0, 1])
    with pytest.warns(ExtractRulesWarning, match="no dummy column for 'y', 'z'"):
        load_inputs(estimator, pd.DataFrame({"c": ["a", "b", "y", "z"]}))


@pytest.mark.parametrize(
    "name",
    ["a b", "say \"x\", or 'y'", "x <= 3 & [y]", "体重", "وزن", "a\nb", "\x1b[31m\x1f", " a", "3"],
)
def test_any_name_works_as_a_column_and_as_a_class(name, tmp_path):
    frame = pd.DataFrame({name: [1.0, 2.0], "other": 0.0})
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(tree(frame, [name, "no"])))
    frame.to_csv(tmp_path / "rows.csv", index=False)
    arguments = [str(tmp_path / "model.pkl"), "--data", str(tmp_path / "rows.csv"), "--class", name]
    (rule,) = json.loads(CliRunner().invoke(main, [*arguments, "--format", "json"]).stdout)["rules"]
    assert (rule["class"], rule["terms"][0][0]["feature"]) == (name, name)
    text = CliRunner().invoke(main, arguments, color=True)
    assert text.exit_code == 0
    assert text.output.replace("\n", "").isprintable()


RAW = pd.DataFrame(
    {
        "native_country": ["US", "New_Zealand", "US", "Peru"],
        "native_language": ["en", "en", "es", "es"],
        "rate": [0.5, 0.5, 0.7, 0.7],
        "bill_length": [1, 2, 3, 4],
        "bill_depth": [0, 0, 0, 9],
        "has_cat": [1, 1, 0, 0],
        "has_dog": [1, 0, 0, 0],
    }
)
ROWS = read_table(pd.get_dummies(RAW, columns=["native_country", "native_language", "rate"]))
FEATURES = [Feature(name) for name in ROWS.columns]


def described(groups):
    return {group.name: (group.categories, group.exhaustive) for group in groups}


GROUPS = {
    "native_country": (("New_Zealand", "Peru", "US"), True),
    "native_language": (("en", "es"), True),
    "rate": (("0.5", "0.7"), True),
}


GUESSED = {name: (categories, False) for name, (categories, _) in GROUPS.items()}


def test_only_a_declared_group_has_exactly_one_dummy_set():
    prefixes = ["rate", "native_country_", "native_language"]
    assert described(declared_groups(prefixes, FEATURES, ROWS)) == GROUPS
    assert described(guessed_groups(FEATURES, ROWS)) == GUESSED


def test_from_names_alone_flags_look_like_a_group_too():
    letters = [Literal("bill_length", "<=", 2.5), Literal("rate_0.5", "<=", 0.5)]
    guessed = described(guessed_groups(FEATURES, None, letters))
    assert guessed == GUESSED | {"has": (("cat", "dog"), False)}


def test_a_group_that_lost_its_first_column_has_at_most_one_set():
    rows = read_table(pd.DataFrame({"c_b": [0, 1, 0], "c_c": [0, 0, 1]}))
    found = guessed_groups([Feature("c_b"), Feature("c_c")], rows)
    assert found == (OneHot("c", ("c_b", "c_c"), ("b", "c"), exhaustive=False, source="guess"),)


@pytest.mark.parametrize(
    ("spec", "message"),
    [("colour", "matches no column:"), ("bill", "zeros and ones"), ("has", "row 1 has more")],
)
def test_a_declared_group_must_fit(spec, message):
    with pytest.raises(InputError, match=message):
        declared_groups([spec], FEATURES, ROWS)


def test_a_table_is_never_a_view_of_the_users_array():
    array = np.array([[1.0], [2.0]])
    assert not np.shares_memory(read_table(array).columns["x0"], array)

"""Every kind of black box, and how questions are put to it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from extract_rules import InputError
from extract_rules.jobs.surrogate.run import topdown, trepac
from extract_rules.models.black_boxes.oracles import Oracle
from extract_rules.pac.domain import Domain

GRID = Domain({"x": range(8), "y": range(8)})
POINTS = pd.DataFrame([(x, y) for x in range(8) for y in range(8)], columns=["x", "y"])
THIRDS = np.array(["low", "middle", "high"])[(POINTS.x + POINTS.y) // 5]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [POINTS, POINTS.to_numpy()], ids=["named", "unnamed"])
@pytest.mark.parametrize(
    "estimator", [SVC(), MLPClassifier((8,), solver="lbfgs", tol=0.05, random_state=0)], ids=repr
)
def test_estimators(estimator, rows):
    estimator.fit(rows, THIRDS)
    tree = trepac(estimator, rows, exhaustive=True)
    assert tree.predict(rows).tolist() == estimator.predict(rows).tolist()


def test_a_pipeline_reads_its_columns_by_name_and_ignores_the_label():
    rows = POINTS.assign(job=np.resize(["a", "b", "c"], 64))
    encode = make_column_transformer((OneHotEncoder(), ["job"]), remainder="passthrough")
    model = make_pipeline(encode, LogisticRegression()).fit(rows, (rows.job == "a") | (rows.x > 5))
    shuffled = rows.assign(label=model.predict(rows))[["label", "job", "y", "x"]]
    tree = trepac(model, shuffled, exhaustive=True)
    assert [feature.name for feature in tree.ensemble.features] == ["x", "y", "job"]
    assert tree.predict(shuffled).tolist() == model.predict(rows).tolist()


def test_lightgbm_from_a_file_with_spaces_in_names_and_a_label(tmp_path):
    from lightgbm import LGBMClassifier

    rows = POINTS.rename(columns={"x": "the x"}).assign(y="k" + POINTS.y.astype(str))
    typed = rows.astype({"y": "category"})
    model = LGBMClassifier(n_estimators=5, min_child_samples=2, verbose=-1, n_jobs=1)
    model.fit(typed, THIRDS)
    rows.assign(label=THIRDS).to_csv(tmp_path / "rows.csv", index=False)
    tree = trepac(model, tmp_path / "rows.csv", exhaustive=True)
    assert tree.predict(rows).tolist() == model.predict(typed).tolist()


def test_dummy_columns_are_worked_out_from_raw_ones():
    rows = POINTS.assign(job=np.resize(["a", "b", "c"], 64))
    model = LogisticRegression().fit(pd.get_dummies(rows), rows.job == "b")
    assert "job != b?" in str(trepac(model, rows))


def test_a_torch_module_is_asked_without_dropout_and_left_as_it_was():
    import torch

    layer = torch.nn.Linear(2, 2)
    layer.weight.data, layer.bias.data = torch.eye(2), torch.tensor([0.5, 0.0])
    module = torch.nn.Sequential(layer, torch.nn.Dropout(0.9))
    tree = topdown(Oracle(module, classes=["wide", "tall"]), GRID)
    assert (tree.predict(POINTS) == "tall").tolist() == (POINTS.y > POINTS.x).tolist()
    assert module.training and module[1].training


def test_a_single_output_is_a_logit_unless_it_comes_from_a_sigmoid():
    import torch

    layer = torch.nn.Linear(2, 1)
    layer.weight.data, layer.bias.data = torch.tensor([[0.1, 0.0]]), torch.tensor([-0.35])
    for module in (layer, torch.nn.Sequential(layer, torch.nn.Sigmoid())):
        assert Oracle(module).predict(POINTS) == (POINTS.x > 3).astype(int).tolist()


def test_a_table_of_answers(tmp_path):
    POINTS.assign(score=0.5, label=THIRDS).to_csv(tmp_path / "answers.csv", index=False)
    oracle = Oracle.from_table(tmp_path / "answers.csv", column="label")
    assert topdown(oracle, GRID).predict(POINTS).tolist() == THIRDS.tolist()
    with pytest.raises(InputError, match="no row for 8"):
        topdown(oracle, Domain({"x": [8], "y": [0]}))
    with pytest.raises(InputError, match="two classes for"):
        topdown(oracle, Domain({"x": range(8)}))


def test_a_function_sees_the_types_that_were_declared():
    def answer(row):
        assert [type(value) for value in row.values()] == [int, bool, str, float]
        return "abc"[row["i"]] if row["flag"] else row["text"]

    domain = Domain({"i": range(3), "flag": [True, False], "text": ["a", "z"], "real": [0.5, 1]})
    tree = topdown(Oracle(answer, rowwise=True), domain)
    assert tree.ensemble.classes == ("a", "b", "c", "z") and tree.certificate.errors == 0


def test_queries_are_batched_deduplicated_and_counted():
    batches = []

    def answer(rows):
        batches.append(rows)
        return rows.x > 3

    tree = trepac(Oracle(answer, batch_size=10), GRID, size_limit=1, samples=500)
    asked = pd.concat(batches)
    assert max(map(len, batches)) == 10 and not asked.duplicated().any()
    assert tree.queries == len(asked) <= 64
    assert tree.certificate.examples == 500


@pytest.mark.parametrize(
    ("black_box", "message"),
    [
        (lambda rows: rows.x / 3, "labels, not scores"),
        (lambda rows: True, "one class for each row"),
        (lambda rows: np.ones((len(rows), 2)), "one class for each row"),
        (lambda rows: [None] * len(rows), "not a class"),
        (Oracle(lambda rows: rows.x, classes=[0, 1]), "add that to its classes"),
        (SVC(), "not fitted"),
        (LinearRegression().fit(POINTS, POINTS.x), "regressor"),
        (SVC().fit(POINTS.assign(z=1), THIRDS), "lack the model's columns 'z'"),
        (SVC().fit(np.eye(3), [0, 1, 1]), "reads 3 columns"),
        (POINTS, "Oracle.from_table"),
    ],
    ids=range(10),
)
def test_what_is_no_classifier_is_refused(black_box, message):
    with pytest.raises(InputError, match=message):
        trepac(black_box, GRID)

"""Steps that keep the order of numbers leave rules in raw units, exact at every float."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn import preprocessing as steps
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import extract_rules as er
from extract_rules.errors import InputError
from extract_rules.logic.table import holds
from extract_rules.models.pipelines.crossings import crossings
from extract_rules.tables.reading import read_table
from support.models import labels_of

pytestmark = pytest.mark.filterwarnings("ignore")

STEPS = {
    "ordinal bins": lambda: [steps.KBinsDiscretizer(6, encode="ordinal")],
    "sparse bins": lambda: [steps.KBinsDiscretizer(4, strategy="uniform")],
    "dense bins in float32": lambda: [
        steps.KBinsDiscretizer(4, encode="onehot-dense", dtype=np.float32)
    ],
    "bins, some empty, then an encoder": lambda: [
        steps.KBinsDiscretizer(12, encode="ordinal", strategy="uniform"),
        steps.OneHotEncoder(sparse_output=False),
    ],
    "bins of a logarithm": lambda: [
        steps.FunctionTransformer(np.log),
        steps.KBinsDiscretizer(5, encode="onehot-dense"),
    ],
    "binarizer, then an encoder": lambda: [
        steps.Binarizer(threshold=1.5),
        steps.OneHotEncoder(sparse_output=False),
    ],
    "yeo-johnson": lambda: [steps.StandardScaler(), steps.PowerTransformer()],
    "box-cox": lambda: [steps.PowerTransformer("box-cox", standardize=False)],
    "uniform quantiles": lambda: [steps.QuantileTransformer(n_quantiles=40)],
    "normal quantiles": lambda: [
        steps.QuantileTransformer(n_quantiles=40, output_distribution="normal")
    ],
    "log": lambda: [steps.FunctionTransformer(np.log)],
    "log1p, imputed": lambda: [steps.FunctionTransformer(np.log1p), SimpleImputer()],
    "sqrt, validated": lambda: [
        steps.FunctionTransformer(np.sqrt, validate=True),
        steps.MinMaxScaler(),
    ],
}
FINALS = [
    lambda: ExtraTreesClassifier(2, max_depth=4, random_state=0),
    lambda: XGBClassifier(n_estimators=3, max_depth=3, n_jobs=1),
    lambda: LGBMClassifier(n_estimators=3, num_leaves=6, min_child_samples=5, verbose=-1, n_jobs=1),
]


def sample(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"income": random.lognormal(1, 1, 150), "visits": random.integers(1, 7, 150).astype(float)}
    )
    score = np.log(frame.income) - (frame.visits - 3) ** 2 / 3 + random.normal(0, 0.5, 150)
    return frame, (score > 0).to_numpy().astype(int)


def around(values, reach):
    """The floats within `reach` steps of each value."""
    found = [np.asarray(values, dtype=float)]
    for direction in (-np.inf, np.inf):
        near = found[0]
        for _ in range(reach):
            found.append(near := np.nextafter(near, direction))
    return np.unique(np.concatenate(found))


def telling_values(pipeline, model, frame, name, reach):
    """Values beside each threshold and each end of a domain, that the pipeline takes."""
    cuts = [x.value for x in model.ensemble.letters if x.feature == name and x.is_threshold]
    ordinary = around([cut for cut in cuts if cut > 1e-30], reach)
    groups = [ordinary, *([x] for x in (*around([0.0, -1.0], 1), -7.0, 1e6, np.nan))]
    if isinstance(pipeline[-2], steps.OneHotEncoder):
        groups = [*([x] for x in around(cuts, 1)), *groups[1:]]

    def takes(values):
        try:
            return len(pipeline.predict(frame.iloc[[0] * len(values)].assign(**{name: values})))
        except ValueError:
            assert values is not ordinary or not len(values)
            return False

    return np.concatenate([group for group in groups if takes(group)])


@pytest.mark.parametrize(
    ("name", "final"),
    [*zip(STEPS, itertools.cycle([0, 1, 2])), ("normal quantiles", 2), ("log", 0), ("log", 2)],
)
def test_import_equals_predict_beside_every_edge(name, final, tmp_path):
    frame, labels = sample(final)
    pipeline = make_pipeline(*STEPS[name](), FINALS[final]()).fit(frame, labels)
    (tmp_path / "model").write_bytes(pickle.dumps(pipeline))
    model = er.load_model(tmp_path / "model")
    random = np.random.default_rng(0)
    values = {column: telling_values(pipeline, model, frame, column, 30) for column in frame}
    rows = pd.DataFrame({column: random.choice(values[column], 6000) for column in frame})
    for table in (frame, rows):
        assert labels_of(model, table) == pipeline.predict(table).tolist()


@pytest.mark.parametrize("name", ["sparse bins", "box-cox", "normal quantiles", "log"])
def test_whole_space_rule_agrees_with_enumeration(name):
    frame, labels = sample(5)
    final = DecisionTreeClassifier(max_depth=3, random_state=0)
    pipeline = make_pipeline(*STEPS[name](), final).fit(frame, labels)
    model = er.load_model(pipeline)
    (rule,) = er.extract(model, label=1)
    values = [telling_values(pipeline, model, frame, column, 3) for column in frame]
    rows = pd.DataFrame(itertools.product(*values), columns=frame.columns).dropna()
    table = read_table(rows, model.ensemble.features)
    assert (holds(rule.formula, table) == (pipeline.predict(rows) == 1)).all()


def test_a_negative_number_behind_a_logarithm_goes_where_a_missing_one_does():
    rows = pd.DataFrame({"v": np.arange(1.0, 11)})
    final = HistGradientBoostingClassifier(max_iter=1, min_samples_leaf=1, learning_rate=1)
    pipeline = make_pipeline(steps.FunctionTransformer(np.log), final).fit(rows, rows.v > 3)
    tried = pd.DataFrame({"v": [-1, -5e-324, -0.0, 0, 5e-324, 3, 4, np.nan]})
    expected = [True, True, False, False, False, False, True, True]
    assert labels_of(er.load_model(pipeline), tried) == pipeline.predict(tried).tolist() == expected


def test_every_crossing_of_a_function_that_rounding_disorders_is_found():
    from scipy.special import ndtri

    def in_runs(values):
        """Each run of 4,096 floats has one output, and neighbouring runs are swapped."""
        return ((values.view(np.int64) >> 12 ^ 1) << 12).view(np.float64)

    centres = np.random.default_rng(0).uniform(0.01, 0.99, 40)
    for function, reach in ((lambda p: ndtri(np.clip(p, 0, 1)), 500), (in_runs, 20_000)):
        edges = function(centres)
        which, found = crossings(function, edges, None)
        assert len(found) > len(edges)
        for index, centre in enumerate(centres):
            points = (centre.view(np.int64) + np.arange(-reach, reach)).view(np.float64)
            changes = points[:-1][np.diff(function(points) <= edges[index])]
            assert found[which == index].tolist() == changes.tolist()


def test_a_function_that_is_too_disordered_is_refused():
    def scrambled(values):
        return (values.view(np.int64) ^ (values.view(np.int64) * 40_503 & 0xFFFFF)).view(np.float64)

    with pytest.raises(InputError, match="reorders too many numbers"):
        crossings(scrambled, np.array([1.3]), None)


def test_a_bin_is_printed_with_its_own_edges():
    rows = pd.DataFrame({"v": np.arange(101.0)})
    bins = steps.KBinsDiscretizer(4, strategy="uniform")
    pipeline = make_pipeline(bins, DecisionTreeClassifier()).fit(rows, rows.v.between(25, 49))
    assert "25 <= v < 50" in str(er.extract(pipeline, label=True))


@pytest.mark.parametrize(
    "options", [{"func": np.square}, {"func": np.log, "kw_args": {"dtype": "f"}}]
)
def test_other_functions_are_refused(options):
    frame, labels = sample(0)
    pipeline = make_pipeline(steps.FunctionTransformer(**options), DecisionTreeClassifier())
    with pytest.raises(InputError, match="cannot be undone"):
        er.load_model(pipeline.fit(frame, labels))


def test_a_threshold_that_rounding_crosses_several_times_is_exact():
    rows = pd.DataFrame({"v": np.arange(1.0, 101)})
    quantiles = steps.QuantileTransformer(n_quantiles=50, output_distribution="normal")
    final = HistGradientBoostingClassifier(max_iter=1, max_depth=1, learning_rate=1)
    pipeline = make_pipeline(quantiles, final).fit(rows, rows.v > 50)
    near = pd.DataFrame({"v": around(np.arange(10.5, 30), 200)})
    seen = quantiles.transform(near).ravel()
    final._predictors[0][0].nodes["num_threshold"][0] = seen[1:][np.diff(seen) < 0][0]
    expected = pipeline.predict(near)
    assert np.diff(expected).sum() >= 3
    assert labels_of(er.load_model(pipeline), near) == expected.tolist()

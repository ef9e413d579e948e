"""Reasons and changes against every input of a small space, asked of the model's own predict."""

import itertools
import operator
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

import extract_rules as er

NUMBERS, JOBS = ["a", "b", "c", "d"], ["cook", "nurse", "pilot"]
NAMES = [*NUMBERS, "job"]
THEORIES = {
    None: lambda x: np.ones(len(x), bool),
    "a > 2 -> b > 1\nc <= 3": lambda x: (~(x.a > 2) | ~(x.b <= 1)) & ~(x.c > 3),
    "a + b <= 5": lambda x: ~(x.a + x.b > 5),
}
PLAIN, CLAUSES, SUM = THEORIES
OPERATORS = {"<=": operator.le, ">": operator.gt, "==": operator.eq}


class Case:
    """`every` holds all the inputs, with a column `job` that the model may read as dummies."""

    def __init__(self, seed, kind, theory=None, gaps=False):
        random = np.random.default_rng(seed)
        values = [[0.0, 1, 2, 3, 4] + [9, np.nan] * (gaps and name == "d") for name in NUMBERS]
        every = pd.DataFrame(itertools.product(*values, JOBS), columns=NAMES)
        lines = ["integer a, b, c, d", *(theory or "").splitlines()]
        self.kind, self.options = (
            kind,
            {"theory": lines, "one_hot": None if kind == "native" else "job"},
        )
        # XGBoost parts gaps from numbers with a split beyond twice the largest that it saw.
        seen = every[every.d != 9].sample(400, replace=True, random_state=seed)
        score = seen[NUMBERS].fillna(5) @ random.uniform(0.7, 1.3, 4) + random.normal(size=400)
        score += (seen.job == "cook") * 2
        labels = np.digitize(score, score.quantile([0.5, 0.85] if kind == "three" else [0.85]))
        self.model = {
            "forest": RandomForestClassifier(5, max_depth=5, random_state=seed),
            "three": XGBClassifier(n_estimators=5, max_depth=3),
            "native": XGBClassifier(n_estimators=10, max_depth=3, enable_categorical=True),
            "cut-off": XGBClassifier(n_estimators=10, max_depth=3),
            "range": GradientBoostingRegressor(n_estimators=15, random_state=seed),
            "linear": LogisticRegression(),
        }[kind].fit(self.encoded(seen), score if kind == "range" else labels)
        self.options |= {"cut-off": {"threshold": 0.3}, "range": {"above": 9, "below": 11}}.get(
            kind, {}
        )
        self.every = every[THEORIES[theory](every)]
        self.reference = seen[THEORIES[theory](seen)]
        self.rows = self.every.iloc[random.choice(len(self.every), 4 if theory == SUM else 10)]
        self.decided = self.decide(self.every)

    def encoded(self, rows):
        rows = rows.assign(job=pd.Categorical(rows.job, JOBS))
        return rows if self.kind == "native" else pd.get_dummies(rows).astype(float)

    def decide(self, rows):
        if self.kind == "cut-off":
            return (self.model.predict_proba(self.encoded(rows))[:, 1] >= 0.3).astype(int)
        answers = self.model.predict(self.encoded(rows))
        return (answers > 9) & (answers < 11) if self.kind == "range" else answers

    def explain(self, **options):
        tables = self.encoded(self.rows), self.encoded(self.reference)
        found = er.explain(self.model, *tables, time_limit=600, **self.options, **options)
        assert [x.label for x in found] == self.decide(self.rows).tolist()
        return zip((row for _, row in self.rows.iterrows()), found, strict=True)

    def meets(self, literal, rows):
        column = self.encoded(rows)[literal.feature]
        if literal.op in ("in", "not in"):
            return (column.isin(literal.value) == (literal.op == "in")).to_numpy()
        if literal.op == "!=":
            return (column != literal.value).to_numpy()
        test = OPERATORS.get(literal.op, lambda *_: literal.op == "present")
        return np.where(column.isna(), literal.missing, test(column, literal.value))

    def keeps(self, term, row, label, rows):
        rows = rows.copy()
        for name in NAMES:
            tests = [x for x in term if x.feature.split("_")[0] == name]
            options = pd.concat([row.to_frame().T.astype(rows.dtypes), self.reference])
            for literal in tests:
                options = options[self.meets(literal, options)]
            fails = ~np.all([np.ones(len(rows), bool), *(self.meets(x, rows) for x in tests)], 0)
            new, near = np.full(len(rows), row[name]), options[name].dropna().unique()
            if name != "job" and len(near):
                nearest = near[np.abs(rows[name].to_numpy()[:, None] - near).argmin(axis=1)]
                new = np.where(rows[name].isna(), new, nearest)
            rows[name] = np.where(fails, new, rows[name])
        return (self.decide(rows) == label).mean()

    def distances(self, row):
        """For every input: which columns differ from the row, and how far in rank it is."""
        same = (self.every == row) | (self.every.isna() & row.isna())
        far = (self.every.job != row.job).astype(float)
        for name in NUMBERS:
            seen = self.reference[name].to_numpy()
            values = np.append(self.every[name], row[name])[:, None]
            ranks = ((seen < values).mean(axis=1) + (seen <= values).mean(axis=1)) / 2
            far += np.abs(ranks[:-1] - ranks[-1])
        return ~same, far.to_numpy()


@pytest.mark.parametrize(
    ("kind", "theory", "gaps", "options"),
    [
        ("forest", PLAIN, False, {}),
        ("forest", CLAUSES, True, {"fixed": ["a"]}),
        ("cut-off", PLAIN, False, {"fixed": "job"}),
        ("cut-off", SUM, False, {}),
        ("cut-off", PLAIN, True, {"allow_missing": True, "fixed": "a,b"}),
        ("native", CLAUSES, False, {}),
        ("native", PLAIN, True, {"fixed": ["a", "b", "c"]}),
        ("three", PLAIN, False, {"to": 2}),
        ("three", CLAUSES, True, {"to": "0", "fixed": "c, d"}),
        ("three", PLAIN, False, {}),
        ("range", PLAIN, False, {"fixed": "d"}),
    ],
)
def test_changes_are_the_smallest_and_nearest(kind, theory, gaps, options):
    case = Case(len(str(options)), kind, theory, gaps)
    fixed = re.findall(r"\w+", str(options.get("fixed", "")))
    for row, found in case.explain(**options):
        differs, far = case.distances(row)
        wanted = case.decided != found.label
        if "to" in options:
            wanted = case.decided == int(options["to"])
        wanted &= ~differs[fixed].any(axis=1).to_numpy()
        usual = wanted & ~(differs.d & case.every.d.isna()).to_numpy()
        if not options.get("allow_missing"):
            assert found.change.is_unusual == (wanted.any() and not usual.any())
            wanted = usual if usual.any() else wanted
        change, sizes = found.change, differs.sum(axis=1).to_numpy()
        if not wanted.any():
            assert (change.status, change.values) == ("none", None)
            continue
        fewest = sizes[wanted].min()
        assert (change.status, change.size, change.lower_bound) == ("optimal", fewest, fewest)
        new = pd.Series({**row, **{x.name: x.after for x in change.edits}})
        differs_from_new = case.distances(new.where(new.notna(), np.nan))[0]
        (place,) = np.flatnonzero(~differs_from_new.any(axis=1))
        assert wanted[place] and case.decided[place] == change.label
        if theory != SUM and not gaps:
            assert change.nearest
            assert far[place] == pytest.approx(far[wanted & (sizes == fewest)].min())
        beyond = ~differs_from_new
        for edit in change.edits:
            if edit.reach:
                test = operator.le if edit.reach == "at most" else operator.ge
                beyond[edit.name] = test(case.every[edit.name], edit.after)
        assert (case.decided[beyond.all(axis=1)] == change.label).all()


@pytest.mark.parametrize(
    ("kind", "gaps"),
    [("forest", True), ("native", True), ("three", False), ("range", False), ("linear", False)],
)
def test_keeps_is_what_predict_gives_the_moved_rows(kind, gaps, monkeypatch):
    if kind == "three":
        monkeypatch.setattr("extract_rules.jobs.explain.explainer.SAMPLED", 40)
    case = Case(3, kind, gaps=gaps)
    case.rows = case.rows[:3]
    for row, found in case.explain():
        reason = found.reason
        assert all(case.meets(x, row.to_frame().T.infer_objects())[0] for x in reason.term)
        assert reason.keeps == case.keeps(reason.term, row, found.label, case.reference) >= 0.9
        if kind != "three" and 1 < len(reason.term) <= 4:
            alone = [case.keeps([x], row, found.label, case.reference) for x in reason.term]
            assert alone[0] == max(alone)
            base = case.keeps([], row, found.label, case.reference)
            assert base + sum(reason.adds) == pytest.approx(reason.keeps)


def test_a_holdout_gives_the_share_and_its_bound():
    case = Case(4, "cut-off", gaps=True)
    held_out = case.every.sample(150, random_state=0)
    for row, found in case.explain(holdout=case.encoded(held_out), delta=0.1, max_size=2):
        keeps = case.keeps(found.reason.term, row, found.label, held_out)
        assert found.reason.keeps == keeps and len(found.reason.term) <= 2
        exact = binomtest(round(150 * keeps), 150, alternative="greater").proportion_ci(0.9)
        assert found.reason.keeps_at_least == pytest.approx(exact.low)


@pytest.mark.parametrize(("kind", "theory", "gaps"), [("forest", CLAUSES, 0), ("native", PLAIN, 1)])
def test_a_sure_reason_holds_on_every_input(kind, theory, gaps):
    case = Case(5, kind, theory, gaps)
    for row, found in case.explain(sure=True, allow_missing=bool(gaps)):
        reason, inputs = found.reason, pd.concat([case.every, row.to_frame().T.infer_objects()])
        inside = np.all([case.meets(literal, inputs) for literal in reason.term], axis=0)
        assert reason.sure and reason.lower_bound == len(reason.term) and inside[-1]
        assert (case.decided[inside[:-1]] == found.label).all()


def test_a_model_that_can_only_be_asked_claims_no_more_than_it_shows():
    case = Case(6, "linear")
    statuses = set()
    for row, found in case.explain(fixed="a"):
        change = found.change
        statuses.add(change.status)
        assert (change.status == "optimal") == (change.size == 1) and change.lower_bound == 1
        if change.values is not None:
            changed = case.encoded(row.to_frame().T.infer_objects()).assign(**change.values)
            assert case.model.predict(changed)[0] == change.label != found.label
            assert "a" not in change.values
    assert {"optimal", "feasible"} <= statuses

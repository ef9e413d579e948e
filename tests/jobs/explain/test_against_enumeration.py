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

    def __init__(self, seed, kind, theory=None, gaps=False, bumps=False):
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
        score += (seen.job == "cook") * 2 + 3 * bumps * (seen.a % 2 - (seen.b == 3) * seen.c / 2)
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

    def helpful_ways(self, label, to):
        """The made-up score rises with every number. Where that says nothing, None."""
        if self.kind == "range" or (self.kind == "three" and to is None and label == 1):
            return dict.fromkeys(NUMBERS)
        return dict.fromkeys(NUMBERS, "up" if (label == 0 if to is None else int(to)) else "down")

    def places(self, row, name, action):
        scale = {job: place for place, job in enumerate(action.get("order", JOBS))}
        if name == "job":
            return self.every.job.map(scale).to_numpy(float), scale.get(row.job, np.nan)
        return self.every[name].to_numpy(), row[name]

    def allowed(self, row, actions):
        kept, differs = np.ones(len(self.every), bool), self.distances(row)[0]
        for name, action in actions.items():
            new, now = self.places(row, name, action)
            moves = {"up": new > now, "down": new < now, "fixed": False}
            fits = moves.get(action.get("move"), True) & (new % action.get("step", 1) == 0)
            fits &= (action.get("min", 0) <= new) & (new <= action.get("max", 9))
            fits &= abs(new - now) <= action["by"] if "by" in action else True
            kept &= fits | ~differs[name].to_numpy()
        return kept

    def lasting(self, row, actions, among):
        """Of some inputs, those whose decision holds up to the limits of the columns they alter."""
        differs, onward = self.distances(row)[0], np.ones((among.sum(), len(self.every)), bool)
        for name in NAMES:
            action, codes = actions.get(name, {}), pd.factorize(self.every[name])[0]
            part = codes == codes[among, None]
            if way := {"up": 1, "down": -1}.get(action.get("move")):
                new, now = self.places(row, name, action)
                limit = action.get("max", 4) if way > 0 else -action.get("min", 0)
                limit = min(limit, way * now + action.get("by", 9))
                further = (way * new >= way * new[among, None]) & (way * new <= limit)
                part = np.where(differs[name].to_numpy()[among, None], further, part)
            onward &= part
        found = among.copy()
        found[among] = onward.any(1) & ~(onward & (self.decided != self.decided[among, None])).any(
            1
        )
        return found

    def place_of(self, row, change):
        new = pd.Series({**row, **{x.name: x.after for x in change.edits}})
        return np.flatnonzero(~self.distances(new.where(new.notna(), np.nan))[0].any(axis=1)).item()

    def distances(self, row, actions=None):
        """For every input: which columns differ from the row, and how far in rank it is."""
        same = (self.every == row) | (self.every.isna() & row.isna())
        far, actions = 0.0, actions or {}
        for name in NAMES:
            action, seen = actions.get(name, {}), self.reference[name].to_numpy()
            if name == "job" and "order" not in action:
                far += action.get("cost", 1) * (self.every.job != row.job).to_numpy()
                continue
            seen = np.array([action["order"].index(x) for x in seen]) if name == "job" else seen
            values = np.append(*self.places(row, name, action))[:, None]
            ranks = ((seen < values).mean(axis=1) + (seen <= values).mean(axis=1)) / 2
            far += action.get("cost", 1) * np.abs(ranks[:-1] - ranks[-1])
        return ~same, far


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
            rivals = wanted & (sizes == fewest)
            if not change.is_quirk:
                # A nearer one must stop working further on, or go the way that seldom helps.
                ways = case.helpful_ways(found.label, options.get("to"))
                actions = {name: {"move": way} for name, way in ways.items() if way}
                rivals &= case.lasting(row, actions, rivals & case.allowed(row, actions))
                rivals &= ~differs[[x for x in ways if not ways[x]]].any(axis=1).to_numpy()
            assert not rivals.any() or far[place] <= far[rivals].min() + 1e-9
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
        monkeypatch.setattr("extract_rules.jobs.explain.job.SAMPLED", 40)
    case = Case(3, kind, gaps=gaps)
    case.rows = case.rows[:3]
    for row, found in case.explain():
        reason = found.reason
        assert all(case.meets(x, row.to_frame().T.infer_objects())[0] for x in reason.term)
        assert reason.keeps == case.keeps(reason.term, row, found.label, case.reference) >= 0.9
        assert list(reason.adds) == sorted(reason.adds, reverse=True)
        if kind != "three" and 1 < len(reason.term) <= 4:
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


def random_actions(seed):
    random, actions = np.random.default_rng(seed), {}
    for name in NUMBERS:
        extras = [{}, {}, {"by": 2}, {"step": 2}, {"min": 1, "max": 3}][random.integers(5)]
        move = random.choice(["up", "up", "up", "down", "any", "fixed"])
        actions[name] = {"move": move, "cost": random.choice([0.5, 1, 3]), **extras}
    ordered = {"order": random.permutation(JOBS).tolist(), "move": random.choice(["up", "any"])}
    return actions | {"job": [ordered, ordered, {"cost": 0.3}, {"move": "fixed"}][seed % 4]}


@pytest.mark.parametrize("objective", ["columns", "cost"])
@pytest.mark.parametrize("seed", range(12))
def test_changes_under_actions_match_enumeration(seed, objective):
    kind, gaps = ("forest", "native", "cut-off", "three", "range")[seed % 5], seed % 5 == 1
    case = Case(seed, kind, (PLAIN, PLAIN, CLAUSES)[seed % 3], gaps, bumps=True)
    actions = random_actions(seed)
    actions["d"] |= {"move": "up", "max": 4} if gaps else {}
    for row, found in case.explain(actions=actions, alternatives=3, objective=objective):
        differs, far = case.distances(row, actions)
        works = (case.decided != found.label) & case.allowed(row, actions)
        lasts, sizes = case.lasting(row, actions, works), differs.sum(axis=1).to_numpy()
        far = np.nan_to_num(far) if np.isnan(row.d) else far
        assert (found.change.status == "none") == (not works.any())
        for change in (found.change, *found.alternatives) if works.any() else ():
            best = works & lasts if (works & lasts).any() else works
            best = best & (sizes == sizes[best].min()) if objective == "columns" else best
            place = case.place_of(row, change)
            assert best[place] and change.status == "optimal"
            assert change.is_window == (not lasts[place])
            if not np.isnan(row.d):
                assert change.cost == pytest.approx(far[best].min(), abs=1e-4)
                assert change.cost == pytest.approx(far[place], abs=1e-4)
            assert (case.decided[said_to_work(case, row, change, actions)] == change.label).all()
            works &= ~differs[[x.name for x in change.edits]].all(axis=1).to_numpy()
        assert len(found.alternatives) == 2 or not works.any()


def said_to_work(case, row, change, actions):
    inside = ~case.distances(case.every.iloc[case.place_of(row, change)])[0]
    for edit in (x for x in change.edits if x.reach or x.until is not None):
        action = actions.get(edit.name, {})
        ends = [edit.after, edit.until if edit.reach is None else edit.after]
        low, high = sorted(map(action["order"].index, ends) if edit.name == "job" else ends)
        new = case.places(row, edit.name, action)[0]
        inside[edit.name] = (new >= (-9 if edit.reach == "at most" else low)) & (
            new <= (99 if edit.reach == "at least" else high)
        )
    return inside.all(axis=1).to_numpy()


@pytest.mark.parametrize("seed", range(3))
def test_a_sum_ties_the_columns_of_an_action(seed):
    case, actions = Case(seed, "cut-off", SUM, bumps=True), random_actions(seed)
    for row, found in case.explain(actions=actions):
        works = (case.decided != found.label) & case.allowed(row, actions)
        lasts, change = case.lasting(row, actions, works), found.change
        assert (change.status == "none") <= (not works.any())
        if change.values:
            sizes = case.distances(row)[0].sum(axis=1).to_numpy()
            assert works[case.place_of(row, change)] and not (change.is_window and lasts.any())
            assert change.lower_bound <= sizes[lasts if lasts.any() else works].min()
            assert (case.decided[said_to_work(case, row, change, actions)] == change.label).all()


def test_a_model_that_can_only_be_asked_keeps_to_the_actions():
    case, actions = Case(6, "linear"), random_actions(1)
    changes = [(row, x.change) for row, x in case.explain(actions=actions) if x.change.values]
    assert changes and all(case.allowed(row, actions)[case.place_of(row, x)] for row, x in changes)

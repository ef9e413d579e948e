"""Proofs of audits, changes and shortest terms: no tampering gets a false one past enumeration."""

import copy
import json
from functools import cache
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier, XGBRegressor

import extract_rules as er
from extract_rules.check import checker
from support.proofs import is_accepted

GRID = pd.DataFrame(product(range(4), repeat=4), columns=list("abcd"), dtype=float)
"""It has a row in every cell of the models."""
ACTIONS = [{}, {"a": {"move": "up", "max": 2}, "b": {"move": "fixed"}, "c": {"by": 1}}]
ACTIONS += [{"a": {"move": "down", "lasts": False}, "b": {"step": 2}, "c": {"move": "fixed"}}]
WHOLE = "\n".join(f"integer {name}" for name in GRID)
NO_GAPS = " and ".join(f"{name} is present" for name in GRID)
SPACE = {"where": NO_GAPS, "one_hot": "none"}


@cache
def model_of(seed):
    random = np.random.default_rng(seed)
    score = GRID @ [1, 1, 0.8, 0.02] + random.normal(0, 0.7, len(GRID))
    labels = np.digitize(score, [4.0, 6.0] if seed % 4 == 2 else [5.0])
    rising = {"monotone_constraints": {"a": 1}} if seed % 4 == 0 else {}
    model = XGBClassifier(n_estimators=12, max_depth=2, learning_rate=0.6, n_jobs=1, **rising)
    if seed % 2:
        model = RandomForestClassifier(7, max_depth=3, random_state=seed)
    return model.fit(GRID, labels), model.predict(GRID).reshape((4,) * 4)


def spoil(part, random):
    """Change one number, or drop or repeat one item, somewhere inside."""
    keys = list(part) if isinstance(part, dict) else range(len(part))
    if not keys:
        return
    key = keys[random.integers(len(keys))]
    value = part[key]
    if isinstance(value, list | dict) and random.random() < 0.85:
        spoil(value, random)
    elif isinstance(value, int):
        part[key] = [0, -1, value + 1, value - 1, value * 1000, 2**45][random.integers(6)]
    elif isinstance(part, list):
        part[key : key + 1] = [[], [value, value], [None]][random.integers(3)]


def false_ones_rejected(made, change_claim, is_true):
    rejected, random = 0, np.random.default_rng(0)
    for document, classes in made:
        for entry in document["proofs"]:
            assert is_true(entry["claim"], classes)
            for trial in range(30):
                forged = copy.deepcopy(entry)
                change_claim(forged, random)
                for _ in range(trial % 3):
                    spoil(forged["evidence"], random)
                if not is_true(forged["claim"], classes):
                    assert not is_accepted(document | {"proofs": [forged]}), forged["claim"]
                    rejected += 1
    return rejected


def written(path, model):
    assert er.check_proof(path, model).accepted
    return checker.read(path)


def audit_holds(claim, classes):
    axes = tuple("abcd".index(name) for name in claim["columns"])
    if not claim["order"]:
        return not np.ptp(classes, axis=axes).any()
    steps = np.diff((classes == claim["class"]).astype(int), axis=axes[0])
    return (steps * claim["order"] >= 0).all()


def test_no_false_audit_is_accepted(tmp_path):
    made = []
    for seed in range(6):
        (model, classes), path = model_of(seed), tmp_path / f"{seed}.json"
        asked = {"ignores": list("cd"), "increasing": list("abc"), "decreasing": "d"}
        found = er.audit(model, label=classes.max(), proof=path, time_limit=5, **asked, **SPACE)
        if held := [x for x in found.checks if x.status == "holds"]:
            made.append((written(path, model), classes))
            assert len(made[-1][0]["proofs"]) == len(held)

    def change(entry, random):
        claim, evidence = entry["claim"], entry["evidence"]
        name = str(random.choice(["columns", "order", "class"]))
        options = {"columns": [[x] for x in "abcd"], "order": [-1, 0, 1], "class": [0, 1]}[name]
        claim[name] = options[random.integers(len(options))]
        claim["class"] = claim["class"] or 0
        if random.random() < 0.3:
            # As if both inputs always reached the same leaves.
            evidence["reached"][1::2], evidence["cases"] = evidence["reached"][::2], []

    assert false_ones_rejected(made, change, audit_holds) > 100


def change_holds(claim, classes):
    wanted = (classes == claim["class"]).ravel() == claim["gets"]
    for row in claim["rows"]:
        moved, allowed = GRID - pd.Series(row["input"]), wanted.copy()
        for action in claim["actions"]:
            by, new = moved[action["column"]], GRID[action["column"]]
            is_fine = {"up": by > 0, "down": by < 0, "any": True, "fixed": False}[action["move"]]
            is_fine &= (new <= float(action["max"])) & (by.abs() <= (action["by"] or 9))
            is_fine &= new % (action["step"] or 1) == 0
            if row["lasting"] and action["limit"] is not None:
                is_fine &= new == action["limit"]
            allowed &= (is_fine | (by == 0)).to_numpy()
        if ((moved != 0).sum(axis=1)[allowed] < (row["bound"] or 9)).any():
            return False
        if row["values"] is not None:
            after = pd.Series(row["input"] | row["values"])[GRID.columns].round().clip(0, 3) == GRID
            if not wanted[after.all(axis=1)].all():
                return False
    return True


def test_no_false_bound_on_a_change_is_accepted(tmp_path):
    made, path, theory = [], tmp_path / "proof.json", tmp_path / "theory.txt"
    theory.write_text(WHOLE)
    for seed in range(6):
        (model, classes), rows = model_of(seed), GRID.iloc[[0, 17, 70 + seed, 255]]
        options = {"actions": ACTIONS[seed % 3], "theory": theory, "proof": path}
        found = er.explain(model, rows, GRID, **options, **SPACE)
        made.append((written(path, model), classes))
        claims = [x for entry in made[-1][0]["proofs"] for x in entry["claim"]["rows"]]
        assert {x["row"]: x["bound"] for x in claims} == {x.row: x.change.size for x in found}

    def change(entry, random):
        claim = entry["claim"]
        row, way = claim["rows"][random.integers(len(claim["rows"]))], random.integers(6)
        if way < 2:
            row["bound"] = (row["bound"] or 3) + 1 if way else None
        elif way == 2:
            claim["actions"] = claim["actions"][1:]
        elif way == 3:
            row["input"] = GRID.iloc[random.integers(len(GRID))].to_dict()
        else:
            row.update({"values": {"d": 1}} if way == 4 else {"lasting": False, "bound": 4})

    assert false_ones_rejected(made, change, change_holds) > 100


def shortest_length(classes, label):
    """A column costs 1 with one end open, and 2 with none. Narrower is never worse."""
    costs = [
        sum(1 + (0 < x < 3) for x in values)
        for count in range(5)
        for axes in combinations(range(4), count)
        for values in product(range(4), repeat=count)
        if (np.moveaxis(classes, axes, range(count))[values] == label).all()
    ]
    return min(costs)


def test_no_false_bound_on_a_term_is_accepted(tmp_path):
    made, path = [], tmp_path / "proof.json"
    for seed in range(6):
        model, classes = model_of(seed)
        (rule,) = er.extract(model, label=1, weak="right", proof=path, **SPACE)
        document, least = written(path, model), shortest_length(classes, 1)
        entries = [x for x in document["proofs"] if "bound" in x["claim"]]
        assert [x["claim"]["bound"] for x in entries] == [rule.size] == [least]
        made.append((document | {"proofs": entries}, least))

    def change(entry, random):
        entry["claim"]["bound"] += int(random.integers(1, 3))
        evidence, way = entry["evidence"], random.integers(4)
        if way == 0:
            evidence["moves"] = [2] * len(evidence["moves"])
        elif way == 1:
            evidence["pins"] = [x for x in evidence["pins"] if isinstance(x, dict)][:1]

    assert false_ones_rejected(made, change, lambda claim, least: claim["bound"] <= least) == 180


def test_the_inequalities_are_worked_out_from_the_leaves(tmp_path):
    (model, _), path = model_of(0), tmp_path / "proof.json"
    er.extract(model, label=1, weak="right", proof=path)
    assert not any("inequalities" in line for line in er.check_proof(path).given)
    document = checker.read(path)
    document["given"]["totals"]["base"][1] -= 50
    assert not is_accepted(document)
    document["given"]["totals"]["base"][1] += 50.001
    document["proofs"] = document["proofs"][-1:]
    document["proofs"][0]["claim"].pop("bound")
    path.write_text(json.dumps(document))
    assert "scores" in er.check_proof(path, model).reason


@pytest.mark.parametrize("asked", [{}, {"above": 4.0}])
def test_a_regressor_and_its_cut_off(tmp_path, asked):
    path, settings = tmp_path / "proof.json", {"n_estimators": 9, "max_depth": 3, "n_jobs": 1}
    model = XGBRegressor(monotone_constraints={"a": 1}, **settings).fit(GRID, GRID.sum(axis=1))
    assert er.audit(model, increasing="a", proof=path, **asked)
    assert "Raising only a never" in er.check_proof(path, model).checked[-1]
    assert not er.check_proof(path, XGBRegressor(**settings).fit(GRID, GRID.b))
    document = checker.read(path)
    document["proofs"][0]["given"]["falls"] = []
    document["proofs"][0]["evidence"]["cases"] = []
    path.write_text(json.dumps(document))
    assert "inequalities are not" in er.check_proof(path, model).reason


@pytest.mark.parametrize("dummies", [False, True])
@pytest.mark.parametrize("asked", [{}, {"threshold": 0.7, "label": 0}, {"to": 1}])
def test_changes_with_categories_gaps_and_cut_offs(tmp_path, dummies, asked):
    rows = GRID.assign(d=pd.Categorical(GRID.d.map(dict(enumerate("wxyz")))))
    rows.loc[::7, "c"] = np.nan
    rows = pd.get_dummies(rows, dtype=float) if dummies else rows
    model = XGBClassifier(n_estimators=15, max_depth=3, enable_categorical=True, n_jobs=1)
    model.fit(rows, (GRID.sum(axis=1) > 7).astype(int))
    actions = {"d": {"move": "up", "order": list("wxyz"), "by": 2}, "c": {"move": "up"}}
    actions |= {name: {"move": "fixed"} for name in "ab"}
    path, some = tmp_path / "proof.json.gz", rows[::9].reset_index(drop=True)
    found = er.explain(model, some, rows, actions=actions, proof=path, **asked)
    assert {"none", "optimal"} <= {x.change.status for x in found}
    assert not [note for note in found.notes if "proof file" in note]
    assert er.check_proof(path, model).accepted


def test_the_commands_write_and_refuse(command):
    assert command("explain forest.pkl rows.csv --row 0 --proof p.json").exit_code == 0
    assert "Row 0: no change" in command("check-proof p.json --model forest.pkl").stdout
    for line, cause in (
        ("explain forest.pkl rows.csv --proof rows.csv", "rows.csv"),
        ("audit forest.pkl --ignores age --proof x.json -o x.json", "one file"),
    ):
        refused = command(line)
        assert refused.exit_code == 2
        assert cause in refused.stderr

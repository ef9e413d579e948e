"""Store files with the installed release: `python make.py FOLDER`, once for each release."""

import json
import pickle
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import extract_rules as er

QUESTIONS = {
    "strong": {},
    "cnf": {"form": "cnf"},
    "any": {"form": "any"},
    "right": {"weak": "right", "top": 2},
    "left": {"weak": "left"},
    "budget": {"budget": 2},
    "space": {"weak": "right", "scope": "space", "theory": "theory.txt"},
}


def grant(rows):
    is_steady = (rows.job == "nurse") | (rows.age > 50)
    return np.where(is_steady & (rows.debt < 4), "yes", "no")


def store():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "age": random.integers(20, 70, 60),
            "debt": random.integers(0, 8, 60),
            "job": random.choice(["cook", "nurse", "pilot"], 60),
        }
    )
    rows.to_csv("rows.csv", index=False)
    Path("theory.txt").write_text("job = pilot -> age > 24\n")
    encode = make_column_transformer((OneHotEncoder(), ["job"]), remainder=StandardScaler())
    forest = make_pipeline(encode, RandomForestClassifier(3, max_depth=3, random_state=0))
    forest.fit(rows, grant(rows))
    surrogate = er.trepac(grant, rows, splits=["job = nurse or age > 50", "debt < 4"])
    er.save(surrogate, "tree.json")
    for name, options in QUESTIONS.items():
        er.save(er.extract(forest, rows, **options), f"{name}.json")
    er.extract(forest, rows, proof="proof.json")
    rules = er.extract(surrogate, rows)
    pickled = {
        "forest": forest,
        "model": er.load_model(forest),
        "extractor": er.RuleExtractor(surrogate).fit(rows),
        "rules": rules,
        "rule": er.right_weak_rule(forest, label="yes"),
        "surrogate": surrogate,
        "verdict": er.verify(forest, "debt < 4", rows, label="yes"),
        "audit": er.audit(forest, rows, ignores="job"),
        "explanations": er.explain(forest, rows, row=1),
        "proof_check": er.check_proof("proof.json"),
    }
    for name, thing in pickled.items():
        Path(f"{name}.pkl").write_bytes(pickle.dumps(thing))
    expected = {
        "scikit-learn": sklearn.__version__,
        "forest": forest.predict(rows).tolist(),
        "surrogate": grant(rows).tolist(),
        "surrogate text": str(surrogate),
        "rules": json.loads(er.render(rules, "json")),
    }
    Path("expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    with chdir(sys.argv[1]):
        store()

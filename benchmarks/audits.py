"""Time `audit` on XGBoost models of 300 trees, with no rows to help it.

    python -m benchmarks.audits                         # generated loans
    python -m benchmarks.audits rows.csv LABEL COLUMN   # your table, and a numeric column of it

The seconds are CPU time for the whole call on a loaded model. Compilation is left out.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from xgboost import XGBClassifier, XGBRegressor

import extract_rules as er
from benchmarks import pages
from benchmarks.proofs import checked
from extract_rules.jobs.compiling import compile_kernels

TREES = 300


def loans(count=5000):
    """Applicants and their log-odds of repaying. Sex matters only after a default."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(count, 8)).round(2)).add_prefix("score")
    rows["income"] = random.lognormal(10, 0.5, count).round(-2)
    rows["defaulted"] = (random.random(count) < 0.2).astype(int)
    rows["sex"] = random.integers(0, 2, count)
    merit = 2 * (np.log(rows.income) - 10) + rows.score0 - rows.score1 * rows.score2
    return rows, np.where(rows.defaulted, -3 + 0.8 * rows.sex, merit)


def of_one_column(rows, labels, column):
    rising = {"monotone_constraints": {column: 1}}
    asked = {"increasing": column}
    bound = XGBClassifier(n_estimators=TREES, **rising).fit(rows, labels)
    free = XGBClassifier(n_estimators=TREES).fit(rows, labels)
    yield "constrained", bound, asked
    yield "constrained", bound, {**asked, "threshold": 0.3}
    yield (
        "constrained regressor",
        XGBRegressor(n_estimators=TREES, **rising).fit(rows, labels),
        asked,
    )
    yield "unconstrained", free, asked
    yield "unconstrained", free, {"ignores": column}


def generated():
    rows, odds = loans()
    labels = (np.random.default_rng(1).random(len(rows)) < expit(odds)).astype(int)
    yield from of_one_column(rows, labels, "income")
    rare = fitted_without_noise(rows, lambda sex: np.where(rows.defaulted, -3 + 0.8 * sex, odds))
    yield "sex tips only unusual inputs", rare, {"ignores": "sex"}
    rows = rows.assign(secured=(rows.score3 > -0.5).astype(int))
    policy = np.where((rows.secured == 1) & (rows.defaulted == 0), 2.5, -2.5)
    never = fitted_without_noise(
        rows,
        lambda sex: (
            policy + 0.5 * np.tanh(rows.score0 + rows.score1) + (sex - 0.5) * np.tanh(rows.score2)
        ),
    )
    yield "sex moves the score, never the decision", never, {"ignores": "sex"}


def fitted_without_noise(rows, odds_of):
    """Each applicant comes with both sexes, and with both outcomes weighted by their chances."""
    chance = expit(np.concatenate([odds_of(0), odds_of(1)]))
    both = pd.concat([rows.assign(sex=0), rows.assign(sex=1)])
    weights, outcomes = np.append(1 - chance, chance), np.repeat([0, 1], len(both))
    model = XGBClassifier(n_estimators=TREES, learning_rate=0.1)
    return model.fit(pd.concat([both, both]), outcomes, sample_weight=weights)


def from_table(path, label, column):
    table = pd.read_csv(path)
    rows = pd.get_dummies(table.drop(columns=label), dtype=int)
    rows.columns = rows.columns.str.replace(r"[\[\]<]", "_", regex=True)
    return of_one_column(rows, table[label].astype("category").cat.codes, column)


def measured(name, model, asked):
    loaded = er.load_model(model)
    start = time.process_time()
    found = er.audit(loaded, time_limit=120, **asked)
    seconds = time.process_time() - start
    with tempfile.TemporaryDirectory() as folder:
        if found:
            er.audit(loaded, time_limit=120, proof=Path(folder, "proof.json.gz"), **asked)
        proof = checked(Path(folder, "proof.json.gz"))
    column = asked.get("increasing") or asked["ignores"]
    return {
        "model": name,
        "question": ", ".join(f"{option} {value}" for option, value in asked.items()),
        "splits on the column": int(model.get_booster().get_score().get(column, 0)),
        "answer": found.status,
        "seconds": f"{seconds:.2f}",
    } | proof


def main(arguments):
    compile_kernels(["reach"])
    cases = from_table(*arguments) if arguments else generated()
    print(pages.table([measured(*case) for case in cases]))
    print(pages.machine())


if __name__ == "__main__":
    main(sys.argv[1:])

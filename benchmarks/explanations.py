"""`explain` on a 300-tree XGBoost, beside SHAP, Anchors and DiCE. A missing peer is left out.

    python -m benchmarks.explanations german_credit.csv adult.csv

Each table's last column is its label. Every score comes from the model's own `predict`.
"""

import argparse
import contextlib
import importlib.util
import io
import operator
import time
from pathlib import Path

import numpy as np
import pandas as pd
from xgboost import XGBClassifier

import extract_rules as er
from benchmarks import pages
from extract_rules.jobs.compiling import compile_kernels

MOST_ROWS, REFERENCE_ROWS, HELD_OUT_ROWS, BACKGROUND_ROWS = 10_000, 1000, 1000, 100
OPERATORS = {"<=": operator.le, ">": operator.gt, "==": operator.eq}


class Task:
    """Rows hold a code for each category, which the model reads as dummies."""

    def __init__(self, path, count):
        table = pd.read_csv(path).sample(frac=1, random_state=0)[:MOST_ROWS]
        labels, rows = pd.factorize(table.iloc[:, -1], sort=True)[0], table.iloc[:, :-1]
        texts = rows.select_dtypes(exclude="number")
        rows = rows.assign(**{x: pd.factorize(texts[x], use_na_sentinel=False)[0] for x in texts})
        self.names = list(rows)
        self.sizes = {name: rows[name].max() + 1 for name in texts}
        rows, cut = rows.fillna(rows.median()).reset_index(drop=True), len(rows) * 7 // 10
        self.model = XGBClassifier(n_estimators=300, learning_rate=0.1, n_jobs=1)
        self.model.fit(self.dummies(rows[:cut]), labels[:cut])
        self.reference, self.held_out = rows[:cut][:REFERENCE_ROWS], rows[cut:][-HELD_OUT_ROWS:]
        self.rows = rows[cut:][:count]

    def matrix(self, rows):
        rows = np.asarray(rows, float)
        parts = [
            column[:, None] == np.arange(self.sizes[name])
            if name in self.sizes
            else column[:, None]
            for name, column in zip(self.names, rows.T, strict=True)
        ]
        return np.hstack(parts, dtype=np.float32)

    def dummies(self, rows):
        names = [
            f"{name}={code}" if name in self.sizes else name
            for name in rows
            for code in range(self.sizes.get(name, 1))
        ]
        return pd.DataFrame(self.matrix(rows), columns=names)

    def predict(self, rows):
        return self.model.predict(self.matrix(rows))

    def predict_proba(self, rows):
        return self.model.predict_proba(self.matrix(rows))

    def scores(self, row, term):
        """On the held-out rows: the share kept once moved, and the precision where it holds."""
        label, moved = self.predict([row])[0], self.held_out.astype(float)
        inside = np.ones(len(moved), bool)
        for name, op, value in term:
            meets = OPERATORS[op](self.held_out[name], value).to_numpy()
            values = np.append(self.reference[name], row[name])
            values = values[OPERATORS[op](values, value)]
            moved.loc[~meets, name] = values.max() if op == "<=" else values.min()
            inside &= meets
        same = self.predict(self.held_out) == label
        precision = same[inside].mean() if inside.any() else np.nan
        return len(term), (self.predict(moved) == label).mean(), precision, inside.mean()


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        result = work()
    return result, time.perf_counter() - wall, time.process_time() - cpu


def ours(task):
    """The terms and the changed rows, in the task's columns, and the statuses."""
    found = er.explain(task.model, *map(task.dummies, (task.rows, task.reference)), time_limit=600)
    terms = [[_condition(literal) for literal in x.reason.term] for x in found]
    changed = [
        x.change.values and {**row, **{edit.name: float(edit.after) for edit in x.change.edits}}
        for x, (_, row) in zip(found, task.rows.iterrows(), strict=True)
    ]
    return terms, changed, [x.change for x in found]


def _condition(literal):
    name, _, code = literal.feature.partition("=")
    return (name, "==", int(code)) if code else (name, literal.op, literal.value)


def shap_values(task):
    import shap

    background = task.dummies(task.reference[:BACKGROUND_ROWS])
    return timed(lambda: shap.TreeExplainer(task.model, background)(task.dummies(task.rows)))


def anchors(task, rows):
    from anchor import anchor_base, anchor_tabular

    def run():
        np.random.seed(0)  # noqa: NPY002
        codes = {task.names.index(x): list(map(str, range(n))) for x, n in task.sizes.items()}
        reference = task.reference.to_numpy(float)
        explainer = anchor_tabular.AnchorTabularExplainer(["0", "1"], task.names, reference, codes)
        for row in rows.to_numpy(float):
            # The steps of `explain_instance`, which would give the conditions only as text.
            sample, tests = explainer.get_sample_fn(row, task.predict)
            found = anchor_base.AnchorBaseBeam.anchor_beam(
                sample, delta=0.1, epsilon=0.15, batch_size=100, desired_confidence=0.9
            )
            term = {}
            for column, op, value in sorted(tests[index] for index in found["feature"]):
                edge = value if op == "eq" else explainer.disc.maxs[column][int(value)]
                key = task.names[column], {"eq": "==", "leq": "<=", "geq": ">"}[op]
                term[key] = min(edge, term.get(key, edge)) if op == "leq" else edge
            yield [(*key, edge) for key, edge in term.items()]

    return timed(lambda: list(run()))


def dice(task, rows):
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    def run():
        as_text = dict.fromkeys(task.sizes, str)
        table = pd.concat([task.reference, rows]).astype(as_text)
        data = dice_ml.Data(
            dataframe=table.assign(label=task.predict(table)),
            continuous_features=[name for name in task.names if name not in task.sizes],
            outcome_name="label",
        )
        explainer = dice_ml.Dice(data, dice_ml.Model(task, backend="sklearn"), method="random")
        for index in range(len(rows)):
            try:
                found = explainer.generate_counterfactuals(
                    rows.iloc[[index]].astype(as_text), 1, random_seed=0
                ).cf_examples_list[0]
                yield found.final_cfs_df_sparse[task.names].iloc[0].astype(float).to_dict()
            except UserConfigValidationException:
                yield None

    return timed(lambda: list(run()))


def reason_line(task, terms, seconds):
    rows = (row for _, row in task.rows.iterrows())
    length, keeps, precision, covered = np.array(list(map(task.scores, rows, terms))).T
    return {
        "rows": len(terms),
        "literals": f"{length.mean():.1f}",
        "keeps": f"{keeps.mean():.3f}",
        "keeps ≥ 0.85": f"{(keeps >= 0.85).mean():.0%}",
        "precision": f"{np.nanmean(precision):.3f}",
        "coverage": f"{covered.mean():.3f}",
        "CPU s a row": f"{seconds:.3f}",
    }


def change_line(task, changed, seconds):
    pairs = [(a, b) for (_, a), b in zip(task.rows.iterrows(), changed, strict=False) if b]
    before, after = (pd.DataFrame(x).to_numpy(float) for x in zip(*pairs, strict=True))
    valid = task.predict(before) != task.predict(after)
    return {
        "rows": len(changed),
        "valid": f"{valid.sum() / len(changed):.0%}",
        "columns": f"{(before != after)[valid].sum(axis=1).mean():.2f}",
        "CPU s a row": f"{seconds:.3f}",
    }


def measure(path, count, few):
    """Lines for the tables of times, reasons and changes."""
    task, name = Task(path, count), path.name.partition(".")[0]
    (terms, changed, changes), wall, cpu = timed(lambda: ours(task))
    times = {"table": name, "rows": len(terms), "wall s": f"{wall:.1f}", "CPU s": f"{cpu:.1f}"}
    if importlib.util.find_spec("shap"):
        _, wall, seconds = shap_values(task)
        times |= {"SHAP wall s": f"{wall:.1f}", "SHAP CPU s": f"{seconds:.1f}"}
    times["proved smallest"] = f"{np.mean([x.status == 'optimal' for x in changes]):.1%}"
    times["proved nearest"] = f"{np.mean([x.nearest for x in changes]):.1%}"
    tables = [[times]]
    for line, found, peer, package, run in (
        (reason_line, terms, "Anchors", "anchor", anchors),
        (change_line, changed, "DiCE", "dice_ml", dice),
    ):
        results = [("explain", found, cpu / len(found))]
        if few and importlib.util.find_spec(package):
            theirs, _, seconds = run(task, task.rows[:few])
            results += [("explain", found[:few], cpu / len(found)), (peer, theirs, seconds / few)]
        tables.append([{"table": name, "method": x} | line(task, *rest) for x, *rest in results])
    return tables


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--peer-rows", type=int, default=20, help="rows for Anchors and DiCE")
    arguments = parser.parse_args()
    compile_kernels(["sweep", "reach"])
    measured = [measure(path, arguments.rows, arguments.peer_rows) for path in arguments.tables]
    for parts in zip(*measured, strict=True):
        print(pages.table([line for part in parts for line in part]), end="\n\n")
    print(pages.machine())


if __name__ == "__main__":
    main()

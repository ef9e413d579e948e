"""Decision lists against CART, STreeD and RIPPER of the same size, for a default LightGBM.

    python -m benchmarks.lists --data FOLDER class:car value:diabetes

A list's size is its literals, and a tree's is its splits. Losses are as `list` defines them.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import gmean
from sklearn import datasets
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import extract_rules as er
from benchmarks import pages

BUNDLED = {"digits": datasets.load_digits, "diabetes": datasets.load_diabetes}
MOST_TESTS = 150


def task(name, folder):
    """The model, fitted to 7 rows in 10; those rows; and the rest."""
    kind, source = name.split(":")
    if source in BUNDLED:
        table = BUNDLED[source](as_frame=True).frame
    else:
        table = pd.read_csv(next(folder.glob(f"{source}.csv*")))
    rows, labels = pd.get_dummies(table.iloc[:, :-1], dtype=float), table.iloc[:, -1]
    rows = rows.fillna(rows.median()).set_axis([f"c{i}" for i in range(rows.shape[1])], axis=1)
    seen = np.arange(len(rows)) % 10 < 7
    model = (LGBMRegressor if kind == "value" else LGBMClassifier)(verbose=-1, n_jobs=1)
    labels = labels if kind == "value" else labels.astype("category").cat.codes
    return model.fit(rows[seen], labels[seen]), rows[seen], rows[~seen]


def ours(model, rows, said, budget, seconds):
    return er.decision_list(model, rows, budget=budget, time_limit=seconds).predict


def cart(model, rows, said, budget, seconds):
    tree = DecisionTreeRegressor if said.dtype.kind == "f" else DecisionTreeClassifier
    return tree(max_leaf_nodes=budget + 1, random_state=0).fit(rows, said).predict


def streed(model, rows, said, budget, seconds):
    """Ever deeper trees on quantiles, while there is time. The best on the rows is its answer."""
    from pystreed import STreeDClassifier, STreeDRegressor

    count = int(np.clip(MOST_TESTS // rows.shape[1], 2, 10))
    cuts = rows.quantile(np.arange(1, count + 1) / (count + 1), interpolation="lower")
    tests = [(x, cut) for x in rows for cut in sorted({*cuts[x]}) if cut < rows[x].max()]
    tests += [(x, 0) for x in rows if {*rows[x]} == {0, 1} and (x, 0) not in tests]

    def passes(frame):
        return np.column_stack([frame[x] <= cut for x, cut in tests]).astype(np.int32)

    learner = STreeDRegressor if said.dtype.kind == "f" else STreeDClassifier
    deadline, trees = time.perf_counter() + seconds, []
    for depth in range(2, 7):
        if (left := deadline - time.perf_counter()) > 0.05:
            nodes = min(budget, 2**depth - 1)
            tree = learner(max_depth=depth, max_num_nodes=nodes, cost_complexity=0, time_limit=left)
            if getattr(tree.fit(passes(rows), said), "tree_", None) is not None:
                trees.append(tree)
    best = min(trees, key=lambda tree: loss(said, tree.predict(passes(rows))))
    return lambda frame: best.predict(passes(frame))


def ripper(model, rows, said, budget, seconds):
    """Each class against those that are left, the rarest first. The terms that gain least go."""
    from wittgenstein import RIPPER

    if said.dtype.kind == "f":
        return None
    *rare, commonest = pd.Series(said).value_counts().index[::-1]
    cases, left = [], np.ones(len(rows), dtype=bool)
    for label in rare:
        learner = RIPPER(k=0, max_total_conds=budget, random_state=0)
        learner.fit(rows[left], (said[left] == label).astype(int), pos_class=1)
        cases += [(learner.bin_transformer_, rule, label) for rule in learner.ruleset_.rules]
        left &= said != label

    def held(frame):
        binned = {id(bins): bins.transform(frame.copy()) for bins in {x[0] for x in cases}}
        return [frame.index.isin(rule.covers(binned[id(bins)]).index) for bins, rule, _ in cases]

    def answers(masks, kept):
        return np.select([masks[k] for k in kept], [cases[k][2] for k in kept], commonest)

    masks, kept = held(rows), list(range(len(cases)))
    while sum(len(cases[k][1].conds) for k in kept) > budget:
        now = loss(said, answers(masks, kept))
        without = {k: loss(said, answers(masks, [x for x in kept if x != k])) for k in kept}
        kept.remove(min(kept, key=lambda k: (without[k] - now) / len(cases[k][1].conds)))
    return lambda frame: answers(held(frame), kept)


def loss(said, answers):
    if said.dtype.kind == "f":
        return float(np.mean((said - answers) ** 2) / said.var())
    return float(np.mean(said != answers))


METHODS = {"extract-rules": ours, "CART": cart, "STreeD": streed, "RIPPER": ripper}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="+", metavar="class:NAME|value:NAME")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="CSV files, the label last")
    parser.add_argument("--time-limit", type=float, default=5)
    options, lines, figures = parser.parse_args(), [], {name: {} for name in METHODS}
    for name in options.tasks:
        model, *parts = task(name, options.data)
        said = [model.predict(rows) for rows in parts]
        for budget in (10, 20):
            lines.append({"task": name, "size": budget} | dict.fromkeys(METHODS))
            for method, fit in METHODS.items():
                start = time.perf_counter()
                if predict := fit(model, parts[0], said[0], budget, options.time_limit):
                    seconds = time.perf_counter() - start
                    both = [loss(y, predict(rows)) for y, rows in zip(said, parts, strict=True)]
                    figures[method][name, budget] = [*both, seconds]
                    lines[-1][method] = f"{both[0]:.3f} / {both[1]:.3f}"
    print(pages.table(lines))
    for method in list(METHODS)[1:]:
        ratios = [np.divide(figures["extract-rules"][x], y) for x, y in figures[method].items()]
        print(f"ours / {method}, on the rows, held out and in time:", gmean(ratios).round(3))


if __name__ == "__main__":
    main()

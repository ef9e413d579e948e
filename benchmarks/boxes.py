"""Put the same box questions to the compiled search, to Veritas and to a MILP.

    python -m benchmarks.boxes                    # bundled and generated data
    python -m benchmarks.boxes --data FOLDER --only rf:spambase:5 xgb:adult:100

A task is FAMILY:TABLE:SIZE: a forest of that depth (`rf`), or a booster of that many trees (`xgb`,
`lgb`), for the second commonest label. A question is whether a box has an input of the other class.
They come from deleting the bounds of a row's cell one by one: the last box proved (tight), the last
one refuted (near miss), one at random, and the last on which we timed out, if any. Times are CPU
time, without building any solver's model.
"""

import argparse
import signal
import sys
import time
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean

import highspy
import numpy as np
import pandas as pd
import veritas
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

from benchmarks import pages
from benchmarks.compare.tasks import known_tables
from extract_rules.jobs.compiling import compile_kernels
from extract_rules.problem.preparation import prepare
from extract_rules.search.space.space_problem import space_problems
from extract_rules.trees.ensemble import LEAF
from rule_solvers.clock import Clock

DEFAULT_TASKS = ("rf:wdbc:0", "rf:clusters:5", "xgb:census:100", "lgb:census:100")
SOLVERS = ("ours", "Veritas", "MILP")
LIMIT = 3.0
TIE = 1e-9


class CpuClock(Clock):
    def __init__(self, seconds):
        super().__init__(np.inf)
        self._until = time.process_time() + seconds

    @property
    def remaining(self):
        return max(0.0, self._until - time.process_time())


def fitted(task, tables):
    """The model, and rows that it has not seen."""
    family, name, size = task.split(":")
    table, size = tables[name](), int(size)
    rows = pd.get_dummies(table.iloc[:, :-1]).astype(float)
    rows = rows.fillna(rows.median()).set_axis([f"c{i}" for i in range(rows.shape[1])], axis=1)
    labels = table.iloc[:, -1] == table.iloc[:, -1].value_counts().index[1]
    model = {
        "rf": RandomForestClassifier(max_depth=size or None, random_state=0),
        "xgb": XGBClassifier(n_estimators=size, learning_rate=0.3 if size <= 100 else 0.05),
        "lgb": LGBMClassifier(n_estimators=size, verbose=-1),
    }[family].set_params(n_jobs=1)
    seen = np.arange(len(rows)) % 10 < 7
    return model.fit(rows[seen], labels[seen].astype(int)), rows[~seen]


class Trees:
    """The model for the other solvers. A column's value is its cell, and class 0 leads at 0."""

    def __init__(self, predictor):
        forest, base = predictor.forest, predictor.ensemble.vote.base
        letters, self.yes, self.no = forest.nodes.T.tolist()
        self.splits = [None if x == LEAF else tuple(forest.tests[x, :2].tolist()) for x in letters]
        self.leads = (forest.scores[:, 0] - forest.scores[:, 1]).tolist()
        self.roots, self.base = forest.roots.tolist(), base[0] - base[1]


def ours(side_search, region, seconds=LIMIT):
    """As for the others: whether there is such an input (None on a time-out), and the seconds."""
    finder, start = side_search.finder, time.process_time()
    try:
        return finder.find(region, CpuClock(seconds)) is not None, time.process_time() - start
    except TimeoutError:
        return None, LIMIT


def veritas_model(trees):
    model = veritas.AddTree(1, veritas.AddTreeType.REGR)
    model.set_base_score(0, trees.base)
    for root in trees.roots:
        tree = model.add_tree()
        pending = [(root, tree.root())]
        while pending:
            node, its = pending.pop()
            if (split := trees.splits[node]) is None:
                tree.set_leaf_value(its, 0, trees.leads[node])
            else:
                tree.split(its, split[0], split[1] + 0.5)
                pending += [(trees.yes[node], tree.left(its)), (trees.no[node], tree.right(its))]
    return model


def by_veritas(model, box):
    config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
    config.ignore_state_when_worse_than = -TIE
    config.stop_when_num_solutions_exceeds = 1
    intervals = [veritas.Interval(low - 0.25, high + 0.25) for low, high in box]
    start = time.process_time()
    search = config.get_search(model, intervals)
    while time.process_time() - start < LIMIT:
        search.steps(20)
        if search.num_solutions() or not search.num_open():
            return search.num_solutions() > 0, time.process_time() - start
    return None, LIMIT


def milp_model(trees, box):
    """Kantchelian's encoding of what the box leaves: a binary for a cut, a share for a leaf."""
    variables, leads, rows = {}, {}, []

    def variable(key):
        return variables.setdefault(key, len(variables))

    def leaves_below(node):
        if (split := trees.splits[node]) is None:
            leads[variable(node)] = trees.leads[node]
            return [variable(node)]
        low, high = box[split[0]]
        if not low <= split[1] < high:
            return leaves_below(trees.yes[node] if high <= split[1] else trees.no[node])
        yes, no = leaves_below(trees.yes[node]), leaves_below(trees.no[node])
        rows.append((dict.fromkeys(yes, 1) | {variable(split): -1}, -np.inf, 0))
        rows.append((dict.fromkeys(no, 1) | {variable(split): 1}, -np.inf, 1))
        return yes + no

    for root in trees.roots:
        rows.append((dict.fromkeys(leaves_below(root), 1), 1, 1))
    cuts = sorted(key for key in variables if isinstance(key, tuple))
    for lower, upper in pairwise(cuts):
        if lower[0] == upper[0]:
            rows.append(({variables[lower]: 1, variables[upper]: -1}, -np.inf, 0))
    rows.append((leads, -trees.base - TIE, np.inf))

    solver, count = highspy.Highs(), len(variables)
    for option in [("output_flag", False), ("threads", 1), ("mip_max_improving_sols", 1)]:
        solver.setOptionValue(*option)
    solver.addVars(count, np.zeros(count), np.ones(count))
    solver.changeColsCost(len(leads), list(leads), [-lead for lead in leads.values()])
    solver.changeColsIntegrality(len(cuts), [variables[x] for x in cuts], [1] * len(cuts))
    for entries, low, high in rows:
        solver.addRow(low, high, len(entries), list(entries), list(entries.values()))
    return solver


def by_milp(trees, box):
    """In a child process that a timer ends, since HiGHS's own limit is on wall time."""

    def solve():
        solver, start = milp_model(trees, box), time.process_time()
        signal.setitimer(signal.ITIMER_PROF, LIMIT)
        solver.run()
        is_empty = solver.getModelStatus() == highspy.HighsModelStatus.kInfeasible
        outbox.send((not is_empty, time.process_time() - start))

    inbox, outbox = get_context("fork").Pipe(duplex=False)
    child = get_context("fork").Process(target=solve)
    child.start()
    child.join()
    if child.exitcode not in (0, -signal.SIGPROF):
        sys.exit("the MILP crashed")
    return inbox.recv() if inbox.poll() else (None, LIMIT)


def questions(problem, point, random):
    """Kinds and boxes from one deletion run."""
    space, side_search = problem.space, problem.side_search(inside=False)
    kept, asked = space.tightest(point), []
    for bound in [kept[index] for index in random.permutation(len(kept))]:
        rest = tuple(other for other in kept if other != bound)
        region = space.where(space.term(rest))
        asked.append((ours(side_search, problem.columns.region(region), LIMIT / 10)[0], region))
        kept = rest if asked[-1][0] is False else kept
    last = dict(asked)
    kinds = {"tight": last.get(False), "near miss": last.get(True), "undecided": last.get(None)}
    kinds["random"] = asked[random.integers(len(asked))][1]
    return [(kind, region) for kind, region in kinds.items() if region is not None]


def measure(task, model, rows, runs):
    setting = prepare(model, rows[model.predict(rows) == 1].head(runs), {}).setting
    problem = space_problems(setting, setting.class_target(1), 0, Clock(np.inf)).wide
    space, trees, random = problem.space, Trees(problem.predictor), np.random.default_rng(0)
    theirs = veritas_model(trees)
    for point in problem.rows:
        for kind, region in questions(problem, point, random):
            cells = (np.flatnonzero(space.on_axis(region, x)) for x in range(len(space.axes)))
            box = [(int(inside[0]), int(inside[-1])) for inside in cells]
            # A new finder knows nothing of the run that the question came from.
            side_search, start = problem.side_search(inside=False).twin(), time.process_time()
            _ = side_search.finder
            set_up = time.process_time() - start
            answers = (
                ours(side_search, problem.columns.region(region)),
                by_veritas(theirs, box),
                by_milp(trees, box),
            )
            print(task, kind, set_up, *answers, file=sys.stderr)
            if len({verdict for verdict, _ in answers} - {None}) > 1:
                sys.exit(f"the verdicts of {SOLVERS} differ on {box}")
            seconds = {name: min(x[1], LIMIT) for name, x in zip(SOLVERS, answers, strict=True)}
            yield {"task": task, "kind": kind, "set-up": set_up, **seconds}


def summary(name, found):
    means = {key: geometric_mean(found[key]) for key in ("set-up", *SOLVERS)}
    return {
        "questions": name,
        "count": len(found),
        **{f"{key} (ms)": f"{1000 * mean:,.2f}" for key, mean in means.items()},
        **{f"{key} / ours": f"{means[key] / means['ours']:,.1f}" for key in SOLVERS[1:]},
        "time-outs": " / ".join(str((found[key] == LIMIT).sum()) for key in SOLVERS),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="CSV files, the label last")
    parser.add_argument("--only", nargs="+", default=DEFAULT_TASKS, metavar="TASK")
    parser.add_argument("--runs", type=int, default=1, help="deletion runs for each task")
    arguments, found = parser.parse_args(), []
    compile_kernels(["reach"])
    for task in arguments.only:
        found += measure(task, *fitted(task, known_tables(arguments.data)), arguments.runs)
    found = pd.DataFrame(found)
    parts = [*found.groupby("task", sort=False), *found.groupby("kind", sort=False), ("all", found)]
    print(pages.machine(), pages.table([summary(*part) for part in parts]), sep="\n\n")


if __name__ == "__main__":
    main()

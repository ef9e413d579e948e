"""Measure how a strong rule's time and memory grow with the rows and the trees.

    python -m benchmarks.scaling
    python -m benchmarks.scaling --rows 34000 --trees 100 --depths 8 --time-limit 10
    python -m benchmarks.scaling --table readings --rows 10000 1000000 --trees 100 --depths 8

Forests are fitted to the smallest number of generated rows; unlimited depth (0) is run with
the fewest trees only. Each case runs twice, in fresh processes that read the forest and a CSV file:
with a time limit of 0, for the first valid rule, and with the limit given. The benchmark compares
each rule with the forest's own predictions.
"""

import argparse
import pickle
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks import dnf, pages
from benchmarks.generated import census, readings
from benchmarks.isolation import isolated, load_solvers

LABEL = "high"
TABLES = {"census": census, "readings": readings}
PATIENCE_SECONDS = 600
LEGEND = (
    "Loading is reading both files and predicting each row's class, which the time limit leaves "
    "out. The other times run from there until the checked rule is returned. Memory is the whole "
    "process's peak."
)


def search(start, folder, rows_file, columns, limit):
    from extract_rules.jobs.rules.run import run

    load_solvers()
    start()
    began, reports = time.perf_counter(), []

    def note_time(*_):
        reports.append(time.perf_counter())

    (rule,) = run(folder / "forest.pkl", rows_file, LABEL, {"time_limit": limit}, note_time)
    # The first report comes as the clock starts.
    times = {"loading": reports[0] - began, "seconds": time.perf_counter() - reports[0]}
    return times | {"terms": dnf.terms_of(rule, columns), "bound": rule.lower_bound}


def measure(folder, rows, in_class, limit, gigabytes):
    arguments = folder, folder / f"{len(rows)}.csv", list(rows), limit
    outcome = isolated(search, *arguments, seconds=limit + PATIENCE_SECONDS, gigabytes=gigabytes)
    found = (outcome.value or {}) | {"megabytes": outcome.megabytes}
    terms = found.pop("terms", None)
    if terms is None:
        return found | {"literals": outcome.failure or "no rule", "valid": False}
    wrong = dnf.errors(terms, rows, in_class)
    literals = f"WRONG on {wrong:,} rows" if wrong else f"{dnf.size(terms):,}"
    return found | {"literals": literals, "valid": not wrong}


def cases(options, folder):
    """The depth, trees and rows of each case, then its run without time and its run with."""
    table = TABLES[options.table](max(options.rows))
    features = pd.get_dummies(table.iloc[:, :-1], dtype="int8")
    for count in options.rows:
        features[:count].to_csv(folder / f"{count}.csv", index=False)
    fitted = min(options.rows)
    for depth in options.depths:
        for trees in options.trees if depth else [min(options.trees)]:
            forest = RandomForestClassifier(
                trees, max_depth=depth or None, random_state=0, n_jobs=-1
            ).fit(features[:fitted], table.label[:fitted])
            # On one thread the trees' votes are always added up in the same order.
            in_class = forest.set_params(n_jobs=None).predict(features) == LABEL
            (folder / "forest.pkl").write_bytes(pickle.dumps(forest))
            for count in options.rows:
                runs = [
                    measure(folder, features[:count], in_class[:count], limit, options.memory_limit)
                    for limit in (0, options.time_limit)
                ]
                print(f"depth {depth}, {trees} trees, {count} rows: {runs}", file=sys.stderr)
                yield {"depth": depth or "any", "trees": f"{trees:,}", "rows": f"{count:,}"}, *runs


def first_rule_row(case, run, smallest):
    def growth(*names):
        if not (run["valid"] and smallest["valid"]):
            return None
        return f"{sum(map(run.get, names)) / sum(map(smallest.get, names)):.1f}×"

    return case | {
        "literals": run["literals"],
        "loading (s)": pages.number(run.get("loading"), ".1f"),
        "first rule (s)": pages.number(run.get("seconds"), ".2f"),
        "growth of both": growth("loading", "seconds"),
        "memory (MB)": run["megabytes"],
        "growth of memory": growth("megabytes"),
    }


def limited_row(case, run, limit):
    seconds = run.get("seconds")
    return case | {
        "literals": run["literals"],
        "lower bound": run.get("bound"),
        "returned after (s)": pages.number(seconds, ".1f"),
        "overrun": pages.number(seconds and max(0, seconds / limit - 1), ".1%"),
        "memory (MB)": run["megabytes"],
    }


def report(results, limit):
    smallest = {}
    for case, first, _ in results:
        smallest.setdefault(case["depth"], first)
    firsts = [first_rule_row(case, first, smallest[case["depth"]]) for case, first, _ in results]
    parts = [
        f"{pages.machine()}. {LEGEND}",
        "## The first valid rule",
        pages.table(firsts),
        "Growth is against the first row of the same depth.",
        f"## With a time limit of {limit:g} s",
        pages.table([limited_row(case, limited, limit) for case, _, limited in results]),
    ]
    return "\n\n".join(parts) + "\n"


def main(arguments=None):
    parser = argparse.ArgumentParser(
        "python -m benchmarks.scaling",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--rows", type=int, nargs="+", default=[34_000, 340_000])
    parser.add_argument("--table", choices=TABLES, default="census", help="105 columns, or 10")
    parser.add_argument("--trees", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--depths", type=int, nargs="+", default=[8, 0])
    parser.add_argument("--time-limit", type=float, default=30, metavar="SECONDS")
    parser.add_argument("--memory-limit", type=float, default=8, metavar="GB")
    parser.add_argument("--output", type=Path, default=Path("build/scaling"), metavar="FOLDER")
    options = parser.parse_args(arguments)
    if min(*options.rows, *options.trees, options.time_limit) <= 0 or min(options.depths) < 0:
        parser.error("--rows, --trees and --time-limit must be positive, and --depths not negative")
    options.output.mkdir(parents=True, exist_ok=True)
    load_solvers()
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for result in cases(options, Path(folder)):
            results.append(result)
            text = report(results, options.time_limit)
            (options.output / "scaling.md").write_text(text, encoding="utf-8")
    print(text, end="")
    return int(not all(run["valid"] for _, *runs in results for run in runs))


if __name__ == "__main__":
    sys.exit(main())

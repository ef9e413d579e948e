"""How often errors, differences and drift report a finding, with no effect and with a planted one.

    python -m benchmarks.findings --runs 100

SliceLine runs beside the search for errors, if it is installed. It makes no test of its own.
"""

import argparse
import json
import time
import warnings
from importlib.util import find_spec

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import extract_rules as er
from benchmarks import pages

ROWS, RATE, PLANTED_RATE, OVERLAP = 5000, 0.1, 0.35, 0.5


def table(random):
    return pd.DataFrame(random.integers(0, 20, (ROWS, 8)), columns=list("abcdefgh"))


def fitted(rows, labels, depth=3):
    return DecisionTreeClassifier(max_depth=depth, random_state=0).fit(rows, labels)


def holds(term, rows):
    tests = ((rows[x["feature"]] <= x["value"]) == (x["op"] == "<=") for x in term)
    return np.logical_and.reduce(list(tests))


def sliceline(rows, wrong):
    from sliceline import Slicefinder

    finder = Slicefinder(alpha=0.95, max_l=3, min_sup=25, verbose=False)
    finder.fit((rows // 5).to_numpy(), wrong.astype(float))
    return finder.transform((rows // 5).to_numpy())[:, 0] > 0 if len(finder.top_slices_) else None


def errors(random, is_planted):
    """For each method: the rows of its first segment, if any, and its seconds. And the truth."""
    rows = table(random)
    model, planted = fitted(rows, rows.a > 9), ((rows.b < 5) & (rows.c >= 16)).to_numpy()
    wrong = random.random(ROWS) < np.where(planted & is_planted, PLANTED_RATE, RATE)
    start = time.perf_counter()
    found = er.describe(model, rows.assign(y=(rows.a > 9) ^ wrong), errors="y").answer
    segments = json.loads(found.to_json())["segments"]
    first = holds(segments[0]["term"], rows) if segments else None
    results = {"extract-rules": (first, time.perf_counter() - start)}
    if find_spec("sliceline"):
        start = time.perf_counter()
        results["SliceLine"] = sliceline(rows, wrong), time.perf_counter() - start
    return results, planted


def differences(random):
    """The second model differs from the first by a column that the rows do not show."""
    rows = table(random)
    noise = random.random(ROWS) < RATE
    rows["answer"] = (rows.a > 9) ^ noise
    known = dict(zip(map(tuple, rows.iloc[:, :8].to_numpy()), rows.pop("answer"), strict=True))

    def other(frame):
        return np.array([known[tuple(x)] for x in frame.to_numpy()])

    found = er.describe(fitted(rows, rows.a > 9), rows, versus=other).answer
    return any(direction.segments for direction in found.directions)


def drift(random):
    rows, later = table(random), table(random)
    model = fitted(rows, rows.a + rows.b + rows.c > 32, depth=5)
    rule = er.approximate_rule(model, rows, label=True, budget=2)
    (check,) = er.verify(model, rule, later).checks
    return any(shift.is_significant for shift in check.drift.shifts)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100)
    warnings.simplefilter("ignore", er.ExtractRulesWarning)
    runs, lines = parser.parse_args().runs, []
    for is_planted in (False, True):
        trials = [errors(np.random.default_rng(seed), is_planted) for seed in range(runs)]
        for method in trials[0][0]:
            found = [(x[method][0], truth) for x, truth in trials if x[method][0] is not None]
            hits = sum((x & y).sum() >= OVERLAP * (x | y).sum() for x, y in found)
            seconds = np.mean([x[method][1] for x, _ in trials])
            case = "errors, planted" if is_planted else "errors, no effect"
            lines.append((case, method, len(found), hits if is_planted else None, f"{seconds:.2f}"))
    for trial in (differences, drift):
        count = sum(trial(np.random.default_rng(seed)) for seed in range(runs))
        lines.append((f"{trial.__name__}, no effect", "extract-rules", count, None, None))
    header = ("case", "method", f"findings in {runs} runs", "the planted segment", "s a run")
    print(pages.table([dict(zip(header, line, strict=True)) for line in lines]))


if __name__ == "__main__":
    main()

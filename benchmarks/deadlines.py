"""How well whole-space searches keep to the time limit on models that are large in one way.

    python -m benchmarks.deadlines
    python -m benchmarks.deadlines --only classes-forest --kinds right --cpu --stacks 5

Each question runs in a fresh process, and times leave out loading. A *stretch* is the CPU time that
a thread spends between two looks at the clock. Ctrl-C is pressed in further runs, at several
moments. On a busy machine, `--cpu` makes every clock count the process's CPU time.
"""

import _thread
import argparse
import pickle
import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.datasets import make_blobs, make_classification
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

import extract_rules as er
from benchmarks import pages
from benchmarks.isolation import isolated
from extract_rules.errors import Interrupted
from extract_rules.jobs import scheduler as running
from rule_solvers import clock

KINDS = ("right", "left", "strong")


def category():
    random, count = np.random.default_rng(0), 40_000
    codes = random.permutation(count) % 5000
    rows = pd.DataFrame(random.random((count, 4))).add_prefix("x")
    score = random.normal(size=5000)[codes] + 3 * (rows.x0 - rows.x1) + random.normal(size=count)
    rows["shop"] = pd.Categorical.from_codes(codes, [f"s{code}" for code in range(5000)])
    return XGBClassifier(enable_categorical=True).fit(rows, score > 0.5)


def columns():
    shares = np.minimum(0.3, 3 / np.arange(1, 5001) ** 0.9)
    words = np.random.default_rng(0).random((3000, 5000)) < shares
    labels = words[:, 10:40].sum(axis=1) > words[:, 40:90].sum(axis=1)
    forest = RandomForestClassifier(random_state=0)
    return forest.fit(csr_matrix(words.astype(np.int8)), labels.astype(int))


def trees():
    rows, labels = make_classification(5000, 20, n_informative=10, flip_y=0.1, random_state=0)
    return XGBClassifier(n_estimators=2000, learning_rate=0.02).fit(rows, labels)


def _hundred_classes():
    return make_blobs(3000, 12, centers=100, cluster_std=3, random_state=0)


MODELS = {
    "category": category,
    "columns": columns,
    "trees": trees,
    "classes-forest": lambda: RandomForestClassifier(random_state=0).fit(*_hundred_classes()),
    "classes-booster": lambda: XGBClassifier(n_estimators=30).fit(*_hundred_classes()),
}


class Stretches:
    """Stands in for `Clock.remaining`, and keeps the longest stretch between each two places."""

    def __init__(self):
        self.longest, self._last = {}, threading.local()
        self._remaining = clock.Clock.remaining.fget

    def remaining(self, asked):
        # The main thread only loads and compiles.
        if threading.current_thread() is not threading.main_thread():
            self.look()
        return self._remaining(asked)

    def look(self):
        now, frame, stack = time.thread_time(), sys._getframe(2), []
        while frame is not None and len(stack) < 7:
            stack.append((frame.f_code, frame.f_lineno))
            frame = frame.f_back
        before, earlier = getattr(self._last, "look", (now, ()))
        if now - before > 0.01:
            key = _shown(earlier), _shown(stack)
            self.longest[key] = max(self.longest.get(key, 0), now - before)
        self._last.look = time.thread_time(), stack


def _shown(stack):
    places = (f"{Path(code.co_filename).stem}:{line}" for code, line in stack)
    return " < ".join(place for place in places if not place.startswith("clock:"))


def ask(model, kind, seconds, now, press_at=None):
    """The rule, how long its search took, and how long it went on after Ctrl-C."""
    from extract_rules.search import answer as search

    find_rules, times, done = search.find_rules, {}, threading.Event()

    def press():
        while not done.wait(0.01):
            if now() >= times["start"] + press_at:
                times["pressed"] = now()
                _thread.interrupt_main()
                return

    def timed(*arguments):
        times["start"], _ = now(), arguments[-1].remaining  # Begins the first stretch.
        if press_at is not None:
            threading.Thread(target=press, daemon=True).start()
        try:
            return find_rules(*arguments)
        finally:
            done.set()
            _ = arguments[-1].remaining  # Ends the last stretch.

    rule = None
    with patch.object(search, "find_rules", timed), suppress(Interrupted):
        weak = None if kind == "strong" else kind
        (rule,) = er.extract(model, label=1, weak=weak, time_limit=seconds)
    end = now()
    return rule, end - times["start"], end - times.get("pressed", end)


def measure(start, path, kind, arguments):
    model, stretches = pickle.loads(path.read_bytes()), Stretches()
    now = time.process_time if arguments.cpu else time.monotonic
    clock.time = running.time = SimpleNamespace(monotonic=now)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    limit = arguments.time_limit
    with patch.object(clock.Clock, "remaining", property(stretches.remaining)):
        rule, seconds, _ = ask(model, kind, limit, now)
    waits = [ask(model, kind, limit, now, moment)[2] for moment in arguments.press_at]
    figures = {
        "status": rule.status,
        "literals": rule.size,
        "bound": rule.lower_bound,
        "replayed": "no" if any("replayed" in note for note in rule.notes) else "yes",
        "seconds": f"{seconds:.2f}",
        "longest stretch": f"{max(stretches.longest.values(), default=0):.2f}",
        "Ctrl-C": pages.number(max(waits, default=None), ".2f"),
    }
    return figures | {"replayed": None} if rule.formula is None else figures, stretches.longest


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--kinds", nargs="*", choices=KINDS, default=KINDS)
    parser.add_argument("--time-limit", type=float, default=10)
    parser.add_argument("--press-at", nargs="*", type=float, default=[0.2, 1, 3], metavar="SECONDS")
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--stacks", type=int, default=0, help="show this many longest stretches")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="reuse the fitted models")
    arguments, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only:
            path = Path(arguments.keep or scratch, f"{name}.pkl")
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(pickle.dumps(MODELS[name]()))
            for kind in arguments.kinds:
                outcome = isolated(measure, path, kind, arguments, seconds=0, gigabytes=8)
                if outcome.failure:
                    sys.exit(f"{name}, {kind}: {outcome.failure}")
                figures, longest = outcome.value
                rows.append({"model": name, "rule": kind, **figures, "MB": outcome.megabytes})
                print(*rows[-1].values(), file=sys.stderr)
                for places in sorted(longest, key=longest.get, reverse=True)[: arguments.stacks]:
                    print(f"  {longest[places]:.2f} s from", " to ".join(places), file=sys.stderr)
    if rows:
        print(pages.machine(), pages.table(rows), sep="\n\n")


if __name__ == "__main__":
    main()

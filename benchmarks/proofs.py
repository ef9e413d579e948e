"""Write proof files, and time the checker on them.

    python -m benchmarks.proofs                              # strong rules on bundled data
    python -m benchmarks.proofs --data FOLDER --only vote:0  # tasks as in benchmarks.compare
    python -m benchmarks.proofs a.pkl=yes b.pkl=1            # right rules on every input

The seconds are CPU time. Those of the check include reading the file.
"""

import argparse
import tempfile
import time
from pathlib import Path

import extract_rules as er
from benchmarks.compare.tasks import chosen_tasks
from extract_rules.check import checker

HEADER = ("task", "literals", "search's bound", "proof's bound", "kB, gzipped", "check, s")


def checked(path):
    """The size of a proof file, and the CPU time to read and check it."""
    if not path.exists():
        return {"proof, kB": "none", "check, s": ""}
    start = time.process_time()
    checker.check(checker.read(path))
    seconds = time.process_time() - start
    return {"proof, kB": f"{path.stat().st_size / 1000:,.0f}", "check, s": f"{seconds:.1f}"}


def questions(arguments):
    for pair in arguments.models:
        path, _, label = pair.rpartition("=")
        yield path, path, None, {"label": label, "weak": "right"}
    tasks = {} if arguments.models else chosen_tasks(arguments.only, arguments.data)
    for name, make in tasks.items():
        task = make()
        yield name, task.forest, task.seen.rows, {"label": task.label}


def measure(model, rows, options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "proof.json.gz")
        (rule,) = er.extract(model, rows, proof=path, **options)
        entries = checker.read(path)["proofs"] if path.exists() else []
        bound = max((entry["claim"].get("bound") or 0 for entry in entries), default=0)
        return rule.size, rule.lower_bound, bound, *checked(path).values()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", metavar="MODEL=CLASS")
    parser.add_argument("--data", type=Path, metavar="FOLDER")
    parser.add_argument("--only", nargs="+", metavar="TASK")
    parser.add_argument("--time-limit", type=float, default=60)
    arguments = parser.parse_args()
    print("| " + " | ".join(HEADER) + " |\n" + "|---" * len(HEADER) + "|")
    for name, model, rows, options in questions(arguments):
        figures = measure(model, rows, options | {"time_limit": arguments.time_limit})
        print("| " + " | ".join(map(str, (name, *figures))) + " |", flush=True)


if __name__ == "__main__":
    main()

"""What one method did on one task, kept as a JSON file so that separate runs add up."""

import json
from dataclasses import asdict, dataclass
from urllib.parse import quote

from benchmarks.compare.methods import METHODS
from benchmarks.compare.tasks import TaskError


@dataclass(frozen=True, kw_only=True)
class Record:
    task: str
    method: str
    budget: int | None = None
    status: str
    fingerprint: str
    rows: int
    held_out_rows: int
    time_limit: float
    conditions: str
    """The versions, the machine and how it was shared."""
    size: int | None = None
    size_log10: float | None = None
    bound: int | None = None
    """Proved, on the size; within a budget, on the errors."""
    errors: int | None = None
    held_out_errors: int | None = None
    search_seconds: float | None = None
    process_seconds: float | None = None
    megabytes: int | None = None

    @property
    def has_rule(self):
        return self.size is not None and not self.is_wrong

    @property
    def is_wrong(self):
        return self.status.startswith("WRONG")

    @property
    def is_exact(self):
        return self.has_rule and self.errors == 0

    @property
    def fidelity(self):
        return None if self.size is None else 1 - self.errors / self.rows

    @property
    def held_out_fidelity(self):
        return None if self.size is None else 1 - self.held_out_errors / self.held_out_rows

    @property
    def seconds_to_proof(self):
        """Whatever ends without a proof counts as the time limit."""
        return self.search_seconds if self.status == "optimal" else self.time_limit


def save(record, folder):
    name = f"{quote(record.task.replace(':', '-'), safe='')}.{record.method}"
    name += "" if record.budget is None else f".{record.budget}"
    partial = folder / f"{name}.partial"
    partial.write_text(json.dumps(asdict(record), indent=1) + "\n", encoding="utf-8")
    partial.replace(folder / f"{name}.json")


def load(folder, only=()):
    """For each (task, budget), smallest table first, each method's record."""
    records = [
        record for record in map(_read, folder.glob("*.json")) if not only or record.task in only
    ]
    records.sort(key=lambda r: (r.rows, r.task, r.budget or 0, list(METHODS).index(r.method)))
    contests = {}
    for record in records:
        contest = contests.setdefault((record.task, record.budget), {})
        if any(other.fingerprint != record.fingerprint for other in contest.values()):
            raise TaskError(
                f"the results for {record.task} in {folder} come from different tables or forests: "
                "run every method on it again, or use another --output"
            )
        contest[record.method] = record
    return contests


def _read(path):
    try:
        return Record(**json.loads(path.read_text(encoding="utf-8")))
    except (TypeError, ValueError) as error:
        raise TaskError(f"{path} is not a result of this benchmark: {error}") from None

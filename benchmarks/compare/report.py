"""The saved results as a Markdown page."""

import math

from benchmarks import pages
from benchmarks.compare import summary
from benchmarks.compare.methods import METHODS

LEGEND = (
    "Size is the number of literals. Fidelity is the share of rows on which a rule agrees with the "
    "forest about the class. Ratios are geometric means, over the tasks where neither figure is 0. "
    "Search time leaves out imports, reading the forest and labelling the rows; process time and "
    "peak memory cover the whole process."
)


def page(contests, pictures):
    exact = [contest for (_, budget), contest in contests.items() if budget is None]
    budgeted = [contest for (_, budget), contest in contests.items() if budget is not None]
    sections = {
        "Faults": ["\n".join(summary.faults(contests.values()))],
        "Summary": [
            _table(summary.outcomes(exact)),
            summary.speed(exact),
            _table(summary.sizes(exact)),
            _table(summary.costs(exact)),
        ],
        "Losses": ["\n".join(summary.losses(exact))],
        "Sizes": [
            _table(_sizes_row(contest, exact) for contest in exact),
            exact and "A star marks a rule that disagrees with the forest on some of the rows.",
        ],
        "Within a budget": [_table(summary.budgets(budgeted)), _details(budgeted)],
        "Plots": [f"![{title}]({name})" for name, title in pictures.items()],
        "Every run": [_details(exact)],
        "Conditions": [LEGEND, "\n".join(_conditions(contests.values()))],
    }
    return "\n".join(
        f"## {title}\n\n" + "\n\n".join(filter(None, parts)) + "\n"
        for title, parts in sections.items()
        if any(parts)
    )


def _table(rows):
    rows = list(rows)
    return pages.table(rows) if rows else None


def _size(record):
    if record.size_log10 is not None:
        return f"≤ 10^{math.ceil(record.size_log10)}"
    return record.size


def _sizes_row(contest, contests):
    first = next(iter(contest.values()))
    row = {"task": first.task, "rows": first.rows}
    for name, method in METHODS.items():
        if any(name in other for other in contests):
            row[method.title] = _brief(contest[name]) if name in contest else None
    return row


def _brief(record):
    if record.is_wrong or _size(record) is None:
        return {"unknown": "time-out"}.get(record.status, record.status.partition(":")[0])
    remarks = {"optimal": " (optimal)", "feasible": f" (≥ {record.bound or 0})", "inexact": "\\*"}
    return f"{_size(record)}{remarks.get(record.status, '')}"


def _details(contests):
    return _table(_row(record) for contest in contests for record in contest.values())


def _row(record):
    if record.budget is None:
        figures = {"size": _size(record), "lower bound": record.bound}
    else:
        figures = {"budget": record.budget, "size": record.size, "errors": record.errors}
    return {
        "task": record.task,
        "method": METHODS[record.method].title,
        **figures,
        "status": record.status,
        "fidelity": pages.number(record.fidelity, ".4f"),
        "held out": pages.number(record.held_out_fidelity, ".4f"),
        "search (s)": pages.number(record.search_seconds, ".3f"),
        "process (s)": pages.number(record.process_seconds, ".1f"),
        "memory (MB)": record.megabytes,
    }


def _conditions(contests):
    lines = {
        f"- {METHODS[record.method].title}{'' if record.budget is None else ' within a budget'}: "
        f"limit {record.time_limit:g} s, {record.conditions}."
        for contest in contests
        for record in contest.values()
        if record.conditions
    }
    return sorted(lines, key=str.casefold)

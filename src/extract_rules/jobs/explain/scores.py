"""The score of each row and of each change, and the cut-off that makes the decision."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from extract_rules.jobs.explain.job import Job
from extract_rules.jobs.explain.own_predict import changed_rows
from extract_rules.jobs.explain.result import Explanations
from extract_rules.problem.targets import Problem
from extract_rules.trees.wrapped_votes import CutOffVote


def with_scores(
    result: Explanations, job: Job, prepared: Problem, places: Sequence[int]
) -> Explanations:
    """With more than two classes and no cut-off, each row has the probability of its own."""
    classes, threshold = prepared.sources[0].classes, prepared.targeting.threshold
    if job.setting.assumptions.vote == "hard":
        return result
    scored = None if not classes else classes[-1]
    if threshold is not None and result.target is not None:
        scored = result.target.label
    is_own = len(classes) > 2 and threshold is None
    changes = [
        (i, x)
        for i, row in zip(places, result, strict=True)
        for x in (row.change, *row.alternatives)
    ]
    tables = job.pool.table.take(np.array(places)), changed_rows(job, changes)
    scores = {
        x: [map(_plain_score, prepared.numbers(x)(table)) for table in tables]
        for x in (classes if is_own else [scored])
    }
    by_class = {x: (list(before), list(after)) for x, (before, after) in scores.items()}
    rows, turns = [], count()
    for index, row in enumerate(result):
        before, after = by_class[row.label if is_own else scored]
        pairs = zip((row.change, *row.alternatives), turns, strict=False)
        change, *others = (replace(x, score=after[turn]) if x.values else x for x, turn in pairs)
        rows.append(replace(row, score=before[index], change=change, alternatives=tuple(others)))
    if classes and threshold is None and not is_own:
        vote = job.setting.ensemble.vote
        threshold = vote.cut_off.value if isinstance(vote, CutOffVote) else 0.5
        # A wrapper may cut something other than this probability.
        sides = (
            (x.score or 0) - threshold if x.label == scored else threshold - (x.score or 0)
            for x in rows
        )
        threshold = threshold if min(sides) >= 0 and 0 < threshold < 1 else None
    return replace(result, rows=tuple(rows), scored=None if is_own else scored, cut_off=threshold)


def _plain_score(number: float) -> float:
    """Without the digits that a model in single precision does not have."""
    return float(str(np.float32(number))) if np.float32(number) == number else float(number)

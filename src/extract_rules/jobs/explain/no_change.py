"""Who has no way out: a short rule for the rows, and a proof for every input if there is one."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from extract_rules.check.claims import Claim, UnconfirmedError
from extract_rules.jobs.explain.actions import FREE
from extract_rules.jobs.explain.job import Job
from extract_rules.jobs.explain.record import Explanation, NoChange
from extract_rules.jobs.rules.marked import rule_for
from extract_rules.logic.formulas import Term, dnf, negate
from extract_rules.logic.literals import Literal
from extract_rules.search.space.proving import counterexample
from extract_rules.trees.target import on_trees
from rule_solvers.clock import Clock

_PENALTY = 3.0


def no_change(job: Job, rows: Sequence[Explanation], clock: Clock) -> NoChange | None:
    """The rule is for the commonest decision among them. `rows` are the pool's, in order."""
    if not (labels := [x.label for x in rows if x.change.status == "none"]):
        return None
    label, pool = max(dict.fromkeys(labels), key=labels.count), job.pool
    among = [i for i, x in enumerate(rows) if x.label == label and x.change.status != "unknown"]
    marked = np.array([rows[index].change.status == "none" for index in among])
    # What a row has now in a free column does not matter to where it can get.
    free = [x for a in pool.attributes if a.action(job.actions).is_free for x in a.columns]
    if len(free) == len(pool.table.columns):
        return NoChange(len(labels))
    setting = replace(job.setting, rows=pool.table.take(pool.explained[among]))
    words = "no allowed change alters the decision"
    rule = rule_for(
        setting, marked, words, clock.share(0.5), exclude=free, cuts="data", penalty=_PENALTY
    )
    if rule is None or rule.coverage is None or rule.coverage.wrongly_covered:
        return NoChange(len(labels), rule)
    space = job.setting.assumptions.opened
    others = (x.name for x in job.setting.features if x.name in free and x.categories)
    space = replace(space, gaps=(*space.gaps, *free), others=(*space.others, *others))
    reached = dnf(_reached(term, job) for term in rule.terms or ())
    sought, inside = job.sought([x.label for x in job.decisions].index(label))
    with suppress(TimeoutError, UnconfirmedError):
        if job.is_provable and not space.unnamed:
            target = on_trees(job.decisions[sought])
            claim = (
                Claim(negate(reached), "left", target)
                if inside
                else Claim(reached, "right", target)
            )
            is_proved = counterexample(job.setting.under(space), claim, clock) is None
            return NoChange(len(labels), rule, is_proved)
    return NoChange(len(labels), rule)


def _reached(term: Term, job: Job) -> Term:
    """What is still true of an input that meets the term, after any allowed change."""

    def stays(literal: Literal) -> bool:
        action = (
            job.actions.get(literal.feature, FREE) if isinstance(literal.feature, str) else FREE
        )
        is_onward = not action.order and literal.op == {1: ">", -1: "<="}.get(action.way)
        return action.move == "fixed" or is_onward

    return tuple(filter(stays, term))

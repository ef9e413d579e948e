"""A bound for a huge table, from a sample that is searched meanwhile.

Merely to sort such a table and check its rule takes much of a short time limit. A rule for all the
rows is one for the sample too, so the sample's bound holds for the whole.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace

from extract_rules.logic.rule_record import RuleRecord
from extract_rules.problem.setting import Setting
from extract_rules.search.binning import RowProblem
from extract_rules.search.language import language_of
from extract_rules.search.question import Question
from extract_rules.search.rows.row_question import RowQuestion
from extract_rules.search.rows.strong import cheapest_cover
from extract_rules.trees.target import Target
from rule_solvers.clock import Clock
from rule_solvers.problem import NoCoverError

_HUGE_TABLE, _SAMPLE = 100_000, 30_000
_SHARE_BESIDE, _SHARE_BEFORE = 0.98, 0.3


def with_sample_bound(
    setting: Setting,
    question: Question,
    target: Target,
    clock: Clock,
    search: Callable[[], list[RuleRecord]],
) -> list[RuleRecord]:
    """What `search` finds. An exact rule on a huge table gets the better of two bounds."""
    is_exact = question.scope == "data" and question.kind == "strong" and not question.knee
    is_engine = question.form != "any" and question.method != "maxsat"
    if not (is_exact and is_engine and len(setting.rows or ()) >= _HUGE_TABLE):
        return search()
    on_rows = RowQuestion(setting, target, language_of(setting, question), weighs_errors=False)
    sample, stop, is_alone = (
        on_rows.sample(_SAMPLE, question.seed),
        threading.Event(),
        question.threads == 1,
    )
    seconds = clock.remaining * (_SHARE_BEFORE if is_alone else _SHARE_BESIDE)
    own = Clock(seconds, stop=stop, stops_early=clock.stops_early)
    with ThreadPoolExecutor(1) as pool, clock.interrupting(stop.set):
        bound = pool.submit(_bound_of, sample, question, own)
        try:
            wait([bound] * is_alone)
            return [_raised(x, bound.result()) if x.status == "feasible" else x for x in search()]
        finally:
            stop.set()


def _bound_of(sample: RowProblem, question: Question, clock: Clock) -> int:
    side = sample.complement() if question.form == "cnf" else sample
    with suppress(NoCoverError):
        if not len(side.boxes.clashes()[0]):
            return cheapest_cover(side, question, clock).bound
    return 0


def _raised(rule: RuleRecord, bound: int) -> RuleRecord:
    """A bound on the terms is one on the literals too, as no term of a rule with two is empty."""
    if bound <= (rule.objective.bound or 0):
        return rule
    return replace(
        rule,
        objective=replace(rule.objective, bound=bound),
        lower_bound=max(rule.lower_bound or 0, bound) if rule.size else rule.lower_bound,
        status="optimal" if bound == rule.objective.value else "feasible",
    )

"""Send a question to the search that answers it, and check what comes back."""

import time
from dataclasses import replace
from functools import partial

from extract_rules.check.results import check_result
from extract_rules.errors import InputError
from extract_rules.logic.rule_record import RuleRecord
from extract_rules.options import as_flags
from extract_rules.problem.setting import Setting
from extract_rules.search.finding import Finding
from extract_rules.search.finish import as_rule
from extract_rules.search.language import as_size_limit, check_limits
from extract_rules.search.question import Question
from extract_rules.search.rows.answer import answer_on_rows
from extract_rules.search.rows.sample_bound import with_sample_bound
from extract_rules.search.space.answer import answer_on_space
from extract_rules.trees.target import Target, on_trees
from rule_solvers.clock import Clock
from rule_solvers.warm_up import Part

SEARCH_LONGER = as_flags("To search longer, add `time_limit=120`.")


def find_rules(
    setting: Setting, question: Question, target: Target, clock: Clock
) -> list[RuleRecord]:
    """The checked rules for the target: one, or several for a ranking."""
    _check_rows(setting, question)
    check_limits(setting, question, target)
    search = partial(_checked_rules, setting, question, target, clock)
    return with_sample_bound(setting, question, target, clock, search)


def _checked_rules(
    setting: Setting, question: Question, target: Target, clock: Clock
) -> list[RuleRecord]:
    start = time.perf_counter()
    findings: list[Finding]
    prover = None
    if question.scope == "data":
        findings = answer_on_rows(setting, question, target, clock)
    else:
        asked = as_size_limit(question)
        findings, prover = answer_on_space(setting, asked, on_trees(target), clock)
    seconds = time.perf_counter() - start
    if (
        clock.stops_early
        and not question.knee
        and findings[-1].status == "feasible"
        and question.scope == "data"
    ):
        findings[-1] = replace(findings[-1], notes=(*findings[-1].notes, SEARCH_LONGER))
    rules = [as_rule(setting, question, target, finding, seconds) for finding in findings]
    return [check_result(setting, rule, target, clock, prover) for rule in rules]


def kernels_for(question: Question) -> list[Part]:
    """The compiled parts of the solvers that answer it."""
    if question.knee:
        return ["lists"]
    if question.scope == "data":
        return ["cover", "tradeoff"] if question.trades_size else ["cover"]
    if question.weak is None:
        return ["cover", "reach"]
    return ["reach", "terms", "sweep" if question.row is None else "selection"]


def _check_rows(setting: Setting, question: Question) -> None:
    if setting.rows is None:
        if question.scope == "data":
            raise InputError("`scope='data'` needs rows: add `data`")
        for name in ("row", "budget", "min_coverage"):
            if getattr(question, name) is not None:
                raise InputError(f"`{name}` needs rows: add `data`")
    elif question.row is not None and question.row >= len(setting.rows):
        last = len(setting.rows) - 1
        raise InputError(f"there is no row {question.row}: the rows are numbered 0 to {last}")

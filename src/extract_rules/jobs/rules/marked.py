"""A short rule for rows that another job has picked out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.jobs.compiling import compile_kernels
from extract_rules.jobs.rules.result import Rule
from extract_rules.logic.rule_record import Origin, RuleRecord, TargetName, rule_set
from extract_rules.problem.setting import Setting
from extract_rules.search.answer import find_rules, kernels_for
from extract_rules.search.question import Question
from extract_rules.trees.derived_targets import Answered
from extract_rules.wording import OR_MISSING, counted, percent
from extract_rules.writing.phrases import MARKED, RulePhraser
from extract_rules.writing.sentences import marks_missing
from rule_solvers.clock import Clock

_SHORT, _MOST_SECONDS = 6, 3.0


def rule_for(
    setting: Setting, marked: NDArray[np.bool_], words: str, clock: Clock, **asked: Any
) -> Rule | None:
    """`words` say what is true of the marked rows. None if no test tells them from the others."""
    if marked.all() or not marked.any():
        return None
    question = replace(Question(knee=True, budget=_SHORT), **asked)
    compile_kernels(kernels_for(question))
    assert setting.rows is not None
    target = Answered(lambda rows: marked[rows.columns[""]], np.asarray, "", judges_any_row=False)
    target.name = TargetName(words)
    # The search samples the rows, so each carries its number.
    columns = {**setting.rows.columns, "": np.arange(len(marked))}
    numbered = replace(setting, rows=replace(setting.rows, columns=columns, source=None))
    part = clock.share(min(1.0, _MOST_SECONDS / (clock.remaining or 1.0)))
    rule = find_rules(numbered, question, target, part)[0]
    rule = replace(rule, provenance=replace(rule.provenance, rows_hash=setting.rows_hash))
    features = tuple(replace(feature, as_seen=None) for feature in setting.features)
    return Rule._of(rule_set([rule], Origin((False, True), features))[0]) if rule.size else None


def rule_lines(rule: RuleRecord | None, opening: str, they: str) -> Iterator[str]:
    """The rule, and how many of the rows that fit it, and of the others, `they` are."""
    if rule is not None and rule.formula is not None and (seen := rule.coverage) is not None:
        yield f"{opening}: {RulePhraser(rule, MARKED).formula(rule.formula)}"
        if marks_missing(rule):
            yield f"    {OR_MISSING} Or the value is missing."
        fitting, others = seen.covered + seen.wrongly_covered, seen.class_rows - seen.covered
        yield (
            f"    {they}: {seen.covered:,} of the {counted(fitting, 'row')} that fit this "
            f"({percent(seen.precision)}), and {others:,} of the other {seen.rows - fitting:,}."
        )

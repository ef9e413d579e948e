"""Answer a question about every input that the theory allows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from extract_rules.check.proofs import Prover
from extract_rules.logic.literals import Linear
from extract_rules.logic.rule_record import Objective
from extract_rules.problem.setting import Setting
from extract_rules.problem.target_words import stated
from extract_rules.search.finding import Finding, impossible
from extract_rules.search.language import language_of
from extract_rules.search.question import Question
from extract_rules.search.space.budget import covering_on_space
from extract_rules.search.space.left import left_on_space, longest_on_space
from extract_rules.search.space.proving import prover_in
from extract_rules.search.space.right import ADVICE, right_on_space
from extract_rules.search.space.space_problem import SpaceProblems, space_problems
from extract_rules.search.space.strong import strong_on_space
from extract_rules.trees.target import TreeTarget
from rule_solvers.clock import Clock

_SEARCH_SHARE, _LEAST_SEARCH_SHARE = 0.88, 0.6
"""The rest is for replaying the proofs. A large model's replay takes longer."""
_SECONDS_PER_NODE = 3e-5
_LINEAR_NOTE = "Linear tests were related to one another in exact arithmetic, without rounding."


def answer_on_space(
    setting: Setting, question: Question, target: TreeTarget, clock: Clock
) -> tuple[list[Finding], Prover | None]:
    """The findings for the target, one or several for `top`, and what can prove them again."""
    if question.row is not None and setting.rows and not setting.mask(target)[question.row]:
        row = setting.rows.place(question.row)
        return [impossible(stated(target.name, "not", f" for row {row}."))], None
    # A named function may overflow on the far-flung inputs that are tried.
    with np.errstate(all="ignore"):
        try:
            exclude = language_of(setting, question).exclude
            both = space_problems(setting, target, question.seed, clock, exclude)
            replay = _SECONDS_PER_NODE * len(target.predictor.forest.nodes)
            share = max(_LEAST_SEARCH_SHARE, _SEARCH_SHARE - replay / max(clock.remaining, 1e-9))
            findings = _search(both, question, clock.share(share))
        except TimeoutError:
            objective = Objective(question.objective, "min", None, None)
            unknown = Finding(formula=None, status="unknown", objective=objective, notes=(ADVICE,))
            return [unknown], None
    if both.wide.space.derived_of(Linear):
        findings = [replace(found, notes=(*found.notes, _LINEAR_NOTE)) for found in findings]
    return findings, prover_in(lambda: both.wide)


def _search(both: SpaceProblems, question: Question, clock: Clock) -> list[Finding]:
    if question.trades_size:
        return [covering_on_space(both, question, clock)]
    if question.weak == "right":
        return right_on_space(both, question, clock)
    if question.weak is None:
        return [strong_on_space(both, question, clock)]
    is_longest = question.longest or question.min_size is not None
    return [(longest_on_space if is_longest else left_on_space)(both, question, clock)]

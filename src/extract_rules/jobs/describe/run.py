"""What to say of a model when nothing in particular is asked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from extract_rules.errors import InputError
from extract_rules.jobs.compare import run as compare
from extract_rules.jobs.compare.result import Comparison, Errors
from extract_rules.jobs.describe.options import DescribeArguments, Observing
from extract_rules.jobs.describe.result import Answer, Description, Reliance
from extract_rules.jobs.lists import run as lists
from extract_rules.jobs.options import Running
from extract_rules.jobs.rules import run as rules
from extract_rules.jobs.rules.first_answer import has_few_trees
from extract_rules.jobs.rules.result import RuleSet
from extract_rules.jobs.rules.searches import Progress
from extract_rules.jobs.scheduler import within
from extract_rules.logic.literals import Value, columns_of
from extract_rules.logic.table import Table
from extract_rules.options import takes
from extract_rules.problem.preparation import needs_a_range, prepare
from extract_rules.problem.setting import Setting
from extract_rules.problem.targets import Problem
from extract_rules.search.question import Question
from extract_rules.search.space.drawn_rows import why_no_rows
from extract_rules.trees.ensemble import LEAF

_ROWS_SHUFFLED, _COLUMNS_SHUFFLED, _COLUMNS_NAMED = 2000, 30, 5
_LEAST_RELIANCE = 0.005
_OF_A_STRONG_RULE = ("objective", "form", "method")


@takes(DescribeArguments)
def describe(
    model: Any = None, data: Any = None, *, label: Value | None = None, **options: Any
) -> Description:
    """The command's first answer: the model, what it leans on, and a short rule or list.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> rows = [[x, 0] for x in range(20)]
    >>> found = describe(DecisionTreeClassifier().fit(rows, ["low"] * 9 + ["high"] * 11), rows)
    >>> [x.column for x in found.leans_on], found.answer[0].size
    (['x0'], 1)
    """
    problem = prepare(model, data, options, needs_range=False, beside=[options.get("outcome")])
    return described(problem, _answer(problem, label, options, None))


def is_open_ended(options: Mapping[str, Any], *, has_rows: bool) -> bool:
    """Whether a strong rule of any size was asked for."""
    question = rules.question_in(options, has_rows=has_rows)
    others = ("max_size", "min_precision", "proof", "epsilon")
    return question.kind == "strong" and all(options.get(name) is None for name in others)


def first_answer(
    model: Any, data: Any, label: object, options: Mapping[str, Any], progress: Progress | None
) -> RuleSet | Description | Errors | Comparison:
    """An exact rule that can be read needs no introduction."""
    needs_range, beside = options.get("scope") is not None, [options.get("outcome")]
    problem = prepare(model, data, options, needs_range=needs_range, beside=beside)
    answer = _answer(problem, label, options, progress)
    if isinstance(answer, Errors | Comparison):
        return answer
    if isinstance(answer, RuleSet) and not any(
        x._stand_ins or x.scope == "typical" for x in answer
    ):
        return answer
    return described(problem, answer)


def _answer(
    problem: Problem, label: object, options: Mapping[str, Any], progress: Progress | None
) -> Answer:
    setting, classes, asked = problem.setting, problem.sources[0].classes, problem.targeting
    question = rules.question_in(options, has_rows=setting.rows is not None)
    is_whole = label is None and len(problem.sources) == 1 and asked.threshold is None
    is_plain = options.get("scope") is None and all(
        getattr(question, name) == getattr(Question, name) for name in _OF_A_STRONG_RULE
    )
    can_list = setting.rows is not None or not (why_no_rows(setting) or has_few_trees(setting))
    is_number = not classes and not asked.is_range
    outcome, seconds = Observing.among(options).outcome, Running.among(options).seconds
    is_compared = setting.rows is not None and is_plain and question.exclude is None
    is_compared &= all(options.get(x) is None for x in ("max_term_size", "min_support", "delta"))
    if outcome is not None and (asked.versus is None or not is_compared):
        raise InputError("`outcome` goes with `versus` and `data`: for one model, use `errors`")
    if is_compared and asked.errors is not None and (label is None or asked.threshold is not None):
        return within(seconds, partial(compare.errors, problem, label, options))
    is_both_ways = outcome is not None or label is None or asked.threshold is not None
    if is_compared and asked.versus is not None and not is_number and is_both_ways:
        return within(seconds, partial(compare.comparison, problem, label, options, outcome))
    if is_whole and is_plain and (is_number or (len(classes) > 2 and can_list)):
        return lists.answer(problem, None, options)
    if is_number:
        raise needs_a_range(asked)
    # An exact rule for a model's errors is mostly noise, and so is a short one fitted to it.
    return rules.answer(
        problem, question, label, options, progress, for_reading=asked.errors is None
    )


def described(problem: Problem, answer: Answer | None) -> Description:
    setting, ensemble = problem.setting, problem.setting.model.ensemble
    return Description(
        name=problem.model_name,
        trees=len(ensemble.trees),
        leaves=sum(int((tree.letter == LEAF).sum()) for tree in ensemble.trees),
        columns=len(ensemble.features),
        classes=tuple(problem.class_names.get(x, x) for x in problem.sources[0].classes),
        leans_on=_reliance(setting) if ensemble.trees and len(problem.sources) == 1 else (),
        has_rows=setting.rows is not None,
        answer=answer,
    )


def _reliance(setting: Setting) -> tuple[Reliance, ...]:
    """How much the answers move when a column is shuffled, for the columns that most trees read."""
    rows = setting.rows or next((second for _, second in setting.drawn.values()), None)
    if rows is None:
        return ()
    random, ensemble = np.random.default_rng(0), setting.ensemble
    rows = rows.take(random.permutation(len(rows))[:_ROWS_SHUFFLED])
    groups = {x: group.name for group in setting.assumptions.theory.one_hot for x in group.columns}
    counts = sum(
        np.bincount(t.letter + 1, t.samples + 1, len(ensemble.letters) + 1) for t in ensemble.trees
    )
    uses: Counter[str] = Counter()
    for letter, count in zip(ensemble.letters, np.asarray(counts)[1:].tolist(), strict=True):
        uses.update({groups.get(name, name): count for name in columns_of(letter.feature)})
    predictor, order = setting.predictor, random.permutation(len(rows))
    ask = predictor.on_rows if ensemble.classes else predictor.outputs
    before, found = ask(rows), []
    for name, _ in uses.most_common(_COLUMNS_SHUFFLED):
        moved = {x: column[order] for x, column in rows.columns.items() if groups.get(x, x) == name}
        after = ask(Table({**rows.columns, **moved}, len(rows)))
        if ensemble.classes:
            found.append(Reliance(name, float(np.mean(after != before))))
        else:
            found.append(Reliance(name, float(np.var(after - before) / (2 * np.var(before) or 1))))
    found.sort(key=lambda x: -x.share)
    return tuple(x for x in found[:_COLUMNS_NAMED] if x.share >= _LEAST_RELIANCE)

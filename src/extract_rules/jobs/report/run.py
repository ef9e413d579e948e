"""Run the jobs that the inputs call for, one after another."""

from __future__ import annotations

import hashlib
import os
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from extract_rules.errors import InputError, Interrupted
from extract_rules.jobs.audit import run as audits
from extract_rules.jobs.audit.options import Auditing
from extract_rules.jobs.compare import run as compare
from extract_rules.jobs.describe.run import described
from extract_rules.jobs.explain import run as explanations
from extract_rules.jobs.lists import run as lists
from extract_rules.jobs.lists.measure import trial
from extract_rules.jobs.lists.result import DecisionList
from extract_rules.jobs.options import Running
from extract_rules.jobs.report.options import ReportArguments
from extract_rules.jobs.report.result import TITLES, Failure, Report
from extract_rules.jobs.rules import run as rules
from extract_rules.jobs.rules.result import RuleSet
from extract_rules.jobs.scheduler import within
from extract_rules.jobs.verify.drift import Drift
from extract_rules.logic.literals import Value
from extract_rules.logic.measure import coverage
from extract_rules.logic.table import Table
from extract_rules.options import as_flags, flag, takes
from extract_rules.pac.holdout import set_aside
from extract_rules.problem.outputs import outputs_of
from extract_rules.problem.preparation import BESIDE, prepare
from extract_rules.problem.targets import Problem
from extract_rules.search.question import Question
from extract_rules.wording import reason
from extract_rules.writing.result import Result
from rule_solvers.clock import Clock

_LONGEST_RULE, _EXAMPLES = 12, 3
_FILES = ("model", "data", "holdout", "versus", "actions", "new", "theory", "names")


@takes(ReportArguments)
def report(model: Any, data: Any = None, *, label: Value | None = None, **options: Any) -> Report:
    """One page for a validation. Each section is another job's result, if its inputs are given.

    A section that fails is named in `failures`, and the rest are kept.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> rows = [[x, x % 2] for x in range(40)]
    >>> tree = DecisionTreeClassifier().fit(rows, [x > 19 for x, _ in rows])
    >>> found = report(tree, rows, ignores="x1")
    >>> list(found.sections), found.sections["audit"]
    (['model', 'rule', 'audit', 'examples'], <Audit: holds>)
    """
    options = {
        name: x
        for name, x in options.items()
        if x is not None and not (isinstance(x, tuple) and not x)
    }
    given, running = (
        {"model": model, "data": data, "label": label, **options},
        Running.among(options),
    )
    if any(isinstance(given.get(name), str) and given[name] == "-" for name in _FILES):
        raise InputError("a report reads its files more than once: save standard input to a file")
    if data is None and (
        name := next(filter(options.__contains__, ("outcome", "versus", "new")), None)
    ):
        raise InputError(f"`{name}` is compared on rows: add `data`")
    parts = _Sections(model, data, label, options)
    steps, clock, interrupted = dict(parts.steps()), Clock(running.seconds), False
    failures: dict[str, Failure] = {}
    for index, (name, step) in enumerate(steps.items()):
        if not running.stops_early:
            parts.options["time_limit"] = clock.remaining / (len(steps) - index)
        try:
            parts.found[name] = step()
        except KeyboardInterrupt:
            interrupted = True
            failures |= dict.fromkeys(list(steps)[index:], Failure("it was interrupted", "stopped"))
            break
        except InputError as error:
            failures[name] = Failure(as_flags(str(error)), "input")
        except Exception as error:
            failures[name] = Failure(f"{reason(error)}. This is a bug in extract-rules", "internal")
    found = Report(
        sections={name: parts.found[name] for name in TITLES if name in parts.found},
        failures=failures,
        title=options.get("title"),
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        command=_command(given),
        hashes=dict(_hashes(given, parts.problem)),
    )
    if interrupted:
        raise Interrupted(report=found)
    return found


@dataclass
class _Sections:
    model: Any
    data: Any
    label: object
    given: Mapping[str, Any]
    found: dict[str, Result] = field(default_factory=dict)

    def __post_init__(self) -> None:
        groups = self.given.get("groups", ())
        beside = [self.given.get("outcome"), *([groups] if isinstance(groups, str) else groups)]
        self.options = {
            **self.given,
            "versus": None,
            "title": None,
            BESIDE: list(filter(None, beside)),
        }
        self.problem = problem = prepare(self.model, self.data, self.options, needs_range=False)
        classes, cut = problem.sources[0].classes, problem.targeting
        self._decides = bool(classes) or cut.is_range
        self._is_list = not self._decides or (self.label is None and len(classes) > 2)
        self._class = None if self._is_list else problem.asked(self.label)[-1].label
        self._then: Table | None = None

    def steps(self) -> Iterator[tuple[str, Callable[[], Result]]]:
        """The rule comes first, since the model's section may use the rows that it draws."""
        yield "rule", self._rule
        yield "model", lambda: described(self.problem, None)
        if "outcome" in self.given:
            yield "errors", self._errors
        if "versus" in self.given:
            yield "versus", self._versus
        if any(x.name in self.given for x in Auditing.declared()):
            yield "audit", lambda: audits.run(self.model, self.data, self.label, self.options)
        if self.data is not None and (self._decides or "actions" in self.given):
            yield "examples", self._examples
        if "new" in self.given:
            yield "drift", self._drift

    def _rule(self) -> Result:
        problem, rows = self.problem, self.problem.setting.rows
        if rows is not None and "new" in self.given and "holdout" not in self.given:
            # The rows that chose a rule flatter it, so drift is measured against others.
            rows, aside = set_aside(rows, 0)
            problem, self._then = (
                replace(problem, setting=replace(problem.setting, rows=rows)),
                aside.rows,
            )
        if self._is_list:
            return lists.answer(problem, None, self.options)
        neighbours = rows is not None and problem.asked(self.label)[-1].judges_any_row
        question = Question(knee=True, budget=_LONGEST_RULE, neighbours=neighbours)
        label = self._class if problem.sources[0].classes else self.label
        return rules.answer(problem, question, label, self.options)

    def _errors(self) -> Result:
        options = {**self.options, "errors": self.given["outcome"]}
        problem = prepare(self.model, self.data, options, needs_range=False)
        rule = self.found.get("rule")
        terms = rule[0].terms or () if isinstance(rule, RuleSet) else ()
        if isinstance(rule, DecisionList) and not rule.classes:
            terms = tuple(case.term for case in rule.cases)
        seconds = Running.among(options).seconds
        return within(seconds, lambda x: compare.errors(problem, self.label, options, x, terms))

    def _versus(self) -> Result:
        options, outcome = (
            {**self.options, "versus": self.given["versus"]},
            self.given.get("outcome"),
        )
        problem = prepare(self.model, self.data, options, beside=[outcome])
        seconds = Running.among(options).seconds
        return within(
            seconds, lambda x: compare.comparison(problem, self.label, options, outcome, x)
        )

    def _examples(self) -> Result:
        options = {**self.options, "holdout": None, "to": self._class, "max_size": 4}
        return explanations.run(
            self.model, self.data, None, self.label, options, examples=_EXAMPLES
        )

    def _drift(self) -> Result:
        problem, rule = self.problem, self.found.get("rule")
        then = problem.read(self.given["holdout"]) if "holdout" in self.given else self._then
        if then is None or not (
            isinstance(rule, DecisionList) or (isinstance(rule, RuleSet) and rule[0].formula)
        ):
            raise InputError("there is no rule to follow over time")
        tables = then, problem.read(self.given["new"], "new row")
        if isinstance(rule, DecisionList):
            said, terms = outputs_of(problem, None).of, [case.term for case in rule.cases]
            answers = [case.answer for case in (*rule.cases, rule.otherwise)]
            old, new = (trial(terms, answers, x, said(x), rule.classes).cases for x in tables)
            return Drift.of_list(old, new, was_fitted=False)
        formula, target = rule[0].formula, problem.of_rule(rule[0])
        assert formula is not None
        before, now = (coverage(formula, "dnf", x, target.mask(x)) for x in tables)
        return Drift.of_rule(before, now, was_fitted=False)


def _command(given: Mapping[str, Any]) -> str:
    """What was given in memory is named by its type."""
    defaults, words = {x.name: x.default for x in ReportArguments.declared()}, []
    for name, value in given.items():
        for one in value if isinstance(value, list | tuple) else [value]:
            is_plain = isinstance(one, str | int | float | os.PathLike | np.generic)
            if one is not None and not (is_plain and one == defaults.get(name)):
                text = shlex.quote(str(one)) if is_plain else f"<{type(one).__name__}>"
                words += [flag(name)] * (name != "model") + [text] * (
                    one is not True or name == "label"
                )
    return " ".join(["extract-rules report", *words])


def _hashes(given: Mapping[str, Any], problem: Problem) -> Iterator[tuple[str, str]]:
    """Of each file, and of the trees and the rows as they were read."""
    for path in (given.get(name) for name in _FILES):
        if isinstance(path, str | os.PathLike) and os.path.isfile(path):  # noqa: PTH113
            with Path(path).open("rb") as file:
                yield str(path), f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
    read = {"the trees": problem.setting.model_hash, "the rows": problem.setting.rows_hash}
    yield from ((name, digest) for name, digest in read.items() if digest is not None)

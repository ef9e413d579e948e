"""The functions that extract rules.

`model` is a fitted estimator, a model file's path, or what `load_model` returned. `data` is a
DataFrame, an array or a table's path. With `data` a rule holds on those rows; without, on every
possible input. The options are the command's flags, with `n_jobs` for its jobs.
A regressor's range, a difference and errors need no `label`, and `predictions` needs no model.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from extract_rules.errors import InputError
from extract_rules.jobs.rules.options import ExtractArguments
from extract_rules.jobs.rules.result import Rule, RuleSet
from extract_rules.jobs.rules.run import run
from extract_rules.logic.literals import Value
from extract_rules.options import Option, takes
from extract_rules.search.question import AIMS, LIMITS, Question


def _with(*asked: str) -> tuple[Option, ...]:
    """The options that every rule has, and these of a `Question`."""
    kept = {"scope", "seed", "neighbours", *LIMITS, *asked}
    return ExtractArguments.declared(without={x.name for x in Question.declared()} - kept)


@takes(ExtractArguments)
def extract(
    model: Any = None, data: Any = None, *, label: Value | None = None, **options: Any
) -> RuleSet:
    """The rules of one class, or of each: everything that the command does.

    Ctrl-C raises `Interrupted`, which carries the best rules so far.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> rows = [[1], [2], [3], [4]]
    >>> tree = DecisionTreeClassifier().fit(rows, ["low", "low", "high", "high"])
    >>> extract(tree, rows)
    RuleSet(<Rule for 'high': strong, size 1, optimal>, <Rule for 'low': strong, size 1, optimal>)
    """
    return run(model, data, label, options)


@takes(ExtractArguments, _with("objective", "form", "method", "max_size"), "extract")
def strong_rule(
    model: Any = None, data: Any = None, *, label: Value | None = None, **options: Any
) -> Rule:
    """The smallest formula that is true exactly where the model predicts `label`.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> rows = [[1], [2], [3], [4]]
    >>> tree = DecisionTreeClassifier().fit(rows, ["out", "in", "in", "out"])
    >>> strong_rule(tree, rows, label="in")
    <Rule for 'in': strong, size 2, optimal>
    """
    if options.get("epsilon") is not None:
        raise InputError("a rule chosen by epsilon is not exact: call approximate_rule()")
    return _one(model, data, label, options)


@takes(
    ExtractArguments,
    _with("max_size", "budget", "row", "min_coverage", "weights", "balanced"),
    "extract",
)
def right_weak_rule(
    model: Any = None, data: Any = None, *, label: Value | None = None, **options: Any
) -> Rule:
    """The shortest conjunction under which the model always predicts `label`.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [3], [4]], ["out", "in", "in", "out"])
    >>> right_weak_rule(tree, label="out")
    <Rule for 'out': right, size 1, optimal>
    """
    return _one(model, data, label, {**options, "weak": "right"})


@takes(
    ExtractArguments,
    _with("budget", "min_fidelity", "min_size", "longest", "max_terms", "weights", "balanced"),
    "extract",
)
def left_weak_rule(
    model: Any = None, data: Any = None, *, label: Value | None = None, **options: Any
) -> Rule:
    """The tightest conjunction that holds wherever the model predicts `label`.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [3], [4]], ["out", "in", "in", "out"])
    >>> left_weak_rule(tree, label="in").size
    2
    """
    return _one(model, data, label, {**options, "weak": "left"})


@takes(ExtractArguments, _with("budget", "min_fidelity", *AIMS), "extract")
def approximate_rule(
    model: Any = None, data: Any = None, *, label: Value | None = None, **options: Any
) -> Rule:
    """The rule that agrees best within `budget` literals, or the smallest that agrees well enough.

    Well enough is `min_fidelity` on the rows, or a certified `epsilon` on new rows.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> rows = [[1], [2], [3], [4]]
    >>> tree = DecisionTreeClassifier().fit(rows, ["out", "in", "in", "out"])
    >>> approximate_rule(tree, rows, label="in", budget=1).coverage.fidelity
    0.75
    """
    if all(options.get(name) is None for name in ("budget", "min_fidelity", "epsilon")):
        raise InputError("approximate_rule() needs a target: pass budget, min_fidelity or epsilon")
    return _one(model, data, label, options)


@takes(ExtractArguments, _with("budget", "weak", *AIMS), "extract")
def frontier(
    model: Any = None, data: Any = None, *, label: Value | None = None, **options: Any
) -> RuleSet:
    """The best rule at each size, smallest first, up to `budget` literals if that is given.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> rows = [[1], [2], [3], [4]]
    >>> tree = DecisionTreeClassifier().fit(rows, ["out", "in", "in", "out"])
    >>> [(rule.size, rule.coverage.errors) for rule in frontier(tree, rows, label="in")][-2:]
    [(1, 1), (2, 0)]
    """
    return run(model, data, label, {**options, "frontier": True})


def _one(model: Any, data: Any, label: Value | None, options: Mapping[str, Any]) -> Rule:
    is_class = all(options.get(name) is None for name in ("above", "below", "versus", "errors"))
    if label is None and is_class:
        raise InputError("label cannot be None here: name a class, or call extract() for each")
    return run(model, data, label, options)[0]

"""The functions that extract rules.

`model` is a fitted estimator, a model file's path, or what `load_model` returned. `data` is a
DataFrame, an array or a table's path. With `data` a rule holds on those rows; without, on every
possible input. The options are the command's flags, with `n_jobs` for `--jobs`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Unpack

from extract_rules.api.extraction import run
from extract_rules.api.options import (
    ApproximateOptions,
    FrontierOptions,
    LeftOptions,
    Options,
    RightOptions,
    StrongOptions,
    check_names,
)
from extract_rules.api.results import Rule, RuleSet
from extract_rules.errors import InputError
from extract_rules.logic.literals import Value


def extract(
    model: Any, data: Any = None, *, label: Value | None = None, **options: Unpack[Options]
) -> RuleSet:
    """The rules of one class, or of each: everything that the command does.

    Ctrl-C raises `Interrupted`, which carries the best rules so far.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> rows = [[1], [2], [3], [4]]
    >>> tree = DecisionTreeClassifier().fit(rows, ["low", "low", "high", "high"])
    >>> extract(tree, rows)
    RuleSet(<Rule for 'high': strong, size 1, optimal>, <Rule for 'low': strong, size 1, optimal>)
    """
    check_names("extract", options, Options.__annotations__)
    return run(model, data, label, options)


def strong_rule(
    model: Any, data: Any = None, *, label: Value, **options: Unpack[StrongOptions]
) -> Rule:
    """The smallest formula that is true exactly where the model predicts `label`.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> rows = [[1], [2], [3], [4]]
    >>> tree = DecisionTreeClassifier().fit(rows, ["out", "in", "in", "out"])
    >>> strong_rule(tree, rows, label="in")
    <Rule for 'in': strong, size 2, optimal>
    """
    check_names("strong_rule", options, StrongOptions.__annotations__)
    if options.get("epsilon") is not None:
        raise InputError("a rule chosen by epsilon is not exact: call approximate_rule()")
    return _one(model, data, label, options)


def right_weak_rule(
    model: Any, data: Any = None, *, label: Value, **options: Unpack[RightOptions]
) -> Rule:
    """The shortest conjunction under which the model always predicts `label`.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [3], [4]], ["out", "in", "in", "out"])
    >>> right_weak_rule(tree, label="out")
    <Rule for 'out': right, size 1, optimal>
    """
    check_names("right_weak_rule", options, RightOptions.__annotations__)
    return _one(model, data, label, {**options, "weak": "right"})


def left_weak_rule(
    model: Any, data: Any = None, *, label: Value, **options: Unpack[LeftOptions]
) -> Rule:
    """The tightest conjunction that holds wherever the model predicts `label`.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [3], [4]], ["out", "in", "in", "out"])
    >>> left_weak_rule(tree, label="in").size
    2
    """
    check_names("left_weak_rule", options, LeftOptions.__annotations__)
    return _one(model, data, label, {**options, "weak": "left"})


def approximate_rule(
    model: Any, data: Any, *, label: Value, **options: Unpack[ApproximateOptions]
) -> Rule:
    """The rule that agrees best within `budget` literals, or the smallest that agrees well enough.

    Well enough is `min_fidelity` on the rows, or a certified `epsilon` on new rows.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> rows = [[1], [2], [3], [4]]
    >>> tree = DecisionTreeClassifier().fit(rows, ["out", "in", "in", "out"])
    >>> approximate_rule(tree, rows, label="in", budget=1).coverage.fidelity
    0.75
    """
    check_names("approximate_rule", options, ApproximateOptions.__annotations__)
    if all(options.get(name) is None for name in ("budget", "min_fidelity", "epsilon")):
        raise InputError("approximate_rule() needs a target: pass budget, min_fidelity or epsilon")
    return _one(model, data, label, options)


def frontier(
    model: Any, data: Any, *, label: Value | None = None, **options: Unpack[FrontierOptions]
) -> RuleSet:
    """The best rule at each size, smallest first, up to `budget` literals if that is given.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> rows = [[1], [2], [3], [4]]
    >>> tree = DecisionTreeClassifier().fit(rows, ["out", "in", "in", "out"])
    >>> [(rule.size, rule.coverage.errors) for rule in frontier(tree, rows, label="in")][-2:]
    [(1, 1), (2, 0)]
    """
    check_names("frontier", options, FrontierOptions.__annotations__)
    return run(model, data, label, {**options, "frontier": True})


def _one(model: Any, data: Any, label: Value | None, options: Mapping[str, Any]) -> Rule:
    if label is None:
        raise InputError("label cannot be None here: name a class, or call extract() for each")
    return run(model, data, label, options)[0]

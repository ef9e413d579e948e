"""Results to text and to files."""

from __future__ import annotations

import os
from typing import Any, Literal, TypeAlias

from extract_rules.files import name_of, read_json
from extract_rules.jobs.lists.result import DecisionList
from extract_rules.jobs.lists.stored import is_list, list_from_json
from extract_rules.jobs.rules.result import RuleSet, rules_from
from extract_rules.jobs.surrogate.result import PlainTree
from extract_rules.logic.functions import Functions
from extract_rules.output_files import write_atomically
from extract_rules.trees.model import Model
from extract_rules.writing.formats import (
    chosen_format,
)
from extract_rules.writing.result import Result, written
from extract_rules.writing.rule_json import read_rules

Format: TypeAlias = Literal["text", "json", "sql", "pandas", "latex", "html", "dot", "csv"]


def render(result: Result | Model, format: Format = "text") -> str:
    """Any result as text, json or html; rules also as sql, pandas or latex, and so on.

    Any single tree from `load_model` can be drawn too, as html or dot.
    Unlike `print`, this never shortens a long rule.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from extract_rules import strong_rule
    >>> rows = [[1], [2], [3], [4]]
    >>> tree = DecisionTreeClassifier().fit(rows, ["low", "low", "high", "high"])
    >>> print(render(strong_rule(tree, rows, label="high"), "sql"), end="")
    WHERE "x0" > 2
    """
    return written(_as_result(result), format)


def save(
    result: Result | Model,
    path: str | os.PathLike[str],
    *,
    format: Format | None = None,
) -> None:
    """Write `render`'s output atomically. The format defaults to the one that the name suggests.

    Only JSON can be loaded again: rules with `load_rules`, a surrogate with `load_model`.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from extract_rules import extract, load_rules
    >>> rules = extract(DecisionTreeClassifier().fit([[1], [2]], ["low", "high"]))
    >>> save(rules, "rules.json")
    >>> load_rules("rules.json") == rules
    True
    """
    known = _as_result(result)
    write_atomically(path, written(known, chosen_format(format, path, known._formats)))


def _as_result(given: object) -> Result:
    if isinstance(given, Result):
        return given
    return PlainTree(given) if isinstance(given, Model) else rules_from(given)


def load_rules(path: str | os.PathLike[str], *, functions: Functions | None = None) -> Any:
    """The `RuleSet` or the `DecisionList` in a JSON file that `save` or the command wrote.

    `functions` supplies any named functions that they use. `save` has an example.
    """
    return saved_rules(read_json(path), name_of(path), functions)


def saved_rules(document: Any, name: str, functions: Functions | None) -> RuleSet | DecisionList:
    if is_list(document):
        return DecisionList._of(list_from_json(document, name, functions))
    return RuleSet._of(read_rules(document, name, functions))

"""Results and models to text and to files, and back."""

from __future__ import annotations

import importlib
import os
from typing import Any, Literal, TypeAlias, cast

from extract_rules.api.surrogate import as_surrogate
from extract_rules.errors import InputError
from extract_rules.formats import rules as rule_file
from extract_rules.formats import trees as tree_file
from extract_rules.logic.explanations import Explained
from extract_rules.logic.functions import Functions
from extract_rules.logic.rules import Rule, RuleSet, as_rule_set
from extract_rules.models import importing
from extract_rules.models.given_names import Names, with_given_names
from extract_rules.report import text
from extract_rules.report.formats import (
    EXPLANATION_FORMATS,
    RULE_FORMATS,
    TREE_FORMATS,
    chosen_format,
)
from extract_rules.trees.model import Model
from extract_rules.writing import write_atomically

Format: TypeAlias = Literal["text", "json", "sql", "pandas", "latex", "html", "dot", "csv"]

_RULE_WRITERS = {"json": "formats.rules", "pandas": "report.pandas_expression"}


def render(result: Rule | RuleSet | Model | Explained, format: Format = "text") -> str:
    """Rules as text, json, sql, pandas, latex or html; a surrogate as text, json, html or dot.

    Explanations are written as text, json, csv or html.
    Any other single tree from `load_model` can be drawn too, as html or dot.
    Unlike `print`, this never shortens a long rule.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from extract_rules import strong_rule
    >>> rows = [[1], [2], [3], [4]]
    >>> tree = DecisionTreeClassifier().fit(rows, ["low", "low", "high", "high"])
    >>> print(render(strong_rule(tree, rows, label="high"), "sql"), end="")
    WHERE "x0" > 2
    """
    if isinstance(result, Explained):
        from extract_rules.api.explanations import render_explanations

        return render_explanations(result, format)
    if isinstance(result, Model):
        return render_tree(result, format)
    return render_rules(rules_from(result), format)


def save(
    result: Rule | RuleSet | Model | Explained,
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
    offered = TREE_FORMATS if isinstance(result, Model) else RULE_FORMATS
    chosen = chosen_format(
        format, path, EXPLANATION_FORMATS if isinstance(result, Explained) else offered
    )
    write_atomically(path, render(result, cast(Format, chosen)))


def load_rules(path: str | os.PathLike[str], *, functions: Functions | None = None) -> RuleSet:
    """The rules in a JSON file that `save` or the command wrote; `save` has an example.

    `functions` supplies any named functions that they use.
    """
    return rule_file.load_rules(path, functions)


def load_model(source: Any, *, trust: bool = False, names: Names | None = None) -> Model:
    """Read a tree model, and check the result against the model's own `predict`.

    `source` is a fitted classifier, or the path of a pickle, joblib, skops, XGBoost, LightGBM,
    CatBoost, ONNX or tree file. A file that names anything outside the allow-list is refused unless
    `trust` is set, which lets it run any code. A certified tree's file gives its `Surrogate`.

    `names` lists the columns in the model's order, or is a dictionary from each to its categories
    in the order of their codes (None for numbers), or a file of either, or XGBoost's feature map.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> load_model(DecisionTreeClassifier().fit([[1], [2]], ["low", "high"]))
    <Model: 1 trees, 1 features, classes ['high', 'low']>
    """
    named = with_given_names(importing.open_model(source, trust=trust), names)
    return as_surrogate(importing.load_model(named))


def rules_from(source: object) -> RuleSet:
    """A rule, a set of rules, or the path of their JSON file, as a set of rules."""
    if isinstance(source, str | os.PathLike):
        return load_rules(source)
    if isinstance(source, Rule | RuleSet):
        return as_rule_set(source)
    raise InputError(
        f"a {type(source).__name__} is not a rule: pass a Rule, a RuleSet or their JSON file"
    )


def render_rules(rules: RuleSet, format: str, *, complete: bool = True) -> str:
    if format not in RULE_FORMATS:
        raise InputError(f"rules cannot be written as {format!r}: use {', '.join(RULE_FORMATS)}")
    if format == "text":
        return text.render(rules, complete=complete)
    writer = _RULE_WRITERS.get(format, f"report.{format}")
    return str(importlib.import_module(f"extract_rules.{writer}").render(rules))


def render_tree(model: Model, format: str, *, complete: bool = True) -> str:
    from extract_rules.report import graphviz, html, tree_sketch, tree_text

    known = TREE_FORMATS if model.written_trees else ("html", "dot")
    if format not in known:
        raise InputError(f"this model cannot be written as {format!r}: use {', '.join(known)}")
    if format == "text":
        return tree_text.render(model, complete=complete)
    if format == "json":
        return tree_file.render(model)
    return html.tree_page(model) if format == "html" else graphviz.render(tree_sketch.sketch(model))

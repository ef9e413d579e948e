"""The learned tree that users hold."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.jobs.surrogate import page, text
from extract_rules.logic.certificates import Certificate
from extract_rules.logic.formulas import And, Formula
from extract_rules.logic.precedence import Precedence, Ruling
from extract_rules.logic.rule_record import RuleSetRecord, bare_rule
from extract_rules.logic.space import Assumptions
from extract_rules.models import importing
from extract_rules.models.files import tree_file
from extract_rules.models.given_names import Names, with_given_names
from extract_rules.tables.reading import read_table
from extract_rules.trees.decision import Leaf, majority, size_of
from extract_rules.trees.model import Model
from extract_rules.writing import graphviz, sql
from extract_rules.writing.formats import (
    TREE_FORMATS,
)
from extract_rules.writing.markup import Content
from extract_rules.writing.phrases import Phraser
from extract_rules.writing.result import Result
from extract_rules.writing.tree_sketch import sketch


class _Tree(Result):
    _formats: ClassVar[tuple[str, ...]] = TREE_FORMATS

    @property
    @abstractmethod
    def _model(self) -> Model: ...

    def to_json(self) -> str:
        """The text of a tree file, which `load_model` reads."""
        return tree_file.render(self._written)

    def _text(self, *, complete: bool) -> str:
        return text.render(self._written, complete=complete)

    def _records(self) -> list[dict[str, Any]]:
        model = self._written
        phraser = Phraser(model.theory.one_hot)
        return [
            {"tree": number, "node": index, "test": None, "yes": None, "no": None, "class": None}
            | (
                {"class": node.label}
                if isinstance(node, Leaf)
                else {"test": phraser.formula(node.test), "yes": node.yes, "no": node.no}
            )
            for number, tree in enumerate(model.written_trees)
            for index, node in enumerate(tree)
        ]

    def _title(self) -> str:
        return "Decision tree"

    def _sections(self, *, complete: bool) -> Content:
        return page.sections(self._model)

    def _repr_html_(self) -> str | None:
        return None if len(self._model.written_trees) > 1 else super()._repr_html_()

    def _as(self, format: str) -> str:
        if format == "sql":
            return _as_sql(self._written)
        return graphviz.render(sketch(self._model)) if format == "dot" else super()._as(format)

    @property
    def _written(self) -> Model:
        if not self._model.written_trees:
            raise InputError("a model that was fitted elsewhere can only be drawn: use html or dot")
        return self._model


@dataclass(frozen=True)
class PlainTree(_Tree):
    """A loaded model that is no surrogate, to be written."""

    model: Model

    @property
    def _model(self) -> Model:
        return self.model


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Surrogate(Model, _Tree):
    """A tree or forest that stands in for a black box. Print it, save it, or pass it as a model."""

    certificate: Certificate
    queries: int
    """How many distinct inputs the black box was asked about."""

    @property
    def size(self) -> int:
        """The number of splits, over all of the trees."""
        return sum(map(size_of, self.written_trees))

    def predict(self, rows: Any) -> NDArray[Any]:
        """The surrogate's class for each row."""
        classes, table = self.ensemble.classes, read_table(rows, self.ensemble.features)
        labels = np.array(classes, dtype=None if len(set(map(type, classes))) == 1 else object)
        return labels[majority(self.written_trees, classes, table)]

    @property
    def _model(self) -> Model:
        return self

    def __repr__(self) -> str:
        verdict = "certified" if self.certificate.certified else "not certified"
        return f"<Surrogate: {self.size} splits, {self.queries} queries, {verdict}>"

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The first release pickled the written trees inside a record of their file.
        if (file := state.pop("_file", None)) is not None:
            state |= {"written_trees": file.trees, "extra_letters": file.letters}
        vars(self).update(state)


def _as_sql(model: Model) -> str:
    """Once a test's yes side is written, what follows need not repeat that it failed."""
    if len(model.written_trees) > 1:
        raise InputError(
            "only a single tree can be written as SQL: for a forest, use `extract-rules list`"
        )
    tree, cases = model.written_trees[0], []
    pending: list[tuple[int, tuple[Formula, ...]]] = [(0, ())]
    while pending:
        index, passed = pending.pop()
        if isinstance(node := tree[index], Leaf):
            cases.append(Ruling(And(passed), node.label))
        else:
            pending += [(node.no, passed), (node.yes, (*passed, node.test))]
    rule = bare_rule(And(()), assumptions=Assumptions(theory=model.theory))
    rules = RuleSetRecord((rule,), model.ensemble.classes, model.ensemble.features)
    return sql.cases(Precedence(tuple(cases[:-1]), cases[-1].label), rules)


def as_surrogate(model: Model) -> Model:
    """The model as a `Surrogate`, if it has a certificate, earned or not."""
    surrogacy = model.surrogacy
    if isinstance(model, Surrogate) or surrogacy is None or surrogacy.certificate is None:
        return model
    values = {field.name: getattr(model, field.name) for field in fields(Model)}
    return Surrogate(**values, certificate=surrogacy.certificate, queries=len(surrogacy.examples))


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

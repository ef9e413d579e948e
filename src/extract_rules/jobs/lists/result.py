"""The decision list that users hold."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from extract_rules.jobs.lists import page, stored, text
from extract_rules.jobs.lists.record import ListRecord, as_rules, owners, precedence_of
from extract_rules.logic.formulas import And
from extract_rules.logic.table import holds
from extract_rules.problem.rule_rows import read_rows
from extract_rules.writing import page_parts, pandas_expression, sql
from extract_rules.writing.formats import LIST_FORMATS
from extract_rules.writing.markup import Content
from extract_rules.writing.phrases import RulePhraser
from extract_rules.writing.result import Result

_CODE = {"sql": sql.cases, "pandas": pandas_expression.cases}


@dataclass(frozen=True, kw_only=True, repr=False)
class DecisionList(ListRecord, Result):
    """The first of the `cases` that holds gives its `answer`. `otherwise` takes the rest."""

    _formats: ClassVar[tuple[str, ...]] = LIST_FORMATS

    @classmethod
    def _of(cls, record: ListRecord) -> DecisionList:
        values = {field.name: getattr(record, field.name) for field in fields(ListRecord)}
        values["frontier"] = tuple(map(cls._of, record.frontier))
        return cls(**values)

    def predict(self, rows: Any) -> NDArray[Any]:
        """The answer for each row. One that does not meet the list's `where` gets None."""
        answers = [case.answer for case in (*self.cases, self.otherwise)]
        is_plain = len(set(map(type, answers))) == 1 and self.assumptions.where is None
        return np.array([*answers, *[None] * (not is_plain)], dtype=None if is_plain else object)[
            self._taken(rows)
        ]

    def _taken(self, data: Any) -> NDArray[np.intp]:
        """The case that takes each row, or -1."""
        rows, where = read_rows(as_rules(self), data), self.assumptions.where
        taken = owners([case.term for case in self.cases], rows)
        return taken if where is None else np.where(holds(where.formula, rows), taken, -1)

    def to_json(self) -> str:
        """The text of a list file, which `load_rules` reads."""
        return stored.render(self)

    def __repr__(self) -> str:
        return f"<DecisionList: size {self.size}, loss {self.loss:.3g}, {self.status}>"

    def _text(self, *, complete: bool) -> str:
        return text.render(self, complete=complete)

    def _records(self) -> list[dict[str, Any]]:
        phraser = RulePhraser(as_rules(self)[0], any_rows=True)
        unused = ("low", "high") if self.classes else ("agreeing",)
        return [
            {name: x for name, x in vars(case).items() if name not in unused}
            | {"term": phraser.formula(And(case.term)) if case.term else "otherwise"}
            for case in (*self.cases, self.otherwise)
        ]

    def _title(self) -> str:
        return self._origin.title or f"What the {self.provenance.explains} predicts"

    def _sections(self, *, complete: bool) -> Content:
        return page.sections(self)

    def _page_body(self) -> Content:
        return [super()._page_body(), page_parts.record(self.provenance)]

    def _as(self, format: str) -> str:
        if format in _CODE:
            return _CODE[format](precedence_of(self), as_rules(self))
        return super()._as(format)

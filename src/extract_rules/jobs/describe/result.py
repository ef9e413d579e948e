"""The description that users hold."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

from extract_rules.documents import dumps
from extract_rules.jobs.compare.result import Comparison, Errors
from extract_rules.jobs.lists.result import DecisionList
from extract_rules.jobs.rules.result import RuleSet
from extract_rules.logic.literals import Value
from extract_rules.options import flag
from extract_rules.wording import counted, name_text, percent, printable, value_text
from extract_rules.writing.markup import Content, tag
from extract_rules.writing.result import Result

FORMAT = "extract-rules-description/1"
_CLASSES_NAMED = 6
Answer: TypeAlias = RuleSet | DecisionList | Errors | Comparison


@dataclass(frozen=True)
class Reliance:
    """Shuffling the column changes this share of the classes, or of the predictions' variance."""

    column: str
    share: float


@dataclass(frozen=True, kw_only=True, repr=False)
class Description(Result):
    """What `describe` returns. `answer` is a rule, a list, or a comparison."""

    name: str | None
    trees: int
    """0 for a model that is only asked."""
    leaves: int
    columns: int
    classes: tuple[Value, ...]
    leans_on: tuple[Reliance, ...]
    has_rows: bool
    """If not, `leans_on` is estimated from drawn rows."""
    answer: Answer | None
    """None in a report, whose other sections answer."""

    def to_json(self) -> str:
        facts = {field.name: getattr(self, field.name) for field in fields(self)}
        answer = None if self.answer is None else json.loads(self.answer.to_json())
        return dumps({"format": FORMAT, **facts, "answer": answer})

    def __repr__(self) -> str:
        return str(self)

    def _text(self, *, complete: bool) -> str:
        if self.answer is None:
            return "\n".join(self.opening()) + "\n"
        width = max(len(purpose) for purpose, _ in self._next())
        steps = (f"  {purpose:<{width}}   {command}" for purpose, command in self._next())
        answer = self.answer._text(complete=complete)
        return "\n".join([*self.opening(), "", answer, "Next:", *steps]) + "\n"

    def _records(self) -> list[dict[str, Any]]:
        return [vars(x) for x in self.leans_on] if self.answer is None else self.answer._records()

    def _title(self) -> str:
        return "The model" if self.answer is None else self.answer._title()

    def _sections(self, *, complete: bool) -> Content:
        answer = None if self.answer is None else self.answer._sections(complete=complete)
        return [(tag("p", line) for line in self.opening()), answer]

    def _page_body(self) -> Content:
        answer = None if self.answer is None else self.answer._page_body()
        return [(tag("p", line) for line in self.opening()), answer]

    def opening(self) -> Iterator[str]:
        trees = f"{counted(self.trees, 'tree')} over " if self.trees else ""
        says = f"one of {len(self.classes):,} classes" if self.classes else "a number"
        if 1 < len(self.classes) <= _CLASSES_NAMED:
            *others, last = map(value_text, self.classes)
            says = f"{', '.join(others)} or {last}"
        yield printable(
            f"{self.name or 'The model'}: {trees}{counted(self.columns, 'column')}. It predicts "
            f"{says}."
        )
        if self.leans_on:
            columns = ", ".join(
                f"{name_text(x.column)} {percent(x.share, 0)}" for x in self.leans_on
            )
            what = "of its answers that change" if self.classes else "of its variance that moves"
            yield f"It leans most on: {columns}."
            estimated = "" if self.has_rows else ", as estimated"
            yield f"That is the share {what} when the column is shuffled{estimated}."

    def _next(self) -> list[tuple[str, str]]:
        model = printable(shlex.quote(self.name)) if self.name else "MODEL"
        rows = f"{model} {flag('data')} ROWS"
        about = f"{flag('label')} LABEL" if self.classes else f"{flag('above')} NUMBER"
        if isinstance(self.answer, RuleSet) and self.answer[0].target is None:
            about = f"{flag('label')} {printable(shlex.quote(str(self.answer[-1].label)))}"
        first = ("measure it on your rows", f"extract-rules {rows}")
        if self.has_rows:
            first = ("test it on new rows", f"extract-rules {rows} {flag('holdout')} NEW")
        return [
            first,
            ("a rule that is proved", f"extract-rules {model} {about} {flag('weak')} right"),
            ("a reason for each row", f"extract-rules explain {model} ROWS"),
        ]

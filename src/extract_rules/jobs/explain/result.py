"""The explanations that users hold."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from extract_rules.jobs.explain import page, stored, text
from extract_rules.jobs.explain.record import Explanation, ExplanationsRecord
from extract_rules.writing import page_parts
from extract_rules.writing.formats import EXPLANATION_FORMATS
from extract_rules.writing.markup import Content
from extract_rules.writing.result import Result
from extract_rules.writing.spreadsheet import as_csv

if TYPE_CHECKING:
    import pandas as pd

_ROWS_PRINTED = 20


@dataclass(frozen=True, kw_only=True, repr=False)
class Explanations(ExplanationsRecord, Result):
    """What `explain` returns: a sequence with a `row`, `label`, `reason` and `change` in each."""

    _formats: ClassVar[tuple[str, ...]] = EXPLANATION_FORMATS

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Explanation]:
        return iter(self.rows)

    def __getitem__(self, index: int) -> Explanation:
        return self.rows[index]

    def __repr__(self) -> str:
        return self._text(complete=False).rstrip("\n")

    def to_json(self) -> str:
        return stored.render(self)

    def to_frame(self) -> pd.DataFrame:
        """A line for each row, indexed as the frame that was explained, or else by its number."""
        import pandas as pd

        frame = pd.DataFrame(self._records(), columns=text.COLUMNS, dtype=object)
        frame = frame.astype(text.COLUMN_TYPES).infer_objects().set_index("row")
        is_named = any(row.id is not None for row in self.rows)
        return frame.set_axis([row.id for row in self.rows]) if is_named else frame

    def _text(self, *, complete: bool) -> str:
        return text.as_text(self, None if complete else _ROWS_PRINTED)

    def _records(self) -> list[dict[str, Any]]:
        return [dict(zip(text.COLUMNS, line, strict=True)) for line in text.records(self)]

    def _title(self) -> str:
        return self.title or "Reasons and changes"

    def _sections(self, *, complete: bool) -> Content:
        return page.sections(self, None if complete else _ROWS_PRINTED)

    def _page_body(self) -> Content:
        return [super()._page_body(), page_parts.record(self.provenance)]

    def _as(self, format: str) -> str:
        return as_csv(text.COLUMNS, text.records(self)) if format == "csv" else super()._as(format)

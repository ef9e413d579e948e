"""What every result can do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from extract_rules.errors import InputError
from extract_rules.writing import page_parts
from extract_rules.writing.console import for_console
from extract_rules.writing.formats import USUAL_FORMATS
from extract_rules.writing.markup import Content

if TYPE_CHECKING:
    import pandas as pd


class Result(ABC):
    """It prints, shows itself in a notebook, and is taken by `render` and `save`."""

    _formats: ClassVar[tuple[str, ...]] = USUAL_FORMATS

    def to_text(self) -> str:
        """The text in full, where `print` may shorten it."""
        return self._text(complete=True)

    @abstractmethod
    def to_json(self) -> str: ...

    def to_frame(self) -> pd.DataFrame:
        """A line for each of the result's parts."""
        import pandas as pd

        return pd.DataFrame(self._records())

    def to_html(self) -> str:
        """One self-contained page."""
        return page_parts.page(self._title(), self._page_body())

    def __str__(self) -> str:
        return for_console(self._text(complete=False).rstrip("\n"))

    def _repr_html_(self) -> str | None:
        return page_parts.styled(self._sections(complete=False))

    @abstractmethod
    def _text(self, *, complete: bool) -> str: ...

    @abstractmethod
    def _records(self) -> list[dict[str, Any]]: ...

    @abstractmethod
    def _title(self) -> str: ...

    @abstractmethod
    def _sections(self, *, complete: bool) -> Content:
        """What a notebook shows, and a larger page includes."""

    def _page_body(self) -> Content:
        return self._sections(complete=True)

    def _as(self, format: str) -> str:
        """Results with further formats add them here."""
        return {"json": self.to_json, "html": self.to_html}[format]()


def written(result: Result, format: str, *, complete: bool = True) -> str:
    if format not in result._formats:
        raise InputError(
            f"{type(result).__name__} cannot be written as {format!r}: use "
            f"{', '.join(result._formats)}"
        )
    return result._text(complete=complete) if format == "text" else result._as(format)

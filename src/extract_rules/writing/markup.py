"""Build HTML and SVG so that whatever is not made here is escaped, control characters too."""

import re
from collections.abc import Iterable
from typing import TypeAlias

import htpy
from markupsafe import Markup, escape

from extract_rules.wording import printable

Content: TypeAlias = "str | Iterable[Content] | None"

_LETTER = r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_RIGHT_TO_LEFT = re.compile(rf"{_LETTER}+(?:[ _-]+{_LETTER}+)*")
_TEXT_ONLY = ("title", "text", "tspan", "desc", "bdi")


def markup(content: Content, *, isolates: bool = True) -> Markup:
    if isinstance(content, Markup):
        return content
    if isinstance(content, str):
        text = escape(printable(content))
        # A browser would mirror the comparison that follows a right-to-left name.
        return Markup(_RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", str(text))) if isolates else text
    return Markup().join(markup(part, isolates=isolates) for part in content or ())


def tag(name: str, *content: Content, **attributes: str | float | None) -> Markup:
    """An element. Write `class_` for `class`, and `aria_label` for `aria-label`."""
    texts = {
        key: printable(value) if isinstance(value, str) else f"{round(value, 1):g}"
        for key, value in attributes.items()
        if value is not None
    }
    return Markup(htpy.Element(name)(**texts)[markup(content, isolates=name not in _TEXT_ONLY)])

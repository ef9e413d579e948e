"""Build HTML and SVG so that whatever is not made here is escaped, control characters too."""

from collections.abc import Iterable
from typing import TypeAlias

import htpy
from markupsafe import Markup, escape

from extract_rules.wording import printable

Content: TypeAlias = "str | Iterable[Content] | None"


def markup(content: Content) -> Markup:
    if isinstance(content, str):
        return content if isinstance(content, Markup) else escape(printable(content))
    return Markup().join(map(markup, content or ()))


def tag(name: str, *content: Content, **attributes: str | float | None) -> Markup:
    """An element. Write `class_` for `class`, and `aria_label` for `aria-label`."""
    texts = {
        key: printable(value) if isinstance(value, str) else f"{round(value, 1):g}"
        for key, value in attributes.items()
        if value is not None
    }
    return Markup(htpy.Element(name)(**texts)[markup(content)])

"""The options of `probe`. The command imports this, so it must stay light."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from extract_rules.errors import InputError
from extract_rules.options import SHARE, SWITCH, TEXT, Options, option, whole


@dataclass(frozen=True, kw_only=True)
class Probing(Options):
    study: Any = option(
        TEXT,
        None,
        "A TOML file with templates, slots and class words.",
        "FILE",
        shown_default="gender by occupation",
    )
    data: Any = option(TEXT, None, "Your own sentences, with columns that describe them.", "FILE")
    text: str | None = option(TEXT, None, "The column of `data` that has the sentences.", "COLUMN")
    words: bool = option(SWITCH, default=False, help="Rules may also test a sentence's words.")
    budget: int | None = option(whole(0), None, "With `data`: at most Q literals.", "Q")
    versus: str | None = option(TEXT, None, "Where this other model answers differently.", "OTHER")
    label: str | None = option(TEXT, None, "Only this class, which `threshold` is for.", "LABEL")
    threshold: float | None = option(SHARE, None, "The class needs this probability.", "P")
    answers: str | None = option(
        TEXT, None, "Save each input and its probabilities as CSV.", "FILE"
    )
    device: str = option(TEXT, "cpu", "Such as cuda or mps.", "NAME")
    cache: str | None = option(TEXT, None, "Where answers are kept between runs.", "FOLDER")
    no_cache: bool = option(SWITCH, default=False, help="Neither read nor keep answers on disk.")
    rules: str | None = option(TEXT, None, "Save the rules too, as to rules.json.", "FILE")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.data is None) != (self.text is None):
            raise InputError("`data` and `text` go together: give the file, and its column of text")
        if self.data is None and (self.words or self.budget is not None):
            raise InputError("`words` and `budget` are for your own sentences: add `data`")
        if self.versus is not None and self.label is not None and self.threshold is None:
            raise InputError("`versus` shows every direction: leave out `label`")

"""The columns that an option names."""

import difflib
from collections.abc import Sequence

from extract_rules.errors import InputError
from extract_rules.problem.setting import Setting
from extract_rules.tables.one_hot import dummies_named
from extract_rules.wording import listed, quoted


def known_names(setting: Setting) -> dict[str, tuple[str, ...]]:
    """The columns that the name of each column, and of each dummy group, stands for."""
    groups = {group.name: group.columns for group in setting.assumptions.theory.one_hot}
    names = groups | {feature.name: (feature.name,) for feature in setting.features}
    # A header with a space after each comma gives names that nobody would type so.
    return {name.strip(): columns for name, columns in names.items()} | names


def split_names(setting: Setting, texts: Sequence[str]) -> tuple[str, ...]:
    """Commas separate names, unless the whole text is one."""
    known = known_names(setting)
    parts = ([x] if x in known else filter(None, map(str.strip, x.split(","))) for x in texts)
    return tuple(dict.fromkeys(name for names in parts for name in names))


def named_columns(
    setting: Setting, names: str | Sequence[str] | None, option: str
) -> tuple[str, ...]:
    """The columns that an option names. An attribute stands for all of its dummies."""
    known, groups = known_names(setting), setting.assumptions.theory.one_hot
    found: set[str] = set()
    for name in split_names(setting, [names] if isinstance(names, str) else names or ()):
        own = set(known.get(name, ()))
        # Groups may have been guessed, and no dummy that they miss may be left out.
        if own != {name} and all(x.name != name or x.source == "guess" for x in groups):
            own.update(dummies_named(name, setting.features, setting.rows))
        if not own:
            close = difflib.get_close_matches(name, known, n=1)
            remedy = f"did you mean {quoted(close[0])}?" if close else f"use {listed(known)}"
            raise InputError(f"`{option}`: the model reads no column {quoted(name)}: {remedy}")
        found |= own
    return tuple(feature.name for feature in setting.features if feature.name in found)

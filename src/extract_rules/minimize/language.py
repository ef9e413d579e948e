"""The user's limits: checked against the model and the rows, and put into words."""

import difflib
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from extract_rules.errors import InputError
from extract_rules.logic.language import Language
from extract_rules.logic.theory import Theory
from extract_rules.minimize.question import Question
from extract_rules.tables.one_hot import dummies_named
from extract_rules.trees.setting import Setting
from extract_rules.trees.target import Target
from extract_rules.wording import counted, listed, name_text, quoted

_Number = TypeVar("_Number", int, float)


def language_of(setting: Setting, question: Question) -> Language:
    """The limits that the question sets, with each excluded group spelt out as its columns."""
    return Language(
        exclude=named_columns(setting, question.exclude, "exclude"),
        cuts=question.cuts,
        max_term_size=_plain(int, question.max_term_size),
        min_support=_plain(int, question.min_support),
        weights=question.weights,
        balanced=bool(question.balanced),
        min_precision=_plain(float, question.min_precision),
        neighbours=bool(question.neighbours),
    )


def as_size_limit(question: Question) -> Question:
    """For a rule of one term, a limit on the term is a limit on the size."""
    limits = [x for x in (question.max_size, question.max_term_size) if x is not None]
    return replace(question, max_size=min(limits, default=None))


def _plain(kind: type[_Number], number: float | None) -> _Number | None:
    """NumPy's numbers cannot be saved as JSON."""
    return None if number is None else kind(number)


def check_limits(setting: Setting, question: Question, target: Target) -> None:
    """Refuse what only the rows, the target or the final question can show to be impossible."""
    if question.min_precision is not None and question.budget is None and not question.frontier:
        raise InputError("`min_precision` needs a size to work within: add `budget` or `frontier`")
    if question.neighbours and not target.judges_any_row:
        raise InputError("`neighbours` needs a model to ask, and only these rows have an answer")
    rows = len(setting.rows or ())
    if (question.min_support or 0) > rows:
        raise InputError(f"`min_support` is more than the {counted(rows, 'row')}: lower it")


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


def limit_notes(language: Language, question: Question, theory: Theory) -> tuple[str, ...]:
    """The sentences without which "optimal" or "none" would claim too much."""
    limits = []
    if language.exclude:
        whole = (x for x in theory.one_hot if set(x.columns) <= set(language.exclude))
        group_of = {column: group.name for group in whole for column in group.columns}
        names = dict.fromkeys(group_of.get(column, column) for column in language.exclude)
        limits.append(f"no test of {', '.join(map(name_text, names))}")
    if language.cuts != "model":
        anywhere = language.cuts == "data"
        limits.append(
            f"thresholds {'between any two values' if anywhere else 'of up to two digits'}"
        )
    if language.max_term_size is not None:
        group = "clause" if question.form == "cnf" else "term"
        limits.append(f"at most {counted(language.max_term_size, 'literal')} in a {group}")
    if language.min_support is not None:
        limits.append(f"each term on at least {counted(language.min_support, 'row')}")
    if language.min_precision is not None:
        weighted = "weighted " * language.is_weighted
        limits.append(f"a {weighted}precision of at least {100 * language.min_precision:g}%")
    notes = [f"The search and its bounds kept to these limits: {'; '.join(limits)}."] * bool(limits)
    ways = [] if language.weights is None else [f"by {language.weights}"]
    ways += ["so that both sides count the same"] * language.balanced
    if ways and question.trades_size:
        notes.append(f"The search weighted rows {', and '.join(ways)}. Counts of rows are plain.")
    elif ways:
        notes.append("Weights change nothing here: they weigh errors, and this rule may make none.")
    if language.neighbours and not question.knee:
        notes.append("It was also fitted to made-up rows. Counts and bounds are of the real ones.")
    return tuple(notes)

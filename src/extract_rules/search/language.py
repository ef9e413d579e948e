"""The user's limits: checked against the model and the rows, and put into words."""

from dataclasses import replace
from typing import TypeVar

from extract_rules.errors import InputError
from extract_rules.logic.language import Language
from extract_rules.logic.theory import Theory
from extract_rules.problem.column_names import named_columns
from extract_rules.problem.setting import Setting
from extract_rules.search.question import Question
from extract_rules.trees.target import Target
from extract_rules.wording import counted, name_text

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

"""Explanations in words: as text, as a table, and as CSV."""

from __future__ import annotations

import math
import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any

from extract_rules.jobs.explain.actions import FREE, Action
from extract_rules.jobs.explain.record import Change, Edit, Explanation, ExplanationsRecord, Reason
from extract_rules.jobs.rules.marked import rule_lines
from extract_rules.logic.formulas import And
from extract_rules.logic.literals import Literal, Value
from extract_rules.logic.rule_record import TargetName
from extract_rules.options import as_flags
from extract_rules.problem import target_words
from extract_rules.wording import counted, name_text, number_text, percent, printable, value_text
from extract_rules.writing.phrases import ClaimPhraser
from extract_rules.writing.sentences import guessed

COLUMNS = (
    *("row", "class", "reason", "literals", "keeps", "keeps_at_least", "sure"),
    *("change", "new_class", "size", "lower_bound", "status"),
    *("id", "score", "cost", "lasts", "quirk", "alternatives", "left_out"),
)
COLUMN_TYPES = dict.fromkeys(("literals", "size", "lower_bound"), "Int64") | {
    "row": "int64",
    "keeps": "float64",
    "keeps_at_least": "float64",
    "sure": "bool",
}
NOT_REACHED = "not explained within the time limit"
_WIDTH = 100
_MOST_NAMED = 8
_TINY = 0.001


class ExplanationText:
    """The sentences about one result, for every format."""

    def __init__(self, result: ExplanationsRecord) -> None:
        self._result = result
        self._phraser = ClaimPhraser(result.assumptions.theory, "right")
        self._judge = f"the {result.provenance.explains}"
        is_proved = any(row.change.cost is not None for row in result.rows)
        self._must_last = is_proved and any(x.way and x.lasts for x in result.actions.values())

    def decision(self, label: Value) -> str:
        target = self._result.target or TargetName("")
        return target_words.decision(target, label, self._judge, self._result.class_names)

    def name(self, row: Explanation) -> str:
        return f"Row {row.row}" if row.id is None else f"{printable(str(row.id))} (row {row.row})"

    def score(self, row: Explanation) -> str | None:
        result, target = self._result, self._result.target
        if row.score is None:
            return None
        if target is not None and target.threshold is None:
            return f"a prediction of {self._number(row.score)}"
        label = row.label if result.scored is None else result.scored
        name = value_text(result.class_names.get(label, label))
        cut = "" if result.cut_off is None else f"; the cut-off is {number_text(result.cut_off)}"
        is_tiny = 0 < row.score < _TINY <= (result.cut_off or 1)
        shown = f"less than {_TINY}" if is_tiny else self._number(row.score)
        return f"a probability of {shown} for {name}{cut}"

    def _number(self, score: float) -> str:
        """Three digits, or as many more as keep it on its side of a cut-off."""
        target = self._result.target or TargetName("")
        cuts = [x for x in (self._result.cut_off, target.above, target.below, 1.0) if x is not None]
        shown = (float(f"{score:.{digits}g}") for digits in range(3, 18))
        return number_text(
            next(x for x in shown if all((x - c) * (score - c) > 0 or x == score for c in cuts))
        )

    def term(self, reason: Reason) -> str:
        return " and ".join(x for x, _ in self.literals(reason)) or self._phraser.formula(And(()))

    def _worded(self, literal: Literal, text: str) -> str:
        """The user's words are for a value that the column's own way would put right."""
        groups = self._result.assumptions.theory.one_hot
        name = next((x.name for x in groups if literal.feature in x.columns), str(literal.feature))
        action = self._result.actions.get(name, FREE)
        fits = not action.way or bool(action.order) or literal.op == (">", "<=")[action.way > 0]
        return f"{printable(action.reason)} ({text})" if action.reason and fits else text

    def literals(self, reason: Reason) -> list[tuple[str, str]]:
        """Each literal, and the points that it adds to the share kept."""
        nested = len(reason.term) > 1
        texts = [self._worded(x, self._phraser.formula(x, nested=nested)) for x in reason.term]
        return [(text, f"{round(100 * x):+d}") for text, x in zip(texts, reason.adds, strict=True)]

    def strength(self, reason: Reason) -> str:
        if reason.sure:
            bound, size = reason.lower_bound, len(reason.term)
            if bound == size:
                return "proved on every input, and proved shortest"
            return "proved on every input" + f"; none is shorter than {bound}" * bool(bound)
        text = f"keeps {percent(reason.keeps)}"
        if reason.keeps_at_least is not None:
            least = math.floor(1000 * reason.keeps_at_least) / 1000
            text += f" of the held-out rows (at least {percent(least)})"
        elif reason.keeps < self._result.goal:
            text += f", short of {100 * self._result.goal:g}%"
        return text + "; no sure reason was proved" * self._result.asks_sure

    def left_out(self, reason: Reason) -> str | None:
        names = ", ".join(map(name_text, reason.left_out))
        return f"Left out on request, though it would have been named: {names}" if names else None

    def edit(self, edit: Edit) -> str:
        groups = {group.name for group in self._result.assumptions.theory.one_hot}
        nothing = "none of its categories" if edit.name in groups else "missing"
        before, after = (nothing if x is None else value_text(x) for x in (edit.before, edit.after))
        if edit.until is not None:
            return f"{name_text(edit.name)} from {after} to {value_text(edit.until)} (now {before})"
        relation = edit.reach or ("is" if edit.after is None else "=")
        return f"{name_text(edit.name)} {relation} {after} (now {before})"

    def edits(self, change: Change) -> str:
        return " and ".join(map(self.edit, change.edits))

    def outcome(self, change: Change) -> str:
        """What a change brings, and what is proved of it."""
        fewest = counted(change.lower_bound or 0, "column")
        if change.status == "none":
            return "none exists (proved)"
        if change.label is None:
            return f"none was found; any would alter at least {fewest}"
        if not change.size:
            return "none is needed"
        among = " of those that last" * (
            self._must_last and change.lasts is not False and not change.is_window
        )
        proved = f"at least {fewest} must change"
        if change.cost_bound is not None and change.status == "optimal":
            proved = f"cost {change.cost:.3g}, proved cheapest in the rows' own digits{among}"
        elif change.cost_bound is not None:
            proved = f"cost {change.cost:.3g}, not proved cheapest"
        elif change.status == "optimal":
            proved = f"{fewest}, proved fewest{among}"
        elif among:
            proved += " for it to last"
        proved += "; unusual, but no ordinary change exists" * change.is_unusual
        proved += "; it works only in this range" * (
            self._must_last and change.lasts is False and not change.is_quirk
        )
        proved += "; a quirk of the model" * change.is_quirk
        return f"then {self.decision(change.label)} ({proved})"

    def no_change(self) -> Iterator[str]:
        if (nobody := self._result.no_change) is not None and nobody.rule is not None:
            yield from rule_lines(nobody.rule, "Who has no way out, roughly", "No way out")
            yield (
                "    Proved: no input that fits this has a way out."
                if nobody.proved
                else "    This describes these rows, and is not proved of others."
            )

    def summary(self) -> str:
        rows = self._result.rows
        done = [x for x in rows if x.reason is not None]
        statuses: Counter[str] = Counter(x.change.status for x in done)
        words = {
            "optimal": "proved smallest",
            "feasible": "not proved smallest",
            "none": "proved impossible",
            "unknown": "not found",
        }
        changes = ", ".join(f"{statuses[x]:,} {text}" for x, text in words.items() if statuses[x])
        text = f"{counted(len(done), 'row')} explained." + f" Changes: {changes}." * bool(done)
        if left := len(rows) - len(done):
            text += as_flags(f" The time ran out on {counted(left, 'row')}: raise `time_limit`.")
        return text

    def warning(self) -> str:
        return (
            f"A reason describes {self._judge}, and is not a cause. A change alters the decision, "
            "which need not alter the real outcome."
        )

    def caveats(self) -> Iterator[str]:
        result, assumed = self._result, self._result.assumptions
        if any(x.reason is not None and not x.reason.sure for x in result.rows):
            rows, chose = (
                counted(result.reference_rows, "reference row"),
                " Those rows also chose it.",
            )
            if result.holdout_rows is not None:
                rows, chose = counted(result.holdout_rows, "held-out row"), ""
            yield (
                f'"Keeps" is the share of the {rows} that get the same decision once moved the '
                f"least to meet the reason.{chose} Each condition shows the points that it adds."
            )
            if result.delta is not None:
                yield f'Each "at least" holds with {100 * (1 - result.delta):g}% confidence.'
        yield self.warning()
        if result.fixed:
            yield f"Held fixed: {', '.join(map(name_text, result.fixed))}."
        if limits := [
            _limits(x, its)
            for x, its in result.actions.items()
            if its.move != "fixed" and not its.is_free
        ]:
            yield f"Changes keep to these actions: {'; '.join(limits)}."
        if self._must_last:
            yield (
                "A change lasts if it works all the way to the limit of each column with a "
                "direction: by default, the end of the reference rows' range."
            )
        if any(x.is_quirk for row in result.rows for x in (row.change, *row.alternatives)):
            yield as_flags(
                "A quirk goes the way that seldom helps, leaves the rows' range, or stops working "
                "further on. To rule those out, give the column a direction, as with `only_up`."
            )
        if whole := [name_text(x) for x in result.whole_numbers if x not in result.fixed]:
            more = f" and {len(whole) - _MOST_NAMED} more" * (len(whole) > _MOST_NAMED)
            yield f"Changes keep to whole numbers in {', '.join(whole[:_MOST_NAMED])}{more}."
        if lines := [printable(x.text) for x in assumed.theory.statements]:
            yield f"Assumed: {'; '.join(lines)}."
        if names := [value_text(x.name) for x in assumed.theory.one_hot if x.source == "declared"]:
            yield f"Assumed: one category holds for each of {', '.join(names)}."
        is_open = any(x.change.status == "feasible" for x in result.rows)
        if is_open and (guesses := [value_text(x.name) for x in assumed.guesses]):
            yield as_flags(
                f"Changes keep one category of {', '.join(guesses)}. That is a guess, so no proof "
                "rests on it: declare it with `one_hot` to have more of them proved."
            )
        if assumed.unnamed:
            yield f"Proofs speak of the inputs{guessed(assumed.opened)}."
        if assumed.vote == "hard":
            yield "Assumed: each tree casts one vote, which may differ from the model's predict."
        if result.asks_sure:
            but = f" but in {', '.join(map(name_text, assumed.gaps))}" * bool(assumed.gaps)
            gaps = "" if assumed.allow_missing else f", and no missing value{but}"
            yield f'"Every input" has only categories that the model knows{gaps}.'
        yield from result.notes


def _limits(name: str, action: Action) -> str:
    bounds = (
        ("by at most", action.by),
        ("from", action.min),
        ("to", action.max),
        ("in steps of", action.step),
    )
    parts = [f"{words} {number_text(x)}" for words, x in bounds if x is not None]
    order = [f"along {', '.join(map(value_text, action.order))}"] * bool(action.order)
    return " ".join([name_text(name), *[action.move] * bool(action.way), *parts, *order])


def as_text(result: ExplanationsRecord, most: int | None = None) -> str:
    wording = ExplanationText(result)
    blocks = ["\n".join(_block(wording, row)) for row in result.rows[:most]]
    if left := len(result.rows) - len(blocks):
        blocks.append(f"... and {counted(left, 'more row')}: see to_frame(), or render().")
    blocks += filter(None, ["\n".join(wording.no_change())])
    lines = [wording.summary(), *wording.caveats()]
    blocks.append("\n".join(textwrap.fill(x, _WIDTH, break_on_hyphens=False) for x in lines))
    heading = [printable(result.title)] if result.title else []
    return "\n\n".join([*heading, *blocks]) + "\n"


def _block(wording: ExplanationText, row: Explanation) -> Iterator[str]:
    yield f"{wording.name(row)}: {wording.decision(row.label)}"
    if score := wording.score(row):
        yield f"  Score:  {score}"
    if row.reason is None:
        yield f"  {NOT_REACHED}"
        return
    yield f"  Reason: {wording.strength(row.reason)}"
    literals = wording.literals(row.reason)
    for index, (text, adds) in enumerate(literals):
        yield f"    {adds:>4}  {'and ' * bool(index)}{text}"
    if not literals:
        yield "          no condition is needed"
    if left_out := wording.left_out(row.reason):
        yield f"          {left_out}"
    for turn, change in enumerate((row.change, *row.alternatives)):
        yield f"  {'Or:    ' if turn else 'Change:'} {wording.outcome(change)}"
        for index, edit in enumerate(change.edits):
            yield f"          {'and ' * bool(index)}{wording.edit(edit)}"


def records(result: ExplanationsRecord) -> list[list[Any]]:
    """The values of `COLUMNS`, for each row."""
    wording, lines = ExplanationText(result), []
    for row in result.rows:
        reason, change = row.reason, row.change
        why: list[Any] = [None, None, None, None, False]
        if reason is not None:
            why = [wording.term(reason), len(reason.term), reason.keeps]
            why += [reason.keeps_at_least, reason.sure]
        how = [wording.edits(change) or None, change.label, change.size, change.lower_bound]
        others = "; or ".join(map(wording.edits, row.alternatives)) or None
        more = [row.id, row.score, change.cost, change.lasts, change.is_quirk, others]
        left_out = ", ".join(reason.left_out if reason else ()) or None
        lines.append([row.row, row.label, *why, *how, change.status, *more, left_out])
    return lines

"""How a rule or a list does on new rows, beside what it recorded."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from extract_rules.documents import dumps
from extract_rules.jobs.lists.record import Case
from extract_rules.logic.rates import Rate, Shift, significant
from extract_rules.logic.rule_record import Coverage
from extract_rules.wording import percent
from extract_rules.writing import rates
from extract_rules.writing.blocks import Block, BlockResult, Figures

_MOST_PARTS = 12
_STOPPED = 0.75
"""A rule has stopped working if its recall or precision is below this share of what it was."""
_Rates = Iterator[tuple[str, int | None, Rate]]


@dataclass(frozen=True, repr=False)
class Drift(BlockResult):
    """Rates then and now. `was_fitted`: "then" is on the rows that chose the rule."""

    shifts: tuple[Shift, ...]
    was_fitted: bool

    @classmethod
    def of_rule(cls, then: Coverage, now: Coverage, *, was_fitted: bool) -> Drift:
        return cls(_tested(_of_rule(then), _of_rule(now)), was_fitted)

    @classmethod
    def of_list(cls, then: Sequence[Case], now: Sequence[Case], *, was_fitted: bool) -> Drift:
        return cls(_tested(_of_list(then), _of_list(now)), was_fitted)

    @property
    def collapse(self) -> str | None:
        """Why the rule no longer describes its class, if so."""
        for x in self.shifts:
            has_fallen = x.is_significant and (x.now.share or 0) < _STOPPED * (x.then.share or 0)
            if has_fallen and x.measure in ("recall", "precision"):
                return (
                    f"its {x.measure} fell from {percent(x.then.share)} to {percent(x.now.share)}"
                )
        return None

    def findings(self) -> Iterator[str]:
        changes = [
            f"{rates.shift_name(x)} {rates.shift_verdict(x)} from {percent(x.then.share)} to "
            f"{percent(x.now.share)}"
            for x in self.shifts
            if x.is_significant
        ]
        more = f"; and {len(changes) - 3} more" * (len(changes) > 3)
        listed = "; ".join(changes[:3]) or "nothing has moved by more than chance explains"
        yield f"On the new rows, {listed}{more}."

    def as_stored(self) -> dict[str, Any]:
        return {"then_was_fitted": self.was_fitted, "shifts": self._records()}

    def to_json(self) -> str:
        return dumps({"format": "extract-rules-drift/1", **self.as_stored()})

    def _records(self) -> list[dict[str, Any]]:
        return [
            {"measure": x.measure, "part": x.part, "then": x.then.share, "now": x.now.share}
            | {"then_rows": x.then.rows, "now_rows": x.now.rows, "significant": x.is_significant}
            for x in self.shifts
        ]

    def _blocks(self) -> Iterator[Block]:
        yield from self.findings()
        yield Figures(rates.drift_table(self.shifts))
        fitted = ' "Then" is on the rows that chose the rule, which flatter it.' * self.was_fitted
        yield f"The tests allow for their number.{fitted}"

    def _title(self) -> str:
        return "Then and now"


def _of_rule(seen: Coverage) -> _Rates:
    yield "the class's share", None, Rate(seen.class_rows, seen.rows)
    yield "precision", None, Rate(seen.covered, seen.covered + seen.wrongly_covered)
    yield "recall", None, Rate(seen.covered, seen.class_rows)
    terms = seen.term_rows[:_MOST_PARTS]
    for part, rows in enumerate(terms, 1):
        yield "the share that meets term", part, Rate(rows, seen.rows)
    for part, pair in enumerate(
        zip(seen.term_class_rows, terms if terms[1:] else (), strict=False), 1
    ):
        yield "the precision of term", part, Rate(*pair)


def _of_list(cases: Sequence[Case]) -> _Rates:
    total = sum(case.rows for case in cases)
    if cases[0].agreeing is not None:
        yield "agreement", None, Rate(sum(case.agreeing or 0 for case in cases), total)
    for part, case in enumerate(cases[: 2 * _MOST_PARTS], 1):
        yield "the share in case", part, Rate(case.rows, total)
        if case.agreeing is not None:
            yield "the agreement in case", part, Rate(case.agreeing, case.rows)


def _tested(then: _Rates, now: _Rates) -> tuple[Shift, ...]:
    """An older file has fewer rates, which are the first."""
    shifts = [Shift(*old, new[2]) for old, new in zip(then, now, strict=False)]
    chances = [
        2 * min(x.now.chance_of_exceeding(x.then), x.then.chance_of_exceeding(x.now))
        for x in shifts
    ]
    return tuple(
        replace(x, is_significant=y) for x, y in zip(shifts, significant(chances), strict=True)
    )

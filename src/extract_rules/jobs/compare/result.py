"""The comparisons that users hold, and their words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from extract_rules.documents import dumps
from extract_rules.jobs.compare.segments import Mean, Segment
from extract_rules.logic.formulas import And, Term, dnf
from extract_rules.logic.rates import Swaps
from extract_rules.logic.rule_record import bare_rule
from extract_rules.logic.space import Assumptions
from extract_rules.logic.stored import stored_term
from extract_rules.wording import counted, name_text, percent
from extract_rules.writing import rule_json
from extract_rules.writing.blocks import Block, BlockResult, Figures
from extract_rules.writing.phrases import Phraser

_TESTED = (
    "Segments were chosen on some rows, and are measured and tested on others, allowing for how "
    "many were tried."
)


@dataclass(frozen=True, kw_only=True, repr=False)
class _Segmented(BlockResult):
    assumptions: Assumptions
    is_number: bool
    """Whether outcomes are numbers, and not classes."""

    def _term(self, term: Term) -> str:
        return Phraser(self.assumptions.theory.one_hot).formula(And(term))

    def _figures(
        self, segments: Sequence[Segment], what: str, *, is_number: bool = False
    ) -> Figures:
        lines = [
            [
                self._term(x.term),
                percent(x.share),
                _mean(x.inside, is_number=is_number),
                _number(x.outside.value, is_number=is_number),
            ]
            for x in segments
        ]
        return Figures(
            [["segment", "share of rows", f"{what} (95% interval)", "elsewhere"], *lines]
        )


@dataclass(frozen=True)
class Observed:
    term: Term
    """Empty for all the rows."""
    mean: Mean


@dataclass(frozen=True, kw_only=True, repr=False)
class Errors(_Segmented):
    """Where a model errs most: its error rate or, for a regressor, its mean absolute error."""

    outcome: str
    overall: Mean
    segments: tuple[Segment, ...]
    observed: tuple[Observed, ...]
    observed_words: str

    def to_json(self) -> str:
        return dumps(
            {
                "format": "extract-rules-errors/1",
                "outcome": self.outcome,
                "measure": self._measure,
                "overall": self.overall,
                "segments": list(map(_stored, self.segments)),
                "observed": [{"term": stored_term(x.term), **vars(x.mean)} for x in self.observed],
            }
        )

    @property
    def _measure(self) -> str:
        return "mean absolute error" if self.is_number else "error rate"

    def findings(self) -> Iterator[str]:
        overall = _number(self.overall.value, is_number=self.is_number)
        rows = counted(self.overall.rows, "test row")
        outcome = name_text(self.outcome)
        yield f"Against {outcome}, the model's {self._measure} is {overall} on {rows}."
        for x in self.segments[:1]:
            yield (
                f"It is {_number(x.inside.value, is_number=self.is_number)} where "
                f"{self._term(x.term)}, which is {percent(x.share)} of those rows."
            )
        if not self.segments:
            yield "No small segment errs more than chance explains."

    def _blocks(self) -> Iterator[Block]:
        yield " ".join(self.findings())
        if self.segments:
            yield self._figures(self.segments, self._measure, is_number=self.is_number)
            yield _TESTED
        if self.observed:
            yield f"What really happened on the rows that meet each term: {self.observed_words}."
            lines = [
                [
                    self._term(x.term) if x.term else "all rows",
                    f"{x.mean.rows:,}",
                    _mean(x.mean, is_number=self.is_number),
                ]
                for x in self.observed
            ]
            yield Figures([["term", "rows", "observed (95% interval)"], *lines])
        yield "If the model was trained on these rows, it errs less on them than on new ones."

    def _records(self) -> list[dict[str, Any]]:
        return [
            {"term": self._term(x.term), "share": x.share, **vars(x.inside)} for x in self.segments
        ]

    def _title(self) -> str:
        return "Where the model errs"


@dataclass(frozen=True)
class Direction:
    """The rows that get one decision from the first model, and one from the second."""

    first: int
    second: int
    observed: Mean | None = None
    rows: tuple[int, ...] = ()
    """If the two decisions differ: the rows' numbers, from 0."""
    segments: tuple[Segment, ...] = ()


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(_Segmented):
    """Who is swapped between two models, in every direction."""

    swaps: Swaps
    directions: tuple[Direction, ...]
    observed_words: str | None

    def to_json(self) -> str:
        cells = [
            {
                **record,
                "places": x.rows,
                "observed": x.observed,
                "segments": list(map(_stored, x.segments)),
                "rule": rule_json.embedded(
                    bare_rule(
                        dnf(y.term for y in x.segments), form="dnf", assumptions=self.assumptions
                    )
                )
                if x.segments
                else None,
            }
            for record, x in zip(self._records(), self.directions, strict=True)
        ]
        return dumps(
            {"format": "extract-rules-comparison/1", "models": self.swaps.models, "table": cells}
        )

    def findings(self) -> Iterator[str]:
        (one, other), names = self.swaps.models, self.swaps.decisions
        swapped = sorted((x for x in self.directions if x.rows), key=lambda x: -len(x.rows))
        count, total = sum(len(x.rows) for x in swapped), sum(map(sum, self.swaps.counts))
        ways = (
            f"{len(x.rows):,} go from {names[x.first]} to {names[x.second]}" for x in swapped[:2]
        )
        yield (
            f"Between {one} and {other}, {count:,} of {counted(total, 'row')} "
            f"({percent(count / total)}) change{':' * bool(count)} {', and '.join(ways)}".strip()
            + "."
        )

    def _blocks(self) -> Iterator[Block]:
        yield from self.findings()
        (one, other), names, words = self.swaps.models, self.swaps.decisions, self.observed_words
        lines = [
            [names[x.first], names[x.second], f"{self.swaps.counts[x.first][x.second]:,}"]
            + ([] if x.observed is None else [_mean(x.observed, is_number=self.is_number)])
            for x in self.directions
        ]
        yield Figures([[one, other, "rows", *[f"{words} (95% interval)"] * bool(words)], *lines])
        for x in (x for x in self.directions if x.rows):
            among = f"Among the rows that get {names[x.first]} from {one}"
            if x.segments:
                yield f"{among}, these most often get {names[x.second]} from {other}:"
                yield self._figures(x.segments, "swapped")
            else:
                yield f"{among}, none stand out as getting {names[x.second]} from {other}."
        yield f"{_TESTED} The JSON lists the swapped rows."

    def _records(self) -> list[dict[str, Any]]:
        names, counts = self.swaps.decisions, self.swaps.counts
        return [
            {"first": names[x.first], "second": names[x.second], "rows": counts[x.first][x.second]}
            for x in self.directions
        ]

    def _title(self) -> str:
        return "Who is swapped"


def _stored(segment: Segment) -> dict[str, Any]:
    return {**vars(segment), "term": stored_term(segment.term)}


def _number(value: float | None, *, is_number: bool) -> str:
    return f"{value:.4g}" if is_number and value is not None else percent(value)


def _mean(mean: Mean, *, is_number: bool) -> str:
    value, low, high = (_number(x, is_number=is_number) for x in (mean.value, mean.low, mean.high))
    return f"{value} ({low} to {high})" if mean.rows and mean.low is not None else value

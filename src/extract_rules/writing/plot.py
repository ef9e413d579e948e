"""Step curves as SVG: a share against rule size, or a model's number against a column."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from markupsafe import Markup

from extract_rules.wording import counted, percent
from extract_rules.writing.markup import Content, tag

_WIDTH, _HEIGHT = 480, 240
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 464, 12, 196
_ENDS = (_LEFT, _RIGHT), (_BOTTOM, _TOP)
_MOST_TICKS = 6


@dataclass(frozen=True)
class Series:
    """Points of (literals, share), smallest first."""

    name: str
    points: Sequence[tuple[int, float]]


@dataclass(frozen=True)
class _Axis:
    ticks: list[float]
    start: float
    end: float

    def at(self, value: float) -> float:
        along = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return self.start + along * (self.end - self.start)


def plot(measure: str, series: Sequence[Series]) -> Markup:
    """One step line for each series. Between two sizes the smaller rule is what there is."""
    sizes, shares = zip(*(point for line in series for point in line.points), strict=True)
    across = _Axis(_ticks(0, max(*sizes, 1)), _LEFT, _RIGHT)
    lowest, highest = 100 * min(shares), 100 * max(shares)
    up = _Axis(_ticks(max(0, min(lowest, highest - 1)), max(highest, 1)), _BOTTOM, _TOP)
    lines = (_line(line, index, across, up, len(series) > 1) for index, line in enumerate(series))
    return _framed("size in literals", measure, across, up, "%", lines)


def column_plot(
    column: str, measure: str, points: Sequence[tuple[float, float]], marked: Sequence[int]
) -> Markup:
    """The points at the `marked` places get a dot."""
    across, up = (
        _Axis(_ticks(min(values), max(values), whole=False), *ends)
        for values, ends in zip(zip(*points, strict=True), _ENDS, strict=True)
    )
    places = [(across.at(x), up.at(y)) for x, y in points]
    dots = (tag("circle", cx=places[index][0], cy=places[index][1], r=4.5) for index in marked)
    drawn = tag("g", _steps(places), class_="series"), tag("g", dots, class_="series s1")
    return _framed(column, measure, across, up, "", drawn)


def _framed(x: str, y: str, across: _Axis, up: _Axis, unit: str, drawn: Content) -> Markup:
    return tag(
        "svg",
        _grid(across, up, unit),
        tag("text", x, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 6),
        tag("text", y, transform=f"translate(13 {(_TOP + _BOTTOM) / 2}) rotate(-90)"),
        drawn,
        class_="plot",
        role="img",
        aria_label=f"{y} against {x}",
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
    )


def _ticks(low: float, high: float, *, whole: bool = True) -> list[float]:
    """Round numbers that span the range."""
    least = 0 if whole else math.floor(math.log10((high - low) / _MOST_TICKS))
    steps = (factor * 10**power for power in count(least) for factor in (1, 2, 5))
    step = next(step for step in steps if (high - low) / step <= _MOST_TICKS)
    return [step * index for index in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _grid(across: _Axis, up: _Axis, unit: str) -> Iterator[Markup]:
    for tick in up.ticks:
        y = up.at(tick)
        yield tag("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y, class_="grid")
        yield tag("text", f"{tick:g}{unit}", x=_LEFT - 8, y=y + 4, class_="end")
    for tick in across.ticks:
        yield tag("text", f"{tick:,.9g}", x=across.at(tick), y=_BOTTOM + 18)


def _steps(places: Sequence[tuple[float, float]]) -> Markup:
    path = "M{:.1f} {:.1f}".format(*places[0]) + "".join(f"H{x:.1f}V{y:.1f}" for x, y in places[1:])
    return tag("path", d=path)


def _line(series: Series, index: int, across: _Axis, up: _Axis, named: bool) -> Markup:
    places = [(across.at(size), up.at(100 * share)) for size, share in series.points]
    radius = 3.5 if len(places) <= 30 else 2
    dots = (
        tag(
            "circle",
            tag("title", f"{counted(size, 'literal')}: {percent(share)}"),
            cx=x,
            cy=y,
            r=radius,
        )
        for (x, y), (size, share) in zip(places, series.points, strict=True)
    )
    legend = tag(
        "text", f"● {series.name}", x=_RIGHT - 4, y=_BOTTOM - 26 + 17 * index, class_="end"
    )
    return tag("g", _steps(places), dots, legend if named else None, class_=f"series s{index}")

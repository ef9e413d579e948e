"""Dot plots with a line for each task and a mark for each method."""

import io
from dataclasses import dataclass

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from PIL import Image

from benchmarks.compare.methods import METHODS

# Colours that the colour-blind can tell apart, and a shape for each as well.
_STYLES = {
    "engine": {"color": "#0072B2", "marker": "o", "markersize": 8},
    "maxsat": {"color": "#CC79A7", "marker": "v", "markersize": 6},
    "te2rules": {"color": "#D55E00", "marker": "D", "markersize": 5},
    "cart": {"color": "#555555", "marker": "s", "markersize": 5},
    "ripper": {"color": "#009E73", "marker": "^", "markersize": 6},
}
_PEERS = ("engine", "te2rules", "cart", "ripper")


@dataclass(frozen=True)
class Plot:
    title: str
    measure: str
    methods: tuple[str, ...]
    hollow: str | None = None
    logarithmic: bool = True
    budgeted: bool = False

    def value(self, record):
        if self.measure == "seconds_to_proof" or record.has_rule:
            return getattr(record, self.measure)
        return None

    def is_hollow(self, record):
        proved = record.status == "optimal"
        return {"inexact": not record.is_exact, "no proof": not proved}.get(self.hollow, False)


PLOTS = {
    "sizes.png": Plot(
        "Literals in the rule for one class of a 100-tree forest (fewer is better)",
        "size",
        _PEERS,
        hollow="inexact",
    ),
    "held-out.png": Plot(
        "Agreement with the forest on held-out rows (more is better)",
        "held_out_fidelity",
        _PEERS,
        hollow="inexact",
        logarithmic=False,
    ),
    "times.png": Plot(
        "Seconds to prove a rule the smallest (fewer is better)",
        "seconds_to_proof",
        ("engine", "maxsat"),
        hollow="no proof",
    ),
    "budgets.png": Plot(
        "Rows on which a short rule disagrees with the forest (fewer is better)",
        "errors",
        ("engine", "cart"),
        budgeted=True,
    ),
}


def draw_all(contests, folder):
    """The file name and title of each plot that had something to show."""
    drawn = {}
    for name, plot in PLOTS.items():
        (folder / name).unlink(missing_ok=True)
        if lines := _lines(plot, contests):
            _save(_figure(plot, lines), folder / name)
            drawn[name] = plot.title
    return drawn


def _lines(plot, contests):
    """Each line's label and records, in order of the first method's value."""
    lines = []
    for (task, budget), contest in contests.items():
        records = [contest[name] for name in plot.methods if name in contest]
        records = [record for record in records if plot.value(record) is not None]
        if records and plot.budgeted == (budget is not None):
            lines.append((task if budget is None else f"{task}, {budget} literals", records))
    return lines if plot.budgeted else sorted(lines, key=lambda line: plot.value(line[1][0]))


def _figure(plot, lines):
    figure = Figure(figsize=(8, 1.4 + 0.22 * len(lines)), layout="constrained")
    axes = figure.subplots()
    shown = [record for _, records in lines for record in records]
    if plot.logarithmic:
        _logarithmic(axes, [plot.value(record) for record in shown])
    for height, (_, records) in enumerate(lines):
        values = [plot.value(record) for record in records]
        axes.plot([min(values), max(values)], [height] * 2, color="#cccccc", zorder=1)
        for record, value in zip(records, values, strict=True):
            fill = "none" if plot.is_hollow(record) else "full"
            axes.plot(value, height, fillstyle=fill, **_STYLES[record.method])
    axes.set_yticks(range(len(lines)), [label for label, _ in lines], fontsize=9, parse_math=False)
    axes.set_ylim(len(lines) - 0.3, -0.7)
    axes.tick_params(axis="y", length=0)
    axes.grid(color="#eeeeee")
    axes.set_axisbelow(True)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.suptitle(plot.title, fontsize=11)
    keys = _legend(plot, shown)
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return figure


def _logarithmic(axes, values):
    if min(values) == 0:
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    else:
        axes.set_xscale("log")
        wide = max(values) > 3000 * min(values)
        axes.xaxis.set_major_locator(LogLocator(subs=(1,) if wide else (1, 2, 5)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _legend(plot, shown):
    keys = [
        Line2D([], [], linestyle="", label=METHODS[name].title, **_STYLES[name])
        for name in plot.methods
        if any(record.method == name for record in shown)
    ]
    if any(map(plot.is_hollow, shown)):
        style = {"color": "black", "marker": "o", "fillstyle": "none", "linestyle": ""}
        keys.append(Line2D([], [], label=f"hollow: {plot.hollow}", **style))
    return keys


def _save(figure, path):
    """With a palette the file is a third of the size."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    palette = Image.open(picture).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    palette.save(path, optimize=True)

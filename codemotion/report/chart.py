"""Time ratios and their intervals, as a picture. Needs the `chart` extra."""

from collections.abc import Mapping
from importlib import import_module
from io import BytesIO
from typing import Any

from codemotion.gl import Timing
from codemotion.source.diagnostics import printable

FORMATS = ("svg", "png", "pdf")
Panel = Mapping[str, Mapping[str, Timing | None]]  # by series, then by row; None is unchanged

_STYLES = (("#0072b2", "o"), ("#d55e00", "s"), ("#009e73", "^"))  # told apart without colour too
_SETTINGS = {
    "text.parse_math": False,  # a file's name may hold a dollar sign
    "svg.fonttype": "none",
    "svg.hashsalt": "codemotion",
    "font.size": 9,
}


def draw_chart(panels: Mapping[str, Panel], file_format: str) -> bytes:
    """One panel beside another, each under its title, with a row for every pair."""
    every_series = [series for panel in panels.values() for series in panel.values()]
    rows = list(dict.fromkeys(row for series in every_series for row in series))
    with import_module("matplotlib").rc_context(_SETTINGS):
        size = (2.5 + 3.5 * len(panels), 1.3 + 0.26 * len(rows))
        figure = import_module("matplotlib.figure").Figure(figsize=size, layout="constrained")
        (all_axes,) = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)
        for axes, (title, panel) in zip(all_axes, panels.items(), strict=True):
            axes.set_title(printable(title), fontsize="medium", wrap=True)
            _draw_panel(axes, panel, rows)
        first = all_axes[0]
        first.set_xlim(0, max(1.1, first.get_xlim()[1]))
        handles, labels = first.get_legend_handles_labels()
        if len(labels) > 1:
            figure.legend(handles, labels, loc="outside lower center", ncols=len(labels))
        picture = BytesIO()
        undated = {"Date": None} if file_format == "svg" else None
        figure.savefig(picture, format=file_format, metadata=undated, bbox_inches="tight")
    return picture.getvalue()


def _draw_panel(axes: Any, panel: Panel, rows: list[str]) -> None:
    for number, (label, series) in enumerate(panel.items()):
        color, marker = _STYLES[number % len(_STYLES)]
        shift = 0.3 * (number - (len(panel) - 1) / 2)
        timed = {rows.index(row) + shift: timing for row, timing in series.items() if timing}
        timings = timed.values()
        axes.hlines(list(timed), [t.low for t in timings], [t.high for t in timings], color=color)
        axes.plot([t.ratio for t in timings], list(timed), marker, color=color, ms=4, label=label)
        unchanged = [rows.index(row) + shift for row, timing in series.items() if not timing]
        axes.plot([1] * len(unchanged), unchanged, marker, color=color, ms=4, mfc="white")
    axes.axvline(1, color="0.3", linewidth=0.8, zorder=1)
    axes.set_yticks(range(len(rows)), list(map(printable, rows)))
    axes.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    axes.set_xlabel("optimized time over original, with 95% interval\n(hollow: unchanged)")
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)

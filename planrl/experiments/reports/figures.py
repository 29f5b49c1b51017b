"""Curves over environment steps, with a column for each task and a line for each method."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from planrl.experiments.reports.intervals import bootstrap_curve
from planrl.experiments.reports.runs import Run

COLOURS = matplotlib.color_sequences["tab10"]
MARKERS = "os^DvPX*<>"
LETTERS_PER_INCH = 12
"""Of a legend's text, roughly."""


@matplotlib.rc_context({"text.parse_math": False})
def draw(runs: Sequence[Run], columns: Mapping[str, str], path: Path) -> None:
    """Plot the mean over seeds and its bootstrap interval.

    Args:
        columns: The label of each row of plots, by its column in `metrics.csv`.
    """
    tasks, methods = sorted({run.task for run in runs}), sorted({run.method for run in runs})
    size = max(6, 3.4 * len(tasks)), 2.2 * len(columns) + 0.5
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(columns), len(tasks), sharex="col", sharey=True, squeeze=False)
    lines: dict[str, Line2D] = {}
    for row, (column, label) in zip(grid, columns.items(), strict=True):
        row[0].set(ylabel=label, ylim=(-0.03, 1.03))
        for axes, task in zip(row, tasks, strict=True):
            axes.grid(alpha=0.3)
            for index, method in enumerate(methods):
                seeds = [run for run in runs if (run.method, run.task) == (method, task)]
                if line := _plot(axes, seeds, column, index):
                    lines[method] = line
    for top, bottom, task in zip(grid[0], grid[-1], tasks, strict=True):
        top.set_title(task)
        bottom.locator_params(axis="x", nbins=4)
        bottom.set_xlabel("environment steps")
    if lines:
        _add_legend(figure, lines)
    # The image grows to hold the legend, so that the plots keep their size however long it is.
    figure.savefig(path, dpi=120, bbox_inches="tight")


def _add_legend(figure: Figure, lines: Mapping[str, Line2D]) -> None:
    """Name the lines below the figure, in as many columns as its width holds."""
    room, sample = int(LETTERS_PER_INCH * figure.get_figwidth()), 10  # In letters.
    methods = sorted(lines)
    labels = [textwrap.fill(method, room - sample, break_on_hyphens=False) for method in methods]
    figure.legend(
        [lines[method] for method in methods],
        labels,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=max(1, room // (max(map(len, methods)) + sample)),
        handlelength=4,
        frameon=False,
    )


def _plot(axes: Axes, seeds: Sequence[Run], column: str, index: int) -> Line2D | None:
    """Draw method number `index` on one task, and return its line if its runs have that column."""
    curves = [
        np.array([(row["env_steps"], row[column]) for row in run.metrics if column in row]).T
        for run in seeds
    ]
    if not curves or not all(curve.size for curve in curves):
        return None
    # Seeds log a few steps apart, since navigation takes several at once.
    steps = max(curves, key=lambda curve: curve[0, 0])[0]
    values = np.array([np.interp(steps, *curve) for curve in curves])
    # Each time the colours start over, the dashes gain a dot and the marker changes.
    colour, dots = COLOURS[index % len(COLOURS)], index // len(COLOURS)
    dashes = (0, (4, 1.5, *(1, 1.5) * dots))
    if steps[-1] == 0:  # A method without online steps, such as BC, is a level to beat.
        return axes.axhline(values.mean(), color=colour, linestyle=dashes)
    if len(seeds) > 1:
        low, high = bootstrap_curve(values)
        axes.fill_between(steps, low, high, color=colour, alpha=0.2, linewidth=0)
    marker = MARKERS[dots % len(MARKERS)] if len(steps) < 10 else ""
    style = dashes if dots else "-"
    return axes.plot(steps, values.mean(axis=0), color=colour, linestyle=style, marker=marker)[0]

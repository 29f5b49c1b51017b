"""Success and cost against time."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from .contenders import COLD, DEFAULT, OMPL_AIT, OMPL_BIT, OMPL_EIT, OMPL_RRT, PURE
from .problems import WALL_GAP_OPTIMUM, WORLDS
from .results import UR5, UR5_SUBSET, Key, Results, median_cost

COLORS = {
    PURE: "#0072b2",
    DEFAULT: "#000000",
    COLD: "#009e73",
    OMPL_AIT: "#d55e00",
    OMPL_EIT: "#e69f00",
    OMPL_BIT: "#cc79a7",
    OMPL_RRT: "#999999",
}


def plot(results: Results, path: Path) -> None:
    columns = [*((world, world) for world in WORLDS), (UR5, UR5_SUBSET)]
    figure = Figure(figsize=(14, 7), layout="constrained")
    axes = figure.subplots(2, len(columns), sharex=True)
    milliseconds = np.geomspace(0.01, 500, 250)
    for (top, bottom), (first_set, anytime_set) in zip(axes.T, columns, strict=True):
        for key, trials in results.select(first_set, "first path").items():
            firsts = 1000 * np.array([trial.first_seconds for trial in trials])
            if style := _style(key):
                top.plot(milliseconds, 100 * (firsts <= milliseconds[:, None]).mean(1), **style)
        for key, trials in results.select(anytime_set, "anytime").items():
            shown = milliseconds[milliseconds <= 100]
            if style := _style(key):
                bottom.plot(shown, [median_cost(trials, ms / 1000) for ms in shown], **style)
        if anytime_set.startswith("wall-gap"):
            bottom.axhline(WALL_GAP_OPTIMUM, color="grey", linestyle=":", label="optimum")
        top.set(title=first_set, xscale="log")
        bottom.set(title=anytime_set, xlabel="time (ms)")
    axes[0, 0].set_ylabel("solved (%)")
    axes[1, 0].set_ylabel("median path length")
    lines = {}
    for panel in axes.flat:
        panel.grid(alpha=0.3)
        lines |= {line.get_label(): line for line in panel.get_lines()}
    figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=len(lines))
    figure.savefig(path, dpi=100)


def _style(key: Key) -> dict[str, object] | None:
    """How to draw a run. OMPL with the exact segment test is left to the tables."""
    theirs = key.planner.startswith("OMPL")
    if key.planner not in COLORS or (theirs and key.edges == "exact"):
        return None
    return {
        "label": key.planner,
        "color": COLORS[key.planner],
        "linestyle": "--" if theirs else "-",
    }

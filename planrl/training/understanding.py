"""A picture of the objects, stages and waypoints that were found in each demonstration."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from planrl.data.episode import Episode
from planrl.files import replacing
from planrl.navigation.stages import Stage
from planrl.observations import hand_position
from planrl.perception.objects.tracker import ObjectTracker
from planrl.perception.objects.views import View
from planrl.poses import Pose

MOST, COLUMNS = 20, 5
_OBJECT_COLOURS = ("cyan", "yellow", "magenta", "lime", "red", "white", "blue", "pink")
_STAGE_COLOURS = ("#E69F00", "#56B4E9", "#009E73", "#CC79A7")


def draw_understanding(
    tracker: ObjectTracker, stages: Sequence[Stage], episodes: Sequence[Episode], path: Path
) -> None:
    """Draw on each demonstration's first frame: the objects, and each stage's waypoint and way.

    Args:
        stages: None, if they could not be found.
    """
    shown, names = episodes[:MOST], tracker.names
    columns, rows = min(COLUMNS, len(shown)), -(-len(shown) // COLUMNS)
    figure = Figure(figsize=(max(7, 3.2 * columns), 3.3 * rows + 0.9), layout="constrained")
    for index, episode in enumerate(shown):
        axes = figure.add_subplot(rows, columns, index + 1)
        used = _draw_one(axes, tracker, stages, episode)
        axes.set_title(f"Demonstration {index + 1}" + ": left out" * (bool(stages) and not used))
    marks = [
        Line2D([], [], color=colour, marker="s", mec="black", ls="", label=name)
        for name, colour in zip(names, _OBJECT_COLOURS, strict=False)
    ]
    marks += [
        Line2D([], [], color=_colour(i), marker="o", label=f"{i + 1}. {stage.describe(names)}")
        for i, stage in enumerate(stages)
    ]
    figure.legend(handles=marks, loc="outside lower center", ncols=max(2, columns), frameon=False)
    with replacing(path) as partial:
        figure.savefig(partial, dpi=110)


def _draw_one(axes: Any, tracker: ObjectTracker, stages: Sequence[Stage], episode: Episode) -> bool:
    """Return whether any stage has a passage from this demonstration."""
    tracker.reset()
    first = tracker.annotate({key: column[0] for key, column in episode.observations.items()})
    view, poses = tracker.views[0], Pose.from_vector(first["objects"])
    axes.imshow(view.colour)
    axes.set(xticks=[], yticks=[])
    axes.autoscale(False)
    for index, template in enumerate(tracker.findings.templates):
        spots = _on_screen(view, template.outline(poses[index]))
        axes.scatter(*spots, s=1.5, c=_OBJECT_COLOURS[index], linewidths=0)
    hand, used = hand_position(episode.observations), False
    axes.plot(*_on_screen(view, hand), ":", color="white", linewidth=1)
    for index, stage in enumerate(stages):
        for passage in stage.passages:
            way = passage.reference.apply(passage.hands.position)
            if np.linalg.norm(hand - way[passage.contact], axis=1).min() < 1e-6:
                (right, down), used = _on_screen(view, way), True
                axes.plot(right, down, color=_colour(index), linewidth=2)
                disc = {"boxstyle": "circle", "facecolor": _colour(index), "pad": 0.15}
                axes.text(right[0], down[0], index + 1, bbox=disc, ha="center", va="center", size=8)
    return used


def _on_screen(view: View, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, columns, _ = view.pixels(points)
    return columns, rows


def _colour(stage: int) -> str:
    return _STAGE_COLOURS[stage % len(_STAGE_COLOURS)]

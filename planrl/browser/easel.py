"""The sketch that is being drawn on one layout."""

from typing import Any

import numpy as np

from planrl.embodiment import Embodiment
from planrl.errors import InputError
from planrl.observations import Observation
from planrl.sketches.files import ABOVE, Sketch, as_sketch
from planrl.sketches.lifting import Scene, Way
from planrl.training.snapshots import numbers, picture, projection


class Easel:
    """Lifts each draft that the page sends.

    Attributes:
        pictures: The `camera`'s and the one from `above`, to draw on; or a `refusal`.
        draft: The `way` as the page sent it, and its `tips` in space or the `problem` with it.
        sketch, way: Of that draft, if it could be lifted.
    """

    def __init__(self, observation: Observation, embodiment: Embodiment, layout: int) -> None:
        self._layout = layout
        self.sketch: Sketch | None = None
        self.way: Way | None = None
        self.draft: dict[str, Any] = {"way": [], "tips": []}
        self.pictures: dict[str, Any]
        try:
            if embodiment.real:
                raise InputError("a real robot moves only while a key is held, so it tries none")
            self._scene = scene = Scene(observation, embodiment)
        except InputError as error:
            self.pictures = {"refusal": f"No sketches here: {error}."}
            return
        self._camera, view = next(iter(scene.views.items()))
        above = scene.views[ABOVE]
        self.pictures = {
            "camera": picture(self._camera, view.colour, projection(view.intrinsics, view.pose)),
            "above": picture(ABOVE, _from_above(scene), projection(above.intrinsics, above.pose)),
            "start": numbers(scene.hand.position + scene.fingertips),
        }

    def draw(self, points: Any) -> None:
        self.sketch = self.way = None
        self.draft = {"way": points, "tips": []}
        if "refusal" in self.pictures or not points:
            return
        size = self._scene.views[self._camera].depth.shape[::-1]
        content = {"layout": self._layout, "camera": self._camera, "size": size, "way": points}
        try:
            sketch = as_sketch(content, "The sketch")
            self.sketch, self.way = sketch, self._scene.lift(sketch)
            self.draft["tips"] = numbers(self.way.positions[1:] + self._scene.fingertips)
        except InputError as error:
            self.draft["problem"] = f"{str(error)[0].upper()}{str(error)[1:]}."


def _from_above(scene: Scene) -> np.ndarray:
    """Return `[H, W, 3]` uint8: the cloud's colours with the highest on top, dark where unseen."""
    view, cloud = scene.views[ABOVE], scene.cloud
    cloud = cloud[cloud.points[:, 2].argsort()]
    cloud = cloud[np.abs(cloud.points[:, 2] - scene.hand.position[2]) < 0.5]
    frame, (rows, columns, _) = np.full_like(view.colour, 28), view.pixels(cloud.points)
    for side in (4, 2):  # Large dots fill the gaps between far points, and small ones give detail.
        down, right = np.indices((side, side)).reshape(2, -1) - side // 2 + 1
        row, column = np.floor([rows[:, None] + down, columns[:, None] + right]).astype(int)
        inside = (row >= 0) & (row < frame.shape[0]) & (column >= 0) & (column < frame.shape[1])
        frame[row[inside], column[inside]] = cloud.colours[inside.nonzero()[0]]
    return frame

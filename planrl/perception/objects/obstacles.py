"""What the cameras have seen that is no object, as boxes to plan around. Lengths are in metres."""

from collections.abc import Callable, Sequence

import numpy as np

from planrl.perception.objects.clouds import Cloud, hues
from planrl.perception.objects.space import Occupancy, Region, columns
from planrl.perception.objects.views import View, evidence, tolerance

OBSTACLE_BOXES = 128
_CELL, _GRAIN = 0.02, 0.008
_SURPRISE = 3
"""So many points that nothing explains are a change."""
_UNSEEN_RISE = np.arange(1, 9) * 0.02
"""How far a thing whose top is hidden is taken to go on."""


class Obstacles:
    """The fixed scenery, and whatever has been seen in this episode and not seen to be gone.

    Args:
        scenery: Its points `[N, 3]`.

    Attributes:
        boxes: `[128, 6]` float32, the lowest and the highest corner of each. The first is the
            table, and spare rows are zero.
        changes: A count that rises when they change.
    """

    def __init__(self, region: Region, scenery: np.ndarray) -> None:
        self._region = region
        table = [*region.low[:2] - 1, region.table - 1, *region.high[:2] + 1, region.table]
        above = scenery[scenery[:, 2] > region.table]
        boxes = columns(above, region.table, _CELL, OBSTACLE_BOXES * 2 // 3)
        self._fixed = np.vstack([table, boxes], dtype=np.float32)
        self.reset()

    def reset(self) -> None:
        self.changes = 0
        self._remember(Cloud.join([]))
        self.boxes = self._with(self._seen.points)

    def surprised(self, cloud: Cloud) -> bool:
        """Whether some points of no object lie where nothing was before."""
        return bool((~self._is_known(cloud.points)).sum() >= _SURPRISE)

    def update(self, views: Sequence[View], cloud: Cloud, keep: Callable[[Cloud], Cloud]) -> None:
        """Take in a frame's points of no object.

        Args:
            keep: Leaves out of earlier points those where an object or the robot now is.
        """
        old = keep(self._seen)
        old = old[~evidence(views, old.points, hues(old.colours)).refuted]
        cloud = cloud.thinned(_GRAIN)
        things = [cloud[members] for members in cloud.clusters(2 * _GRAIN, 6)]
        new = [thing for thing in things if not self._is_known(thing.points).mean() > 0.9]
        guesses = [keep(_hidden_above(views, thing)) for thing in new]
        self._remember(seen := Cloud.join([old, cloud, *guesses]).thinned(_GRAIN))
        solid = np.concatenate([np.empty(0, int), *seen.clusters(3 * _GRAIN, 8)])
        boxes = self._with(seen.points[solid])
        self.changes += not np.array_equal(boxes, self.boxes)
        self.boxes = boxes

    def _remember(self, cloud: Cloud) -> None:
        self._seen = cloud[self._region.standing(cloud.points)]
        self._is_known = Occupancy(self._region, self._seen.points)

    def _with(self, points: np.ndarray) -> np.ndarray:
        room = OBSTACLE_BOXES - len(self._fixed)
        return np.vstack([self._fixed, columns(points, self._region.table, _CELL, room)])


def _hidden_above(views: Sequence[View], thing: Cloud) -> Cloud:
    """Return a thing's top, repeated upward for as far as something in front hides that."""
    top = thing[thing.points[:, 2] > thing.points[:, 2].max() - 2 * _GRAIN].sample(12)
    above = top.points + _UNSEEN_RISE[:, None, None] * (0, 0, 1)
    hidden = np.ones(above.shape[:2], bool)
    for view in views:
        _, ahead, measured = view.look_up(above)
        hidden &= measured < ahead - tolerance(ahead)  # As is a hole, or what is out of view.
    layers = int(np.append(hidden.mean(axis=1) > 0.6, False).argmin())
    return Cloud(above[:layers].reshape(-1, 3), np.tile(top.colours, (layers, 1)))

"""Perception from depth cameras: the objects' poses, and the obstacles."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from planrl.abilities import Needs
from planrl.embodiment import Embodiment
from planrl.errors import InputError
from planrl.observations import Observation, gripper_opening, hand_pose, hand_position
from planrl.perception.objects.clouds import Cloud, hues, within
from planrl.perception.objects.discovery import (
    MOST_OBJECTS,
    ROBOT_MARGIN,
    Findings,
    Opening,
    discover,
)
from planrl.perception.objects.naming import colour_names
from planrl.perception.objects.space import Occupancy, columns
from planrl.perception.objects.tracks import Track
from planrl.perception.objects.views import View, evidence
from planrl.poses import Pose
from planrl.solids import Solid

OBSTACLE_BOXES, OBJECT_BOXES = 128, 16
_GLANCE, _SURPRISE = 4, 4
"""Every so many pixels are checked for a change, and so many that nothing explains are a change."""
_PAUSE = 3
"""The frames from one check for a change to the next. It doubles while there are changes."""
_OWN = 0.02
"""In metres. A point this near to an object is part of it."""


class ObjectTracker:
    """Finds the objects in the demonstrations' frames, and follows them and the obstacles.

    It reads depth cameras and the robot's own state and links, and no truth. It searches the whole
    scene as an episode begins and whenever that changes, and then also corrects for a camera that
    has moved and for the light. It adds these, in the base frame and in metres:

    - `objects` `[8, 7]`: the poses. An object's frame is in its middle, and upright at rest. Its
      angle is measured only if the hand can turn. Spare rows hold the base's own pose.
    - `object_boxes` `[8, 16, 6]`: boxes around each in its own frame, as their lowest and highest
      corners. Spare rows are zero.
    - `obstacles` `[128, 6]`: boxes around all else that it has seen, the table first.
    - `changes` `[1]`: a count that rises when the obstacles do.
    """

    needs = Needs(observed=("body", "hand_shape"), demonstrations=True)

    def __init__(self, embodiment: Embodiment) -> None:
        self._cameras = [camera for camera in embodiment.cameras if camera.depth]
        if not self._cameras:
            raise InputError("objects are found with depth cameras, and the environment has none")
        self._turns = embodiment.turn is not None
        self.annotation_shapes: dict[str, tuple[int, ...]] = {
            "objects": (MOST_OBJECTS, 7),
            "object_boxes": (MOST_OBJECTS, OBJECT_BOXES, 6),
            "obstacles": (OBSTACLE_BOXES, 6),
            "changes": (1,),
        }
        self.reset()

    def discover(self, demonstrations: Sequence[Observation]) -> None:
        """Learn the objects from each demonstration's observations, `[T + 1, ...]` for each key."""
        openings = []
        for frames in demonstrations:
            first = {key: column[0] for key, column in frames.items()}
            views = [View.of(first, camera) for camera in self._cameras]
            openings.append(Opening(views, Solid.from_rows(first["body"]), hand_position(frames)))
        self._take(discover(openings, turns=self._turns))

    @property
    def names(self) -> list[str]:
        """A few words for each object, such as `red object`."""
        return colour_names([each.cloud.colours for each in self.findings.templates])

    def arrays(self) -> dict[str, np.ndarray]:
        """Return what `discover` has found, for `load_arrays`."""
        return self.findings.arrays()

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._take(Findings.from_arrays(arrays, turns=self._turns))

    def reset(self) -> None:
        self._tracks: list[Track] = []
        self._corrections = [(Pose.at(), np.ones(3))] * len(self._cameras)
        self._clutter = Cloud.join([])
        self._changes = self._wait = 0
        self._pause, self._widest = _PAUSE, 0.0

    def annotate(self, observation: Observation) -> Observation:
        findings, first = self.findings, not self._tracks
        self._body = Solid.from_rows(observation["body"])
        calibrated = [View.of(observation, camera) for camera in self._cameras]
        self.views = [
            replace(view, pose=view.pose @ correction, gain=gain)
            for view, (correction, gain) in zip(calibrated, self._corrections, strict=True)
        ]
        """The latest frames, with the cameras' corrected poses."""
        self._wait -= 1
        if first or (self._wait <= 0 and not all(map(findings.landmarks.agree, self.views))):
            self.views = list(map(findings.landmarks.corrected, self.views))
            self._corrections = [
                (before.pose.inverse() @ view.pose, view.gain)
                for before, view in zip(calibrated, self.views, strict=True)
            ]
        if first:
            starts = findings.starts
            self._tracks = [Track(each, starts[i]) for i, each in enumerate(findings.templates)]

        hand, opening = hand_pose(observation), gripper_opening(observation).item()
        self._widest = max(self._widest, opening)
        for track in self._tracks:
            track.follow(
                self.views, hand, self._body, self._loose, closed=opening < 0.9 * self._widest
            )
        if self._wait <= 0:
            if first or any(track.missing for track in self._tracks) or self._surprised():
                self._search()
                self._wait, self._pause = self._pause, min(2 * self._pause, 4 * _PAUSE)
            else:
                self._wait = self._pause = _PAUSE

        poses = np.tile(np.array([0, 0, 0, 0, 0, 0, 1], np.float32), (MOST_OBJECTS, 1))
        poses[: len(self._tracks)] = Pose.stack([each.pose for each in self._tracks]).as_vector()
        return {
            **observation,
            "objects": poses,
            "object_boxes": self._object_boxes,
            "obstacles": self._obstacles,
            "changes": np.array([self._changes], np.float32),
        }

    def _take(self, findings: Findings) -> None:
        self.findings, region = findings, findings.region
        self._is_scenery = Occupancy(region, findings.scenery.points)
        self._object_boxes = np.zeros(self.annotation_shapes["object_boxes"], np.float32)
        for index, template in enumerate(findings.templates):
            points = template.cloud.points
            lowest = points[:, 2].min()
            # Its foot cannot be told from the table.
            table = region.table - findings.starts.position[index, :, 2].min()
            floor = min(lowest, table) if lowest < table + _OWN else lowest
            self._object_boxes[index] = columns(points, floor, 0.01, OBJECT_BOXES)
        table = np.array(
            [[*region.low[:2] - 1, region.table - 1, *region.high[:2] + 1, region.table]]
        )
        above = findings.scenery.points[findings.scenery.points[:, 2] > region.table]
        scenery = columns(above, region.table, 0.02, OBSTACLE_BOXES * 2 // 3)
        self._fixed_boxes = np.vstack([table, scenery], dtype=np.float32)

    def _loose(self, around: np.ndarray | None = None, stride: int = 1) -> Cloud:
        """Return the points that are neither the table, the scenery nor the robot."""
        cloud = Cloud.join([view.cloud(around, stride) for view in self.views])
        cloud = cloud[self.findings.region.standing(cloud.points)]
        cloud = cloud[~self._is_scenery(cloud.points)]
        return cloud[~within(self._body, cloud.points, ROBOT_MARGIN)]

    def _foreign(self, cloud: Cloud) -> Cloud:
        """Return the points above the table that are of no object, and not the robot's fringe."""
        cloud = cloud[cloud.points[:, 2] > self.findings.region.table + 0.012]
        cloud = cloud[~within(self._body, cloud.points, 3 * ROBOT_MARGIN)]
        for track in self._tracks:
            cloud = cloud[~track.template.covers(track.pose, cloud.points, _OWN)]
        return cloud

    def _surprised(self) -> bool:
        points = self._foreign(self._loose(stride=_GLANCE)).points
        return (~self._is_known(points)).sum() >= _SURPRISE

    def _search(self) -> None:
        scene = self._loose()
        for track in self._tracks:
            track.look_for(self.views, scene)
        old = self._foreign(self._clutter)
        old = old[~evidence(self.views, old.points, hues(old.colours)).refuted]
        new = self._foreign(scene)
        self._clutter = clutter = Cloud.join([old, new]).thinned(0.008)
        self._is_known = Occupancy(self.findings.region, clutter.points)
        solid = np.concatenate([np.empty(0, int), *clutter.clusters(0.015, 8)])
        room = OBSTACLE_BOXES - len(self._fixed_boxes)
        boxes = columns(clutter.points[solid], self.findings.region.table, 0.02, room)
        obstacles = np.vstack([self._fixed_boxes, boxes])
        if not self._changes or not np.array_equal(obstacles, self._obstacles):
            self._obstacles: np.ndarray = obstacles
            self._changes += 1

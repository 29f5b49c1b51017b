"""Perception from depth cameras: the objects' poses, and the obstacles."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from planrl.abilities import Needs
from planrl.arguments import PositiveInt
from planrl.embodiment import Embodiment
from planrl.errors import InputError
from planrl.observations import Observation, gripper_opening, hand_pose, hand_position
from planrl.perception.objects.clouds import Cloud, within
from planrl.perception.objects.discovery import ROBOT_MARGIN, discover
from planrl.perception.objects.findings import FOUND, MOST_OBJECTS, Findings, Opening
from planrl.perception.objects.naming import colour_names
from planrl.perception.objects.obstacles import OBSTACLE_BOXES, Obstacles
from planrl.perception.objects.space import Occupancy, columns
from planrl.perception.objects.tracks import Track
from planrl.perception.objects.views import View
from planrl.poses import Pose
from planrl.solids import Solid

OBJECT_BOXES = 16
_EVERY, _STRIDE = 2, 4
"""Every so many frames, and every so many pixels of those, are checked for a change."""
_LONGEST_PAUSE = 5
"""In such checks. A search for an object takes long, so one that goes on failing grows rarer."""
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
      corners. Spare rows are zero. A goal that is only drawn in the air has boxes of no size.
    - `obstacles` `[128, 6]`: boxes around all else that it has seen, the table first.
    - `changes` `[1]`: a count that rises when the obstacles do.

    Args:
        look_every: The steps from one frame that it reads to the next. In between, an object lies
            still or is carried. While the robot touches one otherwise, every frame is read.
    """

    def __init__(self, embodiment: Embodiment, *, look_every: PositiveInt = 1) -> None:
        self._look_every = look_every
        self._cameras = [camera for camera in embodiment.cameras if camera.depth]
        if not self._cameras:
            raise InputError("objects are found with depth cameras, and the environment has none")
        if lacking := [each.name for each in self._cameras if len(each.intrinsics) != 4]:
            raise InputError(f"the camera {lacking[0]} needs its intrinsics: fx, fy, cx and cy")
        sensed = [f"{each.name}_{part}" for each in self._cameras for part in ("depth", "pose")]
        self.needs = Needs(observed=("body", "hand_shape", *sensed), demonstrations=True)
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
            first, last = ({key: column[at] for key, column in frames.items()} for at in (0, -1))
            views, ends = ([View.of(each, c) for c in self._cameras] for each in (first, last))
            body = Solid.from_rows(first["body"])
            openings.append(Opening(views, body, hand_position(frames), ends))
        self._take(discover(openings, turns=self._turns))

    @property
    def names(self) -> list[str]:
        """A few words for each object, such as `red object`."""
        return colour_names([each.cloud.colours for each in self.findings.templates])

    def shows(self, used: Collection[int]) -> np.ndarray:
        """Return `[N]` bool: whether each demonstration's first frame shows all these objects."""
        return (self.findings.scores[list(used)] >= FOUND).all(axis=0)

    def check_distinct(self, used: Collection[int]) -> None:
        """Raise `InputError` if one of these objects looks like something else in the scene."""
        for index, name in enumerate(self.names):
            if index in used and self.findings.twinned[index]:
                raise InputError(
                    f"the cameras cannot tell the {name} from another thing of its shape and colour"
                )

    def arrays(self) -> dict[str, np.ndarray]:
        """Return what `discover` has found, for `load_arrays`."""
        return self.findings.arrays()

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._take(Findings.from_arrays(arrays, turns=self._turns))

    def reset(self) -> None:
        self._tracks: list[Track] = []
        self._corrections = [(Pose.at(), np.ones(3))] * len(self._cameras)
        self._wait, self._since_look, self._since_glance = 0, 0, _EVERY
        self.looks_next = True
        self._pause, self._widest = 1, 0.0

    def annotate(self, observation: Observation) -> Observation:
        self._body = Solid.from_rows(observation["body"])
        hand, opening = hand_pose(observation), gripper_opening(observation).item()
        self._widest = max(self._widest, opening)
        closed = opening < 0.9 * self._widest
        if self.looks_next:
            self._look(observation, hand, closed)
            self._since_look = 0
        else:
            for track in self._tracks:
                track.coast(hand, self._body, closed=closed)
        self._since_look, self._since_glance = self._since_look + 1, self._since_glance + 1
        unsettled = any(track.unsettled for track in self._tracks)
        self.looks_next = unsettled or self._since_look >= self._look_every

        poses = np.tile(np.array([0, 0, 0, 0, 0, 0, 1], np.float32), (MOST_OBJECTS, 1))
        poses[: len(self._tracks)] = Pose.stack([each.pose for each in self._tracks]).as_vector()
        return {
            **observation,
            "objects": poses,
            "object_boxes": self._object_boxes,
            "obstacles": self._obstacles.boxes,
            "changes": np.array([self._obstacles.changes], np.float32),
        }

    def _look(self, observation: Observation, hand: Pose, closed: bool) -> None:
        findings, first = self.findings, not self._tracks
        calibrated = [View.of(observation, camera) for camera in self._cameras]
        self.views = [
            replace(view, pose=view.pose @ correction, gain=gain)
            for view, (correction, gain) in zip(calibrated, self._corrections, strict=True)
        ]
        """The latest frames that it has read, with the cameras' corrected poses."""
        glancing = self._since_glance >= _EVERY
        if first or (glancing and not all(map(findings.landmarks.agree, self.views))):
            self.views = list(map(findings.landmarks.corrected, self.views))
            self._corrections = [
                (before.pose.inverse() @ view.pose, view.gain)
                for before, view in zip(calibrated, self.views, strict=True)
            ]
        if first:
            self._obstacles.reset()
            scores = np.median(findings.scores, axis=1)
            self._tracks = [
                Track(template, findings.starts[index], scores[index], stands=self._stands[index])
                for index, template in enumerate(findings.templates)
            ]
        for track in self._tracks:
            if glancing or track.at_hand or track.unsettled:
                track.follow(self.views, hand, self._body, self._loose, closed=closed)
        if glancing:
            self._glance(first)
            self._since_glance = 0

    def _take(self, findings: Findings) -> None:
        self.findings, region = findings, findings.region
        self._is_scenery = Occupancy(region, findings.scenery.points)
        self._object_boxes = np.zeros(self.annotation_shapes["object_boxes"], np.float32)
        self._stands: list[bool] = []
        for index, template in enumerate(findings.templates):
            points = template.cloud.points
            lowest = points[:, 2].min()
            # Its foot cannot be told from the table.
            table = region.table - findings.starts.position[index, :, 2].min()
            self._stands.append(lowest < table + _OWN)
            floor = min(lowest, table) if self._stands[-1] else lowest
            self._object_boxes[index] = columns(points, floor, 0.01, OBJECT_BOXES)
            if findings.marks[index]:
                self._object_boxes[index, :, 3:] = self._object_boxes[index, :, :3]
        self._obstacles = Obstacles(region, findings.scenery.points)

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

    def _glance(self, first: bool) -> None:
        """Look at the whole scene if anything in it is unexplained or missing."""
        surprised = first or self._obstacles.surprised(self._foreign(self._loose(stride=_STRIDE)))
        wanted = surprised or any(track.missing for track in self._tracks)
        self._wait, self._pause = self._wait - 1, self._pause if wanted else 1
        searches = wanted and self._wait <= 0
        if not (surprised or searches):
            return
        scene = self._loose()
        if searches:
            for track in self._tracks:
                track.look_for(self.views, scene)
            self._wait, self._pause = self._pause, min(self._pause + 1, _LONGEST_PAUSE)
        self._obstacles.update(self.views, self._foreign(scene), self._foreign)

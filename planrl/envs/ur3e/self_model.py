"""What the robot knows of its own shape, from its joints. Lengths are in metres."""

import gymnasium as gym
import numpy as np

from planrl.embodiment import Embodiment
from planrl.hardware.body import LINKS, corners
from planrl.hardware.cell import Cell
from planrl.hardware.kinematics import FINGER, FINGERTIP, STROKE, TOOL_LENGTH, link_poses
from planrl.poses import Pose, to_quaternion
from planrl.solids import Solid

_TO_HAND = Pose.at((0, 0, TOOL_LENGTH))
_FLANGE = len(LINKS) - 1


class SelfModel:
    """Gives an observation's entries that come from the joints and the cell, as float32.

    - If the gripper turns, `orientation` `[4]`. The hand's axes are then the flange's.
    - With depth, `body` and `hand_shape`, as in `planrl.observations`; and `surfaces`, which
      `planrl.perception.calibration` fits the cameras to. Each camera's `<name>_intrinsics` `[4]`
      is there too, so that a recording tells which view it was made with.
    """

    def __init__(self, cell: Cell, embodiment: Embodiment) -> None:
        self._turns = embodiment.turn is not None
        self._lenses = {
            f"{each.name}_intrinsics": np.array(each.intrinsics)
            for each in embodiment.cameras
            if each.depth
        }
        self._hulls = Solid.from_corners(
            [(corners(name).min(axis=0), corners(name).max(axis=0)) for name in LINKS]
        )
        owned = [(link, each) for link, name in enumerate(LINKS) for each in LINKS[name]]
        self._owners = [link for link, _ in owned]
        self._cylinders = Solid.join([_cylinder(*each) for _, each in owned])
        self._attachments = Solid.from_corners([(box.low, box.high) for box in cell.attachments])
        self._table = Solid.from_corners([((-2, -2, cell.table - 0.1), (2, 2, cell.table))])
        # A hand that cannot turn has the base's axes.
        flange = _frames(cell.joints(cell.home))[_FLANGE]
        axes = Pose(np.zeros(3), np.eye(3) if self._turns else flange.rotation)
        gripper = Solid.join([self._hulls[[_FLANGE]], self._boxes(opening=1)])
        self._hand_shape = gripper.placed(axes @ _TO_HAND.inverse())
        self.spaces: dict[str, gym.Space] = {
            key: gym.spaces.Box(-np.inf, np.inf, entry.shape, np.float32)
            for key, entry in self(cell.joints(cell.home), 1).items()
        }

    def __call__(self, joints: np.ndarray, opening: float) -> dict[str, np.ndarray]:
        """Return the entries for joints `[6]`, and an opening from 0 to 1."""
        if not (self._turns or self._lenses):
            return {}
        frames, entries = _frames(joints), {}
        if self._turns:
            entries["orientation"] = to_quaternion(frames.rotation[_FLANGE])
        if self._lenses:
            boxes = self._boxes(opening).placed(frames[_FLANGE])
            cylinders = self._cylinders.placed(frames[self._owners])
            surfaces = Solid.join([self._table, boxes, cylinders]).as_rows()
            entries |= self._lenses | {
                "body": Solid.join([self._hulls.placed(frames), boxes]).as_rows(),
                "hand_shape": self._hand_shape.as_rows(),
                "surfaces": np.column_stack(
                    [surfaces, np.arange(len(surfaces)) > len(boxes.poses)]
                ),
            }
        return {key: entry.astype(np.float32) for key, entry in entries.items()}

    def _boxes(self, opening: float) -> Solid:
        """Return the fingers and the attachments, in the flange's frame."""
        out, along = opening * STROKE / 2 + FINGER[0], TOOL_LENGTH + FINGERTIP - FINGER[2]
        fingers = Solid(Pose.at([(out, 0, along), (-out, 0, along)]), np.array([FINGER] * 2))
        return Solid.join([fingers, self._attachments])


def _frames(joints: np.ndarray) -> Pose:
    """Return the frames `[7]` of `LINKS`."""
    matrices = np.concatenate([np.eye(4)[None], link_poses(joints)])
    return Pose(matrices[:, :3, 3], matrices[:, :3, :3])


def _cylinder(a: tuple[float, ...], b: tuple[float, ...], radius: float) -> Solid:
    """Return the box around a cylinder along an axis, with its own z along that."""
    span = np.abs(np.subtract(b, a))
    rotation = np.roll(np.eye(3), int(span.argmax()) + 1, axis=0)
    half_sizes = np.array([[radius, radius, span.max() / 2]])
    return Solid(Pose(np.add(a, b)[None] / 2, rotation[None]), half_sizes)

"""Forward kinematics of a URDF's tree, as a function of the joints that are planned."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from planrl.planners.transforms import frame_around, rotation_about, translation_along
from planrl.planners.urdf import Joint, Robot
from planrl.planners.validation import Floats, as_floats, check_names

ENDLESS = -1e6, 1e6
"""Limits for a joint that a query's own bounds will hold."""


class Drive(NamedTuple):
    """A joint's position is `scale * state[variable] + offset`, or `offset` with no variable."""

    variable: int | None
    scale: float
    offset: float


class FoldedJoint(NamedTuple):
    """A joint about or along z, at `origin` (`[3, 4]`, row-major) in the frame `parent`."""

    parent: int
    variable: int
    scale: float
    offset: float
    prismatic: bool
    origin: list[float]


class Kinematics:
    """Maps states to link poses, and folds the tree into the moving frames that the core uses.

    Attributes:
        joint_names: The planned joints, in the order of a state.
        bounds: Their (lows, highs), each `[D]`.
        continuous: `[D]` bool, True where a whole turn changes nothing and no limit ends it.
        folded_joints: The core's joints. Joint j moves frame j + 1; frame 0 is the root link's.
        mounts: For each link, the frame that it is fixed in and its pose `[4, 4]` there.
    """

    def __init__(
        self, robot: Robot, joint_names: Sequence[str] | None, held: Mapping[str, float]
    ) -> None:
        self._robot = robot
        free = {j.name: j for j in robot.joints if j.type != "fixed" and j.leader is None}
        if joint_names is None:
            joint_names = [name for name in free if name not in held]
        check_names("joint", [*joint_names, *held], free, distinct=True)
        if not joint_names:
            raise ValueError("the arm has no joint to plan")
        self.joint_names = tuple(joint_names)
        lows, highs = np.array([free[name].limits for name in joint_names]).T
        self.bounds = lows.copy(), highs.copy()
        self.continuous = np.array([free[name].type == "continuous" for name in joint_names])

        self._drives = {name: Drive(i, 1.0, 0.0) for i, name in enumerate(joint_names)}
        for name in free.keys() - joint_names:
            position = as_floats(f"held[{name!r}]", held.get(name, np.clip(0, *free[name].limits)))
            if position.size != 1:
                raise ValueError(f"held[{name!r}] must be one number, got {position.tolist()}")
            self._drives[name] = Drive(None, 0.0, position.item())
        self._resolve_followers()
        self._fold()
        for joint in self.folded_joints:  # A whole turn must also bring back what is geared to it.
            self.continuous[joint.variable] &= (
                not joint.prismatic and float(joint.scale).is_integer()
            )

    def link_poses(self, states: Floats) -> dict[str, Floats]:
        """Each link's poses `[N, 4, 4]` in the root link's frame, for `states` `[N, D]`."""
        poses = {self._robot.root: np.tile(np.eye(4), (len(states), 1, 1))}
        for joint in self._robot.joints:
            variable, scale, offset = self._drives[joint.name]
            position = offset if variable is None else scale * states[:, variable] + offset
            poses[joint.child] = poses[joint.parent] @ joint.origin @ _motion(joint, position)
        return poses

    def pose_of(self, link: str, states: Floats) -> Floats:
        """One link's poses `[N, 4, 4]`, which is far quicker than all of them."""
        frame, mount = self.mounts[link]
        poses = np.tile(mount, (len(states), 1, 1))
        while frame:
            joint = self.folded_joints[frame - 1]
            position = (joint.scale * states[:, joint.variable] + joint.offset)[:, None]
            if joint.prismatic:
                poses[:, 2, 3:] += position
            else:
                x, y, cos, sin = poses[:, 0], poses[:, 1], np.cos(position), np.sin(position)
                poses[:, 0], poses[:, 1] = cos * x - sin * y, sin * x + cos * y
            poses[:, :3] = np.reshape(joint.origin, (3, 4)) @ poses
            frame = joint.parent
        return poses

    def _resolve_followers(self) -> None:
        joints = {joint.name: joint for joint in self._robot.joints}
        for joint in joints.values():
            scale, offset, source = 1.0, 0.0, joint
            while source.leader is not None:
                scale, offset = scale * source.multiplier, offset + scale * source.offset
                source = joints[source.leader]
            variable, _, position = self._drives.get(source.name, Drive(None, 0.0, 0.0))
            self._drives[joint.name] = Drive(variable, scale, offset + scale * position)

    def _fold(self) -> None:
        self.folded_joints: list[FoldedJoint] = []
        self.mounts = {self._robot.root: (0, np.eye(4))}
        for joint in self._robot.joints:
            frame, pose = self.mounts[joint.parent]
            pose = pose @ joint.origin
            variable, scale, offset = self._drives[joint.name]
            if variable is None:
                self.mounts[joint.child] = frame, pose @ _motion(joint, offset)
                continue
            # The core moves every joint about z, so the frame is turned to put the axis there.
            turn = frame_around(joint.axis)
            origin = (pose @ turn)[:3].ravel().tolist()
            prismatic = joint.type == "prismatic"
            self.folded_joints.append(
                FoldedJoint(frame, variable, scale, offset, prismatic, origin)
            )
            self.mounts[joint.child] = len(self.folded_joints), turn.T


def gantry(*more: Joint) -> Kinematics:
    """Endless slides along x, y and z, each with a link of its name, and then further joints."""
    slides = zip("xyz", ("base", "x", "y"), np.eye(3), strict=True)
    joints = [Joint(to, "prismatic", on, to, np.eye(4), axis, ENDLESS) for to, on, axis in slides]
    return Kinematics(Robot("base", {}, [*joints, *more]), None, {})


def _motion(joint: Joint, position: float | Floats) -> Floats:
    move = translation_along if joint.type == "prismatic" else rotation_about
    return move(joint.axis, position)

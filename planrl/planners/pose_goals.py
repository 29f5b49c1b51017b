"""Goals as poses of a link, and the inverse kinematics that turns them into states."""

import math

import numpy as np
from numpy.typing import ArrayLike

from planrl.planners import _native
from planrl.planners.arm import SphereArm
from planrl.planners.arm_checker import ArmChecker
from planrl.planners.transforms import rotation_about
from planrl.planners.validation import Floats, as_count, as_floats, as_vector, check_names
from planrl.poses import Pose

MAX_POSES = 1000
ATTEMPTS = 2000
"""Random starts after which a goal counts as out of reach."""
ATTEMPTS_PER_STATE = 8
"""The same for each further state, once there is one."""


class PoseGoal:
    """Any state that puts a link at a pose, in the frame of the arm's root link.

    Args:
        pose: A `[4, 4]` matrix, a `Pose`, or `[7]`: a position in metres and a quaternion
            (x, y, z, w). Several along a first axis are alternatives. A position `[3]` leaves the
            orientation free.
        symmetry: The link may also be turned about its own z axis by any multiple of a full turn
            divided by this. It is 2 for a parallel gripper whose fingers point along z.
    """

    def __init__(self, link: str, pose: ArrayLike | Pose, symmetry: int = 1) -> None:
        self.link = link
        poses, self.turns = _as_matrices(pose)
        if len(poses) * as_count("symmetry", symmetry, 1) > MAX_POSES:
            raise ValueError(f"a goal may stand for {MAX_POSES} poses, got {len(poses) * symmetry}")
        if symmetry > 1:
            turns = rotation_about(np.eye(3)[2], np.arange(symmetry) * 2 * math.pi / symmetry)
            poses = (poses[:, None] @ turns).reshape(-1, 4, 4)
        self.poses = poses

    def states(
        self,
        robot: SphereArm | ArmChecker,
        near: ArrayLike | None = None,
        *,
        count: int = 1,
        bounds: tuple[Floats, Floats] | None = None,
        attempts: int = ATTEMPTS,
        seed: int = 0,
    ) -> Floats:
        """Return different states `[G, D]` within a micrometre of the goal, the nearest first.

        There are none if the goal is out of reach.

        Args:
            robot: With a checker, the states are free.
            near: `[D]`, where the search begins. Joints that do not carry the link stay there.
            count: How many to look for. Each alternative is tried once, which may give more.
            bounds: By default the arm's.
            attempts: The most starts to search from. With 1, the answer continues from `near`.
        """
        arm = robot if isinstance(robot, SphereArm) else robot.arm
        check_names("link", [self.link], arm.kinematics.mounts)
        frame, tool = arm.kinematics.mounts[self.link]
        dim, (lows, highs) = len(arm.joint_names), bounds or arm.bounds
        near = (lows + highs) / 2 if near is None else as_vector("near", near, dim)
        if bounds is None and arm.continuous.any():
            lows, highs = (
                np.where(arm.continuous, near + side, limit)
                for side, limit in ((-math.pi, lows), (math.pi, highs))
            )
        count, attempts = as_count("count", count, 1), as_count("attempts", attempts, 1)
        enough = min(attempts, max(len(self.poses), ATTEMPTS_PER_STATE * count))
        checker = None if isinstance(robot, SphereArm) else robot.backend(dim)
        query = self.poses, self.turns, lows, highs, near, as_count("seed", seed, 0)
        states = _native.inverse_kinematics(
            arm.core, frame, np.ascontiguousarray(tool), *query, count, enough, attempts, checker
        )
        return states[np.square(states - near).sum(axis=1).argsort()]


def _as_matrices(pose: ArrayLike | Pose) -> tuple[Floats, bool]:
    """Return `[P, 4, 4]`, and whether the orientations count."""
    turns = True
    if not isinstance(pose, Pose):
        values = as_floats("pose", pose)
        if values.shape[-2:] == (4, 4):
            pose = Pose(values[..., :3, 3], values[..., :3, :3])
        elif values.shape[-1:] == (7,) and values[..., 3:].any(axis=-1).all():
            pose = Pose.from_vector(values)
        elif values.shape == (3,):
            pose, turns = Pose(values, np.eye(3)), False
        else:
            raise ValueError(
                "pose must be a [4, 4] matrix, a position and a quaternion [7] or a position [3], "
                f"got {list(values.shape)}"
            )
    rotations = as_floats("pose", pose.rotation).reshape(-1, 3, 3)
    skew = rotations.swapaxes(1, 2) @ rotations - np.eye(3)
    if not len(rotations) or np.abs(skew).max() > 1e-2 or np.linalg.det(rotations).min() < 0:
        raise ValueError("a pose's rotation must be orthonormal, and no mirror image")
    matrices = np.zeros((len(rotations), 4, 4))
    # A matrix typed to three digits stands for the nearest exact rotation.
    matrices[:, :3, :3] = rotations @ (np.eye(3) - skew / 2)
    matrices[:, :3, 3], matrices[:, 3, 3] = as_floats("pose", pose.position), 1
    return matrices, turns

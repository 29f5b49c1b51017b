"""Collision checks against a MuJoCo scene.

Each checker reads the scene as it is when the checker is built, so the live simulation is never
touched. Build another when obstacles move. As in MuJoCo, a mesh stands for its convex hull.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from planrl.planners.arm import SphereArm
from planrl.planners.arm_checker import ArmChecker
from planrl.planners.kinematics import gantry
from planrl.planners.mujoco_models import (
    link_names,
    may_collide,
    mujoco_shapes,
    obstacle_geoms,
    planned_joints,
    solid_geoms,
)
from planrl.planners.scans import Mesh
from planrl.planners.shapes import Shape, Sphere
from planrl.planners.validation import as_number

if TYPE_CHECKING:
    from mujoco import MjData, MjModel

BASE_SAMPLES = 256
"""The random states in which a contact must be found for it to count as the base's."""


class MujocoPointChecker(ArmChecker):
    """A ball in Cartesian space: states are `[N, 3]` positions in metres, in the world frame.

    Args:
        model: The scene. Every geom that can collide is an obstacle.
        data: Where its bodies are; by default where the model puts them.
        radius: The ball's, in metres.
        exclude: Bodies that are not obstacles, with all that they carry: usually the robot.
        resolution: Has no effect, since segments are tested along their whole length.
    """

    def __init__(
        self,
        model: MjModel,
        data: MjData | None = None,
        *,
        radius: float,
        exclude: Iterable[str] = (),
        resolution: float = 0.002,
    ) -> None:
        ball = Sphere(np.zeros(3), as_number("radius", radius, positive=True))
        arm = SphereArm.from_shapes(gantry(), {"z": [ball]})
        super().__init__(arm, mujoco_shapes(model, data, exclude=exclude), resolution=resolution)
        self.bounds = None


class MujocoJointChecker(ArmChecker):
    """A robot in joint space: states are `[N, D]` joint positions in radians or metres.

    The model's own contact filters and exclusions apply. Contacts between bodies that the joints do
    not move, such as an object resting on a table, are not collisions. Nor is a contact between the
    robot's first link and a geom that it touches in every position: that is its base.

    Args:
        model: The scene, with the robot in it.
        data: The positions of all other joints; by default the model's.
        joints: The names of the hinge or slide joints to plan, in the order of a state.
        clearance: Metres that the moving bodies keep from all that is not the robot. The robot is
            the child of the world body that holds the joints, with all that it carries.
        resolution: Has no effect, since segments are tested along their whole length.
    """

    def __init__(
        self,
        model: MjModel,
        data: MjData | None = None,
        *,
        joints: Sequence[str],
        clearance: float = 0.0,
        resolution: float = 1 / 32,
    ) -> None:
        arm, clearance = (
            SphereArm.from_mujoco(model, data, joints=joints),
            as_number("clearance", clearance),
        )
        names = link_names(model)
        roots = {
            names[body]
            for body in model.body_rootid[model.jnt_bodyid[planned_joints(model, joints)]]
        }
        shapes = mujoco_shapes(model, data, exclude=roots)
        # The core takes meshes last.
        others = sorted(
            zip(obstacle_geoms(model, roots), shapes, strict=True),
            key=lambda each: isinstance(each[1], Mesh),
        )
        links = {part.link for part in arm.parts}
        own = [
            geom
            for geom in np.flatnonzero(solid_geoms(model)).tolist()
            if names[model.geom_bodyid[geom]] in links
        ]
        kept = np.full((len(others), len(own)), -1.0)
        for row, (geom, _) in zip(kept, others, strict=True):
            row[[may_collide(model, [geom], [each]) for each in own]] = clearance
        _excuse_bases(arm, [shape for _, shape in others], kept, clearance)
        super().__init__(
            arm, [shape for _, shape in others], clearance, resolution, exceptions=kept
        )


def _excuse_bases(
    arm: SphereArm, shapes: Sequence[Shape | Mesh], kept: np.ndarray, clearance: float
) -> None:
    """Lower the clearances `[shapes, parts]` that a first link can keep in no position."""
    kinematics = arm.kinematics
    states = np.random.default_rng(0).uniform(*arm.bounds, (BASE_SAMPLES, len(arm.joint_names)))
    frames = np.array([kinematics.mounts[part.link][0] for part in arm.parts])
    for frame in (
        index for index, joint in enumerate(kinematics.folded_joints, 1) if not joint.parent
    ):
        parts = [part for part, own in zip(arm.parts, frames, strict=True) if own == frame]
        link = SphereArm(kinematics, parts, np.zeros((len(parts),) * 2, bool)) if parts else None
        if link is None or ArmChecker(link, shapes, clearance)(states).any():
            continue
        for row, shape in zip(kept, shapes, strict=True):
            for margin, instead in ((clearance, 0.0), (0.0, -1.0)):
                if not ArmChecker(link, [shape], margin)(states).any():
                    row[frames == frame] = row[frames == frame].clip(max=instead)

"""A robosuite scene's robot, for planning all its joints."""

import copy
from collections.abc import Callable
from functools import cache

import numpy as np

from planrl.embodiment import Embodiment
from planrl.envs.robosuite.scene import Scene
from planrl.navigation.arm_space import ArmSpace
from planrl.planners import SphereArm
from planrl.solids import Shapes

OPENINGS = 8
"""The arm is read once for each of this many steps between closed and open."""


def arm_space(
    scene: Scene,
    embodiment: Embodiment,
    workspace: tuple[np.ndarray, np.ndarray],
    shapes: Callable[[], Shapes],
) -> ArmSpace:
    model, posed = scene.model, copy.copy(scene.data)
    places = [model.joint(name).qposadr[0] for name in scene.joint_names]

    @cache
    def arm(step: int) -> SphereArm:
        closed, wide = scene.closed_and_open
        robot = slice(len(closed))
        posed.qpos[robot] = closed + (wide - closed) * step / OPENINGS
        return SphereArm.from_mujoco(model, posed, joints=scene.joint_names)

    return ArmSpace(
        embodiment,
        arm=lambda opening: arm(round(opening * OPENINGS)),
        hand=scene.hand_site,
        base=scene.base,
        joints=lambda: scene.data.qpos[places],
        workspace=workspace,
        shapes=shapes,
    )

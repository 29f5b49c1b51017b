"""A real arm's way to the start of an episode."""

import numpy as np

from planrl.envs.ur3e.joint_space import DETOUR, JointSpace
from planrl.hardware.kinematics import hand_position
from planrl.hardware.safety import Envelope
from planrl.planners import AITStar


def path_to_start(
    space: JointSpace, envelope: Envelope, measured: np.ndarray, start: np.ndarray, height: float
) -> np.ndarray | None:
    """Return joints `[K, 6]` that lead from `measured` `[6]` to `start` `[6]`, or None if none do.

    The hand rises to `height`, clear of the objects, follows a planned path and comes down. It
    turns back only once it has risen.
    """
    here, there = hand_position(np.array([measured, start]))
    # An episode may end a little nearer to an obstacle than a plan may start.
    yaw = envelope.yaw(measured)
    nearby = envelope.clear_near(here, DETOUR, yaw)
    first = next(
        (each for each in nearby if envelope.stays_clear(np.array([measured, each]))), None
    )
    if first is None:
        return None
    path = space.states(first[None])
    above = [space.goals(np.append(at[:2], height), y) for at, y in ((here, yaw), (there, 0.0))]
    for goals in (*above, space.states(start[None])):
        checker = space.checker_from(path[-1], goals)
        plan = AITStar(seed=0).plan(path[-1], goals, bounds=space.bounds, checker=checker)
        if plan.solved:
            path = np.concatenate([path, plan.path[1:]])
    return space.joints(path) if plan.solved else None

"""Checking a free hand, and what it holds, against boxes. Lengths are in metres."""

import numpy as np

from planrl.observations import Observation, stage_info
from planrl.planners import ArmChecker, Box, CollisionChecker, SphereArm
from planrl.planners.arm_parts import Part
from planrl.planners.kinematics import Kinematics
from planrl.poses import Pose
from planrl.solids import Shapes, Solid

CLEARANCE = 0.02
"""Covers the hand's lag behind its path."""
_CELL = 0.02
_RESOLUTION = 0.005
_SPARE = 0.003
"""A path cannot leave an end that has no room at all."""


def held_and_fixed(observation: Observation, shapes: Shapes, hand: Pose) -> tuple[Solid, Solid]:
    """Return what the hand carries, in its frame; and all else, in the base frame."""
    held, fixed = [], [shapes.scenery]
    if "objects" in observation:
        poses, stage = Pose.from_vector(observation["objects"]), stage_info(observation)
        for index, shape in enumerate(shapes.objects):
            if stage is not None and index == stage.carried:
                held.append(shape.placed(hand.inverse() @ poses[index]))
            else:
                fixed.append(shape.placed(poses[index]))
    return Solid.join(held), Solid.join(fixed)


def hand_checker(
    carrier: Kinematics, link: str, moving: Solid, fixed: Solid, start: Pose, goal: Pose
) -> CollisionChecker:
    """Return a checker that keeps each box of `moving` 2 cm from each of `fixed`, or else as far as
    it is at the ends of its way: a stage begins and ends near things.

    Args:
        carrier: Joints whose `link` has the hand's position, and at zero the base's orientation.
        moving: In the hand's frame.
    """
    covers = [moving[[index]].spheres(_CELL) for index in range(len(moving.poses))]
    centres, radii = map(np.concatenate, zip(*covers, strict=True))
    firsts = np.cumsum([0, *(len(each) for _, each in covers[:-1])])
    ends = np.stack([start.apply(centres), goal.apply(centres)])
    to_boxes = fixed.poses.inverse()
    local = np.abs(ends @ to_boxes.rotation.reshape(-1, 3).T + to_boxes.position.ravel())
    x, y, z = np.moveaxis(local.reshape(2, len(radii), -1, 3) - fixed.half_sizes, -1, 0)
    gaps = np.maximum(np.maximum(x, y), z) - radii[:, None]
    at_start, at_goal = np.minimum.reduceat(gaps, firsts, axis=1)
    room = np.minimum(at_start, at_goal.clip(min=-_CELL))  # Any deeper, the goal is not free.
    inside = (np.abs(to_boxes.apply(goal.position)) < fixed.half_sizes).all(axis=1)
    room = np.where(inside, at_start, room)  # A thin wall must not go for a waypoint within it.
    room = np.minimum(CLEARANCE, room - _SPARE)
    # The spheres overstate the hand, so a box may have to shrink, or even to go for some of them.
    shrunk = np.minimum(-room.min(axis=0), fixed.half_sizes.min(axis=1) - 1e-4).clip(min=0)
    sizes, room = 2 * (fixed.half_sizes - shrunk[:, None]), (room + shrunk).T
    boxes = map(Box.centered, fixed.poses.position, sizes, fixed.poses.rotation)
    mounted = start.rotation.T @ carrier.mounts[link][1][:3, :3].T
    parts = [Part(link, np.column_stack([own @ mounted, radius])) for own, radius in covers]
    arm = SphereArm(carrier, parts, np.zeros((len(parts),) * 2, bool))
    # The spheres overstate the hand by more than a path can cut between two samples.
    widest = room.max(initial=0)
    return ArmChecker(arm, boxes, widest, _RESOLUTION, certify=False, exceptions=room)

"""Planning for a hand that points down and moves in straight lines."""

from collections.abc import Callable, Iterable

import numpy as np

from planrl.navigation.hand_checker import hand_checker, held_and_fixed
from planrl.observations import Observation, hand_pose, seen_shapes
from planrl.planners import Box, CollisionChecker, PrimitiveChecker
from planrl.planners.kinematics import gantry
from planrl.poses import Pose
from planrl.solids import Solid

Vector = tuple[float, float, float]
Corners = tuple[Vector, Vector]
"""The lowest and the highest corner of an upright box."""

FINGER_LENGTH = 0.045
"""From the hand's position down to the fingertips, as on MetaWorld's arm, in metres."""
HAND_HALF_WIDTH = (0.05, 0.07)
"""Encloses the open gripper and the wrist, along x and y, in metres."""
CLEARANCE = 0.015
"""Covers the hand's lag behind its commanded position, in metres."""


class HandSpace:
    """The `PlanningSpace` of hand positions, in metres.

    Args:
        commanded: Returns the position `[3]` that the hand was last sent to. Actions add to that,
            not to the measured position, which lags.
        bounds: The lowest and the highest position that can be commanded.
        scenery: Fixed boxes to keep away from, besides the table at height 0.
        max_step: How far an action of 1 moves the hand.
        finger_length: From the hand's position down to the fingertips.
    """

    def __init__(
        self,
        commanded: Callable[[], np.ndarray],
        bounds: tuple[np.ndarray, np.ndarray],
        scenery: Iterable[Corners],
        max_step: float,
        finger_length: float = FINGER_LENGTH,
    ) -> None:
        self._commanded = commanded
        self.bounds = bounds
        self.max_step = max_step
        # Growing the scenery by the hand's shape shrinks the hand to a point. The wrist rises
        # above the hand, so there is no way underneath anything.
        below, above = (*HAND_HALF_WIDTH, 1.0), (*HAND_HALF_WIDTH, finger_length)
        boxes = [Box(np.subtract(low, below), np.add(high, above)) for low, high in scenery]
        # A lagging hand cannot cut into a plane, so the table needs no clearance.
        table = Box((-10, -10, -1), (10, 10, finger_length - CLEARANCE))
        self.checker: CollisionChecker = PrimitiveChecker([table, *boxes], clearance=CLEARANCE)

    def update(self, observation: Observation, waypoint: Pose) -> None:
        """Where the observation holds what the cameras see, plan around that, and not `scenery`."""
        if (shapes := seen_shapes(observation)) is not None:
            held, fixed = held_and_fixed(observation, shapes, hand_pose(observation))
            start, goal = Pose.at(self.state()), Pose.at(self.goals(waypoint.position)[0])
            moving = Solid.join([shapes.hand, held])
            self.checker = hand_checker(gantry(), "z", moving, fixed, start, goal)

    def state(self) -> np.ndarray:
        return np.clip(self._commanded(), *self.bounds)

    def goals(self, waypoint: np.ndarray) -> np.ndarray:
        return np.clip(waypoint, *self.bounds)[None]

    def action(self, target: np.ndarray, gripper: float) -> np.ndarray:
        move = np.clip((target - self.state()) / self.max_step, -1, 1)
        return np.append(move, gripper).astype(np.float32)

    def positions(self, states: np.ndarray) -> np.ndarray:
        return states

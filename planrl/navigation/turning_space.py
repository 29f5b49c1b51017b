"""Planning for a free hand that turns, and for what it holds. Lengths are in metres."""

from collections.abc import Callable

import numpy as np

from planrl.embodiment import Embodiment
from planrl.navigation.following import PACE, action_towards
from planrl.navigation.hand_checker import hand_checker, held_and_fixed
from planrl.observations import Observation, hand_pose, seen_shapes
from planrl.planners import CollisionChecker, PrimitiveChecker
from planrl.planners.kinematics import ENDLESS, gantry
from planrl.planners.urdf import Joint
from planrl.poses import Pose, rotation_matrix
from planrl.solids import Shapes, Solid

WRIST_RANGE = 2.8
"""In radians, either way. Few wrists turn less."""
_NEARLY_HALF = 0.8 * np.pi


class TurningHandSpace:
    """The `PlanningSpace` of a hand that moves freely, and turns about the one axis that takes it
    to the waypoint's orientation.

    A state is the hand's position, and then its turn since the plan began. That is scaled to metres
    so that a step of either takes as long. The arm behind the wrist is not checked.

    A stage begins and ends near things. So the hand keeps 2 cm from each box of the scene, or else
    as much as it has at the path's ends.

    Args:
        hand: Returns the hand's present pose.
        bounds: The lowest and the highest position of the hand, `[3]` each.
        shapes: Returns the scene's shapes, which a layout may change. It is not called where
            the observation holds what the cameras see of them.
        wrist: Returns the last joint's angle from the middle of its range, about the hand's z axis.
            The hand then turns the longer way round where the shorter would wind that up.
    """

    def __init__(
        self,
        embodiment: Embodiment,
        hand: Callable[[], Pose],
        bounds: tuple[np.ndarray, np.ndarray],
        shapes: Callable[[], Shapes],
        wrist: Callable[[], float] | None = None,
    ) -> None:
        assert embodiment.reach and embodiment.turn
        self._embodiment, self._reach, self._turn = embodiment, embodiment.reach, embodiment.turn
        self._hand, self._wrist, self._workspace, self._shapes = hand, wrist, bounds, shapes
        self._lever = self._reach / self._turn
        self.max_step = PACE * self._reach
        self._start = self._sent = Pose.at(np.mean(bounds, axis=0))
        self._axis, self._angle = np.array([0.0, 0.0, 1.0]), 0.0
        self._set_bounds()
        self.checker: CollisionChecker = PrimitiveChecker([])

    def update(self, observation: Observation, waypoint: Pose) -> None:
        """Set up the way to `waypoint`, around the objects that the observation holds."""
        self._start = self._sent = hand = hand_pose(observation)
        self._choose_turn(waypoint)
        self._set_bounds()
        shapes = seen_shapes(observation) or self._shapes()
        held, fixed = held_and_fixed(observation, shapes, hand)
        self.checker = self._checker(Solid.join([shapes.hand, held]), fixed, waypoint)

    def state(self) -> np.ndarray:
        return np.append(self._start.position, 0)

    def goals(self, waypoint: np.ndarray) -> np.ndarray:
        return np.append(np.clip(waypoint, *self._workspace), self._lever * self._angle)[None]

    def action(self, target: np.ndarray, gripper: float) -> np.ndarray:
        turned = rotation_matrix(self._axis * target[3] / self._lever) @ self._start.rotation
        before, self._sent = self._sent, Pose(target[:3], turned)
        return action_towards(self._embodiment, self._hand(), before, self._sent, gripper)

    def positions(self, states: np.ndarray) -> np.ndarray:
        return states[:, :3]

    def _choose_turn(self, waypoint: Pose) -> None:
        start, turn = self._start, self._start.turn_to(waypoint)
        self._angle = angle = float(np.linalg.norm(turn))
        if angle < 1e-6:
            return
        self._axis = turn / angle
        if self._wrist is not None:
            # The arm's base does part of any turn about the vertical, as it swings round.
            (x, y, _), (to_x, to_y, _) = start.position, waypoint.position
            swing = np.arctan2(x * to_y - y * to_x, x * to_x + y * to_y)
            fingers = start.rotation[:, 2]
            twists = np.array([angle, angle - 2 * np.pi]) * (self._axis @ fingers)
            short, long = np.abs(self._wrist() + twists - swing * fingers[2])
            wound_up = short > WRIST_RANGE and abs(self._axis @ fingers) > 0.9
            if long < short and (wound_up or angle > _NEARLY_HALF):
                self._axis, self._angle = -self._axis, 2 * np.pi - angle

    def _set_bounds(self) -> None:
        low, high = self._workspace
        here, turn = self._start.position, self._lever * self._angle + 1e-3
        self.bounds = np.append(np.minimum(low, here), 0), np.append(np.maximum(high, here), turn)

    def _checker(self, moving: Solid, fixed: Solid, waypoint: Pose) -> CollisionChecker:
        """Three slides and a hinge carry the hand, so that the planner's core can check it."""
        about = np.eye(4), self._axis, ENDLESS
        carrier = gantry(
            Joint("turn", "revolute", "base", "dial", *about),
            Joint("hinge", "revolute", "z", "hand", *about, "turn", 1 / self._lever),
        )
        goal = Pose(np.clip(waypoint.position, *self._workspace), waypoint.rotation)
        return hand_checker(carrier, "hand", moving, fixed, self._start, goal)

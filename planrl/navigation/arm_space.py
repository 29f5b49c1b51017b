"""Planning for all the joints of an arm whose controller takes the hand's moves."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from planrl.embodiment import Embodiment
from planrl.navigation.following import PACE, action_towards
from planrl.navigation.hand_checker import held_and_fixed
from planrl.navigation.room import backed_off, with_room
from planrl.observations import Observation, gripper_opening, seen_shapes
from planrl.planners import ArmChecker, Box, CollisionChecker, PoseGoal, SphereArm, Within
from planrl.poses import Pose
from planrl.solids import Shapes, Solid

CLEARANCE = 0.03
"""Covers the hand's lag behind its path, and the drift of a redundant arm's elbow."""
ALARM = 0.25
"""The share of the clearance within which the arm's real course calls for a new plan."""
LIMIT_MARGIN = 0.1
"""In radians. A controller of the hand loses its hold near a joint's limit."""
LOOK_AHEAD = 4
"""The coming steps that are checked."""
_FINE = 0.02
"""In radians: the hand moves evenly within such a step of the joints."""
_GUESSES = 8


class ArmSpace:
    """The `PlanningSpace` of an arm's joints, with all its links and what its hand holds.

    The controller is sent the hand's poses along the path. It chooses the joints itself, so those
    are checked at every step, and the navigator plans again if they stray towards anything.

    Args:
        arm: Returns the arm, for an opening of its gripper from 0 to 1.
        hand: The link whose frame is the hand's.
        base: The frame of the observations, in that of the arm's root link.
        joints: Returns the measured joints `[D]`.
        workspace: The lowest and the highest position of the hand, `[3]` each, in `base`.
        shapes: Returns the scene's shapes, which a layout may change.
    """

    max_step = 2 * np.pi
    """It is `paced` that cuts a path into steps."""

    def __init__(
        self,
        embodiment: Embodiment,
        arm: Callable[[float], SphereArm],
        hand: str,
        base: Pose,
        joints: Callable[[], np.ndarray],
        workspace: tuple[np.ndarray, np.ndarray],
        shapes: Callable[[], Shapes],
    ) -> None:
        self._embodiment, self._arm_for, self._hand, self._base = embodiment, arm, hand, base
        self._joints, self._workspace, self._shapes = joints, workspace, shapes
        self._arm = arm(1.0)
        self._alarm = ArmChecker(self._arm)
        self.checker: CollisionChecker = self._alarm
        self.bounds = self._arm.bounds
        self._start = self._sent = joints()
        self._goals = self._start[None]

    def update(self, observation: Observation, waypoint: Pose) -> None:
        """Set up the way to `waypoint`, around the objects that the observation holds."""
        self._start = self._sent = start = self._joints()
        self._arm = arm = self._arm_for(float(gripper_opening(observation).item()))
        lows, highs = arm.bounds
        self.bounds = (
            np.minimum(lows + LIMIT_MARGIN, start),
            np.maximum(highs - LIMIT_MARGIN, start),
        )
        shapes, hand = seen_shapes(observation) or self._shapes(), self._poses(start[None])[0]
        held, fixed = held_and_fixed(observation, shapes, hand)
        if len(held.poses):
            arm = arm.holding(self._hand, _boxes(held))
        obstacles = _boxes(fixed.placed(self._base))
        waypoint = Pose(np.clip(waypoint.position, *self._workspace), waypoint.rotation)
        goal = self._natural_goal(ArmChecker(arm, obstacles), waypoint)
        self._goals = goal if len(goal) else np.full((1, len(start)), self.bounds[1] + 1)

        corners = self._base.apply(np.array([*self._workspace, hand.position, waypoint.position]))
        inside = Within(
            self._hand, corners.min(axis=0) - CLEARANCE, corners.max(axis=0) + CLEARANCE
        )
        room = with_room(arm, obstacles, CLEARANCE, start, goal)
        if len(goal) and room.min() < 0:
            # The controller's first correction takes the hand there.
            start = np.clip(backed_off(arm, obstacles, start, goal), *self.bounds)
            self._start = self._sent = start
            room = with_room(arm, obstacles, CLEARANCE, start, goal)
        self.checker = ArmChecker(arm, obstacles, CLEARANCE, constraints=[inside], exceptions=room)
        self._alarm = ArmChecker(arm, obstacles, ALARM * CLEARANCE, exceptions=ALARM * room)

    def state(self) -> np.ndarray:
        return self._start

    def goals(self, waypoint: np.ndarray) -> np.ndarray:
        """Return a state at the latest update's waypoint, or one out of bounds if there is none."""
        return self._goals

    def paced(self, path: np.ndarray) -> np.ndarray:
        """Return states along a path `[K, D]` between which the hand takes one step."""
        assert self._embodiment.reach and self._embodiment.turn
        states = [path[:1]]
        for start, end in pairwise(path):
            fine = np.linspace(start, end, 2 + int(np.linalg.norm(end - start) / _FINE))
            poses = self._poses(fine)
            moves = poses[:-1].distance_to(poses[1:]) / self._embodiment.reach
            turns = poses[:-1].angle_to(poses[1:]) / self._embodiment.turn
            steps = np.append(0, np.maximum(moves, turns).cumsum()) / PACE
            at = np.linspace(0, steps[-1], int(steps[-1]) + 2)[1:]
            states.append(
                start + np.interp(at, steps, np.linspace(0, 1, len(fine)))[:, None] * (end - start)
            )
        return np.concatenate(states)

    def on_course(self, coming: np.ndarray) -> bool:
        """Whether states `[N, D]` are free if the joints stay as far off their plan as they are."""
        return bool(self._alarm(coming[:LOOK_AHEAD] + self._joints() - self._sent).all())

    def action(self, target: np.ndarray, gripper: float) -> np.ndarray:
        poses = self._poses(np.array([self._joints(), self._sent, target]))
        self._sent = target
        return action_towards(self._embodiment, poses[0], poses[1], poses[2], gripper)

    def positions(self, states: np.ndarray) -> np.ndarray:
        return self._poses(states).position

    def _poses(self, states: np.ndarray) -> Pose:
        matrices = self._arm.kinematics.pose_of(self._hand, states)
        return self._base.inverse() @ Pose(matrices[:, :3, 3], matrices[:, :3, :3])

    def _natural_goal(self, checker: ArmChecker, waypoint: Pose) -> np.ndarray:
        """Return `[1, D]`, or `[0, D]`: the free state at the waypoint that the controller is
        likeliest to end in. That is the one which the joints reach with the least change."""
        goal = PoseGoal(self._hand, self._base @ waypoint)
        guesses = np.tile(self._start, (_GUESSES + 1, 1))
        guesses[1:, -1] = np.linspace(self.bounds[0][-1], self.bounds[1][-1], _GUESSES)
        found = [goal.states(checker, each, bounds=self.bounds, attempts=1) for each in guesses]
        if not len(states := np.concatenate(found)):
            states = goal.states(checker, self._start, bounds=self.bounds, count=_GUESSES)
        # The last joint only spins the hand, so its change counts for little.
        change = np.abs(states - self._start) * np.append(np.ones(len(self._start) - 1), 0.2)
        return states[np.linalg.norm(change, axis=1).argsort()[:1]]


def _boxes(solid: Solid) -> Sequence[Box]:
    rows = zip(solid.poses.position, 2 * solid.half_sizes, solid.poses.rotation, strict=True)
    return [Box.centered(*row) for row in rows]

"""Planning for the whole arm."""

import numpy as np

from planrl.hardware.cell import Cell
from planrl.hardware.clearance import clearance
from planrl.hardware.kinematics import hand_position, pointing_down
from planrl.hardware.rig import PERIOD
from planrl.planners import Box, CollisionChecker, FunctionChecker, PrimitiveChecker

CLEARANCE = 0.01
"""In metres. It covers the servo's lag, and the gaps between the states that are checked."""
RESOLUTION = 0.01
_LONGEST_LEVER = 0.7
"""The furthest that the hand moves, in metres, for one radian of the planned joints."""


class JointSpace:
    """The `PlanningSpace` of the base, shoulder and elbow angles, in radians.

    The wrist follows them so that the gripper, what it holds and the wrist camera point down. A
    state is free if the hand is in the workspace and no link is near the table or an obstacle.

    Attributes:
        commanded: The joints `[6]` that the arm was last sent to.
    """

    def __init__(self, cell: Cell) -> None:
        self._cell = cell
        self.commanded = cell.joints(cell.home)
        low, high = np.array(cell.workspace.low), np.array(cell.workspace.high)
        grid = np.stack(np.meshgrid(*np.linspace(low, high, 9).T), axis=-1).reshape(-1, 3)
        angles = cell.joints(grid)[:, :3]
        self.bounds = angles.min(axis=0) - 0.1, angles.max(axis=0) + 0.1
        limits = cell.limits
        self.max_step = PERIOD * min(limits.speed / _LONGEST_LEVER, limits.joint_speed / 2)

        self._workspace = PrimitiveChecker([Box(low - 1e-6, high + 1e-6)])
        self.checker: CollisionChecker = FunctionChecker(self._free, RESOLUTION)

    def state(self) -> np.ndarray:
        return self.commanded[:3]

    def goals(self, waypoint: np.ndarray) -> np.ndarray:
        # Just inside, because a line between joint angles is a slight curve for the hand.
        low, high = (
            np.add(self._cell.workspace.low, 0.003),
            np.add(self._cell.workspace.high, -0.003),
        )
        return self._cell.joints(np.clip(waypoint, low, high))[None, :3]

    def action(self, target: np.ndarray, gripper: float) -> np.ndarray:
        """Return the environment's long action: six joint angles and the gripper's command."""
        return np.append(self.joints(target), gripper)

    def positions(self, states: np.ndarray) -> np.ndarray:
        return hand_position(self.joints(states))

    def joints(self, states: np.ndarray) -> np.ndarray:
        """Return all six joints `[..., 6]` for states `[..., 3]`."""
        return pointing_down(states, self._cell.turn)

    def clear(self, joints: np.ndarray) -> np.ndarray:
        """Return whether every link keeps its distance, `[N]` bool for joints `[N, 6]`."""
        return clearance(self._cell, joints) > CLEARANCE

    def _free(self, states: np.ndarray) -> np.ndarray:
        return self.clear(self.joints(states)) & ~self._workspace(self.positions(states))

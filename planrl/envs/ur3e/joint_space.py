"""Planning for the whole arm."""

from dataclasses import dataclass

import numpy as np

from planrl.envs.ur3e.arm_model import arm_model
from planrl.hardware.cell import Cell
from planrl.hardware.kinematics import hand_position, pointing_down
from planrl.hardware.rig import PERIOD, Rig
from planrl.hardware.safety import CLEARANCE
from planrl.navigation.room import SHARES, SPARE, with_room
from planrl.planners import ArmChecker, Box, Within

DETOUR = 0.05
"""How far from a waypoint that is not clear the hand may go instead, in metres."""
_LONGEST_LEVER = 0.7
"""The furthest that the hand moves, in metres, for one radian of the planned joints."""
_SURROUNDINGS = 2.0
"""The table and the obstacles are cut off this far from the base."""


@dataclass(frozen=True)
class JointCommand:
    """Navigation's step. It is no array, so that no agent's action can be taken for one.

    Attributes:
        joints: `[6]`, in radians. The hand moves toward where these would put it, pointing down.
        gripper: From open (-1) to closed (1).
    """

    joints: np.ndarray
    gripper: float


class JointSpace:
    """The `PlanningSpace` of a rig's base, shoulder and elbow angles, in radians.

    The wrist follows them so that the gripper, what it holds and the wrist camera point down. A
    state is free if the hand is in the workspace and no link is near another, the table or an
    obstacle.
    """

    def __init__(self, cell: Cell, rig: Rig) -> None:
        self._cell, self._rig = cell, rig
        low, high = np.array(cell.workspace.low), np.array(cell.workspace.high)
        grid = np.stack(np.meshgrid(*np.linspace(low, high, 9).T), axis=-1).reshape(-1, 3)
        angles = cell.joints(grid)[:, :3]
        self.bounds = angles.min(axis=0) - 0.1, angles.max(axis=0) + 0.1
        limits = cell.limits
        self.max_step = PERIOD * min(limits.speed / _LONGEST_LEVER, limits.joint_speed / 2)
        self._arm = arm_model(cell)
        far = _SURROUNDINGS
        boxes = [((-far,) * 3, (far, far, cell.table)), *((b.low, b.high) for b in cell.obstacles)]
        self._scenery = [Box(*np.clip(corners, -far, far)) for corners in boxes]

    @property
    def checker(self) -> ArmChecker:
        """For a plan from where the arm is now."""
        return self.checker_from(self.state())

    def checker_from(self, start: np.ndarray) -> ArmChecker:
        """A step may end a little too near to something, so a plan keeps what `start` `[3]` has."""
        arm, envelope, hand = self._arm, self._rig.envelope, self.positions(start)
        # The envelope admits ends with no room at all, which no path could leave.
        wanted = CLEARANCE + envelope.miss - 2 * SPARE
        room = with_room(arm, self._scenery, wanted, start, np.empty((0, 3))).clip(min=0)
        # They work at the table's height, and the workspace keeps them above it.
        room[0, [part.link == "fingers" for part in arm.parts]] = -1
        gaps = (share * wanted for share in SHARES)
        apart = next((g for g in gaps if ArmChecker(arm, self_clearance=g + SPARE)([start])[0]), 0)
        box = np.minimum(envelope.low, hand - SPARE), np.maximum(envelope.high, hand + SPARE)
        inside = [Within("hand", *box)]
        return ArmChecker(
            arm, self._scenery, wanted, self_clearance=apart, constraints=inside, exceptions=room
        )

    def state(self) -> np.ndarray:
        return self._rig.commanded[:3]

    def goals(self, waypoint: np.ndarray) -> np.ndarray:
        """Return the clear state `[1, 3]` nearest to a waypoint, or its own if none is near."""
        envelope = self._rig.envelope
        own = self._cell.joints(envelope.well_inside(waypoint))
        return next(envelope.clear_near(waypoint, DETOUR), own)[None, :3]

    def action(self, target: np.ndarray, gripper: float) -> JointCommand:
        return JointCommand(self.joints(target), gripper)

    def positions(self, states: np.ndarray) -> np.ndarray:
        return hand_position(self.joints(states))

    def joints(self, states: np.ndarray) -> np.ndarray:
        """Return all six joints `[..., 6]` for states `[..., 3]`."""
        return pointing_down(states, self._cell.turn)

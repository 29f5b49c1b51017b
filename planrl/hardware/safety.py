"""Where, and how fast, a real arm may be sent. Metres, radians and seconds, in the base frame."""

import numpy as np

from planrl.hardware.cell import Cell
from planrl.hardware.clearance import clearance
from planrl.hardware.faults import Fault
from planrl.hardware.kinematics import hand_position
from planrl.hardware.rig import PERIOD

TICK = 1 / 125
"""Between the servo's targets."""
TICKS = round(PERIOD / TICK)
RESET_SPEED = 0.15
"""The hand's, between episodes."""
KEEP_CLEAR = 0.005
"""From obstacles. It is half of what the planner keeps, so that no planned step is refused."""
_SERVO_LAG = 0.15
_START_GAP, _START_TILT = 0.01, 0.1
_PATH_SLACK = 0.002
"""A line between joint angles is a slight curve for the hand."""
_ROUNDING = 1e-7


class Envelope:
    """The poses with the gripper pointing down, the hand in the workspace and the links clear.

    Attributes:
        max_lead: How far a target may be from the measured hand.
    """

    def __init__(self, cell: Cell) -> None:
        self._cell = cell
        self._low = np.add(cell.workspace.low, _ROUNDING)
        self._high = np.subtract(cell.workspace.high, _ROUNDING)
        self.max_lead = 0.01 + _SERVO_LAG * cell.limits.speed

    def step(self, hand: np.ndarray, goal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return one control step's targets, as hands `[T, 3]` and as joints `[T, 6]`.

        They lead from `hand` `[3]` toward the hand of the joints `goal` `[6]`, as far as the limits
        allow; `T` is `TICKS`, or 0 if an obstacle is in the way. They lie on a straight line, which
        cannot leave a box that holds its ends.
        """
        cell, limits = self._cell, self._cell.limits
        move = hand_position(require_joints(goal)).clip(self._low, self._high) - hand
        longest = limits.speed * TICK * TICKS - _ROUNDING
        move *= longest / max(longest, float(np.linalg.norm(move)))
        while True:
            hands = np.linspace(hand, hand + move, TICKS + 1)
            joints = cell.joints(hands)
            excess = np.abs(np.diff(joints, axis=0)).max() / (limits.joint_speed * TICK)
            if not excess > 1:
                break
            move *= 0.99 / excess
        if not np.isfinite(excess):
            raise Fault(f"the arm cannot reach {np.round(hand + move, 3)}")
        end = 1 if cell.obstacles and not self._stays_clear(joints[::3]) else None
        return hands[1:end], joints[1:end]

    def reset_speed(self, start: np.ndarray, end: np.ndarray) -> float:
        """Return the leading joint's speed for a straight move between joints `[6]`.

        Raises:
            Fault: If the move would leave the envelope, or stray further from it than `start` is.
        """
        cell, span = self._cell, np.abs(require_joints(end) - start).max()
        joints = np.linspace(start, end, 2 + int(min(span, 2 * np.pi) / 0.005))
        hands = hand_position(joints)
        outside = self._outside(hands)
        inside = outside[-1] <= 2 * _ROUNDING and outside.max() <= outside[0] + _PATH_SLACK
        if not (inside and np.abs(cell.joints(hands[-1]) - end).max() < 1e-4):
            raise Fault("the path to the start leaves the workspace or tilts the gripper")
        if not self._stays_clear(joints):
            raise Fault("the path to the start meets an obstacle")
        length = np.linalg.norm(np.diff(hands, axis=0), axis=1).max() * (len(hands) - 1)
        speed = 0.95 * min(RESET_SPEED, cell.limits.speed)
        return float(min(cell.limits.joint_speed / 2, speed * max(span, 1e-6) / max(length, 1e-6)))

    def check_start(self, joints: np.ndarray) -> None:
        """Raise `Fault` unless an arm at `joints` `[6]` can be planned for."""
        cell, hand = self._cell, hand_position(joints)
        if self._outside(hand) > _START_GAP:
            problem = f"the hand is outside the workspace, at {np.round(hand, 3).tolist()}"
        elif not np.abs(cell.joints(hand) - joints).max() <= _START_TILT:
            problem = (
                "the arm is not elbow up, with the gripper pointing down and turned as at home"
            )
        else:
            return
        home = ", ".join(f"{angle:.0f}°" for angle in np.degrees(cell.joints(cell.home)))
        raise Fault(f"{problem}: on the pendant's Move tab, take the joints to {home}")

    def _outside(self, hands: np.ndarray) -> np.ndarray:
        return np.linalg.norm(hands - hands.clip(self._low, self._high), axis=-1)

    def _stays_clear(self, joints: np.ndarray) -> bool:
        gaps = clearance(self._cell, joints)
        return bool(gaps.min() >= min(KEEP_CLEAR, gaps[0]))


def require_joints(joints: np.ndarray) -> np.ndarray:
    """Return `joints` as `[6]` float64, or raise `Fault`. ur-rtde would send anything."""
    joints = np.asarray(joints, float)
    if joints.shape != (6,) or not np.isfinite(joints).all():
        raise Fault(f"the target {joints.tolist()} is not six finite angles")
    return joints

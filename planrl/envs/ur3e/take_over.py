"""A person steering the real arm with a GELLO."""

import time
from typing import TYPE_CHECKING

import numpy as np

from planrl.hardware.calibration import JOINT_NAMES, LeaderPose
from planrl.hardware.kinematics import hand_position, link_poses

if TYPE_CHECKING:
    from planrl.hardware.devices import DeviceRig

JOINT_TOLERANCE, HAND_TOLERANCE, TRIGGER_TOLERANCE = 0.3, 0.05, 0.5
"""How near the arm the leader has to be to engage: in radians, in metres, and from 0 to 1."""


def misalignment(leader: LeaderPose, joints: np.ndarray, closure: float) -> str | None:
    """Return what to do to align the leader with the arm's `joints` `[6]`, or None if it is.

    Args:
        closure: The gripper's command, from 0 (open) to 1. Engaging must not drop what it holds.
    """
    turns = joints - leader.joints
    apart = np.linalg.norm(hand_position(joints) - hand_position(leader.joints))
    if np.abs(turns).max() > JOINT_TOLERANCE or apart > HAND_TOLERANCE:
        worst = int(np.abs(turns).argmax())
        return f"turn its {JOINT_NAMES[worst]} by {np.degrees(turns[worst]):+.0f}°"
    if abs(leader.trigger - closure) > TRIGGER_TOLERANCE:
        return f"{'squeeze' if closure > leader.trigger else 'release'} its trigger"
    return None


def heading(joints: np.ndarray) -> float:
    """Return the angle about the vertical of the line along which the fingers close. A leader's
    gripper never points quite down, so this reads all its joints `[6]`."""
    x, y, _ = link_poses(joints)[5, :3, 0]
    return float(np.arctan2(y, x))


class TakeOver:
    """Turns the leader's pose into actions. Enter on the terminal switches it on and off.

    Args:
        reach: How far an action of 1 moves the hand along an axis, in metres.
        turn: How far it turns the hand, in radians, if that may turn.

    Attributes:
        engaged: Whether the leader has control.
    """

    def __init__(self, rig: "DeviceRig", reach: float, turn: float | None = None) -> None:
        self._rig, self._reach, self._turn = rig, reach, turn
        self.engaged = False

    def engage(self, closure: float) -> bool:
        """Hold the arm until the leader is aligned with it. Return False if Enter comes first.

        Args:
            closure: The gripper's command, from 0 (open) to 1.
        """
        rig, advised_at = self._rig, -np.inf
        while advice := misalignment(leader := rig.leader(), rig.commanded, closure):
            if rig.operator.pressed_enter():
                rig.operator.hand_over(to_leader=False)
                break
            if time.monotonic() - advised_at > 1:
                advised_at = time.monotonic()
                rig.operator.say(f"The arm waits for the leader: {advice} (or press Enter).")
            rig.read()
            time.sleep(0.05)
        else:
            # What misalignment remains is kept, so that engaging moves nothing.
            self._offset = hand_position(rig.commanded) - hand_position(leader.joints)
            self._heading_offset = heading(rig.commanded) - heading(leader.joints)
            self.engaged = True
            rig.operator.hand_over(to_leader=True)
        rig.read()  # The wait was no late step.
        return self.engaged

    def release(self) -> None:
        if self.engaged:
            self.engaged = False
            self._rig.operator.hand_over(to_leader=False)

    def action(self, closure: float) -> np.ndarray | None:
        """Return the person's action, `[A]` float32, or None if they do not have control."""
        if self._rig.operator.pressed_enter():
            if self.engaged:
                self.release()
            else:
                self.engage(closure)
        if not self.engaged:
            return None
        joints, trigger = self._rig.leader()
        gap = hand_position(joints) + self._offset - hand_position(self._rig.commanded)
        move = gap / max(self._reach, np.abs(gap).max())  # The direction survives the limit.
        twist = []
        if self._turn is not None:
            apart = heading(joints) + self._heading_offset - heading(self._rig.commanded)
            twist = [0, 0, np.clip(((apart + np.pi) % (2 * np.pi) - np.pi) / self._turn, -1, 1)]
        return np.hstack([move, twist, 2 * trigger - 1]).astype(np.float32)

"""Where, and how fast, the arm may be sent. Metres, radians and seconds, in the base frame."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product

import numpy as np

from planrl.errors import InputError
from planrl.hardware.cell import Cell
from planrl.hardware.clearance import Clearance
from planrl.hardware.faults import Fault
from planrl.hardware.kinematics import hand_position
from planrl.hardware.rig import PERIOD

TICK = 1 / 125
"""Between the servo's targets."""
TICKS = round(PERIOD / TICK)
RESET_SPEED = 0.15
"""The hand's, between episodes."""
CLEARANCE = 0.01
"""What actions and plans keep between links, and from obstacles."""
KEEP_CLEAR = CLEARANCE / 2
"""What every target keeps. It is more than `clearance.DIP`, and refuses no planned step."""
YIELD_FORCE = 8.0
"""In newtons. Above this, the hand does not move on against what it touches."""
_SERVO_LAG = 0.15
_START_GAP, _START_TILT = 0.01, 0.1
_PATH_SLACK = 0.002
"""A line between joint angles is a slight curve for the hand."""
_INSET = 0.003
"""Goals are this far inside the workspace, to allow for that curve."""
_ROUNDING = 1e-7
_NUDGE, _HOME_DETOUR = 0.004, 0.3
_AROUND = np.array(sorted(product((1, 0, -1), repeat=3), key=np.count_nonzero)[1:])
_DIRECTIONS = _AROUND / np.linalg.norm(_AROUND, axis=1, keepdims=True)


class Envelope:
    """The poses with the gripper pointing down, the hand in the workspace and the links clear.

    Args:
        miss: How far the hand may be from where the nominal kinematics put it. It is added to every
            margin, and taken off each side of the workspace.
        turns: Whether the gripper may turn about the vertical, as far as `limits.turn`.

    Attributes:
        low, high: The corners `[3]` of the box that the hand is sent to.
        clearance: Measures the gaps that remain after the miss.
        max_lead: How far a target may be from the measured hand.
        most_yaw: How far the gripper may turn either way; 0 if it may not.
        max_yaw_lead: How far a target may be turned from the measured gripper.
    """

    def __init__(self, cell: Cell, miss: float = 0.0, turns: bool = False) -> None:
        self._cell, self.miss, self.clearance = cell, miss, Clearance(cell, miss, turns)
        self.most_yaw = cell.limits.turn - _ROUNDING if turns else 0.0
        self.max_yaw_lead = 0.05 + _SERVO_LAG * cell.limits.joint_speed
        self.low = np.add(cell.workspace.low, miss + _ROUNDING)
        self.high = np.subtract(cell.workspace.high, miss + _ROUNDING)
        if (self.low >= self.high).any():
            raise Fault(f"the workspace is too narrow for an arm that is {1000 * miss:.0f} mm off")
        self.max_lead = 0.01 + _SERVO_LAG * cell.limits.speed

    @cached_property
    def home(self) -> np.ndarray:
        """The joints `[6]` of the cell's home, or of the nearest place to it that is clear."""
        if (joints := next(self.clear_near(np.array(self._cell.home), _HOME_DETOUR), None)) is None:
            raise InputError("everywhere around home, the arm is too near an obstacle or itself")
        return joints

    def clear(self, joints: np.ndarray) -> np.ndarray:
        """Return whether every link keeps `CLEARANCE`, `[N]` bool for joints `[N, 6]`."""
        return self.clearance(joints) > CLEARANCE

    def yaw(self, joints: np.ndarray) -> float:
        """Return the allowed yaw that is nearest to that of the joints `[6]`."""
        return float(np.clip(self._cell.yaw(joints), -self.most_yaw, self.most_yaw))

    def clear_near(self, hand: np.ndarray, within: float, yaw: float = 0.0) -> Iterator[np.ndarray]:
        """Yield clear joints `[6]` with the hand well inside the workspace, from the nearest to
        `hand` `[3]` up to those `within` so many metres of it."""
        for distance in np.arange(0, within + _NUDGE / 2, _NUDGE):
            offsets = distance * _DIRECTIONS if distance else np.zeros((1, 3))
            joints = self._cell.joints(self.well_inside(self.well_inside(hand) + offsets), yaw)
            yield from joints[self.clear(joints)]

    def well_inside(self, hands: np.ndarray) -> np.ndarray:
        """Return the nearest positions `[..., 3]` at which a path between joints may end."""
        inset = np.minimum(_INSET, (self.high - self.low) / 2)
        return np.clip(hands, self.low + inset, self.high - inset)

    def step(
        self,
        hand: np.ndarray,
        goal: np.ndarray,
        measured: np.ndarray | None = None,
        yaw: float = 0.0,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return one control step's targets, as hands `[T, 3]` and as joints `[T, 6]`.

        They lead from `hand` `[3]` toward the hand of the joints `goal` `[6]`, as far as the limits
        allow; `T` is `TICKS`, or 0 if an obstacle or a link is in the way. They lie on a straight
        line, which cannot leave a box that holds its ends.

        Args:
            measured: The joints `[6]` of an arm that lags behind its targets. It cuts corners, so
                the line from there has to be clear too.
            yaw: The gripper's at the start. It turns evenly toward the goal's.
        """
        cell, limits = self._cell, self._cell.limits
        move = hand_position(require_joints(goal)).clip(self.low, self.high) - hand
        longest = limits.speed * TICK * TICKS - _ROUNDING
        share = longest / max(longest, float(np.linalg.norm(move)))
        move, turn = share * move, share * (self.yaw(goal) - yaw)
        while True:
            hands = np.linspace(hand, hand + move, TICKS + 1)
            joints = cell.joints(hands, np.linspace(yaw, yaw + turn, TICKS + 1))
            excess = np.abs(np.diff(joints, axis=0)).max() / (limits.joint_speed * TICK)
            if not excess > 1:
                break
            move, turn = move * (0.99 / excess), turn * (0.99 / excess)
        if not np.isfinite(excess):
            raise Fault(f"the arm cannot reach {np.round(hand + move, 3)}")
        ways = [joints] if measured is None else [joints, np.array([measured, joints[-1]])]
        end = None if all(map(self.stays_clear, ways)) else 1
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
        if not (inside and np.abs(cell.joints(hands[-1], self.yaw(end)) - end).max() < 1e-4):
            raise Fault("the path to the start leaves the workspace or tilts the gripper")
        if not self.stays_clear(joints):
            raise Fault("the path to the start meets an obstacle or the arm itself")
        length = np.linalg.norm(np.diff(hands, axis=0), axis=1).max() * (len(hands) - 1)
        speed = 0.95 * min(RESET_SPEED, cell.limits.speed)
        return float(min(cell.limits.joint_speed / 2, speed * max(span, 1e-6) / max(length, 1e-6)))

    def check_start(self, joints: np.ndarray) -> None:
        """Raise `Fault` unless an arm at `joints` `[6]` can be planned for."""
        cell, hand = self._cell, hand_position(joints)
        box = cell.workspace
        if np.linalg.norm(hand - hand.clip(box.low, box.high)) > _START_GAP:
            problem = f"the hand is outside the workspace, at {np.round(hand, 3).tolist()}"
        elif not np.abs(cell.joints(hand, self.yaw(joints)) - joints).max() <= _START_TILT:
            turned = "within limits.turn" if self.most_yaw else "as at home"
            problem = f"the arm is not elbow up, with the gripper pointing down and turned {turned}"
        elif self.clearance(joints[None])[0] <= 0:
            problem = "the arm may be touching an obstacle or itself"
        else:
            return
        home = ", ".join(f"{angle:.0f}°" for angle in np.degrees(self.home))
        raise Fault(f"{problem}: on the pendant's Move tab, take the joints to {home}")

    def stays_clear(self, path: np.ndarray) -> bool:
        """Whether the arm keeps its distance, or comes no nearer, all along the joints `[K, 6]`."""
        return self.clearance.stays_clear(path, KEEP_CLEAR)

    def _outside(self, hands: np.ndarray) -> np.ndarray:
        return np.linalg.norm(hands - hands.clip(self.low, self.high), axis=-1)


def presses(force: np.ndarray, move: np.ndarray, turn: float = 0.0) -> bool:
    """Whether the hand's `move` `[3]` goes on against a `force` `[3]` that it should yield to.

    Where the contact lies is unknown, so any `turn` may press on it.
    """
    return bool(force @ force > YIELD_FORCE**2 and (force @ move < 0 or abs(turn) > 1e-9))


def require_joints(joints: np.ndarray) -> np.ndarray:
    """Return `joints` as `[6]` float64, or raise `Fault`. ur-rtde would send anything."""
    joints = np.asarray(joints, float)
    if joints.shape != (6,) or not np.isfinite(joints).all():
        raise Fault(f"the target {joints.tolist()} is not six finite angles")
    return joints

"""What the arm is told at each tick. All that it is sent passes the `Envelope` here."""

import time
from collections import deque
from itertools import pairwise

import numpy as np

from planrl.hardware.cell import Cell
from planrl.hardware.drivers.rtde import ACCELERATION, Controller
from planrl.hardware.faults import Fault
from planrl.hardware.kinematics import hand_position
from planrl.hardware.rig import PERIOD
from planrl.hardware.safety import Envelope, presses

STALE = 3 * PERIOD
"""The seconds after which what is left of a step is dropped."""
_ARRIVED = 0.002
"""In radians."""
_SLOWEST, _GRACE = 5, 3.0
"""A reset may take this many times its due, and these seconds."""


class Motion:
    """The arm rests, follows a reset's path, or servos. With nothing left to do, it holds still.

    Attributes:
        servoing: Whether targets are being streamed.
    """

    def __init__(self, cell: Cell, controller: Controller, turns: bool = False) -> None:
        self._controller, self._envelope = controller, Envelope(cell, controller.miss, turns)
        self.servoing = self._placed = False
        self._joints, self._hand = controller.joints, controller.hand
        self._targets: deque[tuple[np.ndarray, np.ndarray]] = deque()
        self._legs: deque[tuple[np.ndarray, float]] = deque()
        self._deadline = 0.0

    @property
    def moving(self) -> bool:
        """Whether a reset's path is being followed."""
        return bool(self._legs)

    @property
    def commanded(self) -> np.ndarray:
        """The joints `[6]` at which the present step will end."""
        return self._targets[-1][1] if self._targets else self._joints

    def aim(self, goal: np.ndarray) -> None:
        """Spend the next control period on the way to the joints `goal` `[6]`."""
        if not self._placed:
            raise Fault("the arm was given an action before a reset")
        if (
            not self.servoing
            and np.abs(self._controller.joints - self._joints).max() > 5 * _ARRIVED
        ):
            raise Fault("the arm has been moved since its reset")
        yaw = self._envelope.yaw(self._joints)
        targets = self._envelope.step(self._hand, goal, self._controller.joints, yaw)
        self._targets = deque(zip(*targets, strict=True))
        self.servoing, self._deadline = True, time.monotonic() + STALE

    def follow(self, path: np.ndarray) -> None:
        """Check the whole way from the measured pose through the joints `[K, 6]`, and set off."""
        start = self._controller.joints
        self._envelope.check_start(start)
        legs = [(b, self._envelope.reset_speed(a, b)) for a, b in pairwise([start, *path])]
        self._targets.clear()
        if self.servoing:
            self._controller.end_servo()
        self.servoing = self._placed = False
        self._legs = deque(legs)
        self._begin_leg()

    def tick(self) -> None:
        """Check the controller, and send it one command."""
        self._controller.sense()
        if self.servoing:
            self._advance()
            self._controller.servo(self._joints)
        else:
            self._controller.idle()
            if self._legs:
                self._watch_leg()

    def _advance(self) -> None:
        if not self._targets:
            return
        hand, joints = self._targets.popleft()
        measured = self._controller.hand
        lead = np.linalg.norm(hand - measured)
        winds_up = lead > self._envelope.max_lead and lead > np.linalg.norm(self._hand - measured)
        yaw, before, now = map(self._envelope.yaw, (joints, self._joints, self._controller.joints))
        twists = abs(yaw - now) > max(self._envelope.max_yaw_lead, abs(before - now) + 1e-9)
        yields = presses(self._controller.force, hand - self._hand, yaw - before)
        if winds_up or twists or yields or time.monotonic() > self._deadline:
            self._targets.clear()
        else:
            self._hand, self._joints = hand, joints

    def _begin_leg(self) -> None:
        end, speed = self._legs[0]
        seconds = np.abs(end - self._controller.joints).max() / speed + speed / ACCELERATION
        self._deadline = time.monotonic() + _SLOWEST * seconds + _GRACE
        self._controller.begin_move(end, speed)

    def _watch_leg(self) -> None:
        controller, end = self._controller, self._legs[0][0]
        if np.abs(controller.joints - end).max() > _ARRIVED or not controller.resting:
            if time.monotonic() > self._deadline:
                raise Fault("the arm did not reach its start in time")
            return
        self._legs.popleft()
        if self._legs:
            self._begin_leg()
            return
        controller.end_move()
        controller.zero_force()
        self._joints, self._hand, self._placed = end, hand_position(end), True

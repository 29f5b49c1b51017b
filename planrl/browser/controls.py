"""From the keys that a page holds to actions, with none while nothing happens."""

import time
from typing import Any

import numpy as np

from planrl.embodiment import OPEN, Embodiment
from planrl.navigation.stages import LEVER
from planrl.observations import Observation, gripper_opening, hand_pose

SILENCE = 0.3
"""In seconds. A page repeats what it holds every 0.1 s; after this long, a real hand stops."""
_SIMULATED_SILENCE = 2.0
_SPEED = 0.15
"""In metres a second. A simulator is slowed to this, so that a person can follow it."""
_SETTLING, _ANSWER = 12, 3
"""The most steps in which the hand comes to rest, and the least that fingers get to begin."""


class Controls:
    """What the person asks of the hand in one episode.

    Attributes:
        gripper: Its command.
        period: The least seconds from one step to the next.
        reach: How far a step at full speed goes, in metres; a guess if that is unknown.
    """

    def __init__(self, embodiment: Embodiment) -> None:
        self._embodiment, self.gripper = embodiment, OPEN
        self.reach = embodiment.reach or 0.01
        self.period = max(1 / (embodiment.rate or 20), self.reach / _SPEED)
        self._silence = SILENCE if embodiment.real else _SIMULATED_SILENCE
        self.release()

    def release(self) -> None:
        self._held: np.ndarray | None = None
        self._tapped: np.ndarray | None = None
        self._heard_at, self._owed, self._settling = 0.0, 0, 0

    def hold(self, axes: Any, at: float) -> None:
        """Take a move and a turn, six numbers from -1 to 1. Zeros let time pass, and anything else
        lets go."""
        try:
            held = np.array(axes, float)
        except (ValueError, TypeError, OverflowError):
            held = np.empty(0)
        if held.shape != (6,) or not np.isfinite(held).all():
            self._held = None
            return
        if self._held is None:  # A key that is up again before the next step still gets one.
            self._tapped = held
        self._held, self._heard_at = held, at

    def toggle_gripper(self) -> None:
        self.gripper, self._owed, self._settling = -self.gripper, _ANSWER, _SETTLING

    @property
    def active(self) -> bool:
        return self._axes() is not None or self._settling > 0

    def take(self) -> np.ndarray:
        """Return the next action `[A]`."""
        if (axes := self._axes()) is not None:
            self._settling = _SETTLING
        move, turn = np.split(np.zeros(6) if axes is None else axes, 2)
        self._tapped = None
        return self._embodiment.action(move, turn, gripper=self.gripper)

    def saw(self, before: Observation, after: Observation) -> None:
        """Note a step. Steps go on without a key only while the hand or its fingers still move."""
        was, now = hand_pose(before), hand_pose(after)
        moves = was.distance_to(now) + LEVER * was.angle_to(now) > self.reach / 8
        grips = abs(gripper_opening(after) - gripper_opening(before)).item() > 0.02
        self._owed -= 1
        self._settling = self._settling - 1 if moves or grips or self._owed > 0 else 0

    def _axes(self) -> np.ndarray | None:
        if time.monotonic() - self._heard_at > self._silence:
            return None
        return self._tapped if self._held is None else self._held

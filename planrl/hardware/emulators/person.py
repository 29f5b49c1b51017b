"""Somebody who sets out the twin's objects and holds the emulated leader."""

from collections.abc import Callable, Iterator

import numpy as np

from planrl.hardware.calibration import LeaderPose
from planrl.hardware.cell import Cell
from planrl.hardware.emulators.world import World
from planrl.hardware.kinematics import hand_position
from planrl.hardware.rig import PERIOD, Layout

Script = Callable[[Callable[[], np.ndarray], Layout], Iterator[np.ndarray]]
"""Given a way to ask for the leader's joints, yields `[5]`: a move in metres, a turn about the
vertical in radians, and a trigger."""
_MAY_LEAD, _MAY_LEAD_TO_GRIP = 0.02, 0.005
_LEVER = 0.05
"""The metres of lead that a radian counts for."""


class Person:
    """Keeps the leader aligned with the arm until given control, and then demonstrates."""

    def __init__(self, cell: Cell, world: World, script: Script) -> None:
        self._cell, self._world, self._script = cell, world, script
        self._layout: Layout | None = None
        self._held: LeaderPose | None = None
        self._moves: Iterator[np.ndarray] | None = None

    def pose(self) -> LeaderPose:
        return self._held or LeaderPose(self._world.target, 1 - self._world.opening)

    def set_out(self, layout: Layout) -> None:
        self._layout = layout
        self._world.twin.arrange(layout)
        self.hold(None)

    def hold(self, pose: LeaderPose | None) -> None:
        """Hold the leader still at `pose`, or for None, go back to mirroring the arm."""
        self._held, self._moves = pose, None

    def demonstrate(self) -> None:
        self._held, self._waited = self.pose(), 0.0
        if self._layout is not None:
            self._moves = self._script(lambda: self.pose().joints, self._layout)
            self._next = next(self._moves)

    def advance(self, seconds: float) -> None:
        if self._moves is None:
            return
        self._waited += seconds
        if self._waited < PERIOD:
            return
        joints, trigger = self.pose()
        hand, box = hand_position(joints), self._cell.workspace
        # A person watches the arm, and lets it catch up: above all before gripping.
        lead = np.linalg.norm(hand - hand_position(self._world.target))
        yaw, (turn, squeeze) = self._cell.yaw(joints), self._next[3:]
        lead += _LEVER * abs(yaw - self._cell.yaw(self._world.target)) * bool(turn)
        if lead > (_MAY_LEAD if squeeze == trigger else _MAY_LEAD_TO_GRIP):
            return
        hand = np.clip(hand + self._next[:3], box.low, box.high)
        self._held, self._waited = LeaderPose(self._cell.joints(hand, yaw + turn), squeeze), 0.0
        self._next = next(self._moves)
